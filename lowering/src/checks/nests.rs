//! Checking what nests read and write.
//!
//! Each check is itself a nest over the points of one access, followed by a `tloop.check`. So the
//! nest that is checked, and its speed, stay as they are. A check that depends on neither symbols
//! nor inputs is run at once, and leaves nothing behind.
//!
//! | Fault | How it is found |
//! |---|---|
//! | Out of bounds | Each point compares its indices with the shape |
//! | Written twice | Each point writes its own number to the element, and then looks whether it is still there |
//! | Never written | A mask has the elements that were written. Readers look at it; any other user needs all of it |
//!
//! Where an ordered nest reads and writes depends on what it has done so far, so it
//! [checks itself](ordered).
//!
//! An output may be incomplete, since a later nest may go on from it, or nothing may read the rest.

mod ordered;
mod points;
mod proofs;

use rt_dialects::arith::{self, IntPredicate};
use rt_dialects::func::Func;
use rt_dialects::tloop::{self, Bound, Check, Constant, Nest, Read, Strips};
use rt_ir::eval::{Datum, Frame};
use rt_ir::{Builder, Diagnostic, Expr, Location, Module, Op, Result, Type, Value};
use rt_runtime::Tensor;
use rustc_hash::{FxHashMap, FxHashSet};

use self::points::{Point, Points, Site};
use crate::nests::{Access, Body, Loop, NestView, Output, compute, nests_in};

/// A larger check would hold up compiling for more than a second, and is left to the run.
const MAX_POINTS_RUN_NOW: f64 = (1 << 24) as f64;

pub fn check(module: &mut Module, root: Op) -> Result<()> {
    let (masks, known) = Default::default();
    let mut checker = Checker { module, masks, known, made: Vec::new() };
    for op in nests_in(checker.module, root) {
        let view = NestView::of(checker.module, op).expect("it is a nest");
        if view.is_ordered {
            checker.check_ordered(view)?;
        } else {
            checker.check_nest(&Site::of(checker.module, &view))?;
        }
    }
    for op in checker.made.into_iter().rev() {
        if !module.is_used(module.result(op)) {
            module.erase(op);
        }
    }
    Ok(())
}

struct Checker<'m> {
    module: &'m mut Module,
    /// For each tensor that may have unwritten elements, which ones are written.
    masks: FxHashMap<Value, Mask>,
    /// The results of the checking nests that have been run.
    known: FxHashMap<Value, Tensor>,
    /// All the checking nests.
    made: Vec<Op>,
}

#[derive(Clone, Copy)]
struct Mask {
    /// Bools in the shape that [`Site::shadow_shape`] gives.
    is_written: Value,
    /// The last nest that wrote to the tensor.
    writer: Location,
}

impl Checker<'_> {
    fn check_nest(&mut self, site: &Site) -> Result<()> {
        let view = site.view;
        // An index may be computed from an earlier read, which must have passed its own check.
        for op in self.module.walk(view.op) {
            let Some(access) = view.accesses().find(|access| access.op == op) else { continue };
            if !proofs::is_in_bounds(self.module, site, access) {
                self.check_bounds(site, access)?;
            }
            if let Some(&mask) = self.masks.get(&access.tensor) {
                self.check_written(site, access, mask)?;
            }
        }
        for (position, &output) in view.output_arguments.iter().enumerate() {
            let result = self.module.results(view.op).nth(position).expect("it has one for each");
            let init = self.module.operands(view.op).get(position).copied();
            let writes: Vec<_> = view.writes.iter().filter(|it| it.tensor == output).collect();
            if proofs::fills_once(self.module, site, result, &writes) {
                continue;
            }
            if !proofs::is_one_to_one(self.module, site, result, &writes) {
                self.check_written_once(site, result, &writes)?;
            }
            self.track_written(site, result, init, &writes)?;
        }
        Ok(())
    }

    fn check_bounds(&mut self, site: &Site, access: &Access) -> Result<()> {
        let ty = self.module.ty(access.tensor);
        let points = Points::of(self.module, site, access)?;
        let holds = self.holds_at_all(&points, 1, |body, point| {
            let axes = point.indices.iter().zip(ty.shape().unwrap_or_default());
            let bounds: Vec<_> = axes.map(|(&index, &extent)| Bound { index, extent }).collect();
            let (yes, no) = (boolean(body, true), boolean(body, false));
            body.guard(&bounds, &[no], |_| vec![yes])[0]
        });
        let message = format!("an index is outside a {ty}");
        self.require(site, holds, self.module.location(access.op), &message)
    }

    /// Checks that `read` finds only elements that `mask` has.
    fn check_written(&mut self, site: &Site, read: &Access, mask: Mask) -> Result<()> {
        let points = Points::of(self.module, site, read)?;
        let holds = self.holds_at_all(&points, 1, |body, point| {
            let index = site.shadow_index(body.module, read.tensor, point);
            body.read(mask.is_written, &index)
        });
        let name = describe(self.module, read.tensor);
        let message = format!("this nest does not write all the elements of {name} that are read");
        self.require(site, holds, mask.writer, &message)
    }

    fn check_written_once(&mut self, site: &Site, result: Value, writes: &[&Access]) -> Result<()> {
        let mut all_points = Vec::new();
        for write in writes.iter().filter(|write| !tloop::may_repeat(self.module, write.op)) {
            let points = Points::of(self.module, site, write)?;
            if points.is_exact() {
                all_points.push(points);
            }
        }
        let write_count = all_points.len() as i64;
        let number = |body: &mut Body, point: &Point, write: i64| {
            let number = body.index(point.number * write_count + write);
            body.value_typed(arith::IndexCast::new(number), Type::int(64))
        };

        // Two iterations of a loop that the index ignores are enough to show the fault.
        let repeats = 2;
        let ty = Type::tensor(site.shadow_shape(self.module, result), Type::int(64));
        let mut numbers = None;
        for (write, points) in (0..).zip(&all_points) {
            let output = Output { ty, init: numbers };
            let op = points.nest(self.module, repeats, output, |body, point, output| {
                let number = number(body, point, write);
                let index = site.shadow_index(body.module, result, point);
                body.write_any_of(number, output, &index);
            });
            numbers = Some(self.add(op));
        }
        let Some(numbers) = numbers else { return Ok(()) };

        let message =
            format!("this nest writes an element of {} twice", describe(self.module, result));
        for (write, points) in (0..).zip(&all_points) {
            let holds = self.holds_at_all(points, repeats, |body, point| {
                let index = site.shadow_index(body.module, result, point);
                let (own, kept) = (number(body, point, write), body.read(numbers, &index));
                body.value(arith::CmpI::new(IntPredicate::Eq, own, kept))
            });
            self.require(site, holds, self.module.location(site.view.op), &message)?;
        }
        self.known.remove(&numbers);
        Ok(())
    }

    /// Records which elements of `result` are written, unless all are.
    fn track_written(
        &mut self,
        site: &Site,
        result: Value,
        init: Option<Value>,
        writes: &[&Access],
    ) -> Result<()> {
        let (tensor, init) = site.outside_strips(self.module, result, init);
        let start = init.and_then(|init| self.masks.get(&init)).map(|mask| mask.is_written);
        if init.is_some() && start.is_none() {
            return Ok(());
        }
        let ty = Type::tensor(site.shadow_shape(self.module, result), Type::int(1));
        let mut builder = Builder::before(self.module, site.anchor());
        let first = compute(&mut builder, ty, |body, index| match start {
            // The mask of a tensor from outside the strips lacks their axis.
            Some(start) => {
                let rank = body.module.ty(start).shape().map_or(0, <[Expr]>::len);
                body.read(start, &index[index.len() - rank..])
            }
            None => boolean(body, false),
        });
        let mut is_written = self.add(self.module.defining_op(first).expect("a nest makes it"));
        for write in writes {
            let output = Output { ty, init: Some(is_written) };
            let points = Points::of(self.module, site, write)?;
            let op = points.nest(self.module, 1, output, |body, point, output| {
                let (yes, index) =
                    (boolean(body, true), site.shadow_index(body.module, result, point));
                body.write_any_of(yes, output, &index);
            });
            let before = std::mem::replace(&mut is_written, self.add(op));
            self.known.remove(&before);
        }
        self.record_mask(site, tensor, is_written)
    }

    /// Records that just the elements in `is_written` of `tensor` may be used.
    fn record_mask(&mut self, site: &Site, tensor: Value, is_written: Value) -> Result<()> {
        if self.known.get(&is_written).is_some_and(|mask| !mask.data().contains(&0)) {
            return Ok(());
        }

        let mask = Mask { is_written, writer: self.module.location(site.view.op) };
        self.masks.insert(tensor, mask);
        let allows_gaps = |user: Op| {
            self.module.is::<Read>(user)
                || self.module.is::<Nest>(user)
                || self.module.is::<Strips>(user)
        };
        if self.module.uses(tensor).all(|user| allows_gaps(user.op)) {
            return Ok(());
        }
        let shape = self.module.ty(is_written).shape().unwrap_or_default();
        let output = self.verdict(site);
        let mut builder = Builder::before(self.module, site.anchor());
        let op = crate::nests::nest(&mut builder, shape, &[output], |body, index, outputs| {
            let holds = body.read(is_written, index);
            clear_unless(body, holds, outputs[0]);
        });
        let holds = self.add(op);
        let message =
            format!("this nest leaves elements of {} unwritten", describe(self.module, tensor));
        self.require(site, holds, mask.writer, &message)
    }

    /// A `tensor<i1>` that says whether `condition` holds at all of `points`.
    fn holds_at_all(
        &mut self,
        points: &Points,
        repeats: i64,
        condition: impl FnOnce(&mut Body, &Point) -> Value,
    ) -> Value {
        let output = self.verdict(points.site);
        let op = points.nest(self.module, repeats, output, |body, point, output| {
            let holds = condition(body, point);
            clear_unless(body, holds, output);
        });
        self.add(op)
    }

    /// A `tensor<i1>` that starts as true.
    fn verdict(&mut self, site: &Site) -> Output {
        let ty = Type::tensor([], Type::int(1));
        let mut builder = Builder::before(self.module, site.anchor());
        let init = compute(&mut builder, ty, |body, _| boolean(body, true));
        Output { ty, init: Some(self.add(self.module.defining_op(init).expect("a nest makes it"))) }
    }

    /// Stops the run unless the tensor `holds` is true, or refuses the module if no run can pass.
    fn require(
        &mut self,
        site: &Site,
        holds: Value,
        blamed: Location,
        message: &str,
    ) -> Result<()> {
        let anchor = site.anchor();
        let always_runs =
            self.module.parent_op(anchor).is_some_and(|it| self.module.is::<Func>(it));
        match self.known.get(&holds).map(|verdict| verdict.data()[0] != 0) {
            Some(true) => return Ok(()),
            Some(false) if always_runs => {
                return Err(Diagnostic::error("verify::access", message).with_label(blamed, "here"));
            }
            _ => {}
        }
        let mut builder = Builder { location: blamed, ..Builder::before(self.module, anchor) };
        builder.build_typed(Check::new(Some(holds), &[], message), &[]);
        Ok(())
    }

    /// Takes in the checking nest `op`, runs it if all that it needs is known, and gives its result.
    fn add(&mut self, op: Op) -> Value {
        self.made.push(op);
        let result = self.module.result(op);
        if let Some(tensor) = self.run_now(op) {
            self.known.insert(result, tensor);
        }
        result
    }

    fn run_now(&self, op: Op) -> Option<Tensor> {
        let module = &*self.module;
        let view = NestView::of(module, op)?;
        let elements =
            module.ty(module.result(op)).static_shape()?.iter().map(|&n| n as f64).product();
        let steps = view.accesses().map(|access| view.trips(access));
        if steps.fold(Loop::points(&view.loops).max(elements), f64::max) > MAX_POINTS_RUN_NOW {
            return None;
        }
        let mut frame = Frame::new(module);
        let read: FxHashSet<_> = view.reads.iter().map(|read| read.tensor).collect();
        for &tensor in module.operands(op).iter().chain(&read) {
            let elements = match module.producer::<Constant>(tensor) {
                Some(constant) => module.tensor(constant.value).ok()?,
                None => self.known.get(&tensor)?.clone(),
            };
            frame.set(tensor, Datum::Tensor(elements));
        }
        // It fails if it needs the size of a symbol.
        frame.run_op(op).ok()?;
        frame.tensor(module.result(op)).ok().cloned()
    }
}

fn boolean(body: &mut Body, value: bool) -> Value {
    body.value(arith::Constant::integer(value.into(), Type::int(1)))
}

/// Sets the `verdict` to false, unless the scalar `holds`.
fn clear_unless(body: &mut Body, holds: Value, verdict: Value) {
    let fails = body.is_false(holds);
    body.guard(&[fails], &[], |body| {
        let no = boolean(body, false);
        body.write_any_of(no, verdict, &[]);
        Vec::new()
    });
}

/// What a message calls `tensor`.
fn describe(module: &Module, tensor: Value) -> String {
    module.value_name(tensor).map_or("its result".into(), |name| format!("`%{name}`"))
}
