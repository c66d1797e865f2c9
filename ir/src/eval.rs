//! The reference interpreter. It runs each op's [`Definition::eval`], and knows no op itself.

use std::cell::RefCell;
use std::rc::Rc;

use rt_runtime::Tensor;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, Definition, Diagnostic, Module, Name, Op, Region, Result, Value};

/// A value at run time.
#[derive(Clone, Debug, Default)]
pub enum Datum {
    /// Not computed yet.
    #[default]
    Unset,
    /// A scalar or a vector.
    Lanes(Lanes),
    /// An immutable tensor.
    Tensor(Tensor),
    /// Mutable memory.
    Buffer(Buffer),
}

/// The bits of each lane as the IR type stores them, zero-extended. A scalar is one lane.
pub type Lanes = SmallVec<[u64; 16]>;

/// A row-major view of mutable bytes.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// The allocation, which other views may share.
    pub bytes: Rc<RefCell<Vec<u8>>>,
    /// Where the view starts, in bytes.
    pub offset: usize,
    /// The extent of each axis.
    pub shape: Vec<usize>,
}

/// Where control goes after an op.
#[derive(Clone, Debug)]
pub enum Flow {
    /// To the next op.
    Next,
    /// Out of the region, with the op's operands as its results.
    Yield,
    /// To another block, with these arguments.
    Branch(Block, Vec<Value>),
}

/// The state of a running program.
pub struct Frame<'m> {
    module: &'m Module,
    op: Op,
    data: Vec<Datum>,
    symbols: FxHashMap<Name, i64>,
    /// Each op is decoded the first time it runs.
    decoded: Vec<Option<Rc<dyn Definition>>>,
}

impl<'m> Frame<'m> {
    /// A frame in which no value is set.
    pub fn new(module: &'m Module) -> Frame<'m> {
        Frame {
            module,
            op: module.root(),
            data: vec![Datum::Unset; module.value_count()],
            symbols: FxHashMap::default(),
            decoded: vec![None; module.op_count()],
        }
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// The op that is running.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The datum of `value`.
    pub fn get(&self, value: Value) -> &Datum {
        &self.data[value.index()]
    }

    /// The lanes of the scalar or vector `value`.
    pub fn lanes(&self, value: Value) -> Result<&Lanes> {
        match self.get(value) {
            Datum::Lanes(lanes) => Ok(lanes),
            _ => Err(self.error("expected a scalar or a vector")),
        }
    }

    /// The tensor `value`.
    pub fn tensor(&self, value: Value) -> Result<&Tensor> {
        match self.get(value) {
            Datum::Tensor(tensor) => Ok(tensor),
            _ => Err(self.error("expected a tensor")),
        }
    }

    /// The buffer `value`.
    pub fn buffer(&self, value: Value) -> Result<&Buffer> {
        match self.get(value) {
            Datum::Buffer(buffer) => Ok(buffer),
            _ => Err(self.error("expected a buffer")),
        }
    }

    /// Sets the datum of `value`.
    pub fn set(&mut self, value: Value, datum: Datum) {
        self.data[value.index()] = datum;
    }

    /// Sets the only result of the running op, which is then done.
    pub fn finish(&mut self, result: Datum) -> Result<Flow> {
        self.set(self.module.result(self.op), result);
        Ok(Flow::Next)
    }

    /// The size that the symbolic dimension `name` has in this run.
    pub fn symbol(&self, name: Name) -> Option<i64> {
        self.symbols.get(&name).copied()
    }

    /// Gives the symbolic dimension `name` a size.
    pub fn bind_symbol(&mut self, name: Name, size: i64) {
        self.symbols.insert(name, size);
    }

    /// An error at the running op.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error("run::failed", message)
            .with_label(self.module.location(self.op), "while running this")
    }

    /// Runs `op`, whose operands are set.
    pub fn run_op(&mut self, op: Op) -> Result<Flow> {
        let outer = std::mem::replace(&mut self.op, op);
        let flow = self.decode(op).and_then(|definition| definition.eval(self));
        self.op = outer;
        flow
    }

    /// Runs `region`, whose entry arguments are set. Gives the values that it yields.
    pub fn run_region(&mut self, region: Region) -> Result<&'m [Value]> {
        let module = self.module;
        let mut next = module.ops(module.entry_block(region)).next();
        while let Some(op) = next {
            next = match self.run_op(op)? {
                Flow::Next => module.next_op(op),
                Flow::Yield => return Ok(module.operands(op)),
                Flow::Branch(block, arguments) => {
                    let data: Vec<_> = arguments.iter().map(|&v| self.get(v).clone()).collect();
                    for (&argument, datum) in module.arguments(block).iter().zip(data) {
                        self.set(argument, datum);
                    }
                    module.ops(block).next()
                }
            };
        }
        Ok(&[])
    }

    fn decode(&mut self, op: Op) -> Result<Rc<dyn Definition>> {
        if let Some(definition) = &self.decoded[op.index()] {
            return Ok(definition.clone());
        }
        let unknown = || self.error(format!("`{}` has no known meaning", self.module.op_name(op)));
        let definition: Rc<_> = self.module.definition(op).ok_or_else(unknown)?.into();
        self.decoded[op.index()] = Some(Rc::clone(&definition));
        Ok(definition)
    }
}
