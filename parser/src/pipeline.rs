//! The text of a pass pipeline.

use std::iter::Peekable;

use logos::{Lexer, Logos, SpannedIter};
use rt_ir::{Diagnostic, MAX_NESTING, Result, Span};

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
enum PipelineToken {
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
}

/// Reads a comma-separated list such as `cse,func.func(canonicalize{max-iterations=3})`.
pub fn parse_pipeline(text: &str) -> Result<Vec<PipelineElement>> {
    let mut reader = Reader { text, tokens: PipelineToken::lexer(text).spanned().peekable() };
    let elements = reader.elements(0)?;
    match reader.tokens.next() {
        Some((_, range)) => Err(reader.unexpected(range.into())),
        None => Ok(elements),
    }
}

struct Reader<'t> {
    text: &'t str,
    tokens: Peekable<SpannedIter<'t, PipelineToken>>,
}

impl Reader<'_> {
    /// A list inside `depth` parentheses. It may end in a comma.
    fn elements(&mut self, depth: usize) -> Result<Vec<PipelineElement>> {
        let mut elements = Vec::new();
        while let Some(name) = self.eat(PipelineToken::Word) {
            elements.push(self.element(name, depth)?);
            if self.eat(PipelineToken::Comma).is_none() {
                break;
            }
        }
        Ok(elements)
    }

    fn element(&mut self, name: Span, depth: usize) -> Result<PipelineElement> {
        let Some(open) = self.eat(PipelineToken::Open) else {
            return Ok(PipelineElement::Pass { name, options: self.eat(PipelineToken::Options) });
        };
        if depth >= MAX_NESTING {
            return Err(error(&format!("the pipeline nests over {MAX_NESTING} deep"), open));
        }
        let elements = self.elements(depth + 1)?;
        let end = self.text.len();
        match self.tokens.next() {
            Some((Ok(PipelineToken::Close), _)) => {
                Ok(PipelineElement::Nested { anchor: name, elements })
            }
            Some((_, range)) => Err(self.unexpected(range.into())),
            None => Err(error("the pipeline lacks a closing `)`", (end..end).into())),
        }
    }

    fn eat(&mut self, wanted: PipelineToken) -> Option<Span> {
        self.tokens.next_if(|(token, _)| *token == Ok(wanted)).map(|(_, range)| range.into())
    }

    fn unexpected(&self, span: Span) -> Diagnostic {
        match &self.text[span.start as usize..span.end as usize] {
            "{" => error("this `{` of the pipeline is never closed", span),
            found => error(&format!("unexpected `{found}` in the pipeline"), span),
        }
    }
}

fn error(message: &str, span: Span) -> Diagnostic {
    Diagnostic::error("pass::pipeline", message).with_label(span.into(), "here")
}

/// Options may hold quoted text and whole pipelines, with braces of their own.
fn finish_options(lexer: &mut Lexer<PipelineToken>) -> bool {
    let (mut depth, mut quote) = (1, None);
    let length = lexer.remainder().find(|c| {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'') => quote = Some(c),
            (None, '{') => depth += 1,
            (None, '}') => depth -= 1,
            _ => {}
        }
        depth == 0
    });
    length.map(|length| lexer.bump(length + 1)).is_some()
}
