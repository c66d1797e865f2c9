//! Integer arithmetic. Where upstream leaves a result undefined, we define one that cannot trap.

use super::Overflow;
use crate::fields::Flag;
use crate::support::lanewise::Law::{Absorbing, Cancels, Idempotent, Neutral, ZeroWith};
use crate::support::lanewise::lanewise_ops;
use crate::support::scalar::{Scalar, constant_lanes};
use rt_ir::Module;
use rt_ir::interfaces::{Canonicalize, InferRange, Speculate};

lanewise_ops! {
    Integer (lhs, rhs) [overflow as "overflowFlags": Overflow];

    /// Adds integers.
    ///
    /// ```mlir
    /// func.func @example(%a: vector<4xi32>) -> vector<4xi32> {
    ///   %twice = arith.addi %a, %a overflow<nsw> : vector<4xi32>
    ///   return %twice : vector<4xi32>
    /// }
    /// ```
    AddI = "arith.addi" [COMMUTATIVE, SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.unsigned(|[a, b]| a.wrapping_add(b)), [Neutral(0)];
    /// Subtracts integers.
    SubI = "arith.subi" [SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.unsigned(|[a, b]| a.wrapping_sub(b)), [Neutral(0), Cancels];
    /// Multiplies integers.
    MulI = "arith.muli" [COMMUTATIVE, SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.unsigned(|[a, b]| a.wrapping_mul(b)), [Neutral(1), Absorbing(0)];
    /// Shifts left. A count of the width or more gives 0.
    ShLI = "arith.shli" [SPECULATABLE] { InferRange }
        => |x| x.unsigned(|[a, b]| a.unbounded_shl(count(b))), [Neutral(0)];
}

lanewise_ops! {
    Integer (lhs, rhs) [exact as "isExact": Flag];

    /// Divides signed integers, rounding towards zero. Dividing by 0 gives 0.
    DivSI = "arith.divsi" [] { InferRange, Speculate }
        => |x| x.signed(|[a, b]| divide(a, b).0), [Neutral(1)];
    /// Divides unsigned integers. Dividing by 0 gives 0.
    DivUI = "arith.divui" [] { InferRange, Speculate }
        => |x| x.unsigned(|[a, b]| a.checked_div(b).unwrap_or(0)), [Neutral(1)];
    /// Shifts right, copying the sign. A count of the width or more leaves only the sign.
    ShRSI = "arith.shrsi" [SPECULATABLE] { InferRange }
        => |x| x.unsigned(|[a, b]| x.from.signed(a).unbounded_shr(count(b)) as u64), [Neutral(0)];
    /// Shifts right, filling with zeros. A count of the width or more gives 0.
    ShRUI = "arith.shrui" [SPECULATABLE] { InferRange }
        => |x| x.unsigned(|[a, b]| a.unbounded_shr(count(b))), [Neutral(0)];
}

lanewise_ops! {
    Integer (lhs, rhs) [];

    /// Divides signed integers, rounding down. Dividing by 0 gives 0.
    FloorDivSI = "arith.floordivsi" [] { InferRange, Speculate }
        => |x| x.signed(|[a, b]| floor_divide(a, b)), [Neutral(1)];
    /// Divides signed integers, rounding up. Dividing by 0 gives 0.
    CeilDivSI = "arith.ceildivsi" [] { InferRange, Speculate }
        => |x| x.signed(|[a, b]| ceil_divide(a, b)), [Neutral(1)];
    /// Divides unsigned integers, rounding up. Dividing by 0 gives 0.
    CeilDivUI = "arith.ceildivui" [] { InferRange, Speculate }
        => |x| x.unsigned(|[a, b]| if b == 0 { 0 } else { a.div_ceil(b) }), [Neutral(1)];
    /// The remainder of `arith.divsi`, with the sign of `lhs`. Dividing by 0 gives 0.
    RemSI = "arith.remsi" [] { InferRange, Speculate }
        => |x| x.signed(|[a, b]| divide(a, b).1), [ZeroWith(1)];
    /// The remainder of `arith.divui`. Dividing by 0 gives 0.
    RemUI = "arith.remui" [] { InferRange, Speculate }
        => |x| x.unsigned(|[a, b]| a.checked_rem(b).unwrap_or(0)), [ZeroWith(1)];
    /// Bitwise and.
    AndI = "arith.andi" [COMMUTATIVE, SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.bits(|[a, b]| a & b), [Neutral(-1), Absorbing(0), Idempotent];
    /// Bitwise or.
    OrI = "arith.ori" [COMMUTATIVE, SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.bits(|[a, b]| a | b), [Neutral(0), Absorbing(-1), Idempotent];
    /// Bitwise exclusive or.
    XOrI = "arith.xori" [COMMUTATIVE, SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.bits(|[a, b]| a ^ b), [Neutral(0), Cancels];
    /// The smaller of two signed integers.
    MinSI = "arith.minsi" [COMMUTATIVE, SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.signed(|[a, b]| a.min(b)), [Idempotent];
    /// The larger of two signed integers.
    MaxSI = "arith.maxsi" [COMMUTATIVE, SPECULATABLE] { Canonicalize, InferRange }
        => |x| x.signed(|[a, b]| a.max(b)), [Idempotent];
    /// The smaller of two unsigned integers.
    MinUI = "arith.minui" [COMMUTATIVE, SPECULATABLE] { InferRange }
        => |x| x.bits(|[a, b]| a.min(b)), [Neutral(-1), Absorbing(0), Idempotent];
    /// The larger of two unsigned integers.
    MaxUI = "arith.maxui" [COMMUTATIVE, SPECULATABLE] { InferRange }
        => |x| x.bits(|[a, b]| a.max(b)), [Neutral(0), Absorbing(-1), Idempotent];
}

/// Upstream leaves a division by 0 undefined, and that of the least signed integer by -1.
macro_rules! speculate_divisions {
    ($($name:ident),* => $is_unsafe:expr) => {$(
        impl Speculate for $name {
            fn is_speculatable(&self, module: &Module) -> bool {
                let Some(scalar) = Scalar::of(module.ty(self.rhs)) else { return false };
                let Some(divisors) = constant_lanes(module, self.rhs) else { return false };
                !divisors.iter().map(|&bits| scalar.signed(bits)).any($is_unsafe)
            }
        }
    )*};
}

speculate_divisions!(DivSI, FloorDivSI, CeilDivSI, RemSI => |divisor| matches!(divisor, 0 | -1));
speculate_divisions!(DivUI, CeilDivUI, RemUI => |divisor| divisor == 0);

fn count(bits: u64) -> u32 {
    bits.try_into().unwrap_or(u32::MAX)
}

/// The quotient rounded towards zero, and the remainder.
fn divide(a: i64, b: i64) -> (i64, i64) {
    if b == 0 { (0, 0) } else { (a.wrapping_div(b), a.wrapping_rem(b)) }
}

fn floor_divide(a: i64, b: i64) -> i64 {
    let (quotient, remainder) = divide(a, b);
    quotient - i64::from(remainder != 0 && (a ^ b) < 0)
}

fn ceil_divide(a: i64, b: i64) -> i64 {
    let (quotient, remainder) = divide(a, b);
    quotient + i64::from(remainder != 0 && (a ^ b) >= 0)
}
