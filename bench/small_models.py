"""Models of one op or a few, at realistic sizes, which show where rt is slow."""

from collections.abc import Callable

import layers
import numpy as np
from net import Net, Values, below, chance, distinct, uniform

MILLION = "N=1000 1000"
IMAGE = "1 64 H=128 W=128"

CASES: dict[str, Callable[[Net], Values]] = {
    # Selecting and sorting
    "topk-vocabulary": lambda g: g.TopK(g.x("1 V=128000", fill=distinct()), [50], results=2),
    "topk-detector": lambda g: g.TopK(g.x("1 V=672000", fill=distinct()), [300], results=2),
    "topk-neighbours": lambda g: g.TopK(g.x("N=1024 1024", fill=distinct()), [20], results=2),
    "topk-experts": lambda g: g.TopK(g.x("N=4096 64", fill=distinct()), [2], results=2),
    "topk-one": lambda g: g.TopK(g.x("N=64 1000", fill=distinct()), [1], results=2),
    "sort-rows": lambda g: g.TopK(g.x("N=256 512", fill=distinct()), [512], results=2),
    "sort-top-p": layers.top_p,
    "argmax-vocabulary": lambda g: g.ArgMax(g.x("N=16 50257"), axis=1),
    "argmax-channels": lambda g: g.ArgMax(g.x("1 21 H=256 W=256"), axis=1),
    "argmax-short-rows": lambda g: g.ArgMax(g.x("N=200000 4"), axis=1),
    "argmin-nearest-centre": layers.nearest_centre,
    "nms-one-class": lambda g: layers.nms(g, 5000, 1, 300, 0.0),
    "nms-80-classes": lambda g: layers.nms(g, 8400, 80, 100, 0.99),
    "nms-no-limit": lambda g: layers.nms(g, 3000, 1, 2**63 - 1, 0.0),
    "nonzero-sparse": lambda g: g.NonZero(g.x(MILLION, "?", chance(0.01))),
    "nonzero-dense": lambda g: g.NonZero(g.x("N=512 512", "?", chance(0.5))),
    "nonzero-boolean-mask": layers.boolean_mask,
    "nonzero-twice": layers.two_masks,
    "compress-rows": lambda g: g.Compress(
        g.x("N=25200 85"), g.x("N=25200", "?", chance(0.02)), axis=0
    ),
    "unique": lambda g: g.Unique(g.x("N=100000", "i8", below(1000))),
    # Gathering and scattering
    "gather-embedding": lambda g: g.Gather(g.w(30000, 256), g.x("N=8 T=512", "i8", below(30000))),
    "gather-embedding-bag": lambda g: g.ReduceSum(
        g.Gather(g.w(100000, 64), g.x("N=512 40", "i8", below(100000))), [1]
    ),
    "gather-columns": lambda g: g.Gather(g.x(MILLION), g.x("K=500", "i8", below(1000)), axis=1),
    "gather-elements": lambda g: g.GatherElements(
        g.x(MILLION), g.x(MILLION, "i8", below(1000)), axis=1
    ),
    "gather-nd": lambda g: g.GatherND(g.x("200 200 64"), g.x("N=20000 2", "i8", below(200))),
    "scatter-rows": lambda g: layers.scatter_rows(g, 50000, 64, 10000),
    "scatter-one-row": lambda g: layers.scatter_rows(g, 4096, 512, 1),
    "scatter-add-rows": lambda g: layers.scatter_rows(g, 10000, 64, 50000, reduction="add"),
    "scatter-elements": lambda g: g.ScatterElements(
        g.x("1 1000000"), g.x("1 U=100000", "i8", distinct(10**6)), g.x("1 U=100000"), axis=1
    ),
    "scatter-histogram": lambda g: g.ScatterElements(
        g.x("256"), g.x("U=262144", "i8", below(256)), g.x("U=262144"), reduction="add"
    ),
    "scatter-message-passing": layers.message_passing,
    "one-hot": lambda g: g.OneHot(g.x("N=2048", "i8", below(1000)), np.int64(1000), [0.0, 1.0]),
    "cumsum-long": lambda g: g.CumSum(g.x("N=1000000", "i8", below(2)), np.int64(0)),
    "cumsum-positions": lambda g: g.CumSum(g.x("N=8 T=4096", "i8", below(2)), np.int64(1)),
    "cumsum-audio": lambda g: g.CumSum(g.x("1 T=48000 9", fill=uniform(0, 0.01)), np.int64(1)),
    "cumsum-rows": lambda g: g.CumSum(g.x(MILLION), np.int64(1)),
    "cumsum-columns": lambda g: g.CumSum(g.x(MILLION), np.int64(0)),
    # Softmax, norms and reductions
    "softmax-vocabulary": lambda g: g.Softmax(g.x("N=8 128000")),
    "softmax-short-rows": lambda g: g.Softmax(g.x("N=300000 3")),
    "softmax-channels": lambda g: g.Softmax(g.x("1 21 H=256 W=256"), axis=1),
    "log-softmax-first-axis": lambda g: g.LogSoftmax(g.x(MILLION), axis=0),
    "layer-norm": lambda g: g.LayerNormalization(g.x("N=2048 768"), g.w(768), g.w(768)),
    "layer-norm-short-rows": lambda g: g.LayerNormalization(g.x("N=100000 12"), g.w(12), g.w(12)),
    "instance-norm": lambda g: g.InstanceNormalization(g.x(IMAGE), g.w(64), g.w(64)),
    "group-norm": layers.group_norm,
    "lrn": lambda g: g.LRN(g.x("1 96 H=55 W=55"), size=5),
    "reduce-all": lambda g: g.ReduceMean(g.x("N=2000 2000")),
    "reduce-first-axis": lambda g: g.ReduceSum(g.x("N=4096 1024"), [0]),
    "reduce-tall": lambda g: g.ReduceMean(g.x("N=1000000 3"), [0]),
    "reduce-short-rows": lambda g: g.ReduceMax(g.x("N=1000000 3"), [1]),
    "reduce-max-rows": lambda g: g.ReduceMax(g.x("N=8400 80"), [1]),
    "reduce-odd-axes": lambda g: g.ReduceMean(g.x("N=32 64 33 31"), [0, 2]),
    "max-pool-large": lambda g: g.MaxPool(
        g.x("1 256 H=40 W=40"), kernel_shape=[13, 13], pads=[6] * 4
    ),
    "max-pool-indices": lambda g: g.MaxPool(
        g.x(IMAGE), kernel_shape=[2, 2], strides=[2, 2], results=2
    ),
    "average-pool-1d": lambda g: g.AveragePool(
        g.x("8 32 T=2000"), kernel_shape=[25], pads=[12, 12]
    ),
    # Moving data
    "transpose-square": lambda g: g.Transpose(g.x("N=2048 2048")),
    "transpose-to-nhwc": lambda g: g.Transpose(g.x(IMAGE), perm=[0, 2, 3, 1]),
    "transpose-rgb-bytes": lambda g: g.Transpose(
        g.x("1 H=1080 W=1920 3", "u1", below(256)), perm=[0, 3, 1, 2]
    ),
    "transpose-to-rgb": lambda g: g.Transpose(g.x("1 3 H=720 W=1280"), perm=[0, 2, 3, 1]),
    "depth-to-space": lambda g: g.DepthToSpace(g.x("1 48 H=180 W=320"), blocksize=4, mode="CRD"),
    "space-to-depth": lambda g: g.SpaceToDepth(g.x("1 3 640 640"), blocksize=2),
    "concat-last-axis": lambda g: g.Concat(*(g.x("N=250000 1") for _ in range(4)), axis=1),
    "slice-reverse": lambda g: g.Slice(g.x(MILLION), [-1], [-(2**62)], [1], [-1]),
    "tile": lambda g: g.Tile(g.x("N=100 100"), [10, 20]),
    "pad-constant": lambda g: g.Pad(g.x(IMAGE), [0, 0, 3, 3] * 2),
    "pad-reflect": lambda g: g.Pad(g.x(IMAGE), [0, 0, 3, 3] * 2, mode="reflect"),
    "pad-edge": lambda g: g.Pad(g.x(IMAGE), [0, 0, 3, 3] * 2, mode="edge"),
    "pad-wrap": lambda g: g.Pad(g.x(IMAGE), [0, 0, 3, 3] * 2, mode="wrap"),
    # Resampling
    "resize-nearest": lambda g: layers.resize(
        g,
        IMAGE,
        2,
        mode="nearest",
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    ),
    "resize-linear": lambda g: layers.resize(g, IMAGE, 2, mode="linear"),
    "resize-cubic": lambda g: layers.resize(g, "1 3 H=160 W=160", 2, mode="cubic"),
    "resize-antialias": lambda g: layers.resize(
        g, "1 3 H=1080 W=1920", 0.2, mode="linear", antialias=1
    ),
    "resize-shrink": lambda g: layers.resize(g, "1 3 H=1080 W=1920", 0.2, mode="linear"),
    "resize-trilinear": lambda g: layers.resize(g, "1 8 D=32 H=32 W=32", 2, mode="linear"),
    "grid-sample-linear": layers.grid_sample,
    "grid-sample-cubic": lambda g: layers.grid_sample(g, mode="cubic", padding_mode="reflection"),
    "roi-align": lambda g: layers.roi_align(g, 2),
    "roi-align-adaptive": lambda g: layers.roi_align(g, 0),
    # Convolutions
    "conv1d": lambda g: layers.conv(g, "1 128 T=4000", 128, 128, 7),
    "conv1d-dilated": lambda g: layers.conv(g, "1 64 T=16000", 64, 64, 3, dilations=[256]),
    "conv1d-waveform": lambda g: layers.conv(g, "1 1 T=80000", 512, 1, 10, strides=[5]),
    "conv1d-filter": lambda g: layers.conv(g, "1 1 T=48000", 1, 1, 255),
    "conv1d-depthwise": lambda g: layers.conv(g, "1 256 T=1000", 256, 1, 31, group=256),
    "conv3d": lambda g: layers.conv(g, "1 16 D=32 H=32 W=32", 16, 16, 3, 3, 3),
    "conv-dilated": lambda g: layers.conv(g, "1 128 H=64 W=64", 128, 128, 3, 3, dilations=[12, 12]),
    "conv-grouped": lambda g: layers.conv(g, "1 128 H=56 W=56", 128, 4, 3, 3, group=32),
    "conv-depthwise-31": lambda g: layers.conv(g, "1 64 H=56 W=56", 64, 1, 31, 31, group=64),
    "conv-blur": lambda g: layers.conv(g, "1 3 H=512 W=512", 3, 1, 11, 11, group=3),
    "conv-to-rgb": lambda g: layers.conv(g, "1 64 H=256 W=256", 3, 64, 3, 3),
    "conv-computed-weights": lambda g: g.Conv(
        g.x("1 128 H=32 W=32"), g.x("128 128 3 3"), pads=[1] * 4
    ),
    "conv-deformable": layers.deform_conv,
    "conv-transpose": lambda g: g.ConvTranspose(
        g.x("1 128 H=64 W=64"), g.w(128, 64, 4, 4), strides=[2, 2], pads=[1] * 4
    ),
    "conv-transpose-1d": lambda g: g.ConvTranspose(
        g.x("1 256 T=800"), g.w(256, 128, 16), strides=[8], pads=[4, 4]
    ),
    "conv-transpose-3d": lambda g: g.ConvTranspose(
        g.x("1 32 D=16 H=16 W=16"), g.w(32, 16, 3, 3, 3), strides=[2] * 3
    ),
    "conv-transpose-istft": lambda g: g.ConvTranspose(
        g.x("1 1026 T=200"), g.w(1026, 1, 1024), strides=[256]
    ),
    "conv-transpose-depthwise": lambda g: g.ConvTranspose(
        g.x("1 21 H=64 W=64"), g.w(21, 1, 16, 16), strides=[8, 8], group=21
    ),
    # Recurrences
    "lstm-long": lambda g: layers.recurrent(g, "LSTM", 2000, 1, 128),
    "lstm-both-ways": lambda g: layers.recurrent(g, "LSTM", 100, 8, 256, ways=2),
    "gru-long": lambda g: layers.recurrent(g, "GRU", 1000, 1, 256, linear_before_reset=1),
    "gru-small": lambda g: layers.recurrent(g, "GRU", 10000, 1, 16),
    "scan-recurrence": layers.scan_recurrence,
    "loop-fills-rows": layers.loop_fills_rows,
    "loop-stacks": layers.loop_stacks,
    "loop-until": layers.loop_until,
    "loop-unrolled-assignments": layers.unrolled_assignments,
    # Spectra
    "stft-400": lambda g: layers.stft(g, 48000, 400, 160),
    "stft-2048": lambda g: layers.stft(g, 220500, 2048, 512),
    "dft-1024-frames": lambda g: layers.dft(g, "N=100 1024 1", 1),
    "dft-8192": lambda g: layers.dft(g, "N=1 8192 1", 1),
    "dft-image": lambda g: layers.dft(g, "N=4 256 256 2", 1, 2),
    # Functions of each element
    "sin": lambda g: g.Sin(g.x(MILLION)),
    "sin-cos-rotary-table": layers.rotary_table,
    "sin-snake": layers.snake,
    "atan": lambda g: g.Atan(g.x(MILLION)),
    "pow-gamma": lambda g: g.Pow(g.x(MILLION, fill=uniform(0, 1)), 2.2),
    "pow-cube": lambda g: g.Pow(g.x(MILLION), 3.0),
    "sigmoid": lambda g: g.Sigmoid(g.x(MILLION)),
    "softplus": lambda g: g.Softplus(g.x(MILLION)),
    "mish": lambda g: g.Mish(g.x(MILLION)),
    "elu": lambda g: g.Elu(g.x(MILLION)),
    "selu": lambda g: g.Selu(g.x(MILLION)),
    "round": lambda g: g.Round(g.x(MILLION)),
    "fmod": lambda g: g.Mod(g.x(MILLION), 0.7, fmod=1),
    "broadcast-rgb": lambda g: g.Mul(g.x("H=720 W=1280 3"), g.w(3)),
    # Products
    "matvec": lambda g: g.MatMul(g.x("M=1 2048"), g.w(2048, 4096, terms=2048)),
    "matvec-computed": lambda g: g.MatMul(g.x("M=4096 1024"), g.x("1024")),
    "matmul-transposed-computed": lambda g: g.Gemm(g.x("M=4 384"), g.x("N=20000 384"), transB=1),
    "matmul-square-computed": lambda g: g.MatMul(g.x("M=1024 K=1024"), g.x("K=1024 N=1024")),
    "matmul-low-rank-update": layers.low_rank_update,
    "matmul-denormals": lambda g: g.MatMul(g.x("M=256 512", fill=uniform(0, 1e-39)), g.w(512, 512)),
    "matmul-tall": lambda g: g.MatMul(g.x("M=300000 3"), g.w(3, 3)),
    "matmul-gram": lambda g: g.Gemm(x := g.x("K=100000 16", fill=uniform(0, 1)), x, transA=1),
    "matmul-batched-4": lambda g: g.MatMul(g.x("B=50000 4 4"), g.x("B=50000 4 4")),
    "matmul-batched-49": lambda g: g.MatMul(g.x("B=192 49 32"), g.x("B=192 32 49")),
    "einsum-scores": lambda g: g.Einsum(
        g.x("2 T=256 8 64"), g.x("2 T=256 8 64"), equation="bqhd,bkhd->bhqk"
    ),
    "einsum-three": lambda g: g.Einsum(
        g.x("N=256 128"), g.w(128, 32, 128), g.x("N=256 128"), equation="bi,ioj,bj->bo"
    ),
    "einsum-masks": lambda g: g.Einsum(
        g.x("1 100 256"), g.x("1 256 H=96 W=96"), equation="bqc,bchw->bqhw"
    ),
    # Other element types
    "f16-matmul": lambda g: g.MatMul(g.x("M=256 1024", "f2"), g.w(1024, 1024, dtype="f2")),
    "f16-conv": lambda g: layers.conv(g, "1 64 H=56 W=56", 64, 64, 3, 3, dtype="f2"),
    "f16-softmax": lambda g: g.Softmax(g.x(MILLION, "f2")),
    "f64-matmul": lambda g: g.MatMul(g.x("M=512 512", "f8"), g.w(512, 512, dtype="f8")),
    "f64-exp": lambda g: g.Exp(g.x(MILLION, "f8")),
    "f64-tanh": lambda g: g.Tanh(g.x(MILLION, "f8")),
    "i32-matmul": lambda g: g.MatMul(
        g.x("M=256 256", "i4", below(99)), g.x("256 256", "i4", below(99))
    ),
    "i64-hash": lambda g: g.Mod(g.x(MILLION, "i8", below(2**40)), np.int64(100003)),
    "i32-divide": lambda g: g.Div(
        g.x(MILLION, "i4", below(10**6)), g.x(MILLION, "i4", below(99, 1))
    ),
    "i8-dynamic-matmul": layers.dynamic_int8_product,
    "f16-matvec": lambda g: g.MatMul(g.x("M=1 2048", "f2"), g.w(2048, 2048, dtype="f2")),
    "i8-weights-matvec": layers.eight_bit_weights,
    "i4-matvec": lambda g: layers.four_bit_product(g, 1),
    "i4-matmul": lambda g: layers.four_bit_product(g, 64),
    # Attention
    "attention-2k": lambda g: layers.attention(g, 2, 2048, 2048),
    "attention-4k": lambda g: layers.attention(g, 1, 4096, 4096, width=32),
    "attention-8k-keys": lambda g: layers.attention(g, 1, 1024, 8192),
    "attention-causal": lambda g: layers.attention_op(g, 2, 2, 2048, 2048, is_causal=1),
    "attention-decode": lambda g: layers.attention(g, 8, 1, 8192),
    "attention-decode-grouped": lambda g: layers.attention_op(g, 32, 4, 1, 8192),
    "attention-32-cached-layers": lambda g: layers.cached_decoder(g, 32),
}
