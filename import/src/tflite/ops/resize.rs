//! Resizing images.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::Builder;
use crate::compose::image::{self, Method};
use crate::compose::resize::Coordinates;
use crate::node::Inputs;
use crate::refusal::{Result, unsupported};
use crate::tflite::node::Node;
use crate::tflite::quantized::round_away;

const BOTH: &str = "`align_corners` with `half_pixel_centers`";

pub const OPERATORS: &[Operator] = &[
    op("RESIZE_BILINEAR", bilinear)
        .with("new_height new_width align_corners half_pixel_centers")
        .limits(BOTH)
        .exact(),
    op("RESIZE_NEAREST_NEIGHBOR", |b, node| resize(b, node, Method::Nearest))
        .with("align_corners half_pixel_centers")
        .limits(BOTH)
        .exact(),
];

/// One pixel, in the fixed point in which signed codes are resized.
const PIXEL: i64 = 1 << 10;

fn grid(node: &Node) -> Result<Coordinates> {
    Ok(match (node.flag("align_corners")?, node.flag("half_pixel_centers")?) {
        (false, false) => Coordinates::Asymmetric,
        (true, false) => Coordinates::AlignCorners,
        (false, true) => Coordinates::HalfPixel,
        (true, true) => return Err(unsupported(format!("it has {BOTH}"))),
    })
}

/// Each spatial axis, with its new extent.
fn targets(b: &mut Builder, node: &Node) -> Result<[(i64, Value); 2]> {
    let size = node.sizes(b, 1)?;
    Ok([1, 2].map(|axis| (axis, b.pick(size, 0, axis - 1))))
}

fn resize(b: &mut Builder, node: &Node, method: Method) -> Result<Value> {
    let (grid, x) = (grid(node)?, node.input(0)?);
    targets(b, node)?.into_iter().try_fold(x, |x, target| image::resize(b, x, target, method, grid))
}

fn bilinear(b: &mut Builder, node: &Node) -> Result<Value> {
    let dtype = b.dtype(node.input(0)?);
    if !matches!(dtype, DType::I8 | DType::I16) {
        let y = resize(b, node, Method::Bilinear)?;
        let y = if dtype.is_float() { y } else { round_away(b, y) };
        return Ok(b.cast(y, dtype));
    }
    let mut y = b.cast(node.input(0)?, if dtype == DType::I8 { DType::I32 } else { DType::I64 });
    for target in targets(b, node)? {
        y = blend_codes(b, y, target, grid(node)?)?;
    }
    let sign = b.unary(UnaryKind::Sign, y);
    let half = b.mul(sign, PIXEL * PIXEL / 2);
    let nudged = b.add(y, half);
    let rounded = b.div(nudged, PIXEL * PIXEL);
    Ok(b.cast(rounded, dtype))
}

/// Resizes one axis of integers, with weights that add up to [`PIXEL`].
fn blend_codes(
    b: &mut Builder,
    x: Value,
    (axis, to): (i64, Value),
    grid: Coordinates,
) -> Result<Value> {
    let from = b.extent(x, axis);
    let last = b.sub(from, 1);
    let (length, parts) =
        if grid == Coordinates::AlignCorners { (last, b.sub(to, 1)) } else { (from, to) };
    let (length, half) = (b.mul(length, PIXEL), b.div(parts, 2));
    let (length, outputs) = (b.add(length, half), b.iota(to));
    let step = b.div(length, parts);
    let mut source = b.mul(outputs, step);
    if grid == Coordinates::HalfPixel {
        let half = b.div(step, 2);
        let offset = b.sub(half, PIXEL / 2);
        source = b.add(source, offset);
    }
    let (below, ahead) = (b.div(source, PIXEL), b.add(source, PIXEL - 1));
    let (passed, above) = (b.mul(below, PIXEL), b.div(ahead, PIXEL));
    let fraction = b.sub(source, passed);
    let fraction = b.cast_like(fraction, x);
    let weight = b.along(fraction, axis, x)?;
    let [near, far] =
        [(below, b.sub(PIXEL, weight)), (above, weight)].map(|(positions, weight)| {
            let positions = b.clamp(positions, 0, last);
            let pixels = b.gather(x, axis, positions);
            b.mul(pixels, weight)
        });
    Ok(b.add(near, far))
}
