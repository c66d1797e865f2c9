//! Finding the nearest sizes of the inputs at which a fault goes away.

use super::analysis::Assumption;
use super::dim::Origin;
use super::trial::{Change, Remedy, Trials};
use super::{Dim, Shapes, inputs, naming};
use crate::{Advice, Expr, Type, Value};

/// How far from the given sizes every size is tried.
const MAX_DISTANCE: i64 = 512;

/// Networks that halve an image several times need its sides to be a multiple of one of these.
const MULTIPLES: [i64; 7] = [2, 4, 8, 16, 32, 64, 128];

/// How many faults are traced to find the axes that should change together.
const MAX_CONSULTED_FAULTS: usize = 16;

/// An axis of an input.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot {
    input: Value,
    axis: usize,
    size: i64,
}

/// A fix for the fault `target` that only changes some sizes of the inputs.
pub(super) fn nearest_inputs(trials: &mut Trials, target: usize) -> Option<Remedy> {
    let shapes = trials.shapes;
    slot_sets(shapes, target).into_iter().find_map(|slots| {
        let mut search = Search { trials, target, slots: &slots, best: None };
        search.jump();
        search.scan_together();
        (0..slots.len()).for_each(|slot| search.scan_alone(slot));
        let (sizes, cleared) = search.best?;

        let fix = Assumption::as_input_shapes(shapes.cx.module, &resized(shapes, &slots, &sizes));
        let is_single = slots.iter().zip(&sizes).all(|(slot, &size)| (slot.axis, size) == (0, 1));
        let claim = match (is_single && has_fixed_batch(shapes, target), trials.has_effort_left()) {
            (true, _) => "the model is fixed to a batch of 1: ",
            (false, true) => "use the nearest size that works: ",
            (false, false) => "",
        };
        let verdict = trials.verdict(&cleared, "shape");
        let help = Advice::new(format!("{claim}with "), fix, format!(" {verdict}"));
        Some(Remedy { help, cleared, label: None })
    })
}

/// Whether the fault is of the kind that a batch size frozen into a model's constants causes.
fn has_fixed_batch(shapes: &Shapes, target: usize) -> bool {
    matches!(shapes.cx.faults[target].fault.code, "shape::reshape" | "shape::concat")
}

/// The groups of axes to resize together, the likeliest first.
fn slot_sets(shapes: &Shapes, target: usize) -> Vec<Vec<Slot>> {
    let (module, faults) = (shapes.cx.module, &shapes.cx.faults);
    let slots_behind = |dims: &[Dim]| -> Vec<Slot> {
        let slot = |dim: Dim| match dim.origin {
            Origin::Axis(input, axis) if naming::as_input(module, input).is_some() => {
                Some(Slot { input, axis: axis as usize, size: dim.as_constant()? })
            }
            _ => None,
        };
        shapes.trail(dims).origins.into_iter().filter_map(slot).collect()
    };
    let own = slots_behind(&faults[target].fault.dims);
    let Some((function, _)) = own.first().and_then(|slot| naming::as_input(module, slot.input))
    else {
        return Vec::new();
    };
    let consulted = faults[target..].iter().take(MAX_CONSULTED_FAULTS);
    let blamed: Vec<Slot> = consulted.flat_map(|fault| slots_behind(&fault.fault.dims)).collect();
    let slots_of = |input: Value| {
        let axes = shapes.ty(input).shape().unwrap_or_default().iter().enumerate();
        axes.filter_map(move |(axis, size)| Some(Slot { input, axis, size: size.as_constant()? }))
    };
    let all: Vec<Slot> = inputs::inputs(module, function).into_iter().flat_map(slots_of).collect();
    let those = |keep: &dyn Fn(&Slot) -> bool| all.iter().copied().filter(keep).collect();

    let is_twin = |slot: &Slot| own.iter().any(|it| it.size == slot.size && it.size > 1);
    let is_near = |slot: &Slot| slot.axis > 0 && slot.input == own[0].input;
    let batch =
        own.iter().find(|slot| slot.axis == 0 && slot.size > 1 && has_fixed_batch(shapes, target));
    let mut sets: Vec<Vec<Slot>> = vec![
        // The batch, then the sides of an image, then a length that several inputs share.
        those(&|slot| batch.is_some_and(|batch| (slot.axis, slot.size) == (0, batch.size))),
        those(&|slot| is_near(slot) && (blamed.contains(slot) || is_twin(slot))),
        those(&is_twin),
    ];
    sets.extend(own.iter().map(|&slot| vec![slot]));
    let is_new =
        |&(index, set): &(usize, &Vec<Slot>)| !set.is_empty() && !sets[..index].contains(set);
    sets.iter().enumerate().filter(is_new).map(|(_, set)| set.clone()).collect()
}

struct Search<'s, 'a, 'm> {
    trials: &'s mut Trials<'a, 'm>,
    target: usize,
    slots: &'s [Slot],
    /// The best sizes so far, and the faults that they clear.
    best: Option<(Vec<i64>, Vec<usize>)>,
}

impl Search<'_, '_, '_> {
    /// Tries a few likely sizes, however far away: the fault's own numbers, and round ones.
    fn jump(&mut self) {
        let fault = &self.trials.shapes.cx.faults[self.target].fault;
        for size in fault.dims.iter().filter_map(|dim| dim.as_constant()) {
            self.attempt(vec![size; self.slots.len()]);
        }
        if self.slots.iter().all(|slot| slot.axis == 0)
            && has_fixed_batch(self.trials.shapes, self.target)
        {
            self.attempt(vec![1; self.slots.len()]);
        }
        for multiple in MULTIPLES {
            for bias in [multiple / 2, multiple - 1, 0] {
                let rounded = |slot: &Slot| slot.size.saturating_add(bias) / multiple * multiple;
                self.attempt(self.slots.iter().map(rounded).collect());
            }
        }
    }

    /// Moves all the sizes by the same amount.
    fn scan_together(&mut self) {
        let farthest = |sizes: &[i64]| self.distances(sizes).max().unwrap_or(0);
        let limit = self.best.as_ref().map_or(MAX_DISTANCE, |(sizes, _)| farthest(sizes));
        for offset in offsets(limit) {
            if self.attempt_nearby(
                self.slots.iter().map(|it| it.size.saturating_add(offset)).collect(),
            ) {
                return;
            }
        }
    }

    /// Brings one of the best sizes as near to the given one as it will go.
    fn scan_alone(&mut self, slot: usize) {
        let Some((best, _)) = self.best.clone().filter(|_| self.slots.len() > 1) else { return };
        let given = self.slots[slot].size;
        for offset in [0].into_iter().chain(offsets((best[slot] - given).abs() - 1)) {
            let mut sizes = best.clone();
            sizes[slot] = given.saturating_add(offset);
            if self.attempt_nearby(sizes) {
                return;
            }
        }
    }

    /// A size of 1 broadcasts with anything, so that it works says nothing.
    fn attempt_nearby(&mut self, sizes: Vec<i64>) -> bool {
        let is_telling = |(slot, &size): (&Slot, &i64)| size > 1 || size == slot.size;
        self.slots.iter().zip(&sizes).all(is_telling) && self.attempt(sizes)
    }

    /// Keeps `sizes` if they clear more faults than the best so far, or as many and are nearer.
    fn attempt(&mut self, sizes: Vec<i64>) -> bool {
        if sizes.iter().any(|&size| size < 1) {
            return false;
        }
        let change = Change::Types(resized(self.trials.shapes, self.slots, &sizes));
        let Some(cleared) = self.trials.run(self.target, change) else { return false };
        let merit = |sizes: &[i64], cleared: &[usize]| {
            (cleared.len(), -self.distances(sizes).map(i128::from).sum::<i128>())
        };
        let best = self.best.as_ref().map(|(sizes, cleared)| merit(sizes, cleared));
        let is_better = Some(merit(&sizes, &cleared)) > best;
        if is_better {
            self.best = Some((sizes, cleared));
        }
        is_better
    }

    fn distances(&self, sizes: &[i64]) -> impl Iterator<Item = i64> {
        self.slots.iter().zip(sizes).map(|(slot, size)| (size - slot.size).abs())
    }
}

/// -1, 1, -2, 2 and so on, up to `limit` but not far.
fn offsets(limit: i64) -> impl Iterator<Item = i64> {
    (1..=limit.min(MAX_DISTANCE)).flat_map(|distance| [-distance, distance])
}

/// The types of the inputs that change when `slots` have `sizes`.
fn resized(shapes: &Shapes, slots: &[Slot], sizes: &[i64]) -> Vec<Assumption> {
    let mut changed: Vec<Assumption> = Vec::new();
    for (slot, &size) in slots.iter().zip(sizes).filter(|&(slot, &size)| size != slot.size) {
        let earlier = changed.pop_if(|last| last.value == slot.input);
        let ty = earlier.map_or(shapes.cx.module.ty(slot.input), |earlier| earlier.ty);
        let mut shape: Vec<Expr> = ty.shape().unwrap_or_default().to_vec();
        shape[slot.axis] = size.into();
        changed.push(Assumption {
            value: slot.input,
            ty: Type::tensor(shape, ty.element()),
            user: None,
        });
    }
    changed
}
