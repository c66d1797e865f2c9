//! Finding the codes behind a tensor of floats.

use rt_dialects::graph::{Binary, BinaryKind, Cast, Gather, MaxPool, Reshape, Slice, Transpose};
use rt_ir::{Builder, Expr, Module, Op, Type, Value};
use rt_runtime::DType;

use crate::subgraph::{binary, commuted, integers};
use rt_dialects::graph::known::{have_same_shape, numbers, reshaped};

/// The most ops that may move elements between a dequantisation and its use.
const MAX_MOVES: usize = 6;

/// `(codes - zero_point) * scale` in `f32`, whose elements may then be moved about.
pub struct Dequantized {
    pub codes: Value,
    pub dtype: DType,
    /// An `i32`; absent if it is zero.
    pub zero_point: Option<Parameter>,
    pub scale: Parameter,
    /// From the last to the first.
    moves: Vec<Op>,
}

/// A scale or a zero point.
#[derive(Clone, Copy)]
pub struct Parameter {
    pub value: Value,
    pub varies: Varies,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Varies {
    Never,
    /// Along the one axis that has this many after it.
    Along(usize),
    /// In blocks, or in a way that was lost when the elements moved.
    Otherwise,
}

impl Dequantized {
    pub fn of(module: &Module, mut value: Value) -> Option<Dequantized> {
        let mut moves = Vec::new();
        while let Some(op) = module.defining_op(value).filter(|&op| is_move(module, op)) {
            moves.push(op);
            value = module.operands(op).first().copied().filter(|_| moves.len() <= MAX_MOVES)?;
        }
        let (centered, scale) = commuted(module, BinaryKind::Mul, value, |floats, scale| {
            let Cast { input, to } = module.producer(floats)?;
            let is_integer =
                module.ty(input).dtype().is_some_and(|it| !it.is_float() && it != DType::Bool);
            if is_integer && to.dtype()? == DType::F32 { Some((input, scale)) } else { None }
        })?;
        let is_wide = module.ty(centered).dtype()? == DType::I32;
        let (widened, zero_point) = match binary(module, BinaryKind::Sub, centered) {
            Some((codes, zero_point)) if is_wide => (codes, Some(zero_point)),
            _ => (centered, None),
        };
        let codes = narrow_source(module, widened).filter(|_| is_wide).unwrap_or(widened);
        if !have_same_shape(module, codes, value) {
            return None;
        }
        let is_zero =
            |value| numbers(module, value).is_some_and(|all| all.iter().all(|&it| it == 0.0));
        let parameter = |value| Parameter::after(module, value, &moves);
        let zero_point = zero_point.filter(|&value| !is_zero(value)).map(parameter);
        let (dtype, scale) = (module.ty(codes).dtype()?, parameter(scale));
        Some(Dequantized { codes, dtype, zero_point, scale, moves })
    }

    pub fn is_moved(&self) -> bool {
        !self.moves.is_empty()
    }

    /// Whether the codes, moved in the same way, stand for the moved floats.
    pub fn can_move_codes(&self, module: &Module) -> bool {
        let keeps_order =
            || numbers(module, self.scale.value).is_some_and(|all| all.iter().all(|&it| it > 0.0));
        // A window that lies wholly in the padding gives minus infinity, for which there is no code.
        let always_reads = |pool: MaxPool| {
            let mut pads = pool.pads.iter().zip(pool.kernel.iter().cycle());
            pads.all(|(pad, taps)| pad < taps)
        };
        let mut pools = self.moves.iter().filter_map(|&op| module.view::<MaxPool>(op));
        pools.all(|pool| always_reads(pool) && keeps_order())
    }

    /// The greatest magnitude of a code less its zero point, if the codes have 8 bits.
    pub fn reach(&self, module: &Module) -> Option<f64> {
        let (least, greatest) = code_range(self.dtype)?;
        let Some(zero_point) = self.zero_point else { return Some(greatest.max(-least)) };
        let zero_points = numbers(module, zero_point.value).or_else(|| {
            let source = narrow_source(module, zero_point.value)?;
            code_range(module.ty(source).dtype()?).map(|range| <[f64; 2]>::from(range).to_vec())
        })?;
        Some(zero_points.iter().map(|zero| (greatest - zero).max(zero - least)).fold(0.0, f64::max))
    }

    pub fn moved_codes(&self, b: &mut Builder) -> Value {
        self.moves.iter().rev().fold(self.codes, |input, &op| {
            let mut state = b.module.state(op);
            state.operands[0] = input;
            state.result_types[0] = with_element(state.result_types[0], self.dtype);
            let moved = b.create(state);
            b.module.result(moved)
        })
    }

    /// The moved codes less their zero point, as `i32`.
    pub fn centered(&self, b: &mut Builder) -> Value {
        let input = self.moved_codes(b);
        let lhs = b.value(Cast { input, to: DType::I32.into() });
        self.zero_point.map_or(lhs, |zero_point| {
            let rhs = zero_point.build(b);
            b.value_typed(Binary { kind: BinaryKind::Sub, lhs, rhs }, b.module.ty(lhs))
        })
    }
}

impl Parameter {
    /// `value`, which broadcasts to the codes, as it varies once they have been through `moves`.
    fn after(module: &Module, value: Value, moves: &[Op]) -> Parameter {
        let varies = module.ty(value).shape().map_or(Varies::Otherwise, |shape| {
            let mut axes =
                shape.iter().rev().enumerate().filter(|(_, extent)| **extent != Expr::ONE);
            match (axes.next(), axes.next()) {
                (None, _) => Varies::Never,
                (Some((after, _)), None) => Varies::Along(after),
                _ => Varies::Otherwise,
            }
        });
        let moved = |varies, &op: &Op| {
            let Varies::Along(after) = varies else { return Some(varies) };
            let last = module.ty(module.result(op)).shape()?.len().checked_sub(1)?;
            let perm = module.view::<Transpose>(op)?.permutation(last + 1)?;
            perm.iter().rev().position(|&from| from + after == last).map(Varies::Along)
        };
        Parameter {
            value,
            varies: moves.iter().rev().try_fold(varies, moved).unwrap_or(Varies::Otherwise),
        }
    }

    /// Its numbers, shaped to broadcast along the axis that `varies` names.
    pub fn build(self, b: &mut Builder) -> Value {
        let extents = match self.varies {
            Varies::Never => Vec::new(),
            Varies::Along(after) => [vec![-1], vec![1; after]].concat(),
            Varies::Otherwise => unreachable!("such a product stays in floats"),
        };
        let shape = integers(b, &extents);
        b.value(Reshape { input: self.value, shape, copy_zeros: false })
    }
}

/// The least and the greatest code of an 8-bit type.
pub fn code_range(dtype: DType) -> Option<(f64, f64)> {
    match dtype {
        DType::I8 => Some((i8::MIN.into(), i8::MAX.into())),
        DType::U8 => Some((u8::MIN.into(), u8::MAX.into())),
        _ => None,
    }
}

pub fn with_element(ty: Type, dtype: DType) -> Type {
    ty.shape()
        .map_or(Type::unranked_tensor(dtype.into()), |shape| Type::tensor(shape, dtype.into()))
}

/// The 8-bit integers that `value` is a cast of.
fn narrow_source(module: &Module, value: Value) -> Option<Value> {
    let input = module.producer::<Cast>(value)?.input;
    code_range(module.ty(input).dtype()?).map(|_| input)
}

/// Whether each element of the result is one of the first operand's.
fn is_move(module: &Module, op: Op) -> bool {
    module.is::<Transpose>(op)
        || module.is::<Slice>(op)
        || module.is::<Gather>(op)
        || module.is::<MaxPool>(op)
        || reshaped(module, op).is_some()
}
