//! `--summary`: a model's inputs and their constraints, outputs, ops, parameters and FLOPs.

use std::collections::{BTreeMap, HashMap};

use rt_compiler::inputs::Quantization;
use rt_dialects::func;
use rt_dialects::func::Func;
use rt_dialects::graph::Gather;
use rt_dialects::graph::IndexCheck;
use rt_ir::infer::SizeRules;
use rt_ir::infer::{Shapes, shape_text};
use rt_ir::{Expr, Module, Op, Result, Traits, Value};
use rt_runtime::Signature;
use rt_runtime::{DType, Port};

/// What the ops of one kind add up to.
#[derive(Clone, Copy)]
struct Totals {
    count: i64,
    parameters: Expr,
    flops: Expr,
}

pub fn summary(module: &Module) -> Result<String> {
    let ((main, function), signature) = (func::main(module)?, func::signature(module)?);
    let (shapes, entry) = (Shapes::of(module), module.entry_block(function.body));
    let returned = module.last_op(entry).map_or(&[][..], |exit| module.operands(exit));
    let port = |role: &str, (port, &value): (&Port, &Value)| {
        let shape = shapes.ty(value).shape().map_or("unknown rank".to_owned(), shape_text);
        let name = port.name.escape_debug().to_string();
        [role.to_owned(), name, port.dtype.to_string(), shape]
    };
    let inputs = signature.inputs.iter().zip(module.arguments(entry)).map(|it| port("input", it));
    let outputs = signature.outputs.iter().zip(returned).map(|it| port("output", it));
    let ports = table(["", "name", "type", "shape"], inputs.chain(outputs).collect(), false);

    let mut kinds: Vec<(String, Totals)> =
        totals_by_kind(module, &shapes, main).into_iter().collect();
    kinds.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.count));
    let all = kinds.iter().fold(Totals::NONE, |sum, (_, totals)| sum.plus(*totals));
    let row = |(kind, totals): (String, Totals)| {
        [kind, number(totals.count.into()), number(totals.parameters), number(totals.flops)]
    };
    let rows = kinds.into_iter().chain([("total".to_owned(), all)]).map(row).collect();
    let mut sections = vec![ports];
    let constraints = constraints(&shapes, main, &function, &signature);
    if !constraints.is_empty() {
        sections.push(constraints.iter().map(|line| format!("{}\n", escaped(line))).collect());
    }
    sections.push(table(["op", "count", "parameters", "FLOPs"], rows, true));
    Ok(sections.join("\n"))
}

/// What the inputs must be, beyond their types.
fn constraints(shapes: &Shapes, main: Op, function: &Func, signature: &Signature) -> Vec<String> {
    let module = shapes.module();
    let mut lines = SizeRules::of(shapes, main).sentences(module);
    for op in module.ops(module.entry_block(function.body)) {
        if let Some(Gather { input, axis, .. }) = module.view(op)
            && let Some(shape @ [_, ..]) = shapes.ty(input).shape()
            && let Some(check) = IndexCheck::of(module, op)
        {
            lines.extend(check.rule(shape[axis.rem_euclid(shape.len() as i64) as usize]));
        }
    }
    for (port, &attributes) in signature.inputs.iter().zip(&function.arg_attrs) {
        lines.extend(Quantization::of(attributes).map(|it| format!("`{}` is {it}", port.name)));
    }
    lines
}

/// `text` without the control characters that a model's names may have.
fn escaped(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() })
        .collect()
}

impl Totals {
    const NONE: Totals = Totals { count: 0, parameters: Expr::ZERO, flops: Expr::ZERO };

    fn plus(self, other: Totals) -> Totals {
        let (parameters, flops) = (self.parameters + other.parameters, self.flops + other.flops);
        Totals { count: self.count + other.count, parameters, flops }
    }
}

fn totals_by_kind(module: &Module, shapes: &Shapes, function: Op) -> BTreeMap<String, Totals> {
    let mut kinds = BTreeMap::new();
    // The parameters behind each value that constants alone decide, until some op takes them.
    let mut unclaimed: HashMap<Value, Expr> = HashMap::new();
    for op in module.walk(function) {
        let Some(result) = module
            .results(op)
            .find(|&it| module.ty(it).shape().is_some() || module.ty(it).is_tensor())
        else {
            continue;
        };
        if module.has_traits(op, Traits::CONSTANT) {
            // Shapes and indices are no parameters.
            let is_weight = module.ty(result).dtype() != Some(DType::I64);
            unclaimed.insert(result, if is_weight { elements(shapes, result) } else { Expr::ZERO });
            continue;
        }
        let operands = module.operands(op);
        let claim =
            |operand| unclaimed.get_mut(operand).map(|left| std::mem::replace(left, Expr::ZERO));
        let claimed: Vec<Expr> = operands.iter().filter_map(claim).collect();
        let mut parameters = claimed.iter().copied().sum();
        if claimed.len() == operands.len() && module.is_used(result) {
            unclaimed.insert(result, std::mem::replace(&mut parameters, Expr::ZERO));
        }
        let totals = kinds.entry(kind(module, op)).or_insert(Totals::NONE);
        *totals = totals.plus(Totals {
            count: 1,
            parameters,
            flops: shapes.flops(op).unwrap_or(Expr::ZERO),
        });
    }
    // What is left is used inside regions, or is returned as it is.
    let parameters: Expr = unclaimed.into_values().sum();
    if parameters != Expr::ZERO {
        kinds.insert("(other constants)".to_owned(), Totals { parameters, ..Totals::NONE });
    }
    kinds
}

fn kind(module: &Module, op: Op) -> String {
    let name = module.op_name(op).trim_start_matches("graph.");
    match module.properties(op).get("kind").and_then(|kind| kind.as_string()) {
        Some(kind) if matches!(name, "unary" | "binary") => kind.to_string(),
        Some(kind) => format!("{name} {kind}"),
        None => name.escape_debug().to_string(),
    }
}

fn elements(shapes: &Shapes, value: Value) -> Expr {
    shapes.ty(value).shape().map_or(Expr::UNKNOWN, |shape| shape.iter().copied().product())
}

/// A count with its thousands set off. A formula that would not fit a table is left out.
fn number(count: Expr) -> String {
    const MAX_FORMULA: usize = 48;
    let text = count.to_string();
    match count.as_constant() {
        Some(0) => "-".to_owned(),
        Some(_) => {
            let groups = text.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
            groups.collect::<Vec<_>>().join(",")
        }
        None if text.len() > MAX_FORMULA => "depends on --input-shape".to_owned(),
        None => text,
    }
}

/// Aligned columns. Those after the first are flush right if they hold numbers.
fn table(headings: [&str; 4], rows: Vec<[String; 4]>, holds_numbers: bool) -> String {
    let rows = [vec![headings.map(str::to_owned)], rows].concat();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
    let widths = [0, 1, 2, 3].map(|column| width(column).unwrap_or(0));
    let line = |row: &[String; 4]| {
        let cell = |column: usize| {
            if holds_numbers && column > 0 {
                format!("{:>1$}", row[column], widths[column])
            } else {
                format!("{:<1$}", row[column], widths[column])
            }
        };
        [0, 1, 2, 3].map(cell).join("  ").trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}
