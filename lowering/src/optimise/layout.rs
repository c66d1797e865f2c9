//! `--choose-layout`: making the axis that runs across vector lanes the last one of each tensor.
//!
//! A vector load is only cheap along contiguous elements. Models come as NCHW, but a convolution is
//! best vectorised over its output channels:
//!
//! ```text
//! %a = nest (%c, %h, %w) { %a[%c, %h, %w] = .. }      tensor<16x8x8>
//! %b = nest (%c, %h, %w) { .. %a[%c, %h, %w] .. }
//!
//! %a = nest (%c, %h, %w) { %a[%h, %w, %c] = .. }      tensor<8x8x16>
//! %b = nest (%c, %h, %w) { .. %a[%h, %w, %c] .. }
//! ```
//!
//! A layout is only the order of a tensor's indices, so no copy is inserted: the type and every
//! access are permuted together. That is done only where nests are all that see the tensor, and for
//! all the values that share its buffer. Nests choose in program order, each from the layouts of its
//! inputs, so the first convolution's choice spreads through a network. Only where a layout is fixed,
//! and a large product would suffer from it, are there [`copies`].

mod copies;

use rt_dialects::tloop::{self, Nest, Read, Write};
use rt_ir::{Builder, Expr, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};

use super::vector_loop::{self, VectorLoop};
use crate::nests::{Loop, NestView, nests_in};
use crate::{Gpu, Target};
use rt_dialects::func::Return;

pub const PASS: PassInfo = PassInfo {
    name: "choose-layout",
    doc: "Reorders the axes of each tensor between nests, so that vectors of it are contiguous.\n\n\
          In program order, each nest finds the loop along which its inputs are cheapest to read, \
          and makes that the last axis of its result. A convolution's weights can be repacked, so \
          it picks its output channels, and the nests after it follow: a network becomes \
          channels-last without a copy. A function's arguments and results keep their layout, so a \
          large product that would touch them in scattered places works on a copy.",
    options: &[],
    create: |_| Ok(Box::new(ChooseLayout)),
};

/// A shorter row does not fill a vector.
const MIN_GATHERED_ROW: i64 = 16;

struct ChooseLayout;

impl Pass for ChooseLayout {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let lanes = Target::of(module)?.vector_bytes() / size_of::<f32>() as i64;
        let is_gpu = Gpu::of(module).is_some();
        for op in nests_in(module, root) {
            let Some(view) = NestView::of_unordered(module, op) else { continue };
            let chosen = vector_loop::choose(module, &view, &[], lanes);
            let Some(VectorLoop::Parallel(position)) = chosen else { continue };
            let vector = &view.loops[position];
            if !is_gpu {
                lay_out_operands(module, &view, vector);
            }
            lay_out_results(module, &view, vector, is_gpu);
        }
        Ok(())
    }
}

fn lay_out_operands(module: &mut Module, view: &NestView, vector: &Loop) {
    for read in &view.reads {
        if let Some(axis) = copies::scattered_axis(module, view, read, vector) {
            let copy = copies::copy_operand(module, view, read);
            move_axis_last(module, copy, axis);
        }
    }
}

fn lay_out_results(module: &mut Module, view: &NestView, vector: &Loop, is_gpu: bool) {
    let is_contiguous = |&index: &Expr| vector.step_in(index) == Some(Expr::ONE);
    // An output that has an initial tensor got its layout with that tensor.
    let outputs = module.results(view.op).zip(&view.output_arguments);
    for (result, &output) in outputs.skip(module.operands(view.op).len()) {
        let Some(write) = view.writes.iter().find(|write| write.tensor == output) else { continue };
        let Some(axis) = write.indices.iter().position(is_contiguous) else { continue };
        if is_table_of_rows(module, result) {
            continue;
        }
        let is_returned = module.uses(result).all(|user| module.is::<Return>(user.op));
        if is_returned && !is_gpu && copies::is_scattered(view, write, vector) {
            copies::copy_result(module, view, result);
        }
        move_axis_last(module, result, axis);
    }
}

/// Whether `tensor` is a matrix of long rows that something gathers, and so wants contiguous.
fn is_table_of_rows(module: &Module, tensor: Value) -> bool {
    let Some(&[_, length]) = module.ty(tensor).shape() else { return false };
    let is_data = |index: Expr| {
        let mut values = index.leaves().into_iter().filter_map(tloop::value_of);
        values.any(|value| module.defining_op(value).is_some())
    };
    let mut reads = module.uses(tensor).filter_map(|user| module.view::<Read>(user.op));
    Loop::typical(length) >= MIN_GATHERED_ROW && reads.any(|read| is_data(read.indices()[0]))
}

fn move_axis_last(module: &mut Module, result: Value, axis: usize) {
    let ty = module.ty(result);
    let shape = ty.shape().unwrap_or_default();
    let is_last_already = shape[axis + 1..].iter().all(|&extent| extent == Expr::ONE);
    let Some(aliases) = aliases(module, result).filter(|_| !is_last_already) else { return };
    let reorder =
        |items: &[Expr]| [&items[..axis], &items[axis + 1..], &items[axis..=axis]].concat();
    for tensor in aliases {
        module.set_type(tensor, Type::tensor(reorder(shape), ty.element()));
        for user in module.uses(tensor).map(|user| user.op).collect::<Vec<_>>() {
            let scalar = module.results(user).map(|result| module.ty(result)).collect::<Vec<_>>();
            let mut builder = Builder::before(module, user);
            let new = if let Some(read) = builder.module.view::<Read>(user) {
                builder.build_typed(Read { map: reorder(&read.map), ..read }, &scalar)
            } else if let Some(write) = builder.module.view::<Write>(user) {
                builder.build_typed(Write { map: reorder(&write.map), ..write }, &[])
            } else {
                continue;
            };
            module.replace(user, &module.results(new).collect::<Vec<_>>());
        }
    }
}

/// Every value that must share the layout of a nest's `result`: the output behind it, and the
/// results of nests that start from it. `None` if anything else sees one of them.
fn aliases(module: &Module, result: Value) -> Option<Vec<Value>> {
    let (mut found, mut pending) = (Vec::new(), vec![result]);
    while let Some(result) = pending.pop() {
        let op = module.defining_op(result)?;
        let position = module.results(op).position(|other| other == result)?;
        let nest = module.view::<Nest>(op)?;
        // An ordered nest's loops were written for the layout that its outputs have.
        if nest.is_ordered(module) {
            return None;
        }
        found.extend([result, nest.outputs(module)[position]]);
        for user in module.uses(result).filter(|user| !module.is::<Read>(user.op)) {
            let next = module.results(user.op).nth(user.index);
            pending.push(next.filter(|_| module.is::<Nest>(user.op))?);
        }
    }
    Some(found)
}
