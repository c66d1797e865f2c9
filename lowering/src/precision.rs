//! How exactly a module's products are to be computed.

use rt_dialects::graph::{Cast, Conv, ConvTranspose, MatMul, Transpose};
use rt_ir::{Attribute, Expr, Module, Op, Result, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::DType;

const ATTRIBUTE: &str = "rt.precision";

/// What the user permits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// No less than the model asks for.
    #[default]
    Full,
    /// Products of `f32` may round their operands to `bf16`. They still sum in `f32`.
    Bf16,
}

impl Precision {
    /// The one that `--precision` calls `name`.
    pub fn named(name: &str) -> Option<Precision> {
        match name {
            "full" => Some(Precision::Full),
            "bf16" => Some(Precision::Bf16),
            _ => None,
        }
    }

    /// The one that `module` records.
    pub fn of(module: &Module) -> Precision {
        let name = module.attribute(module.root(), ATTRIBUTE).and_then(Attribute::as_string);
        name.and_then(|name| Precision::named(&name)).unwrap_or_default()
    }

    /// Records it in `module`, for the passes that follow.
    pub fn record(self, module: &mut Module) {
        let others = module.attributes(module.root()).without(ATTRIBUTE);
        let attributes = match self {
            Precision::Full => others,
            Precision::Bf16 => others.with(ATTRIBUTE, Attribute::string("bf16")),
        };
        module.set_attributes(module.root(), attributes);
    }
}

pub const INFER_PRECISION: PassInfo = PassInfo {
    name: "infer-precision",
    doc: "Permits products in `bf16`, if the model itself has all its products in that type.\n\n\
          It sets `rt.precision` as `--precision=bf16` does. It needs inferred types, and must run \
          before `--compute-in-f32`.",
    options: &[],
    create: |_| Ok(Box::new(InferPrecision)),
};

struct InferPrecision;

impl Pass for InferPrecision {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, _root: Op) -> Result<()> {
        // The permission holds for the whole module, so all its products count.
        let mut products = module.walk(module.root());
        products.retain(|&op| sums_products(module, op));
        let is_in_bf16 = |&op: &Op| module.operands(op)[..2].iter().all(|&it| is_bf16(module, it));
        if !products.is_empty() && products.iter().all(is_in_bf16) {
            Precision::Bf16.record(module);
        }
        Ok(())
    }
}

fn sums_products(module: &Module, op: Op) -> bool {
    if let Some(MatMul { lhs, .. }) = module.view(op) {
        // An outer product has no sum, and is never rounded. Rotary embeddings have one in `f32`.
        return module.ty(lhs).shape().and_then(<[Expr]>::last) != Some(&Expr::ONE);
    }
    module.is::<Conv>(op) || module.is::<ConvTranspose>(op)
}

/// Whether `tensor` holds `bf16` numbers, which an importer may have widened and transposed.
fn is_bf16(module: &Module, mut tensor: Value) -> bool {
    while let Some(Transpose { input, .. }) = module.producer(tensor) {
        tensor = input;
    }
    let narrow = module.producer::<Cast>(tensor).map_or(tensor, |cast| cast.input);
    [tensor, narrow].iter().any(|&it| module.ty(it).dtype() == Some(DType::BF16))
}
