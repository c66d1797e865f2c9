//! The audio features of TensorFlow's keyword spotters.

use std::f64::consts::{PI, TAU};

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::fourier::Fourier;
use super::patches::Taps;
use crate::builder::{Builder, Operand, Over};
use crate::refusal::{Result, invalid};

/// The magnitudes, or their squares, in Hann windows over `audio`, which is sample by channel. The
/// result is channel by window by bin.
pub fn spectrogram(
    b: &mut Builder,
    audio: Value,
    windows: Taps,
    is_squared: bool,
) -> Result<Value> {
    if windows.count < 2 || windows.stride < 1 {
        return Err(invalid("its window must have two samples, and its stride one"));
    }
    let (channels, positions) = (b.transpose(audio, &[1, 0]), b.iota(windows.count));
    let (channels, positions) = (b.cast(channels, DType::F64), b.cast(positions, DType::F64));
    let angles = b.mul(positions, TAU / windows.count as f64);
    let cosines = b.unary(UnaryKind::Cos, angles);
    let (frames, hann) = (windows.unfold(b, channels, 1), b.affine(cosines, -0.5, 0.5));
    let frames = b.mul(frames, hann);
    let (frames, length) = (b.trailing_ones(frames, 1), (windows.count as u64).next_power_of_two());
    let length = b.value(length as i64, DType::I64);
    let spectrum = Fourier { inverse: false, one_sided: true }.apply(b, frames, length)?;
    let squares = b.mul(spectrum, spectrum);
    let energy = b.sum(squares, Over::Axes(&[-1]), false);
    let energy = b.cast(energy, DType::F32);
    Ok(if is_squared { energy } else { b.unary(UnaryKind::Sqrt, energy) })
}

/// Mel-frequency cepstral coefficients.
pub struct Cepstrum {
    /// The lowest and the highest frequency, in hertz.
    pub limits: [f64; 2],
    pub bands: i64,
    pub coefficients: i64,
}

impl Cepstrum {
    /// The least energy of a band, before its logarithm is taken.
    const FLOOR: f64 = 1e-12;

    /// `energies` are a squared [`spectrogram`] of audio that has `rate` samples a second.
    pub fn apply(&self, b: &mut Builder, energies: Value, rate: Value) -> Value {
        let (energies, filters) = (b.cast(energies, DType::F64), self.filters(b, energies, rate));
        let magnitudes = b.unary(UnaryKind::Sqrt, energies);
        let bands = b.matmul(magnitudes, filters);
        let bands = b.max(bands, Self::FLOOR);
        let levels = b.unary(UnaryKind::Log, bands);

        let [bands, orders] = [self.bands, self.coefficients].map(|count| counted(b, count.into()));
        let (middles, step) = (b.add(bands, 0.5), PI / self.bands as f64);
        let (middles, rates) = (b.trailing_ones(middles, 1), b.mul(orders, step));
        let angles = b.mul(middles, rates);
        let cosines = b.unary(UnaryKind::Cos, angles);
        let basis = b.mul(cosines, (2.0 / self.bands as f64).sqrt());
        let cepstrum = b.matmul(levels, basis);
        b.cast(cepstrum, DType::F32)
    }

    /// Bin by band: triangles that are evenly spaced on the mel scale.
    fn filters(&self, b: &mut Builder, energies: Value, rate: Value) -> Value {
        const BREAK_HERTZ: f64 = 700.0;
        let [low, high] = self.limits.map(|hertz| (hertz / BREAK_HERTZ).ln_1p());
        let spacing = (high - low) / (self.bands + 1) as f64;
        let (count, rate) = (b.extent(energies, -1), b.only_element(rate));
        let (bins, gaps) = (counted(b, count.into()), b.sub(count, 1));
        let (bins, [rate, gaps]) =
            (b.trailing_ones(bins, 1), [rate, gaps].map(|it| b.cast(it, DType::F64)));
        let nyquist = b.mul(rate, 0.5);
        let width = b.div(nyquist, gaps);
        let hertz = b.mul(bins, width);
        let ratios = b.div(hertz, BREAK_HERTZ);
        let (pitches, bands) = (b.unary(UnaryKind::Log1p, ratios), counted(b, self.bands.into()));
        let places = b.affine(pitches, 1.0 / spacing, -low / spacing - 1.0);
        let offsets = b.sub(places, bands);
        let distances = b.unary(UnaryKind::Abs, offsets);
        let weights = b.sub(1, distances);
        let weights = b.max(weights, 0);

        // The first bin that counts is over half a bin above the lower limit.
        let first = b.div(self.limits[0], width);
        let first = b.add(first, 0.5);
        let is_counted = b.less(first, bins);
        b.select(is_counted, weights, 0)
    }
}

/// `0..count` as `f64`.
fn counted(b: &mut Builder, count: Operand) -> Value {
    let numbers = b.iota(count);
    b.cast(numbers, DType::F64)
}
