"""DLPack, through the host. A CPU device shares its memory, and any other device copies."""

from enum import IntEnum
from typing import Any

import numpy as np
import pyopencl as cl

from clsize.array import transfers
from clsize.array.array_object import Array
from clsize.array.conversion import asarray
from clsize.array.devices import Device, chosen_type, queue_for
from clsize.compute.arrays import assemble
from clsize.model import ArgumentError, Error


class DeviceType(IntEnum):
    CPU = 1
    OPENCL = 4


class SharingError(Error, BufferError):
    """Memory cannot be handed over in the way that was asked."""


def device_of(x: Array) -> tuple[DeviceType, int]:
    return DeviceType.CPU if transfers.shares_host_memory(x.device) else DeviceType.OPENCL, 0


def export(x: Array, stream: Any, max_version: Any, dl_device: Any, copy: bool | None) -> Any:
    """No consumer can take an OpenCL buffer without its context, so a capsule is for the host."""
    if stream is not None:
        raise ArgumentError("an array is exported to the host, which has no streams")
    if dl_device is not None and tuple(dl_device) != (DeviceType.CPU, 0):
        raise SharingError(f"an array is exported to the host only, not to the device {dl_device}")
    # PyTorch ends the process when it is given a negative stride.
    runs_forward = all(s >= 0 or n < 2 for n, s in zip(x.shape, x._geometry.strides, strict=True))
    can_share = transfers.shares_host_memory(x.device) and isinstance(x._buffer, cl.Buffer)
    if copy is False and x.size and not can_share:
        raise SharingError("this device's memory reaches the host only by a copy")
    shares = can_share and x.size and (copy is False or (copy is None and runs_forward))
    values = transfers.mapped(x) if shares else transfers.download(x)
    return values.__dlpack__(**({"max_version": max_version} if max_version else {}))


def from_dlpack(x: Any, /, *, device: Device = None, copy: bool | None = None) -> Array:
    """An array of the elements of `x`, which has `__dlpack__`.

    On a CPU device it shares the memory of `x` if it can, unless `copy` is True. Operations on it
    are asynchronous, so read the array before `x` is next used directly.

    Raises:
        BufferError: A copy is needed and `copy` is False, or `x` cannot reach the host.
    """
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if x.__dlpack_device__()[0] == DeviceType.CPU:
        values = np.from_dlpack(x)
    else:
        values = np.from_dlpack(x, device="cpu", copy=copy)
    queue = queue_for(device)
    chosen_type(values.dtype, None, queue)
    if not copy and (parts := transfers.borrow(queue, values)):
        return assemble(Array, *parts)
    if copy is False:
        raise SharingError("this memory reaches the device only by a copy")
    return asarray(values, device=queue)
