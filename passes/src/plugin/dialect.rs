//! Dialects in shared libraries.
//!
//! The host registers a proxy for each op, type and attribute. A proxy answers every question by
//! sending it to the plugin, with an [excerpt](rt_ir::Module::excerpt) of the module as text. While
//! the plugin reads a custom form, it calls back to the host's parser.
//!
//! The messages are private to a release, so a dialect plugin must be built with the host's.

mod channel;
#[doc(hidden)]
pub mod guest;
mod inference;
mod loader;
mod parsing;
mod printing;
mod proxy;
mod wire;

pub use self::loader::{is_from_plugin, load};

/// Makes a `cdylib` a plugin that holds the dialects, types and attributes which a function
/// registers. The library may also use [`export_plugin!`](crate::export_plugin).
///
/// ```
/// # const DIALECT: rt_ir::Dialect = rt_ir::Dialect { name: "my", doc: "", ops: &[] };
/// fn register(registry: &mut rt_ir::Registry) {
///     registry.register(&DIALECT);
/// }
///
/// rt_passes::export_dialects!(register);
/// ```
#[macro_export]
macro_rules! export_dialects {
    ($register:path) => {
        /// What rt looks for in a plugin of dialects.
        #[unsafe(no_mangle)]
        pub extern "C" fn rt_dialect_plugin() -> *const ::std::ffi::c_void {
            $crate::plugin::dialect::guest::describe($register)
        }
    };
}
