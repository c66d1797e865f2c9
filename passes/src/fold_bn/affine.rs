//! What the ops from a layer to its batch norm do to each channel.

use rt_dialects::graph::{BatchNorm, Binary, BinaryKind, Transpose};
use rt_ir::{Module, Op, Value};
use rt_runtime::{DType, Tensor};

use super::layer::Layer;
use super::obstacle::{Decision, blame, constant};
use crate::floats::to_floats;
use rt_dialects::graph::known::evaluate;

/// The result so far: `layer * scale + shift` on each channel, then transposed.
pub struct Affine {
    pub scale: Vec<f64>,
    pub shift: Vec<f64>,
    pub transposes: Vec<Vec<i64>>,
    /// Where the channels now are, counted from the end.
    axis: i64,
    rank: Option<i64>,
    dtype: DType,
}

/// An op between the layer and the batch norm.
pub enum Link {
    Transpose(Vec<i64>),
    Add(Value, Tensor),
    Mul(Value, Tensor),
}

/// Far more than a layer has channels. A larger splat is not written out just to be turned down.
const MAX_LINK_ELEMENTS: i64 = 1 << 22;

impl Link {
    /// `op` as a link, with the value that it continues.
    pub fn of(module: &Module, op: Op) -> Option<(Link, Value)> {
        if let Some(Transpose { input, perm }) = module.view(op) {
            return if !perm.is_empty() { Some((Link::Transpose(perm), input)) } else { None };
        }
        let Binary { kind, lhs, rhs } = module.view(op)?;
        let make = match kind {
            BinaryKind::Add => Link::Add,
            BinaryKind::Mul => Link::Mul,
            _ => return None,
        };
        let side = |(value, other)| {
            let extents = module.ty(value).shape().unwrap_or_default().iter();
            let size = extents.filter_map(|it| it.as_constant()).fold(1, i64::saturating_mul);
            if size > MAX_LINK_ELEMENTS {
                return None;
            }
            let tensor = evaluate(module, value)?;
            Some((make(value, tensor), other))
        };
        [(rhs, lhs), (lhs, rhs)].into_iter().find_map(side)
    }
}

impl Affine {
    /// The result of `layer` itself.
    pub fn of(module: &Module, layer: &Layer) -> Decision<Affine> {
        let count = layer.channels.count;
        let shift = match layer.bias {
            Some(bias) => statistic(module, bias, "layer's bias", count)?,
            None => vec![0.0; count],
        };
        let (axis, rank, dtype) = (layer.axis, layer.rank, layer.weight.dtype());
        Ok(Affine { scale: vec![1.0; count], shift, transposes: Vec::new(), axis, rank, dtype })
    }

    /// Goes through `link`, on the way to the batch norm's `input`.
    pub fn follow(&mut self, link: Link, input: Value) -> Decision<()> {
        match link {
            Link::Add(value, tensor) => {
                for (channel, term) in self.operand(value, &tensor)?.into_iter().enumerate() {
                    self.shift[channel] += term;
                }
            }
            Link::Mul(value, tensor) => {
                for (channel, factor) in self.operand(value, &tensor)?.into_iter().enumerate() {
                    self.scale[channel] *= factor;
                    self.shift[channel] *= factor;
                }
            }
            Link::Transpose(perm) => {
                let (axis, rank) = (self.axis, perm.len() as i64);
                let moved = perm
                    .iter()
                    .position(|&from| from == axis || from == axis + rank)
                    .filter(|_| self.rank.is_none_or(|known| known == rank))
                    .ok_or_else(|| {
                        blame(input, "a transpose does not fit the layer", "its input")
                    })?;
                (self.axis, self.rank) = (moved as i64 - rank, Some(rank));
                self.transposes.push(perm);
            }
        }
        Ok(())
    }

    /// Goes through `norm` itself.
    pub fn normalise(&mut self, module: &Module, norm: &BatchNorm) -> Decision<()> {
        check_axis(norm, self.axis, self.rank)?;
        let count = self.scale.len();
        let read = |value, name| statistic(module, value, name, count);
        let (gain, bias) = (read(norm.scale, "scale")?, read(norm.bias, "bias")?);
        let (mean, variance) = (read(norm.mean, "mean")?, read(norm.variance, "variance")?);
        for channel in 0..count {
            let factor = gain[channel] / (variance[channel] + norm.epsilon).sqrt();
            self.scale[channel] *= factor;
            self.shift[channel] = (self.shift[channel] - mean[channel]) * factor + bias[channel];
        }
        Ok(())
    }

    /// The number that a link's constant `value` has for each channel.
    fn operand(&self, value: Value, tensor: &Tensor) -> Decision<Vec<f64>> {
        let fits = tensor.shape().len() as i64 <= self.rank.unwrap_or(-self.axis)
            && tensor.dtype() == self.dtype;
        let reason = "a constant before it is not one number for each channel";
        per_channel(tensor, self.axis, self.scale.len())
            .filter(|_| fits)
            .ok_or_else(|| blame(value, reason, "this one"))
    }
}

/// The constant vector `value`, which must have `count` elements.
fn statistic(module: &Module, value: Value, name: &str, count: usize) -> Decision<Vec<f64>> {
    let tensor = constant(module, value, name)?;
    per_channel(&tensor, -1, count).filter(|_| tensor.shape() == [count]).ok_or_else(|| {
        blame(value, format!("its {name} does not have the layer's {count} channels"), "this one")
    })
}

fn check_axis(norm: &BatchNorm, channel_axis: i64, rank: Option<i64>) -> Decision<()> {
    let reason = match rank {
        _ if norm.axis == channel_axis => return Ok(()),
        Some(rank) if norm.axis == channel_axis + rank => return Ok(()),
        None if norm.axis >= 0 => {
            "the product's rank is unknown, so its axis may not be the weight's"
        }
        _ => "its axis is not the layer's axis of output channels",
    };
    Err(blame(norm.input, reason, "its input"))
}

/// The number that `tensor` broadcasts to each channel, unless it also varies along another axis.
fn per_channel(tensor: &Tensor, axis: i64, count: usize) -> Option<Vec<f64>> {
    let on_axis = tensor.shape().iter().rev().nth((-1 - axis) as usize).copied();
    match to_floats(tensor)?[..] {
        [same] => Some(vec![same; count]),
        ref each => {
            if each.len() == count && on_axis == Some(count) {
                Some(each.to_vec())
            } else {
                None
            }
        }
    }
}
