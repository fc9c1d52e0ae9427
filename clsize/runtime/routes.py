"""A plan made ready to launch: its parts go to the driver, and one event comes back."""

import logging
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import pyopencl as cl

from clsize.model import Plan, Shape, divisors
from clsize.runtime import driver, eventless, events

WaitList = list[cl.Event] | None
Substitutes = dict[Shape, Shape | None]
"""For one kernel: each legal local size that its driver refused, and one that it then took."""

_REFUSALS = (
    cl.status_code.INVALID_WORK_GROUP_SIZE,
    cl.status_code.INVALID_WORK_ITEM_SIZE,
    cl.status_code.OUT_OF_RESOURCES,
)
_OUT_OF_ORDER = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
_PROFILING = cl.command_queue_properties.PROFILING_ENABLE

logger = logging.getLogger("clsize")


class _Style(NamedTuple):
    """How the parts of a plan are joined on one queue."""

    out_of_order: bool
    profiling: bool
    eventless: bool


def _learn_style(queue: Any) -> _Style:
    out_of_order, profiling = (bool(queue.properties & bit) for bit in (_OUT_OF_ORDER, _PROFILING))
    is_plain = not out_of_order and not profiling
    style = _Style(out_of_order, profiling, is_plain and eventless.pays_on(queue.device))
    queue._clsize_style = style
    return style


class Route:
    """`substitutes` is None for a kernel that can run at no other size."""

    __slots__ = ("_eventless", "_parts", "_substitutes", "only_part", "plan")

    def __init__(self, plan: Plan, offset: Shape, substitutes: Substitutes | None) -> None:
        self.plan = plan
        self._substitutes = substitutes
        self._eventless: list[Callable[[int, int], bool]] | None = None
        self._parts: list[tuple[Shape, Shape | None, Shape | None]] = []
        for launch in plan.launches:
            global_size, local_size, start = launch.moved_by(offset)
            local_size = substituted(local_size, substitutes)
            self._parts.append((global_size, local_size, start if any(start) else None))
        self.only_part = self._parts[0] if len(self._parts) == 1 else None
        """When set, `enqueue` would only pass these to the driver, and `retry` on an error."""

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        style = getattr(queue, "_clsize_style", None) or _learn_style(queue)
        start = 0
        if style.eventless and not wait_for and eventless.may_replace(driver.enqueue):
            start = self._enqueue_eventless(queue, kernel)
        events_of_parts: list[cl.Event] = []
        for index in range(start, len(self._parts)):
            if events_of_parts and style.out_of_order:
                wait_for = events_of_parts[-1:]
            try:
                event = driver.enqueue(queue, kernel, *self._parts[index], wait_for)
            except cl.Error as error:
                event = self.retry(index, error, queue, kernel, wait_for)
            events_of_parts.append(event)
        if style.profiling and len(events_of_parts) > 1:
            events.span(events_of_parts[0], event)
        return event

    def _enqueue_eventless(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> int:
        """Launch the parts before the last, up to any that fails. Returns how many ran."""
        launchers = self._eventless
        if launchers is None:
            launchers = self._eventless = [eventless.launcher(*part) for part in self._parts[:-1]]
        for index, launch in enumerate(launchers):
            if not launch(queue.int_ptr, kernel.int_ptr):
                return index
        return len(launchers)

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
            self._eventless = None
            self.only_part = self.only_part and self._parts[0]
            return event
        raise error


def substituted(size: Shape | None, substitutes: Substitutes | None) -> Shape | None:
    while size and substitutes and size in substitutes:
        size = substitutes[size]
    return size


def _smaller(size: Shape) -> Shape | None:
    """A size that divides `size`, and so its range; after groups of one, the driver's choice."""
    if prod(size) == 1:
        return None
    axis = size.index(max(size))
    return (*size[:axis], divisors(size[axis], size[axis] - 1)[-1], *size[axis + 1 :])
