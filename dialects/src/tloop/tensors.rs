//! The ops that stand between nests: constants, sizes found at run time, and checks.

use rt_ir::AttributeKind;
use rt_ir::definition::Fields;
use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::expr::Atom;
use rt_ir::infer::Inference;
use rt_ir::syntax::{OpParser, OpPrinter};
use rt_ir::{
    Attribute, Definition, Expr, Module, Name, Op, OpState, Result, Type, Value, define_op,
};

use super::Bound;
use super::conditions::{
    evaluate_bounds, flatten, pairs, parse_bounds, print_bounds, verify_bounds,
};
use super::indexing::{invalid, verify_no_results};

/// The most values that a check takes from a tensor, and that the runtime keeps.
const MAX_DETAILS: usize = 16;

define_op! {
    /// A tensor that is known when compiling: `%w = tloop.constant dense<1.0> : tensor<4xf32>`.
    pub struct Constant = "tloop.constant" [PURE, CONSTANT] {
        attributes {
            /// The elements, as `dense` or `dense_resource`.
            value: Attribute,
        }
        results {
            /// The tensor.
            result: Value,
        }
        format "attr-dict $value";
    }
}

impl Definition for Constant {
    fn infer(&self, _cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(self.value.ty().into_iter().collect())
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        match self.value.ty() {
            Some(ty) if ty.is_tensor() && ty.static_shape().is_some() && ty.dtype().is_some() => {
                Ok(())
            }
            _ => Err(invalid(module, op, "its value must be a dense tensor of numbers")),
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        frame.finish(Datum::Tensor(frame.module().tensor(self.value)?))
    }
}

define_op! {
    /// Gives a symbol its size, for a tensor whose shape depends on data.
    ///
    /// ```mlir
    /// func.func @bind(%count: tensor<i64>) {
    ///   tloop.bind %count {symbol = "N"}
    ///   return
    /// }
    /// ```
    pub struct Bind = "tloop.bind" [] {
        operands {
            /// A `tensor<i64>`. It is an error at run time if it is negative.
            size: Value,
        }
        attributes {
            /// The symbol, which the ops after this one may use.
            symbol: Name,
        }
    }
}

impl Definition for Bind {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_no_results(module, op)?;
        if module.ty(self.size) == Type::tensor([], Type::int(64)) {
            Ok(())
        } else {
            Err(invalid(module, op, "its operand must be a tensor<i64>"))
        }
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let size = frame.tensor(self.size)?.elements::<i64>()[0];
        if size < 0 {
            return Err(frame.error(format!("the model computes the negative size {size}")));
        }
        frame.bind_symbol(self.symbol, size);
        Ok(Flow::Next)
    }
}

define_op! {
    /// Stops the run with a message unless the sizes, and perhaps the data, are as required.
    ///
    /// ```mlir
    /// func.func @check(%x: tensor<?xf32, #graph.dims<N>>) {
    ///   tloop.check (N mod 2 within 1) {message = "N must be even, but is {}", values = #graph.dims<N>}
    ///   return
    /// }
    /// ```
    pub struct Check = "tloop.check" [] {
        operands {
            /// A `tensor<i1>` that must be true, if any; then perhaps a list of `i64`, which are
            /// further values for the message.
            data: Vec<Value>,
        }
        attributes {
            /// Conditions on symbols: each index, followed by its extent.
            bounds: Vec<Expr>,
            /// What to tell the user. If there are values, each `{}` is the next, and `{{` a brace.
            message: Name,
            /// The sizes that the message gives.
            values: Vec<Expr> = Vec::new(),
        }
    }
}

impl Check {
    /// Requires `condition` and all of `bounds`.
    pub fn new(condition: Option<Value>, bounds: &[Bound], message: &str) -> Check {
        let data = Vec::from_iter(condition);
        Check { data, bounds: flatten(bounds), message: message.into(), values: Vec::new() }
    }

    /// The conditions on symbols.
    pub fn bounds(&self) -> impl Iterator<Item = Bound> {
        pairs(&self.bounds)
    }

    /// The `tensor<i1>` that must be true.
    pub fn condition(&self) -> Option<Value> {
        self.data.first().copied()
    }

    /// The list of values that the message gives after the sizes.
    pub fn details(&self) -> Option<Value> {
        self.data.get(1).copied()
    }
}

impl Definition for Check {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_no_results(module, op)?;
        if self.condition().is_some_and(|it| module.ty(it) != Type::tensor([], Type::int(1))) {
            return Err(invalid(module, op, "its operand must be a tensor<i1>"));
        }
        let is_short_list = |ty: Type| {
            ty.is_tensor()
                && ty.element() == Type::int(64)
                && matches!(ty.static_shape().as_deref(), Some([..=MAX_DETAILS]))
        };
        if self.data.len() > 2 || self.details().is_some_and(|it| !is_short_list(module.ty(it))) {
            let why = format!("only a list of up to {MAX_DETAILS} i64 may follow its condition");
            return Err(invalid(module, op, &why));
        }
        if self.values.iter().any(|it| {
            !it.is_known() || it.leaves().iter().any(|leaf| !matches!(leaf, Atom::Symbol(_)))
        }) {
            return Err(invalid(module, op, "its `values` must be made of symbols"));
        }
        verify_bounds(module, op, &[], &self.bounds)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let condition = self.condition().map(|condition| frame.tensor(condition)).transpose()?;
        let is_met = condition.is_none_or(|condition| condition.data()[0] != 0)
            && evaluate_bounds(frame, &[], &self.bounds)?[0] != 0;
        if is_met {
            return Ok(Flow::Next);
        }
        let mut size_of =
            |atom| if let Atom::Symbol(name) = atom { frame.symbol(name) } else { None };
        let mut values: Vec<i64> =
            self.values.iter().map_while(|it| it.evaluate(&mut size_of)).collect();
        if let Some(details) = self.details() {
            values.extend(frame.tensor(details)?.elements::<i64>().iter());
        }
        Err(frame.error(rt_runtime::fill_message(&self.message, &values)))
    }

    fn parse(parser: &mut dyn OpParser) -> Result<OpState> {
        let mut data = Vec::new();
        while parser.at_value() {
            data.push(parser.operand()?);
            if !parser.eat(",") {
                break;
            }
        }
        let bounds = if parser.at("(") { parse_bounds(parser)? } else { Vec::new() };
        let mut state = Check { data, ..Check::new(None, &bounds, "") }.into_state(&[]);
        state.add_attributes(parser.optional_dictionary()?);
        Ok(state)
    }

    fn print(&self, printer: &mut dyn OpPrinter<'_>) {
        for (position, &operand) in self.data.iter().enumerate() {
            printer.text(if position == 0 { " " } else { ", " });
            printer.value(operand);
        }
        if !self.bounds.is_empty() {
            print_bounds(printer, &self.bounds);
        }
        let mut attributes = printer.module().attributes(printer.op());
        if !self.values.is_empty() {
            attributes = attributes
                .with("values", Attribute::new(AttributeKind::Exprs(self.values.clone())));
        }
        printer.optional_dictionary(attributes.with("message", Attribute::string(&self.message)));
    }
}
