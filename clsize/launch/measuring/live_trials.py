"""Runs a Learner's trials on a program's own launches, and reports their timings to it."""

import time
from contextlib import suppress

import pyopencl as cl

from clsize.device.routes import PendingLaunch, Route
from clsize.device.timing import TimedRoute, Timing
from clsize.launch.resolving.full_plans import Planner
from clsize.model import LaunchError
from clsize.tuning import figures
from clsize.tuning.budget import RangeBudget
from clsize.tuning.learner import Learner
from clsize.tuning.space import Choice

_REASON = "adaptive: the fastest on this program's launches"


class LiveTrials:
    def __init__(
        self, planner: Planner, learner: Learner, budget: RangeBudget, auto: Route
    ) -> None:
        self.learner = learner
        self.pending: list[tuple[Choice, Timing]] = []
        """The trials under way."""
        self._planner, self._budget = planner, budget
        self._routes: dict[Choice, Route] = {"auto": auto}

    @property
    def leader(self) -> Route:
        return self._routes[self.learner.leader]

    def next_trial(self, launch: PendingLaunch) -> Route | None:
        """The timed route for this launch, if it is to be a trial."""
        choice = self.learner.next_trial()
        if choice is None:
            return None
        started = time.perf_counter()
        route = self._route_of(choice, launch.kernel)
        self._budget.spend(time.perf_counter() - started + figures.TIMING_SECONDS)
        if route is None:
            self.learner.report(choice, None)
            return None
        timing = Timing()
        self.pending.append((choice, timing))
        return TimedRoute(route.select(*launch), timing)

    def collect(self) -> None:
        """Report the trials that are over."""
        started = time.perf_counter()
        while self.pending and self.pending[0][1].is_over():
            choice, timing = self.pending.pop(0)
            self.learner.report(choice, timing.seconds, timing.delay)
        self._budget.spend(time.perf_counter() - started)

    def _route_of(self, choice: Choice, kernel: cl.Kernel) -> Route | None:
        space = self.learner.space
        if choice not in self._routes:
            with suppress(LaunchError):
                plan = space.plan(choice, _REASON)
                self._routes[choice] = self._planner.route_by(kernel, space.request, plan)
        return self._routes.get(choice)
