//! From `calc` to `scf`, which rt compiles.

use rt_dialects::arith::{CmpI, Constant, IntPredicate};
use rt_dialects::scf;
use rt_ir::{Module, Op, Place, Region, Result, Type, Value};
use rt_passes::conversion::{Conversion, ConversionTarget, Converter};
use rt_passes::{Pass, PassContext, PassInfo};

use crate::ops::{Choose, DIALECT, Give, Repeat};

pub const PASS: PassInfo = PassInfo {
    name: "lower-calc",
    doc: "Rewrites every `calc` op as `scf` ops.",
    options: &[],
    create: |_| Ok(Box::new(LowerCalc)),
};

struct LowerCalc;

impl Pass for LowerCalc {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let mut conversion =
            Conversion::new(ConversionTarget::default().illegal_dialect(DIALECT.name));
        conversion.add(repeat);
        conversion.add(choose);
        conversion.add(|cx, Give { number }| {
            cx.build(scf::Yield { values: vec![number] });
            Ok(())
        });
        conversion.run(cx, module, root, &mut ());
        Ok(())
    }
}

fn repeat(cx: &mut Converter, op: Repeat) -> Result<Value> {
    let i64 = Type::int(64);
    let lower = cx.value(Constant::integer(0, i64));
    let step = cx.value(Constant::integer(1, i64));
    // The new body takes the loop's counter first.
    let body = move_body(cx, op.body, &[i64]);
    Ok(cx.value_typed(
        scf::For { lower, upper: op.count, step, initial: vec![op.initial], body },
        i64,
    ))
}

fn choose(cx: &mut Converter, op: Choose) -> Result<Value> {
    let i64 = Type::int(64);
    let zero = cx.value(Constant::integer(0, i64));
    let condition = cx.value(CmpI::new(IntPredicate::Eq, op.selector, zero));
    let then_region = move_body(cx, op.zero, &[]);
    let else_region = move_body(cx, op.other, &[]);
    Ok(cx.value_typed(scf::If { condition, then_region, else_region }, i64))
}

/// A new region with the ops of `old`, which takes `added` arguments before those of `old`.
fn move_body(cx: &mut Converter, old: Region, added: &[Type]) -> Region {
    let old = cx.module.entry_block(old);
    let mut types = added.to_vec();
    types.extend(cx.module.arguments(old).iter().map(|&argument| cx.module.ty(argument)));
    let (region, block) = cx.module.create_body(&types);
    let arguments = cx.module.arguments(block)[added.len()..].to_vec();
    cx.module.move_ops(old, Place::End(block), &arguments);
    region
}
