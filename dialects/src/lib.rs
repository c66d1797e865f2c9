//! The built-in dialects, each op with its reference semantics.

pub mod arith;
pub mod builtin;
pub mod cf;
pub mod fields;
pub mod func;
pub mod graph;
pub mod math;
pub mod memref;
pub mod scf;
mod support;
pub mod tloop;
pub mod vector;

use rt_ir::{Dialect, Registry};

const DIALECTS: &[&Dialect] = &[
    &builtin::DIALECT,
    &func::DIALECT,
    &graph::DIALECT,
    &tloop::DIALECT,
    &arith::DIALECT,
    &math::DIALECT,
    &cf::DIALECT,
    &scf::DIALECT,
    &memref::DIALECT,
    &vector::DIALECT,
];

/// A registry of every built-in dialect.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    for dialect in DIALECTS {
        registry.register(dialect);
    }
    registry
}
