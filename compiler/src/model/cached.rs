//! Compiling through the [`Cache`].

use std::time::Duration;

use rt_ir::{Diagnostic, Module};
use rt_lowering::backend::{self, Cacheable, ObjectCode, Progress};
use rt_passes::{Observer, PassReport, PassRun, Pipeline};

use super::{Model, Passes};
use crate::cache::{Cache, CacheUse, Entry, Key};
use crate::compiled::CompiledModel;
use crate::error::{Result, catch};
use crate::interface::Interface;
use crate::listener::{Listener, Phase};

/// One compilation by a back end whose code can be cached.
pub(super) struct CachedCompilation<'a> {
    pub cache: &'a Cache,
    pub backend: &'a dyn Cacheable,
    /// What timings call the back end.
    pub title: &'static str,
    pub options: backend::Options,
}

impl CachedCompilation<'_> {
    /// Takes `model` through `lowering`, which ends at the vector stage, and on to code.
    #[expect(unsafe_code, reason = "vouches for the cached code")]
    pub fn run(
        self,
        mut model: Model,
        lowering: &[Passes],
        listener: &mut dyn Listener,
    ) -> Result<CompiledModel> {
        // What a placed pass depends on cannot be known, so it always runs.
        let last_placed = lowering.iter().rposition(|it| matches!(it, Passes::Placed(_)));
        let (uncached, cached) = lowering.split_at(last_placed.map_or(0, |at| at + 1));
        model.run_lowering(uncached, listener)?;
        model.keep_original();
        let original = model.original.clone().flatten();
        let interface = Interface::without_ports(&model.module, original);
        let interface = interface.map_err(|error| model.located(error))?;

        let settings = self.settings(&model, cached)?;
        let (key, entry) = Phase::Cache.run(listener, |_| {
            let key = Key::new(&model.module, &settings);
            let entry = key.as_ref().and_then(|key| self.cache.find(key));
            (key, entry)
        });
        let (code, cache_use) = match (entry, &key) {
            (Some(entry), _) => {
                drop(model);
                (read(entry, listener)?, CacheUse::Hit)
            }
            (None, Some(key)) => {
                (self.generate(model, cached, Some(key), listener)?, CacheUse::Miss)
            }
            (None, None) => (self.generate(model, cached, None, listener)?, CacheUse::Off),
        };

        let interface = interface.with_ports(code.manifest.signature.clone());
        let executable = Phase::Backend(self.title).run(listener, |_| {
            // SAFETY: the code is new, or from a file that only this user can write, and whose
            // checksum shows that this back end generated it in the same environment.
            catch(|| unsafe { self.backend.link(code, &self.options) })
        })?;
        Ok(CompiledModel::new(interface, executable, None).with_cache_use(cache_use))
    }

    /// All that the code depends on besides the module and rt's build.
    fn settings(&self, model: &Model, lowering: &[Passes]) -> Result<Vec<String>> {
        let target = model.target()?;
        let mut settings = vec![
            format!("{} {}", self.title, self.backend.environment()),
            // An entry shows that the code ran on the host that made it, not on this one.
            format!("{target:?} on {:?}", rt_lowering::Cpu::host()),
            format!("profile={} unchecked={}", self.options.profile, model.is_unchecked),
        ];
        for passes in lowering {
            if let Passes::Default(text) = passes {
                settings.push(text.clone());
            }
        }
        Ok(settings)
    }

    fn generate(
        &self,
        mut model: Model,
        lowering: &[Passes],
        key: Option<&Key>,
        listener: &mut dyn Listener,
    ) -> Result<ObjectCode> {
        let mut recorder = NoticeRecorder { listener, notices: Vec::new() };
        model.run_lowering(lowering, &mut recorder)?;
        model.add_access_checks(&mut recorder)?;
        let NoticeRecorder { listener, notices } = recorder;

        let source = model.module.source().cloned();
        let code = Phase::Backend(self.title).run(listener, |progress| {
            let mut options = self.options.clone();
            options.progress = progress;
            catch(|| self.backend.generate(model.module, &options))
        });
        let code = code.map_err(|error| error.or_in(source.as_ref()))?;
        if let Some(key) = key {
            Phase::Cache.run(listener, |_| self.cache.store(key, &code, &notices));
        }
        Ok(code)
    }
}

/// The code in `entry`. What its passes said is said again.
fn read(entry: Entry, listener: &mut dyn Listener) -> Result<ObjectCode> {
    let cannot_read =
        |error| Diagnostic::error("file::read", format!("cannot read the compile cache: {error}"));
    let (code, notices) =
        Phase::Cache.run(listener, |_| catch(|| entry.read().map_err(cannot_read)))?;
    for notice in notices {
        listener.warn(notice);
    }
    Ok(code)
}

/// Passes everything on to `listener`, and keeps the warnings and remarks of passes.
struct NoticeRecorder<'a> {
    listener: &'a mut dyn Listener,
    notices: Vec<Diagnostic>,
}

impl Observer for NoticeRecorder<'_> {
    fn verifies_each(&self) -> bool {
        self.listener.verifies_each()
    }

    fn before(&mut self, run: &PassRun, module: &Module) {
        self.listener.before(run, module);
    }

    fn judge(&mut self, run: &PassRun, module: &Module, notices: &[Diagnostic]) -> Vec<Diagnostic> {
        self.listener.judge(run, module, notices)
    }

    fn after(&mut self, run: &PassRun, module: &Module, report: &PassReport) {
        self.notices.extend_from_slice(report.notices);
        self.listener.after(run, module, report);
    }
}

impl Listener for NoticeRecorder<'_> {
    fn start_pipeline(&mut self, pipeline: &Pipeline) {
        self.listener.start_pipeline(pipeline);
    }

    fn end_pipeline(&mut self, has_failed: bool) -> rt_ir::Result<()> {
        self.listener.end_pipeline(has_failed)
    }

    fn start_phase(&mut self, phase: Phase) -> Option<Progress> {
        self.listener.start_phase(phase)
    }

    fn end_phase(&mut self, phase: Phase, time: Duration) {
        self.listener.end_phase(phase, time);
    }

    fn warn(&mut self, warning: Diagnostic) {
        self.listener.warn(warning);
    }
}
