//! The host's side: it lends its parser.

use rt_ir::definition::OpInfo;
use rt_ir::expr::Atom;
use rt_ir::syntax::{OpParser, ValueToken};
use rt_ir::{Block, Location, OpKind, OpState, Place, Region, Registry, Result, Span, Value};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Call, Lent, Outline, ParsedOp, ParsedRegion, Token};
use crate::plugin::dialect::channel::{Callback, Guest, decode, encode};
use crate::plugin::dialect::wire::{Problem, Request, Text};

pub struct Lender<'p> {
    parser: &'p mut dyn OpParser,
    dialects: Registry,
    values: Vec<Value>,
    blocks: Vec<Block>,
    regions: Vec<Region>,
}

impl<'p> Lender<'p> {
    pub fn new(parser: &'p mut dyn OpParser) -> Lender<'p> {
        let dialects = parser.module().registry().clone();
        Lender { parser, dialects, values: Vec::new(), blocks: Vec::new(), regions: Vec::new() }
    }

    /// The reply of `guest` to `request`, for which it may use the parser.
    pub fn lend<T: DeserializeOwned>(&mut self, guest: &Guest, request: &Request) -> Result<T> {
        let mut serve = |call: &[u8]| {
            let failure = |error| encode(&Err::<(), Problem>(Problem::from(error)));
            self.serve(decode(call)).unwrap_or_else(failure)
        };
        let reply: Result<T, Problem> = guest.ask(request, Some(&mut Callback::new(&mut serve)));
        reply.map_err(Problem::diagnostic)
    }

    /// The op that the plugin has read.
    pub fn state(mut self, info: &'static OpInfo, parsed: ParsedOp) -> Result<OpState> {
        let mut state = OpState::new(OpKind::Registered(info));
        state.operands.extend(parsed.operands.iter().map(|&number| self.values[number]));
        state.successors.extend(parsed.successors.iter().map(|&number| self.blocks[number]));
        for ty in &parsed.result_types {
            state.result_types.push(ty.ty(&self.dialects)?);
        }
        state.properties = parsed.properties.dictionary(&self.dialects)?;
        state.attributes = parsed.attributes.dictionary(&self.dialects)?;
        state.regions.extend(parsed.regions.into_iter().map(|region| self.complete(region)));
        Ok(state)
    }

    fn complete(&mut self, parsed: ParsedRegion) -> Region {
        let module = self.parser.module();
        let region = parsed.number.map_or_else(|| module.create_region(), |it| self.regions[it]);
        if parsed.has_block && module.blocks(region).is_empty() {
            let block = module.create_block();
            module.append_block(region, block);
        }
        for name in parsed.added {
            let unregistered = OpKind::Unregistered(name.as_str().into());
            let kind = self.dialects.op(&name).map_or(unregistered, OpKind::Registered);
            let op = module.create_op(OpState::new(kind), Location::default());
            module.insert(op, Place::End(module.entry_block(region)));
        }
        region
    }

    fn serve(&mut self, call: Call) -> Result<Vec<u8>> {
        let parser = &mut *self.parser;
        let optional_type = |ty: Option<Text>| ty.map(|ty| ty.ty(&self.dialects)).transpose();
        match call {
            Call::At(token) => reply(parser.at(&token)),
            Call::AtValue => reply(parser.at_value()),
            Call::Eat(token) => reply(parser.eat(&token)),
            Call::Expect(token) => reply(parser.expect(&token)?),
            Call::Error(message) => Err(parser.error(&message)),
            Call::Keyword => reply(parser.keyword()?.as_str()),
            Call::Integer => reply(parser.integer()?),
            Call::String => reply(parser.string()?.as_str()),
            Call::OptionalSymbol => reply(parser.optional_symbol()?.map(|name| name.as_str())),
            Call::Type => reply(Text::of_type(parser.ty()?)),
            Call::Attribute(ty) => reply(Text::of(parser.attribute(optional_type(ty)?)?)),
            Call::OptionalDictionary => reply(Text::of_dictionary(parser.optional_dictionary()?)),
            Call::ValueToken => {
                let ValueToken(Span { start, end }) = parser.value_token()?;
                reply((start, end))
            }
            Call::Resolve(token, ty) => {
                let value = parser.resolve(value_token(token), optional_type(ty)?)?;
                reply(self.lend_value(value))
            }
            Call::Expr => self.expr(),
            Call::ArgumentLocation(token) => reply(parser.argument_location(value_token(token))?),
            Call::SkipLocation => reply(parser.skip_location()?),
            Call::Successor => {
                self.blocks.push(parser.successor()?);
                reply(())
            }
            Call::Region(arguments) => self.region(arguments),
        }
    }

    fn lend_value(&mut self, value: Value) -> Lent {
        let number = self.values.iter().position(|&known| known == value).unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() - 1
        });
        Lent { number, ty: Text::of_type(self.parser.module().ty(value)) }
    }

    fn expr(&mut self) -> Result<Vec<u8>> {
        let expr = self.parser.expr()?;
        let mut lent = Vec::new();
        for leaf in expr.leaves() {
            if let Atom::Variable(index) = leaf {
                lent.push(self.lend_value(Value::from_index(index as usize)));
            }
        }
        let text =
            Text::of_expr(expr, |index| self.lend_value(Value::from_index(index as usize)).number);
        reply((text, lent))
    }

    fn region(&mut self, arguments: Vec<(Token, Text)>) -> Result<Vec<u8>> {
        let typed = |(token, ty): (Token, Text)| Ok((value_token(token), ty.ty(&self.dialects)?));
        let arguments = arguments.into_iter().map(typed).collect::<Result<Vec<_>>>()?;
        let region = self.parser.region(&arguments)?;
        self.regions.push(region);
        let module = &*self.parser.module();
        reply(module.blocks(region).first().map(|&block| Outline {
            arguments:
                module.arguments(block).iter().map(|&it| Text::of_type(module.ty(it))).collect(),
            last_op: module.last_op(block).map(|op| module.op_name(op).into()),
        }))
    }
}

fn reply(answer: impl Serialize) -> Result<Vec<u8>> {
    Ok(encode(&Ok::<_, Problem>(answer)))
}

fn value_token((start, end): Token) -> ValueToken {
    ValueToken(Span { start, end })
}
