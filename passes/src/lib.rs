//! The pass manager, and passes that stay on one level.

mod infer_types;
mod pass;

pub use infer_types::INFER_TYPES;
pub use pass::{Options, Pass, PassContext, PassInfo, PassOption};
