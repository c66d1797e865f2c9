//! Writing files so that an error or a signal leaves nothing half done.

mod output;
mod scratch;

pub(crate) use self::output::Staged;
pub use self::output::{Output, cannot_write, folder_of, is_same_file, write_whole};
pub use self::scratch::{Scratch, remove_on_signals};
