//! Importers from model formats into the graph dialect.
//!
//! A format's module only translates. Reading files, ordering nodes, building ops, composite
//! operators and the wording of refusals are shared. A format of your own implements [`Importer`],
//! and gets the same [`Builder`].

mod archive;
mod builder;
#[cfg(test)]
mod case_files;
pub mod compose;
mod container;
mod description;
mod file;
mod fixed;
mod graphdef;
mod identify;
mod keras;
mod missing;
mod mxnet;
mod node;
mod onnx;
mod operator;
mod order;
mod pytorch;
mod refusal;
mod side_file;
mod signature;
#[cfg(test)]
mod testing;
mod tflite;

use std::path::Path;
use std::sync::Arc;

use rt_ir::{Diagnostic, Expr, Module, Value};
use rt_runtime::{DType, Tensor};

pub use crate::builder::{Builder, END, Input, Iteration, Operand, Over, VARIABLE};
pub use crate::description::{DeclaredPort, Description, MapKey};
pub use crate::file::ModelFile;
pub use crate::fixed::fixed_value;
pub use crate::identify::Content;
use crate::identify::Format;
pub use crate::refusal::{Reason, Refusal, invalid, unsupported};

/// Reads one format of model.
pub trait Importer: Send + Sync {
    /// Whether `file` is for this importer, by its name or its first bytes.
    fn claims(&self, file: &ModelFile) -> bool;

    /// Declares the model's inputs to `builder`, builds its nodes, and names its outputs. If
    /// [`Options::outputs`] names any, those are the ones that are wanted.
    fn translate(&self, builder: &mut Builder, file: &ModelFile) -> Result<(), Vec<Refusal>>;

    /// What the file says about the model, if this format has such a thing.
    fn describe(&self, _file: &ModelFile) -> Option<Description> {
        None
    }
}

/// What the user says about a model, beyond its file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Shapes that replace the declared ones, by input name.
    pub input_shapes: Vec<(String, Vec<Expr>)>,
    /// The element types of inputs. They count where the model does not say. To name a tensor that
    /// has a default, or that a node computes, makes it an input if the format allows that.
    pub input_types: Vec<(String, DType)>,
    /// The tensors or nodes to compute, if not the model's own outputs. Whatever they do not
    /// depend on is left out.
    pub outputs: Vec<String>,
    /// What inputs will hold. A small one is read where a shape, an axis or a branch depends on
    /// it, and the module is then right only for that value.
    pub input_values: Vec<(String, Tensor)>,
    /// Inputs that become constants, and their values as [`fixed_value`] takes them.
    pub fixed_inputs: Vec<(String, Tensor)>,
    /// Patterns, with at most one `*`, for the inputs that will be a session's states.
    pub state_inputs: Vec<String>,
    /// Where the model's random numbers start from.
    pub seed: u64,
    /// Which of the model's signatures to compile, if not its default one.
    pub signature: Option<String>,
    /// What builds the StableHLO ops in a model.
    pub inliner: Option<Inliner>,
}

/// Builds the one function in an MLIR text on these arguments, and gives its results.
pub type Inliner = fn(&mut Builder, &str, &[Value]) -> Result<Vec<Value>, Refusal>;

/// The name for a model's input, whatever that is called, if it has only one.
pub const ONLY_INPUT: &str = "";

/// Why a model could not be imported.
pub struct Refused {
    /// Each reason.
    pub diagnostics: Vec<Diagnostic>,
    /// What had been built by then, if a fault in its shapes could be the cause.
    pub partial: Option<Box<Module>>,
}

impl Options {
    /// The element type that the user gives the input `name`.
    pub fn input_type(&self, name: &str) -> Option<DType> {
        let given = self.input_types.iter().rfind(|(own, _)| own == name || own == ONLY_INPUT);
        given.map(|&(_, dtype)| dtype)
    }

    fn input_names(&self) -> impl Iterator<Item = &str> {
        let shaped = self.input_shapes.iter().map(|(name, _)| name.as_str());
        let valued =
            self.input_values.iter().chain(&self.fixed_inputs).map(|(name, _)| name.as_str());
        let typed = self.input_types.iter().map(|(name, _)| name.as_str());
        shaped.chain(valued).chain(typed).filter(|&name| name != ONLY_INPUT)
    }
}

/// The importers for ONNX, PyTorch, TFLite, TensorFlow, Keras and MXNet. No two claim one file.
pub fn built_in() -> Vec<Arc<dyn Importer>> {
    Format::ALL.into_iter().map(|format| Arc::new(format) as Arc<dyn Importer>).collect()
}

/// Whether `path` is named as a model in a built-in format is, and not as any JSON or text may be.
pub fn has_model_name(path: &Path) -> bool {
    Format::by_name(path).is_some()
        && !matches!(identify::extension(path).as_str(), "json" | "pbtxt")
}

/// Translates `file` into a module whose `@main` holds graph ops.
///
/// The module does not depend on the file once this returns. A model whose shapes do not fit
/// together is imported all the same, so that inference can explain it.
pub fn import_with(
    importer: &dyn Importer,
    file: &ModelFile,
    options: &Options,
) -> Result<Module, Refused> {
    let mut builder = Builder::new(options);
    let Err(refusals) = importer.translate(&mut builder, file) else { return Ok(builder.finish()) };
    let is_about_a_part = refusals.iter().any(|refusal| refusal.reason.is_about_a_part());
    let partial = if is_about_a_part { Some(Box::new(builder.into_module())) } else { None };
    Err(Refused { diagnostics: refusal::diagnostics(&refusals), partial })
}

/// `module`, with the `@main` that `build` makes in place of all its functions. Until then those
/// stay, so a conversion from another dialect can share their weights and copy their ops.
pub fn rebuild<E>(
    module: Module,
    build: impl FnOnce(&mut Builder) -> Result<(), E>,
) -> Result<Module, E> {
    let options = Options::default();
    let mut builder = Builder::inside(module, &options);
    build(&mut builder)?;
    Ok(builder.finish())
}

/// Like [`import_with`], for the file at `path` in a built-in format.
pub fn import(path: &Path, options: &Options) -> Result<Module, Vec<Diagnostic>> {
    let file = ModelFile::at(path);
    import_with(&Format::of(path, file.head()).unwrap_or(Format::Onnx), &file, options)
        .map_err(|refused| refused.diagnostics)
}

impl Importer for Format {
    fn claims(&self, file: &ModelFile) -> bool {
        Format::of(file.path(), file.head()) == Some(*self)
    }

    fn describe(&self, file: &ModelFile) -> Option<Description> {
        // A pipe can be read only once, and that is for the import.
        if *self != Format::Onnx || file.head().is_none() {
            return None;
        }
        onnx::describe(file.read().ok()?)
    }

    fn translate(&self, builder: &mut Builder, file: &ModelFile) -> Result<(), Vec<Refusal>> {
        let path = file.path();
        if builder.options().signature.is_some()
            && !matches!(self, Format::Tflite | Format::GraphDef)
        {
            return Err(Refusal::new(
                Reason::UnknownName,
                "only a SavedModel or a TFLite model has signatures",
            )
            .into());
        }
        if *self == Format::MxNet {
            return mxnet::translate(builder, path);
        }
        if identify::is_saved_model_folder(path) {
            let path = path.join("saved_model.pb");
            return graphdef::translate(builder, &path, file::read(&path)?);
        }
        // These readers have their own words for archives and for JSON.
        let check = |format, bytes: &[u8]| match format {
            Format::Keras => Ok(()),
            Format::Pytorch if bytes.starts_with(identify::ZIP) => Ok(()),
            _ => file::check_content(path, Content::of(bytes)),
        };
        // A checkpoint may take minutes to read, or more memory than there is.
        if let Some(head) = file.head() {
            check(*self, head)?;
        }
        let bytes = file.read()?;
        // Only now has the start of a pipe been seen.
        let format = Format::of(path, Some(&bytes)).unwrap_or(*self);
        check(format, &bytes)?;
        match format {
            Format::Tflite => tflite::translate(builder, path, bytes),
            Format::GraphDef => graphdef::translate(builder, path, bytes),
            Format::Keras => keras::translate(builder, path, bytes),
            Format::Pytorch => pytorch::translate(builder, path, bytes),
            Format::Onnx | Format::MxNet => onnx::translate(builder, path, bytes),
        }
    }
}
