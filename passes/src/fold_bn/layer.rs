//! The layers that a batch norm can be folded into.

use rt_dialects::graph::{Conv, ConvTranspose, MatMul};
use rt_ir::{Module, Op, Value};
use rt_runtime::Tensor;

use super::obstacle::{Decision, blame, constant};
use super::scaling::Channels;
use rt_dialects::graph::known::is_constant;

/// A linear op with a constant weight.
pub struct Layer {
    pub op: Op,
    /// Which operand the weight is.
    pub weight_index: usize,
    pub weight: Tensor,
    pub channels: Channels,
    /// The result's axis of channels, counted from the end, since its rank may be unknown.
    pub axis: i64,
    pub rank: Option<i64>,
    pub bias: Option<Value>,
}

impl Layer {
    pub fn of(module: &Module, op: Op) -> Decision<Layer> {
        let result = module.result(op);
        let (weight_index, bias, transposed_groups) = if let Some(conv) = module.view::<Conv>(op) {
            (1, conv.bias, None)
        } else if let Some(conv) = module.view::<ConvTranspose>(op) {
            (1, conv.bias, Some(conv.groups))
        } else if let Some(MatMul { lhs, rhs }) = module.view(op) {
            let is_constant = |value| is_constant(module, value);
            (usize::from(is_constant(rhs) || !is_constant(lhs)), None, None)
        } else {
            let reason =
                format!("it follows `{}`, which has no weight to fold into", module.op_name(op));
            return Err(blame(result, reason, "not a convolution or a matrix product"));
        };

        let weight_value = module.operands(op)[weight_index];
        let weight = constant(module, weight_value, "layer's weight")?;
        let shape = weight.shape();
        let (channels, axis, rank) = if module.is::<MatMul>(op) {
            let axis = if weight_index == 1 { -1 } else { -2 };
            let other_rank =
                module.ty(module.operands(op)[1 - weight_index]).shape().map(<[_]>::len);
            // A product with a vector loses an axis, which would move a row's channels to the end.
            let rank = other_rank
                .map(|other| if other == 1 { shape.len() - 1 } else { other.max(shape.len()) });
            let is_sure =
                shape.len() >= 2 && (axis == -1 || other_rank.is_some_and(|rank| rank >= 2));
            (
                is_sure.then(|| Channels::on_axis(shape, (shape.len() as i64 + axis) as usize)),
                axis,
                rank,
            )
        } else {
            let channels = match transposed_groups {
                _ if shape.len() < 3 => None,
                Some(groups) => Channels::of_transposed_conv(shape, groups),
                None => Some(Channels::on_axis(shape, 0)),
            };
            (channels, 1 - shape.len() as i64, Some(shape.len()))
        };
        let channels = channels.filter(|_| weight.dtype().is_float() && weight.element_count() > 0);
        let channels = channels.ok_or_else(|| {
            blame(weight_value, "the layer's weight has no axis of float channels", "this weight")
        })?;
        Ok(Layer {
            op,
            weight_index,
            weight,
            channels,
            axis,
            rank: rank.map(|rank| rank as i64),
            bias,
        })
    }
}
