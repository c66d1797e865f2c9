//! `tloop.external`, as a call of an [`ExternalKernel`].

use rt_dialects::arith;
use rt_dialects::func::{Call, ExternalKernel, Func};
use rt_dialects::tloop::{self, External};
use rt_ir::{Attribute, Builder, Op, Template, Type};

use super::{Lowering, saying};
use crate::tloop_to_vector::work::Work;

impl Lowering<'_, '_> {
    pub(super) fn lower_external(&mut self, op: Op, external: &External) {
        let results: Vec<_> = self.code.module.results(op).collect();
        for &result in &results {
            self.buffer_for(result);
        }
        let (mut arguments, mut tensors) = (Vec::new(), Vec::new());
        for &tensor in external.inputs.iter().chain(&results) {
            let ty = self.code.module.ty(tensor);
            let shape = ty.shape().expect("it was verified");
            arguments.push(self.buffers[&tensor]);
            arguments.extend(shape.iter().map(|&extent| self.code.index(extent)));
            tensors.push((ty.dtype().expect("it was verified"), shape.len()));
        }
        let kernel =
            ExternalKernel { name: external.name, tensors, input_count: external.inputs.len() };

        let (module, name) = (&mut *self.code.module, self.outliner.fresh_name(&external.name));
        let types = arguments.iter().map(|&argument| module.ty(argument)).collect();
        let declared =
            Func::new(name, Type::function(types, vec![Type::int(32)]), module.create_region());
        let declaration = Builder::before(module, self.op).build_typed(declared.private(), &[]);
        kernel.record(module, declaration);

        let call = self.code.here().build_typed(Call::new(name, arguments), &[Type::int(32)]);
        if let Some(nodes) = Work::of(self.code.module, op).node_list() {
            self.code.module.set_attribute(call, "rt.node", Attribute::string(&nodes));
        }
        let status = self.code.module.result(call);
        let status = tloop::variable(
            self.code.here().value_typed(arith::IndexCast::new(status), Type::index()),
        );
        let message =
            Template::default().text(&format!("`{}` failed with status ", kernel.symbol()));
        self.assert(&[status, -status], &saying(&message.value(status)));
    }
}
