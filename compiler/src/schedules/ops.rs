//! The ops of a schedule file.

use rt_dialects::tloop::Schedule;
use rt_ir::definition::{AttributeField, Fields};
use rt_ir::{
    Attribute, AttributeKind, Definition, Diagnostic, Dialect, Module, Name, Op, Result, define_op,
};
use rt_lowering::schedules::KernelEntry;

/// The version of the format that is written, and the last that can be read.
pub const VERSION: i64 = 1;

/// The dialect of schedule files.
pub const DIALECT: Dialect = Dialect {
    name: "schedules",
    doc: "The entries of a [schedule file](../tuning.md#schedule-files).",
    ops: &[Version::INFO, Node::INFO, Kernel::INFO],
};

define_op! {
    /// The version of the file's format: `schedules.version 1`. Without this op, it is 1.
    pub struct Version = "schedules.version" [] {
        attributes {
            /// The version.
            number: i64,
        }
        results {}
        format "$number attr-dict";
    }
}

impl Definition for Version {
    fn verify(&self, _: &Module, _: Op) -> Result<()> {
        if (1..=VERSION).contains(&self.number) {
            return Ok(());
        }
        let message =
            format!("this rt reads schedule files up to version {VERSION}, not {}", self.number);
        Err(Diagnostic::error("schedules::invalid", message))
    }
}

define_op! {
    /// Choices for one node of the model.
    ///
    /// ```mlir
    /// schedules.node "conv1" {fuse = false, winograd = 2}
    /// ```
    pub struct Node = "schedules.node" [] {
        attributes {
            /// The node's name, or in a text without locations, that of its result.
            name: Name,
            /// With `false`, it shares no kernel with another node.
            fuse: Option<bool>,
            /// Whether its operands are packed, wherever they can be.
            pack: Option<bool>,
            /// For a 3x3 convolution of stride 1, the tile of Winograd's method: 2, 4, or 0 for none.
            winograd: Option<i64>,
            /// Replaces the node with a `graph.external` of this name.
            call: Option<Name>,
        }
        results {}
        format "$name attr-dict";
    }
}

impl Definition for Node {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        if matches!(self.winograd, None | Some(0 | 2 | 4)) {
            return Ok(());
        }
        Err(Diagnostic::error("schedules::invalid", "`winograd` must be 0, 2 or 4")
            .with_label(module.attribute_location(op, "winograd"), "here"))
    }
}

define_op! {
    /// The schedules of every kernel that has one structure, on one target.
    ///
    /// ```mlir
    /// schedules.kernel "91c3f2a07b5d6e48" for "znver4" {nodes = "dense + relu", loops = [
    ///   {tile = [6, 64], vector = 1, lanes = 16, order = [1, 0], task = [8, 1]}, {tile = [1], unroll = 2}]}
    /// ```
    pub struct Kernel = "schedules.kernel" [] {
        attributes {
            /// A hash of the kernel's loops, accesses, arithmetic and types.
            key: Name,
            /// The target. That of the host has a hash of its instructions and caches.
            target: Name,
            /// The nodes that the entry was made for. Only people read this.
            nodes: Name = Name::new(""),
            /// The nest's schedule, and then that of each reduction and `tloop.forall` in it.
            loops: ScheduleList,
        }
        results {}
        format "$key `for` $target attr-dict";
    }
}

impl Definition for Kernel {}

/// The `loops` of a [`Kernel`].
#[derive(Clone, Debug, PartialEq)]
pub struct ScheduleList(Vec<Schedule>);

impl AttributeField for ScheduleList {
    fn expected() -> String {
        format!("a list of schedules, each {}", Schedule::expected())
    }

    fn expected_instead_of(attribute: Attribute) -> String {
        let AttributeKind::Array(items) = attribute.kind() else { return ScheduleList::expected() };
        let wrong = items.iter().find(|&&item| Schedule::from_attribute(item).is_none());
        wrong.map_or_else(ScheduleList::expected, |&item| {
            format!("a list in which each is {}", Schedule::expected_instead_of(item))
        })
    }

    fn from_attribute(attribute: Attribute) -> Option<ScheduleList> {
        let AttributeKind::Array(items) = attribute.kind() else { return None };
        items
            .iter()
            .map(|&item| Schedule::from_attribute(item))
            .collect::<Option<_>>()
            .map(ScheduleList)
    }

    fn to_attribute(&self) -> Option<Attribute> {
        let items = self.0.iter().filter_map(Schedule::to_attribute).collect();
        Some(Attribute::new(AttributeKind::Array(items)))
    }
}

impl From<Kernel> for KernelEntry {
    fn from(kernel: Kernel) -> KernelEntry {
        KernelEntry::new(&kernel.key, &kernel.target, &kernel.nodes, kernel.loops.0)
    }
}

impl From<&KernelEntry> for Kernel {
    fn from(entry: &KernelEntry) -> Kernel {
        let [key, target, nodes] =
            [&entry.key, &entry.target, &entry.nodes].map(|it| Name::new(it));
        Kernel { key, target, nodes, loops: ScheduleList(entry.schedules.clone()) }
    }
}
