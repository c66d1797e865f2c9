//! The plugin's side: it borrows the host's parser.

use std::cell::RefCell;

use rt_ir::syntax::{OpParser, ValueToken};
use rt_ir::{
    Attribute, Block, Diagnostic, Dictionary, Expr, Location, Module, Name, Op, OpKind, OpState,
    Place, Region, Registry, Result, Span, Type, Value,
};
use serde::de::DeserializeOwned;

use super::{Call, Lent, Outline, ParsedOp, ParsedRegion, Token};
use crate::plugin::dialect::channel::Callback;
use crate::plugin::dialect::wire::{Problem, Text, position};

pub fn parse_op(host: &mut Callback, dialects: &Registry, name: &str) -> Result<ParsedOp> {
    let info = dialects.op(name).expect("it is in the catalogue");
    let mut parser = Borrowed::new(host, dialects);
    let state = (info.parse)(&mut parser, info)?;
    let regions = state.regions.iter().map(|&region| parser.changes_to(region, name));
    Ok(ParsedOp {
        operands: state.operands.iter().map(|&value| position(&parser.values, value)).collect(),
        result_types: state.result_types.iter().copied().map(Text::of_type).collect(),
        properties: Text::of_dictionary(state.properties),
        attributes: Text::of_dictionary(state.attributes),
        regions: regions.collect::<Result<_>>()?,
        successors: state.successors.iter().map(|&block| position(&parser.blocks, block)).collect(),
    })
}

/// What the type or attribute `name` prints between its `<` and `>`, or the rule that it breaks.
pub fn parse_parameters(
    host: &mut Callback,
    dialects: &Registry,
    name: &str,
) -> Result<Result<String, String>> {
    let info = dialects.parametrics().iter().find(|info| info.name == name);
    let parsed = info.expect("it is in the catalogue").parse(&mut Borrowed::new(host, dialects))?;
    Ok(parsed.map(|parametric| {
        let whole = parametric.to_string();
        let inner = whole[name.len()..].strip_prefix('<').and_then(|rest| rest.strip_suffix('>'));
        inner.unwrap_or_default().to_owned()
    }))
}

struct Borrowed<'a, 'h> {
    host: RefCell<&'a mut Callback<'h>>,
    /// It holds the stand-ins.
    module: Module,
    values: Vec<Value>,
    blocks: Vec<Block>,
    /// Each with the stand-in for its last op.
    regions: Vec<(Region, Option<Op>)>,
}

impl<'a, 'h> Borrowed<'a, 'h> {
    fn new(host: &'a mut Callback<'h>, dialects: &Registry) -> Self {
        Borrowed {
            host: RefCell::new(host),
            module: Module::new(OpKind::Unregistered("builtin.module".into()), dialects),
            values: Vec::new(),
            blocks: Vec::new(),
            regions: Vec::new(),
        }
    }

    fn ask<T: DeserializeOwned>(&self, call: Call) -> Result<T> {
        self.host.borrow_mut().ask::<Result<T, Problem>>(&call).map_err(Problem::diagnostic)
    }

    fn stand_in(&mut self, lent: Lent) -> Result<Value> {
        if lent.number == self.values.len() {
            let (ty, body) = (lent.ty.ty(self.module.registry())?, self.module.body());
            self.values.push(self.module.add_argument(body, ty, Location::default()));
        }
        Ok(self.values[lent.number])
    }

    /// What the parser of the op `owner` has done to `region`.
    fn changes_to(&self, region: Region, owner: &str) -> Result<ParsedRegion> {
        let module = &self.module;
        let number = self.regions.iter().position(|&(known, _)| known == region);
        let last_read = number.and_then(|number| self.regions[number].1);
        let block = module.blocks(region).first();
        let ops = block.into_iter().flat_map(|&block| module.ops(block));
        let added: Vec<Op> = ops.filter(|&op| Some(op) != last_read).collect();
        let is_bare = |&op: &Op| {
            module.operands(op).is_empty()
                && module.results(op).len() == 0
                && module.regions(op).is_empty()
                && module.properties(op).is_empty()
        };
        if !added.iter().all(is_bare) {
            let message = format!("`{owner}` builds the contents of a region as it is read");
            return Err(Diagnostic::error("plugin::invalid", message).with_help(
                "in a plugin, a custom form may only add a terminator with no operands",
            ));
        }
        let added = added.into_iter().map(|op| module.op_name(op).into()).collect();
        Ok(ParsedRegion { number, has_block: block.is_some(), added })
    }

    fn outline(&mut self, region: Region, outline: Outline) -> Result<Option<Op>> {
        let (dialects, block) = (self.module.registry().clone(), self.module.create_block());
        self.module.append_block(region, block);
        for ty in outline.arguments {
            self.module.add_argument(block, ty.ty(&dialects)?, Location::default());
        }
        let Some(name) = outline.last_op else { return Ok(None) };
        let unregistered = OpKind::Unregistered(name.as_str().into());
        let kind = dialects.op(&name).map_or(unregistered, OpKind::Registered);
        let op = self.module.create_op(OpState::new(kind), Location::default());
        self.module.insert(op, Place::End(block));
        Ok(Some(op))
    }
}

impl OpParser for Borrowed<'_, '_> {
    fn module(&mut self) -> &mut Module {
        &mut self.module
    }

    fn at(&self, token: &str) -> bool {
        matches!(self.ask(Call::At(token.into())), Ok(true))
    }

    fn at_value(&self) -> bool {
        matches!(self.ask(Call::AtValue), Ok(true))
    }

    fn eat(&mut self, token: &str) -> bool {
        matches!(self.ask(Call::Eat(token.into())), Ok(true))
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        self.ask(Call::Expect(token.into()))
    }

    fn error(&self, message: &str) -> Diagnostic {
        self.ask::<()>(Call::Error(message.into())).expect_err("the reply is the error")
    }

    fn keyword(&mut self) -> Result<Name> {
        Ok(Name::new(&self.ask::<String>(Call::Keyword)?))
    }

    fn integer(&mut self) -> Result<i64> {
        self.ask(Call::Integer)
    }

    fn string(&mut self) -> Result<Name> {
        Ok(Name::new(&self.ask::<String>(Call::String)?))
    }

    fn optional_symbol(&mut self) -> Result<Option<Name>> {
        Ok(self.ask::<Option<String>>(Call::OptionalSymbol)?.as_deref().map(Name::new))
    }

    fn ty(&mut self) -> Result<Type> {
        self.ask::<Text>(Call::Type)?.ty(self.module.registry())
    }

    fn attribute(&mut self, ty: Option<Type>) -> Result<Attribute> {
        self.ask::<Text>(Call::Attribute(ty.map(Text::of_type)))?.attribute(self.module.registry())
    }

    fn optional_dictionary(&mut self) -> Result<Dictionary> {
        self.ask::<Text>(Call::OptionalDictionary)?.dictionary(self.module.registry())
    }

    fn value_token(&mut self) -> Result<ValueToken> {
        let (start, end) = self.ask(Call::ValueToken)?;
        Ok(ValueToken(Span { start, end }))
    }

    fn resolve(&mut self, token: ValueToken, ty: Option<Type>) -> Result<Value> {
        let lent = self.ask(Call::Resolve(ends(token), ty.map(Text::of_type)))?;
        self.stand_in(lent)
    }

    fn expr(&mut self) -> Result<Expr> {
        let (text, lent): (Text, Vec<Lent>) = self.ask(Call::Expr)?;
        for value in lent {
            self.stand_in(value)?;
        }
        text.expr(self.module.registry(), &self.values)
    }

    fn argument_location(&mut self, token: ValueToken) -> Result<()> {
        self.ask(Call::ArgumentLocation(ends(token)))
    }

    fn skip_location(&mut self) -> Result<()> {
        self.ask(Call::SkipLocation)
    }

    fn successor(&mut self) -> Result<Block> {
        self.ask::<()>(Call::Successor)?;
        Ok(*self.blocks.push_mut(self.module.create_block()))
    }

    fn region(&mut self, arguments: &[(ValueToken, Type)]) -> Result<Region> {
        let arguments = arguments.iter().map(|&(token, ty)| (ends(token), Text::of_type(ty)));
        let outline: Option<Outline> = self.ask(Call::Region(arguments.collect()))?;
        let region = self.module.create_region();
        let last_op = outline.map(|outline| self.outline(region, outline)).transpose()?;
        self.regions.push((region, last_op.flatten()));
        Ok(region)
    }
}

fn ends(ValueToken(span): ValueToken) -> Token {
    (span.start, span.end)
}
