"""Why a user's launch ran as it did, for the launch report."""

from collections.abc import Callable
from functools import partial
from math import prod

import pyopencl as cl

from clsize.device.description import limits_of
from clsize.diagnostics import advice
from clsize.launch.resolving.deferral import ProvisionalRoute
from clsize.launch.resolving.inspection import declared_traits
from clsize.launch.resolving.resolver import state_of
from clsize.launch.twins import TwinRoute
from clsize.model import Launch, Plan
from clsize.planning.request import Request

Account = tuple[Plan, Callable[[], str | None] | None]
"""What ran and why, and a function that gives advice, which is costly and seldom wanted."""


def of_given_size(queue: cl.CommandQueue, kernel: cl.Kernel, ran: tuple[Launch, ...]) -> Account:
    plan, device = Plan(ran, "the call gives the local size"), queue.device
    is_tiny = prod(ran[0].local_size or ()) < advice.TINY_GROUP
    if not is_tiny or declared_traits(kernel, device).required_size:
        return plan, None
    return plan, partial(advice.for_given_size, limits_of(device), ran[0])


def of_null_size(
    queue: cl.CommandQueue, kernel: cl.Kernel, request: Request, ran: tuple[Launch, ...]
) -> Account | None:
    """None if clsize's planner did not choose the size."""
    state = state_of(queue, kernel)
    route = state.routes.get(request)
    route = getattr(route, "current", route)  # The best so far, while `adaptive` learns.
    if route is None:
        return None
    if isinstance(route, TwinRoute) and len(ran) == 1:
        route = route.fallback
    plan = Plan(ran, route.plan.reason)
    reads_kernel = request.strategy in ("auto", "adaptive")
    is_settled = not isinstance(route, ProvisionalRoute) and (state.is_analysed or not reads_kernel)
    if not is_settled or state.declared.required_size:
        return plan, None
    traits = state.traits(kernel) if reads_kernel else None
    return plan, partial(advice.for_null_size, state.limits, traits, request, ran)
