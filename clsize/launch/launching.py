"""The public ways to launch with a resolved local size, and to ask what it would be."""

import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyopencl as cl

from clsize.device import driver
from clsize.device import state as queue_state
from clsize.device.description import limits_of
from clsize.device.routes import Route, WaitList
from clsize.device.state import strategy_for
from clsize.launch.resolving.deferral import ProvisionalRoute
from clsize.launch.resolving.inspection import declared_traits
from clsize.launch.resolving.resolver import state_of
from clsize.launch.twins import TwinRoute
from clsize.model import (
    ArgumentTypeError,
    Coverage,
    KernelType,
    Launch,
    Plan,
    Shape,
    as_shape,
    check_launch,
    round_up,
)
from clsize.planning.request import Request, checked_request
from clsize.planning.strategies import Strategy, checked_strategy

_USUAL_SEQUENCES = (list, tuple)

logger = logging.getLogger("clsize")

note_promise: Callable[[cl.Kernel, Shape], None] | None = None
"""When set, it is told of each range for which `plan` has given an answer."""


def enqueue_auto(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    global_work_size: Iterable[int],
    local_work_size: Iterable[int] | None = None,
    global_work_offset: Iterable[int] | None = None,
    wait_for: Iterable[cl.Event] | None = None,
    g_times_l: bool = False,
    allow_empty_ndrange: bool = False,
    *,
    args: Sequence[Any] | None = None,
    strategy: Strategy | None = None,
    kernel_type: KernelType | str | None = None,
    coverage: Coverage = "exact",
) -> cl.Event:
    """`pyopencl.enqueue_nd_range_kernel`, with a local size of None resolved, on any queue.

    `args`, when given, are set on the kernel first. `strategy` defaults to the queue's own, then
    to the installed one, then to "auto". The one event returned stands for the whole launch.
    """
    if args is not None:
        set_args(queue, kernel, args)
    if local_work_size is not None:
        request = checked_request(
            global_work_size, global_work_offset, strategy, kernel_type, coverage
        )
        size = as_shape(local_work_size, "the local size", 1)
        return _enqueue_explicit(
            queue, kernel, request, size, wait_for, g_times_l, allow_empty_ndrange
        )
    choices: Any
    if strategy is None:
        choices = getattr(queue, "_clsize_strategy", queue_state.installed_strategy) or "auto"
    else:
        choices = checked_strategy(strategy)
    if kernel_type is not None or coverage != "exact":
        choices = (choices, kernel_type, coverage)
    return enqueue_nd_range_kernel(
        queue,
        kernel,
        global_work_size,
        None,
        global_work_offset,
        wait_for,
        False,
        allow_empty_ndrange,
        choices,
    )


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
    """PyOpenCL's function of this name, resolving null local sizes where clsize was asked to."""
    # Every launch passes here, and each Python call costs a tenth of a launch. So a repeat is
    # one look-up by the caller's own values, with no checks and no further call.
    if local_work_size is None and _choices is None:
        _choices = getattr(queue, "_clsize_strategy", queue_state.installed_strategy)
    if _choices is None:
        return driver.enqueue(
            queue,
            kernel,
            global_work_size,
            local_work_size,
            global_work_offset,
            wait_for,
            g_times_l,
            allow_empty_ndrange,
        )

    if wait_for is not None:
        wait_for = list(wait_for)
    route: Route | None
    try:
        global_work_size = tuple(global_work_size)
        if global_work_offset is not None:
            global_work_offset = tuple(global_work_offset)
        routes = kernel._clsize_states[queue._clsize_device].routes
        route = routes[global_work_size, global_work_offset, _choices]
    except (AttributeError, KeyError, TypeError):
        route = None
    if route is None:
        route = _first_route(queue, kernel, global_work_size, global_work_offset, _choices)
        if not route.plan.launches:
            return _enqueue_empty(queue, kernel, global_work_size, wait_for, allow_empty_ndrange)
    if route.only_part is None:
        return route.enqueue(queue, kernel, wait_for)
    extents, size, offset = route.only_part
    try:
        return driver.enqueue(queue, kernel, extents, size, offset, wait_for)
    except cl.Error as error:
        return route.retry(0, error, queue, kernel, wait_for)


def plan(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    global_work_size: Iterable[int],
    *,
    strategy: Strategy | None = None,
    kernel_type: KernelType | str | None = None,
    coverage: Coverage = "exact",
) -> Plan:
    """How this launch runs from now on. Any analysis or rebuild that it needs is done here."""
    check_types(queue, kernel)
    strategy = strategy_for(queue, strategy)
    with driver.launch_errors(kernel):
        request = checked_request(global_work_size, None, strategy, kernel_type, coverage)
        state = state_of(queue, kernel)
        route = state.settle(kernel, request)
    if isinstance(route, TwinRoute) and not route.prepare(queue, kernel):
        route = route.fallback
    if note_promise is not None:
        note_promise(kernel, request.extents)
    return state.as_launched(route.plan)


def choices_of(queue: Any, choices: Any) -> tuple[Any, ...]:
    """The strategy of a null launch on `queue`, then its kernel type and coverage if it has any."""
    if choices is None:
        choices = getattr(queue, "_clsize_strategy", queue_state.installed_strategy)
    return choices if type(choices) is tuple else (choices,)


def _first_route(queue: Any, kernel: Any, size: Any, offset: Any, choices: Any) -> Route:
    check_types(queue, kernel)
    with driver.launch_errors(kernel):
        request = checked_request(size, offset, *choices_of(queue, choices))
        state = state_of(queue, kernel)
        route = state.route(kernel, request)
    if isinstance(route, ProvisionalRoute) and logger.isEnabledFor(logging.DEBUG):
        logger.debug("%s over %s: %s", kernel.function_name, request.extents, route.plan)
    if route.plan.launches:
        state.routes.put((request.extents, offset and request.offset, choices), route)
    return route


def _enqueue_empty(
    queue: cl.CommandQueue, kernel: cl.Kernel, size: Shape, wait_for: WaitList, allowed: bool
) -> cl.Event:
    """Whether an empty range is an error is for PyOpenCL and the driver to say."""
    required = declared_traits(kernel, queue.device).required_size
    local_size = required and required[: len(size)]
    return driver.enqueue(queue, kernel, size, local_size, None, wait_for, False, allowed)


def check_types(queue: cl.CommandQueue, kernel: cl.Kernel) -> None:
    driver.check_type(queue, cl.CommandQueue)
    driver.check_type(kernel, cl.Kernel)
    if queue.context != kernel.context:
        error = driver.IllegalLaunchError(f"{kernel.function_name!r} belongs to another context")
        error.code = cl.status_code.INVALID_CONTEXT
        raise error


def set_args(queue: cl.CommandQueue, kernel: cl.Kernel, args: Sequence[Any]) -> None:
    # Unpacked, a lone device array would make a view of each element before it was refused.
    if args.__class__ not in _USUAL_SEQUENCES and (
        hasattr(args, "base_data") or isinstance(args, cl.MemoryObjectHolder)
    ):
        raise ArgumentTypeError(
            f"args must be a list or tuple of the kernel's arguments, not {type(args).__name__}"
        )
    try:
        kernel.set_args(*args)
    except (AttributeError, TypeError) as error:
        check_types(queue, kernel)
        raise ArgumentTypeError(
            f"cannot set the arguments of {kernel.function_name!r}: {error}"
        ) from None


def _enqueue_explicit(
    queue: cl.CommandQueue,
    kernel: cl.Kernel,
    request: Request,
    size: Shape,
    wait_for: Iterable[cl.Event] | None,
    g_times_l: bool,
    allow_empty_ndrange: bool,
) -> cl.Event:
    """The driver judges first, as it accepts more than it states. A refusal is then explained."""
    extents = request.extents
    if g_times_l:
        extents, size = driver.in_work_items(extents, size)
    elif request.coverage != "exact" and len(size) == len(extents):
        extents = tuple(map(round_up, extents, size))
    offset = request.offset if any(request.offset) else None
    try:
        return enqueue_nd_range_kernel(
            queue, kernel, extents, size, offset, wait_for, False, allow_empty_ndrange
        )
    except driver.IllegalLaunchError:  # From an emulated device, which has said why.
        raise
    except (cl.Error, TypeError):
        check_types(queue, kernel)
        launch = Launch(extents, size, offset or (0,) * len(extents))
        required = declared_traits(kernel, queue.device).required_size
        with driver.launch_errors(kernel):
            check_launch(limits_of(queue.device, kernel), launch, required)
        raise
