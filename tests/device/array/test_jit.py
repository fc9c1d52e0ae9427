"""A function means the same under `jit`. test_fused_kernels.py has the kinds of kernel."""

import pickle
import sys
import threading
from contextlib import suppress

import numpy as np
import pyopencl as cl
import pytest

import clsize.array as xp
from clsize.compute.programs import Programs
from clsize.recording.plans import SegmentPlan
from tests.fuzzer import jitting
from tests.fuzzer.checking import traits_of_default_device
from tests.fuzzer.drafts import Theme
from tests.fuzzer.generation import case_of
from tests.fuzzer.programs import script_of

both_modes = pytest.mark.parametrize("pure", [False, True], ids=["default", "pure"])


def same(found, expected):
    np.testing.assert_array_equal(np.asarray(found), expected, strict=True)


@pytest.fixture
def x(rig):
    return rig.put(np.arange(100, dtype=np.float32))


@pytest.fixture
def builds(monkeypatch):
    files, build = [], Programs._build
    monkeypatch.setattr(Programs, "_build", lambda *args: files.append(args[1]) or build(*args))
    return files


def test_python_runs_at_every_call(x):
    factors, seen = [2.0], []

    @xp.jit
    def function(x):
        seen.append(x * factors[-1] + x)
        return seen[-1] * x

    function(x)
    factors.append(3.0)
    same(function(x), 4 * np.asarray(x) ** 2)
    same(seen[0], 3 * np.asarray(x))
    same(seen[1], 4 * np.asarray(x))


@both_modes
def test_a_branch_follows_the_value_of_each_call(rig, x, pure):
    @xp.jit(pure=pure)
    def function(x):
        y = x * 2 + x
        return y * y if y[1] > 0 else y + y

    same(function(x), (3 * np.asarray(x)) ** 2)
    same(function(-x), -6 * np.asarray(x))


@pytest.mark.parametrize("read", [float, np.asarray, xp.Array.tolist])
def test_a_pure_function_that_reads_an_argument_is_recorded_each_time(rig, x, read):
    function = xp.jit(lambda x, factor: x * float(read(factor)) + x, pure=True)
    for factor in (2, 3):
        same(function(x, rig.put(np.array(factor, "f"))), (factor + 1) * np.asarray(x))


def test_a_pure_function_runs_once_for_each_signature(x):
    calls = []

    @xp.jit(pure=True)
    def function(state, *, factor):
        calls.append(factor)
        return {"y": state["x"] * factor + state["x"], "same": state["x"][1:]}

    for part, factor in [(x[:50], 2), (x[16:66], 2), (x[:50], 3), (x[:40], 3), (x[32:82], 3)]:
        result = function({"x": part}, factor=factor)
        same(result["y"], (factor + 1) * np.asarray(part))
        assert xp.may_share_memory(result["same"], x)
        same(result["same"], np.asarray(part)[1:])
    assert calls == [2, 3, 3]


def test_a_pure_function_may_be_passed_an_array_that_it_also_captures(x):
    calls, values = [], np.asarray(x)

    @xp.jit(pure=True)
    def function(y):
        calls.append(None)
        return y * 2 + x

    for y, factor in [(x, 3), (x * 2, 5), (x, 3), (x * 3, 7)]:
        same(function(y), factor * values)
    assert len(calls) == 3

    first = xp.jit(lambda y: x[:50], pure=True)
    for y in (x, x * 2):
        same(first(y), values[:50])


def test_a_pure_function_may_write_to_an_argument_that_it_also_captures(x):
    @xp.jit(pure=True)
    def function(y):
        y += y
        return y + x

    values = np.asarray(x)
    same(function(x.copy()), 3 * values)
    same(function(x), 4 * values)


def test_a_pure_function_keeps_nothing_of_its_first_arguments(host_rig):
    x = host_rig.put(np.ones(3, "f"))
    viewing = xp.jit(lambda total: x * total[None], pure=True)
    closing = xp.jit(lambda total: lambda: total, pure=True)
    for count in (2, 3):
        same(viewing(x[:count].sum()), np.full(3, count, "f"))
        assert closing(x[:count].sum())() == count


@both_modes
def test_arguments_may_overlap_differently_at_each_call(rig, pure):
    def function(a, b):
        a += b * 2
        a *= b
        return a + b

    jitted = xp.jit(function, pure=pure)
    for first, second in [(0, 128), (0, 0), (16, 0), (0, 16), (64, 64), (0, 128)]:
        values = rig.data(256)
        ours = rig.put(values)
        expected = function(values[first:][:64], values[second:][:64])
        same(jitted(ours[first:][:64], ours[second:][:64]), expected)
        same(ours, values)


@both_modes
def test_results_are_new_at_each_call(x, pure):
    function = xp.jit(lambda x: (x * 2 + x, xp.zeros(3, "f", device=x.device)), pure=pure)
    for _ in range(3):
        y, zeros = function(x)
        same(y, 3 * np.asarray(x))
        same(zeros, np.zeros(3, "f"))
        y += 1
        zeros += 1


@pytest.mark.parametrize("dtype", ["u1", "f4", "c8"])
def test_rolls_give_numpys_values(rig, dtype):
    def job(xp, x):
        rolls = xp.roll(x, (1, -2, 40, 3), (0, 1, 2, 3)), xp.roll(x[::-1], (2, 3, 1), (2, 0, 2))
        return rolls[0] + rolls[1] * xp.roll(xp.roll(x, 7), 0, 1)

    x = rig.data((70, 3, 37, 2), dtype)
    rig.agrees(job, x)
    np.testing.assert_array_equal(xp.jit(job)(xp, rig.put(x)), job(np, x), strict=True)


def test_a_table_of_arrays_is_fused(x):
    def rotation(xp, x):
        return xp.array([[x, -x], [x + 1, 2 * x]]).sum(1)

    assert "a value is read" not in str(xp.jit(rotation).explain(xp, x))
    same(xp.jit(rotation)(xp, x), rotation(np, np.asarray(x)))


def test_a_scalar_of_the_hosts_keeps_its_type_beside_a_large_array(host_rig):
    def job(xp, x, weights):
        total = weights[0]
        total += x
        return total, weights[1] * x, x / weights[2], weights[2] ** x, weights[1] < x, weights[0]

    host_rig.agrees(job, host_rig.data(70_000), np.array([0.1, 2, 3]), tolerance=1e-14)


def test_arithmetic_has_eagers_bits(rig):
    def function(a, b, c):
        return xp.sqrt(abs(a * b + c)) / (a * a - b * c)

    inputs = [rig.put(rig.random.normal(size=999).astype("f")) for _ in range(3)]
    same(xp.jit(function)(*inputs), np.asarray(function(*inputs)))


@both_modes
def test_an_error_names_its_line_and_no_later_write_is_seen(rig, x, pure):
    @xp.jit(pure=pure)
    def function(x, indices, log):
        log[0] = 1
        y = (x * 2)[indices + 1] + 1
        log[1] = 1
        return y

    line = function.__wrapped__.__code__.co_firstlineno + 3
    function(x, rig.put(np.arange(40)), rig.put(np.zeros(2, "f")))
    log = rig.put(np.zeros(2, "f"))
    with pytest.raises(IndexError, match=rf"index 100 is out.*test_jit\.py, line {line}"):
        function(x, rig.put(np.arange(60, 100)), log)
    same(log, np.float32([1, 0]))


def test_an_earlier_failure_wins_over_a_later_exception(rig):
    @xp.jit
    def function(a):
        xp.linalg.cholesky(a * 2)
        raise KeyError

    with pytest.raises(np.linalg.LinAlgError):
        function(rig.put(-np.ones((40, 1, 1), "f")))


def test_a_try_catches_a_failure(rig):
    @xp.jit
    def function(a):
        try:
            return xp.linalg.cholesky(a * 2)
        except np.linalg.LinAlgError:
            return a * 2 + a

    same(function(rig.put(np.full((40, 1, 1), 2, "f"))), np.full((40, 1, 1), 2, "f"))
    same(function(rig.put(np.full((40, 1, 1), -1, "f"))), np.full((40, 1, 1), -3, "f"))


@pytest.mark.parametrize("tried", [lambda x, y, i: x[i * 0], lambda x, y, i: float(y[0])])
def test_a_try_does_not_hide_an_earlier_failure(rig, x, tried):
    @xp.jit
    def function(indices):
        y = x[indices]
        with suppress(IndexError):
            tried(x, y, indices)
        x[0] = 1

    with pytest.raises(IndexError, match="index 100"):
        function(rig.put(np.arange(61, 101)))
    assert x[0] == 0


def test_indices_into_an_empty_array_fail_before_they_are_used(rig):
    with pytest.raises(IndexError, match="size 0"):
        xp.jit(lambda x, i: x[i + 1] * 2)(rig.put(np.zeros(0, "f")), rig.put(np.arange(40)))


def test_an_array_that_was_never_computed_says_so(rig, x, monkeypatch):
    kept = []

    @xp.jit
    def function(indices):
        kept[:] = x * 2, xp.empty_like(x), x[indices] * 2

    with pytest.raises(IndexError):
        function(rig.put(np.arange(61, 101)))
    same(kept[0], 2 * np.asarray(x))
    kept[1][:] = 0
    with pytest.raises(RuntimeError, match="has no values"):
        kept[2] + 1

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SegmentPlan, "run", interrupt)
    with pytest.raises(KeyboardInterrupt):
        function(rig.put(np.arange(40)))
    with pytest.raises(RuntimeError, match="has no values"):
        np.asarray(kept[0])
    same(x + x, 2 * np.asarray(x))


def test_the_writes_before_an_exception_are_seen(x):
    @xp.jit
    def function(x):
        x += 1
        x.reshape(7)

    with pytest.raises(ValueError, match="7"):
        function(x)
    same(x, np.arange(1, 101, dtype="f"))


def test_other_threads_and_libraries_see_pending_results(rig, x):
    seen = []

    @xp.jit
    def function(x):
        y = x * 2 + x
        thread = threading.Thread(target=lambda: seen.append(np.asarray(y)))
        thread.start()
        thread.join()
        seen.append(np.from_dlpack(y + x))
        y += x
        seen.append(y.to_pyopencl().get())
        y += x
        return y

    for found, factor in zip([function(x), *seen], (5, 3, 4, 4), strict=True):
        same(found, factor * np.asarray(x))


def test_threads_may_share_their_operands(x):
    function, y, right = xp.jit(lambda a, b: a * a * a + b), x + 1, []

    def work(a, b):
        expected = np.asarray(a) ** 3 + np.asarray(b)
        right.append(all(np.array_equal(function(a, b), expected) for _ in range(300)))

    threads = [threading.Thread(target=work, args=each, daemon=True) for each in [(x, y), (y, x)]]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(120)
    finally:
        sys.setswitchinterval(interval)
    assert right == [True, True]


def test_a_queue_that_is_out_of_order_runs_eagerly(queue):
    how = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    if not queue.device.queue_properties & how:
        pytest.skip("the device has no such queues")
    x = xp.arange(50, dtype="f", device=cl.CommandQueue(queue.context, properties=how))
    same(xp.jit(lambda x: x * 2 + x)(x), 3 * np.arange(50, dtype="f"))


def test_small_calls_go_to_numpy_unless_they_must_wait(host_rig, builds):
    large, log = host_rig.put(np.ones(2**16, "f")), host_rig.put(np.zeros(3, "f"))
    same(xp.jit(lambda x: xp.tanh(x) * x - x)(log), np.zeros(3, "f"))
    assert not builds

    @xp.jit
    def function(indices):
        y = large * log[:1] + large
        log[0] += 1  # after the read above
        y = y[indices]
        log[1] += 1  # not after a failure
        return y

    same(function(host_rig.put(np.arange(2**16))), np.ones(2**16, "f"))
    with pytest.raises(IndexError):
        function(host_rig.put(np.arange(2**16) + 1))
    same(log, np.float32([2, 1, 0]))


def test_new_sizes_floats_and_trip_counts_build_nothing(rig, builds):
    def function(x, step, trips):
        for k in range(trips):
            x = x * step + (x * x).sum(1, keepdims=True) * 0.0 + float(k)
        return x

    jitted = xp.jit(function)
    jitted(rig.put(rig.data((500, 3))), 0.5, 20)
    builds.clear()
    for batch, step, trips in [(777, 0.25, 30), (5000, -1.0, 61)]:
        values = rig.data((batch, 3))
        same(jitted(rig.put(values), step, trips), function(values, step, trips))
    assert not builds


def test_a_long_graph_takes_bounded_memory(x):
    counts = []

    @xp.jit
    def function(x, trips):
        for k in range(trips):
            x = x * -1.0 + 1.0
            if k % 999 == 0:
                counts.append(sys.getallocatedblocks())
        return x

    function(x, 5000)
    before, counts[:] = sys.getallocatedblocks(), ()
    same(function(x, 50_000), np.asarray(x))
    assert max(counts) - before < 200_000


def test_a_kernel_that_does_not_build_runs_unfused(x, monkeypatch, caplog):
    monkeypatch.setattr("clsize.fusion.kernels.read_source", lambda _: "#error\n")
    same(xp.jit(lambda x: x * x - x * 2)(x), np.asarray(x) * (np.asarray(x) - 2))
    assert "runs unfused" in caplog.text


def test_a_sum_may_be_written_over_part_of_an_update(rig, caplog):
    def function(a, b):
        b[1:] += a[1:]
        a.sum(1, out=b[:, 0])
        return b

    a, b = rig.data((3, 5)), rig.data((3, 5))
    same(xp.jit(function)(rig.put(a), rig.put(b)), function(a, b))
    assert "runs unfused" not in caplog.text


def test_explain_lists_lines_and_cuts_and_changes_nothing(x):
    @xp.jit
    def function(x):
        x += x * 2
        return xp.sort(x)

    text = str(function.explain(x))
    assert "Fused kernel" in text and "x += x * 2" in text and "a kernel of its own" in text
    same(x, np.arange(100, dtype="f"))


class Model:
    factor = 2

    @xp.jit
    def step(self, x):
        """Three times as much."""
        return x * self.factor + x


def test_it_stands_in_for_the_function(x):
    same(Model().step(x), 3 * np.asarray(x))
    same(xp.jit(lambda x: Model().step(x) + x)(x), 4 * np.asarray(x))
    model = Model()
    assert model.step.explain(x).fused == 1 and model.step == model.step != Model().step
    assert Model.step.__doc__ == model.step.__doc__ == "Three times as much."
    assert pickle.loads(pickle.dumps(Model.step)).__name__ == "step"
    with pytest.raises(TypeError, match="takes a function"):
        xp.jit(3)


@pytest.mark.parametrize("seed", range(6))
def test_random_programs_give_eagers_answers(seed):
    traits = traits_of_default_device()
    theme = Theme(0, ("float32", "int64", "bool"), traits.has_subnormals)
    case = jitting.loops_of(seed) if seed % 2 else case_of(seed, theme)[:1]
    failure = jitting.first_failure(case, traits)
    assert not failure, f"{failure}\n\n{script_of(failure.case, 'default')}"
