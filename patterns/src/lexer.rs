//! The tokens of a pattern file.

use logos::Logos;

use super::syntax::Operator;

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\u{feff}]+")]
#[logos(skip(r"//[^\r\n]*", allow_greedy = true))]
pub enum Token {
    #[regex(r"[a-zA-Z][a-zA-Z0-9_]*")]
    Word,
    #[regex(r"[a-zA-Z][a-zA-Z0-9_]*(\.[a-zA-Z0-9_]+)+")]
    OpName,
    #[regex(r"[%$][a-zA-Z0-9_]+")]
    Variable,
    #[regex(r"[0-9]+(\.[0-9]*)?([eE][+\-]?[0-9]+)?")]
    Number,
    #[regex(r#""[^"\\\n]*""#)]
    String,
    /// A type or attribute in MLIR's own syntax.
    #[regex(r"`[^`\n]*`")]
    Quotation,
    #[token("pattern")]
    Pattern,
    #[token("match")]
    Match,
    #[token("where")]
    Where,
    #[token("let")]
    Let,
    #[token("replace")]
    Replace,
    #[token("==", |_| Operator::Equal)]
    #[token("!=", |_| Operator::Unequal)]
    #[token("<", |_| Operator::Less)]
    #[token("<=", |_| Operator::AtMost)]
    #[token(">", |_| Operator::Greater)]
    #[token(">=", |_| Operator::AtLeast)]
    Comparison(Operator),
    #[token("*", |_| Operator::Multiply)]
    #[token("/", |_| Operator::Divide)]
    #[token("%", |_| Operator::Remainder)]
    Scale(Operator),
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("&&")]
    And,
    #[token("||")]
    Or,
    #[token("!")]
    Not,
    #[token("_")]
    Underscore,
    #[token("...")]
    Ellipsis,
    #[token("=")]
    Equal,
    #[token(":")]
    Colon,
    #[token(",")]
    Comma,
    #[token("(")]
    LeftParen,
    #[token(")")]
    RightParen,
    #[token("[")]
    LeftBracket,
    #[token("]")]
    RightBracket,
    #[token("{")]
    LeftBrace,
    #[token("}")]
    RightBrace,
    Invalid,
}
