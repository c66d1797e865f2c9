//! `tloop.reduce`, and the `tloop.yield` that feeds it.

use crate::support::scalar::{maximum, minimum};
use rt_ir::definition::Fields;
use rt_ir::eval::{Datum, Flow, Frame, Lanes};
use rt_ir::infer::Inference;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    Attribute, Definition, Expr, Module, Op, OpState, Region, Result, Traits, Type, Value,
    define_enum, define_op,
};
use rt_runtime::DType;
use smallvec::smallvec;

use super::conditions::{choose, holds};
use super::elements::{may_repeat, verify_in_nest};
use super::indexing::{from_stored, invalid, is_defined_in, to_stored, verify_no_results};
use super::ordered::unordered_loop_around;
use super::{Schedule, lanes, loops};

define_op! {
    /// Combines what its body yields at every point of an iteration space, in any order.
    ///
    /// A point that fails the body's `tloop.where` adds nothing. With no points, the result is the
    /// identity of the combination.
    ///
    /// ```mlir
    /// func.func @window_sums(%x: tensor<8xf32>) -> tensor<8xf32> {
    ///   %y = tloop.nest (%i < 8) outs(%out : tensor<8xf32>) {
    ///     %sum = tloop.reduce add (%k < 3) {
    ///       tloop.where (%i + %k - 1 within 8)
    ///       %element = tloop.read %x[%i + %k - 1] : f32
    ///       tloop.yield %element
    ///     } : f32
    ///     tloop.write %sum, %out[%i]
    ///   }
    ///   return %y : tensor<8xf32>
    /// }
    /// ```
    pub struct Reduce = "tloop.reduce" [REMOVABLE, SINGLE_BLOCK] {
        operands {
            /// The values that the extents call `$0`, `$1` and so on. They come from outside any
            /// reduction or `tloop.forall` around this one, and make the nest an ordered one.
            extent_variables: Vec<Value>,
        }
        attributes {
            /// How two values combine.
            kind: ReduceKind,
            /// How many times each loop runs.
            extents: Vec<Expr>,
            /// How to run the loops. Without one they run in order, one point at a time.
            schedule: Option<Schedule>,
        }
        regions {
            /// Takes each loop's index, and yields an `f32`, `f64`, `i32` or `i64`.
            body,
        }
    }
}

define_enum! {
    /// How a reduction combines two values.
    pub enum ReduceKind {
        /// The sum. Integers wrap.
        Add = "add",
        /// The product. Integers wrap.
        Mul = "mul",
        /// The smaller, with integers signed. NaN wins.
        Min = "min",
        /// The larger, with integers signed. NaN wins.
        Max = "max",
    }
}

impl Reduce {
    /// A reduction over `extents`, which are over values.
    pub fn new(kind: ReduceKind, extents: &[Expr], body: Region) -> Reduce {
        let (extent_variables, extents) = to_stored(extents);
        Reduce { extent_variables, kind, extents, schedule: None, body }
    }

    /// How many times each loop runs, over values.
    pub fn extents(&self) -> Vec<Expr> {
        from_stored(&self.extent_variables, &self.extents)
    }

    /// The index of each loop.
    pub fn variables<'m>(&self, module: &'m Module) -> &'m [Value] {
        module.arguments(module.entry_block(self.body))
    }
}

impl ReduceKind {
    /// The value of type `ty` that changes nothing when combined.
    pub fn identity(self, ty: Type) -> Attribute {
        let largest = if ty == Type::int(32) { i32::MAX.into() } else { i64::MAX };
        let (float, integer) = match self {
            ReduceKind::Add => (0.0, 0),
            ReduceKind::Mul => (1.0, 1),
            ReduceKind::Min => (f64::INFINITY, largest),
            ReduceKind::Max => (f64::NEG_INFINITY, -largest - 1),
        };
        if ty.is_float() { Attribute::float(float, ty) } else { Attribute::integer(integer, ty) }
    }

    fn combine(self, dtype: DType, total: &mut Lanes, next: &[u64]) {
        let single = |bits| f64::from(f32::from_bits(bits as u32));
        match dtype {
            // An `f64` holds the product of two `f32`s exactly, and rounding their sum twice is
            // harmless, so this is `f32` arithmetic.
            DType::F32 => lanes::update(total, next, |a, b| {
                (self.combine_floats(single(a), single(b)) as f32).to_bits().into()
            }),
            DType::F64 => lanes::update(total, next, |a, b| {
                self.combine_floats(f64::from_bits(a), f64::from_bits(b)).to_bits()
            }),
            DType::I32 => lanes::update(total, next, |a, b| {
                (self.combine_integers((a as i32).into(), (b as i32).into()) as u32).into()
            }),
            _ => {
                lanes::update(total, next, |a, b| self.combine_integers(a as i64, b as i64) as u64)
            }
        }
    }

    fn combine_floats(self, a: f64, b: f64) -> f64 {
        match self {
            ReduceKind::Add => a + b,
            ReduceKind::Mul => a * b,
            ReduceKind::Min => minimum(a, b),
            ReduceKind::Max => maximum(a, b),
        }
    }

    fn combine_integers(self, a: i64, b: i64) -> i64 {
        match self {
            ReduceKind::Add => a.wrapping_add(b),
            ReduceKind::Mul => a.wrapping_mul(b),
            ReduceKind::Min => a.min(b),
            ReduceKind::Max => a.max(b),
        }
    }

    fn identity_bits(self, ty: Type, dtype: DType) -> u64 {
        let identity = self.identity(ty);
        let (float, integer) = (identity.as_float(), identity.as_integer());
        match dtype {
            DType::F32 => (float.unwrap_or_default() as f32).to_bits().into(),
            DType::F64 => float.unwrap_or_default().to_bits(),
            DType::I32 => (integer.unwrap_or_default() as u32).into(),
            _ => integer.unwrap_or_default() as u64,
        }
    }
}

impl Definition for Reduce {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(yielded(cx.module(), self.body).iter().map(|&value| cx.module().ty(value)).collect())
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_in_nest(module, op)?;
        let schedule = self.schedule.as_ref();
        loops::verify(module, op, &self.extent_variables, &self.extents, schedule, &[])?;
        if let Some(outer) = unordered_loop_around(module, op)
            && self.extent_variables.iter().any(|&value| is_defined_in(module, value, outer))
        {
            let around = module.op_name(outer);
            let problem = format!("its extents cannot differ between the points of a `{around}`");
            return Err(invalid(module, op, problem));
        }
        let accumulators = [DType::F32, DType::F64, DType::I32, DType::I64].map(Type::from);
        match *yielded(module, self.body) {
            [value] if accumulators.contains(&module.ty(value)) => {}
            _ => return Err(invalid(module, op, "its body must yield one f32, f64, i32 or i64")),
        }
        let is_refused = |inner| module.is::<super::Write>(inner) && !may_repeat(module, inner);
        match module.walk(op).into_iter().find(|&inner| is_refused(inner)) {
            Some(write) => Err(invalid(module, write, "a reduction's body cannot write")),
            None => Ok(()),
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let module = frame.module();
        let ty = module.ty(module.result(frame.op()));
        let dtype = ty.dtype().expect("the verifier checked the type");
        let identity = self.kind.identity_bits(ty, dtype);
        let mut total: Lanes = smallvec![identity];
        let extents = lanes::inner_extents(frame, &self.extent_variables, &self.extents)?;
        for mut point in 0..lanes::point_count(frame, &extents)? {
            for (&variable, &extent) in self.variables(module).iter().zip(&extents).rev() {
                frame.set(variable, Datum::Lanes(smallvec![(point % extent) as u64]));
                point /= extent;
            }
            let active = holds(frame, module.entry_block(self.body))?;
            if active.iter().any(|&lane| lane != 0) {
                let next = frame.run_region(self.body)?[0];
                self.kind.combine(
                    dtype,
                    &mut total,
                    &choose(&active, frame.lanes(next)?, &[identity]),
                );
            }
        }
        frame.finish(Datum::Lanes(total))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let kind = ReduceKind::ALL.iter().copied().find(|kind| parser.eat(kind.name()));
        let kind = kind.ok_or_else(|| parser.error("expected `add`, `mul`, `min` or `max`"))?;
        let (arguments, extents) = loops::parse(parser)?;
        let attributes = loops::parse_attributes(parser)?;
        let body = parser.region(&arguments)?;
        parser.expect(":")?;
        let mut state = Reduce::new(kind, &extents, body).into_state(&[parser.ty()?]);
        state.add_attributes(attributes);
        Ok(state)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        let module = printer.module();
        printer.text(" ");
        printer.text(self.kind.name());
        loops::print(printer, self.variables(module), &self.extents());
        loops::print_body(printer, &["kind", "extents"], self.body);
        printer.text(" : ");
        printer.types_of(module.results(printer.op()));
    }
}

define_op! {
    /// Ends the region of any `tloop` op but a nest or a `tloop.forall`, with its values.
    pub struct Yield = "tloop.yield" [TERMINATOR] {
        operands {
            /// What the body gives.
            values: Vec<Value>,
        }
    }
}

impl Definition for Yield {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_no_results(module, op)?;
        let takes_values = |parent| {
            module.kind(parent).dialect() == super::DIALECT.name
                && !module.has_traits(parent, Traits::NO_TERMINATOR)
        };
        if module.parent_op(op).is_some_and(takes_values) {
            Ok(())
        } else {
            Err(invalid(module, op, "it must end the region of a `tloop` op that yields"))
        }
    }

    fn eval(&self, _frame: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}

/// What `body` yields; nothing if it is malformed.
pub(super) fn yielded(module: &Module, body: Region) -> &[Value] {
    let last = module.blocks(body).first().and_then(|&block| module.last_op(block));
    last.filter(|&op| module.is::<Yield>(op)).map_or(&[], |op| module.operands(op))
}
