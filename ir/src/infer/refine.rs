//! Writing inferred types into the IR.

use rustc_hash::FxHashSet;

use super::{Shapes, diagnose, inputs, naming};
use crate::{
    Attribute, AttributeKind, Diagnostic, Expr, Module, Name, Op, Result, Traits, Type, TypeKind,
    Value,
};

/// Gives every tensor inside `root` the most exact type that its inputs and the ops' rules allow,
/// in time linear in the size of the module. If a rule finds a fault, it changes nothing, and
/// explains every fault.
///
/// A value keeps its type if an op that has no rule uses it, and so does the signature of a
/// function that is called.
pub fn infer_types(module: &mut Module, root: Op) -> Result<(), Vec<Diagnostic>> {
    let shapes = Shapes::inside(module, root);
    if !shapes.is_sound() {
        return Err(diagnose(module, root));
    }
    let changes = new_types(&shapes, root);
    drop(shapes);
    for &function in &changes.functions {
        inputs::forget_declared(module, function);
    }
    changes.apply(module);
    Ok(())
}

/// What an analysis has found to change.
pub(super) struct Changes {
    types: Vec<(Value, Type)>,
    functions: Vec<Op>,
}

pub(super) fn new_types(shapes: &Shapes, root: Op) -> Changes {
    let (module, rigid) = (shapes.cx.module, &shapes.analysis().rigid);
    let ops = module.walk(root);
    let is_function = |op: &Op| !module.regions(*op).is_empty() && naming::is_function(module, *op);
    let functions: Vec<Op> = ops.iter().copied().filter(is_function).collect();
    let called = called_symbols(module);
    let is_flexible = |owner: Op| {
        if is_function(&owner) {
            module.symbol_name(owner).is_none_or(|name| !called.contains(&name))
        } else {
            module.kind(owner).info().is_some() && !rigid.contains(&owner)
        }
    };
    let pins_operands = |op: &&Op| {
        let is_exit =
            module.has_traits(**op, Traits::TERMINATOR) && module.successors(**op).is_empty();
        !(is_exit && module.parent_op(**op).is_some_and(is_flexible))
    };
    let pinned = rigid.iter().filter(pins_operands).flat_map(|&op| module.operands(op));
    let pinned: FxHashSet<Value> = pinned.copied().collect();
    let faults = shapes.cx.faults.iter().chain(shapes.analysis().excused.values().flatten());
    let faulty: FxHashSet<Op> = faults.map(|fault| fault.op).collect();

    let mut types = Vec::new();
    for &op in &ops {
        let entries = module.regions(op).iter().filter_map(|&region| module.blocks(region).first());
        let arguments =
            entries.filter(|_| is_flexible(op)).flat_map(|&block| module.arguments(block));
        let results = module.results(op).filter(|_| !rigid.contains(&op));
        for value in results.chain(arguments.copied()).filter(|value| !pinned.contains(value)) {
            let ty = if faulty.contains(&op) { vague(shapes.ty(value)) } else { shapes.ty(value) };
            if ty != module.ty(value) {
                types.push((value, ty));
            }
        }
    }
    Changes { types, functions }
}

impl Changes {
    pub fn apply(self, module: &mut Module) {
        for (value, ty) in self.types {
            module.set_type(value, ty);
        }
        for function in self.functions {
            update_signature(module, function);
        }
    }
}

/// `ty` without its extents, which is how a faulty op says that it claims nothing.
fn vague(ty: Type) -> Type {
    let shape = ty.shape().filter(|_| ty.is_tensor());
    shape.map_or(ty, |shape| Type::tensor(vec![Expr::UNKNOWN; shape.len()], ty.element()))
}

fn called_symbols(module: &Module) -> FxHashSet<Name> {
    let ops = module.walk(module.root()).into_iter();
    let attributes = ops.flat_map(|op| module.properties(op).entries());
    let referent = |(_, attribute): &(Name, Attribute)| match attribute.kind() {
        AttributeKind::SymbolRef(name) => Some(*name),
        _ => None,
    };
    attributes.filter_map(referent).collect()
}

/// Makes the type of `function` agree with its arguments and with what it returns.
fn update_signature(module: &mut Module, function: Op) {
    let types = |values: &[Value]| values.iter().map(|&value| module.ty(value)).collect::<Vec<_>>();
    let Some(AttributeKind::Type(old)) =
        module.attribute(function, "function_type").map(Attribute::kind)
    else {
        return;
    };
    let TypeKind::Function { results, .. } = old.kind() else { return };
    let returned = match module.blocks(module.regions(function)[0]) {
        [] => return,
        [only] => module.last_op(*only).map(|exit| types(module.operands(exit))),
        _ => None,
    };
    let returned = returned.filter(|returned| returned.len() == results.len());
    let new = Type::function(
        types(&inputs::inputs(module, function)),
        returned.unwrap_or(results.clone()),
    );
    if new != *old {
        module.set_attribute(function, "function_type", Attribute::new(AttributeKind::Type(new)));
    }
}
