//! Reading and running models in a test.

use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::{Arc, Once, OnceLock};

use rt_compiler::opencl::Device;
use rt_compiler::{
    CompileOptions, CompiledModel, Input, LoadOptions, Model, Target, Tensor, Toolkit,
};
use rt_dialects::func;

use crate::guarded::GuardedLlvm;

/// The default toolkit, but that each run on a CPU is repeated with guard pages around every buffer.
pub fn toolkit() -> Toolkit {
    let mut toolkit = Toolkit::default();
    toolkit.backends.push(Arc::new(GuardedLlvm));
    toolkit
}

/// The model in `text`. Its accesses get no checks, since the guard pages are to find any fault.
#[track_caller]
pub fn parse(toolkit: &Toolkit, text: &str) -> Model {
    let mut model = load(toolkit, text);
    model.trust_accesses();
    model
}

/// `model` as it is read back from its text, which must then print the same.
#[track_caller]
pub fn reread(model: &Model) -> Model {
    let text = rt_parser::print(model.module());
    let again = load(model.toolkit(), &text);
    assert!(rt_parser::print(again.module()) == text, "this text changes when it is read:\n{text}");
    again
}

#[track_caller]
fn load(toolkit: &Toolkit, text: &str) -> Model {
    match Model::load(toolkit, &Input::from_text(text), &LoadOptions::default()) {
        Ok(model) => model,
        Err(error) => panic!("{error}\nin\n{text}"),
    }
}

/// Runs `model` as it is, with no pass, in the reference interpreter.
pub fn interpret(model: &Model, inputs: &[Tensor]) -> rt_compiler::Result<Vec<Tensor>> {
    let module = model.module();
    func::interpret(module, inputs)
        .map_err(|error| rt_compiler::Error::new(vec![error], module.source()))
}

/// Compiles `model` to run on so many `threads`. It is `None` if this machine has no such CPU, or no
/// OpenCL device; under `CI` a device is required.
#[track_caller]
pub fn compile(model: Model, threads: usize) -> Option<CompiledModel> {
    if matches!(model.target().unwrap(), Target::Gpu(_)) && !has_device() {
        return None;
    }
    let mut options = CompileOptions::default();
    options.threads = NonZeroUsize::new(threads);
    match model.compile_as(&options) {
        Err(error) if error.code() == "run::target" => {
            static REPORTED: Once = Once::new();
            // Unlike `eprintln!`, this is shown even if the test passes.
            REPORTED.call_once(|| {
                _ = writeln!(
                    std::io::stderr(),
                    "not run compiled: {}",
                    error.diagnostics()[0].message()
                );
            });
            None
        }
        compiled => Some(compiled.unwrap()),
    }
}

fn has_device() -> bool {
    static HAS_DEVICE: OnceLock<bool> = OnceLock::new();
    let has_device = *HAS_DEVICE.get_or_init(|| Device::choose(None).is_ok());
    assert!(has_device || std::env::var_os("CI").is_none(), "CI needs an OpenCL device");
    has_device
}
