//! Every lowering pass keeps a program's meaning, on every target.

mod contractions;
mod control;
mod dynamic;
mod harness;
mod layers;
mod movement;
mod quantised;
mod random;
mod reductions;
mod scalars;
