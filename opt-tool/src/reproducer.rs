//! A file that holds an input and the passes to run on it, in upstream's format.

use std::path::Path;

use rt_ir::{Attribute, Diagnostic, Module, Resource, Result, Type};
use rt_parser::PrintOptions;

use rt_compiler::files::write_whole;
use rt_compiler::{Input, LoadOptions, Model, Toolkit};

const GROUP: &str = "mlir_reproducer";

/// How a module was loaded, and the passes that have been started on it. The input is loaded again
/// to be written, so that a run which needs no reproducer need not keep a copy.
pub struct Reproducer {
    pub input: Input,
    pub options: LoadOptions,
    /// The text of each pass, or nested pipeline.
    pub passes: Vec<String>,
    pub verifies_each: bool,
    /// The size of the module's weights.
    pub weight_bytes: usize,
}

impl Reproducer {
    pub fn write(&self, toolkit: &Toolkit, path: &Path) -> Result<()> {
        // An input that is refused has no reproducer but itself, and the refusal has been reported.
        let Ok(model) = Model::load(toolkit, &self.input, &self.options) else { return Ok(()) };
        let mut module = model.into_module();
        forget(&mut module);
        let flag = |value: bool| Attribute::integer(value.into(), Type::int(1));
        let entries = [
            ("pipeline", Attribute::string(&format!("builtin.module({})", self.passes.join(",")))),
            ("disable_threading", flag(true)),
            ("verify_each", flag(self.verifies_each)),
        ];
        let resource = |(key, value): (&str, _)| Resource {
            is_external: true,
            group: GROUP.into(),
            key: key.into(),
            value,
        };
        module.resources_mut().extend(entries.map(resource));
        let mut options = PrintOptions::default();
        options.debug_info = true;
        write_whole(Some(path), |out| rt_parser::write_op(out, &module, module.root(), &options))
    }
}

/// Takes the pipeline out of a reproducer.
pub fn take_pipeline(module: &mut Module) -> Result<String> {
    let is_pipeline =
        |entry: &&Resource| entry.group.as_str() == GROUP && entry.key.as_str() == "pipeline";
    let pipeline =
        module.resources().iter().find(is_pipeline).and_then(|entry| entry.value.as_string());
    forget(module);
    pipeline.map(|text| text.to_string()).ok_or_else(|| {
        Diagnostic::error("file::reproducer", "this file is not a reproducer: it holds no pipeline")
            .with_help("--mlir-generate-reproducer=FILE writes one")
    })
}

fn forget(module: &mut Module) {
    module.resources_mut().retain(|entry| entry.group.as_str() != GROUP);
}
