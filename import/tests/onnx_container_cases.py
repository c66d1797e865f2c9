"""The cases of against_onnxruntime.py on sequences, optionals and random numbers."""

from collections.abc import Iterator

from conformance import Case
from onnx_model_builder import Input, given, program

ROWS = Input("N=5 3")
UNEVEN = "sizes = Constant<value_ints = [1, 4]>() parts = SplitToSequence(x, sizes)"


def sequences_of_tensors() -> Iterator[Case]:
    for place in -2, 1, 2:
        at = given(place, "i8")
        body = f"{UNEVEN} y = SequenceAt(parts, at)"
        yield program(f"SequenceAt {place}", body, stops=place == 2, x=ROWS, at=at)
        body = f"{UNEVEN} rest = SequenceErase(parts, at) y = ConcatFromSequence<axis = 0>(rest)"
        yield program(f"SequenceErase {place}", body, stops=place == 2, x=ROWS, at=at)
        body = (
            f"{UNEVEN} more = SequenceInsert(parts, z, at) y = ConcatFromSequence<axis = 0>(more)"
        )
        yield program(f"SequenceInsert {place}", body, x=ROWS, z=Input("2 3"), at=at)
    body = """
        rows = SplitToSequence<keepdims = 0>(x)
        y = ConcatFromSequence<axis = 1, new_axis = 1>(rows)
        count = SequenceLength(rows)
    """
    yield program("SplitToSequence into rows", body, "float y, int64 count", x=ROWS)
    body = "parts = SplitToSequence(x, size) y = SequenceAt(parts, at)"
    last = given(-1, "i8")
    yield program("SplitToSequence with a remainder", body, x=ROWS, size=given(2, "i8"), at=last)
    body = f"""
        {UNEVEN}
        mapped = SequenceMap<body = g (float[?, 3] part) => (float[?, 3] out) {{
            out = Softmax<axis = 0>(part)
        }}>(parts)
        y = ConcatFromSequence<axis = 0>(mapped)
    """
    yield program("SequenceMap", body, x=ROWS)
    body = """
        none = SequenceEmpty()
        all = Loop<body = g (int64 i, bool c, seq(float[]) so_far) => (bool d, seq(float[]) more) {
            d = Identity(c)
            zero = Constant<value_ints = [0]>()
            end = Unsqueeze(i, zero)
            part = Slice(x, zero, end)
            more = SequenceInsert(so_far, part)
        }>(count, , none)
        y = ConcatFromSequence<axis = 0>(all)
    """
    yield program("SequenceInsert in a loop", body, x=ROWS, count=given(4, "i8"))


def optionals() -> Iterator[Case]:
    choice = """
        maybe = If<
            then_branch = g () => (optional(float[]) some) { some = Optional(x) },
            else_branch = g () => (optional(float[]) none) { none = Optional<type = float[]>() }
        >(flag)
    """
    for holds in False, True:
        flag = given(holds, "?")
        body = f"{choice} y = OptionalHasElement(maybe)"
        yield program(f"OptionalHasElement {holds}", body, "bool y", x=ROWS, flag=flag)
        body = f"{choice} y = OptionalGetElement(maybe)"
        yield program(f"OptionalGetElement {holds}", body, stops=not holds, x=ROWS, flag=flag)


def random_numbers() -> Iterator[Case]:
    """rt draws other numbers than ONNX Runtime, so these give only rounded moments."""
    moments = """
        reals = Cast<to = 1>(drawn)
        squares = Mul(reals, reals)
        first = ReduceMean(reals)
        second = ReduceMean(squares)
        y = Round(first)
        z = Round(second)
    """
    draws = {
        "RandomUniform": "drawn = RandomUniform<shape = [300, 300], high = 6.0>()",
        "RandomUniformLike": "drawn = RandomUniformLike<low = -3.0, high = 3.0>(x)",
        "RandomNormal": "drawn = RandomNormal<shape = [300, 300], mean = 1.0, scale = 2.0>()",
        "RandomNormalLike": "drawn = RandomNormalLike<scale = 3.0>(x)",
        "Bernoulli": "a = Bernoulli(x) b = Add(a, a) drawn = Add(b, b)",
        "Multinomial": "drawn = Multinomial<sample_size = 300>(logits)",
    }
    x, logits = Input("N=300 300", low=0.5, high=0.5), given([[0, -99, 0]] * 300)
    for name, draw in draws.items():
        yield program(name, f"{draw} {moments}", "float y, float z", x=x, logits=logits)
