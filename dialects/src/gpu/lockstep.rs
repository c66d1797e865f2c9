//! Interpreting a launch: the groups one by one, and each [phase](super::phases) of a group for one
//! work-item after the other.

use std::rc::Rc;

use rt_ir::eval::{Datum, Frame, Lanes, RaceDetector, Worker};
use rt_ir::{Block, Diagnostic, Op, Region, Result, Value};
use rustc_hash::FxHashMap;

use super::{Dimension, Id, IdKind, Launch, Phase, phases, results_of_phase};
use crate::support::lanewise::scalar;
use crate::{memref, scf};

pub fn run(frame: &mut Frame, launch: &Launch) -> Result<()> {
    let mut grid = [0; 3];
    for (count, value) in grid.iter_mut().zip(launch.grid()) {
        *count = u64::try_from(frame.scalar(value)? as i64).unwrap_or(0);
    }
    let sizes = launch.group_sizes(frame.module()).map(|size| size as u64);
    if grid.into_iter().chain(sizes).try_fold(1, u64::checked_mul).is_none() {
        return Err(frame.error("this has too many work-items to count"));
    }
    let groups = grid.iter().product();

    let (number, items, plans) = Default::default();
    let mut group = Group { frame, launch, sizes, number, items, plans };
    group.set_ids(IdKind::GridSize, grid);
    group.set_ids(IdKind::BlockSize, sizes);
    *group.frame.race_detector() = Some(RaceDetector::default());
    let outcome = (0..groups).try_for_each(|number| group.run(number, grid));
    *group.frame.race_detector() = None;
    outcome
}

/// The group that is running.
struct Group<'a, 'm> {
    frame: &'a mut Frame<'m>,
    launch: &'a Launch,
    sizes: [u64; 3],
    number: u64,
    /// For each work-item, its values that last from one phase to another.
    items: Vec<FxHashMap<Value, Datum>>,
    plans: FxHashMap<Block, Rc<[Step]>>,
}

/// A phase, with the values that it takes and those that it leaves.
struct Step {
    phase: Phase,
    operands: Vec<Value>,
    results: Vec<Value>,
}

/// The position along each dimension of the point `number`, among `sizes` of them.
fn position(number: u64, sizes: [u64; 3]) -> [u64; 3] {
    [number % sizes[0], number / sizes[0] % sizes[1], number / sizes[0] / sizes[1]]
}

fn index(number: u64) -> Datum {
    Datum::Lanes(Lanes::from_elem(number, 1))
}

impl<'m> Group<'_, 'm> {
    fn run(&mut self, number: u64, grid: [u64; 3]) -> Result<()> {
        self.number = number;
        self.items.resize_with(self.sizes.iter().product::<u64>() as usize, FxHashMap::default);
        self.set_ids(IdKind::Block, position(number, grid));
        for &shared in self.launch.memory(self.frame.module()) {
            let buffer = memref::allocate(self.frame, shared, &[])?;
            self.frame.set(shared, Datum::Buffer(buffer));
        }
        self.run_region(self.launch.body).map(drop)
    }

    fn set_ids(&mut self, kind: IdKind, numbers: [u64; 3]) {
        for (dimension, number) in Dimension::ALL.into_iter().zip(numbers) {
            let argument = self.launch.argument(self.frame.module(), Id { kind, dimension });
            self.frame.set(argument, index(number));
        }
    }

    /// Runs `region` for the whole group, and gives the values that it yields.
    fn run_region(&mut self, region: Region) -> Result<&'m [Value]> {
        let module = self.frame.module();
        let Some(&block) = module.blocks(region).first() else { return Ok(&[]) };
        for step in self.plan(block).iter() {
            match &step.phase {
                Phase::Together(op) => self.run_together(*op)?,
                Phase::Alone(ops) => {
                    for item in 0..self.items.len() {
                        self.switch_to(item, &step.operands);
                        for &op in ops {
                            self.frame.run_op(op)?;
                        }
                        self.keep(item, &step.results);
                    }
                }
            }
        }
        Ok(module.operands(module.last_op(block).expect("it has a terminator")))
    }

    fn plan(&mut self, block: Block) -> Rc<[Step]> {
        let module = self.frame.module();
        let step = |phase: Phase| {
            let ops = if let Phase::Alone(ops) = &phase { &ops[..] } else { &[] };
            let inner = ops.iter().flat_map(|&op| module.walk(op));
            let mut operands: Vec<_> = inner.flat_map(|op| module.operands(op)).copied().collect();
            operands.sort_unstable();
            operands.dedup();
            Step { results: results_of_phase(module, ops), operands, phase }
        };
        let plan = || phases(module, block).into_iter().map(step).collect();
        self.plans.entry(block).or_insert_with(plan).clone()
    }

    /// Gives the frame the position of `item`, and its own data for `values`.
    fn switch_to(&mut self, item: usize, values: &[Value]) {
        self.set_ids(IdKind::Thread, position(item as u64, self.sizes));
        for &value in values {
            if let Some(datum) = self.items[item].get(&value) {
                self.frame.set(value, datum.clone());
            }
        }
        let worker = Worker { group: self.number, item: item as u32 };
        self.detector().switch_to(worker);
    }

    fn keep(&mut self, item: usize, values: &[Value]) {
        for &value in values {
            self.items[item].insert(value, self.frame.get(value).clone());
        }
    }

    fn detector(&mut self) -> &mut RaceDetector {
        self.frame.race_detector().as_mut().expect("the launch has set it")
    }

    /// Has each work-item give `targets` its own data for `sources`.
    fn assign(&mut self, targets: &[Value], sources: &[Value]) {
        for item in 0..self.items.len() {
            self.switch_to(item, sources);
            self.frame.assign(targets.iter().copied(), sources);
            self.keep(item, targets);
        }
    }

    /// The scalar `value`, by which `control` chooses a way. All work-items must agree on it.
    fn shared_choice(&mut self, control: Op, value: Value) -> Result<u64> {
        self.switch_to(0, &[value]);
        let first = self.frame.scalar(value)?;
        for item in 1..self.items.len() {
            self.switch_to(item, &[value]);
            if self.frame.scalar(value)? != first {
                let why = format!("work-items 0 and {item} of group {} differ here", self.number);
                let message = "only some work-items of a group would reach a barrier";
                return Err(Diagnostic::error("run::divergent-barrier", message)
                    .with_label(self.frame.module().location(control), why)
                    .with_help("move the barrier out, to where the whole group passes it"));
            }
        }
        Ok(first)
    }

    fn run_together(&mut self, op: Op) -> Result<()> {
        let module = self.frame.module();
        let yielded = if let Some(repeat) = module.view(op) {
            self.run_for(op, &repeat)?
        } else if let Some(repeat) = module.view(op) {
            self.run_while(op, &repeat)?
        } else if let Some(scf::If { condition, then_region, else_region }) = module.view(op) {
            let holds = self.shared_choice(op, condition)? != 0;
            self.run_region(if holds { then_region } else { else_region })?.to_vec()
        } else {
            self.detector().pass_barrier();
            return Ok(());
        };
        self.assign(&Vec::from_iter(module.results(op)), &yielded);
        Ok(())
    }

    fn run_for(&mut self, op: Op, repeat: &scf::For) -> Result<Vec<Value>> {
        let module = self.frame.module();
        let arguments = module.arguments(module.entry_block(repeat.body));
        for bound in [repeat.lower, repeat.upper, repeat.step] {
            self.shared_choice(op, bound)?;
        }
        let counter = scalar(self.frame, repeat.lower)?;
        let mut carried = &repeat.initial[..];
        for position in scf::positions(self.frame, repeat.lower, repeat.upper, repeat.step)? {
            self.assign(&arguments[1..], carried);
            self.frame.set(arguments[0], index(counter.wrap(position as u64)));
            carried = self.run_region(repeat.body)?;
        }
        Ok(carried.to_vec())
    }

    fn run_while(&mut self, op: Op, repeat: &scf::While) -> Result<Vec<Value>> {
        let module = self.frame.module();
        let arguments = |region| module.arguments(module.entry_block(region));
        let mut carried = &repeat.initial[..];
        loop {
            self.assign(arguments(repeat.before), carried);
            let passed = self.run_region(repeat.before)?;
            if self.shared_choice(op, passed[0])? == 0 {
                return Ok(passed[1..].to_vec());
            }
            self.assign(arguments(repeat.after), &passed[1..]);
            carried = self.run_region(repeat.after)?;
        }
    }
}
