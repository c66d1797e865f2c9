//! The resizes that weigh all the pixels under a kernel, and cutting an image into patches.

use std::f64::consts::PI;

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Over};
use crate::compose::patches::Taps;
use crate::compose::resize::{Filter, read, within, without_weightless};
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("ExtractImagePatches", 1, patches).with("ksizes padding rates strides"),
    op("ResizeArea", 2, resize_area).with("align_corners"),
    op("ScaleAndTranslate", 4, scale_and_translate).with("antialias kernel_type"),
];

#[derive(Clone, Copy)]
enum Kernel {
    Box,
    Gaussian,
    KeysCubic,
    Lanczos(f64),
    MitchellCubic,
    Triangle,
}

impl Kernel {
    fn radius(self) -> f64 {
        match self {
            Self::Box | Self::Triangle => 1.0,
            Self::Gaussian => 1.5,
            Self::KeysCubic | Self::MitchellCubic => 2.0,
            Self::Lanczos(radius) => radius,
        }
    }

    /// `distance` is not negative.
    fn weight(self, b: &mut Builder, distance: Value) -> Value {
        let inside = match self {
            Self::Triangle => return Filter::Linear.weight(b, distance),
            Self::KeysCubic => return Filter::Cubic(-0.5).weight(b, distance),
            Self::Box => {
                let rest = b.sub(0.5, distance);
                let sides = b.unary(UnaryKind::Sign, rest);
                b.affine(sides, 0.5, 0.5)
            }
            Self::Gaussian => {
                let squares = b.mul(distance, distance);
                let exponents = b.mul(squares, -2);
                b.unary(UnaryKind::Exp, exponents)
            }
            Self::Lanczos(radius) => {
                let angle = b.mul(distance, PI);
                let [near, far] = [1.0, radius].map(|period| {
                    let angle = b.div(angle, period);
                    let sine = b.unary(UnaryKind::Sin, angle);
                    b.div(sine, angle)
                });
                let (is_centre, product) = (b.at_most(distance, 1e-3), b.mul(near, far));
                b.select(is_centre, 1, product)
            }
            Self::MitchellCubic => {
                let cubics = [
                    [7.0 / 6.0, -2.0, 0.0, 8.0 / 9.0],
                    [-7.0 / 18.0, 2.0, -10.0 / 3.0, 16.0 / 9.0],
                ];
                let [near, far] = cubics.map(|[first, rest @ ..]| {
                    rest.into_iter().fold(b.value(first, DType::F32), |sum, coefficient| {
                        let product = b.mul(sum, distance);
                        b.add(product, coefficient)
                    })
                });
                let is_near = b.less(distance, 1);
                b.select(is_near, near, far)
            }
        };
        let is_in_reach = b.less(distance, self.radius());
        b.select(is_in_reach, inside, 0)
    }
}

/// `0..count` as `f32`.
fn counted(b: &mut Builder, count: Value) -> Value {
    let numbers = b.iota(count);
    b.cast(numbers, DType::F32)
}

/// Tap by output: enough whole positions from each of `firsts` on to cover a `span`.
fn taps_from(b: &mut Builder, firsts: Value, span: Value) -> Value {
    let count = b.unary(UnaryKind::Ceil, span);
    let count = b.cast(count, DType::I64);
    let count = b.add(count, 1);
    let count = b.resolve(count);
    let offsets = counted(b, count);
    let offsets = b.trailing_ones(offsets, 1);
    b.add(firsts, offsets)
}

/// The sums along `axis` of the pixels at `taps`, times their `weights`.
fn mix(b: &mut Builder, x: Value, axis: i64, [taps, weights, last]: [Value; 3]) -> Result<Value> {
    let (values, weights) = (read(b, x, axis, taps, last), b.along(weights, axis, x)?);
    let values = without_weightless(b, values, weights);
    let weighted = b.mul(values, weights);
    Ok(b.sum(weighted, Over::Axes(&[axis]), false))
}

fn scale_and_translate(b: &mut Builder, node: &Node) -> Result<Value> {
    let kernels = [
        ("lanczos3", Kernel::Lanczos(3.0)),
        ("box", Kernel::Box),
        ("gaussian", Kernel::Gaussian),
        ("keyscubic", Kernel::KeysCubic),
        ("lanczos1", Kernel::Lanczos(1.0)),
        ("lanczos5", Kernel::Lanczos(5.0)),
        ("mitchellcubic", Kernel::MitchellCubic),
        ("triangle", Kernel::Triangle),
    ];
    let (kernel, sizes) = (node.choice("kernel_type", &kernels)?, node.sizes(b, 1)?);
    let mut image = b.cast(node.input(0)?, DType::F32);
    let is_positive = b.less(0, node.input(2)?);
    b.require(is_positive, "its scales to be above zero");
    for axis in [1, 2] {
        let [count, scale, shift] =
            [sizes, node.input(2)?, node.input(3)?].map(|pair| b.pick(pair, 0, axis - 1));
        let (step, outputs, extent) = (b.div(1, scale), counted(b, count), b.extent(image, axis));
        let (middles, extent) = (b.add(outputs, 0.5), b.cast(extent, DType::F32));
        let (scaled, moved) = (b.mul(middles, step), b.mul(step, shift));
        let centres = b.sub(scaled, moved);
        let stretch =
            if node.get_or("antialias", true)? { b.max(step, 1) } else { b.value(1, DType::F32) };

        let (reach, last) = (b.mul(stretch, kernel.radius()), b.sub(extent, 1));
        let (lows, span) = (b.sub(centres, reach), b.mul(reach, 2));
        let lows = b.sub(lows, 0.5);
        let (firsts, span) = (b.unary(UnaryKind::Ceil, lows), b.min(span, extent));
        let firsts = b.clamp(firsts, 0, last);
        let taps = taps_from(b, firsts, span);
        let (middles, squeeze) = (b.add(taps, 0.5), b.div(1, stretch));
        let offsets = b.sub(middles, centres);
        let offsets = b.mul(offsets, squeeze);
        let distances = b.unary(UnaryKind::Abs, offsets);
        let weights = kernel.weight(b, distances);

        // An output whose centre is outside the image is 0.
        let (is_pixel, is_shown) = (within(b, taps, last), within(b, centres, extent));
        let counts = b.and(is_pixel, is_shown);
        let weights = b.select(counts, weights, 0);
        let total = b.sum(weights, Over::Axes(&[0]), true);
        let is_blank = b.equal(total, 0);
        let total = b.select(is_blank, 1, total);
        let weights = b.div(weights, total);
        image = mix(b, image, axis, [taps, weights, last])?;
    }
    Ok(image)
}

fn resize_area(b: &mut Builder, node: &Node) -> Result<Value> {
    let (mut image, sizes) = (b.cast(node.input(0)?, DType::F32), node.sizes(b, 1)?);
    for axis in [1, 2] {
        let (count, extent) = (b.pick(sizes, 0, axis - 1), b.extent(image, axis));
        let [to, from] = [count, extent].map(|size| b.cast(size, DType::F32));
        let (last, mut step) = (b.sub(from, 1), b.div(from, to));
        if node.flag("align_corners")? {
            let (gaps, is_lone) = (b.sub(to, 1), b.equal(to, 1));
            let aligned = b.div(last, gaps);
            step = b.select(is_lone, step, aligned);
        }
        let outputs = counted(b, count);
        let nexts = b.add(outputs, 1);
        let (starts, ends) = (b.mul(outputs, step), b.mul(nexts, step));
        let firsts = b.unary(UnaryKind::Floor, starts);
        let taps = taps_from(b, firsts, step);
        let tap_ends = b.add(taps, 1);
        let (lows, highs) = (b.max(taps, starts), b.min(tap_ends, ends));
        let shared = b.sub(highs, lows);
        let shared = b.max(shared, 0);
        let weights = b.div(shared, step);
        image = mix(b, image, axis, [taps, weights, last])?;
    }
    Ok(image)
}

fn patches(b: &mut Builder, node: &Node) -> Result<Value> {
    let is_padded = node.choice("padding", &[("VALID", false), ("SAME", true)])?;
    let mut image = node.input(0)?;
    for axis in [2, 1] {
        let entry = |name: &str| match node.ints(name)?[..] {
            ref all @ [1, (1..), (1..), 1] => Ok(all[axis as usize]),
            _ => Err(invalid(format!("its `{name}` must be 1, two positive numbers and 1"))),
        };
        let taps =
            Taps { count: entry("ksizes")?, stride: entry("strides")?, dilation: entry("rates")? };
        if is_padded {
            image = taps.pad_same(b, image, axis, 0.0);
        }
        image = taps.unfold(b, image, axis);
    }
    let ordered = b.transpose(image, &[0, 1, 3, 2, 4, 5]);
    Ok(b.merge_axes(ordered, 3, 3))
}
