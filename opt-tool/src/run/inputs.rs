//! Making up inputs, and fitting the model to those that it gets.

use rt_dialects::func;
use rt_ir::infer::require_ranks;
use rt_ir::{Advice, AttributeKind, Diagnostic, Expr, Fix, Module, Result};
use rt_lowering::Stage;
use rt_runtime::{Blob, Extent, Port, RunError, Signature, Tensor};

use super::flags::RunFlags;
use crate::progress::to_stderr;
use crate::random::fill;
use crate::session::Session;
use crate::status::Outcome;
use rt_compiler::Model;

/// The size that a random input has where the model takes any.
const DEFAULT_EXTENT: usize = 1;

type Given = [(String, Tensor)];

/// The model, specialised as the flags allow, and one tensor for each of its inputs.
pub fn load_for(
    session: &mut Session,
    flags: &RunFlags,
    given: &Given,
) -> Outcome<(Model, Vec<Tensor>)> {
    let input = session.open(&flags.model)?;
    let mut options = flags.common.model.load_options();
    options.allow_narrower_shapes = true;
    // An importer may need shapes and values to decide what an operator becomes.
    let is_imported_for_inputs = input.is_imported() && !flags.keep_dynamic;
    if is_imported_for_inputs {
        for (name, tensor) in given.iter().filter(|(name, _)| !has_shape_flag(flags, name)) {
            options.input_shapes.push((name.clone(), dims(tensor)));
        }
        if flags.bench.is_none() {
            options.input_values = given.to_vec();
        }
    }
    let mut model = session.load_as(input, options)?;
    let signature = session.check(model.signature())?;

    let inputs = if given.is_empty() {
        session.check(made_up(model.module(), &signature, flags))?
    } else {
        session.check(rt_compiler::inputs::in_order(&signature, given))?
    };
    if is_imported_for_inputs && !given.is_empty() {
        session.check(check_declared(model.module(), &signature, &inputs, flags))?;
    }
    if let Err(error) = signature.check(&inputs) {
        return Err(session.refuse(mismatch(model.module(), &signature, &inputs, &error)));
    }
    if !flags.keep_dynamic && model.stage() == Stage::Graph {
        let shapes = session.check(specialise(&mut model, &signature, &inputs))?;
        // A reproducer loads the input again, and must come to the same module.
        if let Some(reproducer) = &mut session.watcher.reproducer {
            let kept = &mut reproducer.options.input_shapes;
            kept.retain(|(name, _)| shapes.iter().all(|(set, _)| set != name));
            kept.extend(shapes);
        }
    }
    Ok((model, inputs))
}

fn has_shape_flag(flags: &RunFlags, input: &str) -> bool {
    flags.common.model.input_shapes.iter().any(|(name, _)| name == input)
}

/// Random inputs for `module`.
fn made_up(module: &Module, signature: &Signature, flags: &RunFlags) -> Result<Vec<Tensor>> {
    if signature.inputs.iter().any(|port| port.shape.is_none()) {
        require_ranks(module, func::main(module)?.0)?;
    }
    match Stage::of(module) {
        Stage::Graph => random(signature, flags.seed),
        _ => random(&sized(signature, flags)?, flags.seed),
    }
}

/// One tensor for each input of a library. `--input-shape` only sizes the random ones.
pub fn for_library(signature: &Signature, flags: &RunFlags, given: &Given) -> Result<Vec<Tensor>> {
    let sized = sized(signature, flags)?;
    if !given.is_empty() {
        return rt_compiler::inputs::in_order(signature, given);
    }
    // Advice on how to change an array would make no sense for these.
    let inputs = random(&sized, flags.seed)?;
    signature.check(&inputs).map_err(|error| Diagnostic::error("run::input", error.to_string()))?;
    Ok(inputs)
}

/// `signature` with the sizes of `--input-shape`.
fn sized(signature: &Signature, flags: &RunFlags) -> Result<Signature> {
    let mut sized = signature.clone();
    for (name, shape) in &flags.common.model.input_shapes {
        let port = sized.inputs.iter_mut().find(|port| port.name == *name);
        port.ok_or_else(|| rt_compiler::inputs::unknown(signature, name))?.shape =
            Some(extents(shape));
    }
    Ok(sized)
}

/// The numbers in `shape`; the other axes may have any size.
fn extents(shape: &[Expr]) -> Vec<Extent> {
    let extent =
        |dim: &Expr| dim.as_constant().map_or(Extent::Unknown, |size| Extent::Fixed(size as usize));
    shape.iter().map(extent).collect()
}

fn dims(tensor: &Tensor) -> Vec<Expr> {
    tensor.shape().iter().map(|&extent| Expr::from(extent as i64)).collect()
}

/// Gives the shapes that it has set.
fn specialise(
    model: &mut Model,
    signature: &Signature,
    inputs: &[Tensor],
) -> rt_compiler::Result<Vec<(String, Vec<Expr>)>> {
    let (_, function) = func::main(model.module())?;
    let mut shapes = Vec::new();
    for ((port, input), ty) in signature.inputs.iter().zip(inputs).zip(function.inputs()) {
        if ty.is_tensor() && ty.static_shape().is_none() {
            model.set_input_shape(&port.name, &dims(input))?;
            shapes.push((port.name.clone(), dims(input)));
        }
    }
    Ok(shapes)
}

/// An array picks the sizes that the model leaves open. Only `--input-shape` overrules the others,
/// since an array of the wrong layout is far more often a mistake than a wish.
fn check_declared(
    module: &Module,
    signature: &Signature,
    inputs: &[Tensor],
    flags: &RunFlags,
) -> Result<()> {
    let (_, function) = func::main(module)?;
    let mut declared = signature.clone();
    for (port, attributes) in declared.inputs.iter_mut().zip(&function.arg_attrs) {
        if let Some(AttributeKind::Type(ty)) =
            attributes.get("rt.declared").map(|attribute| attribute.kind())
            && !has_shape_flag(flags, &port.name)
        {
            port.shape = ty.shape().map(extents);
        }
    }
    declared.check(inputs).map_err(|error| mismatch(module, &declared, inputs, &error))
}

/// `error`, with the way out.
fn mismatch(
    module: &Module,
    signature: &Signature,
    inputs: &[Tensor],
    error: &RunError,
) -> Diagnostic {
    let diagnostic = func::input_error(module, error);
    if let Some(fix) = rt_compiler::inputs::advice(signature, inputs, error) {
        return diagnostic.with_help(fix);
    }
    let &RunError::Input { position, .. } = error else { return diagnostic };
    let (port @ Port { name, shape, .. }, sizes) =
        (&signature.inputs[position], inputs[position].shape());
    let has_rank = shape.as_ref().is_some_and(|shape| shape.len() == sizes.len());
    if Stage::of(module) != Stage::Graph || !has_rank || port.allows(sizes) {
        return diagnostic;
    }
    let fix = Fix::InputShapes(vec![(name.clone(), dims(&inputs[position]))]);
    diagnostic.with_help(Advice::new("to compile the model for this shape instead, add ", fix, ""))
}

/// Tells the user what they are.
fn random(signature: &Signature, seed: u64) -> Result<Vec<Tensor>> {
    let mut generator = fastrand::Rng::with_seed(seed);
    let each = signature.inputs.iter().map(|port| {
        let size =
            |extent: &Extent| if let Extent::Fixed(size) = extent { *size } else { DEFAULT_EXTENT };
        let shape: Vec<_> = port.shape.iter().flatten().map(size).collect();
        let len =
            shape.iter().try_fold(port.dtype.size(), |bytes, &extent| bytes.checked_mul(extent));
        let data = len
            .and_then(|len| Blob::try_filled(len, |bytes| fill(&mut generator, port.dtype, bytes)));
        let tensor = data.and_then(|data| Tensor::new(port.dtype, shape, data));
        tensor.ok_or_else(|| {
            Diagnostic::error(
                "run::input",
                format!("out of memory for the input `{}`: {port}", port.name),
            )
        })
    });
    let inputs = each.collect::<Result<Vec<_>>>()?;
    to_stderr(&random_note(signature, &inputs, seed));
    Ok(inputs)
}

fn random_note(signature: &Signature, inputs: &[Tensor], seed: u64) -> String {
    let each = signature.inputs.iter().zip(inputs).map(|(port, input)| {
        let is_open = port.shape.iter().flatten().any(|extent| !matches!(extent, Extent::Fixed(_)));
        let advice = if is_open {
            format!(" (the model takes {port}; --input-shape sets the sizes)")
        } else {
            String::new()
        };
        format!(
            "note: no --input, so `{}` is a random {}{:?} with seed {seed}{advice}\n",
            port.name,
            port.dtype,
            input.shape()
        )
    });
    each.collect()
}
