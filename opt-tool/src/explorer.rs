//! `--report`: records the IR as passes change it, and writes one page to explore it in.

mod cost;
mod diff;
mod listing;
mod origins;
mod page;
mod picture;

use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::wording::as_flags;
use rt_compiler::Model;
use rt_ir::{Diagnostic, Location, Module, Source};
use rt_lowering::Stage;
use rt_passes::{PassReport, PassRun};
use rt_runtime::Kernel;
use serde_json::{Value as Json, json};

use self::listing::Listing;
use self::origins::Origins;

pub struct Recorder {
    title: String,
    origins: Origins,
    /// The input, and then the IR after each step that changed it.
    listings: Vec<Listing>,
    steps: Vec<RecordedPass>,
    /// The step whose result has not been recorded yet.
    running: Option<RecordedPass>,
    errors: Vec<String>,
    /// Where each error is.
    failed: Vec<Location>,
}

/// A pass on the whole module, or a nested pipeline. The passes of the latter take turns on each
/// function, so there is no moment at which only one of them has run.
#[derive(Default)]
struct RecordedPass {
    /// Which pipeline it is in, and where.
    place: (usize, usize),
    passes: Vec<String>,
    time: Duration,
    has_failed: bool,
    counts: Vec<(&'static str, usize)>,
    remarks: Vec<Json>,
    /// The listings before and after it.
    listings: [usize; 2],
}

impl Recorder {
    pub fn new(title: String, input: &Module) -> Recorder {
        let mut origins = Origins::default();
        let listings = vec![Listing::of(input, &mut origins)];
        Recorder {
            title,
            origins,
            listings,
            steps: Vec::new(),
            running: None,
            errors: Vec::new(),
            failed: Vec::new(),
        }
    }

    /// `pipeline` is any number that differs from one pipeline to the next.
    pub fn before(&mut self, pipeline: usize, run: &PassRun, module: &Module) {
        let place = (pipeline, run.path[0]);
        if self.running.as_ref().is_none_or(|step| step.place != place) {
            self.close_step(module);
            self.running = Some(RecordedPass { place, ..RecordedPass::default() });
        }
    }

    pub fn after(&mut self, run: &PassRun, report: &PassReport) {
        let step = self.running.as_mut().expect("`before` started it");
        if step.passes.iter().all(|name| name != run.info.name) {
            step.passes.push(run.info.name.to_owned());
        }
        step.time += report.time;
        step.has_failed |= report.has_failed;
        for &(name, amount) in report.counts {
            match step.counts.iter_mut().find(|(key, _)| *key == name) {
                Some((_, total)) => *total += amount,
                None => step.counts.push((name, amount)),
            }
        }
        step.remarks.extend(report.notices.iter().map(|notice| {
            let origin = self.origins.of_all(notice.labels().iter().map(|label| label.location));
            json!({ "message": notice.message(), "origin": origin })
        }));
    }

    pub fn add_error(&mut self, error: &Diagnostic, source: Option<&Source>) {
        let place = error.labels().iter().find(|label| label.source.is_none());
        self.failed.extend(place.map(|label| label.location));
        self.errors.push(error.clone().worded(as_flags).render(source, false));
    }

    /// Writes the page. `model` is what the last pass left, whether or not that failed.
    pub fn write(
        mut self,
        model: &Model,
        measured: &[(&Kernel, Duration)],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let module = model.module();
        self.close_step(module);
        let mut kernels = Vec::new();
        if self.errors.is_empty() && Stage::of(module) == Stage::Vector {
            self.translate(model);
            kernels = cost::kernels(module, measured, &mut self.origins);
        }
        let failed = self.origins.of_all(self.failed.iter().copied());
        // A stage is drawn as it was left, and the input as it came.
        let is_drawn = |index: usize| {
            let later = &self.listings[index + 1..];
            index == 0 || later.iter().all(|it| it.stage != self.listings[index].stage)
        };
        let listings = self.listings.iter().enumerate().map(|(at, it)| it.to_json(is_drawn(at)));
        let data = json!({
            "title": self.title,
            "nodes": self.origins.names(),
            "origins": self.origins.sets(),
            "listings": listings.collect::<Vec<_>>(),
            "steps": self.steps.iter().map(|step| self.describe(step)).collect::<Vec<_>>(),
            "errors": self.errors,
            "failed": failed,
            "kernels": kernels,
        });
        page::write(&data, out)
    }

    fn close_step(&mut self, module: &Module) {
        if let Some(step) = self.running.take() {
            let listing = Listing::of(module, &mut self.origins);
            self.add_step(step, Some(listing));
        }
    }

    fn add_step(&mut self, step: RecordedPass, result: Option<Listing>) {
        let before = self.listings.len() - 1;
        self.listings.extend(result.filter(|it| !it.is_like(&self.listings[before])));
        self.steps.push(RecordedPass { listings: [before, self.listings.len() - 1], ..step });
    }

    /// Adds the step that leaves MLIR.
    fn translate(&mut self, model: &Model) {
        let module = model.module();
        let backend = model.target().and_then(|target| model.toolkit().default_backend(&target));
        let Ok(backend) = backend else { return };
        let start = Instant::now();
        let Some(code) = backend.source(module) else { return };
        let mut step = RecordedPass { time: start.elapsed(), ..RecordedPass::default() };
        match code {
            Ok(code) => {
                step.passes.push(format!("translation to {}", code.language));
                let listing =
                    Listing::of_code(backend.name(), &code.text, module, &mut self.origins);
                self.add_step(step, Some(listing));
            }
            Err(errors) => {
                for error in &errors {
                    self.add_error(error, module.source().map(AsRef::as_ref));
                }
                step.passes.push(format!("translation by {}", backend.title()));
                self.add_step(RecordedPass { has_failed: true, ..step }, None);
            }
        }
    }

    fn describe(&self, step: &RecordedPass) -> Json {
        let [before, after] = step.listings.map(|index| &self.listings[index].lines);
        json!({
            "name": step.passes.join(", "),
            "ms": step.time.as_secs_f64() * 1e3,
            "failed": step.has_failed,
            "counts": step.counts,
            "remarks": step.remarks,
            "before": step.listings[0],
            "after": step.listings[1],
            "kept": diff::kept_lines(before, after),
        })
    }
}
