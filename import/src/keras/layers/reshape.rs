//! Layers that change a tensor's shape.

use rt_dialects::graph::{Flatten, Pad, PadMode};
use rt_ir::Value;

use super::{Kind, layer, spatial_axes};
use crate::builder::{Builder, END, Operand, extents};
use crate::compose::image::{Method, resize};
use crate::compose::resize::Coordinates;
use crate::keras::call::Call;
use crate::keras::config::read;
use crate::refusal::{Result, invalid, unsupported};

const METHODS: [(&str, Method); 3] =
    [("nearest", Method::Nearest), ("bilinear", Method::Bilinear), ("bicubic", Method::Bicubic)];
const OTHER_METHODS: &str = "Methods other than nearest, bilinear and bicubic";

pub const KINDS: &[Kind] = &[
    layer("CenterCrop", center_crop)
        .trains_by_default()
        .with("data_format height width")
        .limits("An image that is smaller than the crop"),
    layer("Cropping1D Cropping2D Cropping3D", crop).with("cropping data_format"),
    layer("Flatten", flatten).with("data_format"),
    layer("Permute", |b, call| {
        let perm = Vec::from_iter([0].into_iter().chain(call.config.require::<Vec<i64>>("dims")?));
        Ok(b.transpose(call.masked()?.value, &perm))
    })
    .with("dims"),
    layer("RepeatVector", |b, call| {
        let rows = b.unsqueeze(call.masked()?.value, &[1]);
        Ok(b.broadcast(rows, extents![call.config.counts("n", 1)?[0], 1]))
    })
    .with("n"),
    layer("Reshape", reshape).with("target_shape"),
    layer("Resizing", resizing)
        .trains_by_default()
        .with("data_format fill_mode fill_value height interpolation width")
        .limits("Keeping the aspect ratio; antialiasing; other methods, as for UpSampling"),
    layer("UpSampling1D UpSampling2D UpSampling3D", upsample)
        .with("data_format interpolation size")
        .limits(OTHER_METHODS),
    layer("ZeroPadding1D ZeroPadding2D ZeroPadding3D", pad).with("data_format padding"),
];

/// The amounts in `option` for before and after each of `count` axes.
fn margins(call: &Call, option: &str, count: usize) -> Result<Vec<[i64; 2]>> {
    let json = &call.config.0[option];
    let pair = |axis| {
        let json = if count == 1 || !json.is_array() { json } else { &json[axis] };
        match read::<Vec<i64>>(option, json)?.as_deref() {
            Some(&[both @ (0..)]) => Ok([both; 2]),
            Some(&[before @ (0..), after @ (0..)]) => Ok([before, after]),
            _ => Err(invalid(format!("its `{option}` must be a pair of amounts for each axis"))),
        }
    };
    (0..count).map(pair).collect()
}

fn pad(b: &mut Builder, call: &Call) -> Result<Value> {
    let (input, axes) = (call.masked()?.value, spatial_axes(call)?);
    let margins = margins(call, "padding", axes.len())?;
    let side = |side: usize| margins.iter().map(move |pair| pair[side]);
    let pads = b.ints(&Vec::from_iter(side(0).chain(side(1))));
    Ok(b.emit(Pad { input, pads, value: None, axes, mode: PadMode::Constant }))
}

fn crop(b: &mut Builder, call: &Call) -> Result<Value> {
    let (mut x, axes) = (call.masked()?.value, spatial_axes(call)?);
    for (&axis, [before, after]) in axes.iter().zip(margins(call, "cropping", axes.len())?) {
        x = b.slice(x, axis, before, if after == 0 { END } else { -after });
    }
    Ok(x)
}

fn center_crop(b: &mut Builder, call: &Call) -> Result<Value> {
    let mut x = call.input(b)?;
    for (axis, option) in spatial_axes(call)?.into_iter().zip(["height", "width"]) {
        let (extent, wanted) = (b.extent(x, axis), call.config.counts(option, 1)?[0]);
        if b.known_int(extent).is_some_and(|extent| extent < wanted) {
            return Err(unsupported("its image is smaller than the crop"));
        }
        let margin = b.sub(extent, wanted);
        let start = b.floor_div(margin, 2);
        let end = b.add(start, wanted);
        let cut = b.slice(x, axis, start, end);
        x = b.expect_extent(cut, axis, wanted);
    }
    Ok(x)
}

/// Channels come last in the result, wherever they were.
fn flatten(b: &mut Builder, call: &Call) -> Result<Value> {
    let mut input = call.masked()?.value;
    if !call.config.has_channels_last()? && b.rank(input)? > 1 {
        input = b.move_axis(input, 1, -1)?;
    }
    Ok(b.emit(Flatten { input, axis: 1 }))
}

fn reshape(b: &mut Builder, call: &Call) -> Result<Value> {
    let x = call.masked()?.value;
    let target = call.config.require::<Vec<i64>>("target_shape")?.into_iter().map(Operand::Int);
    let batch = b.extent(x, 0);
    Ok(b.reshape(x, &Vec::from_iter([batch.into()].into_iter().chain(target))))
}

fn resizing(b: &mut Builder, call: &Call) -> Result<Value> {
    let (mut x, method) = (call.input(b)?, call.config.choice("interpolation", &METHODS)?);
    for (axis, option) in spatial_axes(call)?.into_iter().zip(["height", "width"]) {
        let extent = b.value(call.config.counts(option, 1)?[0], rt_runtime::DType::I64);
        x = resize(b, x, (axis, extent), method, Coordinates::HalfPixel)?;
    }
    Ok(x)
}

fn upsample(b: &mut Builder, call: &Call) -> Result<Value> {
    let (mut x, axes) = (call.masked()?.value, spatial_axes(call)?);
    let method = call.config.choice("interpolation", &METHODS)?;
    for (&axis, times) in axes.iter().zip(call.config.counts("size", axes.len())?) {
        x = if method == Method::Nearest {
            b.repeat_each(x, axis, times)
        } else {
            let extent = b.extent(x, axis);
            let extent = b.mul(extent, times);
            resize(b, x, (axis, extent), method, Coordinates::HalfPixel)?
        };
    }
    Ok(x)
}
