//! Loops over the elements of tensors or memrefs.
//!
//! Every op here but `linalg.softmax` is [`Structured`]: a scalar body, run at each point of some
//! loops, with an affine map from the point to an element of each operand. A named op only spares
//! the text those parts. So nothing that handles linalg needs to know a name.

mod eval;
mod generic;
mod lower;
mod named;
mod rearrange;
mod structure;
pub(crate) mod syntax;

use rt_dialects::syntax::{Parse, Print, state};
use rt_ir::definition::Fields;
use rt_ir::eval::{Flow, Frame};
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{Definition, Dialect, OpState, Result, Value, define_op};

pub use self::generic::{Generic, Map, Reduce};
pub use self::named::{Contract, Copy, Fill, Named};
pub use self::rearrange::{Broadcast, Transpose};
pub use self::structure::{Combiner, Structure, Structured, affine, combination, expression};

/// The `linalg` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "linalg",
    doc: "Loops over the elements of tensors or memrefs: a subset of upstream MLIR's dialect.",
    ops: &named::with_named_ops([
        Generic::INFO,
        Map::INFO,
        Reduce::INFO,
        Transpose::INFO,
        Broadcast::INFO,
        Softmax::INFO,
        Index::INFO,
        Yield::INFO,
    ]),
};

define_op! {
    /// The position along one loop of the structured op around it.
    pub struct Index = "linalg.index" [PURE] {
        attributes {
            /// The number of the loop.
            dim: i64,
        }
        results {
            /// The position.
            result: Value where INDEX,
        }
        format "$dim attr-dict `:` type($result)";
    }
}

impl Definition for Index {}

define_op! {
    /// Ends the body of a structured op.
    pub struct Yield = "linalg.yield" [PURE, TERMINATOR] {
        operands {
            /// The new element of each output.
            values: Vec<Value>,
        }
        results {}
        format "($values^ `:` type($values))? attr-dict";
    }
}

impl Definition for Yield {
    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}

define_op! {
    /// `exp(x) / sum(exp(x))` along one axis.
    pub struct Softmax = "linalg.softmax" [] {
        operands {
            /// The scores.
            input: Value,
            /// Has the shape of the result.
            output: Value,
        }
        attributes {
            /// The axis.
            dimension: i64,
        }
    }
}

impl Definition for Softmax {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let written = parser.optional_dictionary()?;
        let dimension = syntax::parse_argument(parser, "dimension", |parser| parser.integer())?;
        let (input, output) = syntax::parse_one_of_each(parser)?;
        state(Softmax { input, output, dimension }, &parser.optional_results()?, written)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        printer.dictionary(&["dimension"]);
        printer.text(&format!(" dimension({})", self.dimension));
        syntax::print_operands(printer, &[self.input], &[self.output]);
        syntax::print_results(printer);
    }
}
