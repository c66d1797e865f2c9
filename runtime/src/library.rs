//! Standalone libraries: the C that makes compiled code into one, and loading one again.
//!
//! ```no_run
//! use rt_runtime::{Context, Tensor, library};
//!
//! // SAFETY: we compiled this library ourselves.
//! let program = unsafe { library::load("model.so".as_ref()) }?;
//! let mut context = Context::new(std::thread::available_parallelism()?)?;
//! let image = Tensor::from_elements(&[1, 3, 32, 32], &[0.5f32; 3 * 32 * 32]);
//! let scores = context.run(&program, &[image])?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod copy;
#[expect(unsafe_code, reason = "loads machine code, and reads the constants beside it")]
mod load;
mod source;
mod weights;

pub use load::{LoadError, load};
#[doc(hidden)]
pub use source::{Source, Variant};

/// A shared library exports the address of its `rt_description` under this name.
const DESCRIPTION_SYMBOL: &str = "rt_library";
