"""Emulated limits and shuffled sizes, switched on and off inside this process."""

import itertools
import json
from math import prod

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from pyopencl.scan import InclusiveScanKernel

import clsize
from clsize.device import driver, observing, store_keys
from clsize.device.description import quirks_of
from clsize.diagnostics.profiles import shipped_profiles
from clsize.diagnostics.session import Session
from clsize.model import Quirk

STATUS = cl.status_code
OF_KERNEL = cl.kernel_work_group_info
SOURCE = """
kernel void seen(global int *o) { for (int i = 0; i < 3; ++i) o[i] = get_local_size(i); }
kernel void count(global int *o) { o[get_global_id(0)] += 1; }
kernel __attribute__((reqd_work_group_size(16, 1, 1))) void needs_16(global int *o) { o[0] = 16; }
kernel void staged(global int *o, local int *part)
{
    part[get_local_id(0)] = get_local_size(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    o[0] = part[0];
}
kernel void hoard(global int *o)
{
    local int part[6000];
    part[o[1]] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    o[0] = part[o[2]];
}
"""


class Bench:
    """A new context, as clsize and PyOpenCL keep what they have learnt about an old one."""

    def __init__(self, device):
        self.context = cl.Context([device])
        self.queue = cl.CommandQueue(self.context)
        self.program = cl.Program(self.queue.context, SOURCE).build()
        self.out = cla.to_device(self.queue, np.zeros(3, np.int32))

    def seen(self, extents, size=None, queue=None, **options):
        self.program.seen(queue or self.queue, extents, size, self.out.data, **options)
        return tuple(self.out.get().tolist()[: len(extents)])


@pytest.fixture
def bench(queue):
    return Bench(queue.device)


@pytest.fixture
def small(tmp_path):
    path = tmp_path / "small.json"
    limits = {"max_work_group_size": 12, "max_work_item_sizes": [12, 4, 1], "address_bits": 32}
    path.write_text(json.dumps(limits | {"local_mem_size": 16384}))
    with Session(device=str(path)) as session:
        yield session


@pytest.mark.parametrize("profile", shipped_profiles(), ids=lambda profile: profile.id)
def test_queries_give_the_profile_within_what_really_runs(bench, profile):
    device, kernel = bench.queue.device, bench.program.seen

    def ask():
        return (
            device.max_work_group_size,
            device.get_info(cl.device_info.MAX_WORK_GROUP_SIZE),
            kernel.get_work_group_info(OF_KERNEL.WORK_GROUP_SIZE, device),
            clsize.limits_of(device, kernel).max_work_group_size,
            *device.max_work_item_sizes,
            device.local_mem_size,
        )

    real = ask()
    stated = *[profile.max_work_group_size] * 4, *profile.max_work_item_sizes
    with Session(device=profile.id):
        assert ask() == tuple(map(min, real, (*stated, profile.local_mem_size or real[-1])))
        assert device.max_compute_units == profile.compute_units
        assert clsize.limits_of(device, kernel).subgroup_size == profile.preferred_multiple
    assert ask() == real


@pytest.mark.parametrize(
    ("extents", "size", "options", "code", "message"),
    [
        ((16,), (16,), {}, STATUS.INVALID_WORK_GROUP_SIZE, "16 on axis 0, where the limit is 12"),
        ((4, 4), [4, 4], {}, STATUS.INVALID_WORK_GROUP_SIZE, "groups of 16, but the limit is 12"),
        ((1, 6), (1, 6), {}, STATUS.INVALID_WORK_ITEM_SIZE, "6 on axis 1, where the limit is 4"),
        ((1,), (1, 1, 2), {"g_times_l": True}, STATUS.INVALID_WORK_ITEM_SIZE, "on axis 2"),
        ((2**32,), (1,), {}, STATUS.INVALID_GLOBAL_WORK_SIZE, "32 address bits"),
    ],
)
@pytest.mark.parametrize("way", ["call", "enqueue", "enqueue_auto"])
def test_refusals(bench, small, way, extents, size, options, code, message):
    kernel = bench.program.seen
    kernel.set_args(bench.out.data)
    with pytest.raises(cl.LogicError, match=message) as caught:
        if way == "call":
            kernel(bench.queue, extents, size, bench.out.data, **options)
        else:
            launch = cl.enqueue_nd_range_kernel if way == "enqueue" else clsize.enqueue_auto
            launch(bench.queue, kernel, iter(extents), iter(size), **options)
    assert isinstance(caught.value, clsize.Error)
    assert caught.value.code == code
    line = caught.traceback[0].lineno + 1
    assert f"test_diagnostics.py:{line}: small would refuse kernel 'seen'" in str(caught.value)
    assert not bench.out.get().any()


@pytest.mark.parametrize("strategy", [None, "auto", "driver"])
def test_null_launches_stay_within_the_limits(bench, small, strategy):
    queue = clsize.wrap(bench.queue, strategy=strategy) if strategy else bench.queue
    size = bench.seen((8, 8, 8), queue=queue)
    assert 1 < prod(size) <= 12
    assert size[1] <= 4
    assert size[2] == 1
    with pytest.raises(clsize.Error, match=r"test_diagnostics.py:\d+: small would .* limit is 12"):
        bench.program.needs_16(queue, (32,), None, bench.out.data)


def test_local_memory(bench, small):
    out, queue = bench.out.data, clsize.wrap(bench.queue)
    size = cl.kernel_work_group_info.LOCAL_MEM_SIZE
    if not bench.program.hoard.get_work_group_info(size, queue.device):
        pytest.skip("PoCL 5 reports no local memory for any kernel")
    with pytest.raises(cl.Error, match=r" 240\d\d bytes of local memory, but the limit is 16384"):
        bench.program.hoard(queue, (8,), None, out)
    if Quirk.COMPILES_EACH_LOCAL_SIZE not in quirks_of(queue.device):
        pytest.skip("not every driver counts LocalMemory arguments")
    kernel = bench.program.staged
    with pytest.raises(cl.Error, match="16388 bytes of local memory") as caught:
        kernel(queue, (8,), (8,), out, cl.LocalMemory(16388))
    assert caught.value.code == STATUS.OUT_OF_RESOURCES
    kernel(queue, (8,), (8,), out, cl.LocalMemory(16384))
    assert bench.out.get()[0] == 8


def test_the_drivers_own_errors_and_empty_ranges_pass_through(bench, small):
    with pytest.raises(cl.Error) as caught:
        bench.seen((9,), (2,))
    assert not isinstance(caught.value, clsize.Error)
    assert bench.seen((0,), allow_empty_ndrange=True) == (0,)


@pytest.mark.parametrize("device", ["broadcom-videocore4", "apple-cpu-i7-8750h"])
def test_built_in_operations_and_tiling_respect_the_device(queue, monkeypatch, device):
    sizes, native = [], driver.enqueue
    monkeypatch.setattr(driver, "enqueue", lambda *call: sizes.append(call[3]) or native(*call))
    values = np.arange(60.0, dtype=np.float32).reshape(3, 20)
    with Session(device=device) as session:
        bench = Bench(queue.device)
        # A rule that asks for all that the device allows.
        ours = clsize.wrap(bench.queue, strategy=lambda limits, _: (limits.axis_limit(0),))
        assert clsize.ops.sum(values, axis=1, queue=ours).tolist() == values.sum(axis=1).tolist()
        assert np.array_equal(clsize.linalg.matmul(values, values.T, queue=ours), values @ values.T)
        counts, kernel = cla.to_device(ours, np.zeros(100_003, np.int32)), bench.program.count
        assert len(clsize.plan(ours, kernel, counts.shape, strategy="auto").launches) == 2
        clsize.enqueue_auto(ours, kernel, counts.shape, args=[counts.data], strategy="auto")
        assert (counts.get() == 1).all()
    assert 1 < max(map(prod, sizes)) <= session.profile.max_work_group_size


def test_pyopencls_scan_is_not_taken_from_its_cache_for_the_real_device(queue):
    if queue.device.type & cl.device_type.GPU:
        pytest.skip("on a GPU, PyOpenCL's scan has no size as small as 12")
    InclusiveScanKernel(Bench(queue.device).context, np.int32, "a + b", "0")
    with Session(device="broadcom-videocore4"):
        bench = Bench(queue.device)
        scan = InclusiveScanKernel(bench.queue.context, np.int32, "a + b", "0")
        assert scan.first_level_scan_info.wg_size <= 12


def test_tunings_of_an_emulated_device_are_kept_apart(bench, small):
    emulated = store_keys.built_in_key(bench.queue.device)
    small.close()
    real = store_keys.built_in_key(bench.queue.device)
    assert emulated.device == f"{real.device}, as small"


def shuffled_sizes(bench, seed, queue=None):
    with Session(seed=seed):
        return [bench.seen((4, 3), queue=queue) for _ in range(12)]


def test_shuffled_sizes_vary_and_repeat(bench):
    sizes = shuffled_sizes(bench, 1)
    assert len(set(sizes)) >= 4
    assert set(sizes) <= set(itertools.product((1, 2, 4), (1, 3)))
    assert sizes == shuffled_sizes(bench, 1, clsize.wrap(bench.queue))
    assert sizes != shuffled_sizes(bench, 2)


def test_shuffling_keeps_every_promise_about_a_size(bench):
    queue, out = clsize.wrap(bench.queue), bench.out
    by_rule = clsize.wrap(bench.queue, strategy=lambda limits, extents: (2, 1))
    with Session(seed=1):
        kernel = bench.program.staged
        (planned,) = clsize.plan(queue, kernel, (24,)).launches[0].local_size
        for _ in range(3):
            assert bench.seen((4, 3), (4, 1)) == (4, 1)
            assert bench.seen((4, 3), queue=by_rule) == (2, 1)
            kernel(queue, (24,), None, out.data, cl.LocalMemory(4 * planned))
            assert out.get()[0] == planned
            bench.program.needs_16(queue, (32,), None, out.data)
            assert out.get()[0] == 16


def test_a_promise_does_not_reach_another_kernel_of_that_name(bench):
    namesake = cl.Program(bench.queue.context, "kernel void seen() {}").build().seen
    alone = shuffled_sizes(bench, 1)
    with Session(seed=1):
        clsize.plan(bench.queue, namesake, (4, 3))
        assert [bench.seen((4, 3)) for _ in alone] == alone


def test_shuffling_runs_each_item_once(bench):
    counts = cla.to_device(bench.queue, np.zeros(20, np.int32))
    kernel = bench.program.count
    with Session(device="broadcom-videocore4", seed=3):
        for _ in range(4):
            kernel(bench.queue, iter([16]), None, counts.data, global_offset=[2], g_times_l=True)
        with pytest.raises(clsize.Error, match="must not be negative"):
            clsize.enqueue_auto(bench.queue, kernel, (-1,))
    assert counts.get().tolist() == [0] * 2 + [4] * 16 + [0] * 2


def test_a_session_leaves_nothing_behind(queue):
    def entry_points():
        queries = cl.Device.get_info, cl.Device.local_mem_size, cl.Kernel.get_work_group_info
        return observing.observer, *queries

    before = entry_points()
    with Session("vkml", "arm-mali-lodx", 1, report=True):
        assert all(old is not new for old, new in zip(before, entry_points(), strict=True))
    assert entry_points() == before
