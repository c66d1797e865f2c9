//! From a path or bytes to a module: importing a model, or reading text.

mod fixed;
mod import;
mod outputs;
mod text;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rt_dialects::func;
use rt_import::{Importer, ModelFile};
use rt_ir::infer::set_input_shape;
use rt_ir::{Diagnostic, Dictionary, Expr, Module, Source};
use rt_lowering::{Precision, Stage, Target};
use rt_runtime::{Blob, DType, Extent, Tensor};

use self::import::Import;
use crate::error::{Error, Result, catch};
use crate::listener::{Listener, Phase};
use crate::schedules::Schedules;
use crate::toolkit::Toolkit;
use crate::{inputs, legalize, weights_file};

/// A text longer than this is mostly weights, and is not worth keeping once they have been read.
const MAX_KEPT_TEXT_BYTES: usize = 1 << 20;

/// A model in some format, or MLIR text, that has not been read yet.
#[derive(Clone)]
pub struct Input(Kind);

#[derive(Clone)]
enum Kind {
    Model { file: ModelFile, importer: Arc<dyn Importer> },
    Text(Text),
}

#[derive(Clone)]
struct Text {
    /// Where it came from, if from anywhere. A weights file is looked for beside it.
    path: PathBuf,
    /// `None` if it has been dropped, and must be read again.
    source: Option<Arc<Source>>,
    /// The part to read, if not all.
    range: Option<Range<usize>>,
}

/// What the user says about a model, beyond its file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LoadOptions {
    /// Shapes that replace the declared ones, by input name. A size may be a symbol.
    pub input_shapes: Vec<(String, Vec<Expr>)>,
    /// Element types for the inputs of a model that does not declare them. To name a tensor that has
    /// a default, or that a TensorFlow node computes, makes it an input.
    pub input_types: Vec<(String, DType)>,
    /// What inputs will hold. An importer reads a small one where a shape or a branch depends on
    /// it, and the model is then right only for that value.
    pub input_values: Vec<(String, Tensor)>,
    /// Inputs that become constants. A list takes the input's shape, and one number fills it.
    pub fixed_inputs: Vec<(String, Tensor)>,
    /// Whether to let a model whose batch is the constant 1 take any batch. `input_shapes` may then
    /// have any.
    pub make_batch_symbolic: bool,
    /// The results, values or nodes to compute, if not the model's own outputs.
    pub outputs: Vec<String>,
    /// Outputs that become inputs of a [`Session`](crate::Session)'s next step. Each is the name of
    /// an output and of an input, in which one `*` may stand for the same text.
    pub states: Vec<(String, String)>,
    /// Which signature of a SavedModel or a TFLite model to compile, if not its default one.
    pub signature: Option<String>,
    /// Where the random numbers of an imported model start from.
    pub seed: u64,
    /// The machine to compile for, if not the one that the text records, or else this one.
    pub target: Option<Target>,
    /// What products may round to, if not what the text records, or else full precision.
    pub precision: Option<Precision>,
    /// Choices for the model's nodes and kernels.
    pub schedules: Option<Schedules>,
    /// Whether ops, types and attributes that no dialect defines are kept, as opaque ones.
    pub allow_unregistered: bool,
    /// A lowered text cannot change its shapes, so it refuses `input_shapes` that are not its own.
    /// With this, it lets through those that it can run on.
    pub allow_narrower_shapes: bool,
    /// Whether a text in other compilers' dialects stays in them until it is lowered, and keeps its
    /// entry function as it is. Options that change the model's inputs or outputs overrule this.
    pub keep_as_written: bool,
}

impl Input {
    /// The file at `path`. `-` is standard input. It is a model if an importer of `toolkit` claims it.
    pub fn open(path: impl AsRef<Path>, toolkit: &Toolkit) -> Result<Input> {
        let path = path.as_ref();
        let file = ModelFile::at(path);
        if let Some(importer) = toolkit.importer(&file) {
            return Ok(Input(Kind::Model { file, importer: importer.clone() }));
        }
        Ok(Input::text(path, text::read(path)?))
    }

    /// A model or a text in memory. A model cannot keep weights in other files.
    pub fn from_bytes(
        bytes: impl AsRef<[u8]> + Send + Sync + 'static,
        toolkit: &Toolkit,
    ) -> Result<Input> {
        let bytes = Blob::new(bytes);
        let file = ModelFile::in_memory(bytes.clone());
        if let Some(importer) = toolkit.importer(&file) {
            return Ok(Input(Kind::Model { file, importer: importer.clone() }));
        }
        Ok(Input::text(file.path(), text::decode(&file.path().to_string_lossy(), &bytes)?))
    }

    /// MLIR text.
    pub fn from_text(text: impl Into<String>) -> Input {
        let name = "<text>";
        Input::text(Path::new(name), Source::new(name, text))
    }

    fn text(path: &Path, source: Source) -> Input {
        Input(Kind::Text(Text { path: path.into(), source: Some(Arc::new(source)), range: None }))
    }

    /// Whether it is a model for an importer, and not MLIR text.
    pub fn is_imported(&self) -> bool {
        matches!(self.0, Kind::Model { .. })
    }

    /// What the model's file says about it, if its format has such a thing.
    pub fn describe(&self) -> Option<rt_import::Description> {
        match &self.0 {
            Kind::Model { file, importer } => importer.describe(file),
            Kind::Text(_) => None,
        }
    }

    /// Whether it can be loaded more than once. A model in a pipe cannot.
    pub fn is_repeatable(&self) -> bool {
        match &self.0 {
            Kind::Model { file, .. } => file.head().is_some(),
            Kind::Text(_) => true,
        }
    }

    /// The whole text, if it is one.
    pub fn source(&self) -> Option<&Arc<Source>> {
        match &self.0 {
            Kind::Text(text) => text.source.as_ref(),
            Kind::Model { .. } => None,
        }
    }

    /// The bytes of that text that are to be read, if not all.
    pub fn range(&self) -> Option<Range<usize>> {
        match &self.0 {
            Kind::Text(text) => text.range.clone(),
            Kind::Model { .. } => None,
        }
    }

    /// Only this `range` of a text. Diagnostics keep the line numbers of the whole.
    pub fn part(&self, range: Range<usize>) -> Input {
        match &self.0 {
            Kind::Text(text) => Input(Kind::Text(Text { range: Some(range), ..text.clone() })),
            Kind::Model { .. } => self.clone(),
        }
    }

    /// Frees a large text that can be read from its file again.
    pub fn release_text(&mut self) {
        if let Kind::Text(Text { path, source, .. }) = &mut self.0
            && path != "-"
            && path.is_file()
        {
            source.take_if(|source| source.text.len() > MAX_KEPT_TEXT_BYTES);
        }
    }

    /// The module, verified and as `options` ask for it.
    pub(crate) fn read(
        &self,
        toolkit: &Toolkit,
        options: &LoadOptions,
        listener: &mut dyn Listener,
    ) -> Result<Module> {
        let mut module = if options.make_batch_symbolic {
            self.read_with_symbolic_batch(toolkit, options, listener)?
        } else {
            self.read_as_it_is(toolkit, options, listener)?
        };
        let states = [options.states.clone(), variables(&module)].concat();
        if !states.is_empty() {
            add_states(&mut module, toolkit, &states).map_err(|it| it.or_in(module.source()))?;
        }
        if let Some(schedules) = &options.schedules {
            let warnings = schedules.apply(&mut module);
            for warning in warnings.map_err(|error| Error::new(vec![error], module.source()))? {
                listener.warn(warning);
            }
        }
        Ok(module)
    }

    fn read_as_it_is(
        &self,
        toolkit: &Toolkit,
        options: &LoadOptions,
        listener: &mut dyn Listener,
    ) -> Result<Module> {
        let mut module = Phase::Parser.run(listener, |_| {
            catch(|| match &self.0 {
                Kind::Model { file, importer } => {
                    Import { file, importer: &**importer, toolkit }.run(&options.for_importer())
                }
                Kind::Text(text) => text.parse(toolkit, options),
            })
        })?;
        let verified = Phase::Verifier.run(listener, |_| rt_ir::verify(&module));
        if let Err(errors) = verified {
            let reread = match &self.0 {
                Kind::Text(text) => text.reread(&module, toolkit, options),
                Kind::Model { .. } => None,
            };
            module = reread.ok_or_else(|| Error::new(errors, module.source()))?;
        }
        if let Some(target) = &options.target {
            target.record(&mut module);
        }
        if let Some(precision) = options.precision {
            precision.record(&mut module);
        }
        // An importer has seen to the rest.
        if !self.is_imported() {
            if !options.keep_as_written || options.changes_ports() {
                make_runnable(&mut module, listener)?;
            }
            adapt(&mut module, options)
                .map_err(|error| Error::new(vec![error], module.source()))?;
        }
        Ok(module)
    }

    /// Reads the model for one sample, as it was exported, and gives it the user's batch afterwards.
    fn read_with_symbolic_batch(
        &self,
        toolkit: &Toolkit,
        options: &LoadOptions,
        listener: &mut dyn Listener,
    ) -> Result<Module> {
        let mut single = LoadOptions { make_batch_symbolic: false, ..options.clone() };
        let batch = options
            .input_shapes
            .iter()
            .find(|(_, shape)| shape.len() > 1)
            .map(|(_, shape)| shape[0]);
        for (_, shape) in &mut single.input_shapes {
            if shape.len() > 1 && Some(shape[0]) == batch {
                shape[0] = Expr::ONE;
            }
        }
        single.input_values.retain(|(_, value)| value.shape().len() <= 1);
        let mut module = self.read_as_it_is(toolkit, &single, listener)?;
        let changed = rt_passes::make_batch_symbolic(&mut module)
            .and_then(|()| import::set_input_shapes(&mut module, &options.input_shapes));
        changed.map_err(|error| Error::new(vec![error], module.source()))?;
        Ok(module)
    }
}

impl LoadOptions {
    fn changes_ports(&self) -> bool {
        !(self.input_shapes.is_empty()
            && self.fixed_inputs.is_empty()
            && self.outputs.is_empty()
            && self.states.is_empty()
            && self.schedules.is_none())
    }

    fn for_importer(&self) -> rt_import::Options {
        let mut options = rt_import::Options::default();
        options.input_shapes = self.input_shapes.clone();
        options.input_values = self.input_values.clone();
        options.fixed_inputs = self.fixed_inputs.clone();
        options.outputs = self.outputs.clone();
        options.seed = self.seed;
        options.signature = self.signature.clone();
        options.inliner = Some(legalize::inline);
        options.input_types = self.input_types.clone();
        options.state_inputs = self.states.iter().map(|(_, input)| input.clone()).collect();
        options
    }
}

impl Text {
    fn parse(&self, toolkit: &Toolkit, options: &LoadOptions) -> Result<Module> {
        let source = self.source()?;
        let parsed =
            text::parse(&source, self.range.clone(), &toolkit.dialects, options.allow_unregistered);
        let mut module = parsed.map_err(|errors| Error::new(errors, Some(&source)))?;
        weights_file::read(&mut module, &self.path)?;
        Ok(module)
    }

    /// The text as upstream reads it, if our own `reading` only breaks the rules of our subsets.
    fn reread(&self, reading: &Module, toolkit: &Toolkit, options: &LoadOptions) -> Option<Module> {
        if !rt_upstream::is_available() || text::has_our_ops(reading) {
            return None;
        }
        let (source, range) = (self.source().ok()?, self.range.clone());
        let mut module =
            text::parse_upstream(&source, range, &toolkit.dialects, options.allow_unregistered)
                .ok()?;
        weights_file::read(&mut module, &self.path).ok()?;
        rt_ir::verify(&module).ok().map(|()| module)
    }

    fn source(&self) -> Result<Arc<Source>> {
        match &self.source {
            Some(source) => Ok(source.clone()),
            None => Ok(Arc::new(text::read(&self.path)?)),
        }
    }
}

/// Brings a parsed text to one of rt's stages, with a `@main` that takes and returns arrays.
fn make_runnable(module: &mut Module, listener: &mut dyn Listener) -> Result<()> {
    if !legalize::has_foreign_ops(module) {
        rt_interop::adapt_entry(module, false);
        return Ok(());
    }
    let converted = Phase::Conversion.run(listener, |_| catch(|| legalize::legalize(module)));
    converted.map_err(|error| error.or_in(module.source()))
}

/// The output and the input of each variable that an importer has declared.
fn variables(module: &Module) -> Vec<(String, String)> {
    let Ok((_, main)) = func::main(module) else { return Vec::new() };
    let pair = |attributes: &Dictionary| {
        let text = |name| Some(attributes.get(name)?.as_string()?.to_string());
        Some((text(rt_import::VARIABLE)?, text("rt.name")?))
    };
    main.arg_attrs.iter().filter_map(pair).collect()
}

fn add_states(module: &mut Module, toolkit: &Toolkit, states: &[(String, String)]) -> Result<()> {
    if Stage::of(module) != Stage::Graph {
        let error = Diagnostic::error("input::state", "a lowered model cannot be given states");
        return Err(error.with_help("start from the model, or from its graph").into());
    }
    catch(|| toolkit.parse_pipeline("infer-types")?.run(module, &mut ()).map_err(Error::from))?;
    Ok(rt_passes::make_stateful(module, states)?)
}

/// Gives a parsed text the outputs, fixed inputs and input shapes of `options`.
fn adapt(module: &mut Module, options: &LoadOptions) -> rt_ir::Result<()> {
    if !options.outputs.is_empty() {
        outputs::choose(module, &options.outputs)?;
    }
    // A value fills the shape that is given for its input. The other shapes come last, since one
    // may be meant for the only input that is left.
    let is_fixed = |name: &str| options.fixed_inputs.iter().any(|(fixed, _)| fixed == name);
    let (early, late): (Vec<_>, Vec<_>) =
        options.input_shapes.iter().partition(|(name, _)| is_fixed(name));
    let set_shape = |module: &mut Module, name: &str, shape: &[Expr]| match Stage::of(module) {
        Stage::Graph => set_input_shape(module, func::main(module)?.0, name, shape),
        _ => check_lowered_shape(module, name, shape, options.allow_narrower_shapes),
    };
    for (name, shape) in early {
        set_shape(module, name, shape)?;
    }
    for (name, value) in &options.fixed_inputs {
        fixed::fix(module, name, value)?;
    }
    for (name, shape) in late {
        set_shape(module, name, shape)?;
    }
    Ok(())
}

/// Loops have their bounds written in, so the most that a shape can do is to size a random input.
fn check_lowered_shape(
    module: &Module,
    name: &str,
    shape: &[Expr],
    may_narrow: bool,
) -> rt_ir::Result<()> {
    let signature = func::signature(module)?;
    let arguments = module.arguments(module.entry_block(func::main(module)?.1.body));
    let found = signature.inputs.iter().zip(arguments).find(|(port, _)| port.name == name);
    let (port, &argument) = found.ok_or_else(|| inputs::unknown(&signature, name))?;
    let sizes = shape.iter().map(|extent| extent.as_constant().map(|size| size as usize));
    let is_allowed = sizes.collect::<Option<Vec<_>>>().is_some_and(|sizes| port.allows(&sizes));
    let is_same =
        |own: &Vec<Extent>| own.iter().map(Extent::to_string).eq(shape.iter().map(Expr::to_string));
    if port.shape.as_ref().is_some_and(is_same) || (may_narrow && is_allowed) {
        return Ok(());
    }
    let message = format!("input `{name}` was lowered as {port}, which cannot be changed");
    Err(Diagnostic::error("input::fixed", message)
        .with_label(module.value_location(argument), "this input")
        .with_help("start from the model, or from its graph"))
}
