"""The route that sends each launch of a range to a specialised twin, or past them all."""

import threading
from collections.abc import Callable

import pyopencl as cl

from clsize.device.routes import Offset, PendingLaunch, Route, WaitList
from clsize.device.state import part_of
from clsize.launch.twins import schedule
from clsize.launch.twins.building import context_twins
from clsize.launch.twins.cases import Case
from clsize.launch.twins.specialiser import Specialiser
from clsize.tuning import budget


class SpecialisingRoute(Route):
    """Each launch also counts down to the next step: its case's, or else the range's."""

    def __init__(
        self, specialiser: Specialiser, is_eager: bool, on_idle: Callable[[], None]
    ) -> None:
        """If `is_eager`, each new case gets a twin at its first launch, untimed."""
        self.specialiser, self._is_eager, self._on_idle = specialiser, is_eager, on_idle
        self._launches_to_step = 1
        self._lock = threading.Lock()

    @property
    def is_idle(self) -> bool:
        """It has no twin and will make none, so launches need not pass through it."""
        specialiser = self.specialiser
        return specialiser.is_closed and not any(c.twin or c.untried for c in specialiser.cases)

    def select(
        self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList, offset: Offset
    ) -> Route:
        specialiser = self.specialiser
        specialiser.time.launches += 1
        case = specialiser.case_of(kernel, offset) if specialiser.cases else None
        route = case and case.twin and part_of(queue, context_twins).routes.get(case.twin)
        if case is None:
            self._launches_to_step -= 1
            is_due = self._launches_to_step <= 0
        else:
            case.launches += 1
            is_due = not route if self._is_eager else case.launches >= case.next_step
        if is_due and not self._lock.locked():
            with self._lock:
                if timed := self._step(case, PendingLaunch(queue, kernel, wait_for, offset)):
                    return timed
            case = case or specialiser.case_of(kernel, offset)
            route = case and case.twin and part_of(queue, context_twins).routes.get(case.twin)
        if case and route:
            budget.process.saved += case.saving
            return route
        return specialiser.general.select(queue, kernel, wait_for, offset)

    def _step(self, case: Case | None, launch: PendingLaunch) -> Route | None:
        specialiser = self.specialiser
        if self._is_eager:
            route, launches = schedule.eager_step(specialiser, case, launch)
        elif case is None:
            route, launches = schedule.watching_step(specialiser, launch)
        else:
            route, launches = schedule.case_step(specialiser, case, launch)
        if case is None:
            self._launches_to_step = launches
        else:
            case.next_step = case.launches + launches
        if self.is_idle:
            self._on_idle()
        return route
