//! The MXNet importer: a graph in `PREFIX-symbol.json`, with weights in `PREFIX-EPOCH.params`.

mod files;
mod node;
mod ops;
mod params;
mod symbol;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;

use rt_ir::{Advice, Fix};
use rt_ir::{Expr, Value};
use rt_runtime::{DType, Tensor};

use self::node::Node;
use self::symbol::{Entry, Symbol};
use crate::Options;
use crate::builder::{Builder, Input};
use crate::missing;
use crate::node::Attributes;
use crate::refusal::{Reason, Refusal, Result, invalid, list, unsupported};

/// How MXNet and Gluon end the names of what is learnt. Any other variable may be an input.
const WEIGHT_SUFFIXES: &[&str] = &[
    "_weight",
    "_bias",
    "_gamma",
    "_beta",
    "_moving_mean",
    "_moving_var",
    "_running_mean",
    "_running_var",
];

pub fn translate(b: &mut Builder, path: &Path) -> Result<(), Vec<Refusal>> {
    let (symbol, weights) = files::read(path)?;
    let options = b.options();
    let outputs: Vec<(String, Entry)> = if options.outputs.is_empty() {
        symbol.heads.iter().map(|&head| (symbol.name_of(head), head)).collect()
    } else {
        let find = |name: &String| Ok((name.clone(), find_output(&symbol, name)?));
        options.outputs.iter().map(find).collect::<Result<_>>()?
    };
    if outputs.is_empty() {
        return Err(Refusal::new(Reason::Malformed, "the model has no outputs")
            .help(Advice::new("choose some with ", Fix::ChooseOutputs, ""))
            .into());
    }

    let needed = needed_nodes(&symbol, outputs.iter().map(|(_, entry)| entry.node));
    let (variables, operations): (Vec<_>, Vec<_>) =
        needed.into_iter().partition(|&number| symbol.nodes[number].is_variable());
    let used = operations.iter().map(|&number| &symbol.nodes[number]);
    let lacking = used.filter(|node| ops::find(&node.operator).is_none());
    missing::check(lacking.map(|node| (&*node.operator, &*node.name)), "docs/mxnet.md", |_| None)?;

    let mut values = define_variables(b, &symbol, &variables, weights.as_ref())?;
    let mut refusals = Vec::new();
    for number in operations {
        let written = &symbol.nodes[number];
        // What depends on a refused node is skipped.
        if reads(written).iter().all(|entry| values.contains_key(&entry.node)) {
            match build(b, &symbol, written, &values) {
                Ok(results) => _ = values.insert(number, results),
                Err(refusal) => {
                    let kind = format!("{} node", written.operator);
                    refusals.push(refusal.about(&kind, &written.name));
                }
            }
        }
    }
    if !refusals.is_empty() {
        return Err(refusals);
    }
    for (name, entry) in outputs {
        b.output(&name, value_of(&symbol, &values, entry).map_err(|no| no.about("output", &name))?);
    }
    Ok(())
}

/// The outputs of the nodes that have been built, by number.
type Values = HashMap<usize, Vec<Value>>;

/// The inputs of `node` that inference uses, which leaves out a loss's label.
fn reads(node: &symbol::Node) -> &[Entry] {
    let is_loss = ops::find(&node.operator).is_some_and(|operator| operator.particulars.is_loss);
    if is_loss { &node.inputs[..node.inputs.len().min(1)] } else { &node.inputs }
}

/// The numbers of `results` and of all that they depend on, each after those it reads from.
fn needed_nodes(symbol: &Symbol, results: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut needed = vec![false; symbol.nodes.len()];
    results.for_each(|number| needed[number] = true);
    for (number, node) in symbol.nodes.iter().enumerate().rev() {
        if needed[number] {
            reads(node).iter().for_each(|entry| needed[entry.node] = true);
        }
    }
    (0..needed.len()).filter(|&number| needed[number]).collect()
}

/// The output that `--output NAME` means: a node's name, or MXNet's name for one of its outputs.
fn find_output(symbol: &Symbol, name: &str) -> Result<Entry> {
    let node = |name| symbol.nodes.iter().rposition(|node| node.name == name);
    let by_suffix = || {
        let (name, number) = name.rsplit_once("_output")?;
        let output = if number.is_empty() { 0 } else { number.parse().ok()? };
        Some(Entry { node: node(name)?, output })
    };
    node(name).map(|node| Entry { node, output: 0 }).or_else(by_suffix).ok_or_else(|| {
        let heads = list(symbol.heads.iter().map(|head| &*symbol.nodes[head.node].name));
        let message = format!("`{name}` cannot be an output: the model has no such node");
        Refusal::new(Reason::UnknownName, message)
            .help(format!("the model's own outputs are {heads}"))
            .suggest(name, symbol.nodes.iter().map(|node| &*node.name))
    })
}

/// A variable is a weight if the `.params` file has it and the user does not give it.
fn define_variables(
    b: &mut Builder,
    symbol: &Symbol,
    variables: &[usize],
    weights: Result<&HashMap<String, Tensor>, &Refusal>,
) -> Result<Values> {
    let (mut inputs, mut absent) = (Vec::<Input>::new(), Vec::new());
    let mut by_name = HashMap::new();
    for variable in variables.iter().map(|&number| &symbol.nodes[number]) {
        let name = variable.name.as_str();
        let is_given = b.options().input_names().any(|given| given == name);
        match weights.ok().and_then(|weights| weights.get(name)).filter(|_| !is_given) {
            Some(weight) => {
                by_name.insert(name, b.node(name, |b| Ok(vec![b.constant(weight.clone())]))?[0]);
            }
            None if !is_given && WEIGHT_SUFFIXES.iter().any(|end| name.ends_with(end)) => {
                absent.push(name);
            }
            None if inputs.iter().any(|input| input.name == name) => {}
            None => inputs.push(
                input(variable, b.options()).map_err(|refusal| refusal.about("input", name))?,
            ),
        }
    }
    if !absent.is_empty() {
        weights.map_err(Refusal::clone)?;
        let message = format!("the model's .params file lacks {}", list(absent));
        return Err(Refusal::new(Reason::SideFileMissing, message).help(
            "both files must come from one call of save_checkpoint or export; \
             save_parameters writes other names",
        ));
    }
    by_name.extend(inputs.iter().map(|input| input.name).zip(b.inputs(&inputs)?));
    Ok(variables.iter().map(|&at| (at, vec![by_name[&*symbol.nodes[at].name]])).collect())
}

fn input<'a>(variable: &'a symbol::Node, options: &Options) -> Result<Input<'a>> {
    let extent = |extent: i64| if extent > 0 { extent.into() } else { Expr::UNKNOWN };
    let shape = variable.get::<Vec<i64>>("__shape__")?.filter(|shape| !shape.is_empty());
    Ok(Input {
        name: &variable.name,
        dtype: match variable.get_or("__dtype__", -1_i64)? {
            // A negative type is one that was left open. NumPy's default is not taken for a choice.
            ..0 => options
                .input_type(&variable.name)
                .filter(|&given| given != DType::F64)
                .unwrap_or(DType::F32),
            code => params::dtype(code)?,
        },
        shape: shape.map(|shape| shape.into_iter().map(extent).collect()),
    })
}

fn value_of(symbol: &Symbol, values: &Values, entry: Entry) -> Result<Value> {
    values[&entry.node].get(entry.output).copied().ok_or_else(|| {
        unsupported(format!(
            "it uses output {} of `{}`",
            entry.output, symbol.nodes[entry.node].name
        ))
    })
}

fn build(
    b: &mut Builder,
    symbol: &Symbol,
    written: &symbol::Node,
    values: &Values,
) -> Result<Vec<Value>> {
    let operator = ops::find(&written.operator).ok_or_else(|| invalid("it has no operator"))?;
    let inputs = reads(written).iter().map(|&entry| value_of(symbol, values, entry));
    let node = Node { written, inputs: inputs.collect::<Result<_>>()? };
    b.node(&written.name, |b| operator.translate(b, &node))
}
