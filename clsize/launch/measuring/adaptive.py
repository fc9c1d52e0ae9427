"""The `adaptive` strategy: some of a program's own launches are trials of other plans.

Nothing can be checked on live data, so only kernels that provably cannot tell one plan from
another are tried. Timings are collected at later launches, once their events are complete.
"""

import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING

import pyopencl as cl

from clsize.device import driver
from clsize.device.events import is_over
from clsize.device.routes import Route, WaitList
from clsize.launch.capture.arguments import ask_for_record
from clsize.launch.measuring import stopwatch
from clsize.launch.twins import TwinRoute
from clsize.model import LaunchError, Observes
from clsize.planning.cost import CostModel
from clsize.planning.figures import ANALYSIS_SECONDS, TWIN_SECONDS, figures_for
from clsize.planning.payoff import NEVER
from clsize.planning.request import Request
from clsize.tuning import figures, location
from clsize.tuning.learner import Account, Learner, Purse
from clsize.tuning.space import Choice

if TYPE_CHECKING:
    from clsize.launch.resolving.resolver import KernelState

# The process is at least as old as this thread has been busy.
_born = time.perf_counter() - time.thread_time()
_purse = Purse(lambda: time.perf_counter() - _born)


class AdaptiveRoute(Route):
    """Launches by the best plan so far. When it has settled, a plain route takes its place."""

    def __init__(self, state: "KernelState", request: Request, auto: Route) -> None:
        """`request` is that of `auto`, whose route is the default."""
        self._state, self.request = state, request
        self.only_part = None
        self._lock = threading.Lock()
        self._account = Account(_purse)
        self._learner: Learner | None = None
        self._routes: dict[Choice, Route] = {}
        self._pending: list[tuple[Choice | None, cl.Event]] = []
        """The trials under way. None is the first look, before there is a learner."""
        self._first_seen: Route | None = None
        self._put_off: Choice | None = None
        self._began = time.perf_counter()
        self._launches = 0
        self._sleep(2)
        self._use(auto)

    def enqueue(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> cl.Event:
        self._nap_left -= 1
        if self._nap_left <= 0 and self._lock.acquire(blocking=False):
            try:
                event = self._step(queue, kernel, wait_for)
            finally:
                self._lock.release()
            if event is not None:
                return event
        route = self.current
        part = route.only_part
        if part is None:
            return route.enqueue(queue, kernel, wait_for)
        try:
            return driver.enqueue(queue, kernel, part[0], part[1], part[2], wait_for)
        except cl.Error as error:
            return route.retry(0, error, queue, kernel, wait_for)

    def _step(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList
    ) -> cl.Event | None:
        """Returns the event if this launch was a trial, and None if it is still to be made."""
        launches = self._nap - self._nap_left
        self._launches += launches
        self._account.earn(launches)
        self._sleep(1)
        if self._pending and is_over(self._pending[-1][1]):
            self._collect()
        # Launches that overlap cannot be timed.
        if not stopwatch.is_in_order(queue):
            self._sleep(self._launches)
        if self._learner is None:
            self._use(self._state.route(kernel, self.request))
        if self._nap_left > 1:
            return None
        if not self._account.default_seconds:
            if not self._pending and self._may_take_first_look(kernel):
                self._first_seen = self.current
                return self._time(None, self.current, queue, kernel, wait_for)
            self._sleep(self._launches // (16 if self._pending else 2))
            return None
        if self._learner is None:
            self._learn_if_paid_for(queue, kernel)
        learner = self._learner
        if learner is not None and learner.ratio is None:
            return self._try_next(learner, queue, kernel, wait_for)
        if learner is not None and learner.ratio and self._can_pay(figures.STORING_SECONDS):
            self._settle(learner, learner.ratio)
        return None

    def _may_take_first_look(self, kernel: cl.Kernel) -> bool:
        """Until then only the clock and the model say how much time has gone by."""
        state = self._state
        model = CostModel(state.limits, state.declared, self.request)
        extents = self.request.extents
        least = model.device_seconds(extents, (min(extents[0], model.budget), 1, 1)[: len(extents)])
        passed = max(time.perf_counter() - self._began, self._launches * least)
        return passed * figures.KERNEL_SHARE >= figures.TIMING_SECONDS

    def _learn_if_paid_for(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> None:
        state, account = self._state, self._account
        costs = figures_for(state.limits)
        if account.default_seconds < max(costs.host_launch_us, costs.device_launch_us) * 1e-6:
            return self._stop(self.current)
        if state.is_analysed and self._seems_to_stride(kernel):
            account.expected_gain = 1 - 1 / figures.SUSPECT_SLOWNESS
        # What `auto` spent on planning is part of the run that this must not be slower than.
        account.credit += figures.KERNEL_SHARE * state.take_planning_seconds()
        price = figures.SEARCH_SECONDS[len(self.request.extents)]
        price += 0 if state.is_analysed else ANALYSIS_SECONDS
        if isinstance(self.current, TwinRoute) and not self.current.is_built(queue):
            price += TWIN_SECONDS
        if not self._can_pay(price):
            # `auto` may do some of this at its own expense before then.
            return self._sleep(min(self._nap_left, self._launches // 4))
        return self._start_learning(queue, kernel)

    def _start_learning(self, queue: cl.CommandQueue, kernel: cl.Kernel) -> None:
        state, account = self._state, self._account
        started = time.perf_counter()
        # Another range or offset may have settled meanwhile. Its plan must not pass for the rules'.
        is_known = state.choice_in_force(kernel, self.request) != "auto"
        if is_known:
            state.forget_routes(self.request.extents)
        self._use(state.settle(kernel, self.request))
        state.take_planning_seconds()
        if is_known or state.traits(kernel).observes >= Observes.GROUPS:
            return self._stop(self.current)
        if isinstance(self.current, TwinRoute):
            self.current.prepare(queue, kernel)
        self._routes["auto"] = self.current
        is_timed = self.current is self._first_seen and not isinstance(self.current, TwinRoute)
        seconds = account.default_seconds if is_timed else None
        self._learner = Learner(state.space(kernel, self.request), account, seconds)
        account.pay(time.perf_counter() - started)

    def _seems_to_stride(self, kernel: cl.Kernel) -> bool:
        """The contiguous axis was a guess, and the launch is far slower than if it were right."""
        traits, extents = self._state.traits(kernel), self.request.extents
        if traits.writes_along or sum(extent > 1 for extent in extents) < 2:
            return False
        expected = CostModel(self._state.limits, traits, self.request).seconds(self.plan.launches)
        return self._account.default_seconds > figures.SUSPECT_SLOWNESS * expected

    def _try_next(
        self, learner: Learner, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList
    ) -> cl.Event | None:
        was_put_off = self._put_off is not None
        choice, self._put_off = self._put_off or learner.next_trial(), None
        if choice is None:
            if self._pending:
                # Timings are asked after less and less often, as each question costs a call.
                self._sleep(self._launches // 64)
            else:
                # The process may grow richer sooner than this kernel's own launches would make it.
                self._sleep(min(learner.launches_to_wait(), self._launches // 4))
            return None
        started = time.perf_counter()
        route = self._route_of(learner, choice, kernel)
        if isinstance(route, TwinRoute) and choice != "auto":
            has_arguments = len(ask_for_record(kernel).values) == kernel.num_args
            if not has_arguments and not was_put_off:
                self._put_off = choice
                return None
            route = route if has_arguments and route.prepare(queue, kernel) else None
        self._account.pay(time.perf_counter() - started)
        if route is None:
            learner.report(choice, None)
            return None
        return self._time(choice, route, queue, kernel, wait_for)

    def _route_of(self, learner: Learner, choice: Choice, kernel: cl.Kernel) -> Route | None:
        if choice not in self._routes:
            with suppress(LaunchError):
                plan = learner.space.plan(
                    choice, "adaptive: the fastest on this program's launches"
                )
                self._routes[choice] = self._state.route_for(kernel, self.request, plan)
        return self._routes.get(choice)

    def _time(
        self,
        choice: Choice | None,
        route: Route,
        queue: cl.CommandQueue,
        kernel: cl.Kernel,
        wait_for: WaitList,
    ) -> cl.Event:
        started = time.perf_counter()
        stopwatch.profiling_queue(queue)
        self._account.pay(time.perf_counter() - started)
        started = time.perf_counter()
        try:
            event, timed = stopwatch.enqueue_timed(route, queue, kernel, wait_for)
        except BaseException:
            if self._learner is not None and choice is not None:
                self._learner.report(choice, None)
            raise
        # Much longer than usual is planning or a build that `auto` would have done too.
        usual = figures.TIMING_SECONDS
        self._account.pay(usual / 2 + min(time.perf_counter() - started, 4 * usual))
        self._pending.append((choice, timed))
        return event

    def _collect(self) -> None:
        started = time.perf_counter()
        learner, account = self._learner, self._account
        for trial in list(self._pending):
            choice, event = trial
            if not is_over(event):
                continue
            self._pending.remove(trial)
            try:
                seconds, delay = stopwatch.device_seconds(event), stopwatch.delay_seconds(event)
            except cl.Error:
                # The launch failed, or the driver does not profile.
                return self._stop(self.current)
            if learner is not None and choice is not None:
                learner.report(choice, seconds, delay)
                self._use(self._routes[learner.leader])
            else:
                account.default_seconds = account.leader_seconds = seconds
                account.earn(self._launches)
        account.pay(time.perf_counter() - started)

    def _settle(self, learner: Learner, ratio: float) -> None:
        self._use(self._routes[learner.leader])
        self._stop(self.current)
        seconds = learner.search.seconds(learner.leader)
        if seconds is not None:
            state = self._state
            entry = state.stored.add(
                *(self.request.extents, learner.leader, state.includes),
                *(seconds, seconds / ratio, "adaptive"),
            )
            # No launch waits for the disk. Python starts no thread while it shuts down.
            with suppress(RuntimeError):
                threading.Thread(
                    None, location.save, "clsize-store", [[entry]], daemon=False
                ).start()

    def _can_pay(self, price: float) -> bool:
        """If not, it sleeps until it can."""
        launches = self._account.launches_until(price)
        self._sleep(launches)
        return not launches

    def _sleep(self, launches: int) -> None:
        """The next step is taken after this many launches."""
        self._nap_left = self._nap = max(launches, 1)

    def _use(self, route: Route) -> None:
        self.current, self.plan = route, route.plan

    def _stop(self, route: Route) -> None:
        self._sleep(NEVER)
        self._pending.clear()
        self._state.replace_route(self, route)
