//! Fourier transforms and their windows.

use std::f64::consts::TAU;

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::Builder;
use crate::compose::fourier::Fourier;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("BlackmanWindow", 1, |b, node| cosine_window(b, node, &[0.42, -0.5, 0.08]))
        .with("output_datatype periodic"),
    op("DFT", 3, dft).with("axis inverse onesided"),
    op("HammingWindow", 1, hamming_window).with("alpha beta output_datatype periodic"),
    op("HannWindow", 1, |b, node| cosine_window(b, node, &[0.5, -0.5]))
        .with("output_datatype periodic"),
    op("MelWeightMatrix", 5, mel_weights).with("output_datatype"),
    op("STFT", 4, stft).with("onesided"),
];

/// A scalar input that is a size, as i64.
fn size(b: &mut Builder, input: Value) -> Value {
    let scalar = b.only_element(input);
    let scalar = b.cast(scalar, DType::I64);
    b.resolve(scalar)
}

fn hamming_window(b: &mut Builder, node: &Node) -> Result<Value> {
    let alpha = if node.opset < 29 { 25.0 / 46.0 } else { 0.54 };
    cosine_window(b, node, &[node.get_or("alpha", alpha)?, -node.get_or("beta", 1.0 - alpha)?])
}

/// The sum over `k` of `terms[k] * cos(k * angle)`, where the angle makes one turn.
fn cosine_window(b: &mut Builder, node: &Node, terms: &[f64]) -> Result<Value> {
    let length = size(b, node.input(0)?);
    let (positions, period) =
        (b.iota(length), b.sub(length, i64::from(!node.get_or("periodic", true)?)));
    let (positions, period) = (b.cast(positions, DType::F64), b.cast(period, DType::F64));
    let turns = b.div(positions, period);
    let mut window = b.value(terms[0], DType::F64);
    for (harmonic, &weight) in (1..).zip(&terms[1..]) {
        let angle = b.mul(turns, TAU * f64::from(harmonic));
        let wave = b.unary(UnaryKind::Cos, angle);
        let wave = b.mul(wave, weight);
        window = b.add(window, wave);
    }
    Ok(b.cast(window, node.dtype("output_datatype")?.unwrap_or(DType::F32)))
}

fn dft(b: &mut Builder, node: &Node) -> Result<Value> {
    let fourier = Fourier { inverse: node.flag("inverse")?, one_sided: node.flag("onesided")? };
    let axis = match node.optional(2) {
        Some(axis) => b.known_int(axis).ok_or_else(|| b.not_known("its axis"))?,
        None => node.get_or("axis", if node.opset < 20 { 1 } else { -2 })?,
    };
    let x = node.input(0)?;
    if b.axis(x, axis)? == b.rank(x)? - 1 {
        return Err(invalid("its axis is the last one, which holds the real and imaginary parts"));
    }
    let extent = b.extent(x, axis);
    let length = match node.optional(1) {
        Some(length) => size(b, length),
        None if fourier.inverse && fourier.one_sided => b.affine(extent, 2.0, -2.0),
        None => extent,
    };
    let signals = b.move_axis(x, axis, -2)?;
    let spectra = fourier.apply(b, signals, length)?;
    b.move_axis(spectra, -2, axis)
}

fn stft(b: &mut Builder, node: &Node) -> Result<Value> {
    let (signal, hop, window) = (node.input(0)?, size(b, node.input(1)?), node.optional(2));
    // PyTorch leaves out the axis of the real and imaginary parts.
    let signal = if b.known_rank(signal) == Some(2) { b.trailing_ones(signal, 1) } else { signal };
    let samples = b.extent(signal, 1);
    let length = match (node.optional(3), window) {
        (Some(length), _) => size(b, length),
        (None, Some(window)) => b.extent(window, 0),
        (None, None) => samples,
    };
    let slack = b.sub(samples, length);
    let hops = b.floor_div(slack, hop);
    let frames = b.add(hops, 1);
    let (frames, offsets) = (b.iota(frames), b.iota(length));
    let starts = b.mul(frames, hop);
    let starts = b.trailing_ones(starts, 1);
    let positions = b.add(starts, offsets);
    let mut frames = b.gather(signal, 1, positions);
    if let Some(window) = window {
        let window = b.trailing_ones(window, 1);
        frames = b.mul(frames, window);
    }
    Fourier { inverse: false, one_sided: node.get_or("onesided", true)? }.apply(b, frames, length)
}

/// Triangles over the bins of a spectrum, whose corners are evenly spaced on the mel scale.
fn mel_weights(b: &mut Builder, node: &Node) -> Result<Value> {
    const BREAK_HERTZ: f64 = 700.0;
    let [bands, length, rate, low, high] = node.first::<5>()?.map(|input| b.only_element(input));
    let [bands, length] = [bands, length].map(|count| {
        let count = b.cast(count, DType::I64);
        b.resolve(count)
    });
    let [low, high] = [low, high].map(|hertz| {
        let hertz = b.cast(hertz, DType::F64);
        let ratio = b.div(hertz, BREAK_HERTZ);
        b.unary(UnaryKind::Log1p, ratio)
    });
    let (count, points) = (b.add(bands, 2), b.add(length, 1));
    let corners = b.iota(count);
    let [corners, count, points, rate] =
        [corners, count, points, rate].map(|it| b.cast(it, DType::F64));
    let span = b.sub(high, low);
    let step = b.div(span, count);
    let rises = b.mul(corners, step);
    let pitches = b.add(low, rises);
    let ratios = b.unary(UnaryKind::Expm1, pitches);
    let hertz = b.mul(ratios, BREAK_HERTZ);
    let scaled = b.mul(hertz, points);
    let corners = b.floor_div(scaled, rate);

    let [left, peak, right] =
        [(0, -2), (1, -1), (2, i64::MAX)].map(|(start, end)| b.slice(corners, 0, start, end));
    let half = b.floor_div(length, 2);
    let bins = b.add(half, 1);
    let bins = b.iota(bins);
    let bins = b.cast(bins, DType::F64);
    let bins = b.trailing_ones(bins, 1);
    let [rising, falling] = [left, right].map(|foot| {
        let (distance, width) = (b.sub(bins, foot), b.sub(peak, foot));
        let share = b.div(distance, width);
        let is_flat = b.equal(width, 0);
        b.select(is_flat, 0, share)
    });
    let (is_before, is_peak) = (b.less(bins, peak), b.equal(bins, peak));
    let slopes = b.select(is_before, rising, falling);
    let slopes = b.max(slopes, 0);
    let weights = b.select(is_peak, 1, slopes);
    Ok(b.cast(weights, node.dtype("output_datatype")?.unwrap_or(DType::F32)))
}
