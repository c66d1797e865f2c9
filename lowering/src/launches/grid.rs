//! An `scf.parallel` as a `gpu.launch`.
//!
//! ```text
//! scf.parallel (%i, %j) = (0, 0) to (5, 100) { .. } {rt.group = [1, 64]}
//!
//! gpu.launch blocks(2, 5, 1) threads(64, 1, 1) {
//!   %j = gpu.global_id x
//!   %i = gpu.global_id y
//!   scf.if %j < 100 { .. }
//! }
//! ```

use std::ops::Range;

use rt_dialects::func::Func;
use rt_dialects::gpu::{self, Dimension, Id, IdKind, Launch};
use rt_dialects::{arith, scf};
use rt_ir::definition::AttributeField;
use rt_ir::{Block, Builder, Mapping, Module, Op, Place, Result, Traits, Value};

use super::MAX_GROUP_ITEMS;
use super::indices::Indices;
use super::team::Team;
use crate::unsupported;

/// Runs `--form-launches` on the functions inside `root`.
pub fn form_launches(module: &mut Module, root: Op) -> Result<()> {
    let functions: Vec<_> =
        module.walk(root).into_iter().filter(|&op| module.is::<Func>(op)).collect();
    for function in functions {
        let Some(grid) = Grid::of(module, function)? else { continue };
        if grid.team > 1 {
            grid.launch_teams(module)?;
        } else {
            grid.launch_items(module);
        }
        module.erase(grid.op);
        erase_unused(module, function);
    }
    Ok(())
}

/// The `scf.parallel` that a kernel consists of.
struct Grid {
    op: Op,
    block: Block,
    /// The pure ops before it.
    prelude: Vec<Op>,
    /// How many points there are along each axis, from outermost to innermost.
    counts: Vec<Value>,
    /// The size of a group along each axis.
    group: Vec<i64>,
    /// The work-items that share each point.
    team: i64,
}

impl Grid {
    /// The grid of `function`, if that is pure ops and then one `scf.parallel` from 0 in steps of 1.
    fn of(module: &Module, function: Op) -> Result<Option<Grid>> {
        let &[entry] = module.blocks(module.regions(function)[0]) else { return Ok(None) };
        let ops: Vec<_> = module.ops(entry).collect();
        let [ref prelude @ .., op, _] = ops[..] else { return Ok(None) };
        let Some(parallel) = module.view::<scf::Parallel>(op) else { return Ok(None) };
        let are_all = |values: &[Value], number| {
            values.iter().all(|&value| arith::Constant::integer_of(module, value) == Some(number))
        };
        let is_kernel = prelude.iter().all(|&op| module.has_traits(op, Traits::PURE))
            && are_all(&parallel.lower, 0)
            && are_all(&parallel.step, 1);
        if !is_kernel {
            return Ok(None);
        }

        let axes = parallel.upper.len();
        let group = match module.attribute(op, "rt.group") {
            Some(attribute) => Vec::<i64>::from_attribute(attribute).unwrap_or_default(),
            None => vec![1; axes],
        };
        if group.len() != axes || group.iter().any(|&size| size < 1) {
            return Err(unsupported(module, op, "`rt.group` needs a positive size for each axis"));
        }
        let team = module.attribute(op, "rt.team").map_or(1, |it| it.as_integer().unwrap_or(0));
        if !(1..=MAX_GROUP_ITEMS).contains(&team) || team.count_ones() != 1 {
            let why = "the group that shares a reduction must be a power of two, up to 1024";
            return Err(unsupported(module, op, why));
        }
        let (block, prelude) = (module.entry_block(parallel.body), prelude.to_vec());
        Ok(Some(Grid { op, block, prelude, counts: parallel.upper, group, team }))
    }

    /// One work-item for each point. The last group along a dimension may be partly idle.
    fn launch_items(&self, module: &mut Module) {
        let dimensions = dimensions(self.counts.len());
        let sizes = self.group_sizes(&dimensions);
        let body = Launch::create_body(module);
        let block = module.entry_block(body);
        let mut outside = Builder::before(module, self.op);
        let (mut grid, mut positions, mut tests) = (Vec::new(), Vec::new(), Vec::new());
        for ((dimension, axes), size) in Dimension::ALL.into_iter().zip(dimensions).zip(sizes) {
            let total = self.count_points(&mut outside, axes.clone());
            let [size_value, spare] = [size, size - 1].map(|number| outside.index(number));
            let padded = outside.add(total, spare);
            grid.push(outside.divide(padded, size_value));
            if axes.is_empty() {
                continue;
            }
            let mut inside = outside.inside(block);
            let id = Id { kind: IdKind::Global, dimension }.build(&mut inside);
            let known = arith::Constant::integer_of(inside.module, total);
            if size > 1 && known.is_none_or(|total| total % size != 0) {
                tests.push(inside.is_less(id, total));
            }
            positions.splice(0..0, inside.unflatten(id, &self.counts[axes]));
        }
        let group = sizes.map(|size| outside.index(size));
        Launch::build(&mut outside, [grid[0], grid[1], grid[2]], group, body);

        let mut inside = outside.inside(block);
        let test = tests.into_iter().reduce(|a, b| inside.value(arith::AndI::new(a, b)));
        if let Some(condition) = test {
            let (then_region, active) = inside.module.create_body(&[]);
            let else_region = inside.module.create_region();
            inside.build_typed(scf::If { condition, then_region, else_region }, &[]);
            self.move_body(inside.module, &positions, active);
            inside.inside(active).build_typed(scf::Yield { values: Vec::new() }, &[]);
        } else {
            self.move_body(inside.module, &positions, block);
        }
        inside.build_typed(gpu::Terminator {}, &[]);
    }

    /// One group for each point.
    fn launch_teams(&self, module: &mut Module) -> Result<()> {
        let body = Launch::create_body(module);
        let block = module.entry_block(body);
        let mut outside = Builder::before(module, self.op);
        let mut inside = outside.inside(block);
        let [number, member] = [IdKind::Block, IdKind::Thread]
            .map(|kind| Id { kind, dimension: Dimension::X }.build(&mut inside));
        let positions = inside.unflatten(number, &self.counts);

        // The vectors that are made before the grid differ between members too.
        let mut copies = Mapping::default();
        for &op in &self.prelude {
            let copy = inside.module.clone_op(op, &mut copies);
            inside.module.insert(copy, Place::End(block));
        }
        for op in inside.module.ops(self.block).collect::<Vec<_>>() {
            inside.module.remap_operands(op, &copies);
        }
        self.move_body(inside.module, &positions, block);
        inside.build_typed(gpu::Terminator {}, &[]);
        Team { block, member, size: self.team }.divide_lanes(inside.module)?;

        let groups = self.count_points(&mut outside, 0..self.counts.len());
        let [team, one] = [self.team, 1].map(|number| outside.index(number));
        Launch::build(&mut outside, [groups, one, one], [team, one, one], body);
        Ok(())
    }

    /// The size of a group in each of `dimensions`.
    fn group_sizes(&self, dimensions: &[Range<usize>; 3]) -> [i64; 3] {
        let mut sizes = dimensions.clone().map(|axes| {
            self.group[axes].iter().copied().fold(1, i64::saturating_mul).min(MAX_GROUP_ITEMS)
        });
        while sizes.iter().product::<i64>() > MAX_GROUP_ITEMS {
            let longest = sizes.iter_mut().max().expect("there are three");
            *longest = (*longest + 1) / 2;
        }
        sizes
    }

    /// How many points `axes` have together. A loop to a negative bound has none.
    fn count_points(&self, builder: &mut Builder, axes: Range<usize>) -> Value {
        let mut total = builder.index(1);
        for &count in &self.counts[axes] {
            let count = match arith::Constant::integer_of(builder.module, count) {
                Some(count) => builder.index(count.max(0)),
                None => {
                    let zero = builder.index(0);
                    builder.value(arith::MaxSI::new(count, zero))
                }
            };
            total = builder.multiply(total, count);
        }
        total
    }

    /// Moves the ops of the loop's body to the end of `target`, where its indices are `positions`.
    fn move_body(&self, module: &mut Module, positions: &[Value], target: Block) {
        for (counter, &position) in module.arguments(self.block).to_vec().into_iter().zip(positions)
        {
            module.replace_uses(counter, position);
        }
        for op in module.ops(self.block).collect::<Vec<_>>() {
            if !module.has_traits(op, Traits::TERMINATOR) {
                module.insert(op, Place::End(target));
            }
        }
    }
}

/// The axes that each dimension of a launch counts through. The two innermost take one each, and
/// all the others share the last.
fn dimensions(axes: usize) -> [Range<usize>; 3] {
    let (last, second_last) = (axes.saturating_sub(1), axes.saturating_sub(2));
    [last..axes, second_last..last, 0..second_last]
}

fn erase_unused(module: &mut Module, function: Op) {
    for op in module.walk(function).into_iter().rev() {
        let is_unused = module.results(op).all(|result| module.uses(result).next().is_none());
        if is_unused && module.results(op).len() > 0 && module.has_traits(op, Traits::PURE) {
            module.erase(op);
        }
    }
}
