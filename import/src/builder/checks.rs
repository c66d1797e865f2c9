//! Stopping a run where the format's own runtime would, though the graph's op has a result.

use rt_dialects::graph::{Assert, CompareKind};
use rt_ir::Value;

use super::{Builder, extents};

impl Builder<'_> {
    /// Stops the run unless all the bools in `condition` are true. The message says that the
    /// node needs `need`.
    pub fn require(&mut self, condition: Value, need: &str) {
        // What holds only for the inputs' present shapes is still checked, for a dump's sake.
        if self.independent.contains(&condition)
            && self.known(condition).is_some_and(|tensor| !tensor.data().contains(&0))
        {
            return;
        }
        let message = format!("{} needs {need}", self.node.name).as_str().into();
        rt_ir::Builder::at_end(&mut self.module, self.block, self.node.location)
            .build_typed(Assert { condition, message }, &[]);
    }

    /// `numbers`, of which none may be negative. The message calls them `what`.
    pub fn not_negative(&mut self, numbers: Value, what: &str) -> Value {
        if self.dtype(numbers).is_signed() {
            let holds = self.at_most(0, numbers);
            self.require(holds, &format!("its {what} not to be negative"));
        }
        numbers
    }

    /// Stops the run if `exponent` has a negative integer.
    pub fn check_exponent(&mut self, exponent: Value) {
        if !self.dtype(exponent).is_float() {
            self.not_negative(exponent, "integer exponent");
        }
    }

    /// `divisor`, of which no element may be zero.
    pub fn not_zero(&mut self, divisor: Value) -> Value {
        let holds = self.compare(CompareKind::Ne, divisor, 0);
        self.require(holds, "a divisor other than zero");
        divisor
    }

    /// `x` broadcast to just the i64 vector `shape`, which cannot itself be broadcast to `x`.
    pub fn broadcast_to(&mut self, x: Value, shape: Value) -> Value {
        let result = self.broadcast(x, extents![shape]);
        let (actual, rank) = (self.shape(result), self.extent(shape, 0));
        let actual = self.expect_extent(actual, 0, rank);
        let holds = self.equal(actual, shape);
        self.require(holds, "its input to broadcast to the shape that it is given");
        result
    }
}
