//! Changing a module.

use super::{
    Block, BlockData, Module, Nested, Op, OpData, OpKind, OpState, Region, RegionData, Value,
    ValueData, ValueDef,
};
use crate::{Attribute, Dictionary, Location, Type};

/// Where in a block an op goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Just before this op.
    Before(Op),
    /// After the last op of this block.
    End(Block),
}

impl Module {
    /// Creates an op that is in no block yet. It takes ownership of the regions in `state`.
    pub fn create_op(&mut self, state: OpState, location: Location) -> Op {
        let op = Op::from_index(self.ops.len());
        let first_result = self.values.len() as u32;
        for (index, &ty) in state.result_types.iter().enumerate() {
            self.create_value(ty, ValueDef::Result(op, index as u32));
        }
        let OpState { kind, properties, attributes, regions, successors, .. } = state;
        for &region in &regions {
            self.regions[region].owner = Some(op);
        }
        let is_plain = regions.is_empty() && successors.is_empty();
        self.ops.push(OpData {
            kind,
            operands: self.uses.allocate(op, &state.operands),
            results: first_result..self.values.len() as u32,
            properties,
            attributes,
            nested: (!is_plain).then(|| Box::new(Nested { regions, successors })),
            location,
            block: None,
            previous: None,
            next: None,
            erased: false,
        })
    }

    /// Creates a region with no blocks, for an op to take.
    pub fn create_region(&mut self) -> Region {
        self.regions.push(RegionData::default())
    }

    /// Creates a block that is in no region yet.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Creates a region of one block, with arguments of the given types.
    pub fn create_body(&mut self, arguments: &[Type]) -> (Region, Block) {
        let (region, block) = (self.create_region(), self.create_block());
        self.append_block(region, block);
        for &ty in arguments {
            self.add_argument(block, ty, Location::default());
        }
        (region, block)
    }

    /// Puts `block` at the end of `region`, taking it from any region that holds it.
    pub fn append_block(&mut self, region: Region, block: Block) {
        self.detach_block(block);
        self.blocks[block].region = Some(region);
        self.regions[region].blocks.push(block);
    }

    /// Takes `block` out of its region.
    pub fn detach_block(&mut self, block: Block) {
        if let Some(region) = self.blocks[block].region.take() {
            self.regions[region].blocks.retain(|&other| other != block);
        }
    }

    /// Adds an argument at the end of `block`'s.
    pub fn add_argument(&mut self, block: Block, ty: Type, location: Location) -> Value {
        let index = self.arguments(block).len() as u32;
        let value = self.create_value(ty, ValueDef::Argument(block, index));
        self.blocks[block].arguments.push(value);
        self.blocks[block].argument_locations.push(location);
        value
    }

    /// Removes the arguments of `block` whose positions are `is_removed`, which are unused.
    pub fn remove_arguments(&mut self, block: Block, is_removed: impl Fn(usize) -> bool) {
        let data = &mut self.blocks[block];
        let arguments = std::mem::take(&mut data.arguments);
        let locations = std::mem::take(&mut data.argument_locations);
        for (index, (value, location)) in arguments.into_iter().zip(locations).enumerate() {
            if !is_removed(index) {
                self.values[value].def = ValueDef::Argument(block, data.arguments.len() as u32);
                data.arguments.push(value);
                data.argument_locations.push(location);
            }
        }
    }

    /// Puts `op` at `place`, taking it from any block that holds it.
    pub fn insert(&mut self, op: Op, place: Place) {
        self.detach(op);
        let (block, previous, next) = match place {
            Place::End(block) => (block, self.blocks[block].last, None),
            Place::Before(next) => {
                let block = self.parent_block(next).expect("the anchor is in a block");
                (block, self.ops[next].previous, Some(next))
            }
        };
        self.ops[op].block = Some(block);
        self.join(block, previous, Some(op));
        self.join(block, Some(op), next);
    }

    /// The place just after `op`.
    pub fn place_after(&self, op: Op) -> Place {
        let end = || Place::End(self.parent_block(op).expect("the anchor is in a block"));
        self.next_op(op).map_or_else(end, Place::Before)
    }

    /// Takes `op` out of its block. It keeps its operands and uses.
    pub fn detach(&mut self, op: Op) {
        let data = &mut self.ops[op];
        if let Some(block) = data.block.take() {
            let (previous, next) = (data.previous.take(), data.next.take());
            self.join(block, previous, next);
        }
    }

    /// Removes `op` and all inside it. Whatever uses its results must go too.
    pub fn erase(&mut self, op: Op) {
        self.detach(op);
        if self.regions(op).is_empty() {
            return self.retire(op);
        }
        for inner in self.walk(op) {
            self.retire(inner);
        }
    }

    /// Replaces the results of `op` with `values` and erases it. A replacement that has no name
    /// takes the name of the result.
    pub fn replace(&mut self, op: Op, values: &[Value]) {
        assert_eq!(self.results(op).len(), values.len(), "one replacement for each result");
        for (old, &new) in self.results(op).zip(values) {
            self.replace_uses(old, new);
            if self.name_hint(new).is_none() {
                self.copy_name(old, new);
            }
        }
        self.erase(op);
    }

    /// Makes `op` an instance of `kind`, keeping all its parts.
    #[doc(hidden)]
    pub fn set_kind(&mut self, op: Op, kind: OpKind) {
        self.ops[op].kind = kind;
    }

    /// Replaces the declared attributes of `op`.
    pub fn set_properties(&mut self, op: Op, properties: Dictionary) {
        self.ops[op].properties = properties;
    }

    /// Replaces the discardable attributes of `op`.
    pub fn set_attributes(&mut self, op: Op, attributes: Dictionary) {
        self.ops[op].attributes = attributes;
    }

    /// Sets one attribute of `op`: a property if its definition declares `name`.
    pub fn set_attribute(&mut self, op: Op, name: &str, value: Attribute) {
        let data = &mut self.ops[op];
        let is_declared = data.kind.info().is_some_and(|info| info.has_property(name));
        let dictionary = if is_declared { &mut data.properties } else { &mut data.attributes };
        *dictionary = dictionary.with(name, value);
    }

    /// Sets where `op` came from.
    pub fn set_location(&mut self, op: Op, location: Location) {
        self.ops[op].location = location;
    }

    /// Sets where the definition of `value` came from.
    pub fn set_value_location(&mut self, value: Value, location: Location) {
        match self.def(value) {
            ValueDef::Result(op, _) => self.set_location(op, location),
            ValueDef::Argument(block, index) => {
                self.blocks[block].argument_locations[index as usize] = location;
            }
        }
    }

    /// Sets the type of `value`.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    fn create_value(&mut self, ty: Type, def: ValueDef) -> Value {
        self.uses.add_value();
        self.values.push(ValueData { ty, def, name: Default::default() })
    }

    /// Makes `previous` and `next` neighbours in `block`; `None` stands for an end.
    fn join(&mut self, block: Block, previous: Option<Op>, next: Option<Op>) {
        match previous {
            Some(previous) => self.ops[previous].next = next,
            None => self.blocks[block].first = next,
        }
        match next {
            Some(next) => self.ops[next].previous = previous,
            None => self.blocks[block].last = previous,
        }
    }

    fn retire(&mut self, op: Op) {
        self.uses.release(std::mem::take(&mut self.ops[op].operands));
        self.ops[op].erased = true;
    }
}
