"""A route is a plan made ready to launch: its parts go to the driver, and one event comes back."""

import logging
import operator
from collections.abc import Iterator
from dataclasses import replace
from itertools import starmap
from math import prod
from typing import Any, NamedTuple

import pyopencl as cl

from clsize.device import driver, events, transfers, waiting
from clsize.model import Error, Launch, Plan, Shape, as_shape
from clsize.planning.shapes import largest_divisor

WaitList = list[cl.Event] | None
Offset = Shape | None
"""A caller's global offset; None for one of zeros."""
Part = tuple[Shape, Shape | None, Offset]
"""A range, a local size and an offset, as PyOpenCL takes them."""
Substitutes = dict[Shape, Shape | None]
"""For one kernel: each legal local size that its driver refused, and the next to try."""

_REFUSALS = (
    cl.status_code.INVALID_WORK_GROUP_SIZE,
    cl.status_code.INVALID_WORK_ITEM_SIZE,
    cl.status_code.OUT_OF_RESOURCES,
)

logger = logging.getLogger("clsize")


class PendingLaunch(NamedTuple):
    """What `Route.select` takes, as one value for the slower paths to pass around."""

    queue: cl.CommandQueue
    kernel: cl.Kernel
    wait_for: WaitList
    offset: Offset


class Route:
    """A subclass either launches, in `enqueue`, or picks a route for each launch, in `select`."""

    plan = Plan((), "")
    saving = 0.0
    """The seconds that each launch is trusted to gain over plain PyOpenCL."""
    must_compile = False
    """Whether the driver has yet to compile for this route, which it does at the next launch."""

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> "Route":
        """The route that launches this time. Call it once a launch, as it may count them."""
        return self

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        raise NotImplementedError

    def launches(self) -> tuple[Launch, ...]:
        """What `enqueue` gives the driver, if this route launches and is well formed."""
        return ()

    def note_compiling(self, event: cl.Event) -> None:
        """Call with the event of a launch that was made while `must_compile` was set."""
        self.must_compile = False
        waiting.await_compile_at_exit(event)


class DirectRoute(Route):
    """Gives the driver a plan's launches. `substitutes` is None if no other size will do."""

    def __init__(self, plan: Plan, substitutes: Substitutes | None, offset: Offset = None) -> None:
        self.plan = plan
        self._substitutes, self._offset = substitutes, offset
        self._moved: DirectRoute | None = None
        """The route for the latest offset."""
        self._parts: list[Part] = []
        # The bulk goes last, as the caller gets the last event and may ask whether it is running.
        for extents, size, start in reversed(plan.launches):
            start = tuple(map(operator.add, start, offset)) if offset else start
            size = _substituted(size, substitutes)
            self._parts.append((extents, size, start if any(start) else None))

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> Route:
        if offset is None:
            return self
        moved = self._moved
        if moved is None or moved._offset != offset:
            is_first = moved is None
            self._moved = moved = DirectRoute(self.plan, self._substitutes, offset)
            moved.saving, moved.must_compile = self.saving, self.must_compile and is_first
        return moved

    def launches(self) -> tuple[Launch, ...]:
        return tuple(Launch(e, size, at or (0,) * len(e)) for e, size, at in self._parts[::-1])

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        while len(self._parts) == 1:
            extents, size, offset = self._parts[0]
            try:
                event = driver.enqueue(queue, kernel, extents, size, offset, wait_for)
                break
            except cl.Error as error:
                self._shrink(0, error, kernel)
        else:
            event = self._enqueue_parts(queue, kernel, wait_for)
        if self.must_compile:
            self.note_compiling(event)
        return event

    def _enqueue_parts(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList
    ) -> cl.Event:
        # The list grows as the parts go in, so each waits for the caller's events and for the
        # parts before it, and fails if one of them does.
        chain, handle = list(wait_for or ()), queue.int_ptr
        awaited, parts = len(chain), self._parts
        waits = chain if chain or queue.properties & driver.OUT_OF_ORDER else None
        while (done := len(chain) - awaited) < len(parts):
            calls = starmap(driver.enqueue, [(queue, kernel, *p, waits) for p in parts[done:]])
            try:
                if not done and handle in transfers.under_way:
                    return driver.enqueue(queue, kernel, *self._whole(), wait_for)
                # One call into C, in which Python neither handles Ctrl-C nor switches threads.
                chain.extend(calls)
            except cl.Error as error:
                self._shrink(len(chain) - awaited, error, kernel)
        return events.as_one(chain[awaited:], queue)

    def _whole(self) -> Part:
        """The same work-items as one launch, in groups no larger than the bulk's."""
        boxes, bulk_size = self.launches(), self._parts[-1][1]
        start = tuple(map(min, *(box.offset for box in boxes)))
        end = map(max, *(map(operator.add, box.offset, box.global_size) for box in boxes))
        extents = tuple(map(operator.sub, end, start))
        return extents, bulk_size and tuple(map(largest_divisor, extents, bulk_size)), start

    def _shrink(self, index: int, error: cl.Error, kernel: cl.Kernel) -> None:
        """Give a part smaller groups if the driver refused its size, which ran nothing."""
        extents, refused, offset = self._parts[index]
        if refused is None or self._substitutes is None or error.code not in _REFUSALS:
            raise error
        size = _smaller(refused)
        # A lack of resources may pass, or have another cause, so only this route heeds it.
        if error.code != cl.status_code.OUT_OF_RESOURCES:
            self._substitutes[refused] = size
        logger.info("%s: the driver refused %s; trying %s", kernel.function_name, refused, size)
        self._parts[index] = (extents, size, offset)


class DriverRoute(Route):
    """Leaves each launch of a range as the caller gave it."""

    def __init__(self, extents: Any, size: Any) -> None:
        self._extents, self._size = extents, size

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> Route:
        return GivenRoute(self._extents, self._size, offset)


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
