//! The OpenCL device that tests run on.

use std::sync::OnceLock;

use rt_ir::Module;
use rt_opencl::{Device, Executable, Options};

/// `module` compiled for the default device. Without a driver it is `None`, and `scripts/test`
/// reports that these checks were skipped.
#[track_caller]
pub fn compile(module: &Module) -> Option<Executable> {
    static DEVICE: OnceLock<Option<Device>> = OnceLock::new();
    let device = DEVICE.get_or_init(|| Device::choose(None).ok()).clone();
    assert!(device.is_some() || std::env::var_os("CI").is_none(), "CI needs an OpenCL device");
    let compiled = Executable::new(module, device?, Options::default());
    Some(compiled.unwrap_or_else(|error| {
        panic!("{error:?} in\n{}", rt_opencl::print(module).unwrap_or_default())
    }))
}
