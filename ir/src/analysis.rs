//! Facts about a program that passes share, and the cache that keeps them.
//!
//! An [`Analysis`] is computed for an op and all inside it. [`Analyses`] hands out the same result
//! for as long as the module is unchanged, so no pass has to invalidate anything.

mod dataflow;
mod dominance;
mod effects;
mod liveness;
mod ranges;

use std::any::{Any, TypeId};
use std::fmt;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::dataflow::{ForwardAnalysis, Solution, solve};
pub use self::dominance::Dominance;
pub use self::effects::{Effects, MemoryUse, may_alias, underlying_memory};
pub use self::liveness::Liveness;
pub use self::ranges::{InferRange, IntRange, IntRanges};
use crate::{Module, Op, Revision};

/// Something that can be worked out about an op and all inside it.
pub trait Analysis: 'static {
    /// Works it out.
    fn compute(module: &Module, root: Op) -> Self;
}

/// The results of analyses, by their type and root.
#[derive(Default)]
pub struct Analyses {
    results: FxHashMap<(TypeId, Op), Rc<dyn Any>>,
    /// The state of the module that they describe.
    revision: Option<Revision>,
}

impl Analyses {
    /// The analysis `A` of `root`. It is computed unless it has been since the last change.
    ///
    /// The result does not borrow the module, so a pass can consult it while it edits. It then
    /// still describes the module as it was.
    pub fn get<A: Analysis>(&mut self, module: &Module, root: Op) -> Rc<A> {
        self.drop_stale(module);
        let entry = self.results.entry((TypeId::of::<A>(), root));
        let result = entry.or_insert_with(|| Rc::new(A::compute(module, root))).clone();
        result.downcast().expect("it is stored under its own type")
    }

    /// Says that `result` still holds for `root`, although the module may have been edited.
    pub fn preserve<A: Analysis>(&mut self, module: &Module, root: Op, result: Rc<A>) {
        self.drop_stale(module);
        self.results.insert((TypeId::of::<A>(), root), result);
    }

    fn drop_stale(&mut self, module: &Module) {
        if self.revision != Some(module.revision()) {
            self.revision = Some(module.revision());
            self.results.clear();
        }
    }
}

impl fmt::Debug for Analyses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Analyses({} results)", self.results.len())
    }
}
