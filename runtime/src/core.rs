//! The declarations of `core/core.h`, which says what each one does.

use std::ffi::{CString, c_char, c_int, c_void};

use crate::abi::{Buffer, Entry};

pub(crate) const NO_MEMORY_FOR_COPY: u32 = u32::MAX;

/// The first fields of a block. The others may change while the heap holds it.
#[repr(C)]
pub(crate) struct Block {
    pub start: *mut u8,
    pub length: usize,
}

#[repr(C)]
pub(crate) struct Call {
    pub entry: Entry,
    pub weights: *const *const u8,
    pub inputs: *mut Buffer,
    pub input_count: usize,
    pub outputs: *mut Buffer,
    pub output_count: usize,
    pub clocks: *mut u64,
}

/// Only ever behind a pointer.
#[repr(C)]
pub(crate) struct Heap(c_void);

/// Only ever behind a pointer.
#[repr(C)]
pub(crate) struct Context(c_void);

unsafe extern "C" {
    fn rt_cpu_has(feature: *const c_char) -> bool;

    pub(crate) fn rt_block_free(block: *mut Block);

    pub(crate) fn rt_heap_take(heap: *mut Heap, start: *const u8) -> *mut Block;
    pub(crate) fn rt_heap_give(heap: *mut Heap, block: *mut Block);

    pub(crate) fn rt_context_new(threads: usize, made: &mut *mut Context) -> c_int;
    pub(crate) fn rt_context_run(context: *mut Context, call: &Call) -> u32;
    pub(crate) fn rt_context_heap(context: *mut Context) -> *mut Heap;
    pub(crate) fn rt_context_values(context: *const Context, count: &mut usize) -> *const i64;
    fn rt_fill_message(
        text: *mut u8,
        size: usize,
        message: *const c_char,
        values: *const i64,
        count: usize,
    ) -> usize;
    pub(crate) fn rt_context_trim(context: *mut Context);
    pub(crate) fn rt_context_free(context: *mut Context);
}

/// The `message` of a failed check, with each `{}` replaced by the next of `values`, and each `{{`
/// by one brace. With no values it stays as it is.
pub fn fill_message(message: &str, values: &[i64]) -> String {
    /// The digits and the sign of an `i64`.
    const MAX_DIGITS: usize = 20;
    if values.is_empty() {
        return message.to_owned();
    }
    let message = CString::new(message.replace('\0', "\\0")).expect("its zeros are gone");
    let mut text = vec![0; message.count_bytes() + MAX_DIGITS * values.len() + 1];
    // SAFETY: each pointer comes with its length, and the message ends in a zero.
    let length = unsafe {
        rt_fill_message(
            text.as_mut_ptr(),
            text.len(),
            message.as_ptr(),
            values.as_ptr(),
            values.len(),
        )
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}

/// Whether this CPU has the extension that LLVM calls `feature`. Only those of rt's targets are
/// known.
pub fn cpu_has(feature: &str) -> bool {
    // SAFETY: the string outlives the call.
    CString::new(feature).is_ok_and(|feature| unsafe { rt_cpu_has(feature.as_ptr()) })
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_fill_the_gaps_of_a_message() {
        let filled = super::fill_message("`{{}x` has {} at [{}]", &[i64::MIN, 7]);
        assert_eq!(filled, "`{}x` has -9223372036854775808 at [7]");
        assert_eq!(super::fill_message("{} and {{", &[]), "{} and {{");
    }

    use super::*;

    macro_rules! agree {
        ($has:ident: $($ours:literal = $theirs:tt),*) => {
            $(assert_eq!(cpu_has($ours), std::arch::$has!($theirs), $ours);)*
        };
    }

    #[test]
    fn features_are_found_as_the_standard_library_finds_them() {
        #[cfg(target_arch = "x86_64")]
        agree!(is_x86_feature_detected:
            "sse3" = "sse3", "ssse3" = "ssse3", "sse4.1" = "sse4.1", "sse4.2" = "sse4.2",
            "popcnt" = "popcnt", "avx" = "avx", "avx2" = "avx2", "bmi" = "bmi1", "bmi2" = "bmi2",
            "f16c" = "f16c", "fma" = "fma", "lzcnt" = "lzcnt", "movbe" = "movbe", "gfni" = "gfni",
            "avxvnni" = "avxvnni", "avx512f" = "avx512f", "avx512bw" = "avx512bw",
            "avx512cd" = "avx512cd", "avx512dq" = "avx512dq", "avx512vl" = "avx512vl",
            "avx512vnni" = "avx512vnni", "avx512vbmi" = "avx512vbmi", "avx512vbmi2" = "avx512vbmi2",
            "avx512ifma" = "avx512ifma", "avx512vpopcntdq" = "avx512vpopcntdq",
            "avx512bf16" = "avx512bf16"
        );
        #[cfg(target_arch = "aarch64")]
        agree!(is_aarch64_feature_detected: "rdm" = "rdm", "fullfp16" = "fp16", "dotprod" = "dotprod");
        assert!(!cpu_has("no such thing"));
    }
}
