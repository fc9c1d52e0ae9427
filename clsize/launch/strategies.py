"""Puts a request's route together: a twin over a layout over a plan, as far as each applies."""

import functools
import os
from dataclasses import replace

import pyopencl as cl

from clsize.device.routes import Route, as_launched
from clsize.launch.capture.arguments import last_arguments
from clsize.launch.measuring.adaptive import adaptive_route, best_so_far
from clsize.launch.resolving.overrides import overriding_route
from clsize.launch.resolving.resolver import Resolver
from clsize.launch.resolving.strides import StrideSelector
from clsize.launch.twins.general import GeneralTwinSelector
from clsize.launch.twins.selector import SpecialisingRoute
from clsize.launch.twins.specialiser import Specialiser
from clsize.model import ArgumentError, Plan, Quirk, Shape
from clsize.planning.request import Request

_MODES = ("auto", "never", "always")
_OWN_STRATEGIES = ("auto", "adaptive")


def specialising_mode() -> str:
    mode = os.environ.get("CLSIZE_SPECIALISE") or "auto"
    if mode.strip().lower() not in _MODES:
        raise ArgumentError(f"CLSIZE_SPECIALISE is {mode!r}; choose from {', '.join(_MODES)}")
    return mode.strip().lower()


def route_for(
    resolver: Resolver, kernel: cl.Kernel, request: Request, given_size: Shape | None = None
) -> Route:
    """The route for launches, with no more work done than they can repay."""
    as_null = functools.partial(_route_by_layout, resolver)
    if given_size is None:
        general = as_null(kernel, request)
    else:
        general = overriding_route(resolver, kernel, request, given_size, as_null)
    specialising = _specialising(resolver, request, given_size, general)
    return general if specialising is None or specialising.is_idle else specialising


def plan_for(
    resolver: Resolver, queue: cl.CommandQueue, kernel: cl.Kernel, request: Request
) -> Plan:
    """How launches run from now on, with the kernel's present arguments where they are known."""
    general = _planned_route(resolver, queue, kernel, request)
    plan = as_launched(general.plan, resolver.code.substitutes)
    route: SpecialisingRoute | None = resolver.specialisers.get((request, None))
    case = None
    if route and len(known := last_arguments(kernel)) == resolver.code.argument_count:
        case = route.specialiser.case_for(known, None)
    if case and case.twin:
        return replace(case.twin.plan, launches=plan.launches)
    return with_status(plan, resolver, request, None)


def specialise(
    resolver: Resolver, queue: cl.CommandQueue, kernel: cl.Kernel, request: Request, store: bool
) -> None:
    """Now, for the kernel's present arguments, on whose data all commands must be over."""
    general = _planned_route(resolver, queue, kernel, request)
    if route := _specialising(resolver, request, None, general):
        route.specialiser.specialise(
            queue, kernel, None, timed=specialising_mode() == "auto", store=store
        )
        # The next launch puts its own general route under the twin.
        resolver.repeats.clear()


def with_status(plan: Plan, resolver: Resolver, request: Request, size: Shape | None) -> Plan:
    """`plan`, saying why it runs on no specialised twin, if one has been considered."""
    route = resolver.specialisers.get((request, size))
    if route is None:
        return plan
    return replace(plan, reason=f"{plan.reason}; not specialised, as {route.specialiser.status}")


def _planned_route(
    resolver: Resolver, queue: cl.CommandQueue, kernel: cl.Kernel, request: Request
) -> Route:
    plan_now = best_so_far if request.strategy == "adaptive" else Resolver.planned_route
    route = plan_now(resolver, kernel, request)
    if request.strategy in _OWN_STRATEGIES:
        route = plan_now(resolver, kernel, resolver.strides.revealed(kernel, request))
    if isinstance(route, GeneralTwinSelector) and not route.prepare(queue, kernel):
        return route.fallback
    return route


def _leader(resolver: Resolver, request: Request, kernel: cl.Kernel) -> Route:
    return best_so_far(resolver, kernel, resolver.strides.revealed(kernel, request))


def _route_by_layout(resolver: Resolver, kernel: cl.Kernel, request: Request) -> Route:
    plan_of = adaptive_route if request.strategy == "adaptive" else Resolver.route
    route, strides = plan_of(resolver, kernel, request), resolver.strides
    if request.strategy in _OWN_STRATEGIES and strides.depend_on_arguments(kernel, request):
        return StrideSelector(strides, request, route, functools.partial(plan_of, resolver))
    return route


def _specialising(
    resolver: Resolver, request: Request, given_size: Shape | None, general: Route
) -> SpecialisingRoute | None:
    code = resolver.code
    if request.strategy not in _OWN_STRATEGIES or request.coverage == "grid_stride":
        return None
    mode = specialising_mode()
    if mode == "never" or code.text is None or code.declared.required_size or 0 in request.extents:
        return None
    if mode == "auto" and Quirk.SIMULATED in code.description.quirks:
        return None
    route: SpecialisingRoute | None = resolver.specialisers.get((request, given_size))
    if route is None:
        is_learning = request.strategy == "adaptive"
        leader = functools.partial(_leader, resolver, request) if is_learning else None
        route = SpecialisingRoute(
            Specialiser(code, request, general, leader), mode == "always", resolver.repeats.clear
        )
        resolver.specialisers.put((request, given_size), route)
    route.specialiser.general = general
    return route
