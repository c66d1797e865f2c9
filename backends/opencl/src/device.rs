//! Finding a device, and what it can do.

use std::fmt;

use opencl3::device::{
    self, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU,
    CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::get_platforms;
use rt_ir::{Diagnostic, Location, Result};

const INSTALL_A_DRIVER: &str = "install your GPU's OpenCL driver, or PoCL to run on the CPU \
                                (on Debian, pocl-opencl-icd and ocl-icd-libopencl1)";

/// An OpenCL device, with the limits that it reports.
#[derive(Clone, Debug)]
pub struct Device {
    pub(crate) handle: device::Device,
    name: String,
    platform: String,
    kind: &'static str,
    /// Such as `OpenCL C 1.2`, and then whatever the vendor adds.
    language: String,
    pub(crate) memory_bytes: u64,
    pub(crate) max_buffer_bytes: u64,
    pub(crate) local_bytes: u64,
    pub(crate) max_group: usize,
    /// The most work-items of a group in each dimension.
    pub(crate) max_group_sides: Vec<usize>,
    pub(crate) max_argument_bytes: usize,
    /// Whether `f32` division and square roots can be rounded correctly, on request.
    pub(crate) can_round_division: bool,
    has_f64: bool,
    /// An embedded profile may lack 64-bit integers.
    has_i64: bool,
    is_little_endian: bool,
}

impl Device {
    /// The devices of every driver. It is an error if there are none.
    pub fn all() -> Result<Vec<Device>> {
        let missing =
            |message| Diagnostic::error("device::missing", message).with_help(INSTALL_A_DRIVER);
        let platforms = match get_platforms() {
            Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
                let help = "if the driver has another name, as libmali.so does, set OPENCL_DYLIB_PATH to it";
                return Err(
                    missing("OpenCL is not installed: there is no libOpenCL.so.1").with_help(help)
                );
            }
            // A loader that finds no driver reports that as an error.
            platforms => platforms.unwrap_or_default(),
        };
        // One broken driver must not hide the others.
        let mut devices = Vec::new();
        for platform in platforms {
            let name = platform.name().unwrap_or_default();
            let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default();
            devices.extend(
                ids.into_iter().flat_map(|id| Device::query(device::Device::new(id), &name)),
            );
        }
        if devices.is_empty() { Err(missing("no OpenCL driver has a device")) } else { Ok(devices) }
    }

    /// The device that `wanted` names, by its position in [`Device::all`] or by a part of its name.
    /// Without that it is the first GPU, or else the first of any kind.
    pub fn choose(wanted: Option<&str>) -> Result<Device> {
        let mut devices = Device::all()?;
        let position = match wanted {
            None => Some(devices.iter().position(|device| device.kind == "GPU").unwrap_or(0)),
            Some(wanted) => {
                wanted.parse().ok().filter(|&number| number < devices.len()).or_else(|| {
                    let is_named = |device: &Device| {
                        format!("{} {}", device.name, device.platform)
                            .to_lowercase()
                            .contains(&wanted.to_lowercase())
                    };
                    // A small number is a position, though it may well occur in a name.
                    devices.iter().position(is_named).filter(|_| wanted.parse::<u8>().is_err())
                })
            }
        };
        let Some(position) = position else {
            let listed: Vec<_> =
                devices.iter().zip(0..).map(|(it, at)| format!("{at} ({})", it.name)).collect();
            let message = format!("there is no OpenCL device `{}`", wanted.unwrap_or_default());
            return Err(Diagnostic::error("device::missing", message)
                .with_help(format!("the devices are {}", listed.join(", "))));
        };
        Ok(devices.swap_remove(position))
    }

    /// What its driver calls it.
    pub fn name(&self) -> &str {
        &self.name
    }

    fn query(handle: device::Device, platform: &str) -> opencl3::Result<Device> {
        let extensions = handle.extensions()?;
        let has = |name| extensions.split_whitespace().any(|extension| extension == name);
        let kinds = [(CL_DEVICE_TYPE_GPU, "GPU"), (CL_DEVICE_TYPE_CPU, "CPU")];
        let kind = handle.dev_type()?;
        Ok(Device {
            handle,
            name: handle.name()?.trim().into(),
            platform: platform.trim().into(),
            kind: kinds.iter().find(|(bit, _)| kind & bit != 0).map_or("accelerator", |it| it.1),
            language: handle.opencl_c_version()?.trim().into(),
            memory_bytes: handle.global_mem_size()?,
            max_buffer_bytes: handle.max_mem_alloc_size()?,
            local_bytes: handle.local_mem_size()?,
            max_group: handle.max_work_group_size()?,
            max_group_sides: handle.max_work_item_sizes()?,
            max_argument_bytes: handle.max_parameter_size()?,
            can_round_division: handle.single_fp_config()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                != 0,
            has_f64: has("cl_khr_fp64"),
            has_i64: handle.profile()? == "FULL_PROFILE" || has("cles_khr_int64"),
            is_little_endian: handle.endian_little()?,
        })
    }

    /// Refuses a device that cannot run our kernels, of which one may use `f64` at `f64_use`.
    pub(crate) fn check(&self, f64_use: Option<Location>) -> Result<()> {
        if self.language.starts_with("OpenCL C 1.0") || self.language.starts_with("OpenCL C 1.1") {
            return Err(self.lacks("OpenCL C 1.2"));
        } else if !self.has_i64 {
            return Err(self.lacks("64-bit integers"));
        } else if !self.is_little_endian {
            return Err(self.lacks("little-endian memory"));
        }
        f64_use.filter(|_| !self.has_f64).map_or(Ok(()), |location| {
            Err(self
                .lacks("f64 (cl_khr_fp64)")
                .with_label(location, "this computes in f64")
                .with_help("convert the model to f32, or choose another device or target"))
        })
    }

    pub(crate) fn lacks(&self, what: &str) -> Diagnostic {
        Diagnostic::error("device::unsupported", format!("the device `{}` lacks {what}", self.name))
    }
}

/// The name, and on a second line the limits.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} ({}, {})", self.name, self.kind, self.platform)?;
        write!(
            f,
            "   {}; {} MiB, in buffers of up to {} MiB; groups of up to {}; {}",
            self.language,
            self.memory_bytes >> 20,
            self.max_buffer_bytes >> 20,
            self.max_group,
            if self.has_f64 { "f64" } else { "no f64" },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A device like the Mali-G610, which has no `f64`.
    fn phone() -> Device {
        Device {
            handle: device::Device::new(std::ptr::null_mut()),
            name: "Mali".into(),
            platform: "ARM Platform".into(),
            kind: "GPU",
            language: "OpenCL C 1.2".into(),
            memory_bytes: 1 << 32,
            max_buffer_bytes: 1 << 30,
            local_bytes: 1 << 15,
            max_group: 256,
            max_group_sides: vec![256; 3],
            max_argument_bytes: 1024,
            can_round_division: false,
            has_f64: false,
            has_i64: true,
            is_little_endian: true,
        }
    }

    #[test]
    fn f64_is_refused_only_where_it_is_used() {
        assert!(phone().check(None).is_ok());
        let error = phone().check(Some(Location::named("mean"))).unwrap_err();
        assert_eq!(error.code(), "device::unsupported");
        assert_eq!(error.message(), "the device `Mali` lacks f64 (cl_khr_fp64)");
        assert_eq!(error.labels()[0].location, Location::named("mean"));
    }

    #[test]
    fn an_old_language_is_refused() {
        let old = Device { language: "OpenCL C 1.1 Mesa".into(), ..phone() };
        assert_eq!(old.check(None).unwrap_err().message(), "the device `Mali` lacks OpenCL C 1.2");
    }
}
