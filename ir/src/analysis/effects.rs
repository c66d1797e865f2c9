//! What ops do to memory, counting the ops inside them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use crate::interfaces::{Effect, MemoryEffects, Speculate, ViewLike};
use crate::{Module, Op, Traits, Value};

/// The [`MemoryUse`] of each op inside a root.
pub struct Effects {
    /// Ops that touch no memory are left out.
    ops: FxHashMap<Op, MemoryUse>,
    none: MemoryUse,
}

/// The memory that an op may touch. Each value is the result of [`underlying_memory`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// What it may read.
    pub reads: FxHashSet<Value>,
    /// What it may write or free.
    pub writes: FxHashSet<Value>,
    /// Whether it allocates.
    pub allocates: bool,
    /// Whether it may also do things that it does not state: touch any memory, or end the run.
    pub is_unknown: bool,
}

impl Analysis for Effects {
    fn compute(module: &Module, root: Op) -> Effects {
        let mut effects = Effects { ops: FxHashMap::default(), none: MemoryUse::default() };
        // In this order an op comes after all those inside it.
        for op in module.walk(root).into_iter().rev() {
            if module.has_traits(op, Traits::PURE) {
                continue;
            }
            let mut used = MemoryUse::default();
            if let Some(stated) = module.interface::<dyn MemoryEffects>(op) {
                for effect in stated.effects(module, op) {
                    used.add(module, effect);
                }
            } else if module.has_traits(op, Traits::RECURSIVELY_PURE) {
                for inner in module.inner_blocks(op).flat_map(|block| module.ops(block)) {
                    used.merge(effects.of(inner));
                }
            } else {
                used.is_unknown = true;
            }
            if used != effects.none {
                effects.ops.insert(op, used);
            }
        }
        effects
    }
}

impl Effects {
    /// What `op` does, with all the ops inside it.
    pub fn of(&self, op: Op) -> &MemoryUse {
        self.ops.get(&op).unwrap_or(&self.none)
    }
}

impl MemoryUse {
    /// Whether some memory may hold something else afterwards.
    pub fn may_write(&self) -> bool {
        self.is_unknown || !self.writes.is_empty()
    }

    /// Whether the memory behind `value` may hold something else afterwards.
    pub fn may_write_to(&self, module: &Module, value: Value) -> bool {
        self.is_unknown || self.writes.iter().any(|&written| may_alias(module, written, value))
    }

    /// Whether memory is read, and nothing else is done.
    pub fn only_reads(&self) -> bool {
        !self.reads.is_empty() && !self.allocates && !self.may_write()
    }

    fn add(&mut self, module: &Module, effect: Effect) {
        match effect {
            Effect::Read(value) => _ = self.reads.insert(underlying_memory(module, value)),
            Effect::Write(value) | Effect::Free(value) => {
                self.writes.insert(underlying_memory(module, value));
            }
            Effect::Allocate(_) => self.allocates = true,
            Effect::Unknown => self.is_unknown = true,
        }
    }

    fn merge(&mut self, other: &MemoryUse) {
        self.reads.extend(&other.reads);
        self.writes.extend(&other.writes);
        self.allocates |= other.allocates;
        self.is_unknown |= other.is_unknown;
    }
}

/// How many views of views are looked through. It also ends a cycle in a graph region.
const MAX_VIEWS: usize = 64;

/// The value that `value` is a view of, through any chain of [`ViewLike`] ops.
pub fn underlying_memory(module: &Module, mut value: Value) -> Value {
    for _ in 0..MAX_VIEWS {
        let view = module.defining_op(value).and_then(|op| module.interface::<dyn ViewLike>(op));
        let Some(view) = view else { break };
        value = view.viewed();
    }
    value
}

/// Whether the memory behind two values may overlap.
pub fn may_alias(module: &Module, first: Value, second: Value) -> bool {
    let first = underlying_memory(module, first);
    let second = underlying_memory(module, second);
    let is_fresh = |value| {
        let Some(op) = module.defining_op(value) else { return false };
        let stated = module.interface::<dyn MemoryEffects>(op);
        stated.is_some_and(|it| it.effects(module, op).contains(&Effect::Allocate(value)))
    };
    // What a function was given cannot be memory that it allocates later.
    let is_given = |value| {
        let Some(block) = module.defining_block(value) else { return false };
        let Some(owner) = module.block_owner(block) else { return false };
        module.defining_op(value).is_none()
            && module.has_traits(owner, Traits::FUNCTION)
            && module.inner_blocks(owner).next() == Some(block)
    };
    let are_apart = |a, b| is_fresh(a) && (is_fresh(b) || is_given(b));
    first == second || !(are_apart(first, second) || are_apart(second, first))
}

impl Module {
    /// Whether erasing `op` changes nothing that the program does.
    pub fn is_dead(&self, op: Op) -> bool {
        self.results(op).all(|result| !self.is_used(result))
            && !self.kind(op).traits().intersects(Traits::TERMINATOR | Traits::SYMBOL)
            && self.changes_nothing(op)
    }

    /// Erases `op`, whose results are unused, and then whatever was computed only for it.
    pub fn erase_with_dead_producers(&mut self, op: Op) {
        let mut operands = self.operands(op).to_vec();
        self.erase(op);
        while let Some(value) = operands.pop() {
            if let Some(producer) = self.defining_op(value)
                && !self.is_erased(producer)
                && self.is_dead(producer)
            {
                operands.extend(self.operands(producer));
                self.erase(producer);
            }
        }
    }

    /// Whether `op` is pure, and is safe to run even where the program would not have run it.
    pub fn is_speculatable(&self, op: Op) -> bool {
        if self.has_traits(op, Traits::RECURSIVELY_PURE | Traits::SPECULATABLE) {
            return self.inner_ops_all(op, Module::is_speculatable);
        }
        if !self.has_traits(op, Traits::PURE) {
            return false;
        }
        self.kind(op).traits().intersects(Traits::SPECULATABLE | Traits::CONSTANT)
            || self.interface::<dyn Speculate>(op).is_some_and(|it| it.is_speculatable(self))
    }

    fn changes_nothing(&self, op: Op) -> bool {
        let traits = self.kind(op).traits();
        if traits.intersects(Traits::PURE | Traits::REMOVABLE) {
            return true;
        }
        if traits.contains(Traits::RECURSIVELY_PURE) {
            return self.inner_ops_all(op, Module::changes_nothing);
        }
        let Some(stated) = self.interface::<dyn MemoryEffects>(op) else { return false };
        let is_harmless = |effect: &Effect| matches!(effect, Effect::Read(_) | Effect::Allocate(_));
        stated.effects(self, op).iter().all(is_harmless)
    }

    /// Whether `holds` is true of each op directly inside `op`, terminators aside.
    fn inner_ops_all(&self, op: Op, holds: fn(&Module, Op) -> bool) -> bool {
        let mut inner = self.inner_blocks(op).flat_map(|block| self.ops(block));
        inner.all(|op| self.has_traits(op, Traits::TERMINATOR) || holds(self, op))
    }
}
