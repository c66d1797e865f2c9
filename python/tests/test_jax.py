"""StableHLO as JAX prints it, beside JAX's own results."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import rtir
from jax_programs import PROGRAMS, floats


def check(found: Any, expected: Any) -> None:
    leaves = jax.tree.leaves(expected)
    assert len(found) == len(leaves)
    for position, wanted in enumerate(leaves):
        assert found[position].dtype == wanted.dtype
        np.testing.assert_allclose(
            found[position], wanted, rtol=1e-4, atol=1e-5, err_msg=f"output {position}"
        )


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_matches_jax(name: str) -> None:
    function, arguments = PROGRAMS[name]
    text = jax.jit(function).lower(*arguments).as_text()

    model = rtir.load(text.encode()).compile()

    check(model(*arguments), jax.jit(function)(*arguments))


def test_symbolic_shapes_run_at_any_size() -> None:
    def function(x: Any) -> Any:
        rows = jax.nn.softmax(x @ x.T) @ x
        return jnp.concatenate([rows, x[1:]]).reshape(-1, 2), x.argmax(0), x.mean(0), x[::2]

    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 4"), np.float32)
    text = jax.export.export(jax.jit(function))(shape).mlir_module()

    model = rtir.load(text.encode()).compile()

    for rows in (1, 2, 7):
        x = floats(rows, 4)
        check(model(x), jax.jit(function)(x))


def test_all_that_cannot_be_compiled_is_named_at_once() -> None:
    def function(x: Any) -> Any:
        return jax.scipy.special.zeta(jnp.linalg.eigvalsh(x), 2.0)

    text = jax.jit(function).lower(floats(3, 3)).as_text()

    with pytest.raises(rtir.Error) as raised:
        rtir.load(text.encode())

    assert "syevd" in str(raised.value)
    assert "`chlo.zeta` cannot be compiled" in str(raised.value)
