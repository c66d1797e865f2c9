//! What the ops that read and write `%memref[%i, %j]` share.

use std::slice;

use rt_ir::eval::{Buffer, Frame, Lanes};
use rt_ir::{Diagnostic, Result, Type, Value};

use super::lanewise::scalar;
use super::rules::Rules;
use super::scalar::Scalar;
use crate::{gpu, tloop};

/// Checks that `base` is a memref with one of `indices` for each axis, and gives its element.
pub(crate) fn verify_access(rules: Rules, base: Value, indices: &[Value]) -> Result<Type> {
    let ty = rules.ty(base);
    let shape = match ty.shape() {
        Some(shape) if gpu::is_workgroup_memref(ty) => shape,
        _ => rules.memref(ty)?,
    };
    rules.indices("indices", indices, shape.len())?;
    Ok(ty.element())
}

/// A position in a buffer. Only the elements that are then touched have to exist.
pub(crate) struct Access<'f, 'm> {
    frame: &'f Frame<'m>,
    buffer: &'f Buffer,
    indices: &'f [Value],
    scalar: Scalar,
    /// The elements before the row, if the leading indices are in bounds.
    row_start: Option<usize>,
    row_length: usize,
    column: i64,
}

impl<'f, 'm> Access<'f, 'm> {
    pub fn new(frame: &'f Frame<'m>, base: Value, indices: &'f [Value]) -> Result<Self> {
        let (buffer, scalar) = (frame.buffer(base)?, scalar(frame, base)?);
        let mut access =
            Access { frame, buffer, indices, scalar, row_start: Some(0), row_length: 1, column: 0 };
        for (&index, &extent) in indices.iter().zip(buffer.shape()) {
            access.row_start = access.in_row(0, 1).map(|row| row * extent);
            (access.row_length, access.column) = (extent, frame.scalar(index)? as i64);
        }
        Ok(access)
    }

    /// The position of `count` elements that start `skip` further along the row, if it has them.
    fn in_row(&self, skip: usize, count: usize) -> Option<usize> {
        let column = usize::try_from(self.column.checked_add(skip as i64)?).ok()?;
        self.row_start.filter(|_| column + count <= self.row_length).map(|start| start + column)
    }

    /// The position of `count` consecutive elements, `skip` further along the row.
    pub fn run(&self, skip: usize, count: usize) -> Result<usize> {
        self.in_row(skip, count).ok_or_else(|| self.out_of_bounds(skip as i64 + count as i64 - 1))
    }

    /// The position of the element `offset` away, which may be in another row.
    pub fn element(&self, offset: i64) -> Result<usize> {
        let position = || {
            usize::try_from((self.row_start? as i64).checked_add(self.column)?.checked_add(offset)?)
                .ok()
        };
        let count: usize = self.buffer.shape().iter().product();
        position().filter(|&position| position < count).ok_or_else(|| self.out_of_bounds(offset))
    }

    pub fn read(&self, position: usize, count: usize) -> Result<Lanes> {
        let size = self.scalar.size();
        self.frame.note_access(self.buffer, position..position + count, size, false)?;
        let lanes = self
            .buffer
            .read(position * size..(position + count) * size, |bytes| self.scalar.decode(bytes));
        lanes.map_err(|why| self.frame.error(why))
    }

    pub fn write(&self, position: usize, lanes: &[u64]) -> Result<()> {
        let size = self.scalar.size();
        if !tloop::may_repeat(self.frame.module(), self.frame.op()) {
            self.frame.note_access(self.buffer, position..position + lanes.len(), size, true)?;
        }
        let range = position * size..(position + lanes.len()) * size;
        self.buffer
            .write(range, |bytes| self.scalar.encode(lanes, bytes))
            .map_err(|why| self.frame.error(why))
    }

    /// `fallback`, with each lane that `mask` selects read from the position `locate` gives it.
    pub fn read_masked(
        &self,
        mask: Value,
        fallback: Value,
        locate: impl Fn(usize) -> Result<usize>,
    ) -> Result<Lanes> {
        let mut lanes = self.frame.lanes(fallback)?.clone();
        for (lane, (bits, &selected)) in lanes.iter_mut().zip(self.frame.lanes(mask)?).enumerate() {
            if selected != 0 {
                *bits = self.read(locate(lane)?, 1)?[0];
            }
        }
        Ok(lanes)
    }

    /// Writes each lane of `value` that `mask` selects to the position `locate` gives it.
    pub fn write_masked(
        &self,
        mask: Value,
        value: Value,
        locate: impl Fn(usize) -> Result<usize>,
    ) -> Result<()> {
        let lanes = self.frame.lanes(value)?.iter().zip(self.frame.lanes(mask)?).enumerate();
        let mut selected = lanes.filter(|&(_, (_, &selected))| selected != 0);
        selected.try_for_each(|(lane, (bits, _))| self.write(locate(lane)?, slice::from_ref(bits)))
    }

    #[cold]
    fn out_of_bounds(&self, offset: i64) -> Diagnostic {
        let indices = self.indices.iter().flat_map(|&index| self.frame.scalar(index));
        let indices: Vec<_> = indices.map(|bits| bits as i64).collect();
        let further = if offset == 0 { String::new() } else { format!(" {offset:+}") };
        let shape = self.buffer.shape();
        self.frame
            .error(format!("element {indices:?}{further} is outside a memref of shape {shape:?}"))
    }
}
