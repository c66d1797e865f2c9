//! `--round-products`.

use rt_dialects::arith::ExtF;
use rt_ir::{Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::DType;

use super::{Form, rewrite_products};
use crate::nests::{Factor, Loop, NestView, multiplicands};
use crate::optimise::schedule::prefers_winograd;
use crate::{Cpu, Precision};

pub const ROUND_PRODUCTS: PassInfo = PassInfo {
    name: "round-products",
    doc: "Rounds the operands of matrix products and convolutions to `bf16`, if that is permitted.\n\n\
          It does so only in a module with `rt.precision = \"bf16\"`, which `--precision` sets, and \
          for a target that has a dot product of `bf16`. The sums stay in `f32`. Results change in \
          their third digit. A convolution that is faster by Winograd's method in `f32` is left alone.",
    options: &[],
    create: |_| Ok(Box::new(RoundProducts)),
};

/// A shorter sum does not repay the copies of its operands.
const MIN_TERMS: f64 = 16.0;

struct RoundProducts;

impl Pass for RoundProducts {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let target = Cpu::of(module, "`--round-products`")?;
        let Some(dot) = target.dot_of([DType::BF16; 2]) else { return Ok(()) };
        if Precision::of(module) != Precision::Bf16 {
            return Ok(());
        }
        let form = Form { types: dot.operands, group: dot.group };
        rewrite_products(module, root, &target, form, |module, view, sum| {
            let factors = float_factors(module, view, sum)?;
            if prefers_winograd(module, view, &target, dot.group as f64) {
                None
            } else {
                Some(factors)
            }
        })
    }
}

/// The two elements that `sum` multiplies, if they are floats as they are read, or only widened.
fn float_factors<'v>(module: &Module, view: &'v NestView, sum: Op) -> Option<[Factor<'v>; 2]> {
    let factor = |value| {
        let narrow = module.producer::<ExtF>(value).map_or(value, |it| it.operand);
        let read = view.read_behind(module, narrow)?;
        let is_plain = module.ty(narrow).is_float()
            && module.parent_op(read.op) == Some(sum)
            && !view.is_indirect(read)
            && Loop::points(&read.inner_loops) >= MIN_TERMS;
        if is_plain { Some(Factor { read, is_signed: true, zero: None, narrow }) } else { None }
    };
    let [lhs, rhs] = multiplicands(module, sum)?;
    Some([factor(lhs)?, factor(rhs)?])
}
