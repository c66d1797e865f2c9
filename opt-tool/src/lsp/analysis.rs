//! All that is known of one version of a document.

use std::sync::Arc;

use lsp_types::{Position, TextEdit, Uri, WorkspaceEdit};
use rt_ir::infer::{diagnose, fits};
use rt_ir::{Diagnostic, Module, Registry, Source, Span};
use rt_parser::{Mention, OpText, ParseOptions, Partial, parse_partial};

use super::document::Lines;
use crate::split;

pub struct Settings {
    pub dialects: Registry,
    pub allow_unregistered: bool,
}

pub struct Analysis<'a> {
    pub settings: &'a Settings,
    pub uri: &'a Uri,
    pub text: &'a str,
    pub lines: Lines<'a>,
    /// A test file has several, between `// -----` lines.
    pub parts: Vec<Part>,
}

pub struct Part {
    end: u32,
    pub module: Module,
    pub mentions: Vec<Mention>,
    pub ops: Vec<OpText>,
    pub errors: Vec<Diagnostic>,
    /// Whether nothing is wrong but shapes and types, so that those can be inferred.
    pub is_well_formed: bool,
}

/// Some text, and what replaces it.
pub type Edit = (Span, String);

impl<'a> Analysis<'a> {
    pub fn new(settings: &'a Settings, uri: &'a Uri, text: &'a str) -> Analysis<'a> {
        let source = Arc::new(Source::new("FILE", text));
        let read = |range: std::ops::Range<usize>| {
            let mut options = ParseOptions::default();
            options.allow_unregistered = settings.allow_unregistered;
            options.range = Some(range.clone());
            Part::new(parse_partial(&source, &settings.dialects, &options), range.end as u32)
        };
        let parts = split::ranges(text, split::MARKER).into_iter().map(read).collect();
        Analysis { settings, uri, text, lines: Lines::new(text), parts }
    }

    /// The offset of `position`, and the part that it is in.
    pub fn at(&self, position: Position) -> (u32, &Part) {
        let offset = self.lines.offset(position);
        let earlier = self.parts.partition_point(|part| part.end < offset);
        (offset, &self.parts[earlier.min(self.parts.len() - 1)])
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.parts.iter().flat_map(|part| &part.errors)
    }

    /// The errors that the text would have after `edits`, which are in order and do not overlap.
    pub fn errors_after(&self, edits: &[Edit]) -> Vec<Diagnostic> {
        let mut text = self.text.to_owned();
        for (span, new) in edits.iter().rev() {
            text.replace_range(span.range(), new);
        }
        Analysis::new(self.settings, self.uri, &text).errors().cloned().collect()
    }

    pub fn workspace_edit(&self, edits: Vec<Edit>) -> WorkspaceEdit {
        let edits = edits.into_iter().map(|(span, new)| TextEdit::new(self.lines.range(span), new));
        WorkspaceEdit::new([(self.uri.clone(), edits.collect())].into())
    }

    /// The name, keyword or number around `offset`, with any sigil. It may be empty.
    pub fn word_at(&self, offset: u32) -> Span {
        let is_inner = |c: char| c.is_ascii_alphanumeric() || "_$.".contains(c);
        let (before, after) = self.text.split_at(offset as usize);
        let before = before.trim_end_matches(is_inner);
        let before = before.strip_suffix(['%', '@', '^', '!', '#']).unwrap_or(before);
        (before.len()..self.text.len() - after.trim_start_matches(is_inner).len()).into()
    }
}

impl Part {
    fn new(Partial { module, errors, mentions, ops, .. }: Partial, end: u32) -> Part {
        let is_whole = errors.is_empty();
        let errors = if is_whole { faults(&module) } else { errors };
        let is_well_formed = is_whole && errors.iter().all(is_about_types);
        Part { end, module, mentions, ops, errors, is_well_formed }
    }

    /// The name that `offset` is in, or just after.
    pub fn mention_at(&self, offset: u32) -> Option<&Mention> {
        let earlier = self.mentions.partition_point(|mention| mention.span.start <= offset);
        self.mentions[..earlier].last().filter(|mention| offset <= mention.span.end)
    }

    /// The innermost op that `offset` is in.
    pub fn op_at(&self, offset: u32) -> Option<&OpText> {
        self.ops.iter().find(|text| (text.whole.start..=text.whole.end).contains(&offset))
    }
}

fn faults(module: &Module) -> Vec<Diagnostic> {
    match rt_ir::verify(module) {
        Err(errors) => errors,
        Ok(()) if fits(module, module.root()) => Vec::new(),
        Ok(()) => diagnose(module, module.root()),
    }
}

pub fn is_about_types(error: &Diagnostic) -> bool {
    let area = error.code().split("::").next();
    // The others are the verifier's own, and a dialect's rules report in an area of its own.
    !matches!(area, Some("parse" | "verify" | "plugin"))
}

/// The text that `error` is about.
pub fn primary_span(error: &Diagnostic) -> Option<Span> {
    error.labels().iter().find_map(|label| label.location.span())
}
