import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize.cli.report import as_text
from clsize.diagnostics import advice, tallies
from clsize.diagnostics.session import Session
from clsize.planning.request import checked_request

PRIME = 1_000_003
PROPERTIES = cl.command_queue_properties
SOURCE = """
#ifdef A_QUESTION_FOR_THE_DEVICE
#endif
kernel void count(global int *o) { o[get_global_id(0)] += 1; }
kernel void grouped(global int *o) { o[get_global_id(0)] += get_group_id(0) >= 0; }
kernel void advance(global uint *o) { o[0] = o[0] * 3 + 1; }
"""


@pytest.fixture(scope="module")
def program(queue):
    return cl.Program(queue.context, SOURCE).build()


@pytest.fixture
def counts(queue):
    array = cla.to_device(queue, np.zeros(PRIME, np.int32))
    queue.finish()  # A blocking write may not have reached other queues yet.
    return array


@pytest.fixture
def recorder():
    with Session("auto", report=True) as session:
        yield session.recorder


def queue_with(queue, properties):
    try:
        return cl.CommandQueue(queue.context, queue.device, properties)
    except cl.Error:
        pytest.skip("the device has no such queue")


def test_launches_by_kernel_and_call_site(queue, program, counts, recorder):
    line = sys._getframe().f_lineno
    for _ in range(200):
        program.count(queue, (PRIME,), None, counts.data)
    program.grouped(queue, (PRIME,), None, counts.data)
    clsize.enqueue_auto(queue, program.count, [PRIME], [1], args=[counts.data])
    assert (counts.get() == 202).all()

    document = recorder.document()
    assert document["launches"] == 202
    tiled, grouped, explicit = sorted(document["sites"], key=lambda site: site["line"])
    assert (tiled["kernel"], tiled["line"], tiled["launches"]) == ("count", line + 2, 200)
    assert tiled["file"].endswith("test_report.py")
    (entry,) = tiled["ranges"]
    assert "bulk plus edges" in entry["reason"]
    assert sum(part["global_size"][0] for part in entry["plan"]) == PRIME
    assert tiled["advice"] is None
    # Its analysis ran a kernel too, which is no part of the launch.
    assert grouped["ranges"][0]["plan"] == [
        {"global_size": (PRIME,), "local_size": (1,), "offset": (0,)}
    ]
    assert "get_group_id, so the prime range 1,000,003 runs in groups of 1" in grouped["advice"]
    assert "pass None" in explicit["advice"]
    text = as_text(document)
    assert text.startswith("clsize: 202 launches")
    assert f"test_report.py:{line + 2}" in text
    assert "+ 1 edge" in text
    assert "To go faster: it calls get_group_id" in text


def test_device_time_is_the_drivers_own(queue, program, counts, recorder):
    profiling = queue_with(queue, PROPERTIES.PROFILING_ENABLE)
    events = [program.grouped(profiling, (PRIME,), None, counts.data) for _ in range(3)]
    profiling.finish()
    if events[0].profile.end <= 3:
        pytest.skip("this driver makes its profiles up")
    started = time.perf_counter()
    program.grouped(queue, (PRIME,), None, counts.data).wait()
    direct, between_stamps = sorted(recorder.document()["sites"], key=lambda site: site["line"])
    elapsed = time.perf_counter() - started
    nanoseconds = sum(event.profile.end - event.profile.start for event in events)
    assert direct["device_seconds"] == pytest.approx(nanoseconds * 1e-9)
    assert 0 < between_stamps["device_seconds"] <= elapsed
    assert not queue.properties & PROPERTIES.PROFILING_ENABLE


@pytest.mark.parametrize("properties", [0, PROPERTIES.OUT_OF_ORDER_EXEC_MODE_ENABLE])
def test_timed_launches_keep_their_order(queue, program, recorder, properties):
    own, value = queue_with(queue, properties), cla.to_device(queue, np.zeros(1, np.uint32))
    queue.finish()
    kernel, waits, expected = program.advance, [], 0
    for _ in range(500):
        event = kernel(own, (1,), None, value.data, wait_for=waits)
        waits, expected = [event] if properties else None, (expected * 3 + 1) % 2**32
    own.finish()
    assert event.command_queue == own
    assert value.get()[0] == expected
    assert recorder.document()["launches"] == 500


def test_timing_adds_no_order_to_an_out_of_order_queue(queue, program, counts, recorder):
    own = queue_with(queue, PROPERTIES.OUT_OF_ORDER_EXEC_MODE_ENABLE)
    if "rusticl" in queue.device.platform.name or "NVIDIA" in queue.device.vendor:
        pytest.skip("this driver runs commands in order anyway")
    gate, other = cl.UserEvent(queue.context), cla.to_device(queue, np.zeros(1, np.uint32))
    program.advance(own, (1,), None, counts.data, wait_for=[gate])
    free = program.advance(own, (1,), None, other.data)
    deadline = time.monotonic() + 20
    while (status := free.command_execution_status) and time.monotonic() < deadline:
        time.sleep(0.001)
    gate.set_status(cl.command_execution_status.COMPLETE)
    own.finish()
    assert status == cl.command_execution_status.COMPLETE


def test_threads_lose_no_count(queue, program, recorder, monkeypatch):
    # A busy device would make these launches slow enough to be timed more often.
    monkeypatch.setattr(tallies, "_SECONDS_A_SAMPLE", 1000)

    def work(_):
        own, kernel = cl.CommandQueue(queue.context), cl.Kernel(program, "advance")
        value = cla.to_device(own, np.zeros(1, np.uint32))
        for _ in range(2000):
            kernel(own, (1,), None, value.data)
        own.finish()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    (site,) = recorder.document()["sites"]
    assert site["launches"] == 8000
    assert site["timed"] < 400


def test_a_site_keeps_a_bounded_number_of_ranges(queue, program, counts, recorder):
    kernel, queue = program.count, queue_with(queue, PROPERTIES.PROFILING_ENABLE)
    for size in range(1, 301):
        kernel(queue, (size,), (1,), counts.data)
    (site,) = recorder.document()["sites"]
    assert (site["launches"], len(site["ranges"]), site["advice"]) == (300, 33, None)
    assert [entry["launches"] for entry in site["ranges"] if entry["range"] is None] == [268]


def test_libraries_and_operations_are_put_down_to_the_users_line(queue, recorder):
    x = cla.to_device(queue, np.ones((4, 4), np.float32))
    line = sys._getframe().f_lineno
    for _ in range(3):
        x.fill(2) + x
        clsize.ops.sum(x, axis=1)
        clsize.linalg.matmul(x, x)
    sites = {site["kernel"]: site for site in recorder.document()["sites"]}
    assert {(site["line"] - line, name, site["launches"]) for name, site in sites.items()} >= {
        (2, "axpbyz", 3),
        (3, "ops.sum", 3),
        (4, "linalg.matmul", 3),
    }


def counts_by_line(recorder, first_line):
    sites = recorder.document()["sites"]
    return {(site["line"] - first_line, site["kernel"]): site["launches"] for site in sites}


@pytest.mark.parametrize("size", [None, (8,)])
def test_repeats_are_put_down_to_their_own_sites(queue, program, counts, recorder, size):
    kernel, line = program.count, sys._getframe().f_lineno
    ways = [
        lambda: kernel(queue, (64,), size, counts.data),
        lambda: kernel(queue, (64,), size, counts.data),  # the same instruction of other code
        lambda: cl.enqueue_nd_range_kernel(queue, kernel, [64], size, iter([0]), iter([])),
        lambda: clsize.enqueue_auto(queue, kernel, (64,), size),
    ]
    turns = [0] * 200 + [1] * 150 + [2] * 100 + [3] * 50 + [0, 2, 1, 3, 3] * 40
    for turn in turns:
        ways[turn]()
    assert counts_by_line(recorder, line) == {(2 + n, "count"): turns.count(n) for n in range(4)}
    assert (counts.get()[:65] == [len(turns)] * 64 + [0]).all()


def test_a_repeat_follows_a_new_plan(queue, recorder):
    source = "kernel void seen(global int *o) { o[0] = get_local_size(0); }"
    kernel, out = cl.Program(queue.context, source).build().seen, cla.zeros(queue, 1, np.int32)
    for size in (2, 4):
        own = clsize.wrap(queue, strategy=lambda limits, extents, size=size: (size,))
        for _ in range(100):
            kernel(own, (8,), None, out.data)
            assert out.get()[0] == size


def test_operations_that_share_a_kernel_or_a_decorator_keep_their_names(queue, recorder):
    x = cla.to_device(queue, np.eye(4, dtype=np.float32))
    double = clsize.ops.elementwise("2 * x", "x")
    operations = clsize.ops.sum, clsize.ops.mean, clsize.linalg.inv, clsize.linalg.det, double
    for operation in operations:
        for _ in range(60):
            operation(x)
    names = "ops.sum", "ops.mean", "linalg.inv", "linalg.det", "ops.Elementwise"
    sites = recorder.document()["sites"]
    # On some devices a call takes several launches.
    assert {site["kernel"]: site["launches"] % 60 for site in sites} == dict.fromkeys(names, 0)


def test_the_range_of_a_launch_by_groups_is_in_items(queue, program, counts, recorder):
    program.count(queue, (4,), (8,), counts.data, g_times_l=True)
    assert recorder.document()["sites"][0]["ranges"][0]["range"] == (32,)


def test_advice_does_not_guess_what_the_driver_chose():
    limits, extents = clsize.Limits(), (2 * PRIME,)
    ran = (clsize.Launch(extents, None, (0,)),)
    text = advice.for_null_size(limits, None, checked_request(extents, None, "driver"), ran)
    assert "the range 2,000,006 runs in groups that divide it" in text


def test_failed_launches_raise_as_ever_and_are_not_counted(queue, program, counts, recorder):
    with pytest.raises(cl.LogicError):
        program.count(queue, (9,), (2,), counts.data)
    for bad in (9, (-1,), ([],)):
        with pytest.raises(clsize.Error):
            program.count(queue, bad, None, counts.data)
    assert as_text(recorder.document()) == "clsize: no kernel was launched"


def test_with_an_emulated_device_the_report_shows_what_ran(queue, counts):
    with Session("driver", "broadcom-videocore4", report=True) as session:
        kernel = cl.Program(queue.context, SOURCE).build().count
        kernel(cl.CommandQueue(queue.context), (64,), None, counts.data).wait()
        (site,) = session.recorder.document()["sites"]
    assert site["ranges"][0]["plan"][0]["local_size"] == (8,)
