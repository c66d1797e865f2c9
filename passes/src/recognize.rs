//! `--recognize-layers`.

mod algebra;
mod attention;
mod gelu;
mod norm;
mod reduction;
mod softmax;

use rt_ir::infer::assume_input_shapes;
use rt_ir::{Diagnostic, Module, Op, Result, Value};
use rt_runtime::DType;

use crate::{Pass, PassContext, PassInfo};

/// `--recognize-layers`.
pub const RECOGNIZE_LAYERS: PassInfo = PassInfo {
    name: "recognize-layers",
    doc: "Replaces a spelt-out gelu, softmax, layer norm, RMS norm or attention with one op.\n\n\
          Results change only by rounding. Of 16-bit floats, whose every step rounds visibly, only \
          softmax is recognised. The pass needs inferred types, and expects \
          `--fold-constants`, `--canonicalize` and `--cse` to have run. \
          `--remarks-filter=recognize-layers` shows what it found.",
    options: &[],
    create: |_| Ok(Box::new(RecognizeLayers)),
};

/// Replaces the layer that ends in an op, if there is one, and gives the new result.
type Recognizer = fn(&mut Module, Op) -> Option<Value>;

const SOFTMAX: (&str, Recognizer) = ("softmax", softmax::recognize);

const LAYERS: [(&str, Recognizer); 4] = [
    ("attention", attention::recognize),
    ("gelu", gelu::recognize),
    ("norm", norm::recognize),
    SOFTMAX,
];

struct RecognizeLayers;

impl Pass for RecognizeLayers {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        // Inner layers come first, so attention finds its softmax ready.
        for op in module.walk(root) {
            if module.is_erased(op) || !may_end_a_layer(module, op) {
                continue;
            }
            let layers = match module.ty(module.result(op)).dtype() {
                Some(DType::F32 | DType::F64) => &LAYERS[..],
                // Step by step, the logarithm of a probability near 1 would round to 0.
                Some(DType::F16 | DType::BF16) => &[SOFTMAX],
                _ => continue,
            };
            let found = layers.iter().find_map(|&(name, it)| Some((name, it(module, op)?)));
            if let Some((name, result)) = found {
                assume_input_shapes(module, result);
                cx.count(name, 1);
                let remark =
                    Diagnostic::passed(RECOGNIZE_LAYERS.name, format!("recognised {name}"));
                cx.emit(remark.with_label(module.value_location(result), "it ends here"));
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}

fn may_end_a_layer(module: &Module, op: Op) -> bool {
    matches!(module.op_name(op), "graph.binary" | "graph.matmul")
        && module.is_used(module.result(op))
}
