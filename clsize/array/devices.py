"""The standard's devices, which here are queues, and its inspection API."""

from typing import Any

import numpy as np
import pyopencl as cl

from clsize.compute.targets import target_of
from clsize.device.devices import candidate_devices, known_fault
from clsize.device.queues import default_queue, shared_queue
from clsize.graph.values import Value
from clsize.model import ArgumentError, NoKernelError
from clsize.ops.dtypes import DType, supported

Device = cl.CommandQueue | cl.Device | None

MOST_AXES = 64

_TYPE_NAMES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128"
)
_NARROWER = {"d": np.dtype(np.float32), "D": np.dtype(np.complex64)}


def queue_for(device: Device) -> cl.CommandQueue:
    if isinstance(device, cl.CommandQueue):
        return device
    if device is None:
        return default_queue()
    if isinstance(device, cl.Device):
        return shared_queue(device)
    raise ArgumentError(f"device must be a pyopencl.CommandQueue or Device, not {device!r}")


def narrowed(dtype: Any, queue: cl.CommandQueue) -> DType:
    """A type that nobody asked for by name: in single precision, if the device has no other."""
    wide: DType = np.dtype(dtype)
    return wide if target_of(queue).device.has_float64 else _NARROWER.get(wide.char, wide)


def averaged_type(x: Value, dtype: Any) -> Any:
    """The `dtype` for the mean, variance or deviation of `x`."""
    return narrowed(float, x._queue) if dtype is None and x.dtype.kind in "biu" else dtype


def chosen_type(dtype: Any, default: Any, queue: cl.CommandQueue) -> DType:
    """The type that a `dtype` argument asks for, checked against the device."""
    if dtype is None or dtype is float or dtype is complex:
        dtype = narrowed(default if dtype is None else dtype, queue)
    checked = supported(dtype)
    if not np.dtype(dtype).isnative:
        raise NoKernelError(f"a device holds numbers in its own byte order, not as {dtype}")
    target_of(queue).check_dtype(checked)
    return checked


class Info:
    """What `__array_namespace_info__` returns."""

    def capabilities(self) -> dict[str, Any]:
        """The optional parts of the standard that are present."""
        return {
            "boolean indexing": True,
            "data-dependent shapes": True,
            "max dimensions": MOST_AXES,
        }

    def default_device(self) -> cl.CommandQueue:
        """The queue that the process shares."""
        return default_queue()

    def devices(self) -> list[cl.CommandQueue]:
        """One shared queue for each usable device."""
        return [shared_queue(each) for each in candidate_devices() if known_fault(each) is None]

    def default_dtypes(self, *, device: Device = None) -> dict[str, DType]:
        """The types of new arrays: double precision, unless the device lacks it."""
        queue, index = queue_for(device), np.dtype(np.int64)
        return {
            "real floating": narrowed(float, queue),
            "complex floating": narrowed(complex, queue),
            "integral": index,
            "indexing": index,
        }

    def dtypes(self, *, device: Device = None, kind: Any = None) -> dict[str, DType]:
        """The device's types by name; with `kind`, those for which `isdtype` holds."""
        queue = queue_for(device)
        return {
            name: np.dtype(name)
            for name in _TYPE_NAMES.split()
            if narrowed(name, queue) == name and (kind is None or np.isdtype(np.dtype(name), kind))
        }


def __array_namespace_info__() -> Info:
    """An object that reports the devices, their types and the optional capabilities."""
    return Info()
