//! `--narrow-factors`.

use rt_dialects::arith::{ExtSI, MulI};
use rt_dialects::tloop::{Constant, Read};
use rt_ir::{Builder, Module, Op, Result, Type};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::{DType, Tensor};

pub const PASS: PassInfo = PassInfo {
    name: "narrow-factors",
    doc: "Stores 64-bit constants that a nest multiplies by in 32 bits, where they fit.\n\n\
          Vector units multiply two 32-bit numbers into 64 bits, and few can multiply 64-bit ones. \
          Fixed-point requantisation is such a product.",
    options: &[],
    create: |_| Ok(Box::new(NarrowFactors)),
};

struct NarrowFactors;

impl Pass for NarrowFactors {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in module.walk(root) {
            let Some(read) = module.view::<Read>(op) else { continue };
            let Some(Constant { value }) = module.producer(read.tensor) else { continue };
            let is_factor = module.uses(module.result(op)).any(|user| module.is::<MulI>(user.op));
            if !is_factor || module.ty(read.tensor).dtype() != Some(DType::I64) {
                continue;
            }
            let wide = module.tensor(value)?;
            let narrow: Option<Vec<i32>> =
                wide.elements::<i64>().iter().map(|&number| number.try_into().ok()).collect();
            let Some(narrow) = narrow else { continue };

            let value =
                module.tensor_attribute("narrow", &Tensor::from_elements(wide.shape(), &narrow));
            let original = module.defining_op(read.tensor).expect("it is a constant");
            let tensor = Builder::before(module, original).value(Constant { value });
            module.set_value_name(tensor, module.value_name(read.tensor));
            let mut builder = Builder::before(module, op);
            let element = builder.value_typed(Read { tensor, ..read }, Type::int(32));
            let element = builder.value_typed(ExtSI::new(element), Type::int(64));
            module.replace(op, &[element]);
        }
        Ok(())
    }
}
