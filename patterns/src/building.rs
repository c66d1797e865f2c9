//! The `replace` clause, and the `let`s that make values.

use rt_ir::definition::AttributeField;
use rt_ir::infer::Inference;
use rt_ir::{Diagnostic, Dictionary, Expr, OpKind, OpState, Type, Value};

use super::attempt::{Attempt, Outcome};
use super::constants;
use super::datum::{Datum, Trouble};
use super::syntax::{Form, OpForm, TermId};

impl Attempt<'_, '_> {
    pub fn build_replacement(&mut self, id: TermId) -> Outcome<Value> {
        let (old, first_new) = (self.module().result(self.root), self.module().value_count());
        let wanted = self.module().ty(old);
        let new = match (&self.set.terms[id].form, self.is_constant(id)) {
            (Form::Op(form), _) => self.build_op(id, form, Some(wanted))?,
            (_, true) => self.build_constant(id, wanted)?,
            _ => self.build_operand(id, &[])?,
        };
        let is_vague = |ty: Type| ty.shape().is_none_or(|it| it.iter().any(|it| !it.is_known()));
        if self.may_broadcast && (is_vague(wanted) || is_vague(self.module().ty(new))) {
            let reason = "a constant may broadcast here; run --infer-types first to tell";
            return self.at(id, Err(Trouble::Miss(reason.into())));
        }
        // Inference on one op may know less about it than was known of the old one.
        if new.index() >= first_new && self.module().ty(new).says_less_than(wanted) {
            self.builder.module.set_type(new, wanted);
        }
        let found = self.module().ty(new);
        if !self.module().can_replace(old, found) {
            let reason = format!("its replacement would be a {found}, not a {wanted}");
            return self.at(id, Err(Trouble::Miss(reason)));
        }
        Ok(new)
    }

    /// The value that `id` stands for, among operands that are `others` and constants.
    pub fn build_operand(&mut self, id: TermId, others: &[Value]) -> Outcome<Value> {
        let (value, written) = match self.set.terms[id].form {
            Form::Typed(inner, ty) => match self.plain(ty)? {
                Datum::Type(written) => (inner, Some(written)),
                other => return self.at(ty, Err(other.is_not("a type"))),
            },
            _ => (id, None),
        };
        let built = match &self.set.terms[value].form {
            Form::Op(form) => self.build_op(value, form, written)?,
            _ => match self.plain(value)? {
                Datum::Value(existing) => existing,
                datum => self.build_constant(value, self.constant_type(&datum, written, others))?,
            },
        };
        let ty = self.module().ty(built);
        let trouble = match written {
            // With several roots, a variable may stand for one by chance, which is only a miss.
            _ if self.roots.len() == 1 && built == self.module().result(self.root) => {
                Trouble::Fault("this is what is being replaced".into())
            }
            Some(written) if written != ty && written != ty.element() => {
                Trouble::Miss(format!("that would be a {ty}, not a {written}"))
            }
            _ => return Ok(built),
        };
        self.at(id, Err(trouble))
    }

    /// Whether `id` is a number or a list, which takes its type from what is around it.
    fn is_constant(&self, id: TermId) -> bool {
        !matches!(self.set.terms[id].form, Form::Op(_) | Form::Typed(..) | Form::Rest(_))
            && !matches!(self.plain(id), Ok(Datum::Value(_)))
    }

    /// A list is of `i64`. A number is like the first of `others` that is no condition, or else like
    /// the root, but with no axes.
    fn constant_type(&self, datum: &Datum, written: Option<Type>, others: &[Value]) -> Type {
        let module = self.module();
        let mut types = others.iter().map(|&other| module.ty(other));
        let is_condition = |ty: &Type| ty.element() == Type::int(1);
        let like = types.find(|ty| is_condition(ty) == matches!(datum, Datum::Bool(_)));
        let like = like.unwrap_or_else(|| module.ty(module.result(self.root)));
        match (datum, written) {
            (_, Some(written)) if written != written.element() => written,
            (Datum::List(items), _) => {
                Type::tensor([Expr::from(items.len() as i64)], written.unwrap_or(Type::int(64)))
            }
            _ if like.is_tensor() => Type::tensor([], written.unwrap_or(like.element())),
            _ => written.unwrap_or(like),
        }
    }

    fn build_constant(&mut self, id: TermId, ty: Type) -> Outcome<Value> {
        let datum = self.plain(id)?;
        let count = ty.static_shape().map(|it| it.into_iter().fold(1, usize::saturating_mul));
        let built = match &datum {
            Datum::List(items) if count != Some(items.len()) => {
                Err(Trouble::Miss(format!("{datum} does not fill a {ty}")))
            }
            _ => constants::build(&mut self.builder, &datum, ty),
        };
        self.at(id, built)
    }

    /// `written` is the result type of an op that does not infer its own.
    fn build_op(&mut self, id: TermId, form: &OpForm, written: Option<Type>) -> Outcome<Value> {
        let info = self.set.ops[&id];
        let mut state = OpState::new(OpKind::Registered(info));
        state.operands = self.build_operands(form)?.into();
        state.properties = self.build_attributes(form)?;
        if let Some((name, _)) =
            state.properties.entries().iter().find(|it| !info.has_property(&it.0))
        {
            return self
                .at(id, Err(Trouble::Fault(format!("`{}` has no attribute `{name}`", info.name))));
        }
        let like = state.operands.first().copied().unwrap_or(self.module().result(self.root));
        state.result_types.push(written.unwrap_or(self.module().ty(like)));
        let op = self.builder.create(state);

        let module = &mut *self.builder.module;
        let mut complete = || {
            module.set_properties(op, (info.needed_properties)(module, op)?);
            if let [ty] = Inference::checked(module, op)?[..] {
                module.set_type(module.result(op), ty);
            }
            rt_ir::verify_rules(module, op).map(|()| module.result(op))
        };
        let completed = complete().map_err(|error: Diagnostic| {
            let detail = error.labels().first().map_or("", |label| &label.text);
            let detail = if detail.contains(' ') { format!(": {detail}") } else { String::new() };
            Trouble::Fault(format!("{}{detail}", error.message()))
        });
        self.at(id, completed)
    }

    /// Constants come last, since the other operands decide their types.
    fn build_operands(&mut self, form: &OpForm) -> Outcome<Vec<Value>> {
        let (mut groups, mut others) = (Vec::new(), Vec::new());
        for &term in &form.operands {
            let group = match self.set.terms[term].form {
                Form::Rest(_) => Some(self.spread(term)?),
                _ if self.is_constant(term) => None,
                _ => Some(vec![self.build_operand(term, &others)?]),
            };
            others.extend(group.iter().flatten());
            groups.push(group);
        }
        let mut operands = Vec::new();
        for (&term, group) in form.operands.iter().zip(groups) {
            match group {
                Some(values) => operands.extend(values),
                None => operands.push(self.build_operand(term, &others)?),
            }
        }
        Ok(operands)
    }

    fn spread(&self, id: TermId) -> Outcome<Vec<Value>> {
        let replaced = self.module().result(self.root);
        let value = |item: Datum| match item {
            Datum::Value(value) if value != replaced => Ok(value),
            other => Err(other.is_not("an operand")),
        };
        self.at(
            id,
            match self.plain(id)? {
                Datum::List(items) => items.into_iter().map(value).collect(),
                other => Err(other.is_not("a list of operands")),
            },
        )
    }

    fn build_attributes(&self, form: &OpForm) -> Outcome<Dictionary> {
        let mut properties = Dictionary::default();
        for &rest in &form.others {
            let datum = self.compute(rest)?;
            let others = datum.clone().into_attribute().ok().and_then(Dictionary::from_attribute);
            properties =
                self.at(rest, others.ok_or_else(|| datum.is_not("the attributes of an op")))?;
        }
        for &(key, term) in &form.attributes {
            let value = self.at(term, self.compute(term)?.into_attribute())?;
            properties = properties.with(self.set.key(key), value);
        }
        Ok(properties)
    }
}
