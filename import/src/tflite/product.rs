//! Convolutions and matrix products in each of TFLite's three arithmetics: float, integer, and
//! hybrid, where float activations are quantised at run time to meet integer weights.
//!
//! An integer product is always spelt the same way: both operands are cast to the type of the
//! sum, their zero points are subtracted, and the graph op is applied to the results.

use rt_dialects::graph::{Bitcast, ReduceKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::fixed_point::per_channel;
use super::node::{Argument, Outcome};
use super::quantized::{Fused, round_away};
use crate::builder::{Builder, Over};
use crate::refusal::{Result, invalid, unsupported};

/// Builds the op from activations, weights and a bias of one type. Its channels come last.
pub type Multiply<'a> = dyn Fn(&mut Builder, Value, Value, Option<Value>) -> Value + 'a;

pub struct Product<'a> {
    pub input: Argument,
    pub weight: Argument,
    pub bias: Option<Value>,
    /// The axis of `weight` that counts the result's channels.
    pub channel_axis: i64,
    pub hybrid: Hybrid<'a>,
    pub multiply: &'a Multiply<'a>,
}

/// How float activations are quantised.
#[derive(Clone, Copy)]
pub struct Hybrid<'a> {
    /// The axes along which they share a scale.
    pub over: Over<'a>,
    pub asymmetric: bool,
}

impl Product<'_> {
    pub fn is_integer(&self) -> bool {
        self.input.quantization.is_some()
    }

    pub fn apply(&self, b: &mut Builder, output: &Outcome, fused: Fused) -> Result<Value> {
        if !self.is_integer() {
            let reals = self.reals(b)?;
            return Ok(fused.apply(b, reals));
        }
        // TFLite's convolutions of unsigned codes multiply the two scales as f32.
        let in_f32 = b.dtype(self.input.value) == DType::U8;
        let (sums, factors) = (self.sums(b)?, self.factors(b, output, in_f32)?);
        output.rescale(b, sums, &factors, fused)
    }

    /// The result for float activations.
    pub fn reals(&self, b: &mut Builder) -> Result<Value> {
        let (x, weight) = (self.input.value, self.weight.value);
        if self.weight.quantization.is_none() {
            if !b.dtype(x).is_float() {
                return Err(invalid("its integers have no scale"));
            }
            let widen = |b: &mut Builder, y| if b.dtype(x) == DType::F32 { b.widen(y) } else { y };
            let (weight, bias) = (widen(b, weight), self.bias.map(|bias| widen(b, bias)));
            return Ok((self.multiply)(b, x, weight, bias));
        }
        let weight = hybrid_weight(b, &self.weight)?.value;
        let ((steps, step), weight) = (self.hybrid.quantize(b, x), b.cast(weight, DType::I32));
        let sums = (self.multiply)(b, steps, weight, None);
        let scales = self.weight_scales(b)?;
        let (sums, scales) = (b.cast(sums, DType::F32), per_channel(b, scales));
        let scales = b.mul(step, scales);
        let reals = b.mul(sums, scales);
        Ok(b.add_optional(reals, self.bias))
    }

    /// The sums of products of codes, with the bias.
    pub fn sums(&self, b: &mut Builder) -> Result<Value> {
        let dtype = match (self.bias, b.dtype(self.input.value)) {
            (Some(bias), _) if b.dtype(bias).is_float() => {
                return Err(unsupported("it has integer activations and a float bias"));
            }
            (_, DType::I16) if b.dtype(self.weight.value) == DType::I16 => DType::I64,
            (Some(bias), DType::I16) => b.dtype(bias),
            (None, DType::I16) => DType::I64,
            _ => DType::I32,
        };
        let (x, weight) = (self.input.centered(b, dtype)?, self.weight.centered(b, dtype)?);
        let bias = self.bias.map(|bias| b.cast(bias, dtype));
        Ok((self.multiply)(b, x, weight, bias))
    }

    /// What turns a sum into steps of `output`. `in_f32` rounds the product of the two scales.
    pub fn factors(&self, b: &Builder, output: &Outcome, in_f32: bool) -> Result<Vec<f64>> {
        let (from, to) = (self.input.scale()?, f64::from(output.scale()?));
        let factor = |&scale: &f32| {
            if in_f32 {
                f64::from(from * scale) / to
            } else {
                f64::from(from) * f64::from(scale) / to
            }
        };
        Ok(self.weight_scales(b)?.iter().map(factor).collect())
    }

    fn weight_scales(&self, b: &Builder) -> Result<&[f32]> {
        let parameters = self.weight.parameters()?;
        if parameters.scales.len() > 1
            && parameters.axis != b.axis(self.weight.value, self.channel_axis)?
        {
            return Err(unsupported("its weights are quantised along an axis that is summed"));
        }
        Ok(&parameters.scales)
    }
}

/// `weight` as an operator on floats reads it. If it is quantised, it is signed and symmetric.
pub fn hybrid_weight(b: &mut Builder, weight: &Argument) -> Result<Argument> {
    let mut weight = weight.clone();
    match &mut weight.quantization {
        // Early converters stored signed weights under the unsigned type.
        Some(parameters) if b.dtype(weight.value) == DType::U8 => {
            parameters.zero_points = vec![0];
            weight.value = b.emit(Bitcast { input: weight.value, to: DType::I8.into() });
        }
        Some(parameters) if parameters.zero_points != [0] => {
            return Err(unsupported("it has float activations and weights with a zero point"));
        }
        _ => {}
    }
    Ok(weight)
}

impl Hybrid<'_> {
    /// The reals that the codes of `x` stand for.
    pub fn rounded(self, b: &mut Builder, x: Value) -> Value {
        let (steps, step) = self.quantize(b, x);
        let steps = b.cast(steps, b.dtype(x));
        b.mul(steps, step)
    }

    /// The i32 numbers of steps from zero that stand for `x`, and the size of a step.
    fn quantize(self, b: &mut Builder, x: Value) -> (Value, Value) {
        if self.asymmetric { self.asymmetric(b, x) } else { self.symmetric(b, x) }
    }

    fn symmetric(self, b: &mut Builder, x: Value) -> (Value, Value) {
        let magnitude = b.unary(UnaryKind::Abs, x);
        let peak = b.reduce(ReduceKind::Max, magnitude, self.over, true);
        let is_flat = b.equal(peak, 0);
        let peak = b.select(is_flat, 127, peak);
        let (step, density) = (b.div(peak, 127), b.div(127, peak));
        let scaled = b.mul(x, density);
        let codes = nearest_codes(b, scaled, -127);
        (b.cast(codes, DType::I32), step)
    }

    fn asymmetric(self, b: &mut Builder, x: Value) -> (Value, Value) {
        let [low, high] = [ReduceKind::Min, ReduceKind::Max].map(|kind| {
            let extreme = b.reduce(kind, x, self.over, true);
            b.cast(extreme, DType::F64)
        });
        let (low, high) = (b.min(low, 0), b.max(high, 0));
        let width = b.sub(high, low);
        let (is_flat, step) = (b.equal(width, 0), b.div(width, 255));
        let step = b.select(is_flat, 1, step);
        let below_zero = b.div(low, step);
        let zero_point = b.sub(-128, below_zero);
        let zero_point = nearest_codes(b, zero_point, -128);

        let (step, offset) = (b.cast(step, DType::F32), b.cast(zero_point, DType::F32));
        let density = b.div(1, step);
        let scaled = b.mul(x, density);
        let shifted = b.add(offset, scaled);
        let codes = nearest_codes(b, shifted, -128);
        let [codes, zero_point] = [codes, zero_point].map(|codes| b.cast(codes, DType::I32));
        (b.sub(codes, zero_point), step)
    }
}

fn nearest_codes(b: &mut Builder, x: Value, least: i64) -> Value {
    let rounded = round_away(b, x);
    let clamped = b.clamp(rounded, least, 127);
    b.cast(clamped, DType::I8)
}
