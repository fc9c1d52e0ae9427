"""What a twin's compiler may know of a value, beyond what the original kernel's did."""

from collections.abc import Hashable, Sequence
from enum import IntEnum
from math import inf
from typing import NamedTuple

from clsize.analysis.syntax import Node

RANGE, INTERIOR, FORWARDING = "range", "interior", "forwarding"
Cause = int | str | Node
"""Where new knowledge comes from.

It is a constant parameter's index; the RANGE; the bounds of the ids in the INTERIOR; FORWARDING of
a store to a later load; or a loop that is unrolled.
"""

PRODUCT, EARLIER_PRODUCT = "product", "earlier product"
"""A value is made by a floating-point product, or by one in another basic block."""
CONVERSION, NARROW_CONVERSION = "conversion", "narrow conversion"
"""A value is an integer, or one of 8 or 16 bits, made from a floating-point number."""


class Data(IntEnum):
    """What a value takes from memory, or from arguments that stay variables."""

    NONE = 0
    UNIFORM = 1
    PER_ITEM = 2


class Value(NamedTuple):
    """Each field errs towards knowing more."""

    causes: frozenset[Cause] = frozenset()
    may_be_constant: bool = False
    is_old: bool = False
    """It may be constant in the original kernel too."""
    varies: bool = False
    """From one work-item to the next."""
    data: Data = Data.NONE
    bound: float = inf
    """On an integer's magnitude."""
    made_by: frozenset[str] = frozenset()
    places: frozenset[Hashable] = frozenset()
    """Where a pointer may point."""
    lanes: tuple["Value", ...] = ()
    """A vector's components, while they can be told apart."""

    @property
    def may_be_old(self) -> bool:
        """`is_old`, or constant once the original has unrolled its loops of fixed length."""
        is_of_loops = all(isinstance(cause, Node) for cause in self.causes)
        return self.is_old or (self.may_be_constant and is_of_loops)


def constant(bound: float = inf) -> Value:
    """One that the original kernel has too."""
    return Value(may_be_constant=True, is_old=True, bound=bound)


def merged(values: Sequence[Value]) -> Value:
    """Any one of these, as in an array. Never the same object, which stands for the same value."""
    causes, constants, old, varies, data, bounds, made_by, places, lanes = zip(*values, strict=True)
    has_lanes = lanes[0] and len(set(map(len, lanes))) == 1
    return Value(
        frozenset().union(*causes),
        any(constants),
        any(old),
        any(varies),
        max(data),
        max(bounds),
        frozenset().union(*made_by),
        frozenset().union(*places),
        tuple(map(merged, zip(*lanes, strict=True))) if has_lanes else (),
    )


def vector(lanes: Sequence[Value]) -> Value:
    return merged(lanes)._replace(lanes=tuple(lanes))


def chosen(value: Value, condition: Value) -> Value:
    """`value`, which is one of several, given that `condition` picks among them."""
    can_tell = value.may_be_constant or value.causes or value.made_by
    return value._replace(
        causes=value.causes | condition.causes if can_tell else value.causes,
        may_be_constant=value.may_be_constant and bool(condition.may_be_constant or value.causes),
        is_old=value.is_old and condition.is_old,
        # A test of the ids alone is taken to go one way in the interior.
        varies=value.varies or (condition.varies and bool(condition.data)),
        data=max(value.data, condition.data),
        lanes=tuple(chosen(lane, condition) for lane in value.lanes),
    )


def computed(operands: Sequence[Value], is_float: bool = False, bound: float = inf) -> Value:
    """The result of an operation on these."""
    if not operands:
        return constant()
    causes, _, _, varies, data, _, _, places, _ = merged(operands)
    is_constant = all(each.may_be_constant for each in operands)
    # One known operand can decide an integer, as in `n * 0` or `n < 0u`.
    is_constant = is_constant or (bool(causes) and not is_float)
    is_old = all(each.is_old for each in operands)
    causes = causes if is_constant else frozenset()
    return Value(causes, is_constant, is_old, varies, data, bound, places=places)
