//! The passes that lead from each stage to the next, as data.

use rt_lowering::{Stage, Target};
use rt_passes::ExtensionPoint;

/// The passes that [lowering](crate::Model::lower) runs. A [`Toolkit`](crate::Toolkit) has its own
/// copy, which you may edit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DefaultPipeline {
    /// Simplifies a graph. It runs on every module at the graph stage.
    pub graph: Vec<PipelineEntry>,
    /// From the graph to scheduled nests.
    pub to_tloop: Vec<PipelineEntry>,
    /// From scheduled nests to buffers and vectors.
    pub to_vector: Vec<PipelineEntry>,
}

/// One item of a [`DefaultPipeline`].
#[derive(Clone, Debug, PartialEq)]
pub enum PipelineEntry {
    /// A pass.
    Pass(DefaultPass),
    /// A place for other passes.
    Point(ExtensionPoint),
}

/// A pass of a [`DefaultPipeline`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DefaultPass {
    /// Its name in the toolkit.
    pub name: &'static str,
    /// Whether it only makes the program faster, so that it may be skipped.
    pub is_optimisation: bool,
    /// The targets for which it runs.
    pub targets: TargetKinds,
}

/// Which kinds of [`Target`] something is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum TargetKinds {
    All,
    Cpu,
    Gpu,
}

impl Default for DefaultPipeline {
    fn default() -> DefaultPipeline {
        use ExtensionPoint::*;
        use PipelineEntry::Point;
        use TargetKinds::{All, Cpu, Gpu};
        let needed = |name| PipelineEntry::needed(name, All);
        let optimisation = PipelineEntry::optimisation;
        let schedule = || {
            vec![PipelineEntry::needed("schedule", Cpu), PipelineEntry::needed("schedule-gpu", Gpu)]
        };

        let graph = vec![
            needed("infer-types"),
            Point(GraphStart),
            optimisation("infer-precision", Cpu),
            needed("compute-in-f32"),
            optimisation("compute-in-integers", All),
            optimisation("read-stored-weights", All),
            needed("fold-constants"),
            optimisation("fold-bn", All),
            needed("canonicalize"),
            needed("cse"),
            optimisation("recognize-layers", All),
            needed("infer-types"),
            optimisation("merge-products", All),
            needed("dce"),
            Point(GraphEnd),
        ];

        let mut to_tloop = vec![
            optimisation("split-batch", Cpu),
            Point(GraphLowering),
            needed("lower-graph-to-tloop"),
            needed("dce"),
            Point(TloopStart),
            optimisation("fuse", All),
            needed("cse"),
            optimisation("choose-layout", All),
            optimisation("form-dots", Cpu),
            optimisation("round-products", Cpu),
            optimisation("narrow-factors", Cpu),
            needed("dce"),
            optimisation("collapse-loops", All),
            Point(TloopFused),
            optimisation("pad-rows", Cpu),
        ];
        to_tloop.extend(schedule());
        to_tloop.push(Point(TloopEnd));

        // These obey the schedules, so they come after the dump in which those can be edited. The
        // nests that they add need schedules in turn.
        let mut to_vector = schedule();
        to_vector.extend([optimisation("winograd", All), optimisation("split-sums", All)]);
        to_vector.extend(schedule());
        to_vector.push(optimisation("pack-operands", All));
        to_vector.extend(schedule());
        to_vector.extend([
            optimisation("fuse-strips", Cpu),
            needed("dce"),
            Point(TloopLowering),
            needed("lower-tloop-to-vector"),
            PipelineEntry::needed("form-launches", Gpu),
            Point(VectorEnd),
        ]);
        DefaultPipeline { graph, to_tloop, to_vector }
    }
}

impl DefaultPipeline {
    /// The entries that take a module for `target` from the stage `start` to `goal`.
    pub fn entries(&self, start: Stage, goal: Stage, target: &Target) -> Vec<&PipelineEntry> {
        let mut entries = Vec::new();
        if start == Stage::Graph {
            entries.extend(&self.graph);
        }
        if start < Stage::Tloop && Stage::Tloop <= goal {
            entries.extend(&self.to_tloop);
        }
        if start < Stage::Vector && Stage::Vector <= goal {
            entries.extend(&self.to_vector);
        }
        entries.retain(|entry| match entry {
            PipelineEntry::Pass(pass) => pass.targets.includes(target),
            PipelineEntry::Point(_) => true,
        });
        entries
    }

    /// The names of the passes that may be skipped, in order.
    pub fn optimisations(&self) -> Vec<&'static str> {
        let mut names = Vec::new();
        for entry in self.graph.iter().chain(&self.to_tloop).chain(&self.to_vector) {
            if let PipelineEntry::Pass(pass) = entry
                && pass.is_optimisation
                && !names.contains(&pass.name)
            {
                names.push(pass.name);
            }
        }
        names
    }
}

impl PipelineEntry {
    /// A pass without which the later ones may fail.
    pub fn needed(name: &'static str, targets: TargetKinds) -> PipelineEntry {
        PipelineEntry::Pass(DefaultPass { name, is_optimisation: false, targets })
    }

    /// A pass that only makes the program faster.
    pub fn optimisation(name: &'static str, targets: TargetKinds) -> PipelineEntry {
        PipelineEntry::Pass(DefaultPass { name, is_optimisation: true, targets })
    }
}

impl TargetKinds {
    fn includes(self, target: &Target) -> bool {
        match self {
            TargetKinds::All => true,
            TargetKinds::Cpu => matches!(target, Target::Cpu(_)),
            TargetKinds::Gpu => matches!(target, Target::Gpu(_)),
        }
    }
}
