"""One plan serves a class of batch sizes, and any offset."""

import numpy as np
import pytest

import clsize.array as xp
from clsize.compute import plan_cache

SIZES = [1280, 1025, 1279, 1153, 1100]  # one class, with its capacity first

MAPS = [
    lambda xp, x, a: x[:, 0] * 2 + x[:, 1],
    lambda xp, x, a: x - x[:1],
    lambda xp, x, a: xp.where(a > 0, a, x[:, :4, None]),
    lambda xp, x, a: xp.multiply(x, a[:, 0, :1], x),
    lambda xp, x, a: (x.sum(1), x.argmax(1), a.max(1), a.sum((1, 2), keepdims=True)),
    lambda xp, x, a: (x.cumsum(1), a.cumsum(1), a[:, ::-1].cumsum(2), x[:, :1].cumsum(1)),
]
OVER_THE_BATCH = [lambda xp, x, a: (x.sum(), x.var(0, ddof=1), x.argmin(0), a.mean((0, 2)))]
ROUTINES = [
    lambda xp, x, a: (a @ a.mT, a[0] @ a, x[:, 0] @ x[:, 1]),
    lambda xp, x, a: (xp.linalg.solve(a, x[:, :4, None]), xp.linalg.det(a)),
]


def operands(rig, count):
    return rig.data((count, 7)), rig.data((count, 4, 4)) + 40 * np.eye(4, dtype=np.float32)


@pytest.mark.parametrize("kind", ["general", "specialised", "gpu"])
@pytest.mark.parametrize("function", MAPS)
def test_maps_and_reductions_of_each_matrix(variant, kind, function, monkeypatch):
    check(variant(kind), function, monkeypatch)


@pytest.mark.parametrize("function", [*OVER_THE_BATCH, *ROUTINES])
def test_with_the_devices_own_kernels(rig, function, monkeypatch):
    check(rig, function, monkeypatch)


def check(rig, function, monkeypatch):
    for count in SIZES:
        rig.agrees(function, *operands(rig, count), tolerance=1e-4)
        monkeypatch.setattr(plan_cache, "plan_graph", lambda *_: pytest.fail("planned again"))


def test_nothing_is_written_past_a_smaller_batch(variant):
    for kind in ("general", "specialised", "gpu"):
        rig = variant(kind)
        for count in SIZES:
            whole = rig.put(np.zeros(1400, np.float32))
            xp.add(whole[:count], 1, whole[:count])
            assert np.array_equal(np.asarray(whole), np.arange(1400) < count)


@pytest.mark.parametrize("kind", ["general", "specialised", "gpu"])
@pytest.mark.parametrize("inner", [(7,), (128,), (20, 3), (5, 40)])
def test_a_scan_writes_nothing_past_a_smaller_batch(variant, kind, inner):
    def scan(xp, whole, count):
        xp.cumsum(whole[:count], 1, out=whole[:count])
        xp.cumsum(whole[:count], 0, out=whole[:count])
        return whole

    rig = variant(kind)
    for count in SIZES:
        rig.agrees(scan, rig.data((1400, *inner), np.int32), count)


def test_a_failure_in_a_smaller_batch_names_its_matrix(rig):
    for count in SIZES:
        a = operands(rig, count)[1]
        a[count - 2] = 0
        with pytest.raises(np.linalg.LinAlgError, match=f"index {count - 2} .* 1 of {count:,}"):
            xp.linalg.inv(rig.put(a))


def test_an_axis_that_is_no_batch_is_not_taken_for_one(rig):
    for n in (24, 21, 23):
        square, row = rig.data((n, n)), rig.data(n)
        rig.agrees(lambda xp, m, v: (m + v, m.T * v[:, None], m @ v, m.sum(0)), square, row)
        rig.agrees(lambda xp, m, v: m[:, :21] + v[:21], square, row)


def test_a_new_offset_needs_no_plan(rig, monkeypatch):
    values = rig.data((40, 16))
    x = rig.put(values)
    for k in range(39):
        assert np.array_equal(np.asarray(x[k] * x[k + 1]), values[k] * values[k + 1])
        monkeypatch.setattr(plan_cache, "plan_graph", lambda *_: pytest.fail("planned again"))


@pytest.mark.parametrize("kind", ["general", "gpu"])
def test_a_first_axis_that_is_innermost_in_memory_is_not_overrun(variant, kind):
    def update(xp, whole):
        part = whole.T[:19]  # a plan for its class would be made for 20
        part += 1
        return whole

    rig = variant(kind)
    rig.agrees(update, rig.data((8, 3, 24)))
