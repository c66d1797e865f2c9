//! The bridge, in a build that links MLIR.

mod crossing;
#[expect(unsafe_code, reason = "calls code that upstream has compiled")]
mod engine;
mod pass;
mod prepare;

pub use self::engine::compile;
pub use self::pass::create_pass;

/// Succeeds, since this build has the bridge.
pub fn check_available() -> rt_ir::Result<()> {
    Ok(())
}
