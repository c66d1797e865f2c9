//! Functions and calls.

mod call;
mod entry;
mod external;
mod function;
mod outline;
pub mod state;

use rt_ir::Dialect;
use rt_ir::definition::Fields;

pub use self::call::{Call, Return};
pub use self::entry::{interpret, interpret_with, main, signature};
pub use self::external::ExternalKernel;
pub use self::function::Func;
pub use self::outline::outline;

/// The `func` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "func",
    doc: "Functions and direct calls, as in upstream MLIR. A model is the function `@main`.",
    ops: &[Func::INFO, Call::INFO, Return::INFO],
};
