"""Finding devices, ranking them, and reading their limits."""

import os
import re
import shutil
from contextlib import suppress
from math import prod
from typing import Any

import pyopencl as cl

from clsize.device.driver import check_type
from clsize.model import DeviceError, Limits

INSTALL_ADVICE = (
    "Install your GPU's OpenCL driver, or PoCL for the CPU: `apt install pocl-opencl-icd` on "
    "Debian and Ubuntu, `dnf install pocl` on Fedora, `conda install -c conda-forge pocl` in conda."
)

_TYPE_NAMES = {
    cl.device_type.CPU: "cpu",
    cl.device_type.GPU: "gpu",
    cl.device_type.ACCELERATOR: "accelerator",
}


def all_devices() -> list[tuple[str, cl.Device]]:
    """Every device, with the value of PYOPENCL_CTX that selects it."""
    found: dict[cl.Device, str] = {}  # A driver that is registered twice lists its devices twice.
    # Having no platform, or a platform with no device, is reported as an error.
    with suppress(cl.Error):
        for platform_index, platform in enumerate(cl.get_platforms()):
            with suppress(cl.Error):
                for index, device in enumerate(platform.get_devices()):
                    found.setdefault(device, f"{platform_index}:{index}")
    return [(choice, device) for device, choice in found.items()]


def candidate_devices() -> list[cl.Device]:
    """The device that PYOPENCL_CTX names, or else all devices, best first."""
    choice = os.environ.get("PYOPENCL_CTX")
    if not choice:
        return sorted((device for _, device in all_devices()), key=_rank, reverse=True)
    try:
        return cl.choose_devices(interactive=False)[:1]
    except (cl.Error, RuntimeError) as error:
        raise DeviceError(
            f"PYOPENCL_CTX={choice!r} names no device ({error}); `clsize devices` lists them"
        ) from error


def known_fault(device: cl.Device) -> str | None:
    """Why a device that is listed cannot run kernels, where that is known without trying."""
    if not device.available:
        return "the driver reports it as unavailable"
    if not device.compiler_available:
        return "it has no compiler"
    # This build links each kernel by running ld, and aborts the process when it cannot.
    if device.driver_version == "3.0-rc2" and is_pocl(device) and not shutil.which("ld"):
        return "the PoCL wheel needs `ld` on the PATH: install binutils (`apt install binutils`)"
    return None


def is_pocl(device: cl.Device) -> bool:
    return device.platform.name == "Portable Computing Language"


def is_rusticl(device: cl.Device) -> bool:
    return device.platform.name == "rusticl"


def is_llvmpipe(device: cl.Device) -> bool:
    """Mesa's software device, which rusticl offers on a CPU."""
    return "llvmpipe" in device.name


def device_type(device: cl.Device) -> str:
    return next((name for bit, name in _TYPE_NAMES.items() if device.type & bit), "other")


def work_group_info(kernel: cl.Kernel, name: int, device: cl.Device) -> Any:
    """A fresh answer. PyOpenCL memoises this query, which would freeze the user's answer too."""
    return cl._monkeypatch.kernel_old_get_work_group_info(kernel, name, device)


def limits_of(device: cl.Device, kernel: cl.Kernel | None = None) -> Limits:
    """What the device allows, narrowed to what it allows for `kernel` when that is given."""
    check_type(device, cl.Device)
    kind = device_type(device)
    group = device.max_work_group_size
    subgroup = 32 if kind == "gpu" else device.native_vector_width_float
    if kernel is not None:
        check_type(kernel, cl.Kernel)
        if device not in kernel.context.devices:
            raise DeviceError(f"{kernel.function_name!r} was not built for {device.name}")
        info = cl.kernel_work_group_info
        stated = kernel.get_work_group_info(info.WORK_GROUP_SIZE, device)
        # rusticl states 32 for every kernel, yet runs the size that one was compiled to require.
        required = prod(work_group_info(kernel, info.COMPILE_WORK_GROUP_SIZE, device))
        group = min(group, max(stated, required))
        subgroup = kernel.get_work_group_info(info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, device)
    is_nvidia = "NVIDIA" in device.vendor
    return Limits(
        max_work_group_size=group,
        max_work_item_sizes=tuple(device.max_work_item_sizes),
        subgroup_size=max(subgroup, 1),
        compute_units=device.max_compute_units,
        device_type=kind,
        local_mem_size=device.local_mem_size,
        address_bits=device.address_bits,
        max_global_offset=2 ** (31 if is_nvidia else device.address_bits) - 1,
        compiles_each_local_size=is_pocl(device),
        driver_row_limit=device.max_work_item_sizes[0] if is_nvidia else 0,
    )


def _rank(device: cl.Device) -> tuple[bool, bool, int, list[int]]:
    emulated = re.search("llvmpipe|emulat|simulat", device.name, re.IGNORECASE)
    version = [int(part) for part in re.findall(r"\d+", device.driver_version)[:2]]
    return not emulated, device_type(device) == "gpu", device.max_compute_units, version
