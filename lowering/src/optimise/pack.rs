//! `--pack-operands`: storing an operand in the order in which a scheduled nest reads it.
//!
//! A matrix product reads a few vectors from each row of its right operand. Those lie a whole row
//! apart, so they waste cache lines and defeat the prefetcher. Packing gives each tile of the vector
//! loop a *panel*, which the reduction reads from start to end. With tiles of 32 columns:
//!
//! ```text
//! %w : tensor<100x70>      reduce add (%k < 100) { %x[%i, %k] * %w[%k, %j] }
//!
//! %w : tensor<3x100x32>    reduce add (%k < 100) { %x[%i, %k] * %w[%j floordiv 32, %k, %j mod 32] }
//! ```
//!
//! Only the read's indices and its tensor change, so the nest is right under any schedule; it is
//! fast under the one that it was packed for. The last panel is padded to a whole tile.
//!
//! A constant is packed now, once for all nests that read it alike. Any other operand gets a nest
//! that packs it at run time, if [`is_worth_packing`] finds that it is used often enough.

mod tables;
mod worth;

use rt_dialects::tloop::{self, Constant, Nest, Reduce, Strips};
use rt_ir::{Attribute, Builder, Expr, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};
use rt_runtime::{Blob, Tensor};
use rustc_hash::FxHashMap;

use self::tables::Tables;
use self::worth::crowds_the_cache;
pub use self::worth::is_worth_packing;
use crate::nests::{Access, Body, Copier, Loop, NestView, nest, nests_in};
use crate::schedules::NodeSettings;

pub const PASS: PassInfo = PassInfo {
    name: "pack-operands",
    doc: "Stores operands in the order in which a scheduled nest reads them.\n\n\
          An operand becomes a list of panels, one for each tile of the vector loop, and each panel \
          is read from start to end. Weights are packed now. Any other operand that would have to \
          be gathered again and again, or whose rows would evict each other from the cache, gets a \
          nest that packs it when the model runs. A large table that is also a product's weights, as tied embeddings are, is looked up in its panels.",
    options: &[],
    create: |_| Ok(Box::new(PackOperands)),
};

/// At most how many times the weights that have been packed are freed along the way.
const SWEEPS: usize = 32;

struct PackOperands;

impl Pass for PackOperands {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        let mut packed_weights = FxHashMap::default();
        let nests = nests_in(module, root);
        let mut tables = Tables::find(module, &nests)?;
        let (batch, mut freed_at) = (nests.len() / SWEEPS + 1, 0);
        for op in nests {
            let Some(view) = NestView::of_unordered(module, op) else { continue };
            for read in &view.reads {
                if let Some(panels) = Panels::plan(module, &view, read) {
                    panels.apply(module, &view, read, &mut packed_weights, &mut tables)?;
                }
            }
            // Freeing the originals takes a walk of the module, so it is done in batches.
            if packed_weights.len() >= freed_at + batch {
                module.drop_unused_weights();
                freed_at = packed_weights.len();
            }
        }
        module.drop_unused_weights();
        Ok(())
    }
}

/// The axes of a packed operand: `outer`, the panel, `inner`, and the place in the vector tile.
struct Panels {
    outer: Vec<Loop>,
    vector: Loop,
    width: i64,
    inner: Vec<Loop>,
    /// How many steps of the last inner loop lie together in each lane, as a dot product needs.
    group: i64,
}

/// What decides the contents of packed weights: the source, the offset of its first element, the
/// extent and stride of each loop, and the panels' place, width and group.
type WeightKey = (Attribute, i64, Vec<(i64, i64)>, usize, i64, i64);

impl Panels {
    fn plan(module: &Module, view: &NestView, read: &Access) -> Option<Panels> {
        let schedule = module.view::<Nest>(view.op)?.schedule?;
        let position = schedule.vector? as usize;
        let vector = view.loops[position];
        if module.ty(read.tensor).shape().is_some_and(|shape| shape.contains(&Expr::ZERO)) {
            return None;
        }
        let in_order = |order: &[i64], loops: &[Loop]| -> Vec<Loop> {
            let ordered = order.iter().map(|&position| loops[position as usize]);
            ordered.filter(|each| *each != vector && read.depends_on(each)).collect()
        };
        let (mut inner, mut group) = (Vec::new(), 1);
        for reduction in &view.reductions {
            let schedule = module.view::<Reduce>(reduction.op)?.schedule;
            let schedule =
                schedule.unwrap_or_else(|| tloop::Schedule::serial(reduction.loops.len()));
            inner.extend(in_order(&schedule.order, &reduction.loops));
            let last = schedule.order.last().map(|&it| it as usize).filter(|_| schedule.dot);
            let dot = last.map(|it| (reduction.loops[it], schedule.tile[it]));
            let dot = dot.filter(|(each, tile)| {
                inner.last() == Some(each) && each.extent.modulo(*tile) == Expr::ZERO
            });
            group = dot.map_or(1, |(_, tile)| tile);
        }
        // A dot product cannot read an operand that is not packed.
        let is_refused = NodeSettings::of(module, view.op).pack == Some(false);
        let is_needed = group > 1
            && !is_refused
            && read.depends_on(&vector)
            && !read.is_constant(module)
            && view.is_always_in_range(module, read);
        let width = schedule.tile[position];
        let gains = is_worth_packing(module, view, read, &vector)
            || crowds_the_cache(module, view, read, &vector, width);
        if !is_needed && !gains {
            return None;
        }
        let outer = in_order(&schedule.order, &view.loops);
        Some(Panels { outer, vector, width, inner, group })
    }

    fn loops(&self) -> impl Iterator<Item = &Loop> {
        self.outer.iter().chain([&self.vector]).chain(&self.inner)
    }

    /// The packed index of the point at which [`Panels::loops`] have `indices`.
    fn packed_index(&self, indices: &[Expr]) -> Vec<Expr> {
        let mut packed = indices.to_vec();
        let along = indices[self.outer.len()];
        packed[self.outer.len()] = along.floor_div(self.width);
        let mut place = along.modulo(self.width);
        if let Some(step) = packed.last_mut().filter(|_| self.group > 1) {
            place = place * self.group + step.modulo(self.group);
            *step = step.floor_div(self.group);
        }
        packed.push(place);
        packed
    }

    fn shape(&self) -> Vec<Expr> {
        let mut shape: Vec<_> = self.loops().map(|each| each.extent).collect();
        shape[self.outer.len()] = self.vector.extent.ceil_div(self.width);
        if let Some(steps) = shape.last_mut() {
            *steps = steps.floor_div(self.group);
        }
        shape.push((self.width * self.group).into());
        shape
    }

    fn apply(
        &self,
        module: &mut Module,
        view: &NestView,
        read: &Access,
        packed_weights: &mut FxHashMap<WeightKey, Attribute>,
        tables: &mut Tables,
    ) -> Result<()> {
        let packed = match module.producer::<Constant>(read.tensor) {
            Some(Constant { value }) => {
                let (original, value) =
                    (value, self.pack_weights(module, value, read, packed_weights)?);
                tables.share(module, self, read, original, value)?;
                // Strips hold only nests.
                let strips = module.parent_op(view.op).filter(|&op| module.is::<Strips>(op));
                Builder::before(module, strips.unwrap_or(view.op)).value(Constant { value })
            }
            None => self.pack_at_run_time(&mut Builder::before(module, view.op), read),
        };
        module.set_value_name(packed, module.value_name(read.tensor));
        let indices = self.packed_index(&self.loops().map(Loop::index).collect::<Vec<_>>());
        let element =
            Body::new(Builder::before(module, read.op), view.ranges.clone()).read(packed, &indices);
        module.replace(read.op, &[element]);
        if let Some(unused) =
            module.defining_op(read.tensor).filter(|_| !module.is_used(read.tensor))
        {
            module.erase(unused);
        }
        Ok(())
    }

    fn pack_at_run_time(&self, builder: &mut Builder, read: &Access) -> Value {
        let ty = Type::tensor(self.shape(), builder.module.ty(read.tensor).element());
        let extents: Vec<_> = self.loops().map(|each| each.extent).collect();
        let op = nest(builder, &extents, &[ty.into()], |body, indices, outputs| {
            let mut copier = Copier::default();
            copier.map_indices(self.loops().map(|each| each.variable), indices);
            let source: Vec<_> = read.indices.iter().map(|&index| copier.expr(index)).collect();
            let element = body.read(read.tensor, &source);
            body.write(element, outputs[0], &self.packed_index(indices));
        });
        builder.module.result(op)
    }

    fn pack_weights(
        &self,
        module: &mut Module,
        weights: Attribute,
        read: &Access,
        packed_weights: &mut FxHashMap<WeightKey, Attribute>,
    ) -> Result<Attribute> {
        let constant =
            |expr: Option<Expr>| expr.and_then(Expr::as_constant).expect("it is regular");
        let axes =
            self.loops().map(|each| (constant(Some(each.extent)), constant(read.stride(each))));
        let start = read.offset().constant_term();
        let key = (weights, start, axes.collect(), self.outer.len(), self.width, self.group);
        if let Some(&packed) = packed_weights.get(&key) {
            return Ok(packed);
        }
        let source = module.tensor(weights)?;
        let shape: Vec<_> =
            self.shape().into_iter().map(|extent| constant(Some(extent)) as usize).collect();
        let size = source.dtype().size();
        let (row, rest) = shape.split_last().expect("it has an axis for the vectors");
        let (bytes, layout) = (source.data().clone(), key.clone());
        let fill = move |first, panels: &mut [u8]| match size {
            1 => fill_panels::<1>(panels, first, &bytes, &layout),
            2 => fill_panels::<2>(panels, first, &bytes, &layout),
            4 => fill_panels::<4>(panels, first, &bytes, &layout),
            _ => fill_panels::<8>(panels, first, &bytes, &layout),
        };
        let data = Blob::of_rows_later(rest.iter().product(), row * size, fill);
        let tensor =
            Tensor::new(source.dtype(), shape, data).expect("the data was sized by the shape");
        let packed = module.tensor_attribute("packed", &tensor);
        packed_weights.insert(key, packed);
        Ok(packed)
    }
}

/// Copies elements of `SIZE` bytes from `source` into `panels`, which start at row `first`. The
/// last panel's rest stays zero.
fn fill_panels<const SIZE: usize>(panels: &mut [u8], first: usize, source: &[u8], key: &WeightKey) {
    let &(_, start, ref axes, vector_axis, width, group) = key;
    let (source, _) = source.as_chunks::<SIZE>();
    let ((vector_extent, vector_stride), last) = (axes[vector_axis], axes.len() - 1);
    let step = |axis| match axis {
        _ if axis == vector_axis => width,
        _ if axis == last => group,
        _ => 1,
    };
    // Only a point that the nest's conditions exclude can lie outside.
    let element = |offset: i64| source.get(offset as usize).copied().unwrap_or([0; SIZE]);
    let (mut point, mut rest) = (vec![0; axes.len()], first as i64);
    for axis in (0..axes.len()).rev() {
        let steps = ((axes[axis].0 + step(axis) - 1) / step(axis)).max(1);
        (point[axis], rest) = (rest % steps * step(axis), rest / steps);
    }
    for row in panels.as_chunks_mut::<SIZE>().0.chunks_exact_mut((width * group) as usize) {
        let first =
            start + point.iter().zip(axes).map(|(index, (_, stride))| index * stride).sum::<i64>();
        let row = &mut row[..(width.min(vector_extent - point[vector_axis]) * group) as usize];
        match source.get(first as usize..).and_then(|rest| rest.get(..row.len())) {
            Some(contiguous) if (vector_stride, group) == (1, 1) => row.copy_from_slice(contiguous),
            _ if group > 1 && axes[last].1 == 1 && SIZE * group as usize == 4 => {
                let bytes = source.as_flattened();
                for (lane, word) in (0..).zip(row.as_flattened_mut().as_chunks_mut::<4>().0) {
                    let start = ((first + lane * vector_stride) as usize).saturating_mul(SIZE);
                    match bytes.get(start..).and_then(<[u8]>::first_chunk) {
                        Some(whole) => *word = *whole,
                        None => {
                            let members = (0..).zip(word.as_chunks_mut::<SIZE>().0);
                            members.for_each(|(at, it)| {
                                *it = element(first + lane * vector_stride + at)
                            });
                        }
                    }
                }
            }
            _ => {
                for member in 0..group {
                    let first = first + member * axes[last].1;
                    let places = row[member as usize..].iter_mut().step_by(group as usize);
                    for (lane, place) in (0..).zip(places) {
                        *place = element(first + lane * vector_stride);
                    }
                }
            }
        }
        for axis in (0..axes.len()).rev() {
            point[axis] += step(axis);
            if point[axis] < axes[axis].0 {
                break;
            }
            point[axis] = 0;
        }
    }
}
