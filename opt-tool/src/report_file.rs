//! The file of `--report`, from before the first pass until it is written.

use std::path::Path;
use std::time::Duration;

use rt_compiler::Model;
use rt_compiler::files::Output;
use rt_runtime::Kernel;

use crate::explorer::Recorder;
use crate::session::Session;
use crate::status::Outcome;

pub struct ReportFile(Output);

impl ReportFile {
    /// Starts to record the passes on `model`, which was read from `input`.
    pub fn start(
        session: &mut Session,
        path: &Path,
        input: Option<&Path>,
        model: &Model,
    ) -> Outcome<ReportFile> {
        let page = session.check(Output::create(Some(path)))?;
        let name = input.and_then(Path::file_name).filter(|name| *name != "-");
        let title =
            name.map_or("standard input".into(), |name| name.to_string_lossy().into_owned());
        session.watcher.recorder = Some(Recorder::new(title, model.module()));
        Ok(ReportFile(page))
    }

    /// Writes the page. `model` is what the last pass left, whether or not that failed.
    pub fn finish(
        mut self,
        session: &mut Session,
        model: &Model,
        measured: &[(&Kernel, Duration)],
    ) -> Outcome {
        let recorder = session.watcher.recorder.take().expect("`start` set it");
        let written =
            session.timed("Report", |_| self.0.write(|out| recorder.write(model, measured, out)));
        session.check(written.and_then(|()| self.0.finish()))
    }
}
