//! Branches and loops.

use rt_ir::eval::{Datum, Flow, Frame};
use rt_ir::infer::{Dim, Fault, Inference, shape_text};
use rt_ir::{Definition, Diagnostic, Expr, Module, Op, Region, Result, Type, Value, define_op};
use rt_runtime::{DType, Tensor};

use super::numbers::{self, Output};
use super::rules::{self, Elements, bad_rank};

define_op! {
    /// Runs one of two regions, and gives what that one yields. Their shapes may differ.
    ///
    /// A shape fault in one branch is only an error if that branch is taken.
    ///
    /// ```mlir
    /// func.func @main(%twice: tensor<i1>, %x: tensor<2xf32>) -> tensor<?xf32> {
    ///   %y = graph.if %twice ({
    ///     %both = graph.concat %x, %x {axis = 0} : tensor<4xf32>
    ///     graph.yield %both
    ///   }, {
    ///     graph.yield %x
    ///   }) : tensor<?xf32>
    ///   return %y : tensor<?xf32>
    /// }
    /// ```
    pub struct If = "graph.if" [RECURSIVELY_PURE, SINGLE_BLOCK, SHAPE_POLYMORPHIC] {
        operands {
            /// A scalar bool.
            condition: Value,
        }
        regions {
            /// Runs if the condition holds.
            then_region,
            /// Runs if it does not.
            else_region,
        }
        constructor new(condition: Value, then_region: rt_ir::Region, else_region: rt_ir::Region);
    }
}

impl If {
    /// The region that runs if the condition is `holds`.
    pub fn branch(&self, holds: bool) -> Region {
        if holds { self.then_region } else { self.else_region }
    }

    /// Infers the branches, and gives the conditions under which a run can get past this op.
    fn viable_branches(&self, cx: &mut Inference) -> Vec<bool> {
        let known = cx.ints(self.condition).and_then(|it| it.first()?.as_constant());
        if let Some(holds) = known.map(|condition| condition != 0) {
            cx.try_region(self.branch(!holds), &[]);
            cx.infer_region(self.branch(holds), &[]);
            return vec![holds];
        }
        let mut viable = vec![true, false];
        viable.retain(|&holds| cx.try_region(self.branch(holds), &[]));
        if viable.is_empty() {
            viable = vec![true, false];
            viable.iter().for_each(|&holds| cx.report_region(self.branch(holds), &[]));
        }
        viable
    }
}

impl Definition for If {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        let on_false = yielded(cx, self.else_region, 0)?;
        let on_true = yielded(cx, self.then_region, 0)?;
        scalar(cx, self.condition, "condition", Elements::Bools)?;
        let viable = self.viable_branches(cx);
        check_elements(cx, "its branches must yield the same element types", on_true, on_false)?;

        let result = |(&on_true, &on_false): (&Value, &Value)| {
            let dims = match viable[..] {
                [holds] => cx.dims(if holds { on_true } else { on_false }),
                _ => in_common(cx, on_true, on_false),
            };
            cx.tensor(dims, cx.ty(on_true).element())
        };
        Ok(on_true.iter().zip(on_false).map(result).collect())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let results = frame.module().results(frame.op());
        let yielded = frame.run_region(self.branch(only_element(frame, self.condition)? != 0))?;
        frame.assign(results, yielded);
        Ok(Flow::Next)
    }
}

define_op! {
    /// Runs a region again and again, carrying states from each iteration to the next.
    ///
    /// The region takes the iteration's number as a scalar `i64`, then the states. It yields the
    /// next states, whose extents may change, then any outputs, whose shapes may not. The results
    /// are the last states, then each output of all the iterations, stacked on a new first axis.
    ///
    /// ```mlir
    /// func.func @main(%count: tensor<i64>, %x: tensor<2xf32>) -> tensor<?x2xf32> {
    ///   %last, %powers = graph.loop %count, %x ({
    ///   ^bb0(%index: tensor<i64>, %power: tensor<2xf32>):
    ///     %next = graph.binary mul %power, %x : tensor<2xf32>
    ///     graph.yield %next, %power
    ///   }) : tensor<2xf32>, tensor<?x2xf32>
    ///   return %powers : tensor<?x2xf32>
    /// }
    /// ```
    pub struct Loop = "graph.loop" [RECURSIVELY_PURE, SINGLE_BLOCK, SHAPE_POLYMORPHIC] {
        operands {
            /// The most iterations to run, a scalar integer.
            limit: Value,
            /// The states that the first iteration gets.
            initial: Vec<Value>,
        }
        attributes {
            /// The first state is a scalar bool, and no iteration runs once it is false.
            stops_early: bool = false,
        }
        regions {
            /// One iteration.
            body,
        }
        constructor new(limit: Value, initial: Vec<Value>, body: rt_ir::Region);
    }
}

/// A body is inferred at least twice, so the time doubles with each loop around it.
const MAX_LOOP_DEPTH: usize = 8;

impl Loop {
    fn check_depth(&self, cx: &Inference) -> Result<()> {
        let module = cx.module();
        let around = module.region_owner(self.body).into_iter().flat_map(|op| module.ancestors(op));
        if around.filter(|&op| module.is::<Loop>(op)).count() <= MAX_LOOP_DEPTH {
            Ok(())
        } else {
            Err(cx
                .error("type::region", format!("loops are nested more than {MAX_LOOP_DEPTH} deep")))
        }
    }

    /// Infers the body with the states' types, forgetting extents until those hold throughout.
    fn settle_states(&self, cx: &mut Inference, next: &[Value]) -> Vec<Option<Vec<Dim>>> {
        let mut states: Vec<_> = self.initial.iter().map(|&state| cx.dims(state)).collect();
        loop {
            let ty = |(dims, &state): (&Option<Vec<Dim>>, &Value)| match dims {
                Some(dims) => Type::tensor(extents(dims), cx.ty(state).element()),
                None => Type::unranked_tensor(cx.ty(state).element()),
            };
            let index = Type::tensor([], DType::I64.into());
            let types: Vec<_> =
                [index].into_iter().chain(states.iter().zip(&self.initial).map(ty)).collect();
            cx.probe_region(self.body, &types);

            let mut has_changed = false;
            for (state, &next) in states.iter_mut().zip(next) {
                let common = agreement(state.clone(), cx.dims(next));
                has_changed |= common.as_deref().map(extents) != state.as_deref().map(extents);
                *state = common;
            }
            if !has_changed {
                cx.infer_region(self.body, &types);
                return states;
            }
        }
    }

    fn iterations(&self, cx: &mut Inference) -> Option<Dim> {
        let limit = *cx.ints(self.limit).filter(|_| !self.stops_early)?.first()?;
        let count = if limit.is_never_negative() { limit.expr() } else { limit.expr().maximum(0) };
        Some(cx.derive(count, &[limit], || format!("a limit of {limit} gives {count} iterations")))
    }

    fn goes_on(&self, frame: &Frame, states: &[Value]) -> Result<bool> {
        Ok(!self.stops_early || only_element(frame, states[0])? != 0)
    }
}

impl Definition for Loop {
    fn infer(&self, cx: &mut Inference) -> Result<Vec<Type>> {
        self.check_depth(cx)?;
        let yielded = yielded(cx, self.body, 1 + self.initial.len())?;
        let (next, outputs) = yielded.split_at(self.initial.len().min(yielded.len()));
        scalar(cx, self.limit, "limit", Elements::Integers)?;
        if self.stops_early {
            let lacks_state = || malformed(cx, "it needs a state to stop by");
            scalar(
                cx,
                *self.initial.first().ok_or_else(lacks_state)?,
                "first state",
                Elements::Bools,
            )?;
        }
        let states = self.settle_states(cx, next);
        check_elements(cx, "its body must yield each state's element type", &self.initial, next)?;
        let module = cx.module();
        let arguments = module.arguments(module.entry_block(self.body));
        check_elements(
            cx,
            "its body must take each state's element type",
            &self.initial,
            &arguments[1..],
        )?;
        if cx.ty(arguments[0]) != Type::tensor([], DType::I64.into()) {
            return Err(malformed(cx, "its body must first take a tensor<i64>"));
        }
        if let Some(&verdict) = next.first().filter(|_| self.stops_early)
            && let Some(dims) = cx.dims(verdict).filter(|dims| !dims.is_empty())
        {
            let predicate = format!("must stop by a scalar, but yields {}", shape_text(&dims));
            cx.report(Fault::new("shape::rank", predicate).because_of_rank(verdict));
        }

        let mut types = Vec::new();
        for (dims, &state) in states.into_iter().zip(&self.initial) {
            types.push(cx.tensor(dims, cx.ty(state).element()));
        }
        let iterations = self.iterations(cx).unwrap_or(Dim::UNKNOWN);
        for &output in outputs {
            let element = rules::element(cx, &[output], Elements::Any)?;
            let dims = cx.dims_outside(output).map(|dims| [vec![iterations], dims].concat());
            types.push(cx.tensor(dims, element));
        }
        Ok(types)
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, count) = (frame.module(), self.initial.len());
        let results: Vec<Value> = module.results(frame.op()).collect();
        let arguments = module.arguments(module.entry_block(self.body));
        let mut history = vec![Vec::new(); results.len() - count];

        frame.assign(arguments[1..].iter().copied(), &self.initial);
        let limit = only_element(frame, self.limit)?;
        for index in (0..).take_while(|&index: &i64| i128::from(index) < limit) {
            if !self.goes_on(frame, &arguments[1..])? {
                break;
            }
            frame.set(arguments[0], Datum::Tensor(Tensor::from_elements(&[], &[index])));
            let (next, outputs) = frame.run_region(self.body)?.split_at(count);
            for (earlier, &output) in history.iter_mut().zip(outputs) {
                earlier.push(frame.tensor(output)?.clone());
            }
            frame.assign(arguments[1..].iter().copied(), next);
        }
        frame.assign(results.iter().copied(), &arguments[1..]);
        for (&result, outputs) in results[count..].iter().zip(&history) {
            frame.set(result, Datum::Tensor(stack(frame, module.ty(result), outputs)?));
        }
        Ok(Flow::Next)
    }
}

define_op! {
    /// Ends a region of `graph.if` or `graph.loop`, and hands values to that op.
    pub struct Yield = "graph.yield" [PURE, TERMINATOR, SHAPE_POLYMORPHIC] {
        operands {
            /// The values.
            values: Vec<Value>,
        }
        constructor new(values: Vec<Value>);
    }
}

impl Definition for Yield {
    fn infer(&self, _cx: &mut Inference) -> Result<Vec<Type>> {
        Ok(Vec::new())
    }

    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        if module.parent_op(op).is_some_and(|it| module.is::<If>(it) || module.is::<Loop>(it)) {
            Ok(())
        } else {
            Err(Diagnostic::error("type::region", "this `graph.yield` ends no branch or loop"))
        }
    }

    fn eval(&self, _frame: &mut Frame) -> Result<Flow> {
        Ok(Flow::Yield)
    }
}

fn malformed(cx: &Inference, need: &str) -> Diagnostic {
    Diagnostic::error("type::region", "this op's regions do not fit it")
        .with_label(cx.location(), need)
}

/// What `region` yields, if it is one block with `arguments` arguments.
fn yielded<'m>(cx: &Inference<'m>, region: Region, arguments: usize) -> Result<&'m [Value]> {
    let module = cx.module();
    let exit = match *module.blocks(region) {
        [block] if module.arguments(block).len() == arguments => module.last_op(block),
        _ => None,
    };
    let need = || format!("a region must take {arguments} arguments, and end in `graph.yield`");
    let exit =
        exit.filter(|&exit| module.is::<Yield>(exit)).ok_or_else(|| malformed(cx, &need()))?;
    Ok(module.operands(exit))
}

/// Checks that two lists hold as many tensors, with the same element types.
fn check_elements(cx: &Inference, need: &str, these: &[Value], those: &[Value]) -> Result<()> {
    let dtype = |&value: &Value| cx.ty(value).dtype().filter(|_| cx.ty(value).is_tensor());
    let fits = these.iter().all(|it| dtype(it).is_some())
        && these.iter().map(dtype).eq(those.iter().map(dtype));
    if fits { Ok(()) } else { Err(malformed(cx, need)) }
}

fn scalar(cx: &mut Inference, operand: Value, role: &str, allowed: Elements) -> Result<()> {
    rules::element(cx, &[operand], allowed)?;
    if let Some(dims) = cx.dims(operand).filter(|dims| !dims.is_empty()) {
        cx.report(bad_rank(operand, &dims, role, 0));
    }
    Ok(())
}

fn extents(dims: &[Dim]) -> Vec<Expr> {
    dims.iter().map(|dim| dim.expr()).collect()
}

fn in_common(cx: &Inference, a: Value, b: Value) -> Option<Vec<Dim>> {
    agreement(cx.dims_outside(a), cx.dims_outside(b))
}

/// The shape that describes both `a` and `b`.
fn agreement(a: Option<Vec<Dim>>, b: Option<Vec<Dim>>) -> Option<Vec<Dim>> {
    let (a, b) = a.zip(b).filter(|(a, b)| a.len() == b.len())?;
    let either = |(a, b): (Dim, Dim)| if a.expr() == b.expr() { a } else { Dim::UNKNOWN };
    Some(a.into_iter().zip(b).map(either).collect())
}

fn only_element(frame: &Frame, scalar: Value) -> Result<i128> {
    match numbers::ints(frame.tensor(scalar)?)[..] {
        [only] => Ok(only),
        _ => Err(frame.error("a condition or a limit must be a scalar")),
    }
}

/// `parts` on a new first axis. If there are none, `ty` gives the other extents.
fn stack(frame: &Frame, ty: Type, parts: &[Tensor]) -> Result<Tensor> {
    let size = |extent: &Expr| {
        let size = extent.evaluate(&mut |atom| match atom {
            rt_ir::expr::Atom::Symbol(name) => frame.symbol(name),
            _ => None,
        });
        size.and_then(|size| usize::try_from(size).ok()).unwrap_or(0)
    };
    let written = || ty.shape().into_iter().flatten().skip(1).map(size).collect();
    let each: Vec<usize> = parts.first().map_or_else(written, |first| first.shape().to_vec());
    if parts.iter().any(|part| part.shape() != each) {
        return Err(frame.error("an output's shape differs between iterations"));
    }
    let dtype = ty.dtype().expect("the rule gave the element type");
    let output = Output { dtype, shape: [vec![parts.len()], each].concat() };
    Ok(output.bytes(parts.iter().map(|part| &part.data()[..])))
}
