"""Standalone libraries, from C."""

import platform
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import rtir
from library import RUNNER, read_output, write_inputs
from numpy.typing import NDArray
from support import CNN, EXAMPLES, IMAGE, MODELS, SCORES, TESTS, need, run

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
HOST = platform.machine()
UNSUPPORTED_CPU = 5

API_ERRORS = r"""the input `table` is f32[N, 4], but was given f64[2, 4]
the input `table` is f32[N, 4], but was given f32[2]
the input `table` is f32[N, 4], but was given f32[2, 5]
the input `table` is f32[N, 4], but was given f32[-2, 4]
the input `table` is f32[N, 4], but was given f32[9223372036854775807, 4]
the input `*/ "%s\??/ /*é` is f32[M, 1], but was given f32[2, 1], and axis 0 of `ids:0` has M = 3
the input `ids:0` has no data
the input `ids:0` has no shape
`ids:0` must hold indices into axis 0 of input `table`, whose size is 2; it has 2 at [2] (gather `embedding`)
wrong number of inputs: the model takes 3, but was given 2
wrong number of outputs: the model gives 2, but there is room for 0
the context is null
there is nowhere to put the context
cannot start 18446744073709551615 threads: Resource temporarily unavailable
out of memory for a memref<?xi8>
"""  # noqa: E501


class Machine:
    """Builds for a target, and runs on this CPU or on an emulated one."""

    def __init__(self, target: str = "host", cpu: str | None = None) -> None:
        is_arm = target == "aarch64" or target.startswith("cortex")
        architecture = HOST if target == "host" else "aarch64" if is_arm else "x86_64"
        self.target = target
        self.cc = "cc" if architecture == HOST else f"{architecture}-linux-gnu-gcc"
        self.emulator = [f"qemu-{architecture}", "-cpu", cpu] if cpu else []
        if architecture != HOST:
            self.emulator += ["-L", f"/usr/{architecture}-linux-gnu"]
        need(self.cc, *self.emulator[:1])

    def compile(self, model: Path, library: Path) -> Path:
        cc = " ".join([self.cc, *STRICT])
        run("rt-compile", model, "--target", self.target, "--cc", cc, "-o", library)
        return library

    def link(self, source: Path, *libraries: Path) -> list[object]:
        """Gives the command that runs the program."""
        folder = libraries[0].parent
        flags = ["-std=c99", *STRICT, "-I", folder, "-lm", "-pthread", "-Wl,-rpath,$ORIGIN"]
        run(self.cc, source, *libraries, *flags, "-o", folder / "program")
        return [*self.emulator, folder / "program"]

    def runner(self, model: Path, folder: Path, *inputs: NDArray[Any]) -> list[object]:
        write_inputs(folder, inputs)
        return [*self.link(RUNNER, self.compile(model, folder / "model.so")), 2, 0, folder]


@pytest.mark.parametrize(
    ("suffix", "target", "cpu"),
    [(".so", "host", None), (".a", "host", None), (".a", "cortex-a72", "cortex-a72")],
)
def test_three_models_in_one_program(
    tmp_path: Path, suffix: str, target: str, cpu: str | None
) -> None:
    machine = Machine(target, cpu)
    names = ["lookup", "square", "allocate"]
    libraries = [machine.compile(MODELS / f"{it}.mlir", tmp_path / (it + suffix)) for it in names]
    assert run(*machine.link(TESTS / "api.c", *libraries)) == API_ERRORS


def test_the_c_example_is_right_and_clean_under_valgrind(tmp_path: Path) -> None:
    need("valgrind")
    # Valgrind knows no AVX-512.
    target = "x86-64-v3" if HOST == "x86_64" else "aarch64"
    library = tmp_path / "small_cnn.so"
    run("rt-compile", CNN, "--target", target, "-o", library)
    program = Machine().link(EXAMPLES / "classify.c", library)
    checks = ["--quiet", "--error-exitcode=9", "--leak-check=full", "--errors-for-leak-kinds=all"]
    assert run("valgrind", *checks, *program, IMAGE) == "class 0, with score 0.349\n"


def test_a_library_needs_and_exports_little(tmp_path: Path) -> None:
    library = Machine().compile(CNN, tmp_path / "net.so")
    needed = re.findall(r"NEEDED.*\[([a-z]+)", run("readelf", "--dynamic", library))
    assert set(needed) <= {"libc", "libm", "libpthread", "ld"}
    exported = re.findall(r" [A-Z] (\w+)", run("nm", "--dynamic", "--defined-only", library))
    functions = ["create", "describe", "destroy", "device", "run", "trim"]
    assert exported == [*(f"net_{name}" for name in functions), "rt_library"]
    assert re.search(r"GNU_STACK.* RW ", run("readelf", "--wide", "--program-headers", library))
    run("c++", "-std=c++11", *STRICT, "-fsyntax-only", "-x", "c++", tmp_path / "net.h")


@pytest.mark.parametrize("name", ["net.so", "net.a"])
def test_the_bytes_depend_on_neither_the_folder_nor_the_cores(tmp_path: Path, name: str) -> None:
    first, second = tmp_path / "a", tmp_path / "b c"
    for folder, prefix in [(first, []), (second, ["taskset", "1"])]:
        folder.mkdir()
        (folder / "copy.onnx").write_bytes(CNN.read_bytes())
        run(*prefix, "rt-compile", folder / "copy.onnx", "-o", name, cwd=folder)
    for file in [name, "net.h"]:
        assert (first / file).read_bytes() == (second / file).read_bytes()


def test_c_gives_the_bytes_that_the_compiler_s_own_process_gives(tmp_path: Path) -> None:
    # These weights are large enough to be moved to huge pages.
    weights = np.random.default_rng(0).standard_normal((600, 600), np.float32)
    ty = "tensor<600x600xf32>"
    (tmp_path / "dense.mlir").write_text(f"""func.func @main(%x: {ty}) -> {ty} {{
      %w = graph.constant dense<"0x{weights.tobytes().hex()}"> : {ty}
      %y = graph.matmul %x, %w : {ty}
      return %y : {ty}
    }}""")
    run(*Machine().runner(tmp_path / "dense.mlir", tmp_path, weights))
    found = read_output(tmp_path, 0, np.float32)
    np.testing.assert_allclose(found, weights @ weights, atol=1e-3)
    np.testing.assert_array_equal(found, rtir.load(tmp_path / "dense.mlir").compile()(weights)[0])
    np.testing.assert_array_equal(found, rtir.load_library(tmp_path / "model.so")(weights)[0])


OLDEST = [("x86-64", "Opteron_G1"), ("cortex-a53", "cortex-a53"), ("cortex-a76", "cortex-a76")]


@pytest.mark.parametrize(("target", "cpu"), OLDEST)
def test_a_target_s_code_runs_on_its_oldest_cpu(tmp_path: Path, target: str, cpu: str) -> None:
    run(*Machine(target, cpu).runner(CNN, tmp_path, np.load(IMAGE)))
    np.testing.assert_allclose(read_output(tmp_path, 0, np.float32), np.load(SCORES), atol=1e-5)


@pytest.mark.parametrize(("target", "cpu"), OLDEST)
def test_every_type_and_libm_link_and_agree(tmp_path: Path, target: str, cpu: str) -> None:
    ops, results = [], []
    for ty in ["f16", "bf16", "f32", "f64"]:
        ops.append(f"%{ty} = graph.cast %x {{to = {ty}}} : tensor<21x{ty}>")
        for op in ["sin", "exp", "round", "floor", "sqrt"]:
            ops.append(f"%{op}_{ty} = graph.unary {op} %{ty} : tensor<21x{ty}>")
            results.append(f"%{op}_{ty}")
        for integer in ["i8", "ui8", "i64", "ui64"]:
            ops.append(
                f"%{integer}_{ty} = graph.cast %{ty} {{to = {integer}}} : tensor<21x{integer}>"
            )
            ops.append(
                f"%via_{integer}_{ty} = graph.cast %{integer}_{ty} {{to = {ty}}} : tensor<21x{ty}>"
            )
            results.append(f"%via_{integer}_{ty}")
    ops += [f"{it}_wide = graph.cast {it} {{to = f64}} : tensor<21xf64>" for it in results]
    ty, body = f"tensor<{21 * len(results)}xf64>", "\n".join(ops)
    (tmp_path / "types.mlir").write_text(f"""func.func @main(%x: tensor<21xf64>) -> {ty} {{
      {body}
      %all = graph.concat {", ".join(f"{it}_wide" for it in results)} {{axis = 0}} : {ty}
      return %all : {ty}
    }}""")
    x = np.arange(21) / 4
    run(*Machine(target, cpu).runner(tmp_path / "types.mlir", tmp_path, x))
    (wanted,) = rtir.load(tmp_path / "types.mlir").interpret(x)
    np.testing.assert_allclose(read_output(tmp_path, 0, np.float64), wanted, rtol=1e-6)


@pytest.mark.parametrize(
    ("target", "cpu", "lacks"),
    [
        ("x86-64-v3", "Nehalem", "avx, avx2, bmi, bmi2, f16c, fma, lzcnt, movbe"),
        ("cortex-a76", "cortex-a72", "rdm, fullfp16, dotprod"),
    ],
)
def test_a_cpu_that_lacks_instructions_is_refused(
    tmp_path: Path, target: str, cpu: str, lacks: str
) -> None:
    runner = Machine(target, cpu).runner(CNN, tmp_path, np.load(IMAGE))
    said = run(*runner, status=UNSUPPORTED_CPU)
    assert said == f"code for `{target}` cannot run here: this CPU lacks {lacks}\n"


@pytest.mark.parametrize("rows", [1, 13])
def test_four_bit_weights_on_arm_s_dot_products(tmp_path: Path, rows: int) -> None:
    model = tmp_path / "codes.mlir"
    model.write_text("""
    func.func @main(%x: tensor<?x64xf32>, %codes: tensor<20x2x16xui8>, %scales: tensor<20x2xf32>)
        -> tensor<?x20xf32> {
      %zero = graph.constant dense<8> : tensor<ui8>
      %y = graph.quantized_matmul %x, %codes, %scales, %zero {encoding = "u4", round_input = true}
          : tensor<?x20xf32>
      return %y : tensor<?x20xf32>
    }""")
    random = np.random.default_rng(0)
    x, scales = random.random((rows, 64), np.float32), random.random((20, 2), np.float32)
    inputs = x, random.integers(0, 256, (20, 2, 16), np.uint8), scales
    assert "sdot" in rtir.load(model, target="cortex-a76").assembly()
    run(*Machine("cortex-a76", "cortex-a76").runner(model, tmp_path, *inputs))
    expected = rtir.load(model).interpret(*inputs)[0]
    actual = read_output(tmp_path, 0, np.float32)
    np.testing.assert_allclose(actual.reshape(expected.shape), expected, atol=1e-4)


def test_llvm_knows_every_named_cpu() -> None:
    said = run("rt-compile", CNN, "--emit=asm", "--target=?", status=2)
    names = said.split("the targets are ")[1].splitlines()[0].split(", ")
    assert "cortex-a55" in names
    for name in set(names) - {"opencl", "mali"}:
        empty = MODELS / "allocate.mlir"
        assert run("rt-compile", empty, "--emit=asm", "--target", name, "-o", "/dev/null") == ""


DESCRIBE = r"""
#include <stdio.h>
#include "model.h"
int main(void) { return puts(model_describe()->target) < 0; }
"""


@pytest.mark.parametrize(
    ("cpu", "picked"), [("Haswell", "x86-64-v3"), ("Nehalem", "x86-64-v2"), ("qemu64", "x86-64-v2")]
)
@pytest.mark.parametrize("suffix", [".so", ".a"])
def test_a_library_for_a_fleet_picks_its_code(
    tmp_path: Path, cpu: str, picked: str, suffix: str
) -> None:
    machine = Machine("x86-64-v2,znver4,x86-64-v3", cpu)
    library = machine.compile(CNN, tmp_path / f"model{suffix}")
    (tmp_path / "describe.c").write_text(DESCRIBE)
    assert run(*machine.link(tmp_path / "describe.c", library)).splitlines()[-1] == picked
    write_inputs(tmp_path, [np.load(IMAGE)])
    command = [*machine.link(RUNNER, library), 2, 0, tmp_path]
    if cpu == "qemu64":
        assert "x86-64-v2" in run(*command, status=UNSUPPORTED_CPU)
    else:
        run(*command)
        np.testing.assert_allclose(read_output(tmp_path, 0, "f4"), np.load(SCORES), atol=1e-5)


def test_a_fleet_shares_the_weights_that_are_packed_alike(tmp_path: Path) -> None:
    ty = "tensor<300000xf32>"
    weight = np.arange(300_000, dtype=np.float32)
    module = rtir.parse(
        f"""func.func @main(%x: {ty}) -> {ty} {{
              %w = graph.constant dense<"0x{weight.tobytes().hex()}"> : {ty}
              %y = graph.binary add %x, %w : {ty}
              return %y : {ty}
            }}"""
    )
    targets = ["x86-64", "x86-64-v3", "znver4"] if HOST == "x86_64" else ["aarch64", "cortex-a76"]
    module.save_library(tmp_path / "a,b.so", targets=targets)
    assert (tmp_path / "a,b.so").stat().st_size < 1.5 * weight.nbytes
    assert "Library soname: [a,b.so]" in run("readelf", "-d", tmp_path / "a,b.so")
    model = rtir.load_library(tmp_path / "a,b.so")
    kept = model(weight)[0]
    model.trim()
    np.testing.assert_array_equal(model(kept)[0], 3 * weight)


def test_only_a_library_of_one_architecture_has_several_targets(tmp_path: Path) -> None:
    said = run("rt-compile", CNN, "--target=x86-64,aarch64", "-o", tmp_path / "m.so", status=1)
    assert said.startswith("error[link::usage]: `x86-64` and `aarch64` cannot share a library")
    said = run("rt-run", CNN, "--target=x86-64,x86-64-v3", status=2)
    assert said.startswith("error[run::usage]: only a library can have several targets")
