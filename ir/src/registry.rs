//! Which ops, types and attributes a tool knows.

use rustc_hash::FxHashMap;

use crate::definition::{OpInfo, ParametricInfo};

/// A named list of ops.
#[derive(Debug)]
pub struct Dialect {
    /// The prefix of its ops' names.
    pub name: &'static str,
    /// What it is for, in Markdown.
    pub doc: &'static str,
    /// Its ops, each given as `MyOp::INFO`.
    pub ops: &'static [&'static OpInfo],
}

/// The dialects that the parser may meet. Building ops needs no registry.
#[derive(Clone, Debug, Default)]
pub struct Registry {
    dialects: Vec<&'static Dialect>,
    ops: FxHashMap<&'static str, &'static OpInfo>,
    parametrics: Vec<&'static ParametricInfo>,
}

impl Registry {
    /// Adds `dialect` and its ops.
    pub fn register(&mut self, dialect: &'static Dialect) {
        self.dialects.push(dialect);
        self.ops.extend(dialect.ops.iter().map(|&info| (info.name, info)));
    }

    /// Adds one op, whose dialect is not listed.
    pub fn register_op(&mut self, info: &'static OpInfo) {
        self.ops.insert(info.name, info);
    }

    /// Adds a dialect's own type or attribute, given as `MyType::INFO`.
    pub fn register_parametric(&mut self, info: &'static ParametricInfo) {
        self.parametrics.push(info);
    }

    /// Those types and attributes, in the order of registration.
    pub fn parametrics(&self) -> &[&'static ParametricInfo] {
        &self.parametrics
    }

    /// The dialects, in the order of registration.
    pub fn dialects(&self) -> &[&'static Dialect] {
        &self.dialects
    }

    /// The op with the full name `name`.
    pub fn op(&self, name: &str) -> Option<&'static OpInfo> {
        self.ops.get(name).copied()
    }
}
