"""What `explain` prints: the kernels, the source lines in each, and why the graph was cut."""

import linecache
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from clsize.compute.memory import Memory
from clsize.fusion.kernels import FusedKernel
from clsize.fusion.schedule import Entry
from clsize.recording.plans import SegmentPlan
from clsize.recording.segments import Segment
from clsize.recording.tape import Observer


@dataclass(frozen=True)
class Explanation:
    """Print it. `fused` and `eager` count the launches of each kind of kernel."""

    fused: int
    eager: int
    listing: str

    def __repr__(self) -> str:
        return f"Launches: {self.fused} fused, {self.eager} eager{self.listing}"


class Explainer(Observer):
    def __init__(self) -> None:
        self._fused = self._eager = 0
        self._paragraphs: list[str] = []

    def on_decline(self, cause: str) -> None:
        self._eager += 1
        self._paragraphs.append(f"A call runs at once, since {cause}.")

    def on_run(
        self, segment: Segment, plan: SegmentPlan, escaping: dict[int, Memory], cause: str
    ) -> None:
        fused = sum(isinstance(entry.work, FusedKernel) for entry in plan.entries)
        self._fused += fused
        self._eager += len(plan.entries) - fused
        self._paragraphs += [_described(entry, plan) for entry in plan.entries]
        self._paragraphs.append(f"The graph ends: {cause}.")

    def explanation(self) -> Explanation:
        runs = [(text, len([*alike])) for text, alike in groupby(self._paragraphs)]
        texts = [text if count == 1 else f"{count} times: {text}" for text, count in runs]
        return Explanation(self._fused, self._eager, "".join(f"\n{text}" for text in texts))


def _described(entry: Entry, plan: SegmentPlan) -> str:
    work = entry.work
    if isinstance(work, FusedKernel):
        head = f"Fused kernel of {len(entry.sites)} nodes"
        head += f", in a loop of {entry.trips} trips" * (entry.trips > 1)
        head += f"; cut from the last, since {entry.reason}" if entry.reason else ""
    else:
        head = f"Eager {work.kind}, since {entry.reason or 'there is nothing to fuse it with'}"
    lines = sorted({plan.line_of(site) for site in entry.sites})
    listing = (
        f"\n    {Path(file).name}:{number}  {linecache.getline(file, number).strip()}".rstrip()
        for file, number in lines
    )
    return head + "".join(listing)
