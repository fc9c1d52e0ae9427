"""What `explain` prints: the kernels, the source lines in each, and why the graph was cut."""

import linecache
from itertools import groupby
from pathlib import Path
from typing import Any

from clsize.fusion.kernels import FusedKernel
from clsize.fusion.schedule import Entry


class Explanation:
    """Print it. `fused` and `eager` count the launches of each kind of kernel."""

    def __init__(self) -> None:
        self.fused = self.eager = 0
        self._paragraphs: list[str] = []

    def _observe(self, segment: Any, plan: Any, cause: str, *_: Any) -> None:
        if plan is None:
            self.eager += 1
            self._paragraphs.append(f"A call runs at once, since {cause}.")
            return
        for entry in plan.entries:
            is_fused = isinstance(entry.work, FusedKernel)
            self.fused, self.eager = self.fused + is_fused, self.eager + (not is_fused)
            self._paragraphs.append(_described(entry, plan))
        self._paragraphs.append(f"The graph ends: {cause}.")

    def __str__(self) -> str:
        runs = [(text, len([*alike])) for text, alike in groupby(self._paragraphs)]
        texts = [text if count == 1 else f"{count} times: {text}" for text, count in runs]
        return "\n".join([f"Launches: {self.fused} fused, {self.eager} eager", *texts])

    __repr__ = __str__


def _described(entry: Entry, plan: Any) -> str:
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
