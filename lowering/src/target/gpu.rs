//! What scheduling knows about a family of GPUs.

use rt_ir::Module;

use super::Target;

/// A family of OpenCL devices. It only guides the schedule: the code runs on any device, and the
/// runtime keeps to the limits that the real one reports.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gpu {
    /// The name that `--target` takes.
    pub name: &'static str,
    /// The widest load that one work-item makes.
    pub vector_bytes: i64,
    /// How many such vectors a work-item can hold before too few of them run at once.
    pub vector_registers: i64,
    /// The work-items in a group.
    pub group_items: i64,
    /// The work-items that share one reduction.
    pub team_items: i64,
    /// How many work-items keep every core busy.
    pub resident_items: i64,
    /// Whether local memory is on the chip, so that exchanging values through it is cheap.
    pub has_local_memory: bool,
    /// Whether a model that takes or gives `f64` may count on the device to have it.
    pub has_f64: bool,
}

/// Desktop GPUs run 32 or 64 work-items in step, and give each about a hundred 32-bit registers
/// before that limits how many are resident.
const OPENCL: Gpu = Gpu {
    name: "opencl",
    vector_bytes: 16,
    vector_registers: 24,
    group_items: 128,
    team_items: 64,
    resident_items: 2048,
    has_local_memory: true,
    has_f64: true,
};

/// Midgard, such as the Mali-T860: four cores of up to 256 threads, with 128-bit registers. Arm's
/// OpenCL guide advises groups of 4 to 64, smaller ones with barriers, and says that local memory
/// is main memory.
const MALI: Gpu = Gpu {
    name: "mali",
    vector_bytes: 16,
    vector_registers: 8,
    group_items: 32,
    team_items: 16,
    resident_items: 512,
    has_local_memory: false,
    has_f64: false,
};

impl Gpu {
    /// The memory that a group may use. OpenCL 1.2 promises 32 KiB, of which a driver may keep a
    /// little, and a team's reductions take some.
    pub(crate) const LOCAL_BYTES: i64 = 28 << 10;

    /// Every family that `--target` can name.
    pub const ALL: &[Gpu] = &[OPENCL, MALI];

    /// The GPU that `module` records as its target, if that is one.
    pub fn of(module: &Module) -> Option<Gpu> {
        match Target::of(module) {
            Ok(Target::Gpu(gpu)) => Some(gpu),
            _ => None,
        }
    }
}
