//! Our diagnostics as the editor's.

use std::fmt::Write;

use lsp_types::{DiagnosticRelatedInformation, DiagnosticSeverity, Location, NumberOrString};
use rt_ir::{Diagnostic, Fix, Label};

use super::analysis::{Analysis, primary_span};

pub fn all(analysis: &Analysis) -> Vec<lsp_types::Diagnostic> {
    analysis.errors().map(|error| convert(analysis, error)).collect()
}

/// What stands for the diagnostics of a text that could not be analysed.
pub fn failure(message: String) -> lsp_types::Diagnostic {
    let (severity, source) = (Some(DiagnosticSeverity::ERROR), Some("rt".into()));
    lsp_types::Diagnostic { severity, source, message, ..Default::default() }
}

pub fn convert(analysis: &Analysis, error: &Diagnostic) -> lsp_types::Diagnostic {
    let error = error.clone().worded(|fix| match fix {
        Fix::AllowUnregistered => Some("--allow-unregistered-dialect to rt-lsp".into()),
        _ => None,
    });
    let mut message = error.message().to_owned();
    for help in error.help() {
        _ = write!(message, "\nhelp: {help}");
    }
    let related = |label: &Label| {
        let location =
            Location::new(analysis.uri.clone(), analysis.lines.range(label.location.span()?));
        Some(DiagnosticRelatedInformation { location, message: label.text.clone() })
    };
    // A label of one word only points.
    let labels = error.labels().iter().filter(|label| label.text.contains(' '));
    lsp_types::Diagnostic {
        range: primary_span(&error).map(|span| analysis.lines.range(span)).unwrap_or_default(),
        code: Some(NumberOrString::String(error.code().into())),
        related_information: Some(labels.filter_map(related).collect()),
        ..failure(message)
    }
}
