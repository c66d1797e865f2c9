//! Matching a caller's arrays to a model's inputs, and saying how to mend one that does not fit.

mod elements;
mod mismatch;
mod numpy;
mod random;

pub use rt_import::ONLY_INPUT;
use rt_ir::{Advice, Diagnostic, Expr, Fix, Result};
use rt_runtime::{Signature, Tensor};

pub use self::elements::Quantization;
pub(crate) use self::mismatch::Mismatch;
pub use self::numpy::in_numpy;
pub use self::random::fill_randomly;

/// The `given` tensors in the model's order. One may be called [`ONLY_INPUT`].
pub fn in_order(signature: &Signature, given: &[(impl AsRef<str>, Tensor)]) -> Result<Vec<Tensor>> {
    if given.iter().any(|(name, _)| name.as_ref() == ONLY_INPUT) {
        if let ([_], [(_, tensor)]) = (&signature.inputs[..], given) {
            return Ok(vec![tensor.clone()]);
        }
        let message = "an array needs the name of its input, unless it is the model's only one";
        return Err(Diagnostic::error("run::input", message).with_help(takes(signature)));
    }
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

/// The shape of `tensor`, as that of an input.
pub fn shape_of(tensor: &Tensor) -> Vec<Expr> {
    tensor.shape().iter().map(|&extent| Expr::from(extent as i64)).collect()
}
