//! Computing a consumer where its input is written.

use rt_ir::{Builder, Expr, Module, Op, Value};

use super::{
    HAS_OTHER_USERS, Obstacle, TOO_LARGE, body_size, is_only_read_by, is_permutation, require,
    require_beside, require_permission, retire, room, sole_producer,
};
use crate::nests::{Access, Body, Copier, Hooks, NestView, nest};

/// Makes the nest `op` the end of a nest whose result it reads element by element, if there is one.
pub fn sink_into_producer(module: &mut Module, op: Op) {
    let Some(consumer) = NestView::of_unordered(module, op).filter(|it| it.is_pointwise()) else {
        return;
    };
    let host = |read| Some((read, producer_to_join(module, &consumer, read).ok()?));
    // The latest producer leaves the others' results alive for the shortest time.
    let hosts = consumer.reads.iter().filter_map(host).collect::<Vec<_>>();
    let mut earlier_ops = std::iter::successors(Some(op), |&op| module.previous_op(op));
    let latest = match &hosts[..] {
        [] => None,
        [only] => Some(only),
        _ => earlier_ops.find_map(|op| hosts.iter().find(|(_, host)| host.op == op)),
    };
    if let Some((read, producer)) = latest {
        join(module, producer, &consumer, read);
    }
}

/// The nest behind `read`, if `consumer` can become its end.
pub fn producer_to_join(
    module: &Module,
    consumer: &NestView,
    read: &Access,
) -> Result<NestView, Obstacle> {
    let is_same = |other: &Access| other.tensor != read.tensor || other.indices == read.indices;
    let is_paired =
        consumer.reads.iter().all(is_same) && is_permutation(module, read, &consumer.loops);
    require(is_paired, "the second does not read each element exactly once")?;
    require(is_only_read_by(module, read.tensor, consumer), HAS_OTHER_USERS)?;
    let producer = sole_producer(module, read.tensor)?;
    require_permission(module, producer.op, consumer.op)?;
    require_beside(module, &producer, consumer.op)?;
    let is_output = |access: &&Access| access.tensor == producer.output_arguments[0];
    require(
        !producer.reads.iter().any(|read| is_output(&read)),
        "the first reads its result back",
    )?;
    let writes = || producer.writes.iter().filter(is_output);
    let size = body_size(&producer) + body_size(consumer) * writes().count();
    require(size <= room(&producer), TOO_LARGE)?;
    for write in writes() {
        require(
            copier_at(consumer, read, &write.indices).keeps_indices_short(consumer),
            TOO_LARGE,
        )?;
    }
    Ok(producer)
}

/// A copier for the point of `consumer` at which `read` takes the element at `indices`.
fn copier_at(consumer: &NestView, read: &Access, indices: &[Expr]) -> Copier {
    let mut copier = Copier::default();
    for each in &consumer.loops {
        let axis = read.indices.iter().position(|&index| index == each.index());
        copier.map_indices([each.variable], &[indices[axis.expect("each loop is an axis")]]);
    }
    copier
}

/// Replaces both nests with the merged one, and gives that.
pub fn join(module: &mut Module, producer: &NestView, consumer: &NestView, read: &Access) -> Op {
    let outputs = consumer.outputs(module);
    let location = module.location(producer.op).fuse(module.location(consumer.op));
    let mut builder = Builder { location, ..Builder::before(module, consumer.op) };
    let fused = nest(&mut builder, &producer.extents(), &outputs, |body, indices, outputs| {
        let mut copier = Copier::default();
        copier.map_indices(producer.variables(), indices);
        copier.copy(body, producer.block, &mut Epilogue { consumer, read, outputs });
    });
    module.replace(consumer.op, &module.results(fused).collect::<Vec<_>>());
    retire(module, producer.op, fused);
    fused
}

/// Replaces each of the producer's writes with the consumer's body.
struct Epilogue<'a> {
    consumer: &'a NestView,
    read: &'a Access,
    outputs: &'a [Value],
}

impl Hooks for Epilogue<'_> {
    fn write(&mut self, body: &mut Body, value: Value, _output: Value, indices: &[Expr]) {
        let mut copier = copier_at(self.consumer, self.read, indices);
        copier.map_values(&self.consumer.output_arguments, self.outputs);
        copier.copy(body, self.consumer.block, &mut Forward { tensor: self.read.tensor, value });
    }
}

/// Answers reads of `tensor` with the element that was about to be written to it.
struct Forward {
    tensor: Value,
    value: Value,
}

impl Hooks for Forward {
    fn read(&mut self, body: &mut Body, tensor: Value, indices: &[Expr]) -> Value {
        if tensor == self.tensor { self.value } else { body.read(tensor, indices) }
    }
}
