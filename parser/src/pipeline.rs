//! The text of a pass pipeline.

use lalrpop_util::ParseError;
use logos::{Lexer, Logos};
use rt_ir::{Diagnostic, MAX_NESTING, Result, Span};

use crate::grammar::pipeline::ElementsParser;

/// One item of a pass pipeline, as places in its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PipelineElement {
    /// `name` or `name{options}`.
    Pass {
        /// The pass's name.
        name: Span,
        /// Its options, with their braces.
        options: Option<Span>,
    },
    /// `anchor(elements)`.
    Nested {
        /// The name of the ops on which the elements run, or `any`.
        anchor: Span,
        /// What runs on them.
        elements: Vec<PipelineElement>,
    },
}

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n]+")]
pub(crate) enum PipelineToken {
    #[regex(r"[a-zA-Z0-9_.\-]+")]
    Word,
    #[token("{", finish_options)]
    Options,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token(",")]
    Comma,
    Invalid,
}

/// Reads a comma-separated list such as `cse,func.func(canonicalize{max-iterations=3})`.
pub fn parse_pipeline(text: &str) -> Result<Vec<PipelineElement>> {
    let error = |message: &str, range: std::ops::Range<usize>| {
        Diagnostic::error("pass::pipeline", message).with_label(Span::from(range).into(), "here")
    };
    let mut depth = 0_usize;
    let mut tokens = Vec::new();
    for (token, range) in PipelineToken::lexer(text).spanned() {
        depth += usize::from(token == Ok(PipelineToken::Open));
        depth = depth.saturating_sub(usize::from(token == Ok(PipelineToken::Close)));
        if depth > MAX_NESTING {
            return Err(error(&format!("the pipeline nests over {MAX_NESTING} deep"), range));
        }
        tokens.push((range.start, token.unwrap_or(PipelineToken::Invalid), range.end));
    }
    ElementsParser::new().parse(tokens).map_err(|fault| match fault {
        ParseError::UnrecognizedToken { token: (start, _, end), .. }
        | ParseError::ExtraToken { token: (start, _, end) } => match &text[start..end] {
            "{" => error("this `{` of the pipeline is never closed", start..end),
            found => error(&format!("unexpected `{found}` in the pipeline"), start..end),
        },
        _ => error("the pipeline lacks a closing `)`", text.len()..text.len()),
    })
}

/// Options may hold quoted text and whole pipelines, with braces of their own.
fn finish_options(lexer: &mut Lexer<PipelineToken>) -> bool {
    let (mut depth, mut quote) = (1, None);
    let length = lexer.remainder().find(|c| {
        match (quote, c) {
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, '{') => depth += 1,
            (None, '}') => depth -= 1,
            _ => {}
        }
        depth == 0
    });
    length.map(|length| lexer.bump(length + 1)).is_some()
}
