//! The TFLite importer.

mod builtins;
mod fixed_point;
mod flatbuffer;
mod flexbuffer;
mod model;
mod node;
mod ops;
mod product;
mod quantized;
mod scaling;
mod scope;
mod settings;
#[cfg(test)]
mod tests;
mod weights;

use std::path::Path;

use rt_ir::Expr;
use rt_ir::{Advice, Fix};
use rt_runtime::Blob;

use self::flatbuffer::File;
use self::model::{Declaration, Model, Subgraph};
use self::scope::Scope;
use crate::builder::{Builder, Input};
use crate::refusal::{Reason, Refusal, Result, list, unsupported};
use crate::signature;

/// Translates one signature of the model in `bytes`, which were read from `path`.
pub fn translate(b: &mut Builder, path: &Path, bytes: Blob) -> Result<(), Vec<Refusal>> {
    if crate::Content::of(&bytes) != crate::Content::Tflite {
        let message =
            format!("{} is not a TFLite model: it lacks the identifier `TFL3`", path.display());
        return Err(Refusal::new(Reason::NotAModel, message).into());
    }
    let file = File { path, bytes };
    let model = Model::new(&file)?;
    let (options, signatures) = (b.options(), model.signatures()?);
    let signature = signature::choose(&signatures, options)?;
    let (own_inputs, own_outputs) =
        signature.map_or((&[][..], &[][..]), |it| (&it.inputs, &it.outputs));
    let mut graph =
        model.subgraph(own_outputs.first().map_or(0, |&(_, (subgraph, _))| subgraph))?;
    // A tensor goes by its name in the signature if the user says that name, or the signature's.
    let name_of = |ports: &[(&'_ str, (i64, usize))], tensor: usize| {
        let is_said = |name: &str| {
            options.signature.is_some() || options.input_names().any(|said| said == name)
        };
        ports.iter().position(|&(name, (_, own))| own == tensor && is_said(name))
    };
    if !options.outputs.is_empty() {
        let find = |name: &String| match own_outputs.iter().find(|(own, _)| own == name) {
            Some(&(_, (_, tensor))) if tensor < graph.tensors.len() => Ok(tensor),
            _ => find_output(&graph, name),
        };
        graph.outputs = options.outputs.iter().map(find).collect::<Result<_>>()?;
    }
    let input_name = |tensor: usize| {
        name_of(own_inputs, tensor).map_or(graph.tensors[tensor].name, |place| own_inputs[place].0)
    };
    if graph.outputs.is_empty() {
        return Err(Refusal::new(Reason::Malformed, "the model has no outputs")
            .help(Advice::new("choose some with ", Fix::ChooseOutputs, ""))
            .into());
    }

    for declaration in graph.inputs.iter().chain(&graph.outputs).map(|&port| graph.tensors[port]) {
        if declaration.is_complex()? {
            let refusal = unsupported("it is an input or an output of complex numbers");
            return Err(refusal.about("tensor", declaration.name).into());
        }
    }

    let mut scope = Scope::new(&model, &graph, 0)?;
    let is_wanted = |&tensor: &usize| {
        options.outputs.is_empty()
            || scope.needs(tensor)
            || options.input_names().any(|name| name == input_name(tensor))
    };
    let wanted = Vec::from_iter(graph.inputs.iter().copied().filter(is_wanted));
    let declare = |&tensor: &usize| {
        let declaration = &graph.tensors[tensor];
        input(declaration, input_name(tensor), &graph)
            .map_err(|refusal| refusal.about("input", declaration.name))
    };
    let inputs = wanted.iter().map(declare).collect::<Result<Vec<_>>>()?;
    for (tensor, value) in wanted.into_iter().zip(b.inputs(&inputs)?) {
        scope.define(tensor, value);
        if let Ok(Some(quantization)) = graph.tensors[tensor].quantization()
            && let (&[scale], &[zero_point]) =
                (&quantization.scales[..], &quantization.zero_points[..])
        {
            b.mark_quantized(value, scale, zero_point);
        }
    }

    for (index, value) in scope.run(b)?.into_iter().enumerate() {
        let tensor = graph.outputs[index];
        let own_name = name_of(own_outputs, tensor)
            .map_or(graph.tensors[tensor].name, |place| own_outputs[place].0);
        b.output(options.outputs.get(index).map_or(own_name, String::as_str), value);
    }
    Ok(())
}

/// The tensor that `--output NAME` means.
fn find_output(graph: &Subgraph, name: &str) -> Result<usize> {
    let exact = graph.tensors.iter().position(|tensor| tensor.name == name);
    let mut computed = graph.operations.iter().flat_map(|operation| &operation.outputs).copied();
    exact
        .or_else(|| computed.find(|&tensor| graph.tensors[tensor].short_name() == name))
        .ok_or_else(|| {
            let outputs = list(graph.outputs.iter().map(|&tensor| graph.tensors[tensor].name));
            let message = format!("`{name}` cannot be an output: the model has no such tensor");
            Refusal::new(Reason::UnknownName, message)
                .help(format!("the model's own outputs are {outputs}"))
                .suggest(name, graph.tensors.iter().map(Declaration::short_name))
        })
}

fn input<'a>(declaration: &Declaration, name: &'a str, graph: &Subgraph) -> Result<Input<'a>> {
    if declaration.packed_bits()?.is_some() {
        return Err(unsupported("it holds integers of under 8 bits"));
    }
    let extent = |extent: i32| if extent < 0 { Expr::UNKNOWN } else { i64::from(extent).into() };
    let shape: Vec<Expr> = declaration.signature()?.into_iter().map(extent).collect();
    let marks_ranks = graph.tensors.iter().any(|tensor| tensor.has_rank().is_ok_and(|has| has));
    let shape = if shape.is_empty() && marks_ranks && !declaration.has_rank()? {
        None
    } else {
        Some(shape)
    };
    Ok(Input { name, dtype: declaration.dtype()?, shape })
}
