//! `--upstream='PIPELINE'`.

use rt_ir::{Diagnostic, Module, Op, Result};
use rt_passes::{Pass, PassContext};

use super::crossing::{Crossing, context, pass_manager};

struct Upstream {
    pipeline: String,
}

/// Reads `pipeline` at once, so that a misspelt pass is reported before any work is done.
pub fn create_pass(pipeline: String) -> Result<Box<dyn Pass>> {
    pass_manager(&context(), &pipeline)?;
    Ok(Box::new(Upstream { pipeline }))
}

impl Pass for Upstream {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        if root != module.root() {
            let error =
                Diagnostic::error("upstream::pipeline", "`upstream` runs on the whole module");
            let name = module.op_name(root);
            return Err(error.with_help(format!(
                "nest inside it instead: --upstream='{name}({})'",
                self.pipeline
            )));
        }
        let diagnostics = run_passes(module, &self.pipeline).unwrap_or_else(|errors| errors);
        diagnostics.into_iter().for_each(|diagnostic| cx.emit(diagnostic));
        Ok(())
    }
}

/// Runs upstream's `pipeline` on `module`, and gives its warnings and remarks.
pub fn run_passes(module: &mut Module, pipeline: &str) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let crossing = Crossing::new(module.clone());
    let theirs =
        crossing.send(pipeline).map_err(|error| vec![error])?.ok_or_else(|| crossing.errors())?;
    *module = crossing.receive(&theirs).map_err(|error| vec![error])?;
    Ok(crossing.diagnostics())
}
