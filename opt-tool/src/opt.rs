//! `rt-opt`.

mod actions;
mod expectations;
mod roundtrip;
mod summary;

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use rt_ir::infer::explain_shape;
use rt_ir::{Diagnostic, Module};
use rt_lowering::Stage;

use self::actions::{Action, Plan};
use crate::flags::CommonFlags;
use crate::report_file::ReportFile;
use crate::semantics::SampleFlags;
use crate::session::Session;
use crate::status::{Outcome, Stop};
use crate::{arguments, reproducer};
use crate::{listing, split};
use rt_compiler::Toolkit;
use rt_compiler::files::{Output, folder_of, is_same_file, write_whole};
use rt_compiler::schedules::Schedules;
use rt_compiler::{Input, Model, Target, weights_file};
use rt_import::ModelFile;
use rt_lowering::Gpu;

/// Reads a model or MLIR text, runs passes in the order of their flags, and prints the result.
#[derive(Parser, Debug)]
#[command(name = "rt-opt", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 the input was refused, 2 bad usage, 70 an internal error."
)]
struct OptFlags {
    /// A model, or a .mlir file of any stage. Standard input if absent or `-`
    model: Option<PathBuf>,
    /// Write the result to FILE instead of standard output
    #[arg(short = 'o', value_name = "FILE")]
    output_file: Option<PathBuf>,
    /// Write the weights to a safetensors FILE, which the text then names
    #[arg(long, value_name = "FILE", conflicts_with_all = ["split_input_file", "summary", "explain_shape"])]
    weights_file: Option<PathBuf>,
    /// Instead of the IR, print where each dimension of a value came from. Takes an SSA or node name
    #[arg(long, value_name = "VALUE")]
    explain_shape: Vec<String>,
    /// Instead of the IR, print the inputs, outputs, ops, parameters and FLOPs
    #[arg(long)]
    summary: bool,
    /// Instead of the IR, print this
    #[arg(long, value_name = "WHAT")]
    #[arg(conflicts_with_all = ["summary", "explain_shape", "weights_file"])]
    emit: Option<Emit>,
    /// Write a page for exploring the model through every stage and pass. Without passes, this
    /// lowers all the way. The IR is then printed only with -o
    #[arg(long, value_name = "FILE.html", conflicts_with = "split_input_file")]
    report: Option<PathBuf>,
    /// List the passes, with their options
    #[arg(long)]
    list_passes: bool,
    /// List the dialects
    #[arg(long)]
    show_dialects: bool,
    /// Print the reference of the dialects or of the passes, in Markdown
    #[arg(long, value_name = "DIALECT|passes")]
    reference: Option<String>,
    #[command(flatten)]
    sample: SampleFlags,
    #[command(flatten)]
    common: CommonFlags,
    #[command(flatten)]
    testing: TestingFlags,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, PartialEq)]
enum Emit {
    /// The kernels in OpenCL C. The target is `opencl` by default
    Opencl,
    /// The schedule of every kernel, as a file for --schedules
    Schedules,
}

impl OptFlags {
    fn wants_only_report(&self) -> bool {
        let has_file = self.output_file.is_some() || self.weights_file.is_some();
        self.report.is_some() && !has_file && !self.has_question()
    }

    fn has_question(&self) -> bool {
        self.summary || !self.explain_shape.is_empty() || self.emit.is_some()
    }
}

#[derive(clap::Args, Debug)]
#[command(next_help_heading = "Testing")]
struct TestingFlags {
    /// Treat the parts between `// -----` lines, or MARKER, as separate inputs
    #[arg(long, value_name = "MARKER", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = split::MARKER)]
    split_input_file: Option<String>,
    /// What to print between the results of those parts
    #[arg(long, value_name = "MARKER", default_value = split::MARKER)]
    output_split_marker: String,
    /// Succeed only if the diagnostics are those that `expected-error {{...}}` comments name
    #[arg(long, value_name = "MODE", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", value_parser = ["all", "only-expected"])]
    verify_diagnostics: Option<String>,
    /// Check that the input and the result read back the same from both forms of text
    #[arg(long)]
    verify_roundtrip: bool,
    /// Run the pipeline that is stored in the input, before any other
    #[arg(long)]
    run_reproducer: bool,
}

/// Runs `rt-opt` with the dialects and passes of `toolkit`. The first argument is the tool's name.
pub fn opt_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let command = actions::add_flags(OptFlags::command(), toolkit);
    arguments::with_flags(command, toolkit, arguments, |flags: OptFlags, matches| {
        Session::run(toolkit, &flags.common, |session| {
            if let Some(listing) = listing(session, &flags)? {
                return session.check(write_whole(flags.output_file.as_deref(), |out| {
                    out.write_all(listing.as_bytes())
                }));
            }
            let plan = Plan::new(session, matches)?;
            if plan.emits_llvm && (flags.has_question() || flags.weights_file.is_some()) {
                let message =
                    "--lower-to=llvm prints LLVM IR, which takes the place of any other output";
                return Err(session.misused(Diagnostic::error("file::usage", message)));
            }
            read_sample(session, &flags.sample, flags.common.model.seed)?;
            let input = open(session, &flags)?;
            let output = session.check(Output::create(flags.output_file.as_deref()))?;
            Opt { session, flags: &flags, plan, output }.run(input)
        })
    })
}

fn listing(session: &Session, flags: &OptFlags) -> Outcome<Option<String>> {
    let toolkit = session.toolkit;
    Ok(match &flags.reference {
        Some(topic) => {
            Some(listing::reference(toolkit, topic).map_err(|error| session.misused(error))?)
        }
        None if flags.list_passes => Some(listing::passes(toolkit)),
        None => {
            if flags.show_dialects {
                Some(listing::dialects(toolkit))
            } else {
                None
            }
        }
    })
}

/// Hands the inputs to `--verify-semantics`, without which they would be ignored.
fn read_sample(session: &mut Session, flags: &SampleFlags, seed: u64) -> Outcome {
    if flags.is_given() && session.flags.semantics.verify_semantics.is_none() {
        let error = Diagnostic::error("file::usage", "--input is for --verify-semantics");
        return Err(session.misused(error.with_help("rt-run runs a model")));
    }
    session.watcher.instruments.sample = session.check(flags.read(seed))?;
    Ok(())
}

fn open(session: &mut Session, flags: &OptFlags) -> Outcome<Input> {
    check_files(flags, session.toolkit).map_err(|error| session.misused(error))?;
    session.open(flags.model.as_deref().unwrap_or(Path::new("-")))
}

fn check_files(flags: &OptFlags, toolkit: &Toolkit) -> rt_ir::Result<()> {
    let misuse = |message: &str| Diagnostic::error("file::usage", message);
    let OptFlags { model, output_file, weights_file, report, .. } = flags;
    if model.is_none() && io::stdin().is_terminal() {
        return Err(misuse("no model was given")
            .with_help("name a file, or `-` to type the text; --help says more"));
    }
    let clash = |a: &Option<PathBuf>, b: &Option<PathBuf>| {
        a.as_ref().zip(b.as_ref()).is_some_and(|(a, b)| is_same_file(a, b))
    };
    let is_taken = |path: &Option<PathBuf>| {
        clash(path, model) || clash(path, output_file) || path.as_ref().is_some_and(|it| it == "-")
    };
    if is_taken(weights_file) {
        return Err(misuse("--weights-file needs a file of its own"));
    }
    if is_taken(report) || clash(report, weights_file) {
        return Err(misuse("--report needs a file of its own"));
    }
    let is_imported = |path| toolkit.importer(&ModelFile::at(path)).is_some();
    if clash(output_file, model) && model.as_deref().is_some_and(is_imported) {
        return Err(misuse("the output would replace the model")
            .with_help("rt-opt writes MLIR text, so only a text can be changed in place"));
    }
    Ok(())
}

struct Opt<'s, 'a> {
    session: &'s mut Session<'a>,
    flags: &'s OptFlags,
    plan: Plan,
    output: Output,
}

impl Opt<'_, '_> {
    fn run(mut self, input: Input) -> Outcome {
        let testing = &self.flags.testing;
        let parts = split::parts(input, testing.split_input_file.as_deref());
        let mut outcome = Ok(());
        for (position, part) in parts.into_iter().enumerate() {
            if position > 0 && !testing.output_split_marker.is_empty() {
                let written =
                    self.output.write(|out| writeln!(out, "\n{}", testing.output_split_marker));
                self.session.check(written)?;
            }
            outcome = outcome.and(match &testing.verify_diagnostics {
                Some(mode) => self.expecting_diagnostics(part, mode == "all"),
                None => self.process(part),
            });
        }
        outcome.and_then(|()| self.session.check(self.output.finish()))
    }

    fn expecting_diagnostics(&mut self, part: Input, is_strict: bool) -> Outcome {
        let source = part.source().cloned();
        let range = part.range();
        self.session.watcher.held = Some(Vec::new());
        let outcome = self.process(part);
        let found = self.session.watcher.held.take().unwrap_or_default();
        if outcome == Err(Stop::Usage) {
            return outcome;
        }
        let source = source.or_else(|| self.session.watcher.source.clone());
        let surprises = expectations::compare(source.as_deref(), range, found, is_strict);
        self.session.watcher.source = source;
        if surprises.is_empty() { Ok(()) } else { Err(self.session.refuse(surprises)) }
    }

    fn process(&mut self, part: Input) -> Outcome {
        let session = &mut *self.session;
        let mut options = session.load_options();
        // A question is about the graph, and anything else prints what the passes leave.
        options.keep_as_written = !self.flags.has_question();
        let model = session.try_load(part, options);
        let mut model = session.check(model)?;
        if self.flags.emit == Some(Emit::Opencl) {
            session.check(target_a_gpu(&mut model))?;
        }
        let checks_roundtrip = self.flags.testing.verify_roundtrip;
        if checks_roundtrip {
            roundtrip::check(session, model.module())?;
        }
        match &self.flags.report {
            Some(path) => transform_with_report(session, self.flags, &self.plan, &mut model, path)?,
            None => transform(session, self.flags, &self.plan, &mut model)?,
        }
        if checks_roundtrip && !session.watcher.started_passes().is_empty() {
            roundtrip::check(session, model.module())?;
        }
        if self.flags.wants_only_report() {
            return Ok(());
        }
        if self.flags.emit == Some(Emit::Schedules) {
            let schedules = schedules_of(session, model)?;
            return session.check(self.output.write(|out| write!(out, "{schedules}")));
        }
        if self.flags.emit.is_some() || self.plan.emits_llvm {
            let (extensions, watcher) = (&mut session.extensions, &mut session.watcher);
            let text = if self.plan.emits_llvm {
                model.llvm_ir(extensions, watcher)
            } else {
                model.source_code(extensions, watcher).map(|code| code.text)
            };
            let text = session.check(text)?;
            return session.check(self.output.write(|out| out.write_all(text.as_bytes())));
        }
        let written =
            session.timed("Output", |_| write(&mut self.output, self.flags, model.into_module()));
        self.session.check(written)
    }
}

/// The schedules that `model` is compiled with, and the entries of `--schedules` for anything else.
fn schedules_of(session: &mut Session, mut model: Model) -> Outcome<Schedules> {
    session.check(model.require_at_most(Stage::Tloop))?;
    session.lower(&mut model, Stage::Tloop)?;
    let scheduler = if Gpu::of(model.module()).is_some() { "schedule-gpu" } else { "schedule" };
    session.run_passes(&session.pipeline(scheduler)?, &mut model)?;
    let mut schedules = session.load_options().schedules.unwrap_or_default();
    schedules.extend(session.check(Schedules::of(model.module()))?);
    Ok(schedules)
}

/// Makes `opencl` the target, unless the flags or the module name one.
fn target_a_gpu(model: &mut Model) -> rt_compiler::Result<()> {
    if Target::recorded_name(model.module()).is_none() {
        Target::named("opencl", &model.toolkit().dialects)?.record(model.module_mut());
    }
    match model.target()? {
        Target::Gpu(_) => Ok(()),
        other => {
            Err(other.wrong_kind("--emit=opencl", "GPU").with_help("use --target opencl").into())
        }
    }
}

fn transform(session: &mut Session, flags: &OptFlags, plan: &Plan, model: &mut Model) -> Outcome {
    if flags.testing.run_reproducer {
        let text = session.check(reproducer::take_pipeline(model.module_mut()))?;
        let pipeline = session.pipeline(&text).map_err(|_| Stop::Refused)?;
        session.run_passes(&pipeline, model)?;
    }
    for action in &plan.actions {
        match action {
            Action::Run(pipeline) => session.run_passes(pipeline, model)?,
            Action::Lower(stage) => session.lower(model, *stage)?,
            Action::LowerToLinalg => session.lower_to_linalg(model)?,
        }
    }
    if !session.watcher.started_passes().is_empty() && !session.flags.watch.verify_each {
        session.check(rt_ir::verify(model.module()))?;
    }
    Ok(())
}

/// The report is written even if a pass fails, since that is when it is most wanted.
fn transform_with_report(
    session: &mut Session,
    flags: &OptFlags,
    plan: &Plan,
    model: &mut Model,
    path: &Path,
) -> Outcome {
    let report = ReportFile::start(session, path, flags.model.as_deref(), model)?;
    let outcome = if plan.actions.is_empty() && !flags.testing.run_reproducer {
        session.lower(model, Stage::Vector)
    } else {
        transform(session, flags, plan, model)
    };
    report.finish(session, model, &[]).and(outcome)
}

fn write(output: &mut Output, flags: &OptFlags, mut module: Module) -> rt_ir::Result<()> {
    if flags.summary || !flags.explain_shape.is_empty() {
        let summary = if flags.summary { Some(summary::summary(&module)) } else { None };
        let shapes = flags.explain_shape.iter().map(|name| explain_shape(&module, name));
        let reports = summary.into_iter().chain(shapes).collect::<rt_ir::Result<Vec<_>>>()?;
        return output.write(|out| out.write_all(reports.join("\n").as_bytes()));
    }
    let mut options = flags.common.print.options(output.is_terminal());
    let mut weights = None;
    if let Some(path) = &flags.weights_file {
        let text_folder = flags.output_file.as_deref().map_or(Path::new("."), folder_of);
        weights = Some(weights_file::write(&mut module, path, text_folder)?);
        options = options.without_weights();
    }
    output.write(|out| rt_parser::write_op(out, &module, module.root(), &options))?;
    weights.map_or(Ok(()), Output::finish)
}
