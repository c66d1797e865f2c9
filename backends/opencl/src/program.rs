//! A model as the runtime takes it: kernels for a device, and code for the CPU that drives it.

use std::ffi::CString;
use std::fmt::Write;

use rt_ir::{Diagnostic, Location, Module, Result, Type};
use rt_llvm::{Llvm, Objects};
use rt_lowering::backend::{self, Cacheable, Options, Placement, Run};
use rt_lowering::launches::limit_groups;
use rt_lowering::{Cpu, Target, expand};
use rt_runtime::state::Revision;
use rt_runtime::{Kernel as Row, Manifest, Tensor};

use crate::host::{self, Profile};
use crate::source::Source;

/// Each variant of a program has groups this many times smaller than the last.
const GROUP_DIVISOR: i64 = 4;

/// The two halves of a model, before either is compiled.
pub struct Program {
    /// `@main`, for the CPU.
    host: Module,
    /// The kernels, in the form of `runtime/core/device.h`.
    kernels: CString,
    profile: Profile,
    /// The first place that needs `cl_khr_fp64`.
    f64_use: Option<Location>,
    emulates_f64: bool,
}

impl Program {
    /// From a module at the vector stage, for a device that `cpu` drives.
    pub fn new(module: &Module, cpu: &Cpu) -> Result<Program, Vec<Diagnostic>> {
        let mut host = expand::for_back_end(module, None)?;
        let source = Source::new(&host).map_err(|error| vec![error])?;
        let kernels = CString::new(variants(&host, &source)).expect("names are escaped");
        let profile = host::convert(&mut host, &source.kernels).map_err(|error| vec![error])?;
        Target::Cpu(cpu.clone()).record(&mut host);
        Ok(Program {
            host,
            kernels,
            profile,
            f64_use: source.f64_use,
            emulates_f64: expand::emulates_f64(module),
        })
    }

    /// Object files for a library, whose symbols start with `prefix`.
    pub fn into_objects(self, prefix: &str, options: &Options) -> Result<Objects, Vec<Diagnostic>> {
        let mut objects = rt_llvm::compile_objects(&self.host, prefix, &for_host(options))?;
        objects.manifest.device_program = Some(self.kernels.into());
        Ok(objects)
    }

    /// Builds the kernels on the device that `options` name.
    #[expect(unsafe_code, reason = "links the code that it has just generated")]
    pub fn into_executable(self, options: &Options) -> Result<Executable, Vec<Diagnostic>> {
        let mut code = Llvm.generate(self.host, &for_host(options))?;
        let timed = if options.profile { self.profile } else { Profile::new() };
        let (kernels, places) = timed.into_iter().unzip();
        let device_program = Some(self.kernels.into());
        code.manifest = Manifest { kernels, device_program, ..code.manifest };
        // SAFETY: the code was generated above, and its requests agree with the kernels and rows.
        let linked = unsafe { Llvm.link(code, options) };
        let help = if self.emulates_f64 {
            "this function has no version in integers: convert the model to f32, or choose another device"
        } else {
            "convert the model to f32, or choose the target `mali`, which computes f64 in integers"
        };
        let host = linked.map_err(|error| match self.f64_use {
            Some(location) if error.message().ends_with("(cl_khr_fp64)") => {
                vec![error.with_label(location, "this computes in f64").with_help(help)]
            }
            _ => vec![error],
        })?;
        Ok(Executable { host, places })
    }
}

fn for_host(options: &Options) -> Options {
    let mut options = options.clone();
    options.drives_device = true;
    // The device's clock times the steps.
    options.profile = false;
    options
}

/// `full`, and then the same kernels with ever smaller groups, for devices that need those.
fn variants(module: &Module, full: &Source) -> String {
    let mut text = variant(module, full);
    let fixed: Vec<_> = full.kernels.iter().filter(|kernel| kernel.has_fixed_groups).collect();
    let sizes = fixed.iter().map(|kernel| kernel.launch.group_sizes(module).iter().product());
    let mut most: i64 = sizes.max().unwrap_or(1);
    while most > 1 {
        most = (most / GROUP_DIVISOR).max(1);
        let mut smaller = module.clone();
        let limited = fixed.iter().try_for_each(|it| limit_groups(&mut smaller, it.op, most));
        // An edited kernel may have no such form. It still runs where its groups fit.
        let Ok(source) = limited.and_then(|()| Source::new(&smaller)) else { break };
        text.push('\x0c');
        text += &variant(&smaller, &source);
    }
    text
}

fn variant(module: &Module, source: &Source) -> String {
    let mut text = format!("{} {}\n", source.kernels.len(), u8::from(source.f64_use.is_some()));
    for kernel in &source.kernels {
        let [x, y, z] = kernel.launch.group_sizes(module);
        _ = write!(text, "{} {} {x} {y} {z}", kernel.name, u8::from(kernel.has_fixed_groups));
        let parameters = module.arguments(module.entry_block(module.regions(kernel.function)[0]));
        let kinds =
            parameters.iter().map(|&it| if module.ty(it) == Type::index() { 'i' } else { 'b' });
        _ = writeln!(text, " :{}", String::from_iter(kinds));
    }
    text + &source.text
}

/// The host's code, which has the device open.
pub struct Executable {
    host: Box<dyn backend::Executable>,
    /// Where each row of the profile runs.
    places: Vec<&'static str>,
}

impl backend::Executable for Executable {
    fn run(&self, inputs: &[Tensor]) -> Result<Run> {
        self.host.run(inputs)
    }

    fn run_into(&self, inputs: &[Tensor], outputs: &mut Vec<Tensor>) -> Result<()> {
        self.host.run_into(inputs, outputs)
    }

    fn step_into(
        &self,
        inputs: &[Tensor],
        revisions: &[Revision],
        outputs: &mut Vec<Tensor>,
    ) -> Result<()> {
        self.host.step_into(inputs, revisions, outputs)
    }

    fn trim(&self) {
        self.host.trim();
    }

    fn placement(&self) -> Placement {
        match self.host.placement() {
            Placement::Device { name, .. } => {
                Placement::Device { name, kernels: self.places.clone() }
            }
            other => other,
        }
    }

    fn kernels(&self) -> &[Row] {
        self.host.kernels()
    }
}
