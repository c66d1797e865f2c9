//! The stages, and the passes that lead from each to the next.

use rt_ir::Module;
use rt_passes::ExtensionPoint;

use crate::Gpu;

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

/// One item of the default pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[doc(hidden)]
pub enum Step {
    /// The pass with this name.
    Pass(&'static str),
    /// A place for other passes.
    Point(ExtensionPoint),
}

// In these lists, an `@` marks an extension point.
const TO_GRAPH: &[&str] = &[
    "infer-types",
    "@graph-start",
    "compute-in-f32",
    "compute-in-integers",
    "fold-constants",
    "fold-bn",
    "canonicalize",
    "cse",
    "recognize-layers",
    "infer-types",
    "merge-products",
    "dce",
    "@graph-end",
];

const TO_TLOOP: &[&str] = &[
    "split-batch",
    "@graph-lowering",
    "lower-graph-to-tloop",
    "dce",
    "@tloop-start",
    "fuse",
    "cse",
    "choose-layout",
    "form-dots",
    "narrow-factors",
    "dce",
    "collapse-loops",
    "@tloop-fused",
    "pad-rows",
    "schedule",
    "@tloop-end",
];

// These obey the schedules, so they come after the dump in which those can be edited. The nests
// that they add need schedules in turn.
const TO_VECTOR: &[&str] = &[
    "schedule",
    "winograd",
    "split-sums",
    "schedule",
    "pack-operands",
    "schedule",
    "fuse-strips",
    "dce",
    "@tloop-lowering",
    "lower-tloop-to-vector",
    "@vector-end",
];

/// The passes of the default pipeline that only make a program faster. It is right without any.
pub const OPTIMISATIONS: &[&str] = &[
    "compute-in-integers",
    "fold-bn",
    "recognize-layers",
    "merge-products",
    "split-batch",
    "fuse",
    "choose-layout",
    "form-dots",
    "narrow-factors",
    "collapse-loops",
    "pad-rows",
    "winograd",
    "split-sums",
    "pack-operands",
    "fuse-strips",
];

/// What takes the place of `pass` for a GPU, if anything does.
fn on_gpu(pass: &'static str) -> Option<&'static str> {
    match pass {
        "schedule" => Some("schedule-gpu"),
        "split-batch" | "form-dots" | "narrow-factors" | "pad-rows" | "fuse-strips" => None,
        _ => Some(pass),
    }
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
        let has_dialect = |prefix| ops.iter().any(|&op| module.op_name(op).starts_with(prefix));
        let mut values = ops.iter().flat_map(|&op| module.operands(op));
        if has_dialect("graph.") {
            Stage::Graph
        } else if has_dialect("tloop.") {
            Stage::Tloop
        } else if values.any(|&value| module.ty(value).is_tensor()) {
            // A function that only returns its arguments.
            Stage::Graph
        } else {
            Stage::Vector
        }
    }
}

/// The passes, separated by commas, that take `module` from its own stage to `goal`.
pub fn pipeline(module: &Module, goal: Stage) -> String {
    let name = |step| if let Step::Pass(name) = step { Some(name) } else { None };
    steps(module, goal).into_iter().filter_map(name).collect::<Vec<_>>().join(",")
}

/// Those passes, and the extension points between them.
#[doc(hidden)]
pub fn steps(module: &Module, goal: Stage) -> Vec<Step> {
    let start = Stage::of(module);
    let legs = [
        (start == Stage::Graph, TO_GRAPH),
        (start < Stage::Tloop && Stage::Tloop <= goal, TO_TLOOP),
        (start < Stage::Vector && Stage::Vector <= goal, TO_VECTOR),
    ];
    let passes =
        legs.into_iter().filter(|&(is_needed, _)| is_needed).flat_map(|(_, passes)| passes);
    let is_gpu = Gpu::of(module).is_some();
    let passes = passes.filter_map(|&name| if is_gpu { on_gpu(name) } else { Some(name) });
    let point = |name: &str| ExtensionPoint::from_name(name.strip_prefix('@')?);
    passes.map(|name| point(name).map_or(Step::Pass(name), Step::Point)).collect()
}
