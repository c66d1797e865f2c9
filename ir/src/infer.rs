//! Type inference, with dimensions that remember where they came from.
//!
//! An op's [`Definition::infer`](crate::Definition::infer) is its one type rule. It reads the
//! operands' [`Dim`]s from an [`Inference`], passes them on or [derives](Inference::derive) new
//! ones, and [reports](Inference::report) what does not fit. The same rule then serves
//!
//! - the builder and the verifier, which look at one op;
//! - the interpreter, which gives it the operands of one run;
//! - [`Shapes`], which goes through a whole module, and explains each [`Fault`] by walking its
//!   dimensions back to an input, a weight or an attribute.
//!
//! A fault does not stop a rule, so one run finds every fault, and a broken model can be built.

mod analysis;
mod assumed;
mod dim;
mod evaluate;
mod explain;
mod fault;
mod fixes;
mod inputs;
mod layouts;
mod long_extents;
mod model_fixes;
mod naming;
mod provenance;
mod rearrange;
mod record;
mod refine;
mod regions;
mod report;
mod resize;
mod size_rules;
mod trial;

use std::cell::Cell;

use rt_tensor::Tensor;
use rustc_hash::{FxHashMap, FxHashSet};

use self::analysis::Analysis;
pub use self::analysis::Shapes;
pub use self::assumed::{assume_input_shapes, assumes_input_shapes};
use self::dim::{Derivation, Origin};
pub use self::dim::{Dim, shape_text};
pub use self::explain::{explain_shape, explain_value};
use self::fault::Reported;
pub(crate) use self::fault::verify_types;
pub use self::fault::{Check, Fault, Relation};
pub use self::inputs::{
    declared_type, infer_afresh, open_input_axis, require_ranks, set_input_shape,
};
pub use self::layouts::{Layout, Layouts, Likelihood};
use self::long_extents::MAX_PRODUCT_ATOMS;
pub use self::long_extents::NamedExtent;
pub(crate) use self::naming::{element as element_text, list as list_text};
pub use self::naming::{model_name, subject as describe_op};
pub use self::provenance::{describe as describe_value, inputs_behind};
#[doc(hidden)]
pub use self::record::{FaultParts, RuleRecord};
pub use self::refine::infer_types;
pub use self::report::{diagnose, fits};
use self::size_rules::Hint;
pub use self::size_rules::{SizeRules, working_shapes};
use crate::eval::Frame;
use crate::{Diagnostic, Expr, Location, Module, Op, Result, Traits, Type, Value};

/// NumPy's own limit. A gather can double a rank, so a short chain would otherwise fill the memory.
pub const MAX_RANK: usize = 64;

/// An integer tensor of at most this many elements may hold a shape, so it is followed.
const MAX_FOLLOWED_ELEMENTS: usize = 64;

/// How many ops a rule for a single op may look back through, to follow a shape computation.
const MAX_FOLLOWED_OPS: usize = 128;

/// What a type rule works with.
pub struct Inference<'m> {
    module: &'m Module,
    scope: Scope<'m>,
    current: Current,
    faults: Vec<Reported>,
    checks: Vec<Check>,
    /// What tells the sizes that a model was made for from others that happen to fit.
    hints: Vec<Hint>,
    /// The tensors whose followed elements are wrong for some sizes.
    provisional: FxHashSet<Value>,
    /// The arithmetic behind derived dimensions. Recorded only when someone will read it.
    steps: Option<Vec<Derivation>>,
}

/// Where the operands' types come from.
enum Scope<'m> {
    /// From the IR. Shape computations are followed on demand, and kept here.
    Op(FxHashMap<Value, Option<Vec<Dim>>>),
    /// From the tensors of a running program.
    Run(&'m Frame<'m>),
    /// From the rules of all earlier ops.
    Module(Box<Analysis>),
}

/// The op whose rule is running.
#[derive(Default)]
struct Current {
    op: Option<Op>,
    location: Location,
    /// What [`Inference::tensor`] has made so far.
    results: Vec<Facts>,
    wants_elements: bool,
    is_provisional: bool,
    has_faulted: bool,
    has_entered_regions: bool,
    keeps_declared: Cell<bool>,
}

/// What is known of one value.
#[derive(Clone)]
struct Facts {
    ty: Type,
    /// Unlike the type, these keep a negative extent.
    dims: Option<Vec<Dim>>,
    elements: Option<Vec<Dim>>,
}

impl<'m> Inference<'m> {
    /// For an op that exists.
    pub fn of(module: &'m Module, op: Op) -> Inference<'m> {
        let current = Current::at(module, op);
        Inference::new(module, Scope::Op(FxHashMap::default()), current)
    }

    /// For an op that is about to be built.
    pub fn detached(module: &'m Module, location: Location) -> Inference<'m> {
        let current = Current { location, ..Current::default() };
        Inference::new(module, Scope::Op(FxHashMap::default()), current)
    }

    /// The result types of `rule`, the op that `frame` is running, for this run's operands.
    pub fn running(frame: &Frame, rule: &dyn crate::Definition) -> Result<Vec<Type>> {
        let module = frame.module();
        Inference::new(module, Scope::Run(frame), Current::at(module, frame.op())).strictly(rule)
    }

    /// The result types that the rule of `op` gives, or the first fault that it finds.
    pub fn checked(module: &Module, op: Op) -> Result<Vec<Type>> {
        let cx = Inference::of(module, op);
        match module.kind(op).info() {
            Some(info) => cx.strictly(&*(info.decode)(module, op)?),
            None => Ok(cx.declared()),
        }
    }

    fn strictly(mut self, rule: &dyn crate::Definition) -> Result<Vec<Type>> {
        let types = rule.infer(&mut self)?;
        self.faults.first().map_or(Ok(types), |fault| Err(fault.diagnostic(self.module)))
    }

    fn new(module: &'m Module, scope: Scope<'m>, current: Current) -> Inference<'m> {
        Inference {
            module,
            scope,
            current,
            faults: Vec::new(),
            checks: Vec::new(),
            hints: Vec::new(),
            provisional: FxHashSet::default(),
            steps: None,
        }
    }

    /// The module.
    pub fn module(&self) -> &'m Module {
        self.module
    }

    /// Where the op came from.
    pub fn location(&self) -> Location {
        self.current.location
    }

    /// The result types that the op was written with; none if it is being built. Inference does
    /// not change the types around an op that asks for these.
    pub fn declared(&self) -> Vec<Type> {
        self.current.keeps_declared.set(true);
        let results = self.current.op.into_iter().flat_map(|op| self.module.results(op));
        results.map(|result| self.module.ty(result)).collect()
    }

    /// The type of `value`.
    pub fn ty(&self, value: Value) -> Type {
        let inferred = match &self.scope {
            Scope::Run(frame) => frame.tensor(value).ok().map(type_of_tensor),
            _ => self.facts(value).map(|facts| facts.ty),
        };
        inferred.unwrap_or_else(|| self.module.ty(value))
    }

    /// The extents of `value`, if its rank is known.
    pub fn dims(&self, value: Value) -> Option<Vec<Dim>> {
        match self.facts(value) {
            Some(facts) => facts.dims.clone(),
            None => Dim::axes_of(value, self.ty(value)),
        }
    }

    /// The elements of `value`, if it is a constant or the program is running.
    pub fn known(&self, value: Value) -> Option<Tensor> {
        if let Scope::Run(frame) = self.scope {
            return frame.tensor(value).ok().cloned();
        }
        if let Scope::Module(analysis) = &self.scope
            && let Some(evaluated) = analysis.evaluated.get(&value)
        {
            return Some(evaluated.tensor.clone());
        }
        let attribute = self.module.constant(value)?;
        self.module.tensor(attribute).ok().filter(|tensor| type_of_tensor(tensor) == self.ty(value))
    }

    /// The elements of `value` in row-major order, if it is a small tensor of integers or bools.
    /// Those that only a run can tell are unknown.
    pub fn ints(&mut self, value: Value) -> Option<Vec<Dim>> {
        followed_shape(self.ty(value))?;
        self.follow_back(value);
        self.followed_ints(value)
    }

    /// A dimension that this op computes from `sources`. `how` gives the arithmetic in words, and
    /// is only called for an explanation. A result that equals the first source is that source.
    pub fn derive(&mut self, expr: Expr, sources: &[Dim], how: impl FnOnce() -> String) -> Dim {
        if let Some(&first) = sources.first().filter(|first| first.expr == expr) {
            // Two unknowns need not be one number, so the first's sign says nothing.
            return if expr.is_known() { first } else { Dim::new(expr, first.origin) };
        }
        let (Some(steps), Some(op)) = (&mut self.steps, self.current.op) else {
            return expr.into();
        };
        let cause = sources.iter().find_map(|source| source.cause(steps));
        steps.push(Derivation { op, text: how(), sources: sources.to_vec(), cause });
        Dim::new(expr, Origin::Derivation(steps.len() as u32 - 1))
    }

    /// A dimension that this op's attribute `name` sets.
    pub fn attribute(&self, name: &'static str, extent: i64) -> Dim {
        let origin = self.current.op.map_or(Origin::None, |op| Origin::Attribute(op, name.into()));
        Dim::new(extent.into(), origin)
    }

    /// The type of the op's next result; `dims` is `None` when even the rank is unknown. A negative
    /// extent, or a rank over 64, is reported here.
    pub fn tensor(&mut self, mut dims: Option<Vec<Dim>>, element: Type) -> Type {
        if let Some(axes) = dims.take_if(|dims| dims.len() > MAX_RANK) {
            let message = format!("gives rank {}, and the limit is {MAX_RANK}", axes.len());
            self.report(Fault::new("shape::rank", message));
        }
        let negative = dims.iter().flatten().enumerate().find(|(_, dim)| dim.is_negative());
        if let Some((axis, &dim)) = negative.filter(|_| !self.is_already_broken()) {
            let message = format!("gives axis {axis} the negative extent {dim}");
            self.report(Fault::new("shape::negative", message).because([dim]));
        }
        // A faulty op that is being built claims no extents, which the verifier then accepts.
        let is_vague = self.current.has_faulted && matches!(self.scope, Scope::Op(_));
        if let Some(dims) = &mut dims {
            for dim in dims.iter_mut() {
                *dim = if is_vague { Dim::UNKNOWN } else { dim.non_negative() };
            }
            self.name_long_extents(dims);
        }
        let ty = tensor_type(dims.as_deref(), element);
        self.current.results.push(Facts { ty, dims, elements: None });
        ty
    }

    /// Gives the elements of the result that [`Inference::tensor`] has just made. `elements` gets
    /// its shape, and is only called if it is a small tensor of integers or bools.
    pub fn follow(&mut self, elements: impl FnOnce(&mut Self, &[usize]) -> Option<Vec<Dim>>) {
        let is_wanted = self.current.wants_elements && !self.current.has_faulted;
        let last = self.current.results.last().filter(|_| is_wanted);
        if let Some(shape) = last.and_then(|facts| followed_shape(facts.ty)) {
            let mut elements = elements(self, &shape);
            // A long element is not followed further. A run reads it from its tensor instead.
            for element in elements.iter_mut().flatten() {
                if element.expr.atom_count() > MAX_PRODUCT_ATOMS {
                    element.expr = Expr::UNKNOWN;
                }
            }
            self.current.results.last_mut().expect("it was there above").elements = elements;
        }
    }

    /// Says that the elements which this op [follows](Inference::follow) are right for all sizes
    /// but a few, as `N / N` is 1 unless `N` is 0. Shapes may rest on them, since a run checks
    /// shapes. The tensor itself must be computed.
    pub fn mark_provisional(&mut self) {
        self.current.is_provisional = true;
    }

    /// The elements of `value`, like [`Inference::ints`], if they hold for every size.
    pub fn certain_ints(&mut self, value: Value) -> Option<Vec<Dim>> {
        let elements = self.ints(value)?;
        if self.provisional.contains(&value) { None } else { Some(elements) }
    }

    /// Records that the op's operands and attributes do not fit. The rule goes on as best it can.
    pub fn report(&mut self, fault: Fault) {
        self.current.has_faulted = true;
        let Some(op) = self.current.op else { return };
        let mut cause = None;
        if let Some(steps) = &mut self.steps {
            cause = fault.dims.iter().find_map(|dim| dim.cause(steps));
            for dim in &fault.dims {
                if let Origin::Derivation(step) = dim.origin
                    && steps[step as usize].op == op
                {
                    steps[step as usize].cause = cause.or(Some(self.faults.len()));
                }
            }
        }
        self.faults.push(Reported { op, fault, cause });
    }

    /// Whether `left` and `right` can stand in `relation`. If only a run can tell, they can, and
    /// a [`Check`] is recorded.
    pub fn require(&mut self, left: Expr, relation: Relation, right: Expr) -> bool {
        let verdict = relation.holds(left, right);
        if let (None, Some(op)) = (verdict, self.current.op)
            && (self.sees_whole_module() || self.steps.is_some())
            && left.is_known()
            && right.is_known()
        {
            self.checks.push(Check { op, left, relation, right, reason: None });
        }
        verdict != Some(false)
    }

    /// Like [`Inference::require`], for a condition on which only the op's inferred type rests. A
    /// run that breaks it gives the `reason`.
    pub fn assume(&mut self, left: Expr, relation: Relation, right: Expr, reason: &'static str) {
        let earlier = self.checks.len();
        self.require(left, relation, right);
        if let Some(check) = self.checks.get_mut(earlier) {
            check.reason = Some(reason);
        }
    }

    /// Whether the rules of all earlier ops have run, so that a rule may look through those ops.
    pub fn sees_whole_module(&self) -> bool {
        matches!(self.scope, Scope::Module(_))
    }

    /// Says that the op leaves `count` positions of an axis unread, if that is positive. Advice
    /// prefers the sizes at which it is not.
    pub fn hint_remainder(&mut self, count: impl FnOnce() -> Expr) {
        if self.wants_hints() {
            self.hints.push(Hint::Remainder(count()));
        }
    }

    /// Says that the op regroups the elements of the shape `from` as the shape `to`. Advice prefers
    /// the sizes at which that mixes neither samples nor rows.
    pub fn hint_regrouping(&mut self, from: &[Dim], to: &[Dim]) {
        if let Some(op) = self.current.op.filter(|_| self.wants_hints()) {
            let [from, to] = [from, to].map(|dims| dims.iter().map(|dim| dim.expr).collect());
            self.hints.push(Hint::Regrouping(size_rules::Regrouping { op, from, to }));
        }
    }

    fn wants_hints(&self) -> bool {
        matches!(&self.scope, Scope::Module(analysis) if analysis.settings.keeps_hints)
    }

    /// An error for a rule to return when it cannot even tell its results' element types.
    pub fn error(&self, code: &'static str, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, message).with_label(self.location(), "here")
    }

    fn facts(&self, value: Value) -> Option<&Facts> {
        match &self.scope {
            Scope::Module(analysis) => analysis.facts(self.current.op, value),
            _ => None,
        }
    }

    /// Whether a negative extent in a result would only repeat a fault that is known.
    fn is_already_broken(&self) -> bool {
        let mut operands = self.current.op.iter().flat_map(|&op| self.module.operands(op));
        self.current.has_faulted
            || operands.any(|&v| self.dims(v).iter().flatten().any(|dim| dim.is_negative()))
    }

    fn followed_ints(&self, value: Value) -> Option<Vec<Dim>> {
        let count: usize = followed_shape(self.ty(value))?.iter().product();
        // What has been evaluated has its elements among its facts, with their origins.
        let is_evaluated = matches!(&self.scope, Scope::Module(analysis) if analysis.evaluated.contains_key(&value));
        let known = if is_evaluated { None } else { self.known(value) };
        let followed = match (known, &self.scope) {
            (Some(tensor), _) => Some(Dim::elements_of(value, integers(&tensor))),
            (None, Scope::Op(followed)) => followed.get(&value).cloned().flatten(),
            (None, _) => self.facts(value).and_then(|facts| facts.elements.clone()),
        };
        let followed = followed.filter(|elements| elements.len() == count);
        Some(followed.unwrap_or_else(|| Dim::elements_of(value, vec![Expr::UNKNOWN; count])))
    }

    /// Marks the results of `op`, whose rule has just run, if it or an operand is provisional.
    fn pass_on_provisional(&mut self, op: Op) {
        let mut operands = self.module.operands(op).iter();
        if self.current.is_provisional || operands.any(|it| self.provisional.contains(it)) {
            let results = self.module.results(op).zip(&self.current.results);
            let followed = results.filter(|(_, facts)| facts.elements.is_some());
            self.provisional.extend(followed.map(|(result, _)| result));
        }
    }

    /// Runs the rule of the op that defines `value`, for the sake of its elements.
    fn follow_back(&mut self, value: Value) {
        let module = self.module;
        let Scope::Op(followed) = &mut self.scope else { return };
        let op = module.defining_op(value).filter(|&op| !module.has_traits(op, Traits::CONSTANT));
        let is_new = !followed.contains_key(&value) && followed.len() < MAX_FOLLOWED_OPS;
        let Some(op) = op.filter(|_| is_new) else { return };
        let Some(rule) = module.definition(op) else { return };
        followed.insert(value, None);

        let inner = Current { wants_elements: true, ..Current::at(module, op) };
        let (outer, fault_count) = (std::mem::replace(&mut self.current, inner), self.faults.len());
        let outcome = rule.infer(self);
        self.pass_on_provisional(op);
        let results = std::mem::replace(&mut self.current, outer).results;
        self.faults.truncate(fault_count);
        if let (Ok(_), Scope::Op(followed)) = (outcome, &mut self.scope) {
            followed.extend(module.results(op).zip(results.into_iter().map(|it| it.elements)));
        }
    }
}

impl Current {
    fn at(module: &Module, op: Op) -> Current {
        Current { op: Some(op), location: module.location(op), ..Current::default() }
    }
}

impl Facts {
    /// The facts of a value whose extents come from nowhere else.
    fn original(value: Value, ty: Type) -> Facts {
        Facts { ty, dims: Dim::axes_of(value, ty), elements: None }
    }
}

/// No type holds a negative extent, so it becomes `?`.
fn tensor_type(dims: Option<&[Dim]>, element: Type) -> Type {
    let Some(dims) = dims else { return Type::unranked_tensor(element) };
    let extent = |dim: &Dim| if dim.is_negative() { Expr::UNKNOWN } else { dim.expr };
    Type::tensor(dims.iter().map(extent).collect::<Vec<_>>(), element)
}

fn type_of_tensor(tensor: &Tensor) -> Type {
    let shape: Vec<Expr> = tensor.shape().iter().map(|&extent| (extent as i64).into()).collect();
    Type::tensor(shape, tensor.dtype().into())
}

/// The shape of `ty`, if the elements of such a value are followed.
fn followed_shape(ty: Type) -> Option<Vec<usize>> {
    ty.dtype().filter(|dtype| ty.is_tensor() && !dtype.is_float())?;
    let shape = ty.static_shape()?;
    let count = shape.iter().try_fold(1, |count: usize, &extent| count.checked_mul(extent.max(1)));
    if count? <= MAX_FOLLOWED_ELEMENTS { Some(shape) } else { None }
}

fn integers(tensor: &Tensor) -> Vec<Expr> {
    let dtype = tensor.dtype();
    let element = |bytes: &[u8]| {
        let is_negative = dtype.is_signed() && bytes[bytes.len() - 1] >= 0x80;
        let mut wide = [if is_negative { 0xff } else { 0 }; 16];
        wide[..bytes.len()].copy_from_slice(bytes);
        i64::try_from(i128::from_le_bytes(wide)).map_or(Expr::UNKNOWN, Expr::from)
    };
    tensor.data().chunks_exact(dtype.size()).map(element).collect()
}
