//! The target's C compiler, which compiles the runtime and links it to the kernels.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rt_ir::Advice;
use rt_ir::Fix;
use rt_ir::{Diagnostic, Result};
use rt_lowering::Cpu;
use rt_runtime::library::Source;

use super::Library;
use super::linkage::Linkage;

/// A linker that lacks one library may name every symbol in it.
const MAX_QUOTED_LINES: usize = 12;

pub struct Toolchain {
    program: PathBuf,
    flags: Vec<String>,
}

impl Toolchain {
    /// `command` is a program and its flags, separated by spaces.
    pub fn find(target: &Cpu, command: Option<&str>) -> Result<Toolchain> {
        let architecture = target.architecture();
        let (usual, package) = if architecture == env::consts::ARCH {
            ("cc".into(), "gcc".into())
        } else {
            (
                format!("{architecture}-linux-gnu-gcc"),
                format!("gcc-{}-linux-gnu", architecture.replace('_', "-")),
            )
        };
        let mut words = command.unwrap_or_default().split_whitespace();
        let mut program = PathBuf::from(words.next().unwrap_or(&usual));
        // The compiler runs in another folder.
        if program.components().count() > 1 {
            program = std::path::absolute(&program).unwrap_or(program);
        }
        let toolchain = Toolchain { program, flags: words.map(str::to_owned).collect() };
        run(toolchain.compiler().arg("--version")).map(|_| toolchain).map_err(|error| {
            let before = format!(
                "a library needs a C compiler for {architecture}: install one (Debian's is \
                 {package}), or name it with "
            );
            error.with_help(Advice::new(before, Fix::ChooseCCompiler, ""))
        })
    }

    /// Makes a library of the `kernels` and the [`Source`] in `folder`, and gives its path. No
    /// tool is told where the folder is, so none can record it.
    pub fn build(
        &self,
        folder: &Path,
        library: &Library,
        kernels: &[String],
        loads_driver: bool,
    ) -> Result<PathBuf> {
        let compile = |flags: &[&str]| {
            let mut command = self.compiler();
            command.current_dir(folder).args(["-std=c11", "-O2", "-fPIC", "-pthread"]);
            // The compiler's own temporary files then go with the folder.
            command.env("TMPDIR", ".");
            command.arg(Source::MAIN).args(flags);
            command
        };
        match library.linkage {
            Linkage::Shared => {
                let mut command = compile(&["-DRT_SHARED", "-shared", "-o", "library"]);
                // `-Wl` would split a name at its commas.
                command.args(["-Xlinker", "-soname", "-Xlinker"]).args(library.path.file_name());
                command.args(kernels).args(&library.dependencies);
                // Before glibc 2.34, `dlopen` is not in libc.
                if loads_driver {
                    command.arg("-ldl");
                }
                run(command.args(["-lm", "-static-libgcc", "-Wl,-z,defs"]))?;
            }
            Linkage::Static => {
                run(&mut compile(&["-c", "-o", "model.o"]))?;
                let mut archiver = Command::new(run(self.compiler().arg("-print-prog-name=ar"))?);
                // `D` leaves out times and owners.
                run(archiver
                    .current_dir(folder)
                    .args(["rcsD", "library", "model.o"])
                    .args(kernels))?;
            }
        }
        Ok(folder.join("library"))
    }

    /// The triple that it compiles for.
    pub fn machine(&self) -> Result<String> {
        run(self.compiler().arg("-dumpmachine"))
    }

    fn compiler(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags);
        command
    }
}

/// Gives what `command` prints.
fn run(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        Diagnostic::error("link::toolchain", format!("cannot run `{name}`: {error}"))
    })?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let heading = format!("`{name}` failed with {}", output.status);
    let lines: Vec<_> =
        [heading.as_str()].into_iter().chain(said.lines().take(MAX_QUOTED_LINES)).collect();
    Err(Diagnostic::error("link::toolchain", lines.join("\n")))
}
