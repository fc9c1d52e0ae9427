"""The figures of the built-in operations that may be tuned, and the search over them."""

import random
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from statistics import geometric_mean, median

from clsize.heuristics import zyx
from clsize.model import power_of_two_over
from clsize.tuning import figures
from clsize.tuning.entries import Entry
from clsize.tuning.race import race, run_steps

Setting = tuple[tuple[str, int], ...]
"""Knobs and their values, by name. Those left out keep their shipped value."""

VALUES: Mapping[str, Sequence[int]] = {
    "group_size": (32, 64, 128, 256, 512),
    "vector_bytes": (8, 16, 32, 64),
    "vector_registers": (1, 2),
    "unroll": (*zyx.loop_splits(16), 1),
}


def order_class(order: int) -> str:
    """The matrices that a measurement stands for: those of order 9 to 16 are in "up to 16"."""
    return f"up to {power_of_two_over(order)}"


def describe(knobs: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in knobs.items()) or "as shipped"


def stored_knobs(
    entries: Iterable[Entry], kernel: str, size_class: str, names: Collection[str] = VALUES
) -> dict[str, int]:
    """The values in a family's last entry, but for any that the tuner would not have tried."""
    choices = [e.choice for e in entries if (e.kernel, e.size_class) == (kernel, size_class)]
    return {
        name: value
        for choice in choices[-1:]
        for name, value in choice.items()
        if name in names and type(value) is int and value in VALUES.get(name, ())
    }


def descend(
    options: Mapping[str, Iterable[int]],
    time: Callable[[Setting], Sequence[float] | None],
    has_time: Callable[[], bool],
) -> tuple[Setting, float]:
    """The best setting, found a knob at a time, and its time over that of the shipped one.

    `time` gives the seconds of each workload, or None for a setting that cannot be used.
    """
    samples: dict[Setting, list[Sequence[float]]] = {}
    shuffler = random.Random(0)

    def score(setting: Setting) -> float | None:
        times = time(setting) if setting in samples or has_time() else None
        if times is None:
            return None
        samples.setdefault(setting, []).append(times)
        return geometric_mean(times)

    def contest(default: Setting, rivals: list[Setting]) -> tuple[Setting, float]:
        rounds = race(default, rivals, shuffler, lambda rounds: rounds < figures.MAX_ROUNDS)
        return run_steps(rounds, score)

    best: Setting = ()
    for name, values in options.items():
        best, _ = contest(best, [tuple(sorted([*best, (name, value)])) for value in values])
    # Fresh timings against the shipped setting, as a string of narrow wins may be luck.
    best, ratio = contest((), [best]) if best else ((), 1.0)
    if best:
        recent = zip(samples[best][::-1], samples[()][::-1], strict=False)
        ratios = [[new / old for new, old in zip(*pair, strict=True)] for pair in recent]
        if max(map(median, zip(*ratios, strict=True))) > figures.MAX_WORKLOAD_SLOWDOWN:
            return (), 1.0
    return best, ratio
