//! Telling whether a module has changed, so that a cached analysis is never stale.

use std::sync::atomic::{AtomicU64, Ordering};

use super::Module;

/// A state of one module. Any edit to its ops, blocks, regions or values gives another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Revision {
    module: u64,
    edits: u64,
}

/// Tells a module from all others. A clone gets its own, since the two can be edited apart.
pub(super) struct Identity(u64);

impl Identity {
    pub fn new() -> Identity {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Identity(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

impl Clone for Identity {
    fn clone(&self) -> Identity {
        Identity::new()
    }
}

impl Module {
    /// The present state. If two are equal, the program has not changed between them.
    pub fn revision(&self) -> Revision {
        let edits = self.ops.edits()
            + self.blocks.edits()
            + self.regions.edits()
            + self.values.edits()
            + self.uses.edits();
        Revision { module: self.identity.0, edits }
    }
}
