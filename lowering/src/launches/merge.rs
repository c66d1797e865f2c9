//! One worker in place of several work-items of a group.
//!
//! The worker takes its items through each [phase](gpu::phases) in turn. What an item needs in a later
//! phase waits in a slot of private memory.
//!
//! ```text
//! %a = f(%thread)          scf.for %item { slot[%item] = f(%item) }
//! gpu.barrier              gpu.barrier
//! g(%a)                    scf.for %item { g(slot[%item]) }
//! ```
//!
//! All of a group take the same way to a barrier. So a loop or branch around one stays single, and
//! goes by the first item's values.

use rt_dialects::gpu::{self, Dimension, Id, IdKind, Launch, Phase};
use rt_dialects::{arith, memref, scf};
use rt_ir::{
    Block, Builder, Location, Mapping, Module, Op, Place, Region, Result, Type, TypeKind, Value,
};
use rustc_hash::FxHashMap;

use super::indices::Indices;
use super::slots;
use crate::unsupported;

/// Runs `--launches-to-loops` on the ops inside `root`.
pub fn launches_to_loops(module: &mut Module, root: Op) -> Result<()> {
    for (op, launch) in launches_in(module, root) {
        let (body, block) = module.create_body(&[Type::index(); 3]);
        let &[z, y, x] = module.arguments(block) else { unreachable!("it has three") };
        let mut outside = Builder::before(module, op);
        let [zero, one] = [0, 1].map(|number| outside.index(number));
        let mut inside = outside.inside(block);
        let mut memory = Vec::new();
        for shared in launch.memory(inside.module).to_vec() {
            let ty = inside.module.ty(shared);
            let plain = Type::memref(ty.shape().unwrap_or_default(), ty.element());
            memory.push(inside.value_typed(memref::Alloca::new(Vec::new()), plain));
        }
        let worker = Worker { block, group: [x, y, z], position: [zero; 3], sizes: [1; 3], memory };
        Merger::run(inside.module, op, &launch, worker)?;
        inside.build_typed(scf::Reduce {}, &[]);

        let (lower, step) = (vec![zero; 3], vec![one; 3]);
        let upper = launch.grid().into_iter().rev().collect();
        outside.build_typed(scf::Parallel { lower, upper, step, initial: Vec::new(), body }, &[]);
        module.erase(op);
    }
    Ok(())
}

/// Makes the groups of the launch `op` at most `most` work-items large. Their number stays.
pub fn limit_groups(module: &mut Module, op: Op, most: i64) -> Result<()> {
    let launch = module.view::<Launch>(op).expect("it is a launch");
    let mut sizes = launch.group_sizes(module);
    if sizes.iter().product::<i64>() <= most {
        return Ok(());
    }
    while sizes.iter().product::<i64>() > most.max(1) {
        let longest = sizes.iter_mut().max().expect("there are three");
        *longest /= (2..).find(|factor| *longest % factor == 0).expect("it divides itself");
    }

    let body = Launch::create_body(module);
    let block = module.entry_block(body);
    let mut memory = Vec::new();
    for shared in launch.memory(module).to_vec() {
        memory.push(module.add_argument(block, module.ty(shared), module.location(op)));
    }
    let mut outside = Builder::before(module, op);
    let mut inside = outside.inside(block);
    let [group, position] = [IdKind::Block, IdKind::Thread]
        .map(|kind| Dimension::ALL.map(|dimension| Id { kind, dimension }.build(&mut inside)));
    Merger::run(inside.module, op, &launch, Worker { block, group, position, sizes, memory })?;
    inside.build_typed(gpu::Terminator {}, &[]);
    let sizes = sizes.map(|size| outside.index(size));
    Launch::build(&mut outside, launch.grid(), sizes, body);
    module.erase(op);
    Ok(())
}

fn launches_in(module: &Module, root: Op) -> Vec<(Op, Launch)> {
    module.walk(root).into_iter().filter_map(|op| Some((op, module.view(op)?))).collect()
}

/// What takes the place of some work-items.
struct Worker {
    /// Where its code goes.
    block: Block,
    /// The position of its group, its own in that, and the size of a group of workers.
    group: [Value; 3],
    position: [Value; 3],
    sizes: [i64; 3],
    /// What stands for each memref of the group.
    memory: Vec<Value>,
}

struct Merger<'m> {
    module: &'m mut Module,
    location: Location,
    worker: Worker,
    /// What the old body calls the position of a work-item.
    threads: [Value; 3],
    /// How many items a worker has along each dimension, and in all.
    factors: [i64; 3],
    items: i64,
    /// What stands for each value that all items share.
    shared: Mapping,
    /// The memref that holds each other value, if it lasts past its phase.
    slots: FxHashMap<Value, Value>,
    /// The op before which slots are allocated.
    start: Op,
}

impl Merger<'_> {
    /// Adds the work of the launch `op` to the block of `worker`.
    fn run(module: &mut Module, op: Op, launch: &Launch, worker: Worker) -> Result<()> {
        replace_id_ops(module, op, launch);
        let (location, sizes) = (module.location(op), launch.group_sizes(module));
        let factors = [0, 1, 2].map(|axis| sizes[axis] / worker.sizes[axis]);
        let arguments =
            |kind| Dimension::ALL.map(|dimension| launch.argument(module, Id { kind, dimension }));

        let mut shared = Mapping::default();
        let known = [
            (IdKind::Block, worker.group),
            (IdKind::GridSize, launch.grid()),
            (IdKind::BlockSize, launch.group()),
        ];
        for (kind, values) in known {
            arguments(kind).into_iter().zip(values).for_each(|(old, new)| shared.insert(old, new));
        }
        for (&old, &new) in launch.memory(module).iter().zip(&worker.memory) {
            shared.insert(old, new);
        }
        let threads = arguments(IdKind::Thread);
        let block = worker.block;
        let marker = Builder::at_end(module, block, location).index(0);
        let start = module.defining_op(marker).expect("it is a constant");
        let (items, slots) = (factors.iter().product(), FxHashMap::default());
        let mut merger =
            Merger { module, location, worker, threads, factors, items, shared, slots, start };
        merger.copy_region(launch.body, block)?;
        module.erase(start);
        Ok(())
    }

    fn at_end(&mut self, block: Block) -> Builder<'_> {
        Builder::at_end(self.module, block, self.location)
    }

    /// Adds the ops of `region` to `target`, and gives what the original yields.
    fn copy_region(&mut self, region: Region, target: Block) -> Result<Vec<Value>> {
        let Some(&block) = self.module.blocks(region).first() else { return Ok(Vec::new()) };
        for phase in gpu::phases(self.module, block) {
            match phase {
                Phase::Alone(ops) => self.copy_phase(&ops, target)?,
                Phase::Together(op) => self.copy_control(op, target)?,
            }
        }
        Ok(self.module.operands(self.module.last_op(block).expect("it has a terminator")).to_vec())
    }

    fn copy_phase(&mut self, ops: &[Op], target: Block) -> Result<()> {
        let mut results = gpu::results_of_phase(self.module, ops);
        results.retain(|&value| self.module.producer::<arith::Constant>(value).is_none());
        let (block, item) = self.loop_over_items(target);
        let mut copies = Mapping::default();
        for &op in ops {
            for inner in self.module.walk(op) {
                for operand in self.module.operands(inner).to_vec() {
                    if copies.get(operand) == operand && !self.module.is_defined_inside(operand, op)
                    {
                        copies.insert(operand, self.fetch(operand, item, block));
                    }
                }
            }
            let copy = self.module.clone_op(op, &mut copies);
            self.module.insert(copy, Place::End(block));
        }
        let copies: Vec<_> = results.iter().map(|&result| copies.get(result)).collect();
        self.finish_item(&results, &copies, item, block)
    }

    /// Has each item give `targets` its own values of `sources`.
    fn assign(&mut self, targets: &[Value], sources: &[Value], target: Block) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let (block, item) = self.loop_over_items(target);
        let values: Vec<_> = sources.iter().map(|&it| self.fetch(it, item, block)).collect();
        self.finish_item(targets, &values, item, block)
    }

    /// Adds a loop to `target`, and gives its empty body and its index.
    fn loop_over_items(&mut self, target: Block) -> (Block, Value) {
        let (body, block) = self.module.create_body(&[Type::index()]);
        let items = self.items;
        let mut builder = self.at_end(target);
        let [lower, upper, step] = [0, items, 1].map(|number| builder.index(number));
        builder.build_typed(scf::For { lower, upper, step, initial: Vec::new(), body }, &[]);
        (block, self.module.arguments(block)[0])
    }

    /// Ends the body of such a loop, once it has stored `values` in the slots of `originals`.
    fn finish_item(
        &mut self,
        originals: &[Value],
        values: &[Value],
        item: Value,
        block: Block,
    ) -> Result<()> {
        for (&original, &value) in originals.iter().zip(values) {
            let base = self.slots_of(original)?;
            slots::store(&mut self.at_end(block), value, base, item);
        }
        self.end_block(block);
        Ok(())
    }

    fn end_block(&mut self, block: Block) {
        self.at_end(block).build_typed(scf::Yield { values: Vec::new() }, &[]);
    }

    fn slots_of(&mut self, value: Value) -> Result<Value> {
        if let Some(&base) = self.slots.get(&value) {
            return Ok(base);
        }
        let ty = self.module.ty(value);
        let is_vector = matches!(ty.kind(), TypeKind::Vector { shape, .. } if shape.len() == 1);
        if ty.shape().is_some() && !is_vector {
            let owner = self.module.defining_op(value).unwrap_or(self.start);
            let why = format!("only scalars and vectors can last past a barrier, not a {ty}");
            return Err(unsupported(self.module, owner, &why));
        }
        let memref =
            Type::memref(&[(self.items * slots::width(ty)).into()], slots::stored_element(ty));
        let base = Builder::before(self.module, self.start)
            .value_typed(memref::Alloca::new(Vec::new()), memref);
        self.slots.insert(value, base);
        Ok(base)
    }

    /// What `value`, which is not of the present phase, is for `item` at the end of `block`.
    fn fetch(&mut self, value: Value, item: Value, block: Block) -> Value {
        let ty = self.module.ty(value);
        if let Some(&base) = self.slots.get(&value) {
            return slots::load(&mut self.at_end(block), base, item, ty);
        }
        if let Some(constant) = self.module.producer::<arith::Constant>(value) {
            return self.at_end(block).value_typed(constant, ty);
        }
        let Some(axis) = self.threads.iter().position(|&thread| thread == value) else {
            return self.shared.get(value);
        };
        // Neighbouring workers keep neighbouring items.
        let (position, size, factors) =
            (self.worker.position[axis], self.worker.sizes[axis], self.factors);
        let mut builder = self.at_end(block);
        let counts = [2, 1, 0].map(|axis| builder.index(factors[axis]));
        let round = if factors[axis] == 1 {
            builder.index(0)
        } else {
            builder.unflatten(item, &counts)[2 - axis]
        };
        let size = builder.index(size);
        let first = builder.multiply(round, size);
        builder.add(first, position)
    }

    /// What `value` is for all items, at the end of `block`.
    fn fetch_shared(&mut self, value: Value, block: Block) -> Value {
        let first = self.at_end(block).index(0);
        self.fetch(value, first, block)
    }

    fn copy_control(&mut self, op: Op, target: Block) -> Result<()> {
        let results: Vec<_> = self.module.results(op).collect();
        if let Some(repeat) = self.module.view(op) {
            self.copy_for(&repeat, &results, target)?;
        } else if let Some(repeat) = self.module.view(op) {
            self.copy_while(&repeat, &results, target)?;
        } else if let Some(scf::If { condition, then_region, else_region }) = self.module.view(op) {
            let condition = self.fetch_shared(condition, target);
            let then_region = self.copy_body(then_region, &results)?;
            let else_region = self.copy_body(else_region, &results)?;
            self.at_end(target).build_typed(scf::If { condition, then_region, else_region }, &[]);
        } else if self.worker.sizes != [1; 3] {
            self.at_end(target).build_typed(gpu::Barrier {}, &[]);
        }
        Ok(())
    }

    /// A copy of `region` that takes nothing, and assigns what it would yield to `targets`.
    fn copy_body(&mut self, region: Region, targets: &[Value]) -> Result<Region> {
        let (body, block) = self.module.create_body(&[]);
        let yielded = self.copy_region(region, block)?;
        self.assign(targets, &yielded, block)?;
        self.end_block(block);
        Ok(body)
    }

    fn copy_for(&mut self, repeat: &scf::For, results: &[Value], target: Block) -> Result<()> {
        let arguments = self.module.arguments(self.module.entry_block(repeat.body)).to_vec();
        let (&counter, carried) = arguments.split_first().expect("it counts");
        self.assign(carried, &repeat.initial, target)?;
        let [lower, upper, step] =
            [repeat.lower, repeat.upper, repeat.step].map(|bound| self.fetch_shared(bound, target));
        let (body, block) = self.module.create_body(&[self.module.ty(counter)]);
        self.shared.insert(counter, self.module.arguments(block)[0]);
        let yielded = self.copy_region(repeat.body, block)?;
        self.assign(carried, &yielded, block)?;
        self.end_block(block);
        self.at_end(target)
            .build_typed(scf::For { lower, upper, step, initial: Vec::new(), body }, &[]);
        self.share_slots(results, carried);
        Ok(())
    }

    fn copy_while(&mut self, repeat: &scf::While, results: &[Value], target: Block) -> Result<()> {
        let [tested, passed] = [repeat.before, repeat.after]
            .map(|region| self.module.arguments(self.module.entry_block(region)).to_vec());
        self.assign(&tested, &repeat.initial, target)?;
        let (before, block) = self.module.create_body(&[]);
        let yielded = self.copy_region(repeat.before, block)?;
        let condition = self.fetch_shared(yielded[0], block);
        self.assign(&passed, &yielded[1..], block)?;
        self.at_end(block).build_typed(scf::Condition { condition, values: Vec::new() }, &[]);
        let after = self.copy_body(repeat.after, &tested)?;
        self.at_end(target).build_typed(scf::While { initial: Vec::new(), before, after }, &[]);
        self.share_slots(results, &passed);
        Ok(())
    }

    /// Lets the `results` of a loop be what its `arguments` last were.
    fn share_slots(&mut self, results: &[Value], arguments: &[Value]) {
        for (&result, argument) in results.iter().zip(arguments) {
            self.slots.insert(result, self.slots[argument]);
        }
    }
}

/// Has the body of the launch `op` take its positions and sizes from its arguments alone.
fn replace_id_ops(module: &mut Module, op: Op, launch: &Launch) {
    for inner in module.walk(op) {
        let Some(id) = Id::of(module, inner) else { continue };
        let argument = |kind| launch.argument(module, Id { kind, ..id });
        let value = if id.kind == IdKind::Global {
            let [group, size, item] =
                [IdKind::Block, IdKind::BlockSize, IdKind::Thread].map(argument);
            let mut builder = Builder::before(module, inner);
            let first = builder.multiply(group, size);
            builder.add(first, item)
        } else {
            argument(id.kind)
        };
        module.replace(inner, &[value]);
    }
}
