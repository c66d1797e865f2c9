//! What generic code may ask of an op without knowing which op it is.
//!
//! An interface is any trait that can be a `dyn`, so defining one takes nothing from this crate.
//! An op lists the ones that it implements, and [`Module::interface`](crate::Module::interface)
//! finds them. [`Registry::attach`](crate::Registry::attach) gives one to another crate's op.
//!
//! ```
//! use rt_ir::definition::Fields;
//! use rt_ir::{Builder, Definition, Location, Module, OpKind, Registry, define_op};
//!
//! trait Latency {
//!     fn cycles(&self) -> i64;
//! }
//!
//! define_op! {
//!     /// Does nothing for a while.
//!     pub struct Wait = "demo.wait" [] {
//!         attributes {
//!             /// For how long.
//!             cycles: i64,
//!         }
//!         interfaces { Latency }
//!     }
//! }
//! impl Definition for Wait {}
//! impl Latency for Wait {
//!     fn cycles(&self) -> i64 {
//!         self.cycles
//!     }
//! }
//!
//! // Suppose that this op comes from a crate which has never heard of `Latency`.
//! define_op! {
//!     /// Waits for all stores.
//!     pub struct Fence = "other.fence" [] {}
//! }
//! impl Definition for Fence {}
//! impl Latency for Fence {
//!     fn cycles(&self) -> i64 {
//!         30
//!     }
//! }
//! let mut registry = Registry::default();
//! registry.attach::<Fence, dyn Latency>(|fence| Box::new(fence));
//!
//! let mut module = Module::new(OpKind::Unregistered("demo.program".into()), &registry);
//! let body = module.body();
//! let mut builder = Builder::at_end(&mut module, body, Location::default());
//! builder.build(Wait { cycles: 12 });
//! builder.build(Fence {});
//!
//! let latencies = module.ops(body).filter_map(|op| module.interface::<dyn Latency>(op));
//! assert_eq!(latencies.map(|op| op.cycles()).sum::<i64>(), 42);
//! ```
//!
//! The interfaces here are those that rt's own analyses and passes ask for. A promise that needs no
//! code is one of the [`Traits`](crate::Traits) instead.

mod calls;
mod control_flow;
mod cost;
mod effects;

pub use self::calls::{Call, Callable};
pub use self::control_flow::{Branch, Counter, KnownConstants, LoopLike, RegionBranch, RegionEdge};
pub use self::cost::{Cost, Sizes};
pub use self::effects::{Effect, MemoryEffects, Speculate, ViewLike};
pub use crate::analysis::InferRange;
pub use crate::infer::{Layout, Layouts, Likelihood};
use crate::{Attribute, Builder, Module, Op, Rewriter, Traits, Value};

/// Rewrites of an op into a simpler form, for `--canonicalize`.
///
/// Unlike [`Definition::fold`](crate::Definition::fold), they may create ops, and change any.
pub trait Canonicalize {
    /// Simplifies `op` if it can, and says whether it did. It changes nothing if it gives `false`.
    fn canonicalize(&self, rewriter: &mut Rewriter, op: Op) -> bool;
}

/// An op whose attributes decide whether its two operands may be swapped. One that always allows it
/// has [`Traits::COMMUTATIVE`] instead.
pub trait Commutative {
    /// Whether swapping the operands leaves the result as it is.
    fn is_commutative(&self) -> bool;
}

impl Module {
    /// Whether the two operands of `op` may be swapped.
    pub fn is_commutative(&self, op: Op) -> bool {
        self.has_traits(op, Traits::COMMUTATIVE)
            || self.interface::<dyn Commutative>(op).is_some_and(|it| it.is_commutative())
    }
}

/// How a dialect turns a folded attribute back into a value. It is attached to the dialect.
pub trait MaterializeConstant: Send + Sync {
    /// Creates a constant op for `value`, unless this dialect has none for it.
    fn materialize(&self, builder: &mut Builder, value: Attribute) -> Option<Value>;
}

/// Marks a dialect as a part of one that is defined elsewhere, such as in upstream MLIR. Its ops may
/// then have attributes and forms that are not known here. It is attached to the dialect.
pub trait Subset: Send + Sync {}

impl Subset for () {}

impl Builder<'_> {
    /// A constant for `value`, which was computed by `origin`. The dialect of that op is asked
    /// first, and then each of the others.
    pub fn materialize(&mut self, origin: Op, value: Attribute) -> Option<Value> {
        let registry = self.module.registry().clone();
        let dialect = self.module.kind(origin).dialect();
        let own = registry.dialect_interface::<dyn MaterializeConstant>(dialect);
        let others = registry.dialect_interfaces::<dyn MaterializeConstant>().map(|(_, it)| it);
        own.into_iter().chain(others).find_map(|dialect| dialect.materialize(self, value))
    }
}
