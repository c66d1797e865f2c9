//! One pattern on one op: its clauses in order, and the terms that they compute.

use rt_ir::{Builder, Location, Module, Op, Span, Value};
use rustc_hash::FxHashMap;

use super::check::PatternFile;
use super::choices::Choices;
use super::datum::{Computed, Datum, Trouble};
use super::functions::FUNCTIONS;
use super::roots::hoist;
use super::syntax::{Clause, Form, Operator, Pattern, TermId};

pub struct Attempt<'a, 'm> {
    pub set: &'a PatternFile,
    /// Builds just before the first root.
    pub builder: Builder<'m>,
    /// The ops to replace, as far as they have been matched.
    pub roots: Vec<Op>,
    /// The one whose replacement is being built, or else the first.
    pub root: Op,
    pub choices: &'m mut Choices,
    pub bindings: FxHashMap<&'a str, Datum>,
    /// Whether a matched constant has axes, and so may broadcast what it is combined with.
    pub may_broadcast: bool,
}

/// Why an attempt ended, and where.
pub struct Failure {
    pub trouble: Trouble,
    /// The part of the pattern.
    pub span: Span,
    /// The part of the IR, if not the root.
    pub culprit: Option<Location>,
}

pub type Outcome<T = ()> = Result<T, Failure>;

/// The ops that `pattern` replaces, of which `root` is the first, each with its replacement. On
/// failure the IR is as it was, and the reason is that of the try which got furthest.
pub fn attempt(
    set: &PatternFile,
    pattern: &Pattern,
    module: &mut Module,
    root: Op,
) -> Outcome<Vec<(Op, Value)>> {
    let mut choices = Choices::default();
    let mut furthest: Option<Failure> = None;
    loop {
        let first_new = module.op_count();
        let mut attempt = Attempt {
            set,
            builder: Builder::before(module, root),
            roots: vec![root],
            root,
            choices: &mut choices,
            bindings: FxHashMap::default(),
            may_broadcast: false,
        };
        let failure = match attempt.run(pattern) {
            Ok(replaced) => return Ok(replaced),
            Err(failure) => failure,
        };
        (first_new..module.op_count()).rev().for_each(|index| module.erase(Op::from_index(index)));
        if matches!(failure.trouble, Trouble::Fault(_)) {
            return Err(failure);
        }
        let earlier = furthest.filter(|it| it.span.start >= failure.span.start);
        let failure = earlier.unwrap_or(failure);
        if !choices.advance() {
            return Err(failure);
        }
        furthest = Some(failure);
    }
}

impl<'a> Attempt<'a, '_> {
    fn run(&mut self, pattern: &Pattern) -> Outcome<Vec<(Op, Value)>> {
        let first_new = self.module().op_count();
        self.match_value(pattern.roots[0], self.module().result(self.root))?;
        for &later in &pattern.roots[1..] {
            self.match_later_root(later)?;
        }
        for clause in &pattern.clauses {
            match *clause {
                Clause::Where(ref all) => all.iter().try_for_each(|&each| self.require(each))?,
                Clause::Let(name, term) => {
                    let name = self.set.text(name);
                    let datum = if name.starts_with('%') {
                        Datum::Value(self.build_operand(term, &[])?)
                    } else {
                        self.compute(term)?
                    };
                    self.bindings.insert(name, datum);
                }
            }
        }
        let mut values = Vec::new();
        for (position, &replacement) in pattern.replacements.iter().enumerate() {
            self.root = self.roots[position];
            values.push(self.build_replacement(replacement)?);
        }
        if self.roots.len() > 1 {
            let hoisted = hoist(self.builder.module, &self.roots, &values, first_new);
            self.at(pattern.last_term(), hoisted)?;
        }
        Ok(self.roots.iter().copied().zip(values).collect())
    }

    pub fn module(&self) -> &Module {
        self.builder.module
    }

    pub fn text(&self, id: TermId) -> &'a str {
        self.set.text(self.set.terms[id].span)
    }

    /// Blames any trouble in `computed` on the term `id`.
    pub fn at<T>(&self, id: TermId, computed: Computed<T>) -> Outcome<T> {
        computed.map_err(|trouble| Failure {
            trouble,
            span: self.set.terms[id].span,
            culprit: None,
        })
    }

    fn require(&self, id: TermId) -> Outcome {
        if self.at(id, self.plain(id)?.as_bool())? {
            return Ok(());
        }
        let sides = match self.set.terms[id].form {
            Form::Binary(left, Operator::And, right) => {
                return self.require(left).and(self.require(right));
            }
            Form::Binary(left, operator, right) if operator != Operator::Or => vec![left, right],
            _ => Vec::new(),
        };
        let told = sides.into_iter().filter_map(|side| {
            let (text, datum) = (self.text(side), self.plain(side).ok()?);
            let is_news = !matches!(datum, Datum::Value(_)) && datum.to_string() != text;
            if is_news { Some(format!("`{text}` is {datum}")) } else { None }
        });
        let reason = match told.collect::<Vec<_>>().join(" and ") {
            told if told.is_empty() => format!("`{}` is false", self.text(id)),
            told => told,
        };
        self.at(id, Err(Trouble::Miss(reason)))
    }

    pub fn plain(&self, id: TermId) -> Outcome<Datum> {
        self.compute(id).map(Datum::plain)
    }

    pub fn compute(&self, id: TermId) -> Outcome<Datum> {
        let computed = match self.set.terms[id].form {
            Form::Literal | Form::Kind => Ok(self.set.literals[&id].clone()),
            Form::Variable => Ok(self.bindings[self.text(id)].clone()),
            Form::Rest(Some(name)) => Ok(self.bindings[self.set.text(name)].clone()),
            Form::List(ref items) => {
                Datum::list(items.iter().map(|&item| self.plain(item)).collect::<Outcome<_>>()?)
            }
            Form::Index(list, index) => self.plain(list)?.index(&self.plain(index)?),
            Form::Negate(number) => self.plain(number)?.apply(Operator::Multiply, Datum::Int(-1)),
            Form::Not(truth) => self.plain(truth)?.as_bool().map(|truth| Datum::Bool(!truth)),
            Form::Binary(left, operator, right) => match (self.plain(left)?, operator) {
                (settled @ Datum::Bool(true), Operator::Or)
                | (settled @ Datum::Bool(false), Operator::And) => Ok(settled),
                (left, _) => left.apply(operator, self.plain(right)?),
            },
            Form::Call(name, ref arguments) => {
                let found = FUNCTIONS.iter().find(|(known, _)| *known == self.set.text(name));
                found.expect("it was checked").1(self.module(), self.plain(arguments[0])?)
            }
            _ => Err(Trouble::Fault("this cannot be computed".into())),
        };
        self.at(id, computed)
    }
}
