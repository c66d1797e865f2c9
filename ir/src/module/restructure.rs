//! Edits that move whole runs of ops: splitting, inlining and outlining.

use rustc_hash::FxHashSet;

use super::{Block, Module, Op, Place, Region, Use, Value};
use crate::Builder;

/// Creates an unconditional jump to a block, with its arguments. The core has no such op itself.
pub type BuildBranch = fn(&mut Builder, Block, Vec<Value>);

/// Ops that [`Module::outline`] has moved into a region of their own.
#[derive(Debug)]
#[must_use = "the IR is invalid until the outputs are replaced"]
pub struct Outlined {
    /// One block, which has an argument for each input and no terminator yet.
    pub body: Region,
    /// The values from outside that the ops used, in the order of their first use.
    pub inputs: Vec<Value>,
    /// The results of the ops that are used outside.
    pub outputs: Vec<Value>,
    /// Where the ops were.
    pub place: Place,
    /// The uses of each output that stayed behind.
    outside_uses: Vec<Vec<Use>>,
}

impl Outlined {
    /// Makes the ops that stayed behind use `values` in place of the outputs.
    pub fn replace_outputs(self, module: &mut Module, values: &[Value]) {
        assert_eq!(values.len(), self.outputs.len(), "one replacement for each output");
        for (uses, &value) in self.outside_uses.into_iter().zip(values) {
            for Use { op, index } in uses {
                module.set_operand(op, index, value);
            }
        }
    }
}

impl Module {
    /// Moves `op` and all after it to a new block, which follows the old one in its region. The old
    /// block is left without a terminator.
    pub fn split_block(&mut self, op: Op) -> Block {
        let old = self.parent_block(op).expect("the op is in a block");
        let new = self.create_block();
        self.insert_blocks_after(old, &[new]);
        let mut next = Some(op);
        while let Some(op) = next {
            next = self.next_op(op);
            self.insert(op, Place::End(new));
        }
        new
    }

    /// Moves every op of `block`, the terminator too, to `place`. Uses of the block's arguments
    /// become uses of `arguments`.
    pub fn move_ops(&mut self, block: Block, place: Place, arguments: &[Value]) {
        let parameters = self.arguments(block).to_vec();
        assert_eq!(parameters.len(), arguments.len(), "one value for each argument");
        for (parameter, &argument) in parameters.into_iter().zip(arguments) {
            self.replace_uses(parameter, argument);
        }
        while let Some(first) = self.blocks[block].first {
            self.insert(first, place);
        }
    }

    /// Like [`Module::move_ops`], but erases the terminator, and gives the values that it passed on.
    pub fn inline_block(&mut self, block: Block, place: Place, arguments: &[Value]) -> Vec<Value> {
        let terminator = self.last_op(block).expect("the block has a terminator");
        self.move_ops(block, place, arguments);
        let passed = self.operands(terminator).to_vec();
        self.erase(terminator);
        passed
    }

    /// Replaces `op` with the contents of `region`, whose entry block gets `arguments`. What the
    /// terminators without successors pass on replaces the results of `op`.
    ///
    /// A region of several blocks splits the block of `op`, and those terminators become jumps.
    ///
    /// # Panics
    /// If the region has no block, or has several and there is no `build_branch`.
    pub fn inline_region(
        &mut self,
        op: Op,
        region: Region,
        arguments: &[Value],
        build_branch: Option<BuildBranch>,
    ) {
        let blocks = self.blocks(region).to_vec();
        if let [only] = blocks[..] {
            let results = self.inline_block(only, Place::Before(op), arguments);
            return self.replace(op, &results);
        }
        let build_branch = build_branch.expect("several blocks need a way to branch");
        let head = self.parent_block(op).expect("the op is in a block");
        let tail = self.split_block(op);
        let location = self.location(op);
        let results: Vec<Value> =
            self.results(op).map(|it| self.add_argument(tail, self.ty(it), location)).collect();
        for &block in &blocks {
            let exit = self.last_op(block).expect("the block has a terminator");
            if self.successors(exit).is_empty() {
                let passed = self.operands(exit).to_vec();
                build_branch(&mut Builder::before(self, exit), tail, passed);
                self.erase(exit);
            }
        }
        // Nothing branches to an entry block, so its ops can join those before `op`.
        self.move_ops(blocks[0], Place::End(head), arguments);
        self.regions[region].blocks.truncate(1);
        self.insert_blocks_after(head, &blocks[1..]);
        self.replace(op, &results);
    }

    /// Moves `ops`, which are consecutive in one block, into a new region that uses nothing from
    /// outside. The caller puts it in an op, and then calls [`Outlined::replace_outputs`].
    pub fn outline(&mut self, ops: &[Op]) -> Outlined {
        let last = *ops.last().expect("there is something to outline");
        let place = self.place_after(last);
        let inputs = self.captured_values(ops);
        let inside: FxHashSet<Op> = ops.iter().flat_map(|&op| self.walk(op)).collect();

        let (body, block) = self.create_body(&[]);
        let mut mapping = super::Mapping::default();
        for &input in &inputs {
            let argument = self.add_argument(block, self.ty(input), self.value_location(input));
            self.copy_name(input, argument);
            mapping.insert(input, argument);
        }
        let (mut outputs, mut outside_uses) = (Vec::new(), Vec::new());
        for &op in ops {
            self.insert(op, Place::End(block));
            self.remap_operands(op, &mapping);
            for result in self.results(op) {
                let uses: Vec<Use> =
                    self.uses(result).filter(|used| !inside.contains(&used.op)).collect();
                if !uses.is_empty() {
                    outputs.push(result);
                    outside_uses.push(uses);
                }
            }
        }
        Outlined { body, inputs, outputs, place, outside_uses }
    }

    /// The values that `ops`, or ops inside them, use but do not define, in the order of their
    /// first use.
    pub fn captured_values(&self, ops: &[Op]) -> Vec<Value> {
        let all: Vec<Op> = ops.iter().flat_map(|&op| self.walk(op)).collect();
        let mut seen = FxHashSet::default();
        for &op in &all {
            seen.extend(self.results(op));
            seen.extend(self.inner_blocks(op).flat_map(|block| self.arguments(block)));
        }
        let operands = all.iter().flat_map(|&op| self.operands(op)).copied();
        operands.filter(|&value| seen.insert(value)).collect()
    }

    /// Replaces `op` with a copy that lacks the results whose positions are `is_removed`, which are
    /// unused. The copy takes over the regions.
    pub fn remove_results(&mut self, op: Op, is_removed: impl Fn(usize) -> bool) -> Op {
        let results = self.results(op).enumerate();
        let kept: Vec<Value> =
            results.filter(|&(index, _)| !is_removed(index)).map(|(_, value)| value).collect();
        let mut state = self.state(op);
        state.result_types = kept.iter().map(|&value| self.ty(value)).collect();
        let copy = Builder::before(self, op).create(state);
        for (old, new) in kept.into_iter().zip(self.results(copy)) {
            self.replace_uses(old, new);
            self.copy_name(old, new);
        }
        self.erase_keeping_regions(op);
        copy
    }

    /// Erases `op`, but not its regions, which another op has taken or will take.
    pub fn erase_keeping_regions(&mut self, op: Op) {
        self.ops[op].nested = None;
        self.erase(op);
    }

    /// Erases the ops of `blocks`, and takes those out of `region`.
    pub fn erase_blocks(&mut self, region: Region, blocks: &[Block]) {
        for &block in blocks {
            while let Some(last) = self.last_op(block) {
                self.erase(last);
            }
            self.blocks[block].region = None;
        }
        if !blocks.is_empty() {
            let table = &self.blocks;
            self.regions[region].blocks.retain(|&block| table[block].region.is_some());
        }
    }

    /// Puts `blocks`, which no region lists, after `anchor`.
    fn insert_blocks_after(&mut self, anchor: Block, blocks: &[Block]) {
        let region = self.parent_region(anchor).expect("the anchor is in a region");
        for &block in blocks {
            self.blocks[block].region = Some(region);
        }
        let order = &mut self.regions[region].blocks;
        let next = 1 + order.iter().position(|&it| it == anchor).expect("its region lists it");
        order.splice(next..next, blocks.iter().copied());
    }
}
