"""The path of every launch of a user's kernel, from the hook or from `enqueue_auto`."""

import logging
from contextlib import suppress
from typing import Any

import pyopencl as cl

from clsize.device import driver, observing, state
from clsize.device.bounded import BoundedDict
from clsize.device.observing import Submission
from clsize.device.routes import GivenRoute, Route, WaitList
from clsize.launch.resolving.overrides import may_override
from clsize.launch.resolving.resolver import resolver_of, shared_resolvers
from clsize.launch.strategies import route_for
from clsize.model import ArgumentError, ArgumentTypeError, Error, LaunchError, as_shape
from clsize.planning.request import Request, checked_request
from clsize.tuning import budget

logger = logging.getLogger("clsize")

_reported: BoundedDict[tuple[str, type], None] = BoundedDict(256)


class _IllegalRoute(Route):
    """The caller's mistake. It is raised at the launch, so that an observer sees it as well."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        if isinstance(self._error, LaunchError) and not isinstance(self._error, cl.Error):
            driver.check_type(kernel, cl.Kernel)
            with driver.launch_errors(kernel):
                raise self._error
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
    own = getattr(queue, "_clsize", None)
    strategy = own and own.strategy
    if size is None:
        strategy = strategy or state.installed_strategy
        if strategy is not None:
            return enqueue_resolved(
                queue, kernel, extents, offset, wait_for, may_be_empty, strategy
            )
    elif (own.overrides if own and strategy else state.installed_override) and not g_times_l:
        choices = strategy or state.installed_strategy, None, "exact"
        return enqueue_resolved(
            queue, kernel, extents, offset, wait_for, may_be_empty, choices, size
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
    size: Any = None,
) -> cl.Event:
    """`choices` is a strategy, or a tuple of a strategy, a kernel type and a coverage.

    `size` is an explicit local size that may be replaced.
    """
    # The fast path: a repeat is one look-up by the caller's own values, with no checks.
    if wait_for is not None:
        wait_for = list(wait_for)
    route: Route | None
    try:
        extents = tuple(extents)
        if offset is not None:
            offset = tuple(offset)
        if size is not None:
            size = tuple(size)
        resolver = kernel._clsize.resolvers[queue._clsize.device_key]
        route = resolver.repeats[extents, offset, choices, size]
    except (AttributeError, KeyError, TypeError):
        route = None
    try:
        route = route or _first_route(queue, kernel, (extents, offset, choices, size), may_be_empty)
        route = route.select(queue, kernel, wait_for)
        if route.saving:
            budget.process.saved += route.saving
    except Exception as error:
        # Nothing has been launched, so no failure of clsize's need be the caller's.
        route = GivenRoute(extents, size, offset, False, may_be_empty)
        with suppress(Exception):
            _give_up(queue, kernel, (extents, offset, choices, size), route, error)
    if observing.observer is None:
        return route.enqueue(queue, kernel, wait_for)
    submission = Submission(queue, kernel, extents, size, route, wait_for, None, offset, choices)
    return observing.observer(submission)


def request_of(extents: Any, offset: Any, choices: Any) -> Request:
    return checked_request(extents, offset, *(choices if type(choices) is tuple else (choices,)))


def _first_route(queue: Any, kernel: Any, key: tuple[Any, ...], may_be_empty: bool) -> Route:
    if route := _route_of_earlier_object(queue, kernel, key):
        return route
    extents, offset, choices, size = key
    given = GivenRoute(extents, size, offset, False, may_be_empty)
    try:
        request = request_of(extents, offset, choices)
        size = size and as_shape(size)
        driver.check_launchable(queue, kernel)
    except Error as error:
        return _IllegalRoute(error) if key[-1] is None else given
    with budget.process.charging():
        resolver = resolver_of(queue, kernel)
        if size is None and 0 in request.extents:
            # Whether an empty range is an error is for PyOpenCL and the driver to say.
            required = resolver.code.declared.required_size
            size = required and required[: len(extents)]
            return GivenRoute(extents, size, None, False, may_be_empty)
        key = request.extents, offset and request.offset, choices, size
        if size is not None and not may_override(resolver, request, size):
            return resolver.repeats.put(key, given) if all(request.extents) else given
        with resolver.lock:
            try:
                return resolver.repeats.put(key, route_for(resolver, kernel, request, size))
            except Exception as error:
                if isinstance(error, ArgumentError | ArgumentTypeError) or callable(
                    request.strategy
                ):
                    return _IllegalRoute(error)
                raise


def _route_of_earlier_object(queue: Any, kernel: Any, key: Any) -> Route | None:
    """`program.name` makes a new Kernel each time, which is a repeat all the same."""
    try:
        return shared_resolvers(kernel)[state.state_of(queue).device_key].repeats.get(key)
    except (AttributeError, KeyError, TypeError):
        return None


def _give_up(queue: Any, kernel: Any, key: Any, route: Route, error: Exception) -> None:
    name = kernel.function_name
    level = logging.DEBUG if (name, type(error)) in _reported else logging.WARNING
    logger.log(level, "%s: left to the driver, as clsize failed with %r", name, error)
    logger.debug("The failure's traceback:", exc_info=error)
    _reported.put((name, type(error)), None)
    if not isinstance(error, RecursionError | MemoryError):  # Those may not come again.
        kernel._clsize.resolvers[queue._clsize.device_key].repeats.put(key, route)
