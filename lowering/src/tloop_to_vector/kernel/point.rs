//! One copy of a body within a register tile.

use rt_dialects::tloop;
use rt_ir::{Expr, Value};
use rustc_hash::FxHashMap;

use super::facts::{Condition, Facts};

/// What one copy of a nest's body has computed so far. Along the vector loop it covers all lanes.
#[derive(Clone, Default)]
pub struct Point {
    indices: FxHashMap<Value, Expr>,
    /// A scalar where all lanes agree, else a vector.
    data: FxHashMap<Value, Value>,
    /// What must hold for this copy to count, and is only known at run time.
    pub pending: Vec<Condition>,
}

impl Point {
    pub fn with_index(&self, variable: Value, index: Expr) -> Point {
        let mut point = self.clone();
        point.set_index(variable, index);
        point
    }

    pub fn set_index(&mut self, variable: Value, index: Expr) {
        self.indices.insert(variable, index);
    }

    pub fn set_data(&mut self, original: Value, emitted: Value) {
        self.data.insert(original, emitted);
    }

    pub fn index(&self, variable: Value) -> Option<Expr> {
        self.indices.get(&variable).copied()
    }

    pub fn data(&self, original: Value) -> Option<Value> {
        self.data.get(&original).copied()
    }

    /// `original` over the kernel's values. Loops that have not been entered keep their indices.
    pub fn expr(&self, original: Expr) -> Expr {
        original.substitute(&mut |atom| {
            let value = tloop::value_of(atom)?;
            self.index(value).or_else(|| self.data(value).map(tloop::variable))
        })
    }

    /// This point under the nest's `conditions`, unless one of them is sure to fail. Those that may
    /// fail are added at the end of `pending`.
    pub fn under(&self, conditions: &[Condition], facts: &Facts) -> Option<Point> {
        let mut point = self.clone();
        for &condition in conditions {
            let condition = facts.ranges.simplify(self.expr(condition));
            match facts.decide(condition) {
                Some(true) => {}
                Some(false) => return None,
                None => point.pending.push(condition),
            }
        }
        Some(point)
    }
}
