//! Shared, immutable bytes.

#[expect(unsafe_code, reason = "maps and unmaps the memory that holds a file")]
mod file;
mod making;

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::{Block, OutOfMemory};

/// Immutable bytes that are cheap to clone.
#[derive(Clone)]
pub struct Blob {
    owner: Owner,
    range: Range<usize>,
}

#[derive(Clone)]
enum Owner {
    /// It lives as long as any slice of it does.
    Buffer(Arc<dyn AsRef<[u8]> + Send + Sync>),
    /// Each slice has an owner of its own, so that the rest can be freed.
    File(Arc<file::Part>),
}

impl Blob {
    /// The alignment of [`Blob::filled`]: one cache line, and the widest vector.
    pub const ALIGNMENT: usize = Block::ALIGNMENT;

    /// Shares the bytes of `owner`, which may have any alignment.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Blob {
        let range = 0..owner.as_ref().len();
        Blob { owner: Owner::Buffer(Arc::new(owner)), range }
    }

    /// The first `len` bytes of `owner`, without an allocation.
    pub fn shared(owner: Arc<dyn AsRef<[u8]> + Send + Sync>, len: usize) -> Blob {
        Blob { owner: Owner::Buffer(owner), range: 0..len }
    }

    /// `len` aligned bytes, which are zero when `fill` gets them.
    ///
    /// # Panics
    /// With [`OutOfMemory`], if the system has not that much memory.
    pub fn filled(len: usize, fill: impl FnOnce(&mut [u8])) -> Blob {
        Blob::try_filled(len, fill).unwrap_or_else(|| OutOfMemory { bytes: len }.unwind())
    }

    /// Like [`Blob::filled`], but gives `None` if the system has not that much memory.
    pub fn try_filled(len: usize, fill: impl FnOnce(&mut [u8])) -> Option<Blob> {
        let mut block = Block::zeroed(len)?;
        fill(block.as_mut());
        Some(Blob::new(block))
    }

    /// The number of bytes.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// A part of these bytes, or `None` if `range` reaches past them.
    pub fn slice(&self, range: Range<usize>) -> Option<Blob> {
        let len = self.get(range.clone())?.len();
        let start = self.range.start + range.start;
        Some(match &self.owner {
            Owner::Buffer(_) => Blob { owner: self.owner.clone(), range: start..start + len },
            Owner::File(part) => part.slice(start..start + len).into_blob(),
        })
    }

    /// The same bytes at a multiple of `alignment`, copied only if they lie elsewhere. It must
    /// divide [`Blob::ALIGNMENT`].
    pub fn aligned(&self, alignment: usize) -> Blob {
        if self.as_ptr().addr().is_multiple_of(alignment) {
            return self.clone();
        }
        self.clone().moved()
    }

    /// The same bytes in aligned memory of their own. A part of a file is freed as it is copied.
    pub fn moved(mut self) -> Blob {
        const STEP: usize = 8 << 20;
        Blob::filled(self.len(), |bytes| {
            for piece in bytes.chunks_mut(STEP) {
                piece.copy_from_slice(&self[..piece.len()]);
                self = self.slice(piece.len()..self.len()).expect("the piece was within it");
            }
        })
    }
}

impl Deref for Blob {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        let bytes = match &self.owner {
            Owner::Buffer(buffer) => (**buffer).as_ref(),
            Owner::File(part) => part.bytes(),
        };
        &bytes[self.range.clone()]
    }
}

impl PartialEq for Blob {
    fn eq(&self, other: &Blob) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.len())
    }
}
