//! Changing what a function takes and returns.

use rt_dialects::func::{Func, Return};
use rt_ir::definition::Fields;
use rt_ir::{Block, Dictionary, Module, Op, Traits, Type, Value};

/// A public function of one block. Nothing in the module need call it, so its signature is free.
#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    pub op: Op,
    pub block: Block,
    pub exit: Op,
}

impl Entry {
    pub fn all(module: &Module) -> Vec<Entry> {
        module.ops(module.body()).filter_map(|op| Entry::of(module, op)).collect()
    }

    pub fn of(module: &Module, op: Op) -> Option<Entry> {
        let function =
            module.view::<Func>(op).filter(|it| it.visibility.as_deref() != Some("private"))?;
        let &[block] = module.blocks(function.body) else { return None };
        Some(Entry {
            op,
            block,
            exit: module.last_op(block).filter(|&it| module.is::<Return>(it))?,
        })
    }

    /// Whether `ty` may be an argument or result. A model is run on tensors alone.
    pub fn can_pass(self, module: &Module, ty: Type) -> bool {
        (ty.is_tensor() && !ty.is_foreign()) || module.symbol("main") != Some(self.op)
    }

    /// Makes the uses of `value` those of a new argument.
    pub fn take_as_argument(self, module: &mut Module, value: Value) {
        let argument =
            module.add_argument(self.block, module.ty(value), module.value_location(value));
        // Seeded data follows an input's name, so it needs one that later edits leave alone.
        let name = module
            .value_name(value)
            .unwrap_or_else(|| format!("cut{}", value.index()).as_str().into());
        module.set_value_name(argument, Some(name));
        module.replace_uses(value, argument);
        self.update(module, |_| {});
    }

    pub fn remove_argument(self, module: &mut Module, argument: Value) {
        let position = module.arguments(self.block).iter().position(|&it| it == argument);
        let position = position.expect("it is this function's");
        module.remove_arguments(self.block, |index| index == position);
        self.update(module, |function| remove(&mut function.arg_attrs, position));
    }

    pub fn add_result(self, module: &mut Module, value: Value) {
        module.set_operands(self.exit, &[module.operands(self.exit), &[value]].concat());
        self.update(module, |_| {});
    }

    pub fn remove_result(self, module: &mut Module, position: usize) {
        let mut results = module.operands(self.exit).to_vec();
        results.remove(position);
        module.set_operands(self.exit, &results);
        self.update(module, |function| remove(&mut function.res_attrs, position));
    }

    /// Makes the function's type and attributes agree with its block.
    pub fn update(self, module: &mut Module, edit: impl FnOnce(&mut Func)) {
        let mut function = module.view::<Func>(self.op).expect("it was one");
        edit(&mut function);
        let types = |values: &[Value]| values.iter().map(|&it| module.ty(it)).collect::<Vec<_>>();
        let (inputs, results) =
            (types(module.arguments(self.block)), types(module.operands(self.exit)));
        for (list, count) in
            [(&mut function.arg_attrs, inputs.len()), (&mut function.res_attrs, results.len())]
        {
            list.resize(
                if list.iter().all(|it| it.is_empty()) { 0 } else { count },
                Dictionary::default(),
            );
        }
        function.ty = Type::function(inputs, results);
        module.set_properties(self.op, function.into_state(&[]).properties);
    }
}

fn remove(attributes: &mut Vec<Dictionary>, position: usize) {
    if position < attributes.len() {
        attributes.remove(position);
    }
}

/// Erases the constants among `values` that nothing uses now.
pub fn drop_unused_constants(module: &mut Module, values: &[Value]) {
    for &value in values {
        let op = module.defining_op(value).filter(|&op| module.has_traits(op, Traits::CONSTANT));
        if let Some(op) = op.filter(|&op| !module.is_erased(op) && !module.is_used(value)) {
            module.erase(op);
        }
    }
}
