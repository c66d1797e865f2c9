"""TFLite cases with loops, branches, states or random numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy import float32 as f32
from numpy import int8 as i8
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import int64 as i64
from tflite_case_builder import (
    RELU,
    TANH,
    case,
    chain,
    coded_weights,
    codes,
    fixed,
    floats,
    given,
    like,
    model,
    result,
    rng,
    weights,
)
from tflite_writer import Graph, Op, Tensor


def recurrent() -> None:
    def state(size: int) -> Tensor:
        return Tensor("state", np.zeros((2, size), f32))

    def rnn() -> list[Tensor]:
        return [weights(4, 3), weights(4, 4), weights(4), state(4)]

    def lstm(matrix: Any = weights, extras: bool = False) -> list[Any]:
        """With `extras`, it has coupled gates, peepholes and a projection."""
        size = 2 if extras else 4
        gates = [matrix(4, 3) for _ in range(4)] + [matrix(4, size) for _ in range(4)]
        gates += [None] * 3 + [weights(4) for _ in range(4)] + [None] * 2
        if extras:
            gates[0] = gates[4] = gates[11] = None
            gates[9:11], gates[15:] = [matrix(4), matrix(4)], [matrix(2, 4), weights(2)]
        return gates

    tanh: dict[str, Any] = {"fusedActivationFunction": TANH}
    case("RNN", [floats(2, 3), *rnn()], "RNN", **tanh)
    case("UNIDIRECTIONAL_SEQUENCE_RNN", [floats(2, 5, 3), *rnn()], "SequenceRNN", **tanh)
    inputs = [floats(5, 2, 3), *rnn(), *rnn(), None, None, None]
    table = "BidirectionalSequenceRNN"
    case("BIDIRECTIONAL_SEQUENCE_RNN", inputs, table, timeMajor=True, mergeOutputs=True, **tanh)
    case("LSTM", [floats(2, 3), *lstm(), state(4), state(4)], "LSTM", **tanh)
    name, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
    case(name, [floats(2, 11, 3), *lstm(), state(4), state(4)], table, **tanh)
    norms = [None, weights(4), weights(4), weights(4)]
    inputs = [floats(4, 2, 3), *lstm(extras=True), state(2), state(4), *norms]
    case(f"{name}.extras", inputs, table, timeMajor=True, cellClip=0.5, projClip=0.8, **tanh)
    inputs = [floats(2, 4, 3), *lstm(coded_weights, extras=True), state(2), state(4)]
    case(f"{name}.hybrid", inputs, table, asymmetricQuantizeInputs=True, **tanh)
    inputs = [floats(3, 2, 3), *lstm(), *lstm(), *(state(4) for _ in range(4)), *[None] * 9]
    table = "BidirectionalSequenceLSTM"
    case("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, table, [result(), result()], **tanh)


def control() -> None:
    def single(name: str) -> Graph:
        x, y = floats(3), replace(floats(3), role="result")
        return Graph([x], [Op(name, [x], [y])], [y])

    def caller(op: Op) -> Graph:
        return Graph([t for t in op.inputs if t], [op], op.outputs)

    for holds in False, True:
        branches = {"thenSubgraphIndex": 1, "elseSubgraphIndex": 2}
        op = Op("IF", [given([holds], bool), floats(3)], [result()], "If", branches)
        model(f"IF.{holds}", [caller(op), single("EXP"), single("NEG")])
    call = {"name": "test.exp", "decompositionSubgraphIndex": 1, "compositeAttributes": [0, 0, 1]}
    op = Op("STABLEHLO_COMPOSITE", [floats(3)], [result()], "StableHLOComposite", call)
    model("STABLEHLO_COMPOSITE", [caller(op), single("EXP")])

    count, x, verdict = given(0), floats(3), result(bool)
    following, cosine = result(i32), replace(x, role="result")
    test = Graph([count, x], [Op("LESS", [count, fixed(12)], [verdict])], [verdict])
    steps = [Op("ADD", [count, fixed(1)], [following]), Op("COS", [x], [cosine])]
    parts = {"condSubgraphIndex": 1, "bodySubgraphIndex": 2}
    op = Op("WHILE", [count, x], [result(i32), result()], "While", parts)
    model("WHILE", [caller(op), test, Graph([count, x], steps, [following, cosine])])


def streaming() -> None:
    """Models that keep a state from run to run."""
    tanh = {"fusedActivationFunction": TANH}
    inputs = [
        floats(2, 3),
        weights(4, 3),
        weights(4, 4),
        weights(4),
        Tensor("state", np.zeros((2, 4), f32)),
    ]
    chain("RNN.steps", Op("RNN", [*inputs], [result()], "RNN", tanh), steps=3)
    inputs = [
        floats(2, 3),
        weights(4, 3),
        weights(4, 5),
        weights(2),
        Tensor("state", np.zeros((2, 20), f32)),
    ]
    chain(
        "SVDF",
        Op("SVDF", [*inputs], [result()], "SVDF", {"rank": 2, "fusedActivationFunction": RELU}),
        steps=7,
    )

    def handle() -> tuple[Tensor, Op]:
        resource = replace(result(), fields={"type": schema.TensorType.RESOURCE})
        return resource, Op("VAR_HANDLE", [], [resource], "VarHandle", {"sharedName": "total"})

    x, (total, find), before, after = floats(3), handle(), result(), result()
    ops = [
        Op("CALL_ONCE", [], [], "CallOnce", {"initSubgraphIndex": 1}),
        find,
        Op("READ_VARIABLE", [total], [before]),
        Op("ADD", [before, x], [after]),
        Op("ASSIGN_VARIABLE", [total, after], []),
    ]
    total, find = handle()
    start = Graph([], [find, Op("ASSIGN_VARIABLE", [total, weights(3)], [])], [])
    label = "CALL_ONCE.VAR_HANDLE.READ_VARIABLE.ASSIGN_VARIABLE"
    model(label, [Graph([x], ops, [after]), start], steps=3)

    # At the finer step LiteRT has no `tanh` for the cell state.
    for power in -13, -16:
        x = codes(i8, 1, 6, 3, reach=1)
        gates = [coded_weights(4, 3) for _ in range(4)] + [coded_weights(4, 4) for _ in range(4)]
        biases = [
            replace(fixed(rng.integers(-9000, 9000, 4)), scale=x.scale * w.scale) for w in gates[:4]
        ]
        y = result(i8, 1)
        hidden = replace(y, role="state", data=np.zeros((1, 4), i8))
        cell = Tensor("state", np.zeros((1, 4), i16), 2.0**power)
        operands = [x, *gates, None, None, None, *biases, None, None, hidden, cell, *[None] * 4]
        name, table = "UNIDIRECTIONAL_SEQUENCE_LSTM", "UnidirectionalSequenceLSTM"
        op = Op(name, operands, [y], table, tanh, [*(result() for _ in range(4)), like(y)])
        chain(f"{name}.int8_{-power}", op, atol=1)


def random_numbers() -> None:
    """rt draws other numbers than LiteRT, so these give only a rounded mean."""

    def mean(name: str, inputs: list[Any], dtype: Any, axes: list[int], factor: float) -> None:
        drawn, reals, average, scaled = result(dtype), result(), result(), result()
        chain(
            name,
            Op(name, inputs, [drawn], "Random", {"seed": 1}),
            Op("CAST", [drawn], [reals]),
            Op("MEAN", [reals, fixed(axes)], [average], "Reducer"),
            Op("MUL", [average, given(factor, f32)], [scaled], "Mul"),
            Op("ROUND", [scaled], [result()]),
        )

    mean("RANDOM_UNIFORM", [fixed([9000])], f32, [0], 20)
    mean("RANDOM_STANDARD_NORMAL", [fixed([9000])], f32, [0], 6)
    mean("MULTINOMIAL", [fixed([[0, -99, np.log(3)]], f32), fixed(9000)], i64, [0, 1], 8)
