//! One-dimensional vectors: moving them to and from memory, and moving their lanes.

mod arithmetic;
mod contract;
mod create;
mod lanes;
mod masked;
mod memory;

use rt_ir::definition::Fields;
use rt_ir::eval::Frame;
use rt_ir::{Dialect, Type};

pub use self::arithmetic::{Combiner, Fma, Reduction};
pub use self::contract::{Contract, ShapeCast};
pub use self::create::{Broadcast, ConstantMask, CreateMask, Step};
pub use self::lanes::{BitCast, Extract, Insert, Shuffle};
pub use self::masked::{Gather, MaskedLoad, MaskedStore, Scatter};
pub use self::memory::{Load, Store};
use crate::support::scalar::lane_count;

/// The `vector` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "vector",
    doc: "One-dimensional vectors of a fixed length: a subset of upstream MLIR's dialect. \
          Only the factors of a `vector.contract` have two dimensions.",
    ops: &[
        Load::INFO,
        Store::INFO,
        MaskedLoad::INFO,
        MaskedStore::INFO,
        Gather::INFO,
        Scatter::INFO,
        Broadcast::INFO,
        Step::INFO,
        CreateMask::INFO,
        ConstantMask::INFO,
        Fma::INFO,
        Reduction::INFO,
        Extract::INFO,
        Insert::INFO,
        Shuffle::INFO,
        BitCast::INFO,
        ShapeCast::INFO,
        Contract::INFO,
    ],
};

fn result_type(frame: &Frame) -> Type {
    frame.module().ty(frame.module().result(frame.op()))
}

/// The lanes in the result of the running op.
fn result_lanes(frame: &Frame) -> usize {
    lane_count(result_type(frame)).expect("the verifier accepted this vector")
}
