"""Programs and machines on which analysis cannot finish get the safe verdict, and a reason."""

import inspect
import logging
import os
import subprocess
import sys

import pytest

from clsize.analysis import parsing, process, worker
from clsize.analysis.traits import self_check
from clsize.model import Observes


def doubling(levels):
    return "#define M0 w\n" + "".join(f"#define M{i + 1} M{i}, M{i}\n" for i in range(levels))


def test_a_macro_bomb_ends_the_worker_only(traits, monkeypatch, caplog):
    monkeypatch.setattr(parsing, "_WORKER_SECONDS", 0.2)
    with caplog.at_level(logging.INFO, "clsize"):
        found = traits("int t[] = {M40};", doubling(40))
    assert found.observes == Observes.GROUPS
    assert "budget" in found.evidence
    assert found.evidence in caplog.text
    assert found.private_bytes > 0
    monkeypatch.undo()
    assert self_check() is None


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("body", "before"),
    [
        ("int t[] = {M40};", doubling(40)),
        ("w = w * 3 + 1;\n" * 50_000, ""),
        ("o[0] = " + "!" * 200_000 + "w;", ""),
        ("", "/* " * 300_000),
        ("", " " * 5_000_000),
    ],
    ids=["macros", "lines", "nesting", "comments", "text"],
)
def test_huge_programs(traits, body, before):
    assert traits(body, before).observes == Observes.GROUPS


def test_only_what_the_kernel_reaches_counts(traits):
    unused = "void unused(int w) {" + "w = w * 3 + 1;" * 10_000 + "}"
    assert traits("o[0] = 1;", unused).observes == Observes.GLOBAL_IDS


def test_a_long_chain_of_helpers_from_a_deep_stack(traits):
    chain = "".join(f"int f{i + 1}() {{ return f{i}(); }}" for i in range(1200))
    before = "int f0() { return get_global_id(1); }" + chain
    traits("")

    def descend(levels):
        return descend(levels - 1) if levels else traits("o[f1200()] = 1;", before)

    room = sys.getrecursionlimit() - len(inspect.stack(0))
    found = descend(room - 80)
    assert (found.observes, found.writes_along) == (Observes.GLOBAL_IDS, (1,))


@pytest.fixture
def fresh_worker():
    process.WORKER.stop()
    yield
    process.WORKER.stop()


def test_a_missing_library_is_named(fresh_worker, monkeypatch, tmp_path):
    monkeypatch.setattr(process, "_library", lambda: str(tmp_path / "absent.so"))
    assert "libclang could not be loaded" in self_check()


def test_a_crash_is_a_reason(fresh_worker, monkeypatch):
    monkeypatch.setattr(process, "_START", "raise SystemExit(9)")
    assert "crashed" in self_check()


def test_an_interrupt_leaves_no_answer_behind(traits, monkeypatch):
    def interrupt(stream):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(worker, "receive", interrupt)
        traits("o[0] = 1;")
    assert traits("o[0] = get_local_id(0);").observes == Observes.GROUPS


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_has_its_own_worker():
    assert self_check() is None
    child = os.fork()
    if not child:
        works = self_check() is None
        process.WORKER.stop()
        os._exit(0 if works else 1)
    assert self_check() is None
    assert os.waitpid(child, 0)[1] == 0


UNSEEN = """
import os, signal, time
from clsize.analysis import process
from clsize.analysis.traits import self_check
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
shorter = "sys.modules[serve.__module__]._IDLE_SECONDS = 0.2; serve("
process._START = process._START.replace("serve(", shorter)
assert self_check() is None
try:
    raise SystemExit(f"there is a child: {os.waitpid(-1, os.WNOHANG)}")
except ChildProcessError:
    time.sleep(0.5)
assert self_check() is None  # It is written to the worker that has left.
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_worker_is_no_child_and_raises_no_signal():
    result = subprocess.run([sys.executable, "-c", UNSEEN], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_signal_handlers_exception_passes_through(traits, monkeypatch):
    def handler(number, frame):
        raise TimeoutError

    with monkeypatch.context() as patch, pytest.raises(TimeoutError):
        patch.setattr(worker, "receive", lambda stream: handler(14, sys._getframe()))
        traits("o[0] = 1;")
