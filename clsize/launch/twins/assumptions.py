"""What a specialised twin takes to be true of a launch, checked at each one."""

from operator import itemgetter
from typing import TYPE_CHECKING

from clsize.device.bounded import BoundedDict
from clsize.device.buffers import Handle, are_apart

if TYPE_CHECKING:
    from clsize.analysis.twins import Outline

_VERDICTS_KEPT = 64


class Assumptions:
    """The range and the offset are not among them, as each has a route of its own."""

    def __init__(
        self, outline: "Outline", count: int, constants: dict[int, bytes], unaliased: bool
    ) -> None:
        self._count, self._constants = count, constants
        self._buffers = outline.buffers if unaliased else ()
        self._written = [at for at, index in enumerate(self._buffers) if index in outline.written]
        self._pick = itemgetter(*constants, *self._buffers) if constants or self._buffers else len
        self._verdicts: BoundedDict[object, bool] = BoundedDict(_VERDICTS_KEPT)
        """By the arguments that matter, so that most launches take one look-up."""

    def hold(self, known: dict[int, bytes]) -> bool:
        if len(known) != self._count:
            return False
        picked = self._pick(known)
        verdict = self._verdicts.get(picked)
        return self._verdicts.put(picked, self._check(known)) if verdict is None else verdict

    def _check(self, known: dict[int, bytes]) -> bool:
        if not self._constants.items() <= known.items():
            return False
        # A buffer that was given as the bytes of its handle could lie anywhere.
        spans = [each.span for each in map(known.get, self._buffers) if isinstance(each, Handle)]
        return len(spans) == len(self._buffers) and are_apart(spans, self._written)
