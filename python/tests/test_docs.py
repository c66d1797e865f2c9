"""The Python in the documentation runs.

The `python` fences of a page are one script. It runs in a folder that holds examples/.
"""

import re
import sys
from pathlib import Path

import pytest
from support import EXAMPLES, python_with_torch, run

ROOT = EXAMPLES.parent
FENCE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]


@pytest.mark.parametrize(
    "page", sorted(page for page in PAGES if FENCE.search(page.read_text())), ids=lambda it: it.name
)
def test_a_page_runs(page: Path, tmp_path: Path) -> None:
    script = "\n".join(FENCE.findall(page.read_text()))
    (tmp_path / "page.py").write_text(script + "\nprint('the end')\n")
    (tmp_path / "examples").symlink_to(EXAMPLES)
    python = python_with_torch() if "import torch" in script else sys.executable
    assert "the end\n" in run(python, "page.py", cwd=tmp_path)
