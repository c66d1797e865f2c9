//! Reading a command line as users of LLVM's tools type it.

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgMatches, Command, FromArgMatches};

use rt_compiler::{Linkage, Toolkit};
use rt_import::ModelFile;

use crate::pass_flags::add_shared_pass_flags;
use crate::{completions, flags};

/// Runs `tool` with the flags in `arguments`, of which the first is the tool's name. After `--help`
/// or bad usage it does not run.
pub fn with_flags<F: FromArgMatches>(
    command: Command,
    toolkit: &Toolkit,
    arguments: impl IntoIterator<Item = OsString>,
    tool: impl FnOnce(F, &ArgMatches) -> ExitCode,
) -> ExitCode {
    match matches(command, toolkit, arguments) {
        Ok(matches) => {
            let flags = F::from_arg_matches(&matches).expect("the command was made from them");
            tool(flags, &matches)
        }
        Err(status) => status,
    }
}

/// If the tool is not to run, this has said why and gives the exit status.
fn matches(
    command: Command,
    toolkit: &Toolkit,
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<ArgMatches, ExitCode> {
    let arguments: Vec<_> = arguments.into_iter().collect();
    let mut command =
        add_shared_pass_flags(flags::for_toolkit(command, toolkit), toolkit, &arguments)?;
    command = completions::add_flag(command);
    command.build();
    let arguments = normalised(&command, toolkit, arguments);
    let matches = command.try_get_matches_from_mut(arguments).map_err(|mut error| {
        point_to_upstream(&mut error);
        _ = error.print();
        ExitCode::from(error.exit_code() as u8)
    })?;
    completions::print_if_asked(&command, toolkit, &matches).map_or(Ok(matches), Err)
}

/// Makes the `error` for a flag that is a pass of upstream MLIR say how to run that.
fn point_to_upstream(error: &mut clap::Error) {
    let Some(ContextValue::String(flag)) = error.get(ContextKind::InvalidArg) else { return };
    let name = flag.trim_start_matches('-').split('=').next().unwrap_or_default().to_owned();
    if error.kind() == ErrorKind::UnknownArgument && rt_compiler::upstream::has_pass(&name) {
        let tip = format!("this is a pass of upstream MLIR; rt-opt runs it with --upstream={name}");
        error.remove(ContextKind::SuggestedArg);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
}

/// Gives `-cse` its second dash, and keeps a flag that takes a list from swallowing the model.
fn normalised(
    command: &Command,
    toolkit: &Toolkit,
    arguments: impl IntoIterator<Item = OsString>,
) -> Vec<OsString> {
    let mut normal: Vec<OsString> = Vec::new();
    // The flag whose values are being read, and how many it has had.
    let mut open: Option<(&Arg, usize)> = None;
    let mut arguments = arguments.into_iter();
    normal.extend(arguments.next());
    while let Some(argument) = arguments.next() {
        let text = argument.to_string_lossy();
        if text == "--" {
            normal.extend([argument].into_iter().chain(arguments));
            break;
        }
        if let Some(flag) = long_flag(command, &text) {
            let takes_list = flag.get_num_args().is_some_and(|count| count.max_values() > 1);
            open = if takes_list && !text.contains('=') { Some((flag, 0)) } else { None };
            let mut dashed = OsString::from(if text.starts_with("--") { "" } else { "-" });
            dashed.push(&argument);
            normal.push(dashed);
        } else if open.is_some_and(|(_, count)| count > 0) && is_model(&text, toolkit) {
            normal.insert(1, argument);
        } else {
            open = open.filter(|_| !text.starts_with('-')).map(|(flag, count)| (flag, count + 1));
            normal.push(argument);
        }
    }
    normal
}

fn long_flag<'c>(command: &'c Command, argument: &str) -> Option<&'c Arg> {
    let name = argument.strip_prefix('-')?.trim_start_matches('-').split('=').next()?;
    let is_named =
        |flag: &&Arg| flag.get_long_and_visible_aliases().is_some_and(|it| it.contains(&name));
    command.get_arguments().find(is_named)
}

fn is_model(argument: &str, toolkit: &Toolkit) -> bool {
    let is_file_name = argument.to_ascii_lowercase().ends_with(".mlir")
        || toolkit.importer(&ModelFile::at(Path::new(argument))).is_some()
        || Linkage::of(Path::new(argument)).is_some();
    argument == "-" || (is_file_name && !argument.contains('='))
}
