//! Every lowering pass keeps a program's meaning, on every target.

mod contractions;
mod control;
mod dynamic;
mod gpu;
#[path = "../common/guarded.rs"]
mod guarded;
mod harness;
mod layers;
mod movement;
#[path = "../common/opencl.rs"]
mod opencl;
mod quantised;
mod random;
mod reductions;
mod scalars;
mod unusual_data;
