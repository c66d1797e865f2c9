//! The built-in dialects, each op with its reference semantics.

pub mod arith;
pub mod builtin;
pub mod cf;
pub mod fields;
pub mod func;
pub mod gpu;
pub mod graph;
pub mod math;
pub mod memref;
pub mod scf;
mod support;
pub mod tloop;
pub mod vector;

use std::sync::LazyLock;

use rt_ir::interfaces::{MaterializeConstant, Subset};
use rt_ir::{Dialect, Registry};

pub use self::support::{rules, syntax};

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
    &gpu::DIALECT,
];

/// A registry of every built-in dialect.
pub fn registry() -> Registry {
    static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
        let mut registry = Registry::default();
        for dialect in DIALECTS {
            registry.register(dialect);
            if ![graph::DIALECT.name, tloop::DIALECT.name].contains(&dialect.name) {
                registry.attach_to_dialect::<dyn Subset>(dialect.name, Box::new(()));
            }
        }
        graph::attach_interfaces(&mut registry);
        for dialect in [arith::DIALECT.name, math::DIALECT.name] {
            registry.attach_to_dialect::<dyn MaterializeConstant>(
                dialect,
                Box::new(arith::Materializer),
            );
        }
        registry
    });
    REGISTRY.clone()
}
