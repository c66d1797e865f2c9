//! From `fixed` to `graph` ops on `i32`, which rt then fuses and compiles.

use rt_dialects::graph::{Binary, BinaryKind, Cast, Constant, Unary, UnaryKind};
use rt_ir::{Builder, Module, Op, Result, Value};
use rt_passes::conversion::{Conversion, ConversionTarget, Converter, TypeConverter};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::{DType, Tensor};

use crate::ops::{DIALECT, Decode, Encode, Mul, checked_format};
use crate::types::{Direction, Format};

pub const PASS: PassInfo = PassInfo {
    name: "lower-fixed",
    doc: "Rewrites every `fixed` op as `graph` ops.",
    options: &[],
    create: |_| Ok(Box::new(LowerFixed)),
};

struct LowerFixed;

impl Pass for LowerFixed {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let target = ConversionTarget::default().illegal_dialect(DIALECT.name);
        let types = TypeConverter::new(|ty| ty.view::<Format>().map(|_| DType::I32.into()));
        let mut conversion = Conversion::new(target).with_types(types);
        conversion.add(encode);
        conversion.add(multiply);
        conversion.add(decode);
        conversion.run(cx, module, root, &mut ());
        Ok(())
    }
}

fn encode(cx: &mut Converter, op: Encode) -> Result<Value> {
    let format = checked_format(op.format);
    let kind = match op.rounding.direction {
        Direction::Nearest => UnaryKind::Round,
        Direction::Down => UnaryKind::Floor,
    };
    let scaled = with_number(cx, BinaryKind::Mul, op.input, format.one());
    let rounded = cx.value(Unary { kind, input: scaled });
    let raised = with_number(cx, BinaryKind::Max, rounded, -format.largest());
    let clamped = with_number(cx, BinaryKind::Min, raised, format.largest());
    Ok(cx.value(Cast { input: clamped, to: DType::I32.into() }))
}

fn multiply(cx: &mut Converter, op: Mul) -> Result<Value> {
    let lhs = cx.converted(op.lhs);
    let rhs = cx.converted(op.rhs);
    Ok(cx.value(Binary { kind: BinaryKind::Mul, lhs, rhs }))
}

fn decode(cx: &mut Converter, op: Decode) -> Result<Value> {
    // The operand still has its format, and `converted` gives its codes.
    let format = checked_format(cx.module.ty(op.input));
    let input = cx.converted(op.input);
    let codes = cx.value(Cast { input, to: DType::F32.into() });
    Ok(with_number(cx, BinaryKind::Div, codes, format.one()))
}

fn with_number(builder: &mut Builder, kind: BinaryKind, lhs: Value, number: f32) -> Value {
    let value = builder.module.tensor_attribute("number", &Tensor::from_elements(&[], &[number]));
    let rhs = builder.value(Constant { value });
    builder.value(Binary { kind, lhs, rhs })
}
