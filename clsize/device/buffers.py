"""Where a buffer or an image lies, and so whether two of them overlap."""

import struct
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
import pyopencl as cl

Span = tuple[int, int]
"""A first byte and the one past the last."""

SVM_POINTERS: tuple[Any, ...] = (cl.SVMPointer,) if hasattr(cl, "SVMPointer") else ()
"""PyOpenCL has no such class where it is built for OpenCL 1.2, as on macOS."""

_DROPPED_PARENTS = 1
"""Stands for all of them, so that their sub-buffers are seen to overlap wherever they might."""


class Handle(bytes):
    """What the driver is given for a memory argument. Unlike the object, it keeps nothing alive.

    It equals only itself, as a later object may get the same address.
    """

    __eq__, __ne__, __hash__ = object.__eq__, object.__ne__, object.__hash__

    span: Span = (0, 0)
    """In one address space for all memory: the host's, and above it a part for each allocation."""
    is_buffer = False

    @property
    def address(self) -> int:
        address: int = struct.unpack("P", self)[0]
        return address


class SamplerHandle(Handle):
    """It stands for no memory."""


NULL = Handle(struct.pack("P", 0))
KNOWN_HANDLE = attrgetter("_clsize.handle")
"""What `handle_of` has already returned for an object; else it raises AttributeError."""


class BufferState:
    """What clsize keeps on a buffer or an image, as its attribute `_clsize`."""

    __slots__ = ("address", "handle", "location", "root")
    location: tuple[int, int]
    """The handle of the allocation that it lies in, and its first byte there."""
    handle: Handle
    """Unset until it has been a kernel's argument."""
    address: int
    """In the host's memory. Unset until the host route has used it."""
    root: Any
    """Held for a sub-buffer, so that its siblings can be traced to it too."""


def location_of(data: Any) -> tuple[int, int]:
    """The allocation that a buffer, sub-buffer or SVM pointer lies in, and where it starts."""
    return (0, data.svm_ptr) if isinstance(data, SVM_POINTERS) else state_of(data).location


def handle_of(memory: Any) -> Handle:
    """Worked out once for each Python object."""
    state = state_of(memory)
    if not hasattr(state, "handle"):
        handle, (root, start) = Handle(struct.pack("P", memory.int_ptr)), state.location
        handle.is_buffer = not is_image(memory)
        start += root << 64
        # Sub-buffers inherit this flag.
        if memory.get_info(cl.mem_info.FLAGS) & cl.mem_flags.USE_HOST_PTR:
            start = root_of(memory).get_host_array((1,), np.uint8).ctypes.data + state.location[1]
        handle.span = start, start + max(memory.get_info(cl.mem_info.SIZE), 1)
        state.handle = handle
    return state.handle


def state_of(memory: Any) -> BufferState:
    state: BufferState | None = getattr(memory, "_clsize", None)
    if state is None:
        state = BufferState()
        try:
            root = root_of(memory)
            state.location = root.int_ptr, 0 if root is memory else span_in_root(memory)[0]
            state.root = None if root is memory else root
        except cl.LogicError:  # Intel refuses a parent that the user has dropped.
            state.location = _DROPPED_PARENTS, memory.get_info(cl.mem_info.OFFSET)
        getattr(memory, "__dict__", {})["_clsize"] = state
    return state


def are_apart(spans: Sequence[Span], written: Collection[int]) -> bool:
    """Whether none of those at the positions in `written` overlaps another."""
    return not any(
        start < spans[one][1] and spans[one][0] < end
        for one in written
        for other, (start, end) in enumerate(spans)
        if other != one
    )


def overlapping(spans: Mapping[int, Span]) -> list[tuple[Span, list[int]]]:
    """The keys in groups whose spans overlap, each with the span that covers it."""
    groups: list[tuple[Span, list[int]]] = []
    for key, (start, end) in sorted(spans.items(), key=itemgetter(1)):
        if groups and start < groups[-1][0][1]:
            (start, last), keys = groups.pop()
            groups.append(((start, max(end, last)), [*keys, key]))
        else:
            groups.append(((start, end), [key]))
    return groups


def is_image(memory: Any) -> bool:
    return bool(memory.get_info(cl.mem_info.TYPE) != cl.mem_object_type.BUFFER)


def parent_of(memory: Any) -> Any:
    return memory.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)


def root_of(memory: Any) -> Any:
    parent = parent_of(memory)
    return memory if parent is None else root_of(parent)


def span_in_root(memory: Any) -> Span:
    parent = parent_of(memory)
    if parent is not None and is_image(memory):
        return span_in_root(parent)
    start = 0 if parent is None else memory.get_info(cl.mem_info.OFFSET)
    return start, start + max(memory.get_info(cl.mem_info.SIZE), 1)
