//! Dense tensors.

use std::borrow::Cow;

use crate::{Blob, DType, Element};

/// An immutable row-major tensor. Clones share their data.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    dtype: DType,
    shape: Vec<usize>,
    data: Blob,
}

impl Tensor {
    /// A tensor over `data`, or `None` if that is not the size which `shape` needs.
    pub fn new(dtype: DType, shape: Vec<usize>, data: Blob) -> Option<Tensor> {
        let bytes = shape.iter().try_fold(dtype.size(), |size, &dim| size.checked_mul(dim))?;
        if bytes == data.len() { Some(Tensor { dtype, shape, data }) } else { None }
    }

    /// A tensor with a copy of `elements`.
    ///
    /// # Panics
    /// If `shape` holds another number of elements.
    pub fn from_elements<T: Element>(shape: &[usize], elements: &[T]) -> Tensor {
        let bytes: &[u8] = bytemuck::cast_slice(elements);
        let data = Blob::filled(bytes.len(), |data| data.copy_from_slice(bytes));
        Tensor::new(T::DTYPE, shape.to_vec(), data).expect("the elements fill the shape")
    }

    /// The element type.
    pub fn dtype(&self) -> DType {
        self.dtype
    }

    /// The extent of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The storage of the shape, for another tensor to use.
    pub fn into_shape(self) -> Vec<usize> {
        self.shape
    }

    /// The number of elements.
    pub fn element_count(&self) -> usize {
        self.data.len() / self.dtype.size()
    }

    /// The elements as little-endian bytes, with no promise of alignment.
    pub fn data(&self) -> &Blob {
        &self.data
    }

    /// The elements as `T`, copied only if they are misaligned, as in some model files.
    ///
    /// # Panics
    /// If `T` is not the size of an element.
    pub fn elements<T: Element>(&self) -> Cow<'_, [T]> {
        assert_eq!(size_of::<T>(), self.dtype.size(), "{} read as {}", self.dtype, T::DTYPE);
        match bytemuck::try_cast_slice(&self.data) {
            Ok(elements) => Cow::Borrowed(elements),
            Err(_) => {
                self.data.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect()
            }
        }
    }
}
