//! Loading a shared library as a [`Program`]. The structs are those of `core/library.h`.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::{env, fmt, slice};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::DESCRIPTION_SYMBOL;
use super::copy::PrivateCopy;
use crate::abi::{self, Entry};
use crate::state::Update;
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

/// The model in a shared library that `rt-compile` wrote. This needs no LLVM, and the program does
/// not depend on the file once it has been loaded.
///
/// # Safety
/// A library is machine code, and loading one may run any of it. It must be one that you trust.
pub unsafe fn load(path: &Path) -> Result<Program, LoadError> {
    let refuse = |why: &dyn fmt::Display| {
        LoadError::File(format!("cannot load `{}`: {why}", path.display()))
    };
    let contents = Blob::read(path).map_err(|error| refuse(&error))?;
    let architecture = architecture_of(&contents).map_err(|why| refuse(&why))?;
    if architecture != env::consts::ARCH {
        let here = env::consts::ARCH;
        let message = format!("code for {architecture} cannot run here: this CPU is {here}");
        return Err(LoadError::Cpu(message));
    }
    let copy = PrivateCopy::of(contents).map_err(|error| refuse(&error))?;
    let spelling = copy.fresh_path();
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
    if !(abi::OLDEST_VERSION..=abi::VERSION).contains(&version) {
        let known = abi::VERSION;
        return Err(refuse(&format!(
            "it has ABI version {version}, not {known}; compile it again"
        )));
    }
    // SAFETY: this version has this layout, and it lasts while the library is loaded.
    let (description, step) = unsafe {
        let has_step = version >= FIRST_VERSION_WITH_STATES;
        (&*description, if has_step { Some(&*description.add(1).cast::<Step>()) } else { None })
    };
    description.check_cpu()?;
    let mut manifest = description.manifest(step, &copy).map_err(|why| refuse(&why))?;
    if let Some(step) = step.filter(|_| version >= FIRST_VERSION_WITH_DEVICES) {
        // SAFETY: in these versions the next field is a C string, or null.
        manifest.device_program = unsafe {
            let text = *std::ptr::from_ref(step).add(1).cast::<*const c_char>();
            (!text.is_null()).then(|| CStr::from_ptr(text).into())
        };
    }
    // SAFETY: the compiler made the entry and its description together.
    Ok(unsafe { Program::new(description.entry, manifest, Box::new(library)) })
}

/// Reads the ELF header. The system's loader calls a foreign library missing, and crashes on one
/// that is cut short.
fn architecture_of(bytes: &[u8]) -> Result<&'static str, &'static str> {
    const LITTLE_ENDIAN_ELF_64: &[u8] = b"\x7fELF\x02\x01";
    let Some(header) = bytes.get(..64).filter(|it| it.starts_with(LITTLE_ENDIAN_ELF_64)) else {
        return Err("it is not a 64-bit shared library");
    };
    let field = |offset: usize, size: usize| {
        header[offset..][..size].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    };
    // Linkers put the table of sections last.
    let (machine, table, entry_size, entries) =
        (field(18, 2), field(40, 8), field(58, 2), field(60, 2));
    if table.saturating_add(entry_size * entries) > bytes.len() as u64 {
        return Err("it is cut short");
    }
    match machine {
        62 => Ok("x86_64"),
        183 => Ok("aarch64"),
        _ => Err("rt-compile did not write it"),
    }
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

const FIRST_VERSION_WITH_STATES: u32 = 3;
const FIRST_VERSION_WITH_DEVICES: u32 = 4;

/// The fields that follow those of [`Description`].
#[repr(C)]
struct Step {
    states: Array<RawUpdate>,
    _target: Text,
    inputs: Array<RawPort>,
    outputs: Array<RawPort>,
}

#[repr(C)]
struct RawUpdate {
    kind: u32,
    axis: usize,
    group: usize,
}

impl RawUpdate {
    fn read(&self) -> Update {
        match self.kind {
            0 => Update::Replace,
            1 => Update::Keep,
            2 => Update::Append { axis: self.axis, group: self.group },
            _ => Update::Overwrite { axis: self.axis },
        }
    }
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

    /// The weights are moved out of `copy`, which puts them on huge pages.
    fn manifest(&self, step: Option<&Step>, copy: &PrivateCopy) -> Result<Manifest, &'static str> {
        let ports = |ports: &Array<RawPort>| -> Result<Vec<_>, _> {
            ports.items().iter().map(|port| port.read().ok_or("it is damaged")).collect()
        };
        let data = Array(self.weight_bytes, self.weight_data);
        let data_offset = PrivateCopy::offset_of(self.weight_data.addr());
        let weight = |&[offset, length]: &[usize; 2]| {
            let source = data.items().get(offset..).and_then(|rest| rest.get(..length));
            let source = source.ok_or("it is damaged")?;
            let moved = Blob::try_filled(length, |bytes| bytes.copy_from_slice(source));
            if let Some(data_offset) = data_offset {
                copy.discard(data_offset + offset as u64, length);
            }
            moved.ok_or("out of memory")
        };
        let (inputs, outputs, states) = match step {
            Some(step) => (&step.inputs, &step.outputs, step.states.items()),
            None => (&self.inputs, &self.outputs, &[][..]),
        };
        let states = states.iter().map(RawUpdate::read).collect();
        let weights = self.weights.items().iter().map(weight).collect::<Result<_, _>>()?;
        // What is left belongs to the code for other CPUs.
        if let Some(data_offset) = data_offset {
            copy.discard(data_offset, self.weight_bytes);
        }
        Ok(Manifest {
            signature: Signature { inputs: ports(inputs)?, outputs: ports(outputs)?, states },
            weights,
            failures: self.failures.items().iter().filter_map(Text::read).collect(),
            ..Manifest::default()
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
        if self.0.is_null() {
            return None;
        }
        // SAFETY: the library holds a C string there.
        Some(unsafe { CStr::from_ptr(self.0) }.to_string_lossy().into_owned())
    }
}
