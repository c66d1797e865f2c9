"""rt-run and rt-compile, against the files that NumPy itself reads and writes."""

import os
import pty
import struct
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from support import CNN, IMAGE, MODELS, SCORES, run

LOOKUP = MODELS / "lookup.mlir"
SCALE = '*/ "%s\\??/ /*é'


@pytest.fixture(scope="module")
def library(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("library") / "lookup.so"
    run("rt-compile", LOOKUP, "-o", path)
    return path


def lookup_inputs() -> dict[str, Any]:
    table = np.asfortranarray(np.arange(12, dtype=">f4").reshape(3, 4))
    return {"table": table, "ids:0": np.array([2, 0]), SCALE: np.array([[1], [2]], np.float32)}


ROWS: NDArray[Any] = np.array([[9, 11, 13, 15], [1, 4, 7, 10]], np.float32)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_archives_go_in_and_out(tmp_path: Path, library: Path, save: Any) -> None:
    save(tmp_path / "in.npz", **lookup_inputs())
    for model in [LOOKUP, library]:
        run("rt-run", "--input", "in.npz", model, "-o", "out.NPZ", cwd=tmp_path)
        # One output is called `../rows`, which must not become a path.
        with np.load(tmp_path / "out.NPZ") as outputs:
            assert list(outputs) == ["output_0", "output_1"]
            np.testing.assert_array_equal(outputs["output_0"], ROWS, strict=True)
        run("rt-run", model, "--input", "in.npz", "--expect", "out.NPZ", "--atol=0", cwd=tmp_path)


def test_an_archive_keeps_plain_names(tmp_path: Path) -> None:
    np.savez(tmp_path / "in.npz", np.load(IMAGE))
    run("rt-run", CNN, "--input", "image=in.npz", "-o", "out.NPZ", cwd=tmp_path)
    with np.load(tmp_path / "out.NPZ") as outputs:
        np.testing.assert_allclose(outputs["scores"], np.load(SCORES), atol=1e-6)


def test_a_mismatch_is_located_and_the_outputs_are_still_written(
    tmp_path: Path, library: Path
) -> None:
    np.savez(tmp_path / "in.npz", **lookup_inputs())
    np.save(tmp_path / "rows.npy", ROWS + [[0, 0, 0, 0], [0, 0, 0.5, 0]])
    command = ["rt-run", library, "--input", "in.npz", "--expect", "../rows=rows.npy"]
    said = run(*command, "--output-dir", "out", status=1, cwd=tmp_path)
    assert "differs in 1 of 8 elements; the worst, at [1, 2], is 7.0 but should be 7.5" in said
    assert (tmp_path / "out" / "output_1.npy").exists()
    run(*command, "--rtol", 0.1, cwd=tmp_path)


def test_a_library_explains_wrong_inputs(tmp_path: Path, library: Path) -> None:
    def said(**changes: Any) -> str:
        np.savez(tmp_path / "in.npz", **lookup_inputs() | changes)
        return run("rt-run", library, "--input", tmp_path / "in.npz", status=1)

    assert "with `table` as `array.astype(np.float32)`" in said(table=np.zeros((3, 4)))
    assert "error[run::failed]" in said(table=np.zeros((1, 4), np.float32))
    assert "did you mean `table`?" in said(tabel=np.zeros(1))
    assert "in `table`, its elements are '|O'" in said(table=np.array([None]))
    assert "`table` is a random f32[7, 4]" in run("rt-run", library, "--input-shape", "table=7x4")


def test_a_file_that_is_no_library_of_ours_is_refused(tmp_path: Path, library: Path) -> None:
    whole = library.read_bytes()
    foreign = 183 if whole[18] == 62 else 62
    sources = {
        "plain": "int x;",
        "newer": "static const int version = 99; const void *const rt_library = &version;",
    }
    for name, text in sources.items():
        (tmp_path / "it.c").write_text(text)
        run("cc", "-shared", "-fPIC", "it.c", "-o", name, cwd=tmp_path)
    for contents, why in [
        (b"", "it is not a 64-bit shared library"),
        (whole[: len(whole) // 2], "it is cut short"),
        (whole[:18] + struct.pack("<H", foreign) + whole[20:], "error[run::target]"),
        ((tmp_path / "plain").read_bytes(), "rt-compile did not write it"),
        ((tmp_path / "newer").read_bytes(), "it has ABI version 99"),
    ]:
        (tmp_path / "bad.so").write_bytes(contents)
        assert why in run("rt-run", "bad.so", status=1, cwd=tmp_path)


def test_a_failed_link_leaves_the_old_files(tmp_path: Path) -> None:
    for name in ["net.so", "net.h"]:
        (tmp_path / name).write_text("old")
    said = run("rt-compile", LOOKUP, "-o", "net.so", "--cc", "cc -lnone", status=1, cwd=tmp_path)
    assert "error[link::toolchain]" in said and "-lnone" in said
    assert {it.name: it.read_text() for it in tmp_path.iterdir()} == {
        "net.so": "old",
        "net.h": "old",
    }


def test_progress_shows_on_a_terminal_and_is_erased(tmp_path: Path) -> None:
    # This compiler waits until the test has seen the progress.
    slow = tmp_path / "slow-cc"
    slow.write_text(f'#!/bin/sh\n[ "$1" = --version ] || cat "{tmp_path}/gate"\nexec cc "$@"\n')
    slow.chmod(0o755)
    os.mkfifo(tmp_path / "gate")
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    command: list[Any] = ["rt-compile", LOOKUP, "-o", tmp_path / "net.so", "--cc", slow]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        with open(ours, "rb", buffering=0, closefd=False) as terminal:
            shown, deadline = b"", time.monotonic() + 60
            while b"linking" not in shown and time.monotonic() < deadline:
                shown += terminal.read() or b""
                time.sleep(0.05)
            assert process.poll() is None, shown
            (tmp_path / "gate").write_text("")
            assert process.wait() == 0
            shown += terminal.read() or b""
    os.close(ours)
    os.close(theirs)
    assert b"linking" in shown and shown.endswith(b"\x1b[2K")


@pytest.mark.parametrize("tool", ["rt-opt", "rt-run", "rt-compile"])
def test_bash_completes_flags_and_targets(tool: str) -> None:
    def completed(*words: str) -> list[str]:
        script = f"""source <({tool} --completions bash)
            function=$(complete -p {tool} | sed 's/.*-F \\([^ ]*\\).*/\\1/')
            COMP_WORDS=({tool} "$@") COMP_CWORD=$#
            $function {tool} "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
            echo "${{COMPREPLY[@]}}"
        """
        return run("bash", "-c", script, "bash", *words).split()

    assert completed("--input-s") == ["--input-shape"]
    assert completed("--target", "neoverse-n") == ["neoverse-n1", "neoverse-n2"]


@pytest.mark.parametrize(
    ("header", "why"),
    [
        (b"\x02\x00\xff\xff\xff\xff{", "ends within its header"),
        (b"\x01\x00\x46\x00{'descr': " + b"[" * 60, "records"),
    ],
)
def test_a_bad_header_is_refused_at_once(tmp_path: Path, header: bytes, why: str) -> None:
    (tmp_path / "bad.npy").write_bytes(b"\x93NUMPY" + header)
    assert why in run("rt-run", CNN, "--input", "image=bad.npy", status=1, cwd=tmp_path)
