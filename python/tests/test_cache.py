"""The compile cache."""

import os
import resource
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import pytest
import rtir
from rtir.ir import Builder, Op, Value
from support import CNN, IMAGE, MODELS, SCORES, run


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "rt" / "compiled"


def scaling(count: int) -> rtir.Module:
    """A model whose weight takes `4 * count` bytes."""
    ty = f"tensor<{count}xf32>"
    weight = np.arange(count, dtype=np.float32).tobytes().hex()
    return rtir.parse(
        f"""func.func @main(%x: {ty}) -> {ty} {{
              %w = graph.constant dense<"0x{weight}"> : {ty}
              %y = graph.binary mul %x, %w : {ty}
              return %y : {ty}
            }}"""
    )


def test_a_hit_is_the_same_model() -> None:
    first, second = (rtir.load(CNN).compile(profile=True) for _ in range(2))
    assert (first.cache, second.cache) == ("miss", "hit")
    image = np.load(IMAGE)
    np.testing.assert_array_equal(second(image)[0], first(image)[0])
    np.testing.assert_allclose(second(image)[0], np.load(SCORES), atol=1e-5)
    assert (second.inputs, second.outputs) == (first.inputs, first.outputs)
    assert second.remarks == first.remarks != ()
    assert [it[:3] for it in second.profile(image)] == [it[:3] for it in first.profile(image)]


def test_a_hit_fails_with_the_same_diagnostic() -> None:
    said = []
    for _ in range(2):
        model = rtir.load(MODELS / "lookup.mlir").compile()
        with pytest.raises(rtir.Error, match="embedding") as error:
            model(np.ones((2, 4), "f4"), [5], [[1]])
        said.append(str(error.value))
    assert model.cache == "hit" and said[0] == said[1]


def test_each_option_that_changes_the_code_misses() -> None:
    compilations: list[Callable[[], rtir.Model]] = [
        lambda: rtir.load(CNN).compile(),
        lambda: rtir.load(CNN).compile(profile=True),
        lambda: rtir.load(CNN).compile(skip_pass=["fuse"]),
        lambda: rtir.load(CNN, precision="bf16").compile(),
        lambda: rtir.load(CNN, outputs=["pool"]).compile(),
        lambda: rtir.load(CNN, input_shapes={"image": [2, 3, 32, 32]}).compile(),
        lambda: rtir.load(CNN, target=os.uname().machine.replace("_", "-")).compile(),
    ]
    assert {compile().cache for compile in compilations} == {"miss"}
    assert {compile().cache for compile in compilations} == {"hit"}
    assert rtir.load(CNN).compile(threads=3).cache == "hit"
    assert rtir.load(CNN).compile(cache=False).cache == "off"


def test_one_changed_weight_in_a_side_file_misses(tmp_path: Path) -> None:
    path, side = tmp_path / "model.onnx", tmp_path / "weights"
    onnx.save(onnx.load(CNN), path, save_as_external_data=True, location=side.name)
    before = rtir.load(path).compile()(np.load(IMAGE))[0]
    weights, status = np.fromfile(side, np.float32), side.stat()
    weights[0] += 1
    weights.tofile(side)
    os.utime(side, ns=(status.st_atime_ns, status.st_mtime_ns))
    model = rtir.load(path).compile()
    assert model.cache == "miss" and not np.array_equal(model(np.load(IMAGE))[0], before)


def test_a_placed_pass_always_runs() -> None:
    factors = [2.0, 2.0, 3.0]

    @rtir.pattern("graph.binary")
    def rescale(op: Op, b: Builder) -> Value | None:
        if op.operands[1].name == "factor":
            return None
        factor = b.constant(np.float32(factors.pop(0)), "factor")
        return b.value("graph.binary", op.operands[0], factor, kind="mul")

    models = [scaling(4).compile(pass_at={"graph-end": rescale}) for _ in range(3)]
    assert [model.cache for model in models] == ["miss", "hit", "miss"]
    assert [model([1, 1, 1, 1])[0][0] for model in models] == [2, 2, 3]


@pytest.mark.parametrize("damage", ["flip", "cut", "empty", "another's", "shared"])
def test_an_entry_that_cannot_be_trusted_is_replaced(folder: Path, damage: str) -> None:
    scaling(9).compile()
    (other,) = folder.iterdir()
    scaling(8).compile()
    (entry,) = set(folder.iterdir()) - {other}
    data = bytearray(entry.read_bytes())
    data[-40] ^= damage == "flip"
    changed = {"cut": bytes(data[:-1]), "empty": b"", "another's": other.read_bytes()}
    entry.write_bytes(changed.get(damage, bytes(data)))
    if damage == "shared":
        entry.chmod(0o666)
    model = scaling(8).compile()
    assert model.cache == "miss" and model([1] * 8)[0].tolist() == list(range(8))
    assert scaling(8).compile().cache == "hit"


def test_entries_are_private_and_a_shared_folder_is_not_used(folder: Path) -> None:
    scaling(8).compile()
    assert [path.stat().st_mode & 0o777 for path in [folder, *folder.iterdir()]] == [0o700, 0o600]
    folder.chmod(0o777)
    assert [scaling(count).compile().cache for count in (8, 9, 9)] == ["miss"] * 3


def test_the_entries_used_longest_ago_go(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RT_COMPILE_CACHE_MB", "1")
    a, b, c, huge = 100_000, 100_001, 100_002, 300_000
    uses = [scaling(count).compile().cache for count in (a, b, a, c, huge, huge, a, c, b)]
    assert uses == ["miss", "miss", "hit", "miss", "miss", "miss", "hit", "hit", "miss"]
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 2**20


def test_a_disk_that_refuses_only_loses_the_cache(folder: Path) -> None:
    def limit_files() -> None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    done = subprocess.run(["rt-run", CNN], preexec_fn=limit_files, capture_output=True)
    assert done.returncode == 0 and not folder.exists()
    folder.parent.mkdir(parents=True)
    folder.write_text("not a folder")
    assert [scaling(8).compile().cache for _ in range(2)] == ["miss", "miss"]


def test_concurrent_writers_leave_one_whole_entry(folder: Path) -> None:
    command = ["rt-run", str(CNN), "--input", str(IMAGE), "--expect", str(SCORES), "--json"]
    writers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(list(folder.iterdir())) == 1
    assert '"cache":"hit"' in run(*command)
    assert '"cache":"off"' in run(*command, "--no-cache")
    assert "fold-bn" in run(*command, "--mlir-timing")


def test_the_size_is_a_number_and_0_turns_it_off(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("RT_COMPILE_CACHE_MB", "0")
    assert scaling(8).compile().cache == "off"
    monkeypatch.setenv("RT_COMPILE_CACHE_MB", "2G")
    assert run("rt-run", CNN, status=2) == (
        'error[run::usage]: RT_COMPILE_CACHE_MB is "2G", not a number of megabytes\n'
        "  help: 0 turns the cache off\n"
    )
