"""Why a launch ran as it did, for the launch report."""

from collections.abc import Callable
from functools import partial
from math import prod

from clsize.device.description import limits_of
from clsize.device.observing import Submission
from clsize.diagnostics import advice
from clsize.launch.dispatch import request_of
from clsize.launch.resolving.inspection import declared_traits
from clsize.launch.resolving.resolver import resolver_of
from clsize.model import Plan

Advise = Callable[[], str | None]


def explain(launch: Submission) -> tuple[Plan, Advise | None]:
    """What ran and why, and a function that gives advice, which is costly and seldom wanted."""
    ran, device = launch.route.launches(), launch.queue.device
    if not ran:
        return Plan((), "the range is empty, so nothing runs"), None
    if launch.operation:
        return Plan(ran, "clsize's own kernel"), None
    is_required = declared_traits(launch.kernel, device).required_size
    if launch.local_size is not None:
        may_advise = prod(ran[0].local_size or ()) < advice.TINY_GROUP and not is_required
        advise = partial(advice.for_given_size, limits_of(device), ran[0]) if may_advise else None
        return Plan(ran, "the call gives the local size"), advise
    plan = Plan(ran, launch.route.plan.reason or "the local size is left to the driver")
    if launch.choices is None or is_required:
        return plan, None
    request = request_of(launch.extents, launch.offset, launch.choices)
    resolver, traits = resolver_of(launch.queue, launch.kernel), None
    if request.strategy in ("auto", "adaptive"):
        traits = resolver.code.analysed
        if traits is None or not resolver.is_planned(request._replace(strategy="auto")):
            return plan, None
    return plan, partial(advice.for_null_size, resolver.code.limits, traits, request, ran)
