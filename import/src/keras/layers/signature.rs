//! Telling Keras's own layers from a user's classes of the same names.
//!
//! An HDF5 file names no modules, and users call their layers `Attention` or `LayerNormalization`
//! too. What gives one away is that it lacks an option which Keras's own layer always saves.

use crate::keras::config::Config;

/// Classes, and the options that every release of Keras 2 and 3 saves for them. Either of two
/// names with a `|` between them will do. A class with `*` for its number of axes stands for all.
const SAVED_OPTIONS: &[(&str, &str)] = &[
    ("Activation", "activation"),
    ("ActivityRegularization", "l1 l2"),
    ("AdditiveAttention Attention", "use_scale"),
    ("AlphaDropout Dropout GaussianDropout SpatialDropout*D", "rate"),
    ("AveragePooling*D MaxPooling*D", "padding pool_size strides"),
    ("BatchNormalization", "axis center epsilon momentum scale"),
    ("Bidirectional", "layer merge_mode"),
    ("CenterCrop", "height width"),
    ("Concatenate Softmax UnitNormalization", "axis"),
    (
        "Conv*D Conv*DTranspose DepthwiseConv*D SeparableConv*D",
        "activation kernel_size padding strides use_bias",
    ),
    ("Cropping*D", "cropping"),
    ("CustomScaleLayer", "scale"),
    ("Dense", "activation units use_bias"),
    ("Dot", "axes normalize"),
    ("EinsumDense", "activation equation"),
    ("ELU", "alpha"),
    ("Embedding", "input_dim mask_zero output_dim"),
    ("GaussianNoise", "stddev"),
    ("GlobalAveragePooling2D GlobalAveragePooling3D", "data_format"),
    ("GlobalMaxPooling2D GlobalMaxPooling3D", "data_format"),
    ("GroupNormalization", "axis center epsilon groups scale"),
    ("GroupQueryAttention GroupedQueryAttention", "head_dim num_key_value_heads use_bias"),
    ("GRU GRUCell LSTM LSTMCell SimpleRNN SimpleRNNCell", "activation units use_bias"),
    ("LayerNormalization", "axis center epsilon scale"),
    ("LayerScale", "init_values projection_dim"),
    ("LeakyReLU", "alpha|negative_slope"),
    ("Masking", "mask_value"),
    ("MultiHeadAttention", "attention_axes key_dim num_heads use_bias"),
    ("Normalization", "axis"),
    ("PReLU", "shared_axes"),
    ("RandomBrightness RandomContrast RandomRotation", "factor"),
    ("RandomFlip", "mode"),
    ("RandomTranslation RandomZoom", "height_factor"),
    ("ReLU", "max_value"),
    ("Rescaling", "scale"),
    ("Resizing", "height interpolation width"),
    ("RMSNormalization", "axis epsilon"),
    ("StochasticDepth", "drop_path_rate"),
    ("ThresholdedReLU", "theta"),
    ("UpSampling*D", "size"),
    ("ZeroPadding*D", "padding"),
];

/// Whether a layer with `config` cannot be Keras's own `class`.
pub fn is_impostor(class: &str, config: Config) -> bool {
    let any_rank = class.replace(['1', '2', '3'], "*");
    let is_listed = |classes: &str| classes.split(' ').any(|it| it == class || it == any_rank);
    let is_saved = |names: &str| names.split('|').any(|name| config.0.get(name).is_some());
    let row = SAVED_OPTIONS.iter().find(|(classes, _)| is_listed(classes));
    row.is_some_and(|(_, options)| !options.split(' ').all(is_saved))
}
