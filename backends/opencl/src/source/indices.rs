//! Whether a kernel's indices can be `int`. GPUs have 32-bit arithmetic, and are slow at any other.

use rt_dialects::arith::{DivUI, IndexCastUI, RemUI, ShLI, ShRSI, ShRUI};
use rt_ir::analysis::{Analysis, IntRange, IntRanges};
use rt_ir::{Module, Type, Value};

use super::Kernel;

/// Half of what an `int` holds, which leaves room for a loop's last step and a vector's lanes.
const NARROW: IntRange = IntRange { min: 1 - (1 << 30), max: (1 << 30) - 1 };

/// Whether computing every `index` of `kernel` in 32 bits gives the same as in 64.
pub fn fit_in_int(module: &Module, kernel: &Kernel) -> bool {
    let function = kernel.function;
    let ranges = IntRanges::compute(module, function);
    let is_within = |value: Value, limits: IntRange| {
        module.ty(value).element() != Type::index()
            || module.uses(value).next().is_none()
            || ranges.of(module, value).is_some_and(|range| limits.contains(range))
    };
    module.walk(function).into_iter().all(|op| {
        let arguments = module.inner_blocks(op).flat_map(|block| module.arguments(block)).copied();
        if !module.results(op).chain(arguments).all(|value| is_within(value, NARROW)) {
            return false;
        }
        let operands = module.operands(op);
        // A negative index is another unsigned number in each width.
        let is_unsigned = module.is::<DivUI>(op)
            || module.is::<RemUI>(op)
            || module.is::<ShRUI>(op)
            || module.is::<IndexCastUI>(op);
        if is_unsigned && !operands.iter().all(|&it| is_within(it, IntRange { min: 0, ..NARROW })) {
            return false;
        }
        if module.is::<ShLI>(op) || module.is::<ShRSI>(op) || module.is::<ShRUI>(op) {
            return is_within(operands[1], IntRange { min: 0, max: 31 });
        }
        true
    })
}
