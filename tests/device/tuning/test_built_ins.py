import numpy as np
import pyopencl as cl
import pytest

import clsize
from clsize.cli import tune, workloads
from clsize.cli.main import main
from clsize.compute.targets import target_of
from clsize.device.store_keys import built_in_key
from clsize.model import DeviceError
from clsize.tables import cpu, llvmpipe
from clsize.tuning import location
from clsize.tuning.entries import Entry, now


def figures_of(queue):
    return target_of(queue).device.ops


@pytest.fixture
def tunable(queue):
    if not figures_of(queue).is_tunable:
        pytest.skip("the device keeps to fixed settings")


def queue_after_storing(queue, kernel, size_class, **choice):
    key = (built_in_key(queue.device), kernel, size_class, (1,))
    location.save([Entry(*key, choice, 1.0, 2.0, "tune", now())])
    return cl.CommandQueue(queue.context)


def test_ops_use_what_is_stored_and_known(queue, tunable):
    shipped = figures_of(cl.CommandQueue(queue.context))
    choice = {"unroll": 2, "vector_bytes": 8, "group_size": 0, "vector_registers": 2, "new": 1}
    later = queue_after_storing(queue, "ops.reduce", "any", **choice)
    assert figures_of(later).reduce == shipped.reduce._replace(unroll=2, vector_bytes=8)
    assert figures_of(later).scan == shipped.scan
    x = np.random.default_rng(0).random((301, 257), np.float32)
    assert np.allclose(clsize.ops.sum(x, axis=0, queue=later), x.sum(0), rtol=1e-5)


@pytest.mark.parametrize("unroll", [1, 16])
def test_linalg_uses_what_is_stored_for_that_size(queue, unroll):
    choice = {"unroll": unroll, "vector_registers": 2, "group_size": 32}
    later = queue_after_storing(queue, "linalg.elimination", "up to 64", **choice)
    device = target_of(later).device
    assert device.figures_for("elimination", 37).unroll == unroll
    assert device.figures_for("elimination", 65).unroll != unroll
    a = np.random.default_rng(0).random((9, 37, 37), np.float32) + 5 * np.eye(37, dtype=np.float32)
    assert np.allclose(clsize.linalg.inv(a, queue=later), np.linalg.inv(a), atol=1e-4)


@pytest.mark.parametrize("agrees", [True, False])
def test_the_command_stores_a_winner_that_is_right(queue, tunable, monkeypatch, capsys, agrees):
    def seconds(trial, call, repeats):
        return 0.5 if figures_of(trial._queue).map.unroll == 8 else 1.0

    monkeypatch.setattr(workloads, "_options", lambda *_, **__: {"unroll": [8]})
    monkeypatch.setattr(tune._Trial, "_seconds", seconds)
    if not agrees:
        answers = iter([True, True, False] * 2)
        monkeypatch.setattr(tune, "_agrees", lambda *_: next(answers))
        monkeypatch.setattr("random.Random.sample", lambda _, items, count: list(items))
    assert main(["tune", "add", "--elements", "50000"]) == 0
    assert ("gave another result" in capsys.readouterr().out) != agrees
    assert (figures_of(cl.CommandQueue(queue.context)).map.unroll == 8) == agrees


def test_the_command_names_what_it_cannot_tune(monkeypatch, capsys):
    fixed = cpu.TABLE._replace(ops=llvmpipe.TABLE.ops)

    def refuse(*_, **__):
        raise DeviceError("too large")

    monkeypatch.setattr("clsize.compute.tuned.table_for", lambda limits: fixed)
    monkeypatch.setattr(clsize.linalg, "cholesky", refuse)
    assert main(["tune", "add", "cholesky", "--elements", "1"]) == 0
    printed = capsys.readouterr().out
    assert "ops.map, any: this device has no other settings" in printed
    assert "up to 64: too large" in printed and "Nothing was stored" in printed


@pytest.mark.parametrize(
    "words", [["nothing"], ["--budget", "0"], ["--elements", "0"], ["--elements", "9" * 15]]
)
def test_the_command_refuses_bad_input(capsys, words):
    assert main(["tune", *words]) == 2
    assert words[-1] in capsys.readouterr().err
