//! Branches, loops, composites and custom calls.

use rt_dialects::graph::UnaryKind;
use rt_import::{Builder, Refusal, invalid, unsupported};
use rt_ir::definition::AttributeField;
use rt_ir::{Attribute, Dictionary, Module, Region, Value};
use rt_tensor::DType;

use super::reduce::top_k;
use crate::stablehlo::{self as hlo, chosen};
use crate::to_graph::control::{self, States};
use crate::to_graph::lazy::Lazy;
use crate::to_graph::rules::{Rules, counted};
use crate::to_graph::scope::{Lanes, Node, Result, only_block, terminator};

pub fn add_rules(rules: &mut Rules) {
    rules.in_lanes(|_, node, op: hlo::OptimizationBarrier| node.all(&op.operands));
    rules.in_lanes(composite);
    rules.in_lanes(custom_call);
    rules.in_lanes(while_loop);
    rules.in_lanes(|b, node, op: hlo::Case| {
        case(b, node, node.get(op.index)?, &op.branches, 0, None)
    });
    rules.in_lanes(|b, node, op: hlo::If| {
        control::branch(b, node, node.get(op.pred)?, &mut |b, lanes, is_true| {
            node.scope.run(b, if is_true { op.true_branch } else { op.false_branch }, &[], lanes)
        })
    });
}

/// The results of the branch that `index` chooses, of `branches`, whose first has the number `first`.
fn case(
    b: &mut Builder,
    node: Node,
    index: &Lazy,
    branches: &[Region],
    first: i64,
    lanes: Option<&Lanes>,
) -> Result<Vec<Lazy>> {
    match branches {
        [] => Err(invalid("it has no branch")),
        [last] => node.scope.run(b, *last, &[], lanes),
        _ => {
            // A negative index chooses the last branch, as one that is too large does.
            let (low, high) = branches.split_at(branches.len() / 2);
            let (middle, unsigned) = (first + low.len() as i64, b.cast(index.value, DType::U32));
            let is_low = index.with(b.less(unsigned, middle));
            control::branch(b, node, &is_low, &mut |b, inner, is_low| {
                let (part, first) = if is_low { (low, first) } else { (high, middle) };
                let inner = match (lanes.and_then(|it| it.active), inner) {
                    (Some(outer), Some(inner)) => Some(Lanes {
                        active: inner.active.map(|it| b.and(it, outer)),
                        ..inner.clone()
                    }),
                    _ => inner.or(lanes).cloned(),
                };
                case(b, node, index, part, first, inner.as_ref())
            })
        }
    }
}

fn while_loop(b: &mut Builder, node: Node, op: hlo::While) -> Result<Vec<Lazy>> {
    let mut states = States::new(node, &op.initial, op.body)?;
    let initial = node.all(&op.initial)?;
    let Some((counter, limit)) = find_counter(b, node, &op, &states, &initial)? else {
        let proceeds = |b: &mut Builder, states: &[Lazy]| {
            Ok(counted(&node.run(b, op.cond, states)?, 1, "results of its condition")?[0].clone())
        };
        return states
            .repeat_while(b, &proceeds, &mut |b, _, states| node.run(b, op.body, &states));
    };

    let first = initial[counter].value;
    let (start, end) = (b.cast(first, DType::I64), b.cast(limit, DType::I64));
    let count = b.sub(end, start);
    let count = b.max(count, 0);
    let after = |b: &mut Builder, iterations: Value| {
        let position = b.add(start, iterations);
        Lazy::scalar(b.cast_like(position, first))
    };
    states.drop_counter(counter);
    let mut last = states.repeat(b, count, &mut |b, number, mut states| {
        states[counter] = after(b, number);
        node.run(b, op.body, &states)
    })?;
    last[counter] = after(b, count);
    Ok(last)
}

/// The state that counts up by 1, and the limit that it stays below, if the loop has that form.
fn find_counter(
    b: &mut Builder,
    node: Node,
    op: &hlo::While,
    states: &States,
    initial: &[Lazy],
) -> Result<Option<(usize, Value)>> {
    let source = node.source();
    let tested = counted(
        source.arguments(only_block(source, op.cond)?),
        initial.len(),
        "arguments of its condition",
    )?;
    let &[verdict] = source.operands(terminator(source, op.cond)) else { return Ok(None) };
    let Some(compare) = source.producer::<hlo::Compare>(verdict) else { return Ok(None) };
    let Some(counter) = tested.iter().position(|&it| it == compare.lhs) else { return Ok(None) };
    let next = source.operands(terminator(source, op.body))[counter];
    let own = source.arguments(source.entry_block(op.body))[counter];
    let counts_up = source
        .producer::<hlo::Add>(next)
        .is_some_and(|add| add.lhs == own && is_one(source, add.rhs));
    let is_fixed = match tested.iter().position(|&it| it == compare.rhs) {
        Some(position) => states.is_invariant(position),
        None => {
            source.producer::<hlo::Constant>(compare.rhs).is_some()
                || !source.is_defined_inside(compare.rhs, node.op)
        }
    };
    let is_small = matches!(b.dtype(initial[counter].value), DType::I32 | DType::U32 | DType::I64);
    if chosen(compare.comparison_direction) != Some("LT") || !counts_up || !is_fixed || !is_small {
        return Ok(None);
    }
    let bound: Vec<_> = tested.iter().copied().zip(initial.iter().cloned()).collect();
    let limit = node.scope.evaluate(b, op.cond, &bound, None, &[compare.rhs])?.remove(0);
    let is_scalar = |lazy: &Lazy| lazy.rank() == 0 && !lazy.varies(b);
    Ok(if is_scalar(&limit) && is_scalar(&initial[counter]) {
        Some((counter, limit.value))
    } else {
        None
    })
}

fn is_one(source: &Module, value: Value) -> bool {
    let tensor = source
        .producer::<hlo::Constant>(value)
        .and_then(|constant| source.tensor(constant.value).ok());
    tensor.is_some_and(|tensor| tensor.numbers().all(|number| number.value() == 1.0))
}

/// A composite that stands for a function of the graph is not expanded.
fn composite(b: &mut Builder, node: Node, op: hlo::Composite) -> Result<Vec<Lazy>> {
    if let (Some(kind), &[input]) =
        (op.name.strip_prefix("chlo.").and_then(function), &op.inputs[..])
    {
        let input = node.get(input)?;
        return Ok(vec![input.with(b.unary(kind, input.value))]);
    }
    control::call(b, node, op.decomposition.0, &op.inputs)
}

/// The function that CHLO and MHLO call `name`.
fn function(name: &str) -> Option<UnaryKind> {
    Some(match name {
        "acos" => UnaryKind::Acos,
        "acosh" => UnaryKind::Acosh,
        "asin" => UnaryKind::Asin,
        "asinh" => UnaryKind::Asinh,
        "atanh" => UnaryKind::Atanh,
        "cosh" => UnaryKind::Cosh,
        "erf" => UnaryKind::Erf,
        "sinh" => UnaryKind::Sinh,
        "tan" => UnaryKind::Tan,
        _ => return None,
    })
}

/// The custom calls that can be compiled.
enum Target {
    /// It only tells XLA where or how to store its operands.
    Hint,
    Assertion,
    TopK,
    Function(UnaryKind),
}

impl Target {
    fn of(call: &hlo::CustomCall) -> Option<Target> {
        Some(match &*call.call_target_name {
            "Sharding" | "LayoutConstraint" | "annotate_device_placement" => Target::Hint,
            "shape_assertion" => Target::Assertion,
            "mhlo.topk" | "stablehlo.dynamic_top_k" => Target::TopK,
            name => Target::Function(function(name.strip_prefix("mhlo.")?)?),
        })
    }
}

pub fn why_unknown_target(call: &hlo::CustomCall) -> Option<Refusal> {
    match Target::of(call) {
        Some(_) => None,
        None => Some(invalid(format!(
            "it calls `{}`, which only its producer defines",
            call.call_target_name
        ))),
    }
}

fn custom_call(b: &mut Builder, node: Node, op: hlo::CustomCall) -> Result<Vec<Lazy>> {
    let inputs = node.all(&op.inputs)?;
    let first = inputs.first().ok_or_else(|| invalid("it has no operand"))?;
    let attribute = |name| node.source().attribute(node.op, name);
    match Target::of(&op).expect("it is not unknown") {
        Target::Hint => Ok(inputs),
        Target::Function(kind) => Ok(vec![first.with(b.unary(kind, first.value))]),
        Target::Assertion => {
            let message = attribute("error_message").and_then(Attribute::as_string);
            control::assert(
                b,
                node,
                first.value,
                message.unwrap_or_else(|| "a shape is not as it must be".into()),
            );
            Ok(Vec::new())
        }
        Target::TopK => {
            let options = attribute("mhlo.attributes")
                .and_then(Dictionary::from_attribute)
                .unwrap_or_default();
            if options.get("largest").and_then(Attribute::as_integer) == Some(0) {
                return Err(unsupported("it takes the least elements"));
            }
            let count = match (inputs.get(1), options.get("k").and_then(Attribute::as_integer)) {
                (Some(count), _) => b.cast(count.value, DType::I64).into(),
                (None, Some(count)) => count.into(),
                (None, None) => return Err(invalid("it lacks its `k`")),
            };
            top_k(b, node, op.inputs[0], count)?
                .into_iter()
                .map(|result| Lazy::of(b, result))
                .collect()
        }
    }
}
