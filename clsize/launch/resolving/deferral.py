"""Putting off a kernel's analysis and planning until its launches stand to repay them."""

from typing import TYPE_CHECKING

import pyopencl as cl

from clsize.analysis.preprocessor import mentions_groups
from clsize.device.bounded import BoundedDict
from clsize.device.routes import Route, WaitList
from clsize.launch.resolving.inspection import seems_to_see_groups
from clsize.launch.resolving.stored import choice_in
from clsize.model import Observes, Plan
from clsize.planning.auto import frugal_plan
from clsize.planning.cost import CostModel
from clsize.planning.figures import ANALYSIS_SECONDS, PLANNING_SECONDS, SPECIALISATION_SECONDS
from clsize.planning.payoff import NEVER, launches_to_repay, seconds_at_stake
from clsize.planning.planner import check_plan
from clsize.planning.request import Request
from clsize.planning.shapes import whole

if TYPE_CHECKING:
    from clsize.launch.resolving.resolver import KernelState


class _Wait:
    """The launches of one range that must still pass before its full plan is worth making."""

    __slots__ = ("launches",)

    def __init__(self, launches: int) -> None:
        self.launches = launches


class ProvisionalRoute(Route):
    """A plan that cost nothing to make, used until the range has come often enough."""

    __slots__ = ("_state", "_wait", "request")

    def __init__(self, plan: Plan, state: "KernelState", request: Request, wait: _Wait) -> None:
        super().__init__(plan, request.offset, state.substitutes)
        self._state, self.request, self._wait = state, request, wait
        if wait.launches < NEVER:
            self.only_part = None

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        wait = self._wait
        wait.launches -= 1
        if wait.launches > 0:
            return Route.enqueue(self, queue, kernel, wait_for)
        return self._state.settle(kernel, self.request).enqueue(queue, kernel, wait_for)


class Deferral:
    """What one kernel has put off so far."""

    def __init__(self, most_ranges: int) -> None:
        self._is_screened = False
        self._seconds_lost = 0.0
        self._waits: BoundedDict[Request, _Wait] = BoundedDict(most_ranges)

    def route(self, state: "KernelState", kernel: cl.Kernel, request: Request) -> Route | None:
        """None if the full plan is due now."""
        if not self._may_defer(state, kernel, request):
            return None
        plan = Plan((whole(request.extents, None),), "auto: too little at stake to plan yet")
        check_plan(state.limits, state.declared, plan, request.offset)
        shared = request.without_small_offset()
        compiles = state.limits.compiles_each_local_size
        compiling = SPECIALISATION_SECONDS if compiles else 0
        price = PLANNING_SECONDS + compiling
        traits = state.traits(kernel) if state.is_analysed else None
        stake = seconds_at_stake(state.limits, traits, request)
        if traits is None:
            price += ANALYSIS_SECONDS
            # Many one-off launches add up too, and on PoCL most new ranges cost a compile.
            if shared not in self._waits:
                self._seconds_lost += max(stake, 0) + compiling / 2
        elif compiles:
            plan = frugal_plan(state.limits, traits, request)
            # The frugal plan may be all but as good as the best, or far worse than the driver's.
            stake = CostModel(state.limits, traits, request).seconds(plan.launches) / 2
        wait = self._waits.get(shared) or self._waits.put(
            shared, _Wait(launches_to_repay(price, stake))
        )
        return ProvisionalRoute(plan, state, request, wait)

    def _may_defer(self, state: "KernelState", kernel: cl.Kernel, request: Request) -> bool:
        """Kernels that see their groups are planned at once, so that every launch looks alike."""
        text = state.text
        is_plain = request == Request(request.extents, request.offset) and all(request.extents)
        if not is_plain or state.declared.required_size or text is None:
            return False
        if any(choice_in(entry) != "auto" for entry in state.stored.near(request.extents)):
            return False
        is_due = state.is_analysed or self._seconds_lost >= ANALYSIS_SECONDS
        if not is_due and not self._is_screened:
            self._is_screened = True
            is_due = mentions_groups(text.text, kernel.function_name) and seems_to_see_groups(
                kernel, state.device, text
            )
        return not is_due or state.traits(kernel).observes < Observes.GROUPS
