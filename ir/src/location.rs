//! Where an op came from.

use internment::Intern;
use rustc_hash::FxHashSet;

use crate::{Attribute, Name};

/// Where an op or block argument came from: the MLIR location that it was given, and the place
/// in the module's [`Source`](crate::Source) that diagnostics point to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    kind: Option<Intern<LocationKind>>,
    span: Option<Span>,
}

/// An MLIR location, as written in `loc(...)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LocationKind {
    /// The name of a model's node.
    Named(Name),
    /// Several ops that became one.
    Fused(Vec<Location>),
    /// `unknown`.
    Unknown,
    /// `"file":1:2`, or the range `"file":1:2 to 3:4`.
    File {
        /// The file's name.
        file: Name,
        /// The line and column at which it starts.
        start: (u32, u32),
        /// The line and column at which it ends; the same as `start` if it is no range.
        end: (u32, u32),
    },
    /// `"name"(location)`.
    NamedAt(Name, Location),
    /// `callsite(callee at caller)`.
    CallSite {
        /// Where the op was before it was inlined.
        callee: Location,
        /// The call.
        caller: Location,
    },
    /// `fused<metadata>[parts]`.
    FusedWith(Attribute, Vec<Location>),
}

/// A line of the program, such as Python, that a model was exported from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ProgramLine {
    /// The file's name.
    pub file: Name,
    /// The line's number, from 1.
    pub number: u32,
    /// What the line says.
    pub text: Name,
}

/// A range of bytes in a [`Source`](crate::Source).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    /// The first byte.
    pub start: u32,
    /// One past the last byte.
    pub end: u32,
}

impl Span {
    /// The bytes, for slicing the text.
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// A source is shorter than 4 GiB, which the parser checks.
impl From<std::ops::Range<usize>> for Span {
    fn from(range: std::ops::Range<usize>) -> Span {
        Span { start: range.start as u32, end: range.end as u32 }
    }
}

impl From<Span> for Location {
    fn from(span: Span) -> Location {
        Location { kind: None, span: Some(span) }
    }
}

impl Location {
    /// Interns `kind`.
    pub fn new(kind: LocationKind) -> Location {
        Location { kind: Some(Intern::new(kind)), span: None }
    }

    /// The location of the model node called `name`.
    pub fn named(name: &str) -> Location {
        Location::new(LocationKind::Named(name.into()))
    }

    /// This location, pointing at `span`.
    pub fn with_span(self, span: Span) -> Location {
        Location { span: Some(span), ..self }
    }

    /// This location, pointing nowhere in the source.
    pub fn without_span(self) -> Location {
        Location { span: None, ..self }
    }

    /// The location of an op that replaces ops from `self` and `other`. It points where `self` does.
    pub fn fuse(self, other: Location) -> Location {
        let mut parts = self.parts();
        for part in other.parts() {
            if !parts.contains(&part) {
                parts.push(part);
            }
        }
        match parts[..] {
            [] => self,
            [only] => only,
            _ => {
                Location { span: self.span.or(other.span), ..Self::new(LocationKind::Fused(parts)) }
            }
        }
    }

    /// The location as written, if one was.
    pub fn kind(self) -> Option<&'static LocationKind> {
        self.kind.map(Intern::as_ref)
    }

    /// The place in the module's source.
    pub fn span(self) -> Option<Span> {
        self.span
    }

    /// The names of the model nodes that this location stands for.
    pub fn node_names(self) -> Vec<Name> {
        // Through aliases, a few lines of text can reach one location a vast number of times.
        let (mut names, mut pending, mut seen) = (Vec::new(), vec![self], FxHashSet::default());
        while let Some(location) = pending.pop() {
            match location.kind().filter(|_| seen.insert(location.kind)) {
                Some(LocationKind::Named(name) | LocationKind::NamedAt(name, _)) => {
                    names.push(*name)
                }
                Some(LocationKind::Fused(parts) | LocationKind::FusedWith(_, parts)) => {
                    pending.extend(parts.iter().rev());
                }
                Some(LocationKind::CallSite { callee, .. }) => pending.push(*callee),
                Some(LocationKind::Unknown | LocationKind::File { .. }) | None => {}
            }
        }
        names
    }

    /// The line of the user's program that this location's first node was exported from, if it is
    /// written `"node"("text"("file":line:column))`.
    pub fn program_line(self) -> Option<ProgramLine> {
        let LocationKind::NamedAt(_, quoted) = self.parts().first()?.kind()? else { return None };
        let &LocationKind::NamedAt(text, place) = quoted.kind()? else { return None };
        let &LocationKind::File { file, start: (number, _), .. } = place.kind()? else {
            return None;
        };
        Some(ProgramLine { file, number, text })
    }

    /// The locations that were [fused](Location::fuse) into this one; else itself, unless it is empty.
    pub fn parts(self) -> Vec<Location> {
        match self.kind() {
            Some(LocationKind::Fused(parts)) => parts.clone(),
            None if self.span.is_none() => Vec::new(),
            _ => vec![self],
        }
    }
}
