//! `scf.yield`, and what the ops with regions share.

use rt_ir::definition::Fields;
use rt_ir::eval::{Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle, ValueToken};
use rt_ir::{Builder, Definition, Module, Op, Region, Result, Traits, Type, Value, define_op};

use crate::support::rules::Rules;

define_op! {
    /// Ends a region of `scf.for`, `scf.if` or `scf.while`, with the values it passes on.
    pub struct Yield = "scf.yield" [PURE, TERMINATOR] {
        operands {
            /// The results, or the next iteration's arguments.
            values: Vec<Value>,
        }
        results {}
        format "attr-dict ($values^ `:` type($values))?";
    }
}

impl Definition for Yield {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let parent = module.parent_op(op);
        let in_scf =
            parent.is_some_and(|parent| module.kind(parent).dialect() == super::DIALECT.name);
        rules.require(in_scf, || "must be directly inside an `scf` op".into())
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}

/// Checks that `region` is one block, which takes `arguments` and ends in a `T` of `passed`.
pub(super) fn verify_region<T: Fields>(
    rules: Rules,
    region: Region,
    arguments: &[Type],
    passed: &[Type],
) -> Result<()> {
    let (module, block) = (rules.module, rules.only_block(region)?);
    rules.have_types("block arguments", module.arguments(block), arguments)?;
    let Some(last) = module.last_op(block).filter(|&last| module.is::<T>(last)) else {
        return Err(rules.error(format!("needs its region to end with `{}`", T::INFO.name)));
    };
    let fits = Rules::of(module, last).have_types("values", module.operands(last), passed);
    fits.map_err(|error| error.with_label(module.location(rules.op), "the types come from this op"))
}

/// Reads a region, and ends it with `implied` if it was written without a terminator.
pub(super) fn parse_body(
    parser: &mut dyn OpParser,
    arguments: &[(ValueToken, Type)],
    implied: impl Fields,
) -> Result<Region> {
    let region = parser.region(arguments)?;
    let module = parser.module();
    let block = module.blocks(region).last().copied().unwrap_or_else(|| {
        let block = module.create_block();
        module.append_block(region, block);
        block
    });
    let last = module.last_op(block);
    if !last.is_some_and(|last| module.has_traits(last, Traits::TERMINATOR)) {
        let location = last.map(|last| module.location(last)).unwrap_or_default();
        Builder::at_end(module, block, location).build_typed(implied, &[]);
    }
    Ok(region)
}

/// Writes a space and a region whose arguments the op has written, without a bare `scf.yield`.
pub(super) fn print_body(printer: &mut dyn OpPrinter<'_>, region: Region) {
    let module = printer.module();
    let last = module.blocks(region).last().and_then(|&block| module.last_op(block));
    let is_bare = |last| {
        module.is::<Yield>(last)
            && module.operands(last).is_empty()
            && module.attributes(last).is_empty()
    };
    printer.text(" ");
    printer.region(
        region,
        RegionStyle { hide_arguments: true, hide_terminator: last.is_some_and(is_bare) },
    );
}

/// `(%argument = %initial, ...)`: the arguments, and their initial values.
pub(super) fn parse_assignments(
    parser: &mut dyn OpParser,
) -> Result<(Vec<ValueToken>, Vec<ValueToken>)> {
    let pairs = parser.delimited("(", ")", |p| {
        let argument = p.value_token()?;
        p.expect("=")?;
        Ok((argument, p.value_token()?))
    })?;
    Ok(pairs.into_iter().unzip())
}

pub(super) fn print_assignments(
    printer: &mut dyn OpPrinter<'_>,
    arguments: &[Value],
    initial: &[Value],
) {
    printer.text("(");
    printer.separated(arguments.iter().zip(initial), |p, (&argument, &initial)| {
        p.value(argument);
        p.text(" = ");
        p.value(initial);
    });
    printer.text(")");
}

/// ` -> (f32, i1)`, if the op has results.
pub(super) fn print_results(printer: &mut dyn OpPrinter<'_>) {
    let results = printer.module().results(printer.op());
    if results.len() > 0 {
        printer.text(" -> (");
        printer.types_of(results);
        printer.text(")");
    }
}

/// The terminator of `region`, which has one block.
pub(super) fn terminator(module: &Module, region: Region) -> Op {
    module.last_op(module.entry_block(region)).expect("the region was verified")
}

/// The operands of that terminator.
pub(super) fn passed(module: &Module, region: Region) -> &[Value] {
    module.operands(terminator(module, region))
}
