//! Spectra, and the [complex numbers](complex) in them.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, op};
use crate::builder::Builder;
use crate::compose::angle::atan2;
use crate::compose::complex;
use crate::compose::fourier::Fourier;
use crate::compose::patches::Taps;
use crate::compose::spectrogram::{Cepstrum, spectrogram};
use crate::graphdef::node::Node;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, unsupported};

const TYPES: &str = "Tcomplex Treal";
const DOUBLES: &str = "f64";

pub const OPERATORS: &[Operator] = &[
    op("Angle", 1, |b, node| parts(b, node, 0).map(|[real, imaginary]| atan2(b, [imaginary, real]))).with("Tout"),
    op("AudioSpectrogram", 1, |b, node| {
        let windows = Taps { count: node.require("window_size")?, stride: node.require("stride")?, dilation: 1 };
        spectrogram(b, node.input(0)?, windows, node.flag("magnitude_squared")?)
    })
    .with("magnitude_squared stride window_size"),
    op("Complex", 2, |b, node| {
        let parts = [single(b, node, 0)?, single(b, node, 1)?];
        Ok(joined(b, node, parts))
    })
    .with("Tout")
    .limits(DOUBLES),
    op("ComplexAbs", 1, |b, node| complex::magnitude(b, node.input(0)?)).with("Tout"),
    op("Conj", 1, |b, node| {
        let [real, imaginary] = parts(b, node, 0)?;
        let negated = b.unary(UnaryKind::Neg, imaginary);
        Ok(joined(b, node, [real, negated]))
    }),
    op("FFT", 1, |b, node| transform(b, node, false)).with(TYPES),
    op("IFFT", 1, |b, node| transform(b, node, true)).with(TYPES),
    op("IRFFT", 2, |b, node| {
        let (parts, length) = (parts(b, node, 0)?, length(b, node)?);
        let pairs = b.stack(&parts, -1);
        let signal = Fourier { inverse: true, one_sided: true }.apply(b, pairs, length)?;
        Ok(b.squeeze(signal, &[-1]))
    })
    .with(TYPES),
    op("Imag", 1, |b, node| Ok(parts(b, node, 0)?[1])).with("Tout"),
    op("Mfcc", 2, |b, node| {
        let cepstrum = Cepstrum {
            limits: [node.get_or("lower_frequency_limit", 20.0)?, node.get_or("upper_frequency_limit", 4000.0)?],
            bands: node.get_or("filterbank_channel_count", 40)?,
            coefficients: node.get_or("dct_coefficient_count", 13)?,
        };
        Ok(cepstrum.apply(b, node.input(0)?, node.input(1)?))
    })
    .with("dct_coefficient_count filterbank_channel_count lower_frequency_limit upper_frequency_limit"),
    op("RFFT", 2, |b, node| {
        let (signal, length) = (single(b, node, 0)?, length(b, node)?);
        let signal = b.trailing_ones(signal, 1);
        let pairs = Fourier { inverse: false, one_sided: true }.apply(b, signal, length)?;
        Ok(marked(node, complex::of_pairs(b, pairs)))
    })
    .with(TYPES)
    .limits(DOUBLES),
    op("RFFT2D", 2, |b, node| {
        let (signal, lengths) = (single(b, node, 0)?, node.sizes(b, 1)?);
        Ok(marked(node, complex::real_spectrum_2d(b, signal, lengths)?))
    })
    .with(TYPES)
    .limits(DOUBLES),
    op("Real", 1, |b, node| Ok(parts(b, node, 0)?[0])).with("Tout"),
];

/// The ops that only move elements.
const MOVING: &str = "ConcatV2 ExpandDims GatherV2 Pack Pad Reshape Slice Split Squeeze StridedSlice Tile Transpose Unpack";

/// The outputs of `node`, of which an input is complex.
pub fn on_complex(b: &mut Builder, node: &Node, operator: &Operator) -> Result<Vec<Value>> {
    let name = operator.name;
    if name == "Shape" || OPERATORS.iter().any(|own| own.name == name) {
        return operator.apply(b, node);
    }
    if MOVING.split(' ').any(|moving| moving == name) {
        return Ok(operator.apply(b, node)?.into_iter().map(|value| marked(node, value)).collect());
    }
    if !matches!(name, "Add" | "AddV2" | "Mul" | "Sub") {
        return Err(unsupported("it works on complex numbers"));
    }
    let ([x, y], [u, v]) = (parts(b, node, 0)?, parts(b, node, 1)?);
    let parts = match name {
        "Mul" => {
            let [xu, yv, xv, yu] =
                [(x, u), (y, v), (x, v), (y, u)].map(|(left, right)| b.mul(left, right));
            [b.sub(xu, yv), b.add(xv, yu)]
        }
        "Sub" => [b.sub(x, u), b.sub(y, v)],
        _ => [b.add(x, u), b.add(y, v)],
    };
    Ok(vec![joined(b, node, parts)])
}

/// The complex numbers whose real parts are `x`.
pub fn from_reals(b: &mut Builder, node: &Node, x: Value) -> Value {
    let parts = [b.cast(x, DType::F32), b.value(0, DType::F32)];
    joined(b, node, parts)
}

fn marked(node: &Node, value: Value) -> Value {
    node.scope.model.complex.borrow_mut().insert(value);
    value
}

fn joined(b: &mut Builder, node: &Node, parts: [Value; 2]) -> Value {
    marked(node, complex::join(b, parts))
}

fn parts(b: &mut Builder, node: &Node, index: usize) -> Result<[Value; 2]> {
    complex::parts(b, node.input(index)?)
}

/// Input `index`, which must be `f32`.
fn single(b: &Builder, node: &Node, index: usize) -> Result<Value> {
    match b.dtype(node.input(index)?) {
        DType::F32 => node.input(index),
        other => Err(unsupported(format!("it makes complex numbers of {other}"))),
    }
}

fn length(b: &mut Builder, node: &Node) -> Result<Value> {
    let lengths = node.sizes(b, 1)?;
    Ok(b.pick(lengths, 0, 0))
}

fn transform(b: &mut Builder, node: &Node, inverse: bool) -> Result<Value> {
    let (parts, length) = (parts(b, node, 0)?, b.extent(node.input(0)?, -1));
    let pairs = b.stack(&parts, -1);
    let pairs = Fourier { inverse, one_sided: false }.apply(b, pairs, length)?;
    Ok(marked(node, complex::of_pairs(b, pairs)))
}
