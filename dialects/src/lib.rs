//! The built-in dialects, each op with its reference semantics.

pub mod graph;
pub mod tloop;

use rt_ir::{Dialect, Registry};

const DIALECTS: &[&Dialect] = &[&graph::DIALECT, &tloop::DIALECT];

/// A registry of every built-in dialect.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    for dialect in DIALECTS {
        registry.register(dialect);
    }
    registry
}
