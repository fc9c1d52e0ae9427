"""Why a launch ran as it did, for the launch report."""

from collections.abc import Callable
from functools import partial
from math import prod

import pyopencl as cl

from clsize.device.observing import Submission
from clsize.device.timing import TimedRoute
from clsize.diagnostics import advice
from clsize.launch.dispatch import request_of
from clsize.launch.resolving.inspection import declared_traits
from clsize.launch.resolving.resolver import resolver_of
from clsize.launch.strategies import with_status
from clsize.launch.twins.building import TwinRoute
from clsize.model import Launch, Plan
from clsize.tuning.figures import HOT_SECONDS

Advise = Callable[[float], str | None]
"""From the seconds that the launches took in all."""


def explain(launch: Submission) -> tuple[Plan, Advise | None]:
    """What ran and why, and a function that gives advice, which is costly and seldom wanted."""
    ran, device = launch.route.launches(), launch.queue.device
    if not ran:
        return Plan((), "the range is empty, so nothing runs"), None
    if launch.operation:
        return Plan(ran, "clsize's own kernel"), None
    is_required = declared_traits(launch.kernel, device).required_size
    if launch.choices is None:
        if launch.local_size is None:
            return Plan(
                ran, launch.route.plan.reason or "the local size is left to the driver"
            ), None
        advise = (
            None if is_required else partial(_for_given_size, launch.queue, launch.kernel, ran[0])
        )
        return Plan(ran, "the call gives the local size"), advise
    plan = launch.route.plan
    if plan.needs_twin:
        route = launch.route.route if isinstance(launch.route, TimedRoute) else launch.route
        if isinstance(route, TwinRoute) and not route.twin.text.is_general:
            return plan, None
    else:
        chooser = (
            "the call gives the local size"
            if launch.local_size
            else "the local size is left to the driver"
        )
        plan = Plan(ran, plan.reason or chooser)
    resolver, traits = resolver_of(launch.queue, launch.kernel), None
    request = resolver.shared(request_of(launch.extents, launch.offset, launch.choices))
    plan = with_status(plan, resolver, request, launch.local_size)
    if is_required or launch.local_size or plan.needs_twin:
        return plan, None
    if request.strategy in ("auto", "adaptive"):
        traits = resolver.code.analysed
        if traits is None or not resolver.is_planned(request._replace(strategy="auto")):
            return plan, None
    return plan, lambda _: advice.for_null_size(resolver.code.limits, traits, request, ran)


def _for_given_size(
    queue: cl.CommandQueue, kernel: cl.Kernel, launch: Launch, seconds: float
) -> str | None:
    """Only a launch with tiny groups, or a hot one, is worth the kernel's analysis."""
    is_tiny, is_hot = prod(launch.local_size or ()) < advice.TINY_GROUP, seconds >= HOT_SECONDS
    if not is_tiny and not is_hot:
        return None
    code = resolver_of(queue, kernel).code
    outline = code.details(kernel).outline if is_hot else None
    may_have_twin = outline is not None and not outline.refusal
    return advice.for_given_size(code.limits, code.traits(kernel), launch, may_have_twin)
