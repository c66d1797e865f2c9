//! Writing a library and its header.

mod linkage;
mod toolchain;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rt_ir::{Diagnostic, Result};
use rt_llvm::Objects;
use rt_lowering::{Cpu, Target};
use rt_runtime::library::{Source, Variant};

pub use self::linkage::Linkage;
use self::linkage::split_name;
use self::toolchain::Toolchain;
use crate::files::{Output, Scratch, cannot_write, is_same_file};

/// A standalone library to be written, with its C header.
#[derive(Clone, Debug)]
pub struct Library {
    path: PathBuf,
    header: PathBuf,
    linkage: Linkage,
    name: String,
    c_compiler: Option<String>,
    targets: Vec<Target>,
    dependencies: Vec<PathBuf>,
    debug_text: Option<PathBuf>,
}

/// Links a library whose files can be written and whose C compiler has been found.
pub(crate) struct Linker<'a> {
    library: &'a Library,
    toolchain: Toolchain,
}

fn misuse(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("link::usage", message)
}

impl Library {
    /// The library at `path`, which ends in `.so` or `.a`. See [`Library::new`] for `name`.
    pub fn at(path: impl AsRef<Path>, name: Option<&str>) -> Result<Library> {
        let path = path.as_ref();
        let linkage =
            Linkage::of(path).ok_or_else(|| misuse("a library's name ends in .so or .a"))?;
        Library::new(path, linkage, name, None)
    }

    /// The names in its C API start with `name`, or else with the stem of `path`. The `header` lies
    /// beside it by default.
    pub fn new(
        path: &Path,
        linkage: Linkage,
        name: Option<&str>,
        header: Option<&Path>,
    ) -> Result<Library> {
        let Some(plain_stem) = path.file_stem().filter(|_| path != "-") else {
            return Err(misuse("a library needs a file").with_help("add -o model.so"));
        };
        let stem = split_name(path).map_or(plain_stem.to_string_lossy().into(), |(stem, _)| stem);
        let header =
            header.map_or_else(|| path.with_file_name(format!("{stem}.h")), Path::to_owned);
        if is_same_file(&header, path) {
            return Err(misuse("the library and its header need a file each"));
        }
        let name = name.map_or_else(|| identifier(&stem), str::to_owned);
        // The runtime's own names start with `rt_`.
        if name != identifier(&name) || format!("{name}_").starts_with("rt_") {
            return Err(misuse(format!("names in C cannot start with `{name}_`")).with_help(
                "choose another name, of letters, digits and `_`; `rt_` is the runtime's",
            ));
        }
        Ok(Library {
            path: path.into(),
            header,
            linkage,
            name,
            c_compiler: None,
            targets: Vec::new(),
            dependencies: Vec::new(),
            debug_text: None,
        })
    }

    /// Uses `command`, a program and its flags, in place of the usual C compiler for the target.
    pub fn with_c_compiler(self, command: Option<&str>) -> Library {
        Library { c_compiler: command.map(str::to_owned), ..self }
    }

    /// Gives it code for each of these CPUs, in place of the model's own target. When it is loaded,
    /// it picks the one with the most extensions that runs there.
    pub fn with_targets(self, targets: &[Target]) -> Library {
        let mut distinct = Vec::new();
        for target in targets {
            if !distinct.contains(target) {
                distinct.push(target.clone());
            }
        }
        Library { targets: distinct, ..self }
    }

    /// Links a shared library with these libraries or object files, which have its C kernels. The
    /// program that links a static one must give those itself.
    pub fn with_dependencies(self, paths: &[PathBuf]) -> Library {
        // The linker runs in another folder.
        let absolute = |path: &PathBuf| std::path::absolute(path).unwrap_or_else(|_| path.clone());
        Library { dependencies: paths.iter().map(absolute).collect(), ..self }
    }

    /// Writes the vector stage to `path`, and gives the code line tables that point into it.
    pub fn with_debug_text(self, path: Option<&Path>) -> Library {
        Library { debug_text: path.map(Path::to_owned), ..self }
    }

    pub(crate) fn debug_text(&self) -> Option<&Path> {
        self.debug_text.as_deref()
    }

    pub(crate) fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// What the names in its C API start with.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The least CPU of the architecture that the C compiler is for. It only has to drive a device.
    pub(crate) fn host_of_device(&self) -> Result<Cpu> {
        let machine = Toolchain::find(&Cpu::host(), self.c_compiler.as_deref())?.machine()?;
        let is_least = |cpu: &Cpu| cpu.name.replace('-', "_") == cpu.architecture();
        let found = Cpu::all().filter(is_least).find(|cpu| machine.starts_with(cpu.architecture()));
        found.ok_or_else(|| {
            misuse(format!("the C compiler is for {machine}, not x86-64 or aarch64"))
        })
    }

    /// Finds, before the long work, what would stop it from being written for `cpus`.
    pub(crate) fn linker(&self, cpus: &[Cpu]) -> Result<Linker<'_>> {
        let cpu = &cpus[0];
        if let Some(other) = cpus.iter().find(|other| other.architecture() != cpu.architecture()) {
            let message = format!("`{}` and `{}` cannot share a library", cpu.name, other.name);
            return Err(misuse(message).with_help("write a library for each architecture"));
        }
        if cpus.len() > 1 && self.debug_text.is_some() {
            return Err(misuse("line tables need a library for one target"));
        }
        let toolchain = Toolchain::find(cpu, self.c_compiler.as_deref())?;
        // They are not held open, since an interrupted compilation would leave them behind.
        self.stage_files()?;
        Ok(Linker { library: self, toolchain })
    }

    /// The library's file and its header's.
    fn stage_files(&self) -> Result<(Output, Output)> {
        let file = match self.linkage {
            Linkage::Shared => Output::create_executable(&self.path)?,
            Linkage::Static => Output::create(Some(&self.path))?,
        };
        Ok((file, Output::create(Some(&self.header))?))
    }
}

fn identifier(text: &str) -> String {
    let name = text.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("model_{name}") }
}

impl Linker<'_> {
    /// Neither file takes its place until both have been written.
    pub fn link(self, objects: &[Objects]) -> Result<()> {
        let variants = objects.iter().map(|it| Variant {
            entry: &it.entry,
            target: it.target.name,
            features: it.target.features().collect(),
            manifest: &it.manifest,
        });
        let architecture = objects[0].target.architecture();
        let source = Source::new(&self.library.name, architecture, variants.collect());
        let files: Vec<_> = objects.iter().flat_map(|it| &it.files).collect();
        let no_scratch =
            |error| cannot_write(&format!("to `{}`", std::env::temp_dir().display()), &error);
        let folder = Scratch::new("rt-compile-").map_err(no_scratch)?;
        let kernels = write_parts(folder.path(), &source, &files).map_err(no_scratch)?;
        let built =
            self.toolchain.build(folder.path(), self.library, &kernels, source.has_device())?;

        let (mut file, mut header) = self.library.stage_files()?;
        file.write(|out| io::copy(&mut File::open(built)?, out).map(drop))?;
        header.write(|out| out.write_all(source.header().as_bytes()))?;
        file.finish().and_then(|()| header.finish())
    }
}

/// Gives the names of the object files.
fn write_parts(folder: &Path, source: &Source, objects: &[&Vec<u8>]) -> io::Result<Vec<String>> {
    source.files().iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let mut weights = BufWriter::new(File::create(folder.join(Source::WEIGHTS))?);
    source.write_weights(&mut weights).and_then(|()| weights.flush())?;
    let write = |(number, object)| {
        let name = format!("kernels_{number}.o");
        fs::write(folder.join(&name), object).map(|()| name)
    };
    objects.iter().enumerate().map(write).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_gives_the_kind_the_prefix_and_the_header() {
        let read = |path: &str| {
            let linkage = Linkage::of(path.as_ref())?;
            let library = Library::new(path.as_ref(), linkage, None, None).ok()?;
            Some(format!("{linkage:?} {} {}", library.name, library.header.display()))
        };
        assert_eq!(read("out/res-net.v2.so").unwrap(), "Shared res_net_v2 out/res-net.v2.h");
        assert_eq!(read("libnet.so.1.2").unwrap(), "Shared libnet libnet.h");
        assert_eq!(read("3d.a").unwrap(), "Static model_3d 3d.h");
        assert_eq!([read("net.so1"), read("net.onnx"), read("rt.so")], [None, None, None]);
    }
}
