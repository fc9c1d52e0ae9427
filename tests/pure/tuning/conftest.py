import json
import math
import random
from pathlib import Path
from statistics import median

import pytest

from clsize.model import KernelTraits, Limits, Observes
from clsize.planning.planner import make_plan
from clsize.planning.request import checked_request
from clsize.tuning.search import Search
from clsize.tuning.session import run_search
from clsize.tuning.space import Space

DATA = Path(__file__).parent / "data"


def space_of(limits, traits, extents, group_cap=None):
    request = checked_request(extents)
    return Space(limits, traits, request, make_plan(limits, traits, request), group_cap)


class Replay:
    """A device that answers from a recording, with seeded noise, and keeps the time."""

    def __init__(self, recording, noise=0.0, seed=0, hide_layout=False):
        traits = {k: tuple(v) if isinstance(v, list) else v for k, v in recording["traits"].items()}
        traits["observes"] = Observes(traits["observes"])
        if hide_layout:
            traits |= {"reads_along": (), "writes_along": ()}
        limits = Limits(**recording["limits"])
        self.space = space_of(limits, KernelTraits(**traits), recording["range"])
        self._recorded = {
            "driver" if who == "driver" else tuple(shape): median(sorted(times)[:3]) * 1e-6
            for shape, who, *times in recording["microseconds"]
        }
        self.best = min(self._recorded.values())
        self.candidates = len(self._recorded)
        self.now = 0.0
        self.timed = []
        self._noise, self._random = noise, random.Random(seed)

    def truth(self, choice):
        """A shape that was not recorded is taken to be poor."""
        key = choice if choice == "driver" else self.space.shape_of(choice)
        return self._recorded.get(key, max(self._recorded.values()))

    def time(self, choice):
        seconds = self.truth(choice) * math.exp(self._random.gauss(0, self._noise))
        self.now += seconds
        self.timed.append(choice)
        return seconds

    def tune(self, matches=lambda choice: True, deadline=math.inf, **options):
        search = Search(self.space)
        ratio = run_search(search, self.time, matches, lambda: self.now, deadline, **options)
        return search, ratio


@pytest.fixture(scope="session")
def recordings():
    """By device and case, as tests/device/tuning/record_timings.py writes them."""
    return {name: json.loads((DATA / f"{name}.json").read_text()) for name in ("h100", "pocl")}


@pytest.fixture(scope="session")
def replay():
    return Replay


@pytest.fixture(scope="session")
def make_space():
    return space_of
