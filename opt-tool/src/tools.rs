//! All the tools in one program.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Command;

use crate::{compile_main, lsp_main, opt_main, reduce_main, run_main, tune_main};
use rt_compiler::Toolkit;

type Tool = fn(&Toolkit, Vec<OsString>) -> ExitCode;

const TOOLS: [(&str, &str, Tool); 6] = [
    ("opt", "Run passes, and print the result", opt_main),
    ("run", "Compile a model and run it", run_main),
    ("compile", "Compile a model to a library", compile_main),
    ("reduce", "Shrink a model while a test still fails", reduce_main),
    ("tune", "Measure schedules, and keep the fastest", tune_main),
    ("lsp", "Serve an editor", lsp_main),
];

/// Runs the tool called `name`, such as `rt-run`, on the `arguments` that follow that name. Any
/// name that is no tool's stands for `rt-opt`.
pub fn run_tool(toolkit: &Toolkit, name: &str, arguments: Vec<OsString>) -> ExitCode {
    let arguments = [vec![name.into()], arguments].concat();
    match TOOLS.iter().find(|tool| name.strip_prefix("rt-") == Some(tool.0)) {
        Some((_, _, tool)) => tool(toolkit, arguments),
        None => opt_main(toolkit, arguments),
    }
}

/// Runs the tool that the second argument names, such as `opt` or `run`. The first is the
/// program's name.
pub fn main(toolkit: &Toolkit, arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let mut arguments: Vec<_> = arguments.into_iter().collect();
    let chosen = arguments.get(1).and_then(|name| TOOLS.iter().find(|tool| tool.0 == name));
    if let Some((name, _, tool)) = chosen {
        arguments.remove(1);
        arguments[0].push(format!(" {name}"));
        return tool(toolkit, arguments);
    }
    let each = TOOLS.map(|(name, about, _)| Command::new(name).about(about));
    let command = Command::new("rt").subcommands(each).disable_help_subcommand(true);
    let command = command.subcommand_required(true).arg_required_else_help(true);
    let error = command.try_get_matches_from(arguments).expect_err("no tool was named");
    _ = error.print();
    ExitCode::from(error.exit_code() as u8)
}
