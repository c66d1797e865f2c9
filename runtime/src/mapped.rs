//! Files as blobs.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::Blob;

impl Blob {
    /// The contents of the file at `path`, mapped if it is a plain file. It must not be changed
    /// in place while the blob or any part of it lives.
    #[expect(unsafe_code, reason = "mapping a file is how weights are read without a copy")]
    pub fn map(path: &Path) -> io::Result<Blob> {
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            return Ok(Blob::new(bytes));
        }
        // SAFETY: the mapping is read-only, and the caller is told that the file must stay as it
        // is. No program can stop another from breaking that.
        Ok(Blob::new(unsafe { memmap2::Mmap::map(&file) }?))
    }
}
