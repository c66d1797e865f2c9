//! Launches of work-items, their groups' memory, and barriers.

mod ids;
mod launch;
mod lockstep;
mod phases;

use rt_ir::definition::Fields;
use rt_ir::{Dialect, Type, TypeKind};

pub use self::ids::{BlockDim, BlockId, Dimension, GlobalId, GridDim, Id, IdKind, ThreadId};
pub use self::launch::{Barrier, Launch, Terminator};
pub use self::phases::{Phase, phases, results_of_phase};
use crate::fields::with_payload;

/// The `gpu` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "gpu",
    doc: "Kernels for a GPU: a subset of upstream MLIR's dialect. Its blocks and threads are \
          OpenCL's work-groups and work-items. The interpreter stops at a data race, and at a \
          barrier that only some of a group reach. A store with the attribute `rt.may_repeat` is \
          allowed to race.",
    ops: &[
        Launch::INFO,
        Terminator::INFO,
        Barrier::INFO,
        ThreadId::INFO,
        BlockId::INFO,
        BlockDim::INFO,
        GridDim::INFO,
        GlobalId::INFO,
    ],
};

/// The type of `count` elements that the work-items of a group share.
pub fn workgroup_memref(count: i64, element: Type) -> Type {
    Type::new(TypeKind::GeneralMemRef {
        shape: Some(vec![count.into()]),
        element,
        layout: None,
        memory_space: Some(with_payload("#gpu.address_space", "workgroup")),
    })
}

/// Whether `ty` is a row-major memref in the memory of a group.
pub fn is_workgroup_memref(ty: Type) -> bool {
    let TypeKind::GeneralMemRef { shape: Some(_), layout: None, memory_space, .. } = ty.kind()
    else {
        return false;
    };
    *memory_space == Some(with_payload("#gpu.address_space", "workgroup"))
}
