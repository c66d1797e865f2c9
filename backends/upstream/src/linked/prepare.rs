//! The few changes that let upstream's engine run a vector-stage module inside our process. None
//! of them touches what the module computes.

use rt_dialects::{arith, cf, func, memref};
use rt_ir::{
    Attribute, AttributeKind, Builder, Diagnostic, Module, Name, Op, Result, Type, TypeKind,
};
use rt_runtime::Blob;

use crate::programs::recursive_functions;

/// The function, of a condition and a position in [`Prepared::failures`], that `cf.assert` becomes.
pub const CHECK: &str = "rt_upstream_check";

/// The function, of a position in [`Prepared::failures`], that fails if the stack is nearly full.
pub const CHECK_STACK: &str = "rt_upstream_check_stack";

pub struct Prepared {
    pub module: Module,
    /// The data of each global that has become external.
    pub weights: Vec<(Name, Blob)>,
    pub failures: Vec<Diagnostic>,
}

pub fn prepare(module: &Module) -> Result<Prepared> {
    let mut prepared =
        Prepared { module: module.clone(), weights: Vec::new(), failures: Vec::new() };
    let recursive = recursive_functions(module);
    for op in module.walk(module.root()) {
        if let Some(global) = module.view(op) {
            prepared.make_external(op, &global)?;
        } else if let Some(assert) = module.view(op) {
            prepared.replace_assert(op, &assert);
        } else if let Some(alloca) = module.view(op) {
            prepared.move_to_heap(op, alloca);
        } else if recursive.contains(&op) {
            prepared.check_stack(op);
        }
    }
    let module = &mut prepared.module;
    module.set_attribute(
        func::main(module)?.0,
        "llvm.emit_c_interface",
        Attribute::new(AttributeKind::Unit),
    );
    for (name, count) in [(CHECK, 2), (CHECK_STACK, 1)] {
        let (body, ty) =
            (module.create_region(), Type::function(vec![Type::int(64); count], Vec::new()));
        Builder::at_end(module, module.body(), Default::default())
            .build(func::Func::new(name, ty, body).private());
    }
    Ok(prepared)
}

impl Prepared {
    /// Spares LLVM megabytes of constants: the engine is given their addresses instead.
    fn make_external(&mut self, op: Op, global: &memref::Global) -> Result<()> {
        let location = self.module.location(op);
        let Some(elements) =
            global.elements().filter(|it| it.ty().is_some_and(|ty| ty.dtype().is_some()))
        else {
            return Ok(());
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
        let failure = Diagnostic::error("run::failed", plain_message(&assert.message));
        self.failures.push(failure.with_label(self.module.location(op), "while running this"));
        let condition = self.module.operands(op)[0];
        let mut builder = Builder::before(&mut self.module, op);
        let holds = builder.value_typed(arith::ExtUI::new(condition), Type::int(64));
        let number =
            builder.value(arith::Constant::integer(self.failures.len() as i64 - 1, Type::int(64)));
        builder.build(func::Call::new(CHECK, vec![holds, number]));
        self.module.erase(op);
    }

    /// Makes `function` fail, where its recursion would overflow the stack.
    fn check_stack(&mut self, function: Op) {
        let module = &mut self.module;
        let failure = Diagnostic::error("run::failed", "the recursion is too deep");
        self.failures.push(failure.with_label(module.location(function), "in this function"));
        let first = module.ops(module.entry_block(module.regions(function)[0])).next();
        let mut builder = Builder::before(module, first.expect("a block has a terminator"));
        let number =
            builder.value(arith::Constant::integer(self.failures.len() as i64 - 1, Type::int(64)));
        builder.build(func::Call::new(CHECK_STACK, vec![number]));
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

/// Upstream's generated checks quote their op and its location around the cause, after a `^`.
fn plain_message(message: &str) -> &str {
    let cause = message
        .strip_prefix("ERROR: Runtime op verification failed")
        .and_then(|rest| rest.split_once("^ "));
    cause.and_then(|(_, rest)| rest.lines().next()).unwrap_or(message)
}
