"""The search: time the most promising candidate until none is left, then race the best few.

It is written as generators that yield what to time and are sent the timings. So `tune` can run
it in a loop, `adaptive` from a program's own launches, and a test from a recording.
"""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from functools import cached_property
from statistics import median
from typing import TypeVar

import numpy as np

from clsize.tuning import figures
from clsize.tuning.race import Timings, nest_steps, race
from clsize.tuning.space import GENERATED, Choice, Space
from clsize.tuning.surrogate import Surrogate

Result = TypeVar("Result")
Steps = Generator[list[Choice], Timings[Choice], Result]


class Search:
    """With `paired`, the leader is re-timed beside each candidate, as the work may change."""

    def __init__(self, space: Space, default: Choice = "auto", *, paired: bool = False) -> None:
        self.space, self.default = space, default
        self.origins = space.choices()
        self.origins.setdefault(default, "stored")
        self.samples: dict[Choice, list[float]] = defaultdict(list)
        self.leader = default
        """The best so far."""
        self.log_ratios: dict[Choice, float] = {default: 0.0}
        """For each that was timed and may be chosen, the log of its time over the default's."""
        self.is_cut_short = False
        self.expected_gain = 0.0
        """While screening, the share of the time that the latest candidate was expected to save."""
        self._paired = paired
        self._choices = list(self.origins)
        self._index = {choice: index for index, choice in enumerate(self._choices)}
        self._untried = np.ones(len(self._choices), bool)
        self._untried[self._index[default]] = False
        self._group_overheads = np.array([space.group_overhead(choice) for choice in self._choices])
        self._trial_costs = np.ones(len(self._choices))
        if space.limits.compiles_each_local_size:
            self._trial_costs = np.sqrt([space.launches_of(choice) for choice in self._choices])
        self._shuffler = random.Random(0)

    @cached_property
    def _surrogate(self) -> Surrogate:
        seconds = self._fastest(self.default)
        return Surrogate(self.space, self._choices, self._index[self.default], seconds)

    @property
    def named(self) -> list[Choice]:
        """The candidates that a strategy asks for."""
        return [choice for choice, origin in self.origins.items() if origin not in GENERATED]

    def begin(self) -> Steps[None]:
        if not self.samples[self.default]:
            yield from self._time([self.default])

    def screen(
        self,
        may_go_on: Callable[[], bool],
        min_gain: float,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> Steps[None]:
        """Time candidates while one is expected to save the share `min_gain` of the time."""
        while self.samples[self.default] and may_go_on():
            gains = self._surrogate.expected_gains(self.log_ratios[self.leader]) / self._trial_costs
            # A wrong guess at the layout can be fifty times slower than the default.
            worst = np.exp(self._surrogate.mean + self._surrogate.deviation)
            is_too_long = worst * self._fastest(self.default) > seconds_left()
            gains[~self._untried | self._ruled_out() | is_too_long] = -math.inf
            index = int(gains.argmax())
            if gains[index] < min_gain:
                break
            self.expected_gain = gains[index]
            yield from self._try(self._choices[index])
        self.expected_gain = 0.0

    def try_each(self, choices: Iterable[Choice], may_go_on: Callable[[], bool]) -> Steps[None]:
        """Time each of `choices` in shuffled order, except those tried or ruled out."""
        order = list(choices)
        self._shuffler.shuffle(order)
        for choice in order:
            is_open = self._untried[self._index[choice]] and not self.is_ruled_out(choice)
            if is_open and may_go_on():
                yield from self._try(choice)

    def race_finalists(self, may_go_on: Callable[[int], bool]) -> Steps[float]:
        """Race the best few, which decides `leader`. Returns its time over the default's."""
        near = min(self.log_ratios.values()) + figures.FINALIST_GAP
        ranked = sorted(self.log_ratios, key=self.log_ratios.__getitem__)
        # A default that is far behind has lost beyond doubt, and costs the most to run again.
        is_beaten = self._lead() > figures.DECISIVE_GAIN
        baseline = self.leader if is_beaten else self.default
        baseline_ratio = math.exp(self.log_ratios[baseline])
        rivals = [each for each in ranked if each != baseline and self.log_ratios[each] < near]
        rounds = race(baseline, rivals[: figures.FINALISTS], self._shuffler, may_go_on)
        winner, ratio = yield from nest_steps(rounds, self._time)
        self.leader = winner if winner in self.log_ratios else self.default
        return baseline_ratio * ratio if self.leader != self.default else 1.0

    def reject(self, choice: Choice) -> None:
        if choice != self.default:
            self.log_ratios.pop(choice, None)
            self.leader = self.default if choice == self.leader else self.leader

    def seconds(self, choice: Choice) -> float | None:
        return median(self.samples[choice]) if self.samples[choice] else None

    def is_ruled_out(self, choice: Choice) -> bool:
        """Its groups are so many that starting them takes far longer than the leader does."""
        return bool(self._ruled_out()[self._index[choice]])

    def pessimistic_ratio(self, choice: Choice) -> float:
        """Its time over the default's: as measured, or else a high estimate."""
        if choice in self.log_ratios:
            return math.exp(self.log_ratios[choice])
        index = self._index[choice]
        # Where a large gain is expected, the uncertainty is mostly about its size.
        deviations = 1 if self.expected_gain >= figures.LARGE_EXPECTED_GAIN else 2
        return math.exp(self._surrogate.mean[index] + deviations * self._surrogate.deviation[index])

    def _lead(self) -> float:
        """By how much the leader's slowest timing beats the default's fastest."""
        ours, theirs = self.samples[self.leader], self.samples[self.default]
        return math.log(min(theirs) / max(ours)) if len(ours) > 1 and len(theirs) > 2 else 0.0

    def _ruled_out(self) -> "np.typing.NDArray[np.bool_]":
        return self._group_overheads > figures.RULE_OUT_RATIO * self._fastest(self.leader)

    def _fastest(self, choice: Choice) -> float:
        return min(self.samples[choice], default=math.inf)

    def _time(self, wanted: list[Choice]) -> Steps[Timings[Choice]]:
        timings = yield wanted
        for choice in wanted:
            if choice in timings:
                self.samples[choice].append(timings[choice])
            else:
                self.reject(choice)
        return timings

    def _try(self, choice: Choice) -> Steps[None]:
        index, leader = self._index[choice], self.leader
        self._untried[index] = False
        # The very first timing is often slow.
        if len(self.samples[leader]) < 2 and not self._paired:
            yield from self._time([leader])
        pair, worst = [choice, leader], math.log(self.pessimistic_ratio(choice))
        for attempt in range(2):
            self._shuffler.shuffle(pair)
            timings = yield from self._time(pair if attempt or self._paired else [choice])
            if choice not in timings or leader not in self.log_ratios:
                return
            # Noise only ever adds time, so the fastest of the latest few is nearest the truth.
            gap = math.log(min(self.samples[choice]) / min(self.samples[leader][-2:]))
            self.log_ratios[choice] = self.log_ratios[leader] + gap
            self.leader = choice if gap < -figures.MIN_GAIN else leader
            if gap > figures.RETIME_GAP and self.log_ratios[choice] <= worst:
                break
        self._surrogate.observe(index, self.log_ratios[choice])
