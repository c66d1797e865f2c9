//! Normalisations whose statistics come from the input itself.

use rt_dialects::graph::{Normalize, ReduceKind, UnaryKind};
use rt_ir::Value;

use crate::builder::{Builder, Over};

/// An input's mean and biased variance, with the reduced axes kept.
pub struct Moments {
    pub mean: Value,
    pub variance: Value,
    /// The input less its mean.
    pub centered: Value,
}

impl Moments {
    pub fn of(b: &mut Builder, x: Value, over: Over) -> Self {
        let mean = b.reduce(ReduceKind::Mean, x, over, true);
        // The mean of equal elements may be off in its last digit, which would pass for a deviation.
        let roughly_centered = b.sub(x, mean);
        let error = b.reduce(ReduceKind::Mean, roughly_centered, over, true);
        let centered = b.sub(roughly_centered, error);
        Self { mean, variance: mean_square(b, centered, over), centered }
    }

    pub fn inverse_deviation(&self, b: &mut Builder, epsilon: f64) -> Value {
        inverse_root(b, self.variance, epsilon)
    }
}

/// `(x - mean) / sqrt(variance + epsilon)`
pub fn standardize(b: &mut Builder, x: Value, over: Over, epsilon: f64) -> Value {
    if let Some(axes) = listed_axes(b, x, over) {
        return b.emit(Normalize { input: x, axes, epsilon, center: true });
    }
    let moments = Moments::of(b, x, over);
    let factor = moments.inverse_deviation(b, epsilon);
    b.mul(moments.centered, factor)
}

/// `x / sqrt(mean(x * x) + epsilon)`
pub fn rms(b: &mut Builder, x: Value, over: Over, epsilon: f64) -> Value {
    let power = mean_square(b, x, over);
    let factor = inverse_root(b, power, epsilon);
    b.mul(x, factor)
}

/// The largest element, with axes kept, or 0 where that is not finite: the amount to subtract
/// before `exp` so that it cannot overflow.
pub fn finite_peak(b: &mut Builder, x: Value, over: Over) -> Value {
    let peak = b.reduce(ReduceKind::Max, x, over, true);
    let magnitude = b.unary(UnaryKind::Abs, peak);
    let is_finite = b.less(magnitude, f64::INFINITY);
    b.select(is_finite, peak, 0)
}

/// The axes of `x` that `over` means, if they can be listed and there are any.
fn listed_axes(b: &Builder, x: Value, over: Over) -> Option<Vec<i64>> {
    let axes = match over {
        Over::Axes(axes) => axes.to_vec(),
        Over::AllBut(kept) => {
            let kept: Vec<i64> =
                kept.iter().map(|&it| b.axis(x, it).ok()).collect::<Option<_>>()?;
            (0..b.known_rank(x)?).filter(|axis| !kept.contains(axis)).collect()
        }
    };
    if axes.is_empty() { None } else { Some(axes) }
}

fn mean_square(b: &mut Builder, x: Value, over: Over) -> Value {
    let square = b.mul(x, x);
    b.reduce(ReduceKind::Mean, square, over, true)
}

fn inverse_root(b: &mut Builder, x: Value, epsilon: f64) -> Value {
    let guarded = b.add(x, epsilon);
    let root = b.unary(UnaryKind::Sqrt, guarded);
    b.div(1, root)
}
