//! What code generation knows about a machine.

mod cpus;

use std::sync::LazyLock;

use rt_ir::{Attribute, Diagnostic, Module, Result};

use crate::Gpu;

/// The module attribute that records which target a module was scheduled for.
const TARGET_ATTRIBUTE: &str = "rt.target";

/// A CPU, as the kernel generator and LLVM see it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Target {
    /// The name that `--target` takes.
    pub name: &'static str,
    /// LLVM's target triple.
    pub triple: &'static str,
    /// LLVM's name for the plainest CPU of this kind. LLVM is told of no instruction beyond that
    /// CPU's and the `features`, so those are all that must be checked before the code runs.
    pub(crate) baseline: &'static str,
    /// Groups of names, separated by spaces.
    features: &'static [&'static str],
    /// The width of a vector register.
    pub vector_bytes: i64,
    /// How many vector registers there are.
    pub vector_registers: i64,
    /// Whether a multiplication and an addition fuse into one instruction.
    pub has_fma: bool,
    /// Which product of bytes there is an instruction for, at the full vector width.
    pub byte_dot: ByteDot,
    /// The size of one core's first-level data cache.
    pub l1_bytes: i64,
    /// The size of one core's second-level cache.
    pub l2_bytes: i64,
}

/// An instruction that adds the products of four pairs of bytes to each 32-bit lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ByteDot {
    /// There is none.
    None,
    /// VNNI's `vpdpbusd`.
    UnsignedBySigned,
    /// Arm's `sdot`.
    SignedBySigned,
}

impl Target {
    /// The CPU that we are running on.
    pub fn host() -> Target {
        static HOST: LazyLock<Target> =
            LazyLock::new(|| cpus::detected(std::env::consts::ARCH, rt_runtime::cpu_has));
        HOST.clone()
    }

    /// Every target that `--target` can name. That of a [`Gpu`] is this CPU, driving it.
    pub fn all() -> impl Iterator<Item = Target> {
        let driving =
            |gpu: &Gpu| Target { name: gpu.name, vector_bytes: gpu.vector_bytes, ..Target::host() };
        let cpus = std::iter::once(Target::host()).chain(cpus::NAMED.iter().cloned());
        cpus.chain(Gpu::ALL.iter().map(driving))
    }

    /// The target that `--target` calls `name`.
    pub fn named(name: &str) -> Result<Target> {
        Target::all().find(|target| target.name == name).ok_or_else(|| {
            let names: Vec<_> = Target::all().map(|target| target.name).collect();
            Diagnostic::error("target::unknown", format!("there is no target `{name}`"))
                .with_help(format!("the targets are {}", names.join(", ")))
        })
    }

    /// The target that `module` records, or else the host.
    pub fn of(module: &Module) -> Result<Target> {
        let name = module.attribute(module.root(), TARGET_ATTRIBUTE).and_then(Attribute::as_string);
        name.map_or_else(|| Ok(Target::host()), |name| Target::named(&name))
    }

    /// The extensions of the instruction set that the code may use, in LLVM's spelling.
    pub fn features(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.features.iter().flat_map(|group| group.split(' '))
    }

    /// The first part of the triple, which is also Rust's name for the architecture.
    pub fn architecture(&self) -> &'static str {
        self.triple.split_once('-').map_or(self.triple, |(architecture, _)| architecture)
    }

    /// LLVM's name for the CPU, or `None` for the one that we are running on.
    pub(crate) fn cpu(&self) -> Option<&'static str> {
        let cpu = cpus::NAMED.iter().find(|cpu| cpu.name == self.name)?;
        Some(if cpu.name == cpu.architecture() { cpu.baseline } else { cpu.name })
    }

    /// How many elements of `element_bytes` one vector register holds.
    pub(crate) fn lanes(&self, element_bytes: i64) -> i64 {
        self.vector_bytes / element_bytes
    }

    /// Records in `module` that later passes are to compile it for the target of this name.
    /// Changes to the other fields are not recorded.
    pub fn record(&self, module: &mut Module) {
        module.set_attribute(module.root(), TARGET_ATTRIBUTE, Attribute::string(self.name));
    }
}
