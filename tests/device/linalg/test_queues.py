"""Events, threads, and calls that repeat."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pytest
from numpy.testing import assert_allclose

from clsize import linalg
from clsize.compute import functions
from clsize.compute.targets import target_of


def dominant(seed, n=3, count=11):
    a = np.random.default_rng(seed).standard_normal((count, n, n), np.float32)
    return a + 3 * n * np.eye(n, dtype=np.float32)


def test_a_status_needs_no_wait_and_events_are_honoured(queue):
    a = dominant(0)
    on_device, other = cl_array.to_device(queue, a), cl.CommandQueue(queue.context)
    for _ in range(2):  # planned, then replayed
        gate, late = cl.UserEvent(queue.context), cl_array.to_device(queue, np.zeros_like(a))
        queue.finish()  # A blocking write may not have reached other queues yet.
        late.add_event(cl.enqueue_copy(other, late.data, on_device.data, wait_for=[gate]))
        try:
            x, status = linalg.inv(late, return_status=True)
            assert x.events[-1].command_execution_status != cl.command_execution_status.COMPLETE
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
            other.flush()
        assert not status.get().any()
        assert_allclose(x.get(), np.linalg.inv(a), atol=1e-6)


@pytest.mark.parametrize("n", [3, 21])
def test_a_repeated_call_skips_planning_and_sees_new_data(queue, n, monkeypatch):
    def run(seed):
        a, b = dominant(seed, n), dominant(seed + 1, n)[..., :2].copy()
        on_a, on_b = cl_array.to_device(queue, a), cl_array.to_device(queue, b)
        factors, status = linalg.lu_factor(on_a, return_status=True)
        assert factors._fields == ("lu", "piv") and not status.get().any()
        return linalg.lu_solve(factors, on_b), np.linalg.solve(a, b)

    first = run(1)
    monkeypatch.setattr(functions, "find_plan", lambda *args: pytest.fail("planned again"))
    for x, expected in (first, run(3), run(5)):
        assert_allclose(x.get(), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (lambda a, b: linalg.matvec(a, b[:, 1]), lambda a, b: (a @ b[:, 1, :, None])[..., 0]),
        (lambda a, b: linalg.matmul(b[0, 0], a), lambda a, b: b[0, 0] @ a),
        (lambda a, b: linalg.trace(a, offset=1), lambda a, b: np.linalg.trace(a, offset=1)),
        (lambda a, b: linalg.norm(a, axis=(1, 2)), lambda a, b: np.linalg.norm(a, axis=(1, 2))),
    ],
    ids=["matvec", "vector times matrices", "trace", "norm"],
)
def test_a_repeated_reduction_skips_planning_too(queue, ours, numpys, monkeypatch):
    for seed in range(3):
        a, b = dominant(seed, 32), dominant(seed + 9, 32)
        result = ours(cl_array.to_device(queue, a), cl_array.to_device(queue, b))
        assert_allclose(result.get(), numpys(a, b), 1e-5, 1e-3)
        monkeypatch.setattr(functions, "find_plan", lambda *args: pytest.fail("checked again"))


def test_calls_that_differ_in_an_option_are_not_confused(queue):
    a = dominant(0)
    on_device = cl_array.to_device(queue, a)
    for _ in range(2):
        for offset in (0, 1, -1):
            expected = np.linalg.trace(a, offset=offset)
            assert_allclose(linalg.trace(on_device, offset=offset).get(), expected, atol=1e-5)
        for order, axis in ((1, 1), (1, 2), (3, 2), (1, (1, 2)), (1, (2, 1))):
            expected = np.linalg.norm(a, order, axis)
            assert_allclose(linalg.norm(on_device, order, axis).get(), expected, 1e-5)
        with pytest.raises(TypeError, match="offset"):
            linalg.trace(on_device, offset=1.0)


def test_arrays_on_one_buffer_each_have_their_events_honoured(queue):
    a, other = dominant(0), cl.CommandQueue(queue.context)
    source = cl_array.to_device(queue, a)
    for _ in range(2):
        buffer = cl_array.to_device(queue, np.stack([0 * a, a])).data
        late, ready = (
            cl_array.Array(queue, a.shape, a.dtype, data=buffer, offset=at) for at in (0, a.nbytes)
        )
        gate = cl.UserEvent(queue.context)
        queue.finish()  # A blocking write may not have reached other queues yet.
        late.add_event(cl.enqueue_copy(other, buffer, source.data, wait_for=[gate]))
        try:
            product = linalg.matmul(late, ready)
            assert late.events[-1] is product.events[-1]
        finally:
            gate.set_status(cl.command_execution_status.COMPLETE)
            other.flush()
        assert_allclose(product.get(), a @ a, atol=1e-4)


def test_plans_go_with_their_queue(queue):
    own = cl.CommandQueue(queue.context)
    linalg.inv(cl_array.to_device(own, dominant(0)))
    caches = [weakref.ref(cache) for cache in (target_of(own).plans, target_of(own).batch_classes)]
    assert len(caches[0]()) == 1
    del own
    gc.collect()
    assert [cache() for cache in caches] == [None, None]


def test_a_repeated_call_still_raises(queue):
    a = dominant(0)
    linalg.inv(cl_array.to_device(queue, a))
    a[7] = 0
    for _ in range(2):
        with pytest.raises(linalg.LinAlgError, match="index 7"):
            linalg.inv(cl_array.to_device(queue, a))


def test_a_repeated_call_notices_operands_that_are_the_same(queue):
    a, b = dominant(0), dominant(1)
    for pattern in ("aac", "abc", "aac", "abc", "abb", "aaa", "abc"):
        host = {"a": a, "b": b, "c": np.zeros_like(a)}
        device = {name: cl_array.to_device(queue, x) for name, x in host.items()}
        product = linalg.matmul(*(device[name] for name in pattern))
        assert product is device[pattern[2]]
        assert_allclose(product.get(), host[pattern[0]] @ host[pattern[1]], atol=1e-4)


def test_threads_share_a_queue(queue):
    def work(seed):
        a = dominant(seed, 21)
        given = cl_array.to_device(queue, a) if seed % 2 else a
        if seed % 3 == 0:
            given[seed % 11].fill(0)
            with pytest.raises(linalg.LinAlgError, match=f"index {seed % 11} "):
                linalg.inv(given, queue=queue)
        else:
            x = linalg.inv(given, queue=queue)
            assert_allclose(x.get() if seed % 2 else x, np.linalg.inv(a), atol=1e-6)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(60)))
