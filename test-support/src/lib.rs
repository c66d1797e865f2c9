//! What rt's own tests are built on, for the tests of your dialects, passes and back ends.
//!
//! - [`random`] grows valid graphs, with ops of your own if you like, and checks that each means the
//!   same at every stage and when it is compiled.
//! - [`assert_close`] and [`assert_within`] compare results.
//! - [`compile`] gives code whose buffers lie against guard pages.
//!
//! These functions panic where they find a fault, as assertions do.

mod compare;
mod compile;
#[expect(unsafe_code, reason = "is a host for compiled code")]
mod guarded;
pub mod random;

pub use self::compare::{assert_close, assert_within};
pub use self::compile::{compile, interpret, parse, reread, toolkit};
