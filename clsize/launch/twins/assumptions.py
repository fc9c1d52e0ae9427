"""What a specialised twin takes to be true of a launch, checked at each one."""

from operator import attrgetter
from typing import TYPE_CHECKING

from clsize.device.buffers import Span, are_apart

if TYPE_CHECKING:
    from clsize.analysis.twins import Outline

_SPAN = attrgetter("span")
_VERDICTS_KEPT = 64


class Assumptions:
    """The range and the offset are not among them, as each has a route of its own."""

    def __init__(
        self, outline: "Outline", count: int, constants: dict[int, bytes], unaliased: bool
    ) -> None:
        self._count, self._constants = count, constants.items()
        self._buffers = outline.buffers if unaliased else ()
        self._written = [at for at, index in enumerate(self._buffers) if index in outline.written]
        self._verdicts: dict[tuple[Span, ...], bool] = {}

    def hold(self, known: dict[int, bytes]) -> bool:
        if len(known) != self._count or not self._constants <= known.items():
            return False
        try:
            spans = tuple(map(_SPAN, map(known.__getitem__, self._buffers)))
        except AttributeError:  # A buffer was given as the bytes of its handle.
            return False
        verdict = self._verdicts.get(spans)
        if verdict is None:
            if len(self._verdicts) >= _VERDICTS_KEPT:
                self._verdicts.clear()
            verdict = self._verdicts[spans] = are_apart(spans, self._written)
        return verdict
