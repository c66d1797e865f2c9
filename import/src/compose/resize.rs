//! Resampling along one axis at a time, as a gather of taps and a weighted sum.
//!
//! The indices and weights depend only on extents, so they fold to tables when those are static.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use crate::builder::{Builder, Over};
use crate::refusal::Result;

#[derive(Clone, Copy, Debug)]
pub struct Resize {
    pub filter: Filter,
    pub coordinates: Coordinates,
    /// When shrinking, widen the filter so that every input element contributes.
    pub antialias: bool,
    /// Give taps outside the input no weight, where they would otherwise repeat its edge.
    pub exclude_outside: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filter {
    Nearest(Rounding),
    Linear,
    /// Keys' cubic, with its free coefficient.
    Cubic(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rounding {
    HalfDown,
    HalfUp,
    Floor,
    Ceil,
}

/// Where in the input an output position lies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coordinates {
    HalfPixel,
    /// Like `HalfPixel`, but centred when the scaled extent had to be rounded.
    HalfPixelSymmetric,
    /// Like `HalfPixel`, but a lone output reads position 0.
    PytorchHalfPixel,
    AlignCorners,
    Asymmetric,
    /// The centre of the output pixel, measured from the input's border.
    Centers,
    /// The outputs span `start` to `end`, scalar fractions of the input; those outside it are `fill`.
    Crop {
        start: Value,
        end: Value,
        fill: f64,
    },
}

/// The new extent of one axis.
#[derive(Clone, Copy, Debug)]
pub struct Target {
    /// Not negative.
    pub axis: i64,
    pub extent: Value,
    /// The factor that positions are scaled by, if it is not the ratio of the extents.
    pub scale: Option<Value>,
}

impl Resize {
    /// `x` must hold floats, unless the filter is `Nearest`.
    pub fn apply(&self, b: &mut Builder, x: Value, target: Target) -> Result<Value> {
        let axis = target.axis;
        match self.repetitions(b, x, target) {
            Some(1) => return Ok(x),
            Some(times) => return Ok(b.repeat_each(x, axis, times)),
            None => {}
        }
        if let (Filter::Nearest(rounding), None) = (self.filter, target.scale)
            && let Some((numerators, denominator)) = self.exact_positions(b, x, target)
        {
            let (nearest, extent) =
                (rounding.divide(b, numerators, denominator), b.extent(x, axis));
            let last = b.sub(extent, 1);
            return Ok(read(b, x, axis, nearest, last));
        }
        let dtype = if b.dtype(x) == DType::F64 { DType::F64 } else { DType::F32 };
        let extent = b.extent(x, axis);
        let (from, to) = (b.cast(extent, dtype), b.cast(target.extent, dtype));
        // As a fraction, so that a position which should be whole comes out whole.
        let scale = match target.scale {
            Some(scale) => (b.cast(scale, dtype), b.value(1, dtype)),
            None => (to, from),
        };
        let outputs = b.iota(target.extent);
        let outputs = b.cast(outputs, dtype);
        let source = self.source_positions(b, outputs, from, to, scale);
        let last = b.sub(from, 1);

        let resized = match self.filter {
            Filter::Nearest(rounding) => {
                let nearest = rounding.apply(b, source);
                read(b, x, axis, nearest, last)
            }
            Filter::Linear | Filter::Cubic(_) => {
                let (taps, weights) = self.taps(b, source, last, scale);
                let (mut values, weights) =
                    (read(b, x, axis, taps, last), b.along(weights, axis, x)?);
                if self.antialias || self.exclude_outside {
                    values = without_weightless(b, values, weights);
                }
                let weighted = b.mul(values, weights);
                b.sum(weighted, Over::Axes(&[axis]), false)
            }
        };
        let Coordinates::Crop { fill, .. } = self.coordinates else { return Ok(resized) };
        let inside = within(b, source, last);
        let inside = b.along(inside, axis, x)?;
        Ok(b.select(inside, resized, fill))
    }

    /// How often each element appears, if the resize only repeats elements.
    fn repetitions(&self, b: &mut Builder, x: Value, target: Target) -> Option<i64> {
        let extent = b.extent(x, target.axis);
        let times = match target.scale {
            Some(scale) => b.known_float(scale).filter(|s| s.fract() == 0.0 && *s >= 1.0)? as i64,
            None if b.provably_equal(extent, target.extent) => 1,
            None => return None,
        };
        let repeats = match (self.coordinates, self.filter) {
            (Coordinates::Asymmetric | Coordinates::Centers, Filter::Nearest(Rounding::Floor)) => {
                true
            }
            (Coordinates::Crop { .. }, _) => false,
            (Coordinates::HalfPixel, Filter::Nearest(Rounding::HalfDown | Rounding::HalfUp)) => {
                true
            }
            _ => times == 1,
        };
        if repeats { Some(times) } else { None }
    }

    /// Each output's position as a fraction of integers. On a long axis, floats pick a neighbour.
    fn exact_positions(&self, b: &mut Builder, x: Value, target: Target) -> Option<(Value, Value)> {
        let (from, to) = (b.extent(x, target.axis), b.max(target.extent, 1));
        let (outputs, halves) = (b.iota(target.extent), b.mul(to, 2));
        let centers = b.affine(outputs, 2.0, 1.0);
        let centers = b.mul(centers, from);
        let (half_pixels, gaps) = (b.sub(centers, to), b.sub(to, 1));
        Some(match self.coordinates {
            Coordinates::Asymmetric => (b.mul(outputs, from), to),
            Coordinates::Centers => (centers, halves),
            Coordinates::HalfPixel | Coordinates::HalfPixelSymmetric => (half_pixels, halves),
            Coordinates::PytorchHalfPixel => {
                let is_lone = b.equal(to, 1);
                (b.select(is_lone, 0, half_pixels), halves)
            }
            Coordinates::AlignCorners => {
                let last = b.sub(from, 1);
                (b.mul(outputs, last), b.max(gaps, 1))
            }
            Coordinates::Crop { .. } => return None,
        })
    }

    fn source_positions(
        &self,
        b: &mut Builder,
        outputs: Value,
        from: Value,
        to: Value,
        scale: (Value, Value),
    ) -> Value {
        let unscale = |b: &mut Builder, position: Value| {
            let stretched = b.mul(position, scale.1);
            b.div(stretched, scale.0)
        };
        let center = b.add(outputs, 0.5);
        let center = unscale(b, center);
        let half_pixel = b.sub(center, 0.5);
        let (last, gaps, is_lone) = (b.sub(from, 1), b.sub(to, 1), b.equal(to, 1));
        let gaps = b.max(gaps, 1);
        match self.coordinates {
            Coordinates::Asymmetric => unscale(b, outputs),
            Coordinates::Centers => center,
            Coordinates::HalfPixel => half_pixel,
            Coordinates::PytorchHalfPixel => b.select(is_lone, 0, half_pixel),
            Coordinates::HalfPixelSymmetric => {
                let covered = unscale(b, to);
                let slack = b.sub(from, covered);
                let margin = b.mul(slack, 0.5);
                b.add(half_pixel, margin)
            }
            Coordinates::AlignCorners => {
                let stretched = b.mul(outputs, last);
                b.div(stretched, gaps)
            }
            Coordinates::Crop { start, end, .. } => {
                let (start, end) = (b.cast_like(start, outputs), b.cast_like(end, outputs));
                let (width, progress) = (b.sub(end, start), b.div(outputs, gaps));
                let progress = b.select(is_lone, 0.5, progress);
                let travelled = b.mul(progress, width);
                let fraction = b.add(start, travelled);
                b.mul(fraction, last)
            }
        }
    }

    /// The input positions that each output mixes, and their weights: both are taps by outputs.
    fn taps(
        &self,
        b: &mut Builder,
        source: Value,
        last: Value,
        scale: (Value, Value),
    ) -> (Value, Value) {
        let support = if self.filter == Filter::Linear { 1 } else { 2 };
        let shrink = self.antialias.then(|| {
            let scale = b.div(scale.0, scale.1);
            b.min(scale, 1)
        });
        let radius = match shrink {
            Some(shrink) => {
                let reach = b.div(support, shrink);
                let reach = b.unary(UnaryKind::Ceil, reach);
                let reach = b.cast(reach, DType::I64);
                b.resolve(reach)
            }
            None => b.value(support, DType::I64),
        };
        let (count, first) = (b.mul(radius, 2), b.sub(1, radius));
        let offsets = b.iota(count);
        let offsets = b.add(offsets, first);
        let offsets = b.cast_like(offsets, source);
        let (offsets, base) = (b.trailing_ones(offsets, 1), b.unary(UnaryKind::Floor, source));
        let taps = b.add(base, offsets);

        let distance = b.sub(taps, source);
        let distance = shrink.map_or(distance, |shrink| b.mul(distance, shrink));
        let mut weights = self.filter.weight(b, distance);
        if self.exclude_outside {
            let inside = within(b, taps, last);
            weights = b.select(inside, weights, 0);
        }
        if self.exclude_outside || self.antialias {
            let total = b.sum(weights, Over::Axes(&[0]), true);
            weights = b.div(weights, total);
        }
        (taps, weights)
    }
}

impl Filter {
    /// The weight of a tap at a signed `distance` from the position that is sampled.
    pub fn weight(self, b: &mut Builder, distance: Value) -> Value {
        let d = b.unary(UnaryKind::Abs, distance);
        let Self::Cubic(a) = self else {
            let slope = b.sub(1, d);
            return b.max(slope, 0);
        };
        let mut cubic = |[c3, c2, c1, c0]: [f64; 4]| {
            [c1, c0].into_iter().fold(b.affine(d, c3, c2), |sum, coefficient| {
                let product = b.mul(sum, d);
                b.affine(product, 1.0, coefficient)
            })
        };
        let near = cubic([a + 2.0, -a - 3.0, 0.0, 1.0]);
        let far = cubic([a, -5.0 * a, 8.0 * a, -4.0 * a]);
        let (is_near, is_in_reach) = (b.less(d, 1), b.less(d, 2));
        let far = b.select(is_in_reach, far, 0);
        b.select(is_near, near, far)
    }
}

impl Rounding {
    fn apply(self, b: &mut Builder, position: Value) -> Value {
        let (shift, round) = match self {
            Self::HalfDown => (-0.5, UnaryKind::Ceil),
            Self::HalfUp => (0.5, UnaryKind::Floor),
            Self::Floor => (0.0, UnaryKind::Floor),
            Self::Ceil => (0.0, UnaryKind::Ceil),
        };
        let shifted = b.affine(position, 1.0, shift);
        b.unary(round, shifted)
    }

    /// The rounded quotient of integers. `denominator` is positive.
    fn divide(self, b: &mut Builder, numerator: Value, denominator: Value) -> Value {
        let (times, less) = match self {
            Self::HalfDown => (1.0, 1.0),
            Self::HalfUp => (1.0, 0.0),
            Self::Floor => (0.0, 0.0),
            Self::Ceil => (2.0, 1.0),
        };
        let shift = b.affine(denominator, times, -less);
        let [numerator, denominator] = [numerator, denominator].map(|it| b.mul(it, 2));
        let shifted = b.add(numerator, shift);
        b.floor_div(shifted, denominator)
    }
}

/// `values`, with zeros for the taps that are not part of a filter. Their weight of 0 would not hide
/// an infinity or a NaN.
pub fn without_weightless(b: &mut Builder, values: Value, weights: Value) -> Value {
    let is_weightless = b.equal(weights, 0);
    b.select(is_weightless, 0, values)
}

/// Whether each of `positions` is in `0..=last`.
pub fn within(b: &mut Builder, positions: Value, last: Value) -> Value {
    let (after_first, before_last) = (b.at_most(0, positions), b.at_most(positions, last));
    b.and(after_first, before_last)
}

/// Gathers whole-numbered `positions`; those outside `0..=last` read the nearest edge.
pub fn read(b: &mut Builder, x: Value, axis: i64, positions: Value, last: Value) -> Value {
    let clamped = b.clamp(positions, 0, last);
    let indices = b.cast(clamped, DType::I64);
    b.gather(x, axis, indices)
}
