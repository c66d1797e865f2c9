//! AVX-512's `vscalefps`, which ends `exp` in one instruction where others need seven.

use inkwell::values::InstructionOpcode::BitCast;
use rt_ir::{Definition, Op, Value, define_op};
use rt_lowering::Cpu;
use rt_lowering::expand::Scaling;

use crate::emitter::{Val, float, int, result_of};
use crate::function::Lowering;

const LANES: u32 = 16;

define_op! {
    /// Multiplies 16 floats by powers of two of any size. It exists only in this back end's own copy
    /// of a module.
    struct Scale = "x86.scalef" [PURE] {
        operands {
            /// What to multiply.
            x: Value,
            /// The exponents, as floats.
            n: Value,
            /// The lanes to compute. The others are 0.
            mask: Value,
        }
        results {
            /// The products.
            result: Value where same_as("x"),
        }
    }
}

impl Definition for Scale {}

/// How `exp` can use the instruction, if `cpu` has it.
pub(crate) fn scaling(cpu: &Cpu) -> Option<Scaling> {
    if !cpu.features().any(|name| name == "avx512f") {
        return None;
    }
    Some(Scaling {
        lanes: LANES.into(),
        build: |builder, [x, n, mask]| builder.value(Scale { x, n, mask }),
    })
}

impl<'c> Lowering<'_, 'c> {
    pub(crate) fn scale(&self, op: Op) -> Val<'c> {
        let Scale { x, n, mask } = self.view(op);
        let mask = self.cast(BitCast, self.get(mask), self.integer(LANES));
        let zeros = float(self.result_ty(op), 0.0);
        let current_rounding = int(self.i32(), 4);
        let operands = [self.get(x), self.get(n), zeros, mask, current_rounding];
        result_of(self.call_intrinsic("llvm.x86.avx512.mask.scalef.ps.512", &[], &operands))
    }
}
