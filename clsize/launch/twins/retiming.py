"""Times an adopted twin against its kernel now and then, since new data can make it the slower."""

from collections.abc import Callable
from math import ceil

from clsize.device.routes import Route
from clsize.device.timing import TimedRoute, Timing
from clsize.launch.measuring.twin_trials import Outcome
from clsize.tuning import figures


class Retiming:
    """A check is two of the program's own launches, one on each. Its cost is what the twin would
    have saved on the other, so the more it gains, the rarer are the checks."""

    def __init__(self, outcome: Outcome, launches: int, depends_on_data: bool) -> None:
        """`launches` counts those of the twin's case, here and in `route`."""
        self.outcome = outcome
        """From the trial, or from the latest check."""
        self.losses = 0
        """In a row."""
        self._share = figures.RETIMING_SHARE[depends_on_data]
        self._timings: dict[bool, Timing] = {}
        self.due = launches + self._launches_between()

    def route(self, launches: int, twin: Route, general: Callable[[], Route]) -> Route | None:
        """A timed route, if this launch is part of a check."""
        if len(self._timings) == 2 and all(each.is_over() for each in self._timings.values()):
            self._judge(launches)
        if launches < self.due or len(self._timings) == 2:
            return None
        # Each goes first in turn, as heavy and light launches may alternate.
        is_twin = (len(self._timings) + self.losses) % 2 == 1
        route = twin if is_twin else general()
        self._timings[is_twin] = timing = Timing()
        return TimedRoute(route, timing)

    def _judge(self, launches: int) -> None:
        ours, usual = self._timings[True].seconds, self._timings[False].seconds
        self._timings = {}
        if ours and usual:
            self.outcome = Outcome(True, ours, usual)
            self.losses = self.losses + 1 if ours > usual * figures.MIN_TWIN_GAIN else 0
        self.due = launches + (0 if self.losses else self._launches_between())

    def _launches_between(self) -> int:
        _, ours, usual, _ = self.outcome
        cost = max(usual - ours, 0) + 2 * figures.TIMING_SECONDS
        return ceil(max(cost / self._share, figures.RETIMING_SECONDS) / ours)
