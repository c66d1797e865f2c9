//! Resizing and sampling.

use rt_dialects::graph::{ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, END, Over, extents};
use crate::compose::quantize::to_codes;
use crate::compose::resize::{Coordinates, Filter, Resize, Rounding, Target};
use crate::compose::sample::{Outside, sample_grid};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("AffineGrid", 2, affine_grid).with("align_corners"),
    op("GridSample", 2, grid_sample).with("align_corners mode padding_mode").in_f32(),
    op("Resize", 4, resize).with(
        "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside \
         extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
    ),
    op("Upsample", 2, upsample).with("mode scales"),
];

fn resize(b: &mut Builder, node: &Node) -> Result<Value> {
    if node.opset < 11 {
        return upsample(b, node);
    }
    let x = node.input(0)?;
    let axes = match node.get::<Vec<i64>>("axes")? {
        Some(axes) => axes.into_iter().map(|axis| b.axis(x, axis)).collect::<Result<_>>()?,
        None => Vec::from_iter(0..b.rank(x)?),
    };
    let [roi, scales, sizes] =
        [1, 2, 3].map(|index| node.optional(index).filter(|&input| !b.is_empty(input)));
    let targets = match (scales, sizes) {
        (Some(scales), None) => targets_by_scale(b, x, &axes, scales),
        (None, Some(sizes)) => targets_by_size(b, node, &axes, sizes)?,
        _ => return Err(invalid("it must have either scales or sizes")),
    };

    let roundings = [
        ("round_prefer_floor", Rounding::HalfDown),
        ("round_prefer_ceil", Rounding::HalfUp),
        ("floor", Rounding::Floor),
        ("ceil", Rounding::Ceil),
    ];
    let filters = [
        ("nearest", Filter::Nearest(node.choice("nearest_mode", &roundings)?)),
        ("linear", Filter::Linear),
        ("cubic", Filter::Cubic(node.get_or("cubic_coeff_a", -0.75)?)),
    ];
    let filter = node.choice("mode", &filters)?;
    let (antialias, exclude_outside) = (node.flag("antialias")?, node.flag("exclude_outside")?);
    let mut steps = Vec::new();
    for (index, target) in (0..).zip(targets) {
        let [start, end] = [0, 1].map(|side| match roi {
            Some(roi) => b.pick(roi, 0, index + side * axes.len() as i64),
            None => b.value(side, DType::F32),
        });
        let crop = Coordinates::Crop { start, end, fill: node.get_or("extrapolation_value", 0.0)? };
        let modes = [
            ("half_pixel", Coordinates::HalfPixel),
            ("half_pixel_symmetric", Coordinates::HalfPixelSymmetric),
            ("pytorch_half_pixel", Coordinates::PytorchHalfPixel),
            ("align_corners", Coordinates::AlignCorners),
            ("asymmetric", Coordinates::Asymmetric),
            ("tf_half_pixel_for_nn", Coordinates::Centers),
            ("tf_crop_and_resize", crop),
        ];
        let coordinates = node.choice("coordinate_transformation_mode", &modes)?;
        steps.push((Resize { filter, coordinates, antialias, exclude_outside }, target));
    }
    apply(b, x, &steps)
}

/// Upsample, and Resize in opset 10.
fn upsample(b: &mut Builder, node: &Node) -> Result<Value> {
    let x = node.input(0)?;
    let scales = match node.get::<Vec<f64>>("scales")? {
        Some(scales) => b.floats(&scales),
        None => node.input(1)?,
    };
    let is_linear =
        node.choice("mode", &[("nearest", false), ("linear", true), ("bilinear", true)])?;
    let axes = Vec::from_iter(0..b.rank(x)?);
    let mut steps = Vec::new();
    for target in targets_by_scale(b, x, &axes, scales) {
        // The standard is silent on rounding here; this is ONNX Runtime's.
        let scale = target.scale.and_then(|scale| b.known_float(scale));
        let rounding = match scale {
            Some(..1.0) => Rounding::Ceil,
            None if node.opset >= 10 && !is_linear => return Err(b.not_known("its scales")),
            _ => Rounding::Floor,
        };
        let filter = if is_linear { Filter::Linear } else { Filter::Nearest(rounding) };
        let coordinates = Coordinates::Asymmetric;
        steps.push((
            Resize { filter, coordinates, antialias: false, exclude_outside: false },
            target,
        ));
    }
    apply(b, x, &steps)
}

fn apply(b: &mut Builder, x: Value, steps: &[(Resize, Target)]) -> Result<Value> {
    let dtype = b.dtype(x);
    let mixes = steps.iter().any(|(resize, _)| !matches!(resize.filter, Filter::Nearest(_)));
    let is_wide = dtype == DType::F64 || (!dtype.is_float() && dtype.size() > 2);
    let mut y = if mixes { b.cast(x, if is_wide { DType::F64 } else { DType::F32 }) } else { x };
    // Along the last axis the taps are gathered one by one, so it gets the smallest tensor: after
    // the other axes where they shrink, and before them where they grow.
    let mut steps = steps.to_vec();
    steps.sort_by_cached_key(|(_, target)| {
        let extents = b.known_int(target.extent).zip(b.known_extent(x, target.axis));
        let shrinks = match target.scale.and_then(|scale| b.known_float(scale)) {
            Some(scale) => scale < 1.0,
            None => extents.is_some_and(|(to, from)| to < from),
        };
        if shrinks || !mixes { (0, target.axis) } else { (1, -target.axis) }
    });
    for (resize, target) in &steps {
        y = resize.apply(b, y, *target)?;
    }
    // ONNX Runtime rounds narrow codes, and truncates wide integers.
    if mixes && !dtype.is_float() && !is_wide {
        to_codes(b, y, None, dtype)
    } else {
        Ok(b.cast(y, dtype))
    }
}

fn targets_by_scale(b: &mut Builder, x: Value, axes: &[i64], scales: Value) -> Vec<Target> {
    let scales = b.resolve(scales);
    let scales = b.expect_extent(scales, 0, axes.len() as i64);
    let target = |(index, &axis): (i64, &i64)| {
        let (scale, extent) = (b.pick(scales, 0, index), b.extent(x, axis));
        Target { axis, extent: scaled_extent(b, extent, scale, 0.0), scale: Some(scale) }
    };
    (0..).zip(axes).map(target).collect()
}

fn targets_by_size(
    b: &mut Builder,
    node: &Node,
    axes: &[i64],
    sizes: Value,
) -> Result<Vec<Target>> {
    let (x, sizes) = (node.input(0)?, b.resolve(sizes));
    let sizes = b.expect_extent(sizes, 0, axes.len() as i64);
    let policies = [
        ("stretch", None),
        ("not_larger", Some(ReduceKind::Min)),
        ("not_smaller", Some(ReduceKind::Max)),
    ];
    let scale = node.choice("keep_aspect_ratio_policy", &policies)?.map(|kind| {
        let (shape, axes) = (b.shape(x), b.ints(axes));
        let extents = b.gather(shape, 0, axes);
        let (sizes, extents) = (b.cast(sizes, DType::F32), b.cast(extents, DType::F32));
        let ratios = b.div(sizes, extents);
        b.reduce(kind, ratios, Over::ALL, false)
    });
    let target = |(index, &axis): (i64, &i64)| {
        let extent = match scale {
            Some(scale) => {
                let extent = b.extent(x, axis);
                scaled_extent(b, extent, scale, 0.5)
            }
            None => b.pick(sizes, 0, index),
        };
        Target { axis, extent, scale }
    };
    Ok((0..).zip(axes).map(target).collect())
}

/// `floor(extent * scale + bias)`, in integers where it can be, so that inference can follow it.
fn scaled_extent(b: &mut Builder, extent: Value, scale: Value, bias: f64) -> Value {
    if let Some(scale) = b.known_float(scale).filter(|scale| bias == 0.0 && scale.abs() < 1e9) {
        let is_exact = |&denominator: &i64| (scale * denominator as f64).fract() == 0.0;
        if let Some(denominator) = (0..=8).map(|power| 1 << power).find(is_exact) {
            let product = b.mul(extent, (scale * denominator as f64) as i64);
            return b.floor_div(product, denominator);
        }
    }
    let extent = b.cast_like(extent, scale);
    let product = b.mul(extent, scale);
    let biased = b.affine(product, 1.0, bias);
    let floor = b.unary(UnaryKind::Floor, biased);
    let floor = b.cast(floor, DType::I64);
    b.resolve(floor)
}

fn grid_sample(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, grid] = node.first()?;
    let (linear, cubic) = (Filter::Linear, Filter::Cubic(-0.75));
    let nearest = Filter::Nearest(Rounding::HalfUp);
    let filters = [
        ("linear", linear),
        ("bilinear", linear),
        ("nearest", nearest),
        ("cubic", cubic),
        ("bicubic", cubic),
    ];
    let about_centers = node.flag("align_corners")?;
    let paddings = [
        ("zeros", Outside::Zero),
        ("border", Outside::Edge),
        ("reflection", Outside::Mirror { about_centers }),
    ];
    let (filter, outside) =
        (node.choice("mode", &filters)?, node.choice("padding_mode", &paddings)?);

    sample_grid(b, [x, grid], filter, outside, about_centers)
}

fn affine_grid(b: &mut Builder, node: &Node) -> Result<Value> {
    let (theta, size) = (node.input(0)?, b.resolve(node.input(1)?));
    let spatial = b.static_extent(size, 0, "the length of its size")? - 2;
    if !(2..=3).contains(&spatial) {
        return Err(invalid("its size must have 4 or 5 entries"));
    }
    let (wide, space) = (b.cast(theta, DType::F64), b.slice(size, 0, 2, END));
    let one = b.value(1, DType::F64);
    let mut coordinates = vec![b.broadcast(one, extents![space])];
    for axis in 0..spatial {
        let extent = b.pick(space, 0, axis);
        let (positions, gaps) = (b.iota(extent), b.sub(extent, 1));
        let doubled = b.mul(positions, 2);
        let (centered, span) = (
            b.sub(doubled, gaps),
            if node.flag("align_corners")? { b.max(gaps, 1) } else { extent },
        );
        let (centered, span) = (b.cast(centered, DType::F64), b.cast(span, DType::F64));
        let normal = b.div(centered, span);
        let normal = b.trailing_ones(normal, spatial - 1 - axis);
        coordinates.insert(0, b.broadcast(normal, extents![space]));
    }
    let points = b.stack(&coordinates, -1);
    let (points, transform) = (b.merge_axes(points, 0, spatial), b.transpose(wide, &[0, 2, 1]));
    let moved = b.matmul(points, transform);
    let grid = b.replace_axes(moved, 1, 1, extents![space]);
    Ok(b.cast_like(grid, theta))
}
