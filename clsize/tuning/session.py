"""One whole search within a time budget, given a way to time a candidate and to check it."""

from collections.abc import Callable

from clsize.tuning import figures
from clsize.tuning.race import drive
from clsize.tuning.search import Search
from clsize.tuning.space import Choice


def run_search(
    search: Search,
    time: Callable[[Choice], float | None],
    matches: Callable[[Choice], bool],
    clock: Callable[[], float],
    deadline: float,
    exhaustive: bool = False,
) -> float:
    """Leaves the winner in `search.leader`, and returns its time over the default's."""
    started = clock()
    costs: list[float] = [0.0]

    def timed(choice: Choice) -> float | None:
        before = clock()
        seconds = time(choice)
        costs.append(clock() - before)
        return seconds

    def has_time_for(seconds: float) -> bool:
        if clock() + seconds > deadline:
            search.is_cut_short = True
        return clock() + seconds <= deadline

    def may_screen() -> bool:
        # The first timing pays for much that later ones do not.
        step = max(costs[2:][-4:], default=costs[-1])
        return has_time_for(step + figures.TIMINGS_KEPT_FOR_RACE * min(costs[1:]))

    def may_race(rounds: int) -> bool:
        # What looks like a gain gets one round even when time is up, or it would be thrown away.
        if not rounds and search.leader != search.default:
            return True
        a_round = sum(costs[-3:])
        # Past a few rounds, precision is bought only while it is a small part of the whole.
        is_cheap = clock() < race_ends and rounds < figures.MOST_ROUNDS
        return (rounds < figures.SURE_ROUNDS or is_cheap) and has_time_for(a_round * (rounds > 0))

    drive(search.begin(), timed)
    drive(search.screen(may_screen, figures.TUNE_LEAST_HOPE), timed)
    drive(search.survey(search.origins if exhaustive else search.named, may_screen), timed)
    while True:
        # A rule's size may have shown the way to others, or the winner may have been rejected.
        drive(search.screen(may_screen, figures.TUNE_LEAST_HOPE), timed)
        race_ends = clock() + figures.RACE_SHARE * (clock() - started)
        ratio = drive(search.final(may_race), timed)
        if search.leader == search.default or matches(search.leader):
            return ratio
        search.reject(search.leader)
