//! The StableHLO ops that LiteRT runs. Those with any depth are written out as MLIR text, and built by
//! the conversion that a StableHLO file gets. The text holds numbers and types, and no name.

use rt_dialects::graph::BinaryKind;
use rt_ir::{Expr, Type, Value};

use super::{Operator, multi, op};
use crate::builder::Builder;
use crate::node::Inputs;
use crate::refusal::{Result, invalid, unsupported};
use crate::tflite::node::Node;

const BODIES: &str = "a body of more than one operator";

pub const OPERATORS: &[Operator] = &[
    op("STABLEHLO_ADD", |b, node| node.binary(b, BinaryKind::Add)),
    op("STABLEHLO_AND", |b, node| node.binary(b, BinaryKind::And)),
    multi("STABLEHLO_CASE", case).with("branch_subgraph_indices").exact(),
    op("STABLEHLO_GATHER", gather).with("offset_dims collapsed_slice_dims start_index_map index_vector_dim slice_sizes indices_are_sorted").exact(),
    op("STABLEHLO_MAXIMUM", |b, node| node.binary(b, BinaryKind::Max)),
    op("STABLEHLO_MINIMUM", |b, node| node.binary(b, BinaryKind::Min)),
    op("STABLEHLO_MULTIPLY", |b, node| node.binary(b, BinaryKind::Mul)),
    op("STABLEHLO_PAD", pad).with("edge_padding_low edge_padding_high interior_padding").exact(),
    op("STABLEHLO_REDUCE_WINDOW", reduce_window)
        .with("window_dimensions window_strides base_dilations window_dilations padding body_subgraph_index")
        .limits(BODIES),
    op("STABLEHLO_SCATTER", scatter)
        .with("indices_are_sorted update_window_dims inserted_window_dims scatter_dims_to_operand_dims index_vector_dim unique_indices update_computation_subgraph_index")
        .limits(BODIES),
    op("STABLEHLO_SHIFT_LEFT", |b, node| node.binary(b, BinaryKind::Shl)),
];

/// The result, of this `rank`, of the op `name` on the node's inputs. `rest` has its properties and
/// its region.
fn convert(b: &mut Builder, node: &Node, name: &str, rank: i64, rest: &str) -> Result<Value> {
    let inliner = b
        .options()
        .inliner
        .ok_or_else(|| unsupported("it is StableHLO, and no converter is given"))?;
    let open = |b: &Builder, value, rank: i64| {
        Type::tensor(vec![Expr::UNKNOWN; rank as usize], b.dtype(value).into())
    };
    let (inputs, mut parameters, mut names, mut types) =
        (node.all()?, Vec::new(), Vec::new(), Vec::new());
    for (number, &input) in inputs.iter().enumerate() {
        let ty = open(b, input, b.rank(input)?);
        parameters.push(format!("%{number}: {ty}"));
        names.push(format!("%{number}"));
        types.push(ty.to_string());
    }
    let ([parameters, names, types], result) =
        ([parameters, names, types].map(|all| all.join(", ")), open(b, inputs[0], rank.max(0)));
    let text = format!(
        "func.func @main({parameters}) -> {result} {{
           %y = \"stablehlo.{name}\"({names}) {rest} : ({types}) -> {result}
           return %y : {result}
         }}"
    );
    Ok(inliner(b, &text, &inputs)?[0])
}

/// The options with these `names`, as properties of the same names.
fn arrays(node: &Node, names: &[&str]) -> Result<String> {
    let mut properties = Vec::new();
    for name in names {
        let numbers = Vec::from_iter(node.list::<i64>(name)?.iter().map(i64::to_string));
        let colon = if numbers.is_empty() { "" } else { ": " };
        properties.push(format!("{name} = array<i64{colon}{}>", numbers.join(", ")));
    }
    Ok(properties.join(", "))
}

/// The options with these `names` and `index_vector_dim`, as the fields of dimension numbers.
fn dimension_numbers(node: &Node, names: [&str; 3]) -> Result<String> {
    let mut fields = String::new();
    for name in names {
        fields += &format!("{name} = {:?}, ", node.list::<i64>(name)?);
    }
    Ok(format!("{fields}index_vector_dim = {}", vector_axis(node)?))
}

fn vector_axis(node: &Node) -> Result<i64> {
    Ok(node.option("index_vector_dim")?.unwrap_or(0))
}

/// The region for the subgraph in the option `name`, which combines two scalars or gives the second.
fn body(b: &Builder, node: &Node, name: &str) -> Result<String> {
    let graph = node.scope.subgraph(node.int(name)?)?;
    let ty = Type::tensor([], b.dtype(node.input(0)?).into());
    let operators = Vec::from_iter(
        graph.operations.iter().map(|it| it.operator.trim_start_matches("STABLEHLO_")),
    );
    let combiner = match operators[..] {
        [] => {
            return Ok(format!(
                "({{ ^bb0(%old: {ty}, %new: {ty}): stablehlo.return %new : {ty} }})"
            ));
        }
        ["ADD"] => "add",
        ["AND" | "LOGICAL_AND"] => "and",
        ["MAXIMUM"] => "maximum",
        ["MINIMUM"] => "minimum",
        ["MUL" | "MULTIPLY"] => "multiply",
        ["OR" | "LOGICAL_OR"] => "or",
        _ => return Err(unsupported(format!("its body is {}", operators.join(", ")))),
    };
    Ok(format!(
        "({{ ^bb0(%old: {ty}, %new: {ty}): %both = stablehlo.{combiner} %old, %new : {ty} stablehlo.return %both : {ty} }})"
    ))
}

fn gather(b: &mut Builder, node: &Node) -> Result<Value> {
    let numbers =
        dimension_numbers(node, ["offset_dims", "collapsed_slice_dims", "start_index_map"])?;
    let (starts, sizes) = (b.rank(node.input(1)?)?, arrays(node, &["slice_sizes"])?);
    let rank = starts - i64::from(vector_axis(node)? < starts)
        + node.list::<i64>("offset_dims")?.len().min(64) as i64;
    convert(
        b,
        node,
        "gather",
        rank,
        &format!("<{{dimension_numbers = #stablehlo.gather<{numbers}>, {sizes}}}>"),
    )
}

fn scatter(b: &mut Builder, node: &Node) -> Result<Value> {
    let numbers = dimension_numbers(
        node,
        ["update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims"],
    )?;
    let body = body(b, node, "update_computation_subgraph_index")?;
    convert(
        b,
        node,
        "scatter",
        b.rank(node.input(0)?)?,
        &format!("<{{scatter_dimension_numbers = #stablehlo.scatter<{numbers}>}}> {body}"),
    )
}

fn pad(b: &mut Builder, node: &Node) -> Result<Value> {
    let amounts = arrays(node, &["edge_padding_low", "edge_padding_high", "interior_padding"])?;
    convert(b, node, "pad", b.rank(node.input(0)?)?, &format!("<{{{amounts}}}>"))
}

fn reduce_window(b: &mut Builder, node: &Node) -> Result<Value> {
    let (rank, mut names) = (b.rank(node.input(0)?)?, vec!["window_dimensions"]);
    for name in ["window_strides", "base_dilations", "window_dilations"] {
        if !node.list::<i64>(name)?.is_empty() {
            names.push(name);
        }
    }
    let (mut properties, padding) = (arrays(node, &names)?, node.list::<i64>("padding")?);
    if !padding.is_empty() {
        properties +=
            &format!(", padding = dense<{:?}> : tensor<{rank}x2xi64>", padding.as_chunks::<2>().0);
    }
    let body = body(b, node, "body_subgraph_index")?;
    convert(b, node, "reduce_window", rank, &format!("<{{{properties}}}> {body}"))
}

/// The most branches of a case. Each nests in the one before it.
const MAX_BRANCHES: usize = 64;

fn case(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let branches = node.ints("branch_subgraph_indices")?;
    if branches.len() > MAX_BRANCHES {
        return Err(unsupported(format!("it has over {MAX_BRANCHES} branches")));
    }
    choose(b, node, &branches, 0)
}

/// The chosen one of `branches`, of which the first has this `number`. The last takes any other.
fn choose(b: &mut Builder, node: &Node, branches: &[i64], number: i64) -> Result<Vec<Value>> {
    let (&first, others) = branches.split_first().ok_or_else(|| invalid("it has no branches"))?;
    let arguments = node.rest(1)?;
    if others.is_empty() {
        return node.scope.call(b, first, &arguments);
    }
    let is_first = b.equal(node.input(0)?, number);
    b.branch(is_first, &mut |b, holds| {
        if holds {
            node.scope.call(b, first, &arguments)
        } else {
            choose(b, node, others, number + 1)
        }
    })
}
