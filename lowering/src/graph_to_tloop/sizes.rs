//! Symbolic sizes while lowering: which symbols have a value, and what must be checked.

use rt_dialects::func::Func;
use rt_dialects::graph::IndexCheck;
use rt_dialects::graph::{CompareKind, UnaryKind};
use rt_dialects::tloop::{Bind, Bound, Check, Constant, ReduceKind};
use rt_ir::Template;
use rt_ir::Traits;
use rt_ir::expr::Atom;
use rt_ir::infer::SizeRules;
use rt_ir::infer::{self, NamedExtent, Relation, Shapes};
use rt_ir::{Diagnostic, Expr, Module, Name, Op, Result, Value};
use rt_runtime::DType;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attention::Source;
use super::index_bounds::IndexBounds;
use super::lowerer::Lowerer;
use super::quantized::RoundedRows;
use super::scalars::{Number, Scalars};
use crate::MAX_ELEMENTS;
use crate::nests::Body;
use crate::symbol_binding::whole_symbols;

/// An integer that only a run can tell is clamped to this, so that products of two cannot overflow.
const MAX_READ: i64 = i32::MAX as i64;

/// A longer integer is read from its tensor, so that the indices that are made of it stay short.
const MAX_INT_ATOMS: usize = 32;

/// What inference found, kept while the module changes.
#[derive(Default)]
pub struct Sizes {
    /// The elements of small integer tensors.
    ints: FxHashMap<Value, Vec<Expr>>,
    assumptions: FxHashMap<Op, Vec<infer::Check>>,
    named_extents: FxHashMap<Op, Vec<NamedExtent>>,
    /// For each function, the rules that its failed checks are explained by.
    rules: FxHashMap<Op, SizeRules>,
    function: Option<Op>,
    /// What to call each op in a message. By the time that it is lowered, its neighbours are gone.
    subjects: FxHashMap<Op, String>,
    pub index_checks: FxHashMap<Op, IndexCheck>,
    pub index_bounds: IndexBounds,
    /// What some tensors were made from, for attention to read instead.
    pub sources: FxHashMap<Value, Source>,
    pub scope: Scope,
    /// How many symbols lowering has made.
    made: usize,
}

/// What holds at one place in a function. What a region adds to it ends with that region.
#[derive(Clone, Default)]
pub struct Scope {
    /// The symbols that have a value so far.
    pub bound: FxHashSet<Atom>,
    /// The extents that are known or checked not to be negative.
    checked: FxHashSet<Expr>,
    /// The expressions that have been checked to be zero.
    zeros: FxHashSet<Expr>,
    /// The inputs that quantised products have rounded.
    pub rounded_rows: Vec<RoundedRows>,
}

impl Sizes {
    pub fn of(module: &Module, root: Op) -> Result<Sizes> {
        let shapes = Shapes::of(module);
        let mut sizes = Sizes::default();
        for op in module.walk(root) {
            if module.is::<Func>(op) {
                infer::require_ranks(module, op)?;
                sizes.rules.insert(op, SizeRules::of(&shapes, op));
            }
            if !module.has_traits(op, Traits::CONSTANT) {
                sizes.subjects.insert(op, infer::describe_op(module, op));
            }
            sizes.index_checks.extend(IndexCheck::of(module, op).map(|check| (op, check)));
            for result in module.results(op).filter(|&result| module.ty(result).is_tensor()) {
                if !shapes.is_sound() || module.ty(result) != shapes.ty(result) {
                    return Err(not_inferred(module, result));
                }
                if let Some(mut ints) = shapes.ints(result) {
                    for int in ints.iter_mut().filter(|int| int.atom_count() > MAX_INT_ATOMS) {
                        *int = Expr::UNKNOWN;
                    }
                    sizes.ints.insert(result, ints);
                }
            }
            sizes.index_bounds.add(module, &shapes, op);
        }
        for &check in shapes.checks() {
            sizes.assumptions.entry(check.op).or_default().push(check);
        }
        for &named in shapes.named_extents() {
            sizes.named_extents.entry(named.op).or_default().push(named);
        }
        Ok(sizes)
    }

    /// Takes note of the symbols that `op`, which is no graph op, gives values to.
    pub fn enter(&mut self, module: &Module, op: Op) {
        if let Some(function) = module.view::<Func>(op) {
            self.function = Some(op);
            self.scope =
                Scope { bound: whole_symbols(function.inputs()).collect(), ..Scope::default() };
        }
        self.scope.bound.extend(module.view::<Bind>(op).map(|bind| Atom::Symbol(bind.symbol)));
    }

    /// A symbol that nothing else has, and that has no value yet.
    pub fn new_symbol(&mut self) -> Expr {
        Expr::symbol(self.new_name())
    }

    fn new_name(&mut self) -> Name {
        self.made += 1;
        // The dot keeps it apart from the names that inference makes.
        Name::new(&format!("size.{}", self.made - 1))
    }

    /// Records that `new` has the elements of `old`.
    pub fn inherit(&mut self, old: Value, new: Value) {
        self.index_bounds.inherit(old, new);
        if let Some(ints) = self.ints.remove(&old) {
            self.ints.insert(new, ints);
        }
    }

    fn has_value(&self, expr: Expr) -> bool {
        expr.is_known() && expr.leaves().iter().all(|leaf| self.scope.bound.contains(leaf))
    }
}

/// An expression that is zero just if `left` stands in `relation` to `right`.
fn violation(left: Expr, relation: Relation, right: Expr) -> Expr {
    match relation {
        Relation::Equals => left - right,
        Relation::AtLeast => (left - right).minimum(0),
        Relation::BroadcastsTo => {
            let product = (left - 1) * (left - right);
            let distance = |a: Expr, b: Expr| (a - b).maximum(b - a);
            // The product of two long sums outgrows an expression.
            if product.is_known() {
                product
            } else {
                distance(left, Expr::ONE).minimum(distance(left, right))
            }
        }
    }
}

fn not_inferred(module: &Module, value: Value) -> Diagnostic {
    Diagnostic::error("lower::types", "the types have not been inferred")
        .with_label(module.value_location(value), "lowering needs the exact type of every tensor")
        .with_help("run `--infer-types` first")
}

impl Lowerer<'_> {
    /// Gives a value to each symbol that stands for a long extent of the op's results.
    pub fn bind_named_extents(&mut self) -> Result<()> {
        let op = self.op;
        for named in self.sizes_mut().named_extents.remove(&op).unwrap_or_default() {
            let is_bound = self.sizes().has_value(Expr::symbol(named.symbol));
            if !is_bound && self.sizes().has_value(named.definition) {
                self.require_sizes(&[named.definition])?;
                self.bind(named.symbol, |body| body.position(named.definition));
            }
        }
        Ok(())
    }

    /// Emits the checks on which the op's inferred types rest.
    pub fn check_assumptions(&mut self) {
        let op = self.op;
        for check in self.sizes_mut().assumptions.remove(&op).unwrap_or_default() {
            // A size that the op itself gives is compared when it is settled.
            if self.sizes().has_value(check.left) && self.sizes().has_value(check.right) {
                self.check_relation(check.left, check.relation, check.right, check.reason);
            }
        }
    }

    pub fn check_equal(&mut self, left: Expr, right: Expr) {
        self.check_relation(left, Relation::Equals, right, None);
    }

    pub fn check_at_least(&mut self, left: Expr, right: Expr) {
        self.check_relation(left, Relation::AtLeast, right, None);
    }

    pub fn check_broadcasts(&mut self, left: Expr, right: Expr) {
        self.check_relation(left, Relation::BroadcastsTo, right, None);
    }

    /// Stops the run unless `left` stands in `relation` to `right`.
    fn check_relation(
        &mut self,
        left: Expr,
        relation: Relation,
        right: Expr,
        reason: Option<&str>,
    ) {
        self.check_with(violation(left, relation, right), |rules, subject| {
            let failure = rules.failure(subject, left, relation, right);
            match reason {
                Some(reason) => failure.text(": ").text(reason),
                None => failure,
            }
        });
    }

    /// Stops the run unless `index` is zero. The message says that the op needs `need`.
    pub fn check_zero(&mut self, index: Expr, need: &str) {
        self.check_with(index, |rules, subject| {
            rules.with_sizes(Template::default().text(&format!("{subject} needs {need}")), &[index])
        });
    }

    fn check_with(&mut self, index: Expr, message: impl FnOnce(&mut SizeRules, &str) -> Template) {
        let is_new = !index.is_known() || self.sizes_mut().scope.zeros.insert(index);
        if index == Expr::ZERO || !is_new {
            return;
        }
        let subject = self.subject();
        let sizes = self.sizes_mut();
        let template = match sizes.function.and_then(|function| sizes.rules.get_mut(&function)) {
            Some(rules) => message(rules, &subject),
            None => message(&mut SizeRules::default(), &subject),
        };
        let check = Check::new(None, &[Bound { index, extent: Expr::ONE }], &template.message());
        self.build_typed(Check { values: template.values().to_vec(), ..check }, &[]);
    }

    /// Stops the run unless what `holds` builds is true at every point of `extents`.
    pub fn check_all(
        &mut self,
        extents: &[Expr],
        need: &str,
        holds: impl FnOnce(&mut Body, &[Expr]) -> Number,
    ) {
        self.assert_all(extents, &format!("{} needs {need}", self.subject()), holds);
    }

    /// Like [`Lowerer::check_all`], with the whole `message`.
    pub fn assert_all(
        &mut self,
        extents: &[Expr],
        message: &str,
        holds: impl FnOnce(&mut Body, &[Expr]) -> Number,
    ) {
        let all =
            self.tensor(&[], DType::Bool, |body, _| body.fold(ReduceKind::Min, extents, holds));
        self.build_typed(Check::new(Some(all), &[], message), &[]);
    }

    fn subject(&self) -> String {
        let known = self.sizes().subjects.get(&self.op).cloned();
        known.unwrap_or_else(|| infer::describe_op(self.module, self.op))
    }

    /// Whether every symbol in `shape` has a value by now.
    pub fn has_sizes(&self, shape: &[Expr]) -> bool {
        shape.iter().all(|&extent| self.sizes().has_value(extent))
    }

    /// The elements of `tensor`, if inference knew them all.
    pub fn known_ints(&self, tensor: Value) -> Option<&[Expr]> {
        self.sizes().ints.get(&tensor).map(Vec::as_slice).filter(|ints| self.has_sizes(ints))
    }

    /// Whether inference knew every element of `tensors`.
    pub fn are_known(&self, tensors: &[Value]) -> bool {
        let is_constant = |tensor| self.module.producer::<Constant>(tensor).is_some();
        tensors.iter().all(|&tensor| self.known_ints(tensor).is_some() || is_constant(tensor))
    }

    /// Checks that the extents of a new tensor have values, and that none is negative.
    pub fn require_sizes(&mut self, shape: &[Expr]) -> Result<()> {
        for &extent in shape {
            if !self.sizes().has_value(extent) {
                return Err(self.unsupported(&format!("nothing gives the size {extent} a value")));
            }
            if self.sizes_mut().scope.checked.insert(extent) {
                self.check_at_least(extent, Expr::ZERO);
            }
        }
        Ok(())
    }

    /// The elements of the short list of integers `list`. Those that only a run can tell are read
    /// into new symbols.
    pub fn ints(&mut self, list: Value) -> Result<Vec<Expr>> {
        let shape = self.module.ty(list).static_shape().filter(|shape| shape.len() <= 1);
        let shape =
            shape.ok_or_else(|| self.unsupported("the length of a list of sizes must be fixed"))?;
        let unknown = || vec![Expr::UNKNOWN; shape.iter().product()];
        let mut ints = self.sizes().ints.get(&list).cloned().unwrap_or_else(unknown);
        for (position, int) in (0..).zip(&mut ints).filter(|(_, int)| !int.is_known()) {
            let index = &[Expr::from(position)][..shape.len()];
            // A symbol is never negative, so a number takes two. Huge ones mean "to the end".
            let [above, below] = [1, -1].map(|sign| {
                self.bind_new(|body| {
                    let element = body.load(list, index);
                    let element = body.convert(element, DType::I64);
                    let limit = body.integer(MAX_READ * sign, DType::I64);
                    let zero = body.integer(0, DType::I64);
                    let (low, high) = if sign > 0 { (zero, limit) } else { (limit, zero) };
                    let is_low = body.compare(CompareKind::Lt, element, low);
                    let is_high = body.compare(CompareKind::Gt, element, high);
                    let clamped = body.select(is_high, high, element);
                    let clamped = body.select(is_low, low, clamped);
                    body.unary(UnaryKind::Abs, clamped)
                })
            });
            *int = above - below;
        }
        Ok(ints)
    }

    /// Makes the inferred extents `declared` equal the `actual` ones: a symbol that has no value yet
    /// gets one, and anything else is checked.
    pub fn settle(&mut self, declared: &[Expr], actual: &[Expr]) -> Result<()> {
        for (&declared, &actual) in declared.iter().zip(actual).filter(|(a, b)| a != b) {
            self.require_sizes(&[actual])?;
            match declared.as_atom() {
                Some(Atom::Symbol(symbol)) if !self.sizes().has_value(declared) => {
                    self.bind(symbol, |body| body.position(actual));
                }
                _ => self.check_equal(declared, actual),
            }
        }
        Ok(())
    }

    /// Settles the shape of the op's result, whose `extents` follow from sizes that it has read.
    /// Data may ask for any size, and the count of elements must not wrap.
    pub fn settle_result(&mut self, extents: &[Expr]) -> Result<()> {
        let declared = self.result_shape();
        self.settle(declared, extents)?;
        if declared == extents {
            return Ok(());
        }
        let (mut room, mut excess) = (Expr::from(MAX_ELEMENTS), Expr::ZERO);
        for (&extent, &actual) in declared.iter().zip(extents) {
            room = room.floor_div(extent.maximum(1));
            if extent != actual {
                excess = excess.maximum(extent - (MAX_READ - 1));
            }
        }
        self.check_zero(
            excess.maximum(Expr::ONE - room),
            "a result of at most 2^47 elements, and under 2^31 - 1 along each axis",
        );
        Ok(())
    }

    /// Gives the `extent` of the op's result, which depends on data, the value that `size` builds.
    pub fn settle_from_data(
        &mut self,
        extent: Expr,
        size: impl FnOnce(&mut Body) -> Number,
    ) -> Result<()> {
        if let Some(Atom::Symbol(symbol)) = extent.as_atom()
            && !self.sizes().has_value(extent)
        {
            self.bind(symbol, size);
            return Ok(());
        }
        let actual = self.bind_new(size);
        self.settle(&[extent], &[actual])
    }

    /// A new symbol whose size is what `size` builds.
    pub fn bind_new(&mut self, size: impl FnOnce(&mut Body) -> Number) -> Expr {
        let symbol = self.sizes_mut().new_name();
        self.bind(symbol, size);
        Expr::symbol(symbol)
    }

    fn bind(&mut self, symbol: Name, size: impl FnOnce(&mut Body) -> Number) {
        let size = self.tensor(&[], DType::I64, |body, _| size(body));
        self.build_typed(Bind { size, symbol }, &[]);
        self.sizes_mut().scope.bound.insert(Atom::Symbol(symbol));
    }
}
