//! Links object files into this process, with LLVM's ORC. inkwell wraps only the older MCJIT.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use inkwell::llvm_sys::core::LLVMCreateMemoryBufferWithMemoryRangeCopy;
use inkwell::llvm_sys::error::{
    LLVMConsumeError, LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage,
};
use inkwell::llvm_sys::orc2::lljit::{
    LLVMOrcCreateLLJIT, LLVMOrcDisposeLLJIT, LLVMOrcLLJITAddObjectFile,
    LLVMOrcLLJITEnableDebugSupport, LLVMOrcLLJITGetMainJITDylib, LLVMOrcLLJITLookup,
    LLVMOrcLLJITRef,
};
use inkwell::llvm_sys::orc2::{
    LLVMOrcCreateDynamicLibrarySearchGeneratorForPath, LLVMOrcJITDylibAddGenerator,
};
use rt_lowering::backend::Options;

/// Owns linked code. Its addresses are valid until this is dropped.
pub(super) struct Jit(LLVMOrcLLJITRef);

// SAFETY: ORC locks its own state, and is made to be used from many threads.
unsafe impl Send for Jit {}
// SAFETY: as above.
unsafe impl Sync for Jit {}

impl Jit {
    /// Symbols that no object defines, such as libm's, are looked up in the libraries of `options`,
    /// and then in this process.
    pub fn new(objects: &[Vec<u8>], options: &Options) -> Result<Jit, String> {
        crate::machine::initialise();
        let mut raw = ptr::null_mut();
        // SAFETY: a null builder asks for the defaults.
        check(unsafe { LLVMOrcCreateLLJIT(&mut raw, ptr::null_mut()) })?;
        let jit = Jit(raw);
        if options.debug_info {
            // SAFETY: the JIT is live.
            check(unsafe { LLVMOrcLLJITEnableDebugSupport(raw) })?;
        }
        for path in &options.shared_libraries {
            jit.search_library(path)?;
        }
        for object in objects {
            // SAFETY: the buffer is a copy of the slice, and the JIT takes ownership of it.
            check(unsafe {
                let buffer = LLVMCreateMemoryBufferWithMemoryRangeCopy(
                    object.as_ptr().cast(),
                    object.len(),
                    c"kernels".as_ptr(),
                );
                LLVMOrcLLJITAddObjectFile(raw, LLVMOrcLLJITGetMainJITDylib(raw), buffer)
            })?;
        }
        Ok(jit)
    }

    fn search_library(&self, path: &Path) -> Result<(), String> {
        let path = std::path::absolute(path).map_err(|error| error.to_string())?;
        let path = CString::new(path.as_os_str().as_bytes()).map_err(|error| error.to_string())?;
        let mut generator = ptr::null_mut();
        // SAFETY: the user asked for the library to be loaded. The JIT takes the generator over.
        unsafe {
            let (name, no_data) = (path.as_ptr(), ptr::null_mut());
            check(LLVMOrcCreateDynamicLibrarySearchGeneratorForPath(
                &mut generator,
                name,
                0,
                None,
                no_data,
            ))?;
            LLVMOrcJITDylibAddGenerator(LLVMOrcLLJITGetMainJITDylib(self.0), generator);
        }
        Ok(())
    }

    /// Links what `symbol` needs, and returns its address.
    pub fn address(&self, symbol: &str) -> Result<*const (), String> {
        let name = CString::new(symbol).map_err(|error| error.to_string())?;
        let mut address = 0;
        // SAFETY: the JIT is live, and the name outlives the call.
        check(unsafe { LLVMOrcLLJITLookup(self.0, &mut address, name.as_ptr()) })?;
        Ok(ptr::with_exposed_provenance(address as usize))
    }
}

impl Drop for Jit {
    fn drop(&mut self) {
        // SAFETY: we own the JIT. LLVM requires that an error be consumed; null is allowed.
        unsafe { LLVMConsumeError(LLVMOrcDisposeLLJIT(self.0)) }
    }
}

fn check(error: LLVMErrorRef) -> Result<(), String> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: taking the message consumes the error, and the message is ours to dispose of.
    unsafe {
        let raw = LLVMGetErrorMessage(error);
        let message = CStr::from_ptr(raw).to_string_lossy().into_owned();
        LLVMDisposeErrorMessage(raw);
        Err(message)
    }
}
