"""What NumPy runs for us: names with no kernel, and small calls on a CPU."""

import copy
import gc
import pickle
import threading
import warnings
from array import array
from collections import deque
from unittest import mock

import numpy as np
import pyopencl as cl
import pytest
from PIL import Image

import clsize.array as xp
from clsize.array import host
from clsize.array.host_arrays import SMALL
from clsize.compute import backlog, functions
from clsize.graph.values import RangeError
from tests.device.array import test_numpys_rules as rules

LARGE = 2 * SMALL

SCRIPTS = [
    "r = np.cbrt(f, out=m[0]); r += 1; r = m",
    "np.modf(f, out=(m[0], m[1])); r = m",
    "h = numpy.zeros(3, 'f'); r = [np.cbrt(f, out=h) is h, h]",
    "np.putmask(m.T, m.T > 2, 0); r = m",
    "np.put(m[:, ::-2], [0, 3], [7, 9]); r = m",
    "np.put(m.diagonal(), 0, 7)",
    "np.subtract.at(f, [0, 0, 2], f); r = f",
    "np.nan_to_num(f, copy=False)[0] = 5; r = f",
    "v = np.trim_zeros(f[::-1]); v += 1; r = [v, f]",
    "v = np.real_if_close(f); v[0] = 3; r = f",
    "v = np.ravel(m.T, 'K'); v[1] = 0; r = m",
    "v = np.require(m, requirements='C'); v[0] = 1; r = m",
    "v = np.trim_zeros(np.broadcast_to(f[:2], (2,))); v[0] = 1",
    "t = np.cbrt(f[0]); u = t; t += 1; r = u",
    "t = np.i0(f)[1:]; t += 1; r = t",
    "v = np.trim_zeros(fortran[0]); v += 0; r = v",
    "r = [m.sum(0, initial=5), np.max(m, where=m < 5, initial=0), m.mean(where=m > 1)]",
    "r = [np.zeros((2, 3), order='F').ravel('K'), np.eye(N=2, M=3), np.tile(A=f, reps=2)]",
    "r = [*np.linspace(0, 1, 5, retstep=True, dtype='f')[:1], np.unique(m, axis=1)]",
    "r = [np.sort(f, kind='stable'), f.argsort(kind='mergesort'), np.take(f, [5], mode='wrap')]",
    "r = [np.cross(f[:2], f[1:]), np.einsum(m, [0, 1], [1]), np.array(f, ndmin=2)]",
    "z = f + 1j; r = [z < 1, np.maximum(z, 0), z.astype('f')]",
    "f[:] = f + 1j; r = f",
    "r = [np.sqrt(b + 4), f.astype('f2'), f.astype(str), np.array(['a', 'bc'])]",
    "r = [np.add.outer(f, m), np.subtract.reduce(m), np.add.reduceat(f, [0, 2])]",
    "r = [np.maximum.accumulate(f), np.add.accumulate(m, 1), np.multiply.reduce(m, None)]",
    "r = [np.r_[f, 0, i[1] : 4], np.c_[f, f], np.mgrid[:2, :3]]",
    "r = [*np.ogrid[:2, :1:3j], m[np.ix_([1], i)]]",
    "r = np.vectorize(lambda x, y: x if x > y else y)(f, m)",
    "r = np.apply_along_axis(np.sum, 1, m)",
    "a = np.matrix(fortran); r = [a * m.T, m * a.T, np.dot(a, m.T) * m]",
    "r = (f + numpy.ma.masked_equal([1, 2, 3], 2)).filled(0)",
    "m.flat[::2] = [7, 8]; m.T.flat[1] = 0; r = [m, m.flat[3], m.T.flat[1:4], *m.flat]",
    "m.put([1], 5); m.partition(1); r = [m, m.compress([0, 1], 0), i.choose([f, f, -f])]",
    "v = m.view('i4'); v[0] = 0; r = [v, m, m[0, :2].view('c8'), f.view('u1')]",
    "m.T.view('u1')",
    "v = m[:]; v.shape = 3, 2; v[0] = 0; r = [v, m]",
    "a = np.ndarray((2, 3), 'f'); a[:] = m; a.resize(2, 4); r = a",
    "h = np.zeros(4, 'f2'); np.reshape(h, (2, 2))[0] = 1; np.asanyarray(h)[3] = 2; r = h",
    "r = [f.astype('>f4'), np.zeros(2, '>i2'), np.arange(2, dtype='>i2'), np.array(f, '>f4')]",
    "r = [bytes(i), bytes(i[2]), f[0].is_integer(), f[1].is_integer(), m.item((1, 0))]",
    "r = np.arange(np.datetime64('2020'), np.datetime64('2022'))",
    "r = [np.where(f > 0, f, None), np.array([f, f[:2]], object).shape]",
    "import datetime, fractions; r = [i * datetime.timedelta(1), i + fractions.Fraction(1, 2)]",
    "np.testing.assert_equal(m, m + 0); r = np.fft.fftfreq(i[2], np.float32(1)).astype('f')",
    "r = np.trapezoid(f, m)",
    "data = bytearray(8); np.frombuffer(data, 'f')[1] = 2; r = np.frombuffer(bytes(data), 'f')",
    "f.flags.writeable = False; f[1:][0] = 1",
    "r = np.asarray([x.flags[k] for x in (m, m.T, m[:, 1], m.diagonal()) for k in 'CFW'])",
    "r = np.asarray([np.isscalar(f[0]), np.isscalar(f), np.may_share_memory(m, m.T)])",
    "r = np.asarray([np.shares_memory(m[:, 0], m[:, 1]), np.shares_memory(m[0], m[:, 1])])",
]
# Each of these moves between NumPy and the kernels. `big` has LARGE elements.
MIXED = [
    "big += 1; t = big[5]; big += 1; r = [t, big[5], big[:4] * 2]",
    "v = big[:4]; v[0] = 7; c = big * 2; v[0] = 8; big *= 3; r = [c, v + 1]",
    "s = f + 1; v = s[1:]; big.reshape(-1, 2)[:] = v; s[2] = 9; r = [big, v]",
    "s = f * 1; np.sum(big.reshape(-1, 2), 0, out=s[:2]); r = s + 1",
    "s = f * 1; u = s; c = big[:, None] + s; u += 1; r = [c, s]",
    "t = big.sum(); r = [t + 1, big / t, t * f, (1j * t).imag]",
    "c = (big + 1)[::-1][3:6]; d = big + 2; r = [c, d[:3]]",
    "big[i] = f; big[big[:, None].argmax()] = 4; r = [big[i], big[[1, 5]], big]",
    "r = np.cbrt(big + 7)[::2] * 2",
    "r = (big[:300, None] + big[:300]).sum(0)",
    "r = np.broadcast_to(f + 1, (40000, 3)).sum(0)",
]


@pytest.fixture(params=["host_rig", "distant_rig"])
def either_rig(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_outcome_is_numpys(either_rig, script):
    rules.check(script, either_rig)


@pytest.mark.parametrize("script", MIXED)
def test_small_calls_and_kernels_see_each_others_writes(host_rig, script):
    rules.check(f"big = np.ones({LARGE}, 'f'); {script}", host_rig)


@pytest.mark.parametrize("group", ["SCALARS", "VIEWS", "ASSIGNMENTS", "CONVERSIONS", "DOUBLES"])
def test_small_calls_keep_numpys_rules(host_rig, group):
    for script in getattr(rules, group):
        rules.check(script, host_rig)


def test_small_calls_launch_nothing_and_are_silent(host_rig):
    with mock.patch("clsize.compute.functions.launch") as launch, warnings.catch_warnings():
        warnings.simplefilter("error")
        a = xp.eye(3) + host_rig.put(np.ones((3, 3)))
        a[0, 1:] -= xp.linalg.solve(a, a[0])[1:] * a[1, 1] + xp.cbrt(a[0, 1])
        assert xp.asarray([a[0, 0], 1]).sum() == 3
        assert a[a > 0].sum() == 10 and not launch.called


def test_small_calls_follow_a_kernel_only_for_a_while(host_rig):
    x = (xp.ones(LARGE, "f") * 2)[:4]
    with mock.patch("clsize.compute.functions.launch", wraps=functions.launch) as launch:
        for _ in range(100):
            x = x + 1
    assert 0 < launch.call_count < 20 and x.tolist() == [102] * 4


def test_numpy_works_in_the_devices_own_memory(host_rig):
    x, seen = xp.ones(LARGE), []
    xp.apply_along_axis(lambda values: seen.append(values) or 0, 0, x)
    x += 1
    x.device.finish()
    assert seen[0][0] == 2
    del x
    gc.collect()
    assert xp.zeros(LARGE)[0] == 0 and seen[0][0] == 2  # the pool has not lent it again


def test_other_devices_warn_once_for_each_name(distant_rig, monkeypatch):
    monkeypatch.setattr(host, "_warned", set())
    x = distant_rig.put(np.float32([1, 8]))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(2):
            xp.i0(x), np.i0(x), x.sum(initial=1), xp.random.rand(2), xp.array2string(x), xp.size(x)
    assert [str(each.message).split()[0] for each in caught] == ["i0", "Array.sum"]
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.parametrize(
    "call",
    [xp.i0, np.i0, xp.subtract.reduceat, lambda x: x.sum(initial=1), lambda x: x + 1j < 2],
)
def test_never_refuses_what_has_no_kernel(rig, monkeypatch, call):
    monkeypatch.setenv("CLSIZE_HOST", "never")
    with pytest.raises(TypeError, match=r"no kernel|does not take"):
        call(rig.put(np.ones(3, np.float32)))


def test_an_unknown_mode_is_refused(rig, monkeypatch):
    x = rig.put(np.ones(3, np.float32))
    monkeypatch.setenv("CLSIZE_HOST", "always")
    with pytest.raises(ValueError, match="CLSIZE_HOST is 'always'"):
        xp.i0(x)


def test_a_mapped_file_is_written_to(host_rig, tmp_path):
    xp.save(path := tmp_path / "zeros.npy", xp.zeros(2))
    xp.load(path, mmap_mode="r+")[0] = 7
    assert xp.load(path).tolist() == [7, 0]


def test_nditer_writes_in_shared_memory(host_rig):
    x = xp.ones((2, 2))
    for element in xp.nditer(x, op_flags=["readwrite"]):
        element += x[0, 0]
    assert x.tolist() == [[2, 3], [3, 3]]


@pytest.mark.filterwarnings("ignore:.*runs in NumPy")
def test_an_iterator_over_a_copy_reads_and_refuses_to_write(distant_rig):
    x = xp.arange(6.0).reshape(2, 3)
    assert [a * b for a, b in xp.nditer([x, x[0]])] == [0, 1, 4, 0, 4, 10]
    with pytest.raises(TypeError, match="nditer cannot write"):
        xp.nditer(x, op_flags=["readwrite"])
    with pytest.raises(TypeError, match="nested_iters cannot write"):
        xp.nested_iters(x, [[0], [1]], op_flags=["readwrite"])


def test_a_series_keeps_its_own_rules(either_rig):
    series = pytest.importorskip("pandas").Series([1, np.nan, 4], list("abc"), "f")
    assert xp.mean(series) == 2.5 and xp.sqrt(series)["c"] == 2
    assert series.map(xp.exp).dtype == series.map(lambda v: xp.round(v, 1)).dtype == float
    x = alias = xp.array(series)
    x += series
    assert x is alias and x[2] == 8


@pytest.mark.parametrize("other", [object(), {}, mock.ANY, deque([0, 5, 2]), array("d", [0, 5, 2])])
def test_equality_with_any_object_is_by_element(either_rig, other):
    either_rig.agrees(lambda xp, x: (x == other, x != other), np.arange(3, dtype=np.float32))


def test_operators_take_whatever_gives_numpy_an_array(either_rig):
    picture = Image.fromarray(np.arange(6, dtype=np.uint8).reshape(2, 3))
    either_rig.agrees(lambda xp, x: (x - picture, picture * x, x < picture), np.ones(3, "f"))


@pytest.mark.parametrize(
    "sign", ["+", "-", "*", "/", "//", "%", "**", "&", "|", "^", "<<", ">>", "<", "==", "!="]
)
def test_a_scalar_on_the_host_meets_an_array_on_the_device(host_rig, sign):
    def both_ways(xp, few, many):
        names = {"s": few[1], "t": few[2], "many": many, "a": many + 0}
        if sign not in ("/", "<", "==", "!="):
            exec(f"a {sign}= s; t {sign}= many", names)
        return eval(f"s {sign} many, many {sign} s, a, t", names)

    few, many = np.arange(1, 4, dtype=np.int32), np.arange(LARGE, dtype=np.int32) % 5 + 1
    host_rig.agrees(both_ways, few, many)


@pytest.mark.parametrize("value", [300.0, np.nan])
def test_a_list_that_does_not_fit_raises_one_class_on_either_route(either_rig, value):
    with pytest.raises(RangeError):
        xp.asarray([either_rig.put(np.float32([value]))[0], 1], np.int8)


def test_a_scalar_repeats_any_sequence(either_rig):
    assert either_rig.put(np.arange(3))[2] * deque([1]) == deque([1, 1])


def test_a_view_that_no_device_can_hold_is_refused(either_rig):
    with pytest.raises(TypeError, match="view as a matrix"):
        xp.asmatrix(either_rig.put(np.eye(2, dtype=np.float32)))


def test_large_matrices_go_to_the_host(either_rig):
    a = either_rig.data((2, 260, 260)) + 300 * np.eye(260, dtype=np.float32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        either_rig.agrees(lambda xp, a: (xp.linalg.inv(a), xp.linalg.svdvals(a[0])), a)
    with pytest.raises(ValueError, match="order of 256"):
        xp.linalg.inv(either_rig.put(a), return_status=True)


def test_a_small_call_follows_another_queues_work(host_rig):
    x = xp.zeros(4, "f")
    view, other = x[1:], cl.CommandQueue(x.device.context)
    theirs, gate = x.to_pyopencl(), cl.UserEvent(other.context)
    theirs.add_event(cl.enqueue_fill_buffer(other, theirs.data, np.float32(5), 0, 16, [gate]))
    try:
        result = (view + 1) * 2  # neither call may wait
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert result.tolist() == [12] * 3 and view[0] == 5


def test_a_small_call_does_not_wait_for_ever_on_a_held_queue(host_rig, monkeypatch):
    monkeypatch.setattr(backlog, "_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(backlog, "_PATIENCE_FACTOR", 0)
    x, gate = xp.ones(LARGE, "f"), cl.UserEvent(host_rig.queue.context)
    cl.enqueue_barrier(x.device, [gate])
    try:
        result = (x + x)[:2] + 1
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert result.tolist() == [3, 3]


def test_threads_that_share_a_small_result_lose_no_write(host_rig):
    arrays = [xp.zeros(4) for _ in range(300)]

    def write(k):
        for x in arrays:
            (x[k:] if k % 2 else x)[0 if k % 2 else k] = 1

    threads = [threading.Thread(target=write, args=(k,)) for k in range(4)]
    [*map(threading.Thread.start, threads), *map(threading.Thread.join, threads)]
    assert sum(arrays).tolist() == [300] * 4


def draws(random):
    random.seed(3)
    rng, old, deck = random.default_rng(5), random.RandomState(7), random.permutation(6)
    rng.shuffle(deck[1:])
    rng.random(out=(filled := rng.normal(deck, 2)))
    old.randn(1)  # which leaves half of a pair
    copies = pickle.loads(pickle.dumps(rng)), copy.deepcopy(old), rng.spawn(1)[0]
    rows = [*random.rand(4, 2)]
    random.shuffle(rows), rng.shuffle(rows), old.shuffle(rows)
    results = [random.randn(2, 3), random.randint(9, size=3), rng.choice(deck, 4), old.rand(2)]
    return [*results, *rows, deck, filled, *(each.standard_normal(2) for each in copies)]


@pytest.mark.filterwarnings("ignore:random")
def test_random_gives_numpys_streams(either_rig):
    either_rig.need(float)
    for found, expected in zip(draws(xp.random), draws(np.random), strict=True):
        assert type(found) is xp.Array
        np.testing.assert_array_equal(np.asarray(found), expected, strict=True)
    assert xp.random.default_rng(1).integers(99) == np.random.default_rng(1).integers(99)


@pytest.mark.filterwarnings("ignore:.*runs in NumPy")
@pytest.mark.parametrize("size", [3, LARGE])
def test_the_route_keeps_its_place_among_recorded_calls(either_rig, size):
    def step(x):
        before = x * 8
        xp.cbrt(before, out=x)
        xp.put(before, [0], x[-1] + 1)
        return before + x

    result = xp.jit(step)(either_rig.put(np.ones(size, np.float32)))
    assert result[:3].tolist() == [5, 10, 10]
