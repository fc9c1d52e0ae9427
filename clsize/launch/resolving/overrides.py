"""`override_local`: replacing an explicit local size, for a kernel that cannot see its groups."""

from collections.abc import Callable
from dataclasses import replace

import pyopencl as cl

from clsize.device.description import limits_of
from clsize.device.routes import DirectRoute, Route
from clsize.launch.resolving.deferral import DeferredRoute
from clsize.launch.resolving.resolver import Resolver
from clsize.model import Launch, LaunchError, Observes, Plan, Shape, check_launch
from clsize.planning.cost import CostModel
from clsize.planning.figures import ANALYSIS_SECONDS
from clsize.planning.payoff import seconds_at_stake
from clsize.planning.planner import make_plan
from clsize.planning.request import Request
from clsize.planning.shapes import whole
from clsize.tuning.budget import Countdown

# The model is rough, and the caller may have measured.
_MIN_SPEEDUP = 1.2


def may_override(resolver: Resolver, request: Request, size: Shape) -> bool:
    """Not a launch that the driver may refuse, as the caller must get that error."""
    code = resolver.code
    limits = replace(limits_of(code.device), non_uniform_groups=code.limits.non_uniform_groups)
    try:
        check_launch(limits, Launch(request.extents, size, request.offset))
    except LaunchError:
        return False
    return all(request.extents) and code.text is not None and not code.declared.required_size


def overriding_route(
    resolver: Resolver,
    kernel: cl.Kernel,
    request: Request,
    size: Shape,
    as_null: Callable[[cl.Kernel, Request], Route],
) -> Route:
    """`as_null` gives the route that a local size of None would take."""
    code, launches = resolver.code, (whole(request.extents, size),)

    def given(why: str) -> Route:
        plan = Plan(launches, f"the call gives the local size, and {why}")
        return DirectRoute(plan, None)

    def analyse(kernel: cl.Kernel) -> Route:
        code.traits(kernel)
        resolver.repeats.clear()
        return overriding_route(resolver, kernel, request, size, as_null)

    if code.analysed is None:
        stake = seconds_at_stake(code.limits, None, request, size)
        countdown = Countdown.to_repay(ANALYSIS_SECONDS, stake)
        return DeferredRoute(code, given("too little is at stake to plan yet"), countdown, analyse)
    if code.analysed.observes >= Observes.GROUPS or code.analysed.rounds_by_shape:
        return given(code.analysed.rounds_by_shape or code.analysed.evidence)
    as_auto = resolver.strides.revealed(kernel, request._replace(strategy="auto"))
    model = CostModel(code.limits, code.analysed, as_auto)
    best = make_plan(code.limits, code.analysed, as_auto)
    if model.seconds(launches) < _MIN_SPEEDUP * model.seconds(best.launches):
        return given("no other is expected to be faster")
    resolver.planned_route(kernel, request._replace(strategy="auto"))
    return as_null(kernel, request)
