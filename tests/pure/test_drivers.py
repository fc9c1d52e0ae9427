"""What is concluded about drivers that the tests cannot run."""

from unittest.mock import NonCallableMock

import pyopencl as cl
import pytest

from clsize.device import description
from clsize.device.description import describe, limits_of
from clsize.device.pocl_wheel import is_wrong, newest_cpu_with
from clsize.model import DeviceError, Launch, LaunchError, Quirk, check_launch
from clsize.ops.stages import grid

POCL, NVIDIA, AMD = (
    "Portable Computing Language",
    "NVIDIA CUDA",
    "AMD Accelerated Parallel Processing",
)


def gpu(platform, vendor="NVIDIA Corporation", parent=None, version="1.0"):
    device = NonCallableMock(
        spec=cl.Device,
        vendor=vendor,
        type=cl.device_type.GPU,
        driver_version=version,
        extensions="cl_khr_fp64 cl_nv_device_attribute_query" if "NVIDIA" in vendor else "",
        compute_capability_major_nv=9,
        max_work_group_size=1024,
        max_work_item_sizes=[1024, 1024, 64],
        max_compute_units=8,
        local_mem_size=48 << 10,
        global_mem_cache_size=0,
        native_vector_width_float=1,
        address_bits=64,
        parent_device=parent,
    )
    device.name, device.platform.name = "A card", platform
    return device


@pytest.fixture
def kernel_on(monkeypatch):
    """Makes a kernel that requires groups of 512, and whose stated maximum is 256."""
    monkeypatch.setattr(description, "work_group_info", lambda *_: [512, 1, 1])

    def make(device):
        kernel = NonCallableMock(spec=cl.Kernel)
        kernel.context.devices = [device]
        kernel.get_work_group_info.return_value = 256
        return kernel

    return make


@pytest.mark.parametrize(("platform", "capability"), [(NVIDIA, 9), (POCL, 0), ("rusticl", 0)])
def test_only_nvidias_own_driver_is_given_ptx(platform, capability):
    found = describe(gpu(platform))
    assert (Quirk.INLINE_PTX in found.quirks) == bool(capability)
    assert found.compute_capability == capability


@pytest.mark.parametrize(
    ("platform", "version", "largest"),
    [
        ("rusticl", "22.3.6", 512),
        ("rusticl", "24.2.8", 256),
        (NVIDIA, "570.1", 512),
        (POCL, "3.1", 256),
        (AMD, "3635.0", 256),
    ],
)
def test_a_stated_maximum_is_believed_unless_known_to_be_low(kernel_on, platform, version, largest):
    device = gpu(platform, version=version)
    assert limits_of(device, kernel_on(device)).max_work_group_size == largest


def test_rocm_is_never_given_an_axis_past_32_bits():
    limits = limits_of(gpu(AMD, "Advanced Micro Devices, Inc."))
    with pytest.raises(LaunchError, match="on one axis"):
        check_launch(limits, Launch((2**32,), (256,), (0,)))
    spread = grid(limits, 2**24, 256)
    check_launch(limits, spread)
    assert spread.global_size == (2**31, 2, 1)
    assert grid(limits_of(gpu(NVIDIA)), 2**24, 256).global_size == (2**32,)


def test_a_kernel_serves_the_sub_devices_of_its_own_device_only(kernel_on):
    whole, other = gpu(POCL), gpu(POCL)
    quarter = gpu(POCL, parent=gpu(POCL, parent=whole))
    assert limits_of(quarter, kernel_on(whole)).max_work_group_size == 256
    with pytest.raises(DeviceError, match="was not built for"):
        limits_of(quarter, kernel_on(other))


@pytest.mark.parametrize(
    ("features", "name"),
    [
        ("", "x86-64"),
        ("SSE42 POPCNT", "x86-64"),
        ("SSE42 POPCNT AVX", "sandybridge"),
        ("SSE42 POPCNT AVX F16C FMA3", "sandybridge"),
        ("SSE42 POPCNT AVX F16C FMA3 AVX2", "haswell"),
        ("SSE42 POPCNT AVX F16C FMA3 AVX2 AVX512F AVX512CD", "haswell"),
        ("AVX FMA3 AVX2 AVX512F AVX512CD AVX512VL AVX512BW AVX512DQ", "skylake-avx512"),
    ],
)
def test_the_wheel_builds_for_no_more_than_the_cpu_has(features, name):
    assert newest_cpu_with(dict.fromkeys(features.split(), True)) == name.encode()


def test_the_wheel_keeps_a_name_that_has_the_cpus_vectors():
    sse, avx2, avx512 = {}, {"AVX2": True, "AVX512F": False}, {"AVX2": True, "AVX512F": True}
    assert is_wrong(b"generic", sse) and is_wrong(b"znver3", avx512) and is_wrong(b"goldmont", avx2)
    for name, features in ((b"znver3", avx2), (b"goldmont", sse), (b"skylake-avx512", avx512)):
        assert not is_wrong(name, features)
