//! `--strip-debuginfo`.

use rt_ir::{Location, LocationKind, Module, Op, Result};

use crate::{Pass, PassContext, PassInfo};

pub(crate) const STRIP_DEBUGINFO: PassInfo = PassInfo {
    name: "strip-debuginfo",
    doc: "Makes the location of every op and block argument `unknown`.\n\n\
          Diagnostics still point into the text that was read, but no longer name a model's nodes.",
    options: &[],
    create: |_| Ok(Box::new(StripDebugInfo)),
};

struct StripDebugInfo;

impl Pass for StripDebugInfo {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let unknown = Location::new(LocationKind::Unknown);
        let stripped = |old: Location| old.span().map_or(unknown, |span| unknown.with_span(span));
        for op in module.walk(root) {
            module.set_location(op, stripped(module.location(op)));
            let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
            let arguments: Vec<_> =
                blocks.flat_map(|&block| module.arguments(block)).copied().collect();
            for argument in arguments {
                module.set_value_location(argument, stripped(module.value_location(argument)));
            }
        }
        Ok(())
    }
}
