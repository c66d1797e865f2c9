//! `--pad-rows`.

use rt_dialects::tloop::Read;
use rt_ir::{Expr, Module, Op, Result, Type};
use rt_passes::{Pass, PassContext, PassInfo};
use rustc_hash::FxHashSet;

use crate::Cpu;
use crate::nests::{Access, NestView, nests_in};

pub const PASS: PassInfo = PassInfo {
    name: "pad-rows",
    doc: "Lengthens the rows of tensors between nests to whole vectors.\n\n\
          Otherwise most rows start within a cache line, and each of their vectors straddles two. \
          Nothing uses the added elements. Short rows stay as they are, and so do those that a \
          loop runs across.",
    options: &[],
    create: |_| Ok(Box::new(PadRows)),
};

/// A tensor may grow by one part in this many.
const GROWTH: i64 = 8;

struct PadRows;

impl Pass for PadRows {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let lanes = Cpu::of(module, "`--pad-rows`")?.lanes(size_of::<f32>() as i64);
        let views = nests_in(module, root).into_iter().filter_map(|op| NestView::of(module, op));
        let views = Vec::from_iter(views);
        let mut by_row = FxHashSet::default();
        for view in &views {
            let accesses = view.accesses().filter(|it| walks_one_row(module, view, it));
            by_row.extend(accesses.map(|access| access.op));
        }
        for view in views {
            let [output] = view.output_arguments[..] else { continue };
            let tensor = module.result(view.op);
            let is_free = module.operands(view.op).is_empty()
                && module.uses(output).all(|it| by_row.contains(&it.op))
                && module
                    .uses(tensor)
                    .all(|it| module.is::<Read>(it.op) && by_row.contains(&it.op));
            if let Some(ty) = padded(module.ty(tensor), lanes).filter(|_| is_free) {
                module.set_type(tensor, ty);
                module.set_type(output, ty);
            }
        }
        Ok(())
    }
}

/// Whether the last index of `access` is a loop over one whole row.
fn walks_one_row(module: &Module, view: &NestView, access: &Access) -> bool {
    let row = access.indices.last().zip(module.ty(access.tensor).shape().and_then(<[_]>::last));
    let mut loops = view.loops.iter().chain(&access.inner_loops);
    loops.any(|each| row == Some((&each.index(), &each.extent)))
}

fn padded(ty: Type, lanes: i64) -> Option<Type> {
    let (row, outer) = ty.shape()?.split_last()?;
    let length = row.as_constant()?;
    let extra = (-length).rem_euclid(lanes);
    let gains = extra > 0 && extra * GROWTH <= length && outer.iter().any(|&it| it != Expr::ONE);
    if gains { Some(Type::tensor([outer, &[*row + extra]].concat(), ty.element())) } else { None }
}
