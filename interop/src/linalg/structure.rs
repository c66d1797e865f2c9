//! What all structured ops have in common.

use rt_dialects::arith;
use rt_dialects::graph::BinaryKind;
use rt_dialects::rules::Rules;
use rt_ir::expr::{Atom, Ranges};
use rt_ir::infer::{Dim, Fault, Inference, Relation};
use rt_ir::{
    AffineExpr, AffineMap, AffineOperator, Block, Expr, Module, Op, Region, Result, Type, Value,
};

use super::Yield;
use super::syntax::element_type;

/// An op that runs a scalar body at each point of some loops.
pub trait Structured {
    /// Its parts, unless its attributes are malformed.
    fn structure(&self, module: &Module) -> Option<Structure>;
}

/// The parts of a [`Structured`] op.
#[derive(Clone, Debug)]
pub struct Structure {
    /// What the body only reads. One may be a scalar.
    pub inputs: Vec<Value>,
    /// What the results start from.
    pub outputs: Vec<Value>,
    /// For each input and then each output, the element that a point touches.
    pub maps: Vec<AffineMap>,
    /// Takes an element of each operand, and yields the new one of each output.
    pub body: Region,
}

/// An op of the body that gives `output ⊕ term`, where the term does not depend on any output.
#[derive(Clone, Copy)]
pub struct Combiner {
    /// The op.
    pub op: Op,
    /// What it does.
    pub kind: BinaryKind,
    /// What each point contributes.
    pub term: Value,
}

impl Structure {
    /// The structure of `op`, if it has one.
    pub fn of(module: &Module, op: Op) -> Option<Structure> {
        module.interface::<dyn Structured>(op)?.structure(module)
    }

    /// The inputs, and then the outputs.
    pub fn operands(&self) -> impl Iterator<Item = Value> + Clone {
        self.inputs.iter().chain(&self.outputs).copied()
    }

    /// How many loops it has.
    pub fn loop_count(&self) -> usize {
        self.maps.first().map_or(0, |map| map.dimensions as usize)
    }

    /// The index along each axis of operand `number`. Loop `n` is the variable `n`.
    pub fn indices(&self, number: usize) -> Vec<Expr> {
        self.maps[number].results.iter().map(expression).collect()
    }

    /// The loop that each axis of operand `number` follows, where it is just one loop.
    pub fn loops_of(&self, number: usize) -> Vec<Option<usize>> {
        let as_loop = |index: Expr| match index.as_atom() {
            Some(Atom::Variable(position)) => Some(position as usize),
            _ => None,
        };
        self.indices(number).into_iter().map(as_loop).collect()
    }

    /// Each operand and axis that has the extent of loop `position`.
    pub fn axes_along(&self, position: usize) -> Vec<(usize, usize)> {
        let mut axes = Vec::new();
        for number in 0..self.maps.len() {
            for (axis, followed) in self.loops_of(number).into_iter().enumerate() {
                if followed == Some(position) {
                    axes.push((number, axis));
                }
            }
        }
        axes
    }

    /// The extent of each loop, given the shape of each operand. A number is preferred.
    pub fn extents<T: Copy + Into<Expr>>(&self, shapes: &[Vec<T>]) -> Vec<T> {
        let extent = |position| {
            let candidates = self.axes_along(position).into_iter();
            let candidates = candidates.map(|(number, axis)| shapes[number][axis]);
            let vagueness = |&it: &T| (it.into().as_constant().is_none(), !it.into().is_known());
            candidates.min_by_key(vagueness).expect("the verifier found an axis for each loop")
        };
        (0..self.loop_count()).map(extent).collect()
    }

    /// The body's one block.
    pub fn block(&self, module: &Module) -> Block {
        module.entry_block(self.body)
    }

    /// The new element of each output.
    pub fn yielded<'m>(&self, module: &'m Module) -> &'m [Value] {
        module.operands(module.last_op(self.block(module)).expect("the body ends in a yield"))
    }

    /// The values of the body from which `value` is computed, and itself.
    pub fn sources(&self, module: &Module, value: Value) -> Vec<Value> {
        let ops: Vec<Op> = module.ops(self.block(module)).collect();
        let mut sources = vec![value];
        for &op in ops.iter().rev() {
            if module.results(op).any(|result| sources.contains(&result)) {
                sources.extend(module.captured_values(&[op]));
            }
        }
        sources
    }

    /// How output `number` is accumulated, if it is by an op that may take its terms in any order.
    pub fn combiner(&self, module: &Module, number: usize) -> Option<Combiner> {
        let accumulators = &module.arguments(self.block(module))[self.inputs.len()..];
        let op = module.defining_op(self.yielded(module)[number])?;
        let term = match *module.operands(op) {
            [first, second] if first == accumulators[number] => second,
            [first, second] if second == accumulators[number] => first,
            _ => return None,
        };
        if self.sources(module, term).iter().any(|source| accumulators.contains(source)) {
            return None;
        }
        Some(Combiner { op, kind: combination(module, op)?, term })
    }

    /// What is wrong with it, if anything is.
    pub fn problem(&self, module: &Module) -> Option<String> {
        let operands: Vec<Value> = self.operands().collect();
        if self.maps.len() != operands.len() {
            return Some(format!("needs {} maps, not {}", operands.len(), self.maps.len()));
        }
        for (number, (map, &operand)) in self.maps.iter().zip(&operands).enumerate() {
            let rank = module.ty(operand).ranked_parts().map_or(0, |(shape, _)| shape.len());
            if map.dimensions as usize != self.loop_count() || map.symbols != 0 {
                return Some("needs maps that all take the same loops, and no symbols".into());
            }
            if map.results.len() != rank {
                let given = map.results.len();
                return Some(format!("indexes {given} axes of operand {number}, which has {rank}"));
            }
        }
        if let Some(position) = (0..self.loop_count()).find(|&it| self.axes_along(it).is_empty()) {
            return Some(format!("has no operand that gives the extent of loop {position}"));
        }

        let elements = |values: &[Value]| -> Vec<Type> {
            values.iter().map(|&value| element_type(module, value)).collect()
        };
        let &[block] = module.blocks(self.body) else {
            return Some("needs one block in its body".into());
        };
        if elements(module.arguments(block)) != elements(&operands) {
            return Some("needs a body that takes an element of each operand".into());
        }
        let exit = module.last_op(block).and_then(|op| module.view::<Yield>(op));
        if exit.is_none_or(|exit| elements(&exit.values) != elements(&self.outputs)) {
            return Some("needs a body that yields an element of each output".into());
        }
        None
    }

    /// Checks what `op`, whose structure this is, has been written with.
    pub(super) fn verify(structure: Option<Structure>, module: &Module, op: Op) -> Result<()> {
        let rules = Rules::of(module, op);
        let structure = structure.ok_or_else(|| rules.error("has malformed attributes"))?;
        structure.problem(module).map_or(Ok(()), |problem| Err(rules.error(problem)))
    }

    /// The types of the results, which are those of the outputs. Every access must be in range.
    pub(super) fn infer(structure: Option<Structure>, cx: &mut Inference) -> Result<Vec<Type>> {
        let Some(structure) = structure else { return Ok(cx.declared()) };
        let is_plain = |&output: &Value| cx.ty(output).is_tensor();
        if structure.problem(cx.module()).is_some() || !structure.outputs.iter().all(is_plain) {
            return Ok(cx.declared());
        }
        let shape = |(operand, map): (Value, &AffineMap)| match map.results.len() {
            0 => Some(Vec::new()),
            rank => cx.dims(operand).filter(|dims| dims.len() == rank),
        };
        let shapes = structure.operands().zip(&structure.maps).map(shape);
        if let Some(shapes) = shapes.collect::<Option<Vec<_>>>() {
            structure.require_in_range(cx, &shapes);
        }
        let result = |&output: &Value| cx.tensor(cx.dims(output), cx.ty(output).element());
        Ok(structure.outputs.iter().map(result).collect())
    }

    fn require_in_range(&self, cx: &mut Inference, shapes: &[Vec<Dim>]) {
        let extents = self.extents(shapes);
        let mut ranges = Ranges::default();
        for (position, extent) in (0..).zip(&extents) {
            ranges.insert(position, Expr::ZERO, extent.expr() - 1);
        }
        let is_empty = extents.iter().any(|extent| extent.expr() == Expr::ZERO);
        for (number, operand) in self.operands().enumerate() {
            let axes = self.indices(number).into_iter().zip(self.loops_of(number));
            for (axis, (index, followed)) in axes.enumerate() {
                let own = shapes[number][axis];
                let (fits, needed) = match followed {
                    Some(position) => {
                        let needed = extents[position].expr();
                        (cx.require(own.expr(), Relation::Equals, needed), needed)
                    }
                    None if is_empty => continue,
                    None => {
                        let needed = ranges.greatest(index) + 1;
                        let starts = cx.require(ranges.least(index), Relation::AtLeast, Expr::ZERO);
                        (starts && cx.require(own.expr(), Relation::AtLeast, needed), needed)
                    }
                };
                if !fits {
                    let predicate = format!("needs {needed} elements along axis {axis}");
                    let fault = Fault::new("shape::loops", predicate)
                        .at_operand(operand, format!("this has {own}"));
                    let causes = followed.map(|position| extents[position]);
                    return cx.report(fault.because(causes.into_iter().chain([own])));
                }
            }
        }
    }
}

/// What the scalar `op` does, if it is a sum, a product, a minimum or a maximum.
pub fn combination(module: &Module, op: Op) -> Option<BinaryKind> {
    // To these ops the bool `true` is -1, and their sum wraps.
    let is_number = module.ty(module.result(op)) != Type::int(1);
    if module.is::<arith::AddF>(op) || (module.is::<arith::AddI>(op) && is_number) {
        Some(BinaryKind::Add)
    } else if module.is::<arith::MulF>(op) || (module.is::<arith::MulI>(op) && is_number) {
        Some(BinaryKind::Mul)
    } else if module.is::<arith::MaximumF>(op) || (module.is::<arith::MaxSI>(op) && is_number) {
        Some(BinaryKind::Max)
    } else if module.is::<arith::MinimumF>(op) || (module.is::<arith::MinSI>(op) && is_number) {
        Some(BinaryKind::Min)
    } else if module.is::<arith::OrI>(op) && !is_number {
        Some(BinaryKind::Max)
    } else if module.is::<arith::AndI>(op) && !is_number {
        Some(BinaryKind::Min)
    } else {
        None
    }
}

/// `affine` in canonical form. Dimension `n` is the variable `n`, and a symbol is unknown.
pub fn expression(affine: &AffineExpr) -> Expr {
    match affine {
        AffineExpr::Dimension(position) => Expr::variable(*position),
        AffineExpr::Symbol(_) => Expr::UNKNOWN,
        AffineExpr::Constant(value) => Expr::from(*value),
        AffineExpr::Negate(operand) => -expression(operand),
        AffineExpr::Binary(operator, lhs, rhs) => {
            let (lhs, rhs) = (expression(lhs), expression(rhs));
            match operator {
                AffineOperator::Add => lhs + rhs,
                AffineOperator::Subtract => lhs - rhs,
                AffineOperator::Multiply => lhs * rhs,
                AffineOperator::FloorDiv => lhs.floor_div(rhs),
                AffineOperator::CeilDiv => lhs.ceil_div(rhs),
                AffineOperator::Mod => lhs.modulo(rhs),
            }
        }
    }
}

/// The inverse of [`expression`], if `expr` is affine.
pub fn affine(expr: Expr) -> Option<AffineExpr> {
    let mut terms = Vec::new();
    for term in expr.terms() {
        let factor = match term.factors[..] {
            [Atom::Variable(position)] => AffineExpr::Dimension(position),
            [Atom::FloorDiv(dividend, divisor)] => {
                let divisor = AffineExpr::Constant(divisor.as_constant().filter(|&it| it > 0)?);
                AffineExpr::binary(AffineOperator::FloorDiv, affine(dividend)?, divisor)
            }
            _ => return None,
        };
        terms.push(match term.coefficient {
            1 => factor,
            scale => {
                AffineExpr::binary(AffineOperator::Multiply, factor, AffineExpr::Constant(scale))
            }
        });
    }
    if expr.is_known() && (terms.is_empty() || expr.constant_term() != 0) {
        terms.push(AffineExpr::Constant(expr.constant_term()));
    }
    terms.into_iter().reduce(|sum, term| AffineExpr::binary(AffineOperator::Add, sum, term))
}

/// The methods of `Definition` that follow from an op's [`Structure`].
macro_rules! structured_rules {
    () => {
        fn infer(&self, cx: &mut rt_ir::infer::Inference) -> rt_ir::Result<Vec<rt_ir::Type>> {
            Structure::infer(self.structure(cx.module()), cx)
        }

        fn verify(&self, module: &rt_ir::Module, op: rt_ir::Op) -> rt_ir::Result<()> {
            Structure::verify(self.structure(module), module, op)
        }

        fn eval(&self, frame: &mut rt_ir::eval::Frame) -> rt_ir::Result<rt_ir::eval::Flow> {
            rt_ir::infer::Inference::running(frame, self)?;
            let structure = self.structure(frame.module()).expect("it has been verified");
            super::eval::run(frame, &structure)
        }
    };
}
pub(super) use structured_rules;
