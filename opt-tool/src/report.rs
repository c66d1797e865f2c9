//! Showing diagnostics. Every diagnostic of every tool comes through here.

use std::io::{self, IsTerminal};

use clap::Args;
use rt_ir::{Diagnostic, Severity, Source};

use crate::output::to_stderr;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Diagnostics")]
pub struct DiagnosticFlags {}

impl DiagnosticFlags {
    /// Whether the user wants to see `diagnostic`. One that is not wanted is not expected by
    /// `--verify-diagnostics` either.
    pub fn wants(&self, diagnostic: &Diagnostic) -> bool {
        diagnostic.severity() != Severity::Remark || !diagnostic.code().starts_with("remark::")
    }

    /// Writes `diagnostic`, whose spans point into `source`, to standard error.
    pub fn show(&self, diagnostic: &Diagnostic, source: Option<&Source>) {
        let is_plain = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        to_stderr(&diagnostic.render(source, io::stderr().is_terminal() && !is_plain));
    }
}
