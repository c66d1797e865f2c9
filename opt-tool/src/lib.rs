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
mod explorer;
mod flags;
mod inputs;
mod instruments;
mod listing;
mod lsp;
#[expect(unsafe_code, reason = "is an allocator, and exits without allocating")]
mod memory;
mod opt;
mod pass_flags;
mod progress;
mod reduce;
mod report;
mod report_file;
mod reproducer;
mod run;
mod semantics;
mod session;
mod split;
mod status;
mod tools;
mod tune;
mod values;
mod watcher;
mod wording;

pub use compile::compile_main;
pub use lsp::lsp_main;
pub use memory::Allocator;
pub use opt::opt_main;
pub use reduce::reduce_main;
pub use rt_compiler::Toolkit;
pub use run::run_main;
pub use tools::{main, run_tool};
pub use tune::tune_main;
