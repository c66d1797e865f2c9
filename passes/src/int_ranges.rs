//! `--int-range-optimizations`.

use rt_dialects::arith::{RemSI, RemUI};
use rt_ir::analysis::IntRanges;
use rt_ir::{Module, Op, Result, Value};

use crate::sccp::replace_with_constants;
use crate::{Pass, PassContext, PassInfo};

pub(crate) const INT_RANGE_OPTIMIZATIONS: PassInfo = PassInfo {
    name: "int-range-optimizations",
    doc: "Simplifies integer ops by the ranges of their operands.\n\n\
          Ranges come from constants, types and the bounds of loops, and pass through arithmetic, \
          branches and calls. A comparison that they decide becomes a constant, and a remainder \
          that changes nothing goes.",
    options: &[],
    create: |_| Ok(Box::new(IntRangeOptimizations)),
};

struct IntRangeOptimizations;

impl Pass for IntRangeOptimizations {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let ranges = cx.analysis::<IntRanges>(module, root);
        for op in module.walk(root) {
            if let Some(dividend) = unchanged_dividend(module, &ranges, op) {
                module.replace(op, &[dividend]);
                cx.count("remainders removed", 1);
            }
        }
        let count =
            replace_with_constants(module, root, |module, value| ranges.constant(module, value));
        cx.count("values replaced", count);
        Ok(())
    }
}

/// The dividend of the remainder `op`, if it is never negative and always below the divisor.
fn unchanged_dividend(module: &Module, ranges: &IntRanges, op: Op) -> Option<Value> {
    if !module.is::<RemSI>(op) && !module.is::<RemUI>(op) {
        return None;
    }
    let &[lhs, rhs] = module.operands(op) else { return None };
    let (dividend, divisor) = (ranges.of(module, lhs)?, ranges.of(module, rhs)?);
    if dividend.min >= 0 && dividend.max < divisor.min { Some(lhs) } else { None }
}
