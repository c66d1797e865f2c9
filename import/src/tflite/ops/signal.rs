//! Spectra, and the [complex numbers](complex) in them.

use rt_ir::Value;

use super::{Operator, op};
use crate::builder::Builder;
use crate::compose::complex;
use crate::compose::patches::Taps;
use crate::compose::spectrogram::{Cepstrum, spectrogram};
use crate::node::Inputs;
use crate::refusal::Result;
use crate::tflite::node::Node;
use crate::tflite::settings::Settings;

pub const OPERATORS: &[Operator] = &[
    op("RFFT2D", |b, node| {
        let lengths = node.sizes(b, 1)?;
        complex::real_spectrum_2d(b, node.input(0)?, lengths)
    })
    .complex(),
    op("REAL", |b, node| Ok(complex::parts(b, node.input(0)?)?[0])).complex(),
    op("IMAG", |b, node| Ok(complex::parts(b, node.input(0)?)?[1])).complex(),
    op("COMPLEX_ABS", |b, node| complex::magnitude(b, node.input(0)?)).complex(),
    op("AudioSpectrogram", audio_spectrogram).with("window_size stride magnitude_squared"),
    op("Mfcc", cepstrum).with("upper_frequency_limit lower_frequency_limit filterbank_channel_count dct_coefficient_count"),
];

fn audio_spectrogram(b: &mut Builder, node: &Node) -> Result<Value> {
    let settings = Settings::of(node)?;
    let windows = Taps {
        count: settings.count("window_size", None)?,
        stride: settings.count("stride", None)?,
        dilation: 1,
    };
    spectrogram(b, node.input(0)?, windows, settings.get_or("magnitude_squared", Some(0.0))? != 0.0)
}

fn cepstrum(b: &mut Builder, node: &Node) -> Result<Value> {
    let settings = Settings::of(node)?;
    // LiteRT reads the limits as integers.
    let limits =
        [settings.number("lower_frequency_limit")?, settings.number("upper_frequency_limit")?]
            .map(f64::trunc);
    let (bands, coefficients) = (
        settings.count("filterbank_channel_count", None)?,
        settings.count("dct_coefficient_count", None)?,
    );
    Ok(Cepstrum { limits, bands, coefficients }.apply(b, node.input(0)?, node.input(1)?))
}
