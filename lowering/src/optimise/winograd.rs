//! Winograd's method for 3x3 convolutions, which trades multiplications for additions.
//!
//! ```text
//! patches[a, b, tile, input]  = Bᵀ (the n x n patch of a tile) B          at run time
//! filters[input, a, b, output] = G (a 3 x 3 filter) Gᵀ                    now
//! products[a, b, tile, output] = sum over inputs of patches * filters     n² matrix products
//! m x m results of a tile      = Aᵀ products A, then the nest's own end   where n = m + 2
//! ```
//!
//! The method is only as accurate as the direct sum on some data, so each tile is judged as it
//! runs: see [`accuracy`]. A tile that fails gets its m² direct sums, which overwrite the first m²
//! of its products, and the last nest passes those on unchanged.

mod accuracy;
mod layout;
mod pattern;
mod tiles;
mod transforms;
mod weights;

use rt_dialects::arith;
use rt_dialects::tloop::{self, Bound, Constant, Count, Nest, ReduceKind, Schedule, Strips};
use rt_ir::{Builder, Diagnostic, Expr, FloatKind, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};

use self::accuracy::{ChannelFactors, PatchSizes, Verdicts};
pub use self::pattern::Convolution;
use self::tiles::Tiles;
use self::transforms::Transforms;
use self::weights::Weights;
use super::strips::STRIP;
use crate::nests::{Body, Copier, NestView, Output, Verbatim, compute, nest, nests_in};
use crate::unsupported;

pub const PASS: PassInfo = PassInfo {
    name: "winograd",
    doc: "Computes each 3x3 convolution whose schedule asks for it by Winograd's method.\n\n\
          With `winograd = 4`, a tile of 4x4 results takes 36 multiplications for each pair of \
          channels instead of 144; with `winograd = 2`, 2x2 results take 16 instead of 36. The \
          weights grow by the same 36/9 or 16/9. A tile whose input would make the method \
          inaccurate, such as one with an infinity, an outlier or a window of zeros, is detected as it \
          runs and summed directly. A convolution with many weights of zero, or an infinite one, is left as it is. \
          With `strip`, the steps become a `tloop.strips`.",
    options: &[],
    create: |_| Ok(Box::new(Winograd)),
};

struct Winograd;

impl Pass for Winograd {
    fn run(&self, cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in nests_in(module, root) {
            let schedule = module.view::<Nest>(op).and_then(|nest| nest.schedule);
            let Some(Schedule { winograd: Some(tile), strip, .. }) = schedule else { continue };
            let is_in_strips = module.parent_op(op).is_some_and(|it| module.is::<Strips>(it));
            let why = "`winograd` needs a 3x3 convolution of stride 1 with constant f32 weights";
            let refusal = unsupported(module, op, why);
            let view = NestView::of(module, op).expect("it is a nest");
            if is_in_strips {
                return Err(refusal);
            }
            let Some(convolution) = Convolution::recognise(module, &view) else {
                return Err(refusal);
            };
            let weights = Weights::of(module, &convolution)?;
            let factors = match ChannelFactors::of(&weights) {
                Ok(factors) => factors,
                Err(reason) => {
                    let message = format!("the convolution is summed directly: {reason}");
                    let remark = Diagnostic::missed(PASS.name, message);
                    cx.emit(remark.with_label(module.location(op), "not by Winograd's method"));
                    continue;
                }
            };

            let sums = layout::channels_last(module, op);
            let Some(view) = sums.and_then(|op| NestView::of(module, op)) else {
                return Err(refusal);
            };
            let convolution = Convolution::recognise(module, &view).ok_or(refusal)?;
            let strip = strip.filter(|_| view.output_arguments.len() == 1);
            let tiles = Tiles::new(&convolution, tile, strip);
            Rewrite { view: &view, convolution, transforms: Transforms::new(tile), tiles }
                .apply(module, weights, &factors);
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

/// The tensors that are computed from the weights when compiling.
#[derive(Clone, Copy)]
struct Constants {
    filters: Value,
    factors: Value,
}

impl Rewrite<'_> {
    fn apply(&self, module: &mut Module, weights: Weights, factors: &ChannelFactors) {
        let op = self.view.op;
        let filters = module.tensor_attribute("winograd", &self.transforms.filters(weights));
        let factors = module.tensor_attribute("winograd_factors", &factors.to_tensor());
        let outputs = self.view.outputs(module);
        let mut builder = Builder::before(module, op);
        let constants = Constants {
            filters: builder.value(Constant { value: filters }),
            factors: builder.value(Constant { value: factors }),
        };
        let new = match self.tiles.strips() {
            None => self.steps(&mut builder, constants, &outputs),
            Some(count) => {
                let Output { ty, init } = outputs[0];
                let (body, block) = builder.module.create_body(&[ty]);
                let so_far = Output { ty, init: Some(builder.module.arguments(block)[0]) };
                let mut inner = builder.inside(block);
                let last = self.steps(&mut inner, constants, &[so_far]);
                inner.build_typed(tloop::Yield { values: vec![inner.module.result(last)] }, &[]);
                let strips = Strips { init, count: Count(count), symbol: STRIP.into(), body };
                builder.build_typed(strips, &[ty])
            }
        };
        module.replace(op, &module.results(new).collect::<Vec<_>>());
    }

    /// Builds the nests, and gives the last.
    fn steps(&self, builder: &mut Builder, constants: Constants, outputs: &[Output]) -> Op {
        let (patches, evidence) = self.transform_patches(builder, constants.factors);
        let verdicts = Verdicts::new(builder, evidence);
        let products = self.multiply(builder, patches, constants.filters);
        let mended = self.sum_directly(builder, products, verdicts);

        let module = &mut *builder.module;
        let stem = module.results(self.view.op).find_map(|it| module.value_name(it));
        let names = [
            (constants.filters, "filters"),
            (constants.factors, "factors"),
            (patches, "patches"),
            (evidence, "evidence"),
            (verdicts.sums, "verdicts"),
            (products, "products"),
            (mended, "mended"),
        ];
        for (value, name) in names {
            let name = stem.map_or(name.to_owned(), |stem| format!("{stem}_{name}"));
            module.set_value_name(value, Some(name.as_str().into()));
        }
        self.transform_results(builder, mended, verdicts, outputs)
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

    /// The element of the products that holds the direct sum for the result at `offset` in `tile`.
    fn direct_index(&self, offset: [Expr; 2], tile: &[Expr], channel: Expr) -> [Expr; 3] {
        [offset[0] * self.tiles.side + offset[1], self.tiles.number(tile), channel]
    }

    /// Maps the convolution's loops to `offset` within `tile`. Gives the conditions under which
    /// that is among the results, or at most `margin` past them.
    fn place(
        &self,
        copier: &mut Copier,
        tile: &[Expr],
        offset: [Expr; 2],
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
            let furthest = offset.as_constant().unwrap_or(self.tiles.side - 1);
            if furthest >= whole + margin {
                bounds.push(Bound { index, extent: extent + margin });
            }
        }
        bounds
    }

    /// Gives the transformed patches, and the evidence on each: see [`accuracy`].
    fn transform_patches(&self, builder: &mut Builder, factors: Value) -> (Value, Value) {
        let Convolution { input, inputs, axes, block, .. } = self.convolution;
        let extents = [self.tiles.extents(), vec![inputs.extent]].concat();
        let float = Type::float(FloatKind::F32);
        let tile_count = self.tiles.extents().into_iter().product();
        let evidence = Type::tensor([tile_count, 2.into(), inputs.extent], float);
        let outputs = [self.transformed_type(inputs.extent).into(), evidence.into()];
        let op = nest(builder, &extents, &outputs, |body, index, outputs| {
            let (&channel, tile) = index.split_last().expect("there is a loop over channels");
            let mut copier = Copier::default();
            copier.map_indices([inputs.variable], &[channel]);
            copier.map_indices(axes.map(|axis| axis.tap.variable), &[Expr::ZERO; 2]);
            let zero = body.value(arith::Constant::float(0.0, float));
            let mut sizes = PatchSizes::new(self.tiles.side);
            self.transforms.patch(
                body,
                |body, offset| {
                    let mut bounds = self.place(&mut copier, tile, offset.map(Expr::from), 2);
                    bounds.extend(copier.bounds(body.module, block));
                    let source: Vec<_> = input.indices.iter().map(|&it| copier.expr(it)).collect();
                    let read = |body: &mut Body| vec![body.read(input.tensor, &source)];
                    let element = body.guard(&bounds, &[zero], read)[0];
                    sizes.add(body, offset, element);
                    element
                },
                |body, place, value| {
                    body.write(value, outputs[0], &self.transformed_index(place, tile, channel));
                },
            );
            let exists =
                |offset: [i64; 2]| self.place(&mut copier, tile, offset.map(Expr::from), 0);
            for (kind, value) in (0..).zip(sizes.evidence(body, factors, channel, exists)) {
                body.write(value, outputs[1], &[self.tiles.number(tile), kind.into(), channel]);
            }
        });
        let results: Vec<_> = builder.module.results(op).collect();
        (results[0], results[1])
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

    /// `products`, with the direct sums of each tile that is not accurate in its first places.
    fn sum_directly(&self, builder: &mut Builder, products: Value, verdicts: Verdicts) -> Value {
        let Convolution { inputs, outputs: channels, axes, block, .. } = self.convolution;
        let side = Expr::from(self.tiles.side);
        let extents = [self.tiles.extents(), vec![side, side, channels.extent]].concat();
        let output = Output { ty: builder.module.ty(products), init: Some(products) };
        let op = nest(builder, &extents, &[output], |body, index, outputs| {
            let Some((tile, &[row, column, channel])) = index.split_last_chunk() else {
                unreachable!("there are loops over a tile's rows, columns and channels")
            };
            let mut copier = Copier::default();
            copier.map_indices([channels.variable], &[channel]);
            let exists = self.place(&mut copier, tile, [row, column], 0);

            let is_accurate = verdicts.is_accurate(body, self.tiles.number(tile));
            let is_inaccurate = body.is_false(is_accurate);
            body.guard(&[is_inaccurate], &[], |body| {
                let loops = [axes[0].tap, axes[1].tap, inputs];
                let sum =
                    body.reduce(ReduceKind::Add, &loops.map(|it| it.extent), |body, index| {
                        copier.map_indices(loops.map(|it| it.variable), index);
                        let bounds = [exists, copier.bounds(body.module, block)].concat();
                        body.require(&bounds);
                        copier.copy(body, block, &mut Verbatim)[0]
                    });
                body.write(sum, outputs[0], &self.direct_index([row, column], tile, channel));
                Vec::new()
            });
        });
        builder.module.result(op)
    }

    /// The nest again, but over tiles, and with the transform in the reduction's place.
    fn transform_results(
        &self,
        builder: &mut Builder,
        products: Value,
        verdicts: Verdicts,
        outputs: &[Output],
    ) -> Op {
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
            let is_accurate = verdicts.is_accurate(body, self.tiles.number(tile));
            self.transforms.results(
                body,
                |body, place| body.read(products, &self.transformed_index(place, tile, channel)),
                |body, offset, transformed| {
                    let offset = offset.map(Expr::from);
                    let direct = body.read(products, &self.direct_index(offset, tile, channel));
                    let value = body.value(arith::Select::new(is_accurate, transformed, direct));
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
