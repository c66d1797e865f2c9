//! What the subsets of upstream's dialects share.

pub(crate) mod access;
pub(crate) mod lanewise;
pub(crate) mod rules;
pub(crate) mod scalar;
pub(crate) mod syntax;
