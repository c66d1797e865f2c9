//! Going between codes and the reals that they stand for, and the activations fused into that.

use rt_dialects::graph::UnaryKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::fixed_point::{self, Negatives, per_channel};
use super::model::Quantization;
use super::node::{Argument, Node, Outcome};
use crate::builder::Builder;
use crate::refusal::{Result, invalid, unsupported};

/// An activation that is an option of another operator.
#[derive(Clone, Copy, PartialEq)]
pub enum Fused {
    Clamp(f32, f32),
    Tanh,
}

impl Fused {
    pub const NONE: Self = Self::Clamp(f32::NEG_INFINITY, f32::INFINITY);
    pub const RELU: Self = Self::Clamp(0.0, f32::INFINITY);

    /// The activation of a recurrent operator.
    pub fn any(node: &Node) -> Result<Self> {
        Ok(match node.choice("fused_activation_function")? {
            0 => Self::NONE,
            1 => Self::RELU,
            2 => Self::Clamp(-1.0, 1.0),
            3 => Self::Clamp(0.0, 6.0),
            4 => Self::Tanh,
            other => return Err(unsupported(format!("it has fused activation {other}"))),
        })
    }

    /// The activation of any other operator, whose kernels can only clamp.
    pub fn of(node: &Node) -> Result<Self> {
        match Self::any(node)? {
            Self::Tanh => Err(unsupported("it has a fused tanh")),
            clamp => Ok(clamp),
        }
    }

    pub fn apply(self, b: &mut Builder, x: Value) -> Value {
        match self {
            _ if self == Self::NONE => x,
            _ if self == Self::RELU => b.unary(UnaryKind::Relu, x),
            Self::Clamp(low, high) => b.clamp(x, f64::from(low), f64::from(high)),
            Self::Tanh => b.unary(UnaryKind::Tanh, x),
        }
    }
}

impl Quantization {
    /// The scale and the zero point of a tensor that may have only one of each.
    pub fn uniform(&self) -> Result<(f32, i64)> {
        match (&self.scales[..], &self.zero_points[..]) {
            (&[scale], &[zero_point]) => Ok((scale, zero_point)),
            _ => Err(unsupported("it has activations that are quantised per channel")),
        }
    }

    /// `numbers`, shaped to broadcast along the quantised axis of `x`.
    fn spread<T>(&self, b: &mut Builder, numbers: &[T], x: Value) -> Result<Value>
    where
        T: rt_runtime::Element + PartialEq,
    {
        let numbers = per_channel(b, numbers);
        if b.known_rank(numbers) == Some(0) { Ok(numbers) } else { b.along(numbers, self.axis, x) }
    }
}

fn required(quantization: &Option<Quantization>) -> Result<&Quantization> {
    quantization.as_ref().ok_or_else(|| invalid("only some of its tensors are quantised"))
}

impl Argument {
    pub fn plain(value: Value) -> Self {
        Self { value, quantization: None }
    }

    pub fn parameters(&self) -> Result<&Quantization> {
        required(&self.quantization)
    }

    pub fn scale(&self) -> Result<f32> {
        Ok(self.parameters()?.uniform()?.0)
    }

    /// The same numbers, with their axes reordered.
    pub fn transposed(&self, b: &mut Builder, perm: &[i64]) -> Self {
        let mut quantization = self.quantization.clone();
        if let Some(Quantization { axis, .. }) = &mut quantization {
            *axis = perm.iter().position(|from| from == axis).map_or(*axis, |to| to as i64);
        }
        Self { value: b.transpose(self.value, perm), quantization }
    }

    /// The codes less their zero point, as the integer type `dtype`.
    pub fn centered(&self, b: &mut Builder, dtype: DType) -> Result<Value> {
        let (parameters, wide) = (self.parameters()?, b.cast(self.value, dtype));
        Ok(match parameters.zero_points[..] {
            [0] => wide,
            [zero_point] => b.sub(wide, zero_point),
            _ => {
                let zero_points = parameters.spread(b, &parameters.zero_points, wide)?;
                let zero_points = b.cast(zero_points, dtype);
                b.sub(wide, zero_points)
            }
        })
    }

    /// The f32 numbers that the codes stand for, or the value itself if it is not quantised.
    pub fn reals(&self, b: &mut Builder) -> Result<Value> {
        let Some(parameters) = &self.quantization else { return Ok(self.value) };
        let centered = self.centered(b, DType::I32)?;
        let (steps, scales) =
            (b.cast(centered, DType::F32), parameters.spread(b, &parameters.scales, self.value)?);
        Ok(b.mul(steps, scales))
    }

    /// The codes of `output` for the same reals, after `fused`.
    pub fn requantized(&self, b: &mut Builder, output: &Outcome, fused: Fused) -> Result<Value> {
        let (centered, ratio) = (self.centered(b, DType::I32)?, self.scale()? / output.scale()?);
        output.rescale(b, centered, &[ratio.into()], fused)
    }
}

impl Outcome {
    pub fn scale(&self) -> Result<f32> {
        Ok(required(&self.quantization)?.uniform()?.0)
    }

    /// The code for 0, or 0 if the output is not quantised.
    pub fn zero_point(&self) -> Result<i64> {
        self.quantization.as_ref().map_or(Ok(0), |parameters| Ok(parameters.uniform()?.1))
    }

    /// The nearest codes to `reals`, or `reals` themselves if the output is not quantised.
    pub fn encode(&self, b: &mut Builder, reals: Value) -> Result<Value> {
        let Some(parameters) = &self.quantization else { return Ok(reals) };
        let (reals, scales) = (b.widen(reals), parameters.spread(b, &parameters.scales, reals)?);
        let steps = b.div(reals, scales);
        let points = Vec::from_iter(parameters.zero_points.iter().map(|&point| point as f32));
        let (steps, points) = (round_away(b, steps), parameters.spread(b, &points, reals)?);
        let (codes, (low, high)) = (b.add(steps, points), self.limits()?);
        let codes = b.clamp(codes, low, high);
        Ok(b.cast(codes, self.dtype))
    }

    /// The codes for the integers `x` times `factors`, after `fused`.
    pub fn rescale(
        &self,
        b: &mut Builder,
        x: Value,
        factors: &[f64],
        fused: Fused,
    ) -> Result<Value> {
        let is_rectified = self.bounds(fused)?[0] >= self.zero_point()?;
        let negatives = if is_rectified { Negatives::Clamped } else { Negatives::Exact };
        let steps = fixed_point::scale_with(b, x, factors, negatives)?;
        self.count_steps(b, steps, fused)
    }

    /// The codes that lie whole numbers of `steps` from the zero point, after `fused`.
    pub fn count_steps(&self, b: &mut Builder, steps: Value, fused: Fused) -> Result<Value> {
        let codes = b.affine(steps, 1.0, self.zero_point()? as f64);
        self.saturate(b, codes, fused)
    }

    /// Clamps `codes` to what the element type and `fused` allow.
    pub fn saturate(&self, b: &mut Builder, codes: Value, fused: Fused) -> Result<Value> {
        let [low, high] = self.bounds(fused)?;
        let clamped = b.clamp(codes, low, high);
        Ok(b.cast(clamped, self.dtype))
    }

    /// The least and the greatest code that the element type and `fused` allow.
    fn bounds(&self, fused: Fused) -> Result<[i64; 2]> {
        let Fused::Clamp(low, high) = fused else {
            return Err(unsupported("it is quantised and has a fused tanh"));
        };
        let (scale, zero_point) = required(&self.quantization)?.uniform()?;
        let (least, greatest) = self.limits()?;
        Ok([low, high].map(|real| {
            zero_point.saturating_add((real / scale).round() as i64).clamp(least, greatest)
        }))
    }

    pub fn limits(&self) -> Result<(i64, i64)> {
        Ok(match self.dtype {
            DType::U8 => (0, u8::MAX.into()),
            DType::I8 => (i8::MIN.into(), i8::MAX.into()),
            DType::I16 => (i16::MIN.into(), i16::MAX.into()),
            // The greatest that an f32 can hold too.
            DType::I32 => (i32::MIN.into(), (i32::MAX - 127).into()),
            other => return Err(unsupported(format!("it quantises to {other}"))),
        })
    }
}

/// Rounds floats to the nearest integer, and a tie away from zero.
pub fn round_away(b: &mut Builder, x: Value) -> Value {
    // With a whole half, the sum for the last float under a half would round up to 1.
    let half = match b.dtype(x) {
        DType::F64 => 0.5_f64.next_down(),
        _ => 0.5_f32.next_down().into(),
    };
    let (magnitude, sign) = (b.unary(UnaryKind::Abs, x), b.unary(UnaryKind::Sign, x));
    let raised = b.add(magnitude, half);
    let rounded = b.unary(UnaryKind::Floor, raised);
    b.mul(sign, rounded)
}
