//! Going on after an error.

use rt_ir::{Diagnostic, Result};

use super::Parser;
use crate::lexer::{Kind, Token, token_at};

/// Past this many, errors are more likely echoes than news.
const MAX_ERRORS: usize = 20;

const ALREADY_REPORTED: &str = "already reported";

#[derive(Default)]
pub(super) struct Errors {
    reported: Vec<Diagnostic>,
    /// Whether reading on could only bring echoes.
    pub is_fatal: bool,
}

/// Gives up on the present op in silence, since its fault follows from one that was reported.
pub(super) fn already_reported() -> Diagnostic {
    Diagnostic::error(ALREADY_REPORTED, "this follows from an earlier error")
}

impl Errors {
    pub fn report(&mut self, error: Diagnostic) {
        let is_about_a_name = matches!(error.code(), "parse::unknown_op" | "parse::unregistered");
        let is_repeat =
            is_about_a_name && self.reported.iter().any(|seen| seen.message() == error.message());
        if self.is_fatal || is_repeat || error.code() == ALREADY_REPORTED {
            return;
        }
        self.is_fatal = error.code() == "parse::limit" || self.reported.len() + 1 == MAX_ERRORS;
        self.reported.push(error);
    }

    /// The errors in the order of the text, if there were any.
    pub fn finish(mut self) -> Result<(), Vec<Diagnostic>> {
        let start = |error: &Diagnostic| Some(error.labels().first()?.location.span()?.start);
        self.reported.sort_by_key(start);
        if self.reported.is_empty() { Ok(()) } else { Err(self.reported) }
    }
}

impl Parser<'_> {
    /// Reports `error`, and skips the rest of the op, label or alias that starts with `first`.
    #[cold]
    pub(super) fn recover(&mut self, error: Diagnostic, first: Token) {
        self.errors.report(error);
        if self.errors.is_fatal {
            return;
        }
        let failed_at = self.token.start.max(first.end);
        let indent = self.indent_of(first);
        let results_end = self.after_result_names(first).start;
        let (mut token, mut end, mut braces) = (first, first.start, 0_usize);
        loop {
            if braces == 0 && token.start >= failed_at {
                let closes_region = token.kind == Kind::RightBrace && self.depth > 0;
                let starts_line = self.text[end..token.start].contains('\n');
                let is_sibling =
                    || first.kind == Kind::BlockName || self.indent_of(token) <= indent;
                if closes_region || (starts_line && is_sibling() && self.starts_item(token)) {
                    break;
                }
            }
            match token.kind {
                Kind::End => {
                    self.errors.is_fatal = true;
                    break;
                }
                Kind::LeftBrace => braces += 1,
                Kind::RightBrace => braces = braces.saturating_sub(1),
                Kind::ValueName => {
                    self.note_skipped(token, token.start < results_end);
                    if braces == 0 {
                        self.excuse_value(self.text_of(token));
                    }
                }
                _ => {}
            }
            (end, token) = (token.end, token_at(self.text, token.end));
        }
        self.resume_at(end);
    }

    /// How much white space starts the line of `token`. Very long lines count as not indented.
    fn indent_of(&self, token: Token) -> usize {
        const MAX_COLUMN: usize = 1 << 12;
        let before = &self.text.as_bytes()[token.start.saturating_sub(MAX_COLUMN)..token.start];
        let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
        line.iter().take_while(|byte| byte.is_ascii_whitespace()).count()
    }

    /// Whether an op, a block or a top-level item seems to start at `token`.
    fn starts_item(&self, token: Token) -> bool {
        let after = |token: Token| token_at(self.text, token.end);
        match token.kind {
            Kind::BlockName | Kind::MetadataStart => true,
            Kind::HashName | Kind::BangName => self.depth == 0 && after(token).kind == Kind::Equal,
            Kind::String => after(token).kind == Kind::LeftParen,
            Kind::Identifier => {
                let name = self.text_of(token);
                name.contains('.') || self.find_op(name).is_some()
            }
            Kind::ValueName => self.after_result_names(token).kind == Kind::Equal,
            _ => false,
        }
    }

    /// The first token from `first` on that cannot be part of `%a, %b:2`.
    fn after_result_names(&self, first: Token) -> Token {
        let mut token = first;
        while matches!(token.kind, Kind::ValueName | Kind::Colon | Kind::Integer | Kind::Comma) {
            token = token_at(self.text, token.end);
        }
        token
    }

    /// An editor can still follow and rename the values of an op that has an error.
    fn note_skipped(&mut self, token: Token, is_result: bool) {
        let (name, start) = (self.text_of(token), token.start as u32);
        match &mut self.notes {
            Some(notes) if is_result => notes.define(name, start, None),
            Some(notes) => notes.note_use(name, start, 0),
            None => {}
        }
    }
}
