//! Buffers: allocating them, viewing them, and reading and writing their elements.

mod access;
mod allocation;
mod canonicalize;
mod global;
mod view;

use rt_ir::definition::Fields;
use rt_ir::eval::Frame;
use rt_ir::{Dialect, Result, Type, Value};

pub use self::access::{Copy, Load, Prefetch, Store};
pub(crate) use self::allocation::allocate;
pub use self::allocation::{Alloc, Alloca, Dealloc};
pub use self::global::{GetGlobal, Global};
pub use self::view::{Cast, Dim, ReinterpretCast, View};
use crate::support::rules::Rules;

const CACHE_LINE: i64 = rt_runtime::Blob::ALIGNMENT as i64;

/// The `memref` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "memref",
    doc: "Row-major buffers: a subset of upstream MLIR's dialect. The interpreter checks every \
          access, and fills fresh memory with NaN; compiled code checks nothing.",
    ops: &[
        Alloc::INFO,
        Alloca::INFO,
        Dealloc::INFO,
        Global::INFO,
        GetGlobal::INFO,
        View::INFO,
        ReinterpretCast::INFO,
        Cast::INFO,
        Dim::INFO,
        Load::INFO,
        Store::INFO,
        Copy::INFO,
        Prefetch::INFO,
    ],
};

/// Checks that the op's result is a memref with one of `sizes` for each `?`.
fn verify_sizes(rules: Rules, sizes: &[Value]) -> Result<()> {
    let shape = rules.memref(rules.result()?)?;
    rules.indices("sizes", sizes, shape.iter().filter(|dim| dim.as_constant().is_none()).count())
}

/// The extents of `ty`, with `sizes` in the places of its `?`s.
fn extents(frame: &Frame, ty: Type, sizes: &[Value]) -> Result<Vec<usize>> {
    let mut sizes = sizes.iter();
    let each = ty.shape().unwrap_or_default().iter().map(|dim| {
        let extent = match dim.as_constant() {
            Some(extent) => extent,
            None => frame.scalar(*sizes.next().expect("the verifier counted the sizes"))? as i64,
        };
        usize::try_from(extent)
            .map_err(|_| frame.error(format!("a memref cannot have the extent {extent}")))
    });
    each.collect()
}

/// Checks that `a` and `b` are memrefs of one element type that could have the same shape.
fn verify_compatible(rules: Rules, a: Type, b: Type) -> Result<()> {
    let (first, second) = (rules.memref(a)?, rules.memref(b)?);
    let agree = first.iter().zip(second).all(|(a, b)| a == b || !a.is_known() || !b.is_known());
    let holds = agree && first.len() == second.len() && a.element() == b.element();
    rules.require(holds, || format!("needs matching memrefs, but gets {a} and {b}"))
}

fn verify_alignment(rules: Rules, alignment: Option<i64>) -> Result<()> {
    let holds = alignment.is_none_or(|alignment| alignment > 0 && alignment.count_ones() == 1);
    rules.require(holds, || "needs an alignment that is a power of two".into())
}
