//! The `arith` dialect.

use inkwell::FloatPredicate;
use inkwell::IntPredicate::{self};
use inkwell::types::VectorType;
use inkwell::values::InstructionOpcode::*;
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
        let wrapping = |opcode| {
            if never_overflows { self.binary_nsw(opcode, a, b) } else { self.binary(opcode, a, b) }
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
            // Expansion has guarded each of these that needs it.
            "shli" => self.binary(Shl, a, b),
            "shrui" => self.binary(LShr, a, b),
            "shrsi" => self.binary(AShr, a, b),
            "divsi" | "divui" if divides_as_floats(b) => self.float_quotient(name == "divsi", a, b),
            "remsi" | "remui" if divides_as_floats(b) => {
                let quotient = self.float_quotient(name == "remsi", a, b);
                self.binary(Sub, a, self.binary(Mul, quotient, b))
            }
            "divsi" => self.binary(SDiv, a, b),
            "remsi" => self.binary(SRem, a, b),
            "divui" => self.binary(UDiv, a, b),
            "remui" => self.binary(URem, a, b),
            _ => return None,
        })
    }

    /// The truncated quotient of integers. With over 20 bits to spare, rounding cannot take one
    /// that is not whole to a whole number.
    fn float_quotient(&self, is_signed: bool, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        let (widen, narrow) = if is_signed { (SIToFP, FPToSI) } else { (UIToFP, FPToUI) };
        let doubles = shaped_like(a, self.context.f64_type());
        let [dividend, divisor] = [a, b].map(|it| self.cast(widen, it, doubles));
        self.cast(narrow, self.binary(FDiv, dividend, divisor), a.get_type())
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

/// No CPU divides vectors of integers, though LLVM turns a constant divisor into a product.
fn divides_as_floats(divisor: Val) -> bool {
    divisor.is_vector_value()
        && !divisor.into_vector_value().is_const()
        && int_width(divisor.get_type()) <= 32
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
