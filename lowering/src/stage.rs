//! The levels that a program goes through.

use rt_dialects::tloop::LowerToLoops;
use rt_dialects::{graph, tloop};
use rt_ir::Module;

/// A level of the IR that can be dumped, run and compiled on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Machine-learning ops on tensors.
    Graph,
    /// Scheduled loops over the elements of tensors.
    Tloop,
    /// Buffers, loops and explicit vectors, in upstream's dialects.
    Vector,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: &[Stage] = &[Stage::Graph, Stage::Tloop, Stage::Vector];

    /// What `--lower-to` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Stage::Graph => "graph",
            Stage::Tloop => "tloop",
            Stage::Vector => "vector",
        }
    }

    /// The inverse of [`Stage::name`].
    pub fn from_name(name: &str) -> Option<Stage> {
        Stage::ALL.iter().copied().find(|stage| stage.name() == name)
    }

    /// The earliest stage that any part of `module` belongs to.
    pub fn of(module: &Module) -> Stage {
        let ops = module.walk(module.root());
        let has_dialect = |name| ops.iter().any(|&op| module.kind(op).dialect() == name);
        let awaits_lowering = |&op| module.interface::<dyn LowerToLoops>(op).is_some();
        let mut values = ops.iter().flat_map(|&op| module.operands(op));
        if has_dialect(graph::DIALECT.name) || ops.iter().any(awaits_lowering) {
            Stage::Graph
        } else if has_dialect(tloop::DIALECT.name) {
            Stage::Tloop
        } else if values.any(|&value| module.ty(value).is_tensor()) {
            // A function that only returns its arguments.
            Stage::Graph
        } else {
            Stage::Vector
        }
    }
}
