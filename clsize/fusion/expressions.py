"""What a stage computes at one index of its loops. A shared operand is one object."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from clsize.fusion.nests import Nest
from clsize.graph.nodes import View
from clsize.graph.values import Number

INDEX = np.dtype(np.int64)


@dataclass(frozen=True, eq=False)
class Expression:
    kind: Literal["load", "number", "apply", "cast", "part", "count", "wrap", "gather"]
    dtype: np.dtype[Any]
    detail: Any = None
    """A view for a load, a count or a gather; a `Number`; a function's name; 0 or 1 for the real
    or the imaginary part; or for a wrap, a bound on its operand and its values below and from that.
    """
    operands: tuple[Expression, ...] = ()

    def astype(self, dtype: np.dtype[Any]) -> Expression:
        return self if dtype == self.dtype else Expression("cast", dtype, None, (self,))


@dataclass(eq=False)
class Stage:
    """A nest whose results are stored, with the nests that are computed inside it."""

    nest: Nest
    operands: tuple[Expression, ...]
    """For a pointwise nest there is one, which is its result."""
    reads: tuple[View, ...]
    members: tuple[Nest, ...]
    """Itself last."""
    cost: int
    numbers: frozenset[Number]
    lookups: int
    """Its counts, wraps and gathers, each of which needs kernel arguments of its own."""
    readers: set[Stage | None] = field(default_factory=set)
    """Of the slots that it writes. None stands for any after the section."""
