"""Putting off a kernel's analysis and planning until its launches stand to repay them."""

import functools
from collections.abc import Callable

import pyopencl as cl

from clsize.analysis.preprocessor import mentions_groups
from clsize.device import background, waiting
from clsize.device.bounded import BoundedDict
from clsize.device.routes import DirectRoute, Route, WaitList
from clsize.launch.resolving.compiled import CompiledKernel
from clsize.launch.resolving.full_plans import RANGES_A_KERNEL
from clsize.launch.resolving.stored import choice_in
from clsize.model import KernelTraits, Launch, Observes, Plan, check_launch
from clsize.planning.auto import frugal_plan
from clsize.planning.cost import CostModel, within_stack
from clsize.planning.figures import ANALYSIS_SECONDS, COMPILE_SECONDS, PLANNING_SECONDS
from clsize.planning.payoff import NEVER, seconds_at_stake
from clsize.planning.planner import check_plan
from clsize.planning.request import Request
from clsize.planning.shapes import whole
from clsize.tuning import budget
from clsize.tuning.budget import Countdown

PlanNow = Callable[[cl.Kernel], Route]


class DeferredRoute(Route):
    """Launches by a plan that cost nothing to make, until the full one is due."""

    def __init__(
        self, code: CompiledKernel, interim: Route, countdown: Countdown, plan_now: PlanNow
    ) -> None:
        self.plan, self._code = interim.plan, code
        self._interim, self._countdown, self._plan_now = interim, countdown, plan_now
        self._analysis: background.Job[KernelTraits] | None = None

    def select(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> Route:
        if self._countdown.launches == NEVER or not self._countdown.is_due():
            return self._interim
        if self._is_analysing(kernel):
            waiting.keep_pace(queue, id(self), ANALYSIS_SECONDS)
            return self._interim
        with budget.process.charging():
            return self._plan_now(kernel).select(queue, kernel, wait_for)

    def _is_analysing(self, kernel: cl.Kernel) -> bool:
        """Launches go on meanwhile, unless one alone stands to lose more than analysis takes."""
        if self._analysis:
            return not self._analysis.is_done()
        if self._code.analysed or self._countdown.net_price <= 0:
            return False
        if not background.is_busy():
            self._analysis = background.Job(functools.partial(self._code.traits, kernel))
        return True


class Deferral:
    """What one kernel has put off so far."""

    def __init__(self, code: CompiledKernel) -> None:
        self._code = code
        self._is_screened = False
        self._seconds_lost = 0.0
        self._countdowns: BoundedDict[Request, Countdown] = BoundedDict(RANGES_A_KERNEL)

    def route(self, kernel: cl.Kernel, request: Request, plan_now: PlanNow) -> Route | None:
        """None if the full plan is due now."""
        code = self._code
        check_launch(code.limits, Launch(request.extents, None, request.offset))
        if not self._may_defer(kernel, request):
            return None
        plan, countdown = self._interim(request)
        check_plan(code.limits, code.declared, plan, request.offset)
        shared = request.without_small_offset()
        countdown = self._countdowns.get(shared) or self._countdowns.put(shared, countdown)
        interim = DirectRoute(plan, request.offset, code.substitutes)
        return DeferredRoute(code, interim, countdown, plan_now)

    def _interim(self, request: Request) -> tuple[Plan, Countdown]:
        limits, traits = self._code.limits, self._code.analysed
        by_driver = (whole(request.extents, None),)
        if self._code.text is None:
            reason = "auto: without source, it is not known what a CPU thread's stack can hold"
            return Plan(by_driver, reason), Countdown(NEVER)
        plan = Plan(by_driver, "auto: too little at stake to plan yet")
        compiling = COMPILE_SECONDS if limits.compiles_each_local_size else 0
        price = PLANNING_SECONDS + compiling
        stake = seconds_at_stake(limits, traits, request)
        if traits is None:
            price += ANALYSIS_SECONDS
            # Many one-off launches add up too, and on PoCL most new ranges cost a compile.
            if request.without_small_offset() not in self._countdowns:
                self._seconds_lost += max(stake, 0) + compiling / 2
        elif compiling:
            plan = frugal_plan(limits, traits, request)
            # The frugal plan may be all but as good as the best, or far worse than the driver's.
            stake = CostModel(limits, traits, request).seconds(plan.launches) / 2
        return plan, Countdown.to_repay(price, stake)

    def _may_defer(self, kernel: cl.Kernel, request: Request) -> bool:
        """Kernels that see their groups are planned at once, so that every launch looks alike.

        So are those whose private arrays the driver's choice could overflow a stack with.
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
            is_due = (
                mentions_groups(text.text, code.name, text.options)
                and code.findings.analysis(None).traits.observes >= Observes.GROUPS
            )
        if not is_due:
            return True
        traits = code.traits(kernel)
        return (
            traits.observes < Observes.GROUPS and within_stack(code.limits, traits) is code.limits
        )
