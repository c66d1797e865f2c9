//! The other ways in which a tensor's shape may have been meant.

use crate::Expr;

/// Another shape for an input.
pub struct Layout {
    /// The extents.
    pub shape: Vec<Expr>,
    /// How well it would explain a fault.
    pub likelihood: Likelihood,
    /// Why it may be meant, ready to go before the advice; or nothing.
    pub reason: String,
}

/// How well a layout that fits would explain a fault; the best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likelihood {
    /// It has the given sizes, in an order that the model declares.
    Declared,
    /// It undoes a common slip.
    Common,
    /// It is the model's own shape, with other sizes.
    Own,
    /// It may fit by chance.
    Remote,
}

/// A dialect's knowledge of the orders in which frameworks store axes. The search for fixes tries
/// what it suggests. It is attached to the dialect.
pub trait Layouts: Send + Sync {
    /// Other shapes for an input that was `given` one and `declared` another, the likeliest first.
    /// `is_misranked` says that the fault is about a rank.
    fn input_layouts(
        &self,
        given: &[Expr],
        declared: Option<&[Expr]>,
        is_misranked: bool,
    ) -> Vec<Layout>;

    /// The transpositions that may mend a weight of this `rank`, the likeliest first.
    fn weight_orders(&self, rank: usize, may_be_filter: bool) -> Vec<Vec<usize>>;
}
