use rt_dialects::graph::{Binary, BinaryKind::Max, Unary, UnaryKind::Relu};
use rt_ir::{Builder, Diagnostic, Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};

const PASS: PassInfo = PassInfo {
    name: "max-to-relu",
    doc: "Rewrites max(x, 0) as relu(x).",
    options: &[],
    create: |_| Ok(Box::new(MaxToRelu)),
};

rt_passes::export_plugin!(PASS);

struct MaxToRelu;

impl Pass for MaxToRelu {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            let Some(Binary { kind: Max, lhs, rhs }) = module.view(op) else { continue };
            if !is_scalar_zero(module, rhs) {
                let remark = Diagnostic::missed(PASS.name, "this `max` stays");
                cx.emit(remark.with_label(module.operand_location(op, 1), "not a scalar zero"));
                continue;
            }
            let relu = Builder::before(module, op).value(Unary { kind: Relu, input: lhs });
            module.replace(op, &[relu]);
            cx.count("rewritten", 1);
        }
        Ok(())
    }
}

fn is_scalar_zero(module: &Module, value: Value) -> bool {
    let tensor = module.constant(value).and_then(|constant| module.tensor(constant).ok());
    tensor.is_some_and(|it| it.shape().is_empty() && it.data().iter().all(|&byte| byte == 0))
}
