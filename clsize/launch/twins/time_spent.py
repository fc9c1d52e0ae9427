"""How long a range has kept the device busy, in this run and in earlier ones."""

import atexit
import weakref
from functools import cached_property

from clsize.launch.twins.specialiser import Specialiser
from clsize.tuning import figures, location
from clsize.tuning.entries import AUTOMATIC, Entry

_KIND = "time"

_timed: weakref.WeakSet["TimeSpent"] = weakref.WeakSet()


class TimeSpent:
    def __init__(self, specialiser: Specialiser) -> None:
        self._specialiser = specialiser
        self.launches = 0
        self.seconds = 0.0
        """Of one launch on the general route; 0 until that is known."""

    @property
    def total(self) -> float:
        return self._carried_over + self.launches * self.seconds

    @property
    def was_hot_before(self) -> bool:
        """Whether earlier runs have shown that it is hot."""
        return self._carried_over >= figures.HOT_SECONDS

    def note(self, seconds: float | None) -> bool:
        """Takes the timing of a launch. False if there is none."""
        if seconds:
            self.seconds = min(seconds, self.seconds or seconds)
            _timed.add(self)
        return bool(seconds)

    def entry(self) -> Entry | None:
        """For the next run: what a twin saves in a run, or all time so far if none was judged."""
        specialiser, seconds = self._specialiser, self.launches * self.seconds
        if seconds < figures.HOT_SECONDS / 4:
            return None
        outcomes = [(case.twin, case.outcome) for case in specialiser.cases if case.outcome]
        gains = [outcome.gain if twin else 1 for twin, outcome in outcomes]
        carried = seconds * (1 - 1 / max(gains)) if gains else self.total
        details = {"seconds_at_stake": 0 if specialiser.is_refused else round(carried, 3)}
        extents, stored = specialiser.request.extents, specialiser.code.stored
        return stored.record(extents, _KIND, details, self.seconds, self.seconds, AUTOMATIC)

    @cached_property
    def _carried_over(self) -> float:
        entry = self._specialiser.code.stored.find(self._specialiser.request.extents, _KIND)
        seconds = entry.choice.get("seconds_at_stake") if entry else None
        if entry is None or not isinstance(seconds, int | float):
            return 0.0
        if seconds >= figures.HOT_SECONDS:
            self.note(entry.seconds)
        return seconds


@atexit.register
def save_all() -> None:
    if entries := [entry for each in list(_timed) if (entry := each.entry())]:
        location.save(entries)
    _timed.clear()
