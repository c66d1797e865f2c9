//! The results of this thread's latest operations on expressions.
//!
//! Passes ask for the same few sums and products again and again. To find one here takes no
//! allocation, no lock, and no search of the table of all expressions, which outgrows the cache.

use std::cell::Cell;
use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Expr;

/// With 72 bytes to an entry, the table fits in a second-level cache.
const ENTRIES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Operation {
    Variable(u32),
    AddTimes(Expr, Expr, i64),
    Multiply(Expr, Expr),
}

type Entry = Cell<Option<(Operation, Expr)>>;

thread_local! {
    static RECENT: Vec<Entry> = vec![Cell::new(None); ENTRIES];
}

/// The result of `operation`, which `compute` gives if it is not remembered.
pub fn or_compute(operation: Operation, compute: impl FnOnce() -> Option<Expr>) -> Option<Expr> {
    RECENT.with(|entries| {
        let entry = &entries[FxBuildHasher.hash_one(operation) as usize % ENTRIES];
        if let Some((remembered, result)) = entry.get()
            && remembered == operation
        {
            return Some(result);
        }
        let result = compute()?;
        entry.set(Some((operation, result)));
        Some(result)
    })
}
