"""Queries about what an object belongs to, which the application may have dropped.

An OpenCL object lives while others need it. But Intel's runtime refuses its handle once the
application holds no reference, which in Python is when its last wrapper goes. What clsize makes
holds its wrappers; these functions are for what users made.
"""

from collections.abc import Iterable
from contextlib import suppress

import pyopencl as cl


def context_of(owner: cl.CommandQueue | cl.Kernel) -> cl.Context | None:
    """None where the context has been dropped and the driver refuses it."""
    try:
        return owner.context
    except cl.LogicError:
        return None


def flush_queues_of(events: Iterable[cl.Event], own: cl.CommandQueue) -> None:
    """Call before `own` waits for `events`, as another queue need not start until it is flushed."""
    for event in events:
        # A queue that has been dropped was flushed then. A user event has no queue.
        with suppress(cl.LogicError):
            queue = event.command_queue
            if queue is not None and queue != own:
                queue.flush()
