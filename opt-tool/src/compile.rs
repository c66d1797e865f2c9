//! `rt-compile`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, ValueEnum};
use rt_ir::{Diagnostic, Result};

use crate::arguments;
use crate::flags::CommonFlags;
use crate::session::Session;
use crate::status::Outcome;
use rt_compiler::Toolkit;
use rt_compiler::files::{Output, is_same_file};
use rt_compiler::{Extensions, Library, Linkage, Listener, Model};

/// Compiles a model to a library with a C header. The library needs only libc, libm and pthreads.
#[derive(Parser, Debug)]
#[command(name = "rt-compile", version, args_override_self = true, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 done, 1 the input was refused, 2 bad usage, 70 an internal error."
)]
struct CompileFlags {
    /// A model, or a .mlir file of any stage. `-` is standard input
    model: PathBuf,
    /// What to write, such as model.so or model.a. Text goes to standard output by default
    #[arg(short = 'o', value_name = "FILE", required_unless_present = "emit")]
    output_file: Option<PathBuf>,
    /// The kind of output [default: from the extension of FILE]
    #[arg(long, value_name = "KIND")]
    emit: Option<Emit>,
    /// What the names in the C API start with [default: the stem of FILE]
    #[arg(long, value_name = "IDENTIFIER")]
    name: Option<String>,
    /// Where to write the header [default: FILE, with the extension .h]
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// The target's C compiler, with any flags [default: cc, or such as aarch64-linux-gnu-gcc]
    #[arg(long, value_name = "COMMAND")]
    cc: Option<String>,
    /// The libraries or object files that have the model's C kernels, for a .so to be linked with
    #[arg(long, value_name = "FILE,...", value_delimiter = ',')]
    shared_libs: Vec<PathBuf>,
    /// Give a library line tables into the vector stage, which is written to FILE
    #[arg(short = 'g', value_name = "FILE")]
    debug_text: Option<PathBuf>,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Emit {
    /// A shared library (.so) and its header
    Shared,
    /// A static library (.a) and its header
    Static,
    /// The kernels as assembly code (.s)
    Asm,
    /// The kernels as LLVM IR (.ll)
    Llvm,
}

type Printer = fn(Model, &mut Extensions, &mut dyn Listener) -> rt_compiler::Result<String>;

/// Runs `rt-compile` with the dialects and passes of `toolkit`. The first argument is the tool's
/// name.
pub fn compile_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    arguments::with_flags(CompileFlags::command(), toolkit, arguments, |flags: CompileFlags, _| {
        Session::run(toolkit, &flags.common, |session| {
            match choose_output(&flags).map_err(|error| session.misused(error))? {
                Emit::Shared => write_library(session, &flags, Linkage::Shared),
                Emit::Static => write_library(session, &flags, Linkage::Static),
                Emit::Asm => write_text(session, &flags, Model::assembly),
                Emit::Llvm => write_text(session, &flags, Model::llvm_ir),
            }
        })
    })
}

fn choose_output(flags: &CompileFlags) -> Result<Emit> {
    let path = flags.output_file.as_deref().unwrap_or(Path::new("-"));
    if flags.header.as_deref().into_iter().chain([path]).any(|it| is_same_file(it, &flags.model)) {
        return Err(misuse("the output would replace the model"));
    }
    let implied = match (Linkage::of(path), path.extension().and_then(|it| it.to_str())) {
        (Some(Linkage::Shared), _) => Some(Emit::Shared),
        (Some(Linkage::Static), _) => Some(Emit::Static),
        (_, Some("s" | "S" | "asm")) => Some(Emit::Asm),
        (_, Some("ll")) => Some(Emit::Llvm),
        _ => None,
    };
    flags.emit.or(implied).ok_or_else(|| {
        misuse(format!("the name `{}` does not say what to write", path.display()))
            .with_help("end it in .so, .a, .s or .ll, or add --emit")
    })
}

fn write_library(session: &mut Session, flags: &CompileFlags, linkage: Linkage) -> Outcome {
    let path = flags.output_file.as_deref().unwrap_or(Path::new("-"));
    let library = Library::new(path, linkage, flags.name.as_deref(), flags.header.as_deref());
    let library =
        library.map_err(|error| session.misused(error))?.with_c_compiler(flags.cc.as_deref());
    let library = library
        .with_targets(&flags.common.model.targets)
        .with_dependencies(&flags.shared_libs)
        .with_debug_text(flags.debug_text.as_deref());
    session.protect(&flags.model, flags.debug_text.as_deref())?;
    let input = session.open_for_library(&flags.model)?;
    let model = session.load(input)?;
    session.check(rt_compiler::files::remove_on_signals())?;
    let written = model.write_library_with(&library, &mut session.extensions, &mut session.watcher);
    session.check(written)
}

fn write_text(session: &mut Session, flags: &CompileFlags, print: Printer) -> Outcome {
    if flags.name.is_some() || flags.header.is_some() || flags.cc.is_some() {
        return Err(session.misused(misuse("only a library has --name, --header or --cc")));
    }
    if flags.debug_text.is_some() || !flags.shared_libs.is_empty() {
        return Err(session.misused(misuse("only a library has -g or --shared-libs")));
    }
    let input = session.open(&flags.model)?;
    let model = session.load(input)?;
    let mut output = session.check(Output::create(flags.output_file.as_deref()))?;
    let text = print(model, &mut session.extensions, &mut session.watcher);
    let text = session.check(text)?;
    session.check(output.write(|out| out.write_all(text.as_bytes())))?;
    session.check(output.finish())
}

fn misuse(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error("link::usage", message)
}
