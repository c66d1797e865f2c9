//! One thread's memory for compiled code, recycled so that repeated runs allocate nothing.

use std::sync::{Arc, Mutex, Weak};

use crate::memory::Block;

/// A spare block is given back to the system after this many runs without a use, so that one
/// large input does not hold its memory for ever.
const IDLE_RUNS: u32 = 16;

#[derive(Default)]
pub(crate) struct Heap {
    live: Vec<Block>,
    spare: Vec<Spare>,
    /// Outputs that the caller has dropped, possibly on another thread.
    returned: Arc<Mutex<Vec<Block>>>,
}

struct Spare {
    block: Block,
    idle_runs: u32,
}

impl Heap {
    pub(crate) fn allocate(&mut self, bytes: usize) -> Option<*mut u8> {
        let block = match self.best_spare(bytes) {
            Some(position) => self.spare.swap_remove(position).block,
            None => {
                // The new block can stand in for slightly smaller ones. Dropping them bounds the
                // memory of a loop whose tensor grows with each iteration.
                self.spare.retain(|spare| !(bytes / 2..bytes).contains(&spare.block.len()));
                Block::zeroed(bytes)?
            }
        };
        let start = block.start();
        self.live.push(block);
        Some(start)
    }

    /// The smallest spare block that holds `bytes` and is at least half used by them.
    fn best_spare(&self, bytes: usize) -> Option<usize> {
        let sizes = self.spare.iter().map(|spare| spare.block.len()).enumerate();
        let fitting = sizes.filter(|&(_, len)| len >= bytes && len / 2 <= bytes);
        fitting.min_by_key(|&(_, len)| len).map(|(position, _)| position)
    }

    /// Ignores an address that is not live: the end of the run reclaims everything anyway.
    pub(crate) fn release(&mut self, start: *mut u8) {
        if let Some(block) = self.take(start) {
            self.spare.push(Spare::new(block));
        }
    }

    /// Moves the live block at `start` out of the heap, until the loan is dropped.
    pub(crate) fn lend(&mut self, start: *mut u8) -> Option<Loan> {
        let block = Some(self.take(start)?);
        Some(Loan { block, home: Arc::downgrade(&self.returned) })
    }

    fn take(&mut self, start: *mut u8) -> Option<Block> {
        let position = self.live.iter().rposition(|block| block.start() == start)?;
        Some(self.live.remove(position))
    }

    /// Makes every block spare, ready for the next run.
    pub(crate) fn reclaim(&mut self) {
        self.spare.retain_mut(|spare| {
            spare.idle_runs += 1;
            spare.idle_runs <= IDLE_RUNS
        });
        self.spare.extend(self.live.drain(..).map(Spare::new));
        if let Ok(mut returned) = self.returned.lock() {
            self.spare.extend(returned.drain(..).map(Spare::new));
        }
    }
}

impl Spare {
    fn new(block: Block) -> Spare {
        Spare { block, idle_runs: 0 }
    }
}

/// An output's memory, which goes back to its heap when dropped, if the heap still exists.
pub(crate) struct Loan {
    block: Option<Block>,
    home: Weak<Mutex<Vec<Block>>>,
}

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self.block.as_ref().map_or(&[], Block::as_ref)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade()
            && let Ok(mut returned) = home.lock()
        {
            returned.extend(self.block.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_run_reuses_the_first_runs_blocks() {
        let mut heap = Heap::default();
        let mut run = || {
            heap.reclaim();
            let blocks = [5000, 100, 900].map(|bytes| heap.allocate(bytes).unwrap());
            heap.release(blocks[0]);
            drop(heap.lend(blocks[1]).unwrap());
            blocks
        };
        assert_eq!(run(), run());
    }

    #[test]
    fn a_lent_block_is_not_reused_and_outlives_its_heap() {
        let mut heap = Heap::default();
        let first = heap.allocate(64).unwrap();
        let loan = heap.lend(first).unwrap();
        heap.reclaim();
        assert_ne!(heap.allocate(64).unwrap(), first);
        drop(heap);
        assert_eq!(loan.as_ref(), [0; 64]);
    }

    #[test]
    fn a_growing_tensor_leaves_few_spare_blocks() {
        let mut heap = Heap::default();
        for step in 1..500 {
            let block = heap.allocate(step * 64).unwrap();
            heap.release(block);
        }
        assert_eq!(heap.spare.len(), 1);
    }

    #[test]
    fn idle_blocks_are_given_back() {
        let mut heap = Heap::default();
        heap.allocate(64).unwrap();
        (0..IDLE_RUNS + 2).for_each(|_| heap.reclaim());
        assert!(heap.spare.is_empty());
    }
}
