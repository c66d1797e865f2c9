//! Walks a subgraph, and keeps what each tensor stands for.

use std::collections::{HashMap, HashSet};

use rt_ir::Value;
use rt_runtime::DType;

use super::model::{Blocks, Declaration, Model, Operation, Subgraph};
use super::node::{Argument, Node, Outcome};
use super::{ops, weights};
use crate::builder::{Builder, Operand};
use crate::compose::codes::Codes;
use crate::missing;
use crate::refusal::{Reason, Refusal, Result, invalid, unsupported};

/// How deeply subgraphs may nest. One that calls itself reaches it.
const MAX_DEPTH: usize = 16;

pub struct Scope<'a> {
    pub model: &'a Model<'a>,
    graph: &'a Subgraph<'a>,
    depth: usize,
    /// Whether this runs only once, before the first run.
    pub is_initializer: bool,
    /// The name of the variable that each resource tensor stands for.
    resources: HashMap<usize, String>,
    /// Those that the outputs or the variables depend on.
    operations: Vec<&'a Operation<'a>>,
    needed: Vec<bool>,
    values: Vec<Option<Value>>,
}

impl<'a> Scope<'a> {
    /// Fails if the outputs depend on operators that are not supported.
    pub fn new(model: &'a Model<'a>, graph: &'a Subgraph<'a>, depth: usize) -> Result<Self> {
        let mut needed = vec![false; graph.tensors.len()];
        graph.outputs.iter().for_each(|&tensor| needed[tensor] = true);
        let mut operations = Vec::new();
        for operation in graph.operations.iter().rev() {
            if operation.outputs.iter().any(|&tensor| needed[tensor])
                || has_effects(model, operation)
            {
                operation.inputs.iter().flatten().for_each(|&tensor| needed[tensor] = true);
                operations.push(operation);
            }
        }
        operations.reverse();

        let lacking = operations.iter().filter(|operation| ops::find(operation.operator).is_none());
        let lacking = lacking.map(|operation| (operation.operator, name_of(graph, operation)));
        missing::check(lacking, "docs/tflite.md", ops::why_missing)?;
        Ok(Self {
            model,
            graph,
            depth,
            is_initializer: false,
            resources: HashMap::new(),
            operations,
            values: vec![None; needed.len()],
            needed,
        })
    }

    pub fn needs(&self, tensor: usize) -> bool {
        self.needed[tensor]
    }

    pub fn declaration(&self, tensor: usize) -> &Declaration<'a> {
        &self.graph.tensors[tensor]
    }

    pub fn define(&mut self, tensor: usize, value: Value) {
        self.values[tensor] = Some(value);
    }

    /// Builds the operations, and gives the subgraph's outputs. After a refusal it goes on with
    /// those that do not depend on the refused one.
    pub fn run(mut self, b: &mut Builder) -> Result<Vec<Value>, Vec<Refusal>> {
        let mut refusals = Vec::new();
        let mut lost = HashSet::<usize>::new();
        for operation in std::mem::take(&mut self.operations) {
            if !operation.inputs.iter().flatten().any(|tensor| lost.contains(tensor)) {
                let Err(refusal) = self.build(b, operation) else { continue };
                let kind = format!("{} node", operation.operator);
                refusals.push(refusal.about(&kind, name_of(self.graph, operation)));
            }
            lost.extend(&operation.outputs);
        }
        if !refusals.is_empty() {
            return Err(refusals);
        }
        Ok(self.graph.outputs.iter().map(|&tensor| self.value(b, tensor)).collect::<Result<_>>()?)
    }

    /// Builds subgraph `number` on `arguments`, and gives its outputs.
    pub fn call(&self, b: &mut Builder, number: i64, arguments: &[Value]) -> Result<Vec<Value>> {
        self.enter(b, number, arguments, self.is_initializer)
    }

    /// Builds subgraph `number`, whose assignments give the variables their first values.
    pub fn initialize(&self, b: &mut Builder, number: i64) -> Result<Vec<Value>> {
        self.enter(b, number, &[], true)
    }

    /// The name of the variable that is the first input of `operation`.
    pub fn resource(&self, operation: &Operation) -> Result<&str> {
        let name = operation
            .inputs
            .first()
            .copied()
            .flatten()
            .and_then(|tensor| self.resources.get(&tensor));
        name.map(String::as_str)
            .ok_or_else(|| unsupported("its variable is passed to its subgraph"))
    }

    /// Subgraph `number`, which is not built.
    pub fn subgraph(&self, number: i64) -> Result<Subgraph<'a>> {
        self.model.subgraph(number)
    }

    fn enter(
        &self,
        b: &mut Builder,
        number: i64,
        arguments: &[Value],
        is_initializer: bool,
    ) -> Result<Vec<Value>> {
        if self.depth == MAX_DEPTH {
            let message =
                format!("subgraph {number} calls itself, or calls nest over {MAX_DEPTH} deep");
            return Err(Refusal::new(Reason::Cycle, message));
        }
        let graph = self.model.subgraph(number)?;
        if graph.inputs.len() != arguments.len() {
            let (expected, given) = (graph.inputs.len(), arguments.len());
            return Err(invalid(format!(
                "its subgraph has {expected} inputs, but is given {given}"
            )));
        }
        let mut scope = Scope { is_initializer, ..Scope::new(self.model, &graph, self.depth + 1)? };
        graph.inputs.iter().zip(arguments).for_each(|(&tensor, &x)| scope.define(tensor, x));
        scope.run(b).map_err(|mut refusals| refusals.swap_remove(0))
    }

    fn build(&mut self, b: &mut Builder, operation: &'a Operation<'a>) -> Result<()> {
        let operator = ops::find(operation.operator).expect("`new` found every operator");
        if let ("VAR_HANDLE", Some(options), &[handle]) =
            (operation.operator, operation.options, &operation.outputs[..])
        {
            self.resources.insert(handle, format!("{}{}", options.text(0)?, options.text(1)?));
            return Ok(());
        }
        for &tensor in operation.inputs.iter().flatten().chain(&operation.outputs) {
            if self.graph.tensors[tensor].is_complex()? && !operator.particulars.takes_complex {
                return Err(unsupported("it works on complex numbers"));
            }
        }
        let mut inputs = Vec::new();
        for &tensor in &operation.inputs {
            let tensor = tensor.filter(|tensor| !self.resources.contains_key(tensor));
            inputs.push(tensor.map(|tensor| self.argument(b, tensor)).transpose()?);
        }
        let outcome = |&tensor: &usize| {
            let declaration = &self.graph.tensors[tensor];
            if declaration.packed_bits()?.is_some() {
                return Err(unsupported("it computes integers of under 8 bits"));
            }
            Ok(Outcome { dtype: declaration.dtype()?, quantization: declaration.quantization()? })
        };
        let outputs = operation.outputs.iter().map(outcome).collect::<Result<_>>()?;
        let node = Node { operator, operation, inputs, outputs, scope: self };
        let values = b.node(name_of(self.graph, operation), |b| operator.translate(b, node))?;
        operation.outputs.iter().zip(values).for_each(|(&tensor, x)| self.define(tensor, x));
        Ok(())
    }

    fn argument(&mut self, b: &mut Builder, tensor: usize) -> Result<Argument> {
        let declaration = self.graph.tensors[tensor];
        let quantization =
            declaration.quantization().map_err(|refusal| refusal.about("tensor", declaration.name));
        Ok(Argument { value: self.value(b, tensor)?, quantization: quantization? })
    }

    /// A weight is built at its first use, so one that is not needed is never read.
    fn value(&mut self, b: &mut Builder, tensor: usize) -> Result<Value> {
        if let Some(value) = self.values[tensor] {
            return Ok(value);
        }
        let declaration = &self.graph.tensors[tensor];
        let name = declaration.short_name();
        let built = b.node(name, |b| Ok(vec![self.stored(b, tensor, declaration)?]));
        let value = built.map_err(|refusal| refusal.about("tensor", name))?[0];
        self.define(tensor, value);
        Ok(value)
    }

    fn stored(&self, b: &mut Builder, tensor: usize, declaration: &Declaration) -> Result<Value> {
        let (shape, data) = (declaration.shape()?, self.model.data(declaration)?);
        if declaration.is_variable()? {
            // Its reader updates it, which another reader or the caller would then see.
            let readers = self.graph.operations.iter().flat_map(|operation| &operation.inputs);
            let uses = readers.flatten().chain(&self.graph.outputs);
            if uses.filter(|&&used| used == tensor).count() > 1 {
                return Err(unsupported("it is a state with several users"));
            }
            let extents = Vec::from_iter(shape.iter().map(|&extent| Operand::Int(extent as i64)));
            let zero_point =
                declaration.quantization()?.map_or(0, |parameters| parameters.zero_points[0]);
            let zero = b.value(zero_point, declaration.dtype()?);
            return Ok(b.broadcast(zero, &extents));
        }
        if let Some(blocks) = declaration.blocks()? {
            return self.dequantized(b, &weights::codes(declaration, data)?, &blocks);
        }
        if data.is_empty() && !shape.contains(&0) && declaration.sparsity()?.is_none() {
            return Err(invalid("it has no data, and no earlier operator computes it"));
        }
        Ok(b.constant(weights::tensor(declaration, data)?))
    }

    fn dequantized(&self, b: &mut Builder, codes: &Codes, blocks: &Blocks) -> Result<Value> {
        let axis =
            codes.shape.len().checked_sub(1).ok_or_else(|| invalid("a scalar has no blocks"))?;
        let mut shape =
            Vec::from_iter(codes.shape.iter().map(|&extent| Operand::Int(extent as i64)));
        shape[axis] = Operand::Int(codes.shape[axis].div_ceil(blocks.size) as i64);
        let mut parameters = |tensor: usize| {
            let declaration = self
                .graph
                .tensors
                .get(tensor)
                .ok_or_else(|| invalid(format!("the model has no tensor {tensor}")))?;
            let stored = b.constant(weights::tensor(declaration, self.model.data(declaration)?)?);
            let wide = b.cast(stored, DType::F32);
            Ok::<_, Refusal>(b.reshape(wide, &shape))
        };
        let (scales, zero_points) =
            (parameters(blocks.scales)?, blocks.zero_points.map(parameters).transpose()?);
        let zero_points = zero_points.unwrap_or_else(|| b.value(0, DType::F32));
        Ok(codes.dequantize(b, axis, blocks.size, scales, zero_points))
    }
}

/// Whether `operation` may assign a variable, by itself or in a subgraph.
fn has_effects(model: &Model, operation: &Operation) -> bool {
    let fields: &[usize] = match operation.operator {
        "ASSIGN_VARIABLE" | "CALL_ONCE" => return true,
        "IF" | "WHILE" => &[0, 1],
        "STABLEHLO_COMPOSITE" => &[1],
        _ => &[],
    };
    let subgraph = |&field: &usize| {
        model.subgraph(operation.options?.scalar_or_zero::<i32>(field).ok()?.into()).ok()
    };
    // One that nests further is taken to assign.
    let assigns = |graph: Subgraph| {
        graph
            .operations
            .iter()
            .any(|inner| matches!(inner.operator, "ASSIGN_VARIABLE" | "IF" | "WHILE"))
    };
    fields.iter().filter_map(subgraph).any(assigns)
}

/// Operators have no names, so one goes by that of its first output.
fn name_of<'a>(graph: &Subgraph<'a>, operation: &Operation<'a>) -> &'a str {
    let mut names = operation.outputs.iter().map(|&tensor| graph.tensors[tensor].short_name());
    names.find(|name| !name.is_empty()).unwrap_or(operation.operator)
}
