//! Importers from model formats into the graph dialect.
//!
//! A format's module only translates. Reading files, ordering nodes, building ops, composite
//! operators and the wording of refusals are shared.

mod builder;
#[cfg(test)]
mod case_files;
mod compose;
mod file;
mod format;
mod graphdef;
mod keras;
mod missing;
mod mxnet;
mod node;
mod onnx;
mod operator;
mod order;
mod refusal;
mod side_file;
#[cfg(test)]
mod testing;
mod tflite;

use std::path::Path;

use rt_ir::{Diagnostic, Expr, Module};
use rt_runtime::Tensor;

use crate::builder::Builder;
use crate::format::Format;
use crate::refusal::Refusal;

/// What the user says about a model, beyond its file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Shapes that replace the declared ones, by input name.
    pub input_shapes: Vec<(String, Vec<Expr>)>,
    /// The tensors or nodes to compute, if not the model's own outputs. Whatever they do not
    /// depend on is left out.
    pub outputs: Vec<String>,
    /// What inputs will hold. A small one is read where a shape, an axis or a branch depends on
    /// it, and the module is then right only for that value.
    pub input_values: Vec<(String, Tensor)>,
}

impl Options {
    fn input_names(&self) -> impl Iterator<Item = &str> {
        let shaped = self.input_shapes.iter().map(|(name, _)| name.as_str());
        shaped.chain(self.input_values.iter().map(|(name, _)| name.as_str()))
    }
}

/// Whether `path` is for [`import`], and not for the parser.
pub fn is_model(path: &Path) -> bool {
    format::is_claimed(path) || graphdef::is_saved_model_folder(path) || mxnet::claims(path)
}

/// Translates the model at `path` into a module whose `@main` holds graph ops.
///
/// The module does not depend on the file once this returns. A model whose shapes do not fit together is imported all the
/// same, so that inference can explain it.
pub fn import(path: &Path, options: &Options) -> Result<Module, Vec<Diagnostic>> {
    let translate = || -> Result<Module, Vec<Refusal>> {
        let mut builder = Builder::new(options);
        if graphdef::is_saved_model_folder(path) {
            return Err(graphdef::saved_model(path).into());
        }
        if mxnet::claims(path) {
            mxnet::translate(&mut builder, path)?;
            return Ok(builder.finish());
        }
        let file = file::open(path)?;
        match Format::of(path, &file) {
            Format::Onnx => onnx::translate(&mut builder, path, file)?,
            Format::Tflite => tflite::translate(&mut builder, path, file)?,
            Format::GraphDef => graphdef::translate(&mut builder, path, file)?,
            Format::Keras => keras::translate(&mut builder, path, file)?,
        }
        Ok(builder.finish())
    };
    translate().map_err(|refusals| refusal::diagnostics(&refusals))
}
