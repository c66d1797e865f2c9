//! The file in which `perf` looks for the names of generated code.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use inkwell::memory_buffer::MemoryBuffer;

use super::entry;
use super::jit::Jit;

/// A function in an object file.
struct Symbol {
    name: String,
    offset: u64,
    size: u64,
}

/// Adds the functions of `objects`, which `jit` has linked, to this process's map.
pub(super) fn write(jit: &Jit, objects: &[Vec<u8>]) -> Result<(), String> {
    let mut map = String::new();
    for object in objects {
        let symbols = functions(object)?;
        // A task is local to its file, so it is placed by a function of the same section.
        let Some(anchor) = symbols.iter().find(|it| !it.name.starts_with("task.")) else {
            continue;
        };
        let start = jit.address(&anchor.name)?.addr() as u64 - anchor.offset;
        for Symbol { name, offset, size } in symbols {
            map += &format!("{:x} {size:x} {name}\n", start + offset);
        }
    }
    // `perf` looks nowhere else. Anyone can write there, so a link is not followed.
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let mut options = OpenOptions::new();
    options.append(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    let written = options.open(&path).and_then(|mut file| file.write_all(map.as_bytes()));
    written.map_err(|error| format!("cannot write `{path}`: {error}"))
}

fn functions(object: &[u8]) -> Result<Vec<Symbol>, String> {
    // inkwell takes a buffer to end in a zero.
    let terminated = [object, &[0]].concat();
    let buffer = MemoryBuffer::create_from_memory_range(&terminated, "kernels");
    let file = buffer.create_binary_file(None).map_err(|error| error.to_string())?;
    let mut found = Vec::new();
    let Some(mut symbols) = file.get_symbols() else { return Ok(found) };
    while let Some(symbol) = symbols.next_symbol() {
        let name = symbol.get_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_ours = name.starts_with("rt.") || name.starts_with("task.") || name == entry::SYMBOL;
        if is_ours && symbol.get_size() > 0 {
            found.push(Symbol { name, offset: symbol.get_address(), size: symbol.get_size() });
        }
    }
    Ok(found)
}
