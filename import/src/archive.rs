//! Reading the members of a zip archive, within limits.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use rt_runtime::Blob;
use zip::read::{ArchiveOffset, Config};
use zip::result::ZipError;
use zip::{CompressionMethod, ZipArchive};

use crate::file::Shared;
use crate::refusal::{Reason, Refusal, Result};

/// A member may expand to this many bytes, plus `MAX_EXPANSION` times the archive. Frameworks do not
/// compress, and trained weights hardly shrink if someone else does.
const MAX_FREE_BYTES: u64 = 1 << 28;
const MAX_EXPANSION: u64 = 16;

pub struct Archive<'a> {
    name: &'a str,
    file: Blob,
    zip: ZipArchive<Cursor<Shared>>,
}

impl<'a> Archive<'a> {
    /// Messages call the archive `name`.
    pub fn open(name: &'a str, file: Blob) -> Result<Self> {
        const DIRECTORY_END: &[u8] = b"PK\x05\x06";

        let has_end = file.windows(4).rev().take(1 << 17).any(|bytes| bytes == DIRECTORY_END);
        // Otherwise the reader searches for the archive's start, and may find that of one inside it.
        let config = Config { archive_offset: ArchiveOffset::Known(0) };
        match ZipArchive::with_config(config, Cursor::new(Shared(file.clone()))) {
            Ok(zip) => Ok(Self { name, file, zip }),
            Err(error) if has_end => Err(damaged(name, error)),
            Err(_) => Err(cut_short(name, "it ends before the archive's directory")),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.zip.file_names().flatten()
    }

    /// The bytes of `member`, if there is one. Those that are not compressed are not copied.
    pub fn member(&mut self, member: &str) -> Result<Option<Blob>> {
        let name = self.name;
        let reader = match self.zip.by_name(member) {
            Ok(reader) => reader,
            Err(ZipError::FileNotFound) => return Ok(None),
            Err(other) => return Err(damaged(name, other)),
        };
        let size = reader.size();
        if size > MAX_FREE_BYTES + MAX_EXPANSION * self.file.len() as u64 {
            let message = format!("in {name}, {member} would expand to {size} bytes");
            return Err(Refusal::new(Reason::Malformed, message)
                .help("if it is that large, pack the archive again without compression"));
        }
        let start =
            reader.data_start().filter(|_| reader.compression() == CompressionMethod::Stored);
        let stored =
            start.and_then(|start| self.file.slice(start as usize..(start + size) as usize));

        // Reading a member to its end also checks its CRC.
        let (mut reader, mut bytes) = (reader.take(size + 1), Vec::new());
        let read = match stored {
            Some(_) => io::copy(&mut reader, &mut io::sink()),
            None => io::copy(&mut reader, &mut bytes),
        };
        if read.map_err(|error| damaged(name, format!("in {member}: {error}")))? > size {
            return Err(damaged(name, format!("{member} is longer than the archive says")));
        }
        Ok(Some(stored.unwrap_or_else(|| Blob::new(bytes))))
    }
}

pub fn damaged(file: &str, evidence: impl std::fmt::Display) -> Refusal {
    Refusal::new(Reason::Malformed, format!("{file} is damaged: {evidence}"))
}

pub fn cut_short(file: &str, evidence: &str) -> Refusal {
    Refusal::new(Reason::CutShort, format!("{file} is cut short: {evidence}"))
        .help("a download or a copy stopped early; get the file again")
}
