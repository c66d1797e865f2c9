//! TensorFlow's image resizes.
//!
//! It rounds its scale to f32 first, which decides the pixel that is nearest, and it tabulates
//! its cubic. So those two filters follow its arithmetic, not the exact positions.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::resize::{Coordinates, Filter, Resize, Target, read, within};
use crate::builder::{Builder, Over};
use crate::refusal::Result;

/// The number of steps between two pixels in the table of the cubic.
const CUBIC_STEPS: i64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Nearest,
    Bilinear,
    Bicubic,
}

/// Resizes one `axis` of `x` to the i64 scalar `extent`. All methods but `Nearest` give f32.
///
/// `grid` is `Asymmetric`, `AlignCorners` or `HalfPixel`.
pub fn resize(
    b: &mut Builder,
    x: Value,
    (axis, extent): (i64, Value),
    method: Method,
    grid: Coordinates,
) -> Result<Value> {
    match method {
        Method::Nearest => Ok(nearest(b, x, axis, extent, grid)),
        Method::Bicubic => bicubic(b, x, axis, extent, grid),
        Method::Bilinear => {
            let (filter, x) = (Filter::Linear, b.cast(x, DType::F32));
            let resize =
                Resize { filter, coordinates: grid, antialias: false, exclude_outside: false };
            resize.apply(b, x, Target { axis, extent, scale: None })
        }
    }
}

fn nearest(b: &mut Builder, x: Value, axis: i64, extent: Value, grid: Coordinates) -> Value {
    // With a power of two the scale is exact, and each pixel just repeats.
    let from = b.extent(x, axis);
    for times in [2, 4, 8].into_iter().filter(|_| grid != Coordinates::AlignCorners) {
        let multiple = b.mul(from, times);
        if b.provably_equal(multiple, extent) {
            return b.repeat_each(x, axis, times);
        }
    }
    let (source, last) = scaled_positions(b, x, axis, extent, grid);
    let source = if grid == Coordinates::AlignCorners { b.add(source, 0.5) } else { source };
    let whole = b.unary(UnaryKind::Floor, source);
    read(b, x, axis, whole, last)
}

fn bicubic(
    b: &mut Builder,
    x: Value,
    axis: i64,
    extent: Value,
    grid: Coordinates,
) -> Result<Value> {
    let (x, is_centred) = (b.cast(x, DType::F32), grid == Coordinates::HalfPixel);
    let (source, last) = scaled_positions(b, x, axis, extent, grid);
    let source = if is_centred { b.sub(source, 0.5) } else { source };
    let base = b.unary(UnaryKind::Floor, source);
    let fraction = b.sub(source, base);
    let steps = b.mul(fraction, CUBIC_STEPS);
    let steps = b.unary(UnaryKind::Round, steps);
    let (fraction, offsets) = (b.div(steps, CUBIC_STEPS), b.floats(&[-1.0, 0.0, 1.0, 2.0]));
    let offsets = b.trailing_ones(offsets, 1);
    let (taps, distance) = (b.add(base, offsets), b.sub(offsets, fraction));
    let mut weights = Filter::Cubic(if is_centred { -0.5 } else { -0.75 }).weight(b, distance);
    if is_centred {
        let inside = within(b, taps, last);
        weights = b.select(inside, weights, 0);
        let total = b.sum(weights, Over::Axes(&[0]), true);
        weights = b.div(weights, total);
    }
    let (values, weights) = (read(b, x, axis, taps, last), b.along(weights, axis, x)?);
    let weighted = b.mul(values, weights);
    Ok(b.sum(weighted, Over::Axes(&[axis]), false))
}

/// Each output's position, or its centre for `HalfPixel`, times the scale; and the last input's.
fn scaled_positions(
    b: &mut Builder,
    x: Value,
    axis: i64,
    extent: Value,
    grid: Coordinates,
) -> (Value, Value) {
    let (from, outputs) = (b.extent(x, axis), b.iota(extent));
    let [from, to, outputs] = [from, extent, outputs].map(|value| b.cast(value, DType::F32));
    let last = b.sub(from, 1);
    let scale = if grid == Coordinates::AlignCorners {
        let gaps = b.sub(to, 1);
        let gaps = b.max(gaps, 1);
        b.div(last, gaps)
    } else {
        b.div(from, to)
    };
    let outputs = if grid == Coordinates::HalfPixel { b.add(outputs, 0.5) } else { outputs };
    (b.mul(outputs, scale), last)
}
