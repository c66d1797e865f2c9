//! The other ways in which a tensor's shape may have been meant.

use crate::Expr;

/// Another arrangement of an input's data.
pub struct Layout {
    /// The given axis that each new one is, or `None` for a new axis of size 1.
    pub axes: Vec<Option<usize>>,
    /// How well it would explain a fault.
    pub likelihood: Likelihood,
    /// Why it may be meant, as a clause.
    pub reason: String,
}

/// How well a layout that fits would explain a fault; the best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// The given shape contradicts the declared one, and this does not.
    Declared,
    /// It undoes a common slip.
    Common,
    /// It may fit by chance.
    Remote,
}

/// A dialect's knowledge of how frameworks store and name axes. The search for fixes tries what it
/// suggests. It is attached to the dialect.
pub trait Layouts: Send + Sync {
    /// Other arrangements for an input that was `given` one shape and `declared` another, the
    /// likeliest first. `is_misranked` says that the fault is about a rank.
    fn input_layouts(
        &self,
        given: &[Expr],
        declared: Option<&[Expr]>,
        is_misranked: bool,
    ) -> Vec<Layout>;

    /// The transpositions that may mend a weight of this `rank`, the likeliest first.
    fn weight_orders(&self, rank: usize, may_be_filter: bool) -> Vec<Vec<usize>>;

    /// What people call `axis` of an input of this `shape`, such as "width".
    fn axis_noun(&self, shape: &[Expr], axis: usize) -> Option<&'static str>;

    /// Whether the input called `name` only marks positions of another, as a mask does. Such an
    /// input is resized in preference to the other.
    fn is_mask(&self, name: &str) -> bool;
}

/// What each dialect of `module` knows.
pub(super) fn of(module: &crate::Module) -> impl Iterator<Item = &dyn Layouts> {
    module.registry().dialect_interfaces::<dyn Layouts>().map(|(_, layouts)| layouts as _)
}
