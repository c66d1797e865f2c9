//! What code generation knows about a machine.

use rt_ir::{Attribute, Diagnostic, Module, Result};

/// The module attribute that records which target a module was scheduled for.
const TARGET_ATTRIBUTE: &str = "rt.target";

const KIB: i64 = 1024;

/// A CPU, as the kernel generator and LLVM see it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Target {
    /// The name that `--target` takes.
    pub name: &'static str,
    /// LLVM's target triple.
    pub triple: &'static str,
    /// LLVM's name for the CPU, or `None` for the one we are running on.
    pub cpu: Option<&'static str>,
    /// The width of a vector register.
    pub vector_bytes: i64,
    /// How many vector registers there are.
    pub vector_registers: i64,
    /// Whether a multiplication and an addition fuse into one instruction.
    pub has_fma: bool,
    /// The size of one core's first-level data cache.
    pub l1_bytes: i64,
    /// The size of one core's second-level cache.
    pub l2_bytes: i64,
}

// Cache sizes are the smallest among the common CPUs of each level.
const X86_64: Target = Target {
    name: "x86-64",
    triple: "x86_64-unknown-linux-gnu",
    cpu: Some("x86-64"),
    vector_bytes: 16,
    vector_registers: 16,
    has_fma: false,
    l1_bytes: 32 * KIB,
    l2_bytes: 256 * KIB,
};
const X86_64_V3: Target =
    Target { name: "x86-64-v3", cpu: Some("x86-64-v3"), vector_bytes: 32, has_fma: true, ..X86_64 };
const X86_64_V4: Target = Target {
    name: "x86-64-v4",
    cpu: Some("x86-64-v4"),
    vector_bytes: 64,
    vector_registers: 32,
    l2_bytes: 1024 * KIB,
    ..X86_64_V3
};
const AARCH64: Target = Target {
    name: "aarch64",
    triple: "aarch64-unknown-linux-gnu",
    cpu: Some("generic"),
    vector_bytes: 16,
    vector_registers: 32,
    has_fma: true,
    l1_bytes: 32 * KIB,
    l2_bytes: 256 * KIB,
};

const NAMED: [Target; 4] = [X86_64, X86_64_V3, X86_64_V4, AARCH64];

impl Target {
    /// The CPU that we are running on.
    pub fn host() -> Target {
        Target { name: "host", cpu: None, ..host_family() }
    }

    /// The target that `--target` calls `name`.
    pub fn named(name: &str) -> Result<Target> {
        let all = || std::iter::once(Target::host()).chain(NAMED);
        all().find(|target| target.name == name).ok_or_else(|| {
            let names: Vec<_> = all().map(|target| target.name).collect();
            Diagnostic::error("target::unknown", format!("there is no target `{name}`"))
                .with_help(format!("the targets are {}", names.join(", ")))
        })
    }

    /// The target that `module` records, or else the host.
    pub fn of(module: &Module) -> Result<Target> {
        let name = module.attribute(module.root(), TARGET_ATTRIBUTE).and_then(Attribute::as_string);
        name.map_or_else(|| Ok(Target::host()), |name| Target::named(&name))
    }

    /// How many elements of `element_bytes` one vector register holds.
    pub(crate) fn lanes(&self, element_bytes: i64) -> i64 {
        self.vector_bytes / element_bytes
    }

    /// Records in `module` that later passes are to compile it for this target.
    pub fn record(&self, module: &mut Module) {
        module.set_attribute(module.root(), TARGET_ATTRIBUTE, Attribute::string(self.name));
    }
}

#[cfg(target_arch = "x86_64")]
fn host_family() -> Target {
    use std::arch::is_x86_feature_detected as has;
    if has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl") {
        X86_64_V4
    } else if has!("avx2") && has!("fma") {
        X86_64_V3
    } else {
        X86_64
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn host_family() -> Target {
    AARCH64
}
