//! What all the loops share: a list of loops, written `(%i < 4, %j < N)`.

use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle, ValueToken};
use rt_ir::{Dictionary, Expr, Module, Op, Region, Result, Type, Value};

use super::Schedule;
use super::indexing::{invalid, verify_stored};

/// The loops' variables, as a region's arguments, and their extents.
pub(super) type Header = (Vec<(ValueToken, Type)>, Vec<Expr>);

pub(super) fn parse(parser: &mut dyn OpParser) -> Result<Header> {
    let loops = parser.delimited("(", ")", |parser| {
        let variable = parser.value_token()?;
        parser.expect("<")?;
        Ok(((variable, Type::index()), parser.expr()?))
    })?;
    Ok(loops.into_iter().unzip())
}

pub(super) fn print(printer: &mut dyn OpPrinter<'_>, variables: &[Value], extents: &[Expr]) {
    printer.text(" (");
    printer.separated(variables.iter().zip(extents), |printer, (&variable, &extent)| {
        printer.value(variable);
        printer.text(" < ");
        printer.expr(extent);
    });
    printer.text(")");
}

/// Reads `attributes {...}`, if it is next.
pub(super) fn parse_attributes(parser: &mut dyn OpParser) -> Result<Dictionary> {
    if parser.eat("attributes") { parser.optional_dictionary() } else { Ok(Dictionary::default()) }
}

/// Prints every attribute that the op's own syntax has not `shown`, then the body.
pub(super) fn print_body(printer: &mut dyn OpPrinter<'_>, shown: &[&str], body: Region) {
    let (module, op) = (printer.module(), printer.op());
    let entries = module.properties(op).entries().iter().chain(module.attributes(op).entries());
    let rest: Dictionary =
        entries.filter(|(name, _)| !shown.contains(&name.as_str())).copied().collect();
    if !rest.is_empty() {
        printer.text(" attributes");
        printer.optional_dictionary(rest);
    }
    printer.text(" ");
    printer.region(body, RegionStyle { hide_arguments: true, ..RegionStyle::default() });
}

/// Checks the extents and the schedule, and that `body` takes the loops' variables, then `others`.
pub(super) fn verify(
    module: &Module,
    op: Op,
    variables: &[Value],
    extents: &[Expr],
    schedule: Option<&Schedule>,
    others: &[Type],
) -> Result<()> {
    verify_stored(module, op, variables, extents)?;
    if let Some(extent) = extents.iter().find(|extent| extent.as_constant().is_some_and(|n| n < 0))
    {
        return Err(invalid(module, op, format!("a loop cannot run {extent} times")));
    }
    let [block] = module.blocks(module.regions(op)[0]) else {
        return Err(invalid(module, op, "its body must be one block"));
    };
    let expected = extents.iter().map(|_| Type::index()).chain(others.iter().copied());
    if !module.arguments(*block).iter().map(|&argument| module.ty(argument)).eq(expected) {
        let problem =
            "its body must take an `index` for each loop, then each output or carried value";
        return Err(invalid(module, op, problem));
    }
    let problem = schedule.and_then(|schedule| schedule.problem(extents.len()));
    problem.map_or(Ok(()), |problem| Err(invalid(module, op, problem)))
}
