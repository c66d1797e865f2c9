//! `--loop-invariant-code-motion`, for any op that implements [`LoopLike`].

use rt_ir::analysis::{Effects, IntRanges};
use rt_ir::interfaces::{Counter, LoopLike};
use rt_ir::{Module, Op, Place, Result, Traits};

use crate::{Pass, PassContext, PassInfo};

pub(crate) const LICM: PassInfo = PassInfo {
    name: "loop-invariant-code-motion",
    doc: "Moves ops that give the same in every iteration out of their loops.\n\n\
          A pure op moves if it is safe to run even when the loop does not. A load moves if the loop \
          is sure to run, and does nothing that could change that memory or end the run.",
    options: &[],
    create: |_| Ok(Box::new(Licm)),
};

struct Licm;

impl Pass for Licm {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        // Moving an op out of a loop changes no range, and only takes reads away from that loop.
        let effects = cx.analysis::<Effects>(module, root);
        let ranges = cx.analysis::<IntRanges>(module, root);
        // Inner loops come first, so that an op can leave several.
        for &op in module.walk(root)[1..].iter().rev() {
            let Some(repeated) = module.interface::<dyn LoopLike>(op) else { continue };
            if module.has_traits(op, Traits::ISOLATED) {
                continue;
            }
            let counters = repeated.counters(module);
            let is_sure_to_run = !counters.is_empty()
                && counters.iter().all(|it| has_iterations(module, &ranges, it));
            let count = hoist(module, op, &effects, is_sure_to_run);
            cx.count("ops hoisted", count);
        }
        cx.preserve(module, root, ranges);
        Ok(())
    }
}

fn has_iterations(module: &Module, ranges: &IntRanges, counter: &Counter) -> bool {
    match (ranges.of(module, counter.lower), ranges.of(module, counter.upper)) {
        (Some(lower), Some(upper)) => lower.max < upper.min,
        _ => false,
    }
}

/// Moves the invariant ops of `repeated` before it, and gives their number.
fn hoist(module: &mut Module, repeated: Op, effects: &Effects, is_sure_to_run: bool) -> usize {
    let first_block = module.inner_blocks(repeated).next();
    let body: Vec<Op> = module.inner_blocks(repeated).flat_map(|block| module.ops(block)).collect();
    let mut count = 0;
    for op in body {
        let used = effects.of(op);
        let is_steady_load = is_sure_to_run
            && module.parent_block(op) == first_block
            && module.regions(op).is_empty()
            && used.only_reads()
            && !used.reads.iter().any(|&memory| effects.of(repeated).may_write_to(module, memory));
        if module.has_traits(op, Traits::TERMINATOR)
            || !(is_steady_load || module.is_speculatable(op))
        {
            continue;
        }
        if !module.captured_values(&[op]).iter().any(|&it| module.is_defined_inside(it, repeated)) {
            module.insert(op, Place::Before(repeated));
            count += 1;
        }
    }
    count
}
