//! What a back end is: the last step, from the vector stage to something that runs.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::Duration;

use rt_ir::{Diagnostic, Module, Result};
use rt_runtime::device::{DeviceError, DeviceFault};
use rt_runtime::state::Revision;
use rt_runtime::{Kernel, Manifest, Tensor};

use crate::Target;

/// Turns modules at the vector stage into code. It may take their accesses to be in range.
pub trait Backend: Send + Sync {
    /// The name by which it is chosen, such as `llvm`.
    fn name(&self) -> &'static str;

    /// What timings and reports call it.
    fn title(&self) -> &'static str {
        self.name()
    }

    /// Whether it compiles for `target` when no back end is named.
    fn is_default_for(&self, target: &Target) -> bool;

    /// Whether a failed `cf.assert` inside a kernel can end a run with a diagnostic. If not, a text
    /// that may have been edited is first run with its checks on the CPU.
    fn can_stop_in_kernels(&self) -> bool {
        true
    }

    /// Refuses what it cannot do, before the long work of lowering starts.
    fn check(&self, _options: &Options) -> Result<()> {
        Ok(())
    }

    /// The code for `module` as text, if this back end has such a thing.
    fn source(&self, _module: &Module) -> Option<Result<SourceCode, Vec<Diagnostic>>> {
        None
    }

    /// Compiles `@main`. It gets the module by value, so that it can free each weight as it goes.
    fn compile(
        &self,
        module: Module,
        options: &Options,
    ) -> Result<Box<dyn Executable>, Vec<Diagnostic>>;

    /// The same work in two steps, if its code can be cached between them.
    fn cacheable(&self) -> Option<&dyn Cacheable> {
        None
    }
}

/// A back end that can link code which it generated in another process.
pub trait Cacheable {
    /// All that the code depends on besides the module, its target and this program's own build.
    fn environment(&self) -> String;

    /// The first half of [`Backend::compile`].
    fn generate(&self, module: Module, options: &Options) -> Result<ObjectCode, Vec<Diagnostic>>;

    /// The second half.
    ///
    /// # Safety
    /// `code` must be what [`Cacheable::generate`] gave in the same environment.
    #[expect(unsafe_code, reason = "runs the machine code that the caller vouches for")]
    unsafe fn link(&self, code: ObjectCode, options: &Options) -> Result<Box<dyn Executable>>;
}

/// Generated code that has not been linked.
pub struct ObjectCode {
    /// The contents of each object file.
    pub files: Vec<Vec<u8>>,
    /// What the numbers in the code stand for.
    pub manifest: Manifest,
    /// One for each of the manifest's failures.
    pub failures: Vec<Diagnostic>,
}

/// How to compile. A back end ignores what does not apply to it.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Options {
    /// How many threads each run computes on. The default is one for each core.
    pub threads: Option<NonZeroUsize>,
    /// Whether to time each kernel.
    pub profile: bool,
    /// The device to run on: its number, or part of its name.
    pub device: Option<String>,
    /// The libraries that have the external functions which the program calls.
    pub shared_libraries: Vec<std::path::PathBuf>,
    /// Whether the code is to have its names, and the lines of the module's source, in profilers
    /// and debuggers.
    pub debug_info: bool,
    /// Whether calls of [`DEVICE_REQUEST`] functions go to the device. No text may ask for that.
    #[doc(hidden)]
    pub drives_device: bool,
    /// Is told how far code generation has come.
    pub progress: Option<Progress>,
}

/// What the names of the functions start with that stand for [requests](rt_runtime::device::Request).
#[doc(hidden)]
pub const DEVICE_REQUEST: &str = "rt.request.";

/// `error`, with its code and its advice.
pub fn device_diagnostic(error: &DeviceError) -> Diagnostic {
    /// A compiler that has lost its way can go on for pages.
    const MAX_LOG_LINES: usize = 20;

    let (message, log) = error.message.split_once('\n').unwrap_or((&error.message, ""));
    match error.fault {
        DeviceFault::NoDriver => Diagnostic::error("device::missing", message).with_help(
            "install your GPU's OpenCL driver, or PoCL to run on the CPU (on Debian, \
             pocl-opencl-icd and ocl-icd-libopencl1)",
        ),
        DeviceFault::Unknown => Diagnostic::error("device::missing", message),
        DeviceFault::Lacks => Diagnostic::error("device::unsupported", message),
        DeviceFault::NoMemory => Diagnostic::error("device::memory", message)
            .with_help("try a smaller batch or input, or another device or target"),
        DeviceFault::CannotBuild => {
            let log: Vec<_> = log.trim().lines().take(MAX_LOG_LINES).collect();
            Diagnostic::error("device::build", message)
                .with_help(format!("its compiler says:\n{}", log.join("\n")))
                .with_help("`rt-opt --emit=opencl` prints the kernels")
        }
        _ => Diagnostic::error("device::failed", message),
    }
}

/// Takes how many units have been compiled, and of how many. It is called on any thread.
pub type Progress = Arc<dyn Fn(usize, usize) + Send + Sync>;

/// Generated code, for people to read.
pub struct SourceCode {
    /// Such as "LLVM IR".
    pub language: &'static str,
    /// The code.
    pub text: String,
}

/// A compiled `@main`. Any number of threads may run it at once.
pub trait Executable: Send + Sync {
    /// Runs it. `inputs` fit its signature.
    fn run(&self, inputs: &[Tensor]) -> Result<Run>;

    /// Like [`Executable::run`], but replaces `outputs`, whose memory it may use again.
    fn run_into(&self, inputs: &[Tensor], outputs: &mut Vec<Tensor>) -> Result<()> {
        *outputs = self.run(inputs)?.outputs;
        Ok(())
    }

    /// Like [`Executable::run_into`], for a step of a session whose states have `revisions`.
    #[doc(hidden)]
    fn step_into(
        &self,
        inputs: &[Tensor],
        _revisions: &[Revision],
        outputs: &mut Vec<Tensor>,
    ) -> Result<()> {
        self.run_into(inputs, outputs)
    }

    /// Frees the memory that it keeps for later runs.
    fn trim(&self) {}

    /// Where it computes.
    fn placement(&self) -> Placement {
        Placement::Threads(1)
    }

    /// The kernels that are timed; none unless it was compiled with [`Options::profile`].
    fn kernels(&self) -> &[Kernel] {
        &[]
    }
}

/// What one run gave.
#[derive(Debug)]
#[non_exhaustive]
pub struct Run {
    /// In the model's order.
    pub outputs: Vec<Tensor>,
    /// How long each of [`Executable::kernels`] took.
    pub kernel_times: Vec<Duration>,
}

impl Run {
    /// A run that gave `outputs`, and in which the kernels took `kernel_times`.
    pub fn new(outputs: Vec<Tensor>, kernel_times: Vec<Duration>) -> Run {
        Run { outputs, kernel_times }
    }
}

/// Where an [`Executable`] computes.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// On this many threads of the CPU.
    Threads(usize),
    /// On an accelerator.
    Device {
        /// What its driver calls it.
        name: String,
        /// For each of [`Executable::kernels`]: `device`, `host` or `transfer`.
        kernels: Vec<&'static str>,
    },
}
