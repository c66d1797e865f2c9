//! `--winograd`.
//!
//! ```text
//! patches[a, b, tile, input]  = Bᵀ (the n x n patch of a tile) B          at run time
//! filters[a, b, input, output] = G (a 3 x 3 filter) Gᵀ                    now
//! products[a, b, tile, output] = sum over inputs of patches * filters     n² matrix products
//! m x m results of a tile      = Aᵀ products A, then the nest's own end   where n = m + 2
//! ```

mod pattern;
mod transforms;

use rt_dialects::arith;
use rt_dialects::tloop::{Bound, Constant, Nest, ReduceKind};
use rt_ir::{Builder, Expr, FloatKind, Module, Op, Result, Type, Value};
use rt_passes::{Pass, PassContext, PassInfo};

pub use self::pattern::Convolution;
use self::transforms::Transforms;
use crate::nests::{Copier, NestView, Verbatim, compute, flat_offset, nest, nests_in, rebuild};
use crate::unsupported;

pub const PASS: PassInfo = PassInfo {
    name: "winograd",
    doc: "Computes each 3x3 convolution whose schedule asks for it by Winograd's method.\n\n\
          With `winograd = 4`, a tile of 4x4 results takes 36 multiplications for each pair of \
          channels instead of 144; with `winograd = 2`, 2x2 results take 16 instead of 36. The \
          weights grow by the same 36/9 or 16/9. Results round differently, and an infinite input \
          can turn its whole tile into NaN.",
    options: &[],
    create: |_| Ok(Box::new(Winograd)),
};

struct Winograd;

impl Pass for Winograd {
    fn run(&self, _cx: &mut PassContext, module: &mut Module, root: Op) -> Result<()> {
        for op in nests_in(module, root) {
            let tile = module.view::<Nest>(op).and_then(|nest| nest.schedule?.winograd);
            let (Some(tile), Some(view)) = (tile, NestView::of(module, op)) else { continue };
            let why = "`winograd` needs a 3x3 convolution of stride 1 with constant f32 weights";
            let convolution = Convolution::recognise(module, &view)
                .ok_or_else(|| unsupported(module, op, why))?;
            Rewrite { view: &view, convolution, transforms: Transforms::new(tile), tile }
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
    /// The side of a tile of results.
    tile: i64,
}

impl Rewrite<'_> {
    fn apply(&self, module: &mut Module) -> Result<()> {
        let weights = self.convolution.weights.tensor;
        let filters = self.transforms.filters(module, &self.convolution)?;
        let value = module.tensor_attribute("winograd", &filters);
        let mut builder = Builder::before(module, self.view.op);
        let filters = builder.value(Constant { value });
        let patches = self.transform_patches(&mut builder);
        let products = self.multiply(&mut builder, patches, filters);
        let stem = module.results(self.view.op).find_map(|it| module.value_name(it));
        for (value, name) in [(filters, "filters"), (patches, "patches"), (products, "products")] {
            let name = stem.map_or(name.to_owned(), |stem| format!("{stem}_{name}"));
            module.set_value_name(value, Some(name.as_str().into()));
        }
        self.transform_results(module, products);
        if let Some(unused) = module.defining_op(weights).filter(|_| !module.is_used(weights)) {
            module.erase(unused);
        }
        Ok(())
    }

    /// The loops that count tiles: those over images, then down and across one.
    fn tile_extents(&self) -> Vec<Expr> {
        let images = self.convolution.images.iter().map(|each| each.extent);
        images
            .chain(self.convolution.axes.map(|axis| axis.position.extent.ceil_div(self.tile)))
            .collect()
    }

    /// The type that holds `channels` for each place in each tile's patch.
    fn transformed_type(&self, channels: Expr) -> Type {
        let places = (self.tile + 2).pow(2).into();
        Type::tensor(
            [places, self.tile_extents().into_iter().product(), channels],
            Type::float(FloatKind::F32),
        )
    }

    /// Maps the convolution's loops to `offset` within `tile`, and gives that position.
    fn place(&self, copier: &mut Copier, tile: &[Expr], offset: [i64; 2]) -> [Expr; 2] {
        let (image, corner) = tile.split_at(self.convolution.images.len());
        copier.map_indices(self.convolution.images.iter().map(|each| each.variable), image);
        let position = [0, 1].map(|axis| corner[axis] * self.tile + offset[axis]);
        copier.map_indices(self.convolution.axes.map(|axis| axis.position.variable), &position);
        position
    }

    /// That `position` is among the results, or at most `margin` past them.
    fn within_results(&self, position: [Expr; 2], margin: i64) -> Vec<Bound> {
        let axes = self.convolution.axes.iter().zip(position);
        axes.map(|(axis, index)| Bound { index, extent: axis.position.extent + margin }).collect()
    }

    fn transform_patches(&self, builder: &mut Builder) -> Value {
        let Convolution { input, inputs, axes, block, .. } = self.convolution;
        let (tiles, side) = (self.tile_extents(), self.tile + 2);
        let output = self.transformed_type(inputs.extent).into();
        let op = nest(
            builder,
            &[&tiles[..], &[inputs.extent]].concat(),
            &[output],
            |body, index, outputs| {
                let (tile, channel) = (&index[..tiles.len()], index[tiles.len()]);
                let mut copier = Copier::default();
                copier.map_indices([inputs.variable], &[channel]);
                copier.map_indices(axes.map(|axis| axis.tap.variable), &[Expr::ZERO; 2]);
                let zero = body.value(arith::Constant::float(0.0, Type::float(FloatKind::F32)));
                self.transforms.patch(
                    body,
                    |body, offset| {
                        let position = self.place(&mut copier, tile, offset);
                        let bounds =
                            [copier.bounds(body.module, block), self.within_results(position, 2)]
                                .concat();
                        let source: Vec<_> =
                            input.indices.iter().map(|&index| copier.expr(index)).collect();
                        body.guard(&bounds, &[zero], |body| vec![body.read(input.tensor, &source)])
                            [0]
                    },
                    |body, [row, column], value| {
                        body.write(
                            value,
                            outputs[0],
                            &[(row * side + column).into(), flat_offset(&tiles, tile), channel],
                        );
                    },
                );
            },
        );
        builder.module.result(op)
    }

    fn multiply(&self, builder: &mut Builder, patches: Value, filters: Value) -> Value {
        compute(builder, self.transformed_type(self.convolution.outputs.extent), |body, index| {
            body.reduce(ReduceKind::Add, &[self.convolution.inputs.extent], |body, channel| {
                let patch = body.read(patches, &[index[0], index[1], channel[0]]);
                let filter = body.read(filters, &[index[0], channel[0], index[2]]);
                body.value(arith::MulF::new(patch, filter))
            })
        })
    }

    /// Replaces the nest with one over tiles, in which the transform takes the reduction's place.
    fn transform_results(&self, module: &mut Module, products: Value) {
        let Convolution { outputs, reduction, .. } = self.convolution;
        let (tiles, side) = (self.tile_extents(), self.tile + 2);
        let epilogue: Vec<_> = module.ops(self.view.block).filter(|&op| op != reduction).collect();
        let sum = module.result(reduction);
        rebuild(
            module,
            self.view,
            &[&tiles[..], &[outputs.extent]].concat(),
            |body, index, mut copier| {
                let (tile, channel) = (&index[..tiles.len()], index[tiles.len()]);
                copier.map_indices([outputs.variable], &[channel]);
                self.transforms.results(
                    body,
                    |body, [row, column]| {
                        body.read(
                            products,
                            &[(row * side + column).into(), flat_offset(&tiles, tile), channel],
                        )
                    },
                    |body, offset, value| {
                        let position = self.place(&mut copier, tile, offset);
                        copier.map_values(&[sum], &[value]);
                        body.guard(&self.within_results(position, 0), &[], |body| {
                            epilogue.iter().for_each(|&op| copier.copy_op(body, op, &mut Verbatim));
                            Vec::new()
                        });
                    },
                );
            },
        );
    }
}
