//! Why a model cannot be imported. There is no IR to point into yet, so messages name nodes.

use rt_ir::{Diagnostic, did_you_mean};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// How many names a message lists before it counts the rest.
const MAX_LISTED: usize = 6;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub reason: Reason,
    /// A sentence; or, if the reason is about one part of a model, a clause about "it".
    pub message: String,
    help: Option<String>,
    subject: Option<Box<Subject>>,
}

/// The part of a model that a clause is about.
#[derive(Clone, Debug)]
struct Subject {
    kind: String,
    name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Unreadable,
    NotAModel,
    CutShort,
    SideFileMissing,
    SideFileOutside,
    NotFrozen,
    SeveralCheckpoints,
    Malformed,
    Cycle,
    UnknownName,
    UnsupportedOpset,
    UnsupportedOperator,
    Invalid,
    Unsupported,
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
            Self::UnsupportedOpset => "import::opset",
            Self::UnsupportedOperator => "import::operator",
            Self::Unsupported => "import::unsupported",
            Self::NotKnown => "import::not_known",
        }
    }

    fn is_about_a_part(self) -> bool {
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
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), help: None, subject: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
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
            self.subject = Some(Box::new(Subject { kind: kind.into(), name: name.into() }));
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
            Some(Subject { kind, name }) => {
                format!("cannot import {kind} `{name}`: {}", first.message)
            }
            None => first.message.clone(),
        };
        let likewise = (!others.is_empty()).then(|| format!("the same goes for {}", list(others)));
        let help = likewise.into_iter().chain(first.help.clone());
        help.fold(Diagnostic::error(first.reason.code(), message), Diagnostic::with_help)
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
