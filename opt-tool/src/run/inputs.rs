//! Reading or making up the inputs, and fitting the model to them.

use std::fs;
use std::path::{Path, PathBuf};

use half::{bf16, f16};
use rt_dialects::func;
use rt_ir::infer::{require_ranks, set_input_shape};
use rt_ir::{AttributeKind, Diagnostic, Expr, Module, Result};
use rt_lowering::Stage;
use rt_runtime::{Blob, DType, Extent, Port, RunError, Signature, Tensor};

use super::{RunFlags, npy};
use crate::output::to_stderr;
use crate::session::{Outcome, Session};

/// The size that a random input has where the model takes any.
const DEFAULT_EXTENT: usize = 1;

type Given = [(String, Tensor)];

/// One `--input NAME=FILE.npy`.
#[derive(Clone, Debug)]
pub struct InputFile {
    name: String,
    path: PathBuf,
}

impl InputFile {
    /// Either side may itself contain `=`, so the split that names a real file wins.
    pub fn parse(text: &str) -> Result<InputFile, &'static str> {
        let mut splits = text.match_indices('=').map(|(at, _)| (&text[..at], &text[at + 1..]));
        let split = splits.find(|(_, path)| Path::new(path).exists()).or(text.split_once('='));
        split
            .map(|(name, path)| InputFile { name: name.into(), path: path.into() })
            .ok_or("write it as NAME=FILE.npy")
    }
}

pub fn read(session: &mut Session, files: &[InputFile]) -> Outcome<Vec<(String, Tensor)>> {
    let mut given: Vec<(String, Tensor)> = Vec::new();
    for InputFile { name, path } in files {
        if given.iter().any(|(earlier, _)| earlier == name) {
            return Err(session.misused(&Diagnostic::error(
                "run::usage",
                format!("the input `{name}` is given twice"),
            )));
        }
        let tensor =
            fs::read(path).map_err(|error| error.to_string()).and_then(|file| npy::read(&file));
        let tensor = tensor.map_err(|why| {
            Diagnostic::error("file::read", format!("cannot read `{}`: {why}", path.display()))
        });
        given.push((name.clone(), session.check(tensor)?));
    }
    Ok(given)
}

/// The model, specialised as the flags allow, and one tensor for each of its inputs.
pub fn load_for(
    session: &mut Session,
    flags: &RunFlags,
    given: &Given,
) -> Outcome<(Module, Vec<Tensor>)> {
    let mut request = session.open(&flags.model)?;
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
        let inputs = session.check(random(&module, &signature, flags.seed))?;
        to_stderr(&random_note(&signature, &inputs, flags.seed));
        inputs
    } else {
        let inputs = session.check(in_order(&signature, given))?;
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
        session.check(specialised)?;
    }
    Ok((module, inputs))
}

fn dims(tensor: &Tensor) -> Vec<Expr> {
    tensor.shape().iter().map(|&extent| Expr::from(extent as i64)).collect()
}

fn specialise(module: &mut Module, signature: &Signature, inputs: &[Tensor]) -> Result<()> {
    let (main, function) = func::main(module)?;
    for ((port, input), ty) in signature.inputs.iter().zip(inputs).zip(function.inputs()) {
        if ty.is_tensor() && ty.static_shape().is_none() {
            set_input_shape(module, main, &port.name, &dims(input))?;
        }
    }
    Ok(())
}

/// The `given` tensors in the model's order.
fn in_order(signature: &Signature, given: &Given) -> Result<Vec<Tensor>> {
    let names = || signature.inputs.iter().map(|port| port.name.as_str());
    let takes = || {
        let each: Vec<_> =
            signature.inputs.iter().map(|port| format!("`{}`: {port}", port.name)).collect();
        if each.is_empty() {
            "the model takes no inputs".into()
        } else {
            format!("the model takes {}", each.join(", "))
        }
    };
    if let Some((name, _)) = given.iter().find(|(name, _)| !names().any(|known| known == name)) {
        let error =
            Diagnostic::error("input::unknown", format!("the model has no input called `{name}`"));
        return Err(error.with_suggestion(name, names()).with_help(takes()));
    }
    let find = |wanted: &str| match given.iter().find(|(name, _)| name == wanted) {
        Some((_, tensor)) => Ok(tensor.clone()),
        None => Err(Diagnostic::error("run::input", format!("the input `{wanted}` was not given"))
            .with_help(format!("add --input {wanted}=FILE.npy"))
            .with_help(takes())),
    };
    names().map(find).collect()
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
            let extent = |dim: &Expr| {
                dim.as_constant().map_or(Extent::Unknown, |size| Extent::Fixed(size as usize))
            };
            port.shape = ty.shape().map(|shape| shape.iter().map(extent).collect());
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
    let &RunError::Input { position, .. } = error else { return diagnostic };
    let (Port { name, dtype, shape }, input) = (&signature.inputs[position], &inputs[position]);
    if *dtype != input.dtype() {
        return diagnostic
            .with_help(format!("save the array as `array.astype({})`", npy::numpy_name(*dtype)));
    }
    let (shape, sizes) = (shape.as_deref().unwrap_or_default(), input.shape());
    let allows = |(extent, size): (&Extent, &usize)| !matches!(extent, Extent::Fixed(fixed) if fixed != size);
    let fits = |sizes: &[usize]| shape.len() == sizes.len() && shape.iter().zip(sizes).all(allows);
    if fits(sizes) {
        return diagnostic;
    }
    if fits(&[&[1], sizes].concat()) {
        return diagnostic.with_help("the array lacks the batch axis: save it as `array[None]`");
    }
    let fits_in_order =
        |order: &Vec<usize>| fits(&order.iter().map(|&axis| sizes[axis]).collect::<Vec<_>>());
    if let Some(order) = channel_moves(sizes.len()).into_iter().find(fits_in_order) {
        let help =
            format!("the channels are on the wrong axis: save it as `array.transpose({order:?})`");
        return diagnostic.with_help(help);
    }
    if Stage::of(module) != Stage::Graph || shape.len() != sizes.len() {
        return diagnostic;
    }
    let sizes: Vec<_> = sizes.iter().map(usize::to_string).collect();
    diagnostic.with_help(format!(
        "to compile the model for this shape instead, add --input-shape {name}={}",
        sizes.join("x")
    ))
}

/// The orders of axes that take channels-last to channels-first, and back.
fn channel_moves(rank: usize) -> Vec<Vec<usize>> {
    if rank < 3 {
        return Vec::new();
    }
    let to_first = [0, rank - 1].into_iter().chain(1..rank - 1);
    let to_last = [0].into_iter().chain(2..rank).chain([1]);
    vec![to_first.collect(), to_last.collect()]
}

fn random(module: &Module, signature: &Signature, seed: u64) -> Result<Vec<Tensor>> {
    if signature.inputs.iter().any(|port| port.shape.is_none()) {
        require_ranks(module, func::main(module)?.0)?;
    }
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
    each.collect()
}

/// Floats lie between 0 and 1, and bytes are any. Wider integers are mostly indices and masks, for
/// which 0 and 1 are the values most likely to be valid.
fn fill(generator: &mut fastrand::Rng, dtype: DType, bytes: &mut [u8]) {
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
