//! Loops and conditionals, whose bodies are regions.

mod canonicalize;
mod conditional;
mod for_loop;
mod parallel;
mod region;
mod while_loop;

use rt_ir::Dialect;
use rt_ir::definition::Fields;

pub use self::conditional::If;
pub use self::for_loop::For;
pub(crate) use self::for_loop::positions;
pub use self::parallel::{Parallel, Reduce};
pub use self::region::Yield;
pub use self::while_loop::{Condition, While};

/// The `scf` dialect.
pub const DIALECT: Dialect = Dialect {
    name: "scf",
    doc: "Loops and conditionals, whose bodies are regions: a subset of upstream MLIR's dialect.",
    ops: &[
        For::INFO,
        If::INFO,
        While::INFO,
        Parallel::INFO,
        Yield::INFO,
        Condition::INFO,
        Reduce::INFO,
    ],
};
