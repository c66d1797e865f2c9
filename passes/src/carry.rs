//! Carrying a user's own attributes from the ops that a pass replaces to those that it makes.
//!
//! No pass needs to know of this. An op's location says which ops it was made from, so that is
//! where its attributes come from too.

use rt_ir::interfaces::{Call, Subset};
use rt_ir::{Attribute, Location, Module, Name, Op, Traits};
use rustc_hash::FxHashMap;

/// The attributes that were there before a pass.
pub struct Carried {
    /// By the first part of their op's location.
    sources: FxHashMap<Location, Vec<Source>>,
    op_count: usize,
}

struct Source {
    parts: Vec<Location>,
    attributes: Vec<(Name, Attribute)>,
}

impl Carried {
    pub fn before(module: &Module) -> Carried {
        let mut sources: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for op in (0..module.op_count()).map(Op::from_index) {
            if module.attributes(op).is_empty() || module.is_erased(op) || !computes(module, op) {
                continue;
            }
            let mut attributes = module.attributes(op).entries().to_vec();
            attributes.retain(|(name, _)| is_users_own(module, name));
            let parts = module.location(op).parts();
            if let Some(&first) = parts.first().filter(|_| !attributes.is_empty()) {
                sources.entry(first).or_default().push(Source { parts, attributes });
            }
        }
        Carried { sources, op_count: module.op_count() }
    }

    /// Where fused ops disagree about an attribute, the first one's stands.
    pub fn hand_on(self, module: &mut Module, root: Op) {
        if self.sources.is_empty() {
            return;
        }
        for op in module.walk(root) {
            if !computes(module, op) && module.interface::<dyn Call>(op).is_none() {
                continue;
            }
            let (parts, is_new) = (module.location(op).parts(), op.index() >= self.op_count);
            let is_made_from = |source: &&Source| {
                (is_new || source.parts.len() < parts.len())
                    && source.parts.iter().all(|part| parts.contains(part))
            };
            let sources = parts.iter().filter_map(|part| self.sources.get(part)).flatten();
            for &(name, value) in sources.filter(is_made_from).flat_map(|it| &it.attributes) {
                if module.attribute(op, &name).is_none() {
                    module.set_attribute(op, &name, value);
                }
            }
        }
    }
}

/// Whether `op` computes a tensor, as a graph op or a nest does.
fn computes(module: &Module, op: Op) -> bool {
    module.results(op).any(|result| module.ty(result).is_tensor())
        && !module.has_traits(op, Traits::CONSTANT)
}

/// Whether the attribute `name` is neither rt's nor another compiler's, whose rules we do not know.
fn is_users_own(module: &Module, name: &str) -> bool {
    name.split_once('.').is_some_and(|(prefix, _)| {
        prefix != "rt" && module.registry().dialect_interface::<dyn Subset>(prefix).is_none()
    })
}
