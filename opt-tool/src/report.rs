//! Showing diagnostics. Every diagnostic of every tool comes through here.

use std::io::{self, IsTerminal};

use crate::wording::as_flags;
use clap::{Args, ValueEnum};
use regex_lite::Regex;
use rt_ir::{Diagnostic, Label, Name, Source};
use serde_json::{Value, json};

use crate::progress::to_stderr;

#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Diagnostics")]
pub struct DiagnosticFlags {
    /// How to write diagnostics to standard error
    #[arg(long, value_name = "FORMAT", default_value = "human")]
    diagnostics_format: Format,
    /// Say why the passes whose names match left something as it was, as in `fold-bn|fuse`
    #[arg(long, value_name = "REGEX")]
    remarks_filter_missed: Option<Regex>,
    /// Say what the passes whose names match did
    #[arg(long, value_name = "REGEX")]
    remarks_filter_passed: Option<Regex>,
    /// Show both kinds of remark from the passes whose names match
    #[arg(long, value_name = "REGEX")]
    remarks_filter: Option<Regex>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Format {
    /// Text that quotes the model
    Human,
    /// One object a line
    Json,
}

impl DiagnosticFlags {
    /// Flags that ask for `format`, and for no remarks.
    pub fn plain(format: Format) -> DiagnosticFlags {
        DiagnosticFlags {
            diagnostics_format: format,
            remarks_filter_missed: None,
            remarks_filter_passed: None,
            remarks_filter: None,
        }
    }

    /// Whether the user wants to see `diagnostic`. One that is not wanted is not expected by
    /// `--verify-diagnostics` either.
    pub fn wants(&self, diagnostic: &Diagnostic) -> bool {
        let Some(pass) = diagnostic.pass() else { return true };
        let own = match diagnostic.code() {
            "remark::missed" => &self.remarks_filter_missed,
            _ => &self.remarks_filter_passed,
        };
        own.iter().chain(&self.remarks_filter).any(|filter| filter.is_match(pass))
    }

    /// A warning for each remark filter that matches none of `passes`, and so would stay silent.
    pub fn idle_filters<'a>(
        &self,
        passes: impl Iterator<Item = &'a str> + Clone,
    ) -> Vec<Diagnostic> {
        let filters =
            [&self.remarks_filter_missed, &self.remarks_filter_passed, &self.remarks_filter];
        let is_idle = |filter: &&Regex| !passes.clone().any(|pass| filter.is_match(pass));
        let warning = |filter: &Regex| {
            let message = format!("the remark filter `{filter}` matches no pass");
            Diagnostic::new(rt_ir::Severity::Warning, "remark::filter", message)
                .with_suggestion(filter.as_str(), passes.clone())
        };
        filters.into_iter().flatten().filter(is_idle).map(warning).collect()
    }

    /// Writes `diagnostic`, whose spans point into `source`, to standard error.
    pub fn show(&self, diagnostic: &Diagnostic, source: Option<&Source>) {
        to_stderr(&self.render(diagnostic, source));
    }

    /// The text that [`Self::show`] writes.
    pub fn render(&self, diagnostic: &Diagnostic, source: Option<&Source>) -> String {
        let diagnostic = &diagnostic.clone().worded(as_flags);
        match self.diagnostics_format {
            // A blank line sets off the diagnostics that quote the model.
            Format::Human if diagnostic.labels().is_empty() => {
                diagnostic.render(source, wants_colour())
            }
            Format::Human => diagnostic.render(source, wants_colour()) + "\n",
            Format::Json => ascii(&to_json(diagnostic, source).to_string()) + "\n",
        }
    }
}

fn wants_colour() -> bool {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
    let is_forced = variable("CLICOLOR_FORCE").is_some_and(|value| value != "0");
    let is_capable = io::stderr().is_terminal() && variable("TERM").is_none_or(|it| it != "dumb");
    variable("NO_COLOR").is_none() && (is_forced || is_capable)
}

fn to_json(diagnostic: &Diagnostic, source: Option<&Source>) -> Value {
    let label = |Label { location, text, source: own, .. }: &Label| {
        let span = location.span().zip(own.as_deref().or(source)).map(|(span, source)| {
            let (line, column) = source.position(span.start);
            json!({ "file": source.name, "line": line, "column": column, "start": span.start, "end": span.end })
        });
        let nodes: Vec<&str> = location.node_names().into_iter().map(Name::as_str).collect();
        json!({ "text": text, "nodes": nodes, "span": span })
    };
    json!({
        "severity": diagnostic.severity().name(),
        "code": diagnostic.code(),
        "message": diagnostic.message(),
        "pass": diagnostic.pass(),
        "labels": diagnostic.labels().iter().map(label).collect::<Vec<_>>(),
        "help": diagnostic.help().iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

/// `json` with all but printable ASCII escaped. JSON itself lets most control characters through.
fn ascii(json: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escape).collect()
}
