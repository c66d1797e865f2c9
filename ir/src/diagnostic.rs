//! What we tell the user when something is wrong, as data. The tools draw it.

use crate::Location;

/// The result of anything that can refuse its input.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// A message with a stable code, labelled places and advice.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Content>);

#[derive(Clone, Debug)]
struct Content {
    severity: Severity,
    code: &'static str,
    message: String,
    labels: Vec<Label>,
    help: Vec<String>,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

/// A place in the source, and what to say about it.
#[derive(Clone, Debug)]
pub struct Label {
    /// Where to point.
    pub location: Location,
    /// What to say.
    pub text: String,
}

impl Diagnostic {
    /// A diagnostic with a `code` such as `shape::channels`.
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Diagnostic {
        let message = message.into();
        Diagnostic(Box::new(Content { severity, code, message, labels: vec![], help: vec![] }))
    }

    /// An error.
    pub fn error(code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, code, message)
    }

    /// Adds a label. The first is the primary one.
    pub fn with_label(mut self, location: Location, text: impl Into<String>) -> Diagnostic {
        self.0.labels.push(Label { location, text: text.into() });
        self
    }

    /// Adds advice on how to fix the fault.
    pub fn with_help(mut self, help: impl Into<String>) -> Diagnostic {
        self.0.help.push(help.into());
        self
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The stable code.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// The headline.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The labelled places.
    pub fn labels(&self) -> &[Label] {
        &self.0.labels
    }

    /// The advice.
    pub fn help(&self) -> &[String] {
        &self.0.help
    }
}
