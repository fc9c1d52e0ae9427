import os
import subprocess
import sys
from pathlib import Path

import pytest

from clsize.cli import doctor
from clsize.cli.main import main

OWN_CONTEXT = Path(__file__).parents[1] / "data/own_context.py"


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_demo(capsys):
    assert main(["demo"]) == 0
    assert capsys.readouterr().out.count("correct") == 4


def test_devices(queue, capsys):
    assert main(["devices"]) == 0
    assert queue.device.name in capsys.readouterr().out


def test_doctor_tries_the_device(queue, capsys):
    main(["doctor"])
    lines = capsys.readouterr().out.splitlines()
    assert any(line.startswith("ok") and queue.device.name in line for line in lines)


def test_doctor_names_a_missing_linker():
    if "3.0-rc2" not in python("-m", "clsize", "devices").stdout:
        pytest.skip("the PoCL wheel is not installed")
    result = python("-m", "clsize", "doctor", PATH="")
    assert result.returncode == 1
    assert "apt install binutils" in result.stdout


def test_doctor_survives_a_driver_that_crashes(monkeypatch, capsys):
    def child(command, **_):
        is_listing = command[-1].endswith("checkup")
        return subprocess.CompletedProcess(command, 0 if is_listing else -11, '[["0:0", "X"]]', "")

    monkeypatch.setattr(doctor.subprocess, "run", child)
    assert main(["doctor"]) == 1
    output = capsys.readouterr().out
    assert "Segmentation fault" in output
    assert "cure:" in output


@pytest.mark.parametrize("text", ["1920x1080", "1920,1080", "(1920, 1080)", "1920 X 1080"])
def test_explain_a_range(capsys, text):
    assert main(["explain", text]) == 0
    output = capsys.readouterr().out
    assert all(
        f"\n{name}: " in output for name in ("auto", "rusticl", "batchlas", "vkml", "driver")
    )
    assert "1920 x 1080 in groups of" in output


def test_explain_a_kernel(tmp_path, capsys):
    (tmp_path / "id.h").write_text("#define PLACE ID(0)\n")
    path = tmp_path / "k.cl"
    path.write_text('#include "id.h"\nkernel void k(global int *o) { o[PLACE] = 1; }')
    for builtin, reason in (("get_global_id", "bulk plus edges"), ("get_group_id", "get_group_id")):
        assert main(["explain", "1000003", str(path), "k", f"-DID={builtin}"]) == 0
        assert reason in capsys.readouterr().out
    assert main(["explain", "8", str(path), "other", "-DID="]) == 2
    assert "no kernel 'other'; it has: k" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "1.5"], "whole numbers"),
        (["explain", "1,000,003"], "thousands"),
        (["explain", "1x2x3x4"], "4 axes"),
        (["explain", "8", "missing.cl"], "cannot read missing.cl"),
        (["run", "missing.py"], "no script missing.py"),
    ],
)
def test_bad_input(capsys, arguments, message):
    assert main(arguments) == 2
    assert message in capsys.readouterr().err


def test_run_resolves_a_script_with_its_own_context():
    result = python("-m", "clsize", "run", OWN_CONTEXT)
    assert result.returncode == 0, result.stderr


def test_run_behaves_as_python_does(tmp_path):
    (tmp_path / "beside.py").write_text("CODE = 7")
    script = tmp_path / "script.py"
    script.write_text("import sys, beside\nprint(__name__, sys.argv)\nsys.exit(beside.CODE)")
    failing = tmp_path / "failing.py"
    failing.write_text("raise KeyError('lost')")
    for arguments in ([script, "--strategy", "x", "--", "-h"], [failing]):
        ours, theirs = python("-m", "clsize", "run", *arguments), python(*arguments)
        assert theirs.returncode
        assert (ours.returncode, ours.stdout, ours.stderr) == (
            theirs.returncode,
            theirs.stdout,
            theirs.stderr,
        )


def test_import_touches_nothing_and_uninstall_restores_everything():
    script = """
import sys, pyopencl as cl
def snapshot():
    hooks = cl.enqueue_nd_range_kernel, cl._cl.enqueue_nd_range_kernel
    return *hooks, cl.Program.build, cl.Kernel.set_arg
before = snapshot()
cl.get_platforms = cl._cl.get_platforms = None
import clsize
assert snapshot() == before and "clang" not in sys.modules
with clsize.install():
    assert all(old != new for old, new in zip(before, snapshot()))
assert snapshot() == before
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr
