//! Rewrite patterns, found by the op that they match.

use rt_ir::definition::Fields;
use rt_ir::{Module, Op, Rewriter};
use rustc_hash::FxHashMap;

/// Patterns for the greedy [`Driver`](crate::Driver). Each says whether it changed the IR, and
/// changes nothing if it gives `false`. An op's patterns are tried in the order of adding.
///
/// ```
/// use rt_dialects::graph::{Unary, UnaryKind::Neg};
///
/// let mut patterns = rt_passes::PatternSet::default();
/// patterns.add(|rewriter, op, outer: Unary| {
///     let Some(inner) = rewriter.module().producer::<Unary>(outer.input) else { return false };
///     if outer.kind != Neg || inner.kind != Neg {
///         return false;
///     }
///     rewriter.replace(op, &[inner.input]);
///     true
/// });
/// # let mut module = rt_dialects::builtin::empty_module();
/// # let root = module.root();
/// let has_converged = rt_passes::Driver::default().apply(&mut module, root, &patterns);
/// # assert!(has_converged);
/// ```
#[derive(Default)]
pub struct PatternSet(PatternTable<Pattern>);

type Pattern = Box<dyn Fn(&mut Rewriter, Op) -> bool>;

impl PatternSet {
    /// Adds a pattern for the op `T`.
    pub fn add<T: Fields>(&mut self, pattern: impl Fn(&mut Rewriter, Op, T) -> bool + 'static) {
        let pattern = move |rewriter: &mut Rewriter, op| {
            rewriter.module().view(op).is_some_and(|view| pattern(rewriter, op, view))
        };
        self.0.insert(Some(T::INFO.name), Box::new(pattern));
    }

    /// Adds a pattern for every op that implements the interface `I`.
    pub fn add_for_interface<I: ?Sized + 'static>(
        &mut self,
        pattern: impl Fn(&mut Rewriter, Op, &I) -> bool + 'static,
    ) {
        self.add_for_any(move |rewriter, op| {
            rewriter.module().interface::<I>(op).is_some_and(|view| pattern(rewriter, op, &view))
        });
    }

    /// Adds a pattern for every op.
    pub fn add_for_any(&mut self, pattern: impl Fn(&mut Rewriter, Op) -> bool + 'static) {
        self.0.insert(None, Box::new(pattern));
    }

    /// Applies the first pattern that matches `op`, and says whether one did.
    pub fn rewrite(&self, rewriter: &mut Rewriter, op: Op) -> bool {
        self.0.candidates(rewriter.module(), op).any(|pattern| pattern(rewriter, op))
    }
}

/// Patterns of any kind, indexed by op name.
pub(crate) struct PatternTable<P> {
    patterns: Vec<P>,
    /// The positions of the patterns that are for any op.
    general: Vec<usize>,
    /// For each op that has patterns of its own, the positions of those and of the general ones.
    by_op: FxHashMap<&'static str, Vec<usize>>,
}

impl<P> Default for PatternTable<P> {
    fn default() -> Self {
        PatternTable { patterns: Vec::new(), general: Vec::new(), by_op: FxHashMap::default() }
    }
}

impl<P> PatternTable<P> {
    /// Adds `pattern` for the op called `name`, or else for any op.
    pub fn insert(&mut self, name: Option<&'static str>, pattern: P) {
        let position = self.patterns.len();
        self.patterns.push(pattern);
        if let Some(name) = name {
            self.by_op.entry(name).or_insert_with(|| self.general.clone()).push(position);
            return;
        }
        for positions in self.by_op.values_mut().chain([&mut self.general]) {
            positions.push(position);
        }
    }

    /// The patterns that may match `op`, in the order of adding.
    pub fn candidates<'a>(
        &'a self,
        module: &Module,
        op: Op,
    ) -> impl Iterator<Item = &'a P> + use<'a, P> {
        let positions = self.by_op.get(module.op_name(op)).unwrap_or(&self.general);
        positions.iter().map(|&position| &self.patterns[position])
    }
}
