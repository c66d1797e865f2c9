//! Files as blobs, whose memory is given back piece by piece.
//!
//! A file is read, not mapped: a mapping would change under a running model when the file is saved
//! again. A model's weights are slices of its file, and the compiler replaces them one at a time
//! with packed copies. So that it never holds both sets, the memory is counted in chunks, and a
//! chunk is unmapped as soon as no slice covers it.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::{ptr, slice};

use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use super::{Blob, Owner, making};
use crate::OutOfMemory;

/// A multiple of every page size of x86-64 and AArch64.
const CHUNK: usize = 64 << 10;

impl Blob {
    /// The contents of the file at `path`. They do not depend on the file once this returns, and it
    /// is an error if the file changes before then.
    pub fn read(path: &Path) -> io::Result<Blob> {
        let mut file = File::open(path)?;
        let before = file.metadata()?;
        if !before.is_file() || before.len() == 0 {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            return Ok(Blob::new(bytes));
        }
        read_unchanged(&file, &before)
    }
}

/// The contents of `file`, if it is still as `before` describes it.
fn read_unchanged(file: &File, before: &Metadata) -> io::Result<Blob> {
    let changed = || io::Error::other("it changed while it was being read");
    let len = usize::try_from(before.len()).map_err(|_| ErrorKind::OutOfMemory)?;
    let whole = Part::filled(len, |bytes| {
        let read = |offset: usize, run: &mut [u8]| file.read_exact_at(run, offset as u64);
        making::in_parallel(bytes, 1, read).into_iter().collect()
    });
    let whole = match whole {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Err(changed()),
        other => other?,
    };
    let version = |it: &Metadata| (it.len(), it.mtime(), it.mtime_nsec());
    if version(&file.metadata()?) != version(before) {
        return Err(changed());
    }
    Ok(whole.into_blob())
}

/// Anonymous memory. Each chunk is mapped for as long as it has users.
struct Chunks {
    start: *mut u8,
    /// How many parts cover each chunk.
    users: Mutex<Vec<usize>>,
}

// SAFETY: the bytes are not written once they are shared, and the counts are behind a lock.
unsafe impl Send for Chunks {}
// SAFETY: as above.
unsafe impl Sync for Chunks {}

/// A range of bytes, which keeps the chunks under it mapped.
pub(super) struct Part {
    chunks: Arc<Chunks>,
    range: Range<usize>,
}

impl Part {
    /// New memory of `len` bytes, which is not 0, as `fill` leaves it.
    fn filled(len: usize, fill: impl FnOnce(&mut [u8]) -> io::Result<()>) -> io::Result<Part> {
        let count = len.div_ceil(CHUNK);
        let users = Mutex::new(vec![1; count]);
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the system chooses the address, so no memory in use is replaced.
        let start = unsafe {
            mm::mmap_anonymous(ptr::null_mut(), count * CHUNK, access, MapFlags::PRIVATE)
        };
        let start = start
            .map_err(|_| io::Error::new(ErrorKind::OutOfMemory, OutOfMemory { bytes: len }))?;
        let part = Part { chunks: Arc::new(Chunks { start: start.cast(), users }), range: 0..len };
        // SAFETY: this advice changes no contents. It only spares page faults, and may be refused.
        _ = unsafe { mm::madvise(start, len, Advice::LinuxHugepage) };
        // SAFETY: the bytes are mapped and zero, and nothing else refers to them yet.
        fill(unsafe { slice::from_raw_parts_mut(start.cast(), len) })?;
        Ok(part)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        if self.range.is_empty() {
            return &[];
        }
        // SAFETY: this part is a user of every chunk under its range.
        unsafe { slice::from_raw_parts(self.chunks.start.add(self.range.start), self.range.len()) }
    }

    /// The bytes at `range` within this part. It keeps only the chunks under those.
    pub(super) fn slice(&self, range: Range<usize>) -> Part {
        assert!(range.start <= range.end && range.end <= self.range.len());
        let range = self.range.start + range.start..self.range.start + range.end;
        let part = Part { chunks: self.chunks.clone(), range };
        let mut users = self.chunks.users.lock().unwrap_or_else(PoisonError::into_inner);
        for count in &mut users[part.chunk_numbers()] {
            *count += 1;
        }
        part
    }

    pub(super) fn into_blob(self) -> Blob {
        Blob { range: 0..self.range.len(), owner: Owner::File(Arc::new(self)) }
    }

    fn chunk_numbers(&self) -> Range<usize> {
        if self.range.is_empty() {
            return 0..0;
        }
        self.range.start / CHUNK..self.range.end.div_ceil(CHUNK)
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        let mut users = self.chunks.users.lock().unwrap_or_else(PoisonError::into_inner);
        let (mut first, users) = (self.chunk_numbers().start, &mut users[self.chunk_numbers()]);
        for count in users.iter_mut() {
            *count -= 1;
        }
        for run in users.chunk_by(|a, b| (*a == 0) == (*b == 0)) {
            if run[0] == 0 {
                // SAFETY: no part covers these chunks, and a new part lies within a living one. If
                // the system refuses, the memory is only leaked.
                _ = unsafe {
                    mm::munmap(self.chunks.start.add(first * CHUNK).cast(), run.len() * CHUNK)
                };
            }
            first += run.len();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::time::SystemTime;

    use tempfile::NamedTempFile;

    use super::*;

    fn numbered_file(len: usize) -> (NamedTempFile, Vec<u8>) {
        let contents: Vec<u8> = (0..len).map(|position| (position % 251) as u8).collect();
        let mut file = NamedTempFile::new().unwrap();
        file.write_all(&contents).unwrap();
        (file, contents)
    }

    #[test]
    fn the_bytes_outlast_the_contents_of_their_file() {
        for len in [0, 1, CHUNK, 20 * CHUNK + 3] {
            let (file, contents) = numbered_file(len);
            let blob = Blob::read(file.path()).unwrap();
            std::fs::write(file.path(), b"short").unwrap();
            assert!(*blob == contents);
        }
    }

    #[test]
    fn a_slice_keeps_only_its_own_chunks() {
        let (file, contents) = numbered_file(5 * CHUNK);
        let whole = Blob::read(file.path()).unwrap();
        let Owner::File(part) = &whole.owner else { panic!("it is from a file") };
        let chunks = part.chunks.clone();
        let middle = whole.slice(CHUNK + 1..4 * CHUNK).unwrap();
        let inner = middle.slice(CHUNK..CHUNK + 9).unwrap();
        drop(whole);
        assert_eq!(*chunks.users.lock().unwrap(), [0, 1, 2, 1, 0]);
        drop(middle);
        assert_eq!(*chunks.users.lock().unwrap(), [0, 0, 1, 0, 0]);
        assert_eq!(*inner, contents[2 * CHUNK + 1..][..9]);
    }

    #[test]
    fn a_file_that_changes_while_it_is_read_is_an_error() {
        let changes: [fn(&File) -> io::Result<()>; 3] = [
            |file| file.set_len(CHUNK as u64),
            |file| file.set_len(3 * CHUNK as u64),
            |file| file.set_modified(SystemTime::UNIX_EPOCH),
        ];
        for change in changes {
            let (file, _) = numbered_file(2 * CHUNK);
            let before = file.as_file().metadata().unwrap();
            change(file.as_file()).unwrap();
            let error = read_unchanged(file.as_file(), &before).unwrap_err();
            assert_eq!(error.to_string(), "it changed while it was being read");
        }
    }
}
