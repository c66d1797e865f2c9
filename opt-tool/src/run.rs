//! `rt-run`.

mod device;
mod engine;
pub(crate) mod expect;
pub(crate) mod files;
pub(crate) mod inputs;
mod measure;
mod npy;
mod npz;
mod precompiled;
mod report;
pub(crate) mod summary;

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser};
use rt_dialects::func;
use rt_lowering::Stage;

pub(crate) use self::engine::start_threads;
use self::engine::{Backend, Engine};
use self::expect::ExpectFlags;
use self::files::ArrayFile;
pub(crate) use self::precompiled::load as load_library;
use self::report::Report;
use crate::compile::library::Linkage;
use crate::flags::CommonFlags;
use crate::output::write_whole;
use crate::semantics::sample::Sample;
use crate::session::{Outcome, Session};
use crate::{Toolkit, arguments};

/// Far more than any machine has cores; a larger number is a slip of the finger.
const MAX_THREADS: usize = 4096;

/// Compiles a model, runs it, and prints a summary of each output.
#[derive(Parser, Debug)]
#[command(name = "rt-run", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 the input was refused, 2 bad usage, 70 an internal error."
)]
struct RunFlags {
    /// A model, a .mlir file of any stage, or a .so from rt-compile. `-` is standard input
    #[arg(
        required_unless_present = "list_devices",
        default_value = "-",
        hide_default_value = true
    )]
    model: PathBuf,
    /// The data of an input; FILE.npz alone gives all of its arrays. With none at all, the inputs are seeded random numbers
    #[arg(long = "input", value_name = "NAME=FILE.npy", num_args = 1.., value_parser = ArrayFile::parse)]
    inputs: Vec<ArrayFile>,
    /// The seed of those random numbers
    #[arg(long, value_name = "N", default_value_t = 0, conflicts_with = "inputs")]
    seed: u64,
    /// Write the outputs to DIR/output_0.npy and so on, in the model's order
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,
    /// Write the outputs to one archive, under their names
    #[arg(short = 'o', value_name = "FILE.npz", value_parser = files::archive_path)]
    archive: Option<PathBuf>,
    /// How many threads to compute on [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads)]
    threads: Option<NonZeroUsize>,
    /// Compile for any size of the model's symbolic axes, not for the sizes of these inputs
    #[arg(long)]
    keep_dynamic: bool,
    /// Run this stage in the reference interpreter instead of compiling it
    #[arg(long, value_name = "STAGE", conflicts_with_all = ["backend", "profile"])]
    #[arg(value_parser = stage())]
    interpret: Option<Stage>,
    /// What turns the vector stage into machine code
    #[arg(long, value_enum, default_value_t)]
    backend: Backend,
    /// The device for --target opencl or mali: its number, or part of its name [default: the first GPU]
    #[arg(long, value_name = "DEVICE", conflicts_with_all = ["interpret", "backend"])]
    device: Option<String>,
    /// List the OpenCL devices
    #[arg(long)]
    list_devices: bool,
    /// Warm up, run again and again for this long, and print the median time
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Measuring")]
    bench: Option<Duration>,
    /// Print the time and GFLOP/s of each kernel, under the model's node names
    #[arg(long, help_heading = "Measuring")]
    profile: bool,
    /// Print one JSON object instead of text
    #[arg(long, help_heading = "Measuring")]
    json: bool,
    #[command(flatten)]
    expect: ExpectFlags,
    #[command(flatten)]
    common: CommonFlags,
}

/// Runs `rt-run` with the dialects and passes of `toolkit`. The first argument is the tool's name.
pub fn run_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    arguments::with_flags(RunFlags::command(), arguments, |flags: RunFlags, _| {
        Session::run(toolkit, &flags.common, |session| run(session, &flags))
    })
}

fn run(session: &mut Session, flags: &RunFlags) -> Outcome {
    if flags.list_devices {
        return device::list(session);
    }
    flags.backend.check(flags.profile).map_err(|error| session.misused(&error))?;
    let given = files::read(session, &flags.inputs, "input")?;
    session.instruments.semantics.sample = Sample { given: given.clone(), seed: flags.seed };
    let expected = files::read(session, &flags.expect.files, "output")?;

    let start = Instant::now();
    let (mut engine, signature, inputs) = if Linkage::of(&flags.model).is_some() {
        precompiled::prepare(session, flags, &given)?
    } else {
        let (module, inputs) = inputs::load_for(session, flags, &given)?;
        let signature = session.check(func::signature(&module))?;
        (Engine::new(session, module, &inputs, flags)?, signature, inputs)
    };
    let compile_time = start.elapsed();
    let ports = &signature.outputs;
    let expected = session.check(expect::positions(ports, expected))?;

    let measured = session.timed("Running", |_| measure::run(&mut engine, &inputs, flags));
    let measured = session.check(measured)?;
    let (folder, archive) = (flags.output_dir.as_deref(), flags.archive.as_deref());
    session.check(files::write_outputs(folder, archive, ports, &measured.outputs))?;
    let report =
        Report { signature: &signature, engine: &engine, compile_time, measured: &measured };
    let text = if flags.json { report.json() } else { report.text(flags.bench.is_some()) };
    session.check(write_whole(None, |out| out.write_all(text.as_bytes())))?;
    let mismatches = flags.expect.check(ports, &measured.outputs, &expected);
    if mismatches.is_empty() { Ok(()) } else { Err(session.refuse(mismatches)) }
}

fn stage() -> impl TypedValueParser<Value = Stage> {
    PossibleValuesParser::new(Stage::ALL.iter().map(|stage| stage.name()))
        .map(|name| Stage::from_name(&name).expect("clap offered only the stages"))
}

fn threads(text: &str) -> Result<NonZeroUsize, String> {
    let count = text.parse().ok().filter(|count: &NonZeroUsize| count.get() <= MAX_THREADS);
    count.ok_or_else(|| format!("it must be from 1 to {MAX_THREADS}"))
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("it must be a number of seconds, such as 0.5")
}
