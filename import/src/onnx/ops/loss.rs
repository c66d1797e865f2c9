//! Classification losses.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, Over};
use crate::compose::indexing::Rows;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::Result;

pub const OPERATORS: &[Operator] = &[
    op("NegativeLogLikelihoodLoss", 3, |b, node| loss(b, node, node.input(0)?))
        .with("ignore_index reduction"),
    multi("SoftmaxCrossEntropyLoss", 3, cross_entropy).with("ignore_index reduction"),
];

#[derive(Clone, Copy)]
enum Reduction {
    Mean,
    Sum,
    None,
}

fn cross_entropy(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let log_probabilities = b.softmax(node.input(0)?, 1, true);
    Ok(vec![loss(b, node, log_probabilities)?, log_probabilities])
}

fn loss(b: &mut Builder, node: &Node, log_probabilities: Value) -> Result<Value> {
    let labels = b.cast(node.input(1)?, DType::I64);
    let is_ignored = node.get::<i64>("ignore_index")?.map(|ignored| b.equal(labels, ignored));
    let unless_ignored =
        |b: &mut Builder, x| is_ignored.map_or(x, |is_ignored| b.select(is_ignored, 0, x));
    let labels = unless_ignored(b, labels);
    let weights = match node.optional(2) {
        Some(weights) => b.gather(weights, 0, labels),
        None => {
            let one = b.value(1, b.dtype(log_probabilities));
            b.broadcast_like(one, labels)
        }
    };

    let classes = b.unsqueeze(labels, &[1]);
    let chosen = Rows::by_element(b, log_probabilities, classes, 1)?.gather(b);
    let chosen = b.squeeze(chosen, &[1]);
    let losses = b.unary(UnaryKind::Neg, chosen);
    let losses = b.mul(losses, weights);
    let (losses, weights) = (unless_ignored(b, losses), unless_ignored(b, weights));
    let (total, total_weight) = (b.sum(losses, Over::ALL, false), b.sum(weights, Over::ALL, false));
    let reductions =
        [("mean", Reduction::Mean), ("sum", Reduction::Sum), ("none", Reduction::None)];
    Ok(match node.choice("reduction", &reductions)? {
        Reduction::Mean => b.div(total, total_weight),
        Reduction::Sum => total,
        Reduction::None => losses,
    })
}
