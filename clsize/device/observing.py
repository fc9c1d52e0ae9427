"""The one callback through which the report, emulation and shuffling see launches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pyopencl as cl

from clsize.device import driver
from clsize.device.routes import GivenRoute, Route
from clsize.model import Launch


@dataclass(slots=True)
class Submission:
    """One launch on its way to the driver. An observer may replace its route."""

    queue: Any
    kernel: Any
    extents: Any
    """This and the next are as the caller gave them, unchecked."""
    local_size: Any
    route: Route
    wait_for: Any
    operation: str | None = None
    """For a built-in kernel, the function that the user called, such as "ops.sum"."""
    offset: Any = None
    """This and the next are set only if clsize was asked to choose the local size."""
    choices: Any = None


observer: Callable[[Submission], cl.Event] | None = None
"""When set, it gets each launch and must enqueue it."""


def enqueue_built_in(
    queue: cl.CommandQueue, kernel: cl.Kernel, launch: Launch, wait_for: Any, operation: str
) -> cl.Event:
    """Launch one of clsize's own kernels, which need no hook and start at offset 0."""
    extents, size, offset = launch
    if observer is None:
        return driver.enqueue(queue, kernel, extents, size, None, wait_for)
    route = GivenRoute(extents, size, offset)
    return observer(Submission(queue, kernel, extents, size, route, wait_for, operation))
