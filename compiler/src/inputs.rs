//! Matching a caller's arrays to a model's inputs, and saying how to mend one that does not fit.

use rt_ir::{Advice, ArrayChange, Diagnostic, Fix, Result};
use rt_runtime::{DType, RunError, Signature, Tensor};

/// The `given` tensors in the model's order.
pub fn in_order(signature: &Signature, given: &[(impl AsRef<str>, Tensor)]) -> Result<Vec<Tensor>> {
    for (name, _) in given {
        if signature.inputs.iter().all(|port| port.name != name.as_ref()) {
            return Err(unknown(signature, name.as_ref()));
        }
    }
    let find = |wanted: &str| match given.iter().find(|(name, _)| name.as_ref() == wanted) {
        Some((_, tensor)) => Ok(tensor.clone()),
        None => Err(Diagnostic::error("run::input", format!("the input `{wanted}` was not given"))
            .with_help(Advice::new("", Fix::GiveInput(wanted.to_owned()), ""))
            .with_help(takes(signature))),
    };
    signature.inputs.iter().map(|port| find(&port.name)).collect()
}

/// The error for a `name` that is not among the inputs of `signature`.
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

/// What to do about the `error` in `inputs`, if it is one of the usual ones.
pub fn advice(signature: &Signature, inputs: &[Tensor], error: &RunError) -> Option<Advice> {
    let &RunError::Input { position, .. } = error else { return None };
    let (port, array) = (&signature.inputs[position], &inputs[position]);
    let advise = |cause, change| Some(Advice::new(cause, Fix::ChangeArray(change), ""));
    let sizes = array.shape();
    if port.dtype != array.dtype() {
        return advise("", ArrayChange::Convert(port.dtype));
    }
    if port.allows(sizes) {
        return None;
    }
    if port.allows(&[&[1], sizes].concat()) {
        return advise("the array lacks the batch axis: ", ArrayChange::AddBatchAxis);
    }
    let fits_in_order = |order: &Vec<usize>| {
        port.allows(&order.iter().map(|&axis| sizes[axis]).collect::<Vec<_>>())
    };
    let order = channel_moves(sizes.len()).into_iter().find(fits_in_order)?;
    advise("the channels are on the wrong axis: ", ArrayChange::Transpose(order))
}

/// `change` in NumPy's terms, to follow a verb such as "save" or "pass".
pub fn in_numpy(change: &ArrayChange) -> Option<String> {
    match change {
        ArrayChange::Convert(dtype) => {
            Some(format!("the array as `array.astype({})`", numpy_name(*dtype)))
        }
        ArrayChange::AddBatchAxis => Some("it as `array[None]`".to_owned()),
        ArrayChange::Transpose(order) => Some(format!("it as `array.transpose({order:?})`")),
        _ => None,
    }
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
