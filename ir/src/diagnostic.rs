//! What we tell the user when something is wrong.

mod advice;
#[cfg(feature = "excerpts")]
mod excerpt;
mod input_change;
mod render;
mod spelling;
mod template;

use std::sync::Arc;

pub use self::advice::{Advice, Fix};
pub use self::input_change::{Conversion, InputChange};
pub(crate) use self::render::push_escaped;
pub use self::spelling::did_you_mean;
pub use self::template::Template;
use crate::{Location, Source, Span};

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
    help: Vec<Advice>,
    pass: Option<&'static str>,
}

/// How much a diagnostic matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants name themselves")]
pub enum Severity {
    Error,
    Warning,
    Remark,
}

impl Severity {
    /// `error`, `warning` or `remark`.
    pub fn name(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Remark => "remark",
        }
    }
}

/// A place in the source, and what to say about it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Label {
    /// Where to point.
    pub location: Location,
    /// What to say.
    pub text: String,
    /// The text that its span points into, if that is not the module's.
    pub source: Option<Arc<Source>>,
}

impl Diagnostic {
    /// A diagnostic with a `code` such as `shape::channels`.
    pub fn new(severity: Severity, code: &'static str, message: impl Into<String>) -> Diagnostic {
        let (message, labels, help) = (message.into(), Vec::new(), Vec::new());
        Diagnostic(Box::new(Content { severity, code, message, labels, help, pass: None }))
    }

    /// An error.
    pub fn error(code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(Severity::Error, code, message)
    }

    /// A remark on why `pass` left something as it was. It is shown on request.
    pub fn missed(pass: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::remark("remark::missed", pass, message.into())
    }

    /// A remark on something that `pass` did. It is shown on request.
    pub fn passed(pass: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::remark("remark::passed", pass, message.into())
    }

    fn remark(code: &'static str, pass: &'static str, message: String) -> Diagnostic {
        let mut remark = Diagnostic::new(Severity::Remark, code, message);
        remark.0.pass = Some(pass);
        remark
    }

    /// Adds a label. The first is the primary one.
    pub fn with_label(mut self, location: Location, text: impl Into<String>) -> Diagnostic {
        self.0.labels.push(Label { location, text: text.into(), source: None });
        self
    }

    /// Adds a label that points into another text than the module's.
    pub fn with_label_in(
        mut self,
        source: &Arc<Source>,
        span: Span,
        text: impl Into<String>,
    ) -> Diagnostic {
        let source = Some(source.clone());
        self.0.labels.push(Label { location: span.into(), text: text.into(), source });
        self
    }

    /// Makes the labels that would point into the module's text point into `source`.
    pub fn in_source(mut self, source: &Arc<Source>) -> Diagnostic {
        for label in &mut self.0.labels {
            label.source.get_or_insert_with(|| source.clone());
        }
        self
    }

    /// The same labels and advice, under another code and headline.
    pub fn restated(mut self, code: &'static str, message: impl Into<String>) -> Diagnostic {
        (self.0.code, self.0.message) = (code, message.into());
        self
    }

    /// Adds advice on how to fix the fault.
    pub fn with_help(mut self, help: impl Into<Advice>) -> Diagnostic {
        self.0.help.push(help.into());
        self
    }

    /// Puts each [`Fix`] in a client's own terms. Where `terms` gives `None`, the words stay.
    pub fn worded(mut self, terms: impl Fn(&Fix) -> Option<String>) -> Diagnostic {
        for advice in &mut self.0.help {
            if let Some(wording) = advice.fix.as_ref().and_then(&terms) {
                advice.wording = wording;
            }
        }
        self
    }

    /// Says which inputs the user gave arrays for, so that fixes speak of those.
    pub fn with_arrays(mut self, is_array: impl Fn(&str) -> bool) -> Diagnostic {
        for advice in &mut self.0.help {
            let Some(Fix::Inputs(changes)) = &mut advice.fix else { continue };
            for change in changes {
                change.is_array |= is_array(&change.name);
            }
            advice.wording = advice.fix.iter().map(Fix::to_string).collect();
        }
        self
    }

    /// The advice, to reorder or replace it.
    pub fn help_mut(&mut self) -> &mut Vec<Advice> {
        &mut self.0.help
    }

    /// The same, pointing nowhere.
    pub fn without_labels(mut self) -> Diagnostic {
        self.0.labels.clear();
        self
    }

    /// Adds "did you mean" if `word` is close to one of `candidates`.
    pub fn with_suggestion<'a>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        match did_you_mean(word, candidates) {
            Some(meant) => self.with_help(Advice::did_you_mean(word, meant)),
            None => self,
        }
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// The stable code.
    pub fn code(&self) -> &'static str {
        self.0.code
    }

    /// The pass that a [missed](Diagnostic::missed) or [passed](Diagnostic::passed) remark is from.
    pub fn pass(&self) -> Option<&'static str> {
        self.0.pass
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
    pub fn help(&self) -> &[Advice] {
        &self.0.help
    }
}
