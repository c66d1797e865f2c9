//! Running out of memory is a diagnostic and status 1, wherever it happens.
//!
//! The memory for a tensor is refused by [`rt_runtime::OutOfMemory`], which unwinds. Rust's collections and
//! LLVM cannot unwind, and would abort; for those the process ends on the spot, with a message that
//! was written beforehand.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{self, ErrorKind};
use std::sync::{Mutex, Once, OnceLock};

use rt_compiler::Error;
use rt_ir::Diagnostic;

use crate::status::Stop;

/// The diagnostic, as the flags ask for it to be printed.
static LAST_WORDS: OnceLock<String> = OnceLock::new();

/// From now on, a lack of memory that cannot unwind ends the process. `render` gives the text that
/// is then printed.
pub fn exit_when_exhausted(render: impl FnOnce(&Diagnostic) -> String) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let error = Error::out_of_memory("out of memory");
        _ = LAST_WORDS.set(render(&error.diagnostics()[0]));
        rt_compiler::llvm::on_out_of_memory(exit);
        // SAFETY: the handler only makes calls that are safe in one, and only ends the process.
        unsafe { libc::signal(libc::SIGABRT, on_abort as *const () as libc::sighandler_t) };
        // The standard library panics when it cannot map a new thread's signal stack.
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            exit_if_refused();
            report_panic(panic);
        }));
    });
}

/// The C library aborts when it has no memory for a new thread's destructors.
extern "C" fn on_abort(signal: i32) {
    exit_if_refused();
    // SAFETY: both calls are safe in a handler. The signal then ends the process as usual.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}

/// Ends the process if this thread's last failed call to the system was for a lack of memory.
fn exit_if_refused() {
    if io::Error::last_os_error().kind() == ErrorKind::OutOfMemory {
        exit();
    }
}

extern "C" fn exit() -> ! {
    // Of several threads that fail at once, the first speaks and the others wait for the end.
    static SPEAKING: Mutex<()> = Mutex::new(());
    let _turn = SPEAKING.lock();
    let text = LAST_WORDS.get().map_or("error: out of memory\n", String::as_str);
    // SAFETY: the text outlives the call. Neither call allocates or takes a lock that the failing
    // code may hold, as `eprint!` and `process::exit` would.
    unsafe {
        libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
        libc::_exit(Stop::Refused as i32)
    }
}

/// The system's allocator, but one that ends a tool with a diagnostic where Rust would abort.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: rt_tools::Allocator = rt_tools::Allocator;
/// ```
#[derive(Debug)]
pub struct Allocator;

fn or_exit(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { exit() } else { memory }
}

// SAFETY: each call is passed on to the system's allocator, under the same contract.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
