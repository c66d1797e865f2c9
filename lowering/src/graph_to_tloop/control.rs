//! Branches, loops and assertions.

use rt_dialects::graph::{self, BinaryKind, CompareKind, If, Loop, UnaryKind};
use rt_dialects::tloop::{self, Check};
use rt_ir::infer::{self, Shapes};
use rt_ir::{Block, Builder, Diagnostic, Expr, Module, Op, Place, Result, Type, Value};
use rt_runtime::DType;

use super::contraction::within;
use super::lowerer::{Lowerer, replaced};
use super::scalars::Scalars;
use crate::nests::{self, Output};
use crate::symbol_binding::{required_types, whole_symbols};

/// Replaces each `graph.if` that can go only one way with that branch: its condition is known, or
/// its other branch has a shape fault. Taking that one then stops the run.
pub fn settle_branches(module: &mut Module, root: Op) -> Result<(), Vec<Diagnostic>> {
    loop {
        let branches =
            module.walk(root).into_iter().filter_map(|op| Some((op, module.view::<If>(op)?)));
        let branches: Vec<_> = branches.collect();
        if branches.is_empty() {
            return Ok(());
        }
        let shapes = Shapes::inside(module, root);
        let decide = |(op, branch): (Op, If)| {
            let known = shapes.ints(branch.condition).and_then(|it| it.first()?.as_constant());
            let mut faults = [true, false].into_iter().filter(|_| known.is_none());
            let fault = faults
                .find_map(|holds| Some((!holds, Some(shapes.fault_in(branch.branch(holds))?))));
            let (holds, fault) = known.map(|condition| (condition != 0, None)).or(fault)?;
            Some((op, branch, holds, fault))
        };
        let decided: Vec<_> = branches.into_iter().filter_map(decide).collect();
        if decided.is_empty() {
            return Ok(());
        }
        for (op, branch, holds, fault) in decided {
            if !module.is_erased(op) {
                inline_branch(module, op, &branch, holds, fault);
            }
        }
        infer::infer_types(module, root)?;
    }
}

fn inline_branch(module: &mut Module, op: Op, branch: &If, holds: bool, fault: Option<String>) {
    if let Some(fault) = fault {
        let name =
            module.location(op).node_names().first().map_or("graph.if", |name| name.as_str());
        let (input, mut builder) = (module.operands(op)[0], Builder::before(module, op));
        let is_taken =
            if holds { input } else { builder.value(graph::Unary { kind: UnaryKind::Not, input }) };
        let message = format!("{name} takes a branch in which {fault}");
        builder.build_typed(Check::new(Some(is_taken), &[], &message), &[]);
    }
    let values =
        module.inline_block(module.entry_block(branch.branch(holds)), Place::Before(op), &[]);
    module.replace(op, &values);
}

pub fn assert(lowerer: &mut Lowerer, op: graph::Assert) -> Result<Vec<Value>> {
    let known = lowerer.known_ints(op.condition);
    if !known.is_some_and(|elements| elements.iter().all(|&element| element == Expr::ONE)) {
        let shape = lowerer.shape(op.condition);
        lowerer.assert_all(shape, &op.message, |body, index| body.load(op.condition, index));
    }
    Ok(Vec::new())
}

pub fn branch(lowerer: &mut Lowerer, op: If) -> Result<Vec<Value>> {
    let targets = types(lowerer.module, lowerer.module.results(lowerer.op));
    let mut lower = |holds| {
        let (region, block) = lowerer.module.create_body(&[]);
        let old_block = lowerer.module.entry_block(op.branch(holds));
        move_ops(lowerer.module, old_block, block);
        lowerer.lower_region(block, &targets, |_, yielded| Ok(yielded))?;
        Ok::<_, Diagnostic>(region)
    };
    let (then_region, else_region) = (lower(true)?, lower(false)?);
    let new = lowerer
        .build_typed(tloop::If { condition: op.condition, then_region, else_region }, &targets);
    lowerer.sizes_mut().scope.bound.extend(whole_symbols(&targets));
    Ok(lowerer.module.results(new).collect())
}

/// The states of the `tloop.while` are whether to go on, the iteration's number, the loop's own
/// states, and its outputs so far.
pub fn repeat(lowerer: &mut Lowerer, op: Loop) -> Result<Vec<Value>> {
    let (old_block, count) = (lowerer.module.entry_block(op.body), op.initial.len());
    let old_arguments = lowerer.module.arguments(old_block).to_vec();
    let old_exit = lowerer.module.last_op(old_block).expect("the body ends in a yield");
    let outputs = types(lowerer.module, lowerer.module.operands(old_exit)[count..].iter().copied());

    let zero = lowerer.tensor(&[], DType::I64, |body, _| body.integer(0, DType::I64));
    let first = goes_on(lowerer, &op, zero, &op.initial);
    let mut initial = [&[first, zero], &op.initial[..]].concat();
    let mut states =
        types(lowerer.module, [first].into_iter().chain(old_arguments.iter().copied()));
    for &output in &outputs {
        let (empty, ty) = empty_stack(lowerer, &op, output)?;
        initial.push(empty);
        states.push(ty);
    }
    let initial = lowerer.conform(&initial, &states)?;

    let (body, block) = lowerer.module.create_body(&states);
    let arguments = lowerer.module.arguments(block).to_vec();
    for (&old, &new) in old_arguments.iter().zip(&arguments[1..]) {
        let name = lowerer.module.value_name(old);
        lowerer.module.set_value_name(new, name);
        lowerer.module.replace_uses(old, new);
    }
    move_ops(lowerer.module, old_block, block);
    lowerer.lower_region(block, &states, |inner, yielded| {
        let (index, (next, outputs)) = (arguments[1], yielded.split_at(count));
        let following = inner.tensor(&[], DType::I64, |body, _| {
            let (index, one) = (body.load(index, &[]), body.integer(1, DType::I64));
            body.binary(BinaryKind::Add, index, one)
        });
        let mut values = [&[goes_on(inner, &op, following, next), following], next].concat();
        if !outputs.is_empty() {
            let step = inner.bind_new(|body| body.load(index, &[]));
            let stacks = arguments[2 + count..].iter().zip(&initial[2 + count..]).zip(outputs);
            values.extend(
                stacks.map(|((&stack, &empty), &output)| push(inner, stack, empty, output, step)),
            );
        }
        Ok(values)
    })?;

    let empty_types = types(lowerer.module, initial[2 + count..].iter().copied());
    let new = lowerer.build_typed(tloop::While { initial, body }, &states);
    lowerer.sizes_mut().scope.bound.extend(whole_symbols(&states));
    let mut results: Vec<Value> = lowerer.module.results(new).collect();
    for position in 2 + count..results.len() {
        if states[position] != empty_types[position - 2 - count] {
            results[position] = filled_part(lowerer, results[position], results[1]);
        }
    }
    let pairs = lowerer.module.results(lowerer.op).zip(results.into_iter().skip(2));
    let settled = |(old, new)| {
        lowerer.settle(lowerer.shape(old), lowerer.shape(new))?;
        let ty = lowerer.module.ty(old);
        Ok(lowerer.retyped(new, ty))
    };
    pairs.map(settled).collect()
}

/// Whether iteration number `index` runs, given the `states` that it would get.
fn goes_on(lowerer: &mut Lowerer, op: &Loop, index: Value, states: &[Value]) -> Value {
    lowerer.tensor(&[], DType::Bool, |body, _| {
        let (index, limit) = (body.load(index, &[]), body.load(op.limit, &[]));
        let limit = body.convert(limit, DType::I64);
        let is_within = body.compare(CompareKind::Lt, index, limit);
        if !op.stops_early {
            return is_within;
        }
        let proceeds = body.load(states[0], &[]);
        body.binary(BinaryKind::And, is_within, proceeds)
    })
}

/// The tensor that collects outputs of type `output`, and its type as a state. If its final shape
/// is known, it has that from the start. Otherwise it starts empty, and doubles when it is full.
fn empty_stack(lowerer: &mut Lowerer, op: &Loop, output: Type) -> Result<(Value, Type)> {
    let (each, dtype) =
        (output.shape().unwrap_or_default(), output.dtype().expect("it is a tensor"));
    let mut axes = Vec::new();
    if !op.stops_early && lowerer.has_sizes(each) {
        let count = lowerer.ints(op.limit)?[0].maximum(0);
        axes.extend([count].iter().chain(each).map(|&extent| (extent, extent)));
    } else {
        for extent in [Expr::UNKNOWN].iter().chain(each) {
            let is_fixed = lowerer.has_sizes(&[*extent]);
            axes.push(if is_fixed {
                (*extent, *extent)
            } else {
                (Expr::ZERO, lowerer.sizes_mut().new_symbol())
            });
        }
    }
    let (first, throughout): (Vec<Expr>, Vec<Expr>) = axes.into_iter().unzip();
    lowerer.require_sizes(&first)?;
    let empty = lowerer.tensor(&first, dtype, |body, _| body.integer(0, DType::I64));
    Ok((empty, Type::tensor(throughout, output.element())))
}

/// `stack`, which began as `empty`, with `output` as its entry number `step`.
fn push(lowerer: &mut Lowerer, stack: Value, empty: Value, output: Value, step: Expr) -> Value {
    let (mut ty, mut init) = (lowerer.module.ty(stack), stack);
    let each = lowerer.shape(output);
    if ty != lowerer.module.ty(empty) {
        for (&before, &now) in lowerer.shape(stack)[1..].iter().zip(each) {
            lowerer.check_zero(
                step * (before - now),
                "an output to keep its shape in every iteration",
            );
        }
        init = with_room(lowerer, stack, each, step);
        ty = lowerer.module.ty(init);
    }
    lowerer.written(Output { ty, init: Some(init) }, each, |body, index, stack| {
        let element = body.read(output, index);
        body.write(element, stack, &[&[step], index].concat());
    })
}

/// `stack`, or a copy that is twice as long if it has no entry number `step`. An entry has the shape
/// `each`.
fn with_room(lowerer: &mut Lowerer, stack: Value, each: &[Expr], step: Expr) -> Value {
    let (shape, dtype) = (lowerer.shape(stack), lowerer.dtype(stack));
    let condition = lowerer.tensor(&[], DType::Bool, |body, _| {
        let (step, capacity) = (body.position(step), body.position(shape[0]));
        body.compare(CompareKind::Ge, step, capacity)
    });
    let longer = [&[step * 2 + 1], each].concat();
    let [then_region, else_region] = [true, false].map(|is_full| {
        let (location, (region, block)) = (lowerer.location, lowerer.module.create_body(&[]));
        let mut inside = Builder::at_end(lowerer.module, block, location);
        let mut value = stack;
        if is_full {
            value =
                nests::compute(&mut inside, Type::tensor(&longer[..], dtype.into()), |body, at| {
                    let zero = body.integer(0, DType::I64);
                    let zero = body.convert(zero, dtype);
                    body.guard(&within(at, shape), &[zero.value], |body| vec![body.read(stack, at)])
                        [0]
                });
        }
        inside.build_typed(tloop::Yield { values: vec![value] }, &[]);
        region
    });

    let either = |(&old, &new): (&Expr, &Expr)| {
        if old == new { old } else { lowerer.sizes_mut().new_symbol() }
    };
    let ty = Type::tensor(shape.iter().zip(&longer).map(either).collect::<Vec<_>>(), dtype.into());
    lowerer.sizes_mut().scope.bound.extend(whole_symbols(&[ty]));
    lowerer.value_typed(tloop::If { condition, then_region, else_region }, ty)
}

/// The first entries of `stack`, as many as the scalar `count` says.
fn filled_part(lowerer: &mut Lowerer, stack: Value, count: Value) -> Value {
    let count = lowerer.bind_new(|body| body.load(count, &[]));
    let ty = Type::tensor(replaced(lowerer.shape(stack), 0, count), lowerer.dtype(stack).into());
    nests::compute(lowerer, ty, |body, index| body.read(stack, index))
}

impl Lowerer<'_> {
    /// Lowers the ops of `block`, and ends it by handing `targets` what `finish` makes of the
    /// values that it yielded.
    fn lower_region(
        &mut self,
        block: Block,
        targets: &[Type],
        finish: impl FnOnce(&mut Lowerer, Vec<Value>) -> Result<Vec<Value>>,
    ) -> Result<()> {
        let (outer, location) = (self.sizes().scope.clone(), self.location);
        let arguments = types(self.module, self.module.arguments(block).iter().copied());
        self.sizes_mut().scope.bound.extend(whole_symbols(&arguments));
        let mut inner = self.lower_block(block)?;
        let exit = inner.op;
        inner.location = location;
        inner.module.set_location(exit, location);
        let yielded = inner.module.operands(exit).to_vec();
        let values = finish(&mut inner, yielded)?;
        let given = types(inner.module, values.iter().copied());
        let values = inner.retyped_all(&values, &required_types(&given, targets, &outer.bound))?;
        inner.build_typed(tloop::Yield { values }, &[]);
        self.module.erase(exit);
        self.sizes_mut().scope = outer;
        Ok(())
    }

    /// `values` with the types that they need to be handed to `targets`.
    fn conform(&mut self, values: &[Value], targets: &[Type]) -> Result<Vec<Value>> {
        let given = types(self.module, values.iter().copied());
        self.retyped_all(values, &required_types(&given, targets, &self.sizes().scope.bound))
    }

    /// `values` as `types`, whose extents are checked to be theirs.
    fn retyped_all(&mut self, values: &[Value], types: &[Type]) -> Result<Vec<Value>> {
        let retyped = |(&value, &ty): (&Value, &Type)| {
            let (actual, stated) = (self.shape(value), ty.shape().unwrap_or_default());
            if actual.len() != stated.len() || !self.has_sizes(stated) {
                return Err(
                    self.unsupported(&format!("it hands a {} to a {ty}", self.module.ty(value)))
                );
            }
            self.settle(stated, actual)?;
            Ok(self.retyped(value, ty))
        };
        values.iter().zip(types).map(retyped).collect()
    }

    /// `value` as `ty`, which spells the same extents in another way.
    fn retyped(&mut self, value: Value, ty: Type) -> Value {
        if self.module.ty(value) == ty {
            return value;
        }
        nests::compute(self, ty, |body, index| body.read(value, index))
    }
}

fn types(module: &Module, values: impl Iterator<Item = Value>) -> Vec<Type> {
    values.map(|value| module.ty(value)).collect()
}

fn move_ops(module: &mut Module, from: Block, to: Block) {
    for op in module.ops(from).collect::<Vec<_>>() {
        module.insert(op, Place::End(to));
    }
}
