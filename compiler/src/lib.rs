//! Load a model, run passes on it, compile it and run it.
//!
//! ```
//! use rt_compiler::Tensor;
//!
//! # std::env::set_current_dir("../examples").unwrap();
//! let model = rt_compiler::load("small_cnn.onnx")?.compile()?;
//! let image = Tensor::from_elements(&[1, 3, 32, 32], &[0.5_f32; 3 * 32 * 32]);
//! let outputs = model.run(&[image])?;
//! assert_eq!(outputs[0].shape(), [1, 10]);
//! # Ok::<(), rt_compiler::Error>(())
//! ```
//!
//! A [`Toolkit`] holds what the compiler knows: dialects, passes, importers, back ends and the
//! default pipeline. A [`Model`] is IR at some [`Stage`], and a [`CompiledModel`] runs. Each step
//! has a plain form, and one that ends in `_with`, which takes [`Extensions`] to the pipeline and a
//! [`Listener`]. The command-line tools and the Python package use nothing else.

mod cache;
mod compiled;
mod error;
mod extensions;
pub mod files;
mod fingerprint;
pub mod inputs;
mod interface;
mod legalize;
mod library;
mod listener;
mod load;
mod model;
mod original;
mod pipeline;
pub mod schedules;
pub mod semantics;
mod toolkit;
pub mod tune;
pub mod weights_file;

use std::path::Path;

pub use rt_lowering::backend::{Placement, Run};
pub use rt_lowering::{Precision, Stage, Target};
pub use rt_patterns::APPLY_PATTERNS;
pub use rt_runtime::{DType, Extent, Port, Signature, Tensor};
pub use {
    rt_dialects as dialects, rt_import as import, rt_interop as interop, rt_ir as ir,
    rt_llvm as llvm, rt_lowering as lowering, rt_opencl as opencl, rt_parser as parser,
    rt_passes as passes, rt_runtime as runtime, rt_upstream as upstream,
};

pub use self::cache::{Cache, CacheUse};
pub use self::compiled::{Bound, CompileOptions, CompiledModel, Engine, Session};
pub use self::error::{Error, Result};
pub use self::extensions::Extensions;
pub use self::fingerprint::fingerprint;
pub use self::library::{Library, Linkage};
pub use self::listener::{Listener, Notices, Phase};
pub use self::load::{Input, LoadOptions};
pub use self::model::Model;
pub use self::pipeline::{DefaultPass, DefaultPipeline, PipelineEntry, TargetKinds};
pub use self::toolkit::Toolkit;

/// Reads the model or MLIR text at `path`, with the default [`Toolkit`] and options.
pub fn load(path: impl AsRef<Path>) -> Result<Model> {
    let toolkit = Toolkit::default();
    Model::load(&toolkit, &Input::open(path, &toolkit)?, &LoadOptions::default())
}
