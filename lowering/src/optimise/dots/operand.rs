//! One side of a product, and the copy of it that the instruction reads.

use half::{bf16, f16};
use rt_dialects::arith::{AddI, Constant, ExtF, ExtSI, ExtUI, TruncF, TruncI, XOrI};
use rt_dialects::tloop::{self, Bound, Nest};
use rt_ir::{Block, Builder, Expr, Module, Op, Result, Type, Value};
use rt_runtime::{Blob, DType, Tensor};

use super::zero::Zero;
use crate::nests::{Body, Copier, Factor, Loop, NestView, fold_if_constant, nest};

/// Padding may make a tensor this many times as large, as it does for one channel in a group of 4.
const MAX_GROWTH: i64 = 16;

pub struct Operand<'v> {
    factor: Factor<'v>,
    zero: Zero<'v>,
    /// Whether padding holds the zero point.
    pads_with_zero: bool,
    layout: Layout,
    /// The tensor that the new product reads.
    stored: Value,
}

/// How the copy holds the elements of the original.
#[derive(Clone, PartialEq)]
struct Layout {
    dtype: DType,
    /// For each of the original's axes.
    axes: Vec<Axis>,
    /// The original's axis for each of the copy's.
    order: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq)]
struct Axis {
    original: Expr,
    before: Expr,
    padded: Expr,
}

/// The copies that were made. Products of one tensor share those that need no padding.
#[derive(Default)]
pub struct Copies(Vec<(CopyKey, Value)>);

/// The original, whether it is signed, the block that has the copy, and the copy's layout.
type CopyKey = (Value, bool, Option<Block>, Layout);

impl Copies {
    /// The nests that make them when the model runs.
    pub fn nests(&self, module: &Module) -> Vec<Op> {
        let makers = self.0.iter().filter_map(|&(_, copy)| module.defining_op(copy));
        makers.filter(|&op| module.is::<Nest>(op)).collect()
    }
}

impl<'v> Operand<'v> {
    /// The copy of `factor` in `dtype` that has an element for every point of the sum's `loops`.
    pub fn plan(
        module: &Module,
        view: &'v NestView,
        factor: Factor<'v>,
        loops: &[Loop],
        dtype: DType,
    ) -> Option<Operand<'v>> {
        let (read, zero) = (factor.read, Zero::of(module, view, factor)?);
        let mut ranges = view.ranges.clone();
        for each in loops {
            ranges.insert(each.variable.index() as u32, Expr::ZERO, each.extent - 1);
        }
        let axis = |(&index, &original): (&Expr, &Expr)| {
            let before = (-ranges.least(index)).maximum(0);
            let padded = if ranges.is_never_negative(original - 1 - index) {
                before + original
            } else {
                before + (ranges.greatest(index) + 1).maximum(original)
            };
            let is_size = |it: Expr| {
                it.is_known() && it.leaves().into_iter().all(|leaf| tloop::value_of(leaf).is_none())
            };
            if is_size(before) && is_size(padded) {
                Some(Axis { original, before, padded })
            } else {
                None
            }
        };
        let shape = module.ty(read.tensor).shape()?;
        let axes: Vec<_> = read.indices.iter().zip(shape).map(axis).collect::<Option<_>>()?;
        let growth = |axis: &Axis| {
            Some(axis.padded.as_constant()? as f64 / axis.original.as_constant()? as f64)
        };
        let is_modest = axes.iter().filter_map(growth).product::<f64>() <= MAX_GROWTH as f64;
        let layout = Layout { dtype, order: (0..axes.len()).collect(), axes };
        let pads_with_zero = zero.can_pad(module, factor.is_signed);
        if is_modest {
            Some(Operand { factor, zero, pads_with_zero, layout, stored: read.tensor })
        } else {
            None
        }
    }

    pub fn move_last(&mut self, axis: usize) {
        self.layout.order.retain(|&other| other != axis);
        self.layout.order.push(axis);
    }

    pub fn depends_on(&self, each: &Loop) -> bool {
        self.factor.read.depends_on(each)
    }

    /// Whether this factor is zero wherever `bound` fails.
    pub fn is_zero_outside(&self, bound: &Bound) -> bool {
        let mut axes = self.factor.read.indices.iter().zip(&self.layout.axes);
        self.pads_with_zero
            && axes.any(|(&index, axis)| (index, axis.original) == (bound.index, bound.extent))
    }

    pub fn has_zero_point(&self) -> bool {
        !matches!(self.zero, Zero::Constant(zero) if zero + self.shift() == 0)
    }

    /// The zero point of the stored codes.
    pub fn zero_point(&self, body: &mut Body) -> Value {
        let ty = Type::int(32);
        match (self.zero, self.shift()) {
            (zero, 0) => zero.emit(body),
            (zero, shift) => {
                let operands = [zero.emit(body), body.value(Constant::integer(shift, ty))];
                body.apply::<AddI>(&operands, ty)
            }
        }
    }

    /// The stored code in 32 bits, at the point to which `copier` maps the product's loops.
    pub fn code(&self, body: &mut Body, copier: &Copier) -> Value {
        let Layout { dtype, axes, order } = &self.layout;
        let index = |&axis: &usize| copier.expr(self.factor.read.indices[axis]) + axes[axis].before;
        let element = body.read(self.stored, &order.iter().map(index).collect::<Vec<_>>());
        if dtype.is_float() {
            return body.apply::<ExtF>(&[element], DType::F32.into());
        }
        extend(body, element, dtype.is_signed(), Type::int(32))
    }

    /// Makes the copy before the nest `user`, unless the original or an earlier copy will do.
    pub fn store(&mut self, module: &mut Module, user: Op, copies: &mut Copies) -> Result<()> {
        let Layout { dtype, axes, order } = &self.layout;
        let is_padded = axes.iter().any(|axis| axis.padded != axis.original);
        let has_layout = !is_padded && order.is_sorted();
        let has_type =
            tloop::scalar_type(module.ty(self.stored)) == tloop::scalar_type((*dtype).into());
        if has_layout && has_type && self.shift() == 0 {
            return Ok(());
        }
        let key =
            (self.stored, self.factor.is_signed, module.parent_block(user), self.layout.clone());
        if let Some((_, copy)) = copies.0.iter().find(|(other, _)| *other == key && !is_padded) {
            self.stored = *copy;
            return Ok(());
        }
        // It may become the end of the nest before it, which should not gain a node's name by that.
        let maker = module.defining_op(self.stored).filter(|_| !is_padded).unwrap_or(user);
        let location = module.location(maker);
        let mut builder = Builder { location, ..Builder::before(module, user) };
        let copy = match builder.module.producer::<tloop::Constant>(self.stored) {
            Some(weights) if has_layout && dtype.is_float() => rounded(&mut builder, &weights)?,
            _ => {
                let op = self.copy(&mut builder);
                fold_if_constant(module, op)?
            }
        };
        module.set_value_name(copy, module.value_name(self.stored));
        copies.0.push((key, copy));
        self.stored = copy;
        Ok(())
    }

    fn copy(&self, builder: &mut Builder) -> Op {
        let Layout { dtype, axes, order } = &self.layout;
        let reorder = |items: &[Expr]| order.iter().map(|&axis| items[axis]).collect::<Vec<_>>();
        let extents: Vec<_> = axes.iter().map(|axis| axis.padded).collect();
        let ty = Type::tensor(reorder(&extents), (*dtype).into());
        nest(builder, &extents, &[ty.into()], |body, indices, outputs| {
            let bound = |(&index, axis): (&Expr, &Axis)| Bound {
                index: index - axis.before,
                extent: axis.original,
            };
            let bounds: Vec<_> = indices.iter().zip(axes).map(bound).collect();
            let source: Vec<_> = bounds.iter().map(|bound| bound.index).collect();
            let code = if axes.iter().all(|axis| axis.padded == axis.original) {
                body.read(self.stored, &source)
            } else {
                let padding = self.padding(body);
                body.guard(&bounds, &[padding], |body| vec![body.read(self.stored, &source)])[0]
            };
            let code = self.convert(body, code);
            body.write(code, outputs[0], &reorder(indices));
        })
    }

    fn padding(&self, body: &mut Body) -> Value {
        let element = body.module.ty(self.stored).element();
        if element.is_float() {
            return body.value(Constant::float(0.0, element));
        }
        let zero = if self.pads_with_zero { self.zero } else { Zero::Constant(0) };
        let zero = zero.emit(body);
        body.apply::<TruncI>(&[zero], Type::int(8))
    }

    fn convert(&self, body: &mut Body, code: Value) -> Value {
        if self.layout.dtype.is_float() {
            return match body.module.ty(code).dtype() {
                Some(DType::BF16) => code,
                Some(DType::F32) => body.apply::<TruncF>(&[code], DType::BF16.into()),
                _ => {
                    let wide = body.apply::<ExtF>(&[code], DType::F32.into());
                    body.apply::<TruncF>(&[wide], DType::BF16.into())
                }
            };
        }
        if self.layout.dtype.size() > 1 {
            return extend(body, code, self.factor.is_signed, Type::int(16));
        }
        if self.shift() == 0 {
            return code;
        }
        let top_bit = body.value(Constant::integer(i8::MIN.into(), Type::int(8)));
        body.apply::<XOrI>(&[code, top_bit], Type::int(8))
    }

    /// How much more a stored code is than the original.
    fn shift(&self) -> i64 {
        match (self.factor.is_signed, self.layout.dtype) {
            (true, DType::U8) => 128,
            (false, DType::I8) => -128,
            _ => 0,
        }
    }
}

/// `weights` of `f32` or `f16` in `bf16`. There are too many to leave that to the interpreter.
fn rounded(builder: &mut Builder, weights: &tloop::Constant) -> Result<Value> {
    let wide = builder.module.tensor(weights.value)?;
    let (size, source) = (wide.dtype().size(), wide.data().clone());
    let data = Blob::of_rows(wide.element_count(), 2, move |first, halves| {
        for (half, bytes) in
            halves.as_chunks_mut().0.iter_mut().zip(source[first * size..].chunks(size))
        {
            let number = match *bytes {
                [low, high] => f16::from_le_bytes([low, high]).to_f32(),
                _ => f32::from_le_bytes(bytes.try_into().expect("it is an f32")),
            };
            *half = bf16::from_f32(number).to_le_bytes();
        }
    });
    let narrow = Tensor::new(DType::BF16, wide.shape().to_vec(), data).expect("it has the shape");
    let value = builder.module.tensor_attribute("rounded", &narrow);
    Ok(builder.value(tloop::Constant { value }))
}

fn extend(body: &mut Body, value: Value, is_signed: bool, ty: Type) -> Value {
    if is_signed { body.apply::<ExtSI>(&[value], ty) } else { body.apply::<ExtUI>(&[value], ty) }
}
