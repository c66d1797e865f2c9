//! `--fold-bn`.

mod scaling;

use rt_dialects::graph::{
    BatchNorm, Binary, BinaryKind, Constant, Conv, ConvTranspose, MatMul, Transpose,
};
use rt_ir::{Builder, Diagnostic, Module, Op, Result, Value};
use rt_runtime::Tensor;

use self::scaling::Channels;
use crate::dce::erase_with_dead_producers;
use crate::floats::{from_floats, to_floats};
use crate::known::{evaluate, is_constant};
use crate::{Pass, PassContext, PassInfo, PassOption};

/// `--fold-bn`.
pub const FOLD_BN: PassInfo = PassInfo {
    name: "fold-bn",
    doc: "Folds each batch norm into the weights of the layer before it.\n\n\
          That layer is a convolution (also grouped, depthwise or transposed) or a matrix product \
          with a constant side. Transposes, and additions and multiplications by a constant for \
          each channel, may lie in between. The pass reads the shapes of weights only, so it \
          works before `--infer-types`. It makes new weights, so others that share the old ones \
          are not affected. `--remarks-filter-missed=fold-bn` says why a batch norm stayed.",
    options: &[PassOption {
        name: "duplicate",
        default: "false",
        doc: "Fold even where the layer's result has other users, by computing the layer twice.",
    }],
    create: |options| Ok(Box::new(FoldBn { duplicate: options.get("duplicate")? })),
};

struct FoldBn {
    duplicate: bool,
}

/// Why a batch norm stays.
struct Obstacle {
    reason: String,
    /// What is in the way, and what to say at its definition.
    culprit: Option<(Value, &'static str)>,
}

type Decision<T> = std::result::Result<T, Obstacle>;

fn blame(value: Value, reason: impl Into<String>, label: &'static str) -> Obstacle {
    Obstacle { reason: reason.into(), culprit: Some((value, label)) }
}

impl Pass for FoldBn {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            let Some(norm) = module.view::<BatchNorm>(op).filter(|_| !module.is_erased(op)) else {
                continue;
            };
            match self.plan(module, &norm) {
                Ok(fold) => {
                    let remark = Diagnostic::passed("fold-bn", "this batch norm is folded");
                    let producer = module.value_location(norm.input);
                    cx.emit(
                        remark
                            .with_label(module.location(op), "folded")
                            .with_label(producer, "into this op's weights"),
                    );
                    fold.apply(module, op);
                }
                Err(Obstacle { reason, culprit }) => {
                    let remark =
                        Diagnostic::missed("fold-bn", format!("this batch norm stays: {reason}"));
                    let remark = remark.with_label(module.location(op), "not folded");
                    cx.emit(match culprit {
                        Some((value, label)) => {
                            remark.with_label(module.value_location(value), label)
                        }
                        None => remark,
                    });
                }
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}

/// An op between the layer and the batch norm.
enum Link {
    Transpose(Vec<i64>),
    Add(Value, Tensor),
    Mul(Value, Tensor),
}

/// A linear op with a constant weight.
struct Layer {
    op: Op,
    /// Which operand the weight is.
    weight_index: usize,
    weight: Tensor,
    channels: Channels,
    /// The result's axis of channels, counted from the end, since its rank may be unknown.
    axis: i64,
    rank: Option<i64>,
    bias: Option<Value>,
}

/// A decided fold: the layer with its new weight and bias, then the transposes that followed it.
struct Fold {
    layer: Layer,
    bias: Tensor,
    transposes: Vec<Vec<i64>>,
}

impl FoldBn {
    fn plan(&self, module: &Module, norm: &BatchNorm) -> Decision<Fold> {
        let (links, mut layer) = self.trace(module, norm.input)?;
        let count = layer.channels.count;
        let statistic = |value, name: &str| {
            let tensor = constant(module, value, name)?;
            let mismatch = || {
                blame(
                    value,
                    format!("its {name} does not have the layer's {count} channels"),
                    "this one",
                )
            };
            per_channel(&tensor, -1, count)
                .filter(|_| tensor.shape() == [count])
                .ok_or_else(mismatch)
        };

        // Follow the layer's channels forward. So far the result is `layer * scale + shift`.
        let mut scale = vec![1.0; count];
        let mut shift =
            layer.bias.map_or(Ok(vec![0.0; count]), |bias| statistic(bias, "layer's bias"))?;
        let (mut axis, mut rank, mut transposes) = (layer.axis, layer.rank, Vec::new());
        for link in links.into_iter().rev() {
            let vector = |value, tensor: &Tensor| {
                let fits = tensor.shape().len() as i64 <= rank.unwrap_or(-axis)
                    && tensor.dtype() == layer.weight.dtype();
                let vector = per_channel(tensor, axis, count).filter(|_| fits);
                vector.ok_or_else(|| {
                    blame(
                        value,
                        "a constant before it is not one number for each channel",
                        "this one",
                    )
                })
            };
            match link {
                Link::Add(value, tensor) => {
                    shift.iter_mut().zip(vector(value, &tensor)?).for_each(|(t, c)| *t += c)
                }
                Link::Mul(value, tensor) => {
                    for ((s, t), c) in scale.iter_mut().zip(&mut shift).zip(vector(value, &tensor)?)
                    {
                        (*s, *t) = (*s * c, *t * c);
                    }
                }
                Link::Transpose(perm) => {
                    let length = perm.len() as i64;
                    let moved = perm.iter().position(|&from| from == axis || from == axis + length);
                    let moved = moved.filter(|_| rank.is_none_or(|rank| rank == length));
                    let moved = moved.ok_or_else(|| {
                        blame(norm.input, "a transpose does not fit the layer", "its input")
                    })?;
                    (axis, rank) = (moved as i64 - length, Some(length));
                    transposes.push(perm);
                }
            }
        }
        check_axis(norm, axis, rank)?;

        let (gain, bias) = (statistic(norm.scale, "scale")?, statistic(norm.bias, "bias")?);
        let (mean, variance) =
            (statistic(norm.mean, "mean")?, statistic(norm.variance, "variance")?);
        for channel in 0..count {
            let factor = gain[channel] / (variance[channel] + norm.epsilon).sqrt();
            scale[channel] *= factor;
            shift[channel] = (shift[channel] - mean[channel]) * factor + bias[channel];
        }
        let dtype = layer.weight.dtype();
        let overflow = || Obstacle {
            reason: format!("a folded weight would not be a finite {dtype}"),
            culprit: None,
        };
        layer.weight = layer.channels.scale(&layer.weight, &scale).ok_or_else(overflow)?;
        let is_row_of_product = module.is::<MatMul>(layer.op) && layer.axis == -2;
        let shape = if is_row_of_product { vec![count, 1] } else { vec![count] };
        let bias = from_floats(dtype, shape, &shift).ok_or_else(overflow)?;
        Ok(Fold { layer, bias, transposes })
    }

    /// Walks back from `value` to the layer that computes it. The links are in the order met.
    fn trace(&self, module: &Module, mut value: Value) -> Decision<(Vec<Link>, Layer)> {
        let mut links = Vec::new();
        let mut shared = None;
        loop {
            let op = module.defining_op(value);
            let op = op.ok_or_else(|| {
                blame(value, "no layer comes before it", "it normalises this input")
            })?;
            shared = shared.or(module.single_use(value).is_none().then_some(value));
            if let Some((link, input)) = link(module, op) {
                links.push(link);
                value = input;
                continue;
            }
            let layer = layer(module, op)?;
            return match shared.filter(|_| !self.duplicate) {
                Some(value) => Err(blame(
                    value,
                    "its input has other users, so folding would compute the layer twice",
                    "this result is also needed as it is",
                )),
                None => Ok((links, layer)),
            };
        }
    }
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

/// `op` as a link, with the value that it continues.
fn link(module: &Module, op: Op) -> Option<(Link, Value)> {
    if let Some(Transpose { input, perm }) = module.view(op) {
        return (!perm.is_empty()).then_some((Link::Transpose(perm), input));
    }
    let Binary { kind, lhs, rhs } = module.view(op)?;
    let make = match kind {
        BinaryKind::Add => Link::Add,
        BinaryKind::Mul => Link::Mul,
        _ => return None,
    };
    let side = |(value, other)| Some((make(value, evaluate(module, value)?), other));
    [(rhs, lhs), (lhs, rhs)].into_iter().find_map(side)
}

fn layer(module: &Module, op: Op) -> Decision<Layer> {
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
        let other_rank = module.ty(module.operands(op)[1 - weight_index]).shape().map(<[_]>::len);
        // A product with a vector loses an axis, which would move a row's channels to the end.
        let rank = other_rank
            .map(|other| if other == 1 { shape.len() - 1 } else { other.max(shape.len()) });
        let is_sure = shape.len() >= 2 && (axis == -1 || other_rank.is_some_and(|rank| rank >= 2));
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
    Ok(Layer { op, weight_index, weight, channels, axis, rank: rank.map(|rank| rank as i64), bias })
}

/// The number that `tensor` broadcasts to each channel, unless it also varies along another axis.
fn per_channel(tensor: &Tensor, axis: i64, count: usize) -> Option<Vec<f64>> {
    let on_axis = tensor.shape().iter().rev().nth((-1 - axis) as usize).copied();
    match to_floats(tensor)?[..] {
        [same] => Some(vec![same; count]),
        ref each => (each.len() == count && on_axis == Some(count)).then(|| each.to_vec()),
    }
}

fn constant(module: &Module, value: Value, name: &str) -> Decision<Tensor> {
    let is_elided = module.constant(value).is_some();
    let why = if is_elided { "is not in this file" } else { "is not a constant" };
    let tensor = evaluate(module, value);
    tensor.ok_or_else(|| blame(value, format!("its {name} {why}"), "this one"))
}

impl Fold {
    fn apply(self, module: &mut Module, norm: Op) {
        let Fold { layer, bias, transposes } = self;
        let name = module.value_name(module.result(layer.op));
        let name = name.map_or("folded".to_owned(), |name| name.to_string());
        let location = module.location(layer.op).fuse(module.location(norm));
        let result_type = module.ty(module.result(norm));
        let mut builder = Builder { location, ..Builder::before(module, norm) };
        let [weight, bias] = [("weight", &layer.weight), ("bias", &bias)].map(|(role, tensor)| {
            let name = format!("{name}.{role}");
            let value = builder.module.tensor_attribute(&name, tensor);
            let constant = builder.value(Constant { value });
            builder.module.set_value_name(constant, Some(name.as_str().into()));
            constant
        });

        let mut state = builder.module.state(layer.op);
        let (is_product, layer_type) =
            (builder.module.is::<MatMul>(layer.op), state.result_types[0]);
        state.operands[layer.weight_index] = weight;
        state.operands.truncate(2);
        state.operands.extend((!is_product).then_some(bias));
        let folded = builder.create(state);
        let mut result = builder.module.result(folded);
        if is_product {
            result = builder
                .value_typed(Binary { kind: BinaryKind::Add, lhs: result, rhs: bias }, layer_type);
        }
        for perm in transposes {
            result = builder.value(Transpose { input: result, perm });
        }
        module.set_type(result, result_type);
        module.set_value_name(result, module.value_name(module.result(norm)));
        module.replace_uses(module.result(norm), result);
        erase_with_dead_producers(module, norm);
    }
}
