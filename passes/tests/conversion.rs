//! The conversion driver: legality, changing types, and what it refuses.

use rt_dialects::arith::{AddF, Constant, ExtF, NegF, SubF, TruncF};
use rt_ir::{Builder, FloatKind, Module, Type, Value};
use rt_passes::conversion::{Conversion, ConversionTarget, TypeConverter};

const PROGRAM: &str = "
func.func private @twice(%x: f16) -> f16 {
  %sum = arith.addf %x, %x : f16
  return %sum : f16
}
func.func @main(%x: f16, %flag: i1) -> f16 {
  %chosen = scf.if %flag -> f16 {
    %called = func.call @twice(%x) : (f16) -> f16
    scf.yield %called : f16
  } else {
    %negated = arith.negf %x : f16
    scf.yield %negated : f16
  }
  cf.br ^next(%chosen : f16)
^next(%passed: f16):
  return %passed : f16
}";

/// What `conversion` makes of the program, or its errors.
fn convert(conversion: &Conversion) -> String {
    let mut module: Module = rt_parser::parse_str(PROGRAM, &rt_dialects::registry()).unwrap();
    let root = module.root();
    match conversion.apply(&mut module, root, &mut ()) {
        Ok(()) => {
            rt_ir::verify(&module).unwrap();
            rt_parser::print(&module)
        }
        Err(errors) => errors
            .iter()
            .map(|error| error.render(module.source().map(AsRef::as_ref), false))
            .collect(),
    }
}

/// Makes every `f16` an `f32`, and has a pattern for `arith.addf` alone.
fn widening(types: impl FnOnce(TypeConverter) -> TypeConverter) -> Conversion {
    let [f16, f32] = [FloatKind::F16, FloatKind::F32].map(Type::float);
    let is_narrow_sum =
        move |module: &Module, op| module.is::<AddF>(op) && module.ty(module.result(op)) == f16;
    let converter = TypeConverter::new(move |ty| if ty == f16 { Some(f32) } else { None });
    let mut conversion = Conversion::new(ConversionTarget::default().illegal_if(is_narrow_sum))
        .with_types(types(converter));
    conversion.add(|cx, AddF { lhs, rhs, .. }| {
        let sum = AddF::new(cx.converted(lhs), cx.converted(rhs));
        Ok(cx.value(sum))
    });
    conversion
}

fn cast(builder: &mut Builder, value: Value, ty: Type) -> Option<Value> {
    if ty == Type::float(FloatKind::F32) {
        Some(builder.value_typed(ExtF::new(value), ty))
    } else {
        Some(builder.value_typed(TruncF::new(value), ty))
    }
}

#[test]
fn types_change_through_control_flow_and_are_bridged_at_ops_that_stay() {
    insta::assert_snapshot!(convert(&widening(|types| types.with_materialization(cast))));
}

#[test]
fn an_op_that_stays_needs_a_materialization() {
    insta::assert_snapshot!(convert(&widening(|types| types)));
}

#[test]
fn every_op_without_a_pattern_is_named() {
    insta::assert_snapshot!(convert(&Conversion::new(
        ConversionTarget::default().illegal_dialect("arith")
    )));
}

#[test]
fn what_a_pattern_builds_is_converted_in_turn() {
    let mut conversion =
        Conversion::new(ConversionTarget::default().illegal_op::<NegF>().illegal_op::<AddF>());
    conversion.add(|cx, AddF { lhs, rhs, .. }| {
        let negated = cx.value(NegF::new(rhs));
        Ok(cx.value(SubF::new(lhs, negated)))
    });
    conversion.add(|cx, NegF { operand, .. }| {
        let ty = cx.module.ty(operand);
        let zero = cx.value(Constant::float(-0.0, ty));
        Ok(cx.value(SubF::new(zero, operand)))
    });
    let text = convert(&conversion);
    assert_eq!(text.matches("arith.subf").count(), 3, "{text}");
    assert!(!text.contains("negf"), "{text}");
}

#[test]
fn patterns_that_go_in_a_circle_are_stopped() {
    let mut conversion = Conversion::new(ConversionTarget::default().illegal_op::<NegF>());
    conversion.add(|cx, NegF { operand, .. }| Ok(cx.value(NegF::new(operand))));
    assert!(convert(&conversion).contains("its patterns go in a circle"));
}
