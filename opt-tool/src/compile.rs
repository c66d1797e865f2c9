//! `rt-compile`.

pub mod library;
mod toolchain;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, Parser, ValueEnum};
use rt_ir::{Diagnostic, Module, Result};
use rt_lowering::{Stage, llvm};

use self::library::{Library, Linkage};
use crate::flags::CommonFlags;
use crate::output::{Output, is_same_file};
use crate::progress::Progress;
use crate::session::{Outcome, Session};
use crate::{Toolkit, arguments, scratch};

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

type Printer = fn(&Module) -> Result<String, Vec<Diagnostic>>;

/// Runs `rt-compile` with the dialects and passes of `toolkit`. The first argument is the tool's
/// name.
pub fn compile_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    arguments::with_flags(CompileFlags::command(), arguments, |flags: CompileFlags, _| {
        Session::run(toolkit, &flags.common, |session| {
            match choose_output(&flags).map_err(|error| session.misused(&error))? {
                Emit::Shared => write_library(session, &flags, Linkage::Shared),
                Emit::Static => write_library(session, &flags, Linkage::Static),
                Emit::Asm => write_text(session, &flags, llvm::print_assembly),
                Emit::Llvm => write_text(session, &flags, llvm::print),
            }
        })
    })
}

fn choose_output(flags: &CompileFlags) -> Result<Emit> {
    let path = flags.output_file.as_deref().unwrap_or(Path::new("-"));
    if flags.header.as_deref().into_iter().chain([path]).any(|it| is_same_file(it, &flags.model)) {
        return Err(library::misuse("the output would replace the model"));
    }
    let implied = match (Linkage::of(path), path.extension().and_then(|it| it.to_str())) {
        (Some(Linkage::Shared), _) => Some(Emit::Shared),
        (Some(Linkage::Static), _) => Some(Emit::Static),
        (_, Some("s" | "S" | "asm")) => Some(Emit::Asm),
        (_, Some("ll")) => Some(Emit::Llvm),
        _ => None,
    };
    flags.emit.or(implied).ok_or_else(|| {
        library::misuse(format!("the name `{}` does not say what to write", path.display()))
            .with_help("end it in .so, .a, .s or .ll, or add --emit")
    })
}

fn write_library(session: &mut Session, flags: &CompileFlags, linkage: Linkage) -> Outcome {
    let path = flags.output_file.as_deref().unwrap_or(Path::new("-"));
    let library = Library::new(path, linkage, flags.name.as_deref(), flags.header.as_deref());
    let library = library.map_err(|error| session.misused(&error))?;
    let mut module = load(session, flags)?;
    let pending = session.check(library.prepare(&module, flags.cc.as_deref()))?;
    session.lower(&mut module, Stage::Vector)?;
    session.check_accesses(&mut module)?;
    let objects = session.timed("LLVM", |_| {
        Progress::generating_code(Default::default(), |options| pending.compile(&module, options))
    });
    let objects = objects.map_err(|errors| session.refuse(errors))?;
    let linked = session.timed("Linking", |_| {
        let _progress = Progress::start("linking");
        scratch::remove_on_signals()?;
        pending.link(&objects)
    });
    session.check(linked)
}

fn write_text(session: &mut Session, flags: &CompileFlags, print: Printer) -> Outcome {
    if flags.name.is_some() || flags.header.is_some() || flags.cc.is_some() {
        return Err(
            session.misused(&library::misuse("only a library has --name, --header or --cc"))
        );
    }
    let mut module = load(session, flags)?;
    session.check(library::require_cpu(&module))?;
    let mut output = session.check(Output::create(flags.output_file.as_deref()))?;
    session.lower(&mut module, Stage::Vector)?;
    session.check_accesses(&mut module)?;
    let text = session.timed("LLVM", |_| {
        let _progress = Progress::start("generating code");
        print(&module)
    });
    let text = text.map_err(|errors| session.refuse(errors))?;
    session.check(output.write(|out| out.write_all(text.as_bytes())).and_then(|()| output.finish()))
}

fn load(session: &mut Session, flags: &CompileFlags) -> Outcome<Module> {
    let request = session.open(&flags.model)?;
    session.load(request)
}
