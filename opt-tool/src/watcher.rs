//! What a tool does as the compiler works: it shows diagnostics and progress, and feeds the
//! instruments, the reproducer and the report.

use std::sync::Arc;
use std::time::Duration;

use rt_compiler::{Error, Listener, Phase, Toolkit};
use rt_ir::{Diagnostic, Module, Source};
use rt_lowering::backend;
use rt_passes::{Observer, PassReport, PassRun, Pipeline};

use crate::explorer::Recorder;
use crate::flags::CommonFlags;
use crate::instruments::Instruments;
use crate::progress::Progress;
use crate::reproducer::Reproducer;

pub struct Watcher<'a> {
    toolkit: &'a Toolkit,
    flags: &'a CommonFlags,
    /// The text that diagnostics point into.
    pub source: Option<Arc<Source>>,
    /// If set, diagnostics are collected here instead of being shown.
    pub held: Option<Vec<Diagnostic>>,
    /// Whether the input of some name has its shape from an array, and not from a flag.
    pub is_array: Box<dyn Fn(&str) -> bool>,
    /// Present once an input is being loaded.
    pub reproducer: Option<Reproducer>,
    pub instruments: Instruments<'a>,
    /// What `--report` will show.
    pub recorder: Option<Recorder>,
    /// Present while a pipeline or a phase runs.
    progress: Option<Progress>,
}

impl<'a> Watcher<'a> {
    pub fn new(toolkit: &'a Toolkit, flags: &'a CommonFlags) -> Watcher<'a> {
        let instruments = Instruments::new(flags);
        Watcher {
            toolkit,
            flags,
            source: None,
            held: None,
            is_array: Box::new(|_| false),
            reproducer: None,
            instruments,
            recorder: None,
            progress: None,
        }
    }

    /// The text of each pass, or nested pipeline, that has been started on the module.
    pub fn started_passes(&self) -> &[String] {
        self.reproducer.as_ref().map_or(&[], |reproducer| &reproducer.passes)
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        if !self.flags.diagnostics.wants(&diagnostic) {
            return;
        }
        match &mut self.held {
            Some(held) => held.push(diagnostic),
            None => self.flags.diagnostics.show(&diagnostic, self.source.as_deref()),
        }
    }

    pub fn report_error(&mut self, error: &Error) {
        if let Some(text) = error.text() {
            self.source = Some(text.clone());
        }
        for mut diagnostic in error.diagnostics().iter().cloned() {
            // Inference knows shapes only. Other advice says itself what is an array.
            if diagnostic.code().starts_with("shape::") {
                diagnostic = diagnostic.with_arrays(&self.is_array);
            }
            if let Some(recorder) = &mut self.recorder {
                recorder.add_error(&diagnostic, self.source.as_deref());
            }
            self.report(diagnostic);
        }
    }

    /// Erases the line of progress, which a panic leaves behind.
    pub fn stop_progress(&mut self) {
        self.progress = None;
    }
}

impl Listener for Watcher<'_> {
    fn start_pipeline(&mut self, pipeline: &Pipeline) {
        if let Some(reproducer) = &mut self.reproducer {
            reproducer.passes.extend(pipeline.steps_as_text());
        }
        self.instruments.start_pipeline();
        self.progress = Some(Progress::start("running passes"));
    }

    fn end_pipeline(&mut self, has_failed: bool) -> rt_ir::Result<()> {
        self.stop_progress();
        if has_failed
            && let Some(path) = &self.flags.watch.crash_reproducer
            && let Some(reproducer) = &self.reproducer
            && let Err(error) = reproducer.write(self.toolkit, path)
        {
            self.report(error);
        }
        self.instruments.take_error()
    }

    fn start_phase(&mut self, phase: Phase) -> Option<backend::Progress> {
        let work = match phase {
            Phase::Parser | Phase::Verifier | Phase::Conversion => "reading the model",
            Phase::Linking => "linking",
            Phase::Cache => "using the cache",
            _ => "generating code",
        };
        self.progress.insert(Progress::start(work)).counter()
    }

    fn end_phase(&mut self, phase: Phase, time: Duration) {
        self.stop_progress();
        self.instruments.add_time(phase.name(), time);
    }

    fn warn(&mut self, warning: Diagnostic) {
        self.report(warning);
    }
}

impl Observer for Watcher<'_> {
    fn verifies_each(&self) -> bool {
        self.flags.watch.verify_each
    }

    fn before(&mut self, run: &PassRun, module: &Module) {
        if let Some(progress) = &self.progress {
            progress.rename(run.info.name);
        }
        let pipeline = self.started_passes().len();
        if let Some(recorder) = &mut self.recorder {
            recorder.before(pipeline, run, module);
        }
        self.instruments.before(run, module);
    }

    fn judge(&mut self, run: &PassRun, module: &Module, notices: &[Diagnostic]) -> Vec<Diagnostic> {
        self.instruments.judge(run, module, notices)
    }

    fn after(&mut self, run: &PassRun, module: &Module, report: &PassReport) {
        for notice in report.notices {
            self.report(notice.clone());
        }
        self.instruments.after(run, module, report);
        if let Some(recorder) = &mut self.recorder {
            recorder.after(run, report);
        }
    }
}
