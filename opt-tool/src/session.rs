//! One run of a tool: what it knows, what it was asked, and what it has reported.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

use rt_ir::{Diagnostic, Module, Source};
use rt_lowering::Stage;
use rt_passes::{Observer, PassReport, PassRun, Pipeline};

use crate::explorer::Recorder;
use crate::extensions::{self, Extensions};
use crate::flags::{CommonFlags, WatchFlags};
use crate::instruments::Instruments;
use crate::load::Request;
use crate::output::{is_same_file, to_stderr};
use crate::progress::Progress;
use crate::{Toolkit, crash, memory, reproducer};

/// Why a tool stops. The user has been told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The input was refused with a diagnostic.
    Refused = 1,
    /// The command line makes no sense.
    Usage = 2,
}

pub type Outcome<T = ()> = Result<T, Stop>;

pub struct Session<'a> {
    pub toolkit: &'a Toolkit,
    pub flags: &'a CommonFlags,
    /// The text that diagnostics point into.
    pub source: Option<Arc<Source>>,
    /// If set, diagnostics are collected here instead of being shown.
    pub held: Option<Vec<Diagnostic>>,
    /// How the module was loaded, so that a reproducer can load it again.
    pub request: Option<Request>,
    /// Whether it is a text with loops or buffers of its own, whose accesses have not been checked.
    pub is_unchecked: bool,
    /// The size of its weights.
    pub weight_bytes: usize,
    /// The text of each pass, or nested pipeline, that has been started on it.
    pub started: Vec<String>,
    /// Present while passes run.
    progress: Option<Progress>,
    pub extensions: Extensions,
    pub instruments: Instruments<'a>,
    /// What `--report` will show.
    pub recorder: Option<Recorder>,
}

impl<'a> Session<'a> {
    /// Runs `tool`, and gives its exit status. A panic leaves a reproducer.
    pub fn run(
        toolkit: &'a Toolkit,
        flags: &'a CommonFlags,
        tool: impl FnOnce(&mut Session<'a>) -> Outcome,
    ) -> ExitCode {
        memory::exit_when_exhausted(|error| flags.diagnostics.render(error, None));
        let instruments = Instruments::new(flags);
        let mut session = Session {
            toolkit,
            flags,
            source: None,
            held: None,
            progress: None,
            request: None,
            is_unchecked: false,
            weight_bytes: 0,
            started: Vec::new(),
            extensions: Extensions::default(),
            instruments,
            recorder: None,
        };
        crash::guarded(&mut session, |session| {
            let toolkit = session.check(flags.extensions.extend(toolkit))?;
            session.toolkit = toolkit;
            session.extensions = Extensions::new(session)?;
            session.check_watched_passes()?;
            let idle = flags.diagnostics.idle_filters(toolkit.passes.iter().map(|info| info.name));
            idle.into_iter().for_each(|warning| session.report(warning));
            let outcome = tool(session);
            session.finish(outcome)
        })
    }

    /// Starts a request for the model or text at `path`. `-` is standard input.
    pub fn open(&mut self, path: &Path) -> Outcome<Request> {
        let WatchFlags { reproducer, crash_reproducer, .. } = &self.flags.watch;
        if reproducer.iter().chain(crash_reproducer).any(|it| is_same_file(it, path)) {
            let error = Diagnostic::error("file::usage", "the reproducer would replace the model");
            return Err(self.misused(&error));
        }
        let request = self.timed("Reading", |_| Request::open(path));
        self.check(request)
    }

    /// Imports or parses a module, verifies it, and does to it what the flags ask.
    pub fn load(&mut self, request: Request) -> Outcome<Module> {
        (self.source, self.request) = (request.source(), Some(request.clone()));
        self.started.clear();
        self.instruments.start_module();
        let progress = Progress::start("reading the model");
        let module =
            self.timed("Parser", |session| request.read(session.toolkit, &session.flags.model));
        drop(progress);
        let mut module = module.map_err(|errors| self.refuse(errors))?;
        self.source = module.source().cloned();
        self.weight_bytes = module.weights().map(|(_, weight)| weight.len()).sum();
        self.request = Some(request.clone().lightened());

        let verified = self.timed("Verifier", |_| rt_ir::verify(&module));
        verified.map_err(|errors| self.refuse(errors))?;
        let adapted = request.adapt(&mut module, &self.flags.model);
        self.check(adapted)?;

        self.is_unchecked = rt_lowering::has_accesses(&module);
        if self.is_unchecked {
            let judged = self.instruments.semantics.judge_input(&module);
            self.check(judged)?;
        }
        Ok(module)
    }

    /// Runs `--check-accesses` on a text that has not had it. It must come before any machine code.
    pub fn check_accesses(&mut self, module: &mut Module) -> Outcome {
        if !std::mem::take(&mut self.is_unchecked) {
            return Ok(());
        }
        self.run_passes(&self.pipeline("check-accesses")?, module)
    }

    /// Takes `module` from the stage that it is at to `stage`.
    pub fn lower(&mut self, module: &mut Module, stage: Stage) -> Outcome {
        // Buffers no longer show which elements a nest had to write.
        if stage == Stage::Vector && Stage::of(module) < stage {
            self.check_accesses(module)?;
        }
        extensions::lower(self, module, stage)
    }

    /// Reads the text of a pipeline.
    pub fn pipeline(&self, text: &str) -> Outcome<Pipeline> {
        Pipeline::parse(text, &self.toolkit.passes, &self.toolkit.dialects).map_err(|error| {
            let source = Source { name: "pipeline".into(), text: text.into() };
            self.flags.diagnostics.show(&error, Some(&source));
            Stop::Usage
        })
    }

    pub fn run_passes(&mut self, pipeline: &Pipeline, module: &mut Module) -> Outcome {
        self.started.extend(pipeline.steps_as_text());
        self.instruments.start_pipeline();
        self.progress = Some(Progress::start("running passes"));
        let result = pipeline.run(module, self);
        self.progress = None;
        if let (Err(_), Some(path)) = (&result, &self.flags.watch.crash_reproducer) {
            reproducer::write(self, path).unwrap_or_else(|error| self.report(error));
        }
        result.map_err(|errors| self.refuse(errors))?;
        let watched = self.instruments.take_error();
        self.check(watched)
    }

    /// Runs `work` as a row of `--mlir-timing`.
    pub fn timed<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.instruments.add_time(name, start.elapsed());
        result
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        match &mut self.held {
            _ if !self.flags.diagnostics.wants(&diagnostic) => {}
            Some(held) => held.push(diagnostic),
            None => self.flags.diagnostics.show(&diagnostic, self.source.as_deref()),
        }
    }

    /// Reports `errors`, which are why the input is refused.
    pub fn refuse(&mut self, errors: impl IntoIterator<Item = Diagnostic>) -> Stop {
        for error in errors {
            if let Some(recorder) = &mut self.recorder {
                recorder.add_error(&error, self.source.as_deref());
            }
            self.report(error);
        }
        Stop::Refused
    }

    /// Refuses the input if `result` is an error.
    pub fn check<T>(&mut self, result: rt_ir::Result<T>) -> Outcome<T> {
        result.map_err(|error| self.refuse([error]))
    }

    /// Reports `error`, which is about the command line.
    pub fn misused(&self, error: &Diagnostic) -> Stop {
        self.flags.diagnostics.show(error, None);
        Stop::Usage
    }

    fn check_watched_passes(&self) -> Outcome {
        let watch = &self.flags.watch;
        let names = || self.toolkit.passes.iter().map(|info| info.name);
        let mut watched = watch.print_before.iter().chain(&watch.print_after);
        watched.find(|&name| !names().any(|known| known == name)).map_or(Ok(()), |name| {
            let error = Diagnostic::error("pass::unknown", format!("there is no pass `{name}`"));
            Err(self.misused(&error.with_suggestion(name, names())))
        })
    }

    /// Prints and writes what was asked for about the run as a whole.
    fn finish(&mut self, outcome: Outcome) -> Outcome {
        if self.request.is_none() || outcome == Err(Stop::Usage) {
            return outcome;
        }
        if outcome.is_ok() {
            self.extensions.unreached().into_iter().for_each(|warning| self.report(warning));
        }
        let watch = &self.flags.watch;
        if watch.dump_pass_pipeline {
            let pipeline = self.pipeline(&self.started.join(","))?;
            to_stderr(&format!(
                "Pass Manager with {} passes:\n{pipeline:#}\n\n",
                self.started.len()
            ));
        }
        to_stderr(&self.instruments.reports());
        let written =
            watch.reproducer.as_ref().map_or(Ok(()), |path| reproducer::write(self, path));
        self.check(written).and(outcome)
    }
}

impl Observer for Session<'_> {
    fn verifies_each(&self) -> bool {
        self.flags.watch.verify_each
    }

    fn before(&mut self, run: &PassRun, module: &Module) {
        self.progress.iter().for_each(|progress| progress.rename(run.info.name));
        if let Some(recorder) = &mut self.recorder {
            recorder.before(self.started.len(), run, module);
        }
        self.instruments.before(run, module);
    }

    fn judge(&mut self, run: &PassRun, module: &Module, notices: &[Diagnostic]) -> Vec<Diagnostic> {
        self.instruments.judge(run, module, notices)
    }

    fn after(&mut self, run: &PassRun, module: &Module, report: &PassReport) {
        report.notices.iter().for_each(|notice| self.report(notice.clone()));
        self.instruments.after(run, module, report);
        if let Some(recorder) = &mut self.recorder {
            recorder.after(run, report);
        }
    }
}
