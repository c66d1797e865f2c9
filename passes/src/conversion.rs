//! Dialect conversion: replacing every op that a target calls illegal, and perhaps changing types.
//!
//! A [`Conversion`] has a [`ConversionTarget`], a [`TypeConverter`], and a pattern for each illegal
//! op. It visits ops in order. A pattern builds before its op, and gives the values that replace the
//! results. What it builds is converted in turn, so it may use ops that are illegal too.
//!
//! ```
//! use rt_dialects::arith::{NegF, SubF, Constant};
//! use rt_passes::conversion::{Conversion, ConversionTarget};
//!
//! let mut conversion = Conversion::new(ConversionTarget::default().illegal_op::<NegF>());
//! conversion.add(|cx, NegF { operand, .. }| {
//!     let ty = cx.module.ty(operand);
//!     let zero = cx.value(Constant::float(-0.0, ty));
//!     Ok(cx.value(SubF::new(zero, operand)))
//! });
//! # let mut module = rt_dialects::builtin::empty_module();
//! # let root = module.root();
//! conversion.apply(&mut module, root, &mut ()).unwrap();
//! ```
//!
//! # Types
//!
//! A pattern always sees its op with the original types. [`Converter::converted`] gives the value of
//! the new type that stands for an operand. To allow that, an op whose result changes type stays in
//! the IR until the end:
//!
//! ```text
//! %a = fixed.encode %x : !fixed.q<3, 4>       %a.new = ... : i32    built by the first pattern
//! %b = fixed.decode %a : f32             =>   %a = fixed.encode %x  erased at the end
//!                                             %b = ... %a.new       built by the second
//! ```
//!
//! Functions, calls, branches and structured control flow only pass values on, so they need no
//! pattern: their types are changed in place. Where any other legal op meets a converted value, the
//! type converter's [materialization](TypeConverter::with_materialization) bridges the two.
//!
//! Nothing is rolled back. After an error, the module may be half converted.

mod driver;
mod target;
mod types;

use crate::PassContext;
use rt_ir::definition::Fields;
use rt_ir::{Diagnostic, Module, Op, Result, Value};

pub use self::driver::Converter;
pub use self::target::ConversionTarget;
pub use self::types::TypeConverter;
use crate::rewrite::PatternTable;

/// What is to be replaced, and how. The patterns share a state of type `S`.
pub struct Conversion<S = ()> {
    target: ConversionTarget,
    types: TypeConverter,
    patterns: PatternTable<Pattern<S>>,
    on_legal_op: Option<fn(&mut S, &Module, Op)>,
}

struct Pattern<S> {
    matches: fn(&Module, Op) -> bool,
    rewrite: Box<Rewrite<S>>,
}

type Rewrite<S> = dyn Fn(&mut Converter<S>) -> Result<Option<Vec<Value>>>;

/// What a pattern may give: a value, a value for each result, or `()` for an op without results.
/// `None` declines, and the next pattern is tried; the pattern must then have built nothing.
pub trait Replacement {
    /// The values, unless the pattern declines.
    fn into_values(self) -> Option<Vec<Value>>;
}

impl Replacement for Value {
    fn into_values(self) -> Option<Vec<Value>> {
        Some(vec![self])
    }
}

impl Replacement for Vec<Value> {
    fn into_values(self) -> Option<Vec<Value>> {
        Some(self)
    }
}

impl Replacement for () {
    fn into_values(self) -> Option<Vec<Value>> {
        Some(Vec::new())
    }
}

impl<R: Replacement> Replacement for Option<R> {
    fn into_values(self) -> Option<Vec<Value>> {
        self?.into_values()
    }
}

impl<S> Conversion<S> {
    /// A conversion to `target` that has no patterns yet, and changes no type.
    pub fn new(target: ConversionTarget) -> Conversion<S> {
        let (types, patterns) = (TypeConverter::default(), PatternTable::default());
        Conversion { target, types, patterns, on_legal_op: None }
    }

    /// The same, changing types as `types` says.
    pub fn with_types(self, types: TypeConverter) -> Conversion<S> {
        Conversion { types, ..self }
    }

    /// Has `visit` called on each legal op, before the ops inside it are converted.
    pub fn on_legal_op(&mut self, visit: fn(&mut S, &Module, Op)) {
        self.on_legal_op = Some(visit);
    }

    /// Adds a pattern for the op `T`. An op's patterns are tried in the order of adding.
    pub fn add<T: Fields, R: Replacement>(
        &mut self,
        pattern: impl Fn(&mut Converter<S>, T) -> Result<R> + 'static,
    ) {
        let rewrite = move |cx: &mut Converter<S>| {
            let op = T::decode(cx.module, cx.op())?;
            Ok(pattern(cx, op)?.into_values())
        };
        self.patterns.insert(
            Some(T::INFO.name),
            Pattern { matches: |_, _| true, rewrite: Box::new(rewrite) },
        );
    }

    /// Adds a pattern for every op that implements the interface `I`.
    pub fn add_for_interface<I: ?Sized + 'static, R: Replacement>(
        &mut self,
        pattern: impl Fn(&mut Converter<S>, &I) -> Result<R> + 'static,
    ) {
        let rewrite = move |cx: &mut Converter<S>| {
            let op = cx.module.interface::<I>(cx.op()).expect("the pattern matched");
            Ok(pattern(cx, &op)?.into_values())
        };
        let matches = |module: &Module, op| module.interface::<I>(op).is_some();
        self.patterns.insert(None, Pattern { matches, rewrite: Box::new(rewrite) });
    }

    /// Converts the ops inside `root`. If any illegal ops have no pattern, it names them all, and
    /// changes nothing.
    pub fn apply(
        &self,
        module: &mut Module,
        root: Op,
        state: &mut S,
    ) -> Result<(), Vec<Diagnostic>> {
        let mut illegal = module.walk(root).split_off(1);
        illegal.retain(|&op| !self.target.is_legal(module, op));
        let mut missing = Vec::new();
        for &op in &illegal {
            if !self.patterns.candidates(module, op).any(|pattern| (pattern.matches)(module, op)) {
                missing.push(cannot_convert(module, op, "it has no lowering"));
            }
        }
        if !missing.is_empty() {
            return Err(missing);
        }
        if illegal.is_empty() && self.types.is_identity() {
            return Ok(());
        }
        driver::run(self, module, root, state).map_err(|error| vec![error])
    }

    /// [Applies](Conversion::apply) it as the work of a pass, which any error then fails.
    pub fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op, state: &mut S) {
        for error in self.apply(module, root, state).err().into_iter().flatten() {
            cx.emit(error);
        }
    }
}

/// The error for an op that a lowering must leave behind, for the reason `why`.
pub fn cannot_convert(module: &Module, op: Op, why: &str) -> Diagnostic {
    Diagnostic::error("lower::unsupported", format!("`{}` cannot be compiled", module.op_name(op)))
        .with_label(module.location(op), why)
}
