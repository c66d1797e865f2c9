//! `--read-stored-weights`.

use rt_dialects::graph::known;
use rt_dialects::graph::{
    Bitcast, Cast, Constant, Dequantize, Encoding, Gather, MatMul, QuantizedMatMul, Reshape,
    Transpose,
};
use rt_ir::infer::assume_input_shapes;
use rt_ir::{Builder, Module, Op, Result, Value};
use rt_runtime::{DType, Tensor};

use crate::integers::dequantized::{Dequantized, Parameter, Varies};
use crate::subgraph::{integers, replace_subgraph};
use crate::{Pass, PassContext, PassInfo, PassOption};

/// `--read-stored-weights`.
pub const READ_STORED_WEIGHTS: PassInfo = PassInfo {
    name: "read-stored-weights",
    doc: "Lets matrix products and lookups read weights as the model stores them.\n\n\
          A product with dequantised weights becomes a `graph.quantized_matmul`. A lookup in a table \
          that is dequantised, widened or transposed looks first, and does that to the rows that it \
          found. So weights stay narrow, and tied embeddings stay one tensor. The pass needs \
          inferred types, and must run before `--fold-constants`.",
    options: &[PassOption {
        name: "min-elements",
        default: "65536",
        doc: "The size from which plain constants are left as they are stored.",
    }],
    create: |options| {
        Ok(Box::new(ReadStoredWeights { min_elements: options.get("min-elements")? }))
    },
};

struct ReadStoredWeights {
    min_elements: usize,
}

impl Pass for ReadStoredWeights {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let mut pending = module.walk(root);
        pending.reverse();
        while let Some(op) = pending.pop() {
            if module.is_erased(op) {
                continue;
            }
            let first_new = module.op_count();
            if let Some(product) = module.view(op) {
                if let Some(result) = self.rewrite_product(module, op, &product) {
                    assume_input_shapes(module, result);
                    cx.count("products", 1);
                }
            } else if let Some(gather) = module.view(op)
                && self.rewrite_lookup(module, op, &gather).is_some()
            {
                // The new lookups may be in tables that are computed in turn.
                pending.extend((first_new..module.op_count()).map(Op::from_index));
                cx.count("lookups", 1);
            }
        }
        Ok(())
    }
}

impl ReadStoredWeights {
    fn is_large_constant(&self, module: &Module, value: Value) -> bool {
        let shape = module.ty(value).static_shape();
        shape.is_some_and(|shape| shape.iter().product::<usize>() >= self.min_elements)
            && known::is_constant(module, value)
    }

    fn rewrite_product(&self, module: &mut Module, op: Op, product: &MatMul) -> Option<Value> {
        let (&MatMul { lhs, rhs }, ty) = (product, module.ty(module.result(op)));
        let [depth, columns] = module.ty(rhs).static_shape()?[..] else { return None };
        if let Some(transpose) = module.producer::<Transpose>(rhs)
            && let Some(weights) = module.producer::<Dequantize>(transpose.input)
            && transpose.permutation(2)? == [1, 0]
        {
            let product = QuantizedMatMul::of(lhs, &weights);
            return Some(replace_subgraph(module, op, |b| b.value_typed(product, ty)));
        }

        let bytes = Dequantized::of(module, rhs)?;
        let encoding = match bytes.dtype {
            DType::U8 => Encoding::U8,
            DType::I8 => Encoding::I8,
            _ => return None,
        };
        let is_per_column = |it: &Parameter| matches!(it.varies, Varies::Never | Varies::Along(0));
        if !self.is_large_constant(module, bytes.codes)
            || !bytes.can_move_codes(module)
            || !bytes.zero_point.iter().chain([&bytes.scale]).all(is_per_column)
        {
            return None;
        }
        Some(replace_subgraph(module, op, |b| {
            // Each column is one block.
            let input = bytes.moved_codes(b);
            let input = b.value(Transpose { input, perm: vec![1, 0] });
            let input = b.value(Bitcast::new(input, DType::U8.into()));
            let shape = integers(b, &[columns as i64, 1, depth as i64]);
            let codes = b.value(Reshape { input, shape, copy_zeros: false });
            let scales = for_each_block(b, bytes.scale, columns);
            let zero_points = match bytes.zero_point {
                Some(zero_point) => for_each_block(b, zero_point, columns),
                None => {
                    let value =
                        b.module.tensor_attribute("zero", &Tensor::from_elements(&[], &[0u8]));
                    b.value(Constant { value })
                }
            };
            b.value_typed(QuantizedMatMul::new(lhs, codes, scales, zero_points, encoding), ty)
        }))
    }

    fn rewrite_lookup(&self, module: &mut Module, op: Op, gather: &Gather) -> Option<Value> {
        let &Gather { input: table, indices, axis } = gather;
        let (rank, ty) = (module.ty(table).shape()?.len(), module.ty(module.result(op)));
        let axis = axis.rem_euclid(rank.max(1) as i64) as usize;
        let look_up = |b: &mut Builder, input: Value, axis: usize| {
            b.value(Gather { input, indices, axis: axis as i64 })
        };

        if let Some(weights) = module.producer::<Dequantize>(table)
            && axis + 1 < rank
        {
            return Some(replace_subgraph(module, op, |b| {
                let mut rows = |operand: Value| {
                    let is_scalar = b.module.ty(operand).shape().is_some_and(|it| it.is_empty());
                    if is_scalar { operand } else { look_up(b, operand, axis) }
                };
                let found = Dequantize {
                    codes: rows(weights.codes),
                    scales: rows(weights.scales),
                    zero_points: rows(weights.zero_points),
                    offsets: weights.offsets.map(rows),
                    ..weights
                };
                b.value_typed(found, ty)
            }));
        }

        if !self.is_large_constant(module, table) || known::is_constant(module, indices) {
            return None;
        }
        if let Some(cast) = module.producer::<Cast>(table)
            && module.ty(cast.input).dtype()?.size() < cast.to.dtype()?.size()
        {
            return Some(replace_subgraph(module, op, |b| {
                let input = look_up(b, cast.input, axis);
                b.value_typed(Cast { input, ..cast }, ty)
            }));
        }

        let transpose = module.producer::<Transpose>(table)?;
        let is_tied = module.single_use(transpose.input).is_none();
        if !is_tied || axis != 0 || rank != 2 || transpose.permutation(2)? != [1, 0] {
            return None;
        }
        let perm = (1..ty.shape()?.len() as i64).chain([0]).collect();
        Some(replace_subgraph(module, op, |b| {
            let input = look_up(b, transpose.input, 1);
            b.value_typed(Transpose { input, perm }, ty)
        }))
    }
}

/// `parameter`, which is a scalar or has a number for each of `columns`, for blocks of one column.
fn for_each_block(b: &mut Builder, parameter: Parameter, columns: usize) -> Value {
    let input = parameter.build(b);
    if parameter.varies == Varies::Never {
        return input;
    }
    let shape = integers(b, &[columns as i64, 1]);
    b.value(Reshape { input, shape, copy_zeros: false })
}
