//! `--split-batch`.

mod separable;

use rt_dialects::func::Func;
use rt_dialects::graph::{Constant, Conv, Gather, Loop, Squeeze, Unsqueeze, Yield};
use rt_ir::infer::assume_input_shapes;
use rt_ir::{Builder, Expr, Module, Op, Place, Result, Traits, Type, Value};
use rt_runtime::{DType, Tensor};
use rustc_hash::{FxHashMap, FxHashSet};

use self::separable::{batch_of, bytes, is_batched};
use crate::{Pass, PassContext, PassInfo, PassOption};

/// `--split-batch`.
pub const SPLIT_BATCH: PassInfo = PassInfo {
    name: "split-batch",
    doc: "Takes one image at a time through the layers whose batch would not fit in cache.\n\n\
          A run of convolutions, poolings and elementwise ops becomes a `graph.loop` over the \
          batch. Layers whose weights outweigh an image stay outside it, since there a batch \
          saves fetching the weights again.",
    options: &[PassOption {
        name: "max-bytes",
        default: "3000000",
        doc: "The largest tensor that is taken to stay in cache.",
    }],
    create: |options| Ok(Box::new(SplitBatch { max_bytes: options.get("max-bytes")? })),
};

/// One image must be at least this part of the cache, or threads would have too little to share.
const MAX_IMAGES_IN_CACHE: usize = 24;

struct SplitBatch {
    max_bytes: usize,
}

impl Pass for SplitBatch {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let functions = module.walk(root).into_iter().filter_map(|op| module.view::<Func>(op));
        let blocks: Vec<_> = functions.flat_map(|it| module.blocks(it.body).to_vec()).collect();
        for block in blocks {
            let ops = module.ops(block).filter(|&op| !module.has_traits(op, Traits::CONSTANT));
            let ops: Vec<_> = ops.map(|op| (op, batch_of(module, op))).collect();
            for run in ops.chunk_by(|a, b| a.1 == b.1) {
                let (ops, Some(batch)) = (Vec::from_iter(run.iter().map(|it| it.0)), run[0].1)
                else {
                    continue;
                };
                if let Some(layers) = self.worth_splitting(module, &ops, batch) {
                    cx.count("loops", 1);
                    split(module, layers, batch);
                }
            }
        }
        Ok(())
    }
}

impl SplitBatch {
    /// The start of `run` that has its large tensors, and of which later ops need only the last.
    fn worth_splitting<'r>(
        &self,
        module: &Module,
        run: &'r [Op],
        batch: usize,
    ) -> Option<&'r [Op]> {
        let is_large = |&op: &Op| {
            let bytes = bytes(module, module.result(op));
            bytes > self.max_bytes && bytes / batch > self.max_bytes / MAX_IMAGES_IN_CACHE
        };
        let last_large = run.iter().rposition(is_large)?;
        let (mut open_uses, mut end) = (0, 0);
        let mut made = FxHashSet::default();
        for (position, &op) in run.iter().enumerate() {
            open_uses -= module.operands(op).iter().filter(|it| made.contains(*it)).count();
            if open_uses == 0 {
                end = position + 1;
                if position > last_large {
                    break;
                }
            }
            made.insert(module.result(op));
            open_uses += module.uses(module.result(op)).count();
        }
        let convolutions = run[..end].iter().filter(|&op| module.is::<Conv>(*op) && is_large(op));
        if convolutions.count() > 1 { Some(&run[..end]) } else { None }
    }
}

fn split(module: &mut Module, layers: &[Op], batch: usize) {
    let last = layers[layers.len() - 1];
    let (result, location) = (module.result(last), module.location(last));
    let (ty, next) = (module.ty(result), module.place_after(last));
    let users: Vec<_> = module.uses(result).collect();
    assume_input_shapes(module, result);
    let (body, block) = module.create_body(&[Type::tensor([], DType::I64.into())]);

    // What stands for each batched value in one iteration.
    let mut images: FxHashMap<Value, Value> = FxHashMap::default();
    for &op in layers {
        for (position, operand) in module.operands(op).to_vec().into_iter().enumerate() {
            if !images.contains_key(&operand) && is_batched(module, op, position) {
                let mut builder = Builder::at_end(module, block, module.location(op));
                let indices = builder.module.arguments(block)[0];
                let input = builder.value(Gather { input: operand, indices, axis: 0 });
                images.insert(operand, builder.value(Unsqueeze { input, axes: vec![0] }));
            }
            if is_batched(module, op, position) {
                module.set_operand(op, position, images[&operand]);
            }
        }
        module.insert(op, Place::End(block));
        images.insert(module.result(op), module.result(op));
    }
    for result in layers.iter().map(|&op| module.result(op)).collect::<Vec<_>>() {
        let (shape, element) = module.ty(result).ranked_parts().expect("it has a batch");
        module.set_type(result, Type::tensor([&[Expr::ONE], &shape[1..]].concat(), element));
    }

    let mut builder = Builder { module, place: next, location };
    let value =
        builder.module.tensor_attribute("batch", &Tensor::from_elements(&[], &[batch as i64]));
    let limit = builder.value(Constant { value });
    let image = builder.inside(block).value(Squeeze { input: result, axes: vec![0] });
    builder.inside(block).build_typed(Yield { values: vec![image] }, &[]);
    let all =
        builder.value_typed(Loop { limit, initial: Vec::new(), stops_early: false, body }, ty);
    users.into_iter().for_each(|user| module.set_operand(user.op, user.index, all));
}
