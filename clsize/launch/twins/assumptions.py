"""What a specialised twin takes to be true of a launch, checked at each one."""

import struct
from operator import itemgetter
from typing import TYPE_CHECKING

from clsize.device.bounded import BoundedDict
from clsize.device.buffers import Handle, are_apart
from clsize.device.routes import Offset
from clsize.launch.capture.kernel_state import Arguments

if TYPE_CHECKING:
    from clsize.analysis.twins import Facts, Outline

_VERDICTS_KEPT = 64


class Assumptions:
    """The range is not checked, as each has a route of its own."""

    def __init__(self, outline: "Outline", facts: "Facts") -> None:
        self._offset = facts.offset if any(facts.offset) else None
        self._constants = {i: struct.pack(f"={outline.integers[i]}", v) for i, v in facts.constants}
        self._buffers = outline.buffers if facts.unaliased else ()
        self._written = [at for at, index in enumerate(self._buffers) if index in outline.written]
        indices = *self._constants, *self._buffers
        self._pick = itemgetter(*indices) if indices else len
        self._verdicts: BoundedDict[object, bool] = BoundedDict(_VERDICTS_KEPT)
        """By the arguments that matter, so that most launches take one look-up."""

    def hold(self, known: Arguments, offset: Offset) -> bool:
        """`known` must be all the kernel's arguments."""
        if offset != self._offset:
            return False
        picked = self._pick(known)
        verdict = self._verdicts.get(picked)
        return self._verdicts.put(picked, self._check(known)) if verdict is None else verdict

    def _check(self, known: Arguments) -> bool:
        if not self._constants.items() <= known.items():
            return False
        # A buffer that was given as the bytes of its handle could lie anywhere.
        spans = [each.span for each in map(known.get, self._buffers) if isinstance(each, Handle)]
        return len(spans) == len(self._buffers) and are_apart(spans, self._written)
