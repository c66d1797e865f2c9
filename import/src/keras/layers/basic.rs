//! Dense layers, embeddings, models inside models, and layers that act only in training.

use rt_dialects::graph::{CompareKind, ReduceKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::activation::activate;
use super::{ANY, Kind, Masks, layer, multi};
use crate::builder::{Builder, Over, extents};
use crate::compose::einsum::einsum;
use crate::keras::call::{Call, Masked};
use crate::keras::network;
use crate::refusal::{Result, invalid, unsupported};

const fn unchanged(classes: &'static str, masks: Masks) -> Kind {
    layer(classes, |_, call| Ok(call.masked()?.value)).masks(masks)
}

pub const KINDS: &[Kind] = &[
    unchanged(
        "ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise \
         SpatialDropout1D SpatialDropout2D SpatialDropout3D",
        Masks::Kept,
    )
    .with("data_format l1 l2 noise_shape rate stddev"),
    unchanged("Identity", Masks::KeptSinceKeras3),
    unchanged("InputLayer", Masks::Dropped).with(ANY),
    unchanged("StochasticDepth", Masks::Dropped).with("drop_path_rate"),
    layer(
        "AugMix CutMix MixUp RandAugment RandomBrightness RandomColorDegeneration RandomColorJitter RandomContrast \
         RandomElasticTransform RandomErasing RandomFlip RandomGaussianBlur RandomGrayscale RandomHue RandomInvert \
         RandomPerspective RandomPosterization RandomRotation RandomSaturation RandomSharpness RandomShear \
         RandomTranslation RandomZoom",
        |b, call| call.input(b),
    )
    .with(ANY)
    .trains_by_default(),
    layer("RandomCrop", random_crop).with(ANY).trains_by_default().limits("Keras 2"),
    // An archive has a kernel with its low-rank update already added.
    layer("Dense", dense)
        .with("activation lora_alpha lora_rank units use_bias")
        .weights("kernel bias?use_bias")
        .masks(Masks::Kept)
        .limits("Quantisation, and LoRA in an HDF5 file"),
    layer("EinsumDense", einsum_dense)
        .with("activation bias_axes equation lora_alpha lora_rank output_shape")
        .weights("kernel bias?bias_axes")
        .limits("Quantisation, and LoRA in an HDF5 file"),
    multi("Embedding", embedding).with("input_length lora_alpha lora_rank mask_zero output_dim").weights("embeddings"),
    multi("Functional Model Sequential", network::nested)
        .with("build_input_shape input_layers layers output_layers")
        .untyped(),
    layer("LayerScale", |b, call| {
        let (x, gamma) = (call.input(b)?, call.weight(b, "gamma")?);
        Ok(b.mul(x, gamma))
    })
    .with("init_values projection_dim")
    .weights("gamma"),
    multi("Masking", masking).with("mask_value"),
    multi("TimeDistributed", time_distributed).with("layer"),
];

/// Outside training, Keras 3 passes the image on whole, and Keras 2 cuts or resizes it.
fn random_crop(b: &mut Builder, call: &Call) -> Result<Value> {
    if !call.is_keras_3() {
        return Err(unsupported("it comes from Keras 2"));
    }
    call.input(b)
}

fn dense(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, kernel) = (call.input(b)?, call.weight(b, "kernel")?);
    let (product, bias) = (b.matmul(x, kernel), call.optional_weight(b, "bias")?);
    let y = b.add_optional(product, bias);
    activate(b, call, y)
}

fn einsum_dense(b: &mut Builder, call: &Call) -> Result<Value> {
    let (x, kernel) = (call.input(b)?, call.weight(b, "kernel")?);
    let product = einsum(b, call.config.require("equation")?, &[x, kernel])?;
    // Keras has already shaped the bias to broadcast.
    let bias = call.optional_weight(b, "bias")?;
    let y = b.add_optional(product, bias);
    activate(b, call, y)
}

fn embedding(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let (tokens, table) = (call.masked()?.value, call.weight(b, "embeddings")?);
    let indices = if b.dtype(tokens).is_float() { b.cast(tokens, DType::I32) } else { tokens };
    let indices = b.not_negative(indices, "tokens");
    let mask = if call.config.flag("mask_zero")? {
        Some(b.compare(CompareKind::Ne, tokens, 0))
    } else {
        None
    };
    Ok(vec![Masked { value: b.gather(table, 0, indices), mask }])
}

fn masking(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let x = call.input(b)?;
    let differs = b.compare(CompareKind::Ne, x, call.config.get_or("mask_value", 0.0)?);
    let mask = b.reduce(ReduceKind::Max, differs, Over::Axes(&[-1]), false);
    let is_kept = b.trailing_ones(mask, 1);
    Ok(vec![Masked { value: b.select(is_kept, x, 0), mask: Some(mask) }])
}

/// Applies a layer to every step at once, as one larger batch.
fn time_distributed(b: &mut Builder, call: &Call) -> Result<Vec<Masked>> {
    let Masked { value: x, mask } = call.masked()?;
    let inner = call.layer.children().next().ok_or_else(|| invalid("it wraps no layer"))?;
    let steps = Masked { value: b.merge_axes(x, 0, 2), mask: mask.map(|m| b.merge_axes(m, 0, 2)) };
    let leading = b.shape_part(x, 0, 2);
    let outputs = call.inner(inner, &[steps]).run(b)?;
    let mask = mask.filter(|_| call.passes_sequence_masks());
    let restore =
        |y: Masked| Masked { value: b.replace_axes(y.value, 0, 1, extents![leading]), mask };
    Ok(outputs.into_iter().map(restore).collect())
}
