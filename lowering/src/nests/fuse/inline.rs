//! Computing an element where it is read.

use rt_dialects::math;
use rt_dialects::tloop::{If, Nest};
use rt_ir::{Builder, Expr, Module, Op, Value};

use super::{
    HAS_OTHER_USERS, MAX_BODY_OPS, Obstacle, TOO_LARGE, body_size, is_only_read_by, is_permutation,
    require, require_beside, require_permission, retire, room, sole_producer,
};
use crate::nests::{Access, Body, Copier, Hooks, Loop, NestView, flat_offset};

/// A tensor of fewer elements stays in cache, so it costs little to store.
const MIN_EXPANDED_ELEMENTS: f64 = (1 << 16) as f64;
/// How many times larger than each of its inputs an expansion is, at least.
const MIN_EXPANSION: f64 = 16.0;
/// This many ops take about as long as a load from beyond the cache.
const MAX_REPEATED_OPS: usize = 12;

/// Which reads may be replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Those that pair the producer's points with the consumer's, one to one.
    Elementwise,
    Anywhere,
}

/// Inlines into the nest `op` all that is worth it, including what the inlined bodies read.
pub fn inline_producers(module: &mut Module, op: Op, reach: Reach) {
    while let Some(consumer) = NestView::of(module, op) {
        let is_in_reach = |read: &&Access| {
            reach == Reach::Anywhere || is_permutation(module, read, &consumer.loops)
        };
        let mut added = 0;
        for read in consumer.reads.iter().filter(is_in_reach).collect::<Vec<_>>() {
            if module.is_erased(read.op) {
                continue;
            }
            let Ok(inlining) = Inlining::plan(module, &consumer, read) else { continue };
            if reach == Reach::Elementwise && !inlining.has_plain_point(&consumer, read) {
                continue;
            }
            added += body_size(&inlining.producer).max(1);
            inlining.apply(module, &consumer);
            // An ordered nest is large, and is only looked at again once it may have grown too much.
            if !consumer.is_ordered || body_size(&consumer) + added + MAX_BODY_OPS > room(&consumer)
            {
                break;
            }
        }
        if added == 0 {
            return;
        }
    }
}

/// Inlines the nest behind `read` even if that repeats its arithmetic. Gives whether it could.
pub fn inline_regardless(module: &mut Module, consumer: &NestView, read: &Access) -> bool {
    let inlining = Inlining::find(module, consumer, read).ok();
    let inlining = inlining.filter(|it| it.keeps_strides(module, consumer, read));
    inlining.map(|it| it.apply(module, consumer)).is_some()
}

/// Inlines the nest behind each of `reads`, whatever that costs, or else changes nothing.
pub fn inline_all(
    module: &mut Module,
    consumer: &NestView,
    reads: &[Access],
) -> Result<(), Obstacle> {
    let each = reads.iter().map(|read| Inlining::find(module, consumer, read));
    for inlining in each.collect::<Result<Vec<_>, _>>()? {
        // Reads of the same element go together.
        if !module.is_erased(inlining.reads[0]) {
            inlining.apply(module, consumer);
        }
    }
    Ok(())
}

/// Why the nest behind `read` is not computed there.
pub fn obstacle(module: &Module, consumer: &NestView, read: &Access) -> Option<Obstacle> {
    Inlining::plan(module, consumer, read).err()
}

struct Inlining {
    producer: NestView,
    /// Reads of one element, of which the first dominates the others.
    reads: Vec<Op>,
    /// The point of the producer that computes that element.
    point: Vec<Expr>,
}

impl Inlining {
    /// How to inline the nest behind `read`, whatever that costs.
    fn find(module: &Module, consumer: &NestView, read: &Access) -> Result<Inlining, Obstacle> {
        let is_ordered =
            module.producer::<Nest>(read.tensor).is_some_and(|it| it.is_ordered(module));
        require(!is_ordered, "the first is an ordered nest")?;
        let producer = sole_producer(module, read.tensor)?;
        require_permission(module, producer.op, consumer.op)?;
        // A branch runs at most once, so it can take in a rearrangement from just outside it.
        let branch = module.parent_op(consumer.op).filter(|&op| module.is::<If>(op));
        let is_outside = module.parent_block(producer.op) != module.parent_block(consumer.op);
        match branch {
            Some(branch) if is_outside && producer.arithmetic == 0 => {
                require_beside(module, &producer, branch)?
            }
            _ => require_beside(module, &producer, consumer.op)?,
        }
        require(producer.reductions.is_empty(), "the first has a reduction")?;
        require(body_size(&producer) + body_size(consumer) <= room(consumer), TOO_LARGE)?;
        let point = point_writing(module, &producer, &read.indices);
        let point = point.ok_or("the first does not write one element at each point")?;
        let point: Vec<_> =
            point.into_iter().map(|index| consumer.ranges.simplify(index)).collect();
        let mut copier = Copier::default();
        copier.map_indices(producer.variables(), &point);
        require(copier.keeps_indices_short(&producer), TOO_LARGE)?;

        let is_same_element = |other: &&Access| {
            (other.tensor, &other.indices) == (read.tensor, &read.indices)
                && module.parent_block(other.op) == module.parent_block(read.op)
        };
        let reads = consumer.reads.iter().filter(is_same_element).map(|other| other.op).collect();
        Ok(Inlining { producer, reads, point })
    }

    /// How to inline the nest behind `read`, if that is worth it.
    fn plan(module: &Module, consumer: &NestView, read: &Access) -> Result<Inlining, Obstacle> {
        let inlining = Inlining::find(module, consumer, read)?;
        let only_moves_data =
            inlining.producer.arithmetic == 0 && inlining.producer.bounds.is_empty();
        if only_moves_data && inlining.is_free_move(module, consumer, read) {
            return Ok(inlining);
        }

        if inlining.is_cheap_expansion(module, consumer, read) {
            return Ok(inlining);
        }
        let all_reads = consumer.reads.iter().filter(|other| other.tensor == read.tensor);
        // Symbolic extents cannot be compared, but only a window makes reads overlap.
        let has_no_overlap = consumer.trips(read) <= Loop::points(&inlining.producer.loops)
            || (consumer.is_pointwise() && module.ty(read.tensor).static_shape().is_none());
        let is_read_once = inlining.reads.len() == all_reads.count()
            && has_no_overlap
            && consumer.repeats(read) <= 1.0;
        require(is_only_read_by(module, read.tensor, consumer), HAS_OTHER_USERS)?;
        require(is_read_once, "each element would be computed several times")?;
        require(
            inlining.has_plain_point(consumer, read),
            "finding an element would take a division",
        )?;
        Ok(inlining)
    }

    /// Whether the producer makes a large tensor from small ones with so little arithmetic, as for
    /// a causal mask, that repeating it beats storing it.
    fn is_cheap_expansion(&self, module: &Module, consumer: &NestView, read: &Access) -> bool {
        let producer = &self.producer;
        let is_large = module.ty(read.tensor).static_shape().is_none()
            || Loop::points(&producer.loops) >= MIN_EXPANDED_ELEMENTS;
        let is_expansion = producer.reads.iter().all(|it| producer.repeats(it) >= MIN_EXPANSION);
        // A product reads each element for many multiplications, but an ordered nest for few.
        let is_light = consumer.is_ordered || consumer.reads.len() == 1;
        is_large
            && is_expansion
            && is_light
            && !consumer.is_pointwise()
            && producer.loops.len() > 1
            && producer.arithmetic <= MAX_REPEATED_OPS
            && module
                .walk(producer.op)
                .into_iter()
                .all(|op| module.kind(op).dialect() != math::DIALECT.name)
            && self.keeps_strides(module, consumer, read)
    }

    /// Whether the consumer loses nothing by reading what the producer only moves.
    fn is_free_move(&self, module: &Module, consumer: &NestView, read: &Access) -> bool {
        let Some(offsets) = self.offsets(module, consumer) else { return false };
        let loops = || consumer.loops.iter().chain(&read.inner_loops);
        let row = loops().find(|each| read.stride(each) == Some(Expr::ONE));
        let keeps_rows =
            row.is_some_and(|row| offsets.iter().all(|&it| row.step_in(it) == Some(Expr::ONE)));
        // A gather of rows may visit each many times, so a copy that made them contiguous stays.
        if consumer.is_indirect(read) && row.is_some() && !keeps_rows {
            return false;
        }
        // Finding a repeated row takes a division, but only one for the whole row.
        let is_repeated = consumer.repeats(read) > 1.0
            || self.producer.reads.iter().all(|it| self.producer.repeats(it) > 1.0);
        let repeats_rows = keeps_rows && consumer.is_pointwise() && is_repeated;
        repeats_rows || self.keeps_strides(module, consumer, read)
    }

    /// Whether the producer's reads would still move by a fixed step along each loop.
    fn keeps_strides(&self, module: &Module, consumer: &NestView, read: &Access) -> bool {
        let has_steps = |offset: Expr| {
            consumer.loops.iter().chain(&read.inner_loops).all(|it| it.step_in(offset).is_some())
        };
        self.offsets(module, consumer).is_some_and(|offsets| offsets.into_iter().all(has_steps))
    }

    /// Where each of the producer's reads would be, unless one depends on data.
    fn offsets(&self, module: &Module, consumer: &NestView) -> Option<Vec<Expr>> {
        let mut copier = Copier::default();
        copier.map_indices(self.producer.variables(), &self.point);
        let offset = |inner: &Access| {
            let indices: Vec<_> = inner.indices.iter().map(|&index| copier.expr(index)).collect();
            let offset = flat_offset(module.ty(inner.tensor).shape().unwrap_or_default(), &indices);
            Some(consumer.ranges.simplify(offset)).filter(|_| !self.producer.is_indirect(inner))
        };
        self.producer.reads.iter().map(offset).collect()
    }

    /// Whether finding the producer's point takes no division.
    fn has_plain_point(&self, consumer: &NestView, read: &Access) -> bool {
        let loops = || consumer.loops.iter().chain(&read.inner_loops);
        self.point.iter().all(|&index| loops().all(|each| each.step_in(index).is_some()))
    }

    fn apply(self, module: &mut Module, consumer: &NestView) {
        let mut body = Body::new(Builder::before(module, self.reads[0]), consumer.ranges.clone());
        let (mut copier, mut written) = (Copier::default(), Capture(None));
        copier.map_indices(self.producer.variables(), &self.point);
        copier.copy(&mut body, self.producer.block, &mut written);
        for read in self.reads {
            module.replace(read, written.0.as_slice());
        }
        if !module.is_used(module.result(self.producer.op)) {
            let (first, second) = (module.location(self.producer.op), module.location(consumer.op));
            let fused =
                if consumer.is_pointwise() { first.fuse(second) } else { second.fuse(first) };
            module.set_location(consumer.op, fused);
            retire(module, self.producer.op, consumer.op);
        }
    }
}

/// Takes the value that a body writes, instead of writing it.
struct Capture(Option<Value>);

impl Hooks for Capture {
    fn write(&mut self, _body: &mut Body, value: Value, _output: Value, _indices: &[Expr]) {
        self.0 = Some(value);
    }
}

/// The index of each of the producer's loops at which it writes the element at `indices`. Each
/// written index must count through its axis, with some of the loops as its digits.
fn point_writing(module: &Module, producer: &NestView, indices: &[Expr]) -> Option<Vec<Expr>> {
    let [write] = &producer.writes[..] else { return None };
    if module.parent_block(write.op) != Some(producer.block) {
        return None;
    }
    let mut point = vec![None; producer.loops.len()];
    let shape = module.ty(write.tensor).shape()?;
    for ((&written, &wanted), &extent) in write.indices.iter().zip(indices).zip(shape) {
        // Dividing digit by digit lets the quotients cancel in an offset, even for symbolic extents.
        let (mut rest, mut weight, mut upper) = (written, Expr::ONE, wanted);
        while rest != Expr::ZERO {
            let position = producer.loops.iter().position(|it| it.step_in(rest) == Some(weight))?;
            let digit = producer.loops[position];
            rest = rest - digit.index() * weight;
            let index = if rest == Expr::ZERO { upper } else { upper.modulo(digit.extent) };
            if point[position].replace(index).is_some() {
                return None;
            }
            weight = weight * digit.extent;
            upper = upper.floor_div(digit.extent);
        }
        if weight != extent {
            return None;
        }
    }
    point.into_iter().collect()
}
