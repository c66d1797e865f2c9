//! Telling where each dimension of a value came from.

use std::fmt::Write;

use super::analysis::Settings;
use super::{Dim, Shapes, naming, provenance, shape_text};
use crate::diagnostic::push_escaped;
use crate::{Diagnostic, Location, Module, Name, Result, Value};

/// The origin of each dimension of the value called `name`, and all the arithmetic on the way.
///
/// `name` is an SSA name with or without its `%`, or the model's name for a node, an input or an
/// output. The module need not be free of faults.
pub fn explain_shape(module: &Module, name: &str) -> Result<String> {
    Ok(explain_value(module, find(module, name)?))
}

/// Like [`explain_shape`], for `value`.
pub fn explain_value(module: &Module, value: Value) -> String {
    let settings = Settings { traces: true, ..Settings::default() };
    let shapes = Shapes::with(module, module.root(), settings);
    let (what, element) = (provenance::describe(module, value), naming::element(shapes.ty(value)));
    let mut lines = Vec::new();
    match shapes.cx.dims(value) {
        Some(dims) => {
            lines.push(format!("{what} is {} of {element}", shape_text(&dims)));
            for (axis, &dim) in dims.iter().enumerate() {
                lines.extend(history(&shapes, format!("axis {axis} is {dim}"), dim));
            }
        }
        None if shapes.ty(value).is_tensor() => {
            let source = shapes.source_of(value, |ty| ty.shape().is_none());
            lines.push(format!("{what} is a tensor of {element} whose rank is unknown"));
            let text = format!("{} has no rank", provenance::describe(module, source));
            lines.push(placed(module, module.value_location(source), &text));
        }
        None => lines.push(format!("{what} is not a tensor, but a {}", shapes.ty(value))),
    }
    // A shape computation is best explained by what it holds.
    let elements =
        shapes.cx.followed_ints(value).filter(|_| !provenance::is_constant(module, value));
    for (index, &dim) in elements.iter().flatten().enumerate().filter(|(_, it)| it.expr.is_known())
    {
        lines.extend(history(&shapes, format!("element {index} is {dim}"), dim));
    }

    let mut out = String::new();
    for line in lines {
        line.chars().for_each(|character| push_escaped(&mut out, character));
        out.push('\n');
    }
    out
}

/// `heading`, then the origins of `dim` and each step from them, in the order of the program.
fn history(shapes: &Shapes, heading: String, dim: Dim) -> Vec<String> {
    let trail = shapes.trail(&[dim]);
    let steps = trail.steps.iter().rev().map(|&step| shapes.step_label(step));
    let labels = shapes.labels_of_origins(&trail.origins).into_iter().chain(steps);
    let mut lines = vec![format!("  {heading}")];
    lines.extend(labels.map(|(location, text)| placed(shapes.cx.module, location, &text)));
    if lines.len() == 1 {
        lines[0].push_str(", whatever the inputs' sizes are");
    }
    lines
}

fn placed(module: &Module, location: Location, text: &str) -> String {
    let mut line = "    ".to_owned();
    if let Some((source, span)) = module.source().zip(location.span()) {
        let _ = write!(line, "line {}: ", source.position(span.start).0);
    }
    line + text
}

fn find(module: &Module, name: &str) -> Result<Value> {
    // Of the ops that one node became, the last gives its result.
    let (mut written, mut in_model) = (Vec::new(), Vec::new());
    for op in module.walk(module.root()) {
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        let arguments = blocks.flat_map(|&block| module.arguments(block)).copied();
        for value in module.results(op).chain(arguments) {
            written.extend(naming::ssa_name(module, value).map(|name| (name, value)));
            if naming::as_input(module, value).is_some() {
                in_model.push((naming::model_name(module, value), value));
            }
        }
        let nodes = module.location(op).node_names().into_iter();
        let first = module.results(op).next();
        in_model.extend(nodes.filter_map(|node| Some((node.to_string(), first?))));
        if let Some(function) = module.parent_op(op).filter(|_| module.next_op(op).is_none()) {
            for (position, &value) in module.operands(op).iter().enumerate() {
                let output = naming::port(module, function, "res_attrs", position).get("rt.name");
                let output = output.and_then(|name| name.as_string()).map(Name::as_str);
                in_model.extend(output.map(|name| (name.to_owned(), value)));
            }
        }
    }
    let by_model = in_model.iter().rev().find(|(other, _)| other == name);
    let by_ssa = || written.iter().find(|(other, _)| other == name || other[1..] == *name);
    by_model.or_else(by_ssa).map(|&(_, value)| value).ok_or_else(|| {
        let names = in_model.iter().chain(&written).map(|(name, _)| name.as_str());
        let message = format!("no value or node is called `{name}`");
        Diagnostic::error("shape::no_such_value", message).with_suggestion(name, names)
    })
}
