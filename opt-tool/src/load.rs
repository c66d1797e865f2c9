//! From a path to a module: importing a model, or reading text.

mod outputs;
mod text;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rt_dialects::func;
use rt_ir::infer::set_input_shape;
use rt_ir::{Diagnostic, Expr, Module, Result, Source};
use rt_lowering::Stage;
use rt_parser::ParseOptions;
use rt_runtime::{Extent, Tensor};

use crate::flags::ModelFlags;
use crate::{Toolkit, arrays, weights_file};

/// A text longer than this is mostly weights, and is not kept once they have been read.
const MAX_KEPT_TEXT_BYTES: usize = 1 << 20;

/// What to load, beyond what the flags say.
#[derive(Clone)]
pub struct Request {
    path: PathBuf,
    /// The text, once it has been read. A binary model has none.
    text: Option<Arc<Source>>,
    /// The part of the text to read, if not all.
    pub range: Option<Range<usize>>,
    /// Shapes for inputs that `--input-shape` does not name.
    pub input_shapes: Vec<(String, Vec<Expr>)>,
    /// What inputs will hold, for an importer to read where a shape depends on it.
    pub input_values: Vec<(String, Tensor)>,
    /// Whether the caller makes up inputs, whose open sizes `--input-shape` may then choose.
    pub makes_inputs: bool,
}

impl Request {
    /// A request for the whole of the model or text at `path`. `-` is standard input.
    pub fn open(path: &Path) -> Result<Request> {
        let text = if rt_import::is_model(path) { None } else { Some(text::read(path)?) };
        Ok(Request {
            path: path.into(),
            text,
            range: None,
            input_shapes: Vec::new(),
            input_values: Vec::new(),
            makes_inputs: false,
        })
    }

    /// The text, unless this is a binary model.
    pub fn source(&self) -> Option<Arc<Source>> {
        self.text.clone()
    }

    /// This request without a large text that can be read again.
    pub fn lightened(mut self) -> Request {
        let is_file = self.path != Path::new("-") && self.path.is_file();
        self.text.take_if(|source| is_file && source.text.len() > MAX_KEPT_TEXT_BYTES);
        self
    }

    /// Imports or parses the module. It has a source, but has not been verified.
    pub fn read(&self, toolkit: &Toolkit, flags: &ModelFlags) -> Result<Module, Vec<Diagnostic>> {
        if rt_import::is_model(&self.path) {
            return self.import(flags);
        }
        let source = self
            .text
            .clone()
            .map_or_else(|| text::read(&self.path), Ok)
            .map_err(|error| vec![error])?;
        let mut options = ParseOptions::default();
        options.allow_unregistered = flags.allow_unregistered_dialect;
        options.range = self.range.clone();
        let mut module = rt_parser::parse(&source, &toolkit.dialects, &options)?;
        weights_file::read(&mut module, &self.path).map_err(|error| vec![error])?;
        Ok(module)
    }

    /// Does to the verified `module` what the flags ask and an importer has not done.
    pub fn adapt(&self, module: &mut Module, flags: &ModelFlags) -> Result<()> {
        if let Some(target) = &flags.target {
            target.record(module);
        }
        if rt_import::is_model(&self.path) {
            return Ok(());
        }
        if !flags.outputs.is_empty() {
            outputs::choose(module, &flags.outputs)?;
        }
        for (name, shape) in self.shapes(flags) {
            match Stage::of(module) {
                Stage::Graph => set_input_shape(module, func::main(module)?.0, &name, &shape)?,
                _ => check_lowered_shape(module, &name, &shape, self.makes_inputs)?,
            }
        }
        Ok(())
    }

    fn import(&self, flags: &ModelFlags) -> Result<Module, Vec<Diagnostic>> {
        let mut options = rt_import::Options::default();
        options.input_shapes = self.shapes(flags);
        options.outputs = flags.outputs.clone();
        options.input_values = self.input_values.clone();
        let mut module = rt_import::import(&self.path, &options)?;
        rt_parser::attach_source(&mut module, format!("{} (imported)", self.path.display()));
        Ok(module)
    }

    fn shapes(&self, flags: &ModelFlags) -> Vec<(String, Vec<Expr>)> {
        let is_free =
            |(name, _): &&(String, _)| flags.input_shapes.iter().all(|(set, _)| set != name);
        flags.input_shapes.iter().chain(self.input_shapes.iter().filter(is_free)).cloned().collect()
    }
}

/// Loops have their bounds written in, so the most that a shape can do is to size a random input.
fn check_lowered_shape(
    module: &Module,
    name: &str,
    shape: &[Expr],
    may_narrow: bool,
) -> Result<()> {
    let signature = func::signature(module)?;
    let arguments = module.arguments(module.entry_block(func::main(module)?.1.body));
    let found = signature.inputs.iter().zip(arguments).find(|(port, _)| port.name == name);
    let (port, &argument) = found.ok_or_else(|| arrays::unknown(&signature, name))?;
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
