"""Lets the host work in a queue's own buffers, on a device that shares the host's memory.

Mapping a buffer costs as much as a hundred small NumPy calls. But on such a device a map only
waits, and gives the same address each time. So a buffer is mapped once for its address, and each
later use waits for the memory's own event.
"""

import ctypes
import sys
from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from clsize.compute.memory import Memory
from clsize.compute.targets import target_of
from clsize.device.buffers import state_of
from clsize.device.queues import check_not_forked
from clsize.graph.layouts import Layout


class _Bytes(ctypes.c_char * (sys.maxsize // 2)):  # type: ignore[misc]
    """The bytes from an address on, as the base of NumPy arrays. It keeps them from their pool."""

    __slots__ = ("memory",)


def address_of(queue: cl.CommandQueue, memory: Memory) -> int:
    """It does not wait."""
    buffer = memory.buffer
    state = state_of(buffer)
    if not hasattr(state, "address"):
        check_not_forked()
        how, byte = cl.map_flags.READ, np.dtype(np.uint8)
        span: Any = cl.enqueue_map_buffer(queue, buffer, how, 0, (1,), byte, is_blocking=False)[0]
        state.address = span.ctypes.data
        span.base.release(queue)
    return state.address


def elements(queue: cl.CommandQueue, memory: Memory, layout: Layout, offset: int) -> NDArray[Any]:
    """A NumPy array on the memory itself. Read or write it only after `catch_up`."""
    if not layout.size:
        return np.empty(layout.shape, layout.dtype)
    base = _Bytes.from_address(address_of(queue, memory))
    base.memory = memory
    return np.ndarray(layout.shape, layout.dtype, base, offset, layout.strides)


def catch_up(queue: cl.CommandQueue, memory: Memory) -> bool:
    """Wait for the commands that use the memory, and say whether the host may now use it.

    It may not if others' commands can reach the memory too, or if the queue seems to be held.
    """
    target, event = target_of(queue), memory.event
    if memory.home is not target.home:
        return False
    if event is not memory.seen and event is not None:
        check_not_forked()
        if not target.backlog.wait_unless_held(event):
            return False
    return memory.mark_seen(event)
