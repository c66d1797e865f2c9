//! How `@main` says that it is one step of a model with [states](rt_runtime::state).
//!
//! The argument for a state's storage has `rt.state = "replace"`, `"keep"`, `"overwrite"` or
//! `"append"`. With the last two comes `rt.axis`, and with the last `rt.group`.

use rt_ir::{Attribute, Dictionary, Type};
use rt_runtime::state::Update;
use rt_runtime::{DType, Port, Signature};

use super::Func;

/// `attributes` of an argument, for a state that changes by `update`.
pub fn describe(attributes: Dictionary, update: Update) -> Dictionary {
    let number = |number: usize| Attribute::integer(number as i64, Type::int(64));
    let kind = |name| attributes.with("rt.state", Attribute::string(name));
    match update {
        Update::Append { axis, group } => {
            kind("append").with("rt.axis", number(axis)).with("rt.group", number(group))
        }
        Update::Overwrite { axis } => kind("overwrite").with("rt.axis", number(axis)),
        Update::Keep => kind("keep"),
        _ => kind("replace"),
    }
}

/// The text that the `*` of `pattern` stands for in `name`, if it matches. Without a `*`, it must be
/// the name.
pub fn capture<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.split_once('*') {
        Some((before, after)) => name.strip_prefix(before)?.strip_suffix(after),
        None if pattern == name => Some(""),
        None => None,
    }
}

fn update(attributes: Dictionary) -> Option<Update> {
    let number = |name| u16::try_from(attributes.get(name)?.as_integer()?).ok().map(usize::from);
    match attributes.get("rt.state")?.as_string()?.as_str() {
        "replace" => Some(Update::Replace),
        "keep" => Some(Update::Keep),
        "overwrite" => Some(Update::Overwrite { axis: number("rt.axis")? }),
        "append" => Some(Update::Append { axis: number("rt.axis")?, group: number("rt.group")? }),
        _ => None,
    }
}

/// `signature` with the states that `function` declares, or what is wrong with those.
pub(super) fn with_states(mut signature: Signature, function: &Func) -> Result<Signature, String> {
    let is_state = |attributes: &&Dictionary| attributes.get("rt.state").is_some();
    for &attributes in function.arg_attrs.iter().filter(is_state) {
        signature.states.push(update(attributes).ok_or("an `rt.state` is malformed")?);
    }
    let count = signature.states.len();
    if count == 0 {
        return Ok(signature);
    }
    let first = signature.inputs.len().checked_sub(count + signature.group_count() + 1);
    let storage = first.and_then(|first| function.arg_attrs.get(first..first + count));
    if !storage.is_some_and(|it| it.iter().all(|it| is_state(&it)))
        || signature.outputs.len() < count + signature.start_count()
    {
        return Err("its last arguments or results are not those that the states need".into());
    }
    let changes = &signature.outputs[signature.own_outputs().len()..];
    let rank = |port: &Port| port.shape.as_ref().map(Vec::len);
    for ((input, change), update) in
        signature.state_inputs().iter().zip(changes).zip(&signature.states)
    {
        let fits =
            input.dtype == change.dtype && rank(input).is_some() && rank(input) == rank(change);
        let has_axis = update.axis().is_none_or(|axis| Some(axis) < rank(input));
        if *update != Update::Keep && !(fits && has_axis) {
            return Err(format!("`{}` does not fit `{}`", change.name, input.name));
        }
    }
    if let Some(start) = changes[count..].iter().find(|port| port.dtype != DType::I64) {
        return Err(format!("`{}` must hold i64", start.name));
    }
    Ok(signature)
}
