//! Aligned memory, on huge pages where that pays.

use std::alloc::{self, Layout};
use std::ptr::NonNull;

use memmap2::MmapMut;

/// A cache line, and the widest vector.
pub(crate) const ALIGNMENT: usize = 64;
/// The size of a transparent huge page on x86-64, and on AArch64 with 4 KiB pages.
pub(crate) const HUGE_PAGE: usize = 2 << 20;

/// Owned bytes that start as zeros, at a multiple of [`ALIGNMENT`].
pub(crate) struct Block {
    start: NonNull<u8>,
    len: usize,
    /// Present when the bytes are mapped, not taken from the allocator.
    mapping: Option<MmapMut>,
}

// SAFETY: a block owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// Returns `None` when the system has no memory to give.
    pub(crate) fn zeroed(len: usize) -> Option<Block> {
        if len >= HUGE_PAGE / 2 {
            return Block::mapped(len);
        }
        // SAFETY: the layout's size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(small_layout(len)) })?;
        Some(Block { start, len, mapping: None })
    }

    /// With small pages, a kernel that streams megabytes misses the TLB every 4 KiB, and the
    /// hardware prefetcher stops at each page's end.
    fn mapped(len: usize) -> Option<Block> {
        let mut mapping = MmapMut::map_anon(len.checked_add(2 * HUGE_PAGE)?).ok()?;
        let skip = mapping.as_ptr().align_offset(HUGE_PAGE);
        #[cfg(target_os = "linux")]
        {
            // A last page that would be less than half used is not worth its memory.
            let huge = (len + HUGE_PAGE / 2) / HUGE_PAGE * HUGE_PAGE;
            // This is advice: small pages still work where the system refuses it.
            let _ = mapping.advise_range(memmap2::Advice::HugePage, skip, huge);
        }
        let start = NonNull::from(&mut mapping[skip..]).cast();
        Some(Block { start, len, mapping: Some(mapping) })
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the block owns `len` initialised bytes.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
    }
}

impl AsMut<[u8]> for Block {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block owns `len` initialised bytes.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if self.mapping.is_none() {
            // SAFETY: `zeroed` allocated this with the same layout.
            unsafe { alloc::dealloc(self.start(), small_layout(self.len)) }
        }
    }
}

fn small_layout(len: usize) -> Layout {
    Layout::from_size_align(len.max(1), ALIGNMENT).expect("small blocks have a valid layout")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_zeroed() {
        for len in [0, 1, 4097, HUGE_PAGE / 2, HUGE_PAGE + 3] {
            let block = Block::zeroed(len).unwrap();
            assert_eq!(block.start().addr() % ALIGNMENT, 0);
            assert_eq!(block.as_ref(), vec![0; len]);
        }
    }

    #[test]
    fn an_impossible_size_is_refused() {
        assert!(Block::zeroed(usize::MAX).is_none());
        assert!(Block::zeroed(1 << 60).is_none());
    }
}
