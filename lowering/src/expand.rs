//! Spelling out the ops that no machine has, once for all back ends.
//!
//! rt defines a result for every division and shift, where hardware traps or wraps the count. And a
//! transcendental function must be vector code to be fast. Each back end runs [`for_back_end`] on
//! its own copy of the module, and can then translate what is left one to one. The same rewrites are
//! passes, so that they can be seen, interpreted and verified.

mod functions;
mod integers;
mod lanewise;

use rt_dialects::func;
use rt_ir::{Builder, Diagnostic, Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::DType;

use crate::Gpu;
use crate::launches::{form_launches, launches_to_loops};

pub(crate) const EXPAND_ARITH: PassInfo = PassInfo {
    name: "expand-arith",
    doc: "Rewrites divisions and shifts so that hardware can run them as they are.\n\n\
          Afterwards no divisor is 0, no signed one is -1, and no shift that is used counts past its \
          width. Divisions that round up or down, and `math.ipowi`, become plainer ops. A guard that \
          the operands' ranges make needless is left out. Each back end does this itself.",
    options: &[],
    create: |_| Ok(Box::new(Expand(integers::expand))),
};

pub(crate) const EXPAND_MATH: PassInfo = PassInfo {
    name: "expand-math",
    doc: "Rewrites transcendental functions, powers and remainders of floats as plain arithmetic.\n\n\
          [Code generation](../code-generation.md) gives the errors. Each back end does this itself.",
    options: &[],
    create: |_| Ok(Box::new(Expand(|module, root| functions::expand(module, root, None)))),
};

struct Expand(fn(&mut Module, Op) -> Result<(), Vec<Diagnostic>>);

impl Pass for Expand {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        (self.0)(module, root).err().into_iter().flatten().for_each(|error| cx.emit(error));
        Ok(())
    }
}

/// A back end's own instruction for the last step of `exp`.
#[derive(Clone, Copy)]
pub struct Scaling {
    /// The lanes of the vectors of `f32` that it takes.
    pub lanes: i64,
    /// Builds `x * 2^n` where the mask is set, and 0 elsewhere, from `[x, n, mask]`. `n` holds whole
    /// floats of any size.
    pub build: fn(&mut Builder, [Value; 3]) -> Value,
}

/// Whether `module` is for a GPU, and computes any `f64` in integers. Importers take a detour through
/// `f64` where a format's runtime does, and a model that has none of its own must run on any device.
pub fn emulates_f64(module: &Module) -> bool {
    let Some(gpu) = Gpu::of(module) else { return false };
    let Ok((_, main)) = func::main(module) else { return false };
    let mut ports = main.inputs().iter().chain(main.results());
    !gpu.has_f64 || !ports.any(|ty| ty.dtype() == Some(DType::F64))
}

/// A copy of `module` after `--expand-arith` and `--expand-math`, with launches only if it is for a
/// GPU. It shares the weights.
pub fn for_back_end(module: &Module, scaling: Option<Scaling>) -> Result<Module, Vec<Diagnostic>> {
    let mut expanded = module.clone();
    let convert = if Gpu::of(module).is_some() { form_launches } else { launches_to_loops };
    convert(&mut expanded, module.root()).map_err(|error| vec![error])?;
    in_place(&mut expanded, scaling)?;
    Ok(expanded)
}

/// Runs `--expand-arith` and `--expand-math` on `module`.
pub fn in_place(module: &mut Module, scaling: Option<Scaling>) -> Result<(), Vec<Diagnostic>> {
    integers::expand(module, module.root())?;
    functions::expand(module, module.root(), scaling)
}
