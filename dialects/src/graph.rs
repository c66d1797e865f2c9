//! The `graph` dialect: a small, orthogonal set of ops on tensors that every importer writes.

mod assert;
mod attention;
mod bitcast;
mod canonicalize;
mod concat;
mod constant;
mod control;
mod conv;
mod elementwise;
mod encoding;
mod external;
mod fourier;
mod gather;
mod indices;
pub mod known;
mod layouts;
mod matmul;
mod normalize;
mod numbers;
mod pad;
mod pool;
mod quantized;
mod rearrange;
mod reduce;
mod reshape;
mod rules;
mod scalar;
mod scatter;
mod selection;
mod sequence;
mod slice;
mod update_slice;
mod window;

use rt_ir::definition::Fields;
use rt_ir::interfaces::{Layouts, MaterializeConstant};
use rt_ir::{Dialect, Registry};

pub use self::assert::Assert;
pub use self::attention::Attention;
pub use self::bitcast::Bitcast;
pub use self::concat::Concat;
pub use self::constant::{Constant, Range, Shape};
pub use self::control::{If, Loop, Yield};
pub use self::conv::{Conv, ConvTranspose};
pub use self::elementwise::{Binary, Cast, Compare, Select, Unary};
pub use self::encoding::{Encoding, SmallFloat};
pub use self::external::External;
pub use self::fourier::Fourier;
pub use self::gather::Gather;
pub use self::indices::IndexCheck;
pub use self::layouts::CommonLayouts;
pub use self::matmul::MatMul;
pub use self::normalize::{BatchNorm, Normalize, Softmax};
pub use self::pad::{Pad, PadMode};
pub use self::pool::{AvgPool, MaxPool};
pub use self::quantized::{Dequantize, QuantizedMatMul};
pub use self::rearrange::{Broadcast, Tile, Transpose};
pub use self::reduce::{ArgKind, ArgReduce, Reduce, ReduceKind};
pub use self::reshape::{Flatten, Reshape, Squeeze, Unsqueeze};
pub use self::scalar::{BinaryKind, CompareKind, UnaryKind};
pub use self::scatter::{Scatter, ScatterKind};
pub use self::selection::{NonZero, Suppress};
pub use self::sequence::{ArgSort, Cumulative, CumulativeKind, TopK};
pub use self::slice::{Slice, SliceAxis};
pub use self::update_slice::UpdateSlice;
pub use self::window::{Padding, Window};

/// The `graph` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "graph",
    doc: "Machine-learning ops on immutable tensors, in the model's own layout.\n\n\
          An axis may be negative, and then counts from the last. The operands of an op share one \
          element type unless it says otherwise. An extent may be symbolic, and a rank unknown.\n\n\
          A 16-bit float may stay in f32 from one op to the next, as `--compute-in-f32` has it. It is \
          rounded at least by a `graph.cast`, and where it leaves its function or region.",
    ops: &[
        ArgReduce::INFO,
        ArgSort::INFO,
        Assert::INFO,
        External::INFO,
        Attention::INFO,
        AvgPool::INFO,
        BatchNorm::INFO,
        Binary::INFO,
        Bitcast::INFO,
        Broadcast::INFO,
        Cast::INFO,
        Compare::INFO,
        Concat::INFO,
        Constant::INFO,
        Conv::INFO,
        ConvTranspose::INFO,
        Cumulative::INFO,
        Dequantize::INFO,
        Flatten::INFO,
        Fourier::INFO,
        Gather::INFO,
        If::INFO,
        Loop::INFO,
        MatMul::INFO,
        MaxPool::INFO,
        NonZero::INFO,
        Normalize::INFO,
        Pad::INFO,
        QuantizedMatMul::INFO,
        Range::INFO,
        Reduce::INFO,
        Reshape::INFO,
        Scatter::INFO,
        Select::INFO,
        Shape::INFO,
        Slice::INFO,
        Softmax::INFO,
        Squeeze::INFO,
        Suppress::INFO,
        Tile::INFO,
        TopK::INFO,
        Transpose::INFO,
        Unary::INFO,
        Unsqueeze::INFO,
        UpdateSlice::INFO,
        Yield::INFO,
    ],
};

/// Attaches the interfaces that the dialect implements as a whole.
pub(crate) fn attach_interfaces(registry: &mut Registry) {
    registry.attach_to_dialect::<dyn MaterializeConstant>(
        DIALECT.name,
        Box::new(constant::Materializer),
    );
    registry.attach_to_dialect::<dyn Layouts>(DIALECT.name, Box::new(layouts::CommonLayouts));
}
