//! Finding data races in a program whose parallel parts the interpreter runs one after the other.
//!
//! Workers come in groups. Those of a group can wait for each other at a barrier, and nothing orders
//! two groups. Two accesses to an element race if one is a write, and no barrier lies between them.

use rustc_hash::FxHashMap;

use super::Buffer;
use crate::Op;

/// Who is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Worker {
    /// The number of its group.
    pub group: u64,
    /// Its number within the group.
    pub item: u32,
}

/// One access to an element.
#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    /// The op that made it.
    pub op: Op,
    /// Who ran that op.
    pub worker: Worker,
    /// Whether it changed the element.
    pub is_write: bool,
    /// How many barriers had been passed.
    phase: u64,
}

/// What has been done to the writable memory. All of a group must run before the next.
#[derive(Debug, Default)]
pub struct RaceDetector {
    worker: Worker,
    phase: u64,
    /// Each allocation by its address, with the history of each element by its offset. Holding the
    /// buffer keeps that address from being used again.
    histories: FxHashMap<usize, (Buffer, FxHashMap<usize, History>)>,
}

#[derive(Debug, Default)]
struct History {
    write: Option<Touch>,
    /// Two reads that nothing orders are enough: any write races with one of them.
    reads: [Option<Touch>; 2],
}

impl Touch {
    fn is_ordered_before(&self, later: &Touch) -> bool {
        self.worker.group == later.worker.group
            && (self.worker.item == later.worker.item || self.phase < later.phase)
    }
}

impl RaceDetector {
    /// Attributes the accesses that follow to `worker`.
    pub fn switch_to(&mut self, worker: Worker) {
        if worker.group != self.worker.group {
            self.histories.retain(|_, (buffer, _)| buffer.has_other_views());
        }
        self.worker = worker;
    }

    /// Records that all of the present group have reached a barrier.
    pub fn pass_barrier(&mut self) {
        self.phase += 1;
    }

    /// Records that `op` touches the element `offset` bytes into `buffer`. If that races with an
    /// earlier access, gives the two in order.
    pub(super) fn note(
        &mut self,
        op: Op,
        buffer: &Buffer,
        offset: usize,
        is_write: bool,
    ) -> Option<[Touch; 2]> {
        let touch = Touch { op, worker: self.worker, is_write, phase: self.phase };
        let (address, start) = buffer.writable_place()?;
        let (_, elements) =
            self.histories.entry(address).or_insert_with(|| (buffer.clone(), FxHashMap::default()));
        let history = elements.entry(start + offset).or_default();

        let reads = if is_write { history.reads } else { [None; 2] };
        let mut earlier = reads.into_iter().chain([history.write]).flatten();
        if let Some(rival) = earlier.find(|it| !it.is_ordered_before(&touch)) {
            return Some([rival, touch]);
        }
        if is_write {
            *history = History { write: Some(touch), reads: [None; 2] };
        } else if history.reads[0].is_none_or(|read| read.is_ordered_before(&touch)) {
            history.reads[0] = Some(touch);
        } else {
            history.reads[1] = Some(touch);
        }
        None
    }
}
