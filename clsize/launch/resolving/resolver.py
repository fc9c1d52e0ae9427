"""The route that each launch of a kernel takes, remembered for the next launch."""

import functools
import logging
import threading
import time
from collections.abc import Hashable
from typing import Any

import pyopencl as cl

from clsize.device.bounded import BoundedDict
from clsize.device.private import program_handle
from clsize.device.routes import Route
from clsize.device.state import part_of, state_of
from clsize.launch.capture.kernel_state import kernel_state
from clsize.launch.capture.programs import context_programs
from clsize.launch.capture.sources import shared_between_kernels, text_of
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.resolving.deferral import Deferral, DeferredRoute
from clsize.launch.resolving.full_plans import RANGES_A_KERNEL, Planner
from clsize.launch.resolving.inspection import declared_traits
from clsize.launch.resolving.strides import Strides
from clsize.model import Shape
from clsize.planning.request import Request, needs_own_plan

_KERNELS = 512

logger = logging.getLogger("clsize")


class Resolver:
    """Kernel objects of the same source, options and device share one."""

    def __init__(self, code: CompiledKernel) -> None:
        self.code, self.planner = code, Planner(code)
        self.routes: BoundedDict[Request, Route] = BoundedDict(RANGES_A_KERNEL)
        self.repeats: BoundedDict[Hashable, Route] = BoundedDict(RANGES_A_KERNEL)
        """The same routes by the caller's own values, for the fast path."""
        self.announced: BoundedDict[Shape, None] = BoundedDict(RANGES_A_KERNEL)
        """The ranges whose plan a caller has asked for, and may have sized memory by."""
        self.specialisers: BoundedDict[Hashable, Any] = BoundedDict(RANGES_A_KERNEL)
        """A SpecialisingRoute for each request. They outlive the routes that they stand over."""
        self.strides = Strides(code)
        self.planning_seconds = 0.0
        self.lock = threading.RLock()
        self._deferral = Deferral(code)

    def shared(self, request: Request) -> Request:
        """The request that stands for this one at every offset that needs no plan of its own."""
        if needs_own_plan(self.code.limits, request.extents, request.offset):
            return request
        return request._replace(offset=(0,) * len(request.extents))

    def route(self, kernel: cl.Kernel, request: Request) -> Route:
        """The route for a launch, with no more work done on it than the launch can repay."""
        with self.lock:
            route = self.routes.get(request)
            if route is not None:
                return route
            plan_now = functools.partial(self.planned_route, request=request)
            route_anew = functools.partial(self._route_anew, request=request)
            route = self._deferral.route(kernel, request, plan_now, route_anew)
            return plan_now(kernel) if route is None else self._log_and_use(request, route)

    def planned_route(self, kernel: cl.Kernel, request: Request) -> Route:
        """The route by the full plan. Later launches of this request take it."""
        with self.lock:
            if self.is_planned(request):
                return self.routes[request]
            started = time.perf_counter()
            route = self.planner.route(kernel, request)
            self.planning_seconds += time.perf_counter() - started
            return self._log_and_use(request, route)

    def is_planned(self, request: Request) -> bool:
        return not isinstance(self.routes.get(request), DeferredRoute | None)

    def use(self, request: Request, route: Route) -> Route:
        with self.lock:
            if request in self.routes:
                self.repeats.clear()
            return self.routes.put(request, route)

    def forget(self, extents: Shape) -> None:
        """Launches of this range are planned anew."""
        with self.lock:
            self.repeats.clear()
            for request in [each for each in self.routes if each.extents == extents]:
                del self.routes[request]

    def _route_anew(self, kernel: cl.Kernel, request: Request) -> Route:
        with self.lock:
            if not self.is_planned(request):
                self.routes.pop(request, None)
                self.repeats.clear()
            return self.route(kernel, request)

    def _log_and_use(self, request: Request, route: Route) -> Route:
        logger.debug("%s over %s: %s", self.code.name, request.extents, route.plan)
        return self.use(request, route)


_resolvers: BoundedDict[tuple[Any, ...], Resolver] = BoundedDict(_KERNELS)


def shared_resolvers(kernel: cl.Kernel) -> dict[int, Resolver]:
    """By device. A new Kernel object starts with those of the last one of its program and name."""
    state = kernel_state(kernel)
    if not state.resolvers:
        state.resolvers = shared_between_kernels(kernel).setdefault(state.name, {})
    return state.resolvers


def resolver_of(queue: cl.CommandQueue, kernel: cl.Kernel) -> Resolver:
    resolvers, device_key = shared_resolvers(kernel), state_of(queue).device_key
    if device_key not in resolvers:
        part_of(queue, context_programs)
        resolvers[device_key] = _resolver_for_code(kernel, queue.device)
    return resolvers[device_key]


def _resolver_for_code(kernel: cl.Kernel, device: cl.Device) -> Resolver:
    info = cl.kernel_work_group_info
    declared, text = declared_traits(kernel, device), text_of(kernel, device)
    key = (
        device.int_ptr,
        kernel.get_work_group_info(info.WORK_GROUP_SIZE, device),
        kernel.get_work_group_info(info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, device),
        declared,
        kernel.function_name,
        # Without source a reused handle can pass for the old program, but any plan is safe then.
        text or program_handle(kernel) or kernel.int_ptr,
    )
    resolver = _resolvers.get(key)
    if resolver is None or resolver.code.is_outdated():
        resolver = Resolver(CompiledKernel(kernel, device, declared, text))
    return _resolvers.put(key, resolver)
