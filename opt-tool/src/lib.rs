//! The command-line tools, as a library. Each binary is a few lines over an entry point here, so a
//! tool that also knows your dialects and passes is just as short:
//!
//! ```no_run
//! # const MY_DIALECT: rt_ir::Dialect = rt_ir::Dialect { name: "my", doc: "", ops: &[] };
//! fn main() -> std::process::ExitCode {
//!     let mut toolkit = rt_tools::Toolkit::default();
//!     toolkit.dialects.register(&MY_DIALECT);
//!     rt_tools::opt_main(&toolkit, std::env::args_os())
//! }
//! ```

mod arguments;
mod arrays;
mod compile;
mod completions;
mod crash;
#[doc(hidden)]
pub mod embed;
mod explorer;
mod extensions;
mod flags;
mod instruments;
mod load;
#[expect(unsafe_code, reason = "is an allocator, and exits without allocating")]
mod memory;
mod opt;
mod output;
mod progress;
mod reduce;
mod report;
mod reproducer;
mod run;
mod scratch;
mod semantics;
mod session;
mod tools;
mod weights_file;

use rt_ir::Registry;
use rt_passes::{ExtensionPoint, PassInfo};

pub use compile::compile_main;
pub use memory::Allocator;
pub use opt::opt_main;
pub use reduce::reduce_main;
pub use run::run_main;
pub use tools::main;

/// The dialects and passes that a tool knows. The default has all the built-in ones.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Toolkit {
    /// The dialects that can be read.
    pub dialects: Registry,
    /// The passes that can be run. Each is a flag of `rt-opt`.
    pub passes: Vec<&'static PassInfo>,
    /// Those that join the default pipeline, and where.
    placed: Vec<(ExtensionPoint, &'static PassInfo)>,
}

impl Default for Toolkit {
    fn default() -> Toolkit {
        let passes = [rt_passes::PASSES, rt_lowering::PASSES, &[&rt_upstream::PASS]].concat();
        Toolkit { dialects: rt_dialects::registry(), passes, placed: Vec::new() }
    }
}
