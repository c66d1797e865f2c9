//! A `linalg.generic` on tensors as one nest.
//!
//! The loops that choose an element of every output are the nest's own. The others become a
//! `tloop.reduce` if the body has a [combiner](Structure::combiner), and else run in order.

use rt_dialects::graph::BinaryKind;
use rt_dialects::tloop::{self, Body, LowerToLoops, Output, ReduceKind};
use rt_ir::expr::Atom;
use rt_ir::{Builder, Expr, Mapping, Module, Op, Result, Value};
use rt_passes::conversion::cannot_convert;
use rt_tensor::DType;

use super::{Combiner, Generic, Index, Structure, Structured};

impl LowerToLoops for Generic {
    fn lower(&self, builder: &mut Builder, op: Op) -> Result<Vec<Value>> {
        let module = &*builder.module;
        let structure = self.structure(module).expect("it has been verified");
        if !structure.is_self_contained(module) {
            let error =
                cannot_convert(module, op, "it is not made of tensors and arithmetic alone");
            return Err(error.with_help("run `--convert-to-graph` first"));
        }
        let shape = |operand| module.ty(operand).shape().unwrap_or_default().to_vec();
        let extents = structure.extents(&structure.operands().map(shape).collect::<Vec<_>>());
        let (parallel, others): (Vec<usize>, Vec<usize>) =
            (0..extents.len()).partition(|&position| structure.separates_outputs(position));
        let extents_of = |loops: &[usize]| loops.iter().map(|&it| extents[it]).collect::<Vec<_>>();
        let reduction = structure.plain_reduction(module, &others);
        let output = |&init: &Value| Output { ty: module.ty(init), init: Some(init) };
        let outputs: Vec<Output> = structure.outputs.iter().map(output).collect();

        let nest = tloop::nest(builder, &extents_of(&parallel), &outputs, |body, at, outputs| {
            let mut point = Point { structure: &structure, at: vec![Expr::ZERO; extents.len()] };
            point.place(&parallel, at);
            let Some((kind, combiner)) = reduction else {
                return point.run_in_order(body, &others, &extents, outputs);
            };
            let mut mapping = Mapping::default();
            let total = body.reduce(kind, &extents_of(&others), |body, at| {
                point.place(&others, at);
                point.copy_body(body, &[], Some(combiner.op)).get(combiner.term)
            });
            let (index, block) =
                (point.index(structure.inputs.len()), structure.block(body.module));
            let accumulator = body.module.arguments(block)[structure.inputs.len()];
            mapping.insert(accumulator, body.read(structure.outputs[0], &index));
            mapping.insert(combiner.term, total);
            let combined = copy_op(body, combiner.op, &mut mapping);
            body.write(body.module.result(combined), outputs[0], &index);
        });
        Ok(builder.module.results(nest).collect())
    }
}

impl Structure {
    /// Whether its operands are tensors, and its body is arithmetic on their elements alone.
    fn is_self_contained(&self, module: &Module) -> bool {
        let block = self.block(module);
        let is_own = |&value: &Value| module.defining_block(value) == Some(block);
        self.has_plain_body(module)
            && self.operands().all(|operand| module.ty(operand).is_tensor())
            && module.ops(block).all(|op| module.operands(op).iter().all(is_own))
    }

    /// Whether its body is only arithmetic on scalars.
    pub fn has_plain_body(&self, module: &Module) -> bool {
        module.ops(self.block(module)).all(|op| {
            let dialects = [rt_dialects::arith::DIALECT, rt_dialects::math::DIALECT];
            let mut known = dialects.iter().flat_map(|dialect| dialect.ops);
            let is_loop = |index: Index| (0..self.loop_count() as i64).contains(&index.dim);
            known.any(|info| info.name == module.op_name(op))
                || module.view(op).is_some_and(is_loop)
                || module.is::<super::Yield>(op)
        })
    }

    /// Whether points that differ in loop `position` touch other elements of every output.
    pub fn separates_outputs(&self, position: usize) -> bool {
        (self.inputs.len()..self.maps.len()).all(|it| self.loops_of(it).contains(&Some(position)))
    }

    /// How `loops` combine into the one output, if a `tloop.reduce` can say that.
    fn plain_reduction(&self, module: &Module, loops: &[usize]) -> Option<(ReduceKind, Combiner)> {
        let &[output] = &self.outputs[..] else { return None };
        let index = self.indices(self.inputs.len());
        let moves = |&it: &usize| index.iter().any(|at| at.mentions(Atom::Variable(it as u32)));
        let dtype = module.ty(output).dtype()?;
        let is_wide = matches!(dtype, DType::F32 | DType::F64 | DType::I32 | DType::I64);
        if loops.is_empty() || loops.iter().any(moves) || !is_wide {
            return None;
        }
        let combiner = self.combiner(module, 0)?;
        let accumulator = module.arguments(self.block(module))[self.inputs.len()];
        module.single_use(accumulator)?;
        module.single_use(module.result(combiner.op))?;
        let kind = match combiner.kind {
            BinaryKind::Add => ReduceKind::Add,
            BinaryKind::Mul => ReduceKind::Mul,
            BinaryKind::Min => ReduceKind::Min,
            _ => ReduceKind::Max,
        };
        Some((kind, combiner))
    }
}

/// One point of the loops.
struct Point<'s> {
    structure: &'s Structure,
    at: Vec<Expr>,
}

impl Point<'_> {
    fn place(&mut self, loops: &[usize], indices: &[Expr]) {
        for (&position, &index) in loops.iter().zip(indices) {
            self.at[position] = index;
        }
    }

    /// The element of operand `number` that it touches.
    fn index(&self, number: usize) -> Vec<Expr> {
        let mut position = |atom| match atom {
            Atom::Variable(position) => Some(self.at[position as usize]),
            _ => None,
        };
        self.structure.indices(number).into_iter().map(|it| it.substitute(&mut position)).collect()
    }

    /// Runs the body at each point of `loops` in turn.
    fn run_in_order(
        &mut self,
        body: &mut Body,
        loops: &[usize],
        extents: &[Expr],
        outputs: &[Value],
    ) {
        if let Some((&outer, inner)) = loops.split_first() {
            body.for_each(extents[outer], &[], |body, index, _| {
                self.at[outer] = index;
                self.run_in_order(body, inner, extents, outputs);
                Vec::new()
            });
            return;
        }
        let structure = self.structure;
        let first = structure.inputs.len();
        let is_revisited = (0..extents.len()).any(|it| !structure.separates_outputs(it));
        let mut old = Vec::new();
        for (number, (&output, &initial)) in outputs.iter().zip(&structure.outputs).enumerate() {
            let index = self.index(first + number);
            old.push(if is_revisited {
                body.read_back(output, &index)
            } else {
                body.read(initial, &index)
            });
        }
        let mapping = self.copy_body(body, &old, None);
        for (number, &output) in outputs.iter().enumerate() {
            let new = mapping.get(structure.yielded(body.module)[number]);
            body.write(new, output, &self.index(first + number));
        }
    }

    /// Copies the body but for the op `skipped`, where the outputs hold the elements `old`.
    fn copy_body(&self, body: &mut Body, old: &[Value], skipped: Option<Op>) -> Mapping {
        let block = self.structure.block(body.module);
        let mut elements = Vec::new();
        for (number, &input) in self.structure.inputs.iter().enumerate() {
            elements.push(body.read(input, &self.index(number)));
        }
        let mut mapping = Mapping::default();
        for (&argument, &element) in
            body.module.arguments(block).iter().zip(elements.iter().chain(old))
        {
            mapping.insert(argument, element);
        }
        for op in body.module.ops(block).collect::<Vec<_>>() {
            if let Some(Index { dim }) = body.module.view(op) {
                mapping.insert(body.module.result(op), body.index(self.at[dim as usize]));
            } else if Some(op) != skipped && !body.module.is::<super::Yield>(op) {
                copy_op(body, op, &mut mapping);
            }
        }
        mapping
    }
}

fn copy_op(body: &mut Body, op: Op, mapping: &mut Mapping) -> Op {
    let (copy, place) = (body.module.clone_op(op, mapping), body.place);
    body.module.insert(copy, place);
    copy
}
