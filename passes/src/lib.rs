//! The pass manager, and passes that stay on one level.

mod pass;

pub use pass::{Options, Pass, PassContext, PassInfo, PassOption};
