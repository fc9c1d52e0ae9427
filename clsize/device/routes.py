"""A plan made ready to launch: its parts go to the driver, and one event comes back."""

import logging
from math import prod
from typing import Any

import pyopencl as cl

from clsize.device import driver, events
from clsize.model import Plan, Shape
from clsize.planning.shapes import largest_divisor

WaitList = list[cl.Event] | None
Substitutes = dict[Shape, Shape | None]
"""For one kernel: each legal local size that its driver refused, and one that it then took."""

_REFUSALS = (
    cl.status_code.INVALID_WORK_GROUP_SIZE,
    cl.status_code.INVALID_WORK_ITEM_SIZE,
    cl.status_code.OUT_OF_RESOURCES,
)
_OUT_OF_ORDER = int(cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
_PROFILING = int(cl.command_queue_properties.PROFILING_ENABLE)

logger = logging.getLogger("clsize")


class Route:
    """`substitutes` is None for a kernel that can run at no other size."""

    __slots__ = ("_parts", "_substitutes", "only_part", "plan")

    def __init__(self, plan: Plan, offset: Shape, substitutes: Substitutes | None) -> None:
        self.plan = plan
        self._substitutes = substitutes
        self._parts: list[tuple[Shape, Shape | None, Shape | None]] = []
        for launch in plan.launches:
            global_size, local_size, start = launch.moved_by(offset)
            local_size = substituted(local_size, substitutes)
            self._parts.append((global_size, local_size, start if any(start) else None))
        self.only_part = self._parts[0] if len(self._parts) == 1 else None
        """When set, `enqueue` would only pass these to the driver, and `retry` on an error."""

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        parts = self._parts
        try:
            first = driver.enqueue(queue, kernel, *parts[0], wait_for)
        except cl.Error as error:
            first = self.retry(0, error, queue, kernel, wait_for)
        if len(parts) == 1:
            return first

        launched, properties = [first], queue.properties
        for index in range(1, len(parts)):
            if properties & _OUT_OF_ORDER:
                wait_for = launched[-1:]
            try:
                last = driver.enqueue(queue, kernel, *parts[index], wait_for)
            except cl.Error as error:
                last = self.retry(index, error, queue, kernel, wait_for)
            launched.append(last)
        if properties & _PROFILING:
            events.span(launched)
        return last

    def retry(
        self,
        index: int,
        error: cl.Error,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        wait_for: WaitList,
    ) -> cl.Event:
        """Run only the refused part, in smaller groups. A refused call has run nothing."""
        global_size, refused, offset = self._parts[index]
        size = refused
        while refused and size and self._substitutes is not None and error.code in _REFUSALS:
            size = _smaller(size)
            try:
                event = driver.enqueue(queue, kernel, global_size, size, offset, wait_for)
            except cl.Error as again:
                error = again
                continue
            logger.info("%s: the driver refused %s; using %s", kernel.function_name, refused, size)
            self._substitutes[refused] = size
            self._parts[index] = (global_size, size, offset)
            self.only_part = self.only_part and self._parts[0]
            return event
        raise error


class GivenRoute(Route):
    """The caller's own values, passed on unchecked."""

    __slots__ = ("_flags", "_sizes")

    def __init__(
        self, extents: Any, size: Any, offset: Any, g_times_l: bool = False, empty: bool = False
    ) -> None:
        self._sizes, self._flags = (extents, size, offset), (g_times_l, empty)

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        return driver.enqueue(queue, kernel, *self._sizes, wait_for, *self._flags)


def substituted(size: Shape | None, substitutes: Substitutes | None) -> Shape | None:
    while size and substitutes and size in substitutes:
        size = substitutes[size]
    return size


def _smaller(size: Shape) -> Shape | None:
    """A size that divides `size`, and so its range; after groups of one, the driver's choice."""
    if prod(size) == 1:
        return None
    axis = size.index(max(size))
    return (*size[:axis], largest_divisor(size[axis], size[axis] - 1), *size[axis + 1 :])
