"""DLPack, through the host. A CPU device shares its memory, and any other device copies.

No consumer can take an OpenCL buffer without its context. So every array tells DLPack that it is
on the host, which is where its capsule will be, and a capsule of a copy is flagged as one.
"""

from enum import IntEnum
from typing import Any

import numpy as np
import pyopencl as cl

from clsize.array.conversion import convert, download
from clsize.array.devices import Device, chosen_type, queue_for
from clsize.compute import transfers
from clsize.graph.values import Access, V, Value
from clsize.model import ArgumentError, Error

# DLPack 1.0 added the flags for a copy and for read-only memory, and requests for a device.
_HAS_DLPACK_1 = np.lib.NumpyVersion(np.__version__) >= "2.1.0"


class DeviceType(IntEnum):
    CPU = 1


class SharingError(Error, BufferError):
    """Memory cannot be handed over in the way that was asked."""


HOST = (DeviceType.CPU, 0)


def export(x: Value, stream: Any, max_version: Any, dl_device: Any, copy: bool | None) -> Any:
    if stream is not None:
        raise ArgumentError("an array is exported to the host, which has no streams")
    if dl_device is not None and tuple(dl_device) != HOST:
        raise SharingError(f"an array is exported to the host only, not to the device {dl_device}")
    has_flags = _HAS_DLPACK_1 and max_version is not None and max_version[0] >= 1
    is_writable = x._access is Access.WRITABLE
    x._memory.settle("an array goes to another library")
    can_map = transfers.shares_host_memory(x._queue) and isinstance(x._memory.buffer, cl.Buffer)
    if copy is False and x.size and not can_map:
        raise SharingError("this device's memory reaches the host only by a copy")
    if copy is False and not (is_writable or has_flags):
        raise SharingError(
            "a read-only array is shared only by DLPack 1.0, with NumPy 2.1 or later"
        )
    if copy is None:
        # PyTorch ends the process when it is given a negative stride, and ignores the flags.
        runs_forward = all(s >= 0 or n < 2 for n, s in zip(x.shape, x.strides, strict=True))
        copy = not (can_map and runs_forward and is_writable)
    values = transfers.mapped_to_host(x) if can_map and x.size else download(x)
    if not has_flags:
        return (values.copy("K") if copy and can_map else values).__dlpack__()
    if not (is_writable or copy):
        values.flags.writeable = False
    return values.__dlpack__(max_version=max_version, copy=copy)


def take_over(kind: type[V], x: Any, device: Device, copy: bool | None) -> V:
    if isinstance(x, kind):
        queue = x._queue if device is None else queue_for(device)
        if copy is False and queue.context != x._queue.context:
            raise SharingError("an array reaches another context only by a copy")
        return convert(kind, x, None, queue, copy)
    values, queue = _on_host(x, copy), queue_for(device)
    chosen_type(values.dtype, None, queue)
    is_writable = values.flags.writeable
    if copy is False or (copy is None and is_writable):
        shared = transfers.borrow(kind, queue, values, is_written=is_writable)
        if shared is not None:
            shared._access = Access.WRITABLE if is_writable else Access.READ_ONLY
            return shared
    if copy is False:
        raise SharingError("this memory reaches the device only by a copy")
    return convert(kind, values, None, queue)


def _on_host(x: Any, copy: bool | None) -> Any:
    if type(x) is np.ndarray:  # before NumPy 2.2.5, DLPack would make it read-only
        return x
    if x.__dlpack_device__()[0] == DeviceType.CPU:
        return np.from_dlpack(x)
    if not _HAS_DLPACK_1:
        raise SharingError("an array of another device is fetched only with NumPy 2.1 or later")
    return np.from_dlpack(x, device="cpu", copy=False if copy is False else None)
