//! A run, with every value that `@main` computes on the way.

use std::collections::HashMap;

use rt_dialects::func::{self, Func};
use rt_dialects::tloop::{self, Nest};
use rt_ir::definition::Fields;
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::{Attribute, Builder};
use rt_ir::{AttributeKind, Dictionary, Location, Module, Op, Result, Traits, Type, Value};
use rt_lowering::Stage;
use rt_runtime::{DType, Tensor};

use super::compiled;

/// A run, with the values that it computed.
#[derive(Default)]
pub struct Trace {
    /// In the order in which they were made.
    pub values: Vec<Seen>,
    /// What the program returned.
    pub outputs: Vec<Tensor>,
    /// Which of `values` each output is, as far as that is known.
    pub returned: Vec<Option<usize>>,
    /// The latest of `values` that each value of the IR has held.
    latest: HashMap<Value, usize>,
    /// The results of each pure op. A pass changes few ops, so the next run mostly finds them here.
    results: HashMap<Computation, Vec<Tensor>>,
}

/// A tensor, or a buffer just after it was written.
pub struct Seen {
    /// The value of the IR that held it.
    pub value: Value,
    /// That value's name.
    pub name: Option<String>,
    /// Where it was made.
    pub location: Location,
    /// The name of the op that made it; empty for an input.
    pub maker: &'static str,
    /// Whether it is neither an input nor a constant.
    pub is_computed: bool,
    /// The earlier ones that it was made from, in the order of their use.
    pub sources: Vec<usize>,
    /// The elements.
    pub tensor: Tensor,
}

/// An op and its operands. The trace keeps those alive, so their addresses stand for their bytes.
#[derive(PartialEq, Eq, Hash)]
struct Computation {
    name: &'static str,
    properties: Dictionary,
    result_types: Vec<Type>,
    operands: Vec<(usize, DType, Vec<usize>)>,
}

impl Trace {
    /// Runs `module`. An op that the `earlier` run also had, on the very same data, is not run again.
    pub fn record(module: &Module, inputs: &[Tensor], earlier: Option<&Trace>) -> Result<Trace> {
        let mut trace = Trace::default();
        let body = module.entry_block(func::main(module)?.1.body);
        for (&argument, input) in module.arguments(body).iter().zip(inputs) {
            trace.add(module, argument, None, input.clone());
        }
        let outputs =
            func::interpret_with(module, inputs, &mut |frame, op| trace.step(frame, op, earlier))?;
        Ok(Trace { outputs, ..trace })
    }

    /// Runs a program of the tloop stage as compiled code, which is far quicker than [`Trace::record`].
    /// `None` if it is of another stage, or cannot be run so.
    pub(super) fn compile(module: &Module, inputs: &[Tensor]) -> Option<Trace> {
        let body = module.entry_block(func::main(module).ok()?.1.body);
        let exit = module.last_op(body).filter(|&last| module.is::<func::Return>(last))?;
        if Stage::of(module) != Stage::Tloop {
            return None;
        }
        let results = module.ops(body).flat_map(|op| module.results(op));
        let tensors: Vec<_> = results.filter(|&value| module.ty(value).is_tensor()).collect();
        let contents = compiled::run_checked(returning(module, &tensors)?, inputs)?.ok()?;

        let mut trace = Trace::default();
        for (&argument, input) in module.arguments(body).iter().zip(inputs) {
            trace.add(module, argument, None, input.clone());
        }
        for (value, tensor) in tensors.into_iter().zip(contents) {
            trace.add(module, value, module.defining_op(value), tensor);
        }
        for value in module.operands(exit) {
            trace.outputs.push(trace.tensor(*value)?.clone());
            trace.returned.push(trace.latest.get(value).copied());
        }
        Some(trace)
    }

    /// What the tensor `value` held.
    pub fn tensor(&self, value: Value) -> Option<&Tensor> {
        self.latest.get(&value).map(|&index| &self.values[index].tensor)
    }

    fn step(&mut self, frame: &mut Frame, op: Op, earlier: Option<&Trace>) -> Result<Flow> {
        let module = frame.module();
        if module.is::<func::Return>(op) {
            self.returned =
                module.operands(op).iter().map(|it| self.latest.get(it).copied()).collect();
        }
        let computation = Computation::of(frame, op);
        let known = earlier.zip(computation.as_ref()).and_then(|(run, key)| run.results.get(key));
        let buffers = buffers(frame, op);
        let mut flow = Flow::Next;
        match known {
            Some(tensors) => {
                let results = module.results(op).zip(tensors);
                results
                    .for_each(|(result, tensor)| frame.set(result, Datum::Tensor(tensor.clone())));
            }
            None => flow = frame.run_op(op)?,
        }

        let tensor = |value| Some((value, frame.tensor(value).ok()?.clone()));
        let results: Vec<_> = module.results(op).filter_map(tensor).collect();
        if let Some(key) = computation.filter(|_| results.len() == module.results(op).len()) {
            self.results.insert(key, results.iter().map(|(_, tensor)| tensor.clone()).collect());
        }
        let now = |(value, old)| Some((value, contents(frame, value).filter(|new| *new != old)?));
        for (value, tensor) in results.into_iter().chain(buffers.into_iter().filter_map(now)) {
            self.add(module, value, Some(op), tensor);
        }
        Ok(flow)
    }

    fn add(&mut self, module: &Module, value: Value, op: Option<Op>, tensor: Tensor) {
        let used = op.into_iter().flat_map(|op| used_values(module, op));
        let sources = used.filter_map(|used| self.latest.get(&used).copied()).collect();
        self.latest.insert(value, self.values.len());
        self.values.push(Seen {
            value,
            name: module.name_hint(value).map(str::to_owned),
            location: op.map_or(module.value_location(value), |op| module.location(op)),
            maker: op.map_or("", |op| module.op_name(op)),
            is_computed: op.is_some_and(|op| !module.has_traits(op, Traits::CONSTANT)),
            sources,
            tensor,
        });
    }
}

impl Seen {
    /// What to call it.
    pub fn describe(&self) -> String {
        let nodes: Vec<_> = self.location.node_names().iter().map(|it| format!("`{it}`")).collect();
        match (&nodes[..], &self.name) {
            ([node], _) => format!("node {node}"),
            ([], Some(name)) => format!("`%{name}`"),
            ([], None) => format!("a `{}`", self.maker),
            (nodes, _) => format!("the fused nodes {}", nodes.join(", ")),
        }
    }
}

impl Computation {
    fn of(frame: &Frame, op: Op) -> Option<Computation> {
        let (module, mut names_weight) = (frame.module(), false);
        // A weight's name says nothing of its bytes, and reading it costs nothing.
        for (_, attribute) in module.properties(op).entries() {
            attribute.walk(&mut |it| {
                names_weight |= matches!(it.kind(), AttributeKind::DenseResource { .. })
            });
        }
        let traits = module.kind(op).traits() & (Traits::PURE | Traits::TERMINATOR);
        if traits != Traits::PURE || !module.regions(op).is_empty() || names_weight {
            return None;
        }
        let identity = |&operand: &Value| {
            let tensor = frame.tensor(operand).ok()?;
            Some((tensor.data().as_ptr().addr(), tensor.dtype(), tensor.shape().to_vec()))
        };
        Some(Computation {
            name: module.op_name(op),
            properties: module.properties(op),
            result_types: module.results(op).map(|result| module.ty(result)).collect(),
            operands: module.operands(op).iter().map(identity).collect::<Option<_>>()?,
        })
    }
}

/// A copy of `module` whose `@main` returns `values`.
fn returning(module: &Module, values: &[Value]) -> Option<Module> {
    let mut module = module.clone();
    let (op, main) = func::main(&module).ok()?;
    let body = module.entry_block(main.body);
    for op in module.ops(body).collect::<Vec<_>>() {
        start_from_zeros(&mut module, op);
    }
    module.set_operands(module.last_op(body)?, values);
    let results = values.iter().map(|&value| module.ty(value)).collect();
    let ty = Type::function(main.inputs().to_vec(), results);
    let main = Func { ty, res_attrs: Vec::new(), ..main };
    module.set_properties(op, main.into_state(&[]).properties);
    Some(module)
}

/// A nest may leave elements unwritten, and those may not be returned.
fn start_from_zeros(module: &mut Module, op: Op) {
    let Some(Nest { mut inits, .. }) = module.view(op) else { return };
    for result in module.results(op).skip(inits.len()).collect::<Vec<_>>() {
        let ty = module.ty(result);
        let Some((dtype, _)) = ty.dtype().zip(ty.static_shape()) else { break };
        let value = Attribute::new(AttributeKind::Dense { ty, data: vec![0; dtype.size()] });
        inits.push(Builder::before(module, op).value(tloop::Constant { value }));
    }
    module.set_operands(op, &inits);
}

/// What `op` and the ops inside it use.
fn used_values(module: &Module, op: Op) -> Vec<Value> {
    module.walk(op).into_iter().flat_map(|inner| module.operands(inner)).copied().collect()
}

/// The present contents of each buffer that `op` may write.
fn buffers(frame: &Frame, op: Op) -> Vec<(Value, Tensor)> {
    let module = frame.module();
    if !module.is::<func::Call>(op) && module.regions(op).is_empty() {
        return Vec::new();
    }
    let mut used = used_values(module, op);
    used.sort_by_key(|value| value.index());
    used.dedup();
    used.into_iter().filter_map(|value| Some((value, contents(frame, value)?))).collect()
}

fn contents(frame: &Frame, value: Value) -> Option<Tensor> {
    let Datum::Buffer(buffer) = frame.get(value) else { return None };
    buffer.to_tensor(frame.module().ty(value).dtype()?)
}
