//! Builds `@main` from graph ops, for an importer of any format.
//!
//! Building never fails on shapes. An op whose operands do not fit is created all the same, and
//! `--infer-types` explains it later, with the whole model at hand.

mod checks;
mod control;
mod fold;
mod known;
mod layout;
mod math;
mod ports;
mod variables;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};

use half::{bf16, f16};
use rt_dialects::func::{Func, Return};
use rt_dialects::graph::{Assert, Constant, Yield};
use rt_ir::definition::Fields;
use rt_ir::infer::assume_input_shapes;
use rt_ir::{Attribute, Block, Definition, Dictionary, Location, Module, Region, Type, Value};
use rt_runtime::{Blob, DType, Tensor};

pub use self::control::Iteration;
pub(crate) use self::control::{Branches, LoopBody};
pub use self::layout::END;
pub use self::math::{Operand, Over};
pub use self::ports::Input;
pub use self::variables::VARIABLE;
use self::variables::Variables;
use crate::Options;
pub(crate) use crate::extents;
use crate::refusal::{Result, unsupported};

/// The most nodes that a model may expand to. A few nested calls or loops can multiply without end.
const MAX_NODES: usize = 2_000_000;

/// Builds the `@main` of an imported model. It folds shape computations as it goes, so that a
/// translation can ask what a value [is known](Builder::known) to hold.
pub struct Builder<'a> {
    options: &'a Options,
    module: Module,
    /// The body of `@main`.
    region: Region,
    /// Where ops go: that body, or a branch or a loop in it.
    block: Block,
    input_attributes: Vec<Dictionary>,
    outputs: Vec<(Dictionary, Value)>,
    variables: Variables,
    /// The index of each loop that the next op is in.
    loop_indices: Vec<Value>,
    node: CurrentNode,
    node_count: usize,
    /// What evaluation has found; `None` for a value that only a run can tell.
    known: HashMap<Value, Option<Tensor>>,
    /// The values that only constants lead to.
    independent: HashSet<Value>,
    /// Whether a translation has relied on an extent that follows from the inputs' shapes.
    assumes_shapes: Cell<bool>,
    /// The last value whose elements or shape the current node has asked for in vain.
    missed: Cell<Option<known::Missed>>,
}

/// The model's node that is being built.
#[derive(Clone, Default)]
struct CurrentNode {
    name: String,
    location: Location,
    /// Its constants and shapes so far, which a decomposition asks for again and again.
    constants: HashMap<Attribute, Value>,
    shapes: HashMap<Value, Value>,
}

impl<'a> Builder<'a> {
    pub(crate) fn new(options: &'a Options) -> Self {
        Self::inside(rt_dialects::builtin::empty_module(), options)
    }

    pub(crate) fn inside(mut module: Module, options: &'a Options) -> Self {
        let (region, block) = module.create_body(&[]);
        Self {
            options,
            module,
            region,
            block,
            input_attributes: Vec::new(),
            outputs: Vec::new(),
            variables: Variables::default(),
            loop_indices: Vec::new(),
            node: CurrentNode::default(),
            node_count: 0,
            known: HashMap::new(),
            independent: HashSet::new(),
            assumes_shapes: Cell::new(false),
            missed: Cell::new(None),
        }
    }

    /// What the user said about the model.
    pub fn options(&self) -> &'a Options {
        self.options
    }

    /// Runs `build` for the model's node `name`. Its ops get that location, and its results that name.
    pub fn node(
        &mut self,
        name: &str,
        build: impl FnOnce(&mut Self) -> Result<Vec<Value>>,
    ) -> Result<Vec<Value>> {
        let results = self.at(name, Location::named(name), build);
        for &result in results.iter().flatten() {
            self.name(result, name);
        }
        results
    }

    /// Runs `build`, whose ops get `location`, and whose weights are named after `name`.
    pub fn at<T>(
        &mut self,
        name: &str,
        location: Location,
        build: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.node_count += 1;
        if self.node_count > MAX_NODES {
            return Err(unsupported(format!("the model expands to over {MAX_NODES} nodes")));
        }
        let inner = CurrentNode { name: name.to_owned(), location, ..CurrentNode::default() };
        let outer = std::mem::replace(&mut self.node, inner);
        self.missed.set(None);
        let outcome = build(self);
        self.node = outer;
        outcome
    }

    /// Calls `value` by `name`, unless it has one.
    pub fn name(&mut self, value: Value, name: &str) {
        if self.module.value_name(value).is_none() {
            self.module.set_value_name(value, Some(name.into()));
        }
    }

    /// The module that is being built.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// A builder for ops that are not the graph's, at the place of the next op.
    pub fn raw(&mut self) -> rt_ir::Builder<'_> {
        rt_ir::Builder::at_end(&mut self.module, self.block, self.node.location)
    }

    /// Adds a graph op, and gives its result.
    pub fn emit<T: Definition + Fields>(&mut self, op: T) -> Value {
        let op = rt_ir::Builder::at_end(&mut self.module, self.block, self.node.location).build(op);
        let result = self.module.result(op);
        if self.module.operands(op).iter().all(|operand| self.independent.contains(operand)) {
            self.independent.insert(result);
        }
        result
    }

    /// A constant that holds `tensor`. A large one becomes a weight, named after the node.
    pub fn constant(&mut self, tensor: Tensor) -> Value {
        let value = self.module.tensor_attribute(&self.node.name, &tensor);
        if let Some(&existing) = self.node.constants.get(&value) {
            return existing;
        }
        let constant = self.emit(Constant { value });
        self.node.constants.insert(value, constant);
        constant
    }

    /// An i64 vector.
    pub fn ints(&mut self, values: &[i64]) -> Value {
        self.constant(Tensor::from_elements(&[values.len()], values))
    }

    /// An f32 vector.
    pub fn floats(&mut self, values: &[f64]) -> Value {
        let narrow: Vec<f32> = values.iter().map(|&value| value as f32).collect();
        self.constant(Tensor::from_elements(&[values.len()], &narrow))
    }

    fn int_scalar(&mut self, number: i64, dtype: DType) -> Value {
        match dtype {
            _ if dtype.is_float() => self.float_scalar(number as f64, dtype),
            DType::Bool => self.scalar(dtype, &[u8::from(number != 0)]),
            _ => self.scalar(dtype, &number.to_le_bytes()[..dtype.size()]),
        }
    }

    fn float_scalar(&mut self, number: f64, dtype: DType) -> Value {
        match dtype {
            DType::F16 if f16::from_f64(number).to_f64() == number => {
                self.scalar(dtype, &f16::from_f64(number).to_le_bytes())
            }
            DType::BF16 if bf16::from_f64(number).to_f64() == number => {
                self.scalar(dtype, &bf16::from_f64(number).to_le_bytes())
            }
            // Sixteen bits would round it, and an epsilon perhaps to zero.
            DType::F16 | DType::BF16 => {
                let wide = self.float_scalar(number, DType::F32);
                self.cast(wide, dtype)
            }
            DType::F32 => self.scalar(dtype, &(number as f32).to_le_bytes()),
            DType::F64 => self.scalar(dtype, &number.to_le_bytes()),
            _ => self.int_scalar(number as i64, dtype),
        }
    }

    fn scalar(&mut self, dtype: DType, bytes: &[u8]) -> Value {
        let tensor = Tensor::new(dtype, Vec::new(), Blob::new(bytes.to_vec()));
        self.constant(tensor.expect("the bytes are one element"))
    }

    /// All that has been built, as `@main`.
    pub(crate) fn into_module(mut self) -> Module {
        self.finish_variables();
        let Self { mut module, region, input_attributes, outputs, assumes_shapes, .. } = self;
        while let Some(old) = module.last_op(module.body()) {
            module.erase(old);
        }
        let block = module.entry_block(region);
        let (res_attrs, values): (Vec<_>, Vec<_>) = outputs.into_iter().unzip();
        let types = |values: &[Value]| values.iter().map(|&value| module.ty(value)).collect();
        let ty = Type::function(types(module.arguments(block)), types(&values));
        let mut builder = rt_ir::Builder::at_end(&mut module, block, Location::default());
        builder.build_typed(Return { values }, &[]);
        let main = Func { arg_attrs: input_attributes, res_attrs, ..Func::new("main", ty, region) };
        let body = builder.module.body();
        builder.inside(body).build_typed(main, &[]);
        if assumes_shapes.get()
            && let Some(&input) = module.arguments(block).first()
        {
            assume_input_shapes(&mut module, input);
        }
        module
    }

    pub(crate) fn finish(self) -> Module {
        let mut module = self.into_module();
        // Translations build outputs that nobody asked for, and constants that became attributes.
        for op in module.walk(module.root()).into_iter().rev() {
            let is_unused = module.results(op).all(|result| !module.is_used(result));
            let asserts = || module.walk(op).into_iter().any(|inner| module.is::<Assert>(inner));
            if is_unused
                && !asserts()
                && module.kind(op).dialect() == rt_dialects::graph::DIALECT.name
                && !module.is::<Yield>(op)
            {
                module.erase(op);
            }
        }
        module.drop_unused_weights();
        module
    }
}
