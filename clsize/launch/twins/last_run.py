"""What one run tells the next about a range: how long it took, and the facts of its cases."""

import struct
import sys
import zlib
from statistics import fmean
from typing import TYPE_CHECKING, Any

from clsize.launch.resolving.stored import StoredTunings
from clsize.launch.twins.assumptions import Assumptions
from clsize.launch.twins.cases import Case
from clsize.launch.twins.time_spent import TimeSpent
from clsize.model import Shape, as_shape
from clsize.tuning import budget, figures
from clsize.tuning.entries import AUTOMATIC, Entry

if TYPE_CHECKING:
    from clsize.analysis.twins import Facts, Outline

_KIND = "time"
_LONGEST_BELIEVED = 1e9


class LastRun:
    """Nothing in the record is trusted. Its facts are only a guess at what launches will show."""

    def __init__(self, stored: StoredTunings, extents: Shape, time: TimeSpent) -> None:
        self._stored, self._extents, self._time = stored, extents, time
        self.cases: list[Any] = []
        """As they were stored, until they have been made cases again."""
        self.ran_ahead = False
        """It enqueued its launches too soon for twins that are made in the background."""
        self._is_repeated, self._foreseen = False, 0.0
        entry = stored.find(extents, _KIND)
        seconds = entry and entry.choice.get("seconds_at_stake")
        if entry and isinstance(seconds, int | float) and 0 < seconds < _LONGEST_BELIEVED:
            time.earlier = seconds
            time.note(entry.seconds)
            budget.process.earlier_seconds += seconds
            cases = entry.choice.get("cases")
            self.cases = list(cases) if isinstance(cases, list) else []
            self.ran_ahead = entry.choice.get("runs_ahead") is True
            self._is_repeated = entry.choice.get("command") == _command()
            if self._is_repeated and budget.process.earlier_seconds >= figures.LONG_RUN_SECONDS:
                budget.process.advance = figures.ADVANCE_SECONDS

    def facts(self, fields: Any, outline: "Outline") -> "Facts | None":
        """Of one of `cases`; None if they do not fit the kernel."""
        from clsize.analysis.twins import Facts

        try:
            offset, constants, unaliased = fields
            pairs = tuple((index, value) for index, value in constants)
            facts = Facts(self._extents, as_shape(offset), pairs, unaliased is True)
            Assumptions(outline, facts)
        except (KeyError, TypeError, ValueError, struct.error):
            return None
        return facts if len(offset) == len(facts.extents) else None

    def foresee_savings(self, cases: list[Case]) -> None:
        """A repeat of the last run may spend now what its adopted twins will save by its end."""
        shares = [c.saving / c.outcome.general_seconds if c.outcome else 0 for c in cases]
        to_come = max(self._time.earlier - self._time.so_far, 0) * self._is_repeated
        foreseen = to_come * fmean(shares)
        budget.process.foreseen += foreseen - self._foreseen
        self._foreseen = foreseen

    def entry_for_next(self, cases: list[Case], is_closed: bool) -> Entry | None:
        time = self._time
        if time.so_far < figures.WARM_SECONDS:
            return None
        hopeful = [case for case in cases if case.launches and (case.twin or case.untried)]
        is_hopeless = not hopeful and (cases or is_closed)
        details = {
            "seconds_at_stake": 0 if is_hopeless else round(time.so_far, 3),
            "cases": [case.facts[1:] for case in hopeful] or self.cases,
            "runs_ahead": self.ran_ahead or time.runs_ahead,
            "command": _command(),
        }
        times = time.seconds, time.seconds
        return self._stored.record(self._extents, _KIND, details, *times, AUTOMATIC)


def _command() -> str:
    """A run of the same command line is taken to last as long as the one before."""
    return f"{zlib.crc32(ascii(sys.argv).encode()):08x}"
