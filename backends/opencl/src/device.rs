//! The devices that the system's OpenCL drivers have.

use std::fmt;

use rt_ir::Result;
use rt_lowering::backend::device_diagnostic;
use rt_runtime::device::{DeviceFault, describe};

/// An OpenCL device. `Display` gives its name, and on a second line its limits.
#[derive(Clone, Debug)]
pub struct Device(String);

impl Device {
    /// The devices of every driver. It is an error if there are none.
    pub fn all() -> Result<Vec<Device>> {
        Device::choose(None)?;
        let each = (0..=u8::MAX).map_while(|number| describe(Some(&number.to_string())).ok());
        Ok(each.map(Device).collect())
    }

    /// The device that `wanted` names, by its position in [`Device::all`] or by a part of its name.
    /// Without that it is the first GPU, or else the first of any kind.
    pub fn choose(wanted: Option<&str>) -> Result<Device> {
        let error = match describe(wanted) {
            Ok(description) => return Ok(Device(description)),
            Err(error) => error,
        };
        if error.fault != DeviceFault::Unknown {
            return Err(device_diagnostic(&error));
        }
        let numbered = Device::all()?.into_iter().enumerate();
        let listed: Vec<_> = numbered.map(|(at, it)| format!("{at} ({})", it.name())).collect();
        Err(device_diagnostic(&error).with_help(format!("the devices are {}", listed.join(", "))))
    }

    /// What its driver calls it.
    pub fn name(&self) -> &str {
        let first_line = self.0.lines().next().unwrap_or_default();
        let kinds = [" (GPU, ", " (CPU, ", " (accelerator, "];
        kinds.iter().find_map(|kind| first_line.split_once(kind)).map_or(first_line, |it| it.0)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
