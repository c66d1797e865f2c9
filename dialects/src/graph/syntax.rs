//! The syntax of the ops that have a `kind`: `graph.binary add %a, %b {...} : type`.

use rt_ir::definition::OpInfo;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Attribute, OpKind, OpState, Result};

pub(super) fn parse_with_kind(parser: &mut dyn OpParser, info: &'static OpInfo) -> Result<OpState> {
    let mut state = OpState::new(OpKind::Registered(info));
    let kind = Attribute::string(&parser.keyword()?);
    state.operands = parser.separated(|p| p.operand())?.into();
    state.add_attributes(parser.optional_dictionary()?.with("kind", kind));
    parser.expect(":")?;
    state.result_types.push(parser.ty()?);
    Ok(state)
}

pub(super) fn print_with_kind(printer: &mut dyn OpPrinter<'_>, kind: &str) {
    let (module, op) = (printer.module(), printer.op());
    printer.text(&format!(" {kind} "));
    printer.values(module.operands(op));
    let properties = module.properties(op).without("kind");
    let entries = properties.entries().iter().chain(module.attributes(op).entries());
    printer.optional_dictionary(entries.copied().collect());
    printer.text(" : ");
    printer.types_of(module.results(op));
}

/// The `parse` and `print` of an op that has a `kind`.
macro_rules! kind_syntax {
    () => {
        fn parse(parser: &mut dyn rt_ir::syntax::OpParser) -> rt_ir::Result<rt_ir::OpState> {
            super::syntax::parse_with_kind(parser, <Self as rt_ir::definition::Fields>::INFO)
        }

        fn print(&self, printer: &mut dyn rt_ir::syntax::OpPrinter<'_>) {
            super::syntax::print_with_kind(printer, self.kind.name());
        }
    };
}

pub(super) use kind_syntax;
