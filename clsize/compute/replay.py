"""A short cut for calls on device arrays that repeat.

A small call costs more on the host than on the device, and most of that is checks and planning
that depend only on the arrays' layouts. So a call that came to one launch is remembered by those
layouts, and the next one like it only changes the buffers.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.arrays import new_array, record_use
from clsize.compute.operands import home_of
from clsize.compute.programs import Kernel
from clsize.device.queues import check_not_forked
from clsize.model import Launch

Key = tuple[Any, ...]

_NUMBERS = (float, int, complex, np.number, np.bool_)


class Launched(NamedTuple):
    """A launch as the long way made it."""

    kernel: Kernel
    launch: Launch
    args: Sequence[Any]
    temporaries: Sequence[tuple[Any, int]] = ()
    """Buffers among the arguments whose contents do not matter, and their bytes."""
    alarms: tuple[int, list[cl.Buffer]] | None = None
    """The number of an argument that the kernel sets on failure, and buffers for it that hold 0."""


class _Listener(threading.local):
    heard: list[Launched | None] | None = None
    """While this is a list, operations take the long way and add their launches to it, or None
    for work that cannot be replayed. So a function that only calls them can be replayed too."""


listener = _Listener()


def is_buffer(arg: Any) -> bool:
    return isinstance(arg, (cl.MemoryObject, cl.SVMPointer))


def describe_call(key: Key, values: Sequence[Any], out: Any, queue: Any) -> tuple[Key | None, Any]:
    """`key` with all that a plan can learn from the operands, and the queue of the call.

    The key is None unless the operands are device arrays and numbers.
    """
    for each in values:
        if type(each) is Array:
            if queue is None:
                queue = each.queue
            if each.queue is not queue or queue is None:
                key += (each.context,)
            key += each.shape, each.strides, each.dtype, each.offset
        elif isinstance(each, _NUMBERS):
            key += (type(each),)
        else:
            return None, queue
    if out is None:
        return key, queue
    if type(out) is not Array or not out.size:
        return None, queue
    if queue is None:
        queue = out.queue
    key += out.shape, out.strides, out.dtype, out.offset, out.queue is queue or out.context
    home, start = home_of(out.base_data)
    for each in values:
        if type(each) is Array and each.size:  # where it lies, if in the allocation of `out`
            own_home, own_start = home_of(each.base_data)
            key += (own_start - start if own_home == home else None,)
    return key, queue


@dataclass(frozen=True, slots=True)
class Replay:
    """One launch without its buffers. Make it with `record`."""

    kernel: Kernel
    launch: Launch
    args: tuple[Any, ...]
    slots: tuple[tuple[int, int, Any], ...]
    """An argument's number, its operand's place, and the NumPy type if it goes by value."""
    results: tuple[tuple[Any, ...], ...]
    temporaries: tuple[tuple[int, int], ...]

    @staticmethod
    def record(
        launched: Launched, places: Iterable[tuple[int, int]], results: Iterable[Array]
    ) -> Replay:
        """Keep a launch that has been made, and none of its memory.

        `places` pairs an argument's number with its place among the operands and the new `results`.
        """
        kernel, launch, args, temporaries, _ = launched
        sizes = {id(buffer): nbytes for buffer, nbytes in temporaries if is_buffer(buffer)}
        return Replay(
            kernel,
            launch,
            tuple(None if is_buffer(arg) else arg for arg in args),
            tuple(
                (slot, place, type(args[slot]) if isinstance(args[slot], np.generic) else None)
                for slot, place in places
            ),
            tuple((x.shape, x.dtype, x.strides, x.size, x.nbytes) for x in results),
            tuple((slot, sizes[id(arg)]) for slot, arg in enumerate(args) if id(arg) in sizes),
        )

    def run(self, queue: Any, operands: list[Any], buffers: Key = ()) -> cl.Event | None:
        """Launch again, and append the new results to `operands`.

        `buffers` alternates the numbers of any other arguments and their buffers. None is returned
        when nothing was launched: the long way will name the cause, or make room.
        """
        check_not_forked()
        numbers: Key = ()
        histories = []
        waits: list[cl.Event] = []
        try:
            for form in self.results:
                operands.append(new_array(queue, queue._clsize_target, *form))
            for slot, place, number_type in self.slots:
                each = operands[place]
                if number_type:
                    numbers += slot, number_type(each)
                else:
                    buffers += slot, each.base_data
                    histories.append(each.events)
                    waits += each.events
            for slot, nbytes in self.temporaries:
                buffer, events = queue._clsize_target.pool.take(nbytes)
                buffers += slot, buffer
                histories.append(events)
                waits += events
            event = self.kernel.enqueue_again(
                queue, self.launch, self.args, buffers, numbers, waits
            )
        except (OverflowError, ValueError, cl.MemoryError):
            return None
        record_use(histories, waits, event)
        queue.flush()  # or another queue that waits for the event may hang
        return event
