//! The pass manager, and passes that stay on one level.

mod canonicalize;
mod cse;
mod dce;
mod floats;
mod fold_bn;
mod fold_constants;
mod infer_types;
mod pass;
mod rewrite;

pub use canonicalize::CANONICALIZE;
pub use cse::CSE;
pub use dce::DCE;
pub use fold_bn::FOLD_BN;
pub use fold_constants::FOLD_CONSTANTS;
pub use infer_types::INFER_TYPES;
pub use pass::{Options, Pass, PassContext, PassInfo, PassOption};
pub use rewrite::{Driver, Rewriter};
