//! Making up inputs, and fitting the model to those that it gets.

use std::path::Path;

use rt_compiler::Error;
use rt_compiler::Input;
use rt_compiler::LoadOptions;
use rt_compiler::inputs::ONLY_INPUT;
use rt_compiler::inputs::in_order;
use rt_compiler::inputs::shape_of;
use rt_dialects::func;
use rt_ir::infer::require_ranks;
use rt_ir::infer::working_shapes;
use rt_ir::{Diagnostic, Expr, Result};
use rt_lowering::Stage;
use rt_runtime::{Blob, Extent, Port, Signature, Tensor};

use crate::flags::ModelFlags;
use crate::progress::to_stderr;
use crate::session::Session;
use crate::status::Outcome;
use rt_compiler::Model;
use rt_compiler::inputs::fill_randomly;

/// The size that a random input has where the model takes any.
const DEFAULT_EXTENT: usize = 1;

type Given = [(String, Tensor)];

/// What the code may assume of the inputs that it is compiled for.
#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Nothing,
    Shapes,
    /// Also the values of those that an importer needs.
    Values,
}

/// The model at `path`, specialised as `fit` allows, and one tensor for each of its inputs.
pub fn load_for(
    session: &mut Session,
    path: &Path,
    fit: Fit,
    given: &Given,
) -> Outcome<(Model, Vec<Tensor>)> {
    let input = session.open(path)?;
    let (flags, mut plain) = (&session.flags.model, session.load_options());
    plain.allow_narrower_shapes = true;
    if input.is_imported() {
        plain.input_types.extend(given.iter().map(|(name, tensor)| (name.clone(), tensor.dtype())));
    }
    let flagged: Vec<String> = plain.input_shapes.iter().map(|(name, _)| name.clone()).collect();
    let has_shape_flag = |name: &str| flagged.iter().any(|it| it == name || name == ONLY_INPUT);

    // An importer may need shapes and values to decide what an operator becomes.
    let mut options = plain.clone();
    if input.is_imported() && fit != Fit::Nothing {
        for (name, tensor) in given.iter().filter(|(name, _)| !has_shape_flag(name)) {
            options.input_shapes.push((name.clone(), shape_of(tensor)));
        }
        if fit == Fit::Values {
            options.input_values = given.to_vec();
        }
    }
    let is_loaded_for_arrays = options.input_shapes.len() > plain.input_shapes.len();
    if !given.is_empty() {
        let flagged = flagged.clone();
        session.watcher.is_array = Box::new(move |name| flagged.iter().all(|it| it != name));
    }
    let loaded = session.try_load(input.clone(), options).and_then(|model| {
        let signature = model.signature()?;
        let inputs = if given.is_empty() {
            made_up(&model, &signature, flags)?
        } else {
            in_order(&signature, given)?
        };
        // An array picks the sizes that the model leaves open. Only `--input-shape` overrules the
        // others, since an array of the wrong layout is far more often a mistake than a wish.
        let names = signature.inputs.iter().map(|port| port.name.as_str());
        let overruled: Vec<&str> =
            names.filter(|name| is_loaded_for_arrays && !has_shape_flag(name)).collect();
        model.check_inputs(&inputs, &overruled)?;
        Ok((model, signature, inputs))
    });
    let (mut model, signature, inputs) = match loaded {
        Ok(loaded) => loaded,
        Err(error) if is_loaded_for_arrays => {
            let mismatch = mismatch_as_declared(session, &input, &plain, given);
            return Err(session.refuse(mismatch.unwrap_or(error)));
        }
        Err(error) => return Err(session.refuse(error)),
    };
    if fit != Fit::Nothing && model.stage() == Stage::Graph && !model.has_states() {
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

/// What is wrong with the `given` arrays for the model as it declares itself, if anything is. That
/// is the cause of whatever an importer has made of their shapes, and it can be tried at any.
fn mismatch_as_declared(
    session: &Session,
    input: &Input,
    options: &LoadOptions,
    given: &Given,
) -> Option<Error> {
    if !input.is_repeatable() {
        return None;
    }
    let model = Model::load(session.toolkit, input, options).ok()?;
    model.check_inputs(&in_order(&model.signature().ok()?, given).ok()?, &[]).err()
}

/// Random inputs for `model`, as small as will work.
fn made_up(
    model: &Model,
    signature: &Signature,
    flags: &ModelFlags,
) -> rt_compiler::Result<Vec<Tensor>> {
    let module = model.module();
    let (main, _) = func::main(module)?;
    if signature.inputs.iter().any(|port| port.shape.is_none()) {
        require_ranks(module, main).map_err(|error| Error::new(vec![error], module.source()))?;
    }
    if model.stage() != Stage::Graph || model.has_states() {
        return Ok(random(&sized(signature, flags)?, None, flags.seed)?);
    }
    let is_open =
        |port: &Port| port.shape.iter().flatten().any(|extent| !matches!(extent, Extent::Fixed(_)));
    let shapes =
        if signature.inputs.iter().any(is_open) { working_shapes(module, main) } else { None };
    Ok(random(signature, shapes, flags.seed)?)
}

/// One tensor for each input of a library. `--input-shape` only sizes the random ones.
pub fn for_library(
    signature: &Signature,
    flags: &ModelFlags,
    given: &Given,
) -> Result<Vec<Tensor>> {
    let sized = sized(signature, flags)?;
    if !given.is_empty() {
        return in_order(signature, given);
    }
    // Advice on how to change an array would make no sense for these.
    let inputs = random(&sized, None, flags.seed)?;
    signature.check(&inputs).map_err(|error| Diagnostic::error("run::input", error.to_string()))?;
    Ok(inputs)
}

/// `signature` with the sizes of `--input-shape`.
fn sized(signature: &Signature, flags: &ModelFlags) -> Result<Signature> {
    let mut sized = signature.clone();
    for (name, shape) in &flags.input_shapes {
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
            model.set_input_shape(&port.name, &shape_of(input))?;
            shapes.push((port.name.clone(), shape_of(input)));
        }
    }
    Ok(shapes)
}

/// Inputs of these `shapes`, or else of the least. Tells the user what they are.
fn random(
    signature: &Signature,
    shapes: Option<Vec<Vec<usize>>>,
    seed: u64,
) -> Result<Vec<Tensor>> {
    let mut generator = fastrand::Rng::with_seed(seed);
    let each = signature.inputs.iter().enumerate().map(|(position, port)| {
        let size =
            |extent: &Extent| if let Extent::Fixed(size) = extent { *size } else { DEFAULT_EXTENT };
        let shape: Vec<_> = match &shapes {
            Some(shapes) => shapes[position].clone(),
            None => port.shape.iter().flatten().map(size).collect(),
        };
        let len =
            shape.iter().try_fold(port.dtype.size(), |bytes, &extent| bytes.checked_mul(extent));
        let data = len.and_then(|len| {
            Blob::try_filled(len, |bytes| fill_randomly(&mut generator, port.dtype, bytes))
        });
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
