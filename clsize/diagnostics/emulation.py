"""Makes the real device report another device's limits."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import pyopencl as cl
import pyopencl.cache

from clsize.device import store_keys
from clsize.device.patches import Patches
from clsize.diagnostics.profiles import DeviceProfile
from clsize.tuning.entries import Program

_OF_KERNEL = cl.kernel_work_group_info

Answers = dict[int, Callable[[Any], Any]]
"""For each query that is emulated, a function from the real answer to the one given."""


@contextmanager
def emulating(profile: DeviceProfile) -> Iterator[None]:
    patches = Patches()
    _patch_queries(patches, profile)
    _separate_caches(patches, profile)
    try:
        yield
    finally:
        patches.undo()


def _patch_queries(patches: Patches, profile: DeviceProfile) -> None:
    # A limit above the real device's would invite launches that cannot run here.
    group, multiple = profile.max_work_group_size, profile.preferred_multiple
    of_device: dict[str, Callable[[Any], Any]] = {
        "max_work_group_size": lambda real: min(real, group),
        "max_work_item_sizes": lambda real: list(map(min, real, profile.max_work_item_sizes)),
        "local_mem_size": lambda real: min(real, profile.local_mem_size or real),
        "max_compute_units": lambda real: profile.compute_units or real,
        "preferred_work_group_size_multiple": lambda real: multiple or real,
    }
    by_number: Answers = {}
    for name, answer in of_device.items():
        if hasattr(cl.Device, name):
            patches.wrap(cl.Device, name, functools.partial(_answering_property, answer))
            by_number[getattr(cl.device_info, name.upper())] = answer
    of_kernel: Answers = {
        _OF_KERNEL.WORK_GROUP_SIZE: of_device["max_work_group_size"],
        _OF_KERNEL.PREFERRED_WORK_GROUP_SIZE_MULTIPLE: lambda real: multiple or real,
    }
    patches.wrap(cl.Device, "get_info", functools.partial(_answering_method, by_number))
    patches.wrap(cl.Kernel, "get_work_group_info", functools.partial(_answering_method, of_kernel))


def _separate_caches(patches: Patches, profile: DeviceProfile) -> None:
    """What is kept on disk for the real device and for the emulated one must not mix."""

    def marking(real_key: Callable[..., Program]) -> Callable[..., Program]:
        def program_key(*args: Any, **kwargs: Any) -> Program:
            key = real_key(*args, **kwargs)
            return key._replace(device=f"{key.device}, as {profile}")

        return program_key

    patches.wrap(store_keys, "program_key", marking)
    # PyOpenCL keeps generated scans, group size and all, under this key.
    patches.wrap(
        pyopencl.cache,
        "get_device_cache_id",
        lambda real: lambda device: (*real(device), repr(profile)),
    )


def _answering_property(answer: Callable[[Any], Any], real: property) -> property:
    return property(lambda device: answer(real.__get__(device)))


def _answering_method(answers: Answers, ask: Callable[..., Any]) -> Callable[..., Any]:
    def answering(self: object, param: int, *args: Any, **kwargs: Any) -> Any:
        real = ask(self, param, *args, **kwargs)
        return answers[param](real) if param in answers else real

    return answering
