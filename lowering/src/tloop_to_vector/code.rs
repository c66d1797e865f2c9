//! Writing one function of the vector stage.
//!
//! A pure op is emitted once, in the outermost loop that has its operands. Callers can therefore
//! ask for whatever they need, wherever they need it.

mod access;
mod arithmetic;
mod control;
mod indices;
mod launch;
mod transpose;

use rt_dialects::{arith, tloop, vector};
use rt_ir::definition::Fields;
use rt_ir::{
    Attribute, AttributeKind, Block, Builder, Diagnostic, Dictionary, Location, Module, Name,
    OpKind, OpState, Result, Type, TypeKind, Value, ValueDef,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::access::{CACHE_LINE, Cache};
pub use self::access::{flat_memref, stored_type};

/// The variable that stands for a lane's position in its vector.
pub const LANE: u32 = u32::MAX;

pub struct Code<'m> {
    pub module: &'m mut Module,
    /// The location that the next op gets.
    pub location: Location,
    /// The lanes of the vectors being emitted.
    pub lanes: i64,
    /// The size of each symbol, as an `index`.
    pub symbols: FxHashMap<Name, Value>,
    /// The blocks that are being filled, outermost first. An op is only created when its regions
    /// are complete, so the end of an outer block comes before the inner ones.
    scopes: Vec<Scope>,
    /// Nothing is hoisted out of this scope.
    floor: usize,
    /// The buffers that the code reads after writing them.
    pub mutable: FxHashSet<Value>,
    /// Whether other work-items may store to the same elements as the next stores do.
    pub may_repeat: bool,
    /// The loads from those since the last store, branch or loop. Only these can be shared.
    reloaded: FxHashMap<Key, Value>,
    /// Where an index was asked for whose expression is unknown. The code must then be refused.
    unknown_index: Option<Location>,
}

struct Scope {
    block: Block,
    emitted: FxHashMap<Key, Value>,
}

/// What makes two ops the same.
type Key = (&'static str, SmallVec<[Value; 4]>, Dictionary, Type);

fn key_of(state: &OpState) -> Key {
    (state.kind.name(), state.operands.clone(), state.properties, state.result_types[0])
}

impl<'m> Code<'m> {
    /// Emits at the end of `block`.
    pub fn new(module: &'m mut Module, block: Block, location: Location) -> Code<'m> {
        let scopes = vec![Scope { block, emitted: FxHashMap::default() }];
        Code {
            module,
            location,
            lanes: 1,
            symbols: FxHashMap::default(),
            scopes,
            floor: 0,
            mutable: FxHashSet::default(),
            may_repeat: false,
            reloaded: FxHashMap::default(),
            unknown_index: None,
        }
    }

    /// Checks that every index so far had a value. It must be called before the code is kept.
    pub fn finish(&self) -> Result<()> {
        let Some(location) = self.unknown_index else { return Ok(()) };
        let why = "an index or a size overflows, or its expression is too long";
        Err(Diagnostic::error("lower::unsupported", "this op cannot be compiled")
            .with_label(location, why))
    }

    /// A builder for ops that must stay where they are.
    pub fn here(&mut self) -> Builder<'_> {
        let innermost = self.scopes.last().expect("the function's own block is never closed");
        Builder::at_end(self.module, innermost.block, self.location)
    }

    pub fn constant(&mut self, value: Attribute) -> Value {
        self.pure(arith::Constant { value }.into_state(value.ty().as_slice()))
    }

    pub fn is_vector(&self, value: Value) -> bool {
        matches!(self.module.ty(value).kind(), TypeKind::Vector { .. })
    }

    /// `value` in every lane, unless it is a vector already.
    pub fn splat(&mut self, value: Value) -> Value {
        if self.is_vector(value) {
            return value;
        }
        let ty = self.vector_of(self.module.ty(value));
        self.pure(vector::Broadcast { source: value }.into_state(&[ty]))
    }

    /// The scalar op `state`, on vectors if any of its operands is one.
    pub fn elementwise(&mut self, mut state: OpState) -> Value {
        if state.operands.iter().any(|&operand| self.is_vector(operand)) {
            state.operands.iter_mut().for_each(|operand| *operand = self.splat(*operand));
            state.result_types[0] = self.vector_of(state.result_types[0]);
        }
        self.pure(state)
    }

    /// The elementwise op `T`, whose result has the element type of its last operand.
    fn apply<T: Fields>(&mut self, operands: &[Value]) -> Value {
        self.elementwise(self.state_of::<T>(operands))
    }

    fn state_of<T: Fields>(&self, operands: &[Value]) -> OpState {
        let mut state = OpState::new(OpKind::Registered(T::INFO));
        state.operands = operands.into();
        state.result_types.push(self.module.ty(operands[operands.len() - 1]).element());
        state
    }

    fn vector_of(&self, element: Type) -> Type {
        Type::vector(self.lanes, element)
    }

    fn pure(&mut self, state: OpState) -> Value {
        let depth =
            state.operands.iter().map(|&operand| self.depth(operand)).fold(self.floor, usize::max);
        self.emit_once(state, depth)
    }

    /// Emits a load. It is shared like a pure op for as long as its buffer stays the same, but it
    /// stays inside the loops and conditions that make it safe.
    fn pinned(&mut self, state: OpState) -> Value {
        if !self.mutable.contains(&state.operands[0]) {
            return self.emit_once(state, self.scopes.len() - 1);
        }
        let key = key_of(&state);
        if let Some(&value) = self.reloaded.get(&key) {
            return value;
        }
        let op = self.here().create(state);
        self.reloaded.insert(key, self.module.result(op));
        self.module.result(op)
    }

    fn emit_store(&mut self, mut state: OpState) {
        if self.may_repeat {
            let unit = Attribute::new(AttributeKind::Unit);
            state.attributes = state.attributes.with(tloop::Write::MAY_REPEAT, unit);
        }
        self.here().create(state);
        self.reloaded.clear();
    }

    fn emit_once(&mut self, state: OpState, depth: usize) -> Value {
        let key = key_of(&state);
        if let Some(&value) =
            self.scopes[self.floor..].iter().rev().find_map(|scope| scope.emitted.get(&key))
        {
            return value;
        }
        let op =
            Builder::at_end(self.module, self.scopes[depth].block, self.location).create(state);
        let value = self.module.result(op);
        self.scopes[depth].emitted.insert(key, value);
        value
    }

    /// The position in `scopes` of the block that defines `value`.
    fn depth(&self, value: Value) -> usize {
        let block = match self.module.def(value) {
            ValueDef::Result(op, _) => self.module.parent_block(op),
            ValueDef::Argument(block, _) => Some(block),
        };
        self.scopes
            .iter()
            .rposition(|scope| Some(scope.block) == block)
            .expect("the value is in scope")
    }
}
