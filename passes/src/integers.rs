//! `--compute-in-integers`.

pub(crate) mod dequantized;
mod epilogue;
mod product;
mod round_trip;

use rt_ir::infer::assume_input_shapes;
use rt_ir::{Diagnostic, Module, Op, Result};

use self::product::Product;
use crate::{Pass, PassContext, PassInfo};

/// `--compute-in-integers`.
pub const COMPUTE_IN_INTEGERS: PassInfo = PassInfo {
    name: "compute-in-integers",
    doc: "Computes convolutions and matrix products of dequantised 8-bit tensors in integers.\n\n\
          The codes, less their zero points, are multiplied and summed in `i32`, and the scales \
          are applied to the sums. Results change only by rounding. A product stays in floats if \
          a side is not 8-bit codes, if a scale varies along a summed axis, or if a sum could \
          overflow; `--remarks-filter-missed=compute-in-integers` says which. Codes that are \
          dequantised, only moved or max-pooled, and quantised as before, stay codes.\n\n\
          The pass needs inferred types, and must run before `--fold-constants`, which turns \
          dequantised weights into floats.",
    options: &[],
    create: |_| Ok(Box::new(ComputeInIntegers)),
};

/// Why a product stays in floats.
type Obstacle = &'static str;

struct ComputeInIntegers;

impl Pass for ComputeInIntegers {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let name = COMPUTE_IN_INTEGERS.name;
        for op in module.walk(root) {
            if module.is_erased(op) || round_trip::cancel(module, op).is_some() {
                continue;
            }
            let location = module.location(op);
            match Product::of(module, op) {
                None => {}
                Some(Ok(product)) => {
                    // The length of the sums, which must not overflow, is an extent of this operand.
                    assume_input_shapes(module, module.operands(op)[1]);
                    product.rewrite(module);
                    cx.count("products", 1);
                    let remark = Diagnostic::passed(name, "this product is computed in integers");
                    cx.emit(remark.with_label(location, "summed in i32"));
                }
                Some(Err(obstacle)) => {
                    let remark = Diagnostic::missed(
                        name,
                        format!("this product stays in floats: {obstacle}"),
                    );
                    cx.emit(remark.with_label(location, "not in integers"));
                }
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}
