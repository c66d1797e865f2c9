//! The machines that code is generated for.
//!
//! A module records its target by name, so that a dump compiles on as it was scheduled. A target of
//! your own starts as a copy of the nearest one, and is found once it is in the registry:
//!
//! ```
//! use rt_lowering::{Cpu, Target};
//!
//! let mut cpu = Cpu::all().find(|cpu| cpu.name == "cortex-a76").unwrap();
//! cpu.name = "my-board";
//! cpu.l2_bytes = 128 << 10;
//! let mut registry = rt_dialects::registry();
//! registry.add_entry(Target::Cpu(cpu));
//! assert!(Target::named("my-board", &registry).is_ok());
//! ```

mod cpu;
mod gpu;

use rt_ir::{Attribute, Diagnostic, Module, Registry, Result};

pub use self::cpu::{Cpu, Dot};
pub use self::gpu::Gpu;

/// The module attribute that records which target a module was scheduled for.
const TARGET_ATTRIBUTE: &str = "rt.target";

/// What the schedules are chosen for.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// Nests become loops over register tiles, shared among threads.
    Cpu(Cpu),
    /// Nests become grids of work-items.
    Gpu(Gpu),
}

impl Target {
    /// The built-in targets, and then those that are entries of `registry`.
    pub fn all(registry: &Registry) -> impl Iterator<Item = Target> {
        let built_in = Cpu::all().map(Target::Cpu).chain(Gpu::ALL.iter().cloned().map(Target::Gpu));
        built_in.chain(registry.entries::<Target>().cloned())
    }

    /// The target called `name`.
    pub fn named(name: &str, registry: &Registry) -> Result<Target> {
        Target::all(registry).find(|target| target.name() == name).ok_or_else(|| {
            let names: Vec<_> = Target::all(registry).map(|target| target.name()).collect();
            Diagnostic::error("target::unknown", format!("there is no target `{name}`"))
                .with_help(format!("the targets are {}", names.join(", ")))
        })
    }

    /// The target that `module` records, or else the host.
    pub fn of(module: &Module) -> Result<Target> {
        match Target::recorded_name(module) {
            Some(name) => Target::named(name, module.registry()),
            None => Ok(Target::Cpu(Cpu::host())),
        }
    }

    /// The name of the target that `module` records, if it records one.
    pub fn recorded_name(module: &Module) -> Option<&'static str> {
        Some(module.attribute(module.root(), TARGET_ATTRIBUTE)?.as_string()?.as_str())
    }

    /// The name that `--target` takes.
    pub fn name(&self) -> &'static str {
        match self {
            Target::Cpu(cpu) => cpu.name,
            Target::Gpu(gpu) => gpu.name,
        }
    }

    /// The width of the widest vector.
    pub fn vector_bytes(&self) -> i64 {
        match self {
            Target::Cpu(cpu) => cpu.vector_bytes,
            Target::Gpu(gpu) => gpu.vector_bytes,
        }
    }

    /// Records in `module` that later passes are to compile it for the target of this name.
    pub fn record(&self, module: &mut Module) {
        module.set_attribute(module.root(), TARGET_ATTRIBUTE, Attribute::string(self.name()));
    }

    /// The error for a `user` that needs another `kind` of target than this one.
    pub fn wrong_kind(&self, user: &str, kind: &str) -> Diagnostic {
        Diagnostic::error(
            "target::kind",
            format!("{user} needs a {kind} as the target, not `{}`", self.name()),
        )
    }
}
