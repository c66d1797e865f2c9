//! The fast Fourier transform, for any length.
//!
//! A length that is a small number times a power of two is transformed by [`stockham`]. Any other,
//! and a symbolic one, goes by Bluestein's identity `2jk = j^2 + k^2 - (k - j)^2`. With the chirp
//! `c[j] = exp(-pi i j^2 / n)`, that makes the transform a convolution:
//!
//! ```text
//! X[k] = c[k] * sum over j of (x[j] * c[j]) * conj(c[k - j])
//! ```
//!
//! which three transforms of a longer, convenient length compute.

mod complex;
mod stockham;

use rt_dialects::graph::{BinaryKind, CompareKind, Fourier};
use rt_dialects::tloop::{Bound, ReduceKind};
use rt_ir::{Expr, Result, Type, Value};
use rt_runtime::DType;

use self::complex::Complex;
use self::stockham::{MIN_RADIX, Plan};
use super::lowerer::Lowerer;
use super::scalars::{Number, Scalars};
use crate::MAX_ELEMENTS;
use crate::nests::{Body, fold_if_constant};

/// A larger table is computed in each run, so that it neither slows compiling nor swells the code.
const MAX_FOLDED_ELEMENTS: usize = 1 << 19;

pub fn fourier(lowerer: &mut Lowerer, op: Fourier) -> Result<Value> {
    let (shape, ty) = (lowerer.shape(op.input), lowerer.result_type());
    let length = shape[shape.len() - 2];
    let dtype = Number::working_type(lowerer.dtype(op.input));
    lowerer.require_sizes(lowerer.result_shape())?;
    match length.as_constant().and_then(Plan::factors) {
        Some((radix, stages)) => {
            let plan = Plan::new(lowerer, length, radix, stages.into(), dtype)?;
            Ok(plan.transform(lowerer, op.input, ty))
        }
        None => bluestein(lowerer, op.input, dtype),
    }
}

fn bluestein(lowerer: &mut Lowerer, input: Value, dtype: DType) -> Result<Value> {
    let (batch, &[length, _]) = lowerer.shape(input).split_last_chunk().expect("it was inferred");
    let (size, stages) = padded_size(lowerer, length);
    let plan = Plan::new(lowerer, size, MIN_RADIX, stages, dtype)?;
    let signals =
        |batch: &[Expr], length| Type::tensor([batch, &[length, 2.into()]].concat(), dtype.into());
    let (padded, one_padded) = (signals(batch, size), signals(&[], size));

    // A one-sided transform of no samples still has a bin.
    let chirp = complex_tensor(lowerer, signals(&[], length + 1), |body, index| {
        let (position, period) = (body.position(index[0]), body.position((length * 2).maximum(1)));
        let square = body.binary(BinaryKind::Mul, position, position);
        let steps = body.binary(BinaryKind::Rem, square, period);
        Complex::root(body, steps, period)
    });
    let chirp = table(lowerer, chirp)?;
    let filter = complex_tensor(lowerer, one_padded, |body, index| {
        let distance = index[0].minimum(size - index[0]);
        zero_from(body, distance, length, dtype, |body| {
            Complex::load(body, chirp, &[distance]).conjugate(body)
        })
    });
    let filter = table(lowerer, filter)?;
    let filter = plan.transform(lowerer, filter, one_padded);
    let filter = table(lowerer, filter)?;

    let position = |index: &[Expr]| [index[batch.len()]];
    let chirped = complex_tensor(lowerer, padded, |body, index| {
        zero_from(body, index[batch.len()], length, dtype, |body| {
            let factor = Complex::load(body, chirp, &position(index));
            Complex::load(body, input, index).times(body, factor)
        })
    });
    let spectra = plan.transform(lowerer, chirped, padded);
    // The inverse transform is the conjugate of the forward transform of the conjugate.
    let products = complex_tensor(lowerer, padded, |body, index| {
        let factor = Complex::load(body, filter, &position(index));
        Complex::load(body, spectra, index).times(body, factor).conjugate(body)
    });
    let bins = lowerer.result_shape()[batch.len()];
    let sums = plan.transform(lowerer, products, signals(batch, bins));
    Ok(complex_tensor(lowerer, lowerer.result_type(), |body, index| {
        let factor = Complex::load(body, chirp, &position(index));
        let scaled = Complex::load(body, sums, index).conjugate(body).times(body, factor);
        scaled.divided_by(body, size)
    }))
}

/// The least [`MIN_RADIX`] times a power of two that holds a convolution of two signals of
/// `length`, and that power.
fn padded_size(lowerer: &mut Lowerer, length: Expr) -> (Expr, Expr) {
    let blocks = (length * 2).ceil_div(MIN_RADIX);
    if let Some(blocks) = blocks.as_constant() {
        let power = (blocks as u64).next_power_of_two();
        return ((MIN_RADIX * power as i64).into(), i64::from(power.ilog2()).into());
    }
    let power_of_two = |body: &mut Body, exponent: Expr| {
        let (one, exponent) = (body.integer(1, DType::I64), body.position(exponent));
        body.binary(BinaryKind::Shl, one, exponent)
    };
    let stages = lowerer.bind_new(|body| {
        body.fold(ReduceKind::Add, &[i64::from(MAX_ELEMENTS.ilog2()).into()], |body, exponent| {
            let (power, blocks) = (power_of_two(body, exponent[0]), body.position(blocks));
            let is_short = body.compare(CompareKind::Lt, power, blocks);
            body.convert(is_short, DType::I64)
        })
    });
    (lowerer.bind_new(|body| power_of_two(body, stages)) * MIN_RADIX, stages)
}

/// A tensor of type `ty`, whose last axis has the parts of what `element` builds.
fn complex_tensor(
    lowerer: &mut Lowerer,
    ty: Type,
    element: impl FnOnce(&mut Body, &[Expr]) -> Complex,
) -> Value {
    let (_, extents) = ty.shape().and_then(<[_]>::split_last).expect("it has an axis of parts");
    lowerer.written(ty.into(), extents, |body, index, output| {
        element(body, index).store(body, output, |part| [index, &[part]].concat());
    })
}

/// What `inside` builds if `position` is below `end`, and zero from there on.
fn zero_from(
    body: &mut Body,
    position: Expr,
    end: Expr,
    dtype: DType,
    inside: impl FnOnce(&mut Body) -> Complex,
) -> Complex {
    let zero = body.float(0.0, dtype);
    let parts = body.guard(&[Bound { index: position, extent: end }], &[zero.value; 2], |body| {
        let Complex { real, imaginary } = inside(body);
        vec![real.value, imaginary.value]
    });
    Complex {
        real: Number { value: parts[0], dtype },
        imaginary: Number { value: parts[1], dtype },
    }
}

/// The result of a new nest, as a constant if it is small and depends on no run.
fn table(lowerer: &mut Lowerer, tensor: Value) -> Result<Value> {
    let shape = lowerer.module.ty(tensor).static_shape();
    if shape.is_none_or(|shape| shape.iter().product::<usize>() > MAX_FOLDED_ELEMENTS) {
        return Ok(tensor);
    }
    let op = lowerer.module.defining_op(tensor).expect("a nest makes it");
    fold_if_constant(lowerer.module, op)
}
