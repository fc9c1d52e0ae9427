"""Running one candidate of `tune` in the sandbox: its time, and whether its output is right."""

import time
from math import ceil

import pyopencl as cl

from clsize.device import timing
from clsize.device.routes import Route, as_launched
from clsize.launch.measuring.runs import Runs
from clsize.launch.measuring.sandbox import Sandbox
from clsize.launch.resolving.resolver import Resolver
from clsize.launch.twins.general import GeneralTwinSelector
from clsize.model import LaunchError, Plan
from clsize.tuning import figures
from clsize.tuning.regrouping import Regrouping
from clsize.tuning.result import DIFFERS
from clsize.tuning.space import Choice, Space

OVERRUN = "not run: might overrun a buffer"


class Trials:
    """The kernel's arguments must be the sandbox's. `regrouping` is for one that sees groups."""

    def __init__(
        self,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        resolver: Resolver,
        space: Space,
        default: Choice,
        sandbox: Sandbox,
        regrouping: Regrouping | None,
    ) -> None:
        self.failures: dict[Choice, str] = {}
        self.samples: dict[Choice, list[float]] = {}
        self._queue, self._kernel, self._resolver = queue, kernel, resolver
        self._space, self._default = space, default
        self._sandbox, self._regrouping = sandbox, regrouping
        self._plain = queue if timing.is_in_order(queue) else timing.profiling_queue(queue)
        self._routes: dict[Choice, Route] = {}
        self._runs = Runs(queue, kernel, sandbox, self._route(default).enqueue)
        self._matches: dict[Choice, bool] = {}

    def time(self, choice: Choice) -> float | None:
        """None if it cannot be used, and then `failures` says why. The default's errors rise."""
        try:
            seconds = self._time(choice)
        except (cl.Error, LaunchError) as error:
            if choice == self._default:
                raise
            self.failures[choice], seconds = f"refused: {error}", None
        if seconds is not None:
            self.samples.setdefault(choice, []).append(seconds)
        return None if choice in self.failures else seconds

    def matches(self, choice: Choice) -> bool:
        """Whether it leaves the same bits as the default does, from the user's own data."""
        if choice not in self._matches:
            self._matches[choice] = self._runs.matches(self._route(choice).enqueue)
            if not self._matches[choice] and choice != self._default:
                self.failures[choice] = DIFFERS
        return self._matches[choice]

    def plan(self, choice: Choice) -> Plan:
        return as_launched(self._route(choice).plan, self._resolver.code.substitutes)

    def _time(self, choice: Choice) -> float | None:
        if choice not in self.samples and choice != self._default:
            if not self._is_safe(choice):
                self.failures[choice] = OVERRUN
                return None
            # Others are checked only if they win, as that costs several runs.
            if self._regrouping or self._sandbox.feeds_back:
                self.matches(choice)
        enqueue, runs = self._route(choice).enqueue, self._runs
        if enqueue not in runs.latest:
            runs.time(enqueue)
        # A first run is slower by tens of microseconds, which is all that a short launch takes.
        if choice not in self.samples and runs.latest[enqueue] < figures.BATCHED_BELOW:
            runs.time(enqueue)
        seconds, usual = runs.latest[enqueue], runs.latest[self._route(self._default).enqueue]
        if (
            usual < figures.BATCHED_BELOW
            and seconds < figures.BATCHED_BELOW + usual
            and not self._sandbox.feeds_back
        ):
            return self._time_batch(choice, ceil(figures.BATCH_SECONDS / self._overall(usual)))
        if choice in self.samples or self._space.may_hide_compiling(seconds - usual):
            seconds = runs.time(enqueue)
        return self._space.with_overheads(seconds, choice)

    def _overall(self, seconds: float) -> float:
        return self._space.with_overheads(seconds, self._default)

    def _is_safe(self, choice: Choice) -> bool:
        if self._regrouping is None:
            return True
        if choice == "driver":
            return self._regrouping.is_free(self.matches)
        return self._regrouping.is_safe(self._space.shape_of(choice), self.matches)

    def _time_batch(self, choice: Choice, repeats: int) -> float:
        """By the host's clock, as the host's share of a short launch counts too."""
        route, queue, kernel = self._route(choice), self._plain, self._kernel
        started = time.perf_counter()
        for _ in range(repeats):
            route.enqueue(queue, kernel, None)
        queue.finish()
        return (time.perf_counter() - started) / repeats

    def _route(self, choice: Choice) -> Route:
        if choice not in self._routes:
            space = self._space
            route = self._resolver.planner.route_by(self._kernel, space.request, space.plan(choice))
            if isinstance(route, GeneralTwinSelector) and not route.prepare(
                self._queue, self._kernel
            ):
                if choice != self._default:
                    raise LaunchError("it needs a rebuild of the kernel, which failed")
                route = route.fallback
            self._routes[choice] = route.select(self._queue, self._kernel, None, None)
        return self._routes[choice]
