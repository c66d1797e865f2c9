//! How an array's elements can become those that an input takes, with their meaning kept.

use std::fmt;

use rt_ir::{Attribute, Conversion, Dictionary};
use rt_runtime::{DType, Number, Port, Tensor};

/// The greatest number that an `f16` holds.
const MAX_F16: f64 = 65504.0;

/// Floats may lie this share of a quantised input's range outside it. The range is measured on
/// some data, and other data is clipped a little.
const CLIPPED_SHARE: f64 = 0.25;

/// What the integers of a quantised input stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantization {
    /// The real number that one step stands for.
    pub scale: f32,
    /// The integer that stands for zero.
    pub zero_point: i64,
}

impl Quantization {
    /// That of the input which has these `attributes`, if it has one.
    pub fn of(attributes: Dictionary) -> Option<Quantization> {
        let scale = attributes.get("rt.scale").and_then(Attribute::as_float)? as f32;
        let zero_point = attributes.get("rt.zero_point").and_then(Attribute::as_integer)?;
        Some(Quantization { scale, zero_point })
    }

    fn real(self, code: i128) -> f64 {
        f64::from(self.scale) * (code - i128::from(self.zero_point)) as f64
    }
}

/// A clause that follows "is".
impl fmt::Display for Quantization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Quantization { scale, zero_point } = *self;
        write!(f, "quantised, with the scale {scale} and the zero point {zero_point}: ")?;
        match zero_point {
            0 => write!(f, "q stands for {scale} * q"),
            ..0 => write!(f, "q stands for {scale} * (q + {})", zero_point.unsigned_abs()),
            _ => write!(f, "q stands for {scale} * (q - {zero_point})"),
        }
    }
}

/// What to do about the elements of an array.
#[derive(Default)]
pub(super) struct Verdict {
    /// `None` if no conversion is safe.
    pub conversion: Option<Conversion>,
    /// What the user should know, whether or not there is one.
    pub notes: Vec<String>,
}

/// The verdict on `array`, which has another element type than `port`.
pub(super) fn judge(port: &Port, quantization: Option<Quantization>, array: &Tensor) -> Verdict {
    let (name, from, to) = (&port.name, array.dtype(), port.dtype);
    let finite = array.numbers().map(Number::value).filter(|number| number.is_finite());
    let (least, most) =
        finite.fold((f64::MAX, f64::MIN), |(least, most), it| (least.min(it), most.max(it)));
    let holds = format!(
        "the array holds {} to {}",
        Number::Float(least).text(),
        Number::Float(most).text()
    );
    let cast = Some(Conversion::Cast(to));

    let Some(range) = to.integer_range() else {
        if to == DType::F16 && least.abs().max(most.abs()) > MAX_F16 && least <= most {
            return Verdict {
                conversion: None,
                notes: vec![format!("{holds}, which is too much for f16")],
            };
        }
        let mut verdict = Verdict { conversion: cast, notes: Vec::new() };
        if from == DType::U8 && most > 1.0 {
            verdict.notes.push(format!(
                "{holds}; if those are pixels, also scale them as in training, often by 1/255"
            ));
        }
        return verdict;
    };

    if let Some(quantization) = quantization {
        let (low, high) = (quantization.real(*range.start()), quantization.real(*range.end()));
        let span = format!("{} to {}", Number::Float(low).text(), Number::Float(high).text());
        let mut notes = vec![format!("`{name}` is {quantization}, from {span}")];
        let slack = CLIPPED_SHARE * (high - low);
        let Quantization { scale, zero_point } = quantization;
        let conversion = match (from, to) {
            (DType::U8, DType::I8) | (DType::I8, DType::U8) => {
                notes.push(format!(
                    "the fix takes the whole range of {from}, as of pixels, to stand for {span}"
                ));
                Some(Conversion::Shift { to, by: if to == DType::I8 { -128 } else { 128 } })
            }
            _ if from.is_float() && least >= low - slack && most <= high + slack => {
                Some(Conversion::Quantize { to, scale, zero_point })
            }
            _ => {
                notes.push(format!(
                    "{holds}; make it floats from {span}, or the integers that stand for those"
                ));
                None
            }
        };
        return Verdict { conversion, notes };
    }

    // Even floats that are whole may be meant for a scale that we do not know.
    if to.size() == 1 && to != DType::Bool && from.is_float() && most <= 1.0 {
        let note = format!(
            "{holds}; an input of {to} is most likely quantised, or takes pixels as they are"
        );
        return Verdict { conversion: None, notes: vec![note] };
    }
    let is_held = |number: Number| match number {
        Number::Bool(_) => true,
        Number::Integer(integer) => range.contains(&integer),
        Number::Float(float) => float.fract() == 0.0 && range.contains(&(float as i128)),
    };
    match array.numbers().find(|&number| !is_held(number)) {
        None => Verdict { conversion: cast, notes: Vec::new() },
        Some(lost) => {
            let note =
                format!("the array holds {}, which a cast to {to} would change", lost.text());
            Verdict { conversion: None, notes: vec![note] }
        }
    }
}
