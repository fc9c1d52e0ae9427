"""PyOpenCL's own entry points, below the hook, and the errors that its users catch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from itertools import zip_longest
from typing import Any

import pyopencl as cl

from clsize.device import private
from clsize.device.handles import context_of
from clsize.model import ArgumentTypeError, LaunchError, Shape

OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
PROFILING = cl.command_queue_properties.PROFILING_ENABLE

enqueue: Callable[..., cl.Event] = private.bindings.enqueue_nd_range_kernel
"""What the hook displaced. Look it up here at each call."""


class IllegalLaunchError(LaunchError, cl.LogicError):
    """A launch that the driver would refuse, caught by `except pyopencl.LogicError` as well."""

    routine = "clEnqueueNDRangeKernel"
    code = cl.status_code.INVALID_WORK_GROUP_SIZE

    def __init__(self, message: str, code: Any = code) -> None:
        super().__init__(message)
        self.code = code


@contextmanager
def launch_errors(kernel: cl.Kernel, code: Any = IllegalLaunchError.code) -> Iterator[None]:
    try:
        yield
    except LaunchError as error:
        raise IllegalLaunchError(f"kernel {kernel.function_name!r}: {error}", code) from None


def check_type(value: object, expected: type) -> None:
    """`expected` is one of PyOpenCL's classes."""
    if not isinstance(value, expected):
        raise ArgumentTypeError(
            f"expected a pyopencl.{expected.__name__}, not {type(value).__name__}"
        )


def check_launchable(queue: cl.CommandQueue, kernel: cl.Kernel) -> None:
    check_type(queue, cl.CommandQueue)
    check_type(kernel, cl.Kernel)
    if context_of(queue) != context_of(kernel):
        message = f"{kernel.function_name!r} belongs to another context"
        raise IllegalLaunchError(message, cl.status_code.INVALID_CONTEXT)


def in_work_items(group_counts: Shape, local_size: Shape) -> tuple[Shape, Shape]:
    """The range and the local size that PyOpenCL makes of a launch with `g_times_l`."""
    pairs = list(zip_longest(group_counts, local_size, fillvalue=1))
    return tuple(count * size for count, size in pairs), tuple(size for _, size in pairs)


@cache
def shipped_source(name: str) -> bytes:
    return files("clsize.kernels").joinpath(name).read_bytes()


def build_program(
    context: cl.Context, device: cl.Device, source: bytes, options: str
) -> cl.Program:
    """With exactly these options, past PyOpenCL's cache and its warnings."""
    program: cl.Program = private.bare_program(context, source)
    private.build_bare(program, device, options)
    return program


def build_quietly(
    context: cl.Context, device: cl.Device, source: bytes, options: str, name: str
) -> cl.Kernel:
    return cl.Kernel(build_program(context, device, source, options), name)
