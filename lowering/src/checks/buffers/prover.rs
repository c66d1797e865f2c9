//! Proving that an index is in range, from the arithmetic, loops and branches around it.
//!
//! Each `index` value becomes an [`Expr`] over the values that it cannot see into. A condition is an
//! expression that must not be negative, and a fact is one that is not. A proof subtracts multiples
//! of facts from the condition, innermost first, until the ranges of the rest settle it.

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::gpu::{Id, IdKind, Launch};
use rt_dialects::{memref, scf, tloop, vector};
use rt_ir::expr::{Atom, Ranges};
use rt_ir::{Expr, Module, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::asserts::element_bytes;

/// A longer expression is taken as one variable, so that the work stays in step with the program.
const MAX_ATOMS: usize = 48;
/// How many combinations of facts are tried for one condition.
const MAX_ATTEMPTS: usize = 64;

#[derive(Default)]
pub struct Prover {
    exprs: FxHashMap<Value, Expr>,
    /// The extent of each axis of a memref whose type leaves it open.
    extents: FxHashMap<(Value, usize), Expr>,
    ranges: Ranges,
    /// From the outermost region inwards.
    facts: Vec<Expr>,
}

impl Prover {
    pub fn expr(&self, value: Value) -> Expr {
        self.exprs.get(&value).copied().unwrap_or_else(|| tloop::variable(value))
    }

    pub fn extent(&mut self, module: &Module, memref: Value, axis: usize) -> Expr {
        let extent = module.ty(memref).shape().unwrap_or_default()[axis];
        if extent.as_constant().is_some() {
            return extent;
        }
        // Values number their variables from 0 up, so these count from the top down.
        let fresh = Expr::variable(u32::MAX - self.extents.len() as u32);
        *self.extents.entry((memref, axis)).or_insert(fresh)
    }

    pub fn bytes(&mut self, module: &Module, memref: Value) -> Expr {
        let ty = module.ty(memref);
        let axes = 0..ty.shape().map_or(0, <[Expr]>::len);
        axes.map(|axis| self.extent(module, memref, axis)).product::<Expr>() * element_bytes(ty)
    }

    /// How many lanes of `mask` are set at most, if they are its first ones.
    pub fn prefix(&self, module: &Module, mask: Value) -> Option<Expr> {
        let op = module.defining_op(mask)?;
        if module.is::<vector::CreateMask>(op) {
            return Some(self.exact(*module.operands(op).first()?));
        }
        Some(Expr::from(*module.view::<vector::ConstantMask>(op)?.sizes.0.first()?))
    }

    /// The least and the greatest value of `expr`. Either may be unknown.
    pub fn range(&self, expr: Expr) -> (Expr, Expr) {
        (self.ranges.least(expr), self.ranges.greatest(expr))
    }

    pub fn assume_range(&mut self, value: Value, least: Expr, greatest: Expr) {
        self.ranges.insert(value.index() as u32, least, greatest);
    }

    /// Takes in the result of `op`. Ops must come in the program's order.
    pub fn learn(&mut self, module: &Module, op: Op) {
        let Some(result) = module.results(op).next() else { return };
        if let Some(memref::Alloc { sizes, .. }) = module.view(op) {
            let shape = module.ty(result).shape().unwrap_or_default();
            let open = (0..shape.len()).filter(|&axis| shape[axis].as_constant().is_none());
            for (axis, size) in open.zip(sizes) {
                self.extents.insert((result, axis), self.exact(size));
            }
        }
        if module.ty(result) != Type::index() {
            return;
        }
        if let Some((id, launch)) = Id::of(module, op).zip(Launch::around(module, op)) {
            return self.assume_id(module, &launch, id, result);
        }
        match self.expr_of(module, op) {
            Some(expr) if expr.is_known() && expr.atom_count() <= MAX_ATOMS => {
                self.exprs.insert(result, expr);
            }
            Some(expr) if self.is_bounded(expr) => self.assume_range(result, expr, expr),
            _ => {}
        }
    }

    fn expr_of(&mut self, module: &Module, op: Op) -> Option<Expr> {
        if let Some(constant) = arith::Constant::integer_of(module, module.result(op)) {
            return Some(constant.into());
        }
        let &[lhs, rhs] = module.operands(op) else { return None };
        if module.is::<memref::Dim>(op) {
            let axis = usize::try_from(self.expr(rhs).as_constant()?).ok()?;
            module.ty(lhs).shape()?.get(axis)?;
            return Some(self.extent(module, lhs, axis));
        }
        let divisor = self.expr(rhs).as_constant().filter(|&divisor| divisor > 0);
        // Truncating and unsigned divisions round down only if the dividend is not negative.
        let rounds_down = self.ranges.is_never_negative(self.exact(lhs));
        let unsigned_divisor = if rounds_down { divisor } else { None };
        Some(if module.is::<arith::AddI>(op) {
            self.expr(lhs) + self.expr(rhs)
        } else if module.is::<arith::SubI>(op) {
            self.expr(lhs) - self.expr(rhs)
        } else if module.is::<arith::MulI>(op) {
            self.expr(lhs) * self.expr(rhs)
        } else if module.is::<arith::MinSI>(op) {
            self.exact(lhs).minimum(self.exact(rhs))
        } else if module.is::<arith::MaxSI>(op) {
            self.exact(lhs).maximum(self.exact(rhs))
        } else if module.is::<arith::FloorDivSI>(op) {
            self.exact(lhs).floor_div(divisor?)
        } else if module.is::<arith::DivSI>(op) || module.is::<arith::DivUI>(op) {
            self.exact(lhs).floor_div(unsigned_divisor?)
        } else if module.is::<arith::RemSI>(op) || module.is::<arith::RemUI>(op) {
            self.exact(lhs).modulo(unsigned_divisor?)
        } else {
            return None;
        })
    }

    /// An expression that equals `value` even if its arithmetic wraps. [`Prover::expr`] is only equal
    /// modulo 2^64, which is enough for an index that is proved in range, but not for a comparison.
    fn exact(&self, value: Value) -> Expr {
        let expr = self.expr(value);
        if expr.as_atom().is_some() || self.is_bounded(expr) {
            expr
        } else {
            tloop::variable(value)
        }
    }

    fn is_bounded(&self, expr: Expr) -> bool {
        let (least, greatest) = self.range(expr);
        least.as_constant().is_some() && greatest.as_constant().is_some()
    }

    /// Assumes what holds inside region `number` of `op`. The result is for [`Prover::leave_region`].
    pub fn enter_region(&mut self, module: &Module, op: Op, number: usize) -> usize {
        let outer_facts = self.facts.len();
        if let Some(scf::For { lower, upper, step, body, .. }) = module.view(op) {
            let counter = module.arguments(module.entry_block(body))[0];
            if module.ty(counter) == Type::index() {
                self.assume_loop(counter, [lower, upper, step]);
            }
        } else if let Some(scf::Parallel { lower, upper, step, body, .. }) = module.view(op) {
            for (axis, &counter) in module.arguments(module.entry_block(body)).iter().enumerate() {
                self.assume_loop(counter, [lower[axis], upper[axis], step[axis]]);
            }
        } else if let Some(launch) = module.view::<Launch>(op) {
            for id in Id::arguments() {
                self.assume_id(module, &launch, id, launch.argument(module, id));
            }
        } else if let (Some(scf::If { condition, .. }), 0) = (module.view(op), number) {
            self.assume_true(module, condition);
        }
        outer_facts
    }

    pub fn leave_region(&mut self, outer_facts: usize) {
        self.facts.truncate(outer_facts);
    }

    fn assume_id(&mut self, module: &Module, launch: &Launch, id: Id, value: Value) {
        let groups = self.exact(launch.grid()[id.dimension as usize]);
        let items = Expr::from(launch.group_sizes(module)[id.dimension as usize]);
        let (least, greatest) = match id.kind {
            IdKind::Block => (Expr::ZERO, groups - 1),
            IdKind::Thread => (Expr::ZERO, items - 1),
            IdKind::Global => (Expr::ZERO, groups * items - 1),
            IdKind::GridSize => (groups, groups),
            IdKind::BlockSize => (items, items),
        };
        self.assume_range(value, least, greatest);
    }

    fn assume_loop(&mut self, counter: Value, range: [Value; 3]) {
        let [first, end, step] = range.map(|value| self.exact(value));
        let mut last = end - 1;
        if (last - first).as_constant().is_some() && step.as_constant().is_some_and(|it| it > 0) {
            last = first + (last - first).floor_div(step) * step;
        }
        self.assume_range(counter, first, last);
        self.assume(tloop::variable(counter) - first);
        self.assume(last - tloop::variable(counter));
    }

    fn assume_true(&mut self, module: &Module, condition: Value) {
        let mut pending = vec![condition];
        for _ in 0..MAX_ATTEMPTS {
            let Some(condition) = pending.pop() else { return };
            if let Some(arith::AndI { lhs, rhs, .. }) = module.producer(condition) {
                pending.extend([lhs, rhs]);
            }
            let Some(arith::CmpI { predicate, lhs, rhs, .. }) = module.producer(condition) else {
                continue;
            };
            let excess = self.exact(lhs) - self.exact(rhs);
            match predicate {
                _ if module.ty(lhs) != Type::index() => {}
                IntPredicate::Sge => self.assume(excess),
                IntPredicate::Sgt => self.assume(excess - 1),
                IntPredicate::Sle => self.assume(-excess),
                IntPredicate::Slt => self.assume(-excess - 1),
                _ => {}
            }
        }
    }

    /// Adds `fact`. One such as `min(a, b) - i` is added as `a - i` and `b - i`.
    fn assume(&mut self, fact: Expr) {
        for term in fact.terms() {
            let (a, b) = match term.factors[..] {
                [Atom::Min(a, b)] if term.coefficient > 0 => (a, b),
                [Atom::Max(a, b)] if term.coefficient < 0 => (a, b),
                _ => continue,
            };
            // Splitting each of several would give too many facts.
            if self.facts.len() < MAX_ATTEMPTS {
                let rest = fact - Expr::from(term.clone());
                self.assume(rest + a * term.coefficient);
                return self.assume(rest + b * term.coefficient);
            }
        }
        self.facts.push(fact);
    }

    /// Whether `condition` is never negative here.
    pub fn proves(&self, condition: Expr) -> bool {
        self.follows(condition, &self.facts, &mut { MAX_ATTEMPTS })
    }

    fn follows(&self, condition: Expr, facts: &[Expr], attempts: &mut usize) -> bool {
        if self.ranges.is_never_negative(condition) {
            return true;
        }
        for (position, &fact) in facts.iter().enumerate().rev() {
            let Some(multiple) = cancelling_multiple(condition, fact) else { continue };
            if *attempts == 0 {
                return false;
            }
            *attempts -= 1;
            if self.follows(condition - fact * multiple, &facts[..position], attempts) {
                return true;
            }
        }
        false
    }
}

/// A positive multiple of `fact` that has one of the terms of `condition`.
fn cancelling_multiple(condition: Expr, fact: Expr) -> Option<i64> {
    fact.terms().iter().rev().find_map(|term| {
        let alike = condition.terms().iter().find(|other| other.factors == term.factors)?;
        let multiple = alike.coefficient.checked_div(term.coefficient)?;
        if multiple > 0 { Some(multiple) } else { None }
    })
}
