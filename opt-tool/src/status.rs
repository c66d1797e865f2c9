//! How a tool ends.

use std::process::ExitCode;

/// Why a tool stops. The user has been told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The input was refused with a diagnostic.
    Refused = 1,
    /// The command line makes no sense.
    Usage = 2,
    /// A fault of rt. This is `EX_SOFTWARE` of `sysexits.h`.
    Internal = 70,
}

pub type Outcome<T = ()> = Result<T, Stop>;

impl From<Stop> for ExitCode {
    fn from(stop: Stop) -> ExitCode {
        ExitCode::from(stop as u8)
    }
}
