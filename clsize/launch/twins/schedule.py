"""When a range's twins are made: in steps between its launches, once it has proved hot."""

import functools
import threading
import weakref
from collections.abc import Callable, Generator, Iterator
from math import ceil, prod
from typing import NamedTuple, TypeVar

import pyopencl as cl

from clsize.device import background, waiting
from clsize.device.routes import Route, WaitList
from clsize.device.state import part_of
from clsize.device.timing import BracketedRoute
from clsize.launch.capture.arguments import keep_recording
from clsize.launch.measuring.twin_trials import price_of_trial
from clsize.launch.twins.building import context_twins
from clsize.launch.twins.specialiser import Case, Specialiser
from clsize.launch.twins.time_spent import TimeSpent
from clsize.planning.figures import ANALYSIS_SECONDS, TWIN_SECONDS, figures_for
from clsize.planning.payoff import NEVER
from clsize.tuning import budget, figures

Result = TypeVar("Result")
Steps = Generator[int | Route, None, Result]
"""Each yields how many launches to let pass, or a route for this launch."""

# The first two launches may include a compile. A small range is seldom worth timing soon.
_FIRST_TIMED_LAUNCH = 3
_LAST_FIRST_TIMED_LAUNCH = 64
_ITEMS_BEFORE_TIMING = 2**20
_PACE_SECONDS = 0.01
_LAUNCHES_SOUGHT = 64
# After a twin has lost on a shorter launch, even looking at its arguments costs too much.
_SHORT_SECONDS = 200e-6


class _Launch(NamedTuple):
    queue: cl.CommandQueue
    kernel: cl.Kernel
    wait_for: WaitList


class _Timings(dict[int, BracketedRoute]):
    """The queue owns those under way, as their events keep its context alive."""

    def __init__(self, queue: cl.CommandQueue) -> None:
        super().__init__()


def _is_under_way(timed: BracketedRoute | None) -> bool:
    return timed is not None and not timed.is_over()


class SpecialisingRoute(Route):
    """Selects a twin whose assumptions hold, or else the general route.

    Only launches with something left to try count towards the next step.
    """

    def __init__(
        self, specialiser: Specialiser, is_eager: bool, on_idle: Callable[[], None]
    ) -> None:
        """If `is_eager`, each new case gets a twin at its first launch, untimed."""
        self._on_idle = on_idle
        self.specialiser = specialiser
        self._time = TimeSpent(specialiser)
        self._steps = self._eager_steps() if is_eager else self._patient_steps()
        self._launches_to_pass = 1 if is_eager else 2
        self._launch: _Launch | None = None
        """Set only during a step, so that nothing of the user's is kept alive."""
        self._lock = threading.Lock()

    def select(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> Route:
        specialiser = self.specialiser
        route: Route | None = None
        self._time.launches += 1
        for case in specialiser.cases:
            if not case.assumptions.hold(keep_recording(kernel)):
                continue
            case.rest -= 1
            route = part_of(queue, context_twins).routes.get(case.twin) if case.twin else None
            if case.rest > 0 and (route or not case.twin):
                return route or specialiser.general.select(queue, kernel, wait_for)
            break
        self._launches_to_pass -= 1
        if self._launches_to_pass <= 0:
            route = self._step(_Launch(queue, kernel, wait_for)) or route
        return route or specialiser.general.select(queue, kernel, wait_for)

    @property
    def is_idle(self) -> bool:
        """It has no twin and will make none, so launches need not pass through it."""
        return self._launches_to_pass == NEVER and not any(c.twin for c in self.specialiser.cases)

    def specialise_now(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, timed: bool = True, store: bool = True
    ) -> Route | None:
        """The twin for the kernel's present arguments, at any cost. The queue must be idle."""
        specialiser, known = self.specialiser, keep_recording(kernel)
        case = specialiser.case_of(known)
        if len(known) != specialiser.code.argument_count:
            specialiser.explain("its arguments are not known, or cannot be copied")
        elif case is None and specialiser.may_have_twins(kernel):
            case = specialiser.add_case(kernel, [known])
        while case and case.untried and (timed or not case.twin):
            specialiser.try_next(queue, kernel, case, timed=timed, store=store)
        if case is None:
            return None
        case.rest = NEVER
        return specialiser.route_of(queue, case)

    def _step(self, launch: _Launch) -> Route | None:
        if self._lock.locked():
            return None
        with self._lock:
            try:
                self._launch = launch
                # After an error or Ctrl-C within a step, there are no more.
                step = next(self._steps, NEVER)
            finally:
                self._launch = None
        self._launches_to_pass = 1 if isinstance(step, Route) else step
        if self.is_idle:
            self._on_idle()
        return step if isinstance(step, Route) else None

    @property
    def _now(self) -> _Launch:
        assert self._launch is not None
        return self._launch

    def _case_now(self) -> Case | None:
        return self.specialiser.case_of(keep_recording(self._now.kernel))

    def _eager_steps(self) -> Iterator[int | Route]:
        specialiser = self.specialiser
        while self._case_now() or specialiser.may_have_twins(self._now.kernel):
            is_known = len(keep_recording(self._now.kernel)) == specialiser.code.argument_count
            is_idle = is_known and waiting.drain(self._now.queue, self._now.wait_for, TWIN_SECONDS)
            yield (is_idle and self.specialise_now(*self._now[:2], timed=False)) or 1

    def _patient_steps(self) -> Iterator[int | Route]:
        specialiser = self.specialiser
        if not (yield from self._until_hot()):
            return
        specialiser.status = "the script has not run for long enough to pay for a twin"
        if not (yield from self._in_background(ANALYSIS_SECONDS, self._analysis)):
            return
        while True:
            case = self._case_now() or (yield from self._new_case())
            if case is None:
                return
            yield from self._improve(case)
            if not case.twin and case.outcome and case.outcome.general_seconds < _SHORT_SECONDS:
                return
            yield self._launches_in(
                _PACE_SECONDS if self._time.has_head_start else figures.HOT_SECONDS
            )

    def _until_hot(self) -> Steps[bool]:
        """False if its launches cannot be timed, or are too short for a twin to matter."""
        specialiser, time = self.specialiser, self._time
        if time.has_head_start:
            return True
        wait = min(
            _ITEMS_BEFORE_TIMING // prod(specialiser.request.extents), _LAST_FIRST_TIMED_LAUNCH
        )
        yield max(wait, _FIRST_TIMED_LAUNCH) - time.launches
        # Twice, as one timing may include a compile or another program's work.
        for _ in range(2):
            # An attempt fails if its queue is dropped, so there is a second.
            if not time.note((yield from self._timing()) or (yield from self._timing())):
                specialiser.explain("its launches could not be timed")
                return False
            if time.seconds < figures_for(specialiser.code.limits).device_launch_us * 3e-6:
                specialiser.explain("it takes little longer than launching does")
                return False
            if (left := figures.HOT_SECONDS - time.total) > 0:
                yield self._launches_in(left)
        return True

    def _timing(self) -> Steps[float | None]:
        timings, key = part_of(self._now.queue, _Timings), id(self)
        timings[key] = BracketedRoute(self.specialiser.general.select(*self._now))
        timed = weakref.ref(timings[key])
        del timings
        yield timed() or 1
        while _is_under_way(timed()):
            yield from self._keep_pace()
        return route.seconds() if (route := timed()) else None

    def _analysis(self, launch: _Launch) -> bool:
        return self.specialiser.may_have_twins(launch.kernel)

    def _new_case(self) -> Steps[Case | None]:
        """Watches a few launches that no case covers."""
        specialiser, launches = self.specialiser, []
        for _ in range(_LAUNCHES_SOUGHT):
            known = keep_recording(self._now.kernel)
            if len(known) == specialiser.code.argument_count and not self._case_now():
                launches.append(dict(known))
            is_slow = len(launches) > 2 and self._time.seconds > figures.HOT_SECONDS
            if is_slow or len(launches) == figures.LAUNCHES_WATCHED:
                with budget.process.charging():
                    may_add = specialiser.may_have_twins(self._now.kernel)
                    return specialiser.add_case(self._now.kernel, launches) if may_add else None
            yield 1
        specialiser.explain("its arguments are not known, or cannot be copied")
        return None

    def _improve(self, case: Case) -> Steps[None]:
        """Builds the case's twin for this context; or, if that is there, tries the next."""
        specialiser = self.specialiser
        if case.twin and case.twin not in part_of(self._now.queue, context_twins).routes:
            yield from self._in_background(
                ANALYSIS_SECONDS, lambda launch: bool(specialiser.route_of(launch.queue, case))
            )
            return
        if not case.untried or case.rest > 0:
            return
        twin = case.untried[0]
        is_built = twin in part_of(self._now.queue, context_twins).routes or (
            yield from self._in_background(
                TWIN_SECONDS, lambda launch: bool(part_of(launch.queue, context_twins).build(twin))
            )
        )
        if not is_built:
            return specialiser.give_up(case, "its twin could not be built")
        for _ in range(_LAUNCHES_SOUGHT):
            if self._case_now() is case:
                break
            yield 1
        else:
            return
        self._try(case)

    def _try(self, case: Case) -> None:
        specialiser, seconds = self.specialiser, self._time.seconds
        uses = specialiser.code.details(self._now.kernel).uses
        price = price_of_trial(
            specialiser.code.limits, keep_recording(self._now.kernel), uses, seconds
        )
        if (
            case.untried
            and budget.process.balance >= price
            and waiting.drain(self._now.queue, self._now.wait_for, 2 * max(seconds, _PACE_SECONDS))
        ):
            with budget.process.charging():
                specialiser.try_next(*self._now[:2], case)

    def _in_background(
        self, price: float, work: Callable[[_Launch], Result]
    ) -> Steps[Result | None]:
        # The whole price must be at hand, as a script that ends now waits for the job.
        while (is_busy := background.is_busy()) or budget.process.balance < price:
            yield from self._keep_pace() if is_busy else [self._launches_in(_PACE_SECONDS)]
        job = background.Job(functools.partial(work, self._now))
        while not job.is_done():
            yield from self._keep_pace()
        return job.result

    def _keep_pace(self) -> Steps[None]:
        launches = self._launches_in(_PACE_SECONDS)
        waiting.keep_pace(self._now.queue, id(self), launches * self._time.seconds)
        yield launches

    def _launches_in(self, seconds: float) -> int:
        return ceil(seconds / self._time.seconds) if self._time.seconds else 8
