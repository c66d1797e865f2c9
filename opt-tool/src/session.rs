//! One run of a tool: calls of the compiler, whose errors become diagnostics and an exit status.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use rt_compiler::files::is_same_file;
use rt_compiler::schedules::Schedules;
use rt_compiler::{Error, Extensions, Input, LoadOptions, Model, Stage, Toolkit};
use rt_ir::Diagnostic;
use rt_passes::Pipeline;
use rt_runtime::OutOfMemory;

use crate::flags::{CommonFlags, WatchFlags};
use crate::progress::to_stderr;
use crate::reproducer::Reproducer;
use crate::status::{Outcome, Stop};
use crate::watcher::Watcher;
use crate::{crash, memory};

/// The code of an error in what the compiler was asked to do, and not in its input.
const USAGE: &str = "run::usage";

pub struct Session<'a> {
    pub toolkit: &'a Toolkit,
    pub flags: &'a CommonFlags,
    pub extensions: Extensions,
    pub watcher: Watcher<'a>,
    /// The contents of `--schedules`.
    schedules: Option<Schedules>,
}

impl Session<'_> {
    /// Runs `tool`, and gives its exit status. A panic leaves a reproducer.
    pub fn run(
        toolkit: &Toolkit,
        flags: &CommonFlags,
        tool: impl FnOnce(&mut Session) -> Outcome,
    ) -> ExitCode {
        memory::exit_when_exhausted(|error| flags.diagnostics.render(error, None));
        let toolkit = &match flags.extensions.with_plugins(toolkit) {
            Ok(toolkit) => toolkit,
            Err(error) => {
                flags.diagnostics.show(&error, None);
                return Stop::Refused.into();
            }
        };
        let mut session = Session {
            toolkit,
            flags,
            extensions: Extensions::default(),
            watcher: Watcher::new(toolkit, flags),
            schedules: None,
        };
        let run = || match OutOfMemory::catch(|| session.run_tool(tool)) {
            Ok(outcome) => outcome,
            Err(error) => Err(session.refuse(error)),
        };
        // After a panic only the reproducer is read, which no panic leaves half changed.
        match catch_unwind(AssertUnwindSafe(run)) {
            Ok(Ok(())) => ExitCode::SUCCESS,
            Ok(Err(stop)) => stop.into(),
            Err(_) => {
                session.watcher.stop_progress();
                crash::report(
                    toolkit,
                    session.watcher.reproducer.as_ref(),
                    flags.watch.crash_reproducer.as_deref(),
                );
                Stop::Internal.into()
            }
        }
    }

    fn run_tool(&mut self, tool: impl FnOnce(&mut Session) -> Outcome) -> Outcome {
        self.extensions =
            self.flags.extensions.extensions(self.toolkit).map_err(|error| self.misused(error))?;
        self.check_watched_passes()?;
        for warning in
            self.flags.diagnostics.idle_filters(self.toolkit.passes.iter().map(|info| info.name))
        {
            self.watcher.report(warning);
        }
        self.schedules =
            self.check(self.flags.model.schedules.as_ref().map(Schedules::read).transpose())?;
        let outcome = tool(self);
        self.finish(outcome)
    }

    /// Opens the model or text at `path`. `-` is standard input.
    pub fn open(&mut self, path: &Path) -> Outcome<Input> {
        if self.flags.model.targets.len() > 1 {
            let error = Diagnostic::error(USAGE, "only a library can have several targets");
            return Err(self.misused(error.with_help("write one with `rt-compile -o model.so`")));
        }
        self.open_for_library(path)
    }

    /// Like [`Session::open`], for any number of targets.
    pub fn open_for_library(&mut self, path: &Path) -> Outcome<Input> {
        let WatchFlags { reproducer, crash_reproducer, .. } = &self.flags.watch;
        if reproducer.iter().chain(crash_reproducer).any(|it| is_same_file(it, path)) {
            return Err(self.misused(Diagnostic::error(
                "file::usage",
                "the reproducer would replace the model",
            )));
        }
        let input = self.timed("Reading", |session| Input::open(path, session.toolkit));
        self.check(input)
    }

    /// Refuses to write an `output` over the `model`.
    pub fn protect(&self, model: &Path, output: Option<&Path>) -> Outcome {
        if output.is_some_and(|output| is_same_file(output, model)) {
            return Err(self
                .misused(Diagnostic::error("file::usage", "the output would replace the model")));
        }
        Ok(())
    }

    /// What the flags say about the model.
    pub fn load_options(&self) -> LoadOptions {
        let mut options = self.flags.model.load_options();
        options.schedules = self.schedules.clone();
        options
    }

    /// Loads `input` as the flags ask.
    pub fn load(&mut self, input: Input) -> Outcome<Model> {
        let model = self.try_load(input, self.load_options());
        self.check(model)
    }

    /// Loads `input` with `options`, and leaves any error to the caller.
    pub fn try_load(
        &mut self,
        mut input: Input,
        options: LoadOptions,
    ) -> rt_compiler::Result<Model> {
        self.watcher.source = input.source().cloned();
        self.watcher.instruments.start_module();
        self.watcher.reproducer = Some(Reproducer {
            input: input.clone(),
            options: options.clone(),
            passes: Vec::new(),
            verifies_each: self.flags.watch.verify_each,
            weight_bytes: 0,
        });
        let model = Model::load_with(self.toolkit, &input, &options, &mut self.watcher)?;

        self.watcher.source = model.module().source().cloned();
        input.release_text();
        if let Some(reproducer) = &mut self.watcher.reproducer {
            reproducer.input = input;
            reproducer.weight_bytes =
                model.module().weights().map(|(_, weight)| weight.len()).sum();
        }
        if let Some(path) = &self.flags.semantics.against {
            self.compare(&model, path, options)?;
        } else if model.needs_access_checks()
            && let Some(semantics) = &mut self.watcher.instruments.semantics
        {
            semantics.judge_input(model.module())?;
        }
        Ok(model)
    }

    /// Fails unless `model` computes what the file at `path` does, when that is loaded with `options`.
    fn compare(
        &mut self,
        model: &Model,
        path: &Path,
        mut options: LoadOptions,
    ) -> rt_compiler::Result<()> {
        let Some(checking) = self.flags.semantics.options(&self.watcher.instruments.sample) else {
            return Ok(());
        };
        options.schedules = None;
        options.keep_as_written = false;
        options.allow_narrower_shapes = true;
        let reference = Model::load(self.toolkit, &Input::open(path, self.toolkit)?, &options)?;
        let mut candidate = model.clone();
        candidate.lower(candidate.stage())?;
        let compared = self.timed("Semantics", |_| {
            rt_compiler::semantics::compare(reference.module(), candidate.module(), &checking)
        });
        compared.map_err(|error| Error::new(vec![error], model.module().source()))
    }

    /// Takes `model` from the stage that it is at to `stage`.
    pub fn lower(&mut self, model: &mut Model, stage: Stage) -> Outcome {
        let lowered = model.lower_with(stage, &mut self.extensions, &mut self.watcher);
        self.check(lowered)
    }

    pub fn lower_to_linalg(&mut self, model: &mut Model) -> Outcome {
        let lowered = model.lower_to_linalg(&mut self.extensions, &mut self.watcher);
        self.check(lowered)
    }

    /// Reads the text of a pipeline.
    pub fn pipeline(&self, text: &str) -> Outcome<Pipeline> {
        self.toolkit.parse_pipeline(text).map_err(|error| self.misused(error))
    }

    pub fn run_passes(&mut self, pipeline: &Pipeline, model: &mut Model) -> Outcome {
        let result = model.run_passes_with(pipeline, &mut self.watcher);
        self.check(result)
    }

    /// Runs `work` as a row of `--mlir-timing`.
    pub fn timed<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let result = work(self);
        self.watcher.instruments.add_time(name, start.elapsed());
        result
    }

    /// Reports `error`, which is why the tool stops.
    pub fn refuse(&mut self, error: impl Into<Error>) -> Stop {
        let error = error.into();
        if error.code() == USAGE {
            return self.misused(error);
        }
        self.watcher.report_error(&error);
        Stop::Refused
    }

    /// Stops if `result` is an error.
    pub fn check<T>(&mut self, result: Result<T, impl Into<Error>>) -> Outcome<T> {
        result.map_err(|error| self.refuse(error))
    }

    /// Reports `error`, which is about the command line.
    pub fn misused(&self, error: impl Into<Error>) -> Stop {
        let error = error.into();
        for diagnostic in error.diagnostics() {
            self.flags.diagnostics.show(diagnostic, error.text().map(AsRef::as_ref));
        }
        Stop::Usage
    }

    fn check_watched_passes(&self) -> Outcome {
        let watch = &self.flags.watch;
        for name in watch.print_before.iter().chain(&watch.print_after) {
            if self.toolkit.pass(name).is_none() {
                let error =
                    Diagnostic::error("pass::unknown", format!("there is no pass `{name}`"));
                let names = self.toolkit.passes.iter().map(|info| info.name);
                return Err(self.misused(error.with_suggestion(name, names)));
            }
        }
        Ok(())
    }

    /// Prints and writes what was asked for about the run as a whole.
    fn finish(&mut self, outcome: Outcome) -> Outcome {
        if self.watcher.reproducer.is_none() || outcome == Err(Stop::Usage) {
            return outcome;
        }
        if outcome.is_ok() {
            for warning in self.extensions.unreached() {
                self.watcher.report(warning);
            }
        }
        if self.flags.watch.dump_pass_pipeline {
            let started = self.watcher.started_passes();
            let pipeline = self.pipeline(&started.join(","))?;
            to_stderr(&format!("Pass Manager with {} passes:\n{pipeline:#}\n\n", started.len()));
        }
        to_stderr(&self.watcher.instruments.reports());
        if let Some(path) = &self.flags.watch.reproducer
            && let Some(reproducer) = &self.watcher.reproducer
        {
            self.check(reproducer.write(self.toolkit, path))?;
        }
        outcome
    }
}
