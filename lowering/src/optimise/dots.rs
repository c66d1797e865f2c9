//! `--form-dots` and `--round-products`.
//!
//! With `a` and `w` as they are stored, and zero points `za` and `zw`, a sum of `K` terms is
//!
//! ```text
//! Σ (a - za)(w - zw)  =  Σ a·w  -  za·Σ w  -  zw·(Σ a - K·za)
//! ```
//!
//! The first sum is all that is left in the loop. The others are small tensors of their own, and
//! those of weights are computed now. Integers wrap, so the two sides are always equal.

mod operand;
mod round;
mod zero;

use rt_dialects::arith::{self, AddI, MulF, MulI, SubI};
use rt_dialects::tloop::{Bound, Reduce, ReduceKind, bounds_of};
use rt_ir::{Builder, Expr, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::DType;

use self::operand::{Copies, Operand};
pub use self::round::ROUND_PRODUCTS;
use super::vector_loop::{self, VectorLoop};
use crate::Cpu;
use crate::nests::fuse::sink::sink_into_producer;
use crate::nests::{Body, Copier, Factor, Loop, NestView, compute, fold_if_constant, nests_in};

pub const PASS: PassInfo = PassInfo {
    name: "form-dots",
    doc: "Gives each quantised product the form that the target's dot-product instruction takes.\n\n\
          Its operands are stored with the signedness and width that the instruction wants, and \
          padded so that no term is conditional. Zero points move out of the sum. The result is \
          exactly the same.",
    options: &[],
    create: |_| Ok(Box::new(FormDots)),
};

struct FormDots;

impl Pass for FormDots {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let target = Cpu::of(module, "`--form-dots`")?;
        rewrite_products(module, root, &target, Form::of(&target), |module, view, sum| {
            let factors = view.factors(module, sum)?;
            let is_byte = |it: &Factor| it.read.element_bytes(module) == 1 && it.is_whole(module);
            if factors.iter().all(is_byte) { Some(factors) } else { None }
        })
    }
}

/// Gives `form` to each nest that has one sum, whose two `factors` are found.
fn rewrite_products(
    module: &mut Module,
    root: Op,
    target: &Cpu,
    form: Form,
    factors: impl for<'v> Fn(&Module, &'v NestView, Op) -> Option<[Factor<'v>; 2]>,
) -> Result<()> {
    let mut copies = Copies::default();
    for op in nests_in(module, root) {
        let Some(view) = NestView::of_unordered(module, op) else { continue };
        let [reduction] = &view.reductions[..] else { continue };
        let Some(factors) = factors(module, &view, reduction.op) else { continue };
        if let Some(product) = Product::plan(module, &view, factors, target, form) {
            product.rewrite(module, &mut copies)?;
        }
    }
    copies.nests(module).into_iter().for_each(|op| sink_into_producer(module, op));
    Ok(())
}

/// What a target multiplies best.
#[derive(Clone, Copy)]
struct Form {
    /// The type of the operand that is the same in all lanes, and of the other.
    types: [DType; 2],
    /// How many products one instruction adds to a lane.
    group: i64,
}

impl Form {
    fn of(target: &Cpu) -> Form {
        match target.dots.first() {
            Some(dot) => Form { types: dot.operands, group: dot.group },
            None => Form { types: [DType::I16, DType::I16], group: 1 },
        }
    }
}

struct Product<'v> {
    view: &'v NestView,
    reduction: Op,
    /// The reduction's loops, of which one has grown to a whole number of groups.
    loops: Vec<Loop>,
    /// The operand that is the same in all lanes, and then the other.
    operands: [Operand<'v>; 2],
}

impl<'v> Product<'v> {
    fn plan(
        module: &Module,
        view: &'v NestView,
        mut factors: [Factor<'v>; 2],
        target: &Cpu,
        form: Form,
    ) -> Option<Product<'v>> {
        let reduction = &view.reductions[0];
        let is_plain = module.attribute(view.op, "schedule").is_none()
            && module.parent_op(reduction.op) == Some(view.op)
            && !view.extents().contains(&Expr::ZERO)
            && reduction.loops.iter().all(|each| each.extent.as_constant() > Some(0));
        let chosen = vector_loop::choose(module, view, &view.writes, target.lanes(4));
        let VectorLoop::Parallel(vector) = chosen.filter(|_| is_plain)? else { return None };
        match factors.map(|factor| factor.read.depends_on(&view.loops[vector])) {
            [false, true] => {}
            [true, false] => factors.reverse(),
            _ => return None,
        }

        let rows = factors[0].read;
        let padded = |each: &Loop| each.extent.ceil_div(form.group) * form.group;
        let axis_of =
            |each: &Loop| rows.indices.iter().position(|&it| each.step_in(it) == Some(1.into()));
        let cost = |each: &&Loop| {
            let percent = 100 * Loop { extent: padded(each), ..**each }.size() / each.size();
            (percent, rows.stride(each) != Some(Expr::ONE))
        };
        let grouped = reduction.loops.iter().filter(|it| axis_of(it).is_some()).min_by_key(cost)?;
        let grow = |each: &Loop| Loop {
            extent: if each == grouped { padded(each) } else { each.extent },
            ..*each
        };
        let loops: Vec<_> = reduction.loops.iter().map(grow).collect();

        let [rows, columns] =
            [0, 1].map(|side| Operand::plan(module, view, factors[side], &loops, form.types[side]));
        let mut operands = [rows?, columns?];
        if form.group > 1 && factors[0].read.stride(grouped) != Some(Expr::ONE) {
            operands[0].move_last(axis_of(grouped)?);
        }
        // A term that is skipped, or new, must come out as zero.
        let block = module.entry_block(module.view::<Reduce>(reduction.op)?.body);
        let mut bounds = bounds_of(module, block);
        if padded(grouped) != grouped.extent {
            bounds.push(Bound { index: grouped.index(), extent: grouped.extent });
        }
        let is_exact =
            bounds.iter().all(|bound| operands.iter().any(|it| it.is_zero_outside(bound)));
        if is_exact {
            Some(Product { view, reduction: reduction.op, loops, operands })
        } else {
            None
        }
    }

    fn rewrite(mut self, module: &mut Module, copies: &mut Copies) -> Result<()> {
        for operand in &mut self.operands {
            operand.store(module, self.view.op, copies)?;
        }
        let [rows, columns] = &self.operands;
        let corrections = [
            rows.has_zero_point().then(|| self.sums(module, columns)).transpose()?,
            columns.has_zero_point().then(|| self.sums(module, rows)).transpose()?,
        ];

        // A bias joins the corrections, which whole rows of a register tile then share.
        let sum = module.result(self.reduction);
        let biased = module.single_use(sum).map(|user| user.op).filter(|&op| {
            module.is::<AddI>(op) && module.parent_block(op) == Some(self.view.block)
        });
        let bias = biased.and_then(|op| module.operands(op).iter().copied().find(|&it| it != sum));
        let last = biased.unwrap_or(self.reduction);
        let ranges = self.view.ranges.clone();

        let mut body = Body::new(Builder::before(module, self.reduction), ranges.clone());
        let dots = self.reduce(&mut body, Copier::default(), |body, copier| {
            let factors = [rows.code(body, copier), columns.code(body, copier)];
            let ty = body.module.ty(factors[0]);
            if ty.is_float() {
                body.apply::<MulF>(&factors, ty)
            } else {
                body.apply::<MulI>(&factors, ty)
            }
        });
        let mut body = Body::new(Builder::before(module, last), ranges);
        let offset = self.correct(&mut body, bias, corrections);
        let total = offset.map_or(dots, |it| body.apply::<AddI>(&[dots, it], Type::int(32)));
        module.replace(last, &[total]);
        if last != self.reduction {
            module.erase(self.reduction);
        }
        Ok(())
    }

    /// `bias`, less what the zero points take from the sum of the stored products.
    fn correct(
        &self,
        body: &mut Body,
        bias: Option<Value>,
        sums: [Option<Value>; 2],
    ) -> Option<Value> {
        let ([rows, columns], ty) = (&self.operands, Type::int(32));
        let mut offset = bias;
        for (side, (own, other)) in [(rows, columns), (columns, rows)].into_iter().enumerate() {
            let Some(sums) = sums[side] else { continue };
            let indices: Vec<_> = self.loops_of(other).iter().map(Loop::index).collect();
            let mut sum = body.read(sums, &indices);
            if side == 1 && rows.has_zero_point() {
                let count = self.loops.iter().map(Loop::size).fold(1, i64::wrapping_mul);
                let count = body.value(arith::Constant::integer(count as i32 as i64, ty));
                let zero = rows.zero_point(body);
                let zeros = body.apply::<MulI>(&[count, zero], ty);
                sum = body.apply::<SubI>(&[sum, zeros], ty);
            }
            let zero = own.zero_point(body);
            let excess = body.apply::<MulI>(&[zero, sum], ty);
            let start = offset.unwrap_or_else(|| body.value(arith::Constant::integer(0, ty)));
            offset = Some(body.apply::<SubI>(&[start, excess], ty));
        }
        offset
    }

    /// A tensor with the sum of the codes of `operand`, for each point of [`Product::loops_of`].
    fn sums(&self, module: &mut Module, operand: &Operand) -> Result<Value> {
        let outer = self.loops_of(operand);
        let shape: Vec<_> = outer.iter().map(|each| each.extent).collect();
        let ty = Type::tensor(shape, DType::I32.into());
        let sums = compute(&mut Builder::before(module, self.view.op), ty, |body, indices| {
            let mut copier = Copier::default();
            copier.map_indices(outer.iter().map(|each| each.variable), indices);
            self.reduce(body, copier, |body, copier| operand.code(body, copier))
        });
        fold_if_constant(module, module.defining_op(sums).expect("a nest makes it"))
    }

    /// The nest's own loops on which `operand` depends.
    fn loops_of(&self, operand: &Operand) -> Vec<Loop> {
        self.view.loops.iter().copied().filter(|each| operand.depends_on(each)).collect()
    }

    fn reduce(
        &self,
        body: &mut Body,
        mut copier: Copier,
        term: impl FnOnce(&mut Body, &Copier) -> Value,
    ) -> Value {
        let extents: Vec<_> = self.loops.iter().map(|each| each.extent).collect();
        body.reduce(ReduceKind::Add, &extents, |body, indices| {
            copier.map_indices(self.loops.iter().map(|each| each.variable), indices);
            term(body, &copier)
        })
    }
}
