"""One whole search within a time budget, given a way to time a candidate and to check it."""

from collections.abc import Callable

from clsize.tuning import figures
from clsize.tuning.race import run_steps
from clsize.tuning.search import Search
from clsize.tuning.space import Choice


class _Schedule:
    """What timings have cost on the clock, and so whether there is time for more."""

    def __init__(self, search: Search, clock: Callable[[], float], deadline: float) -> None:
        self._search, self._clock, self._deadline = search, clock, deadline
        self._started = self._round_started = self._race_ends = clock()
        self.costs: list[float] = []

    def may_screen(self) -> bool:
        # The first timing pays for much that later ones do not, such as a compile or a twin.
        first, *later = self.costs
        step = max(later[-4:], default=first)
        least = min(later, default=self._search.seconds(self._search.default) or first)
        return self._has_time_for(step + figures.TIMINGS_KEPT_FOR_RACE * least)

    def may_race(self, rounds: int) -> bool:
        now = self._clock()
        last_round, self._round_started = now - self._round_started, now
        if not rounds:
            self._race_ends = now + figures.RACE_SHARE * (now - self._started)
            # What looks like a gain gets one round even when time is up, or it would be lost.
            return self._search.leader != self._search.default or self._has_time_for(0)
        # Further rounds run only while they are a small part of the whole search.
        is_cheap = now < self._race_ends and rounds < figures.MAX_ROUNDS
        return (rounds < figures.USUAL_ROUNDS or is_cheap) and self._has_time_for(last_round)

    def _has_time_for(self, seconds: float) -> bool:
        fits = self._clock() + seconds <= self._deadline
        self._search.is_cut_short |= not fits
        return fits


def run_search(
    search: Search,
    time: Callable[[Choice], float | None],
    matches: Callable[[Choice], bool],
    clock: Callable[[], float],
    deadline: float,
    exhaustive: bool = False,
) -> float:
    """Leaves the winner in `search.leader`, and returns its time over the default's."""
    schedule = _Schedule(search, clock, deadline)
    may_screen = schedule.may_screen

    def timed(choice: Choice) -> float | None:
        before = clock()
        seconds = time(choice)
        schedule.costs.append(clock() - before)
        return seconds

    def screen() -> None:
        run_steps(
            search.screen(may_screen, figures.TUNE_MIN_EXPECTED_GAIN, lambda: deadline - clock()),
            timed,
        )

    run_steps(search.begin(), timed)
    screen()
    run_steps(search.try_each(search.origins if exhaustive else search.named, may_screen), timed)
    while True:
        # A rule's size may have shown the way to others, or the winner may have been rejected.
        screen()
        ratio = run_steps(search.race_finalists(schedule.may_race), timed)
        if search.leader == search.default or matches(search.leader):
            return ratio
        search.reject(search.leader)
