//! Moving ops into a function of their own.

use rt_ir::{Builder, Module, Name, Op, Place, Traits, Type, Value};

use super::{Call, Func, Return};
use crate::support::rules::types_of;

/// Moves `ops`, which are consecutive in one block, into a new private function, and gives the call
/// that takes their place. The function is put before the one that held them.
///
/// `name` must be free. The ops must not include a terminator.
pub fn outline(module: &mut Module, ops: &[Op], name: impl Into<Name>) -> Op {
    let name = name.into();
    let location = module.location(ops[0]);
    let is_in_table = |&op: &Op| {
        module.parent_op(op).is_some_and(|parent| module.has_traits(parent, Traits::SYMBOL_TABLE))
    };
    let holder = module.ancestors(ops[0]).skip(1).find(is_in_table);
    let holder = holder.expect("the ops are in a function");

    let outlined = module.outline(ops);
    let results = types_of(module, &outlined.outputs);
    let ty = Type::function(types_of(module, &outlined.inputs), results.clone());
    let mut builder =
        Builder { place: Place::End(module.entry_block(outlined.body)), module, location };
    builder.build(Return { values: outlined.outputs.clone() });
    builder.place = Place::Before(holder);
    builder.build(Func::new(name, ty, outlined.body).private());
    builder.place = outlined.place;
    let call = builder.build_typed(Call::new(name, outlined.inputs.clone()), &results);
    let values: Vec<Value> = module.results(call).collect();
    outlined.replace_outputs(module, &values);
    call
}
