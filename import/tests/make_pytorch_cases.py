"""Writes data/pytorch.safetensors: exported programs, with what PyTorch computes for them.
opt-tool/tests/model_cases.rs replays them. Needs torch.

    python make_pytorch_cases.py
"""

import io
import json
import zipfile
from collections.abc import Callable
from typing import Any

import torch
from case_files import record, save
from torch import nn
from torch.export import Dim
from torch.nn import functional as F
from torch.utils import _pytree as pytree

aten = torch.ops.aten


class Function(nn.Module):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__()
        self.function = function

    def forward(self, *x: torch.Tensor) -> Any:
        return self.function(*x)


def floats(*shape: int, low: float = -2, high: float = 2) -> torch.Tensor:
    return torch.empty(shape).uniform_(low, high)


def packed(program: Any) -> bytes:
    """The archive, compressed, and with stack traces that name no folder."""

    def shortened(entry: dict[str, Any]) -> dict[str, Any]:
        if "stack_trace" in entry:
            lines = entry["stack_trace"].replace(__file__, "model.py").splitlines()
            own = [at for at, line in enumerate(lines) if '"model.py"' in line]
            entry["stack_trace"] = "\n".join(lines[own[-1] : own[-1] + 2]) if own else ""
        return {
            key: value
            for key, value in entry.items()
            if key not in ("from_node", "source_fn_stack")
        }

    saved, small = io.BytesIO(), io.BytesIO()
    torch.export.save(program, saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(small, "w") as new:
        for name in old.namelist():
            contents = old.read(name)
            if name.endswith("models/model.json"):
                contents = json.dumps(json.loads(contents, object_hook=shortened)).encode()
            if "/sample_inputs/" not in name and "/.data/" not in name:
                new.writestr(zipfile.ZipInfo(name), contents, zipfile.ZIP_DEFLATED)
    return small.getvalue()


def case(
    label: str,
    module: Any,
    *inputs: torch.Tensor,
    examples: tuple[torch.Tensor, ...] | None = None,
    sizes: Any = None,
    steps: int = 1,
    stops: bool = False,
    decomposes: bool = True,
) -> None:
    """`module` as it is exported, and in Core ATen. It is exported on `examples`, or its inputs."""
    if not isinstance(module, nn.Module):
        module, sizes = Function(module), sizes and (sizes,)
    copies = tuple(x.clone() for x in examples or inputs)
    program = torch.export.export(module.eval(), copies, dynamic_shapes=sizes)
    files = {label: packed(program)}
    if decomposes:
        files[f"{label}.core"] = packed(program.run_decompositions())
    outputs = None
    for _ in range(0 if stops else steps):
        leaves = pytree.tree_leaves(module(*(x.clone() for x in inputs)))
        outputs = [torch.as_tensor(leaf).numpy() for leaf in leaves]
    named = dict(zip(program.graph_signature.user_inputs, (x.numpy() for x in inputs), strict=True))
    flags = (f"--steps={steps}",) if steps > 1 else ()
    for name, contents in files.items():
        record(name, {"model.pt2": contents}, named, outputs, 1e-5, None, flags)


def each(owner: Any, names: str, *arguments: Any) -> list[Any]:
    return [getattr(owner, name)(*arguments) for name in names.split()]


def elementwise(x: Any, y: Any, unit: Any, whole: Any, wild: Any) -> Any:
    return [
        each(torch, "abs asinh atan ceil cos cosh erf erfc exp exp2 expm1 floor frac neg", x),
        each(torch, "reciprocal round sigmoid sign sin sinh square tanh trunc", x),
        each(torch, "acos asin atanh log log10 log1p log2 rsqrt sqrt tan", unit),
        each(torch, "add atan2 div floor_divide fmod maximum minimum mul remainder rsub sub", x, y),
        each(torch, "add div floor_divide fmod remainder eq ge gt le lt ne", whole, -3),
        each(torch, "bitwise_and bitwise_or bitwise_xor bitwise_left_shift", whole, 3),
        each(torch, "isfinite isinf isnan isneginf isposinf nan_to_num", wild),
        each(torch, "addcdiv addcmul lerp", x, y, unit),
        [whole >> 1, ~whole, (unit + 1).acosh(), unit**y, x.clamp(-1, 0.5), whole < 0.5],
        [x.masked_fill(y > 0, 7), torch.where(x > y, x, 2), x.div(y, rounding_mode="trunc")],
    ]


def activations(x: Any) -> Any:
    return [
        each(F, "celu elu gelu hardshrink hardsigmoid hardswish hardtanh leaky_relu", x),
        each(F, "logsigmoid mish relu relu6 selu silu softplus softshrink glu", x),
        [F.gelu(x, approximate="tanh"), F.prelu(x, x[0]), F.threshold(x, 0.5, 7)],
        [x.softmax(0), x.log_softmax(1), F.dropout(x, training=False)],
        [aten.native_dropout(x, 0.5, False)[0], aten._safe_softmax(x, 1)],
    ]


def creation(x: Any) -> Any:
    return [
        [torch.arange(2, 9, 3), torch.arange(0, 1, 0.3), torch.eye(2, 3), torch.linspace(1, 2, 4)],
        [torch.zeros(2), torch.ones_like(x), torch.full((2,), 7), x.clone().fill_(3)],
        [x.to(torch.int32), x.half(), x.detach() + 1, x.clone().copy_(x[0])],
        [torch.scalar_tensor(2.0) * x, x[0, 0].item() * x],
    ]


def random_numbers(x: Any) -> Any:
    """rt draws other numbers than PyTorch, so these are rounded means."""
    draws = [torch.rand(9000) * 8, torch.randn(9000).square() * 2, torch.randint(3, 8, (9000,))]
    draws += [torch.bernoulli(x.expand(3000, 3))[:, 0] * 8, torch.randperm(9)]
    draws += [torch.multinomial(x, 9000, True) * 2]
    return [draw.float().mean().round() for draw in draws]


def layout(x: Any, image: Any) -> Any:
    return [
        [x.as_strided((2, 2), (3, 2), 1), x.diagonal(1), x.expand(2, -1, -1), x[0].expand_as(x)],
        [torch.broadcast_tensors(x, x[0]), torch.cat([x, x], 1), torch.stack([x, x], -1)],
        [x.chunk(3, 1), x.split([1, 2]), x.unbind(1), x.flatten(), x.flip(0), x.narrow(1, -3, 2)],
        [torch.meshgrid(x[0], x[:, 1], indexing="xy"), image.movedim(1, 3), x.T, x.t(), x.mT],
        [image.permute(3, 1, 0, 2), F.pixel_shuffle(image, 2), F.pixel_unshuffle(image, 2)],
        [F.pad(image, (1, 2, 0, 1), mode) for mode in ("reflect", "replicate", "circular")],
        [aten.reflection_pad2d(image, (1, 0, 0, 1)), aten.replication_pad2d(image, (1, 0, 0, 1))],
        [F.pad(x, (1, -1), value=3), F.channel_shuffle(image, 2), x.repeat(2, 1, 2), x.roll(2, 1)],
        [x.reshape(2, -1), x.view(-1).view_as(x), x.view(torch.int32), x[1:, ::2], x[-1]],
        [x.select_scatter(x[1], 0, 2), x.slice_scatter(x[:, :2], 1, 1, 4, 2), x.tril(), x.triu(1)],
        [image.squeeze(), x.unflatten(1, (2, 2)), x.unfold(1, 2, 1), x.unsqueeze(1)],
    ]


def indexing(x: Any, at: Any) -> Any:
    rows, mask, offsets = at[0], x > 0, torch.tensor([0, 1, 1])
    return [
        [torch.bucketize(x, torch.tensor([-1.0, 0.5])), torch.searchsorted(x.sort()[0], x)],
        [F.embedding(at, x), x.gather(1, at), x[rows], x[:, rows], x[at, at], x[mask], x.take(at)],
        [F.embedding_bag(at.flatten(), x, offsets, mode=mode) for mode in ("sum", "mean", "max")],
        [
            x.index_add(0, rows, x[:2], alpha=2),
            x.index_copy(0, rows, x[:2]),
            x.index_fill(1, rows, 7),
        ],
        [x.index_put((rows,), x[1:], True), x.index_select(1, rows), x.masked_scatter(mask, -x)],
        [x.masked_select(mask), mask.nonzero(), mask.nonzero(as_tuple=True), F.one_hot(at, 4)],
        [x.repeat_interleave(2, 1), x[0, :2].repeat_interleave(rows), x.scatter(1, at, -x)],
        [x.scatter_add(0, at, x), x.scatter_reduce(0, at, x, "mean", include_self=False)],
    ]


def reductions(x: Any) -> Any:
    return [
        each(torch, "amax amin argmax argmin argsort count_nonzero cumprod cumsum", x, 1),
        each(torch, "logcumsumexp logsumexp max mean min prod sort std sum var_mean", x, 0),
        [(x > 0).all(1), (x > 0).any(), x.diff(), x.norm(3, 1), x.topk(2), x.max(), x.argmin()],
    ]


def products(x: Any, square: Any, heads: Any) -> Any:
    attention = F.scaled_dot_product_attention
    return [
        [torch.addmm(x, square, x, beta=2), x @ x[0], torch.cdist(x, x + 1, 1), x[0].outer(x[1])],
        [torch.einsum("ab,cb->ca", x, x), F.linear(x, x, square[0]), F.cosine_similarity(x, x[:1])],
        [attention(heads, heads[:, :2], heads[:, 2:], is_causal=True, enable_gqa=True), F.pdist(x)],
        [attention(heads[0], heads[0, :, :2], heads[0, :, 1:], is_causal=True)],
        [attention(heads, heads, heads, square > -1, scale=0.3)],
    ]


def windows(x: Any, kernel: Any) -> Any:
    statistics = [kernel[:, 0, 0, at] for at in range(3)]
    return [
        [F.conv2d(x, kernel, None, 2, 1, groups=2), F.conv2d(x, kernel, padding="same", groups=2)],
        [F.conv_transpose2d(x, kernel, None, 2, 1, 1), F.conv1d(x[:, :2, 0], kernel[:, :, 0])],
        [F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.max_pool2d(x, 2, return_indices=True)],
        [F.avg_pool2d(x, 3, 2, 1, count_include_pad=False), F.adaptive_avg_pool2d(x, (3, 2))],
        [each(F, "avg_pool1d max_pool1d", x[0], 2), each(F, "avg_pool3d max_pool3d", x, 2)],
        [F.adaptive_max_pool2d(x, 2), F.unfold(x, 2, 2), F.fold(F.unfold(x, 2), (5, 6), 2)],
        [F.batch_norm(x, statistics[0], statistics[1].abs(), statistics[2]), F.group_norm(x, 2)],
        [F.instance_norm(x), F.layer_norm(x, (5, 6)), F.rms_norm(x, (6,), x[0, 0, 0], 1e-3)],
    ]


def resizes(x: Any, grid: Any) -> Any:
    modes = "nearest", "nearest-exact", "bilinear", "bicubic"
    return [
        [F.interpolate(x, (3, 7), mode=mode) for mode in modes],
        [F.interpolate(x, scale_factor=0.6, mode=mode, antialias=True) for mode in modes[2:]],
        [F.interpolate(x, scale_factor=2, mode="bilinear", align_corners=True)],
        [
            F.grid_sample(x, grid, padding_mode=m, align_corners=False)
            for m in ("zeros", "reflection")
        ],
    ]


class Recurrent(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = nn.LSTM(3, 2, 2, bidirectional=True), nn.GRU(3, 2, batch_first=True), nn.RNN(3, 2)
        self.layers = nn.ModuleList([*layers, nn.RNN(3, 2, nonlinearity="relu")])
        self.linear = nn.utils.parametrizations.weight_norm(nn.Linear(3, 2))

    def forward(self, x: Any) -> Any:
        return [layer(x) for layer in self.layers], self.linear(x)


class Running(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.total = nn.Buffer(floats(3))

    def forward(self, x: Any) -> Any:
        self.total[1:].add_(x)
        return self.total * 2


class Narrow(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.head = nn.Sequential(nn.Flatten(), nn.Linear(6, 2))

    def forward(self, x: Any) -> Any:
        return self.head(x)


def in_place(x: Any) -> Any:
    y = x.clone()
    row, column = y[1], y.t()[2]
    row.relu_()
    y[:, ::2] *= 2
    y.view(-1)[3] = 7
    y[y < -1] = 0
    return y, row + 1, column + 1


def control(x: Any) -> Any:
    y = torch.cond(x.sum() > 0, lambda x: x.sin(), lambda x: x.cos(), (x,))
    states = torch.tensor(0), y
    return torch.while_loop(lambda i, _: i < 11, lambda i, y: (i + 1, y * 0.9 + x), states)


def symbolic(x: Any) -> Any:
    rows, count = x.shape[0], x[0, 0].abs().ceil().long().item()
    torch._check(count >= 0)
    return (
        x.reshape(rows // 2, -1) * x.numel() / rows**0.5,
        torch.arange(rows)[1:],
        x.new_ones(count),
    )


def constrained(x: Any) -> Any:
    count = x.item()
    aten.sym_constrain_range(count, min=0, max=9)
    return torch.ones(count)


def main() -> None:
    torch.manual_seed(0)
    x, image = floats(3, 4), floats(1, 4, 5, 6)
    whole, wild = torch.tensor([7, -7, 3, 0]), torch.tensor([torch.nan, torch.inf, -torch.inf, 1])
    case("elementwise", elementwise, x, floats(4), floats(4, low=0.1, high=0.9), whole, wild)
    for family in activations, creation, reductions, in_place:
        case(family.__name__, family, x)
    case("random", random_numbers, torch.tensor([0.25, 0, 0.75]), decomposes=False)
    case("layout", layout, x, floats(1, 4, 2, 4))
    case("indexing", indexing, x, torch.tensor([[2, 0], [1, 2]]))
    case("products", products, x, floats(3, 3), floats(1, 4, 3, 2))
    case("matrices", lambda x: (x.inverse(), x.det()), floats(3, 3), decomposes=False)
    case("windows", windows, image, floats(4, 2, 2, 3))
    case("resizes", resizes, image[:, :1], floats(1, 2, 3, 2, low=-1.3, high=1.3))
    case("recurrent", Recurrent(), floats(4, 2, 3))
    case("state", Running(), floats(2), steps=3)
    for sign in -1, 1:
        case(f"control.{sign}", control, sign * x.abs())

    even = ({0: 2 * Dim("half", max=10)},)
    for rows in 6, 7, 22:
        examples = (floats(4, 3),)
        case(
            f"symbolic.{rows}",
            symbolic,
            floats(rows, 3),
            examples=examples,
            sizes=even,
            stops=rows != 6,
        )
    for count in 3, 10:
        case(
            f"constrained.{count}",
            constrained,
            torch.tensor(count),
            examples=(torch.tensor(2),),
            stops=count > 9,
        )
    save("pytorch.safetensors")

    case("narrow", Narrow(), floats(1, 2, 3), decomposes=False)
    case("operators", lambda x: x.lgamma().median(), x, decomposes=False)
    case("training", lambda x: F.dropout(x, training=True), x, stops=True, decomposes=False)
    save("pytorch_refused.safetensors")


if __name__ == "__main__":
    with torch.no_grad():
        main()
