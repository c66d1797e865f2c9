//! How control and values move between blocks and regions.

use std::ops::Range;

use crate::{Attribute, Module, Op, Region, Value};

/// Gives the constant that a value is known to be.
pub type KnownConstants<'a> = &'a dyn Fn(Value) -> Option<Attribute>;

/// A terminator that continues in one of its successor blocks.
pub trait Branch {
    /// The positions of the operands that become the arguments of successor number `successor`.
    fn forwarded_operands(&self, successor: usize) -> Range<usize>;

    /// The number of the successor that is always taken, if `constants` decide that.
    fn taken_successor(&self, _constants: KnownConstants) -> Option<usize> {
        None
    }
}

/// An op that runs its regions as structured control flow.
pub trait RegionBranch {
    /// Where control may go when it leaves the region `from`, or with `None` when the op starts.
    /// Edges that `constants` rule out may be left out.
    fn successors(
        &self,
        module: &Module,
        op: Op,
        from: Option<Region>,
        constants: KnownConstants,
    ) -> Vec<RegionEdge>;
}

/// One way in which control moves within a [`RegionBranch`].
#[derive(Clone, Debug)]
pub struct RegionEdge {
    /// The region that is entered, or `None` if the op ends.
    pub to: Option<Region>,
    /// The values that are passed. They become the op's results, or the last arguments of the
    /// region. Any earlier arguments, such as a loop's counter, are set by the op itself.
    pub values: Vec<Value>,
}

impl RegionEdge {
    /// The edge into `region`.
    pub fn enter(region: Region, values: &[Value]) -> RegionEdge {
        RegionEdge { to: Some(region), values: values.to_vec() }
    }

    /// The edge out of the op.
    pub fn leave(values: &[Value]) -> RegionEdge {
        RegionEdge { to: None, values: values.to_vec() }
    }
}

/// An op that runs its regions repeatedly, so that what is invariant is better done before it.
pub trait LoopLike {
    /// The induction variables, if it has any.
    fn counters(&self, _module: &Module) -> Vec<Counter> {
        Vec::new()
    }
}

/// An induction variable. It takes `lower`, `lower + step` and so on while that is below `upper`,
/// all read as signed.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The argument of the loop's body.
    pub variable: Value,
    /// Its first value.
    pub lower: Value,
    /// The value at which the loop stops.
    pub upper: Value,
    /// The distance between values, which is positive.
    pub step: Value,
}
