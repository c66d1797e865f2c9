//! Passes from `tloop` to `tloop`. Fusion, layout and collapsing decide what the loops are;
//! scheduling and packing decide how a CPU runs them.

pub mod collapse;
pub mod dots;
pub mod fuse;
pub mod layout;
pub mod narrow;
pub mod pack;
pub mod pad;
pub mod schedule;
pub mod split;
pub mod strips;
mod vector_loop;
pub mod winograd;
