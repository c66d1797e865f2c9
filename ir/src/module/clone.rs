//! Copying ops within a module.

use rustc_hash::FxHashMap;

use super::{Block, Module, Op, Region, Value};

/// Which copy stands for each original value and block. What is not mapped stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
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
        for inner in self.walk(copy) {
            for index in 0..self.operands(inner).len() {
                self.set_operand(inner, index, mapping.get(self.operands(inner)[index]));
            }
        }
        copy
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
