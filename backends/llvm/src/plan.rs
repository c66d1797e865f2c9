//! The numbers by which compiled code names weights, failures and timed calls. They are fixed
//! before any function is translated, so that threads can translate functions independently.

use std::cmp::Reverse;

use rt_dialects::{arith, cf, func, memref, scf, vector};
use rt_ir::{Attribute, Diagnostic, MAX_NESTING, Module, Name, Op, Result};
use rt_lowering::backend::{DEVICE_REQUEST, Options};
use rt_runtime::{Blob, Kernel, Manifest};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::Lines;
use super::memory::is_on_heap;

/// Small functions are compiled together until they reach this many ops, since LLVM spends about
/// as long setting up for a module as it does on a hundred ops.
const UNIT_OPS: usize = 1000;

/// A shorter function takes too little time to optimise for it to matter.
const MIN_GLUE_OPS: usize = 400;

/// Functions that are compiled together.
pub(super) struct Unit {
    pub functions: Vec<Op>,
    /// Whether they only allocate, check and call. Optimising those gains nothing, and with hundreds
    /// of buffers alive it takes LLVM more than linear time.
    pub is_glue: bool,
}

pub(super) struct Plan<'m> {
    pub module: &'m Module,
    pub main: Option<Op>,
    /// The functions that have a body.
    pub functions: Vec<Op>,
    pub failures: Vec<Diagnostic>,
    /// The lines of the module's source, if the code is to say which it came from.
    pub lines: Option<Lines>,
    drives_device: bool,
    kernels: Vec<Kernel>,
    /// The elements of each weight, and the first op that needs it.
    weights: Vec<(Attribute, Op)>,
    weight_numbers: FxHashMap<Name, usize>,
    statuses: FxHashMap<Op, usize>,
    /// The functions that have a `cf.assert`.
    asserting: FxHashSet<Op>,
    kernel_numbers: FxHashMap<Op, usize>,
}

impl<'m> Plan<'m> {
    pub fn new(module: &'m Module, options: &Options) -> Result<Plan<'m>> {
        let has_body = |&op: &Op| {
            module
                .view::<func::Func>(op)
                .is_some_and(|function| !module.blocks(function.body).is_empty())
        };
        let mut plan = Plan {
            module,
            main: func::signature(module).and_then(|_| func::main(module)).ok().map(|(op, _)| op),
            functions: module.ops(module.body()).filter(has_body).collect(),
            failures: Vec::new(),
            lines: if options.debug_info {
                module.source().map(|source| Lines::of(source))
            } else {
                None
            },
            drives_device: options.drives_device,
            kernels: Vec::new(),
            weights: Vec::new(),
            weight_numbers: FxHashMap::default(),
            statuses: FxHashMap::default(),
            asserting: FxHashSet::default(),
            kernel_numbers: FxHashMap::default(),
        };
        let mut checked = FxHashSet::default();
        for function in plan.functions.clone() {
            // The code that drives a device has been made to call nothing but requests.
            if !options.drives_device {
                check_calls(module, function, &mut Vec::new(), &mut checked)?;
            }
            for op in module.walk(function) {
                plan.number_weight(op)?;
                plan.number_failure(op);
                if module.is::<cf::Assert>(op) {
                    plan.asserting.insert(function);
                }
                if options.profile && plan.main == Some(function) {
                    plan.number_kernel(op);
                }
            }
        }
        Ok(plan)
    }

    /// Whether `op` is a request to the device.
    pub fn is_request(&self, op: Op) -> bool {
        let call = self.module.view::<func::Call>(op);
        self.drives_device && call.is_some_and(|call| call.callee.0.starts_with(DEVICE_REQUEST))
    }

    /// The position of the global `name` in the host's table.
    pub fn weight(&self, name: Name) -> usize {
        self.weight_numbers[&name]
    }

    /// What a function returns when `op` fails, if it can.
    pub fn status(&self, op: Op) -> Option<usize> {
        self.statuses.get(&op).copied()
    }

    /// Whether the function around `op` has a `cf.assert`.
    pub fn has_assertions(&self, op: Op) -> bool {
        self.module.ancestors(op).any(|outer| self.asserting.contains(&outer))
    }

    /// The number of the call `op`, if it is timed.
    pub fn kernel(&self, op: Op) -> Option<usize> {
        self.kernel_numbers.get(&op).copied()
    }

    /// What the runtime needs to know, with each failure as `describe` words it.
    pub fn manifest(&self, describe: fn(&Diagnostic) -> String) -> Result<Manifest> {
        Ok(Manifest {
            signature: func::signature(self.module)?,
            weights: self.load_weights()?,
            failures: self.failures.iter().map(describe).collect(),
            kernels: self.kernels.clone(),
            device_program: None,
        })
    }

    fn load_weights(&self) -> Result<Vec<Blob>> {
        let load = |&(elements, user): &(Attribute, Op)| match self.module.tensor(elements) {
            Ok(tensor) => Ok(tensor.data().clone()),
            Err(error) => Err(error.with_label(self.module.location(user), "needed here")),
        };
        self.weights.iter().map(load).collect()
    }

    /// The functions in groups that are compiled together, the largest first so that threads
    /// finish together. The groups do not depend on the machine that compiles them.
    pub fn units(&self) -> Vec<Unit> {
        let mut sized: Vec<_> =
            self.functions.iter().map(|&op| (self.module.walk(op).len(), op)).collect();
        sized.sort_by_key(|&(size, _)| Reverse(size));
        let (mut units, mut room) = (Vec::<Unit>::new(), 0);
        for (size, function) in sized {
            let is_glue = size >= MIN_GLUE_OPS && !self.has_counted_loops(function);
            match units.last_mut() {
                Some(unit) if size <= room && unit.is_glue == is_glue => {
                    unit.functions.push(function);
                }
                _ => {
                    units.push(Unit { functions: vec![function], is_glue });
                    room = UNIT_OPS;
                }
            }
            room = room.saturating_sub(size);
        }
        units
    }

    /// Whether `function` may compute by itself, and not only call kernels.
    fn has_counted_loops(&self, function: Op) -> bool {
        let module = self.module;
        module.walk(function).into_iter().any(|op| {
            module.is::<scf::For>(op)
                || module.is::<scf::Parallel>(op)
                || module.kind(op).dialect() == vector::DIALECT.name
                || !module.successors(op).is_empty()
        })
    }

    fn number_weight(&mut self, op: Op) -> Result<()> {
        let Some(user) = self.module.view::<memref::GetGlobal>(op) else { return Ok(()) };
        if !self.weight_numbers.contains_key(&user.name.0) {
            let elements = user.global(self.module, op)?.elements();
            let elements = elements.ok_or_else(|| {
                illegal(self.module, op, "only a constant global with elements can be compiled")
            })?;
            self.weight_numbers.insert(user.name.0, self.weights.len());
            self.weights.push((elements, op));
        }
        Ok(())
    }

    fn number_failure(&mut self, op: Op) {
        let module = self.module;
        let may_stall =
            |&step: &_| arith::Constant::integer_of(module, step).is_none_or(|step| step <= 0);
        let steps = (module.view::<scf::For>(op).map(|op| vec![op.step]))
            .or_else(|| module.view::<scf::Parallel>(op).map(|op| op.step));
        let message = if let Some(assert) = module.view::<cf::Assert>(op) {
            assert.message.to_string()
        } else if self.is_request(op) {
            "the device failed".into()
        } else if is_on_heap(module, op) {
            format!("out of memory for a {}", module.ty(module.result(op)))
        } else if steps.is_some_and(|steps| steps.iter().any(may_stall)) {
            "the step of a loop must be positive".into()
        } else {
            return;
        };
        self.failures.push(
            Diagnostic::error("run::failed", message)
                .with_label(module.location(op), "while running this"),
        );
        self.statuses.insert(op, self.failures.len());
    }

    fn number_kernel(&mut self, op: Op) {
        let module = self.module;
        let Some(call) = call_of_function(module, op) else { return };
        let nodes =
            module.attribute(op, "rt.node").and_then(Attribute::as_string).unwrap_or(call.callee.0);
        let flops = module
            .attribute(op, "rt.flops")
            .and_then(Attribute::as_integer)
            .and_then(|flops| flops.try_into().ok());
        self.kernel_numbers.insert(op, self.kernels.len());
        self.kernels.push(Kernel {
            function: call.callee.0.to_string(),
            nodes: nodes.to_string(),
            flops,
        });
    }
}

/// `op`, if it calls a function of the module and not the runtime.
fn call_of_function(module: &Module, op: Op) -> Option<func::Call> {
    module.view::<func::Call>(op).filter(|call| call.reported_value(module, op).is_none())
}

/// Refuses calls of functions without a body, and recursion, which could overflow the stack.
fn check_calls(
    module: &Module,
    function: Op,
    callers: &mut Vec<Op>,
    checked: &mut FxHashSet<Op>,
) -> Result<()> {
    if !checked.insert(function) {
        return Ok(());
    }
    callers.push(function);
    for op in module.walk(function) {
        let Some(call) = call_of_function(module, op) else { continue };
        if func::ExternalKernel::called_by(module, op).is_some() {
            continue;
        }
        let (callee, definition) = call.function(module, op)?;
        if module.blocks(definition.body).is_empty() {
            return Err(illegal(module, op, &format!("`@{}` has no body", definition.name)));
        }
        if callers.contains(&callee) {
            return Err(illegal(module, op, "a function cannot call itself, even through others"));
        }
        if callers.len() >= MAX_NESTING {
            return Err(illegal(
                module,
                op,
                &format!("calls are nested more than {MAX_NESTING} deep"),
            ));
        }
        check_calls(module, callee, callers, checked)?;
    }
    callers.pop();
    Ok(())
}

pub(super) fn illegal(module: &Module, op: Op, why: &str) -> Diagnostic {
    Diagnostic::error(
        "lower::illegal",
        format!("`{}` cannot be lowered to LLVM", module.op_name(op)),
    )
    .with_label(module.location(op), why)
}
