//! `--decompose-layers`.

use rt_dialects::graph::{
    Attention, Binary, BinaryKind, Compare, CompareKind, Constant, Conv, Gather, MatMul, MaxPool,
    Normalize, Pad, Padding, Reduce, ReduceKind, Select, Softmax, Transpose, Unary, UnaryKind,
};
use rt_ir::{Builder, Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_tensor::{DType, Tensor};

/// The pass `--decompose-layers`.
pub const DECOMPOSE_LAYERS: PassInfo = PassInfo {
    name: "decompose-layers",
    doc: "Spell out attention, softmax and norms, and the padding of convolutions and poolings.\n\n\
          Each then lowers to nests without order or conditions, which other compilers take best. \
          It is for `f32` and `f64`, and needs inferred types.",
    options: &[],
    create: |_| Ok(Box::new(DecomposeLayers)),
};

struct DecomposeLayers;

impl Pass for DecomposeLayers {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            let is_wide =
                |result| matches!(module.ty(result).dtype(), Some(DType::F32 | DType::F64));
            if module.results(op).len() != 1 || !is_wide(module.result(op)) {
                continue;
            }
            if let Some(result) = decompose(&mut Builder::before(module, op), op) {
                module.set_type(result, module.ty(module.result(op)));
                module.replace(op, &[result]);
            }
        }
        Ok(())
    }
}

fn decompose(b: &mut Builder, op: Op) -> Option<Value> {
    if let Some(op) = b.module.view::<Attention>(op) {
        attention(b, &op)
    } else if let Some(op) = b.module.view::<Softmax>(op) {
        Some(softmax(b, op.input, op.axis, op.log))
    } else if let Some(op) = b.module.view::<Normalize>(op) {
        Some(normalize(b, &op))
    } else if let Some(op) = b.module.view::<Conv>(op) {
        let input = padded(b, op.input, &op.pads, op.padding, 0.0)?;
        Some(b.value(Conv { input, pads: Vec::new(), ..op }))
    } else {
        let op = b.module.view::<MaxPool>(op).filter(|op| !op.ceil_mode)?;
        let input = padded(b, op.input, &op.pads, op.padding, f64::NEG_INFINITY)?;
        Some(b.value(MaxPool { input, pads: Vec::new(), ..op }))
    }
}

fn padded(
    b: &mut Builder,
    input: Value,
    pads: &[i64],
    padding: Padding,
    fill: f64,
) -> Option<Value> {
    if padding != Padding::Explicit || pads.iter().all(|&amount| amount == 0) {
        return None;
    }
    let axes = (2..2 + pads.len() as i64 / 2).collect();
    let (pads, fill) =
        (constant(b, &Tensor::from_elements(&[pads.len()], pads)), number(b, fill, input));
    Some(b.value(Pad { value: Some(fill), axes, ..Pad::new(input, pads) }))
}

fn softmax(b: &mut Builder, scores: Value, axis: i64, log: bool) -> Value {
    let peak = reduce(b, ReduceKind::Max, scores, &[axis]);
    let shifted = binary(b, BinaryKind::Sub, scores, peak);
    let powers = b.value(Unary { kind: UnaryKind::Exp, input: shifted });
    let total = reduce(b, ReduceKind::Sum, powers, &[axis]);
    if !log {
        return binary(b, BinaryKind::Div, powers, total);
    }
    let logarithm = b.value(Unary { kind: UnaryKind::Log, input: total });
    binary(b, BinaryKind::Sub, shifted, logarithm)
}

fn normalize(b: &mut Builder, op: &Normalize) -> Value {
    let mut x = op.input;
    if op.center {
        let mean = reduce(b, ReduceKind::Mean, x, &op.axes);
        x = binary(b, BinaryKind::Sub, x, mean);
    }
    let squares = binary(b, BinaryKind::Mul, x, x);
    let (spread, epsilon) =
        (reduce(b, ReduceKind::Mean, squares, &op.axes), number(b, op.epsilon, x));
    let guarded = binary(b, BinaryKind::Add, spread, epsilon);
    let deviation = b.value(Unary { kind: UnaryKind::Sqrt, input: guarded });
    binary(b, BinaryKind::Div, x, deviation)
}

fn attention(b: &mut Builder, op: &Attention) -> Option<Value> {
    let rank = b.module.ty(op.key).shape()?.len();
    let [key, value] = [op.key, op.value].map(|shared| repeat_heads(b, shared, op.group));
    let mut perm = Vec::from_iter(0..rank as i64);
    perm.swap(rank - 2, rank - 1);
    let columns = b.value(Transpose { input: key?, perm });
    let (product, scale) =
        (b.value(MatMul { lhs: op.query, rhs: columns }), number(b, op.scale, op.query));
    let mut scores = binary(b, BinaryKind::Mul, product, scale);
    for &mask in &op.masks {
        scores = if b.module.ty(mask).dtype() == Some(DType::Bool) {
            let fill = number(b, op.fill, scores);
            b.value(Select { condition: mask, on_true: scores, on_false: fill })
        } else {
            binary(b, BinaryKind::Add, scores, mask)
        };
    }
    let mut weights = softmax(b, scores, -1, false);
    if op.zero_nan_rows || op.zero_masked_rows {
        let condition = if op.zero_nan_rows {
            b.value(Unary { kind: UnaryKind::IsNan, input: weights })
        } else {
            let (peak, lowest) =
                (reduce(b, ReduceKind::Max, scores, &[-1]), number(b, f64::NEG_INFINITY, scores));
            b.value(Compare { kind: CompareKind::Eq, lhs: peak, rhs: lowest })
        };
        let zero = number(b, 0.0, scores);
        weights = b.value(Select { condition, on_true: zero, on_false: weights });
    }
    Some(b.value(MatMul { lhs: weights, rhs: value? }))
}

/// `shared` with each of its heads `group` times.
fn repeat_heads(b: &mut Builder, shared: Value, group: i64) -> Option<Value> {
    if group == 1 {
        return Some(shared);
    }
    let heads = b.module.ty(shared).shape()?.iter().nth_back(2)?.as_constant()?;
    let sources: Vec<i64> = (0..heads * group).map(|head| head / group).collect();
    let indices = constant(b, &Tensor::from_elements(&[sources.len()], &sources));
    Some(b.value(Gather { input: shared, indices, axis: -3 }))
}

fn reduce(b: &mut Builder, kind: ReduceKind, input: Value, axes: &[i64]) -> Value {
    b.value(Reduce { kind, input, axes: axes.to_vec(), except: false, keep_dims: true })
}

fn binary(b: &mut Builder, kind: BinaryKind, lhs: Value, rhs: Value) -> Value {
    b.value(Binary { kind, lhs, rhs })
}

/// A scalar with the element type of `like`.
fn number(b: &mut Builder, number: f64, like: Value) -> Value {
    match b.module.ty(like).dtype() {
        Some(DType::F64) => constant(b, &Tensor::from_elements(&[], &[number])),
        _ => constant(b, &Tensor::from_elements(&[], &[number as f32])),
    }
}

fn constant(b: &mut Builder, tensor: &Tensor) -> Value {
    let value = b.module.tensor_attribute("constant", tensor);
    b.value(Constant { value })
}
