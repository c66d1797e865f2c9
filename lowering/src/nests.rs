//! The toolkit that every pass over `tloop` uses: building nests, copying them, and reading them.

mod analysis;
mod copy;

pub use rt_dialects::tloop::{Body, Output, compute, nest};

pub use self::analysis::{Access, Loop, NestView, Reduction, flat_offset, nests_in};
pub use self::copy::{Copier, Hooks, Verbatim, rebuild};
