"""What the statements of one fused kernel share: its loops, arguments and arrays."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from math import prod
from typing import Any, NamedTuple

import numpy as np

from clsize.fusion.aliasing import is_anywhere
from clsize.fusion.domains import Domain
from clsize.fusion.expressions import Expression
from clsize.fusion.limits import FusionLimits
from clsize.fusion.windows import windows_of
from clsize.graph.layouts import Axis
from clsize.graph.nodes import View
from clsize.graph.values import Number
from clsize.model import Shape, ceil_div, power_of_two_below
from clsize.ops.dtypes import c_kind, c_name, part_of
from clsize.source.library import Library, ScalarType

_MOST_LANES = 16
_MOST_STEPS = 256  # of a lane's part of a sum, which keeps it accurate
_TASKS_PER_CORE = 8
_WARP = 32
_ITEMS_PER_UNIT = 256  # that keep a GPU busy while each has many sums in its registers
_FEWEST_STEPS = 8


class Repetition(NamedTuple):
    """A loop of the program's, which runs inside the kernel."""

    trips: int
    moves: Mapping[int, int]
    """The bytes by which a slot's views move at each trip, where they do."""
    carried: Mapping[int, tuple[int, int]]
    """For a slot that holds the last trip's result: that result's slot, and the bytes from an
    element here to the same one there."""
    varying: Collection[int | None]
    """The positions of the numbers that differ between trips."""


class Pointer(NamedTuple):
    """The argument for a slot's buffer."""

    slot: int


class Trips(NamedTuple):
    """The argument for a buffer with a number's value at each trip."""

    number: Number


class Numbers(NamedTuple):
    """The argument for a buffer with these numbers, which have one type."""

    numbers: tuple[Number, ...]


class Geometry(NamedTuple):
    """How the domain is shared out. Lanes lie along its first axis.

    A task walks a part of the `serial` axis, at one index of each other axis.
    """

    axes: list[Axis]
    serial: int
    lanes: int
    parts: int
    steps: int
    """Of the longest part."""

    @property
    def counts(self) -> list[int]:
        """The tasks along each axis."""
        counts = [ceil_div(x.extent, 1 if k else self.lanes) for k, x in enumerate(self.axes)]
        counts[self.serial] = self.parts
        return counts


class Frame:
    def __init__(
        self, domain: Domain, needed: Collection[int], limits: FusionLimits, library: Library
    ) -> None:
        self.domain, self.limits, self.library = domain, limits, library
        self.repetition: Repetition | None = None
        self.lines: list[str] = []
        self.parameters: list[str] = []
        self.arguments: list[Any] = []
        """A `Pointer`, a `View` for its offset, a `Number`, `Numbers`, `Trips` or an integer."""
        self._names: dict[Any, str] = {}
        self._depth = 1
        numbers = sorted((x for x in domain.numbers if x.position is not None), key=_position)
        self._listed = numbers if len(domain.numbers) > limits.most_numbers else []
        expressions = [(x, each) for x in domain.axes for each in _all_in(x.operands)]
        views = [(x, view) for x in domain.axes for view in (*x.reads, *x.nest.writes)]
        views += [(x, each.detail) for x, each in expressions if each.kind in ("count", "gather")]
        self._columns = [
            *{domain.strides(*each): None for each in views if not is_anywhere(each[1])}
        ]
        dtypes = [each.dtype for _, each in expressions] + [view.dtype for _, view in views]
        self.geometry = self._geometry(dtypes)
        self.windows = windows_of(domain, needed, lambda strides: not self.steps_of(strides)[0])

    def _geometry(self, dtypes: list[np.dtype[Any]]) -> Geometry:
        domain, limits = self.domain, self.limits
        axes = domain.merged(self._columns) or [Axis(1, (0,) * len(self._columns))]
        widest = max((part_of(x).itemsize for x in dtypes if x.kind in "fc"), default=4)
        has_lanes = limits.vector_bytes and domain.extents
        lanes = (
            min(_MOST_LANES, power_of_two_below(limits.vector_bytes // widest)) if has_lanes else 1
        )
        sums = [domain.strides(x, x.nest.writes[0]) for x in domain.axes if x.nest.is_split]
        serial = 0
        if sums:
            reduced = [k for k, x in enumerate(axes) if not x.strides[self._columns.index(sums[0])]]
            serial = max(reduced, key=lambda k: (not k and axes[k].extent >= _WARP, axes[k].extent))
        length = ceil_div(axes[serial].extent, 1 if serial else lanes)
        points = prod(axis.extent for axis in axes) // lanes
        if limits.vector_bytes:
            steps = ceil_div(points + 1, limits.compute_units * _TASKS_PER_CORE)
        else:
            steps = points // (limits.compute_units * _ITEMS_PER_UNIT) if sums else 1
        steps = min(max(steps, _FEWEST_STEPS if sums else 1), _MOST_STEPS)
        parts = ceil_div(length, steps)
        if sums and not (serial or limits.vector_bytes):  # a warp is to read adjacent elements
            parts = max(parts, min(_WARP, ceil_div(length, 2)))
        return Geometry(axes, serial, lanes, parts, ceil_div(length, parts))

    def steps_of(self, strides: Shape) -> list[int]:
        """An operand's strides on the domain's own axes, as those on the merged ones."""
        column = self._columns.index(strides)
        return [axis.strides[column] for axis in self.geometry.axes]

    # Text

    def emit(self, line: str) -> None:
        self.lines.append("    " * self._depth + line)

    @contextmanager
    def block(self, head: str = "") -> Iterator[None]:
        self.emit(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.emit("}")

    def scalar(self, dtype: np.dtype[Any]) -> ScalarType:
        return ScalarType(c_name(dtype), c_kind(dtype), self.geometry.lanes)

    def type_name(self, dtype: np.dtype[Any]) -> str:
        return self.library.name("scalar", self.scalar(dtype))

    def call(self, header: str, name: str, dtype: np.dtype[Any], *args: object) -> str:
        """Of a function in this header of kernels/math."""
        return f"{self.library.name(name, self.scalar(dtype), header)}({', '.join(map(str, args))})"

    # Arguments

    def parameter(self, declaration: str, argument: Any, key: Any = None) -> str:
        """The name of a new parameter, or of the one that was added under this key."""
        if key is not None and key in self._names:
            return self._names[key]
        name = self._names[key] = f"a{len(self.arguments)}"
        self.parameters.append(f"{declaration} {name}")
        self.arguments.append(argument)
        return name

    def integer(self, value: int, key: Any = None) -> str:
        return self.parameter("long", value, key)

    def number(self, number: Number) -> str:
        kind = c_name(number.dtype)
        if self.repetition and number.position in self.repetition.varying:
            return self.parameter(f"global const {kind} *", Trips(number), number) + "[trip]"
        if number in self._listed:
            alike = tuple(x for x in self._listed if x.dtype == number.dtype)
            table = self.parameter(f"global const {kind} *", Numbers(alike), kind)
            return f"{table}[{alike.index(number)}]"
        return self.parameter(kind, number, number)

    def offset_of_point(self, strides: Shape) -> str:
        """Each stride but 0 and 1 is an argument, so that the text serves other sizes."""
        terms = [
            f"i{k}" if step == 1 else f"i{k} * {self.stride(strides, k)}"
            for k, step in enumerate(self.steps_of(strides))
            if step
        ]
        return " + ".join(terms) or "0"

    def stride(self, strides: Shape, axis: int) -> str:
        step = self.steps_of(strides)[axis]
        return str(step) if step in (0, 1) else self.integer(step, (strides, axis))

    def pointer(self, slot: int, offset: int, dtype: np.dtype[Any], strides: Shape) -> str:
        """To the element that is at this offset for the domain's first point, for this point."""
        kind, start = c_name(dtype), View(slot, offset, (), (), dtype)
        buffer = self.parameter(f"global {kind} *", Pointer(slot), (slot, kind))
        terms = [buffer, self.parameter("long", start, start), self.offset_of_point(strides)]
        if self.repetition and slot in self.repetition.moves:
            move = self.repetition.moves[slot] // dtype.itemsize
            terms.append(f"trip * {self.integer(move, (slot, kind, 'move'))}")
        return f"({' + '.join(terms)})"


def _position(number: Number) -> int:
    return number.position or 0


def _all_in(expressions: tuple[Expression, ...]) -> list[Expression]:
    found: dict[Expression, None] = {}
    waiting = [*expressions]
    while waiting:
        expression = waiting.pop()
        if expression not in found:
            found[expression] = None
            waiting += expression.operands
    return [*found]
