"""A verdict and a twin are about the headers that were compiled, whatever becomes of them."""

import os
import shutil
import uuid

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize.launch.capture.sources import forget_builds

PRIME = 1_000_003


def write(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#define VALUE {value}\n")


def move_link(root):
    os.unlink(root / "link")
    os.symlink("two", root / "link")


def swap_folders(root):
    os.rename(root / "one", root / "gone")
    os.rename(root / "two", root / "one")


def edit_and_restore_times(root):
    times = (root / "one/value.h").stat()
    write(root / "one/value.h", 2)
    os.utime(root / "one/value.h", ns=(times.st_atime_ns, times.st_mtime_ns))


CHANGES = {
    "moved link": move_link,
    "renamed folders": swap_folders,
    "restored times": edit_and_restore_times,
    "new header in front": lambda root: write(root / "front/value.h", 2),
    "header in front removed": lambda root: shutil.rmtree(root / "one"),
    "other working folder": lambda root: os.chdir(root / "elsewhere"),
}


@pytest.fixture
def kernel(queue, tmp_path, monkeypatch):
    for folder, value in (("one", 1), ("two", 2), ("last", 2)):
        write(tmp_path / folder / "value.h", value)
    (tmp_path / "elsewhere").mkdir()
    write(tmp_path / "elsewhere/link/value.h", 2)
    os.symlink("one", tmp_path / "link")
    monkeypatch.chdir(tmp_path)
    source = f"""#include "value.h" // {uuid.uuid4()}
        kernel void k(global int *o) {{ o[get_global_size(0) - 1 - get_global_id(0)] = VALUE; }}"""
    return cl.Program(queue.context, source).build("-I front -I link -I last", cache_dir=False).k


def values(queue, kernel, size=PRIME):
    plan = clsize.plan(queue, kernel, (size,))
    out = cla.to_device(queue, np.zeros(size, np.int32))
    kernel(queue, (size,), None, out.data)
    return plan.needs_twin, set(np.unique(out.get()))


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_before_the_analysis(queue, kernel, tmp_path, change):
    CHANGES[change](tmp_path)
    assert values(queue, kernel) == (False, {1})


def test_a_change_between_the_analysis_and_a_twin(queue, kernel, tmp_path):
    assert values(queue, kernel) == (True, {1})
    move_link(tmp_path)
    assert values(queue, kernel, 1_000_033)[1] == {1}


def test_a_change_after_a_build_that_was_not_seen(queue, kernel, tmp_path):
    forget_builds()
    move_link(tmp_path)
    assert values(queue, kernel) == (False, {1})


@pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")
def test_checking_a_build_that_was_not_seen_prints_nothing(queue, tmp_path, capfd):
    write(tmp_path / "value.h", 1)
    source = """#define VALUE 0
        #include "value.h"
        kernel void k(global int *o) { o[get_global_id(0)] = VALUE; }"""
    kernel = cl.Program(queue.context, source).build(["-I", str(tmp_path)], cache_dir=False).k
    forget_builds()
    capfd.readouterr()
    assert values(queue, kernel)[1] == {1}
    assert capfd.readouterr().err == ""
