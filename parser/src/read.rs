//! Reading a file that has a limit on its size.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use rt_ir::{Diagnostic, Result, Source};

use crate::decode;

/// The most that MLIR text may have, since a span counts its bytes in 32 bits.
pub const MAX_TEXT_BYTES: u64 = u32::MAX as u64;

/// The text of the file at `path`, unless it has more than `max_bytes`.
pub fn read_text(path: &Path, max_bytes: u64) -> Result<Source> {
    decode(&path.display().to_string(), &read_bytes(path, max_bytes)?)
}

/// The bytes of the file at `path`. One with more than `max_bytes` is refused unread.
pub fn read_bytes(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let name = path.display().to_string();
    let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
    // A pipe or a device has the length 0.
    let length = file.metadata().map_err(|error| unreadable(&name, &error))?.len();
    if length > max_bytes {
        return Err(too_large(&name, max_bytes));
    }
    read_into(Vec::with_capacity(length as usize), &name, file, max_bytes)
}

/// The bytes of `stream`, which is called `name`. It is refused once it has given over `max_bytes`.
pub fn read_stream(name: &str, stream: impl Read, max_bytes: u64) -> Result<Vec<u8>> {
    read_into(Vec::new(), name, stream, max_bytes)
}

fn read_into(mut bytes: Vec<u8>, name: &str, stream: impl Read, max_bytes: u64) -> Result<Vec<u8>> {
    stream.take(max_bytes + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name, &error))?;
    if bytes.len() as u64 > max_bytes {
        return Err(too_large(name, max_bytes));
    }
    Ok(bytes)
}

fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error("file::read", format!("cannot read `{name}`: {error}"))
}

pub(crate) fn too_large(name: &str, max_bytes: u64) -> Diagnostic {
    let mebibytes = max_bytes.div_ceil(1 << 20);
    let message = format!("`{name}` is too large: the limit for its kind is {mebibytes} MiB");
    let error = Diagnostic::error("parse::limit", message);
    if max_bytes == MAX_TEXT_BYTES {
        return error.with_help("write it with --weights-file to keep the weights apart");
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_reach_its_limit_but_not_pass_it() {
        assert_eq!(read_stream("four", &b"abcd"[..], 4).unwrap(), b"abcd");
        assert_eq!(read_stream("endless", io::repeat(0), 4).unwrap_err().code(), "parse::limit");
    }
}
