//! The `arith` dialect.

use inkwell::FloatPredicate;
use inkwell::IntPredicate::{self, EQ, NE, SGE, SLT, ULT};
use inkwell::types::VectorType;
use inkwell::values::InstructionOpcode::{self as Opcode, *};
use inkwell::values::{BasicValue, FastMathFlags};
use rt_dialects::arith::{self, FastMath, Overflow};
use rt_ir::definition::AttributeField;
use rt_ir::{Op, Result, Type};

use super::emitter::{Emitter, Ty, Val, element, float, int, int_width, lanes, shaped_like};
use super::function::Lowering;

impl<'c> Lowering<'_, 'c> {
    pub(super) fn arith(&self, op: Op, name: &str) -> Result<Val<'c>> {
        let result = match (name, &self.get_all(self.ir.operands(op))[..]) {
            ("constant", _) => self.constant(op),
            ("select", &[condition, on_true, on_false]) => {
                Some(self.select(condition, on_true, on_false))
            }
            ("cmpi", &[a, b]) => {
                Some(self.compare_ints(int_predicate(self.view::<arith::CmpI>(op).predicate), a, b))
            }
            ("cmpf", &[a, b]) => {
                let predicate = float_predicate(self.view::<arith::CmpF>(op).predicate);
                Some(self.with_fastmath(
                    op,
                    self.compare_floats(predicate, self.widen(a), self.widen(b)),
                ))
            }
            ("negf", &[a]) => Some(self.narrow(self.negate(self.widen(a)), a.get_type())),
            (_, &[a]) => {
                self.scaled_high_half(op).or_else(|| self.convert(name, a, self.result_ty(op)))
            }
            (_, &[a, b]) if self.ir.ty(self.ir.result(op)).element().is_float() => {
                let wide = self.float_binary(name, self.widen(a), self.widen(b));
                wide.map(|wide| self.narrow(self.with_fastmath(op, wide), a.get_type()))
            }
            (_, &[a, b]) => self
                .short_product(op)
                .or_else(|| self.integer_binary(name, a, b, self.never_overflows(op))),
            _ => None,
        };
        result.ok_or_else(|| self.no_rule(op))
    }

    fn constant(&self, op: Op) -> Option<Val<'c>> {
        let ty = self.result_ty(op);
        let width = self.ir.ty(self.ir.result(op)).element().bit_width()?;
        let lane =
            |bits: u64| self.cast(BitCast, int(self.integer(width), bits as i64), element(ty));
        let each: Vec<_> =
            self.view::<arith::Constant>(op).lanes()?.into_iter().map(lane).collect();
        Some(if lanes(ty).is_some() { VectorType::const_vector(&each).into() } else { each[0] })
    }

    /// Indices count elements of real memory, so their arithmetic stays far from overflow. Where
    /// it might not, there is an assertion, which must see the wrapped value and not a poisoned one.
    fn never_overflows(&self, op: Op) -> bool {
        let flags = self.ir.properties(op).get("overflowFlags").and_then(Overflow::from_attribute);
        let is_index = self.ir.ty(self.ir.result(op)).element() == Type::index();
        (is_index && !self.plan.has_assertions(op))
            || flags.is_some_and(|flags| flags.contains(Overflow::NSW))
    }

    /// Gives the instruction `value` the liberties that `op` allows.
    pub(super) fn with_fastmath(&self, op: Op, value: Val<'c>) -> Val<'c> {
        let flags = self.ir.properties(op).get("fastmath").and_then(FastMath::from_attribute);
        if let Some((flags, instruction)) = flags.zip(value.as_instruction_value()) {
            // Both number the flags alike. An integer instruction refuses them, and needs none.
            let _ = instruction
                .set_fast_math_flags(FastMathFlags::from_bits_truncate(flags.bits().into()));
        }
        value
    }
}

impl<'c> Emitter<'c> {
    pub(super) fn float_binary(&self, name: &str, a: Val<'c>, b: Val<'c>) -> Option<Val<'c>> {
        Some(match name {
            "addf" => self.binary(FAdd, a, b),
            "subf" => self.binary(FSub, a, b),
            "mulf" => self.binary(FMul, a, b),
            "divf" => self.binary(FDiv, a, b),
            "remf" => self.binary(FRem, a, b),
            "minimumf" => self.intrinsic("llvm.minimum", &[a, b]),
            "maximumf" => self.intrinsic("llvm.maximum", &[a, b]),
            "minnumf" => self.intrinsic("llvm.minnum", &[a, b]),
            "maxnumf" => self.intrinsic("llvm.maxnum", &[a, b]),
            _ => return None,
        })
    }

    pub(super) fn integer_binary(
        &self,
        name: &str,
        a: Val<'c>,
        b: Val<'c>,
        never_overflows: bool,
    ) -> Option<Val<'c>> {
        let ty = a.get_type();
        let wrapping = |opcode| {
            if never_overflows { self.binary_nsw(opcode, a, b) } else { self.binary(opcode, a, b) }
        };
        let width = || int(ty, int_width(ty).into());
        let shift = |opcode| {
            self.select(self.compare_ints(ULT, b, width()), self.binary(opcode, a, b), int(ty, 0))
        };
        Some(match name {
            "addi" => wrapping(Add),
            "subi" => wrapping(Sub),
            "muli" => wrapping(Mul),
            "andi" => self.binary(And, a, b),
            "ori" => self.binary(Or, a, b),
            "xori" => self.binary(Xor, a, b),
            "minsi" => self.intrinsic("llvm.smin", &[a, b]),
            "maxsi" => self.intrinsic("llvm.smax", &[a, b]),
            "minui" => self.intrinsic("llvm.umin", &[a, b]),
            "maxui" => self.intrinsic("llvm.umax", &[a, b]),
            "shli" => shift(Shl),
            "shrui" => shift(LShr),
            "shrsi" => {
                let most = int(ty, i64::from(int_width(ty)) - 1);
                self.binary(AShr, a, self.select(self.compare_ints(ULT, b, most), b, most))
            }
            "divsi" => self.divide_signed(a, b).0,
            "remsi" => self.divide_signed(a, b).1,
            "floordivsi" => self.divide_down(a, b),
            "ceildivsi" => self.divide_rounding(a, b, SGE, Add),
            "divui" => self.divide_unsigned(a, b).0,
            "remui" => self.divide_unsigned(a, b).1,
            "ceildivui" => {
                let (quotient, remainder) = self.divide_unsigned(a, b);
                self.binary(
                    Add,
                    quotient,
                    self.cast(ZExt, self.compare_ints(NE, remainder, int(ty, 0)), ty),
                )
            }
            _ => return None,
        })
    }

    /// The quotient and the remainder. The hardware traps on a divisor of 0, and on -1 with the
    /// most negative dividend, so those divide by 1 instead and multiply by the divisor.
    fn divide_signed(&self, a: Val<'c>, b: Val<'c>) -> (Val<'c>, Val<'c>) {
        let ty = a.get_type();
        let traps = self.binary(
            Or,
            self.compare_ints(EQ, b, int(ty, 0)),
            self.compare_ints(EQ, b, int(ty, -1)),
        );
        let divisor = self.select(traps, int(ty, 1), b);
        (
            self.select(traps, self.binary(Mul, a, b), self.binary(SDiv, a, divisor)),
            self.binary(SRem, a, divisor),
        )
    }

    fn divide_unsigned(&self, a: Val<'c>, b: Val<'c>) -> (Val<'c>, Val<'c>) {
        let ty = a.get_type();
        let traps = self.compare_ints(EQ, b, int(ty, 0));
        let divisor = self.select(traps, int(ty, 1), b);
        (self.select(traps, b, self.binary(UDiv, a, divisor)), self.binary(URem, a, divisor))
    }

    /// Indices are mostly divided by positive constants, which takes no correction.
    fn divide_down(&self, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        let (ty, known) = (a.get_type(), b.is_int_value().then(|| b.into_int_value()));
        match known.and_then(|known| known.get_sign_extended_constant()) {
            Some(divisor @ 1..) if divisor.count_ones() == 1 => {
                self.binary(AShr, a, int(ty, divisor.ilog2().into()))
            }
            Some(1..) => {
                let sign = self.binary(AShr, a, int(ty, i64::from(int_width(ty)) - 1));
                self.binary(Xor, self.binary(UDiv, self.binary(Xor, a, sign), b), sign)
            }
            _ => self.divide_rounding(a, b, SLT, Sub),
        }
    }

    /// Applies `correction` by 1 to an inexact quotient whose true sign compares with 0 by `sign`.
    fn divide_rounding(
        &self,
        a: Val<'c>,
        b: Val<'c>,
        sign: IntPredicate,
        correction: Opcode,
    ) -> Val<'c> {
        let (ty, (quotient, remainder)) = (a.get_type(), self.divide_signed(a, b));
        let is_inexact = self.compare_ints(NE, remainder, int(ty, 0));
        let has_sign = self.compare_ints(sign, self.binary(Xor, a, b), int(ty, 0));
        self.binary(
            correction,
            quotient,
            self.cast(ZExt, self.binary(And, is_inexact, has_sign), ty),
        )
    }

    fn convert(&self, name: &str, value: Val<'c>, to: Ty<'c>) -> Option<Val<'c>> {
        let is_f64 = element(to) == self.context.f64_type().into();
        let computed = if is_f64 { to } else { shaped_like(value, self.context.f32_type()) };
        Some(match name {
            "extsi" | "index_cast" => self.resize(SExt, value, to),
            "extui" | "trunci" | "index_castui" => self.resize(ZExt, value, to),
            "bitcast" => self.cast(BitCast, value, to),
            "extf" => self.cast(FPExt, self.widen(value), to),
            "truncf" => self.narrow(value, to),
            "sitofp" => self.narrow(self.cast(SIToFP, value, computed), to),
            "uitofp" => self.narrow(self.cast(UIToFP, value, computed), to),
            "fptosi" => self.float_to_integer(self.widen(value), to, true),
            "fptoui" => self.float_to_integer(self.widen(value), to, false),
            _ => return None,
        })
    }

    /// Saturates, and gives 0 for NaN. LLVM's own saturating casts go lane by lane on most of x86.
    fn float_to_integer(&self, x: Val<'c>, to: Ty<'c>, is_signed: bool) -> Val<'c> {
        let magnitude_bits = int_width(to) - u32::from(is_signed);
        let end = 1_i128 << magnitude_bits;
        let least = if is_signed { -end } else { 0 };
        let bound = |value: i128| float(x.get_type(), value as f64);
        let is_low = self.compare_floats(FloatPredicate::OLT, x, bound(least));
        let is_high = self.compare_floats(FloatPredicate::OGE, x, bound(end));
        let is_nan = self.compare_floats(FloatPredicate::UNO, x, x);
        let converted = self.cast(if is_signed { FPToSI } else { FPToUI }, x, to);
        let converted = self.select(is_low, int(to, least as i64), converted);
        let converted = self.select(is_high, int(to, (end - 1) as i64), converted);
        self.select(is_nan, int(to, 0), converted)
    }
}

fn int_predicate(predicate: arith::IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    [EQ, NE, SLT, SLE, SGT, SGE, ULT, ULE, UGT, UGE][predicate as usize]
}

fn float_predicate(predicate: arith::FloatPredicate) -> FloatPredicate {
    use FloatPredicate::*;
    let in_upstream_order = [
        PredicateFalse,
        OEQ,
        OGT,
        OGE,
        OLT,
        OLE,
        ONE,
        ORD,
        UEQ,
        UGT,
        UGE,
        ULT,
        ULE,
        UNE,
        UNO,
        PredicateTrue,
    ];
    in_upstream_order[predicate as usize]
}
