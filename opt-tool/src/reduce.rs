//! `rt-reduce`.

mod function;
mod ops;
mod search;
mod shapes;
mod test;
mod weights;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{CommandFactory, Parser};
use regex_lite::Regex;
use rt_ir::{Diagnostic, Result, Severity};

use self::search::{Search, Size};
use self::test::Test;
use crate::arguments;
use crate::flags::CommonFlags;
use crate::progress::to_stderr;
use crate::semantics::SampleFlags;
use crate::session::Session;
use crate::status::Outcome;
use crate::values::seconds;
use rt_compiler::Toolkit;
use rt_compiler::files::is_same_file;
use rt_compiler::semantics::Sample;

/// Shrinks a model, by ops, shapes and weights, while a test command still fails on it.
#[derive(Parser, Debug)]
#[command(name = "rt-reduce", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 the input was refused, 2 bad usage, 70 an internal error."
)]
struct ReduceFlags {
    /// A model, or a .mlir file of any stage. `-` is standard input
    model: PathBuf,
    /// A shell command that fails on the model. It gets a .mlir file in place of `{}`, or at its end
    #[arg(long, value_name = "COMMAND")]
    test: String,
    /// Write the result to FILE instead of standard output. FILE always holds the smallest so far
    #[arg(short = 'o', value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Keep any failure whose output matches [default: the first one's exit status and error code]
    #[arg(long, value_name = "REGEX")]
    failure: Option<Regex>,
    /// Stop a test after this long. If the first one is stopped, the hang is the failure [default:
    /// 10 s, plus ten times what the first took]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    sample: SampleFlags,
    #[command(flatten)]
    common: CommonFlags,
}

/// Runs `rt-reduce` with the dialects of `toolkit`. The first argument is the tool's name.
pub fn reduce_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    arguments::with_flags(ReduceFlags::command(), toolkit, arguments, |flags: ReduceFlags, _| {
        Session::run(toolkit, &flags.common, |session| {
            check_usage(&flags).map_err(|error| session.misused(error))?;
            run(session, &flags)
        })
    })
}

fn check_usage(flags: &ReduceFlags) -> Result<()> {
    let CommonFlags { extensions, semantics, .. } = &flags.common;
    let has_passes = !extensions.passes.0.is_empty() || !extensions.pass_at.is_empty();
    let problem = if has_passes || semantics.verify_semantics.is_some() {
        "rt-reduce runs no passes; put that flag in the --test command"
    } else if flags.output_file.as_deref().is_some_and(|path| is_same_file(path, &flags.model)) {
        "the output would replace the model"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error("file::usage", problem))
}

fn run(session: &mut Session, flags: &ReduceFlags) -> Outcome {
    let start = Instant::now();
    let sample = session.check(flags.sample.read(flags.common.model.seed))?;
    let input = session.open(&flags.model)?;
    let module = session.load(input)?.into_module();
    let before = Size::of(&module);

    session.check(rt_compiler::files::remove_on_signals())?;
    let test = session.check(Test::new(&flags.test, flags.failure.clone(), flags.timeout))?;
    let mut options = flags.common.print.options(false);
    options.debug_info = true;
    let search = Search::start(module, test, options, flags.output_file.as_deref());
    let mut search = session.check(search)?;
    session.check(shrink(&mut search, &sample))?;
    let (after, tests) = session.check(search.finish())?;

    let seconds = start.elapsed().as_secs_f64();
    to_stderr(&format!(
        "note: reduced {before} to {after}, with {tests} tests in {seconds:.1} s\n"
    ));
    if after.ops == 0 && before.ops > 0 {
        let message = "the test fails even without any op, so its failure may not be the model's";
        session.watcher.report(Diagnostic::new(Severity::Warning, "reduce::empty", message));
    }
    Ok(())
}

/// Removing ops comes first, since it makes every later test quicker. One kind of step can make
/// room for another, so they go round until none gains anything.
fn shrink(search: &mut Search, sample: &Sample) -> Result<()> {
    loop {
        let gains = search.gains();
        ops::shrink(search, sample)?;
        shapes::shrink(search)?;
        weights::shrink(search)?;
        if search.gains() == gains {
            return Ok(());
        }
    }
}
