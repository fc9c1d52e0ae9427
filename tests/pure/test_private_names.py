"""PyOpenCL's private names are used in one module, and clsize puts one name on its objects."""

import ast
import subprocess
import sys
from pathlib import Path

import pyopencl as cl
import pyopencl.array
import pytest

import clsize

ROOT = Path(clsize.__file__).parent
NAMED_TUPLES = {"_replace", "_asdict", "_fields", "_make"}
OWNERS = (cl, cl.Kernel, cl.Program, cl.CommandQueue, cl.Buffer, cl.Event, pyopencl.array.Array)
PRIVATE = {name for owner in OWNERS for name in dir(owner)} | {"_prg", "_context", "_source"}


def underscored_names(path):
    """Attributes of anything but `self`, imported names, and strings that could be either."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = []
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            names = [node.attr]
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            names = [node.value]
        elif isinstance(node, ast.keyword):
            names = [node.arg or ""]
        elif isinstance(node, ast.Import | ast.ImportFrom):
            paths = [f"{getattr(node, 'module', '')}.{alias.name}" for alias in node.names]
            names = [part for dotted in paths for part in dotted.split(".")]
        yield from (name for name in names if name[:1] == "_" and name[:2] != "__")


USES = {
    path.relative_to(ROOT).as_posix(): set(underscored_names(path)) for path in ROOT.rglob("*.py")
}


def test_one_module_uses_pyopencls_private_names():
    users = {file for file, names in USES.items() if names & PRIVATE - NAMED_TUPLES}
    assert users == {"device/private.py"}


def test_clsize_has_one_attribute_on_pyopencls_objects():
    ours = {name for names in USES.values() for name in names if "_clsize" in name}
    assert {name.partition(".")[0] for name in ours} == {"_clsize"}


@pytest.mark.parametrize("name", ["Kernel._set_arg_multi", "Program._process_build_options"])
def test_a_release_that_moves_one_gets_a_clear_message(name):
    script = f"import pyopencl, clsize; del pyopencl.{name}; clsize.install()"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert f"clsize needs pyopencl.{name}, which PyOpenCL {cl.VERSION_TEXT}" in result.stderr
