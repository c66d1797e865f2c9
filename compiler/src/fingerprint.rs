//! Telling whether the IR has changed.

use std::hash::{DefaultHasher, Hash, Hasher};

use rt_ir::{Module, Op};
use rt_parser::PrintOptions;

/// A number that changes when `op` or anything in it does.
///
/// A weight is never changed in place, so its address stands for its bytes.
pub fn fingerprint(module: &Module, op: Op) -> u64 {
    let mut options = PrintOptions::default().without_weights();
    (options.generic, options.debug_info) = (true, true);
    let mut hasher = DefaultHasher::new();
    rt_parser::print_op(module, op, &options).hash(&mut hasher);
    for (name, _) in module.used_weights() {
        module.weight(name).map(|blob| blob.as_ptr()).hash(&mut hasher);
    }
    hasher.finish()
}
