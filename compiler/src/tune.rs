//! Measuring schedules, to find faster ones than the default rule does.
//!
//! A kernel is timed inside its model, since its speed depends on what the kernels before it have
//! left in the caches. One compilation can try a candidate for each of many kernels.
//!
//! [`search`] is what `rt-tune` runs. A search of your own needs only a [`Tuner`]:
//!
//! ```no_run
//! use rt_compiler::lowering::schedules::candidates;
//! use rt_compiler::tune::Tuner;
//!
//! # let (model, inputs) = (rt_compiler::load("model.onnx")?, Vec::new());
//! let tuner = Tuner::new(model, inputs, &Default::default(), &[])?;
//! let slowest = &tuner.kernels()[0];
//! for schedules in candidates(tuner.module(), slowest.nests[0])? {
//!     if let Some(timing) = tuner.time(0, &schedules)? {
//!         println!("{:?}: {:?}, from {:?}", schedules[0].tile, timing.after, timing.before);
//!     }
//! }
//! # Ok::<(), rt_compiler::Error>(())
//! ```

mod groups;
mod search;
mod timing;

use std::collections::HashMap;
use std::time::Duration;

use rt_dialects::tloop::{Schedule, Strips};
use rt_ir::{Location, Module, Op};
use rt_lowering::nests::nests_in;
use rt_lowering::schedules::{KernelEntry, set_schedules};
use rt_lowering::{Cpu, Stage};
use rt_runtime::Tensor;

use self::groups::Groups;
pub use self::search::{Findings, search};
pub use self::timing::Timing;
use self::timing::{Profile, profile_in_turns};
use crate::{CompileOptions, CompiledModel, Extensions, Model, Result};

/// A model that is ready to have other schedules tried on it.
pub struct Tuner {
    /// At the tloop stage. Each nest's location is the number of its kernel.
    model: Model,
    inputs: Vec<Tensor>,
    options: CompileOptions,
    skipped: Vec<String>,
    kernels: Vec<Kernel>,
    /// The model as it came, with its kernels timed.
    baseline: CompiledModel,
}

/// The nests of one structure, which share their schedules.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Kernel {
    /// What it came with.
    pub entry: KernelEntry,
    /// In [`Tuner::module`].
    pub nests: Vec<Op>,
    /// How long they take in one run, with any other kernels that run in the same strips.
    pub time: Duration,
    /// Kernels of one group cannot be timed apart, so only one of them is tried at a time.
    pub group: usize,
    /// What a profile calls it.
    tag: usize,
}

/// The position of a kernel among [`Tuner::kernels`], and schedules for it.
pub type Trial<'a> = (usize, &'a [Schedule]);

impl Tuner {
    /// Lowers and times `model` on `inputs`. The passes that are `skipped` stay out of each trial.
    pub fn new(
        mut model: Model,
        inputs: Vec<Tensor>,
        options: &CompileOptions,
        skipped: &[String],
    ) -> Result<Tuner> {
        Cpu::of(model.module(), "tuning")?;
        model.require_at_most(Stage::Tloop)?;
        model.lower_with(Stage::Tloop, &mut extensions(&model, skipped)?, &mut ())?;
        // A dump may have had schedules deleted, and stored ones may still be waiting.
        model.run_passes("schedule")?;
        let mut kernels = tag_kernels(model.module_mut())?;

        let mut options = options.clone();
        (options.profile, options.cache) = (true, None);
        let baseline =
            model.clone().compile_with(&options, &mut extensions(&model, skipped)?, &mut ())?;
        let [profile] = profile_in_turns([&baseline], &inputs, timing::TRIAL)?;
        let groups = Groups::of(kernels.len(), &[&profile]);
        for kernel in &mut kernels {
            kernel.group = groups.of_kernel(kernel.tag);
            kernel.time = groups.time(&profile, kernel.group);
        }
        kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.time));
        Ok(Tuner { model, inputs, options, skipped: skipped.into(), kernels, baseline })
    }

    /// The model's nests, for [`rt_lowering::schedules`] to look at.
    pub fn module(&self) -> &Module {
        self.model.module()
    }

    /// The model's kernels, the slowest first.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// Times one kernel under `schedules`. See [`Tuner::time_each`].
    pub fn time(&self, kernel: usize, schedules: &[Schedule]) -> Result<Option<Timing>> {
        Ok(self.time_each(&[(kernel, schedules)])?[0])
    }

    /// Compiles the model once with all of `trials`, runs it in turns with the model as it came,
    /// and gives the time of each kernel. Those that ran as one get none.
    pub fn time_each(&self, trials: &[Trial]) -> Result<Vec<Option<Timing>>> {
        let timed = self.time_groups(trials)?;
        let is_alone = |group| timed.iter().filter(|(other, _)| *other == group).count() == 1;
        Ok(timed.iter().map(|&(group, timing)| is_alone(group).then_some(timing)).collect())
    }

    /// Times the whole model with `trials` and without, for about `duration`, with no profile.
    pub fn time_model(&self, trials: &[Trial], duration: Duration) -> Result<Timing> {
        let mut options = self.options.clone();
        options.profile = false;
        let (old, new) = (self.compile(&[], &options)?, self.compile(trials, &options)?);
        let [before, after] = profile_in_turns([&old, &new], &self.inputs, duration)?;
        Ok(Timing { before: before.whole, after: after.whole })
    }

    /// For each of `trials`, the kernels that it ran with, as one number, and their time.
    fn time_groups(&self, trials: &[Trial]) -> Result<Vec<(usize, Timing)>> {
        let changed = self.compile(trials, &self.options)?;
        let [before, after]: [Profile; 2] =
            profile_in_turns([&self.baseline, &changed], &self.inputs, timing::TRIAL)?;
        let groups = Groups::of(self.kernels.len(), &[&before, &after]);
        let timed = trials.iter().map(|&(kernel, _)| {
            let group = groups.of_kernel(self.kernels[kernel].tag);
            (
                group,
                Timing { before: groups.time(&before, group), after: groups.time(&after, group) },
            )
        });
        Ok(timed.collect())
    }

    fn compile(&self, trials: &[Trial], options: &CompileOptions) -> Result<CompiledModel> {
        let mut model = self.model.clone();
        for &(kernel, schedules) in trials {
            for &nest in &self.kernels[kernel].nests {
                set_schedules(model.module_mut(), nest, schedules)?;
            }
        }
        model.compile_with(options, &mut extensions(&self.model, &self.skipped)?, &mut ())
    }
}

fn extensions(model: &Model, skipped: &[String]) -> Result<Extensions> {
    let mut extensions = Extensions::new(model.toolkit())?;
    for name in skipped {
        extensions.skip(name)?;
    }
    Ok(extensions)
}

/// Finds the kernels, and names each nest after its own. Whatever is made from it keeps that name.
fn tag_kernels(module: &mut Module) -> Result<Vec<Kernel>> {
    let (mut kernels, mut tags) = (Vec::<Kernel>::new(), HashMap::new());
    for nest in nests_in(module, module.root()) {
        let entry = KernelEntry::of(module, nest)?;
        let tag = *tags.entry(entry.key.clone()).or_insert(kernels.len());
        if tag == kernels.len() {
            kernels.push(Kernel {
                entry,
                nests: Vec::new(),
                time: Duration::ZERO,
                group: tag,
                tag,
            });
        }
        kernels[tag].nests.push(nest);
        let location = Location::named(&groups::name_of(tag));
        module.set_location(nest, location);
        if let Some(strips) = module.parent_op(nest).filter(|&op| module.is::<Strips>(op)) {
            module.set_location(strips, module.location(strips).fuse(location));
        }
    }
    Ok(kernels)
}
