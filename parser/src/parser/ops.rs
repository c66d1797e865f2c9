//! Operations, in generic and custom form.

use rt_ir::definition::OpInfo;
use rt_ir::syntax::ValueToken;
use rt_ir::{Advice, Fix};
use rt_ir::{
    AttributeKind, Block, Diagnostic, Dictionary, Name, Op, OpKind, OpState, Place, Result, Span,
    Traits, TypeKind,
};
use smallvec::SmallVec;

use super::Parser;
use super::locations::Located;
use super::tokens::{counted, syntax_error};
use crate::lexer::{Kind, Token, token_at};
use crate::printer::{WHOLE_PROPERTIES, default_dialect_inside};

/// Each `%name:count` before the `=`.
type ResultNames = SmallVec<[(Span, u32); 1]>;

impl Parser<'_> {
    /// Reads one op, and appends it to `block`.
    pub(super) fn operation(&mut self, block: Block) -> Result<()> {
        let results = self.result_names()?;
        let name = self.token;
        let state = match name.kind {
            Kind::Identifier => self.custom_operation(),
            Kind::String => self.generic_operation(),
            _ => Err(self.expected("an operation")),
        };
        self.finish_operation(state?, name, &results, block)
    }

    fn result_names(&mut self) -> Result<ResultNames> {
        let mut names = ResultNames::new();
        if self.token.kind != Kind::ValueName {
            return Ok(names);
        }
        loop {
            let span = self.take(Kind::ValueName, "a value such as `%name`")?.span();
            let count = if self.eat(":") { self.count("a number of results")? } else { 1 };
            if count == 0 {
                return Err(syntax_error("a name must stand for at least one result", span.into()));
            }
            names.push((span, count));
            if !self.eat(",") {
                return self.expect("=").map(|()| names);
            }
        }
    }

    /// Kept apart from [`Parser::operation`], whose frame is on the stack once for each region.
    #[inline(never)]
    fn finish_operation(
        &mut self,
        state: OpState,
        name: Token,
        results: &ResultNames,
        block: Block,
    ) -> Result<()> {
        let (kind, count) = (state.kind, state.result_types.len());
        let named: usize = results.iter().map(|&(_, count)| count as usize).sum();
        if named != count && named > 0 {
            let message =
                format!("`{}` has {} here, not {named}", kind.name(), counted(count, "result"));
            let names = Span { start: results[0].0.start, end: results[results.len() - 1].0.end };
            return Err(
                Diagnostic::error("parse::results", message).with_label(names.into(), "named here")
            );
        }
        let op = self.module.create_op(state, name.location());
        self.module.insert(op, Place::End(block));
        if let Some(notes) = &mut self.notes {
            let start = results.first().map_or(name.start, |(first, _)| first.start as usize);
            notes.note_op(op, name.span(), (start..self.previous_end).into());
        }
        if let Some(written) = self.trailing_location()? {
            self.locate(Located::Op(op), name.span(), written);
        }
        if kind.traits().contains(Traits::ISOLATED) {
            self.report_undefined_values(self.first_region_start(name));
        }
        let mut values = self.module.results(op);
        for &(span, count) in results {
            let first = values.clone().next().expect("the results were counted");
            values.nth(count as usize - 1);
            self.define(span, first, count)?;
        }
        match kind.info() {
            Some(info) if !self.is_upstream_op(info.name) => {
                self.check_attribute_names(op, info, name)
            }
            Some(_) if name.kind == Kind::String && self.allow_unregistered => {
                self.generic_ops.push(op)
            }
            _ => {}
        }
        Ok(())
    }

    /// Where the op called `name` has left its own operands behind.
    fn first_region_start(&self, name: Token) -> usize {
        name.end + self.text[name.end..self.previous_end].find('{').unwrap_or_default()
    }

    /// A misspelt attribute would otherwise be carried along, and its default used in silence.
    fn check_attribute_names(&mut self, op: Op, info: &OpInfo, op_name: Token) {
        let extra =
            self.module.attributes(op).entries().iter().filter(|(name, _)| !name.contains('.'));
        for (name, _) in self.module.properties(op).entries().iter().chain(extra) {
            if info.has_property(name) {
                continue;
            }
            let mut tokens =
                std::iter::successors(Some(op_name), |token| Some(token_at(self.text, token.end)))
                    .take_while(|token| token.start < self.previous_end);
            let written =
                tokens.find(|&token| self.text_of(token) == name.as_str()).unwrap_or(op_name);
            let error = Diagnostic::error(
                "parse::attribute",
                format!("`{}` has no attribute `{name}`", info.name),
            )
            .with_label(written.location(), "given here");
            let declared = info.attributes.iter().map(|field| field.name);
            let mut error = error.with_suggestion(name, declared.clone());
            if error.help().is_empty() {
                let declared: Vec<_> = declared.collect();
                error = error.with_help(format!(
                    "it takes [{}]; one of your own needs a prefix, as in `my.{name}`",
                    declared.join(", ")
                ));
            }
            self.errors.report(error);
        }
    }

    fn custom_operation(&mut self) -> Result<OpState> {
        let token = self.bump();
        let info =
            self.find_op(self.text_of(token)).ok_or_else(|| self.unknown_custom_op(token))?;
        let outer = self.default_dialect;
        self.default_dialect = default_dialect_inside(info).unwrap_or(outer);
        let state = (info.parse)(self, info);
        self.default_dialect = outer;
        // With nothing in it and no label, such an op's block leaves no trace in the text.
        if info.traits.contains(Traits::SINGLE_BLOCK | Traits::NO_TERMINATOR) {
            for &region in state.iter().flat_map(|state| &state.regions) {
                if self.module.blocks(region).is_empty() {
                    let block = self.module.create_block();
                    self.module.append_block(region, block);
                }
            }
        }
        state.map_err(|error| match error.labels() {
            [] => error.with_label(token.location(), "in this op"),
            _ => error,
        })
    }

    /// The op that is written `name`, perhaps without its dialect.
    pub(super) fn find_op(&self, name: &str) -> Option<&'static OpInfo> {
        let under = |dialect| self.registry.op(&format!("{dialect}.{name}"));
        self.registry.op(name).or_else(|| under(self.default_dialect)).or_else(|| under("builtin"))
    }

    #[cold]
    fn unknown_custom_op(&self, token: Token) -> Diagnostic {
        let name = self.text_of(token);
        let error = Diagnostic::error("parse::unknown_op", format!("unknown op `{name}`"))
            .with_label(token.location(), "only its definition could read this custom form");
        if let Some(moved) = self.moved_standard_op(name) {
            return error
                .with_help(format!("MLIR's standard dialect has been split up; write `{moved}`"));
        }
        let error = self.suggest_op(error, name);
        if self.is_registered_dialect(dialect_of(name)) && !self.is_upstream_op(name) {
            return error;
        }
        let file = if self.file_name.starts_with('<') { "FILE" } else { self.file_name };
        error.with_help(format!(
            "any op can be read in generic form:\n\
             mlir-opt --mlir-print-op-generic {file} | rt-opt --allow-unregistered-dialect"
        ))
    }

    /// The present name of an op that old texts write as `name`, with no dialect or with `std`.
    fn moved_standard_op(&self, name: &str) -> Option<&'static str> {
        let bare = name.strip_prefix("std.").unwrap_or(name);
        let mut homes = ["arith", "math", "memref", "cf", "func"].into_iter();
        homes
            .find_map(|dialect| self.registry.op(&format!("{dialect}.{bare}")))
            .map(|info| info.name)
    }

    fn suggest_op(&self, error: Diagnostic, name: &str) -> Diagnostic {
        let known =
            self.registry.dialects().iter().flat_map(|dialect| dialect.ops).map(|info| info.name);
        error.with_suggestion(name, known.chain(["return", "call", "module"]))
    }

    /// `"name"(operands)[successors] <properties> (regions) {attributes} : type`.
    fn generic_operation(&mut self) -> Result<OpState> {
        let mut state = OpState::new(self.generic_kind()?);
        let operands = self.delimited("(", ")", Self::value_token)?;
        if self.at("[") {
            state.successors = self.delimited("[", "]", Self::successor)?;
        }
        if self.eat("<") {
            state.properties = self.properties(state.kind)?;
        }
        if self.at("(") {
            state.regions = self.delimited("(", ")", |parser| parser.region(&[]))?;
        }
        self.generic_tail(&mut state, &operands).map(|()| state)
    }

    fn generic_tail(&mut self, state: &mut OpState, operands: &[ValueToken]) -> Result<()> {
        let written = self.optional_dictionary()?;
        match state.kind {
            OpKind::Registered(_) => state.add_attributes(written),
            OpKind::Unregistered(_) => state.attributes = written,
        }
        self.expect(":")?;
        let start = self.token.start;
        let (inputs, results) = match self.token.kind {
            Kind::BangName => match self.ty()?.kind() {
                TypeKind::Function { inputs, results } => (inputs.clone(), results.clone()),
                _ => return Err(syntax_error("expected a function type", self.since(start))),
            },
            _ => self.function_type()?,
        };
        if inputs.len() != operands.len() {
            let message = format!(
                "the op has {}, but its type has {}",
                counted(operands.len(), "operand"),
                inputs.len()
            );
            return Err(
                Diagnostic::error("parse::type", message).with_label(self.since(start), "its type")
            );
        }
        for (&token, ty) in operands.iter().zip(inputs) {
            state.operands.push(self.resolve(token, Some(ty))?);
        }
        state.result_types = results.into();
        Ok(())
    }

    fn generic_kind(&mut self) -> Result<OpKind> {
        let token = self.bump();
        let quoted = self.text_of(token);
        if let Some(info) = self.registry.op(&quoted[1..quoted.len() - 1]) {
            return Ok(OpKind::Registered(info));
        }
        let name = self.name_of(token)?;
        if name.is_empty() {
            return Err(syntax_error("an op's name cannot be empty", token.location()));
        }
        if !self.allow_unregistered {
            let error =
                Diagnostic::error("parse::unregistered", format!("unregistered op `{name}`"))
                    .with_label(token.location(), "rt has no definition of this");
            let error = self.suggest_op(error, &name);
            self.errors.report(error.with_help(Advice::new(
                "pass ",
                Fix::AllowUnregistered,
                " to keep it as it is",
            )));
        }
        Ok(self.registry.op(&name).map_or(OpKind::Unregistered(name), OpKind::Registered))
    }

    /// What follows the `<` of an op's properties.
    fn properties(&mut self, kind: OpKind) -> Result<Dictionary> {
        let attribute = self.attribute(None)?;
        self.expect(">")?;
        Ok(match attribute.kind() {
            AttributeKind::Dictionary(entries) if !entries.is_empty() || kind.info().is_some() => {
                *entries
            }
            _ => [(Name::new(WHOLE_PROPERTIES), attribute)].into_iter().collect(),
        })
    }
}

pub(super) fn dialect_of(op_name: &str) -> &str {
    op_name.split_once('.').map_or("", |(dialect, _)| dialect)
}
