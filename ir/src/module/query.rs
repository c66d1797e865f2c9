//! Reading a module.

use std::iter;

use super::{Block, Module, Op, OpKind, OpState, Region, Value, ValueDef};
use crate::definition::{Definition, Fields, Traits};
use crate::{Attribute, Dictionary, Location, Type};

impl Module {
    /// `op` as a `T`, if it is a well-formed one.
    pub fn view<T: Fields>(&self, op: Op) -> Option<T> {
        if self.is::<T>(op) { T::decode(self, op).ok() } else { None }
    }

    /// The op that defines `value` as a `T`, if it is one.
    pub fn producer<T: Fields>(&self, value: Value) -> Option<T> {
        self.view(self.defining_op(value)?)
    }

    /// Whether `op` is a `T`.
    pub fn is<T: Fields>(&self, op: Op) -> bool {
        self.kind(op).info().is_some_and(|info| info.name == T::INFO.name)
    }

    /// The behaviour of `op`, if it is registered and well formed.
    pub fn definition(&self, op: Op) -> Option<Box<dyn Definition>> {
        (self.kind(op).info()?.decode)(self, op).ok()
    }

    /// Which op `op` is an instance of.
    #[inline]
    pub fn kind(&self, op: Op) -> OpKind {
        self.ops[op].kind
    }

    /// The full name of `op`, such as `arith.addi`.
    pub fn op_name(&self, op: Op) -> &'static str {
        self.kind(op).name()
    }

    /// Whether `op` has all of `traits`.
    pub fn has_traits(&self, op: Op, traits: Traits) -> bool {
        self.kind(op).traits().contains(traits)
    }

    /// The results of `op`. The iterator does not borrow the module.
    #[inline]
    pub fn results(&self, op: Op) -> impl ExactSizeIterator<Item = Value> + Clone + use<> {
        self.ops[op].results.clone().map(|index| Value::from_index(index as usize))
    }

    /// The first result of `op`.
    ///
    /// # Panics
    /// If it has none.
    #[inline]
    pub fn result(&self, op: Op) -> Value {
        self.results(op).next().expect("the op has a result")
    }

    /// The attributes that the definition of `op` declares.
    pub fn properties(&self, op: Op) -> Dictionary {
        self.ops[op].properties
    }

    /// The other, discardable attributes of `op`.
    pub fn attributes(&self, op: Op) -> Dictionary {
        self.ops[op].attributes
    }

    /// The property or attribute of `op` called `name`.
    pub fn attribute(&self, op: Op, name: &str) -> Option<Attribute> {
        self.properties(op).get(name).or_else(|| self.attributes(op).get(name))
    }

    /// The regions of `op`.
    pub fn regions(&self, op: Op) -> &[Region] {
        self.ops[op].nested.as_ref().map_or(&[], |nested| &nested.regions)
    }

    /// The blocks to which `op` may branch.
    pub fn successors(&self, op: Op) -> &[Block] {
        self.ops[op].nested.as_ref().map_or(&[], |nested| &nested.successors)
    }

    /// Where `op` came from.
    pub fn location(&self, op: Op) -> Location {
        self.ops[op].location
    }

    /// The parts of `op`. Its regions still belong to it.
    pub fn state(&self, op: Op) -> OpState {
        OpState {
            kind: self.kind(op),
            operands: self.operands(op).into(),
            result_types: self.results(op).map(|result| self.ty(result)).collect(),
            properties: self.properties(op),
            attributes: self.attributes(op),
            regions: self.regions(op).to_vec(),
            successors: self.successors(op).to_vec(),
        }
    }

    /// Whether `op`, or an op around it, has been erased.
    pub fn is_erased(&self, op: Op) -> bool {
        self.ops[op].erased
    }

    /// The block that holds `op`, unless it is detached.
    pub fn parent_block(&self, op: Op) -> Option<Block> {
        self.ops[op].block
    }

    /// The region that holds `block`, unless it is detached.
    pub fn parent_region(&self, block: Block) -> Option<Region> {
        self.blocks[block].region
    }

    /// The op that owns `region`, unless it is detached.
    pub fn region_owner(&self, region: Region) -> Option<Op> {
        self.regions[region].owner
    }

    /// The op whose region holds `block`.
    pub fn block_owner(&self, block: Block) -> Option<Op> {
        self.region_owner(self.parent_region(block)?)
    }

    /// The op whose region holds `op`.
    pub fn parent_op(&self, op: Op) -> Option<Op> {
        self.block_owner(self.parent_block(op)?)
    }

    /// `op`, then each op around it, from the inside out.
    pub fn ancestors(&self, op: Op) -> impl Iterator<Item = Op> + '_ {
        iter::successors(Some(op), |&op| self.parent_op(op))
    }

    /// The op after `op` in its block.
    #[inline]
    pub fn next_op(&self, op: Op) -> Option<Op> {
        self.ops[op].next
    }

    /// The op before `op` in its block.
    pub fn previous_op(&self, op: Op) -> Option<Op> {
        self.ops[op].previous
    }

    /// The ops of `block`, in order.
    pub fn ops(&self, block: Block) -> impl Iterator<Item = Op> + '_ {
        iter::successors(self.blocks[block].first, |&op| self.next_op(op))
    }

    /// The last op of `block`: its terminator, if it needs one.
    pub fn last_op(&self, block: Block) -> Option<Op> {
        self.blocks[block].last
    }

    /// `op` and every op inside it, in the order in which they print. The list is a snapshot, so
    /// the module may change while the caller goes through it.
    pub fn walk(&self, op: Op) -> Vec<Op> {
        let mut found = Vec::new();
        let mut pending = vec![op];
        while let Some(current) = pending.pop() {
            found.push(current);
            pending.extend(self.next_op(current).filter(|_| current != op));
            for &region in self.regions(current).iter().rev() {
                pending
                    .extend(self.blocks(region).iter().rev().flat_map(|&b| self.blocks[b].first));
            }
        }
        found
    }

    /// The arguments of `block`.
    pub fn arguments(&self, block: Block) -> &[Value] {
        &self.blocks[block].arguments
    }

    /// The blocks of `region`.
    pub fn blocks(&self, region: Region) -> &[Block] {
        &self.regions[region].blocks
    }

    /// The blocks of all the regions of `op`.
    pub fn inner_blocks(&self, op: Op) -> impl Iterator<Item = Block> + Clone + '_ {
        self.regions(op).iter().flat_map(|&region| self.blocks(region)).copied()
    }

    /// The blocks to which the terminator of `block` may branch.
    pub fn block_successors(&self, block: Block) -> &[Block] {
        self.last_op(block).map_or(&[], |last| self.successors(last))
    }

    /// The block that `value` is an argument of, or that holds the op which defines it.
    pub fn defining_block(&self, value: Value) -> Option<Block> {
        match self.def(value) {
            ValueDef::Result(op, _) => self.parent_block(op),
            ValueDef::Argument(block, _) => Some(block),
        }
    }

    /// Whether `value` is defined in a region of `op`, at any depth.
    pub fn is_defined_inside(&self, value: Value, op: Op) -> bool {
        let owner = self.defining_block(value).and_then(|block| self.block_owner(block));
        owner.is_some_and(|owner| self.ancestors(owner).any(|around| around == op))
    }

    /// The first block of `region`.
    ///
    /// # Panics
    /// If it has none.
    pub fn entry_block(&self, region: Region) -> Block {
        self.blocks(region)[0]
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// What defines `value`.
    pub fn def(&self, value: Value) -> ValueDef {
        self.values[value].def
    }

    /// The op of which `value` is a result.
    pub fn defining_op(&self, value: Value) -> Option<Op> {
        match self.def(value) {
            ValueDef::Result(op, _) => Some(op),
            ValueDef::Argument(..) => None,
        }
    }

    /// Where the definition of `value` came from.
    pub fn value_location(&self, value: Value) -> Location {
        match self.def(value) {
            ValueDef::Result(op, _) => self.location(op),
            ValueDef::Argument(block, i) => self.blocks[block].argument_locations[i as usize],
        }
    }

    /// One more than the largest [`Value::index`].
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// One more than the largest [`Op::index`].
    pub fn op_count(&self) -> usize {
        self.ops.len()
    }

    /// One more than the largest [`Block::index`].
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }
}
