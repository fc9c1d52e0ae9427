"""Putting off a kernel's analysis and planning until its launches stand to repay them."""

import itertools
from collections.abc import Callable, Iterator

import pyopencl as cl

from clsize.analysis.preprocessor import mentions_groups
from clsize.device.bounded import BoundedDict
from clsize.device.routes import DirectRoute, Route
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.resolving.full_plans import RANGES_A_KERNEL
from clsize.launch.resolving.inspection import seems_to_see_groups
from clsize.launch.resolving.stored import choice_in
from clsize.model import Observes, Plan
from clsize.planning.auto import frugal_plan
from clsize.planning.cost import CostModel
from clsize.planning.figures import ANALYSIS_SECONDS, PLANNING_SECONDS, SPECIALISATION_SECONDS
from clsize.planning.payoff import launches_to_repay, seconds_at_stake
from clsize.planning.planner import check_plan
from clsize.planning.request import Request
from clsize.planning.shapes import whole

PlanNow = Callable[[cl.Kernel], Route]


class DeferredRoute(Route):
    """Launches by a plan that cost nothing to make, until `countdown` reaches zero."""

    def __init__(self, interim: Route, countdown: Iterator[int], plan_now: PlanNow) -> None:
        self.plan = interim.plan
        self._interim, self._countdown, self._plan_now = interim, countdown, plan_now

    def select(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> Route:
        if next(self._countdown) > 0:
            return self._interim
        return self._plan_now(kernel).select(queue, kernel)


class Deferral:
    """What one kernel has put off so far."""

    def __init__(self, code: CompiledKernel) -> None:
        self._code = code
        self._is_screened = False
        self._seconds_lost = 0.0
        self._countdowns: BoundedDict[Request, Iterator[int]] = BoundedDict(RANGES_A_KERNEL)

    def route(self, kernel: cl.Kernel, request: Request, plan_now: PlanNow) -> Route | None:
        """None if the full plan is due now."""
        if not self._may_defer(kernel, request):
            return None
        limits, traits = self._code.limits, self._code.analysed
        plan = Plan((whole(request.extents, None),), "auto: too little at stake to plan yet")
        check_plan(limits, self._code.declared, plan, request.offset)
        shared = request.without_small_offset()
        compiling = SPECIALISATION_SECONDS if limits.compiles_each_local_size else 0
        price = PLANNING_SECONDS + compiling
        stake = seconds_at_stake(limits, traits, request)
        if traits is None:
            price += ANALYSIS_SECONDS
            # Many one-off launches add up too, and on PoCL most new ranges cost a compile.
            if shared not in self._countdowns:
                self._seconds_lost += max(stake, 0) + compiling / 2
        elif compiling:
            plan = frugal_plan(limits, traits, request)
            # The frugal plan may be all but as good as the best, or far worse than the driver's.
            stake = CostModel(limits, traits, request).seconds(plan.launches) / 2
        countdown = self._countdowns.get(shared) or self._countdowns.put(
            shared, itertools.count(launches_to_repay(price, stake) - 1, -1)
        )
        interim = DirectRoute(plan, request.offset, self._code.substitutes)
        return DeferredRoute(interim, countdown, plan_now)

    def _may_defer(self, kernel: cl.Kernel, request: Request) -> bool:
        """Kernels that see their groups are planned at once, so that every launch looks alike."""
        code, text = self._code, self._code.text
        is_plain = request == Request(request.extents, request.offset) and all(request.extents)
        if not is_plain or code.declared.required_size or text is None:
            return False
        if any(choice_in(entry) != "auto" for entry in code.stored.near(request.extents)):
            return False
        is_due = code.analysed is not None or self._seconds_lost >= ANALYSIS_SECONDS
        if not is_due and not self._is_screened:
            self._is_screened = True
            is_due = mentions_groups(text.text, code.name, text.options) and seems_to_see_groups(
                kernel, code.device, text
            )
        return not is_due or code.traits(kernel).observes < Observes.GROUPS
