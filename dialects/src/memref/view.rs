//! Other views of the same memory, and their extents.

use rt_ir::definition::Folded;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::interfaces::{Canonicalize, Speculate, ViewLike};
use rt_ir::{Attribute, Definition, Expr, Module, Op, Result, Type, Value, define_op};

use super::{Alloc, Alloca, extents, verify_compatible, verify_sizes};
use crate::arith::Constant;
use crate::fields::IntArray;
use crate::support::lanewise::scalar;
use crate::support::rules::Rules;

define_op! {
    /// Part of a buffer of bytes, seen with any shape and element type.
    ///
    /// ```mlir
    /// func.func @example(%arena: memref<4096xi8>, %offset: index, %count: index) {
    ///   %floats = memref.view %arena[%offset][%count] : memref<4096xi8> to memref<?xf32>
    ///   return
    /// }
    /// ```
    pub struct View = "memref.view" [PURE] {
        operands {
            /// A one-dimensional memref of `i8`.
            source: Value,
            /// How many bytes to skip.
            byte_shift: Value where INDEX,
            /// One `index` for each `?` of the result.
            sizes: Vec<Value> where INDEX,
        }
        results {
            /// The view.
            result: Value,
        }
        format "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict `:` type($source) `to` \
                type($result)";
        interfaces { Canonicalize, ViewLike }
    }
}

impl Definition for View {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let source = rules.ty(self.source);
        if rules.memref(source)?.len() != 1 || source.element() != Type::int(8) {
            return Err(rules.wrong_type("a one-dimensional memref of i8", source));
        }
        verify_sizes(rules, &self.sizes)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let shape = extents(frame, module.ty(module.result(frame.op())), &self.sizes)?;
        finish_view(frame, self.source, frame.scalar(self.byte_shift)? as usize, &shape)
    }
}

impl ViewLike for View {
    fn viewed(&self) -> Value {
        self.source
    }
}

define_op! {
    /// The same elements with another shape. In our subset the offset is 0 and the strides are
    /// row-major.
    ///
    /// ```mlir
    /// func.func @example(%image: memref<3x8xf32>) {
    ///   %flat = memref.reinterpret_cast %image to offset: [0], sizes: [24], strides: [1]
    ///       : memref<3x8xf32> to memref<24xf32>
    ///   return
    /// }
    /// ```
    pub struct ReinterpretCast = "memref.reinterpret_cast" [PURE] {
        operands {
            /// The memory.
            source: Value,
            /// The offset, if it is not static.
            offsets: Vec<Value> where INDEX,
            /// The sizes that are not static.
            sizes: Vec<Value> where INDEX,
            /// The strides that are not static.
            strides: Vec<Value> where INDEX,
        }
        attributes {
            /// The offset.
            static_offsets: IntArray,
            /// The extent of each axis.
            static_sizes: IntArray,
            /// The distance in elements between neighbours along each axis.
            static_strides: IntArray,
        }
        results {
            /// The view.
            result: Value,
        }
        format "$source `to` `offset` `` `:` mixed($offsets, $static_offsets) `,` `sizes` `` `:` \
                mixed($sizes, $static_sizes) `,` `strides` `` `:` mixed($strides, $static_strides) \
                attr-dict `:` type($source) `to` type($result)";
        interfaces { ViewLike }
    }
}

impl ReinterpretCast {
    /// `source` as the memref `ty`, with one of `sizes` for each `?` in its shape, and one of
    /// `strides` for each axis before its last `?`. Build it with `Builder::value_typed`.
    pub fn new(source: Value, ty: Type, sizes: Vec<Value>, strides: Vec<Value>) -> ReinterpretCast {
        let shape = ty.shape().unwrap_or_default();
        let entries = |dims: &[Expr]| {
            IntArray(
                dims.iter().map(|dim| dim.as_constant().unwrap_or(IntArray::DYNAMIC)).collect(),
            )
        };
        ReinterpretCast {
            source,
            offsets: Vec::new(),
            sizes,
            strides,
            static_offsets: IntArray(vec![0]),
            static_sizes: entries(shape),
            static_strides: entries(&row_major_strides(shape)),
        }
    }

    fn lists(&self) -> [(&'static str, &[Value], &IntArray); 3] {
        [
            ("offset", &self.offsets, &self.static_offsets),
            ("sizes", &self.sizes, &self.static_sizes),
            ("strides", &self.strides, &self.static_strides),
        ]
    }
}

fn row_major_strides(shape: &[Expr]) -> Vec<Expr> {
    (1..=shape.len())
        .map(|next| shape[next..].iter().fold(Expr::ONE, |stride, &dim| stride * dim))
        .collect()
}

impl Definition for ReinterpretCast {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let (source, ty) = (rules.ty(self.source), rules.result()?);
        rules.memref(source)?;
        let shape = rules.memref(ty)?;
        rules.require(source.element() == ty.element(), || {
            format!("cannot change the elements of {source} to those of {ty}")
        })?;
        let implied = [&[Expr::ZERO][..], shape, &row_major_strides(shape)];
        for ((role, values, entries), implied) in self.lists().into_iter().zip(implied) {
            rules.indices(
                role,
                values,
                entries.0.iter().filter(|&&entry| entry == IntArray::DYNAMIC).count(),
            )?;
            let agrees =
                |(&entry, dim): (&i64, &Expr)| dim.as_constant().is_none_or(|dim| dim == entry);
            let holds =
                entries.0.len() == implied.len() && entries.0.iter().zip(implied).all(agrees);
            rules.require(holds, || format!("needs the {role} of {ty}"))?;
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let resolve = |values: &[Value], entries: &IntArray| {
            let mut values = values.iter();
            let each = entries.0.iter().map(|&entry| match entry {
                IntArray::DYNAMIC => {
                    frame.scalar(*values.next().expect("the verifier counted them"))
                }
                _ => Ok(entry as u64),
            });
            each.map(|entry| Ok(entry? as usize)).collect::<Result<Vec<_>>>()
        };
        let (shape, strides) = (
            resolve(&self.sizes, &self.static_sizes)?,
            resolve(&self.strides, &self.static_strides)?,
        );
        let stride_of =
            |axis: usize| shape[axis + 1..].iter().copied().try_fold(1, usize::checked_mul);
        if strides.iter().enumerate().any(|(axis, &stride)| stride_of(axis) != Some(stride)) {
            return Err(frame
                .error(format!("the strides {strides:?} are not those of the shape {shape:?}")));
        }
        finish_view(frame, self.source, 0, &shape)
    }
}

impl ViewLike for ReinterpretCast {
    fn viewed(&self) -> Value {
        self.source
    }
}

define_op! {
    /// The same memref, with more or fewer of its extents in the type.
    pub struct Cast = "memref.cast" [PURE] {
        operands {
            /// The memref.
            source: Value,
        }
        results {
            /// The same memory.
            result: Value,
        }
        format "$source attr-dict `:` type($source) `to` type($result)";
        interfaces { ViewLike }
    }
}

impl Definition for Cast {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        verify_compatible(rules, rules.ty(self.source), rules.result()?)
    }

    fn fold(&self, module: &Module, op: Op) -> Option<Folded> {
        if module.ty(self.source) == module.ty(module.result(op)) {
            Some(Folded::Value(self.source))
        } else {
            None
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, buffer) = (frame.module(), frame.buffer(self.source)?.clone());
        let ty = module.ty(module.result(frame.op()));
        let mut axes = ty.shape().unwrap_or_default().iter().zip(buffer.shape());
        if axes.any(|(dim, &extent)| dim.as_constant().is_some_and(|dim| dim != extent as i64)) {
            return Err(
                frame.error(format!("a memref of shape {:?} is not a {ty}", buffer.shape()))
            );
        }
        frame.finish(Datum::Buffer(buffer))
    }
}

impl ViewLike for Cast {
    fn viewed(&self) -> Value {
        self.source
    }
}

fn finish_view(frame: &mut Frame, source: Value, offset: usize, shape: &[usize]) -> Result<Flow> {
    let element = scalar(frame, frame.module().result(frame.op()))?;
    let view = frame
        .buffer(source)?
        .view(offset, shape, element.size())
        .map_err(|why| frame.error(why))?;
    frame.finish(Datum::Buffer(view))
}

define_op! {
    /// The extent of one axis of a memref.
    pub struct Dim = "memref.dim" [PURE] {
        operands {
            /// The memref.
            source: Value,
            /// The axis, as an `index`.
            axis: Value where INDEX,
        }
        results {
            /// The extent.
            result: Value where INDEX,
        }
        format "attr-dict $source `,` $axis `:` type($source)";
        interfaces { Canonicalize, Speculate }
    }
}

impl Definition for Dim {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        Rules::of(module, op).memref(module.ty(self.source)).map(drop)
    }

    fn fold(&self, module: &Module, _: Op) -> Option<Folded> {
        let axis = usize::try_from(Constant::integer_of(module, self.axis)?).ok()?;
        let shape = module.ty(self.source).shape()?;
        if let Some(extent) = shape.get(axis)?.as_constant() {
            return Some(Folded::Constant(Attribute::integer(extent, Type::index())));
        }
        let sizes = (module.producer::<Alloc>(self.source).map(|op| op.sizes))
            .or_else(|| module.producer::<Alloca>(self.source).map(|op| op.sizes))
            .or_else(|| module.producer::<View>(self.source).map(|op| op.sizes))?;
        sizes
            .get(shape[..axis].iter().filter(|dim| !dim.is_known()).count())
            .copied()
            .map(Folded::Value)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let axis = frame.scalar(self.axis)?;
        let extent = frame.buffer(self.source)?.shape().get(axis as usize).copied();
        let extent = extent
            .ok_or_else(|| frame.error(format!("this memref has no axis {}", axis as i64)))?;
        frame.finish(Datum::Lanes(Lanes::from_elem(extent as u64, 1)))
    }
}

impl Speculate for Dim {
    fn is_speculatable(&self, module: &Module) -> bool {
        let rank = module.ty(self.source).shape().map_or(0, <[_]>::len) as i64;
        Constant::integer_of(module, self.axis).is_some_and(|axis| (0..rank).contains(&axis))
    }
}
