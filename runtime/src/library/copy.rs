//! A private copy of a library's file, for the system's loader to map.
//!
//! The loader maps the file that it is given, so code that was loaded from the library's own file
//! would change or crash when that is written again.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{FallocateFlags, MemfdFlags, fallocate, memfd_create};

use crate::Blob;

/// How much is copied before its source is freed.
const STEP_BYTES: usize = 8 << 20;

/// A file in memory.
pub struct PrivateCopy(File);

impl PrivateCopy {
    pub fn of(mut contents: Blob) -> io::Result<PrivateCopy> {
        let mut file = File::from(memfd_create("rt-library", MemfdFlags::CLOEXEC)?);
        while !contents.is_empty() {
            let written = contents.len().min(STEP_BYTES);
            file.write_all(&contents[..written])?;
            contents = contents.slice(written..contents.len()).expect("it is within the bytes");
        }
        Ok(PrivateCopy(file))
    }

    /// A path to it, spelt as no earlier one was. The loader knows a library by its spelling, and
    /// would give an old one that had the same descriptor and could not be unloaded.
    pub fn fresh_path(&self) -> PathBuf {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let bit = |position| if number >> position & 1 == 1 { "/." } else { "//." };
        let spelling: String = (0..u64::BITS).map(bit).collect();
        format!("{spelling}/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }

    /// Where in the file the loaded byte at `address` comes from.
    pub fn offset_of(address: usize) -> Option<u64> {
        let mappings = fs::read("/proc/self/maps").ok()?;
        String::from_utf8_lossy(&mappings).lines().find_map(|line| {
            // A line starts with `start-end permissions offset`, in hexadecimal.
            let mut fields = line.split(' ');
            let number = |text: &str| u64::from_str_radix(text, 16).ok();
            let (start, end) = fields.next()?.split_once('-')?;
            let (range, offset) = (number(start)?..number(end)?, number(fields.nth(1)?)?);
            if range.contains(&(address as u64)) {
                Some(offset + address as u64 - range.start)
            } else {
                None
            }
        })
    }

    /// Frees `len` bytes at `offset`, which then read as zeros.
    pub fn discard(&self, offset: u64, len: usize) {
        // If the system refuses, they only take up memory.
        let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        _ = fallocate(&self.0, punch, offset, len as u64);
    }
}
