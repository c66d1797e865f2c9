//! From graph through tloop to vector, and what the back ends share.
//!
//! The passes are in [`PASSES`]. [`nests`] is the toolkit that they are written with, and that a
//! plugin can use: views of a nest, and functions that tile, split, interchange and fuse.

pub mod backend;
mod checks;
pub mod expand;
mod graph_to_tloop;
pub mod launches;
pub mod nests;
mod optimise;
mod precision;
pub mod schedules;
mod stage;
mod symbol_binding;
mod target;
mod tloop_to_vector;

use rt_passes::PassInfo;
use rt_passes::conversion::cannot_convert as unsupported;

pub use checks::{check_accesses, has_accesses};
pub use precision::Precision;
pub use stage::Stage;
pub use target::{Cpu, Dot, Gpu, Target};

/// No machine addresses more elements, and below this no offset overflows.
const MAX_ELEMENTS: i64 = 1 << 47;

/// The passes of this crate.
pub const PASSES: &[&PassInfo] = &[
    &precision::INFER_PRECISION,
    &graph_to_tloop::PASS,
    &optimise::fuse::PASS,
    &optimise::layout::PASS,
    &optimise::dots::PASS,
    &optimise::dots::ROUND_PRODUCTS,
    &optimise::narrow::PASS,
    &optimise::collapse::PASS,
    &optimise::pad::PASS,
    &optimise::schedule::PASS,
    &optimise::schedule::gpu::PASS,
    &optimise::winograd::PASS,
    &optimise::split::PASS,
    &optimise::pack::PASS,
    &optimise::strips::PASS,
    &tloop_to_vector::PASS,
    &launches::FORM_LAUNCHES,
    &launches::LAUNCHES_TO_LOOPS,
    &checks::PASS,
    &expand::EXPAND_ARITH,
    &expand::EXPAND_MATH,
];
