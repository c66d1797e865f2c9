//! What code generation knows about a CPU.

mod named;

use std::sync::LazyLock;

use rt_ir::{Module, Result};
use rt_runtime::DType;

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
    /// Its dot products at the full vector width, the fastest first.
    pub dots: &'static [Dot],
    /// The size of one core's first-level data cache.
    pub l1_bytes: i64,
    /// The size of one core's second-level cache.
    pub l2_bytes: i64,
}

/// A way to add the products of several pairs of narrow numbers to each lane of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dot {
    /// The types of the two factors.
    pub operands: [DType; 2],
    /// The type of a lane.
    pub accumulator: DType,
    /// How many products are added to a lane.
    pub group: i64,
    /// Whether one instruction both multiplies and adds.
    pub is_fused: bool,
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

    /// The dot product whose factors have these types, in either order.
    pub fn dot_of(&self, [first, second]: [DType; 2]) -> Option<&'static Dot> {
        self.dots.iter().find(|it| it.operands == [first, second] || it.operands == [second, first])
    }

    /// How many elements of `element_bytes` one vector register holds.
    pub fn lanes(&self, element_bytes: i64) -> i64 {
        self.vector_bytes / element_bytes
    }
}
