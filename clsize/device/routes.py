"""A route is a plan made ready to launch: its parts go to the driver, and one event comes back."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from math import prod
from typing import Any

import pyopencl as cl

from clsize.device import driver, events
from clsize.model import Error, Launch, Plan, Shape, as_shape
from clsize.planning.shapes import largest_divisor

WaitList = list[cl.Event] | None
Substitutes = dict[Shape, Shape | None]
"""For one kernel: each legal local size that its driver refused, and one that it then took."""

_REFUSALS = (
    cl.status_code.INVALID_WORK_GROUP_SIZE,
    cl.status_code.INVALID_WORK_ITEM_SIZE,
    cl.status_code.OUT_OF_RESOURCES,
)

logger = logging.getLogger("clsize")


class Route:
    """A subclass either launches, in `enqueue`, or picks a route for each launch, in `select`."""

    plan = Plan((), "")

    def select(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> "Route":
        """The route that launches this time. Call it once a launch, as it may count them."""
        return self

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        return self.select(queue, kernel).enqueue(queue, kernel, wait_for)

    def launches(self) -> tuple[Launch, ...]:
        """What `enqueue` gives the driver, if this route launches and is well formed."""
        return ()


class DirectRoute(Route):
    """`substitutes` is None for a kernel that can run at no other size."""

    def __init__(self, plan: Plan, offset: Shape, substitutes: Substitutes | None) -> None:
        self.plan = plan
        self._substitutes = substitutes
        self._parts: list[tuple[Shape, Shape | None, Shape | None]] = []
        for launch in plan.launches:
            extents, size, start = launch.moved_by(offset)
            size = _substituted(size, substitutes)
            self._parts.append((extents, size, start if any(start) else None))

    def launches(self) -> tuple[Launch, ...]:
        return tuple(Launch(e, size, at or (0,) * len(e)) for e, size, at in self._parts)

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        parts = self._parts
        extents, size, offset = parts[0]
        try:
            last = driver.enqueue(queue, kernel, extents, size, offset, wait_for)
        except cl.Error as error:
            last = self._retry(0, error, queue, kernel, wait_for)
        if len(parts) == 1:
            return last

        launched, properties = [last], queue.properties
        for index in range(1, len(parts)):
            if properties & driver.OUT_OF_ORDER:
                wait_for = [last]
            try:
                last = driver.enqueue(queue, kernel, *parts[index], wait_for)
            except cl.Error as error:
                last = self._retry(index, error, queue, kernel, wait_for)
            launched.append(last)
        if properties & driver.PROFILING:
            events.span(launched)
        return last

    def _retry(
        self,
        index: int,
        error: cl.Error,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        wait_for: WaitList,
    ) -> cl.Event:
        """Run only the refused part, in smaller groups. A refused call has run nothing."""
        extents, refused, offset = self._parts[index]
        size = refused
        while refused and size and self._substitutes is not None and error.code in _REFUSALS:
            size = _smaller(size)
            try:
                event = driver.enqueue(queue, kernel, extents, size, offset, wait_for)
            except cl.Error as again:
                error = again
                continue
            logger.info("%s: the driver refused %s; using %s", kernel.function_name, refused, size)
            self._substitutes[refused] = size
            self._parts[index] = (extents, size, offset)
            return event
        raise error


class GivenRoute(Route):
    """The caller's own values, passed on unchecked."""

    def __init__(
        self, extents: Any, size: Any, offset: Any, g_times_l: bool = False, empty: bool = False
    ) -> None:
        self.values: tuple[Any, ...] = extents, size, offset, g_times_l, empty

    def launches(self) -> tuple[Launch, ...]:
        # An iterator can be read only once, and the driver needs it too.
        self.values = tuple(tuple(v) if isinstance(v, Iterator) else v for v in self.values)
        extents, size, offset, g_times_l, _ = self.values
        try:
            extents = as_shape(extents, minimum=1)
            size = None if size is None else as_shape(size, minimum=1)
            offset = None if offset is None else as_shape(offset)
        except Error:
            return ()
        if size and g_times_l:
            extents, size = driver.in_work_items(extents, size)
        return (Launch(extents, size, offset or (0,) * len(extents)),)

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        extents, size, offset, g_times_l, empty = self.values
        return driver.enqueue(queue, kernel, extents, size, offset, wait_for, g_times_l, empty)


def as_launched(plan: Plan, substitutes: Substitutes) -> Plan:
    """`plan` with the sizes that the driver has refused replaced."""
    launches = tuple(
        launch._replace(local_size=_substituted(launch.local_size, substitutes))
        for launch in plan.launches
    )
    if launches == plan.launches:
        return plan
    return replace(plan, launches=launches, reason=f"{plan.reason}; the driver refused a size")


def _substituted(size: Shape | None, substitutes: Substitutes | None) -> Shape | None:
    while size and substitutes and size in substitutes:
        size = substitutes[size]
    return size


def _smaller(size: Shape) -> Shape | None:
    """A size that divides `size`, and so its range; after groups of one, the driver's choice."""
    if prod(size) == 1:
        return None
    axis = size.index(max(size))
    return (*size[:axis], largest_divisor(size[axis], size[axis] - 1), *size[axis + 1 :])
