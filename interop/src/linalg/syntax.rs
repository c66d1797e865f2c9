//! The pieces of text that linalg's ops share.

use rt_dialects::fields::IntArray;
use rt_dialects::syntax::Parse;
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle};
use rt_ir::{Builder, Location, Module, OpKind, OpState, Region, Result, Type, TypeKind, Value};

use super::Yield;

/// `word(argument)`.
pub fn parse_argument<T>(
    parser: &mut dyn OpParser,
    word: &str,
    argument: impl FnOnce(&mut dyn OpParser) -> Result<T>,
) -> Result<T> {
    parser.expect(word)?;
    parser.expect("(")?;
    let argument = argument(parser)?;
    parser.expect(")").map(|()| argument)
}

/// `ins(%a, %b : A, B) outs(%c : C)`, where either part may be missing.
pub fn parse_operands(parser: &mut dyn OpParser) -> Result<(Vec<Value>, Vec<Value>)> {
    let mut group = |word| {
        if !parser.at(word) {
            return Ok(Vec::new());
        }
        parse_argument(parser, word, |parser| {
            let tokens = parser.tokens()?;
            let types = if parser.eat(":") { parser.separated(|p| p.ty())? } else { Vec::new() };
            parser.all_typed(&tokens, &types)
        })
    };
    Ok((group("ins")?, group("outs")?))
}

/// Like [`parse_operands`], for one input and one output.
pub fn parse_one_of_each(parser: &mut dyn OpParser) -> Result<(Value, Value)> {
    let (inputs, outputs) = parse_operands(parser)?;
    match (&inputs[..], &outputs[..]) {
        (&[input], &[output]) => Ok((input, output)),
        _ => Err(parser.error("this op takes one input and one output")),
    }
}

pub fn print_operands(printer: &mut dyn OpPrinter<'_>, inputs: &[Value], outputs: &[Value]) {
    for (word, values) in [(" ins(", inputs), (" outs(", outputs)] {
        if !values.is_empty() {
            printer.text(word);
            printer.values(values);
            printer.text(" : ");
            printer.types_of(values.iter().copied());
            printer.text(")");
        }
    }
}

/// `-> A` or `-> (A, B)`, if the op has results.
pub fn print_results(printer: &mut dyn OpPrinter<'_>) {
    let results = printer.module().results(printer.op());
    let (open, close) = match results.len() {
        0 => return,
        1 => (" -> ", ""),
        _ => (" -> (", ")"),
    };
    printer.text(open);
    printer.types_of(results);
    printer.text(close);
}

/// `word = [1, 2]`.
pub fn parse_list(parser: &mut dyn OpParser, word: &str) -> Result<IntArray> {
    parser.expect(word)?;
    parser.expect("=")?;
    parser.delimited("[", "]", |parser| parser.integer()).map(IntArray)
}

/// The results of an op whose text leaves them out: those of `outputs` that are tensors.
pub fn implied_results(module: &Module, outputs: &[Value]) -> Vec<Type> {
    let is_tensor =
        |ty: &Type| matches!(ty.kind(), TypeKind::Tensor { .. } | TypeKind::EncodedTensor { .. });
    outputs.iter().map(|&output| module.ty(output)).filter(is_tensor).collect()
}

/// The type of one element of `operand`, which may itself be a scalar.
pub fn element_type(module: &Module, operand: Value) -> Type {
    let ty = module.ty(operand);
    ty.ranked_parts().map_or(ty, |(_, element)| element)
}

/// A body that takes an element of each of `operands`, and yields what `build` makes of those.
pub fn build_body(
    module: &mut Module,
    operands: &[Value],
    build: impl FnOnce(&mut Builder, &[Value]) -> Option<Value>,
) -> Option<Region> {
    let types: Vec<Type> = operands.iter().map(|&it| element_type(module, it)).collect();
    let (region, block) = module.create_body(&types);
    let arguments = module.arguments(block).to_vec();
    let mut builder = Builder::at_end(module, block, Location::default());
    let value = build(&mut builder, &arguments)?;
    builder.build_typed(Yield { values: vec![value] }, &[]);
    Some(region)
}

/// `{ arith.addf }`, which stands for a body of that one op, if it is next.
pub fn parse_payload(parser: &mut dyn OpParser) -> Result<Option<OpState>> {
    if !parser.eat("{") {
        return Ok(None);
    }
    let unknown = parser.error("expected the name of a scalar op");
    let name = parser.keyword()?;
    let info = parser.module().registry().op(&name).ok_or(unknown)?;
    let mut payload = OpState::new(OpKind::Registered(info));
    payload.add_attributes(parser.optional_dictionary()?);
    parser.expect("}").map(|()| Some(payload))
}

/// `(%a: f32, %b: f32) { ... }`.
pub fn parse_body_with_arguments(parser: &mut dyn OpParser) -> Result<Region> {
    let arguments = parser.delimited("(", ")", |parser| {
        let token = parser.value_token()?;
        let ty = parser.type_after(":")?;
        parser.argument_location(token).map(|()| (token, ty))
    })?;
    parser.region(&arguments)
}

pub fn print_body_with_arguments(printer: &mut dyn OpPrinter<'_>, body: Region) {
    let module = printer.module();
    printer.text(" (");
    printer.separated(module.arguments(module.entry_block(body)), |printer, &argument| {
        printer.value(argument);
        printer.text(": ");
        printer.ty(module.ty(argument));
        printer.argument_location(argument);
    });
    printer.text(") ");
    printer.region(body, RegionStyle { hide_arguments: true, hide_terminator: false });
}
