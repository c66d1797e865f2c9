//! Writing a library and its header.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use rt_dialects::func;
use rt_ir::{Diagnostic, Module, Result};
use rt_lowering::llvm::{self, Objects};
use rt_lowering::{Gpu, Target};
use rt_runtime::library::Source;

use super::toolchain::Toolchain;
use crate::output::{Output, cannot_write, is_same_file};
use crate::scratch::Scratch;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Linkage {
    Shared,
    Static,
}

impl Linkage {
    /// What a file's name says it is: `model.so`, `libmodel.so.1` or `model.a`.
    pub fn of(path: &Path) -> Option<Linkage> {
        split_name(path).map(|(_, linkage)| linkage)
    }
}

/// The stem of a library's file name, and its kind.
fn split_name(path: &Path) -> Option<(String, Linkage)> {
    let name = path.file_name()?.to_string_lossy();
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_shared = name[unversioned.len()..].chars().next().is_none_or(|c| c == '.');
    let shared = unversioned.strip_suffix(".so").filter(|_| is_shared);
    let shared = shared.map(|stem| (stem.to_owned(), Linkage::Shared));
    shared.or_else(|| Some((name.strip_suffix(".a")?.to_owned(), Linkage::Static)))
}

/// A library that has been asked for.
pub struct Library {
    path: PathBuf,
    header: PathBuf,
    linkage: Linkage,
    name: String,
}

/// A library whose files can be written and whose compiler has been found.
pub struct Pending {
    library: Library,
    toolchain: Toolchain,
}

pub fn misuse(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("link::usage", message)
}

pub fn require_cpu(module: &Module) -> Result<()> {
    Gpu::of(module).map_or(Ok(()), |gpu| {
        Err(misuse(format!("`{}` is a GPU, and only rt-run drives one", gpu.name))
            .with_help("choose a CPU as the target"))
    })
}

impl Library {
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
            return Err(misuse(format!("names in C cannot start with `{name}_`"))
                .with_help("choose another start with --name, of letters, digits and `_`; `rt_` is the runtime's"));
        }
        Ok(Library { path: path.into(), header, linkage, name })
    }

    /// Finds, before the long work, what would stop the library of `module` from being written.
    pub fn prepare(self, module: &Module, compiler: Option<&str>) -> Result<Pending> {
        require_cpu(module)?;
        func::main(module)?;
        let toolchain = Toolchain::find(&Target::of(module)?, compiler)?;
        // They are not held open, since an interrupted compilation would leave them behind.
        self.stage_files()?;
        Ok(Pending { library: self, toolchain })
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

impl Pending {
    /// Compiles `module`, which is at the vector stage.
    pub fn compile(
        &self,
        module: &Module,
        options: llvm::Options,
    ) -> Result<Objects, Vec<Diagnostic>> {
        llvm::compile_objects(module, &self.library.name, options)
    }

    /// Neither file takes its place until both have been written.
    pub fn link(self, objects: &Objects) -> Result<()> {
        let Objects { files, entry, target, manifest, .. } = objects;
        let source = Source {
            name: &self.library.name,
            entry,
            target: target.name,
            architecture: target.architecture(),
            features: &target.features().collect::<Vec<_>>(),
            manifest,
        };
        let no_scratch =
            |error| cannot_write(&format!("to `{}`", std::env::temp_dir().display()), &error);
        let folder = Scratch::new("rt-compile-").map_err(no_scratch)?;
        let kernels = write_parts(folder.path(), &source, files).map_err(no_scratch)?;
        let built = self.toolchain.build(folder.path(), self.library.linkage, &kernels)?;

        let (mut file, mut header) = self.library.stage_files()?;
        file.write(|out| io::copy(&mut File::open(built)?, out).map(drop))?;
        header.write(|out| out.write_all(source.header().as_bytes()))?;
        file.finish().and_then(|()| header.finish())
    }
}

/// Gives the names of the object files.
fn write_parts(folder: &Path, source: &Source, objects: &[Vec<u8>]) -> io::Result<Vec<String>> {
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
