//! Loading a shared library as a [`Program`]. The structs are those of `core/library.h`.

use std::ffi::{CStr, OsString, c_char};
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{env, fmt, slice};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::DESCRIPTION_SYMBOL;
use crate::abi::{self, Entry};
use crate::{Blob, DType, Extent, Manifest, Port, Program, Signature, cpu_has};

/// Why a library gave no program.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum LoadError {
    /// The file cannot be read, or is not a library from a version of rt that this one knows.
    File(String),
    /// The code is for another architecture, or needs instructions that this CPU lacks.
    Cpu(String),
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (LoadError::File(message) | LoadError::Cpu(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for LoadError {}

/// The model in a shared library that `rt-compile` wrote. This needs no LLVM.
///
/// # Safety
/// A library is machine code, and loading one may run any of it. It must be one that you trust.
pub unsafe fn load(path: &Path) -> Result<Program, LoadError> {
    let refuse = |why: &dyn fmt::Display| {
        LoadError::File(format!("cannot load `{}`: {why}", path.display()))
    };
    let file = File::open(path).map_err(|error| refuse(&error))?;
    let metadata = file.metadata().map_err(|error| refuse(&error))?;
    let architecture = architecture_of(file, metadata.len()).map_err(|why| refuse(&why))?;
    if architecture != env::consts::ARCH {
        let here = env::consts::ARCH;
        let message = format!("code for {architecture} cannot run here: this CPU is {here}");
        return Err(LoadError::Cpu(message));
    }
    let path = std::path::absolute(path).map_err(|error| refuse(&error))?;
    let spelling = spelt_for(metadata.ino(), &path);
    // SAFETY: the caller trusts the library.
    let library = unsafe { Library::open(Some(&spelling), RTLD_NOW | RTLD_LOCAL) };
    let library = library.map_err(|error| {
        refuse(&error.to_string().replace(&format!("{}: ", spelling.display()), ""))
    })?;
    // SAFETY: in every version, this symbol holds the address of a struct that starts with one.
    let (description, version) = unsafe {
        let symbol = library.get::<*const *const Description>(DESCRIPTION_SYMBOL.as_bytes());
        let description = **symbol.map_err(|_| refuse(&"rt-compile did not write it"))?;
        (description, *description.cast::<u32>())
    };
    if version != abi::VERSION {
        let known = abi::VERSION;
        return Err(refuse(&format!(
            "it has ABI version {version}, not {known}; compile it again"
        )));
    }
    // SAFETY: this version has this layout, and it lasts while the library is loaded.
    let description = unsafe { &*description };
    description.check_cpu()?;
    let manifest = description.manifest().map_err(|why| refuse(&why))?;
    // SAFETY: the compiler made the entry and its description together.
    Ok(unsafe { Program::new(description.entry, manifest, Box::new(library)) })
}

/// Reads the ELF header. The system's loader calls a foreign library missing, and crashes on one
/// that is cut short.
fn architecture_of(mut file: File, length: u64) -> Result<&'static str, &'static str> {
    const LITTLE_ENDIAN_ELF_64: &[u8] = b"\x7fELF\x02\x01";
    let mut header = [0; 64];
    if file.read_exact(&mut header).is_err() || !header.starts_with(LITTLE_ENDIAN_ELF_64) {
        return Err("it is not a 64-bit shared library");
    }
    let field = |offset: usize, size: usize| {
        header[offset..][..size].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    // Linkers put the table of sections last.
    let (machine, table, entry_size, entries) =
        (field(18, 2), field(40, 8), field(58, 2), field(60, 2));
    if table.saturating_add(entry_size * entries) > length {
        return Err("it is cut short");
    }
    match machine {
        62 => Ok("x86_64"),
        183 => Ok("aarch64"),
        _ => Err("rt-compile did not write it"),
    }
}

/// The absolute `path`, spelt in a way of this `inode`'s own. For a spelling that it has loaded,
/// the system's loader gives the old library even if another file has taken its place.
fn spelt_for(inode: u64, path: &Path) -> OsString {
    let bit = |position| if inode >> position & 1 == 1 { "/." } else { "//." };
    let mut spelling = OsString::from_iter((0..u64::BITS).map(bit).map(OsString::from));
    spelling.push(path);
    spelling
}

#[repr(C)]
struct Description {
    version: u32,
    target: Text,
    inputs: Array<RawPort>,
    outputs: Array<RawPort>,
    entry: Entry,
    features: Array<Text>,
    failures: Array<Text>,
    /// The offset and length of each.
    weights: Array<[usize; 2]>,
    weight_data: *const u8,
    weight_bytes: usize,
}

#[repr(C)]
struct RawPort {
    name: Text,
    dtype: u32,
    shape: Array<i64>,
    axis_names: *const Text,
}

/// A count and an address. Like [`Text`], it is only ever seen inside a loaded library.
#[repr(C)]
struct Array<T>(usize, *const T);

/// A string, or null.
#[repr(transparent)]
struct Text(*const c_char);

impl Description {
    fn check_cpu(&self) -> Result<(), LoadError> {
        let features = self.features.items().iter().filter_map(Text::read);
        let missing: Vec<_> = features.filter(|feature| !cpu_has(feature)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (target, missing) = (self.target.read().unwrap_or_default(), missing.join(", "));
        Err(LoadError::Cpu(format!(
            "code for `{target}` cannot run here: this CPU lacks {missing}"
        )))
    }

    /// The weights are copied, which puts them on huge pages.
    fn manifest(&self) -> Result<Manifest, &'static str> {
        let ports = |ports: &Array<RawPort>| -> Result<Vec<_>, _> {
            ports.items().iter().map(|port| port.read().ok_or("it is damaged")).collect()
        };
        let data = Array(self.weight_bytes, self.weight_data);
        let weight = |&[offset, length]: &[usize; 2]| {
            let source = data.items().get(offset..).and_then(|rest| rest.get(..length));
            let source = source.ok_or("it is damaged")?;
            Blob::try_filled(length, |bytes| bytes.copy_from_slice(source)).ok_or("out of memory")
        };
        Ok(Manifest {
            signature: Signature { inputs: ports(&self.inputs)?, outputs: ports(&self.outputs)? },
            weights: self.weights.items().iter().map(weight).collect::<Result<_, _>>()?,
            failures: self.failures.items().iter().filter_map(Text::read).collect(),
            kernels: Vec::new(),
        })
    }
}

impl RawPort {
    fn read(&self) -> Option<Port> {
        let dtype = DType::ALL.iter().copied().find(|dtype| dtype.code() == self.dtype)?;
        let names = Array(self.shape.0, self.axis_names);
        let extent = |(&size, name): (&i64, &Text)| match usize::try_from(size) {
            Ok(size) => Extent::Fixed(size),
            Err(_) => name.read().map_or(Extent::Unknown, Extent::Named),
        };
        let shape = self.shape.items().iter().zip(names.items()).map(extent).collect();
        Some(Port { name: self.name.read()?, dtype, shape: Some(shape) })
    }
}

impl<T> Array<T> {
    fn items(&self) -> &[T] {
        // SAFETY: the library holds this many items there, and an empty array may be null.
        if self.0 == 0 { &[] } else { unsafe { slice::from_raw_parts(self.1, self.0) } }
    }
}

impl Text {
    fn read(&self) -> Option<String> {
        // SAFETY: the library holds a C string there.
        (!self.0.is_null())
            .then(|| unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}
