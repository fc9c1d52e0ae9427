"""Lets the pocl-binary-distribution 3.0 wheel build kernels on CPUs newer than its LLVM.

LLVM 14 calls a CPU that it does not know, such as Zen 5, "generic", and then refuses that name as
a target (pocl issue 1049). No option or variable overrides it, so the name is replaced in the
device structure of this one frozen build.
"""

import ctypes
from collections.abc import Mapping
from importlib import import_module

import pyopencl as cl

_TRIPLE_OFFSET = 632
_CPU_NAME_OFFSET = 640
_TRIPLE = b"x86_64-unknown-linux-gnu"
# LLVM's names, newest first, each with the instruction sets that it may use, as NumPy names them.
_CPUS = {
    b"skylake-avx512": ("AVX512F", "AVX512CD", "AVX512VL", "AVX512BW", "AVX512DQ", "AVX2", "FMA3"),
    b"haswell": ("AVX2", "FMA3", "F16C"),
    b"sandybridge": ("AVX", "SSE42", "POPCNT"),
    b"x86-64": (),
}


def is_affected(device: cl.Device) -> bool:
    return (
        device.version.endswith("-generic")
        and device.driver_version == "3.0-rc2"
        and "LLVM 14.0.6" in device.platform.version
    )


def repair(device: cl.Device) -> None:
    """Call before a build. It does nothing on any other device, or a second time."""
    if not is_affected(device):
        return
    triple = ctypes.c_char_p.from_address(device.int_ptr + _TRIPLE_OFFSET)
    cpu_name = ctypes.c_char_p.from_address(device.int_ptr + _CPU_NAME_OFFSET)
    if triple.value == _TRIPLE and cpu_name.value == b"generic":
        # From the C heap, as PoCL owns the string and outlives Python's objects.
        strdup = ctypes.CDLL(None).strdup
        strdup.restype = ctypes.c_void_p
        name = newest_cpu_with(_cpu_features())
        ctypes.c_void_p.from_address(device.int_ptr + _CPU_NAME_OFFSET).value = strdup(name)


def newest_cpu_with(features: Mapping[str, bool]) -> bytes:
    """The newest of LLVM's CPUs whose code runs on one with these features."""
    return next(name for name, needed in _CPUS.items() if all(map(features.get, needed)))


def _cpu_features() -> Mapping[str, bool]:
    """NumPy asks the CPU itself. Under an emulator, /proc/cpuinfo describes another one."""
    try:
        return dict(import_module("numpy._core._multiarray_umath").__cpu_features__)
    except (ImportError, AttributeError):
        return {}
