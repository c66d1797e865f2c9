//! The memory of one state.

use std::sync::Arc;

use rt_tensor::Block;

use super::revision::{Revision, Runs};
use super::{Update, byte_count};
use crate::{Blob, DType, Extent, OutOfMemory, Port, Tensor};

#[derive(Clone, Default)]
pub struct Slot {
    /// The shape of the storage. An axis that grows has its capacity here.
    pub shape: Vec<usize>,
    /// How many rows of that axis are in use.
    pub length: usize,
    /// Whether a step or the caller has given it a value.
    pub is_set: bool,
    pub revision: Revision,
    /// The storage of a state whose rows a step writes, and its size in bytes.
    rows: Option<(Arc<Block>, usize)>,
    /// The value of any other.
    whole: Option<Blob>,
}

impl Slot {
    /// Whether it has no value, and so may take its sizes from the next inputs.
    pub fn is_blank(&self, update: Update) -> bool {
        !self.is_set || (matches!(update, Update::Append { .. }) && self.length == 0)
    }

    pub fn clear(&mut self) {
        (self.length, self.is_set, self.whole) = (0, false, None);
    }

    /// Gives it the shape of `port`, whose open extents have the sizes that `size_of` gives.
    pub fn start(&mut self, port: &Port, update: Update, size_of: impl Fn(&Extent) -> usize) {
        let mut shape: Vec<usize> = port.shape.iter().flatten().map(size_of).collect();
        let Update::Append { axis, .. } = update else {
            self.whole = Some(Blob::filled(byte_count(port.dtype, &shape), |_| {}));
            (self.shape, self.rows) = (shape, None);
            self.revision.change_all();
            return;
        };
        shape[axis] = self.shape.get(axis).copied().unwrap_or(0);
        if shape != self.shape || self.rows.is_none() {
            shape[axis] = 0;
            self.shape = shape;
            self.move_rows(port.dtype, axis, 0);
        }
    }

    pub fn data(&self) -> Blob {
        match &self.rows {
            Some((block, bytes)) => Blob::shared(block.clone(), *bytes),
            None => self.whole.clone().expect("it has been started"),
        }
    }

    pub fn replace(&mut self, value: &Tensor) {
        self.shape.clear();
        self.shape.extend_from_slice(value.shape());
        (self.whole, self.is_set) = (Some(value.data().clone()), true);
        self.revision.change_all();
    }

    /// Makes room for just `capacity` rows.
    pub fn reserve(&mut self, dtype: DType, axis: usize, capacity: usize) {
        if self.shape[axis] != capacity {
            self.move_rows(dtype, axis, capacity);
        }
    }

    /// Makes the storage this slot's own, if a copy of the session has it too.
    pub fn unshare(&mut self, dtype: DType, axis: usize) {
        if self.rows.as_mut().is_none_or(|(block, _)| Arc::get_mut(block).is_none()) {
            self.move_rows(dtype, axis, self.shape[axis]);
        }
    }

    /// Adds `rows`, for which there is room in storage that is not shared.
    pub fn append(&mut self, axis: usize, rows: &Tensor) {
        let (row, count) = (byte_count(rows.dtype(), &self.shape[axis + 1..]), rows.shape()[axis]);
        let (block, bytes) = self.rows.as_mut().expect("it has storage");
        let storage = &mut Arc::get_mut(block).expect("it is not shared").as_mut()[..*bytes];
        let target = storage.get_mut(self.length * row..).unwrap_or_default();
        let runs =
            Runs { offset: self.length * row, length: count * row, stride: self.shape[axis] * row };
        copy_runs(rows.data(), runs.length, target, runs.stride, runs.length);
        self.revision.change(runs);
        (self.length, self.is_set) = (self.length + count, true);
    }

    /// Whether `rows` have its extents along every axis but `axis`.
    pub fn agrees_with(&self, axis: usize, rows: &Tensor) -> bool {
        let mut extents = self.shape.iter().zip(rows.shape()).enumerate();
        extents.all(|(position, (own, new))| position == axis || own == new)
    }

    /// Whether [`Slot::overwrite`] would stay within it.
    pub fn has_room_at(&self, axis: usize, rows: &Tensor, starts: &Tensor) -> bool {
        let room = self.shape[axis] as i64 - rows.shape()[axis] as i64;
        let has_each = axis > 0 && starts.shape() == &self.shape[..1];
        (starts.shape().is_empty() || has_each)
            && starts.elements::<i64>().iter().all(|start| (0..=room).contains(start))
    }

    /// Moves a state that does not grow to storage of its own, unless it is there.
    pub fn make_writable(&mut self) {
        if self.rows.as_mut().is_some_and(|(block, _)| Arc::get_mut(block).is_some()) {
            return;
        }
        let (old, bytes) = (self.data(), self.data().len());
        let mut block = Block::sparse(bytes).unwrap_or_else(|| OutOfMemory { bytes }.unwind());
        block.as_mut()[..bytes].copy_from_slice(&old);
        (self.rows, self.whole) = (Some((Arc::new(block), bytes)), None);
    }

    /// Writes `rows` at `starts`, for which there is room in storage that is writable.
    pub fn overwrite(&mut self, axis: usize, rows: &Tensor, starts: &Tensor) {
        let row = byte_count(rows.dtype(), &self.shape[axis + 1..]);
        let (length, stride) = (rows.shape()[axis] * row, self.shape[axis] * row);
        let (block, bytes) = self.rows.as_mut().expect("it has storage");
        let storage = Arc::get_mut(block).expect("it is not shared").as_mut();
        let starts = starts.elements::<i64>();
        for (number, &start) in starts.iter().enumerate() {
            let (source_bytes, target_bytes) =
                (rows.data().len() / starts.len(), *bytes / starts.len());
            let source = &rows.data()[number * source_bytes..][..source_bytes];
            let target = &mut storage[number * target_bytes..][..target_bytes];
            let target = target.get_mut(start as usize * row..).unwrap_or_default();
            copy_runs(source, length, target, stride, length);
        }
        let first = starts.iter().min().map_or(0, |&start| start as usize * row);
        let last = starts.iter().max().map_or(0, |&start| start as usize * row);
        self.revision.change(Runs { offset: first, length: last - first + length, stride });
        self.is_set = true;
    }

    pub fn value(&self, dtype: DType, update: Update) -> Option<Tensor> {
        if !self.is_set {
            return None;
        }
        let mut exact = self.clone();
        if let Update::Append { axis, .. } = update {
            exact.move_rows(dtype, axis, self.length);
        }
        let data = exact.data();
        Tensor::new(dtype, exact.shape, data)
    }

    /// Moves the rows in use to new storage with room for `capacity`.
    fn move_rows(&mut self, dtype: DType, axis: usize, capacity: usize) {
        let mut shape = self.shape.clone();
        shape[axis] = capacity;
        let (bytes, row) = (byte_count(dtype, &shape), byte_count(dtype, &shape[axis + 1..]));
        let mut block = Block::sparse(bytes).unwrap_or_else(|| OutOfMemory { bytes }.unwind());
        if self.length > 0 {
            let (old, used) = (self.data(), self.length * row);
            copy_runs(&old, self.shape[axis] * row, block.as_mut(), capacity * row, used);
        }
        (self.shape, self.rows) = (shape, Some((Arc::new(block), bytes)));
        self.revision.change_all();
    }
}

/// Copies `length` bytes from the start of each stride of `source` to that of `target`.
fn copy_runs(
    source: &[u8],
    source_stride: usize,
    target: &mut [u8],
    target_stride: usize,
    length: usize,
) {
    if length == 0 {
        return;
    }
    for (from, to) in source.chunks(source_stride).zip(target.chunks_mut(target_stride)) {
        to[..length].copy_from_slice(&from[..length]);
    }
}
