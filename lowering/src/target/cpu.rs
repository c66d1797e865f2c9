//! What code generation knows about a CPU.

mod named;

use std::sync::LazyLock;

use rt_ir::{Module, Result};

use super::Target;

/// A CPU, as the kernel generator and LLVM see it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cpu {
    /// The name that `--target` takes.
    pub name: &'static str,
    /// LLVM's target triple.
    pub triple: &'static str,
    /// LLVM's name for the plainest CPU of this kind. LLVM is told of no instruction beyond that
    /// CPU's and the `features`, so those are all that must be checked before the code runs.
    pub baseline: &'static str,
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

impl Cpu {
    /// The CPU that we are running on.
    pub fn host() -> Cpu {
        static HOST: LazyLock<Cpu> =
            LazyLock::new(|| named::detected(std::env::consts::ARCH, rt_runtime::cpu_has));
        HOST.clone()
    }

    /// The host, and then the CPUs that have names.
    pub fn all() -> impl Iterator<Item = Cpu> {
        std::iter::once(Cpu::host()).chain(named::NAMED.iter().cloned())
    }

    /// The target of `module`, for a `user`, such as a pass, that only works for a CPU.
    pub fn of(module: &Module, user: &str) -> Result<Cpu> {
        match Target::of(module)? {
            Target::Cpu(cpu) => Ok(cpu),
            other => Err(other.wrong_kind(user, "CPU")),
        }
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
    pub fn tuning(&self) -> Option<&'static str> {
        if self.name == Cpu::host().name {
            return None;
        }
        let is_named = named::NAMED.iter().any(|cpu| cpu.name == self.name);
        Some(if is_named && self.name != self.architecture() { self.name } else { self.baseline })
    }

    /// How many elements of `element_bytes` one vector register holds.
    pub fn lanes(&self, element_bytes: i64) -> i64 {
        self.vector_bytes / element_bytes
    }
}
