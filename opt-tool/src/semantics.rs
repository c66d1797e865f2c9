//! The flags of `--verify-semantics`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use rt_compiler::semantics::{Options, Sample};
use rt_ir::Result;

use crate::arrays::{self, ArrayFile};
use crate::values::tolerance;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Checking passes")]
pub struct SemanticsFlags {
    /// Run the program after each pass, and name the first pass and value that change its outputs
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "fast")]
    pub verify_semantics: Option<Method>,
    /// First compare the input with this model or text, and name the first value that differs
    #[arg(long, value_name = "FILE", requires = "verify_semantics")]
    pub against: Option<PathBuf>,
    /// A float may be off by this share of its own size plus its tensor's typical size [default:
    /// 1e-3, or more with 16-bit floats]
    #[arg(long, value_name = "X", requires = "verify_semantics", value_parser = tolerance)]
    semantics_rtol: Option<f64>,
    /// Any number may be off by this much more
    #[arg(long, value_name = "X", default_value = "0", requires = "verify_semantics")]
    #[arg(value_parser = tolerance)]
    semantics_atol: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Method {
    /// Interpret graphs, and compile the later stages
    Fast,
    /// Interpret every stage, which also checks each access to memory
    Interpreter,
}

impl SemanticsFlags {
    /// The check that was asked for, if any, on the inputs of `sample`.
    pub fn options(&self, sample: &Sample) -> Option<Options> {
        let mut options = Options::default();
        options.only_interprets = self.verify_semantics? == Method::Interpreter;
        options.rtol = self.semantics_rtol;
        options.atol = self.semantics_atol;
        options.sample = sample.clone();
        Some(options)
    }
}

#[derive(Args, Debug)]
pub struct SampleFlags {
    /// The data of an input, for when the program is run. By default it is seeded random numbers
    #[arg(long = "input", value_name = "NAME=FILE.npy", num_args = 1.., value_parser = ArrayFile::parse)]
    inputs: Vec<ArrayFile>,
}

impl SampleFlags {
    pub fn is_given(&self) -> bool {
        !self.inputs.is_empty()
    }

    pub fn read(&self, seed: u64) -> Result<Sample> {
        Ok(Sample { given: arrays::read(&self.inputs, "input")?, seed })
    }
}
