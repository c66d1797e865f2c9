//! Choosing the results of a parsed `@main`, or cutting it short.

use std::collections::HashSet;

use rt_dialects::func::{self, Func};
use rt_ir::definition::Fields;
use rt_ir::{Attribute, Diagnostic, Dictionary, Module, Result, Type, Value};
use rt_lowering::Stage;
use rt_passes::Pipeline;

/// Something that `@main` could return.
#[derive(Clone)]
struct Choice {
    name: String,
    value: Value,
    attributes: Dictionary,
}

/// Makes `@main` return what `names` stand for: its own results, values or a model's nodes.
pub fn choose(module: &mut Module, names: &[String]) -> Result<()> {
    let (op, function) = func::main(module)?;
    let exit = match module.blocks(function.body) {
        [only] => module.last_op(*only).filter(|&last| module.is::<func::Return>(last)),
        _ => None,
    };
    let exit = exit.ok_or_else(|| {
        Diagnostic::error(
            "file::output",
            "outputs can only be chosen where `@main` is one block that returns",
        )
        .with_label(module.location(op), "this is not")
    })?;
    let choices = choices(module, &function, module.operands(exit));
    let find = |name: &String| {
        let bare = name.strip_prefix('%').unwrap_or(name);
        choices.iter().find(|choice| choice.name == *name || choice.name == bare).ok_or_else(|| {
            Diagnostic::error(
                "file::output",
                format!("`@main` has no output, tensor or node called `{name}`"),
            )
            .with_suggestion(name, choices.iter().map(|choice| choice.name.as_str()))
        })
    };
    let chosen = names.iter().map(find).collect::<Result<Vec<_>>>()?;

    let values: Vec<_> = chosen.iter().map(|choice| choice.value).collect();
    let results = values.iter().map(|&value| module.ty(value)).collect();
    let ty = Type::function(function.inputs().to_vec(), results);
    let res_attrs = chosen
        .iter()
        .map(|choice| choice.attributes.with("rt.name", Attribute::string(&choice.name)));
    let function = Func { ty, res_attrs: res_attrs.collect(), ..function };
    module.set_operands(exit, &values);
    module.set_properties(op, function.into_state(&[]).properties);
    let clean_up = Pipeline::parse("dce", rt_passes::PASSES, &rt_dialects::registry())?;
    clean_up.run(module, &mut ()).map_err(|mut errors| errors.swap_remove(0))
}

/// In order of precedence. Of the ops that one node became, the last holds its result.
fn choices(module: &Module, function: &Func, returned: &[Value]) -> Vec<Choice> {
    let results = returned.iter().enumerate().map(|(position, &value)| {
        let attributes = function.res_attrs.get(position).copied().unwrap_or_default();
        let name = attributes.get("rt.name").and_then(Attribute::as_string);
        Choice {
            name: name.map_or_else(|| format!("output_{position}"), |name| name.to_string()),
            value,
            attributes,
        }
    });
    let body = module.entry_block(function.body);
    let values = module
        .arguments(body)
        .iter()
        .copied()
        .chain(module.ops(body).flat_map(|op| module.results(op)));
    // Later stages change layouts and reuse buffers, so only a graph can be cut.
    let is_graph = Stage::of(module) == Stage::Graph;
    let tensors: Vec<_> =
        values.filter(|&value| is_graph && module.ty(value).is_tensor()).collect();
    let plain = |name: &str, value| Choice {
        name: name.to_owned(),
        value,
        attributes: Dictionary::default(),
    };
    let by_value =
        tensors.iter().filter_map(|&value| Some(plain(module.written_name(value)?, value)));
    let mut met = HashSet::new();
    let by_node = tensors.iter().rev().filter_map(|&value| {
        let nodes = module.value_location(value).node_names();
        let is_last = nodes.iter().all(|node| !met.contains(node));
        met.extend(nodes.iter().copied());
        // What several nodes were merged into is the result of only one, and has that one's name.
        let [node] = nodes[..] else { return None };
        if is_last { Some(plain(&node, value)) } else { None }
    });
    results.chain(by_value).chain(by_node).collect()
}
