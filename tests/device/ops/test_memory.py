"""Where arrays live: byte order, overlap, pieces, the pool."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest

import clsize
from clsize import ops
from clsize.compute.pool import HostPool


@pytest.mark.parametrize("device", [False, True])
def test_swapped_bytes_and_packed_fields(rig, device):
    records = np.zeros((4, 5), [("flag", "u1"), ("x", "f4"), ("z", ">c8")])
    records["x"], records["z"] = rig.data((4, 5)), rig.data((4, 5), np.complex64)
    for x in (records["x"], records["z"], records["x"].astype(">f4")):
        rig.agrees("sum", x, axis=0, device=device)
    out = np.zeros((4, 5), ">f4")
    out = rig.put(out) if device else out
    ops.cumsum(records["x"], 1, out=out, queue=rig.queue)
    np.testing.assert_allclose(rig.get(out), records["x"].cumsum(1), atol=1e-6)


@pytest.mark.parametrize("device", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda library, x: library.add(x, x, out=x),
        lambda library, x: library.add(x[:-1], x[1:], out=x[1:]),
        lambda library, x: library.add(x, x[0], out=x),
        lambda library, x: library.add(x, x.T, out=x),
        lambda library, x: library.cumsum(x, 0, out=x),
        lambda library, x: library.cumsum(x[:-1], 0, out=x[1:]),
        lambda library, x: library.sum(x, 0, out=x[2]),
    ],
)
def test_out_may_overlap_an_input(rig, device, change):
    expected = rig.random.integers(9, size=(30, 30)).astype(np.float32)
    x = rig.put(expected) if device else expected.copy()
    for _ in range(2):  # the second call takes any short cut that the first left
        change(np, expected)
        change(ops, x)
    np.testing.assert_array_equal(rig.get(x), expected)


def test_overlap_is_seen_through_sub_buffers(rig):
    values = np.arange(1500, dtype=np.float32)
    whole, skipped = rig.put(values), rig.queue.device.mem_base_addr_align // 32
    count = values.size - skipped
    apart = rig.put(values[:count].copy())
    part = cla.Array(
        rig.queue, count, np.float32, data=whole.data.get_sub_region(4 * skipped, 4 * count)
    )
    ops.copy(whole[:count], out=apart)
    ops.copy(whole[:count], out=part)
    np.testing.assert_array_equal(whole.get()[skipped:], values[:count])


@pytest.mark.parametrize("name", ["sum", "var", "argmax", "cumsum", "add"])
def test_host_arrays_past_the_allocation_limit_go_in_pieces(rig, name):
    rig.target.max_allocation = 4096
    base = rig.data((3, 40, 50)).round(2)
    for x in (base, base.T, base[:, ::-2], base.reshape(2, -1), base.astype(">f4")):
        if name == "add":
            rig.agrees(name, x, x[0], device=False)
        for axis in () if name == "add" else (None, 0, -1):
            rig.agrees(name, x, axis=axis, device=False)


def test_pieces_whose_states_are_as_large_as_the_input(rig):
    rig.target.max_allocation = 512
    rig.agrees("max", rig.data((11, 7, 11)), axis=0, device=False)


def test_a_scan_in_pieces_carries_what_out_cannot_hold(rig):
    rig.target.max_allocation = 4096
    x, out = np.full(5001, 0.375, np.float32), np.empty(5001, np.int32)
    x[0] = 0.5
    ops.cumsum(x, out=out, queue=rig.queue)
    np.testing.assert_array_equal(out, x.cumsum().astype(np.int32))


def test_numpy_integers_in_a_device_arrays_layout(rig):
    x = cla.zeros(rig.queue, (np.int64(301), np.int32(203)), np.float32)
    assert ops.fill(x, 2) is x
    assert ops.add(x, x, out=x) is x
    assert ops.sum(x[np.int64(1) :], 1).get().tolist() == [4 * 203] * 300


def test_a_number_is_reduced_into_a_device_array_again(rig):
    out = rig.put(np.zeros((), np.float32))
    for value in np.float32([3, 4]):
        assert ops.sum(value, out=out).get() == value


def test_a_host_operand_that_fits_only_without_its_gaps(rig):
    x, y = rig.data((30, 30)), rig.data((30, 40))[:, :30]
    rig.target.max_allocation = 4096
    np.testing.assert_array_equal(ops.add(rig.put(x), y).get(), x + y)


def test_a_device_result_past_the_limit_is_refused(rig):
    x = rig.put(rig.data(100))
    rig.target.max_allocation = 4096
    with pytest.raises(MemoryError, match="40,000 bytes is over the 4,096"):
        ops.add(x.reshape(100, 1), x)


def test_host_input_is_not_copied_and_temporaries_are_small(rig):
    x = np.ones((2**11, 2**12), np.float32)
    x.flags.writeable = False
    for view, axis in [(x, None), (x.T, 1), (x[::-1, 5:], None)]:
        ops.sum(view, axis, queue=rig.queue)
        tracemalloc.start()
        ops.sum(view, axis, queue=rig.queue)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < x.nbytes / 100
    if rig.target.shares_host_memory:
        assert 0 < rig.target.pool.idle_bytes() < x.nbytes / 50


def test_results_return_to_the_pool_only_when_every_view_is_gone(rig):
    x = rig.put(rig.data(100))
    first = ops.add(x, x)
    address, view = first.base_data.int_ptr, first[10:]
    del first
    assert ops.add(x, x).base_data.int_ptr != address
    del view
    gc.collect()
    assert ops.add(x, x).base_data.int_ptr == address
    ops.release_memory(rig.queue)
    assert rig.target.pool.idle_bytes() == 0


def test_a_pool_stays_within_its_capacity():
    pool, mebibyte = HostPool(capacity=5 * 2**20), 2**20
    kept = pool.take(mebibyte).ctypes.data
    assert {pool.take(mebibyte).ctypes.data for _ in range(20)} == {kept}
    for size in (2, 3, 1, 4, 2, 6, 3):
        pool.take(size * mebibyte)
        assert 0 < pool.idle_bytes() <= 5 * mebibyte


def test_a_mapped_result_is_not_reused(rig):
    x = rig.put(np.ones(100, np.float32))
    mapped = ops.add(x, x).map_to_host()
    other = rig.put(np.ones(1, np.float32))
    with other.map_to_host().base:
        if not other.data.map_count:
            pytest.skip("the driver does not count mappings")
    ops.subtract(x, x).finish()
    assert (mapped == 2).all()


def test_contexts_that_are_dropped_are_let_go(rig):
    contexts = [cl.Context([rig.queue.device]) for _ in range(4)]
    for context in contexts:
        assert ops.sum(np.ones(3, np.float32), queue=cl.CommandQueue(context)) == 3
    gc.collect()
    assert contexts[0].reference_count == 1


def test_a_large_numpy_result_is_reused_only_when_every_view_is_gone(rig):
    x = np.ones(2**20, np.float32)
    first = ops.add(x, x, queue=rig.queue)
    address, view = first.ctypes.data, first[10:]
    del first
    other = ops.subtract(x, x, queue=rig.queue)
    assert (view == 2).all() and not other.any()
    del view
    assert ops.add(x, x, queue=rig.queue).ctypes.data == address


def test_float64_without_the_extension(rig):
    rig.target.plan_for(replace(rig.target.device, has_float64=False))
    for call in (lambda: ops.sum([1.0], queue=rig.queue), lambda: ops.mean([1], queue=rig.queue)):
        with pytest.raises(clsize.Error, match=r"float64 needs double precision.*use float32"):
            call()
    assert ops.sum([1.0, 2.5], dtype=np.float32, queue=rig.queue) == 3.5


def test_arrays_of_another_context_or_no_queue_are_refused(rig):
    x = rig.put(rig.data(4))
    ops.sum(x, queue=rig.queue)
    with pytest.raises(ValueError, match="no queue"):
        ops.sum(x.with_queue(None))
    context = cl.Context([rig.queue.device])  # Intel's queue does not keep it alive.
    stranger = cla.zeros(cl.CommandQueue(context), 4, np.float32)
    with pytest.raises(ValueError, match="another context"):
        ops.sum(stranger, queue=rig.queue)


@pytest.mark.exhaustive
def test_past_two_to_the_31_elements(rig):
    n = 2**31 + 2**20 + 4
    if rig.target.max_allocation < n:
        pytest.skip("the device cannot hold it")
    x = ops.fill(cla.empty(rig.queue, n, np.uint8), 1)
    ops.fill(x[n - 3 : n - 2], 9)
    assert ops.sum(x).get() == n + 8
    assert ops.argmax(x).get() == n - 3
    assert ops.sum(x.reshape(2, -1), 1).get().tolist() == [n // 2, n // 2 + 8]
    assert ops.max(x.reshape(-1, 4), 0).get().tolist() == [1, 9, 1, 1]
    assert ops.max(x.reshape(-1, 4), 1)[-2:].get().tolist() == [1, 9]
    assert ops.axpy(2, x, x, out=x)[-4:].get().tolist() == [3, 27, 3, 3]
    assert ops.cumsum(x, dtype=np.uint8, out=x)[-1].get() == (3 * (n + 8)) % 256
