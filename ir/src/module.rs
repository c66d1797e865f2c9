//! The program: ops, blocks, regions and values in plain tables.
//!
//! Handles stay valid for the life of their module and are never reused, so a side table can be a
//! `Vec` over [`Value::index`] or [`Op::index`]. An erased op keeps its slot; ask
//! [`Module::is_erased`] before trusting a handle that was held across a rewrite.

mod clone;
mod edit;
mod excerpt;
mod handles;
mod names;
mod query;
mod restructure;
mod revision;
mod spans;
mod symbols;
mod uses;
mod weights;

use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

pub use self::clone::Mapping;
pub use self::edit::Place;
use self::handles::Table;
pub use self::handles::{Block, Op, Region, Value};
use self::names::NameRange;
pub use self::restructure::{BuildBranch, Outlined};
use self::revision::Identity;
pub use self::revision::Revision;
use self::symbols::SymbolCache;
pub use self::uses::Use;
use self::uses::Uses;
pub use self::weights::Resource;
use self::weights::Weights;
use crate::definition::{OpInfo, Traits};
use crate::{Dictionary, Location, Name, Registry, Source, Type};

/// A whole program, with its weights and the text it was read from. Cloning shares the weights.
#[derive(Clone)]
pub struct Module {
    ops: Table<Op, OpData>,
    blocks: Table<Block, BlockData>,
    regions: Table<Region, RegionData>,
    values: Table<Value, ValueData>,
    uses: Uses,
    /// The names of all values, end to end.
    names: String,
    symbols: SymbolCache,
    root: Op,
    weights: Weights,
    source: Option<Arc<Source>>,
    registry: Registry,
    identity: Identity,
}

/// Which op an [`Op`] is an instance of.
#[derive(Clone, Copy, Debug)]
pub enum OpKind {
    /// An op with a definition.
    Registered(&'static OpInfo),
    /// An op of which only the name is known.
    Unregistered(Name),
}

/// Everything that makes an op, before it is created.
#[derive(Clone, Debug)]
#[expect(missing_docs, reason = "the fields are the parts of MLIR's generic form")]
pub struct OpState {
    pub kind: OpKind,
    pub operands: SmallVec<[Value; 4]>,
    pub result_types: SmallVec<[Type; 2]>,
    /// The attributes that the op's definition declares.
    pub properties: Dictionary,
    /// Any other attributes; a rewrite may drop them.
    pub attributes: Dictionary,
    pub regions: Vec<Region>,
    pub successors: Vec<Block>,
}

/// What defines a [`Value`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueDef {
    /// The result of an op, by position.
    Result(Op, u32),
    /// The argument of a block, by position.
    Argument(Block, u32),
}

#[derive(Clone)]
struct OpData {
    kind: OpKind,
    operands: Range<u32>,
    /// Results are created together, so their handles are consecutive.
    results: Range<u32>,
    properties: Dictionary,
    attributes: Dictionary,
    /// Boxed, since few ops have any.
    nested: Option<Box<Nested>>,
    location: Location,
    block: Option<Block>,
    previous: Option<Op>,
    next: Option<Op>,
    erased: bool,
}

#[derive(Clone)]
struct Nested {
    regions: Vec<Region>,
    successors: Vec<Block>,
}

#[derive(Clone, Default)]
struct BlockData {
    arguments: Vec<Value>,
    argument_locations: Vec<Location>,
    region: Option<Region>,
    first: Option<Op>,
    last: Option<Op>,
}

#[derive(Clone, Default)]
struct RegionData {
    blocks: Vec<Block>,
    owner: Option<Op>,
}

#[derive(Clone)]
struct ValueData {
    ty: Type,
    def: ValueDef,
    name: NameRange,
}

impl Module {
    /// A module whose root is an op of `kind` with one empty block. It finds attached interfaces in
    /// `registry`.
    pub fn new(kind: OpKind, registry: &Registry) -> Module {
        let mut module = Module {
            ops: Table::default(),
            blocks: Table::default(),
            regions: Table::default(),
            values: Table::default(),
            uses: Uses::default(),
            names: String::new(),
            symbols: SymbolCache::default(),
            root: Op::from_index(0),
            weights: Weights::default(),
            source: None,
            registry: registry.clone(),
            identity: Identity::new(),
        };
        let (body, _) = module.create_body(&[]);
        let root = OpState { regions: vec![body], ..OpState::new(kind) };
        module.root = module.create_op(root, Location::default());
        module
    }

    /// The op that holds all others.
    pub fn root(&self) -> Op {
        self.root
    }

    /// Makes the detached op `root` the one that holds all others.
    #[doc(hidden)]
    pub fn set_root(&mut self, root: Op) {
        self.root = root;
    }

    /// The root's block, where functions live.
    pub fn body(&self) -> Block {
        self.entry_block(self.regions(self.root)[0])
    }

    /// Where attached interfaces are found.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Sets where attached interfaces are found.
    pub fn set_registry(&mut self, registry: &Registry) {
        self.registry = registry.clone();
    }

    /// The text that spans point into.
    pub fn source(&self) -> Option<&Arc<Source>> {
        self.source.as_ref()
    }

    /// Sets the text that spans point into.
    pub fn set_source(&mut self, source: Arc<Source>) {
        self.source = Some(source);
    }
}

impl OpKind {
    /// The full name, such as `arith.addi`.
    pub fn name(self) -> &'static str {
        match self {
            OpKind::Registered(info) => info.name,
            OpKind::Unregistered(name) => name.as_str(),
        }
    }

    /// The part of the name before its first dot.
    pub fn dialect(self) -> &'static str {
        self.name().split_once('.').map_or("", |(dialect, _)| dialect)
    }

    /// The definition, if there is one.
    pub fn info(self) -> Option<&'static OpInfo> {
        match self {
            OpKind::Registered(info) => Some(info),
            OpKind::Unregistered(_) => None,
        }
    }

    /// What the definition promises. An unregistered op promises nothing.
    pub fn traits(self) -> Traits {
        self.info().map_or(Traits::empty(), |info| info.traits)
    }
}

impl OpState {
    /// An op of `kind` with no operands, results or attributes.
    pub fn new(kind: OpKind) -> OpState {
        OpState {
            kind,
            operands: SmallVec::new(),
            result_types: SmallVec::new(),
            properties: Dictionary::default(),
            attributes: Dictionary::default(),
            regions: Vec::new(),
            successors: Vec::new(),
        }
    }
}
