//! Passes and dialects in shared libraries.
//!
//! Rust has no stable ABI, and a library has interners of its own, so nothing of Rust's crosses
//! the boundary. The IR goes as text and weights are lent, through the C interface in
//! `include/rt_plugin.h`. [`export_plugin!`](crate::export_plugin) is one side of it, and
//! [`Plugin::load`] the other.

mod abi;
mod crossing;
#[cfg(feature = "dialect-plugins")]
pub mod dialect;
#[doc(hidden)]
pub mod guest;
mod host;
mod loader;
mod panics;

pub use self::loader::Plugin;

/// The release of rt that this side of the boundary was built from.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// Makes a `cdylib` a plugin that holds these passes. With `at` and an
/// [`ExtensionPoint`](crate::ExtensionPoint), loading it puts the pass in the default pipeline.
///
/// ```
/// # use rt_passes::{CSE as MY_REWRITE, DCE as MY_ANALYSIS};
/// rt_passes::export_plugin!(MY_REWRITE at GraphEnd, MY_ANALYSIS);
/// ```
#[macro_export]
macro_rules! export_plugin {
    ($($($pass:ident)::+ $(at $point:ident)?),+ $(,)?) => {
        /// What rt looks for in a plugin.
        #[unsafe(no_mangle)]
        pub extern "C" fn rt_pass_plugin() -> *const ::std::ffi::c_void {
            const PASSES: &[$crate::plugin::guest::Export] = &[$((
                &$($pass)::+,
                $crate::export_plugin!(@point $($point)?),
            )),+];
            $crate::plugin::guest::describe(PASSES)
        }
    };
    (@point) => { None };
    (@point $point:ident) => { Some($crate::ExtensionPoint::$point) };
}
