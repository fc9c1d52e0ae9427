"""The route that sends each launch of a range to a specialised twin, or past them all."""

import threading
from collections.abc import Callable

import pyopencl as cl

from clsize.device.routes import Route, WaitList
from clsize.device.state import part_of
from clsize.launch.capture.arguments import keep_recording
from clsize.launch.twins.building import context_twins
from clsize.launch.twins.schedule import PendingLaunch, Schedule
from clsize.launch.twins.specialiser import Specialiser
from clsize.planning.payoff import NEVER


class SpecialisingRoute(Route):
    """Launches with something left to try also count down to the schedule's next step."""

    def __init__(
        self, specialiser: Specialiser, is_eager: bool, on_idle: Callable[[], None]
    ) -> None:
        """If `is_eager`, each new case gets a twin at its first launch, untimed."""
        self.specialiser, self._on_idle = specialiser, on_idle
        self._schedule = Schedule(specialiser, is_eager)
        self._time = self._schedule.time
        self._launches_to_step = 1 if is_eager else 2
        self._lock = threading.Lock()

    @property
    def is_idle(self) -> bool:
        """It has no twin and will make none, so launches need not pass through it."""
        return self._launches_to_step == NEVER and not any(c.twin for c in self.specialiser.cases)

    def select(self, queue: cl.CommandQueue, kernel: cl.Kernel, wait_for: WaitList) -> Route:
        specialiser = self.specialiser
        route: Route | None = None
        self._time.launches += 1
        for case in specialiser.cases:
            if not case.assumptions.hold(keep_recording(kernel)):
                continue
            case.launches_to_retry -= 1
            route = part_of(queue, context_twins).routes.get(case.twin) if case.twin else None
            if case.launches_to_retry > 0 and (route or not case.twin):
                return route or specialiser.general.select(queue, kernel, wait_for)
            break
        self._launches_to_step -= 1
        if self._launches_to_step <= 0 and not self._lock.locked():
            with self._lock:
                step = self._schedule.step(PendingLaunch(queue, kernel, wait_for))
            route, self._launches_to_step = (step, 1) if isinstance(step, Route) else (route, step)
            if self.is_idle:
                self._on_idle()
        return route or specialiser.general.select(queue, kernel, wait_for)
