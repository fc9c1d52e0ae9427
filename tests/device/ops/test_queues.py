"""Events, several queues and threads, and strategies."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest

import clsize
from clsize import ops
from clsize.compute import functions
from clsize.device import driver

COMPLETE = cl.command_execution_status.COMPLETE


def other_queue(rig, out_of_order):
    flag = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE * out_of_order
    if flag & ~rig.queue.device.queue_properties:
        pytest.skip("the device has no out-of-order queues")
    return cl.CommandQueue(rig.queue.context, properties=flag)


@pytest.mark.parametrize("out_of_order", [False, True])
def test_calls_wait_for_events_on_the_device_only(rig, out_of_order):
    queue = other_queue(rig, out_of_order)
    x, ones = rig.put(np.zeros(8, np.float32)), rig.put(np.ones(8, np.float32))
    # Some drivers wait for the device when they load a kernel or first use a buffer.
    ops.fill(x, ops.sum(ops.add(x, x))).finish()
    gate = cl.UserEvent(queue.context)
    try:
        x.add_event(cl.enqueue_copy(rig.queue, x.data, ones.data, wait_for=[gate]))
        total = x
        for _ in range(30):
            total = ops.add(total, x, queue=queue)
        total = ops.sum(total)
        ops.fill(x, total)  # must not overtake the readers of x
        assert total.events[-1].command_execution_status != COMPLETE
        assert len(x.events) == 1
    finally:
        gate.set_status(COMPLETE)
    rig.queue.flush()
    assert total.get() == 8 * 31
    assert x.get(queue).tolist() == [8 * 31] * 8


def test_a_pending_copy_from_the_host_is_not_waited_for(rig):
    x = rig.put(np.zeros(8, np.float32))
    ops.sum(x).finish()
    gate = cl.UserEvent(rig.queue.context)
    ones = np.ones(8, np.float32)
    x.add_event(cl.enqueue_copy(rig.queue, x.data, ones, wait_for=[gate], is_blocking=False))
    try:
        totals = [ops.sum(x) for _ in range(3)]
        assert totals[-1].events[-1].command_execution_status != COMPLETE
    finally:
        gate.set_status(COMPLETE)
    assert [total.get() for total in totals] == [8] * 3


def test_a_result_dropped_while_another_queue_reads_it_is_not_overwritten(rig):
    queue = other_queue(rig, False)
    x, late = rig.put(np.ones(8, np.float32)), rig.put(np.zeros(8, np.float32))
    doubled, gate = ops.add(x, x), cl.UserEvent(queue.context)
    try:
        late.add_event(gate)
        result = ops.add(doubled, late, queue=queue)
        del doubled
        ops.subtract(x, x)
    finally:
        gate.set_status(COMPLETE)
    assert result.get().tolist() == [2] * 8


def test_a_host_operand_of_a_device_call_is_read_at_once(rig):
    x, y = rig.put(np.ones(8, np.float32)), np.ones(8, np.float32)
    ops.add(x, y).finish()
    gate = cl.UserEvent(rig.queue.context)
    x.add_event(gate)
    try:
        result = ops.add(x, y)
        y[:] = 5
    finally:
        gate.set_status(COMPLETE)
    assert result.get().tolist() == [2] * 8


@pytest.mark.parametrize("own_queues", [False, True])
def test_threads(rig, own_queues):
    shared = rig.put(np.ones(2**19, np.float32))

    def work(number):
        queue = other_queue(rig, False) if own_queues else rig.queue
        small = np.full(64, number, np.float32)
        on_device = rig.put(small)
        for step in range(20):
            assert (
                ops.sum(ops.axpy(number, shared, shared, queue=queue)).get() == (number + 1) * 2**19
            )
            assert ops.sum(
                ops.axpy(step, on_device, on_device, queue=queue)
            ).get() == 64 * number * (step + 1)
            assert ops.sum(small, queue=queue) == 64 * number

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(8)))


@pytest.fixture
def local_sizes(monkeypatch):
    sizes, enqueue = [], driver.enqueue

    def spy(queue, kernel, global_size, local_size, *rest):
        sizes.append(local_size)
        return enqueue(queue, kernel, global_size, local_size, *rest)

    monkeypatch.setattr(driver, "enqueue", spy)
    return sizes


@pytest.mark.parametrize("strategy", ["rusticl", "batchlas", "vkml", "driver"])
def test_named_rules(rig, strategy):
    x = rig.data((300, 1000))
    rig.agrees("sum", x, axis=1, strategy=strategy)
    rig.agrees("axpy", 2, x, x, strategy=strategy)


def test_operands_in_opposite_orders_are_not_cut_into_tiny_pieces(rig, local_sizes):
    rig.target.max_allocation = 4096
    x = rig.data((100, 100))
    rig.agrees("add", x, x.T, device=False)
    assert len(local_sizes) <= 2 * x.nbytes / 4096


def test_the_strategy_of_the_call_or_else_of_the_queue_sets_the_size(rig, local_sizes):
    x = rig.put(np.ones(100, np.float32))
    wrapped = clsize.wrap(rig.queue, strategy=lambda limits, size: (3,))
    assert ops.sum(x, queue=wrapped).get() == 100
    assert ops.sum(x, queue=wrapped, strategy=lambda limits, size: (12,)).get() == 100
    assert local_sizes == [(3,), (12,)]


UNPATCHED = """
import numpy as np, pyopencl as cl, clsize
owners = cl, cl._cl, cl.Kernel, cl.Program, cl.Event, cl.CommandQueue
before = [dict(vars(owner)) for owner in owners]
a = np.eye(3, dtype=np.float32)
assert clsize.ops.sum(a) == 3 and (clsize.linalg.inv(2 * a) == a / 2).all()
for owner, names in zip(owners, before):
    now = vars(owner)
    print(*(n for n in now if now[n] is not names.get(n, now[n]) or "clsize" in n), end="")
"""


def test_built_in_operations_leave_pyopencl_unpatched():
    done = subprocess.run([sys.executable, "-c", UNPATCHED], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_a_plan_takes_new_numbers_however_they_are_passed(rig, monkeypatch):
    x = rig.put(np.arange(8, dtype=np.float32))
    for a, y in [(2.0, 2.0), (3.0, -1.0), (-0.0, -0.0), (0.0, -0.0)]:
        expected = a * x.get() + y
        for result in (ops.axpy(a, x, y), ops.axpy(y=y, x=x, a=a), ops.axpy(a, y=y, x=x)):
            assert result.get().tobytes() == expected.tobytes()
        monkeypatch.setattr(functions, "find_plan", lambda *_: pytest.fail("planned again"))


def test_a_repeated_call_warns_again(rig):
    x = rig.put(np.ones(1, np.float32))
    for _ in range(2):
        with pytest.warns(RuntimeWarning, match="ddof=1"):
            ops.var(x, ddof=1)
