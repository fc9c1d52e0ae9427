"""Stored tunings as the runtime sees them: the keys of real kernels, and the entries that apply."""

import hashlib
import logging
import os
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from operator import itemgetter
from typing import Any

import pyopencl as cl

from clsize.analysis.includes import Snapshot
from clsize.device import store_keys
from clsize.launch.capture.sources import ProgramText
from clsize.model import LaunchError, Plan, Shape, format_shape
from clsize.planning.request import Request
from clsize.tuning import location
from clsize.tuning.entries import Entry, Program, is_shape, now, size_class
from clsize.tuning.figures import NEIGHBOURS_TRIED
from clsize.tuning.space import Choice, Space

_PYOPENCL_FOLDER = os.path.dirname(cl.__file__)
_LAYOUT = "along"

logger = logging.getLogger("clsize")


class StoredTunings:
    """One kernel's entries. They are read once, so no other process changes a plan in use."""

    def __init__(self, device: cl.Device, name: str, text: ProgramText | None) -> None:
        self._device, self._name, self._text = device, name, text
        self._entries: list[Entry] | None = None

    def near(self, request: Request) -> list[Entry]:
        """The local sizes of this size class: those for its layout first, then the nearest range.

        An entry or a request that names no layout goes with any.
        """
        extents, own = request.extents, _layout_name(request)
        found = []
        for entry in self._all():
            sizes, _, kind = entry.size_class.partition(" ")
            is_alike = sizes == size_class(extents) and len(entry.extents) == len(extents)
            if is_alike and (kind in ("", own) or (not own and kind.startswith(_LAYOUT))):
                pairs = zip(entry.extents, extents, strict=True)
                found.append(((kind != own, sum(abs(a - b) / b for a, b in pairs)), entry))
        return [entry for _, entry in sorted(found, key=itemgetter(0))]

    def find(self, extents: Shape, kind: str) -> Entry | None:
        """The entry that `record` made for this very range."""
        place = f"{size_class(extents)} {kind}", extents
        return next((e for e in self._all() if (e.size_class, e.extents) == place), None)

    def plan_within(
        self, space: Space, includes: Snapshot, space_of: Callable[[Shape], Space]
    ) -> tuple[Choice, Plan | None]:
        """The nearest measurement that is still legal and safe. No plan if that is `auto`'s."""
        digest = _includes_digest(includes)
        current = (e for e in self.near(space.request) if e.choice.get("includes") == digest)
        for entry in islice(current, NEIGHBOURS_TRIED):
            choice = choice_in(entry)
            if choice is None:
                continue
            if choice == "auto":
                break
            gain = entry.default_seconds / entry.seconds
            reason = f"auto: measured at {gain:.2f} times the speed of the rules' plan"
            with suppress(LaunchError):
                if entry.extents != space.extents:
                    # Only on its own range was the output of a kernel that sees groups checked.
                    if isinstance(choice, str) or not space.may_tile:
                        continue
                    choice = space.carried_over(choice, space_of(entry.extents))
                    reason += f", on {format_shape(entry.extents)}"
                if choice is not None:
                    return choice, space.plan(choice, reason)
            logger.info("%s: a stored plan does not suit %s", self._name, space.extents)
        return "auto", None

    def add(
        self,
        request: Request,
        choice: Choice,
        includes: Snapshot,
        seconds: float,
        default_seconds: float,
        method: str,
    ) -> Entry:
        """Record a local size."""
        details = {
            "local_size": choice if isinstance(choice, str) else list(choice),
            "includes": _includes_digest(includes),
        }
        kind = _layout_name(request)
        return self.record(request.extents, kind, details, seconds, default_seconds, method)

    def record(
        self,
        extents: Shape,
        kind: str,
        details: dict[str, Any],
        seconds: float,
        default_seconds: float,
        method: str,
    ) -> Entry:
        """A new entry, for this process alone until it is given to `location.save`.

        `kind` follows the size class, so releases that do not know it pass the entry over.
        """
        place = self._program(), self._name, f"{size_class(extents)} {kind}".strip(), extents
        entry = Entry(*place, details, seconds, default_seconds, method, now())
        self._entries = [entry, *(old for old in self._all() if old.key != entry.key)]
        return entry

    def _all(self) -> list[Entry]:
        if self._entries is None:
            has_any = self._text is not None and location.has_store()
            recalled = location.load(self._program()) if has_any else ()
            self._entries = [entry for entry in recalled if entry.kernel == self._name]
        return self._entries

    def _program(self) -> Program:
        if self._text is None:
            return store_keys.program_key(self._device, "")
        source = self._text.source
        data = source.encode(errors="surrogatepass") if isinstance(source, str) else source
        # Without the place where PyOpenCL is installed, so that tunings can be moved.
        options = self._text.options.replace(_PYOPENCL_FOLDER, "pyopencl").strip()
        return store_keys.program_key(self._device, hashlib.sha256(data).hexdigest(), options)


def choice_in(entry: Entry) -> Choice | None:
    """None for anything that this release does not understand."""
    size = entry.choice.get("local_size")
    if size in ("auto", "driver"):
        return "auto" if size == "auto" else "driver"
    return tuple(size) if isinstance(size, list) and is_shape(size) else None


def _layout_name(request: Request) -> str:
    """Such as "along 1 to 0", for reads along axis 1 and writes along axis 0."""
    if request.layout is None:
        return ""
    reads, writes = (",".join(map(str, axes)) or "none" for axes in request.layout)
    return f"{_LAYOUT} {reads} to {writes}"


def _includes_digest(includes: Snapshot) -> str:
    """Of the files' contents, wherever they lie; empty if there are none."""
    digests = [bytes.fromhex(digest) for digest in includes.digests_read]
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest() if digests else ""
