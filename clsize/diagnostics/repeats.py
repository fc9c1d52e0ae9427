"""Counts a launch that repeats an earlier one, at the least cost that Python allows.

Finding a call site means walking the stack, which takes longer than a small launch. A repeat
looks only at the depth where its site was last found.
"""

import sys
from types import FrameType
from typing import Any

import pyopencl as cl

from clsize.device import state
from clsize.diagnostics.launches import Sizes
from clsize.diagnostics.tallies import Tally
from clsize.launch.hook import Enqueue

_KINDS_OF_LAUNCH = 4096

Repeats = dict[Any, tuple[int, dict[int, Tally]]]
"""For each kind of launch: the depth of its call sites, and their tallies by instruction. A plain
dictionary is quicker to read than any subclass."""


def remember(repeats: Repeats, kind: Any, layer: FrameType, site: FrameType, tally: Tally) -> None:
    """`layer` is the frame of the function that will look the repeats up."""
    depth = 0
    while layer is not site and layer.f_back:
        tally.callee = layer.f_code
        depth, layer = depth + 1, layer.f_back
    known = repeats.get(kind)
    if known is None or known[0] != depth:
        if len(repeats) >= _KINDS_OF_LAUNCH:
            repeats.clear()
        known = repeats[kind] = depth, {}
    known[1][site.f_lasti] = tally


def kind_of(queue: Any, kernel: Any, sizes: Sizes, g_times_l: bool, choices: Any) -> Any:
    """What `counting_repeats` knows a user's launch by: for a null local size, the hook's route."""
    extents, size, offset = sizes
    if size is not None:
        return kernel._clsize_name, extents, size, g_times_l
    choices = choices or getattr(queue, "_clsize_strategy", state.installed_strategy)
    try:
        return kernel._clsize_states[queue._clsize_device].routes[extents, offset, choices]
    except (AttributeError, KeyError):
        return None  # which no repeat looks up


def counting_repeats(
    repeats: Repeats, count: Enqueue, resolve: Enqueue, enqueue: Enqueue
) -> Enqueue:
    """Stands in for the hook, `resolve`, as one more call would cost as much as the counting.

    A repeat goes straight to the driver's `enqueue`. Any other launch goes to `count`.
    """
    frame_at = sys._getframe

    def enqueue_nd_range_kernel(
        queue: Any,
        kernel: Any,
        global_work_size: Any,
        local_work_size: Any,
        global_work_offset: Any = None,
        wait_for: Any = None,
        g_times_l: bool = False,
        allow_empty_ndrange: bool = False,
        _choices: Any = None,
    ) -> cl.Event:
        extents, size, offset = global_work_size, local_work_size, global_work_offset
        try:
            extents = tuple(extents)
            if offset is not None:
                offset = tuple(offset)
            if size is None:
                how = _choices or getattr(queue, "_clsize_strategy", state.installed_strategy)
                route = kernel._clsize_states[queue._clsize_device].routes[extents, offset, how]
                depth, tallies = repeats[route]
            else:
                size = tuple(size)
                depth, tallies = repeats[kernel._clsize_name, extents, size, g_times_l]
            site = frame_at(depth)
            tally = tallies[site.f_lasti]
        except (AttributeError, KeyError, TypeError, ValueError):
            pass
        else:
            if tally.code is site.f_code and tally.launches < tally.untimed_until:
                if size is not None:
                    event = enqueue(
                        queue, kernel, extents, size, offset, wait_for, g_times_l,
                        allow_empty_ndrange,
                    )  # fmt: skip
                elif route.only_part is None:
                    event = resolve(
                        queue, kernel, extents, None, offset, wait_for, False, False, how
                    )
                else:
                    if wait_for is not None:
                        wait_for = list(wait_for)
                    extents, size, offset = route.only_part
                    try:
                        event = enqueue(queue, kernel, extents, size, offset, wait_for)
                    except cl.Error as error:
                        event = route.retry(0, error, queue, kernel, wait_for)
                tally.launches += 1
                return event
        sizes = extents, size, offset
        return count(queue, kernel, sizes, wait_for, g_times_l, allow_empty_ndrange, _choices)

    return enqueue_nd_range_kernel
