//! The op that holds a program.

use rt_ir::definition::Fields;
use rt_ir::syntax::{OpParser, OpPrinter, RegionStyle};
use rt_ir::{Definition, Dialect, Module, Name, Op, OpKind, OpState, Result, define_op};

use crate::support::rules::Rules;
use crate::support::syntax::{Parse, Print, state};

/// The `builtin` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "builtin",
    doc: "The op that holds a program, as in upstream MLIR.",
    ops: &[ModuleOp::INFO],
};

/// An empty program.
pub fn empty_module() -> Module {
    Module::new(OpKind::Registered(ModuleOp::INFO), &crate::registry())
}

define_op! {
    /// Holds functions and globals.
    ///
    /// ```mlir
    /// module @model attributes {rt.target = "x86-64-v3"} {
    ///   func.func private @kernel()
    /// }
    /// ```
    pub struct ModuleOp = "builtin.module" [ISOLATED, SINGLE_BLOCK, NO_TERMINATOR, GRAPH_REGIONS, SYMBOL_TABLE] {
        attributes {
            /// The module's own name.
            name as "sym_name": Option<Name>,
            /// `public`, `private` or `nested`.
            visibility as "sym_visibility": Option<Name>,
        }
        regions {
            /// The contents.
            body,
        }
        results {}
    }
}

impl Definition for ModuleOp {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.visibility(self.visibility.as_deref())?;
        rules.have_types("block arguments", module.arguments(rules.only_block(self.body)?), &[])
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let name = parser.optional_symbol()?;
        let written = parser.keyword_dictionary()?;
        let body = parser.region(&[])?;
        let module = parser.module();
        if module.blocks(body).is_empty() {
            let block = module.create_block();
            module.append_block(body, block);
        }
        state(ModuleOp { name, visibility: None, body }, &[], written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        if let Some(name) = self.name {
            printer.text(" ");
            printer.symbol(name);
        }
        printer.keyword_dictionary(&["sym_name"]);
        printer.text(" ");
        printer.region(self.body, RegionStyle { hide_arguments: true, hide_terminator: false });
    }
}
