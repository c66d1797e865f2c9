//! Layer norm and RMS norm, and so instance and group norm too.

use rt_dialects::graph::{Binary, BinaryKind, Cast, Normalize, UnaryKind};
use rt_ir::{Module, Op, Value};
use rt_runtime::DType;

use super::algebra::base;
use super::reduction::Reduction;
use crate::subgraph::{binary, commuted, replace_subgraph, unary};
use rt_dialects::graph::known::{have_same_shape, number};

pub fn recognize(module: &mut Module, op: Op) -> Option<Value> {
    let result = module.result(op);
    let (factor, bias) = match module.view::<Binary>(op)?.kind {
        BinaryKind::Add => {
            distributed(module, result).map(|(factor, bias)| (factor, Some(bias)))?
        }
        _ => (factored(module, result)?, None),
    };
    let Factor { spread: Spread { over, center }, epsilon, gain } = factor;
    if !have_same_shape(module, over.input, result) {
        return None;
    }
    let (axes, ty) = (over.axes.iter().map(|&axis| axis as i64).collect(), module.ty(result));
    Some(replace_subgraph(module, op, |b| {
        let normal = b.value(Normalize { input: over.input, axes, epsilon, center });
        let steps = [(BinaryKind::Mul, gain), (BinaryKind::Add, bias)];
        steps.into_iter().fold(normal, |lhs, (kind, rhs)| {
            rhs.map_or(lhs, |rhs| b.value_typed(Binary { kind, lhs, rhs }, ty))
        })
    }))
}

/// `(x - mean) * factor`, or `x * factor` where the factor is not about the mean.
fn factored(module: &Module, result: Value) -> Option<Factor> {
    let fitting = |numerator, factor: Factor| {
        let Spread { over, center } = &factor.spread;
        let fits =
            if *center { centered(module, numerator)? == *over } else { numerator == over.input };
        if fits { Some(factor) } else { None }
    };
    match binary(module, BinaryKind::Div, result) {
        Some((numerator, deviation)) => {
            fitting(numerator, Factor::under_root(module, base(module, deviation, 0.5)?)?)
        }
        None => commuted(module, BinaryKind::Mul, result, |numerator, factor| {
            fitting(numerator, Factor::of(module, factor)?)
        }),
    }
}

/// TensorFlow's `x * factor + (bias - mean * factor)`. Gives the bias too.
fn distributed(module: &Module, result: Value) -> Option<(Factor, Value)> {
    commuted(module, BinaryKind::Add, result, |scaled, shift| {
        commuted(module, BinaryKind::Mul, scaled, |x, multiplier| {
            let factor = Factor::of(module, multiplier)?;
            let Spread { over, center } = &factor.spread;
            let other_side = |product| {
                commuted(module, BinaryKind::Mul, product, |a, b| (b == multiplier).then_some(a))
            };
            let (bias, mean) = match binary(module, BinaryKind::Sub, shift) {
                Some((bias, product)) => (bias, other_side(product)?),
                None => commuted(module, BinaryKind::Add, shift, |bias, product| {
                    Some((bias, unary(module, UnaryKind::Neg, other_side(product)?)?))
                })?,
            };
            if *center && over.input == x && Reduction::mean(module, mean)? == *over {
                Some((factor, bias))
            } else {
                None
            }
        })
    })
}

/// `gain / sqrt(spread + epsilon)`.
struct Factor {
    spread: Spread,
    epsilon: f64,
    gain: Option<Value>,
}

impl Factor {
    fn of(module: &Module, value: Value) -> Option<Factor> {
        let plain = |value| Factor::under_root(module, base(module, value, -0.5)?);
        let with_gain = |factor: Factor, gain| Factor { gain: Some(gain), ..factor };
        let product = |inverse, gain| Some(with_gain(plain(inverse)?, gain));
        plain(value).or_else(|| commuted(module, BinaryKind::Mul, value, product)).or_else(|| {
            let (gain, deviation) = binary(module, BinaryKind::Div, value)?;
            Some(with_gain(Factor::under_root(module, base(module, deviation, 0.5)?)?, gain))
        })
    }

    fn under_root(module: &Module, value: Value) -> Option<Factor> {
        let guarded = |spread, epsilon| Some((spread, number(module, epsilon)?));
        let (spread, epsilon) =
            commuted(module, BinaryKind::Add, value, guarded).unwrap_or((value, 0.0));
        Some(Factor { spread: Spread::of(module, spread)?, epsilon, gain: None })
    }
}

/// A variance if `center`, and else a mean square.
struct Spread {
    over: Reduction,
    center: bool,
}

impl Spread {
    fn of(module: &Module, value: Value) -> Option<Spread> {
        // torch-mlir computes the variance of f32 in f64.
        if let Some(narrowed) = module.producer::<Cast>(value) {
            let Spread { over, center } = Spread::of(module, narrowed.input)?;
            let input = module.producer::<Cast>(over.input)?.input;
            let is_detour = module.ty(over.input).dtype() == Some(DType::F64)
                && module.ty(input).element() == narrowed.to;
            return if is_detour {
                Some(Spread { over: Reduction { input, ..over }, center })
            } else {
                None
            };
        }
        let Some(square) = mean_square(module, value) else {
            // TensorFlow centres first, for accuracy. That changes no variance.
            let over = difference_of_moments(module, value)?;
            let shifted = centered(module, over.input).filter(|inner| inner.axes == over.axes);
            return Some(Spread { over: shifted.unwrap_or(over), center: true });
        };
        Some(match centered(module, square.input).filter(|over| over.axes == square.axes) {
            Some(over) => Spread { over, center: true },
            None => Spread { over: square, center: false },
        })
    }
}

/// `mean(x * x) - mean(x) * mean(x)`, which Flax and Keras also keep from rounding below zero.
fn difference_of_moments(module: &Module, value: Value) -> Option<Reduction> {
    let above_zero = |x, bound| (number(module, bound)? == 0.0).then_some(x);
    let value = commuted(module, BinaryKind::Max, value, above_zero).unwrap_or(value);
    let (second, first) = binary(module, BinaryKind::Sub, value)?;
    let over = Reduction::mean(module, base(module, first, 2.0)?)?;
    if mean_square(module, second)? == over { Some(over) } else { None }
}

/// `mean(x * x)`, as a reduction of `x`.
fn mean_square(module: &Module, value: Value) -> Option<Reduction> {
    let mean = Reduction::mean(module, value)?;
    let input = base(module, mean.input, 2.0)?;
    if have_same_shape(module, input, mean.input) {
        Some(Reduction { input, ..mean })
    } else {
        None
    }
}

/// `x - mean(x)`, as that mean.
fn centered(module: &Module, value: Value) -> Option<Reduction> {
    let (x, mean) = binary(module, BinaryKind::Sub, value)?;
    Reduction::mean(module, mean).filter(|mean| mean.input == x)
}
