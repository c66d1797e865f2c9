//! Stored schedules on their way to their kernels. They wait in an attribute of the module, until
//! the first pass that chooses schedules takes them out.

use rt_dialects::tloop::Schedule;
use rt_ir::definition::AttributeField;
use rt_ir::{Attribute, AttributeKind, Diagnostic, Dictionary, Module, Op, Result, Severity};
use rt_passes::PassContext;
use rustc_hash::FxHashMap;

use super::{kernel_key, schedules_of, set_schedules, target_key};
use crate::Target;
use crate::nests::nests_in;

const ATTRIBUTE: &str = "rt.schedules";

/// The schedules for every kernel of one structure, on one target.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KernelEntry {
    /// Its [`kernel_key`].
    pub key: String,
    /// Its [`target_key`].
    pub target: String,
    /// The nodes that it was made for. Only people read this.
    pub nodes: String,
    /// What it sets.
    pub schedules: Vec<Schedule>,
}

impl KernelEntry {
    /// An entry with these fields.
    pub fn new(key: &str, target: &str, nodes: &str, schedules: Vec<Schedule>) -> KernelEntry {
        KernelEntry { key: key.into(), target: target.into(), nodes: nodes.into(), schedules }
    }

    /// The entry for `nest`, as it is scheduled now.
    pub fn of(module: &Module, nest: Op) -> Result<KernelEntry> {
        let mut nodes = module.location(nest).node_names();
        nodes.dedup();
        if nodes.is_empty() {
            nodes.extend(module.results(nest).find_map(|result| module.value_name(result)));
        }
        let nodes = nodes.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(" + ");
        let (key, target) = (kernel_key(module, nest), target_key(&Target::of(module)?));
        Ok(KernelEntry { key, target, nodes, schedules: schedules_of(module, nest) })
    }

    fn to_attribute(&self) -> Attribute {
        let schedules = self.schedules.iter().filter_map(Schedule::to_attribute).collect();
        let fields = Dictionary::default()
            .with("key", Attribute::string(&self.key))
            .with("target", Attribute::string(&self.target))
            .with("nodes", Attribute::string(&self.nodes))
            .with("schedules", Attribute::new(AttributeKind::Array(schedules)));
        Attribute::new(AttributeKind::Dictionary(fields))
    }

    fn from_attribute(attribute: Attribute) -> Option<KernelEntry> {
        let fields = Dictionary::from_attribute(attribute)?;
        let text = |name| fields.get(name)?.as_string();
        let schedules = items(fields.get("schedules")?)?.iter();
        let schedules = schedules.map(|&it| Schedule::from_attribute(it)).collect::<Option<_>>()?;
        Some(KernelEntry::new(&text("key")?, &text("target")?, &text("nodes")?, schedules))
    }

    fn describe(&self) -> String {
        match self.nodes.as_str() {
            "" => format!("the entry `{}`", self.key),
            nodes => format!("the entry `{}`, made for `{nodes}`,", self.key),
        }
    }
}

/// Has `--schedule` and `--schedule-gpu` give `entries` to the kernels that they are for.
pub fn record_entries(module: &mut Module, entries: &[KernelEntry]) {
    if !entries.is_empty() {
        let list = entries.iter().map(KernelEntry::to_attribute).collect();
        module.set_attribute(module.root(), ATTRIBUTE, Attribute::new(AttributeKind::Array(list)));
    }
}

/// Gives the recorded entries to their kernels, and warns of those that have none.
pub fn apply(cx: &mut PassContext, module: &mut Module) -> Result<()> {
    let root = module.root();
    let Some(recorded) = module.attribute(root, ATTRIBUTE) else { return Ok(()) };
    module.set_attributes(root, module.attributes(root).without(ATTRIBUTE));
    let entries = items(recorded)
        .and_then(|all| all.iter().map(|&it| KernelEntry::from_attribute(it)).collect());
    let mut entries: Vec<KernelEntry> = entries.ok_or_else(|| {
        Diagnostic::error("schedules::invalid", format!("`{ATTRIBUTE}` is not a list of entries"))
    })?;

    let target = target_key(&Target::of(module)?);
    if let Some(other) = entries.first().filter(|_| entries.iter().all(|it| it.target != target)) {
        let message =
            format!("no stored schedule is for `{target}`; the first is for `{}`", other.target);
        cx.emit(unmatched(message).with_help("tune on this machine, or name that target"));
    }
    entries.retain(|entry| entry.target == target);

    let mut kernels: FxHashMap<String, Vec<Op>> = FxHashMap::default();
    for nest in nests_in(module, root) {
        kernels.entry(kernel_key(module, nest)).or_default().push(nest);
    }
    for entry in entries {
        let Some(nests) = kernels.get(&entry.key) else {
            let warning = unmatched(format!("{} found no kernel", entry.describe()));
            cx.emit(
                warning
                    .with_help("a kernel changes with its shapes, and with what is fused into it"),
            );
            continue;
        };
        for &nest in nests {
            set_schedules(module, nest, &entry.schedules).map_err(|error| {
                let message =
                    format!("{} does not suit its kernel: {}", entry.describe(), error.message());
                error.restated("schedules::invalid", message)
            })?;
        }
        cx.count("stored schedules", nests.len());
    }
    Ok(())
}

fn items(list: Attribute) -> Option<&'static [Attribute]> {
    if let AttributeKind::Array(items) = list.kind() { Some(items) } else { None }
}

fn unmatched(message: String) -> Diagnostic {
    Diagnostic::new(Severity::Warning, "schedules::unmatched", message)
}
