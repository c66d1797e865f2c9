//! The calls that facts can be carried through.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::interfaces::Callable;
use crate::{Attribute, AttributeKind, Module, Name, Op, Traits};

/// The calls inside a root whose callees are inside it too, and have bodies.
#[derive(Default)]
pub(super) struct CallGraph {
    callees: FxHashMap<Op, Op>,
    callers: FxHashMap<Op, Vec<Op>>,
    /// The private callees that nothing but those calls refers to.
    closed: FxHashSet<Op>,
}

impl CallGraph {
    pub fn new(module: &Module, root: Op) -> CallGraph {
        let ops = module.walk(root);
        let mut graph = CallGraph::default();
        for &op in &ops[1..] {
            if is_transparent(module, op) {
                graph.callers.insert(op, Vec::new());
            }
        }
        if graph.callers.is_empty() {
            return graph;
        }

        let mut escapes = Escapes::default();
        for &op in &ops {
            let callee = module.callee(op).filter(|_| module.regions(op).is_empty());
            let mut own_reference = None;
            if let Some(callee) = callee
                && let Some(callers) = graph.callers.get_mut(&callee)
            {
                callers.push(op);
                graph.callees.insert(op, callee);
                own_reference = module.symbol_name(callee);
            }
            escapes.add_references(module, op, own_reference);
        }
        // Ops outside the root may refer to anything in it.
        if root == module.root() && !escapes.may_be_any {
            let is_closed = |&op: &Op| {
                let visibility =
                    module.attribute(op, "sym_visibility").and_then(Attribute::as_string);
                visibility.as_deref() == Some("private")
                    && module.symbol_name(op).is_some_and(|name| !escapes.names.contains(&name))
            };
            graph.closed = graph.callers.keys().copied().filter(is_closed).collect();
        }
        graph
    }

    pub fn callee(&self, call: Op) -> Option<Op> {
        self.callees.get(&call).copied()
    }

    pub fn callers(&self, callee: Op) -> &[Op] {
        self.callers.get(&callee).map_or(&[], Vec::as_slice)
    }

    pub fn has_only_known_callers(&self, callee: Op) -> bool {
        self.closed.contains(&callee)
    }
}

/// Whether `op` is a callable whose every way of returning can be seen.
fn is_transparent(module: &Module, op: Op) -> bool {
    if module.regions(op).is_empty() {
        return false;
    }
    let Some(callable) = module.interface::<dyn Callable>(op) else { return false };
    let blocks = module.blocks(callable.body());
    let is_known = |last| module.has_traits(last, Traits::TERMINATOR);
    !blocks.is_empty() && blocks.iter().all(|&block| module.last_op(block).is_some_and(is_known))
}

/// The symbols that are referred to other than by a call.
#[derive(Default)]
struct Escapes {
    names: FxHashSet<Name>,
    may_be_any: bool,
}

impl Escapes {
    /// Adds those that `op` refers to, but for one reference to `callee`.
    fn add_references(&mut self, module: &Module, op: Op, mut callee: Option<Name>) {
        let entries = module.properties(op).entries().iter().chain(module.attributes(op).entries());
        for (_, outer) in entries {
            outer.walk(&mut |attribute| match attribute.kind() {
                AttributeKind::SymbolRef(name) if callee == Some(*name) => callee = None,
                AttributeKind::SymbolRef(name) => _ = self.names.insert(*name),
                AttributeKind::NestedSymbolRef(path) => self.names.extend(path),
                AttributeKind::Opaque(text) => self.may_be_any |= text.contains('@'),
                AttributeKind::OpaqueWithAliases(_) => self.may_be_any = true,
                _ => {}
            });
        }
    }
}
