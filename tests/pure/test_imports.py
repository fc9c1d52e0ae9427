"""Imports run one way, from the command and the plugin down to the model."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import clsize

ROOT = Path(clsize.__file__).parent
CHECKOUT = Path(__file__).parents[2]
LAYERS = (
    ("__main__", "cli", "pytest_plugin"),
    ("__init__",),
    ("array",),
    ("recording",),
    ("fusion",),
    ("diagnostics", "linalg", "ops"),
    ("compute", "launch"),
    ("device",),
    ("analysis", "graph", "planning", "source", "tuning"),
    ("heuristics",),
    ("tables",),
    ("model",),
)
DEPTHS = {part: depth for depth, parts in enumerate(LAYERS) for part in parts}


def imported_names(path):
    """Wherever they stand: in functions and for type checkers too."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_by_part():
    imports = {}
    for path in ROOT.rglob("*.py"):
        part = path.relative_to(ROOT).parts[0].removesuffix(".py")
        if part != "kernels":  # An installed wheel has the OpenCL sources here too.
            imports.setdefault(part, set()).update(imported_names(path))
    return imports


def parts_among(names):
    seconds = {f"{name}.".split(".")[1] for name in names if name.split(".")[0] == "clsize"}
    return {second if second in DEPTHS else "__init__" for second in seconds}


IMPORTS = imports_by_part()


def test_every_part_has_a_layer():
    assert IMPORTS.keys() == DEPTHS.keys()


@pytest.mark.parametrize("part", DEPTHS)
def test_no_import_goes_up(part):
    assert {other for other in parts_among(IMPORTS[part]) if DEPTHS[other] < DEPTHS[part]} == set()


def test_parts_of_one_layer_form_no_cycle():
    graph = {part: parts_among(names) - {part} for part, names in IMPORTS.items()}
    assert set(TopologicalSorter(graph).static_order()) == DEPTHS.keys()


def test_modules_form_no_cycle():
    paths = [path for path in ROOT.rglob("*.py") if path.name != "__init__.py"]
    modules = {".".join(p.relative_to(ROOT.parent).with_suffix("").parts): p for p in paths}
    graph = {
        module: {
            candidate
            for name in imported_names(path)
            for candidate in (name, name.rpartition(".")[0])
            if candidate in modules
        }
        for module, path in modules.items()
    }
    assert "clsize.device.routes" in graph["clsize.launch.dispatch"]
    assert set(TopologicalSorter(graph).static_order()) == modules.keys()


@pytest.mark.parametrize("part", ["compute", "ops", "linalg", "array"])
def test_built_in_operations_need_nothing_of_the_hook(part):
    assert parts_among(IMPORTS[part]).isdisjoint({"launch", "diagnostics", "__init__"})


@pytest.mark.parametrize("part", [part for part in DEPTHS if DEPTHS[part] > DEPTHS["device"]])
def test_nothing_below_the_device_knows_pyopencl(part):
    assert [name for name in IMPORTS[part] if name.startswith("pyopencl")] == []


@pytest.mark.parametrize("folder", ["bench", "examples"])
def test_programs_use_only_exported_names(folder):
    names = {name for path in (CHECKOUT / folder).glob("*.py") for name in imported_names(path)}
    ours = {name for name in names if name.startswith("clsize.")}
    assert names and ours <= {f"clsize.{name}" for name in (*clsize.__all__, "array")}


def test_the_wheel_is_told_of_every_package():
    """setuptools drops an unlisted one without a word."""
    settings = (CHECKOUT / "pyproject.toml").read_text(encoding="utf-8")
    folders = [path.parent.relative_to(ROOT) for path in ROOT.glob("*/**/__init__.py")]
    packages = [".".join(folder.parts) for folder in folders]
    assert packages and [name for name in packages if f'"clsize.{name}",' not in settings] == []


def test_exported_names_are_imported_on_first_use():
    script = """
import sys, clsize
assert "numpy" not in sys.modules and "pyopencl" not in sys.modules
assert set(clsize.__all__) <= set(dir(clsize)) and not hasattr(clsize, "missing")
from clsize import *
assert plan is sys.modules["clsize.launch.api"].plan and ops is sys.modules["clsize.ops"]
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_type_checkers_are_shown_the_same_names():
    shown = {name.rpartition(".")[2]: name for name in imported_names(ROOT / "__init__.py")}
    for name in clsize.__all__:
        assert getattr(clsize, name) is getattr(sys.modules[shown[name].rpartition(".")[0]], name)
