//! How each of our types is one LLVM value.
//!
//! `index` is `i64`, and a vector of rows is flat. A memref is its address, or with dynamic extents a struct of its address and
//! those. `bf16` is `i16`, and is widened to compute, because LLVM's own `bfloat` would call
//! library functions that many systems lack.

use inkwell::FloatPredicate;
use inkwell::values::InstructionOpcode::{
    Add, And, BitCast, FPExt, FPTrunc, LShr, Or, Shl, Trunc, ZExt,
};
use inkwell::values::PointerValue;
use rt_ir::{Expr, FloatKind, Type, TypeKind};

use super::emitter::{Emitter, Ty, Val, built, element, int, shaped_like, with_lanes};

impl<'c> Emitter<'c> {
    /// `ty` has passed the legality check.
    pub(super) fn ty(&self, ty: Type) -> Ty<'c> {
        let context = self.context;
        match ty.kind() {
            TypeKind::Float(FloatKind::F16) => context.f16_type().into(),
            TypeKind::Float(FloatKind::F32) => context.f32_type().into(),
            TypeKind::Float(FloatKind::F64) => context.f64_type().into(),
            TypeKind::Vector { shape, element } => {
                let lanes = shape.iter().copied().product::<Expr>().as_constant();
                with_lanes(self.ty(*element), lanes.map(|lanes| lanes as u32))
            }
            TypeKind::MemRef { shape, .. } => {
                let mut fields = vec![self.ptr()];
                fields.extend(shape.iter().filter(|dim| !dim.is_known()).map(|_| self.i64()));
                if fields.len() == 1 {
                    self.ptr()
                } else {
                    context.struct_type(&fields, false).into()
                }
            }
            _ => self.integer(ty.bit_width().expect("the type is legal")),
        }
    }

    pub(super) fn integer(&self, width: u32) -> Ty<'c> {
        let ty =
            width.try_into().ok().and_then(|width| self.context.custom_width_int_type(width).ok());
        ty.expect("the width is legal").into()
    }

    /// The memref of type `ty` at `data`, with one of `sizes` for each `?`.
    pub(super) fn memref(&self, ty: Type, data: PointerValue<'c>, sizes: &[Val<'c>]) -> Val<'c> {
        match self.ty(ty) {
            Ty::StructType(_) => self.aggregate(&[&[data.into()], sizes].concat()),
            _ => data.into(),
        }
    }

    pub(super) fn data(&self, memref: Val<'c>) -> PointerValue<'c> {
        if memref.is_struct_value() { self.field(memref, 0) } else { memref }.into_pointer_value()
    }

    /// Every extent of `memref`, whose type is `ty`.
    pub(super) fn extents(&self, ty: Type, memref: Val<'c>) -> Vec<Val<'c>> {
        let mut field = 0;
        let each = ty.shape().unwrap_or_default().iter().map(|dim| match dim.as_constant() {
            Some(extent) => self.index(extent),
            None => {
                field += 1;
                self.field(memref, field)
            }
        });
        each.collect()
    }

    pub(super) fn aggregate(&self, fields: &[Val<'c>]) -> Val<'c> {
        let types: Vec<_> = fields.iter().map(Val::get_type).collect();
        let empty = self.context.struct_type(&types, false).get_poison();
        let filled = (0..).zip(fields).fold(empty, |partial, (position, &field)| {
            built(self.builder.build_insert_value(partial, field, position, "")).into_struct_value()
        });
        filled.into()
    }

    pub(super) fn field(&self, aggregate: Val<'c>, position: u32) -> Val<'c> {
        built(self.builder.build_extract_value(aggregate.into_struct_value(), position, ""))
    }

    /// A float as `f32` if it is narrower, and otherwise as it is.
    pub(super) fn widen(&self, value: Val<'c>) -> Val<'c> {
        let (floats, words) =
            (shaped_like(value, self.context.f32_type()), shaped_like(value, self.i32()));
        match element(value.get_type()) {
            Ty::IntType(_) => self.cast(
                BitCast,
                self.binary(Shl, self.cast(ZExt, value, words), int(words, 16)),
                floats,
            ),
            Ty::FloatType(half) if half == self.context.f16_type() => {
                self.cast(FPExt, value, floats)
            }
            _ => value,
        }
    }

    /// An `f32` or `f64` rounded to the float type `to`, which is no wider.
    pub(super) fn narrow(&self, value: Val<'c>, to: Ty<'c>) -> Val<'c> {
        if element(to).is_float_type() {
            return self.cast(FPTrunc, value, to);
        }
        let value = self.cast(FPTrunc, value, shaped_like(value, self.context.f32_type()));
        let words = shaped_like(value, self.i32());
        let bits = self.cast(BitCast, value, words);
        // Adding just under half of the last place, and one more if that is odd, sends a tie to even.
        let odd = self.binary(And, self.binary(LShr, bits, int(words, 16)), int(words, 1));
        let rounded = self.binary(Add, bits, self.binary(Add, odd, int(words, 0x7fff)));
        // That carry could turn a NaN into a number.
        let quiet = self.binary(Or, bits, int(words, 1 << 22));
        let bits =
            self.select(self.compare_floats(FloatPredicate::UNO, value, value), quiet, rounded);
        self.cast(Trunc, self.binary(LShr, bits, int(words, 16)), to)
    }
}

/// The bytes that one element of `ty` takes.
pub(super) fn element_bytes(ty: Type) -> u32 {
    ty.element().storage_bytes().expect("the type is legal") as u32
}
