//! `--merge-products`.

use rt_dialects::graph::known;
use rt_dialects::graph::{Binary, BinaryKind, Cast, Constant, MatMul, Slice};
use rt_ir::{Builder, Module, Op, Result, Value};
use rt_runtime::{Blob, DType, Tensor};

use crate::{Pass, PassContext, PassInfo, PassOption};

/// `--merge-products`.
pub const MERGE_PRODUCTS: PassInfo = PassInfo {
    name: "merge-products",
    doc: "Makes one matrix product of short ones that multiply the same tensor by weights.\n\n\
          Attention's queries, keys and values are such products. Their weights and biases are \
          joined, and each result becomes a slice. Threads then meet once instead of three times, \
          and have more to share. A long product gains nothing that would repay the copy.",
    options: &[PassOption {
        name: "max-terms",
        default: "25000000",
        doc: "The most multiplications that a product may have to be merged.",
    }],
    create: |options| Ok(Box::new(MergeProducts { max_terms: options.get("max-terms")? })),
};

/// What all the symbolic extents of a tensor are taken to multiply to.
const TYPICAL_ROWS: f64 = 64.0;

struct MergeProducts {
    max_terms: usize,
}

impl Pass for MergeProducts {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            let Some(first) = self.layer(module, op) else { continue };
            let beside =
                |user: &Op| *user != op && module.parent_block(*user) == module.parent_block(op);
            let others = module.uses(first.input).map(|user| user.op).filter(beside);
            let mut layers: Vec<_> = others.filter_map(|user| self.layer(module, user)).collect();
            layers.retain(|layer| layer.input == first.input && layer.rows == first.rows);
            if !layers.is_empty() {
                layers.push(first);
                layers.sort_by_key(|layer| layer.product.index());
                cx.count("merged", layers.len());
                merge(module, op, &layers);
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}

/// `input * weight + bias`.
struct Layer {
    product: Op,
    input: Value,
    weight: Value,
    rows: usize,
    columns: usize,
    bias: Option<Value>,
    result: Value,
}

impl MergeProducts {
    fn layer(&self, module: &Module, product: Op) -> Option<Layer> {
        let MatMul { lhs: input, rhs: weight } =
            module.view(product).filter(|_| !module.is_erased(product))?;
        let [rows, columns] = module.ty(weight).static_shape()?[..] else { return None };
        let extents = module.ty(input).shape()?.iter().map(|extent| extent.as_constant());
        let batch = if extents.clone().any(|it| it.is_none()) { TYPICAL_ROWS } else { 1.0 };
        let terms = extents.flatten().fold(batch * columns as f64, |terms, it| terms * it as f64);
        let is_short = (1.0..=self.max_terms as f64).contains(&terms)
            && module.ty(weight).dtype() == Some(DType::F32)
            && known::is_constant(module, weight)
            // A weight that is still cast is one that `--fold-constants` has left narrow.
            && module.producer::<Cast>(weight).is_none();

        let result = module.result(product);
        let biased = module.single_use(result).and_then(|user| {
            module.view::<Binary>(user.op).filter(|it| it.kind == BinaryKind::Add)?;
            let bias = module.operands(user.op)[1 - user.index];
            let is_bias =
                module.constant(bias).is_some() && module.ty(bias).static_shape()? == [columns];
            if is_bias { Some((Some(bias), module.result(user.op))) } else { None }
        });
        let (bias, result) = biased.unwrap_or((None, result));
        if is_short {
            Some(Layer { product, input, weight, rows, columns, bias, result })
        } else {
            None
        }
    }
}

/// Replaces `layers`, of which `first` comes before the others.
fn merge(module: &mut Module, first: Op, layers: &[Layer]) {
    let weights = layers.iter().map(|layer| known::evaluate(module, layer.weight));
    let Some(weights) = weights.collect::<Option<Vec<_>>>() else { return };
    // Adding -0 changes nothing, not even the sign of a zero.
    let bias = |layer: &Layer| match layer.bias {
        Some(bias) => known::evaluate(module, bias),
        None => Some(Tensor::from_elements(&[layer.columns], &vec![-0.0f32; layer.columns])),
    };
    let Some(biases) = layers.iter().map(bias).collect::<Option<Vec<_>>>() else { return };

    let locations = layers.iter().map(|layer| module.location(layer.product));
    let location = locations.reduce(|so_far, next| so_far.fuse(next)).unwrap_or_default();
    let mut builder = Builder { location, ..Builder::before(module, first) };
    let weight = constant(&mut builder, &side_by_side(&weights));
    let mut merged = builder.value(MatMul { lhs: layers[0].input, rhs: weight });
    let biased = layers.iter().filter(|layer| layer.bias.is_some());
    let additions = biased.map(|layer| builder.module.value_location(layer.result));
    if let Some(location) = additions.reduce(|so_far, next| so_far.fuse(next)) {
        builder.location = location;
        let rhs = constant(&mut builder, &side_by_side(&biases));
        merged = builder.value(Binary { kind: BinaryKind::Add, lhs: merged, rhs });
    }
    let mut end = 0;
    for layer in layers {
        builder.location = builder.module.value_location(layer.result);
        let range = [end, end + layer.columns as i64];
        end = range[1];
        let [starts, ends] =
            range.map(|it| constant(&mut builder, &Tensor::from_elements(&[1], &[it])));
        let part = Slice { input: merged, starts, ends, axes: vec![-1], steps: Vec::new() };
        let part = builder.value_typed(part, builder.module.ty(layer.result));
        builder.module.set_value_name(part, builder.module.value_name(layer.result));
        builder.module.replace_uses(layer.result, part);
    }
    for last in
        layers.iter().filter_map(|layer| module.defining_op(layer.result)).collect::<Vec<_>>()
    {
        module.erase_with_dead_producers(last);
    }
}

fn constant(builder: &mut Builder, tensor: &Tensor) -> Value {
    let value = builder.module.tensor_attribute("merged", tensor);
    builder.value(Constant { value })
}

/// `parts` joined along their last axis.
fn side_by_side(parts: &[Tensor]) -> Tensor {
    let width = |part: &Tensor| part.shape()[part.shape().len() - 1];
    let mut shape = parts[0].shape().to_vec();
    *shape.last_mut().expect("it has columns") = parts.iter().map(width).sum();
    let mut bytes = Vec::with_capacity(parts.iter().map(|part| part.data().len()).sum());
    for row in 0..parts[0].element_count() / width(&parts[0]) {
        for part in parts {
            let length = width(part) * part.dtype().size();
            bytes.extend_from_slice(&part.data()[row * length..][..length]);
        }
    }
    Tensor::new(parts[0].dtype(), shape, Blob::new(bytes)).expect("the rows fill the shape")
}
