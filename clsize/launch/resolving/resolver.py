"""What is known about each kernel, and the route that each of its launches takes."""

import logging
import threading
import time
from dataclasses import replace
from typing import Any

import pyopencl as cl

from clsize.analysis.preprocessor import FileStamp, unchanged
from clsize.device.bounded import BoundedDict
from clsize.device.description import limits_of
from clsize.device.routes import Route, Substitutes, substituted
from clsize.launch.capture.siblings import siblings_of
from clsize.launch.capture.sources import ProgramText, text_of
from clsize.launch.resolving.deferral import Deferral, ProvisionalRoute
from clsize.launch.resolving.inspection import (
    declared_traits,
    inspect,
    with_local_memory,
)
from clsize.launch.resolving.parameters import Use, uses_of
from clsize.launch.resolving.stored import StoredTunings, choice_in
from clsize.launch.twins import TwinRoute
from clsize.model import KernelTraits, Limits, Observes, Plan, Shape
from clsize.planning.cost import CostModel
from clsize.planning.figures import (
    SPECIALISATION_SECONDS,
    TWIN_SECONDS,
)
from clsize.planning.payoff import launches_to_repay
from clsize.planning.planner import check_plan, make_plan
from clsize.planning.request import Request
from clsize.tuning.space import Choice, Space

_KERNELS = 512
_RANGES_A_KERNEL = 512

logger = logging.getLogger("clsize")


class KernelState:
    """One kernel's code on one device. It holds no program, context or buffer."""

    def __init__(
        self,
        device: cl.Device,
        name: str,
        limits: Limits,
        declared: KernelTraits,
        text: ProgramText | None,
    ) -> None:
        self.device = device
        self.limits = limits
        self.routes: BoundedDict[tuple[Any, ...], Route] = BoundedDict(_RANGES_A_KERNEL)
        """By the caller's own values, for the quickest look-up; and by request."""
        self.substitutes: Substitutes = {}
        self.includes: tuple[FileStamp, ...] = ()
        self.declared = declared
        self.text = text
        self.stored = StoredTunings(device, name, text)
        self._uses: list[Use] | None = None
        self._planning_seconds = 0.0
        self._traits: KernelTraits | None = None
        self._deferral = Deferral(_RANGES_A_KERNEL)
        self._plans: BoundedDict[Request, Plan] = BoundedDict(_RANGES_A_KERNEL)
        self._lock = threading.RLock()

    def traits(self, kernel: cl.Kernel) -> KernelTraits:
        """The kernel's traits, analysed on the first call."""
        with self._lock:
            if self._traits is None:
                analysis = inspect(kernel, self.device, self.text)
                traits = KernelTraits()
                if analysis is not None:
                    traits, self.includes = analysis
                traits = with_local_memory(traits, kernel, self.device)
                self._traits = replace(traits, size_hint=self.declared.size_hint)
            return self._traits

    @property
    def is_analysed(self) -> bool:
        return self._traits is not None

    def uses(self, kernel: cl.Kernel) -> list[Use]:
        with self._lock:
            if self._uses is None:
                self._uses = uses_of(kernel, self.device, self.text)
            return self._uses

    def route(self, kernel: cl.Kernel, request: Request) -> Route:
        """The route for a launch, with no more work done on it than the launch can repay."""
        with self._lock:
            route = self.routes.get(request)
            if route is not None:
                return route
            if request.strategy == "adaptive":
                return self.routes.put(request, self._adaptive(kernel, request))
            route = self._deferral.route(self, kernel, request)
            return self.routes.put(request, route) if route else self.settle(kernel, request)

    def settle(self, kernel: cl.Kernel, request: Request) -> Route:
        """The route by the full plan. Later launches of this request take it."""
        with self._lock:
            old = self.routes.get(request)
            if request.strategy == "adaptive":
                auto = self.settle(kernel, request._replace(strategy="auto"))
                so_far = getattr(old, "current", old)
                return auto if so_far is None or isinstance(so_far, ProvisionalRoute) else so_far
            if old is not None and not isinstance(old, ProvisionalRoute):
                return old
            started = time.perf_counter()
            route = self._full_route(kernel, request)
            self._planning_seconds += time.perf_counter() - started
            logger.debug("%s over %s: %s", kernel.function_name, request.extents, route.plan)
            for key, other in self.routes.copy().items():
                if isinstance(other, ProvisionalRoute) and other.request == request:
                    self.routes.put(key, route)
            return self.routes.put(request, route)

    def replace_route(self, old: Route, new: Route) -> None:
        with self._lock:
            for key, route in self.routes.copy().items():
                if route is old:
                    self.routes.put(key, new)

    def forget_routes(self, extents: Shape) -> None:
        """Launches of this range are planned anew."""
        with self._lock:
            for key in self.routes.copy():
                if key[0] == extents:
                    self.routes.pop(key, None)

    def take_planning_seconds(self) -> float:
        """What making full plans has taken since the last call."""
        seconds, self._planning_seconds = self._planning_seconds, 0.0
        return seconds

    def space(self, kernel: cl.Kernel, request: Request, in_force: Choice = "auto") -> Space:
        """The plans that measurement may choose from, while launches go by `in_force`."""
        with self._lock:
            traits = self.declared if self.declared.required_size else self.traits(kernel)
            space = Space(self.limits, traits, request, self._plan(traits, request))
            if space.may_tile or not any(use.may_be_local for use in self.uses(kernel)):
                return space
            # A LocalMemory argument is sized for the group that `plan` gave, and no larger.
            return Space(self.limits, traits, request, space.auto, space.shape_of(in_force))

    def choice_in_force(self, kernel: cl.Kernel, request: Request) -> Choice:
        return self._stored_plan(kernel, request)[0]

    def route_for(self, kernel: cl.Kernel, request: Request, plan: Plan) -> Route:
        """A route by a measured plan, whose twin, if it has one, is known to be worth building."""
        return self._route(kernel, request, plan, is_measured=True)

    def as_launched(self, plan: Plan) -> Plan:
        """`plan` with the sizes that the driver has refused replaced."""
        launches = tuple(
            launch._replace(local_size=substituted(launch.local_size, self.substitutes))
            for launch in plan.launches
        )
        if launches == plan.launches:
            return plan
        return replace(plan, launches=launches, reason=f"{plan.reason}; the driver refused a size")

    def _full_route(self, kernel: cl.Kernel, request: Request) -> Route:
        if self.declared.required_size:
            return self._route(kernel, request, make_plan(self.limits, self.declared, request))
        stored = self._stored_plan(kernel, request)[1]
        if stored is not None:
            return self.route_for(kernel, request, stored)
        needs_traits = request.strategy == "auto" and 0 not in request.extents
        traits = self.traits(kernel) if needs_traits else self.declared
        return self._route(kernel, request, self._plan(traits, request))

    def _route(
        self, kernel: cl.Kernel, request: Request, plan: Plan, is_measured: bool = False
    ) -> Route:
        if not plan.needs_twin or self.text is None:
            substitutes = None if self.declared.required_size else self.substitutes
            return Route(plan, request.offset, substitutes)

        traits = self.traits(kernel)
        evidence = f"{traits.evidence}, and there is no rebuild that reports the whole range"
        untiled = replace(traits, observes=Observes.GROUPS, evidence=evidence)
        fallback = make_plan(self.limits, untiled, request)
        price = TWIN_SECONDS + self._compile_seconds(plan)
        saving = self._saving(traits, request, fallback, plan)
        return TwinRoute(
            plan,
            request.extents,
            request.offset,
            self.substitutes,
            owner=self,
            fallback=Route(fallback, request.offset, self.substitutes),
            text=self.text,
            includes=self.includes,
            launches_to_wait=0 if is_measured else launches_to_repay(price, saving) - 1,
        )

    def _stored_plan(self, kernel: cl.Kernel, request: Request) -> tuple[Choice, Plan | None]:
        is_plain = request.strategy == "auto" and request.coverage == "exact"
        if not is_plain or 0 in request.extents or not self.stored.near(request.extents):
            return "auto", None
        space = self.space(kernel, request)
        return self.stored.plan_within(
            space,
            self.includes,
            lambda extents: self.space(kernel, request._replace(extents=extents)),
        )

    def _adaptive(self, kernel: cl.Kernel, request: Request) -> Route:
        """The route of `auto` itself, where there is nothing to learn."""
        from clsize.launch.measuring.adaptive import AdaptiveRoute

        request = request._replace(strategy="auto")
        auto = self.route(kernel, request)
        is_fixed = self.declared.required_size or self.text is None or not auto.plan.launches
        sees_groups = self._traits is not None and self._traits.observes >= Observes.GROUPS
        if is_fixed or sees_groups or request.coverage != "exact":
            return auto
        is_known = self.choice_in_force(kernel, request) != "auto" or any(
            entry.extents == request.extents and choice_in(entry) == "auto"
            for entry in self.stored.near(request.extents)
        )
        return auto if is_known else AdaptiveRoute(self, request, auto)

    def _plan(self, traits: KernelTraits, request: Request) -> Plan:
        shared = request.without_small_offset()
        plan = self._plans.get(shared) or self._plans.put(
            shared, make_plan(self.limits, traits, shared)
        )
        check_plan(self.limits, traits, plan, request.offset)
        return plan

    def _compile_seconds(self, plan: Plan) -> float:
        compiles = self.limits.compiles_each_local_size
        return SPECIALISATION_SECONDS * len(plan.launches) if compiles else 0

    def _saving(self, traits: KernelTraits, request: Request, old: Plan, new: Plan) -> float:
        model = CostModel(self.limits, traits, request)
        return model.seconds(old.launches) - model.seconds(new.launches)


_states: BoundedDict[tuple[Any, ...], KernelState] = BoundedDict(_KERNELS)


def state_of(queue: Any, kernel: Any) -> KernelState:
    """The state of this kernel's code, which Kernel objects from the same source share."""
    device = queue.device
    device_key = queue._clsize_device = device.int_ptr
    states: dict[int, KernelState] = siblings_of(kernel)
    if device_key in states:
        return states[device_key]

    info = cl.kernel_work_group_info
    limits_key = (
        device_key,
        kernel.get_work_group_info(info.WORK_GROUP_SIZE, device),
        kernel.get_work_group_info(info.PREFERRED_WORK_GROUP_SIZE_MULTIPLE, device),
    )
    declared = declared_traits(kernel, device)
    text = text_of(kernel, device)
    # Without source a reused handle can pass for the old program, but any plan is safe then.
    key = (limits_key, declared, kernel.function_name, text or kernel.program.int_ptr)
    state = _states.get(key)
    if state is None or not unchanged(state.includes):
        state = KernelState(device, kernel.function_name, limits_of(device, kernel), declared, text)
    states[device_key] = _states.put(key, state)
    return state
