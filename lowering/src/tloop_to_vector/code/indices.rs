//! Index expressions and conditions as ops.

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::{tloop, vector};
use rt_ir::definition::Fields;
use rt_ir::expr::{Atom, Term};
use rt_ir::{Attribute, Expr, Type, Value};

use super::{Code, LANE};

impl Code<'_> {
    /// Whether `expr` differs between lanes.
    pub fn varies(&self, expr: Expr) -> bool {
        let varies = |leaf| {
            leaf == Atom::Variable(LANE)
                || tloop::value_of(leaf).is_some_and(|it| self.is_vector(it))
        };
        expr.leaves().into_iter().any(varies)
    }

    /// The value of `expr`, which is a vector if it varies.
    ///
    /// Terms are added from the outermost loop inwards and the constant last, so that the points of
    /// a tile share one sum, and differ by what an address can hold.
    pub fn index(&mut self, expr: Expr) -> Value {
        if !expr.is_known() {
            self.unknown_index.get_or_insert(self.location);
        }
        let mut terms: Vec<_> = expr.terms().iter().map(|term| self.term(term)).collect();
        terms.sort_by_key(|&term| (self.depth(term), self.is_vector(term)));
        if expr.constant_term() != 0 || terms.is_empty() {
            terms.push(self.index_constant(expr.constant_term()));
        }
        terms[1..].iter().fold(terms[0], |sum, &term| self.apply::<arith::AddI>(&[sum, term]))
    }

    /// `expr` as one variable, which later arithmetic cannot take apart.
    pub fn opaque(&mut self, expr: Expr) -> Expr {
        tloop::variable(self.index(expr))
    }

    /// Whether none of `conditions` is negative; `None` if there are none. It is a vector if any
    /// of them varies.
    pub fn all_hold(&mut self, conditions: &[Expr]) -> Option<Value> {
        let mut tests: Vec<_> = conditions.iter().map(|&condition| self.holds(condition)).collect();
        tests.sort_by_key(|&test| (self.is_vector(test), self.depth(test)));
        tests.into_iter().reduce(|so_far, test| self.apply::<arith::AndI>(&[so_far, test]))
    }

    /// `on_true` where all of `conditions` hold, and `on_false` elsewhere.
    pub fn select_if(&mut self, conditions: &[Expr], on_true: Value, on_false: Value) -> Value {
        self.all_hold(conditions)
            .map_or(on_true, |test| self.apply::<arith::Select>(&[test, on_true, on_false]))
    }

    /// `(step, first)` if lane `i` of `expr` is `first + i*step`.
    pub fn along_lanes(&self, expr: Expr) -> Option<(Expr, Expr)> {
        expr.linear_in(Atom::Variable(LANE))
            .filter(|&(step, first)| !self.varies(step) && !self.varies(first))
    }

    fn holds(&mut self, condition: Expr) -> Value {
        // A count of lanes is cheaper than comparing a vector of 64-bit indices.
        if let Some((step, first)) = self.along_lanes(condition)
            && let Some(step) = step.as_constant()
        {
            if step < 0 {
                return self.first_lanes(first.floor_div(-step) + 1);
            }
            if step > 0 {
                let failing = self.first_lanes((-first).ceil_div(step));
                let all = self.constant(Attribute::integer(1, Type::int(1)));
                return self.apply::<arith::XOrI>(&[failing, all]);
            }
        }
        let (value, zero) = (self.index(condition), self.index_constant(0));
        self.compare(IntPredicate::Sge, value, zero)
    }

    fn first_lanes(&mut self, count: Expr) -> Value {
        let mask = vector::CreateMask::new(self.index(count));
        self.pure(mask.into_state(&[self.vector_of(Type::int(1))]))
    }

    fn compare(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Value {
        self.elementwise(arith::CmpI::new(predicate, lhs, rhs).into_state(&[Type::int(1)]))
    }

    fn index_constant(&mut self, value: i64) -> Value {
        self.constant(Attribute::integer(value, Type::index()))
    }

    fn term(&mut self, term: &Term) -> Value {
        let mut factors: Vec<_> = term.factors.iter().map(|&atom| self.atom(atom)).collect();
        if term.coefficient != 1 {
            factors.push(self.index_constant(term.coefficient));
        }
        factors.sort_by_key(|&factor| self.depth(factor));
        factors[1..]
            .iter()
            .fold(factors[0], |product, &factor| self.apply::<arith::MulI>(&[factor, product]))
    }

    fn atom(&mut self, atom: Atom) -> Value {
        let Some((a, b)) = atom.operands() else {
            return match atom {
                Atom::Variable(LANE) => {
                    self.pure(vector::Step {}.into_state(&[self.vector_of(Type::index())]))
                }
                Atom::Symbol(name) => self.symbols[&name],
                _ => tloop::value_of(atom).expect("a leaf is a symbol or a variable"),
            };
        };
        // Division is hoisted out of loops that may not run, so it must be safe for empty sizes.
        let may_be_zero = matches!(atom, Atom::FloorDiv(..))
            && b.is_never_negative()
            && b.as_constant().is_none();
        let operands =
            [a, if may_be_zero { b.maximum(1) } else { b }].map(|operand| self.index(operand));
        match atom {
            Atom::FloorDiv(..) => self.apply::<arith::FloorDivSI>(&operands),
            Atom::Min(..) => self.apply::<arith::MinSI>(&operands),
            Atom::Max(..) => self.apply::<arith::MaxSI>(&operands),
            _ => {
                let one = self.index_constant(1);
                let is_one = self.compare(IntPredicate::Eq, operands[0], one);
                self.apply::<arith::Select>(&[is_one, operands[1], operands[0]])
            }
        }
    }
}
