//! The toolkit for passes over `tloop`: building nests, reading them, and changing their loops.
//!
//! | To | Use |
//! |---|---|
//! | Build a nest | [`compute`], [`nest`] and [`Body`] |
//! | See its loops, and how it touches memory | [`NestView`], [`Loop`] and [`Access`] |
//! | Change its loops | [`tile`], [`split`] and [`interchange`] |
//! | Merge two | [`fuse()`] |
//! | Change it in any other way | [`rebuild`], with a [`Copier`] |
//!
//! A nest is never edited in place. Each change builds a new one, by copying the old body with other
//! expressions for its indices. The points of a nest have no order, so every such change is legal
//! without a dependence analysis. What a point of an ordered nest does in order is copied as it is.
//!
//! ```
//! # use rt_ir::{Module, Op, Result};
//! use rt_lowering::nests::{NestView, nests_in, tile};
//!
//! /// Runs every two-dimensional nest in tiles of 32 by 32.
//! fn tile_all(module: &mut Module, root: Op) -> Result<()> {
//!     for op in nests_in(module, root) {
//!         if NestView::of(module, op).is_some_and(|view| view.loops.len() == 2) {
//!             tile(module, op, &[32, 32])?;
//!         }
//!     }
//!     Ok(())
//! }
//! ```

mod analysis;
mod copy;
mod fold;
pub(crate) mod fuse;
pub(crate) mod memory;
mod product;
pub(crate) mod staging;
pub(crate) mod symbols;
mod transform;

pub use rt_dialects::tloop::{Body, Output, compute, nest};

pub use self::analysis::{Access, Loop, NestView, Reduction, flat_offset, nests_in};
pub use self::copy::{Copier, Hooks, Verbatim, rebuild};
pub use self::fold::fold_if_constant;
pub use self::fuse::fuse;
pub use self::product::{Factor, multiplicands, widened};
pub(crate) use self::product::{bit_field_step, index_of};
pub use self::transform::{interchange, split, tile};
