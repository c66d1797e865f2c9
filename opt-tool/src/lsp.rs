//! `rt-lsp`: a language server for MLIR text.
//!
//! The server keeps only the documents' text. Each answer comes from a fresh analysis in a
//! [child process](isolate), since types and attributes are interned for the life of a process, and
//! an editor makes new ones with every key.

mod actions;
mod analysis;
mod completion;
mod diagnostics;
mod document;
mod hover;
#[expect(unsafe_code, reason = "forks")]
mod isolate;
mod navigation;
mod outline;
mod requests;
mod server;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use rt_compiler::Toolkit;
use rt_ir::Diagnostic;

use self::analysis::Settings;
use crate::arguments;
use crate::report::{DiagnosticFlags, Format};
use crate::status::Stop;

/// Serve an editor, by the Language Server Protocol on standard input and output
#[derive(Debug, Parser)]
#[command(name = "rt-lsp", version)]
struct LspFlags {
    /// Add the dialects of a shared library
    #[arg(long, value_name = "FILE")]
    load_dialect_plugin: Vec<PathBuf>,
    /// Keep ops, types and attributes that rt does not define, as opaque ones
    #[arg(long)]
    allow_unregistered_dialect: bool,
    /// Accepted for editors that pass it; there is no other transport
    #[arg(long, hide = true)]
    stdio: bool,
}

/// Runs `rt-lsp` with the dialects of `toolkit`. The first argument is the tool's name. The process
/// forks, so no other thread of it may be using rt.
pub fn lsp_main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    arguments::with_flags(LspFlags::command(), toolkit, arguments, |flags: LspFlags, _| {
        serve(toolkit.clone(), &flags).unwrap_or_else(|error| {
            DiagnosticFlags::plain(Format::Human).show(&error, None);
            Stop::Refused.into()
        })
    })
}

fn serve(mut toolkit: Toolkit, flags: &LspFlags) -> rt_ir::Result<ExitCode> {
    for path in &flags.load_dialect_plugin {
        toolkit.load_plugin(path)?;
    }
    let settings = Settings {
        dialects: toolkit.dialects,
        allow_unregistered: flags.allow_unregistered_dialect,
    };
    server::run(settings).map_err(|error| {
        Diagnostic::error("file::read", format!("cannot talk to the editor: {error}"))
            .with_help("rt-lsp is started by an editor, and speaks the Language Server Protocol")
    })
}
