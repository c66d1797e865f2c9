//! Branches and loops around nests.
//!
//! Where a region hands a tensor on, the receiving type may have a symbol that has no size yet.
//! That symbol gets the tensor's extent, so shapes can differ between branches and iterations.

use rt_ir::eval::{Flow, Frame};
use rt_ir::expr::Atom;
use rt_ir::{Block, Definition, Module, Op, Region, Result, Type, Value, define_op};

use super::indexing::invalid;
use super::{Nest, Yield};

define_op! {
    /// Runs one of two regions, and gives the tensors that it yields. A new symbol in a result's
    /// type gets the size of that axis.
    pub struct If = "tloop.if" [SINGLE_BLOCK] {
        operands {
            /// A `tensor<i1>`.
            condition: Value,
        }
        regions {
            /// Runs if the condition holds.
            then_region,
            /// Runs if it does not.
            else_region,
        }
    }
}

impl Definition for If {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_condition(module, op, Some(self.condition))?;
        let results: Vec<Value> = module.results(op).collect();
        for region in [self.then_region, self.else_region] {
            let (block, yielded) = parts(module, op, region)?;
            if !module.arguments(block).is_empty() {
                return Err(invalid(module, op, "its regions take no arguments"));
            }
            verify_forwarded_types(module, op, yielded, &results)?;
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let results: Vec<Value> = frame.module().results(frame.op()).collect();
        let taken = if holds(frame, self.condition)? { self.then_region } else { self.else_region };
        let yielded = frame.run_region(taken)?;
        hand_over(frame, yielded, &results)?;
        Ok(Flow::Next)
    }
}

define_op! {
    /// Runs a region for as long as its first state is true, and gives the last states. The region
    /// takes the states and yields the next ones. A new symbol in a state's type gets the size of
    /// that axis before each iteration, and after the last.
    ///
    /// ```mlir
    /// func.func @once(%go: tensor<i1>, %x: tensor<4xf32>) -> tensor<4xf32> {
    ///   %stop = tloop.constant dense<false> : tensor<i1>
    ///   %done, %y = tloop.while %go, %x ({
    ///   ^bb0(%going: tensor<i1>, %state: tensor<4xf32>):
    ///     tloop.yield %stop, %state
    ///   }) : tensor<i1>, tensor<4xf32>
    ///   return %y : tensor<4xf32>
    /// }
    /// ```
    pub struct While = "tloop.while" [SINGLE_BLOCK] {
        operands {
            /// The first states, starting with a `tensor<i1>`.
            initial: Vec<Value>,
        }
        regions {
            /// One iteration.
            body,
        }
    }
}

impl Definition for While {
    fn verify(&self, module: &Module, op: Op) -> Result<()> {
        verify_condition(module, op, self.initial.first().copied())?;
        let (block, yielded) = parts(module, op, self.body)?;
        let states = module.arguments(block);
        verify_forwarded_types(module, op, &self.initial, states)?;
        verify_forwarded_types(module, op, yielded, states)?;
        if !module.results(op).map(|it| module.ty(it)).eq(states.iter().map(|&it| module.ty(it))) {
            return Err(invalid(module, op, "its results must have the types of its states"));
        }
        Ok(())
    }

    fn eval(&self, frame: &mut Frame) -> Result<Flow> {
        let (module, op) = (frame.module(), frame.op());
        let states = module.arguments(module.entry_block(self.body));
        hand_over(frame, &self.initial, states)?;
        while holds(frame, states[0])? {
            let next = frame.run_region(self.body)?;
            hand_over(frame, next, states)?;
        }
        frame.assign(module.results(op), states);
        Ok(Flow::Next)
    }
}

fn verify_condition(module: &Module, op: Op, condition: Option<Value>) -> Result<()> {
    if module.ancestors(op).any(|outer| module.is::<Nest>(outer)) {
        return Err(invalid(module, op, "it cannot be inside a `tloop.nest`"));
    }
    if condition.is_some_and(|it| module.ty(it) == Type::tensor([], Type::int(1))) {
        Ok(())
    } else {
        Err(invalid(module, op, "its first operand must be a tensor<i1>"))
    }
}

/// The block of `region`, and what it yields.
fn parts(module: &Module, op: Op, region: Region) -> Result<(Block, &[Value])> {
    let block = module.blocks(region).first().copied();
    let exit = block.and_then(|block| module.last_op(block)).filter(|&it| module.is::<Yield>(it));
    let parts = block.zip(exit.map(|exit| module.operands(exit)));
    parts.ok_or_else(|| invalid(module, op, "each region must end in `tloop.yield`"))
}

/// Checks that `sources` have the types of `targets`, but for axes that a symbol can take.
fn verify_forwarded_types(
    module: &Module,
    op: Op,
    sources: &[Value],
    targets: &[Value],
) -> Result<()> {
    let fits = |(&source, &target): (&Value, &Value)| {
        let (source, target) = (module.ty(source), module.ty(target));
        let Some((from, to)) = source.shape().zip(target.shape()) else { return false };
        let mut axes = from.iter().zip(to);
        (source.is_tensor() && target.is_tensor() && target.dtype().is_some())
            && (source.element(), from.len()) == (target.element(), to.len())
            && axes.all(|(from, to)| from == to || matches!(to.as_atom(), Some(Atom::Symbol(_))))
    };
    if sources.len() == targets.len() && sources.iter().zip(targets).all(fits) {
        Ok(())
    } else {
        Err(invalid(module, op, "the tensors that it is handed must have the types it states"))
    }
}

fn holds(frame: &Frame, condition: Value) -> Result<bool> {
    Ok(frame.tensor(condition)?.data()[0] != 0)
}

fn hand_over(frame: &mut Frame, sources: &[Value], targets: &[Value]) -> Result<()> {
    frame.assign(targets.iter().copied(), sources);
    for &target in targets {
        let sizes = frame.tensor(target)?.shape().to_vec();
        for (extent, size) in frame.module().ty(target).shape().into_iter().flatten().zip(sizes) {
            if let Some(Atom::Symbol(symbol)) = extent.as_atom() {
                frame.bind_symbol(symbol, size as i64);
            }
        }
    }
    Ok(())
}
