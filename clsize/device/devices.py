"""Finding devices and ranking them."""

import os
import re
import shutil
from contextlib import suppress

import pyopencl as cl

from clsize.device.description import device_type, quirks_of
from clsize.model import DeviceError, Quirk

INSTALL_ADVICE = (
    "Install your GPU's OpenCL driver, or PoCL for the CPU: `apt install pocl-opencl-icd` on "
    "Debian and Ubuntu, `dnf install pocl` on Fedora, `conda install -c conda-forge pocl` in conda."
)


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
    if Quirk.NEEDS_LINKER in quirks_of(device) and not shutil.which("ld"):
        return "the PoCL wheel needs `ld` on the PATH: install binutils (`apt install binutils`)"
    return None


def _rank(device: cl.Device) -> tuple[bool, bool, int, list[int]]:
    emulated = re.search("llvmpipe|emulat|simulat", device.name, re.IGNORECASE)
    version = [int(part) for part in re.findall(r"\d+", device.driver_version)[:2]]
    return not emulated, device_type(device) == "gpu", device.max_compute_units, version
