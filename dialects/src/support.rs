//! What the subsets of upstream's dialects share.

pub(crate) mod access;
pub(crate) mod lanewise;
pub mod rules;
pub(crate) mod scalar;
pub mod syntax;
