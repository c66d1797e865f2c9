//! Schedule files: choices for a model's nodes and kernels, which outlast its weights.

mod apply;
mod ops;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rt_ir::{Builder, Diagnostic, Location, Module, Registry, Source};
use rt_lowering::nests::nests_in;
pub use rt_lowering::schedules::KernelEntry;
use rt_parser::{ParseOptions, PrintOptions, print_op};

pub use self::ops::DIALECT;
use self::ops::{Kernel, Node, VERSION, Version};
use crate::error::{Error, Result};

/// Room for about 100,000 entries.
const MAX_FILE_BYTES: u64 = 1 << 24;

/// The contents of a schedule file. `Display` gives its text.
#[derive(Clone, Debug, Default)]
pub struct Schedules {
    /// Each with its place in `source`.
    nodes: Vec<(Node, Location)>,
    kernels: Vec<KernelEntry>,
    source: Option<Arc<Source>>,
}

impl Schedules {
    /// Reads the file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Schedules> {
        let source = Arc::new(rt_parser::read_text(path.as_ref(), MAX_FILE_BYTES)?);
        Schedules::parse(&source).map_err(|errors| Error::new(errors, Some(&source)))
    }

    fn parse(source: &Arc<Source>) -> Result<Schedules, Vec<Diagnostic>> {
        let module = rt_parser::parse(source, &registry(), &ParseOptions::default())?;
        rt_ir::verify(&module)?;
        // What rt writes has a version at least, so this is what a failed command has left.
        if source.text.trim().is_empty() {
            let message = format!("the schedule file `{}` is empty", source.name);
            return Err(vec![Diagnostic::error("schedules::invalid", message)]);
        }
        let mut schedules = Schedules { source: Some(source.clone()), ..Schedules::default() };
        for op in module.ops(module.body()) {
            if let Some(node) = module.view(op) {
                schedules.nodes.push((node, module.location(op)));
            } else if let Some(kernel) = module.view::<Kernel>(op) {
                schedules.kernels.push(kernel.into());
            } else if !module.is::<Version>(op) {
                let message = format!("`{}` is not a schedule file", source.name);
                return Err(vec![
                    Diagnostic::error("schedules::invalid", message)
                        .with_label(module.location(op), "it can hold only `schedules` ops"),
                ]);
            }
        }
        Ok(schedules)
    }

    /// The schedules of all the kernels in `module`, which is at the tloop stage. Of kernels that
    /// have one structure, the first counts.
    pub fn of(module: &Module) -> Result<Schedules> {
        let mut schedules = Schedules::default();
        let mut keys = std::collections::HashSet::new();
        for nest in nests_in(module, module.root()) {
            let entry = KernelEntry::of(module, nest)?;
            if keys.insert(entry.key.clone()) {
                schedules.kernels.push(entry);
            }
        }
        Ok(schedules)
    }

    /// The entries for kernels.
    pub fn kernels(&self) -> &[KernelEntry] {
        &self.kernels
    }

    /// Adds `entry`, in place of any for the same kernel and target.
    pub fn insert(&mut self, entry: KernelEntry) {
        self.kernels.retain(|old| (&old.key, &old.target) != (&entry.key, &entry.target));
        self.kernels.push(entry);
    }

    /// Adds the entries of `later`, which count for more than these.
    pub fn extend(&mut self, later: Schedules) {
        self.nodes.extend(later.nodes.into_iter().map(|(node, _)| (node, Location::default())));
        for entry in later.kernels {
            self.insert(entry);
        }
    }
}

impl fmt::Display for Schedules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The printer names all the values of a module, so each op gets one of its own.
        let registry = registry();
        let mut write = |build: &dyn Fn(&mut Builder) -> rt_ir::Op| {
            let mut module =
                Module::new(rt_ir::OpKind::Unregistered("builtin.module".into()), &registry);
            let body = module.body();
            let op = build(&mut Builder::at_end(&mut module, body, Location::default()));
            f.write_str(&print_op(&module, op, &PrintOptions::default()))
        };
        write(&|builder| builder.build_typed(Version { number: VERSION }, &[]))?;
        for (node, _) in &self.nodes {
            write(&|builder| builder.build_typed(node.clone(), &[]))?;
        }
        for entry in &self.kernels {
            write(&|builder| builder.build_typed(Kernel::from(entry), &[]))?;
        }
        Ok(())
    }
}

/// It has the other dialects, so that a model given by mistake is told from a broken file.
fn registry() -> Registry {
    let mut registry = rt_dialects::registry();
    registry.register(&DIALECT);
    registry
}
