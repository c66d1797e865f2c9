//! What a graph has taken for granted about the shapes of its inputs.
//!
//! Folding `graph.shape` to a constant is right only for the present shapes. Whoever does such a
//! thing records those shapes in the argument attribute `rt.assumed`, which a dump keeps. A new
//! shape for that dump may then give its symbols sizes, but cannot change a size.

use rustc_hash::FxHashSet;

use super::inputs::{inputs, port_type, set_port_type};
use super::{naming, shape_text};
use crate::expr::Atom;
use crate::{
    Advice, Diagnostic, Expr, Fix, InputChange, Module, Op, Result, Type, Value, ValueDef,
};

pub(super) const ASSUMED: &str = "rt.assumed";

/// Records that the function around `value` is now right only for the present shapes of its
/// inputs, because a rewrite has relied on the extents or the followed elements of `value`. Nothing
/// is recorded if no input leads to `value`.
pub fn assume_input_shapes(module: &mut Module, value: Value) {
    let owner = match module.def(value) {
        ValueDef::Result(op, _) => Some(op),
        ValueDef::Argument(block, _) => module.block_owner(block),
    };
    let function =
        owner.and_then(|op| module.ancestors(op).find(|&op| naming::is_function(module, op)));
    let Some(function) = function else { return };
    let mut unrecorded: Vec<_> = inputs(module, function).into_iter().enumerate().collect();
    unrecorded.retain(|&(position, input)| {
        let ty = module.ty(input);
        ty.is_tensor() && port_type(module, function, position, ASSUMED) != Some(ty)
    });
    if unrecorded.is_empty() || !depends_on_arguments(module, value) {
        return;
    }
    for (position, input) in unrecorded {
        set_port_type(module, function, position, ASSUMED, Some(module.ty(input)));
    }
}

fn depends_on_arguments(module: &Module, value: Value) -> bool {
    let mut seen = FxHashSet::default();
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        // A region may use anything from around it.
        let producer = module.defining_op(value).filter(|&op| module.regions(op).is_empty());
        let Some(op) = producer else { return true };
        if seen.insert(op) {
            pending.extend(module.operands(op));
        }
    }
    false
}

/// Checks that input number `position` of `function` can take `shape`. Inputs that were taken to
/// share a symbol with it get the size that this gives the symbol.
pub(super) fn respect(
    module: &mut Module,
    function: Op,
    position: usize,
    shape: &[Expr],
) -> Result<()> {
    let inputs = inputs(module, function);
    let input = inputs[position];
    let name = naming::model_name(module, input);
    let refusal = |module: &Module, problem: String| {
        Diagnostic::error("input::fixed", format!("input `{name}` cannot be {}", shape_text(shape)))
            .with_label(module.value_location(input), problem)
            .with_help(Advice::new(
                "start from the model; a graph that is dumped with a size as a name, as with ",
                Fix::Inputs(vec![InputChange::new("x", &[], &[Expr::symbol("N"), 3.into()])]),
                ", takes any size for it",
            ))
    };
    // An importer turns negative axes into positions, so an imported graph rests on every rank.
    let is_imported =
        naming::port(module, function, "arg_attrs", position).get("rt.name").is_some();
    if let Some(old) = module.ty(input).shape()
        && is_imported
        && old.len() != shape.len()
    {
        return Err(refusal(module, format!("the graph was imported for rank {}", old.len())));
    }

    let assumed = |position| port_type(module, function, position, ASSUMED).and_then(Type::shape);
    let Some(own) = assumed(position) else { return Ok(()) };
    let contradiction = format!("constants in this graph were computed for {}", shape_text(own));
    let mut sizes: Vec<(Atom, Expr)> = Vec::new();
    for (&old, &new) in own.iter().zip(shape) {
        if let Some(symbol @ Atom::Symbol(_)) = old.as_atom() {
            sizes.push((symbol, new));
        }
    }
    let resized = |extent: Expr| {
        extent.substitute(&mut |atom| sizes.iter().find(|it| it.0 == atom).map(|it| it.1))
    };
    let fits = |(&old, &new): (&Expr, &Expr)| !old.is_known() || resized(old) == new;
    if own.len() != shape.len() || !own.iter().zip(shape).all(fits) {
        return Err(refusal(module, contradiction));
    }

    let mut changes = Vec::new();
    for (other, &value) in inputs.iter().enumerate().filter(|&(other, _)| other != position) {
        let (Some(old), Some(present)) = (assumed(other), module.ty(value).shape()) else {
            continue;
        };
        let mut new = present.to_vec();
        for (&old, extent) in old.iter().zip(&mut new) {
            if resized(old) == old || resized(old) == *extent {
                continue;
            }
            if extent.as_constant().is_some() {
                let other = naming::model_name(module, value);
                let problem = format!("{contradiction}, and `{other}` has {extent} for {old}");
                return Err(refusal(module, problem));
            }
            *extent = resized(old);
        }
        changes.push((value, Type::tensor(new, module.ty(value).element())));
    }
    for (value, ty) in changes {
        module.set_type(value, ty);
    }
    Ok(())
}

/// Whether `function` is right only for the present shapes of its inputs.
pub fn assumes_input_shapes(module: &Module, function: Op) -> bool {
    let mut positions = 0..inputs(module, function).len();
    positions.any(|position| port_type(module, function, position, ASSUMED).is_some())
}
