"""What runs under plain PyOpenCL runs under clsize, whatever goes wrong inside it."""

import functools
import inspect
import signal
import subprocess
import sys
import uuid

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize.device import driver
from clsize.launch.resolving.resolver import resolver_of
from clsize.tuning import budget

PRIME = 1_000_003
WIDTH = "kernel void k(global int *o) { o[get_global_id(0)] += get_global_size(0); }"


def unseen(queue, source):
    return cl.Program(queue.context, f"{source}// {uuid.uuid4()}").build().k


@pytest.fixture
def builds(monkeypatch):
    names, build = [], driver.build_program

    def note(context, device, source, options):
        names.append("clsize_twin" if b"clsize_twin" in source else "other")
        return build(context, device, source, options)

    monkeypatch.setattr(driver, "build_program", note)
    return names


@pytest.mark.parametrize("mode", ["auto", "always"])
@pytest.mark.parametrize(
    "broken",
    [
        "launch.capture.sources.snapshot_includes",
        "launch.resolving.resolver.text_of",
        "launch.resolving.compiled.limits_of",
        "launch.resolving.deferral.seconds_at_stake",
        "analysis.findings.parse",
        "analysis.twins.variants.twin_source",
        "device.driver.build_program",
        "tuning.location.has_store",
    ],
)
def test_a_failure_inside_leaves_the_launch_to_the_driver(queue, monkeypatch, caplog, broken, mode):
    def fail(*args, **kwargs):
        raise OSError("out of order")

    monkeypatch.setenv("CLSIZE_SPECIALISE", mode)
    monkeypatch.setattr(f"clsize.{broken}", fail)
    caplog.set_level("DEBUG", "clsize")
    data, kernel = cla.to_device(queue, np.zeros(PRIME, np.int32)), unseen(queue, WIDTH)
    for launches in range(1, 2000):
        kernel(queue, (PRIME,), None, data.data).wait()
        if "out of order" in caplog.text and launches > 2:
            break
    assert set(data.get()) == {launches * PRIME}
    assert "out of order" in caplog.text


def _raise_timeout(error, *args):
    raise error


@pytest.mark.parametrize(
    "interrupted",
    [
        "launch.capture.sources.snapshot_includes",
        "launch.capture.arguments._encoder_for",
        "launch.resolving.resolver.text_of",
        "launch.dispatch.shared_resolvers",
        "launch.resolving.compiled.limits_of",
        "tuning.analyses._folder",
        "analysis.findings.parse",
        "device.driver.build_program",
    ],
)
def test_a_signal_handlers_exception_passes_through(queue, monkeypatch, interrupted):
    monkeypatch.setenv("CLSIZE_SPECIALISE", "always")
    data, error = cla.to_device(queue, np.zeros(PRIME, np.int32)), TimeoutError("the user's")
    previous = signal.signal(signal.SIGINT, functools.partial(_raise_timeout, error))
    try:
        with monkeypatch.context() as patch, pytest.raises(TimeoutError) as caught:
            patch.setattr(f"clsize.{interrupted}", lambda *_: signal.raise_signal(signal.SIGINT))
            unseen(queue, WIDTH)(queue, (PRIME,), None, data.data)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert caught.value is error
    assert not data.get().any()


ENDS_WHILE_COMPILING = """
import atexit, sys, uuid, numpy as np, pyopencl as cl
atexit.register(lambda: print(event.command_execution_status))  # It runs after clsize's own.
import clsize
queue = clsize.create_queue()
source = f"kernel void k(global int *o) {{ o[get_global_id(0)] = {uuid.uuid4().int % 2**31}; }}"
kernel, data = cl.Program(queue.context, source).build().k, cl.Buffer(queue.context, 0, 2**22)
clsize.plan(queue, kernel, (1_000_003,))
gates = [cl.UserEvent(queue.context)] if sys.argv[1] == "held" else []
event = kernel(queue, (1_000_003,), None, data, wait_for=gates)
if gates:
    import clsize.device.waiting
    clsize.device.waiting._EXIT_SECONDS = 1e6
"""


@pytest.mark.parametrize("state", ["free", "held"])
def test_the_exit_waits_for_a_compile_but_not_for_a_held_queue(queue, state):
    if not clsize.limits_of(queue.device).compiles_each_local_size:
        pytest.skip("only PoCL compiles at a launch")
    command = [sys.executable, "-c", ENDS_WHILE_COMPILING, state]
    status = int(subprocess.check_output(command, timeout=300))
    assert (status <= cl.command_execution_status.RUNNING) == (state == "free")


@pytest.mark.parametrize("uses_local_memory", [False, True])
def test_without_the_time_a_kernel_that_sees_groups_is_not_analysed_and_keeps_them(
    queue, monkeypatch, uses_local_memory
):
    monkeypatch.setattr(budget, "process", budget.ProcessBudget(lambda: 0))
    budget.process.spend(1)
    staging = "local int s[64]; s[get_local_id(0)] = n; barrier(1); n = s[0];" * uses_local_memory
    kernel = unseen(
        queue,
        f"kernel void k(global int *o) {{ int n = get_local_size(0); {staging}"
        "o[get_global_id(0)] = n; }",
    )
    data, sizes = cla.empty(queue, 3 << 18, np.int32), set()
    for launch in range(200):
        kernel(queue, data.shape, None, data.data)
        sizes.add(int(data[0].get()))
        if launch == 0:
            assert resolver_of(queue, kernel).code.analysed is None
            budget.process.spend(-100)
    assert len(sizes) == 1 and (max(sizes) <= 64 or not uses_local_memory)


def test_a_launch_from_deep_in_the_stack(queue):
    data, kernel = cla.to_device(queue, np.zeros(PRIME, np.int32)), unseen(queue, WIDTH)
    kernel.set_args(data.data)
    limit, depth = sys.getrecursionlimit(), len(inspect.stack(0))
    try:
        for room in range(30, 100, 5):
            sys.setrecursionlimit(depth + room)
            cl.enqueue_nd_range_kernel(queue, kernel, (PRIME,), None)
    finally:
        sys.setrecursionlimit(limit)
    assert set(data.get()) == {14 * PRIME}


def test_hooked_functions_keep_their_keywords(queue):
    data, kernel = cla.to_device(queue, np.zeros(8, np.int32)), unseen(queue, WIDTH)
    kernel.set_arg(arg_index=0, arg=data.data)
    sizes = {"global_work_size": (8,), "local_work_size": None, "global_work_offset": None}
    cl.enqueue_nd_range_kernel(queue=queue, kernel=kernel, **sizes, wait_for=None, g_times_l=False)
    assert set(data.get()) == {8}


LARGE_STACKS = """
import sys, numpy as np, pyopencl as cl, pyopencl.array as cla, clsize
queue = clsize.create_queue(strategy=sys.argv[1])
program = cl.Program(queue.context, '''
typedef struct { int part[2048]; } table;
int pick(table t, int i) { t.part[i] += 1; return t.part[i - 1]; }
#define FILL(p) int g = get_global_id(0); for (int i = 0; i < 2048; i++) p[i] = x[g] + i;
kernel void array(global int *x) { int p[2048]; FILL(p) x[g] = p[x[g] - 1]; }
kernel void waits(global int *x) { int p[2048]; FILL(p) barrier(1); x[g] = p[x[g] - 1]; }
kernel void passes(global int *x) { table t; FILL(t.part) barrier(1); x[g] = pick(t, x[g]); }
''').build()
for kernel in program.all_kernels():
    x = cla.to_device(queue, np.ones(16384, np.int32))
    kernel(queue, x.shape, None, x.data)
    print(set(x.get().tolist()))
"""


@pytest.mark.parametrize("strategy", ["auto", "rusticl"])
def test_no_first_launch_overflows_a_stack(strategy):
    command = [sys.executable, "-c", LARGE_STACKS, strategy]
    assert subprocess.check_output(command, text=True, timeout=120) == "{1}\n" * 3


def test_one_twin_serves_every_range_and_offset(queue, builds):
    source = """kernel void k(global int *o)
        { o[get_global_id(0)] = get_global_size(0) + get_global_offset(0); }"""
    kernel, data = unseen(queue, source), cla.empty(queue, 2 * PRIME, np.int32)
    assert clsize.plan(queue, kernel, (PRIME,)).needs_twin
    for size, start in (1_000_033, 0), (1_000_037, 5), (1_000_039, 900_001):
        for _ in range(3):
            kernel(queue, (size,), None, data.data, global_offset=(start,))
        assert set(data.get()[start : start + size]) == {size + start}
        assert clsize.plan(queue, kernel, (size,)).needs_twin
    assert builds.count("clsize_twin") == 1


def test_nothing_costly_is_done_without_the_time_for_it(queue, builds, monkeypatch):
    monkeypatch.setenv("CLSIZE_SPECIALISE", "auto")
    monkeypatch.setattr(budget, "process", budget.ProcessBudget(lambda: 0))
    budget.process.spend(budget.process.balance)
    kernel, data = unseen(queue, WIDTH), cla.to_device(queue, np.zeros(PRIME, np.int32))
    for _ in range(40):
        kernel(queue, (PRIME,), None, data.data).wait()
    assert not builds
    budget.process.spend(-10)
    before = budget.process.balance - budget.process.saved
    launches = 40
    while "clsize_twin" not in builds:
        kernel(queue, (PRIME,), None, data.data).wait()
        launches += 1
        assert launches < 2000
    assert budget.process.balance - budget.process.saved < before
    assert set(data.get()) == {launches * PRIME}
