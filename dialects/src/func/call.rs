//! `func.call` and `func.return`.

use rt_ir::eval::{Flow, Frame};
use rt_ir::interfaces;
use rt_ir::{Definition, Module, Name, Op, Result, Type, Value, define_op};

use super::Func;
use crate::fields::{Flag, Symbol};
use crate::support::rules::Rules;

define_op! {
    /// Calls a function of this module. Recursive calls verify, but do not run.
    ///
    /// ```mlir
    /// func.func private @square(f32) -> f32
    /// func.func @example(%x: f32) -> f32 {
    ///   %y = call @square(%x) : (f32) -> f32
    ///   return %y : f32
    /// }
    /// ```
    pub struct Call = "func.call" [] {
        operands {
            /// One for each argument of the function.
            arguments: Vec<Value>,
        }
        attributes {
            /// The function.
            callee: Symbol,
            /// Forbids inlining this call.
            no_inline: Flag,
        }
        results {
            /// The function's results.
            results: Vec<Value>,
        }
        format "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, $results)";
        interfaces { interfaces::Call }
    }
}

impl Call {
    /// The function of an `i64`, without a body, that the runtime provides. Each call gives the
    /// value for the next `{}` in the message of the `cf.assert` that is about to fail.
    pub const REPORT_VALUE: &str = "rt_report_value";

    /// The value that this call reports, if it is one of [`Call::REPORT_VALUE`].
    pub fn reported_value(&self, module: &Module, op: Op) -> Option<Value> {
        let &[value] = &self.arguments[..] else { return None };
        let is_report = self.callee.0.as_str() == Call::REPORT_VALUE
            && module.ty(value) == Type::int(64)
            && module.results(op).len() == 0
            && self.function(module, op).is_ok_and(|(_, it)| module.blocks(it.body).is_empty());
        if is_report { Some(value) } else { None }
    }

    /// A call of the function `callee`. Results are given with `Builder::build_typed`.
    pub fn new(callee: impl Into<Name>, arguments: Vec<Value>) -> Call {
        Call { arguments, callee: Symbol(callee.into()), no_inline: Flag(false) }
    }

    /// The function that this call, which is `op`, names.
    pub fn function(&self, module: &Module, op: Op) -> Result<(Op, Func)> {
        let name = self.callee.0;
        let found = module.lookup_symbol(op, &name);
        let function = found.and_then(|found| Some((found, module.view(found)?)));
        function.ok_or_else(|| {
            Rules::of(module, op).error(format!("calls `@{name}`, which is not a function here"))
        })
    }
}

impl Definition for Call {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let (definition, function) = self.function(module, op)?;
        let results: Vec<_> = module.results(op).collect();
        let arguments_fit = rules.have_types("arguments", &self.arguments, function.inputs());
        let fits =
            arguments_fit.and_then(|()| rules.have_types("results", &results, function.results()));
        fits.map_err(|error| error.with_label(module.location(definition), "the function it calls"))
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        if let Some(value) = self.reported_value(module, op) {
            let value = frame.scalar(value)? as i64;
            frame.reported_values().push(value);
            return Ok(Flow::Next);
        }
        let (_, function) = self.function(module, op)?;
        let Some(&entry) = module.blocks(function.body).first() else {
            return Err(frame.error(format!("`@{}` has no body", function.name)));
        };
        frame.assign(module.arguments(entry).iter().copied(), &self.arguments);
        let returned = frame.call(function.body)?;
        frame.assign(module.results(op), returned);
        Ok(Flow::Next)
    }
}

impl interfaces::Call for Call {
    fn callee(&self) -> Name {
        self.callee.0
    }

    fn arguments(&self) -> &[Value] {
        &self.arguments
    }

    fn forbids_inlining(&self) -> bool {
        self.no_inline.0
    }
}

define_op! {
    /// Ends a function, with its results.
    pub struct Return = "func.return" [PURE, TERMINATOR] {
        operands {
            /// The function's results.
            values: Vec<Value>,
        }
        results {}
        format "attr-dict ($values^ `:` type($values))?";
    }
}

impl Definition for Return {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let parent =
            module.parent_op(op).and_then(|parent| Some((parent, module.view::<Func>(parent)?)));
        let (parent, function) =
            parent.ok_or_else(|| rules.error("must be directly inside a `func.func`"))?;
        let fits = rules.have_types("values", &self.values, function.results());
        fits.map_err(|error| {
            error.with_label(module.location(parent), "the function's results are declared here")
        })
    }

    fn eval(&self, _: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}
