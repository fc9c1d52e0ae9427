import gc
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from pyopencl import enqueue_nd_range_kernel

import clsize
from clsize.device import driver
from clsize.device.description import quirks_of
from clsize.launch.resolving.resolver import resolver_of
from clsize.model import Quirk
from clsize.planning.strategies import STRATEGIES

PRIME = 1_000_003
PROPERTIES = cl.command_queue_properties

SOURCE = """
kernel void count(global int *o) { o[get_global_id(0)] += 1; }
kernel void count2(global int *o, int w) { o[get_global_id(1) * w + get_global_id(0)] += 1; }
kernel void guarded(global int *o, int n) { if (get_global_id(0) < n) o[get_global_id(0)] += 1; }
kernel void strided(global int *o, int n)
{
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) o[i] += 1;
}
kernel void width(global int *o, int add) { o[get_global_id(0)] += get_global_size(0) + add; }
kernel void group_size(global int *o) { o[get_global_id(0)] = get_local_size(0); }
kernel __attribute__((reqd_work_group_size(64, 1, 1)))
void needs_64(global int *o) { o[get_global_id(0)] = get_local_size(0); }
kernel __attribute__((reqd_work_group_size(2, 3, 1))) void needs_2x3(global int *o) { o[0] = 1; }
kernel void mirror(global int *o, local int *staged)
{
    staged[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    o[get_global_id(0)] = staged[get_local_size(0) - 1 - get_local_id(0)];
}
kernel void tree(global int *o)
{
    local float part[64];
    int item = get_local_id(0);
    part[item] = 1;
    for (int step = get_local_size(0) / 2; step; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < step) part[item] += part[item + step];
    }
    if (item == 0) atomic_add(o, (int)part[0]);
}
kernel void big_private(global int *o, int n)
{
    int table[4096];
    for (int i = 0; i < n; ++i) table[i] = i + 1;
    o[get_global_id(0)] = table[get_global_id(0) % 3];
}
"""


@pytest.fixture(scope="module")
def program(queue):
    return cl.Program(queue.context, SOURCE).build()


@pytest.fixture
def launches(queue, monkeypatch):
    """The (global size, local size, offset) of each call that reaches the driver."""
    calls, native = [], driver.enqueue

    def spy(queue, kernel, *rest):
        calls.append(rest[:3])
        return native(queue, kernel, *rest)

    monkeypatch.setattr(driver, "enqueue", spy)
    return calls


def unseen(queue, name):
    """A kernel with no history."""
    return cl.Kernel(cl.Program(queue.context, f"{SOURCE}// {uuid.uuid4()}").build(), name)


def zeros(queue, size):
    array = cla.to_device(queue, np.zeros(size, np.int32))
    queue.finish()  # A blocking write may not have reached other queues yet.
    return array


def tile(queue, kernel, size):
    plan = clsize.plan(queue, kernel, size)
    assert len(plan.launches) > 1, plan
    return plan


@pytest.mark.parametrize("strategy", [*STRATEGIES[:-1], lambda limits, size: (10,)])
def test_unmodified_calls_follow_the_plan(plain, program, strategy):
    wrapped = clsize.wrap(plain, strategy=strategy)
    assert isinstance(wrapped, cl.CommandQueue)
    assert wrapped == plain
    out = zeros(plain, 6000)
    program.group_size(wrapped, (6000,), None, out.data)
    ((_, size, _),) = clsize.plan(wrapped, program.group_size, (6000,)).launches
    assert set(out.get()) == {size[0]}


def test_plain_queues_and_explicit_sizes_are_left_alone(queue, plain, program, launches):
    out = zeros(plain, PRIME)
    tile(queue, program.count, (PRIME,))
    program.count(plain, (PRIME,), None, out.data).wait()
    program.count(queue, (10,), (3,), out.data, g_times_l=True).wait()
    assert launches == [((PRIME,), None, None), ((10,), (3,), None)]


def test_install_covers_every_queue_and_nests(plain, program):
    def size_used():
        out = zeros(plain, 600)
        kernel = program.group_size
        kernel.set_args(out.data)
        cl.enqueue_nd_range_kernel(plain, kernel, (600,), None)
        return out.get()[0]

    by_driver = size_used()
    with clsize.install(lambda limits, size: (3,)):
        with clsize.install(lambda limits, size: (5,)):
            assert size_used() == 5
        assert size_used() == 3
    assert size_used() == by_driver


@pytest.mark.parametrize(
    "convert",
    [tuple, list, np.array, iter, lambda s: [*map(np.int32, s)], lambda s: [*map(np.array, s)]],
)
def test_sizes_and_offsets_of_any_sequence(queue, program, convert):
    out = zeros(queue, PRIME + 9)
    tile(queue, program.count, (PRIME,))
    for _ in range(2):
        program.count(queue, convert([PRIME]), None, out.data, global_offset=convert([7]))
    assert np.array_equal(out.get(), np.pad(np.full(PRIME, 2), (7, 2)))


def test_g_times_l(plain, program):
    out = zeros(plain, 100)
    clsize.enqueue_auto(plain, program.count, (10,), None, g_times_l=True, args=[out.data])
    clsize.enqueue_auto(plain, program.count, (10,), (3,), g_times_l=True, args=[out.data])
    assert out.get().tolist() == [2] * 10 + [1] * 20 + [0] * 70


def test_empty_ranges_run_nothing(queue, program):
    out = zeros(queue, 4)
    assert clsize.plan(queue, program.count, (0, 5)).launches == ()
    program.count(queue, (0,), None, out.data, allow_empty_ndrange=True).wait()
    program.needs_64(queue, (0,), None, out.data, allow_empty_ndrange=True).wait()
    assert not out.get().any()


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize(("name", "coverage"), [("guarded", "padded"), ("strided", "grid_stride")])
def test_coverages(plain, program, strategy, name, coverage):
    out = zeros(plain, PRIME + 5000)
    args = out.data, np.int32(PRIME)
    kernel = cl.Kernel(program, name)
    clsize.enqueue_auto(plain, kernel, (PRIME,), args=args, strategy=strategy, coverage=coverage)
    assert np.array_equal(out.get(), np.arange(out.size) < PRIME)


@pytest.mark.parametrize("kernel_type", clsize.KernelType)
def test_kernel_types(plain, program, kernel_type):
    out = zeros(plain, 4096)
    clsize.enqueue_auto(
        plain, program.count, (4096,), args=[out.data], kernel_type=kernel_type.value
    )
    assert (out.get() == 1).all()


def test_pyopencl_arrays_mix_between_the_two_queues(plain):
    wrapped = clsize.wrap(plain)
    x = cla.arange(wrapped, 10_007, dtype=np.int32)
    assert cla.sum(x + cla.arange(plain, 10_007, dtype=np.int32)).get() == 10_007 * 10_006


def test_a_required_size_is_used(queue, program):
    out = zeros(queue, 1_167_360)
    program.needs_64(queue, out.shape, None, out.data)
    assert set(out.get()) == {64}


def test_local_memory_is_sized_by_the_plan(queue, program):
    ((_, (size,), _),) = clsize.plan(queue, program.mirror, (6000,)).launches
    out = zeros(queue, 6000)
    program.mirror(queue, (6000,), None, out.data, cl.LocalMemory(4 * size))
    assert np.array_equal(out.get(), np.arange(6000).reshape(-1, size)[:, ::-1].ravel())


def test_planning_does_not_freeze_the_local_memory_query(queue, program):
    def reported(kernel):
        kernel.set_arg(1, cl.LocalMemory(4096))
        return kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, queue.device)

    planned = unseen(queue, "mirror")
    clsize.plan(queue, planned, (64,))
    assert reported(planned) == reported(program.mirror)


@pytest.mark.parametrize("size", [1000, 8192])
def test_a_tree_gets_a_power_of_two_within_its_array(queue, size):
    out = zeros(queue, 1)
    unseen(queue, "tree")(queue, (size,), None, out.data)
    assert out.get()[0] == size


def test_large_private_arrays_do_not_overflow_the_stack(queue, program):
    out = zeros(queue, PRIME)
    tile(queue, program.big_private, (PRIME,))
    program.big_private(queue, (PRIME,), None, out.data, np.int32(3))
    assert np.array_equal(out.get(), np.arange(PRIME) % 3 + 1)


@pytest.mark.parametrize(
    ("name", "call", "message"),
    [
        ("count", {"global_work_size": (-1,)}, "negative"),
        ("count", {"global_work_size": (2.5,)}, "whole number"),
        ("count", {"global_work_size": 7}, "sequence"),
        ("count", {"global_work_size": (1, 1, 1, 1)}, "4 axes"),
        ("count", {"global_work_size": (2**70,)}, "too large"),
        ("count", {"global_work_offset": (1, 1)}, "differ in axes"),
        ("count", {"strategy": "fast"}, "unknown strategy 'fast'"),
        ("count", {"strategy": ["auto"]}, "unknown strategy"),
        ("count", {"kernel_type": "fft"}, "unknown kernel type 'fft'"),
        ("count", {"coverage": "most"}, "unknown coverage 'most'"),
        ("count", {"args": []}, "arguments of 'count'"),
        ("needs_2x3", {"global_work_size": (2,)}, r"\(2, 3, 1\).*\(2,\)"),
        ("needs_2x3", {"global_work_size": (2, 4)}, r"\(2, 3, 1\).*\(2, 4\)"),
    ],
)
def test_bad_input_is_named_before_any_launch(queue, program, launches, name, call, message):
    with pytest.raises(clsize.Error, match=message):
        clsize.enqueue_auto(queue, cl.Kernel(program, name), **{"global_work_size": (8,), **call})
    assert not launches


def test_an_explicit_size_that_does_not_divide(queue, program):
    out = zeros(queue, 345 * 912)
    with pytest.raises(cl.LogicError, match=r"axis 0.* 5 and (15|23)") as caught:
        clsize.enqueue_auto(
            queue, program.count2, (345, 912), (13, 3), args=[out.data, np.int32(345)]
        )
    assert isinstance(caught.value, clsize.Error)
    assert caught.value.code == cl.status_code.INVALID_WORK_GROUP_SIZE
    assert not out.get().any()


def test_a_lone_array_or_buffer_is_not_taken_for_the_arguments(queue, program):
    out = zeros(queue, PRIME)
    for lone in (out, out.data):
        with pytest.raises(TypeError, match="list or tuple") as caught:
            clsize.enqueue_auto(queue, program.count, out.shape, args=lone)
        assert isinstance(caught.value, clsize.Error)


@pytest.mark.parametrize("properties", ["profiling", 1.5, -1])
def test_bad_properties_are_named(queue, properties):
    with pytest.raises(clsize.Error, match="properties"):
        clsize.create_queue(queue.device, properties=properties)


def test_a_kernel_of_another_context(queue, program):
    with pytest.raises(cl.LogicError, match="another context"):
        clsize.enqueue_auto(clsize.create_queue(queue.device), program.count, (8,))


def test_a_name_imported_before_the_hook_is_resolved_too(plain, program):
    kernel, out = program.group_size, zeros(plain, 600)
    kernel.set_args(out.data)
    enqueue_nd_range_kernel(clsize.wrap(plain, strategy=lambda *_: (3,)), kernel, (600,), None)
    assert set(out.get()) == {3}


def test_pyopencls_warning_still_points_at_the_user(queue):
    program = cl.Program(queue.context, SOURCE).build()
    with pytest.warns(cl.RepeatedKernelRetrieval) as caught:
        assert program.count != program.count
    assert caught[0].filename == __file__


def test_no_usable_device(monkeypatch):
    monkeypatch.setenv("PYOPENCL_CTX", "no such platform")
    with pytest.raises(clsize.Error, match="PYOPENCL_CTX"):
        clsize.create_queue()
    monkeypatch.delenv("PYOPENCL_CTX")
    monkeypatch.setattr(cl, "get_platforms", list)
    with pytest.raises(clsize.Error, match="apt install pocl-opencl-icd"):
        clsize.create_queue()


@pytest.mark.parametrize("order", [0, PROPERTIES.OUT_OF_ORDER_EXEC_MODE_ENABLE])
def test_a_tiled_launch_is_one_event(queue, program, monkeypatch, order):
    if order & ~queue.device.queue_properties or Quirk.ENDS_LONG_LOOPS in quirks_of(queue.device):
        pytest.skip("the device has no such queue, or no profile")
    timed = clsize.wrap(cl.CommandQueue(queue.context, None, order | PROPERTIES.PROFILING_ENABLE))
    out = zeros(queue, PRIME)
    tile(timed, program.count, (PRIME,))
    parts, native = [], driver.enqueue
    monkeypatch.setattr(driver, "enqueue", lambda *a: parts.append(native(*a)) or parts[-1])

    gate, called = cl.UserEvent(queue.context), threading.Event()
    event = program.count(timed, (PRIME,), None, out.data, wait_for=iter([gate]))
    event.set_callback(cl.command_execution_status.COMPLETE, lambda status: called.set())
    result = np.zeros(PRIME, np.int32)
    copied = cl.enqueue_copy(timed, result, out.data, wait_for=[event], is_blocking=False)
    timed.flush()
    assert all(part.command_execution_status > 0 for part in parts)
    gate.set_status(cl.command_execution_status.COMPLETE)
    copied.wait()

    assert (result == 1).all()
    assert called.wait(10)
    first = parts[0].profile
    for _ in range(50):  # Later launches must not displace the span.
        program.count(timed, (PRIME,), None, out.data).wait()
    assert event.profile.start == first.start < first.end <= event.profile.end


@pytest.mark.parametrize("accepts", [lambda size: size[0] <= 4, lambda size: False])
def test_a_refused_size_falls_back_and_is_remembered(queue, monkeypatch, accepts):
    kernel = unseen(queue, "count")
    tile(queue, kernel, (PRIME,))
    refused, native = [], driver.enqueue

    def picky(queue, kernel, extents, size, *rest):
        if size and not accepts(size):
            refused.append(size)
            size = (extents[0] + 1,)  # Lets the real driver raise its own error.
        return native(queue, kernel, extents, size, *rest)

    monkeypatch.setattr(driver, "enqueue", picky)
    out = zeros(queue, PRIME)
    kernel(queue, (PRIME,), None, out.data)
    assert refused
    refused.clear()
    kernel(queue, (PRIME,), None, out.data)
    assert not refused
    assert (out.get() == 2).all()
    assert "refused" in str(clsize.plan(queue, kernel, (PRIME,)))


def test_other_errors_are_the_drivers_own(queue, program):
    with pytest.raises(cl.LogicError, match="INVALID_KERNEL_ARGS"):
        clsize.enqueue_auto(queue, program.count, (64,), strategy="rusticl")


def test_small_launches_are_not_analysed_and_repeats_are(queue, launches, monkeypatch):
    from clsize.analysis import findings

    analysed, analyse = [], findings.traits_of
    monkeypatch.setattr(findings, "traits_of", lambda *a: analysed.append(1) or analyse(*a))
    program = unseen(queue, "count").program
    out = zeros(queue, PRIME)
    for _ in range(100):
        cl.Kernel(program, "count")(queue, (61,), None, out.data)
    assert not analysed
    count = 0
    while len(launches) != 2:  # The analysis may run beside the first of them.
        launches.clear()
        cl.Kernel(program, "count")(queue, (PRIME,), None, out.data).wait()
        count += 1
        assert count < 100_000
    assert len(analysed) == 1
    assert out.get()[[0, 61, -1]].tolist() == [100 + count, count, count]


def test_a_twin_gets_arguments_of_any_type(queue, launches):
    kernel = unseen(queue, "width")
    tile(queue, kernel, (PRIME,))
    first, second = zeros(queue, PRIME), zeros(queue, PRIME)
    launches.clear()
    kernel(queue, (PRIME,), None, first.data, np.int32(1))
    kernel.set_scalar_arg_dtypes([None, np.int32])
    kernel(queue, (PRIME,), None, second.data, 1)
    clsize.enqueue_auto(queue, kernel, (PRIME,), args=[first.data, 10])
    assert len(launches) == 3
    assert (PRIME,) not in [extents for extents, _, _ in launches]
    assert set(first.get()) == {2 * PRIME + 11}
    assert set(second.get()) == {PRIME + 1}


def test_launches_at_any_offset_share_one_route(queue):
    kernel, out = unseen(queue, "count"), zeros(queue, PRIME + 300)
    tile(queue, kernel, (PRIME,))
    for start in range(0, 300, 10):
        kernel(queue, (PRIME,), None, out.data, global_offset=(start,))
    assert len(resolver_of(queue, kernel).repeats) == 1
    assert out.get()[[0, 9, 10, 290, PRIME - 1, PRIME, -11, -10]].tolist() == [
        1,
        1,
        2,
        30,
        30,
        29,
        1,
        0,
    ]
    for bad in (-1,), (1, 1), (0.5,), (2**64,):
        with pytest.raises(clsize.Error):
            kernel(queue, (PRIME,), None, out.data, global_offset=bad)


def test_a_kernel_whose_arguments_are_not_known_runs_whole(queue, launches):
    kernel = unseen(queue, "width")
    tile(queue, kernel, (PRIME,))
    out = zeros(queue, PRIME)
    for add in range(200):  # Recording gives up on a kernel that is set this often.
        kernel.set_args(out.data, np.int32(add))
    launches.clear()
    clsize.enqueue_auto(queue, kernel, (PRIME,))
    clsize.enqueue_auto(queue, kernel, (PRIME,), args=[out.data, np.int32(1)])
    assert [extents == (PRIME,) for extents, _, _ in launches] == [True, False]
    assert set(out.get()) == {2 * PRIME + 200}


def test_threads_on_their_own_queues(queue):
    program = unseen(queue, "width").program

    def work(add):
        own = clsize.wrap(cl.CommandQueue(queue.context))
        out = zeros(own, PRIME)
        kernel = cl.Kernel(program, "width")
        for _ in range(15):
            kernel(own, (PRIME,), None, out.data, np.int32(add))
        return set(out.get())

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{15 * (PRIME + add)} for add in range(4)]


def test_nothing_is_kept_alive(queue):
    if not clsize.limits_of(queue.device).compiles_each_local_size:
        pytest.skip("reference counts are PoCL's to report")
    context = cl.Context([queue.device])
    own = clsize.wrap(cl.CommandQueue(context, None, PROPERTIES.PROFILING_ENABLE))
    out, kernel = zeros(own, PRIME), unseen(own, "width")
    tile(own, kernel, (PRIME,))
    kernel(own, (PRIME,), None, out.data, np.int32(0))
    assert out.get()[0] == PRIME
    own.finish()
    del own, out, kernel
    gc.collect()
    for _ in range(200):  # PoCL releases finished commands on its own threads.
        if context.reference_count > 1:
            threading.Event().wait(0.01)
    assert context.reference_count == 1
