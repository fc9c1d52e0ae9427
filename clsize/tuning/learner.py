"""`adaptive` without the device: which launches are trials, and which plan leads."""

import random
from collections import defaultdict
from math import exp, log
from statistics import fmean
from typing import Any

from clsize.model import Shape
from clsize.planning.figures import COMPILE_SECONDS
from clsize.tuning import figures
from clsize.tuning.budget import RangeBudget
from clsize.tuning.race import Timings, nest_steps, race
from clsize.tuning.search import Search, Steps
from clsize.tuning.space import Choice, Space


class Learner:
    """Ask `next_trial` before a launch, and `report` each trial, in any order and at any time."""

    def __init__(self, space: Space, budget: RangeBudget, seconds: float | None = None) -> None:
        """`seconds` is the default's time on the device, if that is known."""
        self.space = space
        self.search = Search(space, paired=True)
        self.ratio: float | None = None
        """Once it has settled, the leader's time over the default's."""
        self._budget = budget
        self._compiled = self._sizes("auto")
        self._compile_seconds = COMPILE_SECONDS
        if seconds is not None:
            self.search.samples["auto"].append(space.with_overheads(seconds, "auto"))
        self._steps = self._all_steps()
        self._timings: Timings[Choice] = {}
        self._history: dict[Choice, list[float]] = defaultdict(list)
        self._unsent: list[Choice] = []
        self._round_cost = 0.0
        self._awaited = 0
        self._advance(None)

    @property
    def leader(self) -> Choice:
        """What launches run between trials: the default, until another is clearly better."""
        search = self.search
        if self.ratio or search.leader == "auto":
            return search.leader
        # The search goes by the least timing, which flatters a plan that suits only some launches.
        lately = fmean(self._history[search.leader][-figures.BLOCK_LAUNCHES :])
        is_clear = search.log_ratios[search.leader] < -figures.RETIME_GAP
        return search.leader if is_clear and lately < fmean(search.samples["auto"]) else "auto"

    def launches_to_wait(self) -> int:
        """How many launches must pass before the next trials are paid for."""
        return self._budget.launches_until(self._round_cost) if self._round_cost else 0

    def next_trial(self) -> Choice | None:
        """None while timings are awaited, or while the budget is short."""
        if not self._unsent or self.launches_to_wait():
            return None
        # A round that has begun is finished, or what it has cost would be wasted.
        self._round_cost = 0.0
        self._awaited += 1
        return self._unsent.pop(0)

    def report(self, choice: Choice, seconds: float | None, delay: float = 0.0) -> None:
        """Its `seconds`, or None for a failure, and any `delay` that is not part of those."""
        self._awaited -= 1
        if seconds is not None:
            self._record(choice, self.space.with_overheads(seconds, choice), delay)
        if not self._awaited and not self._unsent:
            self._advance(self._timings)

    def _record(self, choice: Choice, seconds: float, delay: float) -> None:
        excess = max(seconds - self._budget.leader_seconds, 0)
        self._budget.spend(excess)
        new = self._sizes(choice) - self._compiled
        self._compiled |= new
        if new and self.space.limits.compiles_each_local_size:
            self._budget.spend(delay)
            # With the driver's disk cache warm, a new size costs next to nothing.
            self._compile_seconds = max(delay or excess, self._compile_seconds / 4)
            if self.space.may_hide_compiling(excess):
                return self._unsent.append(choice)
        self._timings[choice] = seconds
        self._history[choice].append(seconds)

    def _advance(self, timings: Any) -> None:
        self._timings = {}
        try:
            self._unsent = list(self._steps.send(timings))
        except StopIteration as end:
            self.ratio = end.value
        samples = self.search.samples[self.leader]
        if samples:
            self._budget.expected_gain = self._gain_worth_overspending()
            seconds = min(samples[-2:])
            ratio = self.ratio or self.search.pessimistic_ratio(self.leader)
            self._budget.leader_seconds = seconds
            self._budget.default_seconds = seconds / ratio
        self._round_cost = sum(map(self._cost, self._unsent))

    def _gain_worth_overspending(self) -> float:
        expected_gain, level = self.search.expected_gain, self.search.log_ratios[self.leader]
        if level < -figures.DECISIVE_GAIN and expected_gain >= figures.MODERATE_EXPECTED_GAIN:
            # The gain that has been made will repay the trial that found it.
            return expected_gain + 1 - exp(level)
        return expected_gain if expected_gain >= figures.LARGE_EXPECTED_GAIN else 0.0

    def _all_steps(self) -> Steps[float]:
        yield from self.search.begin()
        yield from self.search.screen(lambda: True, figures.ADAPTIVE_MIN_EXPECTED_GAIN)
        ratio = yield from self.search.race_finalists(_may_race)
        return ratio if self.search.leader == "auto" else (yield from self._confirm(ratio))

    def _confirm(self, ratio: float) -> Steps[float]:
        """The winner may only have met lighter launches, unless its gain dwarfs how they vary."""
        winner = self.search.leader
        yield from self._time_blocks([winner])
        spread = max(log(max(times) / min(times)) for times in self._history.values() if times)
        if -log(ratio) > figures.STEADY_GAIN * spread:
            return ratio
        rounds = race("auto", [winner], random.Random(0), _may_race)
        confirmed, ratio = yield from nest_steps(rounds, self._time_blocks)
        if confirmed != winner:
            self.search.reject(winner)
        return ratio

    def _time_blocks(self, choices: list[Choice]) -> Steps[Timings[Choice]]:
        """The mean time of each, over successive launches."""
        starts = {choice: len(self._history[choice]) for choice in choices}
        timed = yield [choice for choice in choices for _ in range(figures.BLOCK_LAUNCHES)]
        return {choice: fmean(self._history[choice][starts[choice] :]) for choice in timed}

    def _cost(self, choice: Choice) -> float:
        budget = self._budget
        seconds = budget.default_seconds * self.search.pessimistic_ratio(choice)
        cost = figures.TIMING_SECONDS + max(seconds - budget.leader_seconds, 0)
        if self.space.limits.compiles_each_local_size:
            cost += self._compile_seconds * len(self._sizes(choice) - self._compiled)
        return cost

    def _sizes(self, choice: Choice) -> set[Shape | None]:
        return {launch.local_size for launch in self.space.unchecked_plan(choice).launches}


def _may_race(rounds: int) -> bool:
    return rounds < figures.ADAPTIVE_ROUNDS
