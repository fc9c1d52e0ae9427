"""The path of every launch of a user's kernel, from the hook or from `enqueue_auto`."""

import logging
import operator
import sys
from typing import Any

import pyopencl as cl

from clsize.device import driver, observing, private, state
from clsize.device.bounded import BoundedDict
from clsize.device.observing import Submission
from clsize.device.routes import DriverRoute, GivenRoute, Offset, Route, WaitList
from clsize.launch.capture.arrays import after_launch, before_launch
from clsize.launch.capture.kernel_state import kernel_state
from clsize.launch.resolving.overrides import may_override
from clsize.launch.resolving.resolver import Resolver, resolver_of, shared_resolvers
from clsize.launch.strategies import route_for
from clsize.model import (
    ArgumentError,
    ArgumentTypeError,
    Error,
    LaunchError,
    Shape,
    as_shape,
    raise_if_from_signal,
)
from clsize.planning.request import Request, checked_request, needs_own_plan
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
    known = getattr(kernel, "_clsize", None)
    if arrays := known and known.arrays:
        wait_for = before_launch(arrays, queue, wait_for)
    choices: Any = None
    if size is None:
        choices = strategy or state.installed_strategy
    elif (own.overrides if own and strategy else state.installed_override) and not g_times_l:
        choices = strategy or state.installed_strategy, None, "exact"
    if choices is not None:
        event = enqueue_resolved(
            queue, kernel, extents, offset, wait_for, may_be_empty, choices, size
        )
    elif observing.observer is None:
        event = driver.enqueue(
            queue, kernel, extents, size, offset, wait_for, g_times_l, may_be_empty
        )
    else:
        route = GivenRoute(extents, size, offset, g_times_l, may_be_empty)
        event = observing.observer(Submission(queue, kernel, extents, size, route, wait_for))
    if arrays:
        after_launch(arrays, queue, event)
    return event


def enqueue_resolved(
    queue: Any,
    kernel: Any,
    extents: Any,
    offset: Any,
    wait_for: Any,
    may_be_empty: bool,
    choices: Any,
    size: Any = None,
    has_set_arguments: bool | None = None,
) -> cl.Event:
    """`choices` is a strategy, or a tuple of a strategy, a kernel type and a coverage.

    `size` is an explicit local size that may be replaced. `has_set_arguments` says whether the
    caller has just set them all; None leaves that to whoever called the hook.
    """
    # The fast path: a repeat is one look-up by the caller's own values, with no checks.
    if wait_for is not None:
        wait_for = list(wait_for)
    route: Route | None
    start: Offset = None
    try:
        extents = tuple(extents)
        if offset is not None:
            offset = tuple(offset)
        if size is not None:
            size = tuple(size)
        recorded = kernel._clsize
        resolver = recorded.resolvers[queue._clsize.device_key]
        if offset is None:
            route = resolver.repeats[extents, None, choices, size]
        else:
            start = tuple(map(operator.index, offset))
            route = resolver.repeats[extents, _in_key(resolver, extents, start), choices, size]
    except (AttributeError, KeyError, TypeError) as error:
        raise_if_from_signal(error)
        route = None
    try:
        if route is None:
            route, start = _first_route(queue, kernel, extents, offset, choices, size, may_be_empty)
            recorded = kernel_state(kernel) if isinstance(kernel, cl.Kernel) else None
        if recorded and recorded.arguments:
            if has_set_arguments is None:  # The hook is one frame up, and its caller two.
                has_set_arguments = private.is_kernel_call(sys._getframe(2))
            recorded.are_certain = has_set_arguments
        route = route.select(queue, kernel, wait_for, start if start and any(start) else None)
        if route.saving:
            budget.process.saved += route.saving
    except Exception as error:
        raise_if_from_signal(error)
        # Nothing has been launched, so no failure of clsize's need be the caller's.
        route = GivenRoute(extents, size, offset, False, may_be_empty)
        _give_up(queue, kernel, (extents, None, choices, size), error)
    if observing.observer is None:
        return route.enqueue(queue, kernel, wait_for)
    submission = Submission(queue, kernel, extents, size, route, wait_for, None, offset, choices)
    return observing.observer(submission)


def request_of(extents: Any, offset: Any, choices: Any) -> Request:
    return checked_request(extents, offset, *(choices if type(choices) is tuple else (choices,)))


def _in_key(resolver: Resolver, extents: Any, offset: Offset) -> Offset:
    """Launches of a range share one route, whatever their offsets."""
    return offset if offset and needs_own_plan(resolver.code.limits, extents, offset) else None


def _first_route(
    queue: Any, kernel: Any, extents: Any, offset: Any, choices: Any, size: Any, may_be_empty: bool
) -> tuple[Route, Offset]:
    """With the offset, as plain integers."""
    if offset is None and (
        route := _route_of_earlier_object(queue, kernel, extents, choices, size)
    ):
        return route, None
    given = GivenRoute(extents, size, offset, False, may_be_empty)
    try:
        request = request_of(extents, offset, choices)
        size = size and as_shape(size)
        driver.check_launchable(queue, kernel)
    except Error as error:
        return _IllegalRoute(error) if size is None else given, None
    with budget.process.charging():
        resolver, start = resolver_of(queue, kernel), offset and request.offset
        if 0 in request.extents:
            # Whether an empty range is an error is for PyOpenCL and the driver to say.
            required = resolver.code.declared.required_size
            size_now = required and required[: len(extents)]
            return given if size else GivenRoute(extents, size_now, None, False, may_be_empty), None
        key = request.extents, _in_key(resolver, request.extents, start), choices, size
        with resolver.lock:
            route = resolver.repeats.get(key) or _new_route(resolver, kernel, request, size)
            if not isinstance(route, _IllegalRoute):
                resolver.repeats.put(key, route)
        return route, start


def _new_route(resolver: Resolver, kernel: Any, request: Request, size: Shape | None) -> Route:
    request = resolver.shared(request)
    if size is not None and not may_override(resolver, request, size):
        return DriverRoute(request.extents, size)
    try:
        return route_for(resolver, kernel, request, size)
    except Exception as error:
        if isinstance(error, ArgumentError | ArgumentTypeError) or callable(request.strategy):
            return _IllegalRoute(error)
        raise


def _route_of_earlier_object(
    queue: Any, kernel: Any, extents: Any, choices: Any, size: Any
) -> Route | None:
    """`program.name` makes a new Kernel each time, which is a repeat all the same."""
    try:
        resolver = shared_resolvers(kernel)[state.state_of(queue).device_key]
        return resolver.repeats.get((extents, None, choices, size))
    except (AttributeError, KeyError, TypeError) as error:
        raise_if_from_signal(error)
        return None


def _give_up(queue: Any, kernel: Any, key: tuple[Any, ...], error: Exception) -> None:
    try:
        name = kernel.function_name
        level = logging.DEBUG if (name, type(error)) in _reported else logging.WARNING
        logger.log(level, "%s: left to the driver, as clsize failed with %r", name, error)
        logger.debug("The failure's traceback:", exc_info=error)
        _reported.put((name, type(error)), None)
        if not isinstance(error, RecursionError | MemoryError):  # Those may not come again.
            repeats = kernel._clsize.resolvers[queue._clsize.device_key].repeats
            repeats.put(key, DriverRoute(key[0], key[-1]))
    except Exception as second:
        raise_if_from_signal(second)
