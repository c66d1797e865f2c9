//! `--emit=opencl`.

use rt_ir::{Diagnostic, Module};
use rt_lowering::{Gpu, Stage, Target};

use crate::output::Output;
use crate::session::{Outcome, Session};

/// Makes `opencl` the target, unless the flags or the module name one.
pub fn aim_at_gpu(session: &mut Session, module: &mut Module) -> Outcome {
    if module.attribute(module.root(), "rt.target").is_none() {
        session.check(Target::named("opencl"))?.record(module);
    }
    let target = session.check(Target::of(module))?;
    Gpu::of(module).map(drop).ok_or_else(|| {
        let message = format!("--emit=opencl needs a GPU as the target, not `{}`", target.name);
        session
            .refuse([Diagnostic::error("target::kind", message).with_help("use --target opencl")])
    })
}

pub fn write(session: &mut Session, mut module: Module, output: &mut Output) -> Outcome {
    session.lower(&mut module, Stage::Vector)?;
    let text = session.timed("OpenCL", |_| rt_opencl::print(&module));
    session.check(text.and_then(|text| output.write(|out| out.write_all(text.as_bytes()))))
}
