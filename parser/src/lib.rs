//! MLIR text in, MLIR text out.
//!
//! ```
//! # let registry = rt_dialects::registry();
//! let text = "func.func @same(%x: f32) -> f32 { return %x : f32 }";
//! let module = rt_parser::parse_str(text, &registry).unwrap();
//! assert!(rt_parser::print(&module).contains("    return %x : f32\n"));
//! ```

mod decode;
mod lexer;
mod name_hash;
mod parser;
mod pipeline;
mod printer;
mod read;

pub use decode::decode;
pub use parser::{
    Mention, OpText, ParseOptions, Partial, parse, parse_attribute, parse_partial, parse_str,
};
#[doc(hidden)]
pub use pipeline::{PipelineElement, parse_pipeline};
pub use printer::{PrintOptions, attach_source, print, print_op, write_op};
pub use read::{MAX_TEXT_BYTES, read_bytes, read_stream, read_text};
