//! Divisions, shifts and powers, in terms of ops that hardware runs without trapping.
//!
//! ```text
//! %q = arith.divui %a, %b
//!
//! %is_zero = arith.cmpi eq, %b, %c0
//! %safe    = arith.select %is_zero, %c1, %b
//! %raw     = arith.divui %a, %safe
//! %q       = arith.select %is_zero, %c0, %raw
//! ```

use std::rc::Rc;

use rt_dialects::arith::IntPredicate::{self, Eq, Ne, Sge, Slt, Ult};
use rt_dialects::arith::{
    AddI, AndI, CeilDivSI, CeilDivUI, Constant, DivSI, DivUI, FloorDivSI, IndexCast, MinUI, MulI,
    OrI, RemSI, RemUI, ShLI, ShRSI, ShRUI, SubI, XOrI,
};
use rt_dialects::math::{AbsI, IPowI};
use rt_dialects::vector::Broadcast;
use rt_ir::analysis::{Analysis, IntRange, IntRanges};
use rt_ir::definition::Fields;
use rt_ir::{Diagnostic, Module, Op, Result, Traits, Type, Value};
use rt_passes::conversion::{Conversion, ConversionTarget};
use rustc_hash::FxHashMap;

use super::lanewise::{Lanewise, is_expandable};

/// The operands of the op that is being expanded.
#[derive(Clone, Copy)]
struct Operands {
    a: Value,
    b: Value,
    a_range: IntRange,
    b_range: IntRange,
    width: i64,
}

type Rule = fn(&mut Lanewise, Operands) -> Value;

/// Whether the op can stay as it is.
type IsSafe = fn(Operands) -> bool;

/// The ops to expand, each with its operands.
type Plan = FxHashMap<Op, Operands>;

/// Declares each op's rule, and when it is not needed.
macro_rules! rules {
    ($($name:ident => $rule:expr, unless $is_safe:expr;)*) => {
        fn safety_test(module: &Module, op: Op) -> Option<IsSafe> {
            $(if module.is::<$name>(op) {
                return Some($is_safe);
            })*
            None
        }

        fn add_rules(conversion: &mut Conversion<Rc<Plan>>) {
            $(add::<$name>(conversion, $rule);)*
        }
    };
}

rules! {
    DivSI => |b, x| divide_signed(b, x).0, unless has_safe_signed_divisor;
    RemSI => |b, x| divide_signed(b, x).1, unless has_safe_signed_divisor;
    DivUI => |b, x| divide_unsigned(b, x).0, unless has_nonzero_divisor;
    RemUI => |b, x| divide_unsigned(b, x).1, unless has_nonzero_divisor;
    FloorDivSI => divide_down, unless |_| false;
    CeilDivSI => |b, x| divide_rounding(b, x, Sge, 1), unless |_| false;
    CeilDivUI => divide_up_unsigned, unless |_| false;
    ShLI => |b, x| shift_out(b, x, ShLI::new), unless has_small_count;
    ShRUI => |b, x| shift_out(b, x, ShRUI::new), unless has_small_count;
    ShRSI => shift_right_signed, unless has_small_count;
    IPowI => power, unless |_| false;
}

pub fn expand(module: &mut Module, root: Op) -> Result<(), Vec<Diagnostic>> {
    let plan = Rc::new(plan(module, root));
    let planned = plan.clone();
    let mut conversion = Conversion::new(
        ConversionTarget::default().illegal_if(move |_, op| planned.contains_key(&op)),
    );
    add_rules(&mut conversion);
    conversion.apply(module, root, &mut plan.clone())
}

fn add<T: Fields>(conversion: &mut Conversion<Rc<Plan>>, rule: Rule) {
    conversion.add(move |cx, _: T| {
        let op = cx.op();
        // An operand may have been replaced since the plan was made, by an equal value.
        let &[a, b] = cx.module.operands(op) else { unreachable!("these ops are binary") };
        let operands = Operands { a, b, ..cx.state[&op] };
        Ok(rule(&mut Lanewise::before(cx.module, op), operands))
    });
}

fn plan(module: &Module, root: Op) -> Plan {
    let mut plan = Plan::default();
    // Ranges are worked out for a function only when constants do not settle one of its ops.
    let mut analysed: Option<(Op, IntRanges)> = None;
    for op in module.walk(root) {
        let Some(is_safe) = safety_test(module, op) else { continue };
        if !is_expandable(module, op) {
            continue;
        }
        let &[a, b] = module.operands(op) else { continue };
        let Some(any) = IntRange::of_type(module.ty(a)) else { continue };
        let width = module.ty(a).element().bit_width().map_or(64, i64::from);
        let b_range = constant_range(module, b).unwrap_or(any);
        let mut operands = Operands { a, b, a_range: any, b_range, width };
        if is_safe(operands) {
            continue;
        }
        if !(module.is::<FloorDivSI>(op) && power_of_two(b_range).is_some()) {
            let is_scope = |&it: &Op| it == root || module.has_traits(it, Traits::ISOLATED);
            let scope = module.ancestors(op).find(is_scope).expect("the root is among them");
            analysed.take_if(|(earlier, _)| *earlier != scope);
            let (_, ranges) =
                analysed.get_or_insert_with(|| (scope, IntRanges::compute(module, scope)));
            operands.a_range = ranges.of(module, a).unwrap_or(any);
            operands.b_range = ranges.of(module, b).unwrap_or(b_range);
        }
        if !is_safe(operands) {
            plan.insert(op, operands);
        }
    }
    plan
}

/// The range of a scalar constant, or of a broadcast of one.
fn constant_range(module: &Module, value: Value) -> Option<IntRange> {
    let scalar = module.producer::<Broadcast>(value).map_or(value, |it| it.source);
    let range = IntRange::exactly(Constant::integer_of(module, scalar)?);
    if IntRange::of_type(module.ty(value))?.contains(range) { Some(range) } else { None }
}

fn power_of_two(range: IntRange) -> Option<i64> {
    let constant = range.as_constant()?;
    if constant > 0 && constant.count_ones() == 1 { Some(constant.ilog2().into()) } else { None }
}

fn has_nonzero_divisor(x: Operands) -> bool {
    x.b_range.min > 0 || x.b_range.max < 0
}

fn has_safe_signed_divisor(x: Operands) -> bool {
    x.b_range.min > 0 || x.b_range.max < -1
}

fn has_small_count(x: Operands) -> bool {
    x.b_range.min >= 0 && x.b_range.max < x.width
}

/// The quotient and the remainder. The hardware traps on a divisor of 0, and on -1 with the most
/// negative dividend, so those divide by 1 instead and multiply by the divisor.
fn divide_signed(b: &mut Lanewise, x: Operands) -> (Value, Value) {
    if has_safe_signed_divisor(x) {
        return (b.value(DivSI::new(x.a, x.b)), b.value(RemSI::new(x.a, x.b)));
    }
    let is_zero = b.compare_integer(Eq, x.b, 0);
    let is_minus_one = b.compare_integer(Eq, x.b, -1);
    let traps = b.value(OrI::new(is_zero, is_minus_one));
    let one = b.integer(1, x.b);
    let divisor = b.select(traps, one, x.b);
    let quotient = b.value(DivSI::new(x.a, divisor));
    let special = wrapping_product(b, x.a, x.b);
    (b.select(traps, special, quotient), b.value(RemSI::new(x.a, divisor)))
}

/// `a * factor`, which may wrap. Arithmetic on indices is taken not to, so it is done in `i64`.
fn wrapping_product(b: &mut Lanewise, a: Value, factor: Value) -> Value {
    let ty = b.module.ty(a);
    if ty.element() != Type::index() {
        return b.value(MulI::new(a, factor));
    }
    let [a, factor] = [a, factor].map(|it| b.cast(IndexCast::new(it), Type::int(64)));
    let product = b.value(MulI::new(a, factor));
    b.value_typed(IndexCast::new(product), ty)
}

fn divide_unsigned(b: &mut Lanewise, x: Operands) -> (Value, Value) {
    if has_nonzero_divisor(x) {
        return (b.value(DivUI::new(x.a, x.b)), b.value(RemUI::new(x.a, x.b)));
    }
    let is_zero = b.compare_integer(Eq, x.b, 0);
    let one = b.integer(1, x.b);
    let divisor = b.select(is_zero, one, x.b);
    let quotient = b.value(DivUI::new(x.a, divisor));
    (b.select(is_zero, x.b, quotient), b.value(RemUI::new(x.a, divisor)))
}

fn divide_up_unsigned(b: &mut Lanewise, x: Operands) -> Value {
    let (quotient, remainder) = divide_unsigned(b, x);
    let is_inexact = b.compare_integer(Ne, remainder, 0);
    add_if(b, is_inexact, quotient, 1)
}

/// Indices are mostly divided by positive constants, which takes no correction.
fn divide_down(b: &mut Lanewise, x: Operands) -> Value {
    if let Some(exponent) = power_of_two(x.b_range) {
        return b.with_integer(ShRSI::new, x.a, exponent);
    }
    if x.b_range.min <= 0 {
        return divide_rounding(b, x, Slt, -1);
    }
    if x.a_range.min >= 0 {
        return b.value(DivUI::new(x.a, x.b));
    }
    // Adding a multiple of the divisor makes the dividend positive, and keeps its range known.
    if let Some(divisor) = x.b_range.as_constant()
        && let multiple = -i128::from(x.a_range.min.div_euclid(divisor))
        && let bias = multiple * i128::from(divisor)
        && IntRange::spanning([bias, i128::from(x.a_range.max) + bias], b.module.ty(x.a)).is_some()
    {
        let biased = b.with_integer(AddI::new, x.a, bias as i64);
        let quotient = b.value(DivUI::new(biased, x.b));
        return b.with_integer(SubI::new, quotient, multiple as i64);
    }
    // For a negative `a`, the result is `!(!a / b)`.
    let sign = b.with_integer(ShRSI::new, x.a, x.width - 1);
    let magnitude = b.value(XOrI::new(x.a, sign));
    let quotient = b.value(DivUI::new(magnitude, x.b));
    b.value(XOrI::new(quotient, sign))
}

/// Adds `correction` to an inexact quotient whose true sign compares with 0 by `sign`.
fn divide_rounding(b: &mut Lanewise, x: Operands, sign: IntPredicate, correction: i64) -> Value {
    let (quotient, remainder) = divide_signed(b, x);
    let is_inexact = b.compare_integer(Ne, remainder, 0);
    let signs = b.value(XOrI::new(x.a, x.b));
    let has_sign = b.compare_integer(sign, signs, 0);
    let is_corrected = b.value(AndI::new(is_inexact, has_sign));
    add_if(b, is_corrected, quotient, correction)
}

fn add_if(b: &mut Lanewise, condition: Value, value: Value, amount: i64) -> Value {
    let (amount, zero) = (b.integer(amount, value), b.integer(0, value));
    let term = b.select(condition, amount, zero);
    b.value(AddI::new(value, term))
}

/// A shift that gives 0 once every bit is out.
fn shift_out<T: rt_ir::Definition + Fields>(
    b: &mut Lanewise,
    x: Operands,
    make: fn(Value, Value) -> T,
) -> Value {
    let is_small = b.compare_integer(Ult, x.b, x.width);
    let shifted = b.value(make(x.a, x.b));
    let zero = b.integer(0, x.a);
    b.select(is_small, shifted, zero)
}

fn shift_right_signed(b: &mut Lanewise, x: Operands) -> Value {
    let count = b.with_integer(MinUI::new, x.b, x.width - 1);
    b.value(ShRSI::new(x.a, count))
}

/// Squares and multiplies for every bit of the exponent, so that lanes need no branch.
fn power(b: &mut Lanewise, x: Operands) -> Value {
    let (zero, one) = (b.integer(0, x.a), b.integer(1, x.a));
    let mut power = one;
    for bit in (0..x.width).rev() {
        let masked = b.with_integer(AndI::new, x.b, 1 << bit);
        let is_set = b.compare_integer(Ne, masked, 0);
        let factor = b.select(is_set, x.a, one);
        let square = wrapping_product(b, power, power);
        power = wrapping_product(b, square, factor);
    }
    // A negative exponent gives a fraction, which is 0, unless the base is 1 or -1.
    let is_natural = b.compare_integer(Sge, x.b, 0);
    let magnitude = b.value(AbsI::new(x.a));
    let is_unit = b.compare_integer(Eq, magnitude, 1);
    let is_whole = b.value(OrI::new(is_natural, is_unit));
    b.select(is_whole, power, zero)
}
