//! The few changes that let upstream's engine run a vector-stage module inside our process. None
//! of them touches what the module computes.

use rt_dialects::{arith, cf, func, memref};
use rt_ir::{
    Attribute, AttributeKind, Builder, Diagnostic, Module, Name, Op, Result, Type, TypeKind,
};
use rt_runtime::Blob;

/// The function, of a condition and a position in [`Prepared::failures`], that `cf.assert` becomes.
pub const CHECK: &str = "rt_upstream_check";

pub struct Prepared {
    pub module: Module,
    /// The data of each global that has become external.
    pub weights: Vec<(Name, Blob)>,
    pub failures: Vec<Diagnostic>,
}

pub fn prepare(module: &Module) -> Result<Prepared> {
    let mut prepared =
        Prepared { module: module.clone(), weights: Vec::new(), failures: Vec::new() };
    for op in module.walk(module.root()) {
        if let Some(global) = module.view(op) {
            prepared.make_external(op, &global)?;
        } else if let Some(assert) = module.view(op) {
            prepared.replace_assert(op, &assert);
        } else if let Some(alloca) = module.view(op) {
            prepared.move_to_heap(op, alloca);
        } else if let Some(call) = module.view::<func::Call>(op) {
            let (_, callee) = call.function(module, op)?;
            if module.blocks(callee.body).is_empty() && call.reported_value(module, op).is_none() {
                let error =
                    Diagnostic::error("lower::illegal", format!("`@{}` has no body", callee.name));
                return Err(error.with_label(module.location(op), "it is called here"));
            }
        }
    }
    let module = &mut prepared.module;
    module.set_attribute(
        func::main(module)?.0,
        "llvm.emit_c_interface",
        Attribute::new(AttributeKind::Unit),
    );
    let (body, ty) = (module.create_region(), Type::function(vec![Type::int(64); 2], Vec::new()));
    Builder::at_end(module, module.body(), Default::default())
        .build(func::Func::new(CHECK, ty, body).private());
    Ok(prepared)
}

impl Prepared {
    /// Spares LLVM megabytes of constants: the engine is given their addresses instead.
    fn make_external(&mut self, op: Op, global: &memref::Global) -> Result<()> {
        let location = self.module.location(op);
        let Some(elements) = global.elements() else {
            let error = Diagnostic::error(
                "lower::illegal",
                "only a constant global with elements can be run",
            );
            return Err(error.with_label(location, "this one is not"));
        };
        let tensor = self
            .module
            .tensor(elements)
            .map_err(|error| error.with_label(location, "needed here"))?;
        self.weights.push((global.name, tensor.data().aligned(Blob::ALIGNMENT)));
        self.module.set_properties(
            op,
            self.module.properties(op).without("initial_value").without("sym_visibility"),
        );
        Ok(())
    }

    /// Upstream's own lowering of a failed assertion aborts the process.
    fn replace_assert(&mut self, op: Op, assert: &cf::Assert) {
        let failure = Diagnostic::error("run::failed", assert.message.as_str());
        self.failures.push(failure.with_label(self.module.location(op), "while running this"));
        let condition = self.module.operands(op)[0];
        let mut builder = Builder::before(&mut self.module, op);
        let holds = builder.value_typed(arith::ExtUI::new(condition), Type::int(64));
        let number =
            builder.value(arith::Constant::integer(self.failures.len() as i64 - 1, Type::int(64)));
        builder.build(func::Call::new(CHECK, vec![holds, number]));
        self.module.erase(op);
    }

    /// Upstream's lowering of a loop never pops the stack, so scratch memory would overflow it.
    fn move_to_heap(&mut self, op: Op, alloca: memref::Alloca) {
        let module = &mut self.module;
        let ty = module.ty(module.result(op));
        let alloc = memref::Alloc {
            alignment: alloca.alignment,
            ..memref::Alloc::new(module.operands(op).to_vec())
        };
        let memory = Builder::before(module, op).value_typed(alloc, ty);
        let last = module.parent_block(op).and_then(|block| module.last_op(block));
        module.replace(op, &[memory]);
        let is_memref = |&value: &_| matches!(module.ty(value).kind(), TypeKind::MemRef { .. });
        let ends_its_life = |&last: &Op| {
            module.successors(last).is_empty() && !module.operands(last).iter().any(is_memref)
        };
        if let Some(last) = last.filter(ends_its_life) {
            Builder::before(module, last).build(memref::Dealloc { memref: memory });
        }
    }
}
