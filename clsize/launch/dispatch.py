"""The path of every launch of a user's kernel, from the hook or from `enqueue_auto`."""

from typing import Any

import pyopencl as cl

from clsize.device import driver, observing, state
from clsize.device.observing import Submission
from clsize.device.routes import GivenRoute, Route, WaitList
from clsize.launch.measuring.adaptive import adaptive_route
from clsize.launch.resolving.resolver import resolver_of
from clsize.planning.request import Request, checked_request


class _IllegalRoute(Route):
    """Raises when launched, so that an observer sees the planner's refusals as well."""

    def __init__(self, error: driver.IllegalLaunchError) -> None:
        self._error = error

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        raise self._error


def enqueue_nd_range_kernel(
    queue: Any,
    kernel: Any,
    global_work_size: Any,
    local_work_size: Any,
    global_work_offset: Any = None,
    wait_for: Any = None,
    g_times_l: bool = False,
    allow_empty_ndrange: bool = False,
) -> cl.Event:
    """PyOpenCL's function of this name, resolving null local sizes where clsize was asked to."""
    extents, size, offset = global_work_size, local_work_size, global_work_offset
    may_be_empty = allow_empty_ndrange
    if size is None:
        own = getattr(queue, "_clsize", None)
        strategy = (own and own.strategy) or state.installed_strategy
        if strategy is not None:
            return enqueue_resolved(
                queue, kernel, extents, offset, wait_for, may_be_empty, strategy
            )
    if observing.observer is None:
        return driver.enqueue(
            queue, kernel, extents, size, offset, wait_for, g_times_l, may_be_empty
        )
    route = GivenRoute(extents, size, offset, g_times_l, may_be_empty)
    return observing.observer(Submission(queue, kernel, extents, size, route, wait_for))


def enqueue_resolved(
    queue: Any,
    kernel: Any,
    extents: Any,
    offset: Any,
    wait_for: Any,
    may_be_empty: bool,
    choices: Any,
) -> cl.Event:
    """`choices` is a strategy, or a tuple of a strategy, a kernel type and a coverage."""
    # The fast path: a repeat is one look-up by the caller's own values, with no checks.
    if wait_for is not None:
        wait_for = list(wait_for)
    route: Route | None
    try:
        extents = tuple(extents)
        if offset is not None:
            offset = tuple(offset)
        resolver = kernel._clsize.resolvers[queue._clsize.device_key]
        route = resolver.repeats[extents, offset, choices]
    except (AttributeError, KeyError, TypeError):
        route = None
    if route is None:
        route = _first_route(queue, kernel, extents, offset, may_be_empty, choices)
    if observing.observer is None:
        return route.enqueue(queue, kernel, wait_for)
    submission = Submission(queue, kernel, extents, None, route, wait_for, None, offset, choices)
    return observing.observer(submission)


def request_of(extents: Any, offset: Any, choices: Any) -> Request:
    return checked_request(extents, offset, *(choices if type(choices) is tuple else (choices,)))


def _first_route(
    queue: Any, kernel: Any, extents: Any, offset: Any, may_be_empty: bool, choices: Any
) -> Route:
    driver.check_launchable(queue, kernel)
    try:
        with driver.launch_errors(kernel):
            request = request_of(extents, offset, choices)
            resolver = resolver_of(queue, kernel)
            if 0 in request.extents:
                # Whether an empty range is an error is for PyOpenCL and the driver to say.
                required = resolver.code.declared.required_size
                size = required and required[: len(extents)]
                return GivenRoute(extents, size, None, False, may_be_empty)
            with resolver.lock:
                if request.strategy == "adaptive":
                    route = adaptive_route(resolver, kernel, request)
                else:
                    route = resolver.route(kernel, request)
                key = request.extents, offset and request.offset, choices
                return resolver.repeats.put(key, route)
    except driver.IllegalLaunchError as error:
        return _IllegalRoute(error)
