//! The reference interpreter. It runs each op's [`Definition::eval`], and knows no op itself.

mod buffer;
mod races;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use rt_tensor::Tensor;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::buffer::Buffer;
use self::races::Touch;
pub use self::races::{RaceDetector, Worker};
use crate::{Block, Definition, Diagnostic, MAX_NESTING, Module, Name, Op, Region, Result, Value};

/// A value at run time.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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

/// Where control goes after an op.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Flow {
    /// To the next op.
    Next,
    /// Out of the region, with the op's operands as its results.
    Yield,
    /// To another block, with these arguments.
    Branch(Block, Vec<Value>),
}

/// Runs one op, as [`Frame::run_op`] does, and may watch it or stand in for it.
pub type RunOp<'s, 'm> = dyn FnMut(&mut Frame<'m>, Op) -> Result<Flow> + 's;

/// The state of a running program.
pub struct Frame<'m> {
    module: &'m Module,
    op: Op,
    data: Vec<Datum>,
    /// Scratch space for [`Frame::assign`], which runs once per iteration of every loop.
    staged: Vec<Datum>,
    symbols: FxHashMap<Name, i64>,
    reported: Vec<i64>,
    /// The bodies of the functions that are running.
    calls: Vec<Region>,
    /// Each op is decoded the first time it runs.
    decoded: Vec<Option<Rc<dyn Definition>>>,
    /// An access borrows its buffer from the frame, and so cannot change the frame itself.
    races: RefCell<Option<RaceDetector>>,
}

impl<'m> Frame<'m> {
    /// A frame in which no value is set.
    pub fn new(module: &'m Module) -> Frame<'m> {
        Frame {
            module,
            op: module.root(),
            data: vec![Datum::Unset; module.value_count()],
            staged: Vec::new(),
            symbols: FxHashMap::default(),
            reported: Vec::new(),
            calls: Vec::new(),
            decoded: vec![None; module.op_count()],
            races: RefCell::new(None),
        }
    }

    /// The module.
    #[inline]
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// The op that is running.
    #[inline]
    pub fn op(&self) -> Op {
        self.op
    }

    /// The datum of `value`.
    #[inline]
    pub fn get(&self, value: Value) -> &Datum {
        &self.data[value.index()]
    }

    /// The lanes of the scalar or vector `value`.
    #[inline]
    pub fn lanes(&self, value: Value) -> Result<&Lanes> {
        match self.get(value) {
            Datum::Lanes(lanes) => Ok(lanes),
            _ => Err(self.error("expected a scalar or a vector")),
        }
    }

    /// The bits of the scalar `value`.
    #[inline]
    pub fn scalar(&self, value: Value) -> Result<u64> {
        match self.lanes(value)?[..] {
            [bits] => Ok(bits),
            _ => Err(self.error("expected a scalar")),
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
    #[inline]
    pub fn buffer(&self, value: Value) -> Result<&Buffer> {
        match self.get(value) {
            Datum::Buffer(buffer) => Ok(buffer),
            _ => Err(self.error("expected a buffer")),
        }
    }

    /// Sets the datum of `value`.
    #[inline]
    pub fn set(&mut self, value: Value, datum: Datum) {
        self.data[value.index()] = datum;
    }

    /// Gives each of `targets` the datum of its source, all at once, since the lists may overlap.
    pub fn assign(&mut self, targets: impl IntoIterator<Item = Value>, sources: &[Value]) {
        let mut staged = std::mem::take(&mut self.staged);
        staged.extend(sources.iter().map(|&source| self.get(source).clone()));
        for (target, datum) in targets.into_iter().zip(staged.drain(..)) {
            self.set(target, datum);
        }
        self.staged = staged;
    }

    /// Sets the only result of the running op, which is then done.
    #[inline]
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

    /// The values that the program has given for the message of a check that is about to fail.
    pub fn reported_values(&mut self) -> &mut Vec<i64> {
        &mut self.reported
    }

    /// What watches the accesses while a parallel op runs. That op sets it, and takes it away.
    pub fn race_detector(&mut self) -> &mut Option<RaceDetector> {
        self.races.get_mut()
    }

    /// Tells any race detector that the running op touches `elements` of `buffer`, each of `size`
    /// bytes.
    #[inline]
    pub fn note_access(
        &self,
        buffer: &Buffer,
        elements: Range<usize>,
        size: usize,
        is_write: bool,
    ) -> Result<()> {
        let Some(detector) = &mut *self.races.borrow_mut() else { return Ok(()) };
        for element in elements {
            if let Some(touches) = detector.note(self.op, buffer, element * size, is_write) {
                return Err(self.race(element, touches));
            }
        }
        Ok(())
    }

    #[cold]
    fn race(&self, element: usize, [earlier, later]: [Touch; 2]) -> Diagnostic {
        let describe = |Touch { worker: Worker { group, item }, is_write, .. }| {
            let verb = if is_write { "writes" } else { "reads" };
            format!("work-item {item} of group {group} {verb} it")
        };
        let help = if earlier.worker.group == later.worker.group {
            "put a `gpu.barrier` between the two, or give each work-item elements of its own"
        } else {
            "nothing can order two groups: give each elements of its own, or use two launches"
        };
        Diagnostic::error("run::race", format!("two work-items race for element {element}"))
            .with_label(self.module.location(later.op), describe(later))
            .with_label(self.module.location(earlier.op), describe(earlier))
            .with_help(help)
    }

    /// An error at the running op.
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error("run::failed", message)
            .with_label(self.module.location(self.op), "while running this")
    }

    /// The error for a running op that has no reference semantics.
    pub(crate) fn meaningless(&self) -> Diagnostic {
        let message = format!("`{}` cannot be interpreted", self.module.op_name(self.op));
        Diagnostic::error("eval::undefined", message)
            .with_label(self.module.location(self.op), "it has no reference semantics")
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
        self.run_blocks(region, Frame::run_op)
    }

    /// Like [`Frame::run_region`], for the body of a function. Each tensor is dropped after its
    /// last use, so a model takes little more memory than its largest layer.
    pub fn call(&mut self, body: Region) -> Result<&'m [Value]> {
        self.call_with(body, &mut Frame::run_op)
    }

    /// Like [`Frame::call`], where `step` runs each op that is directly in `body`.
    pub fn call_with(&mut self, body: Region, step: &mut RunOp<'_, 'm>) -> Result<&'m [Value]> {
        if self.calls.contains(&body) {
            return Err(self.error("a function cannot call itself, even through others"));
        }
        if self.calls.len() >= MAX_NESTING {
            return Err(self.error(format!("calls are nested more than {MAX_NESTING} deep")));
        }
        self.calls.push(body);
        let last_uses = last_uses(self.module, body);
        let returned = self.run_blocks(body, |frame, op| {
            let flow = step(frame, op)?;
            let is_done = matches!(flow, Flow::Next);
            for &value in last_uses.get(&op).filter(|_| is_done).into_iter().flatten() {
                frame.set(value, Datum::Unset);
            }
            Ok(flow)
        });
        self.calls.pop();
        returned
    }

    fn run_blocks(
        &mut self,
        region: Region,
        mut step: impl FnMut(&mut Self, Op) -> Result<Flow>,
    ) -> Result<&'m [Value]> {
        let module = self.module;
        let mut next = module.ops(module.entry_block(region)).next();
        while let Some(op) = next {
            next = match step(self, op)? {
                Flow::Next => module.next_op(op),
                Flow::Yield => return Ok(module.operands(op)),
                Flow::Branch(block, arguments) => {
                    self.assign(module.arguments(block).iter().copied(), &arguments);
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
        let definition: Rc<_> =
            self.module.definition(op).ok_or_else(|| self.meaningless())?.into();
        self.decoded[op.index()] = Some(Rc::clone(&definition));
        Ok(definition)
    }
}

/// For each op directly in `body`, the tensors that nothing after it uses. With several blocks,
/// control may come back, so there are none.
fn last_uses(module: &Module, body: Region) -> FxHashMap<Op, Vec<Value>> {
    let mut found = FxHashMap::<_, Vec<_>>::default();
    let &[block] = module.blocks(body) else { return found };
    let mut seen = FxHashSet::default();
    for op in module.ops(block).collect::<Vec<_>>().into_iter().rev() {
        for &value in module.walk(op).into_iter().flat_map(|inner| module.operands(inner)) {
            if module.ty(value).is_tensor() && seen.insert(value) {
                found.entry(op).or_default().push(value);
            }
        }
    }
    found
}
