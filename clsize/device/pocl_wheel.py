"""Lets the pocl-binary-distribution 3.0 wheel build kernels on CPUs newer than its LLVM.

LLVM 14 calls a CPU that it does not know, such as Zen 5, "generic", and then refuses that name as
a target (pocl issue 1049). Others it takes for older ones with narrower vectors, while PoCL links
built-in functions for the real ones; a kernel with wide vectors then aborts the process. No option
or variable overrides the name, so it is replaced in the device structure of this one frozen build.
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
# Names that are too old for a CPU with this feature: Zen 4's, and Intel's from Raptor Lake on.
_MISTAKEN = {b"znver3": "AVX512F", b"goldmont": "AVX2"}


def is_affected(device: cl.Device) -> bool:
    """Whether nothing builds on the device without `repair`."""
    return device.version.endswith("-generic") and _is_the_wheel(device)


def repair(device: cl.Device, *, wide_vectors: bool = False) -> None:
    """Call before a build. It does nothing on any other device, or a second time.

    A name that is only too old stays unless `wide_vectors` is set, as users' kernels build under
    it, and could round differently under another.
    """
    if not (_is_the_wheel(device) if wide_vectors else is_affected(device)):
        return
    if ctypes.c_char_p.from_address(device.int_ptr + _TRIPLE_OFFSET).value != _TRIPLE:
        return
    features, address = _cpu_features(), device.int_ptr + _CPU_NAME_OFFSET
    if is_wrong(ctypes.c_char_p.from_address(address).value or b"", features):
        # From the C heap, as PoCL owns the string and outlives Python's objects.
        strdup = ctypes.CDLL(None).strdup
        strdup.restype = ctypes.c_void_p
        ctypes.c_void_p.from_address(address).value = strdup(newest_cpu_with(features))


def is_wrong(name: bytes, features: Mapping[str, bool]) -> bool:
    """Whether LLVM's name for a CPU with these features must be replaced."""
    return name == b"generic" or features.get(_MISTAKEN.get(name, ""), False)


def newest_cpu_with(features: Mapping[str, bool]) -> bytes:
    """The newest of LLVM's CPUs whose code runs on one with these features."""
    return next(name for name, needed in _CPUS.items() if all(map(features.get, needed)))


def _is_the_wheel(device: cl.Device) -> bool:
    return (
        device.driver_version == "3.0-rc2"
        and "LLVM 14.0.6" in device.platform.version
        and _TRIPLE.decode() in device.version
    )


def _cpu_features() -> Mapping[str, bool]:
    """NumPy asks the CPU itself. Under an emulator, /proc/cpuinfo describes another one."""
    try:
        return dict(import_module("numpy._core._multiarray_umath").__cpu_features__)
    except (ImportError, AttributeError):
        return {}
