//! Operators that several formats have and the graph dialect has not, built from graph ops.

pub(crate) mod activation;
pub mod angle;
pub(crate) mod attention;
pub(crate) mod bins;
pub(crate) mod blocks;
pub(crate) mod boxes;
pub(crate) mod codes;
pub mod einsum;
pub(crate) mod filter;
pub mod fourier;
pub(crate) mod image;
pub mod indexing;
pub(crate) mod neighbours;
pub(crate) mod normalize;
pub(crate) mod patches;
pub(crate) mod quantize;
pub(crate) mod random;
pub(crate) mod range;
pub(crate) mod recurrent;
pub(crate) mod resize;
pub(crate) mod sample;
pub(crate) mod select;
pub(crate) mod split;
pub(crate) mod strided_slice;
pub(crate) mod window;
