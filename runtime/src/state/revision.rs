//! What lets a device keep its copy of a state from one step to the next.

use std::sync::atomic::{AtomicU64, Ordering};

/// Names the contents of a state, and says how they differ from those of the last step. It is
/// `rt_revision` of `core/core.h`, which describes the fields.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
#[doc(hidden)]
pub struct Revision {
    input: usize,
    stamp: u64,
    previous: u64,
    changed: Runs,
    output: usize,
    next: u64,
}

/// `length` bytes, from `offset` on in each `stride`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Runs {
    pub offset: usize,
    pub length: usize,
    pub stride: usize,
}

fn new_stamp() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed) + 1
}

impl Revision {
    /// Records that any part may have changed.
    pub(super) fn change_all(&mut self) {
        (self.stamp, self.changed) = (new_stamp(), Runs::default());
    }

    /// Records that `runs` have changed.
    pub(super) fn change(&mut self, runs: Runs) {
        let is_first_change = self.stamp == self.previous;
        self.change_all();
        if is_first_change {
            self.changed = runs;
        }
    }

    /// Records that the step's output has become the state.
    pub(super) fn take_output(&mut self) {
        (self.stamp, self.changed) = (self.next, Runs::default());
    }

    /// The revision for a step that takes the state as `input`, and replaces it by any `output`.
    pub(super) fn lend(&mut self, input: usize, output: Option<usize>) -> Revision {
        (self.input, self.output) = (input, output.unwrap_or(usize::MAX));
        self.next = new_stamp();
        let lent = *self;
        self.previous = self.stamp;
        lent
    }
}
