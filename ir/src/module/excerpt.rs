//! One op, with just enough around it for its definition to look at.

use super::{Block, Mapping, Module, Op, OpKind, OpState, Place, Value};
use crate::{AttributeKind, Traits, Type};

/// The op that defines a value which an excerpt takes from outside.
const STAND_IN: &str = "rt.stand_in";

impl Module {
    /// A module with a copy of `op`, which it also gives. It takes time in proportion to `op`.
    ///
    /// The copy is in a copy of its parent, whose blocks are otherwise empty. Each value from
    /// outside is a copy of its constant, or else the result of an unregistered op, with the type
    /// that `type_of` gives. There are no weights. Such a module is not meant to verify.
    pub fn excerpt(&self, op: Op, type_of: &dyn Fn(Value) -> Type) -> (Module, Op) {
        let module = Module::new(self.kind(self.root()), self.registry());
        let mut excerpt = Excerpt { whole: self, module, mapping: Mapping::default(), type_of };
        let block = excerpt.surround(op);
        for value in self.captured_values(&[op]) {
            excerpt.stand_in_for(value, block);
        }
        let Excerpt { mut module, mut mapping, .. } = excerpt;
        module.import_ops(self, &self.walk(op), &mut mapping);
        let copy = module.last_op(block).expect("it was just added");
        (module, copy)
    }
}

struct Excerpt<'a> {
    whole: &'a Module,
    module: Module,
    mapping: Mapping,
    type_of: &'a dyn Fn(Value) -> Type,
}

impl Excerpt<'_> {
    /// Copies the parent of `op`, and gives the block that stands for that of `op`.
    fn surround(&mut self, op: Op) -> Block {
        let (whole, body) = (self.whole, self.module.body());
        let block = whole.parent_block(op).expect("only the root has none");
        let parent = whole.parent_op(op).filter(|&parent| parent != whole.root());
        let Some(parent) = parent.filter(|&parent| whole.successors(parent).is_empty()) else {
            self.mapping.blocks.insert(block, body);
            for &successor in whole.successors(op) {
                self.mapping.blocks.insert(successor, body);
            }
            return body;
        };
        let operands: Vec<_> =
            whole.operands(parent).iter().map(|&value| self.stand_in_for(value, body)).collect();
        let copy = self.module.import_op(whole, parent, &mut self.mapping);
        self.module.set_operands(copy, &operands);
        self.module.insert(copy, Place::End(body));
        for &argument in whole.inner_blocks(parent).flat_map(|block| whole.arguments(block)) {
            self.module.set_type(self.mapping.get(argument), (self.type_of)(argument));
        }
        self.mapping.blocks[&block]
    }

    fn stand_in_for(&mut self, value: Value, block: Block) -> Value {
        if let Some(&known) = self.mapping.values.get(&value) {
            return known;
        }
        let whole = self.whole;
        let is_inline = whole
            .constant(value)
            .is_some_and(|it| !matches!(it.kind(), AttributeKind::DenseResource { .. }));
        let constant =
            whole.defining_op(value).filter(|&op| whole.has_traits(op, Traits::CONSTANT));
        let op = match constant.filter(|_| is_inline) {
            Some(constant) => self.module.import_op(whole, constant, &mut self.mapping),
            None => {
                let mut state = OpState::new(OpKind::Unregistered(STAND_IN.into()));
                state.result_types.push((self.type_of)(value));
                self.module.create_op(state, whole.value_location(value))
            }
        };
        self.module.insert(op, Place::End(block));
        let copy = self.module.result(op);
        self.module.set_written_name(copy, whole.written_name(value).unwrap_or_default());
        self.mapping.insert(value, copy);
        copy
    }
}
