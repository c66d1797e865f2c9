//! Following the compiler's work.

use std::time::{Duration, Instant};

use rt_ir::{Diagnostic, Module};
use rt_lowering::backend::Progress;
use rt_passes::{Observer, PassReport, PassRun, Pipeline};

/// Is told what the compiler does, for progress, dumps and timings. `()` listens to nothing.
pub trait Listener: Observer {
    /// `pipeline` is about to run. [`Observer`] hears of each of its passes.
    fn start_pipeline(&mut self, _pipeline: &Pipeline) {}

    /// The pipeline has ended. An error from here stops the work.
    fn end_pipeline(&mut self, _has_failed: bool) -> rt_ir::Result<()> {
        Ok(())
    }

    /// Work other than a pass starts. Code generation reports to the function that this gives.
    fn start_phase(&mut self, _phase: Phase) -> Option<Progress> {
        None
    }

    /// That work has ended, after `time`.
    fn end_phase(&mut self, _phase: Phase, _time: Duration) {}

    /// A warning that is not from a pass, or what a pass said when cached code was compiled.
    fn warn(&mut self, _warning: Diagnostic) {}
}

impl Listener for () {}

/// Work other than a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// Importing a model, or parsing a text.
    Parser,
    /// Verifying what was read.
    Verifier,
    /// Converting other compilers' dialects.
    Conversion,
    /// The work of the back end with this title.
    Backend(&'static str),
    /// Making a library of object files.
    Linking,
    /// Looking in the compile cache, or storing in it.
    Cache,
}

impl Phase {
    /// What a table of timings calls it.
    pub fn name(self) -> &'static str {
        match self {
            Phase::Parser => "Parser",
            Phase::Verifier => "Verifier",
            Phase::Conversion => "Conversion",
            Phase::Backend(title) => title,
            Phase::Linking => "Linking",
            Phase::Cache => "Cache",
        }
    }

    /// Runs `work` as this phase.
    pub(crate) fn run<T>(
        self,
        listener: &mut dyn Listener,
        work: impl FnOnce(Option<Progress>) -> T,
    ) -> T {
        let start = Instant::now();
        let result = work(listener.start_phase(self));
        listener.end_phase(self, start.elapsed());
        result
    }
}

/// A [`Listener`] that collects warnings and remarks.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Notices {
    /// What a user should see.
    pub warnings: Vec<Diagnostic>,
    /// What passes did, and why they left something as it was.
    pub remarks: Vec<Diagnostic>,
}

impl Observer for Notices {
    fn after(&mut self, _: &PassRun, _: &Module, report: &PassReport) {
        for notice in report.notices {
            self.warn(notice.clone());
        }
    }
}

impl Listener for Notices {
    fn warn(&mut self, notice: Diagnostic) {
        match notice.pass() {
            Some(_) => self.remarks.push(notice),
            None => self.warnings.push(notice),
        }
    }
}
