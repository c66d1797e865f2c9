"""The command-line tools, as entry points over the native module."""

import signal
import sys
from functools import partial

from . import _native


def _main(name: str) -> int:
    # Python's own handler would not run until the tool has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_tool(name, sys.argv[1:])


rt_compile = partial(_main, "rt-compile")
rt_lsp = partial(_main, "rt-lsp")
rt_opt = partial(_main, "rt-opt")
rt_reduce = partial(_main, "rt-reduce")
rt_run = partial(_main, "rt-run")
rt_tune = partial(_main, "rt-tune")
