"""What drivers differ in: dropped handles, sub-devices, and the limits that they state."""

import gc

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize import linalg, ops
from clsize.device.description import has_non_uniform_groups
from clsize.device.driver import build_quietly
from clsize.device.queues import new_queue
from clsize.launch.capture.sources import text_of

pytestmark = pytest.mark.filterwarnings("ignore::pyopencl.CompilerWarning")

SIZE = 1009
SOURCE = "kernel void width(global int *o) { o[get_global_id(0)] += get_global_size(0); }"


def launched(queue, kernel, buffer):
    """What a planned launch adds to zeros."""
    result = np.zeros(SIZE, np.int32)
    cl.enqueue_copy(queue, buffer, result)
    clsize.plan(queue, kernel, (SIZE,))
    kernel(queue, (SIZE,), None, buffer)
    cl.enqueue_copy(queue, result, buffer)
    return set(result)


def new_buffer(context):
    return cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * SIZE)


@pytest.mark.parametrize("make", [clsize.create_queue, new_queue])
def test_a_queue_keeps_its_context(queue, make):
    own = make(queue.device)
    gc.collect()
    assert new_buffer(own.context).size == 4 * SIZE


@pytest.mark.parametrize(
    "build",
    [
        lambda context: cl.Program(context, SOURCE).build().width,
        lambda context: cl.Kernel(cl.Program(context, SOURCE.encode()).build(), "width"),
    ],
)
def test_a_kernel_keeps_its_program_and_context(queue, build):
    context = cl.Context([queue.device])
    plain, kernel, buffer = cl.CommandQueue(context), build(context), new_buffer(context)
    del context
    gc.collect()
    assert text_of(kernel, queue.device).text == SOURCE
    assert launched(clsize.wrap(plain), kernel, buffer) == {SIZE}


def test_clsizes_own_kernel_keeps_its_program_and_context(queue):
    kernel = build_quietly(cl.Context([queue.device]), queue.device, SOURCE.encode(), "", "width")
    gc.collect()
    assert kernel.program.context.devices == [queue.device]


def test_a_kernel_whose_program_and_context_were_dropped_unseen_still_runs(queue):
    context = cl.Context([queue.device])
    plain, buffer = cl.CommandQueue(context), new_buffer(context)
    (kernel,) = cl.Program(context, SOURCE).build().all_kernels()
    del context
    gc.collect()
    assert launched(clsize.wrap(plain), kernel, buffer) == {SIZE}


def test_sub_buffers_of_a_dropped_buffer_are_seen_to_overlap(queue):
    if clsize.limits_of(queue.device).vendor == "nvidia":
        pytest.skip("NVIDIA's driver crashes on these under plain PyOpenCL too")
    step = queue.device.mem_base_addr_align // 8
    values = np.arange(50_000, dtype=np.int32)
    whole = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, values.nbytes + step)
    x, out = (
        cla.Array(queue, values.shape, values.dtype, data=whole.get_sub_region(at, values.nbytes))
        for at in (0, step)
    )
    del whole
    x.set(values)
    np.testing.assert_array_equal(ops.add(x, x, out=out).get(), 2 * values)


def test_a_sum_over_an_everyday_range_rounds_as_under_the_driver(queue, plain):
    """Intel's runtime vectorises this along axis 1, and reorders the sum in any other group."""
    source = """kernel void fir(global float *out, global const float *in, constant float *h, int n,
                                int width) {
        int x = get_global_id(0), y = get_global_id(1), centre = x + n / 2;
        float sum = 0;
        int first = centre >= width ? centre + 1 - width : 0, end = x < n / 2 ? centre + 1 : n;
        for (int t = first; t < end; ++t) sum += h[t] * in[y * width + centre - t];
        out[y * get_global_size(0) + x] = sum;
    }"""
    kernel, size = cl.Program(queue.context, source).build().fir, (1920, 1080)
    rng = np.random.default_rng(0)
    data, taps = (cla.to_device(queue, rng.random(each, np.float32)) for each in (size[::-1], 17))
    clsize.plan(queue, kernel, size)
    results = [cla.empty_like(data) for _ in range(2)]
    for on, out in zip((plain, queue), results, strict=True):
        kernel(on, size, None, out.data, data.data, taps.data, *np.int32([17, 1920])).wait()
    assert np.array_equal(results[0].get(), results[1].get())


def test_a_sub_device_runs_launches_ops_and_linalg(queue):
    equally = cl.device_partition_property.EQUALLY
    if queue.device.max_compute_units < 2 or equally not in queue.device.partition_properties:
        pytest.skip("the device cannot be partitioned")
    own = clsize.create_queue(queue.device.create_sub_devices([equally, 1])[0])
    gc.collect()
    kernel = cl.Program(own.context, SOURCE).build().width
    assert clsize.limits_of(own.device, kernel).compute_units == 1
    assert launched(own, kernel, new_buffer(own.context)) == {SIZE}
    assert ops.sum(np.arange(SIZE, dtype=np.int32), queue=own) == SIZE * (SIZE - 1) // 2
    assert linalg.det(np.diag(np.float32([2, 4])), queue=own) == 8


@pytest.fixture(scope="module")
def uneven(queue):
    if not has_non_uniform_groups(queue.device, "-cl-std=CL2.0"):
        pytest.skip("the device has no non-uniform groups")
    source = """
    #define START(size) get_group_id(0) * size(0) + get_local_id(0)
    kernel void careful(global int *o) { o[START(get_enqueued_local_size)] += 1; }
    kernel void careless(global int *o) { o[START(get_local_size)] += 1; }
    kernel __attribute__((reqd_work_group_size(64, 1, 1)))
    void fixed(global int *o) { o[get_global_id(0)] += 1; }
    kernel void stride(global int *o, long n) { CLSIZE_GRID_STRIDE(i, n) atomic_inc(o + i); }
    kernel void block(global int *o, long n) { CLSIZE_GRID_BLOCK(i, n) atomic_inc(o + i); }"""
    return cl.Program(queue.context, ops.header() + source).build("-cl-std=CL2.0")


@pytest.mark.parametrize(("name", "is_uneven"), [("careful", 1), ("careless", 0), ("fixed", 1)])
def test_a_prime_range_gets_large_groups_where_the_last_may_be_small(
    queue, uneven, name, is_uneven
):
    kernel, data = cl.Kernel(uneven, name), cla.to_device(queue, np.zeros(100_003, np.int32))
    ((_, (size,), _),) = clsize.plan(queue, kernel, data.shape).launches
    kernel(queue, data.shape, None, data.data)
    assert (size >= 64) == is_uneven
    assert set(data.get()) == {1}


@pytest.mark.parametrize("name", ["stride", "block"])
@pytest.mark.parametrize(("grid", "size"), [((100,), (64,)), ((7, 5, 3), (4, 2, 2))])
def test_the_headers_loops_cover_a_grid_of_uneven_groups(queue, uneven, name, grid, size):
    data = cla.to_device(queue, np.zeros(5003, np.int32))
    offset = (3,) * len(grid)
    cl.Kernel(uneven, name)(queue, grid, size, data.data, np.int64(data.size), global_offset=offset)
    assert set(data.get()) == {1}
