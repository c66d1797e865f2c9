//! The tokens of MLIR text.
//!
//! The lexer keeps no state but a byte offset, so the parser can restart it anywhere. That is how
//! `4x8xf32` is read in dimension mode and how the body of an opaque attribute is skipped.

use logos::{Lexer, Logos};
use rt_ir::{Location, Span};

/// What a token is. Keywords are not told apart from other bare identifiers.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r"//", skip_line))]
pub(crate) enum Kind {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$.]*")]
    Identifier,
    #[regex(r"%([0-9]+|[a-zA-Z_$.\-][a-zA-Z0-9_$.\-]*)")]
    ValueName,
    #[regex(r"\^([0-9]+|[a-zA-Z_$.\-][a-zA-Z0-9_$.\-]*)")]
    BlockName,
    #[regex(r"#([0-9]+|[a-zA-Z_$.][a-zA-Z0-9_$.\-]*)")]
    HashName,
    #[regex(r"!([0-9]+|[a-zA-Z_$.\-][a-zA-Z0-9_$.\-]*)")]
    BangName,
    #[regex(r"@[a-zA-Z_][a-zA-Z0-9_$.]*")]
    #[token("@\"", finish_string)]
    SymbolName,
    #[regex(r"\$[0-9]+")]
    Variable,
    #[regex(r"[0-9]+|0x[0-9a-fA-F]+")]
    Integer,
    #[regex(r"[0-9]+\.[0-9]*([eE][+\-]?[0-9]+)?")]
    Float,
    #[token("\"", finish_string)]
    String,
    #[token("(")]
    LeftParen,
    #[token(")")]
    RightParen,
    #[token("{")]
    LeftBrace,
    #[token("}")]
    RightBrace,
    #[token("[")]
    LeftBracket,
    #[token("]")]
    RightBracket,
    #[token("<")]
    Less,
    #[token(">")]
    Greater,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token("=")]
    Equal,
    #[token("->")]
    Arrow,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("?")]
    Question,
    #[token("/")]
    #[token("|")]
    #[token("...")]
    OtherPunctuation,
    #[token("{-#")]
    MetadataStart,
    #[token("#-}")]
    MetadataEnd,
    /// A character that starts no token, or a string that does not end on its line.
    Invalid,
    End,
}

/// A token and the bytes it covers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Token {
    pub fn span(self) -> Span {
        (self.start..self.end).into()
    }

    pub fn location(self) -> Location {
        self.span().into()
    }
}

/// The first token at or after byte `offset`.
#[inline]
pub(crate) fn token_at(text: &str, offset: usize) -> Token {
    let mut lexer = Kind::lexer(&text[offset..]);
    let kind = match lexer.next() {
        Some(Ok(kind)) => kind,
        Some(Err(())) => Kind::Invalid,
        None => return Token { kind: Kind::End, start: text.len(), end: text.len() },
    };
    let span = lexer.span();
    Token { kind, start: offset + span.start, end: offset + span.end }
}

/// The tokens of a shape, in which `0x4xf32` is neither a hex number nor an identifier.
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n]+")]
pub(crate) enum DimensionKind {
    #[regex("[0-9]+")]
    Size,
    #[token("?")]
    Dynamic,
    #[token("*")]
    Unranked,
    #[token("[")]
    ScalableStart,
    #[token("]")]
    ScalableEnd,
    #[token("x")]
    Times,
}

/// The dimension-mode token at or after byte `offset`, if there is one.
pub(crate) fn dimension_token_at(
    text: &str,
    offset: usize,
) -> Option<(DimensionKind, std::ops::Range<usize>)> {
    let mut lexer = DimensionKind::lexer(&text[offset..]);
    let kind = lexer.next()?.ok()?;
    let span = lexer.span();
    Some((kind, offset + span.start..offset + span.end))
}

fn skip_line(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder().as_bytes();
    lexer.bump(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
}

/// Weights are strings of hundreds of megabytes, so the closing quote is found with `memchr`.
fn finish_string(lexer: &mut Lexer<Kind>) -> bool {
    let (length, closed) = string_length(lexer.remainder().as_bytes());
    lexer.bump(length);
    closed
}

/// How many of the bytes after an opening quote belong to the string, and whether it is closed.
pub(crate) fn string_length(rest: &[u8]) -> (usize, bool) {
    let mut at = 0;
    while let Some(found) = memchr::memchr3(b'"', b'\\', b'\n', &rest[at..]) {
        at += found;
        match rest[at] {
            b'"' => return (at + 1, true),
            b'\n' => return (at, false),
            _ if matches!(rest.get(at + 1), Some(b'"' | b'\\')) => at += 2,
            _ => at += 1,
        }
    }
    (rest.len(), false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens(text: &str) -> Vec<(Kind, &str)> {
        let first = token_at(text, 0);
        std::iter::successors(Some(first), |token| Some(token_at(text, token.end)))
            .take_while(|token| token.kind != Kind::End)
            .map(|token| (token.kind, &text[token.start..token.end]))
            .collect()
    }

    #[test]
    fn splits_an_operation() {
        assert_eq!(
            tokens("\u{feff}%a-1#0 = a.b @\"x y\" // c\r\n-> 1.e3 0xF"),
            [
                (Kind::ValueName, "%a-1"),
                (Kind::HashName, "#0"),
                (Kind::Equal, "="),
                (Kind::Identifier, "a.b"),
                (Kind::SymbolName, "@\"x y\""),
                (Kind::Arrow, "->"),
                (Kind::Float, "1.e3"),
                (Kind::Integer, "0xF"),
            ]
        );
    }

    #[test]
    fn a_string_ends_at_an_unescaped_quote_on_its_line() {
        assert_eq!(tokens(r#""a\"b\\""#), [(Kind::String, r#""a\"b\\""#)]);
        assert_eq!(tokens("\"a\nb"), [(Kind::Invalid, "\"a"), (Kind::Identifier, "b")]);
    }

    #[test]
    fn dimension_mode_does_not_see_hex() {
        assert_eq!(dimension_token_at("0xf32", 0), Some((DimensionKind::Size, 0..1)));
        assert_eq!(dimension_token_at("0xf32", 1), Some((DimensionKind::Times, 1..2)));
        assert_eq!(dimension_token_at("0xf32", 2), None);
    }
}
