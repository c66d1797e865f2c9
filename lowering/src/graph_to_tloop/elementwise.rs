//! Ops that compute each element from the elements in the same place.

use rt_dialects::graph::{
    BatchNorm, Binary, BinaryKind, Cast, Compare, Range, Select, Unary, UnaryKind,
};
use rt_ir::{Result, Value};
use rt_runtime::DType;

use super::attention::Source;
use super::lowerer::{Lowerer, broadcast_index};
use super::scalars::{Number, Scalars};
use crate::nests::Body;

pub fn unary(lowerer: &mut Lowerer, op: Unary) -> Result<Value> {
    map(lowerer, [op.input], |body, [x]| body.unary(op.kind, x))
}

pub fn binary(lowerer: &mut Lowerer, op: Binary) -> Result<Value> {
    map(lowerer, [op.lhs, op.rhs], |body, [a, b]| body.binary(op.kind, a, b))
}

pub fn compare(lowerer: &mut Lowerer, op: Compare) -> Result<Value> {
    map(lowerer, [op.lhs, op.rhs], |body, [a, b]| body.compare(op.kind, a, b))
}

pub fn select(lowerer: &mut Lowerer, op: Select) -> Result<Value> {
    map(lowerer, [op.condition, op.on_true, op.on_false], |body, [condition, a, b]| {
        body.select(condition, a, b)
    })
}

/// Every result is converted to its tensor's type, so there is nothing left to do.
pub fn cast(lowerer: &mut Lowerer, op: Cast) -> Result<Value> {
    let converted = map(lowerer, [op.input], |_, [x]| x)?;
    let (from, to) = (lowerer.dtype(op.input), lowerer.dtype(converted));
    if from != to && Number::working_type(from) == to {
        lowerer.sizes_mut().sources.insert(converted, Source::Widened(op.input));
    }
    Ok(converted)
}

/// Applies `function` to the elements of `operands`, broadcast to the result's shape.
pub fn map<const N: usize>(
    lowerer: &mut Lowerer,
    operands: [Value; N],
    function: impl FnOnce(&mut Body, [Number; N]) -> Number,
) -> Result<Value> {
    let (target, operands) = (lowerer.result_shape(), operands.map(|it| (it, lowerer.shape(it))));
    lowerer.result(|body, index| {
        let elements = operands
            .map(|(tensor, shape)| body.load(tensor, &broadcast_index(shape, target, index)));
        function(body, elements)
    })
}

pub fn batch_norm(lowerer: &mut Lowerer, op: BatchNorm) -> Result<Value> {
    let axis = lowerer.axis(op.input, op.axis);
    let dtype = Number::working_type(lowerer.dtype(op.input));
    let factors = lowerer.tensor(lowerer.shape(op.scale), dtype, |body, channel| {
        let (scale, variance) = (body.load(op.scale, channel), body.load(op.variance, channel));
        let epsilon = body.float(op.epsilon, dtype);
        let variance = body.binary(BinaryKind::Add, variance, epsilon);
        let deviation = body.unary(UnaryKind::Sqrt, variance);
        body.binary(BinaryKind::Div, scale, deviation)
    });
    lowerer.result(|body, index| {
        let x = body.load(op.input, index);
        let [mean, factor, bias] =
            [op.mean, factors, op.bias].map(|it| body.load(it, &[index[axis]]));
        let centred = body.binary(BinaryKind::Sub, x, mean);
        let scaled = body.binary(BinaryKind::Mul, centred, factor);
        body.binary(BinaryKind::Add, scaled, bias)
    })
}

/// Whether `scalar` is the constant `number`.
fn holds(module: &rt_ir::Module, scalar: Value, number: f64) -> bool {
    let tensor = module.constant(scalar).and_then(|value| module.tensor(value).ok());
    tensor.is_some_and(|tensor| tensor.numbers().all(|it| it.value() == number))
}

pub fn range(lowerer: &mut Lowerer, op: Range) -> Result<Value> {
    let zeros = |scalar| vec![0.into(); lowerer.shape(scalar).len()];
    let [start, limit, step] = [op.start, op.limit, op.step].map(|scalar| (scalar, zeros(scalar)));
    let load = |body: &mut Body, (scalar, index): &(Value, Vec<_>)| body.load(*scalar, index);
    let counts_up = holds(lowerer.module, op.start, 0.0) && holds(lowerer.module, op.step, 1.0);
    let wide = match lowerer.dtype(op.start) {
        // Then nothing rounds but the result. Many GPUs have no f64.
        DType::F32 if counts_up => DType::F32,
        dtype if dtype.is_float() => DType::F64,
        _ => DType::I64,
    };
    if !lowerer.has_sizes(lowerer.result_shape())
        || !lowerer.are_known(&[op.start, op.limit, op.step])
    {
        let known_step = lowerer.known_ints(op.step).and_then(|it| it.first()?.as_constant());
        if known_step.is_none() {
            lowerer.check_all(&[], "a step other than zero", |body, _| {
                let step = load(body, &step);
                body.convert(step, DType::Bool)
            });
        }
        let length = lowerer.bind_new(|body| {
            let [start, limit, step] = [&start, &limit, &step].map(|it| load(body, it));
            let [start, limit, step] = [start, limit, step].map(|it| body.convert(it, wide));
            // ceil(a / b) is -floor(-a / b).
            let distance = body.binary(BinaryKind::Sub, start, limit);
            let negated = body.binary(BinaryKind::FloorDiv, distance, step);
            let length = body.unary(UnaryKind::Neg, negated);
            body.unary(UnaryKind::Relu, length)
        });
        lowerer.settle(lowerer.result_shape(), &[length])?;
    }
    lowerer.result(|body, index| {
        let terms = [load(body, &start), load(body, &step), body.position(index[0])];
        let [start, step, position] = terms.map(|it| body.convert(it, wide));
        let distance = body.binary(BinaryKind::Mul, position, step);
        body.binary(BinaryKind::Add, start, distance)
    })
}
