"""The general kernels, indexing and sorting under Oclgrind's race and bounds checks."""

import runpy
from pathlib import Path

_checks = runpy.run_path(str(Path(__file__).parents[1] / "ops" / "test_oclgrind.py"))
pytestmark = _checks["pytestmark"]


def test_nothing_is_read_or_written_out_of_bounds(tmp_path):
    layouts = Path(__file__).with_name("test_layouts.py")
    arguments = "-m", "pytest", "-qx", "-p", "no:cacheprovider", layouts
    assert _checks["findings"](tmp_path, *arguments) == ""
