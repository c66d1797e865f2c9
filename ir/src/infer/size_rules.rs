//! What a model demands of the sizes of its inputs.
//!
//! Inference over symbolic sizes leaves checks for a run to make, such as
//!
//! ```text
//! 2*(width floordiv 16) == width floordiv 8
//! ```
//!
//! Together they say exactly which sizes work, and they are far cheaper to evaluate than inference
//! is to run. So they are put into words by sampling them ([`describe`]: "a multiple of 16"), and
//! searched for the sizes that the model was made for ([`solve`]).

mod describe;
mod problem;
mod requirement;
mod solve;

use std::cell::Cell;

use rustc_hash::{FxHashMap, FxHashSet};

pub use self::problem::working_shapes;
pub(super) use self::problem::{BakedBatch, Fit, Given, Kind, fits};
use super::{Relation, Shapes, inputs, layouts, naming};
use crate::expr::Atom;
use crate::{Expr, Module, Name, Op, Value};

/// How often the searches over one function's rules may look a size up, which is what their time
/// follows. Thousands of sizes are tried, and each broadcast can double a condition's length.
const MAX_LOOKUPS: usize = 1 << 25;

/// The conditions on the sizes of a function's inputs.
#[derive(Default)]
pub struct SizeRules {
    axes: Vec<OpenAxis>,
    /// The named extents that follow from the inputs, in program order.
    definitions: Vec<(Name, Expr)>,
    /// The inputs' symbols that each of those, and each such symbol itself, depends on.
    dependencies: FxHashMap<Name, Vec<Name>>,
    conditions: Vec<Condition>,
    remainders: Vec<Expr>,
    regroupings: Vec<Regrouping>,
    /// The rule for each symbol that has been put into words.
    described: FxHashMap<Name, Option<String>>,
    /// How often a size has been looked up.
    lookups: Cell<usize>,
}

/// An axis of an input whose extent is a symbol.
struct OpenAxis {
    input: Value,
    input_name: String,
    axis: usize,
    symbol: Name,
    /// What a person would call it, such as "width".
    noun: Option<String>,
}

/// A check that depends on nothing but the sizes of the inputs.
#[derive(Clone)]
struct Condition {
    op: Op,
    left: Expr,
    relation: Relation,
    right: Expr,
    symbols: Vec<Name>,
}

/// What an op's rule has said about the sizes that suit it.
pub(super) enum Hint {
    Remainder(Expr),
    Regrouping(Regrouping),
}

/// An op that gives its elements another shape.
#[derive(Clone)]
pub(super) struct Regrouping {
    pub op: Op,
    pub from: Vec<Expr>,
    pub to: Vec<Expr>,
}

/// A size for each symbol.
#[derive(Clone)]
struct Point<'r> {
    rules: &'r SizeRules,
    sizes: FxHashMap<Name, i64>,
}

impl SizeRules {
    /// The rules of `function`, which `shapes` has analysed. Those of a branch are left out, since
    /// a run may not take it.
    pub fn of(shapes: &Shapes, function: Op) -> SizeRules {
        let module = shapes.cx.module;
        let mut rules = SizeRules { axes: open_axes(shapes, function), ..SizeRules::default() };
        if rules.axes.is_empty() {
            return rules;
        }
        rules.dependencies.extend(rules.axes.iter().map(|axis| (axis.symbol, vec![axis.symbol])));
        for named in shapes.named_extents() {
            if let Some(symbols) = rules.symbols(&[named.definition])
                && rules.dependencies.insert(named.symbol, symbols).is_none()
            {
                rules.definitions.push((named.symbol, named.definition));
            }
        }

        let mut needs: Vec<_> =
            shapes.checks().iter().map(|it| (it.op, it.left, it.relation, it.right)).collect();
        for op in module.walk(function) {
            for &extent in
                module.results(op).flat_map(|result| shapes.ty(result).shape().unwrap_or_default())
            {
                if extent.as_constant().is_none() {
                    needs.push((op, extent, Relation::AtLeast, Expr::ZERO));
                }
            }
        }
        let mut seen = FxHashSet::default();
        for (op, left, relation, right) in needs {
            if always_runs(module, op, function)
                && seen.insert((left, relation, right))
                && relation.holds(left, right) != Some(true)
            {
                rules.conditions.extend(rules.condition(op, left, relation, right));
            }
        }

        shapes.cx.hints.iter().for_each(|hint| rules.add_hint(hint));
        rules
    }

    /// Keeps `hint`, if it is new and about the sizes of the inputs.
    fn add_hint(&mut self, hint: &Hint) {
        match hint {
            Hint::Remainder(count) => {
                if self.is_open(&[*count]) && !self.remainders.contains(count) {
                    self.remainders.push(*count);
                }
            }
            Hint::Regrouping(new) => {
                let is_new =
                    self.regroupings.iter().all(|it| it.from != new.from || it.to != new.to);
                if is_new && self.is_open(&new.from) && self.symbols(&new.to).is_some() {
                    self.regroupings.push(new.clone());
                }
            }
        }
    }

    fn condition(&self, op: Op, left: Expr, relation: Relation, right: Expr) -> Option<Condition> {
        Some(Condition { op, left, relation, right, symbols: self.symbols(&[left, right])? })
    }

    /// The inputs' symbols that `exprs` depend on, unless they depend on anything else too.
    fn symbols(&self, exprs: &[Expr]) -> Option<Vec<Name>> {
        let mut symbols = Vec::new();
        for expr in exprs {
            if !expr.is_known() {
                return None;
            }
            for leaf in expr.leaves() {
                let Atom::Symbol(name) = leaf else { return None };
                for &symbol in self.dependencies.get(&name)? {
                    if !symbols.contains(&symbol) {
                        symbols.push(symbol);
                    }
                }
            }
        }
        Some(symbols)
    }

    /// Whether `exprs` depend on the sizes of the inputs, and on nothing else.
    fn is_open(&self, exprs: &[Expr]) -> bool {
        self.symbols(exprs).is_some_and(|symbols| !symbols.is_empty())
    }

    /// Whether the lookups are used up. From then on no expression has a value, so every search
    /// ends soon, and what it found cannot be trusted.
    fn is_exhausted(&self) -> bool {
        self.lookups.get() >= MAX_LOOKUPS
    }

    /// Whether `expr` depends on any of `symbols`.
    fn depends(&self, expr: Expr, symbols: &[Name]) -> bool {
        self.symbols(&[expr]).is_some_and(|own| own.iter().any(|it| symbols.contains(it)))
    }
}

impl Condition {
    fn mentions(&self, symbols: &[Name]) -> bool {
        self.symbols.iter().any(|symbol| symbols.contains(symbol))
    }
}

impl<'r> Point<'r> {
    /// Every symbol is 1.
    fn ones(rules: &'r SizeRules) -> Point<'r> {
        let mut point = Point { rules, sizes: FxHashMap::default() };
        let symbols: Vec<Name> = rules.axes.iter().map(|axis| axis.symbol).collect();
        point.set(&symbols, 1);
        point
    }

    fn set(&mut self, symbols: &[Name], size: i64) {
        for &symbol in symbols {
            self.sizes.insert(symbol, size);
        }
        if self.rules.is_exhausted() {
            return;
        }
        for &(name, definition) in &self.rules.definitions {
            match self.value(definition) {
                Some(size) => self.sizes.insert(name, size),
                None => self.sizes.remove(&name),
            };
        }
    }

    /// `None` if it overflows or divides by zero, or if the lookups are used up.
    fn value(&self, expr: Expr) -> Option<i64> {
        expr.evaluate(&mut |atom| match atom {
            Atom::Symbol(name) if !self.rules.is_exhausted() => {
                self.rules.lookups.update(|count| count + 1);
                self.sizes.get(&name).copied()
            }
            _ => None,
        })
    }

    fn sides(&self, condition: &Condition) -> Option<(i64, i64)> {
        Some((self.value(condition.left)?, self.value(condition.right)?))
    }

    fn meets(&self, condition: &Condition) -> bool {
        self.sides(condition).is_some_and(|(left, right)| {
            condition.relation.holds(left.into(), right.into()) == Some(true)
        })
    }

    /// Whether `condition` is met only because a size happens to be 1.
    fn meets_by_chance(&self, condition: &Condition) -> bool {
        condition.relation == Relation::BroadcastsTo
            && self.sides(condition).is_some_and(|(left, right)| left == 1 && right != 1)
    }
}

fn open_axes(shapes: &Shapes, function: Op) -> Vec<OpenAxis> {
    let module = shapes.cx.module;
    let mut axes = Vec::new();
    for input in inputs::inputs(module, function) {
        let shape = shapes.ty(input).shape().unwrap_or_default();
        let declared = inputs::declared_type(module, input).unwrap_or(module.ty(input));
        let declared = declared.shape().filter(|own| own.len() == shape.len()).unwrap_or(shape);
        for (axis, extent) in shape.iter().enumerate() {
            let Some(Atom::Symbol(symbol)) = extent.as_atom() else { continue };
            let usual = || layouts::of(module).find_map(|it| it.axis_noun(declared, axis));
            let noun = as_words(declared[axis]).or_else(|| usual().map(str::to_owned));
            axes.push(OpenAxis {
                input,
                input_name: naming::model_name(module, input),
                axis,
                symbol,
                noun,
            });
        }
    }
    axes
}

/// The name of the symbol `extent`, if a person chose it: `sequence_length`, but not `unk__12`.
fn as_words(extent: Expr) -> Option<String> {
    let Some(Atom::Symbol(name)) = extent.as_atom() else { return None };
    let is_words = name.len() >= 3 && name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    if is_words { Some(name.replace('_', " ")) } else { None }
}

/// Whether `op` is in `function`, and in none of its branches.
fn always_runs(module: &Module, op: Op, function: Op) -> bool {
    let mut around = std::iter::successors(module.parent_op(op), |&op| module.parent_op(op));
    around.find(|&op| op == function || module.regions(op).len() > 1) == Some(function)
}
