//! The `tloop` dialect: tensors defined by loops over scalars.

mod body;
mod conditions;
mod control;
mod elements;
mod external;
mod indexing;
mod lanes;
mod loops;
mod lower;
mod nest;
mod ordered;
mod reduce;
mod schedule;
mod strips;
mod tensors;

use rt_ir::Dialect;
use rt_ir::definition::Fields;

pub use self::body::{Body, Output, compute, nest};
pub use self::conditions::{Bound, Guard, Where, bounds_of};
pub use self::control::{If, While};
pub use self::elements::{Index, Read, ReadBack, Write, may_repeat, scalar_type};
pub use self::external::External;
pub use self::indexing::{is_defined_in, value_of, variable};
pub use self::lower::LowerToLoops;
pub use self::nest::Nest;
pub use self::ordered::{For, ForAll, Scratch, needs_order};
pub use self::reduce::{Reduce, ReduceKind, Yield};
pub use self::schedule::Schedule;
pub use self::strips::{Count, Strips};
pub use self::tensors::{Bind, Check, Constant};

/// The dialect's ops.
pub const DIALECT: Dialect = Dialect {
    name: "tloop",
    doc: "Tensors defined by loops over scalars. A `tloop.nest` runs its body at every point of an \
          iteration space; the body reads elements at index expressions, computes with `arith` and \
          `math`, reduces over inner loops, and writes elements of the results. A point \
          that must do things in order has `tloop.for` and memory that it can read back. Tensors \
          keep the element types of the graph, while scalars are signless.",
    ops: &[
        Nest::INFO,
        Reduce::INFO,
        Guard::INFO,
        Where::INFO,
        Yield::INFO,
        Read::INFO,
        Write::INFO,
        Index::INFO,
        For::INFO,
        ForAll::INFO,
        Scratch::INFO,
        ReadBack::INFO,
        Constant::INFO,
        Bind::INFO,
        Check::INFO,
        External::INFO,
        Strips::INFO,
        If::INFO,
        While::INFO,
    ],
};
