//! `rt-tune`.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{CommandFactory, Parser};
use rt_compiler::files::{Output, write_whole};
use rt_compiler::tune::{Findings, Timing, Tuner, search};
use rt_compiler::{CompileOptions, Stage, Toolkit};

use crate::arrays::ArrayFile;
use crate::flags::CommonFlags;
use crate::inputs::{self, Fit};
use crate::progress::{Progress, to_stderr};
use crate::session::Session;
use crate::status::Outcome;
use crate::values::{seconds, threads};
use crate::{arguments, arrays};

/// Measures other schedules for a model's kernels, and writes those that are faster to a file for
/// --schedules.
#[derive(Parser, Debug)]
#[command(name = "rt-tune", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 the input was refused, 2 bad usage, 70 an internal error."
)]
struct TuneFlags {
    /// A model, or a .mlir file of the graph or tloop stage. `-` is standard input
    model: PathBuf,
    /// The schedule file to write. It also gets the entries of any --schedules
    #[arg(short = 'o', value_name = "FILE")]
    output_file: PathBuf,
    /// About how long to take
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    budget: Duration,
    /// The data of an input, whose shape is tuned for. With none at all, the inputs are seeded random numbers
    #[arg(long = "input", value_name = "NAME=FILE.npy", num_args = 1.., value_parser = ArrayFile::parse)]
    inputs: Vec<ArrayFile>,
    /// How many threads to tune for [default: one for each core]
    #[arg(long, value_name = "N", value_parser = threads)]
    threads: Option<NonZeroUsize>,
    /// Tune the code for any size of the model's symbolic axes, at the sizes of these inputs
    #[arg(long)]
    keep_dynamic: bool,
    /// The libraries that have the model's C kernels. They must be trusted
    #[arg(long, value_name = "FILE,...", value_delimiter = ',')]
    shared_libs: Vec<PathBuf>,
    #[command(flatten)]
    common: CommonFlags,
}

/// Runs `rt-tune` with the dialects and passes of `toolkit`. The first argument is the tool's name.
pub fn tune_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    arguments::with_flags(TuneFlags::command(), toolkit, arguments, |flags: TuneFlags, _| {
        Session::run(toolkit, &flags.common, |session| tune(session, &flags))
    })
}

fn tune(session: &mut Session, flags: &TuneFlags) -> Outcome {
    let start = Instant::now();
    session.protect(&flags.model, Some(&flags.output_file))?;
    // It is not held open, since an interrupted search would leave it behind.
    session.check(Output::create(Some(&flags.output_file)))?;
    let given = session.check(arrays::read(&flags.inputs, "input"))?;
    let fit = if flags.keep_dynamic { Fit::Nothing } else { Fit::Shapes };
    let (mut model, inputs) = inputs::load_for(session, &flags.model, fit, &given)?;
    session.lower(&mut model, Stage::Tloop)?;

    let mut options = CompileOptions::default();
    options.threads = flags.threads;
    options.shared_libraries = flags.shared_libs.clone();
    let progress = Progress::start("Timing the model");
    let tuner =
        session.check(Tuner::new(model, inputs, &options, &flags.common.extensions.skip_pass))?;
    let findings = search(&tuner, flags.budget.saturating_sub(start.elapsed()), &mut |tried| {
        progress.rename(&format!("Tried {tried} schedules; seconds:"));
        if let Some(count) = progress.counter() {
            count(start.elapsed().as_secs() as usize, flags.budget.as_secs() as usize);
        }
    });
    drop(progress);
    let findings = session.check(findings)?;

    let mut schedules = session.load_options().schedules.unwrap_or_default();
    for (entry, _) in &findings.gains {
        schedules.insert(entry.clone());
    }
    session.check(write_whole(Some(&flags.output_file), |out| write!(out, "{schedules}")))?;
    to_stderr(&summary(&findings));
    Ok(())
}

fn summary(findings: &Findings) -> String {
    let ms = |time: Duration| time.as_secs_f64() * 1e3;
    let row = |timing: Timing, what: &str| {
        let (before, after) = (ms(timing.before), ms(timing.after));
        format!("{before:9.3} {after:9.3} {:7.2}x  {}\n", 1.0 / timing.ratio(), what.escape_debug())
    };
    let Some(model) = findings.model.filter(|_| !findings.gains.is_empty()) else {
        return format!("none of {} schedules made the model faster\n", findings.tried);
    };
    let mut text = format!("{:>9} {:>9} {:>8}  nodes\n", "ms before", "ms after", "gain");
    text.extend(findings.gains.iter().map(|(entry, timing)| row(*timing, &entry.nodes)));
    text + &row(model, &format!("the model, after {} schedules were tried", findings.tried))
}
