"""The `adaptive` strategy: some of a program's own launches are trials of other plans.

Nothing can be checked on live data, so only kernels that provably cannot tell one plan from
another are tried. Timings are collected at later launches, once their events are complete.
"""

import threading
import time

import pyopencl as cl

from clsize.device.routes import Offset, PendingLaunch, Route, WaitList
from clsize.device.timing import TimedRoute, Timing, is_in_order
from clsize.launch.measuring.live_trials import LiveTrials
from clsize.launch.resolving.resolver import Resolver
from clsize.launch.resolving.stored import choice_in
from clsize.launch.twins.general import GeneralTwinSelector
from clsize.model import Observes
from clsize.planning.cost import CostModel
from clsize.planning.figures import ANALYSIS_SECONDS, TWIN_SECONDS, figures_for
from clsize.planning.payoff import NEVER
from clsize.planning.request import Request
from clsize.tuning import budget as budgets
from clsize.tuning import figures, location
from clsize.tuning.budget import RangeBudget
from clsize.tuning.learner import Learner

Step = Route | int
"""A timed route for this launch, or else how many launches may pass before the next step."""


def adaptive_route(resolver: Resolver, kernel: cl.Kernel, request: Request) -> Route:
    """The route of `auto` itself, where there is nothing to learn."""
    code, as_auto = resolver.code, request._replace(strategy="auto")
    if route := resolver.routes.get(request):
        has_given_up = isinstance(route, AdaptiveRoute) and route.has_given_up
        return resolver.route(kernel, as_auto) if has_given_up else route
    auto = resolver.route(kernel, as_auto)
    sees_groups = code.analysed is not None and code.analysed.observes >= Observes.GROUPS
    if (
        code.declared.required_size
        or code.text is None
        or sees_groups
        or request.coverage != "exact"
    ):
        return auto
    is_known = resolver.planner.stored_choice(kernel, as_auto)[0] != "auto" or any(
        entry.extents == request.extents and choice_in(entry) == "auto"
        for entry in code.stored.near(request)
    )
    return auto if is_known else resolver.use(request, AdaptiveRoute(resolver, as_auto, auto))


def best_so_far(resolver: Resolver, kernel: cl.Kernel, request: Request) -> Route:
    auto = resolver.planned_route(kernel, request._replace(strategy="auto"))
    route = resolver.routes.get(request, auto)
    if isinstance(route, AdaptiveRoute):
        return route.trials.leader if route.trials else auto
    return route


class AdaptiveRoute(Route):
    """Goes through four phases, a method each: `_time_default`, `_await_budget`, `_search` and
    `_store`. Then a plain route takes its place."""

    def __init__(self, resolver: Resolver, request: Request, auto: Route) -> None:
        """`request` is that of `auto`, whose route is the default."""
        self.plan = auto.plan
        self._resolver, self._request, self._current = resolver, request, auto
        self.trials: LiveTrials | None = None
        self.has_given_up = False
        self._phase = AdaptiveRoute._time_default
        self._budget = RangeBudget(budgets.process)
        self._first_timing = Timing()
        self._first_timed: Route | None = None
        self._began = time.perf_counter()
        self._launches = self._counted = 0
        self._next_step = 2
        self._lock = threading.Lock()

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> Route:
        self._launches += 1
        if self._launches >= self._next_step and self._lock.acquire(blocking=False):
            try:
                self._budget.add_launches(self._launches - self._counted)
                self._counted = self._launches
                # Launches that overlap cannot be timed.
                launch = PendingLaunch(queue, kernel, wait_for, offset)
                step = self._phase(self, launch) if is_in_order(queue) else self._launches
                if isinstance(step, Route):
                    return step
                self._next_step = self._launches + step
            finally:
                self._lock.release()
        return self._current.select(queue, kernel, wait_for, offset)

    def _time_default(self, launch: PendingLaunch) -> Step:
        self._current = self._resolver.route(launch.kernel, self._request)
        if self._first_timed is None:
            if self._least_seconds_passed() * figures.KERNEL_SHARE < figures.TIMING_SECONDS:
                return self._launches // 2
            route = self._current.select(*launch)
            if route.must_compile:
                return route
            self._budget.spend(figures.TIMING_SECONDS)
            self._first_timed = route
            return TimedRoute(route, self._first_timing)
        if not self._first_timing.is_over():
            return self._launches // 16
        seconds, costs = self._first_timing.seconds, figures_for(self._resolver.code.limits)
        if not seconds or seconds < max(costs.host_launch_us, costs.device_launch_us) * 1e-6:
            return self._give_up()
        self._budget.default_seconds = self._budget.leader_seconds = seconds
        self._budget.add_launches(self._launches)
        self._phase = AdaptiveRoute._await_budget
        return self._await_budget(launch)

    def _await_budget(self, launch: PendingLaunch) -> Step:
        resolver, budget, request = self._resolver, self._budget, self._request
        queue, kernel = launch.queue, launch.kernel
        self._current = current = resolver.route(kernel, request)
        if self._seems_to_stride():
            budget.expected_gain = 1 - 1 / figures.SUSPECT_SLOWNESS
        # What `auto` spent on planning is part of the run that this must not be slower than.
        budget.balance += figures.KERNEL_SHARE * resolver.planning_seconds
        resolver.planning_seconds = 0
        cost = figures.SEARCH_SECONDS[len(request.extents)]
        cost += 0 if resolver.code.analysed else ANALYSIS_SECONDS
        if isinstance(current, GeneralTwinSelector) and not current.is_built(queue):
            cost += TWIN_SECONDS
        if wait := budget.launches_until(cost):
            # `auto` may do some of this at its own expense before then.
            return min(wait, self._launches // 4)

        started = time.perf_counter()
        # Another range may have settled meanwhile. Its plan must not pass for the rules'.
        is_known = resolver.planner.stored_choice(kernel, request)[0] != "auto"
        if is_known:
            resolver.forget(request.extents)
        self._current = auto = resolver.planned_route(kernel, request)
        resolver.planning_seconds = 0
        if is_known or resolver.code.traits(kernel).observes >= Observes.GROUPS:
            return self._give_up()
        if isinstance(auto, GeneralTwinSelector):
            auto.prepare(queue, kernel)
        seconds = budget.default_seconds if auto is self._first_timed else None
        learner = Learner(resolver.planner.space(kernel, request), budget, seconds)
        self.trials = LiveTrials(resolver.planner, learner, budget, auto)
        budget.spend(time.perf_counter() - started)
        self._phase = AdaptiveRoute._search
        return self._search(launch)

    def _search(self, launch: PendingLaunch) -> Step:
        trials = self.trials
        assert trials is not None
        trials.collect()
        self._current = trials.leader
        if trials.learner.ratio is not None:
            self._phase = AdaptiveRoute._store
            return self._store(launch)
        # Each question about a timing costs a call, so they come less and less often. And the
        # process's budget may grow sooner than this kernel's own launches would make it.
        return trials.next_trial(launch) or (
            self._launches // 64
            if trials.pending
            else min(trials.learner.launches_to_wait(), self._launches // 4)
        )

    def _store(self, launch: PendingLaunch) -> Step:
        if wait := self._budget.launches_until(figures.STORING_SECONDS):
            return wait
        assert self.trials is not None
        learner, code = self.trials.learner, self._resolver.code
        seconds = learner.search.seconds(learner.leader)
        if seconds is not None and learner.ratio:
            by_rules = seconds / learner.ratio
            entry = code.stored.add(
                self._request, learner.leader, code.includes, seconds, by_rules, "adaptive"
            )
            location.save_in_background([entry])
        self._resolver.use(self._request._replace(strategy="adaptive"), self._current)
        return NEVER

    def _give_up(self) -> Step:
        self.has_given_up = True
        self._resolver.repeats.clear()
        return NEVER

    def _least_seconds_passed(self) -> float:
        """Before any timing, only the clock and the model say how much time has gone by."""
        code, extents = self._resolver.code, self._request.extents
        model = CostModel(code.limits, code.declared, self._request)
        least = model.device_seconds(extents, (min(extents[0], model.budget), 1, 1)[: len(extents)])
        return max(time.perf_counter() - self._began, self._launches * least)

    def _seems_to_stride(self) -> bool:
        """The contiguous axis was a guess, and the launch is far slower than if it were right."""
        code, extents = self._resolver.code, self._request.extents
        traits = code.analysed
        if (
            traits is None
            or traits.writes_along
            or self._request.layout
            or sum(extent > 1 for extent in extents) < 2
        ):
            return False
        model = CostModel(code.limits, traits, self._request)
        expected = model.seconds(self._current.plan.launches)
        return self._budget.default_seconds > figures.SUSPECT_SLOWNESS * expected
