//! The rules for sizes, as sentences about the inputs.

use super::requirement::Requirement;
use super::{Condition, OpenAxis, Point, SizeRules};
use crate::expr::Atom;
use crate::infer::{Relation, naming};
use crate::{Expr, Module, Name, Template};

/// A longer formula says less than its value does.
const MAX_SHOWN_ATOMS: usize = 3;

/// How many of the inputs' sizes one message gives.
const MAX_SHOWN_AXES: usize = 6;

impl SizeRules {
    /// A sentence for each rule. One that ties several axes together is given as a formula, if
    /// that is short, and otherwise by the op that has it.
    pub fn sentences(&self, module: &Module) -> Vec<String> {
        let mut sentences = Vec::new();
        let mut worded = Vec::new();
        for axis in &self.axes {
            let Some(requirement) = self.requirement(&Point::ones(self), &[axis.symbol]) else {
                continue;
            };
            worded.push(axis.symbol);
            if !requirement.is_trivial() {
                sentences.push(axis.must_have(requirement));
            }
        }
        let mut vague: Vec<&[Name]> = Vec::new();
        for condition in &self.conditions {
            if matches!(condition.symbols[..], [only] if worded.contains(&only)) {
                continue;
            }
            let (left, right) = opposed(condition.left, condition.relation, condition.right);
            let subject = naming::subject(module, condition.op);
            if self.is_readable(left) && self.is_readable(right) {
                let verb =
                    if condition.relation == Relation::AtLeast { "be at least" } else { "equal" };
                let is_mirrored =
                    |other: &String| other.starts_with(&format!("{right} must {verb} {left},"));
                if !sentences.iter().any(is_mirrored) {
                    sentences.push(format!("{left} must {verb} {right}, for {subject}"));
                }
            } else if !vague.contains(&&condition.symbols[..]) {
                vague.push(&condition.symbols);
                let axes =
                    condition.symbols.iter().filter_map(|&it| self.axis(it)).map(OpenAxis::place);
                sentences
                    .push(format!("{subject} takes only some sizes of {}", naming::list(axes)));
            }
        }
        sentences
    }

    /// What a run says when `subject` finds that `left` does not stand in `relation` to `right`.
    /// It gives the rule that the inputs break if there is a simple one, and else their sizes.
    pub fn failure(
        &mut self,
        subject: &str,
        left: Expr,
        relation: Relation,
        right: Expr,
    ) -> Template {
        let is_same = |it: &&Condition| (it.left, it.relation, it.right) == (left, relation, right);
        let symbols = self.conditions.iter().find(is_same).map(|it| it.symbols.clone());
        if let Some(&[symbol]) = symbols.as_deref()
            && let Some(rule) = self.rule(symbol)
        {
            let template =
                Template::default().text(&rule).text("; it is ").value(Expr::symbol(symbol));
            return self
                .with_sides(template.text(" ("), subject, [left, right], relation, false)
                .text(")");
        }
        let template = self.with_sides(Template::default(), subject, [left, right], relation, true);
        self.with_sizes(template, &[left, right])
    }

    /// `template`, followed by the sizes of the inputs that `exprs` depend on.
    pub fn with_sizes(&self, mut template: Template, exprs: &[Expr]) -> Template {
        let mut symbols = Vec::new();
        for leaf in exprs.iter().flat_map(|expr| expr.leaves()) {
            symbols.extend(self.symbols(&[leaf.into()]).unwrap_or_default());
        }
        let mut shown: Vec<Name> = Vec::new();
        for axis in self.axes.iter().filter(|axis| symbols.contains(&axis.symbol)) {
            if shown.contains(&axis.symbol) || shown.len() == MAX_SHOWN_AXES {
                continue;
            }
            let separator = if shown.is_empty() { "; " } else { ", " };
            template = template
                .text(&format!("{separator}{} is ", axis.place()))
                .value(Expr::symbol(axis.symbol));
            shown.push(axis.symbol);
        }
        template
    }

    /// The sizes that the conditions on `symbols` alone allow.
    pub(super) fn requirement(&self, point: &Point, symbols: &[Name]) -> Option<Requirement> {
        let is_own =
            |condition: &&Condition| condition.symbols.iter().all(|it| symbols.contains(it));
        let own: Vec<&Condition> = self.conditions.iter().filter(is_own).collect();
        let requirement = Requirement::of(point, symbols, &own);
        if self.is_exhausted() { None } else { requirement }
    }

    pub(super) fn axis(&self, symbol: Name) -> Option<&OpenAxis> {
        self.axes.iter().find(|axis| axis.symbol == symbol)
    }

    fn rule(&mut self, symbol: Name) -> Option<String> {
        if !self.described.contains_key(&symbol) {
            let requirement = self.requirement(&Point::ones(self), &[symbol]);
            let rule = self.axis(symbol).zip(requirement).map(|(axis, it)| axis.must_have(it));
            self.described.insert(symbol, rule);
        }
        self.described[&symbol].clone()
    }

    fn with_sides(
        &self,
        template: Template,
        subject: &str,
        [left, right]: [Expr; 2],
        relation: Relation,
        shows_formulas: bool,
    ) -> Template {
        let (left, right) = opposed(left, relation, right);
        let side = |template: Template, expr: Expr| {
            if shows_formulas && expr.as_constant().is_none() && self.is_readable(expr) {
                return template.text(&format!("{expr} = ")).value(expr);
            }
            template.value(expr)
        };
        let template = template.text(subject);
        match relation {
            Relation::Equals => side(
                side(template.text(" needs equal sizes, but gets "), left).text(" and "),
                right,
            ),
            Relation::BroadcastsTo => side(
                side(template.text(" needs sizes that broadcast, but gets "), left).text(" and "),
                right,
            ),
            Relation::AtLeast => side(
                side(template.text(" needs a size of at least "), right).text(", but gets "),
                left,
            ),
        }
    }

    /// Whether `expr` is short, and made of names that the model's author chose.
    fn is_readable(&self, expr: Expr) -> bool {
        let is_named = |leaf: Atom| match leaf {
            Atom::Symbol(name) => {
                self.axis(name).is_some() && !name.contains(|c: char| c.is_ascii_digit())
            }
            _ => false,
        };
        expr.atom_count() <= MAX_SHOWN_ATOMS && expr.leaves().into_iter().all(is_named)
    }
}

impl OpenAxis {
    /// "`image` must have a width (axis 3) that is a multiple of 16".
    pub(super) fn must_have(&self, requirement: Requirement) -> String {
        let noun = self.noun.as_deref().unwrap_or("size");
        let article = if noun.starts_with(['a', 'e', 'i', 'o']) { "an" } else { "a" };
        format!(
            "`{}` must have {article} {noun} (axis {}) {requirement}",
            self.input_name, self.axis
        )
    }

    fn place(&self) -> String {
        format!("axis {} of `{}`", self.axis, self.input_name)
    }
}

/// The two sizes that meet in a check. An extent is checked against what it broadcasts to, which
/// means less to a reader than the other extent does.
fn opposed(left: Expr, relation: Relation, right: Expr) -> (Expr, Expr) {
    match (relation, right.as_atom()) {
        (Relation::BroadcastsTo, Some(Atom::Broadcast(a, b))) if a == left => (left, b),
        (Relation::BroadcastsTo, Some(Atom::Broadcast(a, b))) if b == left => (left, a),
        _ => (left, right),
    }
}
