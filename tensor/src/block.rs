//! Aligned memory, on huge pages where that pays.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::slice;

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

/// Owned bytes that start as zeros, at the start of a cache line.
#[derive(Debug)]
pub struct Block {
    start: NonNull<u8>,
    len: usize,
    source: Source,
}

#[derive(Debug)]
enum Source {
    Allocator(Layout),
    Mapping { start: *mut c_void, len: usize },
}

// SAFETY: a block owns its bytes, as a `Box<[u8]>` does.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

impl Block {
    /// A cache line, and the widest vector.
    pub const ALIGNMENT: usize = 64;

    /// The size of a transparent huge page on x86-64, and on AArch64 with 4 KiB pages.
    pub const HUGE_PAGE: usize = 2 << 20;

    /// Returns `None` when the system has no memory to give.
    pub fn zeroed(len: usize) -> Option<Block> {
        if len >= Block::HUGE_PAGE / 2 {
            return Block::mapped(len, true);
        }
        let layout = Layout::from_size_align(len.max(1), Block::ALIGNMENT).ok()?;
        // SAFETY: the layout's size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some(Block { start, len, source: Source::Allocator(layout) })
    }

    /// Like [`Block::zeroed`], for memory that will be filled bit by bit. Only the pages that have
    /// been written take room.
    pub fn sparse(len: usize) -> Option<Block> {
        const MIN_MAPPED: usize = 64 << 10;
        if len >= MIN_MAPPED { Block::mapped(len, false) } else { Block::zeroed(len) }
    }

    /// With small pages, a kernel that streams megabytes misses the TLB every 4 KiB, and the
    /// hardware prefetcher stops at each page's end.
    fn mapped(len: usize, wants_huge_pages: bool) -> Option<Block> {
        // There is room to align the start, and to fill the last huge page.
        let mapped_len = len.checked_add(2 * Block::HUGE_PAGE)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the address, so no memory in use is replaced.
        let mapping =
            unsafe { mm::mmap_anonymous(ptr::null_mut(), mapped_len, access, MapFlags::PRIVATE) };
        let mapping = mapping.ok()?;
        let start = mapping.map_addr(|address| address.next_multiple_of(Block::HUGE_PAGE));
        // A last page that would be less than half used is not worth its memory.
        let huge_len = (len + Block::HUGE_PAGE / 2) / Block::HUGE_PAGE * Block::HUGE_PAGE;
        let advice = if wants_huge_pages { Advice::LinuxHugepage } else { Advice::LinuxNoHugepage };
        // SAFETY: this advice changes no contents. Small pages still work where it is refused.
        _ = unsafe { mm::madvise(start, huge_len, advice) };
        let source = Source::Mapping { start: mapping, len: mapped_len };
        Some(Block { start: NonNull::new(start.cast())?, len, source })
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the block owns these bytes, and they are initialised.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl AsMut<[u8]> for Block {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: the block owns these bytes, and they are initialised.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        match self.source {
            // SAFETY: the allocator gave these bytes for this layout.
            Source::Allocator(layout) => unsafe { alloc::dealloc(self.start.as_ptr(), layout) },
            // SAFETY: the block owns the mapping. If the system refuses, it is only leaked.
            Source::Mapping { start, len } => _ = unsafe { mm::munmap(start, len) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_zeroed() {
        for len in [0, 1, 4097, Block::HUGE_PAGE / 2, Block::HUGE_PAGE + 3] {
            let block = Block::zeroed(len).unwrap();
            assert_eq!(block.as_ref().as_ptr().addr() % Block::ALIGNMENT, 0);
            assert_eq!(block.as_ref(), vec![0; len]);
        }
    }

    #[test]
    fn an_impossible_size_is_refused() {
        assert!(Block::zeroed(usize::MAX).is_none());
        assert!(Block::zeroed(1 << 60).is_none());
    }
}
