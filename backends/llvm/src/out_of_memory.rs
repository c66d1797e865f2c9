//! What happens when LLVM cannot allocate. It has no way to recover, and by default aborts.

use std::ffi::{c_char, c_void};

type Handler = extern "C" fn() -> !;
type LlvmHandler = extern "C" fn(data: Handler, reason: *const c_char, crash_report: bool);

// LLVM's C API has neither of these.
unsafe extern "C" {
    /// `llvm::install_bad_alloc_error_handler`
    #[link_name = "_ZN4llvm31install_bad_alloc_error_handlerEPFvPvPKcbES0_"]
    fn install_bad_alloc_error_handler(handler: LlvmHandler, data: *mut c_void);
    /// `llvm::install_out_of_memory_new_handler`
    #[link_name = "_ZN4llvm33install_out_of_memory_new_handlerEv"]
    fn install_out_of_memory_new_handler();
}

/// Has `handler` end the process when LLVM, or any other C++ code, runs out of memory. It must not
/// allocate. This is for a program's `main` to call, once.
#[doc(hidden)]
pub fn on_out_of_memory(handler: Handler) {
    extern "C" fn call(handler: Handler, _reason: *const c_char, _crash_report: bool) {
        handler()
    }
    // SAFETY: LLVM only stores the data, and passes it to `call`, which takes it for what it is.
    unsafe {
        install_bad_alloc_error_handler(call, handler as *mut c_void);
        install_out_of_memory_new_handler();
    }
}
