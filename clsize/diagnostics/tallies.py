"""What the launch report knows about each call site, and its form as JSON."""

import random
from collections.abc import Callable, Iterable
from math import ceil
from types import CodeType
from typing import Any

from clsize.diagnostics.sites import shortened
from clsize.model import Plan, Shape

# Timing a launch costs 0.1 to 0.4 ms on PoCL, so after the first five only a sample is timed: one
# in launches / 8 on average, but one for every so much time on the device.
_GAP_SHARE = 1 / 4
_SECONDS_A_SAMPLE = 0.05

_chance = random.Random(0)


class Tally:
    """The launches of one kernel over one range, from one call site."""

    def __init__(self, kernel: str, code: CodeType, line: int, extents: Shape | None) -> None:
        self.kernel = kernel
        self.code = code
        self.line = line
        self.extents = extents
        """None for the tally that takes the rest, at a site with very many ranges."""
        self.launches = 0
        self.timed = 0
        self.untimed_until = 0
        """The next launch is timed once there have been this many."""
        self.plan = Plan((), "")
        """As the latest sample ran."""
        self.advise: Callable[[float], str | None] | None = None
        self._last_sample = 0
        self._weights = 0
        self._weighted_seconds = 0.0

    def begin_sample(self, is_rough: bool = False) -> Callable[[float], None]:
        """Returns what takes the seconds of the next launch, once they are known.

        A first timing that `is_rough` may include a compile, so the second caps it.
        """
        number = self.launches + 1
        weight, self._last_sample = number - self._last_sample, number
        # At random, so as not to fall in step with a loop.
        gap = 1 + int(_chance.random() * number * _GAP_SHARE)
        if self._weighted_seconds:
            gap = min(gap, ceil(_SECONDS_A_SAMPLE * self._weights / self._weighted_seconds))
        self.untimed_until = number + gap - 1

        def deliver(seconds: float) -> None:
            self.timed += 1
            if is_rough and self.timed == 2:
                self._weighted_seconds = min(self._weighted_seconds, self._weights * seconds)
            self._weights += weight
            self._weighted_seconds += weight * seconds

        return deliver

    @property
    def seconds(self) -> float | None:
        return self.launches * self._weighted_seconds / self._weights if self._weights else None


def as_document(tallies: Iterable[Tally]) -> dict[str, Any]:
    """An entry for each kernel and call site, the costliest first."""
    by_site: dict[tuple[str, str, int], list[Tally]] = {}
    for tally in tallies:
        if tally.launches:
            site = tally.kernel, tally.code.co_filename, tally.line
            by_site.setdefault(site, []).append(tally)
    groups = sorted(by_site.values(), key=_cost, reverse=True)
    everything = [tally for group in groups for tally in group]
    return {"version": 1, **_totals(everything), "sites": [_site(group) for group in groups]}


def _cost(tallies: list[Tally]) -> tuple[float, int]:
    return sum(tally.seconds or 0 for tally in tallies), sum(tally.launches for tally in tallies)


def _totals(tallies: list[Tally]) -> dict[str, Any]:
    seconds, launches = _cost(tallies)
    timed = sum(tally.timed for tally in tallies)
    return {"launches": launches, "timed": timed, "device_seconds": seconds if timed else None}


def _site(tallies: list[Tally]) -> dict[str, Any]:
    # One line can hold several calls, and Python can run one call from two instructions.
    alike: dict[tuple[Shape | None, Plan], list[Tally]] = {}
    for tally in tallies:
        alike.setdefault((tally.extents, tally.plan), []).append(tally)
    groups = sorted(alike.values(), key=_cost, reverse=True)
    # Advice takes planning, so only the costliest range gets it.
    advise = groups[0][0].advise
    return {
        "kernel": tallies[0].kernel,
        "file": shortened(tallies[0].code.co_filename),
        "line": tallies[0].line,
        **_totals(tallies),
        "advice": advise(_cost(groups[0])[0]) if advise else None,
        "ranges": [
            {
                "range": group[0].extents,
                **_totals(group),
                "plan": [launch._asdict() for launch in group[0].plan.launches],
                "reason": group[0].plan.reason,
            }
            for group in groups
        ],
    }
