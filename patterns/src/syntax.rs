//! A pattern file as it is written. Names and literals stay spans of the text.

use std::ops::Index;

use lalrpop_util::{ParseError, lalrpop_mod};
use logos::Logos;
use rt_ir::{Diagnostic, Result, Span};

use super::lexer::Token;

lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/grammar.rs"
);

/// The latest version of the language. A file states its own, and is read as that for ever.
const VERSION: u64 = 2;

/// How deep terms may nest. All that follows the parser recurses on them.
const MAX_DEPTH: usize = 64;

/// How much of an unexpected token a message quotes.
const MAX_QUOTED_CHARS: usize = 40;

pub struct Pattern {
    pub name: Span,
    /// The terms of `match`. There is at least one.
    pub roots: Vec<TermId>,
    pub clauses: Vec<Clause>,
    pub replacements: Vec<TermId>,
}

impl Pattern {
    pub fn last_term(&self) -> TermId {
        self.replacements[self.replacements.len() - 1]
    }
}

pub enum Clause {
    Where(Vec<TermId>),
    Let(Span, TermId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TermId(usize);

pub struct Term {
    pub form: Form,
    pub span: Span,
    depth: usize,
}

pub enum Form {
    /// A number, a string, a quotation, or a word such as `true` or `f32`.
    Literal,
    /// The word after an op's name.
    Kind,
    Variable,
    /// `_`.
    Anything,
    /// `...`, and the variable that follows it.
    Rest(Option<Span>),
    /// `%name = term`.
    Named(Span, TermId),
    /// `term : type`.
    Typed(TermId, TermId),
    List(Vec<TermId>),
    Index(TermId, TermId),
    Negate(TermId),
    Not(TermId),
    Binary(TermId, Operator, TermId),
    Call(Span, Vec<TermId>),
    Op(OpForm),
}

pub struct OpForm {
    pub name: Span,
    pub operands: Vec<TermId>,
    /// The key is `None` for the kind.
    pub attributes: Vec<(Option<Span>, TermId)>,
    /// Each `...` among the attributes.
    pub others: Vec<TermId>,
}

pub enum Entry {
    Attribute(Span, TermId),
    Rest(TermId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Every term of a file. They are not boxed, so that dropping a deep one does not recurse.
#[derive(Default)]
pub struct Terms(Vec<Term>);

/// Reads the whole of `text`, which starts with its version.
pub fn parse(text: &str) -> Result<(u64, Terms, Vec<Pattern>)> {
    let lexer = Token::lexer(text).spanned();
    let mut tokens = lexer.map(|(token, at)| (at.start, token.unwrap_or(Token::Invalid), at.end));
    let mut word = || tokens.next().map_or(0..0, |(start, _, end)| start..end);
    let version = version(text, word().into(), word().into())?;
    let mut terms = Terms::default();
    let patterns = grammar::PatternsParser::new().parse(&mut terms, tokens);
    patterns.map(|patterns| (version, terms, patterns)).map_err(|fault| explain(text, fault))
}

fn version(text: &str, keyword: Span, number: Span) -> Result<u64> {
    let written = &text[number.range()];
    if &text[keyword.range()] != "version" || written.parse::<u64>().is_err() {
        return Err(Diagnostic::error(
            "pattern::version",
            "a pattern file starts with its version",
        )
        .with_label(keyword.into(), format!("write `version {VERSION}` before this")));
    }
    written.parse().ok().filter(|version| (1..=VERSION).contains(version)).ok_or_else(|| {
        let message = format!("this file has version {written}, and this rt reads 1 to {VERSION}");
        Diagnostic::error("pattern::version", message)
            .with_label(number.into(), "a later release may read it")
    })
}

fn explain(text: &str, fault: ParseError<usize, Token, Diagnostic>) -> Diagnostic {
    let (range, expected) = match fault {
        ParseError::User { error } => return error,
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            (start..end, expected)
        }
        ParseError::ExtraToken { token: (start, _, end) } => (start..end, Vec::new()),
        ParseError::UnrecognizedEof { location, expected } => (location..location, expected),
        ParseError::InvalidToken { location } => (location..location, Vec::new()),
    };
    let found = match text[range.clone()].chars().take(MAX_QUOTED_CHARS).collect::<String>() {
        found if found.is_empty() => "the end of the file".to_owned(),
        found => format!("`{found}`"),
    };
    let message = format!("expected {}, found {found}", alternatives(&expected));
    Diagnostic::error("pattern::syntax", message).with_label(Span::from(range).into(), "here")
}

/// What the parser could have taken, without the many ways in which a term can start or go on.
fn alternatives(expected: &[String]) -> String {
    const STARTS: [&str; 11] = [
        "a name",
        "an op",
        "a variable",
        "a number",
        "a string",
        "a quotation",
        "`-`",
        "`!`",
        "`_`",
        "`(`",
        "`[`",
    ];
    const GOES_ON: [&str; 11] =
        ["a comparison", "`*`", "`+`", "`-`", "`&&`", "`||`", "`:`", "`[`", "`(`", "`{`", "`=`"];
    let mut tokens: Vec<_> = expected.iter().map(|token| token.trim_matches('"')).collect();
    if tokens.contains(&"a number") {
        tokens.retain(|token| !STARTS.contains(token));
        tokens.insert(0, "a term");
    } else if tokens.contains(&"`+`") {
        tokens.retain(|token| !GOES_ON.contains(token));
    }
    match tokens.split_last() {
        None => "nothing more".to_owned(),
        Some((only, [])) => (*only).to_owned(),
        Some((last, others)) => format!("{} or {last}", others.join(", ")),
    }
}

impl Terms {
    /// All the terms of `pattern`.
    pub fn of(&self, pattern: &Pattern) -> &[Term] {
        let first = self.0.partition_point(|term| term.span.start < pattern.name.start);
        &self.0[first..=pattern.last_term().0]
    }

    pub fn add(&mut self, form: Form, span: Span) -> Result<TermId> {
        let depth = 1 + form.parts().into_iter().map(|part| self[part].depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            let message = format!("this nests over {MAX_DEPTH} levels deep");
            return Err(Diagnostic::error("pattern::syntax", message)
                .with_label(span.into(), "split it up with `let`"));
        }
        self.0.push(Term { form, span, depth });
        Ok(TermId(self.0.len() - 1))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

impl TermId {
    /// How many terms were read after `earlier`, up to this one.
    pub fn since(self, earlier: TermId) -> usize {
        self.0 - earlier.0
    }
}

impl Index<TermId> for Terms {
    type Output = Term;

    fn index(&self, id: TermId) -> &Term {
        &self.0[id.0]
    }
}

impl Form {
    /// The terms directly inside this one.
    pub fn parts(&self) -> Vec<TermId> {
        match *self {
            Form::Literal | Form::Kind | Form::Variable | Form::Anything | Form::Rest(_) => vec![],
            Form::Named(_, only) | Form::Negate(only) | Form::Not(only) => vec![only],
            Form::Typed(a, b) | Form::Index(a, b) | Form::Binary(a, _, b) => vec![a, b],
            Form::List(ref items) | Form::Call(_, ref items) => items.clone(),
            Form::Op(ref op) => {
                let values = op.attributes.iter().map(|(_, value)| value);
                op.operands.iter().chain(values).chain(&op.others).copied().collect()
            }
        }
    }
}

impl OpForm {
    pub fn new(
        name: Span,
        kind: Option<TermId>,
        operands: Vec<TermId>,
        entries: Vec<Entry>,
    ) -> OpForm {
        let attributes = Vec::from_iter(kind.map(|kind| (None, kind)));
        let mut op = OpForm { name, operands, attributes, others: Vec::new() };
        for entry in entries {
            match entry {
                Entry::Attribute(key, value) => op.attributes.push((Some(key), value)),
                Entry::Rest(rest) => op.others.push(rest),
            }
        }
        op
    }
}
