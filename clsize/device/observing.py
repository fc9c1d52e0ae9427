"""The one callback through which the report, emulation and shuffling see launches."""

from collections.abc import Callable
from typing import Any

import pyopencl as cl

from clsize.device import driver
from clsize.device.routes import GivenRoute, Route
from clsize.model import Launch


class Submission:
    """One launch on its way to the driver. An observer may replace its route."""

    __slots__ = ("extents", "how", "kernel", "operation", "queue", "route", "wait_for")

    def __init__(
        self,
        queue: Any,
        kernel: Any,
        extents: Any,
        how: Any,
        route: Route,
        wait_for: Any,
        operation: str | None = None,
    ) -> None:
        self.queue, self.kernel, self.route, self.wait_for = queue, kernel, route, wait_for
        self.extents = extents
        """The range as the caller gave it, unchecked."""
        self.how = how
        """The caller's local size, or else what it asked of the planner, if anything."""
        self.operation = operation
        """For a built-in kernel, the function that the user called, such as "ops.sum"."""


observer: Callable[[Submission], cl.Event] | None = None
"""When set, it gets each launch and must enqueue it."""


def enqueue_built_in(
    queue: cl.CommandQueue, kernel: cl.Kernel, launch: Launch, wait_for: Any, operation: str
) -> cl.Event:
    """Launch one of clsize's own kernels, which need no hook."""
    extents, size, offset = launch
    if observer is None:
        return driver.enqueue(queue, kernel, extents, size, offset, wait_for)
    route = GivenRoute(extents, size, offset)
    return observer(Submission(queue, kernel, extents, size, route, wait_for, operation))
