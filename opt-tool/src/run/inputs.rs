//! Making up inputs, and fitting the model to those that it gets.

use half::{bf16, f16};
use rt_dialects::func;
use rt_ir::infer::{require_ranks, set_input_shape};
use rt_ir::{AttributeKind, Diagnostic, Expr, Module, Result};
use rt_lowering::Stage;
use rt_runtime::{Blob, DType, Extent, Port, RunError, Signature, Tensor};

use super::RunFlags;
use crate::arrays::{self, Origin};
use crate::output::to_stderr;
use crate::session::{Outcome, Session};

/// The size that a random input has where the model takes any.
const DEFAULT_EXTENT: usize = 1;

type Given = [(String, Tensor)];

/// The model, specialised as the flags allow, and one tensor for each of its inputs.
pub(super) fn load_for(
    session: &mut Session,
    flags: &RunFlags,
    given: &Given,
) -> Outcome<(Module, Vec<Tensor>)> {
    let mut request = session.open(&flags.model)?;
    request.makes_inputs = true;
    // An importer may need shapes and values to decide what an operator becomes.
    if !flags.keep_dynamic && rt_import::is_model(&flags.model) {
        request.input_shapes =
            given.iter().map(|(name, tensor)| (name.clone(), dims(tensor))).collect();
        if flags.bench.is_none() {
            request.input_values = given.to_vec();
        }
    }
    let mut module = session.load(request)?;
    let signature = session.check(func::signature(&module))?;

    let inputs = if given.is_empty() {
        if signature.inputs.iter().any(|port| port.shape.is_none()) {
            session
                .check(func::main(&module).and_then(|(main, _)| require_ranks(&module, main)))?;
        }
        let sized = match Stage::of(&module) {
            Stage::Graph => signature.clone(),
            _ => session.check(sized(&signature, flags))?,
        };
        session.check(random(&sized, flags.seed))?
    } else {
        let inputs = session.check(arrays::in_order(&signature, given, Origin::Files))?;
        if !flags.keep_dynamic {
            session.check(check_declared(&module, &signature, &inputs, flags))?;
        }
        inputs
    };
    session.check(
        signature.check(&inputs).map_err(|error| mismatch(&module, &signature, &inputs, &error)),
    )?;
    if !flags.keep_dynamic && Stage::of(&module) == Stage::Graph {
        let specialised = specialise(&mut module, &signature, &inputs);
        let shapes = session.check(specialised)?;
        // A reproducer loads the input again, and must come to the same module.
        if let Some(request) = &mut session.request {
            request.input_shapes.extend(shapes);
        }
    }
    Ok((module, inputs))
}

/// One tensor for each input of a library. `--input-shape` only sizes the random ones.
pub(super) fn for_library(
    signature: &Signature,
    flags: &RunFlags,
    given: &Given,
) -> Result<Vec<Tensor>> {
    let sized = sized(signature, flags)?;
    let inputs = match given {
        [] => random(&sized, flags.seed)?,
        _ => arrays::in_order(signature, given, Origin::Files)?,
    };
    let Err(error) = signature.check(&inputs) else { return Ok(inputs) };
    let diagnostic = Diagnostic::error("run::input", error.to_string());
    let fix = arrays::fix(signature, &inputs, &error, Origin::Files).filter(|_| !given.is_empty());
    Err(fix.into_iter().fold(diagnostic, Diagnostic::with_help))
}

/// `signature` with the sizes of `--input-shape`.
fn sized(signature: &Signature, flags: &RunFlags) -> Result<Signature> {
    let mut sized = signature.clone();
    for (name, shape) in &flags.common.model.input_shapes {
        let port = sized.inputs.iter_mut().find(|port| port.name == *name);
        port.ok_or_else(|| arrays::unknown(signature, name))?.shape = Some(extents(shape));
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
    module: &mut Module,
    signature: &Signature,
    inputs: &[Tensor],
) -> Result<Vec<(String, Vec<Expr>)>> {
    let ((main, function), mut shapes) = (func::main(module)?, Vec::new());
    for ((port, input), ty) in signature.inputs.iter().zip(inputs).zip(function.inputs()) {
        if ty.is_tensor() && ty.static_shape().is_none() {
            set_input_shape(module, main, &port.name, &dims(input))?;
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
        let is_overruled =
            flags.common.model.input_shapes.iter().any(|(name, _)| *name == port.name);
        if let Some(AttributeKind::Type(ty)) =
            attributes.get("rt.declared").map(|attribute| attribute.kind())
            && rt_import::is_model(&flags.model)
            && !is_overruled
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
    if let Some(fix) = arrays::fix(signature, inputs, error, Origin::Files) {
        return diagnostic.with_help(fix);
    }
    let &RunError::Input { position, .. } = error else { return diagnostic };
    let (port @ Port { name, shape, .. }, sizes) =
        (&signature.inputs[position], inputs[position].shape());
    let has_rank = shape.as_ref().is_some_and(|shape| shape.len() == sizes.len());
    if Stage::of(module) != Stage::Graph || !has_rank || port.allows(sizes) {
        return diagnostic;
    }
    let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
    diagnostic.with_help(format!(
        "to compile the model for this shape instead, add --input-shape {name}={}",
        sizes.join("x")
    ))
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

/// Floats lie between 0 and 1, and bytes are any. Wider integers are mostly indices and masks, for
/// which 0 and 1 are the values most likely to be valid.
pub fn fill(generator: &mut fastrand::Rng, dtype: DType, bytes: &mut [u8]) {
    for element in bytes.chunks_exact_mut(dtype.size()) {
        match dtype {
            DType::F16 => element.copy_from_slice(&f16::from_f32(generator.f32()).to_le_bytes()),
            DType::BF16 => element.copy_from_slice(&bf16::from_f32(generator.f32()).to_le_bytes()),
            DType::F32 => element.copy_from_slice(&generator.f32().to_le_bytes()),
            DType::F64 => element.copy_from_slice(&generator.f64().to_le_bytes()),
            DType::I8 | DType::U8 => element[0] = generator.u8(..),
            _ => element[0] = generator.bool().into(),
        }
    }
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
