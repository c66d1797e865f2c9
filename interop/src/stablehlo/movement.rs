//! The ops that make tensors, and that move their elements.

use rt_dialects::fields::IntArray;
use rt_ir::syntax::OpParser;
use rt_ir::{Attribute, Definition, OpState, Result, Value, define_op};

use super::syntax::{self, Keyword, keyword_syntax};

define_op! {
    /// A tensor that is known when compiling.
    pub struct Constant = "stablehlo.constant" [PURE] {
        attributes {
            /// The elements.
            value: Attribute,
        }
        results {
            /// A tensor.
            result: Value where same_as("value"),
        }
        format "attr-dict $value";
    }
}

define_op! {
    /// Each element's position along one axis.
    pub struct Iota = "stablehlo.iota" [PURE] {
        attributes {
            /// The axis.
            iota_dimension: i64,
        }
        results {
            /// A tensor.
            result: Value,
        }
        format "`dim` `=` $iota_dimension attr-dict `:` type($result)";
    }
}

define_op! {
    /// Like `stablehlo.iota`, in a shape that is computed.
    pub struct DynamicIota = "stablehlo.dynamic_iota" [PURE] {
        operands {
            /// A list of the extents.
            shape: Value,
        }
        attributes {
            /// The axis.
            iota_dimension: i64,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Repeats a tensor along new axes, and along those of extent 1.
    pub struct BroadcastInDim = "stablehlo.broadcast_in_dim" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// For each of its axes, the result's.
            broadcast_dimensions: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Like `stablehlo.broadcast_in_dim`, to a shape that is computed.
    pub struct DynamicBroadcastInDim = "stablehlo.dynamic_broadcast_in_dim" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
            /// A list of the extents.
            shape: Value,
        }
        attributes {
            /// For each of its axes, the result's.
            broadcast_dimensions: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// The same elements, in the result's shape.
    pub struct Reshape = "stablehlo.reshape" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// The same elements, in a shape that is computed.
    pub struct DynamicReshape = "stablehlo.dynamic_reshape" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
            /// A list of the extents.
            shape: Value,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// The extent of one axis, as an `i32`.
    pub struct GetDimensionSize = "stablehlo.get_dimension_size" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// The axis.
            dimension: i64,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Reorders the axes.
    pub struct Transpose = "stablehlo.transpose" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// For each axis of the result, the operand's.
            permutation: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Reverses the order along some axes.
    pub struct Reverse = "stablehlo.reverse" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// The axes.
            dimensions: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Joins tensors along one axis.
    pub struct Concatenate = "stablehlo.concatenate" [PURE] {
        operands {
            /// The parts, in order.
            inputs: Vec<Value>,
        }
        attributes {
            /// The axis.
            dimension: i64,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Adds elements around and between those of a tensor. A negative border cuts.
    pub struct Pad = "stablehlo.pad" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
            /// The new element, a scalar.
            padding_value: Value,
        }
        attributes {
            /// How many come before each axis.
            edge_padding_low: IntArray,
            /// How many come after each.
            edge_padding_high: IntArray,
            /// How many come between neighbours.
            interior_padding: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Evenly spaced elements along each axis.
    pub struct Slice = "stablehlo.slice" [PURE, GENERIC_FORM] {
        operands {
            /// The tensor.
            operand: Value,
        }
        attributes {
            /// The first position on each.
            start_indices: IntArray,
            /// Where to stop.
            limit_indices: IntArray,
            /// The step.
            strides: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Like `stablehlo.slice`, with bounds that are computed.
    pub struct RealDynamicSlice = "stablehlo.real_dynamic_slice" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
            /// A list of the first positions.
            start_indices: Value,
            /// A list of where to stop.
            limit_indices: Value,
            /// A list of the steps.
            strides: Value,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// A box of fixed size, which is first moved as little as makes it fit.
    pub struct DynamicSlice = "stablehlo.dynamic_slice" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
            /// A scalar for each axis.
            start_indices: Vec<Value>,
        }
        attributes {
            /// The box's extents.
            slice_sizes: IntArray,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// A copy in which a box is replaced. It is first moved as little as makes it fit.
    pub struct DynamicUpdateSlice = "stablehlo.dynamic_update_slice" [PURE] {
        operands {
            /// The tensor.
            operand: Value,
            /// The new box.
            update: Value,
            /// A scalar for each axis.
            start_indices: Vec<Value>,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// A box of the operand for each of many starts, which are clamped.
    pub struct Gather = "stablehlo.gather" [PURE, GENERIC_FORM] {
        operands {
            /// The tensor.
            operand: Value,
            /// The starts.
            start_indices: Value,
        }
        attributes {
            /// A `#stablehlo.gather<...>`, which says what each axis is for.
            dimension_numbers: Attribute,
            /// A box's extents.
            slice_sizes: IntArray,
            /// A hint.
            indices_are_sorted: Option<bool>,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Like `stablehlo.gather`, for boxes whose extents are computed.
    pub struct DynamicGather = "stablehlo.dynamic_gather" [PURE, GENERIC_FORM] {
        operands {
            /// The tensor.
            operand: Value,
            /// The starts.
            start_indices: Value,
            /// A list of a box's extents.
            slice_sizes: Value,
        }
        attributes {
            /// A `#stablehlo.gather<...>`, which says what each axis is for.
            dimension_numbers: Attribute,
            /// A hint.
            indices_are_sorted: Option<bool>,
        }
        results {
            /// A tensor.
            result: Value,
        }
    }
}

define_op! {
    /// Combines boxes of updates with copies of the inputs. One that does not fit is skipped.
    pub struct Scatter = "stablehlo.scatter" [RECURSIVELY_PURE, SINGLE_BLOCK, GENERIC_FORM] {
        operands {
            /// The inputs, the starts, and the updates for each input.
            operands: Vec<Value>,
        }
        attributes {
            /// A `#stablehlo.scatter<...>`, which says what each axis is for.
            scatter_dimension_numbers: Attribute,
            /// A hint.
            indices_are_sorted: Option<bool>,
            /// A hint.
            unique_indices: Option<bool>,
        }
        regions {
            /// Takes the old elements and the updates, and gives the new ones.
            update_computation,
        }
    }
}

keyword_syntax! {
    DynamicIota: Keyword::integer("dim", "iota_dimension");
    BroadcastInDim: Keyword::list("dims", "broadcast_dimensions");
    DynamicBroadcastInDim: Keyword::list("dims", "broadcast_dimensions");
    Reshape;
    DynamicReshape;
    GetDimensionSize: Keyword::integer("dim", "dimension");
    Transpose: Keyword::list("dims", "permutation");
    Reverse: Keyword::list("dims", "dimensions");
    Concatenate: Keyword::integer("dim", "dimension");
    Pad: Keyword::list("low", "edge_padding_low"), Keyword::list("high", "edge_padding_high"),
        Keyword::list("interior", "interior_padding");
    RealDynamicSlice;
    DynamicSlice: Keyword::list("sizes", "slice_sizes");
    DynamicUpdateSlice;
}

impl Definition for Constant {}
impl Definition for Iota {}
impl Definition for Gather {}
impl Definition for DynamicGather {}
impl Definition for Scatter {}

impl Definition for Slice {
    /// `%x [0:4, 1:8:2]`.
    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let token = parser.value_token()?;
        let ranges = parser.delimited("[", "]", |parser| {
            let start = parser.integer()?;
            parser.expect(":")?;
            let limit = parser.integer()?;
            Ok([start, limit, if parser.eat(":") { parser.integer()? } else { 1 }])
        })?;
        let names = ["start_indices", "limit_indices", "strides"].into_iter().enumerate();
        let part = |(part, name)| (name, syntax::list(ranges.iter().map(|it| it[part]).collect()));
        syntax::finish::<Slice>(parser, &[token], names.map(part).collect())
    }
}
