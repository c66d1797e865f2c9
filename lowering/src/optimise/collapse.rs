//! `--collapse-loops`.

use rt_dialects::tloop::{Nest, Reduce};
use rt_ir::{Builder, Expr, Module, Op, Result};
use rt_passes::{Pass, PassContext, PassInfo};

use crate::nests::{Body, Copier, Loop, NestView, Verbatim, nests_in, rebuild};

pub const PASS: PassInfo = PassInfo {
    name: "collapse-loops",
    doc: "Makes one loop of several that step through every tensor together.\n\n\
          The height and width of a pointwise convolution become one long loop, whose tiles can \
          span rows. A nest that is ordered or has a schedule is left alone.",
    options: &[],
    create: |_| Ok(Box::new(CollapseLoops)),
};

struct CollapseLoops;

impl Pass for CollapseLoops {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in nests_in(module, root) {
            let is_ordered = module.view::<Nest>(op).is_some_and(|nest| nest.is_ordered(module));
            if module.attribute(op, "schedule").is_none() && !is_ordered {
                let op = collapse_nest(module, op);
                collapse_reductions(module, op);
            }
        }
        Ok(())
    }
}

fn collapse_nest(module: &mut Module, op: Op) -> Op {
    let Some(view) = NestView::of(module, op) else { return op };
    let Some(groups) = Groups::find(&view, &view.loops) else { return op };
    rebuild(module, &view, &groups.extents(), |body, indices, mut copier| {
        groups.split(indices, &mut copier);
        copier.copy(body, view.block, &mut Verbatim);
    })
}

fn collapse_reductions(module: &mut Module, op: Op) {
    let Some(view) = NestView::of(module, op) else { return };
    for reduction in &view.reductions {
        let reduce =
            module.view::<Reduce>(reduction.op).filter(|_| !module.is_erased(reduction.op));
        let (Some(reduce), Some(groups)) = (reduce, Groups::find(&view, &reduction.loops)) else {
            continue;
        };
        let block = module.entry_block(reduce.body);
        let mut body = Body::new(Builder::before(module, reduction.op), view.ranges.clone());
        let collapsed = body.reduce(reduce.kind, &groups.extents(), |body, indices| {
            let mut copier = Copier::default();
            groups.split(indices, &mut copier);
            body.require(&copier.bounds(body.module, block));
            copier.copy(body, block, &mut Verbatim)[0]
        });
        module.replace(reduction.op, &[collapsed]);
    }
}

/// Loops that become one, each group from outermost to innermost.
struct Groups(Vec<Vec<Loop>>);

impl Groups {
    /// `None` if no two of `loops` can merge.
    fn find(view: &NestView, loops: &[Loop]) -> Option<Groups> {
        // An index cannot be split by an extent of zero, and such a nest never runs anyway.
        if loops.iter().any(|each| each.extent == Expr::ZERO) {
            return None;
        }
        let conditions = view.bounds.iter().flat_map(|bound| [bound.index, bound.extent]);
        let offsets = view.accesses().map(|access| access.offset());
        let exprs: Vec<_> = offsets.chain(conditions).chain(view.index_data.clone()).collect();
        let continues = |outer: &Loop, inner: &Loop| {
            exprs.iter().all(|&expr| match (outer.step_in(expr), inner.step_in(expr)) {
                (Some(outer_step), Some(inner_step)) => outer_step == inner_step * inner.extent,
                _ => false,
            })
        };

        let mut groups: Vec<Vec<Loop>> = loops.iter().map(|&each| vec![each]).collect();
        let pairs = |count| (0..count).flat_map(move |a| (0..count).map(move |b| (a, b)));
        while let Some((outer, inner)) = pairs(groups.len())
            .find(|&(a, b)| a != b && continues(&groups[a][groups[a].len() - 1], &groups[b][0]))
        {
            let moved = groups[inner].clone();
            groups[outer].extend(moved);
            groups.remove(inner);
        }
        if groups.len() < loops.len() { Some(Groups(groups)) } else { None }
    }

    fn extents(&self) -> Vec<Expr> {
        self.0.iter().map(|group| group.iter().map(|each| each.extent).product()).collect()
    }

    /// Tells `copier` how each old index follows from the merged `indices`.
    fn split(&self, indices: &[Expr], copier: &mut Copier) {
        for (group, &index) in self.0.iter().zip(indices) {
            let mut rest = index;
            for each in group[1..].iter().rev() {
                copier.map_indices([each.variable], &[rest.modulo(each.extent)]);
                rest = rest.floor_div(each.extent);
            }
            copier.map_indices([group[0].variable], &[rest]);
        }
    }
}
