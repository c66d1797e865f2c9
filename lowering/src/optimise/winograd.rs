//! `--winograd`.
//!
//! ```text
//! patches[a, b, tile, input]  = Bᵀ (the n x n patch of a tile) B          at run time
//! filters[input, a, b, output] = G (a 3 x 3 filter) Gᵀ                    now
//! products[a, b, tile, output] = sum over inputs of patches * filters     n² matrix products
//! m x m results of a tile      = Aᵀ products A, then the nest's own end   where n = m + 2
//! ```

mod layout;
mod pattern;
mod tiles;
mod transforms;

use rt_dialects::arith;
use rt_dialects::tloop::{self, Bound, Constant, Count, Nest, ReduceKind, Schedule, Strips};
use rt_ir::{Builder, Expr, FloatKind, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};

pub use self::pattern::Convolution;
use self::tiles::Tiles;
use self::transforms::Transforms;
use super::strips::STRIP;
use crate::nests::{Copier, NestView, Output, Verbatim, compute, nest, nests_in};
use crate::unsupported;

pub const PASS: PassInfo = PassInfo {
    name: "winograd",
    doc: "Computes each 3x3 convolution whose schedule asks for it by Winograd's method.\n\n\
          With `winograd = 4`, a tile of 4x4 results takes 36 multiplications for each pair of \
          channels instead of 144; with `winograd = 2`, 2x2 results take 16 instead of 36. The \
          weights grow by the same 36/9 or 16/9. Results round differently, and an infinite input \
          can turn its whole tile into NaN. With `strip`, the three steps become a `tloop.strips`.",
    options: &[],
    create: |_| Ok(Box::new(Winograd)),
};

struct Winograd;

impl Pass for Winograd {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in nests_in(module, root) {
            let schedule = module.view::<Nest>(op).and_then(|nest| nest.schedule);
            let Some(Schedule { winograd: Some(tile), strip, .. }) = schedule else { continue };
            let is_in_strips = module.parent_op(op).is_some_and(|it| module.is::<Strips>(it));
            let why = "`winograd` needs a 3x3 convolution of stride 1 with constant f32 weights";
            let refusal = unsupported(module, op, why);
            let sums = (!is_in_strips).then(|| layout::channels_last(module, op)).flatten();
            let Some(view) = sums.and_then(|op| NestView::of(module, op)) else {
                return Err(refusal);
            };
            let convolution = Convolution::recognise(module, &view).ok_or(refusal)?;
            let strip = strip.filter(|_| view.output_arguments.len() == 1);
            let tiles = Tiles::new(&convolution, tile, strip);
            Rewrite { view: &view, convolution, transforms: Transforms::new(tile), tiles }
                .apply(module)?;
        }
        module.drop_unused_weights();
        Ok(())
    }
}

struct Rewrite<'v> {
    view: &'v NestView,
    convolution: Convolution<'v>,
    transforms: Transforms,
    tiles: Tiles,
}

impl Rewrite<'_> {
    fn apply(&self, module: &mut Module) -> Result<()> {
        let (op, weights) = (self.view.op, self.convolution.weights.tensor);
        let filters = self.transforms.filters(module, &self.convolution)?;
        let value = module.tensor_attribute("winograd", &filters);
        let outputs = self.view.outputs(module);
        let mut builder = Builder::before(module, op);
        let filters = builder.value(Constant { value });
        let new = match self.tiles.strips() {
            None => self.steps(&mut builder, filters, &outputs),
            Some(count) => {
                let Output { ty, init } = outputs[0];
                let (body, block) = builder.module.create_body(&[ty]);
                let so_far = Output { ty, init: Some(builder.module.arguments(block)[0]) };
                let mut inner = builder.inside(block);
                let last = self.steps(&mut inner, filters, &[so_far]);
                inner.build_typed(tloop::Yield { values: vec![inner.module.result(last)] }, &[]);
                let strips = Strips { init, count: Count(count), symbol: STRIP.into(), body };
                builder.build_typed(strips, &[ty])
            }
        };
        module.replace(op, &module.results(new).collect::<Vec<_>>());
        if let Some(unused) = module.defining_op(weights).filter(|_| !module.is_used(weights)) {
            module.erase(unused);
        }
        Ok(())
    }

    /// Builds the three nests, and gives the last.
    fn steps(&self, builder: &mut Builder, filters: Value, outputs: &[Output]) -> Op {
        let patches = self.transform_patches(builder);
        let products = self.multiply(builder, patches, filters);
        let module = &mut *builder.module;
        let stem = module.results(self.view.op).find_map(|it| module.value_name(it));
        for (value, name) in [(filters, "filters"), (patches, "patches"), (products, "products")] {
            let name = stem.map_or(name.to_owned(), |stem| format!("{stem}_{name}"));
            module.set_value_name(value, Some(name.as_str().into()));
        }
        self.transform_results(builder, products, outputs)
    }

    /// The type that holds `channels` for each place in each tile's patch.
    fn transformed_type(&self, channels: Expr) -> Type {
        let (places, tiles) = ((self.tiles.side + 2).pow(2), self.tiles.extents());
        let shape = [places.into(), tiles.into_iter().product(), channels];
        Type::tensor(shape, Type::float(FloatKind::F32))
    }

    /// The element of such a tensor for a `place` in the patch of `tile`.
    fn transformed_index(&self, place: [i64; 2], tile: &[Expr], channel: Expr) -> [Expr; 3] {
        let place = place[0] * (self.tiles.side + 2) + place[1];
        [place.into(), self.tiles.number(tile), channel]
    }

    /// Maps the convolution's loops to `offset` within `tile`. Gives the conditions under which
    /// that is among the results, or at most `margin` past them.
    fn place(
        &self,
        copier: &mut Copier,
        tile: &[Expr],
        offset: [i64; 2],
        margin: i64,
    ) -> Vec<Bound> {
        let Convolution { images, axes, .. } = &self.convolution;
        let (coordinates, mut bounds) = self.tiles.locate(tile);
        let (image, corner) = coordinates.split_at(images.len());
        copier.map_indices(images.iter().map(|each| each.variable), image);
        for ((axis, &corner), offset) in axes.iter().zip(corner).zip(offset) {
            let (index, extent) = (corner * self.tiles.side + offset, axis.position.extent);
            copier.map_indices([axis.position.variable], &[index]);
            // Only the last tile can hang over, and only by what it lacks.
            let whole = extent.as_constant().map_or(1, |it| (it - 1) % self.tiles.side + 1);
            if offset >= whole + margin {
                bounds.push(Bound { index, extent: extent + margin });
            }
        }
        bounds
    }

    fn transform_patches(&self, builder: &mut Builder) -> Value {
        let Convolution { input, inputs, axes, block, .. } = self.convolution;
        let extents = [self.tiles.extents(), vec![inputs.extent]].concat();
        let output = self.transformed_type(inputs.extent).into();
        let op = nest(builder, &extents, &[output], |body, index, outputs| {
            let (&channel, tile) = index.split_last().expect("there is a loop over channels");
            let mut copier = Copier::default();
            copier.map_indices([inputs.variable], &[channel]);
            copier.map_indices(axes.map(|axis| axis.tap.variable), &[Expr::ZERO; 2]);
            let zero = body.value(arith::Constant::float(0.0, Type::float(FloatKind::F32)));
            self.transforms.patch(
                body,
                |body, offset| {
                    let mut bounds = self.place(&mut copier, tile, offset, 2);
                    bounds.extend(copier.bounds(body.module, block));
                    let source: Vec<_> = input.indices.iter().map(|&it| copier.expr(it)).collect();
                    body.guard(&bounds, &[zero], |body| vec![body.read(input.tensor, &source)])[0]
                },
                |body, place, value| {
                    body.write(value, outputs[0], &self.transformed_index(place, tile, channel));
                },
            );
        });
        builder.module.result(op)
    }

    fn multiply(&self, builder: &mut Builder, patches: Value, filters: Value) -> Value {
        compute(builder, self.transformed_type(self.convolution.outputs.extent), |body, index| {
            body.reduce(ReduceKind::Add, &[self.convolution.inputs.extent], |body, channel| {
                let patch = body.read(patches, &[index[0], index[1], channel[0]]);
                let filter = body.read(filters, &[channel[0], index[0], index[2]]);
                body.value(arith::MulF::new(patch, filter))
            })
        })
    }

    /// The nest again, but over tiles, and with the transform in the reduction's place.
    fn transform_results(&self, builder: &mut Builder, products: Value, outputs: &[Output]) -> Op {
        let Convolution { outputs: channels, reduction, .. } = self.convolution;
        let extents = [self.tiles.extents(), vec![channels.extent]].concat();
        let epilogue: Vec<_> =
            builder.module.ops(self.view.block).filter(|&op| op != reduction).collect();
        let sum = builder.module.result(reduction);
        nest(builder, &extents, outputs, |body, index, outputs| {
            let (&channel, tile) = index.split_last().expect("there is a loop over channels");
            let mut copier = Copier::default();
            copier.map_values(&self.view.output_arguments, outputs);
            copier.map_indices([channels.variable], &[channel]);
            self.transforms.results(
                body,
                |body, place| body.read(products, &self.transformed_index(place, tile, channel)),
                |body, offset, value| {
                    let bounds = self.place(&mut copier, tile, offset, 0);
                    copier.map_values(&[sum], &[value]);
                    body.guard(&bounds, &[], |body| {
                        epilogue.iter().for_each(|&op| copier.copy_op(body, op, &mut Verbatim));
                        Vec::new()
                    });
                },
            );
        })
    }
}
