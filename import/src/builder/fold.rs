//! Folding while importing, for formats whose sizes are not i64 lists to begin with.

use rt_ir::Value;

use super::Builder;

impl Builder<'_> {
    /// Whether `value` is the result of a `graph.constant`.
    pub fn is_constant(&self, value: Value) -> bool {
        self.module.constant(value).is_some()
    }

    /// `value` as one constant, if it is small and can be known. This keeps the IR short, but
    /// hides where an extent came from, so it is for values that only constants feed.
    pub fn fold(&mut self, value: Value) -> Value {
        if self.is_constant(value) {
            return value;
        }
        self.known(value).map_or(value, |tensor| self.constant(tensor))
    }
}
