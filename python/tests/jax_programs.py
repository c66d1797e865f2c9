"""Ordinary JAX programs, each with its arguments."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

Program = tuple[Callable[..., Any], tuple[Any, ...]]
PROGRAMS: dict[str, Program] = {}
RANDOM = np.random.default_rng(0)


def floats(*shape: int) -> Any:
    return RANDOM.standard_normal(shape).astype(np.float32)


def integers(low: int, high: int, *shape: int) -> Any:
    return RANDOM.integers(low, high, shape).astype(np.int32)


def program(*arguments: Any) -> Callable[[Callable[..., Any]], None]:
    def add(function: Callable[..., Any]) -> None:
        PROGRAMS[function.__name__] = (function, arguments)

    return add


def convolve(x: Any, w: Any, stride: int = 1, **options: Any) -> Any:
    layouts = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(
        x, w, (stride, stride), "SAME", dimension_numbers=layouts, **options
    )


@program(floats(6, 8), floats(8, 3), floats(5, 6), integers(0, 3, 5))
def training_step_of_a_perceptron(w1: Any, w2: Any, x: Any, labels: Any) -> Any:
    def loss(weights: Any) -> Any:
        logits = jax.nn.gelu(x @ weights[0]) @ weights[1]
        return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()

    value, gradients = jax.value_and_grad(loss)((w1, w2))
    return value, w1 - 0.1 * gradients[0], w2 - 0.1 * gradients[1]


@program(floats(2, 9, 9, 4), floats(3, 3, 4, 6), floats(3, 3, 1, 6))
def gradient_of_a_convolutional_network(x: Any, w: Any, depthwise: Any) -> Any:
    def loss(x: Any, w: Any, depthwise: Any) -> Any:
        y = jax.nn.relu(convolve(x, w, 2))
        y = convolve(y, depthwise, feature_group_count=6, rhs_dilation=(2, 1))
        y = lax.reduce_window(y, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        return lax.reduce_window(y, 0.0, lax.add, (1, 2, 2, 1), (1, 1, 1, 1), "VALID").var()

    return jax.grad(loss, (0, 1, 2))(x, w, depthwise)


@program(floats(2, 7, 4, 8), floats(2, 7, 2, 8), floats(2, 7, 2, 8))
def attention_and_its_gradient(q: Any, k: Any, v: Any) -> Any:
    def attend(q: Any, k: Any, v: Any) -> Any:
        return jax.nn.dot_product_attention(q, k, v, is_causal=True)

    return attend(q, k, v), jax.grad(lambda *qkv: (attend(*qkv) ** 2).sum(), (0, 1, 2))(q, k, v)


@program(floats(5, 5) / 3, floats(12, 2, 5))
def gradient_through_a_scan(w: Any, xs: Any) -> Any:
    def loss(w: Any) -> Any:
        def step(state: Any, x: Any) -> Any:
            state = jnp.tanh(state @ w + x)
            return state, state.sum()

        return lax.scan(step, jnp.zeros((2, 5)), xs)[1].sum()

    return jax.value_and_grad(loss)(w)


@program(floats(20, 4), integers(-25, 25, 3, 6))
def gradient_of_an_embedding(table: Any, ids: Any) -> Any:
    return table[ids], jax.grad(lambda table: (table[ids] ** 2).sum())(table)


@program(np.array([[3, -0.0, np.nan, 0, -np.inf, 3, 1]] * 2, np.float32), integers(0, 3, 2, 9))
def sorts(x: Any, ties: Any) -> Any:
    return (
        jnp.sort(x),
        jnp.argsort(x, descending=True),
        jnp.argsort(ties, axis=0),
        jnp.lexsort(ties),
        lax.top_k(ties, 4),
        jnp.median(ties, axis=1),
        jnp.searchsorted(jnp.sort(ties[0]), ties[1]),
        jnp.unique(ties, size=4, fill_value=-1),
    )


@program(floats(6, 5), integers(-8, 8, 7), floats(7, 5))
def scatters(x: Any, rows: Any, updates: Any) -> Any:
    return (
        x.at[rows].add(updates),
        x.at[rows].max(updates, mode="clip"),
        x.at[:, rows].multiply(updates[:, :1].T),
        x.at[1:5:2, 2].set(7.0),
        x.at[rows, rows].min(updates[:, 0]),
        x.at[jnp.arange(3)].apply(jnp.sin),
        jax.ops.segment_sum(updates, rows, 4),
        jax.vmap(lambda row, at: row.at[at].set(0.0))(x, rows[:6]),
        jnp.bincount(rows, length=5),
    )


@program(floats(4, 5, 6), integers(-2, 7, 3), integers(0, 5, 2, 3))
def gathers_and_slices(x: Any, at: Any, grid: Any) -> Any:
    return (
        x[at, :, grid],
        x[::-1, 1:4, ::2],
        jax.vmap(lambda start: lax.dynamic_slice(x, (start, 1, start), (2, 3, 2)))(at),
        lax.dynamic_update_slice(x, x[:2, :2, :3] * 2, tuple(at)),
        jnp.pad(x, ((1, 0), (2, 2), (0, 3)), mode="reflect"),
        lax.pad(x, 1.5, ((1, -1, 1), (0, 0, 2), (-2, 1, 0))),
        jnp.roll(x, at[0], 1),
        jnp.triu(x[0]),
        jax.image.resize(x, (4, 8, 9), "bilinear"),
    )


@program(floats(5, 11))
def reductions_and_scans(x: Any) -> Any:
    return (
        x.argmax(1),
        x.argmin(),
        x.cumsum(1),
        lax.cumprod(x, 0, reverse=True),
        lax.cummax(x, 1),
        lax.cumlogsumexp(x, 1),
        lax.associative_scan(jnp.add, x),
        jax.nn.logsumexp(x, 0),
        (x > 1).any(1),
        jnp.einsum("ij,kj,kl->li", x, x, x),
    )


@program(floats(4), np.int32(27), integers(-1, 5, 6))
def branches_and_loops(x: Any, start: Any, choices: Any) -> Any:
    def collatz(state: Any) -> Any:
        n, steps = state
        return lax.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), steps + 1

    branches = [jnp.sin, jnp.cos, jnp.abs]
    return (
        lax.while_loop(lambda state: state[0] != 1, collatz, (start, 0)),
        lax.fori_loop(0, start, lambda i, y: y * 0.9 + i, x),
        lax.map(lambda choice: lax.switch(choice, branches, x), choices),
    )


@program(np.array([1, 2], np.uint32))
def random_numbers(seed: Any) -> Any:
    keys = jax.random.split(jax.random.wrap_key_data(seed), 4)
    return (
        jax.random.normal(keys[0], (3, 5)),
        jax.random.randint(keys[1], (7,), 0, 100),
        jax.random.permutation(keys[2], 9),
        jax.random.categorical(keys[3], jnp.arange(12.0).reshape(3, 4) / 9),
    )


@program(floats(9) * 3, integers(-9, 9, 9), np.array([0, 1, -1, 2, 0, 33, 5, -7, 3], np.int32))
def elementwise_edges(x: Any, a: Any, b: Any) -> Any:
    special = jax.scipy.special
    return (
        (special.gammaln(x), special.digamma(x), special.erfinv(x / 9), special.ndtr(x)),
        (jnp.round(x), jnp.cbrt(x), jnp.arctan2(x, x[::-1]), jnp.nextafter(x, 0), x % 2),
        (a // b, a % b, a << b, a >> b, lax.population_count(a), lax.clz(a), a**2),
        ((x * 99).astype(np.int8), (x * 99).astype(np.uint8), x.view(np.uint8), a.astype(bool)),
    )
