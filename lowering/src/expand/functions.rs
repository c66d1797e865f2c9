//! Transcendental functions as straight-line vector code. A library would be called once for each
//! lane.
//!
//! Infinities, NaNs, signed zeros and subnormals behave as in libm. `docs/code-generation.md` gives
//! each function's error. Floats of 16 bits are computed in `f32`.

mod exponential;
mod floats;
mod hyperbolic;
mod power;
mod trigonometric;

use rt_dialects::arith::{ExtF, RemF, Select, TruncF};
use rt_dialects::math;
use rt_dialects::scf;
use rt_dialects::vector::{Combiner, Reduction};
use rt_ir::definition::Fields;
use rt_ir::{
    Attribute, AttributeKind, Diagnostic, Module, Op, OpKind, OpState, Result, Type, Value,
};
use rt_passes::conversion::{Conversion, ConversionTarget};
use rt_runtime::DType;

use super::Scaling;
use super::lanewise::{Lanewise, is_expandable};
use crate::Gpu;

/// Marks an op that is left to the C library, for the rare arguments that our code cannot take.
const FROM_LIBRARY: &str = "rt.from_library";

/// The ops that are expanded for `f32` on every target. A GPU has its own vector code for the rest,
/// and may lack the `f64` that ours needs.
const EVERYWHERE: [&str; 4] =
    [math::Exp::INFO.name, math::Log::INFO.name, math::Tanh::INFO.name, math::Erf::INFO.name];

/// The ops that have no expansion for `f64`.
const ONLY_SINGLE: [&str; 3] = [math::Erf::INFO.name, math::PowF::INFO.name, RemF::INFO.name];

/// The ops that leave huge arguments to a library. Where `f64` is emulated, that takes them all.
const PERIODIC: [&str; 3] = [math::Sin::INFO.name, math::Cos::INFO.name, math::Tan::INFO.name];

pub fn expand(
    module: &mut Module,
    root: Op,
    scaling: Option<Scaling>,
) -> Result<(), Vec<Diagnostic>> {
    let mut rules = Rules::default();
    rules.unary::<math::Exp>(move |b, x| exponential::exp(b, x, scaling));
    rules.unary::<math::ExpM1>(exponential::expm1);
    rules.unary::<math::Log>(exponential::log);
    rules.unary::<math::Log1p>(exponential::log1p);
    rules.unary::<math::Erf>(exponential::erf);
    rules.unary::<math::Sinh>(hyperbolic::sinh);
    rules.unary::<math::Cosh>(hyperbolic::cosh);
    rules.unary::<math::Tanh>(hyperbolic::tanh);
    rules.unary::<math::Asinh>(hyperbolic::asinh);
    rules.unary::<math::Acosh>(hyperbolic::acosh);
    rules.unary::<math::Atanh>(hyperbolic::atanh);
    rules.unary::<math::Sin>(trigonometric::sin);
    rules.unary::<math::Cos>(trigonometric::cos);
    rules.unary::<math::Tan>(trigonometric::tan);
    rules.unary::<math::Asin>(trigonometric::asin);
    rules.unary::<math::Acos>(trigonometric::acos);
    rules.unary::<math::Atan>(trigonometric::atan);
    rules.add::<math::PowF>(|b, operands| power::pow(b, operands[0], operands[1]));
    rules.add::<RemF>(|b, operands| power::remainder(b, operands[0], operands[1]));

    let (names, is_gpu) = (rules.names, Gpu::of(module).is_some());
    let emulates_f64 = super::emulates_f64(module);
    let is_expanded = move |module: &Module, op| {
        let name = module.op_name(op);
        if !names.contains(&name)
            || !is_expandable(module, op)
            || module.attribute(op, FROM_LIBRARY).is_some()
        {
            return false;
        }
        match module.ty(module.result(op)).dtype() {
            Some(DType::F32 | DType::F16 | DType::BF16) => !is_gpu || EVERYWHERE.contains(&name),
            Some(DType::F64) if ONLY_SINGLE.contains(&name) => false,
            Some(DType::F64) => !is_gpu || (emulates_f64 && !PERIODIC.contains(&name)),
            _ => false,
        }
    };
    let mut conversion = Conversion::new(ConversionTarget::default().illegal_if(is_expanded));
    rules.patterns.into_iter().for_each(|add| add(&mut conversion));
    conversion.apply(module, root, &mut ())
}

/// The ops that have an expansion, and what adds each to a conversion.
#[derive(Default)]
struct Rules {
    names: Vec<&'static str>,
    patterns: Vec<Box<AddPattern>>,
}

type AddPattern = dyn FnOnce(&mut Conversion);

impl Rules {
    fn unary<T: Fields + 'static>(
        &mut self,
        function: impl Fn(&mut Lanewise, Value) -> Value + 'static,
    ) {
        self.add::<T>(move |b, operands| function(b, operands[0]));
    }

    /// Computes `T` with `function`, in `f32` or `f64`.
    fn add<T: Fields + 'static>(
        &mut self,
        function: impl Fn(&mut Lanewise, &[Value]) -> Value + 'static,
    ) {
        self.names.push(T::INFO.name);
        self.patterns.push(Box::new(|conversion| {
            conversion.add(move |cx, _: T| {
                let op = cx.op();
                let operands = cx.module.operands(op).to_vec();
                let element = cx.module.ty(operands[0]).element();
                let b = &mut Lanewise::before(cx.module, op);
                if element.bit_width() >= Some(32) {
                    return Ok(function(b, &operands));
                }
                let widen = |x| b.cast(ExtF::new(x), DType::F32.into());
                let wide: Vec<Value> = operands.into_iter().map(widen).collect();
                let result = function(b, &wide);
                Ok(b.cast(TruncF::new(result), element))
            });
        }));
    }
}

/// `usual`, but in the lanes that are `unusual` the C library's result for `T` on `operands`. The
/// library is only called if there is such a lane.
fn unless_unusual<T: Fields>(
    b: &mut Lanewise,
    unusual: Value,
    operands: &[Value],
    usual: Value,
) -> Value {
    let ty = b.module.ty(usual);
    let mut condition = unusual;
    if b.lanes().is_some() {
        condition = b.value_typed(Reduction::new(Combiner::Or, unusual), Type::int(1));
    }
    let [then_region, else_region] = [true, false].map(|is_unusual| {
        let (region, block) = b.module.create_body(&[]);
        let mut inside = b.inside(block);
        let mut result = usual;
        if is_unusual {
            let mut state = OpState::new(OpKind::Registered(T::INFO));
            state.operands = operands.into();
            state.result_types.push(ty);
            let call = inside.create(state);
            inside.module.set_attribute(call, FROM_LIBRARY, Attribute::new(AttributeKind::Unit));
            let exact = inside.module.result(call);
            result = inside.value(Select::new(unusual, exact, usual));
        }
        inside.build_typed(scf::Yield { values: vec![result] }, &[]);
        region
    });
    b.value_typed(scf::If { condition, then_region, else_region }, ty)
}
