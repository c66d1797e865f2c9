//! Text in, text out.

mod builtins;
mod errors;
mod limits;
mod ops;
mod spans;

use std::sync::Arc;

use rt_ir::{Diagnostic, Module, Source};
use rt_parser::ParseOptions;

/// Reads and verifies `text`, keeping unregistered ops.
fn read(text: &str) -> Result<Module, Vec<Diagnostic>> {
    let source = Arc::new(Source::new("test.mlir", text));
    let mut options = ParseOptions::default();
    options.allow_unregistered = true;
    let module = rt_parser::parse(&source, &rt_dialects::registry(), &options)?;
    rt_ir::verify(&module).map(|()| module)
}

/// What `text` prints as, which must itself print back unchanged.
fn reprint(text: &str) -> String {
    let print = |text: &str| match read(text) {
        Ok(module) => rt_parser::print(&module),
        Err(errors) => panic!("{text}\n{errors:#?}"),
    };
    let printed = print(text);
    assert_eq!(print(&printed), printed);
    printed
}
