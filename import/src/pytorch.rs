//! The importer for what `torch.export.save` writes.
//!
//! The archive has the program as JSON and each weight as raw bytes. It also has pickles, such as the
//! example inputs, and those are never opened.

mod files;
mod guards;
mod memory;
mod node;
mod ops;
mod schema;
mod scope;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use rt_ir::Value;
use rt_runtime::Blob;
use serde_json::Value as Json;

use self::files::Package;
use self::memory::Memory;
use self::schema::{items, text, union};
use self::scope::Scope;
use crate::builder::{Builder, Input};
use crate::missing;
use crate::refusal::{Reason, Refusal, Result, invalid, list, unsupported};

/// Translates the program in `file`, which was read from `path`.
pub fn translate(b: &mut Builder, path: &Path, file: Blob) -> Result<(), Vec<Refusal>> {
    let name = path.display().to_string();
    let (mut package, program) = Package::open(&name, file)?;
    let (graph, signature) =
        (&program["graph_module"]["graph"], &program["graph_module"]["signature"]);
    check_operators(graph)?;

    let mut memory = Memory::default();
    let mut scope = Scope::new(graph, &mut memory);
    let inputs = declare_inputs(b, graph, signature)?;
    guards::require_sizes(b, &program, &inputs)?;
    for &(name, value) in &inputs {
        scope.define(name, value);
    }
    let variables = load_weights(b, &mut scope, &mut package, graph, signature)?;
    scope.run(b)?;

    let mut assigned = BTreeMap::new();
    let mut outputs = Vec::new();
    for spec in items(&signature["output_specs"]) {
        match union(spec)? {
            ("user_output", spec) => outputs.extend(scope.output(b, &spec["arg"])?),
            ("buffer_mutation", spec) => {
                _ = assigned.insert(text(&spec["buffer_name"]), text(&spec["arg"]["name"]))
            }
            ("user_input_mutation" | "token", _) => {}
            (other, _) => {
                return Err(unsupported(format!(
                    "the program has an output of the kind `{other}`"
                ))
                .into());
            }
        }
    }
    let outputs: Vec<(String, Value)> =
        (0..).map(|position| format!("output_{position}")).zip(outputs).collect();
    for name in b.options().outputs.iter() {
        let value = match outputs.iter().find(|(own, _)| own == name) {
            Some(&(_, value)) => value,
            None => scope.read(b, name).map_err(|_| unknown_output(name, &outputs))?,
        };
        b.output(name, value);
    }
    if b.options().outputs.is_empty() {
        outputs.iter().for_each(|(name, value)| b.output(name, *value));
    }
    for (buffer, own, handle) in variables {
        let next = scope.read(b, assigned.get(buffer).unwrap_or(&own))?;
        b.write_variable(handle, next)?;
    }
    Ok(())
}

fn unknown_output(name: &str, outputs: &[(String, Value)]) -> Refusal {
    Refusal::new(
        Reason::UnknownName,
        format!("`{name}` cannot be an output: the model has no such tensor or node"),
    )
    .help(format!(
        "the model's own outputs are {}",
        list(outputs.iter().map(|(name, _)| name.as_str()))
    ))
}

/// Names every operator that the table lacks, with the line of Python that removes those of ATen.
fn check_operators(graph: &Json) -> Result<()> {
    let mut uses = Vec::new();
    for node in schema::all_nodes(graph) {
        let target = text(&node["target"]);
        if !scope::is_higher_order(target) && ops::find(target).is_none() {
            uses.push((target.trim_start_matches("torch.ops."), schema::Origin::of(node).name));
        }
    }
    let lacking = uses.iter().map(|(operator, node)| (*operator, node.as_str()));
    let Err(refusal) = missing::check(lacking, "docs/pytorch.md", |_| None) else { return Ok(()) };
    // The names go into a line of Python, so each must be just a name.
    let is_plain =
        |name: &str| name.chars().all(|it| it.is_ascii_alphanumeric() || "._".contains(it));
    let names = uses
        .iter()
        .map(|&(name, _)| name)
        .filter(|name| name.starts_with("aten.") && is_plain(name));
    let names = BTreeSet::from_iter(names.map(|name| format!("torch.ops.{name}")));
    if names.is_empty() {
        return Err(refusal);
    }
    Err(refusal.help(format!(
        "PyTorch can write most operators in terms of others. Before saving, run:\n\
         program = program.run_decompositions({{**torch.export.default_decompositions(), \
         **torch._decomp.get_decompositions([{}])}})",
        Vec::from_iter(names).join(", ")
    )))
}

fn declare_inputs<'a>(
    b: &mut Builder,
    graph: &'a Json,
    signature: &'a Json,
) -> Result<Vec<(&'a str, Value)>> {
    let mut inputs = Vec::new();
    for spec in items(&signature["input_specs"]) {
        let ("user_input", spec) = union(spec)? else { continue };
        inputs.push(match union(&spec["arg"])? {
            ("as_tensor", tensor) => {
                let name = text(&tensor["name"]);
                let meta = &graph["tensor_values"][name];
                let dtype = schema::dtype(&meta["dtype"])
                    .map_err(|refusal| refusal.about("input", name))?;
                Input {
                    name,
                    dtype,
                    shape: Some(items(&meta["sizes"]).iter().map(guards::declared_size).collect()),
                }
            }
            (kind, scalar) => match (schema::scalar_dtype(kind), scalar["as_name"].as_str()) {
                (Some(dtype), Some(name)) => Input { name, dtype, shape: Some(Vec::new()) },
                _ => continue,
            },
        });
    }
    Ok(inputs.iter().map(|input| input.name).zip(b.inputs(&inputs)?).collect())
}

/// Defines the parameters, buffers and constants. Gives the buffers that the program changes, each
/// with its name in the graph and its handle.
fn load_weights<'a>(
    b: &mut Builder,
    scope: &mut Scope<'a, '_>,
    package: &mut Package,
    graph: &'a Json,
    signature: &'a Json,
) -> Result<Vec<(&'a str, &'a str, Value)>> {
    let written = memory::written_inputs(graph);
    let outputs = items(&signature["output_specs"]).iter();
    let returned: HashSet<&str> =
        outputs.map(|spec| text(&spec["buffer_mutation"]["buffer_name"])).collect();
    let (read, mut variables) = (schema::names_read(graph), Vec::new());
    for spec in items(&signature["input_specs"]) {
        let (kind, spec) = union(spec)?;
        let stored = match kind {
            "parameter" | "buffer" | "tensor_constant" => text(&spec[format!("{kind}_name")]),
            "user_input" | "constant_input" | "token" => continue,
            _ => {
                return Err(invalid(format!(
                    "the program has an input of the kind `{kind}`, which only Python can load"
                )));
            }
        };
        let name = text(&spec["arg"]["name"]);
        let is_variable = written.contains(name) || returned.contains(stored);
        if !read.contains(name) && !is_variable {
            continue;
        }
        let tensor = package.weight(stored).map_err(|refusal| refusal.about("weight", stored))?;
        let mut value = b.node(stored, |b| Ok(vec![b.constant(tensor)]))?[0];
        if is_variable {
            let handle = b.node(stored, |b| Ok(vec![b.variable(stored, value)?]))?[0];
            variables.push((stored, name, handle));
            value = b.read_variable(handle);
        }
        scope.define(name, value);
    }
    Ok(variables)
}
