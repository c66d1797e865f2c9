//! Inference over a whole module.

use rustc_hash::{FxHashMap, FxHashSet};

use super::dim::Origin;
use super::evaluate::Evaluated;
use super::fault::Reported;
use super::{
    Check, Current, Dim, Facts, Fault, Inference, NamedExtent, Scope, naming, tensor_type,
};
use crate::expr::Atom;
use crate::{Expr, Module, Name, Op, Region, Type, Value};

/// The type of every value in a module, and the elements of its small integer tensors.
///
/// Every extent of a ranked tensor is an expression. One that nothing determines, such as a `?`
/// of an input or the length of a result that depends on data, is a symbol of its own.
pub struct Shapes<'m> {
    pub(super) cx: Inference<'m>,
}

/// How an analysis is to run.
#[derive(Default)]
pub(super) struct Settings {
    /// Record the arithmetic behind each dimension.
    pub traces: bool,
    /// Results' written types may be stale, so they add nothing to what the rules give.
    pub ignores_declared: bool,
    /// Leave an undetermined extent as `?`.
    pub leaves_unknowns: bool,
    /// Compute the small tensors whose operands are known, as folding would.
    pub evaluates: bool,
    /// Record what guides the search for sizes.
    pub keeps_hints: bool,
    pub assumptions: Vec<Assumption>,
    /// Stop at the first fault that is not at one of these ops.
    pub tolerated: Option<FxHashSet<Op>>,
}

/// A supposed type for a value, to find out whether a fix would work.
#[derive(Clone, Copy)]
pub(super) struct Assumption {
    pub value: Value,
    pub ty: Type,
    /// The only op that sees the change, if not all do.
    pub user: Option<Op>,
}

pub(super) struct Analysis {
    pub settings: Settings,
    facts: Vec<Option<Facts>>,
    assumed: Vec<(Assumption, Facts)>,
    /// How many regions are around the op being visited.
    pub depth: usize,
    /// The symbols that some value has introduced so far, each with the depth of that value.
    pub defined: FxHashMap<Name, usize>,
    /// The symbol that was made for an axis, since the body of a loop is visited several times.
    made: FxHashMap<(Value, usize), Name>,
    pub named_extents: Vec<NamedExtent>,
    pub evaluated: FxHashMap<Value, Evaluated>,
    /// The faults of each branch that may never run.
    pub excused: FxHashMap<Region, Vec<Reported>>,
    /// Whether the op being visited is inside such a branch.
    pub is_trying: bool,
    /// The symbols that the module mentions, or that were made for it; gathered on first need.
    taken: Option<FxHashSet<Name>>,
    /// The ops that insist on the types they were written with.
    pub rigid: FxHashSet<Op>,
    pub visited: usize,
    pub has_stopped: bool,
}

impl<'m> Shapes<'m> {
    /// Runs the rule of every op in `module`, once, in order.
    pub fn of(module: &'m Module) -> Shapes<'m> {
        Shapes::inside(module, module.root())
    }

    /// Like [`Shapes::of`], for `root` and the ops inside it.
    pub fn inside(module: &'m Module, root: Op) -> Shapes<'m> {
        Shapes::with(module, root, Settings::default())
    }

    pub(super) fn with(module: &'m Module, root: Op, settings: Settings) -> Shapes<'m> {
        let steps = settings.traces.then(Vec::new);
        let supposed = |&it: &Assumption| (it, Facts::original(it.value, it.ty));
        let analysis = Analysis {
            facts: vec![None; module.value_count()],
            assumed: settings.assumptions.iter().map(supposed).collect(),
            settings,
            depth: 0,
            defined: FxHashMap::default(),
            made: FxHashMap::default(),
            named_extents: Vec::new(),
            evaluated: FxHashMap::default(),
            excused: FxHashMap::default(),
            is_trying: false,
            taken: None,
            rigid: FxHashSet::default(),
            visited: 0,
            has_stopped: false,
        };
        let scope = Scope::Module(Box::new(analysis));
        let mut cx = Inference { steps, ..Inference::new(module, scope, Current::default()) };
        cx.visit(root);
        Shapes { cx }
    }

    /// The inferred type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        self.cx.ty(value)
    }

    /// The elements of `value`, if it is a small tensor of integers or bools. Those that only a
    /// run can tell are [`Expr::UNKNOWN`].
    pub fn ints(&self, value: Value) -> Option<Vec<Expr>> {
        let elements = self.cx.followed_ints(value)?;
        if self.cx.provisional.contains(&value) {
            return Some(vec![Expr::UNKNOWN; elements.len()]);
        }
        Some(elements.into_iter().map(Dim::expr).collect())
    }

    /// The symbols that stand for long extents, in program order.
    pub fn named_extents(&self) -> &[NamedExtent] {
        &self.analysis().named_extents
    }

    /// What a run must test for the inferred types to be right, in program order. It must also
    /// test that no extent is negative.
    pub fn checks(&self) -> &[Check] {
        &self.cx.checks
    }

    /// The module that was analysed.
    pub fn module(&self) -> &'m Module {
        self.cx.module
    }

    /// Whether no rule reported a fault.
    pub fn is_sound(&self) -> bool {
        self.cx.faults.is_empty()
    }

    pub(super) fn analysis(&self) -> &Analysis {
        match &self.cx.scope {
            Scope::Module(analysis) => analysis,
            _ => unreachable!("shapes are made with a module's scope"),
        }
    }
}

impl Analysis {
    /// What `user` is to take `value` for.
    pub fn facts(&self, user: Option<Op>, value: Value) -> Option<&Facts> {
        let applies = |it: &Assumption| it.value == value && it.user.is_some() && it.user == user;
        let assumed = self.assumed.iter().find(|(assumption, _)| applies(assumption));
        assumed.map(|(_, facts)| facts).or(self.facts[value.index()].as_ref())
    }

    /// The extent that an undetermined axis was `written` with, if it has a meaning here.
    fn usable(&self, written: Expr) -> Option<Expr> {
        let is_defined =
            |leaf: &Atom| matches!(leaf, Atom::Symbol(s) if self.defined.contains_key(s));
        let is_usable = written.as_atom().is_some_and(|atom| matches!(atom, Atom::Symbol(_)))
            || (written.is_known() && written.leaves().iter().all(is_defined));
        if is_usable { Some(written) } else { None }
    }

    fn new_symbol(&mut self, module: &Module, value: Value, axis: usize) -> Expr {
        if let Some(&name) = self.made.get(&(value, axis)) {
            return Expr::symbol(name);
        }
        let taken = self.taken.get_or_insert_with(|| {
            let types = (0..module.value_count()).map(|index| module.ty(Value::from_index(index)));
            types.flat_map(|ty| symbols(ty.shape().unwrap_or_default())).collect()
        });
        let hint = match naming::as_input(module, value) {
            Some(_) => naming::model_name(module, value),
            None => {
                let node = module.value_location(value).node_names().first().copied();
                module.value_name(value).or(node).map_or("size".to_owned(), |name| name.to_string())
            }
        };
        let mut stem = hint.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if !stem.starts_with(|c: char| c.is_ascii_alphabetic()) {
            stem.insert(0, 'd');
        }
        let mut name = Name::new(&format!("{stem}_{axis}"));
        while !taken.insert(name) {
            name = Name::new(&format!("{name}_{}", value.index()));
        }
        self.made.insert((value, axis), name);
        Expr::symbol(name)
    }
}

impl Inference<'_> {
    pub(super) fn analysis(&mut self) -> &mut Analysis {
        match &mut self.scope {
            Scope::Module(analysis) => analysis,
            _ => unreachable!("only a whole module's analysis visits ops"),
        }
    }

    pub(super) fn visit(&mut self, op: Op) {
        let module = self.module;
        let inner = Current { wants_elements: true, ..Current::at(module, op) };
        let outer = std::mem::replace(&mut self.current, inner);

        let types = self.run_rule(op);
        self.pass_on_provisional(op);
        if self.analysis().settings.evaluates {
            self.evaluate(op);
        }
        let mut made = std::mem::take(&mut self.current.results).into_iter();
        for (result, ty) in module.results(op).zip(types).filter(|(_, ty)| ty.is_tensor()) {
            let facts = made.next().filter(|facts| facts.ty == ty);
            let facts = facts.unwrap_or_else(|| self.unexplained(op, result, ty));
            self.define(result, facts);
        }

        let (has_faulted, is_rigid) = (self.current.has_faulted, self.current.keeps_declared.get());
        let analysis = self.analysis();
        analysis.visited += 1;
        if is_rigid && (has_tensors(module, op) || !module.regions(op).is_empty()) {
            analysis.rigid.insert(op);
        }
        let tolerated = analysis.settings.tolerated.as_ref();
        analysis.has_stopped |= has_faulted && tolerated.is_some_and(|ops| !ops.contains(&op));
        if !self.current.has_entered_regions {
            module.regions(op).iter().for_each(|&region| self.infer_region(region, &[]));
        }
        self.current = outer;
    }

    fn run_rule(&mut self, op: Op) -> Vec<Type> {
        let module = self.module;
        if !has_tensors(module, op) {
            return self.declared();
        }
        let Some(rule) = module.definition(op) else {
            return self.declared();
        };
        rule.infer(self).unwrap_or_else(|error| {
            self.report(Fault::new(error.code(), format!("is invalid: {}", error.message())));
            self.declared()
        })
    }

    /// The facts of a result whose rule gave only a type: an operand of that shape explains it.
    fn unexplained(&self, op: Op, result: Value, ty: Type) -> Facts {
        let is_determined = ty.shape().is_some_and(|shape| shape.iter().all(|dim| dim.is_known()));
        let mut operands = self.module.operands(op).iter();
        match operands.find(|&&operand| is_determined && self.ty(operand).shape() == ty.shape()) {
            Some(&operand) => Facts { ty, dims: self.dims(operand), elements: None },
            None => Facts::original(result, ty),
        }
    }

    /// Completes `facts` with what `value` was written with, and records them.
    pub(super) fn define(&mut self, value: Value, mut facts: Facts) {
        let module = self.module;
        // What a fault leaves open stays so. A symbol for it would clutter the messages, and a
        // written extent would turn its consequences into faults of their own.
        let is_past_fault = !self.faults.is_empty();
        let analysis = self.analysis();
        let is_assumed = |it: &Assumption| it.value == value && it.user.is_none();
        if let Some((_, assumed)) = analysis.assumed.iter().find(|(it, _)| is_assumed(it)) {
            facts = assumed.clone();
        }
        if !facts.ty.is_tensor() {
            return;
        }
        let written = module
            .ty(value)
            .shape()
            .filter(|_| !analysis.settings.ignores_declared && !is_past_fault);
        let unknowns = |shape: &[Expr]| vec![Dim::UNKNOWN; shape.len()];
        facts.dims = facts.dims.or_else(|| written.map(unknowns));
        let mut has_changed = facts.ty.shape().is_none();
        if let Some(dims) = &mut facts.dims {
            let written = written.filter(|shape| shape.len() == dims.len());
            for (axis, dim) in dims.iter_mut().enumerate() {
                if !dim.expr.is_known() {
                    let written = written.map_or(Expr::UNKNOWN, |shape| shape[axis]);
                    let expr = match analysis.usable(written) {
                        Some(written) => written,
                        None if is_past_fault || analysis.settings.leaves_unknowns => Expr::UNKNOWN,
                        None => analysis.new_symbol(module, value, axis),
                    };
                    *dim = Dim::new(expr, Origin::Axis(value, axis as u32)).non_negative();
                    has_changed = true;
                }
                if dim.origin == Origin::Axis(value, axis as u32) {
                    for symbol in symbols(&[dim.expr]) {
                        analysis.defined.entry(symbol).or_insert(analysis.depth);
                    }
                }
            }
        }
        if has_changed {
            facts.ty = tensor_type(facts.dims.as_deref(), facts.ty.element());
        }
        analysis.facts[value.index()] = Some(facts);
    }
}

fn has_tensors(module: &Module, op: Op) -> bool {
    let mut values = module.results(op).chain(module.operands(op).iter().copied());
    values.any(|value| module.ty(value).is_tensor())
}

fn symbols(shape: &[Expr]) -> Vec<Name> {
    let leaves = shape.iter().flat_map(|extent| extent.leaves());
    leaves
        .filter_map(|leaf| if let Atom::Symbol(name) = leaf { Some(name) } else { None })
        .collect()
}
