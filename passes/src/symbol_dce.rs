//! `--symbol-dce`.

use rt_ir::{Attribute, AttributeKind, Fragment, Module, Name, Op, Result, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Pass, PassContext, PassInfo};

pub(crate) const SYMBOL_DCE: PassInfo = PassInfo {
    name: "symbol-dce",
    doc: "Removes private functions and globals that nothing public refers to.\n\n\
          A reference counts wherever it is, also inside an opaque op or attribute. The weights \
          that only removed symbols named are dropped.",
    options: &[],
    create: |_| Ok(Box::new(SymbolDce)),
};

struct SymbolDce;

impl Pass for SymbolDce {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let dead = dead_symbols(module, root, |_| true);
        cx.count("symbols erased", dead.len());
        dead.into_iter().for_each(|op| module.erase(op));
        module.drop_unused_weights();
        Ok(())
    }
}

/// The private symbols inside `root` that `may_go`, and that no op which stays refers to.
pub(crate) fn dead_symbols(module: &Module, root: Op, may_go: impl Fn(Op) -> bool) -> Vec<Op> {
    let is_hidden = |op: Op| {
        let visibility = module.attribute(op, "sym_visibility").and_then(Attribute::as_string);
        // What is `nested` can be seen from the tables around its own, which the root has not.
        let is_enclosed = root == module.root() && visibility.as_deref() == Some("nested");
        (is_enclosed || visibility.as_deref() == Some("private"))
            && module.kind(op).info().is_some()
            && module
                .parent_op(op)
                .is_some_and(|table| module.has_traits(table, Traits::SYMBOL_TABLE))
            && module.results(op).all(|result| !module.is_used(result))
    };
    let candidates: Vec<_> =
        module.walk(root).into_iter().skip(1).filter(|&op| may_go(op) && is_hidden(op)).collect();
    let mut liveness = Liveness {
        module,
        dead: candidates.iter().copied().collect(),
        by_name: FxHashMap::default(),
        pending: vec![root],
    };
    for &op in &candidates {
        if let Some(name) = module.symbol_name(op) {
            liveness.by_name.entry(name).or_default().push(op);
        }
    }
    while let Some(op) = liveness.pending.pop() {
        liveness.visit(op);
    }
    candidates.into_iter().filter(|op| liveness.dead.contains(op)).collect()
}

struct Liveness<'m> {
    module: &'m Module,
    /// The candidates that are not known to be live yet.
    dead: FxHashSet<Op>,
    by_name: FxHashMap<Name, Vec<Op>>,
    /// Live ops whose references have not been followed.
    pending: Vec<Op>,
}

impl Liveness<'_> {
    fn visit(&mut self, op: Op) {
        let module = self.module;
        let blocks = module.regions(op).iter().flat_map(|&region| module.blocks(region));
        self.pending.extend(
            blocks.flat_map(|&block| module.ops(block)).filter(|inner| !self.dead.contains(inner)),
        );

        let entries = module.properties(op).entries().iter().chain(module.attributes(op).entries());
        let mut attributes: Vec<_> = entries.map(|&(_, value)| value).collect();
        let mut seen = FxHashSet::default();
        while let Some(outer) = attributes.pop() {
            outer.walk(&mut |attribute| match attribute.kind() {
                AttributeKind::SymbolRef(name) => self.follow(op, &[*name]),
                AttributeKind::NestedSymbolRef(path) => self.follow(op, path),
                AttributeKind::Opaque(text) => self.follow_text(text),
                AttributeKind::OpaqueWithAliases(fragments) => {
                    for &fragment in fragments {
                        match fragment {
                            Fragment::Text(text) => self.follow_text(&text),
                            Fragment::Attribute(inner) if seen.insert(inner) => {
                                attributes.push(inner)
                            }
                            _ => {}
                        }
                    }
                }
                _ => {}
            });
        }
    }

    /// Keeps each symbol along `path`, as `user` sees it.
    fn follow(&mut self, user: Op, path: &[Name]) {
        let module = self.module;
        let mut found =
            module.lookup_symbol(user, &path[0]).or_else(|| module.symbol_in(user, path[0]));
        for inner in path[1..].iter().map(Some).chain([None]) {
            let Some(symbol) = found else { return };
            self.keep(symbol);
            found = inner.and_then(|&name| module.symbol_in(symbol, name));
        }
    }

    /// Opaque text cannot be resolved, so every symbol that it might name is kept.
    fn follow_text(&mut self, text: &str) {
        for after in text.split('@').skip(1) {
            let name = match after.strip_prefix('"') {
                Some(quoted) => quoted.split('"').next(),
                None => {
                    after.split(|c: char| !c.is_ascii_alphanumeric() && !"_$.".contains(c)).next()
                }
            };
            let named = name.and_then(|name| self.by_name.remove(&Name::new(name)));
            named.into_iter().flatten().for_each(|symbol| self.keep(symbol));
        }
    }

    fn keep(&mut self, symbol: Op) {
        if self.dead.remove(&symbol) {
            self.pending.push(symbol);
        }
    }
}
