//! The toolkit that every pass over `tloop` uses: building nests, copying them, and reading them.

mod analysis;
mod copy;
mod fold;
mod product;

pub use rt_dialects::tloop::{Body, Output, compute, nest};

pub use self::analysis::{Access, Loop, NestView, Reduction, flat_offset, nests_in};
pub use self::copy::{Copier, Hooks, Verbatim, rebuild};
pub use self::fold::fold_if_constant;
pub use self::product::{Factor, multiplicands, widened};
