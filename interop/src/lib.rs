//! Other compilers' dialects: linalg and StableHLO in, and linalg out.
//!
//! All of this is written against the public API of the other crates, as a crate outside rt would be.

pub mod chlo;
mod entry;
pub mod linalg;
pub mod scalar;
pub mod stablehlo;
pub mod tensor;
pub mod tm_tensor;
mod to_graph;
mod to_linalg;

use rt_ir::interfaces::Subset;
use rt_ir::{Dialect, Registry};
use rt_passes::PassInfo;

pub use self::entry::{adapt_entry, entry};
pub use self::to_graph::{CONVERT_TO_GRAPH, convert_to_graph, has_tensor_program, inline_entry};
pub use self::to_linalg::{CONVERT_TO_LINALG, DECOMPOSE_LAYERS};

const DIALECTS: &[&Dialect] =
    &[&tensor::DIALECT, &linalg::DIALECT, &stablehlo::DIALECT, &chlo::DIALECT, &tm_tensor::DIALECT];

/// The passes of this crate.
pub const PASSES: &[&PassInfo] = &[&CONVERT_TO_GRAPH, &CONVERT_TO_LINALG, &DECOMPOSE_LAYERS];

/// Adds the dialects of this crate to `registry`.
pub fn register(registry: &mut Registry) {
    for dialect in DIALECTS {
        registry.register(dialect);
        registry.attach_to_dialect::<dyn Subset>(dialect.name, Box::new(()));
    }
    // Of `affine` we have a few ops. JAX's hints are attributes of the other two.
    for name in ["affine", "mhlo", "sdy"] {
        registry.attach_to_dialect::<dyn Subset>(name, Box::new(()));
    }
    for info in scalar::OPS {
        registry.register_op(info);
    }
}
