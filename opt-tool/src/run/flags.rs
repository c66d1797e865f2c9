//! The command line of `rt-run`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Parser;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rt_compiler::{Cache, CompileOptions, Engine, Stage};

use super::expect::ExpectFlags;
use crate::arrays::{ArrayFile, archive_path};
use crate::flags::CommonFlags;
use crate::inputs::Fit;
use crate::values::{seconds, threads};

/// Compiles a model, runs it, and prints a summary of each output.
#[derive(Parser, Debug)]
#[command(name = "rt-run", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 the input was refused, 2 bad usage, 70 an internal error."
)]
pub struct RunFlags {
    /// A model, a .mlir file of any stage, or a .so from rt-compile. `-` is standard input
    #[arg(
        required_unless_present = "list_devices",
        default_value = "-",
        hide_default_value = true
    )]
    pub model: PathBuf,
    /// The data of an input. The only one needs no name, and FILE.npz alone gives all of its arrays. With none at all, the inputs are seeded random numbers
    #[arg(long = "input", value_name = "NAME=FILE.npy", num_args = 1.., value_parser = ArrayFile::parse)]
    pub inputs: Vec<ArrayFile>,
    /// Take this many steps of one session on the same inputs, and report the last
    #[arg(long, value_name = "N", conflicts_with_all = ["bench", "profile"])]
    pub steps: Option<std::num::NonZeroUsize>,
    /// Write the outputs to DIR/output_0.npy and so on, in the model's order
    #[arg(long, value_name = "DIR")]
    pub output_dir: Option<PathBuf>,
    /// Write the outputs to one archive, under their names
    #[arg(short = 'o', value_name = "FILE.npz", value_parser = archive_path)]
    pub archive: Option<PathBuf>,
    /// How many threads to compute on [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads)]
    pub threads: Option<NonZeroUsize>,
    /// Compile for any size of the model's symbolic axes, not for the sizes of these inputs
    #[arg(long)]
    pub keep_dynamic: bool,
    /// Neither look in the compile cache nor store in it
    #[arg(long)]
    pub no_cache: bool,

    /// Run this stage in the reference interpreter instead of compiling it
    #[arg(long, value_name = "STAGE", conflicts_with_all = ["backend", "profile"])]
    #[arg(value_parser = stage())]
    pub interpret: Option<Stage>,
    /// What turns the vector stage into code. `upstream` is upstream MLIR's own lowering and execution engine, on one thread, as a check of ours [default: llvm, or opencl for a GPU]
    #[arg(long)]
    pub backend: Option<String>,
    /// The device for --target opencl or mali: its number, or part of its name [default: the first GPU]
    #[arg(long, value_name = "DEVICE", conflicts_with_all = ["interpret", "backend"])]
    pub device: Option<String>,
    /// The libraries that have a model's C kernels, or the external functions of a program. They must be trusted
    #[arg(long, value_name = "FILE,...", value_delimiter = ',', conflicts_with = "interpret")]
    pub shared_libs: Vec<PathBuf>,
    /// List the OpenCL devices
    #[arg(long)]
    pub list_devices: bool,
    /// Warm up, run again and again for this long, and print the median time
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Measuring")]
    pub bench: Option<Duration>,
    /// Print the time and GFLOP/s of each kernel, under the model's node names
    #[arg(long, help_heading = "Measuring")]
    pub profile: bool,
    /// Write a page for exploring the model through every stage and pass, with the times of --profile
    #[arg(
        long,
        value_name = "FILE.html",
        conflicts_with = "interpret",
        help_heading = "Measuring"
    )]
    pub report: Option<PathBuf>,
    /// Name the code in perf and gdb, with line tables into the vector stage, which is written to FILE
    #[arg(
        short = 'g',
        value_name = "FILE",
        conflicts_with = "interpret",
        help_heading = "Measuring"
    )]
    pub debug_text: Option<PathBuf>,
    /// Print one JSON object instead of text
    #[arg(long, help_heading = "Measuring")]
    pub json: bool,
    #[command(flatten)]
    pub expect: ExpectFlags,
    #[command(flatten)]
    pub common: CommonFlags,
}

impl RunFlags {
    pub fn fit(&self) -> Fit {
        match self.bench {
            _ if self.keep_dynamic => Fit::Nothing,
            // What is timed must be the code for any values.
            Some(_) => Fit::Shapes,
            None => Fit::Values,
        }
    }

    pub fn compile_options(&self) -> rt_compiler::Result<CompileOptions> {
        let mut options = CompileOptions::default();
        options.engine = match (self.interpret, &self.backend) {
            (Some(stage), _) => Engine::Interpreter(stage),
            (None, Some(name)) => Engine::Backend(name.clone()),
            (None, None) => Engine::Default,
        };
        options.threads = self.threads;
        options.profile = self.profile;
        options.device = self.device.clone();
        options.shared_libraries = self.shared_libs.clone();
        options.debug_text = self.debug_text.clone();
        if !self.no_cache && self.report.is_none() && !self.common.watches_passes() {
            options.cache = Cache::for_user()?;
        }
        Ok(options)
    }
}

fn stage() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(Stage::ALL.iter().map(|stage| stage.name()))
        .map(|name| Stage::from_name(&name).expect("clap offered only the stages"))
}
