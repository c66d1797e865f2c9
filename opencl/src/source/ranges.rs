//! The range of each `index` in a kernel.
//!
//! GPUs have 32-bit arithmetic, and divide slowly. Where ranges allow it, indices are `int`, and a
//! division that rounds down is C's own.

use rt_dialects::{arith, scf};
use rt_ir::{Module, Op, Type, Value};
use rustc_hash::FxHashMap;

/// Half of what an `int` holds, which leaves room for a loop's last step and a vector's lanes.
const MAX_NARROW: i64 = 1 << 30;

/// The least and the greatest value.
type Range = (i64, i64);

pub struct Ranges {
    /// Only ranges within [`MAX_NARROW`] are kept.
    known: FxHashMap<Value, Range>,
    /// Whether every index is known.
    pub is_narrow: bool,
}

impl Ranges {
    pub fn of(module: &Module, function: Op) -> Ranges {
        let mut ranges = Ranges { known: FxHashMap::default(), is_narrow: true };
        for op in module.walk(function) {
            ranges.declare_counters(module, op);
            let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
            let arguments = blocks.flat_map(|&block| module.arguments(block)).copied();
            let is_index = |&value: &Value| module.ty(value).element() == Type::index();
            for result in module.results(op).filter(is_index) {
                let range = ranges.of_result(module, op);
                ranges.known.extend(range.filter(is_narrow).map(|range| (result, range)));
            }
            let mut defined = module.results(op).chain(arguments).filter(is_index);
            ranges.is_narrow &= defined.all(|value| ranges.known.contains_key(&value));
        }
        ranges
    }

    /// Whether `value` is sure to be at least `least`.
    pub fn is_at_least(&self, value: Value, least: i64) -> bool {
        self.known.get(&value).is_some_and(|range| range.0 >= least)
    }

    fn declare_counters(&mut self, module: &Module, op: Op) {
        let (lower, upper, body) = if let Some(it) = module.view::<scf::For>(op) {
            (vec![it.lower], vec![it.upper], it.body)
        } else if let Some(it) = module.view::<scf::Parallel>(op) {
            // Several axes may be counted through by one number.
            let counts =
                it.upper.iter().map(|count| self.known.get(count).map_or(i64::MAX, |it| it.1));
            self.is_narrow &= counts.fold(1, i64::saturating_mul) <= MAX_NARROW;
            (it.lower, it.upper, it.body)
        } else {
            return;
        };
        let counters = module.arguments(module.entry_block(body));
        for ((lower, upper), &counter) in lower.iter().zip(&upper).zip(counters) {
            if let (Some(&(first, _)), Some(&(_, end))) =
                (self.known.get(lower), self.known.get(upper))
            {
                self.known.insert(counter, (first, first.max(end - 1)));
            }
        }
    }

    fn of_result(&self, module: &Module, op: Op) -> Option<Range> {
        let operand = |position: usize| self.known.get(module.operands(op).get(position)?).copied();
        // Each of these moves one way with each operand, so its extremes are at the corners.
        let corners = |combine: fn(i64, i64) -> i64| {
            let (a, b) = (operand(0)?, operand(1)?);
            let all = [combine(a.0, b.0), combine(a.0, b.1), combine(a.1, b.0), combine(a.1, b.1)];
            all.into_iter().min().zip(all.into_iter().max())
        };
        match module.op_name(op) {
            "arith.constant" => {
                module.view::<arith::Constant>(op)?.value.as_integer().map(|it| (it, it))
            }
            "arith.addi" => corners(|a, b| a + b),
            "arith.subi" => corners(|a, b| a - b),
            "arith.muli" => corners(|a, b| a * b),
            "arith.minsi" => corners(i64::min),
            "arith.maxsi" => corners(i64::max),
            "arith.floordivsi" if operand(1)?.0 > 0 => corners(i64::div_euclid),
            "arith.select" => operand(1).zip(operand(2)).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))),
            "vector.broadcast" => operand(0),
            "vector.step" => Some((0, module.ty(module.result(op)).shape()?[0].as_constant()? - 1)),
            _ => None,
        }
    }
}

fn is_narrow(&(least, greatest): &Range) -> bool {
    -MAX_NARROW < least && greatest < MAX_NARROW
}
