//! Operators that several formats have and the graph dialect has not, built from graph ops.

pub mod activation;
pub mod angle;
pub mod attention;
pub mod blocks;
pub mod boxes;
pub mod codes;
pub mod einsum;
pub mod filter;
pub mod fourier;
pub mod image;
pub mod indexing;
pub mod neighbours;
pub mod normalize;
pub mod quantize;
pub mod range;
pub mod recurrent;
pub mod resize;
pub mod sample;
pub mod select;
pub mod split;
pub mod strided_slice;
pub mod window;
