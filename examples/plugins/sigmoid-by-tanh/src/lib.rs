//! Replaces the lowering of one op: an `f32` sigmoid becomes a nest of `tanh(x/2)/2 + 1/2`.

use rt_dialects::arith::{AddF, Constant, MulF};
use rt_dialects::graph::{Unary, UnaryKind};
use rt_dialects::{math::Tanh, tloop};
use rt_ir::{Attribute, Builder, FloatKind, Module, Op, Result, Type};
use rt_passes::{Pass, PassContext, PassInfo};

const PASS: PassInfo = PassInfo {
    name: "sigmoid-by-tanh",
    doc: "Lowers each sigmoid through tanh, which needs no division.",
    options: &[],
    create: |_| Ok(Box::new(SigmoidByTanh)),
};

rt_passes::export_plugin!(PASS at GraphLowering);

struct SigmoidByTanh;

impl Pass for SigmoidByTanh {
    fn run(&self, _: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            let Some(Unary { kind: UnaryKind::Sigmoid, input }) = module.view(op) else { continue };
            let (ty, f32) = (module.ty(input), Type::float(FloatKind::F32));
            // What is left alone goes to the built-in lowering.
            if ty.element() != f32 || ty.shape().is_none() {
                continue;
            }
            let nest = tloop::compute(&mut Builder::before(module, op), ty, |body, index| {
                let x = body.read(input, index);
                let half = body.value(Constant { value: Attribute::float(0.5, f32) });
                let halved = body.value(MulF::new(x, half));
                let tanh = body.value(Tanh::new(halved));
                let centred = body.value(MulF::new(tanh, half));
                body.value(AddF::new(centred, half))
            });
            module.replace(op, &[nest]);
        }
        Ok(())
    }
}
