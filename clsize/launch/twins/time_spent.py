"""How long a range keeps the device busy, in this run and in the last."""

from statistics import median_low

from clsize.device.routes import Route
from clsize.device.timing import TimedRoute, Timing
from clsize.tuning import figures


class TimeSpent:
    def __init__(self) -> None:
        self.launches = 0
        self.earlier = 0.0
        """The seconds that the last run took over it, or would have without twins."""
        self.failures = 0
        """Of timings, as when the driver does not profile."""
        self._samples: list[float] = []
        self._timing: Timing | None = None
        self._last_timed = -1
        self._lead = 0
        """The most launches that were enqueued while one that was timed had yet to end."""

    @property
    def seconds(self) -> float:
        """Of one launch without a twin; 0 until that is known."""
        timing = self._timing
        if timing is not None and timing.is_over():
            self._timing = None
            if timing.seconds:
                self.note(timing.seconds)
            else:
                self.failures += 1
        elif timing is not None:
            self._lead = max(self._lead, self.launches - self._last_timed)
        return median_low(self._samples or [0.0])

    @property
    def so_far(self) -> float:
        return self.launches * self.seconds

    @property
    def total(self) -> float:
        return max(self.earlier, self.so_far)

    @property
    def runs_ahead(self) -> bool:
        """Whether the program enqueues much of the range's work before it waits."""
        return self._lead > max(figures.LAUNCHES_IN_A_ROW, self.launches / 8)

    def note(self, seconds: float) -> None:
        self._samples.append(seconds)

    def timed_if_due(self, route: Route) -> Route:
        """Timings come less and less often, and out of step with loops of any short period."""
        is_wanted = self._timing is None and len(self._samples) < figures.TIMINGS_A_RANGE
        if not is_wanted or self.launches <= 1.5 * self._last_timed or route.must_compile:
            return route
        self._last_timed = self.launches
        self._timing = timing = Timing()
        return TimedRoute(route, timing)
