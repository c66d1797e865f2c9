//! `--fold-bn`.

mod affine;
mod layer;
mod obstacle;
mod scaling;

use rt_dialects::graph::{BatchNorm, Binary, BinaryKind, Constant, MatMul, Transpose};
use rt_ir::{Builder, Diagnostic, Module, Op, Result, Value};
use rt_runtime::{DType, Tensor};

use self::affine::{Affine, Link};
use self::layer::Layer;
use self::obstacle::{Decision, Obstacle, blame};
use crate::floats::from_floats;
use crate::{Pass, PassContext, PassInfo, PassOption};

/// `--fold-bn`.
pub const FOLD_BN: PassInfo = PassInfo {
    name: "fold-bn",
    doc: "Folds each batch norm into the weights of the layer before it.\n\n\
          That layer is a convolution (also grouped, depthwise or transposed) or a matrix product \
          with a constant side. Transposes, and additions and multiplications by a constant for \
          each channel, may lie in between. The pass reads the shapes of weights only, so it \
          works before `--infer-types`. It makes new weights, so others that share the old ones \
          are not affected. Weights of 16 bits need `--compute-in-f32` first. \
          `--remarks-filter-missed=fold-bn` says why a batch norm stayed.",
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

/// A decided fold: the layer with its new weight and bias, then the transposes that followed it.
struct Fold {
    layer: Layer,
    bias: Tensor,
    transposes: Vec<Vec<i64>>,
}

impl FoldBn {
    fn plan(&self, module: &Module, norm: &BatchNorm) -> Decision<Fold> {
        let (links, mut layer) = self.trace(module, norm.input)?;
        if matches!(layer.weight.dtype(), DType::F16 | DType::BF16) {
            // The scaled weights could underflow, and would no longer cancel against the bias.
            let reason = "16 bits are too few for folded weights; run `--compute-in-f32` first";
            return Err(Obstacle { reason: reason.to_owned(), culprit: None });
        }
        let mut affine = Affine::of(module, &layer)?;
        for link in links.into_iter().rev() {
            affine.follow(link, norm.input)?;
        }
        affine.normalise(module, norm)?;

        let Affine { scale, shift, transposes, .. } = affine;
        let count = layer.channels.count;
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
            if shared.is_none() && module.single_use(value).is_none() {
                shared = Some(value);
            }
            if let Some((link, input)) = Link::of(module, op) {
                links.push(link);
                value = input;
                continue;
            }
            let layer = Layer::of(module, op)?;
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
        if !is_product {
            state.operands.push(bias);
        }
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
        module.erase_with_dead_producers(norm);
    }
}
