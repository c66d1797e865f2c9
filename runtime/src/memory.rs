//! Aligned memory, on huge pages where that pays.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::core;

/// A cache line, and the widest vector.
pub(crate) const ALIGNMENT: usize = 64;
/// The size of a transparent huge page on x86-64, and on AArch64 with 4 KiB pages.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Owned bytes that start as zeros, at the start of a cache line.
#[derive(Debug)]
pub struct Block(NonNull<core::Block>);

// SAFETY: a block owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Returns `None` when the system has no memory to give.
    pub fn zeroed(len: usize) -> Option<Block> {
        NonNull::new(core::rt_block_new(len)).map(Block)
    }

    /// # Safety
    /// `raw` is null, or a block that nothing else owns.
    pub(crate) unsafe fn from_raw(raw: *mut core::Block) -> Option<Block> {
        NonNull::new(raw).map(Block)
    }

    pub(crate) fn into_raw(self) -> *mut core::Block {
        ManuallyDrop::new(self).0.as_ptr()
    }

    fn bytes(&self) -> *mut [u8] {
        // SAFETY: the header lives as long as the block.
        let header = unsafe { self.0.as_ref() };
        std::ptr::slice_from_raw_parts_mut(header.start, header.length)
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the block owns these bytes, and they are initialised.
        unsafe { &*self.bytes() }
    }
}

impl AsMut<[u8]> for Block {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block owns these bytes, and they are initialised.
        unsafe { &mut *self.bytes() }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: we own the block.
        unsafe { core::rt_block_free(self.0.as_ptr()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_zeroed() {
        for len in [0, 1, 4097, HUGE_PAGE / 2, HUGE_PAGE + 3] {
            let block = Block::zeroed(len).unwrap();
            assert_eq!(block.as_ref().as_ptr().addr() % ALIGNMENT, 0);
            assert_eq!(block.as_ref(), vec![0; len]);
        }
    }

    #[test]
    fn an_impossible_size_is_refused() {
        assert!(Block::zeroed(usize::MAX).is_none());
        assert!(Block::zeroed(1 << 60).is_none());
    }
}
