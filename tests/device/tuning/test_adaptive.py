import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize.device import driver, timing
from clsize.device.description import quirks_of
from clsize.device.routes import DirectRoute
from clsize.launch.measuring import adaptive
from clsize.launch.resolving.resolver import resolver_of
from clsize.model import Launch, Plan, Quirk
from clsize.tuning import figures, location

N = 4099
PROPERTIES = cl.command_queue_properties


@pytest.fixture
def ample_budget(monkeypatch):
    """As if the program had been running for long."""
    monkeypatch.setattr(figures, "KERNEL_SHARE", 1e6)


def learning_queue(queue, properties=0):
    return clsize.wrap(cl.CommandQueue(queue.context, properties=properties), strategy="adaptive")


def is_learning(queue, kernel):
    routes = resolver_of(queue, kernel).repeats.values()
    return any(isinstance(route, adaptive.AdaptiveRoute) for route in routes)


@pytest.mark.parametrize("properties", [0, PROPERTIES.PROFILING_ENABLE])
def test_each_launch_runs_once_and_it_settles(
    queue, kernel_named, favour, ample_budget, restart, launches, properties
):
    name = "count"
    favour((16,), (32,))
    on, kernel = learning_queue(queue, properties), kernel_named(name)
    data = cla.zeros(on, N, np.int32)
    for expected in range(1, 51):
        kernel(on, (N,), None, data.data)
        assert (data.get() == expected).all()
    assert {(16,), (32,)} <= {local for _, local, _ in launches}
    assert not is_learning(on, kernel)
    assert clsize.plan(on, kernel, (N,)).launches[0].local_size == (16,)

    restart()
    assert [entry.method for entry in location.user_store().read()] == ["adaptive"]
    kernel = kernel_named(name)
    assert clsize.plan(queue, kernel, (N,)).launches[0].local_size == (16,)
    kernel(on, (N,), None, data.data)
    assert not is_learning(on, kernel)


def test_trials_keep_their_place_and_never_make_the_host_wait(
    queue, kernel_named, favour, ample_budget, monkeypatch
):
    favour((16,))
    on, kernel = learning_queue(queue), kernel_named("count")
    clsize.plan(on, kernel, (N,))
    data, trials, timed = cla.zeros(on, N, np.int32), [], timing.TimedRoute.enqueue
    monkeypatch.setattr(timing.TimedRoute, "enqueue", lambda *a: trials.append(1) or timed(*a))
    seen = np.empty(N, np.int32)
    for step in range(12):
        # A wait on the host would never end, as only the host opens the gate.
        gate = cl.UserEvent(on.context)
        cl.enqueue_fill_buffer(on, data.data, np.int32(step), 0, 4 * N, wait_for=[gate])
        events = [kernel(on, (N,), None, data.data) for _ in range(3)]
        copied = cl.enqueue_copy(on, seen, data.data, is_blocking=False)
        assert all(event.command_execution_status > 0 for event in events)
        gate.set_status(cl.command_execution_status.COMPLETE)
        copied.wait()
        assert (seen == step + 3).all()
        assert all(event.command_queue == on for event in events)
    assert len(trials) > 4


@pytest.mark.parametrize(("size", "offset"), [(N + 12, None), (N, (1,))])
def test_a_plan_learnt_meanwhile_is_not_taken_for_the_rules(
    queue, kernel_named, favour, ample_budget, restart, launches, size, offset
):
    favour((16,))
    on, kernel = learning_queue(queue), kernel_named("count")
    data = cla.zeros(on, 2 * N, np.int32)
    other = (size,), None, data.data
    kernel(on, *other, global_offset=offset).wait()
    for _ in range(50):
        kernel(on, (N,), None, data.data).wait()
    for _ in range(50):
        launches.clear()
        kernel(on, *other, global_offset=offset).wait()
    assert launches[-1][1] == (16,)
    restart()
    assert [entry.choice["local_size"] for entry in location.user_store().read()] == [[16]]


def test_threads_share_one_search(queue, kernel_named, favour, ample_budget):
    favour((16,), (32,))

    def work(_):
        on, kernel = learning_queue(queue), kernel_named("count")
        data = cla.zeros(on, N, np.int32)
        for _ in range(40):
            kernel(on, (N,), None, data.data).wait()
        return data.get()

    with ThreadPoolExecutor(4) as pool:
        assert all((result == 40).all() for result in pool.map(work, range(4)))


@pytest.mark.parametrize("name", ["group_size", "fixed_stage", "needs_64", "staged"])
def test_kernels_that_see_groups_keep_their_plan(queue, kernel_named, ample_budget, launches, name):
    on, kernel = learning_queue(queue), kernel_named(name)
    (size,) = clsize.plan(on, kernel, (4096,)).launches[0].local_size
    data = cla.zeros(on, 4096, np.int32)
    launches.clear()
    for _ in range(20):
        kernel(on, (4096,), None, *[data.data, cl.LocalMemory(4 * size)][: kernel.num_args]).wait()
    assert {local for _, local, _ in launches} == {(size,)}


def test_a_short_run_of_a_short_kernel_tries_nothing(queue, kernel_named, launches):
    on, kernel = learning_queue(queue), kernel_named("count")
    data = cla.zeros(on, 64, np.int32)
    launches.clear()
    for _ in range(30):
        kernel(on, (64,), None, data.data).wait()
    assert len(set(launches)) == 1


def test_an_out_of_order_queue_runs_as_under_auto(queue, kernel_named, ample_budget):
    if not queue.device.queue_properties & PROPERTIES.OUT_OF_ORDER_EXEC_MODE_ENABLE:
        pytest.skip("the device has no such queues")
    on = learning_queue(queue, PROPERTIES.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    kernel, data = kernel_named("count"), cla.zeros(queue, N, np.int32)
    queue.finish()
    for _ in range(20):
        kernel(on, (N,), None, data.data).wait()
    assert (data.get() == 20).all()
    assert timing.SideQueue not in on._clsize.parts


def test_install_and_run_take_it(queue, kernel_named, tmp_path):
    plain, kernel = cl.CommandQueue(queue.context), kernel_named("count")
    data = cla.zeros(plain, N, np.int32)
    with clsize.install("adaptive"):
        kernel(plain, (N,), None, data.data)
    assert is_learning(plain, kernel)
    (tmp_path / "script.py").write_text(
        "from clsize.device import state\nprint(state.installed_strategy)"
    )
    command = [sys.executable, "-m", "clsize", "run", "--strategy", "adaptive", "script.py"]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "adaptive\n"


def test_a_gap_between_the_parts_of_a_trial_is_not_its_time(queue, kernel_named, monkeypatch):
    if Quirk.ENDS_LONG_LOOPS in quirks_of(queue.device):
        pytest.skip("the device has no profile")
    native = driver.enqueue

    def enqueue_and_idle(*arguments):
        event = native(*arguments)
        event.wait()
        time.sleep(0.02)
        return event

    on, kernel = timing.profiling_queue(cl.CommandQueue(queue.context)), kernel_named("count")
    data = cla.zeros(on, N, np.int32)
    kernel.set_args(data.data)
    parts = Launch((N - 3,), (16,), (0,)), Launch((3,), (1,), (N - 3,))
    monkeypatch.setattr(driver, "enqueue", enqueue_and_idle)
    timed = timing.Timing()
    route = timing.TimedRoute(DirectRoute(Plan(parts, "two parts"), None), timed)
    event = route.enqueue(on, kernel, None)
    whole = 1e-9 * (event.profile.end - event.profile.start)
    assert timed.is_over() and 0 < timed.seconds < whole - 0.015
    assert timed.delay > 0.015
