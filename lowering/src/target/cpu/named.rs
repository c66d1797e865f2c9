//! The CPUs that have names, and the description of one that is found at run time.

use rt_runtime::DType::{BF16, F32, I8, I16, I32, U8};

use super::{Cpu, Dot};

const KIB: i64 = 1024;

// The levels of the x86-64 psABI.
const V2: &str = "sse3 ssse3 sse4.1 sse4.2 popcnt";
const V3: &str = "avx avx2 bmi bmi2 f16c fma lzcnt movbe";
const V4: &str = "avx512f avx512bw avx512cd avx512dq avx512vl";
const ICE_LAKE: &str = "avx512vnni avx512vbmi avx512vbmi2 avx512ifma avx512vpopcntdq gfni";
const ARM_V8_2: &str = "rdm fullfp16 dotprod";

const VPDPBUSD: Dot = Dot { operands: [U8, I8], accumulator: I32, group: 4, is_fused: true };
const SDOT: Dot = Dot { operands: [I8, I8], ..VPDPBUSD };
const PMADDWD: Dot = Dot { operands: [I16, I16], accumulator: I32, group: 2, is_fused: false };
/// It saturates, so for bytes of their full range it comes after [`PMADDWD`].
const PMADDUBSW: Dot = Dot { is_fused: false, ..VPDPBUSD };
const VDPBF16PS: Dot = Dot { operands: [BF16, BF16], accumulator: F32, group: 2, is_fused: true };
const VNNI: &[Dot] = &[VPDPBUSD, PMADDWD];

// A level's caches are the smallest among its common CPUs. Arm leaves the size of a cache to the
// maker of the chip, and those here are usual ones.
const X86_64: Cpu = Cpu {
    name: "x86-64",
    triple: "x86_64-unknown-linux-gnu",
    baseline: "x86-64",
    features: &[],
    vector_bytes: 16,
    vector_registers: 16,
    has_fma: false,
    dots: &[PMADDWD, PMADDUBSW],
    l1_bytes: 32 * KIB,
    l2_bytes: 256 * KIB,
};
const X86_64_V2: Cpu = Cpu { name: "x86-64-v2", baseline: "x86-64-v2", features: &[V2], ..X86_64 };
const X86_64_V3: Cpu = Cpu {
    name: "x86-64-v3",
    baseline: "x86-64-v3",
    features: &[V2, V3],
    vector_bytes: 32,
    has_fma: true,
    ..X86_64
};
const X86_64_V4: Cpu = Cpu {
    name: "x86-64-v4",
    baseline: "x86-64-v4",
    features: &[V2, V3, V4],
    vector_bytes: 64,
    vector_registers: 32,
    l2_bytes: 1024 * KIB,
    ..X86_64_V3
};
const ALDER_LAKE: Cpu = Cpu {
    name: "alderlake",
    features: &[V2, V3, "avxvnni gfni"],
    dots: VNNI,
    l2_bytes: 512 * KIB,
    ..X86_64_V3
};
const CASCADE_LAKE: Cpu =
    Cpu { name: "cascadelake", features: &[V2, V3, V4, "avx512vnni"], dots: VNNI, ..X86_64_V4 };
const ZEN_4: Cpu = Cpu {
    name: "znver4",
    features: &[V2, V3, V4, ICE_LAKE, "avx512bf16"],
    dots: &[VPDPBUSD, PMADDWD, VDPBF16PS],
    ..CASCADE_LAKE
};
const AARCH64: Cpu = Cpu {
    name: "aarch64",
    triple: "aarch64-unknown-linux-gnu",
    baseline: "generic",
    vector_registers: 32,
    has_fma: true,
    dots: &[],
    ..X86_64
};
const CORTEX_A55: Cpu = Cpu { name: "cortex-a55", features: &[ARM_V8_2], dots: &[SDOT], ..AARCH64 };
const CORTEX_A76: Cpu = Cpu { name: "cortex-a76", l1_bytes: 64 * KIB, ..CORTEX_A55 };
const NEOVERSE_N1: Cpu = Cpu { name: "neoverse-n1", l2_bytes: 1024 * KIB, ..CORTEX_A76 };

/// But for `aarch64`, each name is also LLVM's.
pub(super) const NAMED: &[Cpu] = &[
    X86_64,
    X86_64_V2,
    X86_64_V3,
    X86_64_V4,
    Cpu { name: "haswell", ..X86_64_V3 },
    Cpu { name: "skylake-avx512", ..X86_64_V4 },
    CASCADE_LAKE,
    Cpu { name: "icelake-server", features: &[V2, V3, V4, ICE_LAKE], ..CASCADE_LAKE },
    Cpu { name: "sapphirerapids", l1_bytes: 48 * KIB, l2_bytes: 2048 * KIB, ..ZEN_4 },
    ALDER_LAKE,
    Cpu { name: "znver3", l2_bytes: 512 * KIB, ..X86_64_V3 },
    ZEN_4,
    Cpu { name: "znver5", l1_bytes: 48 * KIB, ..ZEN_4 },
    AARCH64,
    Cpu { name: "cortex-a53", ..AARCH64 },
    CORTEX_A55,
    Cpu { name: "cortex-a57", l2_bytes: 512 * KIB, ..AARCH64 },
    Cpu { name: "cortex-a72", l2_bytes: 512 * KIB, ..AARCH64 },
    Cpu { name: "cortex-a73", ..AARCH64 },
    CORTEX_A76,
    Cpu { name: "cortex-a78", l1_bytes: 32 * KIB, ..CORTEX_A76 },
    NEOVERSE_N1,
    Cpu { name: "neoverse-n2", ..NEOVERSE_N1 },
    Cpu { name: "neoverse-v1", ..NEOVERSE_N1 },
    Cpu { name: "neoverse-v2", ..NEOVERSE_N1 },
];

/// One of each instruction set, the poorest of an architecture first.
const LADDER: &[Cpu] = &[
    X86_64,
    X86_64_V2,
    X86_64_V3,
    Cpu { l2_bytes: X86_64_V3.l2_bytes, ..ALDER_LAKE },
    X86_64_V4,
    CASCADE_LAKE,
    Cpu { features: &[V2, V3, V4, ICE_LAKE], ..CASCADE_LAKE },
    ZEN_4,
    AARCH64,
    CORTEX_A55,
];

/// The richest target for a CPU of this `architecture` that `has` certain features.
pub(super) fn detected(architecture: &str, has: impl Fn(&str) -> bool) -> Cpu {
    let runs = |target: &&Cpu| target.architecture() == architecture && target.features().all(&has);
    // On any other architecture, the code is refused when it is to run.
    Cpu { name: "host", ..LADDER.iter().rfind(runs).unwrap_or(&AARCH64).clone() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_cpu_is_detected_with_all_that_it_has() {
        for cpu in NAMED {
            let found = detected(cpu.architecture(), |name| cpu.features().any(|it| it == name));
            let abilities = |it: &Cpu| (it.triple, it.features, it.vector_bytes, it.dots);
            assert_eq!(abilities(&found), abilities(cpu), "{}", cpu.name);
        }
    }

    #[test]
    fn a_byte_product_must_have_the_full_width() {
        let narrow_only = detected("x86_64", |name| name != "avx512vnni");
        assert_eq!((narrow_only.vector_bytes, narrow_only.dots), (64, X86_64.dots));
    }
}
