//! `--completions`, which every tool has.

use std::process::ExitCode;

use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use rt_compiler::Toolkit;
use rt_lowering::Target;

use crate::progress::to_stderr;
use rt_compiler::files::write_whole;

const FLAG: &str = "completions";

pub fn add_flag(command: Command) -> Command {
    let flag = Arg::new(FLAG).long(FLAG).value_name("SHELL").value_parser(value_parser!(Shell));
    let help = "Print a script that lets SHELL complete this tool's flags";
    command.arg(flag.exclusive(true).help_heading(None).help(help))
}

/// Prints the script if it was asked for, and then gives the exit status.
pub fn print_if_asked(
    command: &Command,
    toolkit: &Toolkit,
    matches: &ArgMatches,
) -> Option<ExitCode> {
    let &shell = matches.get_one::<Shell>(FLAG)?;
    let targets =
        PossibleValuesParser::new(Target::all(&toolkit.dialects).map(|target| target.name()));
    let offer_targets = |flag: Arg| {
        if flag.get_long() == Some("target") { flag.value_parser(targets.clone()) } else { flag }
    };
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    let name = command.get_name();
    clap_complete::generate(shell, &mut command.clone().mut_args(offer_targets), name, &mut script);
    Some(write_whole(None, |out| out.write_all(&script)).map_or_else(
        |error| {
            to_stderr(&error.render(None, false));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    ))
}
