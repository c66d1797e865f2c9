//! What the compiler knows.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rt_import::{Importer, ModelFile};
use rt_ir::{Diagnostic, Registry, Source};
use rt_lowering::Target;
use rt_lowering::backend::Backend;
use rt_passes::plugin::Plugin;
use rt_passes::{ExtensionPoint, PassInfo, Pipeline};

use crate::error::{Error, Result};
use crate::pipeline::DefaultPipeline;

/// Dialects, passes, importers, back ends and the default pipeline. The default has all the built-in
/// ones, and yours join them on equal terms.
#[derive(Clone)]
#[non_exhaustive]
pub struct Toolkit {
    /// The dialects that can be read, with their interfaces, and any targets of your own.
    pub dialects: Registry,
    /// The passes that can be run. Each is a flag of `rt-opt`.
    pub passes: Vec<&'static PassInfo>,
    /// The formats that can be read. Of those that claim a file, the last gets it.
    pub importers: Vec<Arc<dyn Importer>>,
    /// What turns the vector stage into code. Of those that are for a target, the last gets it.
    pub backends: Vec<Arc<dyn Backend>>,
    /// The passes that lowering runs.
    pub pipeline: DefaultPipeline,
    /// The passes that join that pipeline, and where.
    pub(crate) placed: Vec<(ExtensionPoint, &'static PassInfo)>,
}

impl Default for Toolkit {
    fn default() -> Toolkit {
        let mut dialects = rt_dialects::registry();
        rt_interop::register(&mut dialects);
        dialects.register(&crate::schedules::DIALECT);
        Toolkit {
            dialects,
            passes: [
                &[&rt_patterns::APPLY_PATTERNS],
                rt_passes::PASSES,
                rt_lowering::PASSES,
                rt_interop::PASSES,
                &[&rt_upstream::PASS],
            ]
            .concat(),
            importers: rt_import::built_in(),
            backends: vec![
                Arc::new(rt_llvm::Llvm),
                Arc::new(rt_opencl::OpenCl),
                Arc::new(rt_upstream::Upstream),
            ],
            pipeline: DefaultPipeline::default(),
            placed: Vec::new(),
        }
    }
}

impl Toolkit {
    /// Adds the pass `info`, and puts it at `point` of the default pipeline.
    pub fn place(&mut self, point: ExtensionPoint, info: &'static PassInfo) {
        if self.pass(info.name).is_none() {
            self.passes.push(info);
        }
        self.placed.push((point, info));
    }

    /// Adds the passes and dialects of the plugin at `path`. Like any library, it must be trusted.
    pub fn load_plugin(&mut self, path: &Path) -> rt_ir::Result<()> {
        rt_passes::plugin::dialect::load(path, &mut self.dialects)?;
        let plugin = Plugin::load(path)?;
        for &(info, point) in plugin.passes() {
            match self.pass(info.name) {
                Some(known) if std::ptr::eq(known, info) => {}
                Some(_) => return Err(Plugin::name_is_taken(path, info)),
                None => {
                    self.passes.push(info);
                    self.placed.extend(point.map(|point| (point, info)));
                }
            }
        }
        Ok(())
    }

    /// The pass called `name`.
    pub fn pass(&self, name: &str) -> Option<&'static PassInfo> {
        self.passes.iter().copied().find(|info| info.name == name)
    }

    /// Reads a pipeline, such as `infer-types,func.func(cse)`.
    pub fn parse_pipeline(&self, text: &str) -> Result<Pipeline> {
        Pipeline::parse(text, &self.passes, &self.dialects).map_err(|mut error| {
            let span = error.labels().first().and_then(|label| label.location.span());
            if let Some(name) = span.map(|span| &text[span.range()])
                && error.code() == "pass::unknown"
                && rt_upstream::has_pass(name)
            {
                let help = format!("it is upstream MLIR's; run it as upstream{{pipeline={name}}}");
                *error.help_mut() = vec![help.into()];
            }
            let source = Arc::new(Source::new("pipeline", text));
            Error::new(vec![error], Some(&source))
        })
    }

    /// The pipeline of the one pass `name`. Its `options` are written as in `max-iterations=3`, or
    /// as just the value if it has only one.
    pub fn one_pass(&self, name: &str, options: &str) -> Result<Pipeline> {
        let Some(info) = self.pass(name) else {
            let error = Diagnostic::error("pass::unknown", format!("there is no pass `{name}`"));
            return Err(error
                .with_suggestion(name, self.passes.iter().map(|info| info.name))
                .into());
        };
        let mut pipeline = Pipeline::default();
        pipeline.push(info, options, &self.dialects)?;
        Ok(pipeline)
    }

    /// The importer that reads `file`. A file without one is taken for MLIR text.
    pub fn importer(&self, file: &ModelFile) -> Option<&Arc<dyn Importer>> {
        self.importers.iter().rfind(|importer| importer.claims(file))
    }

    /// The back end called `name`.
    pub fn backend(&self, name: &str) -> Result<&Arc<dyn Backend>> {
        self.backends.iter().rfind(|backend| backend.name() == name).ok_or_else(|| {
            let names: Vec<_> = self.backends.iter().map(|backend| backend.name()).collect();
            let error = Diagnostic::error("run::usage", format!("there is no back end `{name}`"));
            error.with_help(format!("the back ends are {}", names.join(", "))).into()
        })
    }

    /// The back end that compiles for `target` when none is named.
    pub fn default_backend(&self, target: &Target) -> Result<&Arc<dyn Backend>> {
        self.backends.iter().rfind(|backend| backend.is_default_for(target)).ok_or_else(|| {
            let message = format!("no back end compiles for `{}`", target.name());
            Diagnostic::error("target::kind", message).into()
        })
    }
}

impl fmt::Debug for Toolkit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let passes: Vec<_> = self.passes.iter().map(|info| info.name).collect();
        let backends: Vec<_> = self.backends.iter().map(|backend| backend.name()).collect();
        f.debug_struct("Toolkit")
            .field("dialects", &self.dialects)
            .field("passes", &passes)
            .field("backends", &backends)
            .finish_non_exhaustive()
    }
}
