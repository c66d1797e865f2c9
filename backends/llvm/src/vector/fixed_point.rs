//! The high half of a 64-bit multiply-add, which is how quantised sums are scaled.

use inkwell::values::InstructionOpcode::{AShr, Add, BitCast, Mul, Shl};
use rt_dialects::{arith, vector};
use rt_ir::{Op, Type, Value};

use crate::emitter::{Val, int, lanes, with_lanes};
use crate::function::Lowering;

impl<'c> Lowering<'_, 'c> {
    /// `trunc((ext(a) * ext(b) + c) >> 32)`, if `op` is that. x86 multiplies the even lanes where
    /// they are, so taking even and odd lanes apart saves half the shuffles that LLVM would use.
    pub(crate) fn scaled_high_half(&self, op: Op) -> Option<Val<'c>> {
        let ir = self.ir;
        let shift = ir.producer::<arith::ShRSI>(ir.view::<arith::TruncI>(op)?.operand)?;
        let sum = ir.producer::<arith::AddI>(shift.lhs)?;
        let product = ir.producer::<arith::MulI>(sum.lhs)?;
        let factors = [self.word(product.lhs)?, self.word(product.rhs)?];
        let count = ir.producer::<vector::Broadcast>(shift.rhs)?.source;
        let is_high_half = arith::Constant::integer_of(ir, count) == Some(32)
            && ir.ty(shift.lhs).element() == Type::int(64)
            && self.fills_register(ir.result(op));
        if !is_high_half || self.target.architecture() != "x86_64" {
            return None;
        }

        let (words, addend) = (self.result_ty(op), self.get(sum.rhs));
        let count = lanes(words)?;
        let pairs = with_lanes(self.i64(), Some(count / 2));
        let [even, odd] = [0, 1].map(|parity| {
            let [a, b] = factors.map(|factor| {
                let factor = self.cast(BitCast, self.splat_like(factor, count), pairs);
                let high = self.binary(Shl, factor, int(pairs, 32 - 32 * parity));
                self.binary(AShr, high, int(pairs, 32))
            });
            let addend = self.shuffle(addend, addend, (parity..count.into()).step_by(2));
            self.cast(BitCast, self.binary(Add, self.binary(Mul, a, b), addend), words)
        });
        let count = i64::from(count);
        Some(self.shuffle(even, odd, (0..count).map(|lane| (lane | 1) + lane % 2 * count)))
    }

    /// The 32-bit number or vector of which `value` is the sign extension.
    fn word(&self, value: Value) -> Option<Val<'c>> {
        let value = self.ir.producer::<vector::Broadcast>(value).map_or(value, |it| it.source);
        if let Some(known) = arith::Constant::integer_of(self.ir, value) {
            return if i32::try_from(known).is_ok() { Some(int(self.i32(), known)) } else { None };
        }
        let word = self.ir.producer::<arith::ExtSI>(value)?.operand;
        let is_scalar_or_whole = self.ir.ty(word) == Type::int(32) || self.fills_register(word);
        if is_scalar_or_whole { Some(self.get(word)) } else { None }
    }

    fn splat_like(&self, value: Val<'c>, count: u32) -> Val<'c> {
        if lanes(value.get_type()).is_some() { value } else { self.splat(value, count) }
    }
}
