//! The bridge, in a build that links MLIR.

mod crossing;
#[expect(unsafe_code, reason = "calls code that upstream has compiled")]
mod engine;
mod libraries;
mod pass;
mod prepare;
mod read;

pub use self::engine::compile;
pub use self::pass::{create_pass, run_passes};
pub use self::read::{decode_bytecode, read};

/// Succeeds, since this build has the bridge.
pub fn check_available() -> rt_ir::Result<()> {
    Ok(())
}

/// Whether upstream defines each of the ops that are called `names`.
pub fn defines<'n>(names: impl Iterator<Item = &'n str>) -> Vec<bool> {
    let context = crossing::context();
    let is_defined = |name: &str| {
        let dialect = name.split('.').next().unwrap_or_default();
        context.get_or_load_dialect(dialect);
        context.is_registered_operation(name)
    };
    names.map(is_defined).collect()
}
