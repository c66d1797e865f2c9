//! The interpreter's mutable memory.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use rt_tensor::{Blob, Block, DType, Tensor};
use smallvec::SmallVec;

/// What fresh memory holds. It is NaN as any float, so reading it shows in the result.
const UNINITIALISED: u8 = 0xff;

/// A row-major view of bytes, which other views may share.
#[derive(Clone, Debug)]
pub struct Buffer {
    storage: Rc<RefCell<Storage>>,
    /// Where the view starts, in bytes.
    offset: usize,
    shape: SmallVec<[usize; 4]>,
}

#[derive(Debug)]
enum Storage {
    Writable(Block),
    ReadOnly(Blob),
    Freed,
}

impl Buffer {
    /// Fresh memory, or `None` if there is not enough.
    pub fn allocate(shape: &[usize], element_size: usize) -> Option<Buffer> {
        let len = byte_count(shape, element_size)?;
        let mut bytes = Block::zeroed(len)?;
        bytes.as_mut().fill(UNINITIALISED);
        Some(Buffer::over(Storage::Writable(bytes), shape))
    }

    /// The elements of `tensor`, which are not copied and cannot be written.
    pub fn read_only(tensor: &Tensor) -> Buffer {
        Buffer::over(Storage::ReadOnly(tensor.data().clone()), tensor.shape())
    }

    fn over(storage: Storage, shape: &[usize]) -> Buffer {
        Buffer { storage: Rc::new(RefCell::new(storage)), offset: 0, shape: shape.into() }
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The address that stands for its allocation, and where the view starts in that, unless the
    /// memory cannot change.
    pub(super) fn writable_place(&self) -> Option<(usize, usize)> {
        match *self.storage.borrow() {
            Storage::Writable(_) => Some((Rc::as_ptr(&self.storage).addr(), self.offset)),
            Storage::ReadOnly(_) | Storage::Freed => None,
        }
    }

    pub(super) fn has_other_views(&self) -> bool {
        Rc::strong_count(&self.storage) > 1
    }

    /// Another view, which starts `offset` bytes into this one.
    pub fn view(
        &self,
        offset: usize,
        shape: &[usize],
        element_size: usize,
    ) -> Result<Buffer, &'static str> {
        let end = byte_count(shape, element_size).and_then(|len| len.checked_add(offset));
        self.read(offset..end.ok_or(OUTSIDE)?, |_| ())?;
        Ok(Buffer {
            storage: self.storage.clone(),
            offset: self.offset + offset,
            shape: shape.into(),
        })
    }

    /// Passes a range of the view's bytes to `reader`, or says why it cannot.
    #[inline]
    pub fn read<T>(
        &self,
        range: Range<usize>,
        reader: impl FnOnce(&[u8]) -> T,
    ) -> Result<T, &'static str> {
        let storage = self.storage.borrow();
        let bytes: &[u8] = match &*storage {
            Storage::Writable(bytes) => bytes.as_ref(),
            Storage::ReadOnly(blob) => blob,
            Storage::Freed => return Err(FREED),
        };
        bytes[self.offset..].get(range).map(reader).ok_or(OUTSIDE)
    }

    /// Passes a range of the view's bytes to `writer`, or says why it cannot.
    #[inline]
    pub fn write(
        &self,
        range: Range<usize>,
        writer: impl FnOnce(&mut [u8]),
    ) -> Result<(), &'static str> {
        match &mut *self.storage.borrow_mut() {
            Storage::Writable(bytes) => {
                bytes.as_mut()[self.offset..].get_mut(range).map(writer).ok_or(OUTSIDE)
            }
            Storage::ReadOnly(_) => Err(READ_ONLY),
            Storage::Freed => Err(FREED),
        }
    }

    /// Frees the memory, for every view of it.
    pub fn free(&self) -> Result<(), &'static str> {
        self.write(0..0, |_| ())?;
        self.storage.replace(Storage::Freed);
        Ok(())
    }

    /// A copy of the elements, unless they have been freed.
    pub fn to_tensor(&self, dtype: DType) -> Option<Tensor> {
        let len = byte_count(&self.shape, dtype.size())?;
        let data = self.read(0..len, |bytes| Blob::filled(len, |copy| copy.copy_from_slice(bytes)));
        Tensor::new(dtype, self.shape.to_vec(), data.ok()?)
    }
}

const FREED: &str = "this memory has been freed";
const OUTSIDE: &str = "this reaches past the end of its memory";
const READ_ONLY: &str = "an input or a constant cannot be changed";

fn byte_count(shape: &[usize], element_size: usize) -> Option<usize> {
    shape.iter().try_fold(element_size, |size, &extent| size.checked_mul(extent))
}
