//! What is known about indices at one place in a kernel.

use rt_ir::Expr;
use rt_ir::expr::Ranges;

/// A condition is an expression that must not be negative.
pub type Condition = Expr;

/// The range of every index, and the conditions that the loops around this place ensure.
#[derive(Clone)]
pub struct Facts {
    pub ranges: Ranges,
    pub ensured: Vec<Condition>,
}

impl Facts {
    /// Whether `condition` holds, if that is the same on every run.
    pub fn decide(&self, condition: Condition) -> Option<bool> {
        if self.proves(condition) {
            Some(true)
        } else {
            if self.ranges.is_always_negative(condition) { Some(false) } else { None }
        }
    }

    pub fn proves(&self, condition: Condition) -> bool {
        let follows_from = |&fact: &Condition| self.ranges.is_never_negative(condition - fact);
        self.ranges.is_never_negative(condition) || self.ensured.iter().any(follows_from)
    }

    /// Whether `0 <= index < extent`.
    pub fn proves_within(&self, index: Expr, extent: Expr) -> bool {
        self.proves(index) && self.proves(extent - 1 - index)
    }
}
