"""When a range's twins are made: in steps between its launches, once it has proved hot.

The steps are one generator, which is resumed at a launch and yields when it needs a later one.
"""

import functools
import weakref
from collections.abc import Callable, Generator
from math import ceil, prod
from typing import NamedTuple, TypeVar

import pyopencl as cl

from clsize.device import background, waiting
from clsize.device.bounded import BoundedDict
from clsize.device.routes import Route, WaitList
from clsize.device.state import part_of
from clsize.device.timing import BracketedRoute
from clsize.launch.capture.arguments import keep_recording
from clsize.launch.measuring.twin_trials import LiveLaunch, price_of_trial
from clsize.launch.twins.building import context_twins
from clsize.launch.twins.specialiser import Case, Specialiser
from clsize.launch.twins.time_spent import TimeSpent
from clsize.planning.figures import ANALYSIS_SECONDS, TWIN_SECONDS, figures_for
from clsize.planning.payoff import NEVER
from clsize.tuning import budget, figures

Result = TypeVar("Result")
Step = int | Route
"""How many launches to let pass before the next step, or else a route for this launch."""
Steps = Generator[Step, None, Result]

# The first two launches may include a compile. A small range is seldom worth timing soon.
_FIRST_TIMED_LAUNCHES = range(3, 65)
_ITEMS_BEFORE_TIMING = 2**20
_PACE_SECONDS = 0.01
_LAUNCHES_SOUGHT = 64
_LEAST_LAUNCH_COSTS = 3
# After a twin has lost on a shorter launch, even looking at its arguments costs too much.
_SHORT_SECONDS = 200e-6
_UNPAID = "the script has not run for long enough to pay for a twin"


class PendingLaunch(NamedTuple):
    queue: cl.CommandQueue
    kernel: cl.Kernel
    wait_for: WaitList


class _Timings(BoundedDict[int, BracketedRoute]):
    """The queue owns those under way, as their events keep its context alive."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        super().__init__(256)


class Schedule:
    def __init__(self, specialiser: Specialiser, is_eager: bool) -> None:
        self.time = TimeSpent(specialiser)
        self._specialiser = specialiser
        self._begin = Schedule._at_once if is_eager else Schedule._when_hot
        self._steps = self._begin(self)
        self._launch: PendingLaunch
        """It exists only during a step, so that nothing of the user's is kept alive."""

    def step(self, launch: PendingLaunch) -> Step:
        try:
            self._launch = launch
            return next(self._steps, NEVER)
        except KeyboardInterrupt:  # It has ended the generator, but a notebook carries on.
            self._steps = self._begin(self)
            raise
        finally:
            del self._launch

    def _at_once(self) -> Steps[None]:
        specialiser = self._specialiser
        while self._case() or specialiser.may_have_twins(self._launch.kernel):
            is_ready = specialiser.arguments_of(self._launch.kernel) is not None
            if is_ready and waiting.drain(self._launch.queue, self._launch.wait_for, TWIN_SECONDS):
                yield (
                    specialiser.specialise(self._launch.queue, self._launch.kernel, timed=False)
                    or 1
                )
            else:
                yield 1

    def _when_hot(self) -> Steps[None]:
        specialiser, time = self._specialiser, self.time
        if not time.was_hot_before and not (yield from self._until_hot()):
            return
        specialiser.status = _UNPAID
        if not (yield from self._in_background(ANALYSIS_SECONDS, self._analyse)):
            budget.process.withdraw(id(self))
            return
        while True:
            if case := self._case() or (yield from self._new_case()):
                yield from self._improve(case)
                if not case.twin and case.outcome and case.outcome.general_seconds < _SHORT_SECONDS:
                    return
            yield self._launches_in(_PACE_SECONDS if time.was_hot_before else figures.HOT_SECONDS)

    def _until_hot(self) -> Steps[bool]:
        """False if its launches cannot be timed, or are too short for a twin to matter."""
        specialiser, time = self._specialiser, self.time
        number = _ITEMS_BEFORE_TIMING // prod(specialiser.request.extents)
        yield min(max(number, _FIRST_TIMED_LAUNCHES[0]), _FIRST_TIMED_LAUNCHES[-1]) - time.launches
        least = _LEAST_LAUNCH_COSTS * figures_for(specialiser.code.limits).device_launch_us * 1e-6
        # Twice, as one timing may include a compile or another program's work.
        for _ in range(2):
            # An attempt fails if its queue is dropped, so there is a second.
            if not time.note((yield from self._timing()) or (yield from self._timing())):
                specialiser.explain("its launches could not be timed")
                return False
            if time.seconds < least:
                specialiser.explain("it takes little longer than launching does")
                return False
            if time.total < figures.HOT_SECONDS:
                yield self._launches_in(figures.HOT_SECONDS - time.total)
        return True

    def _timing(self) -> Steps[float | None]:
        timed = self._timed_route()
        yield timed() or 1
        while _is_under_way(timed()):
            yield self._keep_pace()
        return route.seconds() if (route := timed()) else None

    def _timed_route(self) -> weakref.ref[BracketedRoute]:
        route = BracketedRoute(self._specialiser.general.select(*self._launch))
        return weakref.ref(part_of(self._launch.queue, _Timings).put(id(self), route))

    def _analyse(self, launch: PendingLaunch) -> bool:
        return self._specialiser.may_have_twins(launch.kernel)

    def _case(self) -> Case | None:
        return self._specialiser.case_of(keep_recording(self._launch.kernel))

    def _new_case(self) -> Steps[Case | None]:
        """From a few launches that no case covers; None if there are too few of those."""
        specialiser, launches = self._specialiser, []
        wanted = 3 if self.time.seconds > figures.HOT_SECONDS else figures.LAUNCHES_WATCHED
        for _ in range(_LAUNCHES_SOUGHT if specialiser.has_room else 0):
            known = specialiser.arguments_of(self._launch.kernel)
            if known is not None and not self._case():
                launches.append(dict(known))
            if len(launches) == wanted:
                specialiser.status = _UNPAID
                with budget.process.charging():
                    return specialiser.add_case(self._launch.kernel, launches)
            yield 1
        return None

    def _improve(self, case: Case) -> Steps[None]:
        """Builds the case's twin for this context; or, if that is there, tries the next."""
        if case.twin and case.twin not in part_of(self._launch.queue, context_twins).routes:
            # A twin goes with its context's last queue, so a script may never keep one for long.
            case.rebuilds += 1
            if case.rebuilds > 2:
                yield self._launches_in(figures.HOT_SECONDS * 2**case.rebuilds)
            yield from self._in_background(TWIN_SECONDS, functools.partial(self._rebuild, case))
        elif case.untried and case.launches_to_retry <= 0:
            if case.untried[0] not in part_of(self._launch.queue, context_twins).routes:
                # The best guess that the budget covers goes first.
                case.untried.sort(key=lambda twin: twin.price > budget.process.balance)
                price = case.untried[0].price
                if not self._may_spend(price):
                    return
                yield from self._in_background(price, functools.partial(self._build, case))
            for _ in range(_LAUNCHES_SOUGHT):
                if self._case() is case:
                    return self._try(case)
                yield 1

    def _rebuild(self, case: Case, launch: PendingLaunch) -> None:
        budget.process.withdraw(id(self))  # Once it is built, there may be no further step.
        self._specialiser.route_of(launch.queue, case)

    def _build(self, case: Case, launch: PendingLaunch) -> None:
        if not part_of(launch.queue, context_twins).build(case.untried[0]):
            self._specialiser.give_up(case, "its twin could not be built")

    def _try(self, case: Case) -> None:
        (queue, kernel, wait_for), seconds = self._launch, self.time.seconds
        if not case.untried or case.untried[0] not in part_of(queue, context_twins).routes:
            return
        if not self._may_spend(price_of_trial(case.untried[0], kernel, seconds)):
            return
        budget.process.withdraw(id(self))
        if waiting.drain(queue, wait_for, 2 * max(seconds, _PACE_SECONDS)):
            live = LiveLaunch(seconds, budget.process.balance)
            with budget.process.charging():
                self._specialiser.try_next(queue, kernel, case, live=live)

    def _may_spend(self, price: float) -> bool:
        """The range with the most time to gain for the price goes first."""
        return budget.process.claim(id(self), price, self.time.total / (TWIN_SECONDS + price))

    def _in_background(
        self, price: float, work: Callable[[PendingLaunch], Result]
    ) -> Steps[Result | None]:
        # The whole price must be at hand, as a script that ends now waits for the job.
        while not self._may_spend(price) or background.is_busy():
            yield self._keep_pace() if background.is_busy() else self._launches_in(_PACE_SECONDS)
        job = background.Job(functools.partial(work, self._launch))
        while not job.is_done():
            yield self._keep_pace()
        return job.result

    def _keep_pace(self) -> int:
        launches = self._launches_in(_PACE_SECONDS)
        waiting.keep_pace(self._launch.queue, id(self), launches * self.time.seconds)
        return launches

    def _launches_in(self, seconds: float) -> int:
        return ceil(seconds / self.time.seconds) if self.time.seconds else 8


def _is_under_way(timed: BracketedRoute | None) -> bool:
    return timed is not None and not timed.is_over()
