//! The toolkit that every pass over `tloop` uses: building nests, copying them, and reading them.

mod analysis;
mod body;
mod copy;

pub use self::analysis::{Access, Loop, NestView, Reduction, flat_offset, nests_in};
pub use self::body::{Body, Output, compute, nest};
pub use self::copy::{Copier, Hooks, Verbatim, rebuild};
