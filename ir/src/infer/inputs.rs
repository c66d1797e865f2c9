//! The shapes of a function's inputs: overriding them, and asking for those that are missing.

use super::analysis::Settings;
use super::{Shapes, assumed, naming, provenance, refine};
use crate::definition::AttributeField;
use crate::{
    Advice, Attribute, AttributeKind, Diagnostic, Dictionary, Expr, Fix, Module, Op, Result, Type,
    Value,
};

/// The attribute that holds an input's own type while another overrides it, or an output's until
/// inference has confirmed it.
const DECLARED: &str = "rt.declared";

/// Gives the input of `function` that is called `name` another shape.
///
/// The types that followed from the old shape are inferred afresh. If the new shape does not
/// fit, that is left for [`infer_types`](super::infer_types) to explain.
pub fn set_input_shape(
    module: &mut Module,
    function: Op,
    name: &str,
    shape: &[Expr],
) -> Result<()> {
    let inputs = inputs(module, function);
    let names: Vec<String> =
        inputs.iter().map(|&input| naming::model_name(module, input)).collect();
    // An input that has no name in the model also answers to the one that running it uses.
    let is_nameless = |&at: &usize| {
        at < inputs.len()
            && naming::port(module, function, "arg_attrs", at).get("rt.name").is_none()
    };
    let numbered = || name.strip_prefix("input_")?.parse().ok().filter(is_nameless);
    let Some(position) = names.iter().position(|input| input == name).or_else(numbered) else {
        let listed = naming::list(names.iter().map(|name| format!("`{name}`")));
        let inputs =
            if names.is_empty() { "it has none".into() } else { format!("it has {listed}") };
        let message = format!("the model has no input called `{name}`; {inputs}");
        let names = names.iter().map(String::as_str);
        return Err(Diagnostic::error("input::unknown", message).with_suggestion(name, names));
    };
    let input = inputs[position];
    let (old, new) = (module.ty(input), Type::tensor(shape, module.ty(input).element()));
    if old == new {
        return Ok(());
    }
    if !old.is_tensor() {
        let message = format!("input `{name}` is a {old}, whose shape cannot be changed");
        return Err(Diagnostic::error("input::fixed", message)
            .with_label(module.value_location(input), "only a tensor's shape can be set"));
    }
    assumed::respect(module, function, position, shape)?;
    if declared_type(module, input).is_none() {
        set_port_type(module, function, position, DECLARED, Some(old));
    }
    module.set_type(input, new);
    infer_afresh(module, function);
    Ok(())
}

/// Lets `axis` of the input `value` have any size, under the name `symbol`. The caller has made
/// its function right for that, whatever the function assumed or declared for that axis.
pub fn open_input_axis(module: &mut Module, value: Value, axis: usize, symbol: Expr) {
    let Some((function, position)) = naming::as_input(module, value) else { return };
    let opened = |ty: Type| {
        let mut shape = ty.shape()?.to_vec();
        *shape.get_mut(axis)? = symbol;
        Some(Type::tensor(shape, ty.element()))
    };
    for key in [DECLARED, assumed::ASSUMED] {
        if let Some(ty) = port_type(module, function, position, key).and_then(opened) {
            set_port_type(module, function, position, key, Some(ty));
        }
    }
    if let Some(ty) = opened(module.ty(value)) {
        module.set_type(value, ty);
    }
    if declared_type(module, value) == Some(module.ty(value)) {
        set_port_type(module, function, position, DECLARED, None);
    }
}

/// Infers the types in `function` from its inputs and constants alone, after those have changed.
/// What does not fit is left for [`infer_types`](super::infer_types) to explain.
pub fn infer_afresh(module: &mut Module, function: Op) {
    let settings =
        Settings { ignores_declared: true, leaves_unknowns: true, ..Settings::default() };
    refine::new_types(&Shapes::with(module, function, settings), function).apply(module);
}

/// Checks that every tensor in `function` has a rank, as compiling it needs. If one does not,
/// this names the input whose shape is missing, or the op that leaves the rank open.
pub fn require_ranks(module: &Module, function: Op) -> Result<()> {
    let lacks_rank =
        |value: &Value| module.ty(*value).is_tensor() && module.ty(*value).shape().is_none();
    let unranked: Vec<Value> = inputs(module, function).into_iter().filter(lacks_rank).collect();
    if !unranked.is_empty() {
        let names: Vec<_> =
            unranked.iter().map(|&input| naming::model_name(module, input)).collect();
        let listed = naming::list(names.iter().map(|name| format!("input `{name}`")));
        let message = format!("compiling needs the shape of {listed}, which the model leaves out");
        let label = |diagnostic: Diagnostic, &input| {
            diagnostic.with_label(module.value_location(input), "not even its rank is known")
        };
        return Err(unranked
            .iter()
            .fold(Diagnostic::error("shape::unknown", message), label)
            .with_help(Advice::new(
                "give it with ",
                Fix::ChooseInputShapes(names),
                ", as in 1x3x224x224; a size may be a name, as in Nx3xHxW",
            )));
    }
    let mut results = module.walk(function).into_iter().flat_map(|op| module.results(op));
    let Some(value) = results.find(lacks_rank) else { return Ok(()) };
    let message = format!("compiling needs the rank of {}", provenance::describe(module, value));
    let diagnostic = Diagnostic::error("shape::unknown", message)
        .with_label(module.value_location(value), "its rank depends on what only a run can tell");
    let is_open = |input: &Value| module.ty(*input).static_shape().is_none();
    let open = inputs(module, function).into_iter().filter(is_open);
    let open = open.map(|input| provenance::describe(module, input));
    Err(match naming::list(open) {
        open if open.is_empty() => diagnostic,
        open => diagnostic.with_help(Advice::new(
            format!("fixing the sizes of {open} with "),
            Fix::ChooseInputShapes(Vec::new()),
            " may settle it",
        )),
    })
}

pub(super) fn inputs(module: &Module, function: Op) -> Vec<Value> {
    let entry = module.regions(function).first().and_then(|&body| module.blocks(body).first());
    entry.map_or(Vec::new(), |&entry| module.arguments(entry).to_vec())
}

/// The type that the model gives the input `value`, if another has replaced it.
pub fn declared_type(module: &Module, value: Value) -> Option<Type> {
    let (function, position) = naming::as_input(module, value)?;
    port_type(module, function, position, DECLARED)
}

/// Whether any input of `function` has been given another shape than its own.
pub(super) fn has_given_shapes(module: &Module, function: Op) -> bool {
    inputs(module, function).into_iter().any(|input| declared_type(module, input).is_some())
}

/// Each value that `function` returns, with the shape that the model declares for it. A type that
/// was inferred from a given shape declares nothing.
pub(super) fn declared_outputs(module: &Module, function: Op) -> Vec<(Value, &'static [Expr])> {
    let entry = module.regions(function).first().and_then(|&body| module.blocks(body).first());
    let exit = entry.and_then(|&entry| module.last_op(entry));
    let is_own = !has_given_shapes(module, function);
    let mut outputs = Vec::new();
    for (position, &value) in exit.into_iter().flat_map(|exit| module.operands(exit)).enumerate() {
        let stated = naming::port(module, function, "res_attrs", position).get(DECLARED);
        let shape = match stated.map(Attribute::kind) {
            Some(AttributeKind::Type(ty)) => ty.shape(),
            _ if is_own => module.ty(value).shape(),
            _ => None,
        };
        outputs.extend(shape.map(|shape| (value, shape)));
    }
    outputs
}

/// The type in the attribute `key` of input number `position` of `function`.
pub(super) fn port_type(module: &Module, function: Op, position: usize, key: &str) -> Option<Type> {
    match naming::port(module, function, "arg_attrs", position).get(key)?.kind() {
        AttributeKind::Type(ty) => Some(*ty),
        _ => None,
    }
}

/// What to add after naming `value`, if its shape is not the model's own.
pub(super) fn override_note(module: &Module, value: Value) -> &'static str {
    if declared_type(module, value).is_some() { ", which was given this shape" } else { "" }
}

/// Forgets the declared types of the inputs and outputs of `function`, once inference has worked.
pub(super) fn forget_declared(module: &mut Module, function: Op) {
    for (position, input) in inputs(module, function).into_iter().enumerate() {
        if declared_type(module, input).is_some() {
            set_port_type(module, function, position, DECLARED, None);
        }
    }
    let results =
        module.attribute(function, "res_attrs").and_then(Vec::<Dictionary>::from_attribute);
    if let Some(results) = results
        && results.iter().any(|result| result.get(DECLARED).is_some())
    {
        let results: Vec<Dictionary> =
            results.iter().map(|result| result.without(DECLARED)).collect();
        module.set_attribute(
            function,
            "res_attrs",
            results.to_attribute().expect("a list is stored"),
        );
    }
}

/// Sets or removes what [`port_type`] reads.
pub(super) fn set_port_type(
    module: &mut Module,
    function: Op,
    position: usize,
    key: &str,
    ty: Option<Type>,
) {
    let entry = |index| {
        let attributes = naming::port(module, function, "arg_attrs", index);
        Attribute::new(AttributeKind::Dictionary(match ty {
            _ if index != position => attributes,
            Some(ty) => attributes.with(key, Attribute::new(AttributeKind::Type(ty))),
            None => attributes.without(key),
        }))
    };
    let entries = (0..inputs(module, function).len()).map(entry).collect();
    module.set_attribute(function, "arg_attrs", Attribute::new(AttributeKind::Array(entries)));
}
