//! What can be known to be wrong with a pattern file before it meets any IR.

use std::sync::Arc;

use rt_ir::definition::{Arity, OpInfo};
use rt_ir::{Attribute, Diagnostic, Registry, Result, Source, Span, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::datum::Datum;
use super::functions::FUNCTIONS;
use super::syntax::{self, Clause, Form, OpForm, Pattern, TermId, Terms};

const MAX_ERRORS: usize = 20;

/// A file that has passed. Applying it can take for granted what is checked here.
pub struct PatternFile {
    pub source: Arc<Source>,
    pub version: u64,
    pub terms: Terms,
    pub patterns: Vec<Pattern>,
    /// The value of each literal and kind.
    pub literals: FxHashMap<TermId, Datum>,
    /// The definition of each op.
    pub ops: FxHashMap<TermId, &'static OpInfo>,
}

impl PatternFile {
    /// Reads `source`, and reports the first fault of each pattern.
    pub fn parse(source: Source, dialects: &Registry) -> Result<PatternFile, Vec<Diagnostic>> {
        let source = Arc::new(source);
        let parsed = syntax::parse(&source.text);
        let (version, terms, patterns) = parsed.map_err(|error| vec![error.in_source(&source)])?;
        let mut checker = Checker {
            text: &source.text,
            terms: &terms,
            dialects,
            literals: FxHashMap::default(),
            ops: FxHashMap::default(),
            names: FxHashSet::default(),
            bound: Vec::new(),
            roots: Vec::new(),
            version,
        };
        let errors = patterns.iter().filter_map(|pattern| checker.pattern(pattern).err());
        let errors: Vec<_> = errors.take(MAX_ERRORS).map(|it| it.in_source(&source)).collect();
        let Checker { literals, ops, .. } = checker;
        if errors.is_empty() {
            Ok(PatternFile { source, version, terms, patterns, literals, ops })
        } else {
            Err(errors)
        }
    }

    pub fn text(&self, span: Span) -> &str {
        &self.source.text[span.range()]
    }

    /// The name of the attribute whose key is at `key`.
    pub fn key(&self, key: Option<Span>) -> &str {
        attribute_name(&self.source.text, key)
    }

    /// The first op that `pattern` replaces.
    pub fn root(&self, pattern: &Pattern) -> TermId {
        without_names(&self.terms, pattern.roots[0])
    }
}

fn attribute_name(text: &str, key: Option<Span>) -> &str {
    key.map_or("kind", |key| text[key.range()].trim_matches('"'))
}

fn without_names(terms: &Terms, id: TermId) -> TermId {
    match terms[id].form {
        Form::Named(_, inner) | Form::Typed(inner, _) => without_names(terms, inner),
        _ => id,
    }
}

fn invalid(span: Span, message: impl Into<String>, label: impl Into<String>) -> Diagnostic {
    Diagnostic::error("pattern::invalid", message).with_label(span.into(), label)
}

/// Where a term stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// In `match`, for a value of the IR.
    MatchedValue,
    /// In `match`, for an attribute or a type.
    MatchedDatum,
    /// For a value that the replacement is, or uses.
    BuiltValue,
    /// For anything that is computed.
    Computed,
}

struct Checker<'a> {
    text: &'a str,
    terms: &'a Terms,
    dialects: &'a Registry,
    literals: FxHashMap<TermId, Datum>,
    ops: FxHashMap<TermId, &'static OpInfo>,
    names: FxHashSet<&'a str>,
    /// The variables of this pattern so far.
    bound: Vec<&'a str>,
    /// Those that stand for the ops being replaced.
    roots: Vec<&'a str>,
    version: u64,
}

impl<'a> Checker<'a> {
    fn text(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    fn pattern(&mut self, pattern: &Pattern) -> Result<()> {
        let name = self.text(pattern.name);
        if !self.names.insert(name) {
            return Err(invalid(
                pattern.name,
                format!("there is already a pattern `{name}`"),
                "here",
            ));
        }
        self.bound.clear();
        self.roots.clear();
        for (position, &root) in pattern.roots.iter().enumerate() {
            self.root(root, position == 0)?;
        }
        for clause in &pattern.clauses {
            match *clause {
                Clause::Where(ref all) => self.each(all, Place::Computed)?,
                Clause::Let(name, term) => {
                    let is_value = self.text(name).starts_with('%');
                    self.term(term, if is_value { Place::BuiltValue } else { Place::Computed })?;
                    self.define(name)?;
                }
            }
        }
        let (roots, replacements) = (pattern.roots.len(), pattern.replacements.len());
        if roots != replacements {
            let label = format!("`match` has {roots}, and `replace` has {replacements}");
            let span = self.terms[pattern.last_term()].span;
            return Err(invalid(span, "each matched op needs one replacement", label));
        }
        self.each(&pattern.replacements, Place::BuiltValue)
    }

    fn root(&mut self, id: TermId, is_first: bool) -> Result<()> {
        let term = &self.terms[id];
        if !matches!(self.terms[without_names(self.terms, id)].form, Form::Op(_)) {
            let label = "write something like `graph.unary relu(%x)`";
            return Err(invalid(term.span, "a pattern must match an op", label));
        }
        if !is_first && self.version < 2 {
            return Err(invalid(
                term.span,
                "a pattern of version 1 matches one op",
                "this is another",
            )
            .with_help(
                "in `version 2` it may match several, and commutative ones either way round",
            ));
        }
        if !is_first && !self.uses_bound_value(id) {
            let label = "give it an operand that they name";
            return Err(invalid(term.span, "this op shares no value with those before it", label));
        }
        if let Form::Named(name, _) = term.form {
            self.roots.push(self.text(name));
        }
        self.term(id, Place::MatchedValue)
    }

    /// Whether a variable that is already bound is among the operands of `id`, at any depth.
    fn uses_bound_value(&self, id: TermId) -> bool {
        match self.terms[id].form {
            Form::Variable => self.bound.contains(&self.text(self.terms[id].span)),
            Form::Named(_, inner) | Form::Typed(inner, _) => self.uses_bound_value(inner),
            Form::Op(ref op) => op.operands.iter().any(|&it| self.uses_bound_value(it)),
            _ => false,
        }
    }

    fn each(&mut self, terms: &[TermId], place: Place) -> Result<()> {
        terms.iter().try_for_each(|&term| self.term(term, place))
    }

    fn term(&mut self, id: TermId, place: Place) -> Result<()> {
        use Place::*;
        let (term, text) = (&self.terms[id], self.text(self.terms[id].span));
        let misplaced = |message: &str| Err(invalid(term.span, message, "not here"));
        match (&term.form, place) {
            (Form::Kind, _) => _ = self.literals.insert(id, Datum::Text(text.into())),
            (Form::Literal, _) => _ = self.literals.insert(id, self.literal(term.span)?),
            (Form::Variable, _) => self.variable(term.span, place)?,
            (Form::Anything | Form::Rest(None), MatchedValue | MatchedDatum) => {}
            (Form::Anything | Form::Rest(None), _) => {
                return misplaced("only `match` can leave a part open");
            }
            (&Form::Rest(Some(name)), _) => self.variable(name, place)?,
            (&Form::Named(name, inner), MatchedValue) if text.starts_with('%') => {
                self.define(name)?;
                self.term(inner, place)?;
            }
            (Form::Named(..), _) => {
                return misplaced("`=` names a %value in `match`; elsewhere, write `let` or `==`");
            }
            (&Form::Typed(inner, ty), MatchedValue | BuiltValue) => {
                self.term(inner, place)?;
                self.term(ty, if place == MatchedValue { MatchedDatum } else { Computed })?;
            }
            (Form::Op(op), MatchedValue | BuiltValue) => self.op(id, op, place)?,
            (Form::Typed(..) | Form::Op(_), _) => {
                return misplaced("this is a value of the IR, and cannot be computed with");
            }
            (Form::List(items), MatchedDatum) => self.each(items, place)?,
            (Form::Call(name, arguments), _) => {
                self.function(*name, arguments.len())?;
                self.each(arguments, Computed)?;
            }
            (form, _) => self.each(&form.parts(), Computed)?,
        }
        Ok(())
    }

    fn define(&mut self, span: Span) -> Result<()> {
        let name = self.text(span);
        if self.bound.contains(&name) {
            return Err(invalid(span, format!("`{name}` already stands for something"), "here"));
        }
        self.bound.push(name);
        Ok(())
    }

    fn variable(&mut self, span: Span, place: Place) -> Result<()> {
        let name = self.text(span);
        match (place, name.starts_with('%')) {
            (Place::MatchedDatum, true) => {
                Err(invalid(span, "an attribute or a type is not a %value", "write it with a `$`"))
            }
            (Place::BuiltValue, _) if self.roots.contains(&name) => Err(invalid(
                span,
                format!("`{name}` is what is being replaced"),
                "it cannot be used",
            )),
            _ if self.bound.contains(&name) => Ok(()),
            (Place::MatchedValue, true) | (Place::MatchedDatum, false) => self.define(span),
            (Place::MatchedValue, false) => {
                Err(invalid(span, "an operand is a value of the IR", "write it with a `%`"))
            }
            _ => Err(invalid(span, format!("nothing before this names `{name}`"), "used here")
                .with_suggestion(name, self.bound.iter().copied())),
        }
    }

    fn literal(&self, span: Span) -> Result<Datum> {
        let text = self.text(span);
        let quoted = |text| rt_parser::parse_attribute(text, self.dialects);
        match text.as_bytes()[0] {
            b'"' => Ok(Datum::Text(text.trim_matches('"').into())),
            b'`' => quoted(text.trim_matches('`')).map(Datum::Attribute).map_err(|error| {
                invalid(span, "this is not a type or an attribute", error.message())
            }),
            b'0'..=b'9' => {
                let is_integer = text.bytes().all(|byte| byte.is_ascii_digit());
                let number = if is_integer {
                    text.parse().ok().map(Datum::Int)
                } else {
                    text.parse().ok().filter(|it: &f64| it.is_finite()).map(Datum::Float)
                };
                number.ok_or_else(|| invalid(span, "this number is too large", "here"))
            }
            _ if text == "inf" => Ok(Datum::Float(f64::INFINITY)),
            _ => quoted(text).map(|word| Datum::Attribute(word).plain()).map_err(|_| {
                let label =
                    format!("write `%{text}` or `${text}` for a variable, \"{text}\" for a string");
                invalid(span, format!("`{text}` is not a type, `true` or `false`"), label)
            }),
        }
    }

    fn function(&self, span: Span, count: usize) -> Result<()> {
        let (name, known) = (self.text(span), FUNCTIONS.iter().map(|&(name, _)| name));
        if !known.clone().any(|each| each == name) {
            let label = format!("there are {}", Vec::from_iter(known.clone()).join(", "));
            return Err(invalid(span, format!("there is no function `{name}`"), label)
                .with_suggestion(name, known));
        }
        match count {
            1 => Ok(()),
            _ => Err(invalid(
                span,
                format!("`{name}` takes one argument"),
                format!("it has {count}"),
            )),
        }
    }

    fn op(&mut self, id: TermId, op: &OpForm, place: Place) -> Result<()> {
        let info = self.definition(op.name)?;
        self.ops.insert(id, info);
        self.operand_count(op, info, place)?;
        self.each(&op.operands, place)?;
        let place =
            if place == Place::MatchedValue { Place::MatchedDatum } else { Place::Computed };
        for (position, &(key, value)) in op.attributes.iter().enumerate() {
            let (name, span) =
                (attribute_name(self.text, key), key.unwrap_or(self.terms[value].span));
            let declared = info.attributes.iter().map(|field| field.name);
            if !info.has_property(name) {
                let label = format!("it takes [{}]", Vec::from_iter(declared.clone()).join(", "));
                let message = format!("`{}` has no attribute `{name}`", info.name);
                return Err(invalid(span, message, label).with_suggestion(name, declared));
            }
            if op.attributes[..position].iter().any(|it| attribute_name(self.text, it.0) == name) {
                return Err(invalid(span, format!("`{name}` is given twice"), "here"));
            }
            self.term(value, place)?;
            // A misspelt kind would otherwise never match, and never say so.
            if let Some(Datum::Text(text)) = self.literals.get(&value)
                && let Some(declared) = info.attributes.iter().find(|it| it.name == name)
                && let Some(expected) = (declared.problem)(Attribute::string(text))
            {
                let message = format!("the `{name}` of `{}` cannot be `{text}`", info.name);
                return Err(invalid(
                    self.terms[value].span,
                    message,
                    format!("it must be {expected}"),
                ));
            }
        }
        match op.others[..] {
            [_, second, ..] => Err(invalid(self.terms[second].span, "one `...` is enough", "here")),
            _ => self.each(&op.others, place),
        }
    }

    fn definition(&self, span: Span) -> Result<&'static OpInfo> {
        let name = self.text(span);
        let Some(info) = self.dialects.op(name) else {
            let known = self.dialects.dialects().iter().flat_map(|dialect| dialect.ops);
            return Err(invalid(span, format!("there is no op `{name}`"), "here")
                .with_suggestion(name, known.map(|info| info.name)));
        };
        let varying = info.operands.iter().filter(|group| group.arity != Arity::One).count();
        let obstacle = match info.traits {
            _ if !info.regions.is_empty() => "it has regions",
            traits if !traits.contains(Traits::PURE) || traits.contains(Traits::TERMINATOR) => {
                "it does more than compute a result"
            }
            _ if varying > 1 => "it has several lists of operands",
            _ => return Ok(info),
        };
        Err(invalid(span, format!("a pattern cannot hold `{name}`"), obstacle)
            .with_help("a pass plugin can rewrite any op"))
    }

    fn operand_count(&self, op: &OpForm, info: &OpInfo, place: Place) -> Result<()> {
        let is_rest = |id: &&TermId| matches!(self.terms[**id].form, Form::Rest(_));
        let not_last = op.operands.split_last().and_then(|(_, others)| others.iter().find(is_rest));
        if let Some(&rest) = not_last.filter(|_| place == Place::MatchedValue) {
            return Err(invalid(
                self.terms[rest].span,
                "`...` matches the last operands",
                "not here",
            ));
        }
        let with = |arity| info.operands.iter().filter(|group| group.arity == arity).count();
        let rests = op.operands.iter().filter(is_rest).count();
        let count = op.operands.len() - rests;
        let has_enough = rests > 0 || count >= with(Arity::One);
        if has_enough && (count <= info.operands.len() || with(Arity::Variadic) > 0) {
            return Ok(());
        }
        let names: Vec<_> = info.operands.iter().map(|group| group.name).collect();
        let message = format!("`{}` takes the operands ({})", info.name, names.join(", "));
        Err(invalid(op.name, message, format!("this has {count}")))
    }
}
