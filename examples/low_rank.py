"""Factorises a model's products, checks it and times it: low_rank.py MODEL [RTOL [INPUTS.npz]]"""

import sys
import timeit
from functools import partial

import numpy as np
import rtir
from rtir.ir import Builder, Op, Value

#: The share of each weight's singular values that is kept.
SHARE = 0.4


@rtir.pattern("graph.matmul")
def low_rank(op: Op, b: Builder) -> Value | None:
    x, weight = op.operands[:2]
    w = weight.array
    if w is None or w.ndim != 2 or weight.name == "factor":
        return None
    u, s, v = np.linalg.svd(w, full_matrices=False)
    rank = max(1, int(SHARE * len(s)))
    narrow = b.value("graph.matmul", x, b.constant(u[:, :rank] * s[:rank], "factor"))
    return b.value("graph.matmul", narrow, b.constant(v[:rank], "factor"))


module = rtir.load(sys.argv[1]).run_passes("infer-types,fold-constants")
rtol = float(sys.argv[2]) if len(sys.argv) > 2 else None
if len(sys.argv) > 3:
    inputs = dict(np.load(sys.argv[3]))
else:
    shapes = [[n if isinstance(n, int) else 8 for n in it.shape or ()] for it in module.inputs]
    inputs = {it.name: np.ones(shapes[n], it.dtype) for n, it in enumerate(module.inputs)}

smaller = module.run_passes(low_rank, verify_semantics=rtir.Semantics(rtol=rtol, inputs=inputs))
print(len(smaller.remarks), "products factorised")
for name, model in ("before", module.compile(threads=1)), ("after", smaller.compile(threads=1)):
    seconds = min(timeit.repeat(partial(model, inputs), number=1, repeat=50))
    print(f"{name}: {1e3 * seconds:.3f} ms")
