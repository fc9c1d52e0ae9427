"""A twin's text as a plain value, and the programs that hold one or several twins."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from clsize.analysis.twins.isolation import Isolation
from clsize.analysis.twins.outlines import Constants
from clsize.analysis.twins.wrappers import Blocks, Wrapper
from clsize.model import Launch, LaunchError, Limits, Shape


@dataclass(frozen=True, kw_only=True)
class TwinText:
    source: str
    """A whole program. In its kernel, the user's parameters keep their indices."""
    options: str
    isolation: Isolation | None
    """None if it cannot share a program."""
    key: str
    """A short, stable name of this variant."""
    summary: str
    constants: Constants = ()
    """The arguments that it relies on."""
    needs_unaliased: bool = False
    is_general: bool = False
    operations: int = 0
    """About how many the compiler is given, which tells how long it will take."""
    promise: float = 1.0
    """A rough guess at its speed-up."""
    branches_on_data: bool = True
    """Whether its speed may change with the contents of memory, or with an argument."""
    wrapper: Wrapper

    name = "clsize_twin"

    def launch(self, extents: Shape, offset: Shape, limits: Limits) -> Launch:
        """The real launch, within the built twin's limits. It has no offset of its own.

        Raises:
            LaunchError: The twin is the general one, and an offset is 2**32 or more.
        """
        if self.is_general and max(offset) >> 32:
            raise LaunchError(f"the offset {offset} is too large for a general twin")
        return self.wrapper.launch(extents, limits)

    def slab(self, extents: Shape, launch: Launch, share: float) -> tuple[Shape, Launch] | None:
        """About `share` of the range, from its start, and a part of `launch` that stays within it.

        The cut is across the least contiguous axis that allows one. None if no axis does.
        """
        counts, sizes = launch.global_size, launch.local_size or ()
        for place, axis in reversed(list(enumerate(self.wrapper.order))):
            groups = counts[place] // sizes[place]
            # Padding and borders shift the groups a little, so the range is cut two further on.
            kept = int(share * groups) - 2
            if kept > 0:
                length = extents[axis] * (kept + 2) // groups
                part = (*counts[:place], kept * sizes[place], *counts[place + 1 :])
                slab = (*extents[:axis], length, *extents[axis + 1 :])
                return slab, launch._replace(global_size=part)
        return None

    def extra_arguments(self, extents: Shape, offset: Shape) -> tuple[bytes, ...]:
        """The arguments to set after the user's. Only the general twin has any."""
        if not self.is_general:
            return ()
        block = self.wrapper.block(extents) if isinstance(self.wrapper, Blocks) else ()
        groups = (("=q", extents), ("=I", offset), ("=q", block[: len(extents)]))
        return tuple(struct.pack(code, count) for code, counts in groups for count in counts)


class TwinProgram(NamedTuple):
    source: str
    options: str
    kernels: tuple[tuple[TwinText, str], ...]
    """Each twin, with the name of its kernel in this program."""


def twin_programs(texts: Iterable[TwinText]) -> list[TwinProgram]:
    """As few programs as can hold these twins, since every build has a fixed cost.

    The same twins, in any order, give the same text, so a driver's cache finds it again. If a
    program of several does not build, each twin may still build alone.
    """
    groups: dict[object, list[TwinText]] = {}
    for text in sorted(set(texts), key=lambda text: (text.source, text.options)):
        groups.setdefault(text.isolation.options if text.isolation else text, []).append(text)
    return [_program(group) for group in groups.values()]


def _program(texts: list[TwinText]) -> TwinProgram:
    first = texts[0]
    if len(texts) == 1 or first.isolation is None:
        return TwinProgram(first.source, first.options, ((first, first.name),))
    parts, kernels = [], []
    for number, text in enumerate(texts):
        assert text.isolation is not None
        prefix = f"clsize_{number}_"
        parts.append(text.isolation.around(text.source).replace("clsize_", prefix))
        kernels.append((text, text.name.replace("clsize_", prefix)))
    return TwinProgram("\n".join(parts), first.isolation.options, tuple(kernels))
