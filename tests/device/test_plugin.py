"""The plugin as users meet it: pytest in a process of its own, on a small project."""

import json
import os
import re
import subprocess
import sys

import pytest

from clsize.cli.main import main

CONFTEST = """
import numpy as np, pyopencl as cl, pytest

context = cl.create_some_context(interactive=False)
LIMIT_AT_IMPORT = context.devices[0].max_work_group_size

@pytest.fixture(scope="session")
def size_seen():
    queue = cl.CommandQueue(context)
    source = "kernel void seen(global int *o) { o[0] = get_local_size(0); }"
    kernel = cl.Program(context, source).build().seen
    buffer, size = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4), np.zeros(1, "i")
    def launch(extents, local_size=None):
        kernel(queue, extents, local_size, buffer)
        cl.enqueue_copy(queue, size, buffer)
        return int(size[0])
    return launch
"""


@pytest.fixture
def project(tmp_path):
    def run(*arguments, **files):
        (tmp_path / "tests").mkdir(exist_ok=True)
        for name, text in files.items():
            (tmp_path / "tests" / f"{name}.py").write_text(text)
        # Other plugins would only take time to load.
        command = [sys.executable, "-m", "pytest", "-p", "clsize.pytest_plugin", *arguments]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""}
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_the_plugin_is_found_without_being_named(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("clsize.pytest_plugin")


def test_unasked_it_imports_neither_pyopencl_nor_numpy(project):
    test = """
import sys
def test_modules():
    assert {name for name in sys.modules if name.startswith(("clsize", "pyopencl", "numpy"))} == {
        "clsize", "clsize.pytest_plugin"}
"""
    result = project(test_it=test)
    assert result.returncode == 0, result.stdout
    assert "clsize:" not in result.stdout


def test_a_strategy_reaches_plain_queues_and_the_fixture(project):
    test = """
import clsize, pyopencl as cl
def test_uninstalls():
    clsize.uninstall()
def test_plain_queue(size_seen):
    assert size_seen((96 * 3,)) == 32
def test_fixture(clsize_queue):
    kernel = cl.Program(clsize_queue.context, "kernel void k() {}").build().k
    assert clsize.plan(clsize_queue, kernel, (64,)).reason.startswith("rusticl")
"""
    result = project("--clsize=rusticl", conftest=CONFTEST, test_it=test)
    assert "3 passed" in result.stdout, result.stdout
    assert "clsize: strategy rusticl" in result.stdout


def test_a_path_may_follow_the_bare_option(project):
    conftest = "def pytest_addoption(parser): parser.addoption('--own', action='store_true')"
    result = project(
        *("--clsize", "tests/test_it.py", "--own"),
        conftest=conftest,
        test_it="def test_it(): pass",
        test_other="def test_other(): assert False",
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "clsize: strategy auto" in result.stdout


def test_a_refusal_names_the_line_the_device_and_the_limit(project):
    test = """
from conftest import LIMIT_AT_IMPORT
def test_limit(): assert LIMIT_AT_IMPORT == 12
def test_legal(size_seen): assert size_seen((32,)) == 8
def test_illegal(size_seen): size_seen((32,), (16,))
"""
    result = project("--clsize-device=broadcom-videocore4", conftest=CONFTEST, test_it=test)
    assert "1 failed, 2 passed" in result.stdout, result.stdout
    refusal = r"conftest.py:14: VideoCore .* would refuse kernel 'seen': .*\(16,\).* limit is 12"
    assert re.search(refusal, result.stdout)


def test_a_profile_from_clsize_devices(project, tmp_path, capsys):
    main(["devices", "--json"])
    devices = json.loads(capsys.readouterr().out)
    for device in devices:
        device["max_work_group_size"] = 5 if device["default"] else 7
    (tmp_path / "mine.json").write_text(json.dumps(devices))
    test = "def test_it(clsize_queue): assert clsize_queue.device.max_work_group_size == 5"
    result = project("--clsize-device", "mine.json", test_it=test)
    assert result.returncode == 0, result.stdout + result.stderr


def test_a_shuffled_failure_shows_its_sizes_and_repeats_alone(project):
    test = """
import pytest
@pytest.fixture(scope="module")
def shared(size_seen): return [size_seen((24,)) for _ in range(2)]
def test_first(size_seen, shared): size_seen((24,))
def test_leans_on_the_size(size_seen, shared):
    sizes = [size_seen((24,)) for _ in range(3)]
    print("saw", sizes)
    print("shared", shared)
    assert len(set(sizes)) == 1
"""
    together = project("--clsize-shuffle=7", conftest=CONFTEST, test_it=test).stdout
    alone = project("--clsize-shuffle=7", "-k", "leans").stdout
    assert "1 failed, 1 passed" in together, together
    sizes = json.loads(re.search(r"^saw (.*)", together, re.MULTILINE)[1])
    line = "conftest.py:14: seen over 24 in groups of {}, then {}, then {}".format(*sizes)
    assert "- --clsize-shuffle=7 -" in together
    assert line in together
    for printed in re.findall(r"^(?:saw|shared) .*", together, re.MULTILINE):
        assert printed in alone


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--clsize=fastest", "unknown strategy 'fastest'; choose from auto"),
        ("--clsize-device=amd-gcn-gfx90", "did you mean amd-gcn-gfx90c?"),
    ],
)
def test_bad_options_are_usage_errors(project, option, message):
    result = project(option)
    assert result.returncode == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr
