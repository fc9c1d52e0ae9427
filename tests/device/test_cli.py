import json
import logging
import os
import re
import subprocess
import sys
from pathlib import Path

import pyopencl as cl
import pytest

import clsize
from clsize.cli import doctor
from clsize.cli.main import COMMANDS, main
from clsize.cli.table import format_table
from clsize.device.description import quirks_of
from clsize.device.store_keys import built_in_key
from clsize.model import Quirk
from clsize.tuning.entries import Entry, now, to_export

OWN_CONTEXT = Path(__file__).parents[1] / "data/own_context.py"


def python(*arguments, cwd=None, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=os.environ | environment
    )


def test_demo(capsys):
    assert main(["demo"]) == 0
    assert capsys.readouterr().out.count("correct") == 6


def test_devices(queue, capsys):
    assert main(["devices"]) == 0
    assert queue.device.name in capsys.readouterr().out


def test_devices_as_json(queue, capsys):
    assert main(["devices", "--json"]) == 0
    (used,) = (device for device in json.loads(capsys.readouterr().out) if device["default"])
    assert used["name"] == queue.device.name.strip()
    assert used["max_work_item_sizes"] == queue.device.max_work_item_sizes
    assert used["local_mem_size"] == queue.device.local_mem_size


def test_published_devices(capsys):
    assert main(["devices", "--profiles"]) == 0
    assert re.search(r"apple-cpu-i7-8750h .* 1024 x 1 x 1 ", capsys.readouterr().out)
    assert main(["devices", "--profiles", "--json"]) == 0
    assert all(device["source"] for device in json.loads(capsys.readouterr().out))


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


def test_doctor_names_a_wrong_choice_of_device(monkeypatch, capsys):
    monkeypatch.setenv("PYOPENCL_CTX", "99")
    assert main(["doctor"]) == 1
    assert "PYOPENCL_CTX='99' names no device" in capsys.readouterr().out


def test_doctor_survives_a_driver_that_crashes(monkeypatch, capsys):
    def child(command, **_):
        is_listing = command[-1].endswith("checkup")
        return subprocess.CompletedProcess(command, 0 if is_listing else -11, '[["0:0", "X"]]', "")

    monkeypatch.setattr(doctor.subprocess, "run", child)
    assert main(["doctor"]) == 1
    output = capsys.readouterr().out
    assert "Segmentation fault" in output
    assert "cure:" in output


@pytest.mark.parametrize(
    "text", ["1920x1080", "1920,1080", "(1920, 1080)", "1920 X 1080", "[1920, 1080]"]
)
def test_explain_a_range(capsys, text):
    assert main(["explain", text]) == 0
    output = capsys.readouterr().out
    assert all(
        f"\n{name}: " in output for name in ("auto", "rusticl", "batchlas", "vkml", "driver")
    )
    assert "1920 x 1080 in groups of" in output
    assert "adaptive" not in output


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
    ("content", "message"),
    [
        (b"\nkernel void k(global int *o) { o[0] = q; }", "k.cl:2:39"),
        ("kernel void k() { int a = 2 \N{EN DASH} 1; }".encode(), "U+2013 EN DASH"),
        (b"\x1b[32mkernel void k() {}", "U+001B"),
        (b"kernel void k() {}\0kernel void lost() {}", "NUL"),
        ("kernel void k() {}".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_explain_names_what_is_wrong_with_a_file(tmp_path, capsys, content, message):
    (tmp_path / "k.cl").write_bytes(content)
    assert main(["explain", "8", str(tmp_path / "k.cl")]) == 2
    assert message in capsys.readouterr().err


def test_explain_goes_on_after_a_kernel_that_cannot_run_the_range(tmp_path, capsys):
    (tmp_path / "k.cl").write_text(
        "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void a() {}\n"
        "kernel void b() {}\n"
        "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void c() {}"
    )
    assert main(["explain", "9", str(tmp_path / "k.cl")]) == 2
    output, errors = capsys.readouterr()
    assert "kernel b\nauto: " in output
    assert errors.count("does not divide the range (9,)") == 2


def test_explain_takes_a_macro_with_spaces(queue, tmp_path, capsys):
    if Quirk.COMPILES_EACH_LOCAL_SIZE not in quirks_of(queue.device):
        pytest.skip("not every driver reads quotes in its options")
    (tmp_path / "k.cl").write_text("kernel void k(global T *o) { o[get_global_id(0)] = 1; }")
    assert main(["explain", "1000003", str(tmp_path / "k.cl"), "-D", "T=unsigned int"]) == 0
    assert "bulk plus edges" in capsys.readouterr().out


def test_a_table_keeps_text_from_acting_on_the_terminal():
    lines = format_table(["file"], [["café\n\x1b[31m.py"]]).splitlines()
    assert lines[2:] == ["café\\n\\x1b[31m.py"]


def test_importing_says_which_tunings_match_no_device(queue, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("CLSIZE_CACHE_DIR", str(tmp_path))
    here = built_in_key(queue.device)
    entries = [
        Entry(program, "k", "8", (8,), {}, 1.0, 1.0, "tune", now())
        for program in (here, here._replace(driver="older"))
    ]
    (tmp_path / "t.json").write_text(to_export(entries))
    assert main(["cache", "import", str(tmp_path / "t.json")]) == 0
    imported, unused = capsys.readouterr().out.splitlines()
    assert imported.startswith("Imported 2 entries")
    assert unused.endswith(f"match: 1 entry for {here.device}; older")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(capsys, command):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert re.search(rf"examples?:\n +clsize {command}", capsys.readouterr().out)


def test_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"clsize {clsize.__version__}\n"


def test_a_closed_pipe_is_no_error_to_print():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "clsize", "devices", "--profiles"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


def test_each_decision_is_logged_once(queue, caplog):
    kernel = cl.Program(queue.context, "kernel void logged() {}").build().logged
    with caplog.at_level(logging.DEBUG, "clsize"):
        for _ in range(3):
            kernel(queue, (8,), None)
        plan = clsize.plan(queue, kernel, (1_000_003,))
    small, large = (record.getMessage() for record in caplog.records if record.name == "clsize")
    assert small.startswith("logged over (8,): auto")
    assert large == f"logged over (1000003,): {plan}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", "1.5"], "whole numbers"),
        (["explain", "1,000,003"], "thousands"),
        (["explain", "1,920x512"], "thousands"),
        (["explain", "1x2x3x4"], "4 axes"),
        (["explain", "8", "missing.cl"], "cannot read missing.cl"),
        (["explain", "1920", "1080"], "as 1920x1080"),
        (["explain", "8", __file__, "-D", ""], "-D takes NAME or NAME=VALUE"),
        (["doctor", "--timeout", "nan"], "--timeout must be above 0"),
        (["cache", "import", os.devnull], "is empty"),
        (["run", "--device", "~nobody-at-all/d.json", __file__], "cannot read the device profile"),
        (["run", "--report-json", "", __file__], "cannot write the report"),
        (["run", "missing.py"], "no script missing.py"),
        (["run", "--device", "gpu", __file__], "unknown device 'gpu'"),
        (["run", "--report-json", "script.py", __file__], "would overwrite script.py"),
        (["run", "--report-json", "/no/folder/r.json", __file__], "cannot write the report"),
        ([], "exit codes"),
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
    script.write_text(
        "import atexit, pickle, sys, beside\n"
        "class Own: pass\n"
        "atexit.register(lambda: print(pickle.dumps(Own)))\n"
        "print(__name__, __file__, sys.argv)\n"
        "sys.exit(beside.CODE)"
    )
    failing = tmp_path / "failing.py"
    failing.write_text("raise KeyError('lost')")
    for arguments in (["script.py", "--strategy", "x", "--s", "--", "-h"], [failing]):
        ours = python("-m", "clsize", "run", *arguments, cwd=tmp_path)
        theirs = python(*arguments, cwd=tmp_path)
        assert theirs.returncode
        assert (ours.returncode, ours.stdout, ours.stderr) == (
            theirs.returncode,
            theirs.stdout,
            theirs.stderr,
        )


def test_run_takes_the_bare_option_and_leaves_the_scripts_own(tmp_path):
    (tmp_path / "script.py").write_text("import sys; print(*sys.argv)")
    result = python("-m", "clsize", "run", "--clsize", "script.py", "--clsize", "x", cwd=tmp_path)
    assert result.stdout == "script.py --clsize x\n", result.stderr


LAUNCH = """import os, sys, pyopencl as cl
queue = cl.CommandQueue(context := cl.create_some_context(False))
cl.Program(queue.context, 'kernel void k() {}').build().k(queue, (1,), None)
"""


def test_an_interrupted_run_shows_where_it_was_its_sizes_and_its_report(tmp_path):
    (tmp_path / "s.py").write_text(f"{LAUNCH}raise KeyboardInterrupt")
    result = python("-m", "clsize", "run", "--shuffle=1", "--report", "s.py", cwd=tmp_path)
    assert result.returncode == 130
    assert re.search("line 4.*KeyboardInterrupt.*s.py:3: k over 1.*1 launch", result.stderr, re.S)


def test_the_report_outlasts_what_a_script_does_to_its_streams_and_folder(tmp_path):
    ending = "sys.stdout.close(); sys.stderr = open(os.devnull, 'w'); os.chdir('..')"
    (tmp_path / "s.py").write_text(LAUNCH + ending)
    result = python("-m", "clsize", "run", "--report", "--report-json=-", "s.py", cwd=tmp_path)
    assert json.loads(result.stdout)["sites"][0]["file"] == "s.py"
    assert "clsize: 1 launch" in result.stderr


def test_a_report_that_cannot_be_written_at_the_end_says_so(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "s.py").write_text("import os; os.rmdir('out')")
    result = python("-m", "clsize", "run", "--report-json=out/r.json", "s.py", cwd=tmp_path)
    assert re.fullmatch("clsize run: cannot write the report to .*r.json.*\n", result.stderr)


def test_run_names_a_missing_module():
    result = python("-m", "clsize", "run", "-m", "no_such_module")
    assert result.returncode == 2
    assert result.stderr.startswith("clsize run: cannot run no_such_module")


def test_run_with_a_device_a_seed_and_a_report(tmp_path):
    (tmp_path / "script.py").write_text(
        "import atexit, os, pyopencl as cl\n"
        "queue = cl.CommandQueue(context := cl.create_some_context(False))\n"
        "k = cl.Program(queue.context, 'kernel void k() {}').build().k\n"
        "k(queue, (13,), None)\n"
        "atexit.register(lambda: k(queue, (13,), (1,)))\n"
        "print('its own output'); os.chdir('/')\n"
        "k(queue, (13,), (13,))\n"
    )
    options = "--device broadcom-videocore4 --shuffle 5 --report --report-json r.json -v"
    result = python("-m", "clsize", "run", *options.split(), "script.py", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (1, "its own output\n")
    for expected in (
        r"clsize: script.py:4: k over \(13,\): shuffled to \(1,\)",
        r"script.py:7: VideoCore .* would refuse kernel 'k'",
        r"--shuffle 5 gave these local sizes\n  script.py:4: k over 13 in groups of 1\n",
        r"clsize: 2 launches",
    ):
        assert re.search(expected, result.stderr), result.stderr
    sites = json.loads((tmp_path / "r.json").read_text())["sites"]
    assert {(site["line"], site["ranges"][0]["reason"]) for site in sites} == {
        (4, "shuffled"),
        (5, "the call gives the local size"),
    }


def test_the_hook_returns_after_someone_elses_temporary_patch():
    script = """
import clsize, pyopencl as cl
from unittest import mock
plain = cl.CommandQueue(context := cl.create_some_context(False))
with mock.patch.object(cl._cl, "enqueue_nd_range_kernel"):
    clsize.wrap(plain)
asked = []
queue = clsize.wrap(plain, strategy=lambda limits, extents: asked.append(extents))
cl.Program(queue.context, "kernel void k() {}").build().k(queue, (13,), None).wait()
assert asked == [(13,)]
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr


def test_import_touches_nothing_and_uninstall_restores_everything():
    script = """
import sys, pyopencl as cl
def snapshot():
    hooks = cl.enqueue_nd_range_kernel, cl._cl.enqueue_nd_range_kernel
    return *hooks, cl.Program.build, cl.Kernel._set_arg_multi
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
