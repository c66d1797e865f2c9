//! Memory that compiled code has taken from the C core's heap.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::core;

/// Owned bytes, at the start of a cache line.
#[derive(Debug)]
pub(crate) struct Block(NonNull<core::Block>);

// SAFETY: a block owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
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

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: we own the block.
        unsafe { core::rt_block_free(self.0.as_ptr()) }
    }
}
