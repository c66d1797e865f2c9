//! Copying ops, within a module or from another.

use rustc_hash::FxHashMap;

use super::{Block, Module, Op, Region, Value};

/// Which copy stands for each original value and block. What is not mapped stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    pub(super) values: FxHashMap<Value, Value>,
    pub(super) blocks: FxHashMap<Block, Block>,
}

impl Mapping {
    /// Lets `copy` stand for `original`.
    pub fn insert(&mut self, original: Value, copy: Value) {
        self.values.insert(original, copy);
    }

    /// What stands for `value`.
    pub fn get(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }
}

impl Module {
    /// A detached deep copy of `op` with its operands mapped. Its results are added to `mapping`.
    pub fn clone_op(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        let copy = self.clone_structure(op, mapping);
        // Operands are mapped last, since a use may come before its definition.
        self.remap_operands(copy, mapping);
        copy
    }

    /// Replaces each operand of `op`, and of the ops inside it, with what stands for it.
    pub fn remap_operands(&mut self, op: Op, mapping: &Mapping) {
        for inner in self.walk(op) {
            for index in 0..self.operands(inner).len() {
                self.set_operand(inner, index, mapping.get(self.operands(inner)[index]));
            }
        }
    }

    /// Gives `op` the attributes of `original`, and copies of its regions. That is an isolated op of
    /// the verified module `other`, of the same kind. Handles to `op` and to all outside it stay good.
    pub fn replace_contents(&mut self, op: Op, other: &Module, original: Op) {
        let mut mapping = Mapping::default();
        for (region, &model) in self.regions(op).to_vec().into_iter().zip(other.regions(original)) {
            let old = self.blocks(region).to_vec();
            self.erase_blocks(region, &old);
            self.import_blocks(region, other, model, &mut mapping);
        }
        self.set_properties(op, other.properties(original));
        self.set_attributes(op, other.attributes(original));
        self.set_location(op, other.location(original));

        self.import_ops(other, &other.walk(original)[1..], &mut mapping);
    }

    /// Copies `originals`, which are in the order of a walk, to the blocks that stand for theirs.
    pub(super) fn import_ops(&mut self, other: &Module, originals: &[Op], mapping: &mut Mapping) {
        let mut copies = Vec::new();
        for &original in originals {
            let copy = self.import_op(other, original, mapping);
            let block = other.parent_block(original).expect("it was found in one");
            self.insert(copy, super::Place::End(mapping.blocks[&block]));
            copies.push(copy);
        }
        // Operands come last, since a use may come before its definition.
        for (copy, &original) in copies.into_iter().zip(originals) {
            let operands: Vec<_> =
                other.operands(original).iter().map(|it| mapping.values[it]).collect();
            self.set_operands(copy, &operands);
        }
    }

    /// A detached copy of `op` that has no operands, and no ops in its blocks.
    pub(super) fn import_op(&mut self, other: &Module, op: Op, mapping: &mut Mapping) -> Op {
        let mut state = other.state(op);
        state.operands.clear();
        state.successors.iter_mut().for_each(|successor| *successor = mapping.blocks[successor]);
        for region in &mut state.regions {
            let model = std::mem::replace(region, self.create_region());
            self.import_blocks(*region, other, model, mapping);
        }
        let copy = self.create_op(state, other.location(op));
        for (original, result) in other.results(op).zip(self.results(copy)) {
            self.set_written_name(result, other.written_name(original).unwrap_or_default());
            mapping.insert(original, result);
        }
        copy
    }

    fn import_blocks(
        &mut self,
        region: Region,
        other: &Module,
        model: Region,
        mapping: &mut Mapping,
    ) {
        for &block in other.blocks(model) {
            let copy = self.create_block();
            self.append_block(region, copy);
            mapping.blocks.insert(block, copy);
            for &argument in other.arguments(block) {
                let new =
                    self.add_argument(copy, other.ty(argument), other.value_location(argument));
                self.set_written_name(new, other.written_name(argument).unwrap_or_default());
                mapping.insert(argument, new);
            }
        }
    }

    fn clone_structure(&mut self, op: Op, mapping: &mut Mapping) -> Op {
        let mut state = self.state(op);
        for region in &mut state.regions {
            *region = self.clone_region_structure(*region, mapping);
        }
        for successor in &mut state.successors {
            *successor = mapping.blocks.get(successor).copied().unwrap_or(*successor);
        }
        let copy = self.create_op(state, self.location(op));
        for (original, result) in self.results(op).zip(self.results(copy)) {
            self.copy_name(original, result);
            mapping.insert(original, result);
        }
        copy
    }

    fn clone_region_structure(&mut self, region: Region, mapping: &mut Mapping) -> Region {
        let copy = self.create_region();
        let blocks = self.blocks(region).to_vec();
        for &block in &blocks {
            let new_block = self.create_block();
            self.append_block(copy, new_block);
            mapping.blocks.insert(block, new_block);
            for argument in self.arguments(block).to_vec() {
                let (ty, location) = (self.ty(argument), self.value_location(argument));
                let new_argument = self.add_argument(new_block, ty, location);
                self.copy_name(argument, new_argument);
                mapping.insert(argument, new_argument);
            }
        }
        for block in blocks {
            for op in self.ops(block).collect::<Vec<_>>() {
                let new_op = self.clone_structure(op, mapping);
                self.insert(new_op, super::Place::End(mapping.blocks[&block]));
            }
        }
        copy
    }
}
