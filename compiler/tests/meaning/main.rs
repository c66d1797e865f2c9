//! Every lowering pass keeps a program's meaning, on every target.

mod contractions;
mod control;
mod convolutions;
mod dynamic;
mod gpu;
mod harness;
mod layers;
mod movement;
mod ordered;
mod quantised;
mod reductions;
mod scalars;
mod transforms;
mod unusual_data;
