//! A nest as structured ops.
//!
//! ```text
//! tloop.nest (%i, %j) {                  %sums = linalg.generic (i, j, k) ins(%a, %b) outs(%zeros)
//!   %s = tloop.reduce add (%k) {    =>   %y = linalg.generic (i, j) ins(%sums, %bias) outs(%empty)
//!     a[i, k] * b[k, j] }
//!   write s + bias[j] }
//! ```
//!
//! A read becomes an input with a map wherever upstream's rules allow that, and else `tensor.extract`.

use rt_dialects::tloop::{self, bounds_of, variable};
use rt_ir::expr::Atom;
use rt_ir::{AffineMap, Block, Dictionary, Expr, Module, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::emitter::{Emitter, plain_type};
use super::placement::Placement;
use crate::linalg::{self, Generic, Named, Structure, affine};

/// The loops of one `linalg.generic`, and the inputs that it has so far.
struct Space {
    variables: Vec<Value>,
    extents: Vec<Expr>,
    inputs: Vec<(Value, AffineMap)>,
}

/// The tensor that holds a reduction's result for each point of its nest.
type Totals = FxHashMap<Op, Value>;

impl Emitter<'_> {
    pub(super) fn nest(&mut self, op: Op, nest: &tloop::Nest) -> Result<Vec<Value>> {
        let (block, outputs) =
            (self.module.entry_block(nest.body), nest.outputs(self.module).to_vec());
        let mut space = Space {
            variables: nest.variables(self.module).to_vec(),
            extents: nest.extents.clone(),
            inputs: Vec::new(),
        };
        let placements = outputs
            .iter()
            .map(|&output| Placement::of(self.module, output, &space.variables, &space.extents));
        let placements = if nest.is_ordered(self.module) {
            None
        } else {
            placements.collect::<Option<Vec<_>>>()
        };
        let Some(placements) = placements else {
            for (position, &output) in outputs.iter().enumerate() {
                let ty = self.module.ty(output);
                let initial = match nest.inits.get(position) {
                    Some(&init) => self.cast_all(&[self.get(init)], &[plain_type(ty)])[0],
                    None => self.empty(ty)?,
                };
                self.bind(&[output], &[initial]);
            }
            self.for_all(op, block, &nest.extents)?;
            return Ok(self.all(outputs));
        };
        if let [only] = &placements[..]
            && only.is_whole(self.module)
            && let Some(copy) = self.pad(&only.write)?.or_else(|| self.reshape(&only.write))
        {
            return Ok(vec![copy]);
        }

        let mut totals = Totals::default();
        for inner in self.module.ops(block).collect::<Vec<_>>() {
            if let Some(reduce) = self.module.view::<tloop::Reduce>(inner)
                && bounds_of(self.module, self.module.entry_block(reduce.body)).is_empty()
                && reduce.extent_variables.is_empty()
            {
                let total = self.reduction(inner, &reduce, &space, &totals)?;
                totals.insert(inner, total);
            }
        }
        let empty = placements
            .iter()
            .map(|placement| self.empty(placement.ty(self.module)))
            .collect::<Result<_>>()?;
        let maps = placements.iter().map(Placement::map).collect();
        let wanted: Vec<Value> = placements.iter().map(|placement| placement.write.value).collect();
        let computed =
            self.generic(&mut space, &[block], &wanted, &totals, (empty, maps), |_, values, _| {
                values
            })?;
        let place = |(position, placement): (usize, &Placement)| {
            placement.place(self, computed[position], nest.inits.get(position).copied())
        };
        placements.iter().enumerate().map(place).collect()
    }

    /// The results of the reduction `op` at all the points of `outer`.
    fn reduction(
        &mut self,
        op: Op,
        reduce: &tloop::Reduce,
        outer: &Space,
        totals: &Totals,
    ) -> Result<Value> {
        let (element, block) =
            (self.module.ty(self.module.result(op)), self.module.entry_block(reduce.body));
        let (identity, empty) = (
            self.identity(reduce.kind, element),
            self.empty(Type::tensor(outer.extents.clone(), element))?,
        );
        let fill = Named::called("linalg.fill")
            .and_then(|fill| fill.state(self.module, &[identity], empty, Dictionary::default()));
        let fill = self.builder().create(fill.expect("the types agree"));

        let variables = [&outer.variables, reduce.variables(self.module)].concat();
        let mut space = Space {
            variables,
            extents: [outer.extents.clone(), reduce.extents()].concat(),
            inputs: Vec::new(),
        };
        let map = AffineMap::selecting(space.extents.len() as u32, 0..outer.extents.len() as u32);
        let blocks = [self.module.parent_block(op).expect("it is in a nest"), block];
        let term = self.module.operands(self.module.last_op(block).expect("it yields"))[0];
        let output = (vec![self.module.result(fill)], vec![map]);
        let combine = |emitter: &mut Self, terms: Vec<Value>, old: &[Value]| {
            vec![emitter.combine(reduce.kind, old[0], terms[0])]
        };
        Ok(self.generic(&mut space, &blocks, &[term], totals, output, combine)?[0])
    }

    /// A `linalg.generic` that computes `wanted` by the ops of `blocks`, and yields what `finish`
    /// makes of them and of the outputs' old elements.
    fn generic(
        &mut self,
        space: &mut Space,
        blocks: &[Block],
        wanted: &[Value],
        totals: &Totals,
        (outputs, output_maps): (Vec<Value>, Vec<AffineMap>),
        finish: impl FnOnce(&mut Self, Vec<Value>, &[Value]) -> Vec<Value>,
    ) -> Result<Vec<Value>> {
        let outside = self.block;
        let body = self.region(&[], |emitter, _| {
            for (dim, &old) in (0..).zip(&space.variables) {
                let index = emitter.builder().value(linalg::Index { dim });
                emitter.bind(&[old], &[index]);
            }
            for op in needed_ops(emitter.module, blocks, wanted, totals) {
                match space.as_input(emitter, op, totals) {
                    Some((tensor, map)) => {
                        let element = emitter.input(space, tensor, map);
                        emitter.bind(&[emitter.module.result(op)], &[element]);
                    }
                    None => emitter.scalar_op(op)?,
                }
            }
            // Upstream takes each loop's extent from an operand.
            let inside = std::mem::replace(&mut emitter.block, outside);
            let mut gauges = Vec::new();
            for position in 0..space.extents.len() as u32 {
                let maps = space.inputs.iter().map(|(_, map)| map).chain(&output_maps);
                if !maps
                    .flat_map(|map| &map.results)
                    .any(|result| linalg::expression(result) == Expr::variable(position))
                {
                    let gauge = emitter
                        .empty(Type::tensor([space.extents[position as usize]], Type::int(8)))?;
                    gauges.push((
                        gauge,
                        AffineMap::selecting(space.extents.len() as u32, [position]),
                    ));
                }
            }
            emitter.block = inside;
            for (gauge, map) in gauges {
                emitter.input(space, gauge, map);
            }
            let old: Vec<Value> = outputs.iter().map(|&output| emitter.argument(output)).collect();
            let values = emitter.all(wanted.to_vec());
            Ok(linalg::Yield { values: finish(emitter, values, &old) })
        })?;
        let (inputs, mut maps): (Vec<Value>, Vec<AffineMap>) = space.inputs.drain(..).unzip();
        maps.extend(output_maps);
        let types: Vec<Type> = outputs.iter().map(|&output| self.module.ty(output)).collect();
        Ok(self.results_of(Generic::from(Structure { inputs, outputs, maps, body }), &types))
    }

    /// The element of `tensor` that `map` gives, as an argument of the body.
    fn input(&mut self, space: &mut Space, tensor: Value, map: AffineMap) -> Value {
        let input = (tensor, map);
        if let Some(position) = space.inputs.iter().position(|other| *other == input) {
            return self.module.arguments(self.block)[position];
        }
        space.inputs.push(input);
        self.argument(tensor)
    }

    fn argument(&mut self, tensor: Value) -> Value {
        self.module.add_argument(self.block, self.module.ty(tensor).element(), self.location)
    }
}

impl Space {
    /// The map for `indices`, if each is a sum of these loops with positive factors.
    fn map(&self, indices: &[Expr]) -> Option<AffineMap> {
        let position =
            |atom| self.variables.iter().position(|&own| variable(own).as_atom() == Some(atom));
        let mut results = Vec::new();
        for index in indices {
            let is_forward = |term: &rt_ir::expr::Term| {
                term.coefficient > 0
                    && matches!(term.factors[..], [atom @ Atom::Variable(_)] if position(atom).is_some())
            };
            if !index.terms().iter().all(is_forward) {
                return None;
            }
            results.push(affine(
                index.substitute(&mut |atom| Some(Expr::variable(position(atom)? as u32))),
            )?);
        }
        Some(AffineMap { dimensions: self.variables.len() as u32, symbols: 0, results })
    }

    /// Whether each of `indices` that is just one loop goes over all of its axis in `shape`.
    fn spans(&self, indices: &[Expr], shape: &[Expr]) -> bool {
        let extent = |index: &Expr| {
            self.variables
                .iter()
                .position(|&own| variable(own) == *index)
                .map(|it| self.extents[it])
        };
        indices
            .iter()
            .zip(shape)
            .all(|(index, &own)| extent(index).is_none_or(|extent| extent == own))
    }

    /// The tensor and the map that give the result of `op`, if it can be an input.
    fn as_input(&self, emitter: &Emitter, op: Op, totals: &Totals) -> Option<(Value, AffineMap)> {
        let module = &*emitter.module;
        if let Some(&total) = totals.get(&op) {
            let rank = module.ty(total).shape()?.len() as u32;
            return Some((total, AffineMap::selecting(self.variables.len() as u32, 0..rank)));
        }
        let read = module.view::<tloop::Read>(op)?;
        let (indices, shape) = (read.indices(), module.ty(read.tensor).shape()?);
        if !self.spans(&indices, shape) || shape.contains(&Expr::ZERO) {
            return None;
        }
        Some((emitter.get(read.tensor), self.map(&indices)?))
    }
}

/// In order, the ops of `blocks` that lead to `wanted`. A reduction that has `totals` needs no others.
fn needed_ops(module: &Module, blocks: &[Block], wanted: &[Value], totals: &Totals) -> Vec<Op> {
    let ops: Vec<Op> = blocks.iter().flat_map(|&block| module.ops(block)).collect();
    let mut live: FxHashSet<Value> = wanted.iter().copied().collect();
    let mut needed = Vec::new();
    for op in ops.into_iter().rev() {
        if module.results(op).any(|result| live.contains(&result)) {
            if !totals.contains_key(&op) {
                live.extend(module.captured_values(&[op]));
            }
            needed.push(op);
        }
    }
    needed.reverse();
    needed
}
