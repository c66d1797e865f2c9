//! Sampling an image at positions that are computed at run time.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::indexing::Rows;
use super::resize::{Filter, within};
use crate::builder::{Builder, Over};
use crate::refusal::{Result, invalid};

/// What a position outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outside {
    Zero,
    Edge,
    /// The image mirrored about the centres of its edge pixels, or else about their outer borders.
    Mirror {
        about_centers: bool,
    },
}

/// Images whose channels come last, so that a sample reads neighbours.
#[derive(Clone, Copy)]
pub struct Pixels(Value);

impl Pixels {
    /// From batch by channel by space.
    pub fn of(b: &mut Builder, image: Value) -> Result<Pixels> {
        Ok(Pixels(b.move_axis(image, 1, -1)?))
    }
}

/// Samples `image` at one position for each spatial axis.
///
/// `batch` (i64) and `positions` (in pixels) broadcast to one shape. The result has that shape,
/// followed by the channels. `Filter::Nearest` rounds ties to even.
pub fn sample(
    b: &mut Builder,
    image: Pixels,
    batch: Value,
    positions: &[Value],
    filter: Filter,
    outside: Outside,
) -> Result<Value> {
    let terms = weighted_taps(b, image, batch, positions, filter, outside);
    Ok(b.sum(terms, Over::Axes(&Vec::from_iter(-1 - positions.len() as i64..-1)), false))
}

/// The terms that [`sample`] adds up. They have an axis for each spatial one, before the channels.
pub fn weighted_taps(
    b: &mut Builder,
    Pixels(image): Pixels,
    batch: Value,
    positions: &[Value],
    filter: Filter,
    outside: Outside,
) -> Value {
    let spatial = positions.len() as i64;
    let mut coordinates = vec![b.trailing_ones(batch, spatial)];
    let mut weight = b.value(1, b.dtype(image));
    let mut is_inside = b.value(1, DType::Bool);
    // Each spatial axis gets a trailing axis of its own that counts its taps.
    for (axis, &position) in (0..).zip(positions) {
        let extent = b.extent(image, axis + 1);
        let extent = b.cast_like(extent, position);
        let last = b.sub(extent, 1);
        let mut position = b.trailing_ones(position, spatial);
        if outside == Outside::Edge {
            // From there on every tap reads the edge, and an infinity would have no weights.
            let far = b.add(last, 2);
            position = b.clamp(position, -2, far);
        }
        let (taps, weights) = taps(b, position, filter, spatial - 1 - axis);
        if outside == Outside::Zero {
            let inside = within(b, taps, last);
            is_inside = b.and(is_inside, inside);
        }
        let weights = b.cast_like(weights, image);
        weight = b.mul(weight, weights);

        let taps = match outside {
            Outside::Mirror { about_centers } => mirror(b, taps, last, about_centers),
            Outside::Zero | Outside::Edge => taps,
        };
        // Clamping the integers too keeps a NaN position in range.
        let taps = b.clamp(taps, 0, last);
        let (taps, last) = (b.cast(taps, DType::I64), b.cast(last, DType::I64));
        coordinates.push(b.clamp(taps, 0, last));
    }
    let (values, weight) = (Rows::at(b, image, &coordinates).gather(b), b.trailing_ones(weight, 1));
    let mut weighted = b.mul(values, weight);
    if outside == Outside::Zero {
        // A tap outside has read the edge, and a weight of 0 would not hide a NaN there.
        let is_inside = b.trailing_ones(is_inside, 1);
        weighted = b.select(is_inside, weighted, 0);
    }
    weighted
}

/// Samples `x`, which is batch by channel by space, at the points of `grid`. Those run from -1 to 1,
/// between the centres of the edge pixels if `about_centers`, and else between their outer borders.
pub fn sample_grid(
    b: &mut Builder,
    [x, grid]: [Value; 2],
    filter: Filter,
    outside: Outside,
    about_centers: bool,
) -> Result<Value> {
    let spatial = b.rank(x)? - 2;
    if spatial < 1 || b.rank(grid)? != spatial + 2 {
        return Err(invalid("its input and its grid must have the same rank, of at least 3"));
    }
    let (grid, batch) = (b.widen(grid), b.extent(x, 0));
    let grid = b.expect_extent(grid, -1, spatial);
    let grid = b.expect_extent(grid, 0, batch);
    let mut positions = Vec::new();
    for axis in 0..spatial {
        // The grid lists the last axis first, and runs from -1 to 1.
        let (normal, extent) = (b.pick(grid, -1, spatial - 1 - axis), b.extent(x, axis + 2));
        let (fraction, extent) = (b.affine(normal, 0.5, 0.5), b.cast_like(extent, grid));
        let (shortening, shift) = if about_centers { (-1.0, 0.0) } else { (0.0, -0.5) };
        let span = b.affine(extent, 1.0, shortening);
        let position = b.mul(fraction, span);
        positions.push(b.affine(position, 1.0, shift));
    }
    let batch = b.positions(positions[0], 0)?;
    // Integers are mixed as floats, and cast at the end.
    let is_mixed = !b.dtype(x).is_float() && !matches!(filter, Filter::Nearest(_));
    let image = if is_mixed { b.cast(x, DType::F64) } else { x };
    let pixels = Pixels::of(b, image)?;
    let sampled = sample(b, pixels, batch, &positions, filter, outside)?;
    let sampled = b.cast_like(sampled, x);
    b.move_axis(sampled, -1, 1)
}

/// The whole positions near `position`, along the axis that has `axes_after` it, with their weights.
fn taps(b: &mut Builder, position: Value, filter: Filter, axes_after: i64) -> (Value, Value) {
    let offsets: &[i64] = match filter {
        Filter::Nearest(_) => {
            return (b.unary(UnaryKind::Round, position), b.value(1, b.dtype(position)));
        }
        Filter::Linear => &[0, 1],
        Filter::Cubic(_) => &[-1, 0, 1, 2],
    };
    let offsets = b.ints(offsets);
    let offsets = b.cast_like(offsets, position);
    let (offsets, base) =
        (b.trailing_ones(offsets, axes_after), b.unary(UnaryKind::Floor, position));
    let taps = b.add(base, offsets);
    // Far away the taps round to one number, and their weights must still add up to 1.
    let fraction = b.sub(position, base);
    let distance = b.sub(offsets, fraction);
    (taps, filter.weight(b, distance))
}

fn mirror(b: &mut Builder, position: Value, last: Value, about_centers: bool) -> Value {
    let margin = if about_centers { 0.0 } else { 0.5 };
    let span = b.affine(last, 1.0, 2.0 * margin);
    let period = b.mul(span, 2);
    let (period, from_start) = (b.max(period, 1), b.affine(position, 1.0, margin));
    let phase = b.modulo(from_start, period);
    let returning = b.sub(period, phase);
    let folded = b.min(phase, returning);
    b.affine(folded, 1.0, -margin)
}
