"""Putting off a kernel's analysis and planning until its launches stand to repay them."""

import functools
from collections.abc import Callable

import pyopencl as cl

from clsize.analysis.preprocessor import mentions_groups
from clsize.device import background
from clsize.device.bounded import BoundedDict
from clsize.device.routes import Offset, Route, WaitList
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.resolving.full_plans import RANGES_A_KERNEL
from clsize.launch.resolving.inspection import with_local_memory
from clsize.launch.resolving.stored import choice_in
from clsize.model import Launch, Observes, Plan, Shape, check_launch
from clsize.planning.auto import frugal_plan
from clsize.planning.cost import CostModel, within_stack
from clsize.planning.figures import (
    ANALYSIS_SECONDS,
    COMPILE_SECONDS,
    PLANNING_SECONDS,
    RECOMPILE_SECONDS,
)
from clsize.planning.payoff import NEVER, saving_by_replanning, seconds_at_stake
from clsize.planning.planner import check_plan, make_plan
from clsize.planning.request import Request
from clsize.planning.shapes import whole
from clsize.tuning import budget
from clsize.tuning.budget import Countdown

MakeRoute = Callable[[cl.Kernel], Route]


class DeferredRoute(Route):
    """Launches by a plan that cost nothing to make, until the next is due."""

    def __init__(
        self, code: CompiledKernel, interim: Route, countdown: Countdown, make_next: MakeRoute
    ) -> None:
        """`make_next` may return `interim`, which then stays for good."""
        self.plan, self._code = interim.plan, code
        self._interim, self._countdown, self._make_next = interim, countdown, make_next
        self._awaits_analysis = code.analysed is None
        self.has_launched = False

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> Route:
        route, countdown = self._interim, self._countdown
        if countdown.launches != NEVER and self._is_due(kernel):
            with budget.process.charging():
                route = self._make_next(kernel)
            if route is self._interim:
                countdown.launches = NEVER
        self.has_launched = True
        return route.select(queue, kernel, wait_for, offset)

    def _is_due(self, kernel: cl.Kernel) -> bool:
        """Counts one launch. Launches run beside an analysis until they have lost its price."""

        def analyse() -> None:
            with budget.process.charging(background.analysis_share()):
                self._code.traits(kernel)

        if self._awaits_analysis and self._code.analysed and self.has_launched:
            return True  # What is left of the step costs next to nothing.
        if not self._countdown.is_due():
            return False
        if self._code.analysed or self._countdown.is_worth_waiting():
            return True
        background.start(analyse)
        return False


class Deferral:
    """What one kernel has put off so far."""

    def __init__(self, code: CompiledKernel) -> None:
        self._code = code
        self._is_screened = False
        self._may_see_groups = False
        """By a quick look at its text."""
        self._seconds_lost = 0.0
        self._compiled: BoundedDict[Shape, Plan] = BoundedDict(RANGES_A_KERNEL)
        """By range, an interim plan that has run, on a driver that compiles for each size."""

    def route(
        self, kernel: cl.Kernel, request: Request, plan_now: MakeRoute, route_anew: MakeRoute
    ) -> Route | None:
        """None if the full plan is due now. `route_anew` must lead back to this method."""
        code = self._code
        check_launch(code.limits, Launch(request.extents, None, request.offset))
        if not self._may_defer(kernel, request):
            return None
        was_compiled = request.extents in self._compiled
        plan, countdown = self._interim(kernel, request)
        check_plan(code.limits, code.declared, plan, request.offset)
        interim = code.direct_route(plan)

        def make_next(kernel: cl.Kernel) -> Route:
            # A kernel that sees its groups keeps those of its first launch.
            if code.traits(kernel).observes >= Observes.GROUPS and self._may_see_groups:
                return interim
            if was_compiled:
                budget.process.spend(RECOMPILE_SECONDS)
            elif deferred.has_launched and code.limits.compiles_each_local_size:
                # Another plan now costs another compile, which it must be worth.
                self._compiled.put(request.extents, plan)
                return route_anew(kernel)
            return plan_now(kernel)

        deferred = DeferredRoute(code, interim, countdown, make_next)
        return deferred

    def _interim(self, kernel: cl.Kernel, request: Request) -> tuple[Plan, Countdown]:
        code = self._code
        limits, traits = code.limits, code.analysed
        by_driver = (whole(request.extents, None),)
        if code.text is None:
            reason = "auto: without source, it is not known what a CPU thread's stack can hold"
            return Plan(by_driver, reason), Countdown(NEVER)
        plan = Plan(by_driver, "auto: too little at stake to plan yet")
        stake = seconds_at_stake(limits, traits, request)
        if traits is None:
            compiling = COMPILE_SECONDS if limits.compiles_each_local_size else 0
            # Many one-off launches add up too, and on PoCL most new ranges cost a compile.
            self._seconds_lost += max(stake, 0) + compiling / 2
            if self._may_see_groups:
                plan = self._plan_for_local_memory(kernel, request) or plan
            return plan, Countdown.to_repay(ANALYSIS_SECONDS + PLANNING_SECONDS + compiling, stake)
        if not limits.compiles_each_local_size:
            return plan, Countdown.to_repay(PLANNING_SECONDS, stake)
        if in_use := self._compiled.get(request.extents):
            return in_use, Countdown.to_repay(
                RECOMPILE_SECONDS, saving_by_replanning(limits, traits, request, in_use)
            )
        # The frugal plan may be all but as good as the best, or far worse than the driver's.
        plan = frugal_plan(limits, traits, request)
        stake = CostModel(limits, traits, request).seconds(plan.launches) / 2
        return plan, Countdown.to_repay(PLANNING_SECONDS + COMPILE_SECONDS, stake)

    def _plan_for_local_memory(self, kernel: cl.Kernel, request: Request) -> Plan | None:
        """Without an analysis. The driver's own choice may overrun local arrays."""
        code = self._code
        traits = with_local_memory(code.declared, kernel, code.device, with_arguments=True)
        is_cooperating = traits.observes == Observes.COOPERATION
        return make_plan(code.limits, traits, request) if is_cooperating else None

    def _may_defer(self, kernel: cl.Kernel, request: Request) -> bool:
        """Kernels that see their groups are planned at once or never, so that launches look alike.

        Those whose private arrays the driver's choice could overflow a stack with are planned now.
        """
        code, text = self._code, self._code.text
        is_plain = request == Request(
            request.extents, request.offset, layout=request.layout
        ) and all(request.extents)
        if not is_plain or code.declared.required_size:
            return False
        if any(choice_in(entry) != "auto" for entry in code.stored.near(request)):
            return False
        if text is None:
            is_cpu = code.limits.device_type == "cpu"
            return is_cpu and code.traits(kernel).observes != Observes.COOPERATION
        is_due = code.analysed is not None or code.may_overflow_stack
        is_due = is_due or min(self._seconds_lost, budget.process.balance) >= ANALYSIS_SECONDS
        if not is_due and not self._is_screened:
            self._is_screened = True
            mentions = functools.partial(mentions_groups, text.text, code.name, text.options)
            self._may_see_groups = mentions()
            # With room to spare, as every later kernel costs a little too.
            is_affordable = budget.process.balance >= 2 * ANALYSIS_SECONDS
            if self._may_see_groups and is_affordable and mentions(pasted=False):
                is_due = code.findings.analysis(None).traits.observes >= Observes.GROUPS
        if not is_due:
            return True
        traits = code.traits(kernel)
        return (
            traits.observes < Observes.GROUPS and within_stack(code.limits, traits) is code.limits
        )
