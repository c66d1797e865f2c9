//! Matching a caller's arrays to a model's inputs, and saying how to mend one that does not fit.

use rt_ir::{Diagnostic, Result};
use rt_runtime::{DType, RunError, Signature, Tensor};

/// Where the arrays come from, which decides how a fix is worded.
#[derive(Clone, Copy)]
pub enum Origin {
    Files,
    Python,
}

/// The `given` tensors in the model's order.
pub fn in_order(
    signature: &Signature,
    given: &[(String, Tensor)],
    origin: Origin,
) -> Result<Vec<Tensor>> {
    let is_known = |name: &String| signature.inputs.iter().any(|port| port.name == *name);
    if let Some((name, _)) = given.iter().find(|(name, _)| !is_known(name)) {
        return Err(unknown(signature, name));
    }
    let missing = |name: &str| {
        let error = Diagnostic::error("run::input", format!("the input `{name}` was not given"));
        match origin {
            Origin::Files => error.with_help(format!("add --input {name}=FILE.npy")),
            Origin::Python => error,
        }
    };
    let find = |wanted: &str| match given.iter().find(|(name, _)| name == wanted) {
        Some((_, tensor)) => Ok(tensor.clone()),
        None => Err(missing(wanted).with_help(takes(signature))),
    };
    signature.inputs.iter().map(|port| find(&port.name)).collect()
}

pub fn unknown(signature: &Signature, name: &str) -> Diagnostic {
    Diagnostic::error("input::unknown", format!("the model has no input called `{name}`"))
        .with_suggestion(name, signature.inputs.iter().map(|port| port.name.as_str()))
        .with_help(takes(signature))
}

fn takes(signature: &Signature) -> String {
    let each: Vec<_> =
        signature.inputs.iter().map(|port| format!("`{}`: {port}", port.name)).collect();
    if each.is_empty() {
        "the model takes no inputs".into()
    } else {
        format!("the model takes {}", each.join(", "))
    }
}

/// What to do in NumPy about the `error` in `inputs`, if it is one of the usual ones.
pub fn fix(
    signature: &Signature,
    inputs: &[Tensor],
    error: &RunError,
    origin: Origin,
) -> Option<String> {
    let &RunError::Input { position, .. } = error else { return None };
    let (port, array) = (&signature.inputs[position], &inputs[position]);
    let verb = match origin {
        Origin::Files => "save",
        Origin::Python => "pass",
    };
    let sizes = array.shape();
    if port.dtype != array.dtype() {
        return Some(format!("{verb} the array as `array.astype({})`", numpy_name(port.dtype)));
    }
    if port.allows(sizes) {
        return None;
    }
    if port.allows(&[&[1], sizes].concat()) {
        return Some(format!("the array lacks the batch axis: {verb} it as `array[None]`"));
    }
    let fits_in_order = |order: &Vec<usize>| {
        port.allows(&order.iter().map(|&axis| sizes[axis]).collect::<Vec<_>>())
    };
    let order = channel_moves(sizes.len()).into_iter().find(fits_in_order)?;
    Some(format!("the channels are on the wrong axis: {verb} it as `array.transpose({order:?})`"))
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

/// What NumPy calls `dtype`.
fn numpy_name(dtype: DType) -> String {
    match dtype.name().split_at(1) {
        ("f", bits) => format!("np.float{bits}"),
        ("i", bits) => format!("np.int{bits}"),
        ("u", bits) => format!("np.uint{bits}"),
        _ if dtype == DType::Bool => "bool".into(),
        _ => "ml_dtypes.bfloat16".into(),
    }
}
