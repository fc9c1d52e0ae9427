"""PyOpenCL's own entry points, below the hook, and the errors that its users catch."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files

import pyopencl as cl

from clsize.model import LaunchError

enqueue: Callable[..., cl.Event] = cl._cl.enqueue_nd_range_kernel
"""What the hook displaced. Look it up here at each call."""


class IllegalLaunchError(LaunchError, cl.LogicError):
    """A launch that the driver would refuse, caught by `except pyopencl.LogicError` as well."""

    code = cl.status_code.INVALID_WORK_GROUP_SIZE
    routine = "clEnqueueNDRangeKernel"


@contextmanager
def launch_errors(kernel: cl.Kernel) -> Iterator[None]:
    try:
        yield
    except LaunchError as error:
        raise IllegalLaunchError(f"kernel {kernel.function_name!r}: {error}") from None


def shipped_source(name: str) -> bytes:
    return files("clsize.kernels").joinpath(name).read_bytes()


def build_quietly(
    context: cl.Context, device: cl.Device, source: bytes, options: str, name: str
) -> cl.Kernel:
    """One kernel, built with exactly these options, past PyOpenCL's cache and its warnings."""
    program = cl._cl._Program(context, source)
    program._build(options=options.encode(), devices=[device])
    return cl.Kernel(program, name)
