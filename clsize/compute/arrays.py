"""The device arrays that built-in operations return, and the events that they leave on arrays."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.targets import Target
from clsize.device.events import is_over
from clsize.device.private import unchecked_array
from clsize.model import Shape

_lock = threading.Lock()


def new_array(
    queue: cl.CommandQueue,
    target: Target,
    shape: Shape,
    dtype: np.dtype[Any],
    strides: Shape,
    size: int,
    nbytes: int,
) -> Array:
    """A device array with any contents. Its first writer must wait for its events."""
    events: list[cl.Event]
    if not size:
        buffer, events = None, []
    elif target.in_order:
        buffer, events = target.pool.take(nbytes)
    else:
        # PyOpenCL records no event for a read, so only a queue's order can protect a pooled
        # result that is dropped while a kernel still reads it.
        buffer, events = cl.Buffer(target.context, cl.mem_flags.READ_WRITE, nbytes), []
    return unchecked_array(target.context, queue, buffer, 0, shape, strides, dtype, size, events)


def record_use(
    event_lists: Sequence[list[cl.Event]], awaited: Sequence[cl.Event], event: cl.Event
) -> None:
    """Put `event` in each array's list of events, in place of those that it waited for.

    Array.add_event would keep the lists short by waiting on the host.
    """
    with _lock:
        for events in event_lists:
            if not events or events[-1] is not event:
                events.append(event)  # first, so that other threads never see it without either
                for old in events[:-1]:
                    # Dropping the event of a copy from or to the host waits for that copy.
                    if old in awaited and (type(old) is not cl.NannyEvent or is_over(old)):
                        try:  # noqa: SIM105 (suppress costs a microsecond)
                            events.remove(old)
                        except ValueError:  # Array.finish, on another thread
                            pass
