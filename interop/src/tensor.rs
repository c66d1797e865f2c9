//! Making, measuring, cutting and reshaping tensors.

use rt_dialects::fields::{Flag, IntArray};
use rt_dialects::rules::Rules;
use rt_ir::definition::Fields;
use rt_ir::{Attribute, Definition, Dialect, Module, Op, Result, Value, define_op};

/// The `tensor` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "tensor",
    doc: "Making, measuring, cutting and reshaping tensors: a subset of upstream MLIR's dialect. \
          `--convert-to-graph` gives its ops their meaning.",
    ops: &[
        Bitcast::INFO,
        Cast::INFO,
        CollapseShape::INFO,
        Concat::INFO,
        Dim::INFO,
        Empty::INFO,
        ExpandShape::INFO,
        Extract::INFO,
        ExtractSlice::INFO,
        FromElements::INFO,
        Generate::INFO,
        Insert::INFO,
        InsertSlice::INFO,
        Pad::INFO,
        Rank::INFO,
        Reshape::INFO,
        Splat::INFO,
        Yield::INFO,
    ],
};

define_op! {
    /// A tensor whose elements are unspecified.
    pub struct Empty = "tensor.empty" [PURE] {
        operands {
            /// One for each `?` of the result.
            sizes: Vec<Value> where INDEX,
        }
        results {
            /// The tensor.
            result: Value,
        }
        format "`(` $sizes `)` attr-dict `:` type($result)";
    }
}

define_op! {
    /// A tensor in which every element is the same.
    pub struct Splat = "tensor.splat" [PURE] {
        operands {
            /// The element.
            input: Value where element_of("result"),
            /// One for each `?` of the result.
            sizes: Vec<Value> where INDEX,
        }
        results {
            /// The tensor.
            result: Value,
        }
        format "$input (`[` $sizes^ `]`)? attr-dict `:` type($result)";
    }
}

define_op! {
    /// A tensor of fixed size, from each of its elements.
    pub struct FromElements = "tensor.from_elements" [PURE] {
        operands {
            /// The elements, in row-major order.
            elements: Vec<Value> where element_of("result"),
        }
        results {
            /// The tensor.
            result: Value,
        }
        format "$elements attr-dict `:` type($result)";
    }
}

define_op! {
    /// A tensor whose elements a region computes from their indices.
    pub struct Generate = "tensor.generate" [RECURSIVELY_PURE, SINGLE_BLOCK] {
        operands {
            /// One for each `?` of the result.
            sizes: Vec<Value> where INDEX,
        }
        regions {
            /// Takes an `index` for each axis, and yields the element.
            body,
        }
        results {
            /// The tensor.
            result: Value,
        }
        format "$sizes $body attr-dict `:` type($result)";
    }
}

define_op! {
    /// Ends the region of `tensor.generate` or `tensor.pad`.
    pub struct Yield = "tensor.yield" [PURE, TERMINATOR] {
        operands {
            /// The element.
            value: Value,
        }
        results {}
        format "$value attr-dict `:` type($value)";
    }
}

define_op! {
    /// The extent of one axis.
    pub struct Dim = "tensor.dim" [PURE] {
        operands {
            /// The tensor.
            source: Value,
            /// The axis.
            axis: Value where INDEX,
        }
        results {
            /// The extent.
            result: Value where INDEX,
        }
        format "attr-dict $source `,` $axis `:` type($source)";
    }
}

define_op! {
    /// The number of axes.
    pub struct Rank = "tensor.rank" [PURE] {
        operands {
            /// The tensor.
            source: Value,
        }
        results {
            /// The number.
            result: Value where INDEX,
        }
        format "$source attr-dict `:` type($source)";
    }
}

define_op! {
    /// The same tensor, with more or fewer of its extents in the type.
    pub struct Cast = "tensor.cast" [PURE] {
        operands {
            /// The tensor.
            source: Value,
        }
        results {
            /// The same elements.
            result: Value,
        }
        format "$source attr-dict `:` type($source) `to` type($result)";
    }
}

define_op! {
    /// Reads the bits of each element as another type of the same width.
    pub struct Bitcast = "tensor.bitcast" [PURE] {
        operands {
            /// The tensor.
            source: Value,
        }
        results {
            /// The same bits.
            result: Value,
        }
        format "$source attr-dict `:` type($source) `to` type($result)";
    }
}

define_op! {
    /// One element of a tensor.
    pub struct Extract = "tensor.extract" [PURE] {
        operands {
            /// The tensor.
            source: Value,
            /// The index along each axis.
            indices: Vec<Value> where INDEX,
        }
        results {
            /// The element.
            result: Value where element_of("source"),
        }
        format "$source `[` $indices `]` attr-dict `:` type($source)";
    }
}

define_op! {
    /// A copy of a tensor in which one element is replaced.
    pub struct Insert = "tensor.insert" [PURE] {
        operands {
            /// The new element.
            scalar: Value where element_of("destination"),
            /// The tensor.
            destination: Value,
            /// The index along each axis.
            indices: Vec<Value> where INDEX,
        }
        results {
            /// The copy.
            result: Value where same_as("destination"),
        }
        format "$scalar `into` $destination `[` $indices `]` attr-dict `:` type($destination)";
    }
}

define_op! {
    /// Evenly spaced elements along each axis. The result may lack axes whose size is 1.
    pub struct ExtractSlice = "tensor.extract_slice" [PURE] {
        operands {
            /// The tensor.
            source: Value,
            /// The offsets that are not static.
            offsets: Vec<Value> where INDEX,
            /// The sizes that are not static.
            sizes: Vec<Value> where INDEX,
            /// The strides that are not static.
            strides: Vec<Value> where INDEX,
        }
        attributes {
            /// The first position along each axis.
            static_offsets: IntArray,
            /// How many positions are taken along each.
            static_sizes: IntArray,
            /// How far apart they are.
            static_strides: IntArray,
        }
        results {
            /// The slice.
            result: Value,
        }
        format "$source `` mixed($offsets, $static_offsets) ` ` mixed($sizes, $static_sizes) ` ` \
                mixed($strides, $static_strides) attr-dict `:` type($source) `to` type($result)";
    }
}

define_op! {
    /// A copy of a tensor in which a slice, given as for `tensor.extract_slice`, is replaced.
    pub struct InsertSlice = "tensor.insert_slice" [PURE] {
        operands {
            /// The new slice.
            source: Value,
            /// The tensor.
            destination: Value,
            /// The offsets that are not static.
            offsets: Vec<Value> where INDEX,
            /// The sizes that are not static.
            sizes: Vec<Value> where INDEX,
            /// The strides that are not static.
            strides: Vec<Value> where INDEX,
        }
        attributes {
            /// The first position along each axis.
            static_offsets: IntArray,
            /// How many positions are replaced along each.
            static_sizes: IntArray,
            /// How far apart they are.
            static_strides: IntArray,
        }
        results {
            /// The copy.
            result: Value where same_as("destination"),
        }
        format "$source `into` $destination `` mixed($offsets, $static_offsets) ` ` \
                mixed($sizes, $static_sizes) ` ` mixed($strides, $static_strides) attr-dict `:` \
                type($source) `into` type($destination)";
    }
}

define_op! {
    /// Merges neighbouring axes.
    pub struct CollapseShape = "tensor.collapse_shape" [PURE] {
        operands {
            /// The tensor.
            source: Value,
        }
        attributes {
            /// For each axis of the result, a list of the source's axes.
            reassociation: Vec<Attribute>,
        }
        results {
            /// The same elements.
            result: Value,
        }
        format "$source ` ` $reassociation attr-dict `:` type($source) `into` type($result)";
    }
}

define_op! {
    /// Splits axes into several.
    pub struct ExpandShape = "tensor.expand_shape" [PURE] {
        operands {
            /// The tensor.
            source: Value,
            /// The extents that are not static.
            sizes: Vec<Value> where INDEX,
        }
        attributes {
            /// For each axis of the source, a list of the result's axes.
            reassociation: Vec<Attribute>,
            /// The extents of the result.
            static_output_shape: IntArray,
        }
        results {
            /// The same elements.
            result: Value,
        }
        format "$source ` ` $reassociation `output_shape` ` ` mixed($sizes, $static_output_shape) \
                attr-dict `:` type($source) `into` type($result)";
    }
}

define_op! {
    /// Gives a tensor any shape that has as many elements.
    pub struct Reshape = "tensor.reshape" [PURE] {
        operands {
            /// The tensor.
            source: Value,
            /// A list of the new extents.
            shape: Value,
        }
        results {
            /// The same elements.
            result: Value,
        }
        format "$source `(` $shape `)` attr-dict `:` `(` type($source) `,` type($shape) `)` `->` \
                type($result)";
    }
}

define_op! {
    /// Joins tensors along one axis.
    pub struct Concat = "tensor.concat" [PURE] {
        operands {
            /// The parts, in order.
            inputs: Vec<Value>,
        }
        attributes {
            /// The axis.
            dim: i64,
        }
        results {
            /// The whole.
            result: Value,
        }
        format "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type($inputs, $result)";
    }
}

define_op! {
    /// Adds a border to a tensor.
    pub struct Pad = "tensor.pad" [RECURSIVELY_PURE, SINGLE_BLOCK] {
        operands {
            /// The tensor.
            source: Value,
            /// The amounts before that are not static.
            low: Vec<Value> where INDEX,
            /// The amounts after that are not static.
            high: Vec<Value> where INDEX,
        }
        attributes {
            /// The amount before each axis.
            static_low: IntArray,
            /// The amount after each.
            static_high: IntArray,
            /// Asks that it stay even if it adds nothing.
            nofold: Flag,
        }
        regions {
            /// Takes an `index` for each axis, and yields the border's element there.
            body,
        }
        results {
            /// The larger tensor.
            result: Value,
        }
        format "$source (`nofold` $nofold^)? `low` `` mixed($low, $static_low) `high` `` \
                mixed($high, $static_high) $body attr-dict `:` type($source) `to` type($result)";
    }
}

impl Definition for Bitcast {}
impl Definition for Cast {}
impl Definition for CollapseShape {}
impl Definition for Concat {}
impl Definition for Dim {}
impl Definition for FromElements {}
impl Definition for Rank {}
impl Definition for Reshape {}
impl Definition for Yield {}

impl Definition for Empty {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_sizes(Rules::of(module, op), &self.sizes)
    }
}

impl Definition for Splat {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_sizes(Rules::of(module, op), &self.sizes)
    }
}

impl Definition for Generate {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_sizes(Rules::of(module, op), &self.sizes)
    }
}

impl Definition for Extract {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.indices("indices", &self.indices, rank(rules, self.source)?)
    }
}

impl Definition for Insert {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        rules.indices("indices", &self.indices, rank(rules, self.destination)?)
    }
}

impl Definition for ExtractSlice {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_mixed(rules, "offsets", &self.offsets, &self.static_offsets, self.source)?;
        verify_mixed(rules, "sizes", &self.sizes, &self.static_sizes, self.source)?;
        verify_mixed(rules, "strides", &self.strides, &self.static_strides, self.source)
    }
}

impl Definition for InsertSlice {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_mixed(rules, "offsets", &self.offsets, &self.static_offsets, self.destination)?;
        verify_mixed(rules, "sizes", &self.sizes, &self.static_sizes, self.destination)?;
        verify_mixed(rules, "strides", &self.strides, &self.static_strides, self.destination)
    }
}

impl Definition for ExpandShape {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let (rules, result) = (Rules::of(module, op), module.result(op));
        verify_mixed(rules, "sizes", &self.sizes, &self.static_output_shape, result)
    }
}

impl Definition for Pad {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_mixed(rules, "amounts before", &self.low, &self.static_low, self.source)?;
        verify_mixed(rules, "amounts after", &self.high, &self.static_high, self.source)
    }
}

fn rank(rules: Rules, tensor: Value) -> Result<usize> {
    match rules.ty(tensor).ranked_parts() {
        Some((shape, _)) => Ok(shape.len()),
        None => Err(rules.wrong_type("a tensor with a rank", rules.ty(tensor))),
    }
}

/// Checks that there is one of `sizes` for each `?` of the result.
fn verify_sizes(rules: Rules, sizes: &[Value]) -> Result<()> {
    let ty = rules.result()?;
    let (shape, _) = ty.ranked_parts().ok_or_else(|| rules.wrong_type("a ranked result", ty))?;
    rules.indices("sizes", sizes, shape.iter().filter(|it| it.as_constant().is_none()).count())
}

/// Checks that `entries` has one for each axis of `tensor`, and `values` fill its gaps.
fn verify_mixed(
    rules: Rules,
    roles: &str,
    values: &[Value],
    entries: &IntArray,
    tensor: Value,
) -> Result<()> {
    let (found, wanted) = (entries.0.len(), rank(rules, tensor)?);
    rules.require(found == wanted, || format!("needs {wanted} {roles}, not {found}"))?;
    rules.indices(roles, values, entries.0.iter().filter(|&&it| it == IntArray::DYNAMIC).count())
}
