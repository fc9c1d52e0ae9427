"""Events, threads, and calls that repeat."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pyopencl.array as cl_array
import pytest
from numpy.testing import assert_allclose

from clsize import linalg
from clsize.linalg.launching import BatchCall


def dominant(seed, n=3, count=11):
    a = np.random.default_rng(seed).standard_normal((count, n, n), np.float32)
    return a + 3 * n * np.eye(n, dtype=np.float32)


def test_a_status_needs_no_wait_and_events_are_honoured(queue):
    a = dominant(0)
    on_device, other = cl_array.to_device(queue, a), cl.CommandQueue(queue.context)
    for _ in range(2):  # the long way, then the short cut
        gate, late = cl.UserEvent(queue.context), cl_array.to_device(queue, np.zeros_like(a))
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
    monkeypatch.setattr(BatchCall, "run", lambda *args: pytest.fail("planned again"))
    for x, expected in (first, run(3), run(5)):
        assert_allclose(x.get(), expected, atol=1e-5)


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
