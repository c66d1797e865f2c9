//! Taking tokens, and saying when the wrong one is next.

use std::borrow::Cow;

use rt_ir::{Diagnostic, Location, Name, Result, Span};

use super::Parser;
use crate::lexer::{Kind, Token, token_at};

/// How much of an unexpected token a message quotes.
const MAX_QUOTED_CHARS: usize = 40;

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn text_of(&self, token: Token) -> &'a str {
        &self.text[token.start..token.end]
    }

    /// Takes the next token.
    #[inline]
    pub(super) fn bump(&mut self) -> Token {
        let token = self.token;
        self.resume_at(token.end);
        token
    }

    /// Goes on from byte `offset`.
    #[inline]
    pub(super) fn resume_at(&mut self, offset: usize) {
        self.previous_end = offset;
        self.token = token_at(self.text, offset);
    }

    /// The token after the next.
    pub(super) fn peek(&self) -> Token {
        token_at(self.text, self.token.end)
    }

    /// Whether the next token is the punctuation or keyword `text`.
    #[inline]
    pub(super) fn at(&self, text: &str) -> bool {
        match (&self.text.as_bytes()[self.token.start..self.token.end], text.as_bytes()) {
            // Most tokens that are asked for are one byte, which is not worth a call to `memcmp`.
            ([next], [wanted]) => next == wanted,
            (next, wanted) => next == wanted,
        }
    }

    #[inline]
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let is_next = self.at(text);
        if is_next {
            self.bump();
        }
        is_next
    }

    #[inline]
    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    /// Takes a token of `kind`, which a message calls `what`.
    #[inline]
    pub(super) fn take(&mut self, kind: Kind, what: &str) -> Result<Token> {
        if self.token.kind == kind { Ok(self.bump()) } else { Err(self.expected(what)) }
    }

    /// `open item, item, ... close`, perhaps with no items.
    pub(super) fn delimited<T>(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        if self.eat(close) {
            return Ok(items);
        }
        loop {
            items.push(item(self)?);
            if self.eat(close) {
                return Ok(items);
            }
            if !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
        }
    }

    /// From `start` to the end of the last token that was taken.
    pub(super) fn since(&self, start: usize) -> Location {
        Span::from(start..self.previous_end.max(start)).into()
    }

    /// An error that `what` should be next.
    #[cold]
    pub(super) fn expected(&self, what: &str) -> Diagnostic {
        let text = self.text_of(self.token);
        let found = match self.token.kind {
            Kind::End => "the end of the text".to_owned(),
            Kind::Invalid if text.starts_with(['"', '@']) && text.contains('"') => {
                return syntax_error("this string does not end on its line", self.token.location());
            }
            // It may be invisible, or look just like the right one.
            Kind::Invalid
                if let Some(c) = text.chars().next().filter(|c| !c.is_ascii_graphic()) =>
            {
                format!("the character U+{:04X}", u32::from(c))
            }
            _ => format!("`{}`", text.chars().take(MAX_QUOTED_CHARS).collect::<String>()),
        };
        // What is missing at the end of a line is the fault of that line, not of the next.
        let gap = &self.text[self.previous_end..self.token.start];
        let before = self.text[..self.previous_end].chars().next_back();
        let is_cut_short = gap.contains('\n') || self.token.kind == Kind::End;
        let (location, label) = match before.filter(|&c| is_cut_short && !"{}\n".contains(c)) {
            Some(last) => (self.since(self.previous_end - last.len_utf8()), "after this"),
            None => (self.token.location(), "here"),
        };
        Diagnostic::error("parse::syntax", format!("expected {what}, found {found}"))
            .with_label(location, label)
    }

    /// The bytes of a string literal.
    pub(super) fn string_bytes(&mut self) -> Result<Cow<'a, [u8]>> {
        let token = self.take(Kind::String, "a string")?;
        self.unescape(token)
    }

    /// A string literal that is used as a name.
    pub(super) fn string(&mut self) -> Result<Name> {
        let token = self.take(Kind::String, "a string")?;
        self.name_of(token)
    }

    /// A name that is quoted unless it is an identifier.
    pub(super) fn keyword_or_string(&mut self, what: &str) -> Result<Name> {
        if !matches!(self.token.kind, Kind::Identifier | Kind::String) {
            return Err(self.expected(what));
        }
        let token = self.bump();
        self.name_of(token)
    }

    /// What an identifier, a string or an `@name` spells.
    pub(super) fn name_of(&self, token: Token) -> Result<Name> {
        let text = self.text_of(token);
        if !text.ends_with('"') {
            return Ok(text.trim_start_matches('@').into());
        }
        let bytes = self.unescape(token)?;
        str::from_utf8(&bytes)
            .map(Name::new)
            .map_err(|_| syntax_error("a name must be UTF-8", token.location()))
    }

    /// The bytes between the quotes of `token`.
    pub(super) fn unescape(&self, token: Token) -> Result<Cow<'a, [u8]>> {
        let quoted = self.text_of(token).trim_start_matches('@').as_bytes();
        let mut rest = &quoted[1..quoted.len() - 1];
        let mut bytes = Vec::new();
        while let Some(slash) = memchr::memchr(b'\\', rest) {
            bytes.extend_from_slice(&rest[..slash]);
            let (byte, length) = match &rest[slash + 1..] {
                [b'n', ..] => (b'\n', 2),
                [b't', ..] => (b'\t', 2),
                [byte @ (b'"' | b'\\'), ..] => (*byte, 2),
                digits => match digits.get(..2).map(const_hex::decode_to_array) {
                    Some(Ok([byte])) => (byte, 3),
                    _ => {
                        return Err(syntax_error(
                            "unknown escape in this string",
                            token.location(),
                        )
                        .with_help(r#"the escapes are \\, \", \n, \t and two hex digits"#));
                    }
                },
            };
            bytes.push(byte);
            rest = &rest[slash + length..];
        }
        Ok(if bytes.is_empty() { rest.into() } else { [&bytes, rest].concat().into() })
    }
}

#[cold]
pub(super) fn syntax_error(message: impl Into<String>, location: Location) -> Diagnostic {
    Diagnostic::error("parse::syntax", message).with_label(location, "here")
}

/// An error for a type or attribute that reads well, but cannot exist.
#[cold]
pub(super) fn invalid(message: impl Into<String>, location: Location) -> Diagnostic {
    Diagnostic::error("parse::invalid", message).with_label(location, "here")
}

/// `1 result`, `2 results`.
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
