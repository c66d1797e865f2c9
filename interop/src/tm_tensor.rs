//! What torch-mlir prints beside linalg, for the ops that have an order.

use rt_dialects::fields::IntArray;
use rt_dialects::syntax::state;
use rt_ir::definition::{AttributeField, Fields};
use rt_ir::syntax::OpParser;
use rt_ir::{Definition, Dialect, OpState, Result, Type, Value, define_op};

use crate::linalg::syntax::{parse_argument, parse_operands};

/// The `tm_tensor` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "tm_tensor",
    doc: "Scans, scatters and sorts: a subset of torch-mlir's dialect.",
    ops: &[Scan::INFO, Scatter::INFO, Sort::INFO, Yield::INFO],
};

define_op! {
    /// Combines each element with all those before it along an axis.
    pub struct Scan = "tm_tensor.scan" [GENERIC_FORM, SINGLE_BLOCK] {
        operands {
            /// The one tensor.
            inputs: Vec<Value>,
            /// Tensors in the shapes of the result, and of its last elements.
            outputs: Vec<Value>,
        }
        attributes {
            /// The axis.
            dimension: i64,
            /// Whether an element counts towards its own result.
            inclusive: bool,
        }
        regions {
            /// Takes the result so far and an element, and yields the next result.
            body,
        }
    }
}

define_op! {
    /// Combines updates with a copy of a tensor, in their order.
    pub struct Scatter = "tm_tensor.scatter" [GENERIC_FORM, SINGLE_BLOCK] {
        operands {
            /// The updates, and a row of coordinates for each.
            inputs: Vec<Value>,
            /// The one tensor.
            outputs: Vec<Value>,
        }
        attributes {
            /// The axis that each coordinate is for.
            dimension_map: IntArray,
            /// A hint.
            unique_indices: bool,
        }
        regions {
            /// Takes an update and the old element, and yields the new one.
            body,
        }
    }
}

define_op! {
    /// Sorts several tensors together along one axis. Ties keep their order.
    pub struct Sort = "tm_tensor.sort" [GENERIC_FORM, SINGLE_BLOCK] {
        operands {
            /// None.
            inputs: Vec<Value>,
            /// The tensors.
            outputs: Vec<Value>,
        }
        attributes {
            /// The axis.
            dimension: i64,
        }
        regions {
            /// Takes two elements of each tensor, and yields whether they are in order.
            body,
        }
    }
}

define_op! {
    /// Ends a region.
    pub struct Yield = "tm_tensor.yield" [PURE, TERMINATOR] {
        operands {
            /// What the region gives.
            values: Vec<Value>,
        }
        results {}
        format "attr-dict ($values^ `:` type($values))?";
    }
}

impl Definition for Yield {}

impl Definition for Scan {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let dimension = parse_argument(parser, "dimension", |parser| parser.integer())?;
        let inclusive = parse_argument(parser, "inclusive", parse_bool)?;
        let written = parser.optional_dictionary()?;
        let (inputs, outputs) = parse_operands(parser)?;
        let body = parser.region(&[])?;
        state(
            Scan { inputs, outputs, dimension, inclusive, body },
            &parse_results(parser)?,
            written,
        )
    }
}

impl Definition for Scatter {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let written = parser.optional_dictionary()?;
        let dimension_map = written.get("dimension_map").and_then(IntArray::from_attribute);
        let dimension_map =
            dimension_map.ok_or_else(|| parser.error("expected a `dimension_map`"))?;
        let unique_indices = parse_argument(parser, "unique_indices", parse_bool)?;
        let (inputs, outputs) = parse_operands(parser)?;
        let body = parser.region(&[])?;
        let op = Scatter { inputs, outputs, dimension_map, unique_indices, body };
        state(op, &parse_results(parser)?, written)
    }
}

impl Definition for Sort {
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let written = parser.optional_dictionary()?;
        let dimension = parse_argument(parser, "dimension", |parser| parser.integer())?;
        let (inputs, outputs) = parse_operands(parser)?;
        let body = parser.region(&[])?;
        state(Sort { inputs, outputs, dimension, body }, &parse_results(parser)?, written)
    }
}

fn parse_bool(parser: &mut dyn OpParser) -> Result<bool> {
    Ok(parser.one_of(&["false", "true"])? == 1)
}

/// `-> A, B`, without brackets.
fn parse_results(parser: &mut dyn OpParser) -> Result<Vec<Type>> {
    if parser.eat("->") { parser.separated(|parser| parser.ty()) } else { Ok(Vec::new()) }
}
