//! All the tools are in the file `rt-opt`, so that their code is on disk once. Each other program
//! only starts that one, under its own name.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

/// Becomes `rt-opt`, started as `name`.
pub fn to_rt_opt(name: &str) -> ExitCode {
    let program = std::env::current_exe().unwrap_or_default().with_file_name("rt-opt");
    let error = Command::new(&program).arg0(name).args(std::env::args_os().skip(1)).exec();
    eprintln!("error[file::read]: cannot start `{}`: {error}", program.display());
    eprintln!("  help: `{name}` needs `rt-opt` beside it");
    ExitCode::FAILURE
}
