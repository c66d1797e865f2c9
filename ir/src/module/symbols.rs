//! Finding an op by its symbol.

use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::{Module, Op};
use crate::{Name, Traits};

/// Where each symbol of each table was last seen. An entry is checked when it is used, so edits
/// need not keep this up to date.
#[derive(Default)]
pub(super) struct SymbolCache(Mutex<FxHashMap<(Op, Name), Op>>);

impl Clone for SymbolCache {
    fn clone(&self) -> SymbolCache {
        SymbolCache::default()
    }
}

impl Module {
    /// The `sym_name` of `op`.
    pub fn symbol_name(&self, op: Op) -> Option<Name> {
        self.attribute(op, "sym_name")?.as_string()
    }

    /// The op directly inside the root whose `sym_name` is `name`.
    pub fn symbol(&self, name: &str) -> Option<Op> {
        self.symbol_in(self.root, name.into())
    }

    /// The op that `@name` stands for in `user`: the one in the nearest symbol table around it.
    /// An unregistered op that is no function or loop may be a symbol table, so it counts as one if it
    /// defines the name.
    pub fn lookup_symbol(&self, user: Op, name: &str) -> Option<Op> {
        for around in self.ancestors(user).skip(1) {
            if self.has_traits(around, Traits::SYMBOL_TABLE) {
                return self.symbol_in(around, name.into());
            }
            if self.may_be_table(around)
                && let Some(found) = self.symbol_in(around, name.into())
            {
                return Some(found);
            }
        }
        None
    }

    fn may_be_table(&self, op: Op) -> bool {
        let blocks = if let [region] = self.regions(op) { self.blocks(*region) } else { &[] };
        self.kind(op).info().is_none()
            && matches!(blocks, [only] if self.arguments(*only).is_empty())
            && self.attribute(op, "function_type").is_none()
    }

    /// The op directly inside `table` whose `sym_name` is `name`.
    pub fn symbol_in(&self, table: Op, name: Name) -> Option<Op> {
        let mut cache = self.symbols.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&op) = cache.get(&(table, name))
            && self.parent_op(op) == Some(table)
            && self.symbol_name(op) == Some(name)
        {
            return Some(op);
        }
        cache.remove(&(table, name));
        let blocks = self.regions(table).iter().flat_map(|&region| self.blocks(region));
        for op in blocks.flat_map(|&block| self.ops(block)) {
            cache.extend(self.symbol_name(op).map(|name| ((table, name), op)));
        }
        cache.get(&(table, name)).copied()
    }
}
