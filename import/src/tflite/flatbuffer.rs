//! Reads FlatBuffers tables in place, checking every offset.
//!
//! The `flatbuffers` crate reads only through generated, unsafe accessors, and the importer needs
//! few of the schema's tables.

use std::ops::Range;
use std::path::Path;

use bytemuck::Pod;
use rt_runtime::Blob;

use crate::refusal::{Reason, Refusal, Result};

pub struct File<'a> {
    pub path: &'a Path,
    pub bytes: Blob,
}

/// A record whose fields are numbered in the schema's order. Any of them may be absent.
#[derive(Clone, Copy)]
pub struct Table<'a> {
    file: &'a File<'a>,
    start: usize,
    /// Two bytes for each field: its offset from `start`, or 0.
    offsets: &'a [u8],
}

impl File<'_> {
    pub fn root(&self) -> Result<Table<'_>> {
        self.table(self.follow(0)?)
    }

    pub fn damaged(&self, evidence: &str) -> Refusal {
        Refusal::new(Reason::Malformed, format!("{} is damaged: {evidence}", self.path.display()))
    }

    /// The `length` bytes at `start`, without copying them.
    pub fn part(&self, start: usize, length: usize) -> Result<Blob> {
        let end = start.saturating_add(length);
        self.bytes.slice(start..end).ok_or_else(|| self.ends_before(end))
    }

    fn get(&self, start: usize, length: usize) -> Result<&[u8]> {
        let end = start.saturating_add(length);
        self.bytes.get(start..end).ok_or_else(|| self.ends_before(end))
    }

    fn ends_before(&self, end: usize) -> Refusal {
        let message = format!(
            "{} is cut short or damaged: it has {} bytes, but its contents need at least {end}",
            self.path.display(),
            self.bytes.len()
        );
        Refusal::new(Reason::CutShort, message)
            .help("a download or a copy may have stopped early; get the file again")
    }

    fn read<T: Pod>(&self, at: usize) -> Result<T> {
        self.get(at, size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    fn follow(&self, at: usize) -> Result<usize> {
        Ok(at + self.read::<u32>(at)? as usize)
    }

    fn table(&self, start: usize) -> Result<Table<'_>> {
        /// A layout opens with its own size and the table's.
        const HEADER: usize = 4;
        let layout = start.checked_add_signed(-(self.read::<i32>(start)? as isize));
        let layout =
            layout.ok_or_else(|| self.damaged("a table points before the file's start"))?;
        let size = usize::from(self.read::<u16>(layout)?).checked_sub(HEADER);
        let size = size.ok_or_else(|| self.damaged("a table has no layout"))?;
        Ok(Table { file: self, start, offsets: self.get(layout + HEADER, size)? })
    }
}

impl<'a> Table<'a> {
    /// The number of the last field that is present.
    pub fn last_field(&self) -> Option<usize> {
        (0..self.offsets.len() / 2).rfind(|&field| self.position(field).is_some())
    }

    pub fn scalar<T: Pod>(&self, field: usize) -> Result<Option<T>> {
        self.position(field).map(|at| self.file.read(at)).transpose()
    }

    pub fn scalar_or_zero<T: Pod>(&self, field: usize) -> Result<T> {
        Ok(self.scalar(field)?.unwrap_or(T::zeroed()))
    }

    pub fn table(&self, field: usize) -> Result<Option<Table<'a>>> {
        self.position(field).map(|at| self.file.table(self.file.follow(at)?)).transpose()
    }

    /// Like every list, it is empty if it is absent.
    pub fn tables(&self, field: usize) -> Result<Vec<Table<'a>>> {
        let entries = self.list(field, size_of::<u32>())?.step_by(size_of::<u32>());
        entries.map(|at| self.file.table(self.file.follow(at)?)).collect()
    }

    pub fn scalars<T: Pod>(&self, field: usize) -> Result<Vec<T>> {
        let bytes = &self.file.bytes[self.list(field, size_of::<T>())?];
        Ok(bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }

    pub fn blob(&self, field: usize) -> Result<Blob> {
        let range = self.list(field, 1)?;
        self.file.part(range.start, range.len())
    }

    pub fn text(&self, field: usize) -> Result<&'a str> {
        str::from_utf8(&self.file.bytes[self.list(field, 1)?])
            .map_err(|_| self.file.damaged("a name is not UTF-8"))
    }

    fn position(&self, field: usize) -> Option<usize> {
        let offset: u16 = bytemuck::pod_read_unaligned(self.offsets.get(2 * field..2 * field + 2)?);
        if offset != 0 { Some(self.start + usize::from(offset)) } else { None }
    }

    /// Where a list's elements are, which is inside the file.
    fn list(&self, field: usize, element_size: usize) -> Result<Range<usize>> {
        let Some(at) = self.position(field) else { return Ok(0..0) };
        let header = self.file.follow(at)?;
        let (start, count) = (header + size_of::<u32>(), self.file.read::<u32>(header)? as usize);
        Ok(start..start + self.file.get(start, count * element_size)?.len())
    }
}
