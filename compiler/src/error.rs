//! The error of every call in this crate.

use std::fmt;
use std::sync::Arc;

use rt_ir::{Diagnostic, Fix, Source};
use rt_runtime::OutOfMemory;
use rt_runtime::state::StateError;

/// The result of anything that can refuse a model or its inputs.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One diagnostic or more, with the text that they point into. It prints as the tools draw it.
#[derive(Clone)]
pub struct Error {
    diagnostics: Vec<Diagnostic>,
    text: Option<Arc<Source>>,
}

impl Error {
    /// The error for `diagnostics`, whose labels point into `text`.
    pub fn new(diagnostics: Vec<Diagnostic>, text: Option<&Arc<Source>>) -> Error {
        Error { diagnostics, text: text.cloned() }
    }

    /// The code of the first diagnostic, such as `shape::channels`.
    pub fn code(&self) -> &'static str {
        self.diagnostics.first().map_or("", Diagnostic::code)
    }

    /// Each fault that was found.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    /// The text that their labels point into.
    pub fn text(&self) -> Option<&Arc<Source>> {
        self.text.as_ref()
    }

    /// Puts each [`Fix`] in the caller's own terms, as [`Diagnostic::worded`] does.
    pub fn worded(self, terms: impl Fn(&Fix) -> Option<String>) -> Error {
        let diagnostics = self.diagnostics.into_iter().map(|it| it.worded(&terms)).collect();
        Error { diagnostics, ..self }
    }

    /// Makes the labels point into `text`, unless they have one.
    pub(crate) fn or_in(self, text: Option<&Arc<Source>>) -> Error {
        Error { text: self.text.or_else(|| text.cloned()), ..self }
    }
}

/// Runs `work`, for which a lack of memory for a tensor is an error like any other.
pub(crate) fn catch<T, E: Into<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T> {
    OutOfMemory::catch(work)?.map_err(Into::into)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let render = |diagnostic: &Diagnostic| diagnostic.render(self.text.as_deref(), false);
        let rendered: String = self.diagnostics.iter().map(render).collect();
        f.write_str(rendered.trim_end())
    }
}

/// The same as `Display`, since this is what `unwrap` and a `main` that returns an error print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Error {
        Error::new(vec![diagnostic], None)
    }
}

impl From<Vec<Diagnostic>> for Error {
    fn from(diagnostics: Vec<Diagnostic>) -> Error {
        Error::new(diagnostics, None)
    }
}

impl From<StateError> for Error {
    fn from(error: StateError) -> Error {
        Diagnostic::error("run::state", error.to_string()).into()
    }
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Error {
        Error::out_of_memory(error.to_string())
    }
}

impl Error {
    /// The error for a lack of memory, with this `message`.
    pub fn out_of_memory(message: impl Into<String>) -> Error {
        let help = "the whole model must fit in memory; free some, or raise the limits that `ulimit -a` shows";
        Diagnostic::error("limit::memory", message).with_help(help).into()
    }
}
