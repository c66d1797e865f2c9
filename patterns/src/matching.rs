//! The `match` clause. It binds variables in the order in which `check` met them.

use rt_dialects::graph::{Binary, Compare, Select};
use rt_ir::{Attribute, AttributeKind, Dictionary, Expr, Module, Op, Traits, Value};

use super::attempt::{Attempt, Failure, Outcome};
use super::constants;
use super::datum::{Datum, Trouble};
use super::syntax::{Form, OpForm, TermId};

impl<'a> Attempt<'a, '_> {
    pub fn match_value(&mut self, id: TermId, value: Value) -> Outcome {
        let culprit = Some(self.module().value_location(value));
        let outcome = match self.set.terms[id].form {
            Form::Anything | Form::Rest(_) => Ok(()),
            Form::Variable if self.text(id).starts_with('%') => {
                self.bind(id, self.text(id), Datum::Value(value))
            }
            Form::Named(name, inner) => {
                self.bindings.insert(self.set.text(name), Datum::Value(value));
                self.match_value(inner, value)
            }
            Form::Typed(inner, ty) => {
                self.match_value(inner, value).and_then(|()| self.match_type(ty, value))
            }
            Form::Op(ref form) => self.match_op(id, form, value),
            _ => self.match_constant(id, value),
        };
        outcome.map_err(|failure| Failure { culprit: failure.culprit.or(culprit), ..failure })
    }

    fn miss(&self, id: TermId, reason: String) -> Outcome {
        self.at(id, Err(Trouble::Miss(reason)))
    }

    /// A variable that is written twice stands for one thing.
    fn bind(&mut self, id: TermId, name: &'a str, found: Datum) -> Outcome {
        let earlier = self.bindings.entry(name).or_insert_with(|| found.clone()).clone();
        if earlier == found || matches!(earlier.plain().equals(&found.plain()), Ok(true)) {
            Ok(())
        } else {
            self.miss(id, format!("`{name}` already stands for something else"))
        }
    }

    fn match_constant(&self, id: TermId, value: Value) -> Outcome {
        let wanted = self.plain(id)?;
        if self.at(id, constants::holds(self.module(), value, &wanted))? {
            return Ok(());
        }
        self.miss(id, format!("that constant is not {wanted}"))
    }

    /// A type that has no shape stands for any with such elements.
    fn match_type(&mut self, id: TermId, value: Value) -> Outcome {
        let ty = self.module().ty(value);
        let is_element = matches!(self.set.terms[id].form, Form::Literal)
            && self.plain(id)? == Datum::Type(ty.element());
        if is_element { Ok(()) } else { self.match_datum(id, "the type", Datum::Type(ty)) }
    }

    fn match_datum(&mut self, id: TermId, what: &str, found: Datum) -> Outcome {
        let is_equal = match (&self.set.terms[id].form, found.clone().plain()) {
            (Form::Anything | Form::Rest(None), _) => true,
            (Form::Variable, _) => return self.bind(id, self.text(id), found),
            (&Form::Rest(Some(name)), _) => return self.bind(id, self.set.text(name), found),
            (Form::List(items), Datum::List(found)) if items.len() == found.len() => {
                let what = format!("an item of {what}");
                let mut pairs = items.iter().zip(found);
                return pairs.try_for_each(|(&item, found)| self.match_datum(item, &what, found));
            }
            (Form::List(_), _) => false,
            (_, found) => self.at(id, found.equals(&self.plain(id)?))?,
        };
        if is_equal { Ok(()) } else { self.miss(id, format!("{what} is {}", found.plain())) }
    }

    fn match_op(&mut self, id: TermId, form: &OpForm, value: Value) -> Outcome {
        let module = self.module();
        let Some(op) = module.defining_op(value) else {
            return self.miss(id, "that is an argument, not the result of an op".into());
        };
        if module.op_name(op) != self.set.ops[&id].name || !self.set.has_kind(form, module, op) {
            let kind = module.properties(op).get("kind").and_then(Attribute::as_string);
            let kind = kind.map_or(String::new(), |kind| format!(" {kind}"));
            return self.miss(id, format!("that is a `{}{kind}`", module.op_name(op)));
        }
        if module.results(op).len() != 1 {
            return self.miss(id, "that op has several results".into());
        }
        self.may_broadcast |= broadcasts_by_constant(module, op);
        if !self.module().has_traits(op, Traits::CONSTANT) {
            let module = self.module();
            self.builder.location = self.builder.location.fuse(module.location(op));
        }
        self.match_operands(id, form, op)?;
        self.match_attributes(id, form, op)
    }

    fn match_operands(&mut self, id: TermId, form: &OpForm, op: Op) -> Outcome {
        let mut operands = self.module().operands(op).to_vec();
        let rest = form.operands.last().and_then(|&last| match self.set.terms[last].form {
            Form::Rest(name) => Some((last, name)),
            _ => None,
        });
        let fixed = form.operands.len() - usize::from(rest.is_some());
        if operands.len() < fixed || (operands.len() > fixed && rest.is_none()) {
            return self.miss(id, format!("that op has {} operands", operands.len()));
        }
        let may_swap = self.set.version >= 2 && self.module().is_commutative(op);
        if may_swap && matches!(operands[..], [a, b] if a != b) && self.choices.choose(2) == 1 {
            operands.reverse();
        }
        for (&term, &operand) in form.operands[..fixed].iter().zip(&operands) {
            self.match_value(term, operand)?;
        }
        let Some((term, Some(name))) = rest else { return Ok(()) };
        let others = operands[fixed..].iter().copied().map(Datum::Value);
        self.bind(term, self.set.text(name), Datum::List(others.collect()))
    }

    /// An attribute that the pattern does not mention must have its default. Otherwise a pattern
    /// would be wrong for each attribute that its author forgot, or that a later release adds.
    fn match_attributes(&mut self, id: TermId, form: &OpForm, op: Op) -> Outcome {
        let info = self.set.ops[&id];
        let read = |properties: fn(&_, _) -> rt_ir::Result<Dictionary>| {
            let malformed = |error: rt_ir::Diagnostic| Trouble::Miss(error.message().into());
            self.at(id, properties(self.module(), op).map_err(malformed))
        };
        let (all, mut others) = (read(info.all_properties)?, read(info.needed_properties)?);
        for &(key, term) in &form.attributes {
            let name = self.set.key(key);
            let Some(found) = all.get(name) else {
                return self.miss(term, format!("that op has no `{name}`"));
            };
            self.match_datum(term, &format!("`{name}`"), Datum::Attribute(found))?;
            others = others.without(name);
        }
        match (form.others.first(), others.entries().first()) {
            (Some(&rest), _) => {
                let others = Attribute::new(AttributeKind::Dictionary(others));
                self.match_datum(rest, "the rest", Datum::Attribute(others))
            }
            (None, Some(&(name, found))) => {
                let found = Datum::Attribute(found).plain();
                self.miss(id, format!("that op has `{name} = {found}`; name it, or add `{{...}}`"))
            }
            (None, None) => Ok(()),
        }
    }
}

/// Whether the result of `op` may owe an axis or an extent to a constant operand.
fn broadcasts_by_constant(module: &Module, op: Op) -> bool {
    let shape = |&operand: &Value| module.ty(operand).shape();
    let is_constant = |operand: &&Value| module.constant(**operand).is_some();
    let (constants, others): (Vec<_>, Vec<_>) = module.operands(op).iter().partition(is_constant);
    let is_covered = |constant: &[Expr], other: &[Expr]| {
        let mut pairs = constant.iter().rev().zip(other.iter().rev());
        constant.len() <= other.len() && pairs.all(|(own, other)| *own == Expr::ONE || own == other)
    };
    let may_add = |constant: &[Expr]| {
        !constant.is_empty()
            && !others.iter().copied().filter_map(shape).any(|it| is_covered(constant, it))
    };
    (module.is::<Binary>(op) || module.is::<Compare>(op) || module.is::<Select>(op))
        && constants.into_iter().filter_map(shape).any(may_add)
}
