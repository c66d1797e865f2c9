//! Products of narrow numbers, as the instructions that the target has for them.

use inkwell::values::InstructionOpcode::{AShr, Add, And, BitCast, FAdd, FMul, LShr, Mul, Shl};
use rt_dialects::{arith, vector};
use rt_ir::{Op, Type, Value};

use crate::emitter::{Val, int, lanes, result_of, with_lanes};
use crate::function::Lowering;
use rt_runtime::DType;

/// What a factor was before it was widened.
#[derive(Clone, Copy)]
struct Narrow<'c> {
    value: Val<'c>,
    width: u32,
    is_signed: bool,
    /// The most that it can be, if a mask has cleared its top bit.
    small_bound: Option<i64>,
}

/// A vector of 32-bit sums, as `base` and two 16-bit numbers for each lane that are added to it.
#[derive(Clone, Copy)]
pub struct ShortSum<'c> {
    base: Val<'c>,
    pairs: Val<'c>,
    /// The greatest magnitude that any of `pairs` can have.
    bound: i64,
}

impl<'c> Lowering<'_, 'c> {
    pub(super) fn contract(&self, op: Op) -> Val<'c> {
        let vector::Contract { lhs, rhs, acc, .. } = self.view(op);
        let count = |value| lanes(self.get(value).get_type()).map_or(1, i64::from);
        let (rows, length) = (count(acc), count(lhs) / count(acc));
        let is_float = self.ir.ty(acc).element().is_float();
        if is_float && let Some(sums) = self.float_dot_instruction([lhs, rhs], acc) {
            return sums;
        }
        let (multiply, add) = if is_float { (FMul, FAdd) } else { (Mul, Add) };
        let narrow = self.narrow_source(lhs).zip(self.narrow_source(rhs)).filter(|(a, b)| {
            self.fills_register(acc) && a.width == b.width && i64::from(a.width) * length == 32
        });
        narrow.and_then(|(a, b)| self.dot_instruction(op, a, b)).unwrap_or_else(|| {
            let products = self.binary(multiply, self.get(lhs), self.get(rhs));
            let column =
                |at| self.shuffle(products, products, (0..rows).map(|it| it * length + at));
            (0..length).map(column).fold(self.get(acc), |sum, next| self.binary(add, sum, next))
        })
    }

    /// `lhs * rhs`, if both are known to fit in 16 bits and x86's `pmaddwd` can multiply them. That
    /// is cheaper than a 32-bit multiplication, and fuses with an addition.
    pub(crate) fn short_product(&self, op: Op) -> Option<Val<'c>> {
        let arith::MulI { lhs, rhs, .. } = self.ir.view(op)?;
        let is_short = self.fills_register(lhs) && self.is_short(lhs) && self.is_short(rhs);
        (is_short && self.target.architecture() == "x86_64").then(|| {
            let (lhs, rhs) = (self.get(lhs), self.get(rhs));
            self.multiply_pairs(lhs, self.binary(And, rhs, int(rhs.get_type(), 0xffff)))
        })
    }

    /// `vdpbf16ps`, if the `factors` are pairs of `bf16` for a whole register of sums.
    fn float_dot_instruction(&self, factors: [Value; 2], acc: Value) -> Option<Val<'c>> {
        self.target.dot_of([DType::BF16; 2])?;
        let count = self.target.lanes(4);
        let [lhs, rhs] = factors.map(|factor| {
            let flat = self.ir.producer::<vector::ShapeCast>(factor)?.source;
            let narrow = self.ir.producer::<arith::ExtF>(flat)?.operand;
            let halves = with_lanes(self.context.bf16_type().into(), Some(2 * count as u32));
            let is_pairs = self.ir.ty(narrow) == Type::vector(2 * count, DType::BF16.into());
            if is_pairs { Some(self.cast(BitCast, self.get(narrow), halves)) } else { None }
        });
        if self.ir.ty(acc) != Type::vector(count, DType::F32.into()) {
            return None;
        }
        let name = format!("llvm.x86.avx512bf16.dpbf16ps.{}", 8 * self.target.vector_bytes);
        Some(result_of(self.call_intrinsic(&name, &[], &[self.get(acc), lhs?, rhs?])))
    }

    fn dot_instruction(&self, op: Op, a: Narrow<'c>, b: Narrow<'c>) -> Option<Val<'c>> {
        let (target, acc) = (&self.target, self.get(self.view::<vector::Contract>(op).acc));
        let (a, b) = if a.is_signed { (b, a) } else { (a, b) };
        let operands = [acc, a.value, b.value];
        let dtype = |it: Narrow| match (it.width, it.is_signed) {
            (8, false) => Some(DType::U8),
            (8, true) => Some(DType::I8),
            (16, true) => Some(DType::I16),
            _ => None,
        };
        let dot = target.dot_of([dtype(a)?, dtype(b)?])?;
        Some(match (dot.operands[0], dot.is_fused) {
            (DType::U8, true) => {
                let name = format!("llvm.x86.avx512.vpdpbusd.{}", 8 * target.vector_bytes);
                result_of(self.call_intrinsic(&name, &[], &operands))
            }
            (DType::U8, false) => self
                .add_small_quads(op, a, b.value)
                .unwrap_or_else(|| self.binary(Add, acc, self.multiply_quads(a.value, b.value))),
            (DType::I8, _) => {
                let types = [acc.get_type(), a.value.get_type()];
                result_of(self.call_intrinsic("llvm.aarch64.neon.sdot", &types, &operands))
            }
            _ => self.binary(Add, acc, self.multiply_pairs(a.value, b.value)),
        })
    }

    /// The result of `op` by `pmaddubsw`, which saturates, but not on `unsigned` bytes below 128.
    /// Successive products are added in 16 bits for as long as they cannot overflow, and LLVM drops
    /// the 32-bit sums in between.
    fn add_small_quads(&self, op: Op, unsigned: Narrow<'c>, signed: Val<'c>) -> Option<Val<'c>> {
        if !self.target.features().any(|it| it == "ssse3") {
            return None;
        }
        let bound = 2 * 128 * unsigned.small_bound?;
        let name = match self.target.vector_bytes {
            16 => "llvm.x86.ssse3.pmadd.ub.sw.128",
            32 => "llvm.x86.avx2.pmadd.ub.sw",
            _ => "llvm.x86.avx512.pmaddubs.w.512",
        };
        let pairs = result_of(self.call_intrinsic(name, &[], &[unsigned.value, signed]));

        let acc = self.view::<vector::Contract>(op).acc;
        let mut sums = self.short_sums.borrow_mut();
        let sum = match sums.get(&acc) {
            Some(old) if old.bound + bound <= i64::from(i16::MAX) => ShortSum {
                base: old.base,
                pairs: self.binary(Add, old.pairs, pairs),
                bound: old.bound + bound,
            },
            _ => ShortSum { base: self.get(acc), pairs, bound },
        };
        sums.insert(self.ir.result(op), sum);
        let widened = self.multiply_pairs(sum.pairs, int(pairs.get_type(), 1));
        Some(self.binary(Add, sum.base, widened))
    }

    /// For each lane, the dot product of four `unsigned` bytes with four `signed` ones, on x86.
    fn multiply_quads(&self, unsigned: Val<'c>, signed: Val<'c>) -> Val<'c> {
        let halves = with_lanes(self.integer(16), Some(self.target.vector_bytes as u32 / 2));
        let [a, b] = [unsigned, signed].map(|it| self.cast(BitCast, it, halves));
        let eight = int(halves, 8);
        let even = self.multiply_pairs(
            self.binary(And, a, int(halves, 0xff)),
            self.binary(AShr, self.binary(Shl, b, eight), eight),
        );
        let odd = self.multiply_pairs(self.binary(LShr, a, eight), self.binary(AShr, b, eight));
        self.binary(Add, even, odd)
    }

    /// `pmaddwd` on two whole registers.
    fn multiply_pairs(&self, a: Val<'c>, b: Val<'c>) -> Val<'c> {
        let bytes = self.target.vector_bytes;
        let name = match bytes {
            16 => "llvm.x86.sse2.pmadd.wd",
            32 => "llvm.x86.avx2.pmadd.wd",
            _ => "llvm.x86.avx512.pmaddw.d.512",
        };
        let halves = with_lanes(self.integer(16), Some(bytes as u32 / 2));
        result_of(self.call_intrinsic(name, &[], &[a, b].map(|it| self.cast(BitCast, it, halves))))
    }

    /// Whether `value` is one whole register of 32-bit integers.
    pub(super) fn fills_register(&self, value: Value) -> bool {
        self.ir.ty(value) == Type::vector(self.target.lanes(4), Type::int(32))
    }

    fn narrow_source(&self, value: Value) -> Option<Narrow<'c>> {
        let flat = self.ir.producer::<vector::ShapeCast>(value).map_or(value, |cast| cast.source);
        let (source, is_signed) = rt_lowering::nests::widened(self.ir, flat)?;
        let width = self.ir.ty(source).element().bit_width()?;
        Some(Narrow {
            value: self.get(source),
            width,
            is_signed,
            small_bound: self.small_bound(source),
        })
    }

    /// The most that `value` can be, if it has been masked to less than 128.
    fn small_bound(&self, value: Value) -> Option<i64> {
        let small_constant = |it| {
            let scalar = self.ir.producer::<vector::Broadcast>(it).map_or(it, |it| it.source);
            arith::Constant::integer_of(self.ir, scalar).filter(|n| (0..128).contains(n))
        };
        if let Some(flip) = self.ir.producer::<arith::XOrI>(value) {
            // The result has no bit that neither operand has.
            return Some(small_constant(flip.rhs)? | self.small_bound(flip.lhs)?);
        }
        small_constant(self.ir.producer::<arith::AndI>(value)?.rhs)
    }

    /// Whether each lane of `value` is a widened byte, less at most a small constant.
    fn is_short(&self, value: Value) -> bool {
        let scalar = |it| self.ir.producer::<vector::Broadcast>(it).map_or(it, |it| it.source);
        let is_small = |it| {
            arith::Constant::integer_of(self.ir, scalar(it))
                .is_some_and(|n| (-256..256).contains(&n))
        };
        let code = match self.ir.producer::<arith::SubI>(scalar(value)) {
            Some(difference) if is_small(difference.rhs) => difference.lhs,
            _ => scalar(value),
        };
        self.narrow_source(code).is_some_and(|code| code.width <= 8)
    }
}
