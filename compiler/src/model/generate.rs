//! From a model to code: to run here, to read, or as a library. Each call first lowers the model as
//! far as it needs.

use std::path::Path;

use rt_ir::{Advice, Diagnostic, Fix, Module};
use rt_llvm::Llvm;
use rt_lowering::backend::{self, Backend, Executable, SourceCode};
use rt_lowering::{Cpu, Stage, Target};

use super::Model;
use super::cached::CachedCompilation;
use crate::compiled::{CompileOptions, CompiledModel, Engine, Interpreted};
use crate::error::{Result, catch};
use crate::extensions::Extensions;
use crate::files::write_whole;
use crate::library::Library;
use crate::listener::{Listener, Phase};

impl Model {
    /// Compiles the model for its target, and for any size of its symbolic axes.
    pub fn compile(self) -> Result<CompiledModel> {
        self.compile_as(&CompileOptions::default())
    }

    /// Like [`Model::compile`], with `options`.
    pub fn compile_as(self, options: &CompileOptions) -> Result<CompiledModel> {
        let mut extensions = Extensions::new(&self.toolkit)?;
        self.compile_with(options, &mut extensions, &mut ())
    }

    /// Like [`Model::compile_as`], with `extensions` and a `listener`.
    pub fn compile_with(
        mut self,
        options: &CompileOptions,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<CompiledModel> {
        let target = self.target()?;
        if options.device.is_some() && !matches!(target, Target::Gpu(_)) {
            let error =
                Diagnostic::error("run::usage", "a device can only be chosen for a GPU target");
            return Err(error
                .with_help(Advice::new("compile with ", Fix::Target("opencl"), ""))
                .into());
        }
        self.legalize(listener)?;
        let is_program = matches!(target, Target::Cpu(_))
            && self.stage() == Stage::Vector
            && rt_upstream::is_needed_for(&self.module);
        let backend = match &options.engine {
            Engine::Default if is_program => {
                self.toolkit.backend(rt_upstream::Upstream.name())?.clone()
            }
            Engine::Default => self.toolkit.default_backend(&target)?.clone(),
            Engine::Backend(name) => self.toolkit.backend(name)?.clone(),
            Engine::Interpreter(stage) => return self.interpreted(*stage, extensions, listener),
        };
        let mut backend_options = backend::Options::default();
        backend_options.threads = options.threads;
        backend_options.profile = options.profile;
        backend_options.device = options.device.clone();
        backend_options.shared_libraries = options.shared_libraries.clone();
        backend_options.debug_info = options.debug_text.is_some();
        Phase::Backend(backend.title()).run(listener, |_| backend.check(&backend_options))?;

        let lowering = self.start_lowering(Stage::Vector, extensions, listener)?;
        // A hit would skip the check of the libraries, and has no text to write.
        if let Some(cache) = &options.cache
            && options.shared_libraries.is_empty()
            && options.debug_text.is_none()
            && let Some(cacheable) = backend.cacheable()
        {
            let (title, options) = (backend.title(), backend_options);
            let compilation = CachedCompilation { cache, backend: cacheable, title, options };
            return compilation.run(self, &lowering, listener);
        }
        self.run_lowering(&lowering, listener)?;
        let interface = self.interface()?;
        let mut checked = None;
        if is_program && backend.name() == rt_upstream::Upstream.name() {
            // That back end adds checks of its own, which cover all of upstream's ops.
        } else if self.is_unchecked && !backend.can_stop_in_kernels() {
            checked = Some(self.clone().checked_on_cpu(options, listener)?);
        } else {
            self.add_access_checks(listener)?;
        }
        if let Some(path) = &options.debug_text {
            self.write_debug_text(path)?;
        }
        let executable = self.generate(&*backend, backend_options, listener)?;
        Ok(CompiledModel::new(interface, executable, checked))
    }

    /// The code that the usual back end makes for the model's target: LLVM IR, or OpenCL C.
    pub fn source_code(
        mut self,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<SourceCode> {
        let backend = self.toolkit.default_backend(&self.target()?)?.clone();
        self.lower_with(Stage::Vector, extensions, listener)?;
        if backend.can_stop_in_kernels() {
            self.add_access_checks(listener)?;
        }
        let code = Phase::Backend(backend.title()).run(listener, |_| backend.source(&self.module));
        let Some(code) = code else {
            let message = format!("the back end `{}` has no code to show", backend.name());
            return Err(Diagnostic::error("run::usage", message).into());
        };
        code.map_err(|errors| self.located(errors))
    }

    /// The LLVM IR, for a CPU target.
    pub fn llvm_ir(
        self,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<String> {
        self.print_for_cpu(rt_llvm::print, extensions, listener)
    }

    /// The assembly code, for a CPU target.
    pub fn assembly(
        self,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<String> {
        self.print_for_cpu(rt_llvm::print_assembly, extensions, listener)
    }

    /// Writes a standalone `library` and its C header. One for a GPU runs on the architecture of its
    /// C compiler.
    pub fn write_library(self, library: &Library) -> Result<()> {
        let mut extensions = Extensions::new(&self.toolkit)?;
        self.write_library_with(library, &mut extensions, &mut ())
    }

    /// Like [`Model::write_library`], with `extensions` and a `listener`.
    pub fn write_library_with(
        self,
        library: &Library,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        rt_dialects::func::main(&self.module).map_err(|error| self.located(error))?;
        let variants = self.for_each_target(library.targets());
        let is_for_gpu = variants.len() == 1 && matches!(variants[0].target()?, Target::Gpu(_));
        let cpus = if is_for_gpu {
            vec![library.host_of_device()?]
        } else {
            variants.iter().map(Model::require_cpu).collect::<Result<Vec<_>>>()?
        };
        let linker = library.linker(&cpus)?;

        let mut objects = Vec::new();
        for (number, mut model) in variants.into_iter().enumerate() {
            model.lower_with(Stage::Vector, extensions, listener)?;
            model.add_access_checks(listener)?;
            if let Some(path) = library.debug_text() {
                model.write_debug_text(path)?;
            }
            // An identifier has no dot, so no two libraries come to the same prefix.
            let prefix = format!("{}.{number}", library.name());
            let compiled = Phase::Backend(Llvm.title()).run(listener, |progress| {
                let mut options = backend::Options::default();
                options.progress = progress;
                options.debug_info = library.debug_text().is_some();
                if is_for_gpu {
                    catch(|| rt_opencl::compile_objects(&model.module, &cpus[0], &prefix, &options))
                } else {
                    catch(|| rt_llvm::compile_objects(&model.module, &prefix, &options))
                }
            });
            objects.push(compiled.map_err(|error| model.located(error))?);
        }
        Phase::Linking.run(listener, |_| catch(|| linker.link(&objects)))
    }

    /// Writes the module without its weights, and makes that file its source.
    fn write_debug_text(&mut self, path: &Path) -> Result<()> {
        // A debugger may be started in any folder.
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        rt_parser::attach_source(&mut self.module, absolute.to_string_lossy());
        let text = &self.module.source().expect("it was just attached").text;
        Ok(write_whole(Some(path), |out| out.write_all(text.as_bytes()))?)
    }

    /// A copy of the model for each of `targets`. With none, it keeps its own.
    fn for_each_target(self, targets: &[Target]) -> Vec<Model> {
        if targets.is_empty() {
            return vec![self];
        }
        let variant = |target: &Target| {
            let mut model = self.clone();
            target.record(&mut model.module);
            model
        };
        targets.iter().map(variant).collect()
    }

    fn interpreted(
        mut self,
        stage: Stage,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<CompiledModel> {
        self.require_at_most(stage)?;
        self.lower_with(stage, extensions, listener)?;
        // At the vector stage, the interpreter checks each access itself.
        if stage != Stage::Vector {
            self.add_access_checks(listener)?;
        }
        let interface = self.interface()?;
        Ok(CompiledModel::new(interface, Box::new(Interpreted(self.module)), None))
    }

    /// A model at the vector stage, compiled for this CPU with its accesses checked.
    fn checked_on_cpu(
        mut self,
        options: &CompileOptions,
        listener: &mut dyn Listener,
    ) -> Result<Box<dyn Executable>> {
        self.add_access_checks(listener)?;
        let host = Target::Cpu(Cpu::host());
        host.record(&mut self.module);
        let backend = self.toolkit.default_backend(&host)?.clone();
        let mut backend_options = backend::Options::default();
        backend_options.threads = options.threads;
        self.generate(&*backend, backend_options, listener)
    }

    fn generate(
        self,
        backend: &dyn Backend,
        mut options: backend::Options,
        listener: &mut dyn Listener,
    ) -> Result<Box<dyn Executable>> {
        let source = self.module.source().cloned();
        let executable = Phase::Backend(backend.title()).run(listener, |progress| {
            options.progress = progress;
            catch(|| backend.compile(self.module, &options))
        });
        executable.map_err(|error| error.or_in(source.as_ref()))
    }

    fn print_for_cpu(
        mut self,
        print: fn(&Module) -> Result<String, Vec<Diagnostic>>,
        extensions: &mut Extensions,
        listener: &mut dyn Listener,
    ) -> Result<String> {
        self.require_cpu()?;
        self.lower_with(Stage::Vector, extensions, listener)?;
        self.add_access_checks(listener)?;
        let text = Phase::Backend(Llvm.title()).run(listener, |_| print(&self.module));
        text.map_err(|errors| self.located(errors))
    }

    fn require_cpu(&self) -> Result<Cpu> {
        match self.target()? {
            Target::Cpu(cpu) => Ok(cpu),
            other => {
                let message = format!(
                    "`{}` is a GPU, which has no LLVM code, and shares a library with no other target",
                    other.name()
                );
                Err(Diagnostic::error("link::usage", message)
                    .with_help(Advice::new("choose a CPU, as with ", Fix::Target("host"), ""))
                    .into())
            }
        }
    }
}
