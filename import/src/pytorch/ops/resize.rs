//! Resizing and sampling images.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::{Builder, Operand};
use crate::compose::resize::{Coordinates, Filter, Resize, Rounding, Target, read};
use crate::compose::sample::{Outside, sample_grid};
use crate::pytorch::node::{Node, convert};
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op("grid_sampler grid_sampler_2d grid_sampler_3d", grid_sampler),
    op("upsample_bicubic2d", |b, n| interpolate(b, n, Filter::Cubic(-0.75), false)),
    op("_upsample_bicubic2d_aa", |b, n| interpolate(b, n, Filter::Cubic(-0.5), true)),
    op("_upsample_bilinear2d_aa", |b, n| interpolate(b, n, Filter::Linear, true)),
    op("upsample_linear1d upsample_bilinear2d upsample_trilinear3d", |b, n| {
        interpolate(b, n, Filter::Linear, false)
    }),
    op("upsample_nearest1d upsample_nearest2d upsample_nearest3d", |b, n| nearest(b, n, 0.0)),
    op("_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d", |b, n| {
        nearest(b, n, 0.5)
    }),
];

/// The new extent of each spatial axis, and the factor that was given for it.
fn targets(b: &mut Builder, n: &Node) -> Result<Vec<(Value, Option<Operand>)>> {
    let (x, sizes) = (n.x()?, n.sizes("output_size"));
    let spatial = (b.rank(x)? - 2).clamp(0, 3) as usize;
    let names = if spatial == 1 {
        &["scales"][..]
    } else {
        &["scales_d", "scales_h", "scales_w"][3 - spatial..]
    };
    let mut targets = Vec::new();
    for (position, name) in names.iter().enumerate() {
        let factor = n.sizes("scale_factors").get(position).copied().or(n.operand(name));
        let old = b.extent(x, position as i64 + 2);
        let extent = match (sizes.get(position), factor) {
            (Some(&size), _) => b.value(size, DType::I64),
            // Inference follows a product of integers, and not one of floats.
            (None, Some(Operand::Float(factor)))
                if (factor * 1024.0).fract() == 0.0 && factor < 1e6 =>
            {
                let scaled = b.mul(old, (factor * 1024.0) as i64);
                b.floor_div(scaled, 1024)
            }
            (None, Some(factor)) => {
                let (old, factor) = (b.cast(old, DType::F64), convert(b, factor, DType::F64));
                let scaled = b.mul(old, factor);
                let scaled = b.cast(scaled, DType::I64);
                b.resolve(scaled)
            }
            (None, None) => return Err(invalid("it has neither sizes nor factors")),
        };
        targets.push((extent, factor));
    }
    Ok(targets)
}

fn interpolate(b: &mut Builder, n: &Node, filter: Filter, antialias: bool) -> Result<Value> {
    let aligns = n.flag("align_corners", false)?;
    if aligns && antialias {
        return Err(unsupported("it has both `antialias` and `align_corners`"));
    }
    let coordinates = if aligns { Coordinates::AlignCorners } else { Coordinates::HalfPixel };
    let resize = Resize { filter, coordinates, antialias, exclude_outside: antialias };
    let is_float = n.dtype().is_float();
    let mut x = if is_float { b.widen(n.x()?) } else { b.cast(n.x()?, DType::F32) };
    for (axis, (extent, factor)) in (2..).zip(targets(b, n)?) {
        let scale = factor.filter(|_| !aligns).map(|factor| convert(b, factor, DType::F32));
        x = resize.apply(b, x, Target { axis, extent, scale })?;
    }
    if is_float {
        return Ok(x);
    }
    let rounded = b.unary(UnaryKind::Round, x);
    Ok(b.clamp(rounded, 0, 255))
}

/// PyTorch finds the source of a position in f32, and that rounding decides some.
fn nearest(b: &mut Builder, n: &Node, shift: f64) -> Result<Value> {
    let mut x = n.x()?;
    for (axis, (extent, factor)) in (2..).zip(targets(b, n)?) {
        if let Some(Operand::Float(times @ (2.0 | 4.0 | 8.0))) = factor
            && !n.has("output_size")
        {
            x = b.repeat_each(x, axis, times as i64);
            continue;
        }
        let old = b.extent(x, axis);
        let step = match factor {
            Some(factor) => {
                let factor = convert(b, factor, DType::F64);
                let step = b.div(1, factor);
                b.cast(step, DType::F32)
            }
            None => {
                let (old, new) = (b.cast(old, DType::F32), b.cast(extent, DType::F32));
                b.div(old, new)
            }
        };
        let (positions, last) = (b.iota(extent), b.sub(old, 1));
        let positions = b.cast(positions, DType::F32);
        let positions = b.affine(positions, 1.0, shift);
        let sources = b.mul(positions, step);
        let sources = b.cast(sources, DType::I64);
        x = read(b, x, axis, sources, last);
    }
    Ok(x)
}

fn grid_sampler(b: &mut Builder, n: &Node) -> Result<Value> {
    let about_centers = n.flag("align_corners", false)?;
    let filter = match n.int("interpolation_mode", 0)? {
        0 => Filter::Linear,
        1 => Filter::Nearest(Rounding::HalfUp),
        _ => Filter::Cubic(-0.75),
    };
    let outside = match n.int("padding_mode", 0)? {
        0 => Outside::Zero,
        1 => Outside::Edge,
        _ => Outside::Mirror { about_centers },
    };
    sample_grid(b, [n.x()?, n.tensor("grid")?], filter, outside, about_centers)
}
