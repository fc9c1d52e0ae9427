"""Deciding among a few candidates, on fresh timings, whether any beats the default."""

import math
import random
from collections.abc import Callable, Generator, Hashable, Iterable
from statistics import median
from typing import TypeVar

from clsize.tuning import figures

Candidate = TypeVar("Candidate", bound=Hashable)
Result = TypeVar("Result")

Timings = dict[Candidate, float]
"""The answer to a list of candidates: the seconds of each. One that failed is left out."""


def run_steps(
    steps: Generator[list[Candidate], Timings[Candidate], Result],
    time: Callable[[Candidate], float | None],
) -> Result:
    """Run `steps` to its end. `time` gives a candidate's seconds, or None if it cannot be used."""
    try:
        wanted = next(steps)
        while True:
            timed = [(each, time(each)) for each in wanted]
            wanted = steps.send({each: seconds for each, seconds in timed if seconds})
    except StopIteration as end:
        result: Result = end.value
        return result


def nest_steps(
    steps: Generator[list[Candidate], Timings[Candidate], Result],
    time: Callable[
        [list[Candidate]], Generator[list[Candidate], Timings[Candidate], Timings[Candidate]]
    ],
) -> Generator[list[Candidate], Timings[Candidate], Result]:
    """Like `run_steps`, but as a generator: `time` yields its own requests to time each round."""
    try:
        wanted = next(steps)
        while True:
            wanted = steps.send((yield from time(wanted)))
    except StopIteration as end:
        result: Result = end.value
        return result


def race(
    default: Candidate,
    rivals: Iterable[Candidate],
    shuffler: random.Random,
    may_go_on: Callable[[int], bool],
) -> Generator[list[Candidate], Timings[Candidate], tuple[Candidate, float]]:
    """Yields each round, shuffled. Returns the winner and its time relative to the default's.

    Only timings of one round are compared, so drift falls on all alike. `may_go_on` is asked
    before each round, with the number that have been run.
    """
    logs: dict[Candidate, list[float]] = {each: [] for each in (default, *rivals)}
    running = list(logs)
    leader, rounds = default, 0
    gain = 0.0
    while len(running) > 1 and may_go_on(rounds):
        timings = yield shuffler.sample(running, len(running))
        if default not in timings:
            return default, 1.0
        running = [each for each in running if each in timings]
        rounds += 1
        for each in running:
            logs[each].append(math.log(timings[each]))

        behind = {each: median(_differences(logs[each], logs[default])) for each in running}
        best = min(running, key=behind.__getitem__)
        noise = _noise([logs[each] for each in running])
        margin = figures.CONFIDENCE * noise / math.sqrt(rounds)
        is_clear = -behind[best] > max(margin, figures.MIN_GAIN)
        leader, gain = (best, behind[best]) if is_clear else (default, 0.0)
        if rounds < figures.MIN_ROUNDS:
            continue
        # A rival stays while it might still be usefully better than the leader.
        max_lag = margin * figures.DROPPING_SHARE - figures.MIN_GAIN
        running = [
            each
            for each in running
            if each in (default, leader) or median(_differences(logs[each], logs[leader])) < max_lag
        ]
        if is_clear and len(running) == 2 and -gain > 1.5 * margin:
            break
    return leader, math.exp(gain)


def _differences(these: list[float], those: list[float]) -> list[float]:
    return [this - that for this, that in zip(these, those, strict=True)]


def _noise(series: list[list[float]]) -> float:
    """The deviation of one difference between two candidates, unmoved by rare outliers."""
    first, *others = series
    if len(first) < 2 or not others:
        return figures.UNKNOWN_NOISE
    steps = [
        abs(step)
        for other in others
        for gaps in [_differences(other, first)]
        for step in _differences(gaps[1:], gaps[:-1])
    ]
    # Few timings can agree by chance, so the usual noise counts as one more of them.
    measured = median(steps) / 0.954  # the median of |a - b| for unit normal a and b
    return math.sqrt((len(steps) * measured**2 + figures.USUAL_NOISE**2) / (len(steps) + 1))
