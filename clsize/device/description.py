"""Reads a device's description: its limits, its vendor and its driver's quirks."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from math import prod

import pyopencl as cl

from clsize.device.driver import check_type
from clsize.device.handles import context_of
from clsize.device.private import work_group_info
from clsize.model import DeviceDescription, DeviceError, Limits, Quirk

_TYPE_NAMES = {
    cl.device_type.CPU: "cpu",
    cl.device_type.GPU: "gpu",
    cl.device_type.ACCELERATOR: "accelerator",
}
# By a word in the device's vendor, which for a CPU is often its CPUID string.
_VENDORS = {"nvidia": "nvidia", "intel": "intel", "amd": "amd", "advanced micro": "amd"}


def describe(device: cl.Device) -> DeviceDescription:
    """Asked afresh each time, as an emulated device changes the answers."""
    quirks = quirks_of(device)
    return DeviceDescription(
        name=device.name,
        limits=limits_of(device),
        quirks=quirks,
        vector_bytes=4 * max(1, device.native_vector_width_float),
        cache_bytes=device.global_mem_cache_size,
        has_float64="cl_khr_fp64" in device.extensions,
        compute_capability=device.compute_capability_major_nv if Quirk.INLINE_PTX in quirks else 0,
    )


def quirks_of(device: cl.Device) -> frozenset[Quirk]:
    """The only place where a driver is recognised by its name."""
    platform, version = device.platform.name, device.driver_version
    is_pocl, is_rusticl = platform == "Portable Computing Language", platform == "rusticl"
    # PoCL and rusticl drive NVIDIA's cards too, with compilers and limits of their own.
    is_nvidia = platform == "NVIDIA CUDA"
    # Later versions state a kernel's true group limit, and refuse a launch over it.
    is_first_rusticl = is_rusticl and version.startswith("22.")
    found = {
        Quirk.COMPILES_EACH_LOCAL_SIZE: is_pocl,
        Quirk.RELOADS_AFTER_BARRIER: is_pocl,
        Quirk.NEEDS_LINKER: is_pocl and version == "3.0-rc2",
        Quirk.KEEPS_ARGUMENTS_ALIVE: is_rusticl,
        Quirk.COUNTS_LOCAL_MEMORY_TWICE: is_first_rusticl,
        Quirk.ENDS_LONG_LOOPS: "llvmpipe" in device.name,
        Quirk.UNDERSTATES_GROUP_LIMIT: is_first_rusticl or is_nvidia,
        Quirk.SIGNED_OFFSETS: vendor_of(device) == "nvidia",
        Quirk.NARROW_GLOBAL_SIZES: platform == "AMD Accelerated Parallel Processing",
        Quirk.WIDE_DEFAULT_GROUPS: is_nvidia,
        Quirk.CHOOSES_VECTOR_AXIS: platform == "Intel(R) OpenCL" and device_type(device) == "cpu",
        Quirk.ROUNDS_AS_WRITTEN: is_pocl and device_type(device) == "cpu",
        Quirk.SIMULATED: platform == "Oclgrind",
        Quirk.INLINE_PTX: is_nvidia and "cl_nv_device_attribute_query" in device.extensions,
    }
    return frozenset(quirk for quirk, applies in found.items() if applies)


def compiler_of(device: cl.Device) -> str:
    """All that a device reports of its compiler, and so of the macros that it defines."""
    versions = device.platform.version, device.version, device.driver_version
    features = device.opencl_c_version, device.extensions, device.image_support
    return repr((*versions, *features, device.single_fp_config))


def vendor_of(device: cl.Device) -> str:
    stated = device.vendor.lower()
    return next((name for word, name in _VENDORS.items() if word in stated), "")


def device_type(device: cl.Device) -> str:
    return next((name for bit, name in _TYPE_NAMES.items() if device.type & bit), "other")


def limits_of(device: cl.Device, kernel: cl.Kernel | None = None) -> Limits:
    """What a device allows, or one compiled kernel on it.

    Args:
        device: A `pyopencl.Device`.
        kernel: A kernel built for that device, whose own group limit and preferred multiple then
            replace the device's.

    Returns:
        The `Limits` that the published rules and a strategy of your own take.

    Raises:
        TypeError: An argument is not of PyOpenCL's class.
        RuntimeError: The kernel was not built for this device.
    """
    check_type(device, cl.Device)
    kind, quirks = device_type(device), quirks_of(device)
    axes = tuple(device.max_work_item_sizes)
    limits = Limits(
        max_work_group_size=device.max_work_group_size,
        max_work_item_sizes=axes,
        subgroup_size=32 if kind == "gpu" else max(device.native_vector_width_float, 1),
        compute_units=device.max_compute_units,
        device_type=kind,
        local_mem_size=device.local_mem_size,
        address_bits=device.address_bits,
        max_global_offset=2 ** (31 if Quirk.SIGNED_OFFSETS in quirks else device.address_bits) - 1,
        max_global_size=2 ** (32 if Quirk.NARROW_GLOBAL_SIZES in quirks else 64) - 1,
        compiles_each_local_size=Quirk.COMPILES_EACH_LOCAL_SIZE in quirks,
        driver_row_limit=axes[0] if Quirk.WIDE_DEFAULT_GROUPS in quirks else 0,
        vendor=vendor_of(device),
        stack_size=_thread_stack_size(),
    )
    return limits if kernel is None else _narrowed(limits, device, kernel)


def has_non_uniform_groups(device: cl.Device, options: str) -> bool:
    """Whether a program built with these options takes a local size that is no divisor."""
    words = options.split()
    languages = [word for word in words if word.startswith("-cl-std=")]
    if not languages or languages[-1] < "-cl-std=CL2" or "-cl-uniform-work-group-size" in words:
        return False
    try:
        return bool(device.get_info(cl.device_info.NON_UNIFORM_WORK_GROUP_SUPPORT))
    except cl.Error:  # The query is new in OpenCL 3.0. In 2.x every device has them.
        return device.version.startswith("OpenCL 2.")


def _thread_stack_size() -> int:
    """What the system gives a new thread, and so a CPU runtime's workers."""
    if sys.platform != "linux":
        return 2**20 if sys.platform == "win32" else 2**19
    import resource

    limit = resource.getrlimit(resource.RLIMIT_STACK)[0]
    return 2**21 if limit == resource.RLIM_INFINITY else min(limit, 2**23)


def _narrowed(limits: Limits, device: cl.Device, kernel: cl.Kernel) -> Limits:
    check_type(kernel, cl.Kernel)
    context = context_of(kernel)
    if context is not None and not _is_among(device, context.devices):
        raise DeviceError(f"{kernel.function_name!r} was not built for {device.name}")
    info = cl.kernel_work_group_info
    largest = kernel.get_work_group_info(info.WORK_GROUP_SIZE, device)
    if Quirk.UNDERSTATES_GROUP_LIMIT in quirks_of(device):
        largest = max(largest, prod(work_group_info(kernel, info.COMPILE_WORK_GROUP_SIZE, device)))
    multiple = kernel.get_work_group_info(info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, device)
    return replace(
        limits,
        max_work_group_size=min(limits.max_work_group_size, largest),
        subgroup_size=max(multiple, 1),
    )


def _is_among(device: cl.Device | None, devices: Sequence[cl.Device]) -> bool:
    """For a sub-device, PoCL's contexts list the device that it was cut from."""
    while device is not None and device not in devices:
        try:
            device = device.parent_device
        except cl.Error:  # OpenCL 1.1 has no sub-devices.
            return False
    return device is not None
