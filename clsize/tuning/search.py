"""The search: time the most promising candidate until none is left, then race the best few.

It is written as generators that yield what to time and are sent the timings. So `tune` can drive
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
from clsize.tuning.race import Timings, race, relay
from clsize.tuning.space import GENERATED, Choice, Space
from clsize.tuning.surrogate import Surrogate

Result = TypeVar("Result")
Steps = Generator[list[Choice], Timings[Choice], Result]


class Search:
    """With `paired`, the leader is timed beside each newcomer, as the work may change meanwhile."""

    def __init__(self, space: Space, default: Choice = "auto", *, paired: bool = False) -> None:
        self.space, self.default = space, default
        self.origins = space.choices()
        self.origins.setdefault(default, "stored")
        self.samples: dict[Choice, list[float]] = defaultdict(list)
        self.leader = default
        """The best so far."""
        self.levels: dict[Choice, float] = {default: 0.0}
        """For each that was timed and may be chosen, the log of its time over the default's."""
        self.is_cut_short = False
        self.hope = 0.0
        """While screening, the share of the time that the latest candidate was expected to save."""
        self._paired = paired
        self._choices = list(self.origins)
        self._index = {choice: index for index, choice in enumerate(self._choices)}
        self._untried = np.ones(len(self._choices), bool)
        self._untried[self._index[default]] = False
        self._floors = np.array([space.floor(choice) for choice in self._choices])
        self._prices = np.ones(len(self._choices))
        if space.limits.compiles_each_local_size:
            self._prices = np.sqrt([space.launches_of(choice) for choice in self._choices])
        self._shuffler = random.Random(0)

    @cached_property
    def _surrogate(self) -> Surrogate:
        seconds = self._least(self.default)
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
        least_hope: float,
        seconds_left: Callable[[], float] = lambda: math.inf,
    ) -> Steps[None]:
        """Time candidates while one is expected to save `least_hope`, as a share of the time."""
        while self.samples[self.default] and may_go_on():
            gains = self._surrogate.expected_gains(self.levels[self.leader]) / self._prices
            # A wrong guess at the layout can be fifty times slower than the default.
            feared = np.exp(self._surrogate.mean + self._surrogate.deviation)
            is_too_long = feared * self._least(self.default) > seconds_left()
            gains[~self._untried | self._hopeless() | is_too_long] = -math.inf
            index = int(gains.argmax())
            if gains[index] < least_hope:
                break
            self.hope = gains[index]
            yield from self._try(self._choices[index])
        self.hope = 0.0

    def survey(self, choices: Iterable[Choice], may_go_on: Callable[[], bool]) -> Steps[None]:
        """Time each of `choices` in shuffled order, but for those tried or hopeless."""
        order = list(choices)
        self._shuffler.shuffle(order)
        for choice in order:
            is_open = self._untried[self._index[choice]] and not self.is_hopeless(choice)
            if is_open and may_go_on():
                yield from self._try(choice)

    def final(self, may_go_on: Callable[[int], bool]) -> Steps[float]:
        """Race the best few, which decides `leader`. Returns its time over the default's."""
        near = min(self.levels.values()) + figures.FINALIST_GAP
        ranked = sorted(self.levels, key=self.levels.__getitem__)
        # A default that is far behind has lost beyond doubt, and is the dearest to run again.
        is_beaten = self._lead() > figures.PLAIN_GAIN
        holder = self.leader if is_beaten else self.default
        head_start = math.exp(self.levels[holder])
        rivals = [each for each in ranked if each != holder and self.levels[each] < near]
        rounds = race(holder, rivals[: figures.FINALISTS], self._shuffler, may_go_on)
        winner, ratio = yield from relay(rounds, self._time)
        self.leader = winner if winner in self.levels else self.default
        return head_start * ratio if self.leader != self.default else 1.0

    def reject(self, choice: Choice) -> None:
        if choice != self.default:
            self.levels.pop(choice, None)
            self.leader = self.default if choice == self.leader else self.leader

    def seconds(self, choice: Choice) -> float | None:
        return median(self.samples[choice]) if self.samples[choice] else None

    def is_hopeless(self, choice: Choice) -> bool:
        """Its groups are so many that starting them takes far longer than the leader does."""
        return bool(self._hopeless()[self._index[choice]])

    def slowest_likely(self, choice: Choice) -> float:
        """A pessimist's guess at its time over the default's."""
        if choice in self.levels:
            return math.exp(self.levels[choice])
        index = self._index[choice]
        # The doubt of a bold trial is mostly about how much it gains.
        deviations = 1 if self.hope >= figures.BOLD_HOPE else 2
        return math.exp(self._surrogate.mean[index] + deviations * self._surrogate.deviation[index])

    def _lead(self) -> float:
        """By how much the leader's slowest timing beats the default's fastest."""
        ours, theirs = self.samples[self.leader], self.samples[self.default]
        return math.log(min(theirs) / max(ours)) if len(ours) > 1 and len(theirs) > 2 else 0.0

    def _hopeless(self) -> "np.typing.NDArray[np.bool_]":
        return self._floors > figures.HOPELESS * self._least(self.leader)

    def _least(self, choice: Choice) -> float:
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
        pair, feared = [choice, leader], math.log(self.slowest_likely(choice))
        for attempt in range(2):
            self._shuffler.shuffle(pair)
            timings = yield from self._time(pair if attempt or self._paired else [choice])
            if choice not in timings or leader not in self.levels:
                return
            # Noise only ever adds time, so the least of the latest few is nearest the truth.
            gap = math.log(min(self.samples[choice]) / min(self.samples[leader][-2:]))
            self.levels[choice] = self.levels[leader] + gap
            self.leader = choice if gap < -figures.LEAST_GAIN else leader
            if gap > figures.SECOND_LOOK_GAP and self.levels[choice] <= feared:
                break
        self._surrogate.observe(index, self.levels[choice])
