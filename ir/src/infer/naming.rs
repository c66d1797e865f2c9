//! What to call an op or a value in a message, and where its parts stand in the source.

use crate::{AttributeKind, Dictionary, Location, Module, Name, Op, Traits, Type, Value, ValueDef};

/// A part of an op that a label can point at.
#[derive(Clone, Copy, Debug)]
pub(super) enum Part {
    Operand(Value),
    Attribute(Name),
}

impl Part {
    pub fn locate(self, module: &Module, op: Op) -> Location {
        match self {
            Part::Operand(value) => {
                let index = module.operands(op).iter().position(|&operand| operand == value);
                index.map_or(module.location(op), |index| module.operand_location(op, index))
            }
            Part::Attribute(name) => module.attribute_location(op, &name),
        }
    }
}

/// What `op` does, in a word: `conv`, or the `kind` of an op that has one.
pub(super) fn verb(module: &Module, op: Op) -> String {
    let name = module.op_name(op);
    let short = name.split_once('.').map_or(name, |(_, short)| short);
    match module.properties(op).get("kind").and_then(|kind| kind.as_string()) {
        Some(kind) if short.ends_with("reduce") => format!("{short} {kind}"),
        Some(kind) => kind.to_string(),
        None => short.to_owned(),
    }
}

/// `op` as the subject of a sentence: "conv `stem`".
pub fn subject(module: &Module, op: Op) -> String {
    let node = module.location(op).node_names().first().map(Name::to_string);
    match node.or_else(|| ssa_name(module, module.results(op).next()?)) {
        Some(name) if is_helper(module, op) => format!("{} in node `{name}`", verb(module, op)),
        Some(name) => format!("{} `{name}`", verb(module, op)),
        None => verb(module, op),
    }
}

/// Whether `op` is one of several that a model's node became, and not the one that ends it.
pub(super) fn is_helper(module: &Module, op: Op) -> bool {
    let is_own = |user: Op| module.location(user).kind() == module.location(op).kind();
    let mut users = module.results(op).flat_map(|result| module.uses(result)).peekable();
    !module.location(op).node_names().is_empty()
        && users.peek().is_some()
        && users.all(|it| is_own(it.op))
}

/// The `%name` that the source gives `value`, or else the one that it asks to be printed with.
pub(super) fn ssa_name(module: &Module, value: Value) -> Option<String> {
    let name = module.written_name(value).or(module.value_name(value).map(Name::as_str))?;
    Some(format!("%{name}"))
}

/// The function that `value` is an argument of, and its position.
pub(super) fn as_input(module: &Module, value: Value) -> Option<(Op, usize)> {
    let ValueDef::Argument(block, position) = module.def(value) else { return None };
    let function = module.block_owner(block).filter(|&op| is_function(module, op))?;
    let is_entry = module.entry_block(module.parent_region(block)?) == block;
    if is_entry { Some((function, position as usize)) } else { None }
}

pub(super) fn is_function(module: &Module, op: Op) -> bool {
    module.has_traits(op, Traits::FUNCTION)
}

/// Entry `position` of the `arg_attrs` or `res_attrs` of `function`.
pub(super) fn port(module: &Module, function: Op, list: &str, position: usize) -> Dictionary {
    let entry = match module.attribute(function, list).map(|list| list.kind()) {
        Some(AttributeKind::Array(entries)) => entries.get(position).map(|entry| entry.kind()),
        _ => None,
    };
    match entry {
        Some(AttributeKind::Dictionary(attributes)) => *attributes,
        _ => Dictionary::default(),
    }
}

/// What the model calls `value`; for an input, the name by which it is given a shape.
pub fn model_name(module: &Module, value: Value) -> String {
    let name = match as_input(module, value) {
        Some((function, position)) => {
            let name = port(module, function, "arg_attrs", position).get("rt.name");
            name.and_then(|name| name.as_string())
        }
        // Only a constant is its node: any other node may have several results, or helpers.
        None => {
            let op =
                module.defining_op(value).filter(|&op| module.has_traits(op, Traits::CONSTANT));
            op.and_then(|op| module.location(op).node_names().first().copied())
        }
    };
    let ssa = || Some(ssa_name(module, value)?[1..].to_owned());
    let position = || match module.def(value) {
        ValueDef::Argument(_, position) => format!("arg{position}"),
        ValueDef::Result(..) => format!("value{}", value.index()),
    };
    name.map(|name| name.to_string()).or_else(ssa).unwrap_or_else(position)
}

/// The element type of `ty`, as the command line spells it.
pub(crate) fn element(ty: Type) -> String {
    ty.dtype().map_or_else(|| ty.element().to_string(), |dtype| dtype.to_string())
}

/// "a, b and c".
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}
