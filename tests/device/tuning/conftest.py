import itertools

import pyopencl as cl
import pytest

from clsize.device import driver

SOURCE = """
kernel void strided(global float *out, global const float *a, int step_x, int step_y)
{
    size_t i = get_global_id(0) * step_x + get_global_id(1) * step_y;
    out[i] = 2 * a[i];
}
kernel void count(global int *o) { o[get_global_id(0)] += 1; }
kernel void width(global int *o, int add) { o[get_global_id(0)] += get_global_size(0) + add; }
kernel void append(global int *list, global int *length) { list[atomic_inc(length)] = 1; }
kernel void copy(global int *to, global const int *from)
{
    to[get_global_id(0)] = from[get_global_id(0)] + 1;
}
kernel void group_size(global int *o) { o[get_global_id(0)] = get_local_size(0); }
kernel void per_group(global int *o) { if (!get_local_id(0)) o[get_group_id(0)] = 0; }
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void needs_64(global int *o) { o[get_global_id(0)] += 1; }
kernel void staged(global int *o, local int *stage)
{
    stage[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = stage[get_local_id(0)];
}
kernel void fixed_stage(global int *o)
{
    local int stage[64];
    stage[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = stage[get_local_id(0)];
}
kernel void big_private(global int *o, int n)
{
    int table[4096];
    for (int i = 0; i < n; ++i) table[i] = i + 1;
    o[get_global_id(0)] = table[get_global_id(0) % n];
}
"""


@pytest.fixture(scope="session")
def source():
    return SOURCE


@pytest.fixture(autouse=True)
def _own_store(empty_store):
    pass


@pytest.fixture(scope="session")
def _program(queue):
    return cl.Program(queue.context, SOURCE).build()


@pytest.fixture
def kernel_named(_program):
    return lambda name: cl.Kernel(_program, name)


@pytest.fixture
def launches(queue, monkeypatch):
    """The (global size, local size, offset) of each call that reaches the driver."""
    calls, native = [], driver.enqueue

    def spy(queue, kernel, *rest):
        if not kernel.function_name.startswith("clsize"):
            calls.append(rest[:3])
        return native(queue, kernel, *rest)

    monkeypatch.setattr(driver, "enqueue", spy)
    return calls


@pytest.fixture
def favour(monkeypatch):
    """Leave only a few candidates, and make the device's clock say that the first is fastest."""
    from clsize.device import events, timing
    from clsize.device.routes import DirectRoute as Route
    from clsize.tuning import figures
    from clsize.tuning.space import Space

    def rig(*sizes):
        seconds, enqueue, choices = {}, Route.enqueue, Space.choices
        kept = []

        def enqueue_and_note(route, queue, kernel, wait_for):
            event = enqueue(route, queue, kernel, wait_for)
            kept.append(event)
            is_favoured = route.plan.launches[0].local_size == sizes[0]
            seconds[event.int_ptr] = 0.2 if is_favoured else 1.0
            return event

        def read_from(self, *held, native=timing.Timing.read_from):
            self.made_up = seconds[kept[-1].int_ptr]
            native(self, *held)

        def few(space):
            found = choices(space)
            return {c: found[c] for c in itertools.chain(["auto"], sizes) if c in found}

        monkeypatch.setattr(Route, "enqueue", enqueue_and_note)
        monkeypatch.setattr(Space, "choices", few)
        monkeypatch.setattr(events, "busy_seconds", lambda event: seconds[event.int_ptr])
        monkeypatch.setattr(timing.Timing, "read_from", read_from)
        monkeypatch.setattr(timing.Timing, "_read", lambda t, *_: setattr(t, "seconds", t.made_up))
        for threshold in ("TUNE_MIN_EXPECTED_GAIN", "ADAPTIVE_MIN_EXPECTED_GAIN"):
            monkeypatch.setattr(figures, threshold, -1)

    return rig
