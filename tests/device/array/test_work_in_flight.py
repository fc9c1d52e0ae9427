"""A loop that never reads stays close to the device, and can be interrupted."""

import signal
import sys

import numpy as np
import pyopencl as cl
import pytest

import clsize.array as xp
from clsize.compute import backlog
from clsize.compute.targets import target_of
from clsize.device.events import is_over


def unfinished(events):
    return sum(not is_over(event) for event in events)


def test_few_uploads_wait_for_the_device(rig):
    frame, events = np.ones(1 << 20, np.float32), []
    total = xp.zeros((2, 1 << 20), np.float32, device=rig.queue)
    for _ in range(60):
        total = total + rig.put(frame)
        events.append(total._memory.event)
        assert unfinished(events) * frame.nbytes <= 2**27
    assert np.asarray(total[:, -1]).tolist() == [60, 60]


def test_few_long_kernels_wait_for_the_device(rig, monkeypatch):
    monkeypatch.setattr("clsize.compute.plans._WORK_PER_SECOND", 1e3)
    x, events = rig.put(np.ones((3, 70_001), np.float32)), []
    for _ in range(20):
        xp.sin(x, x)
        events.append(x._memory.event)
        assert unfinished(events) <= 1


def test_a_queue_that_the_script_holds_is_not_waited_for_for_ever(rig, monkeypatch):
    monkeypatch.setattr(backlog, "_PATIENCE_SECONDS", 0.01)
    monkeypatch.setattr(backlog, "_PATIENCE_FACTOR", 0)
    queue = cl.CommandQueue(rig.queue.context)
    x, gate = xp.zeros(4, np.float32, device=queue), cl.UserEvent(queue.context)
    x += 1
    queue.finish()
    try:
        cl.enqueue_barrier(queue, [gate])
        for _ in range(5):
            x += 1
            target_of(queue).backlog.close_window()
    finally:
        gate.set_status(cl.command_execution_status.COMPLETE)
    assert x.tolist() == [6] * 4


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
def test_no_interrupt_is_lost_in_a_finaliser(rig, monkeypatch):
    x, lost = rig.put(np.ones(16, np.float32)), []
    (x + x * 2).sum().item()
    monkeypatch.setattr(sys, "unraisablehook", lost.append)
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for k in range(100):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.001 + k * 1.3e-5)
                while not lost:
                    (x + x * 2).to_pyopencl()
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert (x + x * 2).tolist() == [3] * 16


def test_idle_buffers_give_way_when_one_cannot_be_created(rig, monkeypatch):
    queue = cl.CommandQueue(rig.queue.context)
    xp.empty(1000, np.float32, device=queue)
    pool, create = target_of(queue).pool, cl.Buffer

    def create_if_room(*args):
        if pool.idle_bytes():
            raise cl.MemoryError(type("Record", (), {"what": lambda: "full"}))
        return create(*args)

    monkeypatch.setattr(cl, "Buffer", create_if_room)
    assert pool.idle_bytes() and xp.empty(5000, np.float32, device=queue).size == 5000
