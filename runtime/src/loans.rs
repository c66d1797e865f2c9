//! The memory of outputs, which comes back to its context when the caller has dropped them.

use std::sync::Arc;

use crate::Blob;
use crate::memory::Block;

/// An output that is kept for longer than this many runs becomes the caller's own, and is freed
/// when it is dropped. So a caller that collects results does not slow the runs down.
const LONGEST_LOAN: u32 = 16;

#[derive(Default)]
pub(crate) struct Loans {
    /// Each with the number of runs since it was made.
    outstanding: Vec<(Arc<Loan>, u32)>,
    /// Kept so that a new loan needs no allocation.
    empty: Vec<Arc<Loan>>,
}

#[derive(Default)]
struct Loan(Option<Block>);

impl AsRef<[u8]> for Loan {
    fn as_ref(&self) -> &[u8] {
        self.0.as_ref().map_or(&[], Block::as_ref)
    }
}

impl Loans {
    /// The first `len` bytes of `block`.
    pub(crate) fn lend(&mut self, block: Block, len: usize) -> Blob {
        let mut loan = self.empty.pop().unwrap_or_default();
        Arc::get_mut(&mut loan).expect("nobody shares an empty loan").0 = Some(block);
        self.outstanding.push((loan.clone(), 0));
        self.empty.reserve(self.outstanding.len());
        Blob::shared(loan, len)
    }

    /// Gives `take_back` each block that the caller has finished with. Called once for each run.
    pub(crate) fn recall(&mut self, mut take_back: impl FnMut(Block)) {
        self.outstanding.retain_mut(|(loan, age)| {
            let Some(block) = Arc::get_mut(loan).and_then(|loan| loan.0.take()) else {
                *age += 1;
                return *age <= LONGEST_LOAN;
            };
            take_back(block);
            self.empty.push(loan.clone());
            false
        });
    }
}
