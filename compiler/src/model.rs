//! A model as IR: running passes on it, and lowering it.

mod cached;
mod generate;

use std::rc::Rc;

use crate::interface::Interface;
use crate::original::Original;
use rt_dialects::func;
use rt_ir::infer::set_input_shape;
use rt_ir::{Diagnostic, Expr, Module};
use rt_lowering::{Stage, Target};
use rt_passes::{ExtensionPoint, Pipeline};
use rt_runtime::Extent;
use rt_runtime::Signature;
use rt_runtime::Tensor;

use crate::error::{Error, Result, catch};
use crate::extensions::Extensions;
use crate::legalize;
use crate::listener::{Listener, Phase};
use crate::load::{Input, LoadOptions};
use crate::pipeline::PipelineEntry;
use crate::toolkit::Toolkit;

/// A verified module at some [`Stage`], with the toolkit that compiles it. Clones share weights.
///
/// After a pass has failed, the IR is as that pass left it, and is only good for printing.
#[derive(Clone)]
pub struct Model {
    module: Module,
    toolkit: Toolkit,
    /// Whether it came with loops or buffers of its own, whose accesses have not been checked.
    is_unchecked: bool,
    /// Whether any ops of other compilers' dialects have been converted.
    is_legal: bool,
    /// The graph before the first pass, once one has run. It is `Some(None)` if there was no graph.
    original: Option<Option<Original>>,
}

/// A stretch of a lowering.
enum Passes {
    /// Passes of the default pipeline, as text.
    Default(String),
    /// Passes that the user or a plugin has placed.
    Placed(Rc<Pipeline>),
}

impl Model {
    /// Imports or parses `input`.
    pub fn load(toolkit: &Toolkit, input: &Input, options: &LoadOptions) -> Result<Model> {
        Model::load_with(toolkit, input, options, &mut ())
    }

    /// Like [`Model::load`], with a `listener`.
    pub fn load_with(
        toolkit: &Toolkit,
        input: &Input,
        options: &LoadOptions,
        listener: &mut dyn Listener,
    ) -> Result<Model> {
        let model = Model::of_verified(toolkit, input.read(toolkit, options, listener)?);
        Ok(Model { is_legal: input.is_imported() || !options.keep_as_written, ..model })
    }

    /// A model that was built in memory.
    pub fn from_module(toolkit: &Toolkit, mut module: Module) -> Result<Model> {
        module.set_registry(&toolkit.dialects);
        rt_ir::verify(&module).map_err(|errors| Error::new(errors, module.source()))?;
        Ok(Model::of_verified(toolkit, module))
    }

    fn of_verified(toolkit: &Toolkit, module: Module) -> Model {
        let is_unchecked = rt_lowering::has_accesses(&module);
        Model { module, toolkit: toolkit.clone(), is_unchecked, is_legal: false, original: None }
    }

    /// The IR.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The IR, to change as a pass would: it must stay valid, and its accesses in range.
    pub fn module_mut(&mut self) -> &mut Module {
        self.original = None;
        &mut self.module
    }

    /// The IR alone.
    pub fn into_module(self) -> Module {
        self.module
    }

    /// The toolkit that it was loaded with.
    pub fn toolkit(&self) -> &Toolkit {
        &self.toolkit
    }

    /// The stage that it is at.
    pub fn stage(&self) -> Stage {
        Stage::of(&self.module)
    }

    /// The machine that it is compiled for.
    pub fn target(&self) -> Result<Target> {
        Ok(Target::of(&self.module)?)
    }

    /// The inputs and outputs, other than those for states.
    pub fn signature(&self) -> Result<Signature> {
        Ok(func::signature(&self.module).map_err(|error| self.located(error))?.without_states())
    }

    /// Whether it is one step of a model with states.
    pub fn has_states(&self) -> bool {
        func::signature(&self.module).is_ok_and(|signature| !signature.states.is_empty())
    }

    /// Gives the input `name` of a graph this `shape`. Code for fixed sizes is the fastest.
    pub fn set_input_shape(&mut self, name: &str, shape: &[Expr]) -> Result<()> {
        self.require_at_most(Stage::Graph)?;
        let (main, _) = func::main(&self.module).map_err(|error| self.located(error))?;
        set_input_shape(self.module_mut(), main, name, shape).map_err(|error| self.located(error))
    }

    /// Checks that `inputs` have the types and shapes that the model declares, as a run would, and
    /// says how to mend those that do not. The inputs that are `overruled` were loaded with the
    /// shapes of these arrays, and are held to the model's own.
    pub fn check_inputs(&self, inputs: &[Tensor], overruled: &[&str]) -> Result<()> {
        let (main, function) = func::main(&self.module).map_err(|error| self.located(error))?;
        let mut signature = self.signature()?;
        let mut declared = Vec::new();
        let arguments = self.module.arguments(self.module.entry_block(function.body));
        for (port, &argument) in signature.inputs.iter_mut().zip(arguments) {
            if let Some(ty) = rt_ir::infer::declared_type(&self.module, argument)
                && overruled.contains(&port.name.as_str())
            {
                port.shape = ty.shape().map(|shape| shape.iter().map(|&it| extent(it)).collect());
                declared.extend(ty.shape().map(|shape| (port.name.clone(), shape)));
            }
        }
        if signature.check(inputs).is_ok() {
            return Ok(());
        }
        if self.has_states() {
            return self.interface()?.check_own(inputs);
        }
        let mut own = self.module.clone();
        let is_restored = declared
            .iter()
            .all(|(name, shape)| set_input_shape(&mut own, main, name, shape).is_ok());
        let original = if is_restored { Original::of(&own) } else { None };
        let mut interface =
            Interface::of(&self.module, original).map_err(|error| self.located(error))?;
        interface.own = signature;
        interface.check_own(inputs)
    }

    /// Whether it came with loops or buffers of its own. Those may have been edited, so their
    /// accesses get checks before they become machine code.
    pub fn needs_access_checks(&self) -> bool {
        self.is_unchecked
    }

    /// Leaves those checks out. An access that is out of range may then corrupt the process.
    pub fn trust_accesses(&mut self) {
        self.is_unchecked = false;
    }

    /// Runs the passes of `pipeline`, which is written as in `infer-types,func.func(cse)`.
    pub fn run_passes(&mut self, pipeline: &str) -> Result<()> {
        self.run_text(pipeline, &mut ())
    }

    /// Runs the passes of `pipeline`, with a `listener`.
    pub fn run_passes_with(
        &mut self,
        pipeline: &Pipeline,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        self.keep_original();
        listener.start_pipeline(pipeline);
        let result = catch(|| pipeline.run(&mut self.module, listener));
        let heard = listener.end_pipeline(result.is_err());
        result.map_err(|error| match &self.original {
            Some(Some(original)) => original.explain_pass(self.located(error)),
            _ => self.located(error),
        })?;
        Ok(heard?)
    }

    /// Runs the default pipeline from the model's own stage to `goal`.
    pub fn lower(&mut self, goal: Stage) -> Result<()> {
        self.require_at_most(goal)?;
        self.lower_with(goal, &mut Extensions::new(&self.toolkit)?, &mut ())
    }

    /// Like [`Model::lower`], with `extensions` and a `listener`. A model that is past `goal` stays
    /// as it is.
    pub fn lower_with(
        &mut self,
        goal: Stage,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        let lowering = self.start_lowering(goal, extensions, listener)?;
        self.run_lowering(&lowering, listener)
    }

    /// Does all that comes before the default pipeline, and gives the passes from there to `goal`.
    fn start_lowering(
        &mut self,
        goal: Stage,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<Vec<Passes>> {
        self.legalize(listener)?;
        // Buffers no longer show which elements a nest had to write.
        if goal == Stage::Vector && self.stage() < goal {
            self.add_access_checks(listener)?;
        }
        for pipeline in extensions.reach(None) {
            self.run_passes_with(&pipeline, listener)?;
        }
        let start = self.stage();
        for warning in extensions.left_behind(first_point(start)) {
            listener.warn(warning);
        }

        // Neighbouring passes run as one pipeline, so that they share analyses.
        let (mut lowering, mut waiting) = (Vec::new(), Vec::new());
        for entry in self.toolkit.pipeline.entries(start, goal, &self.target()?) {
            match *entry {
                PipelineEntry::Pass(ref pass) if extensions.skips(pass.name) => {}
                PipelineEntry::Pass(ref pass) => waiting.push(pass.name),
                PipelineEntry::Point(point) => {
                    let placed = extensions.reach(Some(point));
                    if placed.is_empty() {
                        continue;
                    }
                    lowering.push(Passes::Default(waiting.join(",")));
                    lowering.extend(placed.into_iter().map(Passes::Placed));
                    waiting = vec![point.clean_up()];
                }
            }
        }
        lowering.push(Passes::Default(waiting.join(",")));
        Ok(lowering)
    }

    fn run_lowering(&mut self, lowering: &[Passes], listener: &mut dyn Listener) -> Result<()> {
        lowering.iter().try_for_each(|passes| match passes {
            Passes::Default(text) => self.run_text(text, listener),
            Passes::Placed(pipeline) => self.run_passes_with(pipeline, listener),
        })
    }

    fn keep_original(&mut self) {
        if self.original.is_none() {
            self.original = Some(Original::of(&self.module));
        }
    }

    /// Writes the model in upstream's dialects alone, for another compiler. It is simplified as a
    /// graph, but neither fused nor scheduled.
    pub fn lower_to_linalg(
        &mut self,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        self.legalize(listener)?;
        self.require_at_most(Stage::Tloop)?;
        if self.stage() == Stage::Graph {
            self.lower_with(Stage::Graph, extensions, listener)?;
            self.run_text("decompose-layers,lower-graph-to-tloop", listener)?;
        }
        self.run_text("dce,convert-to-linalg,expand-arith,cse,dce", listener)?;
        self.is_legal = false;
        Ok(())
    }

    /// Refuses a model that has been lowered past `stage`.
    pub fn require_at_most(&self, stage: Stage) -> Result<()> {
        let present = self.stage();
        if present <= stage {
            return Ok(());
        }
        let message = format!(
            "the IR is at the {} stage, and cannot be raised to {}",
            present.name(),
            stage.name()
        );
        Err(Diagnostic::error("run::stage", message)
            .with_help("start from the model, or from a dump of an earlier stage")
            .into())
    }

    /// Converts any ops of other compilers' dialects.
    fn legalize(&mut self, listener: &mut dyn Listener) -> Result<()> {
        if self.is_legal {
            return Ok(());
        }
        if legalize::has_foreign_ops(&self.module) {
            let converted =
                Phase::Conversion.run(listener, |_| catch(|| legalize::legalize(&mut self.module)));
            converted.map_err(|error| self.located(error))?;
            self.is_unchecked = rt_lowering::has_accesses(&self.module);
            self.original = None;
        }
        self.is_legal = true;
        Ok(())
    }

    fn add_access_checks(&mut self, listener: &mut dyn Listener) -> Result<()> {
        if self.is_unchecked {
            self.run_text("check-accesses", listener)?;
            self.is_unchecked = false;
        }
        Ok(())
    }

    fn run_text(&mut self, pipeline: &str, listener: &mut dyn Listener) -> Result<()> {
        self.run_passes_with(&self.toolkit.parse_pipeline(pipeline)?, listener)
    }

    fn interface(&self) -> Result<Interface> {
        Interface::of(&self.module, self.original.clone().flatten())
            .map_err(|error| self.located(error))
    }

    /// `error`, whose labels point into this model's text.
    fn located(&self, error: impl Into<Error>) -> Error {
        error.into().or_in(self.module.source())
    }
}

/// The first extension point that a module at `stage` comes to.
fn first_point(stage: Stage) -> ExtensionPoint {
    match stage {
        Stage::Graph => ExtensionPoint::GraphStart,
        Stage::Tloop => ExtensionPoint::TloopLowering,
        Stage::Vector => ExtensionPoint::VectorEnd,
    }
}

fn extent(size: Expr) -> Extent {
    match size.as_constant() {
        Some(size) => Extent::Fixed(size as usize),
        None if size.is_known() => Extent::Named(size.to_string()),
        None => Extent::Unknown,
    }
}
