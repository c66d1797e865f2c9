//! From `fixed` to `graph` ops on `i32`, which rt then fuses and compiles.

use rt_dialects::graph::{Binary, BinaryKind, Cast, Constant, Unary, UnaryKind};
use rt_ir::{Builder, Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::{DType, Tensor};

use crate::ops::{Decode, Encode, Mul, checked_format};
use crate::types::Direction;

pub const PASS: PassInfo = PassInfo {
    name: "lower-fixed",
    doc: "Rewrites every `fixed` op as `graph` ops.",
    options: &[],
    create: |_| Ok(Box::new(LowerFixed)),
};

struct LowerFixed;

impl Pass for LowerFixed {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        // An operand is an `i32` by the time its user is reached. This copy still has its format.
        let original = module.clone();
        for op in module.walk(root) {
            let builder = &mut Builder::before(module, op);
            let value = if let Some(op) = builder.module.view::<Encode>(op) {
                encode(builder, &op)
            } else if let Some(Mul { lhs, rhs }) = builder.module.view(op) {
                builder.value(Binary { kind: BinaryKind::Mul, lhs, rhs })
            } else if let Some(Decode { input }) = builder.module.view(op) {
                let format = checked_format(original.ty(original.operands(op)[0]));
                let codes = builder.value(Cast { input, to: DType::F32.into() });
                with_number(builder, BinaryKind::Div, codes, format.one())
            } else {
                continue;
            };
            module.replace(op, &[value]);
        }
        Ok(())
    }
}

fn encode(builder: &mut Builder, op: &Encode) -> Value {
    let format = checked_format(op.format);
    let kind = match op.rounding.direction {
        Direction::Nearest => UnaryKind::Round,
        Direction::Down => UnaryKind::Floor,
    };
    let scaled = with_number(builder, BinaryKind::Mul, op.input, format.one());
    let rounded = builder.value(Unary { kind, input: scaled });
    let raised = with_number(builder, BinaryKind::Max, rounded, -format.largest());
    let clamped = with_number(builder, BinaryKind::Min, raised, format.largest());
    builder.value(Cast { input: clamped, to: DType::I32.into() })
}

fn with_number(builder: &mut Builder, kind: BinaryKind, lhs: Value, number: f32) -> Value {
    let value = builder.module.tensor_attribute("number", &Tensor::from_elements(&[], &[number]));
    let rhs = builder.value(Constant { value });
    builder.value(Binary { kind, lhs, rhs })
}
