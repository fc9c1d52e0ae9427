"""A launch in several parts behaves as one command."""

import gc
import signal
import subprocess
import sys
import threading

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize

N = 100_003
SOURCE = "kernel void add(global uint *x) { x[get_global_id(0)] += 1; }"


@pytest.fixture(scope="module")
def add(queue):
    kernel = cl.Program(queue.context, SOURCE).build().add
    if len(clsize.plan(queue, kernel, (N,)).launches) < 2:
        pytest.skip("the device runs this range in one launch")
    return kernel


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs an interval timer")
def test_ctrl_c_never_leaves_it_half_done_and_is_never_lost(queue, add):
    data = cla.zeros(queue, N, np.uint32)
    add(queue, (N,), None, data.data).wait()
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    gc.disable()  # Hypothesis has a callback there, which would swallow the interrupt.
    try:
        for turn in range(60):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.001 + turn * 1e-5)
                for _ in range(100_000):
                    add(queue, (N,), None, data.data)
            assert np.ptp(data.get()) == 0
    finally:
        gc.enable()
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert not [each for each in gc.callbacks if each.__module__.startswith("clsize")]


@pytest.mark.parametrize("on_device", [False, True])
def test_another_threads_copy_sees_all_of_it_or_none(queue, add, on_device):
    data, is_over, spreads = cla.zeros(queue, N, np.uint32), threading.Event(), set()

    def watch():
        copy, seen = cla.empty_like(data), np.empty(N, np.uint32)
        while not is_over.is_set():
            if on_device:
                cl.enqueue_copy(queue, copy.data, data.data)
            cl.enqueue_copy(queue, seen, (copy if on_device else data).data)
            spreads.add(int(np.ptp(seen)))

    interval, watcher = sys.getswitchinterval(), threading.Thread(target=watch)
    sys.setswitchinterval(1e-6)
    watcher.start()
    try:
        for _ in range(300):
            add(queue, (N,), None, data.data).wait()
    finally:
        is_over.set()
        watcher.join()
        sys.setswitchinterval(interval)
    assert spreads == {0}
    assert set(data.get()) == {300}


CANCELLED = f"""
import os, time, numpy as np, pyopencl as cl, pyopencl.array as cla, clsize
queue = clsize.create_queue()
kernel = cl.Program(queue.context, {SOURCE!r}).build().add
clsize.plan(queue, kernel, ({N},))
data, gate = cla.to_device(queue, np.zeros({N}, np.uint32)), cl.UserEvent(queue.context)
event = kernel(queue, ({N},), None, data.data, wait_for=[gate])
gate.set_status(-1)
time.sleep(0.4)
print(event.command_execution_status < 0, flush=True)
os._exit(0)
"""


def test_a_cancelled_event_cancels_it_without_a_crash(queue):
    if not clsize.limits_of(queue.device).compiles_each_local_size:
        pytest.skip("what follows a failed event is for each driver to say")
    command = [sys.executable, "-c", CANCELLED]
    assert subprocess.check_output(command, text=True, timeout=60) == "True\n"
