"""Runs the Python examples of the manual: each page's blocks in order, as one script."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.DOTALL | re.MULTILINE)


def script_of(markdown):
    """Each line keeps its number, so that a traceback points into the page."""
    script = ""
    for block in BLOCK.finditer(markdown):
        script += "\n" * (markdown.count("\n", 0, block.start(2)) - script.count("\n"))
        script += textwrap.dedent(block[2])
    return script


SCRIPTS = {
    page.name: script
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (script := script_of(page.read_text(encoding="utf-8")))
}


def test_blocks_are_found_where_they_stand():
    page = "Title\n```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = a\n  ```\n"
    assert script_of(page) == "\n\na = 1\n\n\n\n\n\n\nb = a\n"
    assert "getting-started.md" in SCRIPTS


@pytest.mark.parametrize("page", SCRIPTS)
def test_examples_run(page, tmp_path):
    if "import dask" in SCRIPTS[page]:
        pytest.importorskip("dask.distributed")
    script = tmp_path / page
    script.write_text(SCRIPTS[page], encoding="utf-8")
    environment = os.environ | {"CLSIZE_CACHE_DIR": str(tmp_path / "tunings")}
    result = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
