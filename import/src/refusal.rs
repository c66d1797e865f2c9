//! Why a model cannot be imported. There is no IR to point into yet, so messages name nodes.

use rt_ir::{Advice, Diagnostic, Location, did_you_mean};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// How many names a message lists before it counts the rest.
const MAX_LISTED: usize = 6;

/// Why a model, or a part of it, cannot be imported.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The kind of fault, which decides the code of the diagnostic.
    pub reason: Reason,
    /// A sentence; or, if the reason is about one part of a model, a clause about "it".
    pub message: String,
    help: Option<Box<Advice>>,
    subject: Option<Box<Subject>>,
}

/// The part of a model that a clause is about.
#[derive(Clone, Debug)]
struct Subject {
    kind: String,
    name: String,
    location: Option<Location>,
}

/// The kinds of [`Refusal`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The file cannot be opened.
    Unreadable,
    /// The file is something else.
    NotAModel,
    /// The file ends too soon.
    CutShort,
    /// A file of weights is not where the model says.
    SideFileMissing,
    /// A file of weights is outside the model's folder.
    SideFileOutside,
    /// The weights are still variables, kept elsewhere.
    NotFrozen,
    /// More than one file could hold the weights.
    SeveralCheckpoints,
    /// The file as a whole breaks its format's rules.
    Malformed,
    /// A node depends on itself.
    Cycle,
    /// The user named an input or output that the model lacks.
    UnknownName,
    /// The user fixed an input to a value that it cannot hold.
    BadValue,
    /// The version of the operator set is not supported.
    UnsupportedOpset,
    /// An operator is not supported.
    UnsupportedOperator,
    /// One part breaks its format's rules.
    Invalid,
    /// One part is valid, but is not supported.
    Unsupported,
    /// One part needs a value that only a run can tell.
    NotKnown,
}

impl Reason {
    fn code(self) -> &'static str {
        match self {
            Self::Unreadable => "import::unreadable",
            Self::NotAModel => "import::not_a_model",
            Self::CutShort => "import::cut_short",
            Self::SideFileMissing => "import::side_file_missing",
            Self::SideFileOutside => "import::side_file_outside",
            Self::NotFrozen => "import::not_frozen",
            Self::SeveralCheckpoints => "import::several_checkpoints",
            Self::Malformed | Self::Invalid => "import::malformed",
            Self::Cycle => "import::cycle",
            Self::UnknownName => "import::unknown_name",
            Self::BadValue => "input::value",
            Self::UnsupportedOpset => "import::opset",
            Self::UnsupportedOperator => "import::operator",
            Self::Unsupported => "import::unsupported",
            Self::NotKnown => "import::not_known",
        }
    }

    pub(crate) fn is_about_a_part(self) -> bool {
        matches!(self, Self::Invalid | Self::Unsupported | Self::NotKnown)
    }
}

/// The part breaks its format's rules. `clause` is like "it lacks its axes".
pub fn invalid(clause: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Invalid, clause)
}

/// The part is valid, but does what we cannot. `clause` is like "it holds strings".
pub fn unsupported(clause: impl Into<String>) -> Refusal {
    Refusal::new(Reason::Unsupported, format!("{}, which is not supported", clause.into()))
}

impl Refusal {
    /// A refusal without help.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), help: None, subject: None }
    }

    /// Sets the advice.
    pub fn help(self, help: impl Into<Advice>) -> Self {
        Self { help: Some(Box::new(help.into())), ..self }
    }

    /// Replaces the help with a guess at the misspelt `word`, if one of `candidates` is near it.
    pub fn suggest<'a>(self, word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match did_you_mean(word, candidates) {
            Some(guess) => self.help(format!("did you mean `{guess}`?")),
            None => self,
        }
    }

    /// Says what "it" is, unless that has been said: the innermost part is the one at fault.
    pub fn about(mut self, kind: &str, name: &str) -> Self {
        if self.reason.is_about_a_part() && self.subject.is_none() {
            self.subject =
                Some(Box::new(Subject { kind: kind.into(), name: name.into(), location: None }));
        }
        self
    }

    /// Says where in the user's source that part is, unless that has been said.
    pub fn at(mut self, location: Location) -> Self {
        if let Some(subject) = &mut self.subject {
            subject.location.get_or_insert(location);
        }
        self
    }

    fn key(&self) -> (Reason, &str, Option<&str>) {
        (self.reason, &self.message, self.subject.as_ref().map(|subject| subject.kind.as_str()))
    }
}

impl From<Refusal> for Vec<Refusal> {
    fn from(refusal: Refusal) -> Self {
        vec![refusal]
    }
}

/// One diagnostic for each distinct refusal, however many parts of the model share it.
pub fn diagnostics(refusals: &[Refusal]) -> Vec<Diagnostic> {
    let mut groups: Vec<(&Refusal, Vec<&str>)> = Vec::new();
    for refusal in refusals {
        match groups.iter_mut().find(|(first, _)| first.key() == refusal.key()) {
            Some((_, others)) => {
                others.extend(refusal.subject.iter().map(|subject| subject.name.as_str()))
            }
            None => groups.push((refusal, Vec::new())),
        }
    }
    let diagnostic = |(first, others): (&Refusal, Vec<&str>)| {
        let message = match first.subject.as_deref() {
            Some(Subject { kind, name, .. }) => {
                format!("cannot import {kind} `{name}`: {}", first.message)
            }
            None => first.message.clone(),
        };
        let mut diagnostic = Diagnostic::error(first.reason.code(), message);
        if let Some(location) = first.subject.as_ref().and_then(|subject| subject.location) {
            diagnostic = diagnostic.with_label(location, "");
        }
        if !others.is_empty() {
            diagnostic = diagnostic.with_help(format!("the same goes for {}", list(others)));
        }
        if let Some(help) = first.help.as_deref() {
            diagnostic = diagnostic.with_help(help.clone());
        }
        diagnostic
    };
    groups.into_iter().map(diagnostic).collect()
}

/// "`a`, `b` and `c`", or "`a`, `b` and 40 more".
pub fn list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.len() > MAX_LISTED + 1 {
        let more = names.split_off(MAX_LISTED).len();
        names.push(format!("{more} more"));
    }
    match names.split_last() {
        None => "none".into(),
        Some((only, [])) => only.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
    }
}
