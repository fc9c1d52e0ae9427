"""Complex Fourier transforms by the optional package pyvkfft."""

import threading
from functools import cache, lru_cache
from importlib import import_module
from typing import Any

import pyopencl as cl

from clsize.compute.foreign import as_pyopencl
from clsize.compute.targets import host_mode, target_of
from clsize.graph.values import Value
from clsize.model import NoKernelError, Shape

_CACHED_PLANS = 16  # each may hold a buffer as large as its array

_lock = threading.Lock()  # a plan's kernel arguments are shared state


def check_usable(queue: cl.CommandQueue) -> None:
    target = target_of(queue)
    if target.device.limits.device_type == "cpu" and host_mode() == "auto":
        raise NoKernelError("on a CPU, NumPy's Fourier transforms are the faster")
    if _plan_class() is None:
        raise NoKernelError("Fourier transforms on a device need pyvkfft: pip install clsize[fft]")
    if not target.in_order or queue.device != queue.context.devices[0]:
        raise NoKernelError("pyvkfft needs an in-order queue on its context's first device")


def transform(x: Value, axes: Shape, is_inverse: bool) -> None:
    """In place, on a new dense array whose `axes` are longer than 1. The inverse divides."""
    array, queue = as_pyopencl(x), x._queue
    with _lock:
        plan = _plan(queue, x.shape, x.dtype, axes)
        cl.enqueue_barrier(queue, wait_for=array.events)
        (plan.ifft if is_inverse else plan.fft)(array, queue=queue)
        array.add_event(cl.enqueue_marker(queue))
    queue.flush()


@cache
def _plan_class() -> Any:
    try:
        return import_module("pyvkfft.opencl").VkFFTApp
    except (ImportError, OSError):  # the latter if it was built without OpenCL
        return None


@lru_cache(_CACHED_PLANS)
def _plan(queue: cl.CommandQueue, shape: Shape, dtype: Any, axes: Shape) -> Any:
    try:
        # Tables of sines are more accurate than a GPU's own functions.
        return _plan_class()(shape, dtype, queue, axes=axes, useLUT=1)
    except RuntimeError as error:
        raise NoKernelError(f"pyvkfft cannot transform the shape {shape}: {error}") from None
