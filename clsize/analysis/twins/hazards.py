"""Where a twin could give other bits than its kernel, and what keeps it from that.

Mostly the cure is to hide an operand, so that the compiler knows no more of it than it did. Where
the original's compiler may have known it too, the twin is not told what would make it known.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from math import inf

from clsize.analysis.flow import COMPARISONS, Flow, Operation, result_bound
from clsize.analysis.knowledge import (
    CONVERSION,
    EARLIER_PRODUCT,
    INTERIOR,
    PRODUCT,
    Cause,
    Data,
    Value,
)
from clsize.analysis.rounding import converts_by_shape
from clsize.analysis.syntax import Node
from clsize.analysis.twins.contraction import factors_to_isolate
from clsize.model import DeviceDescription, Quirk

_EXACT = re.compile(
    r"convert_|vload|vstore|(read|write)_image|is|f?(min|max)$|(bit)?select|shuffle"
    r"|(fabs|clamp|floor|ceil|trunc|rint|round|copysign|sign|signbit|step)$"
)
_AVX512_BYTES = 64

Operand = tuple[Node, Value]


@dataclass
class Hazards:
    guards: dict[tuple[Node, str], frozenset[Cause]] = field(default_factory=dict)
    """Operands, each with a function of kernels/twin_guards.h, and the causes that call for it."""
    withheld: set[Cause] = field(default_factory=set)
    """What the twin must not be told."""
    conversions: dict[Node, str] = field(default_factory=dict)
    """Operands that a vectorised loop must first convert by this function, as scalar code does."""
    may_vectorise: bool = True

    def guard(self, operand: Node, name: str, causes: frozenset[Cause]) -> None:
        self.guards[operand, name] = causes | self.guards.get((operand, name), frozenset())


def hazards(flow: Flow, device: DeviceDescription) -> Hazards:
    found, is_strict = Hazards(), Quirk.ROUNDS_AS_WRITTEN in device.quirks
    operations = flow.operations
    summed = {
        inner
        for each in operations
        if each.name in ("+", "-")
        for operand, _ in each.operands
        for inner in _terms(operand)
    }
    # Intel's compiler stops fusing a product that work-items share once it has a hidden factor.
    may_hide = Quirk.CHOOSES_VECTOR_AXIS not in device.quirks or not any(
        PRODUCT in value.made_by and (value.may_be_constant or value.data < Data.PER_ITEM)
        for each in operations
        if each.name in ("+", "-")
        for _, value in each.operands
    )
    is_nvidia = Quirk.INLINE_PTX in device.quirks
    if is_nvidia:
        factors = factors_to_isolate(flow)
        found.withheld |= {INTERIOR} if factors is None else set()
        for factor in factors or ():
            found.guard(factor, "own", frozenset({INTERIOR}))
    folded: dict[Node, list[Value]] = {}
    for operation in operations:
        rule = _contracted(operation, summed) if is_strict else _folded_or_fused(operation)
        rule = [] if is_nvidia and operation.name in ("+", "-") else rule
        for operand, value in (*rule, *_evaluated(operation, is_strict)):
            folded.setdefault(operand, []).append(value)
        for guard, operands in _undefined(operation, is_strict):
            for operand, value in operands:
                # Hiding the counter of a fixed loop would differ from an original that unrolls it.
                is_of_loops = all(isinstance(cause, Node) for cause in value.causes)
                is_division = operation.name in ("/", "%")
                if is_nvidia and is_division and (guard == "hide" or INTERIOR in value.causes):
                    found.withheld |= value.causes  # What it knows of the operands decides x / 0.
                elif value.causes and not (guard == "hide" and is_of_loops):
                    found.guard(operand, guard, value.causes)
        _convert_as_scalars(operation, device, found)
    for operand, values in folded.items():
        causes = frozenset(cause for value in values for cause in value.causes)
        if any(value.may_be_old for value in values) or not may_hide:
            found.withheld |= causes
        else:
            found.guard(operand, "hide", causes)
    for node, _, operands, *_ in operations:
        if node.kind == "COMPOUND_ASSIGNMENT_OPERATOR":  # Its left side must stay assignable.
            found.withheld |= found.guards.pop((operands[0][0], "hide"), set())
    return found


def _terms(node: Node) -> Iterator[Node]:
    """An operand of a sum, and what it only passes on."""
    yield node
    if node.kind not in ("BINARY_OPERATOR", "CALL_EXPR", "ARRAY_SUBSCRIPT_EXPR"):
        for child in node.children:
            yield from _terms(child)


def _contracted(operation: Operation, summed: set[Node]) -> list[Operand]:
    """`a * b + c` is one rounding, but two once the compiler has multiplied constants."""
    node, operands = operation.node, operation.operands
    if node.operator != "*" or node not in summed or not node.type.is_float:
        return []
    if not all(value.may_be_constant for _, value in operands):
        return []
    new = [each for each in operands if not each[1].may_be_old]
    return [min(new, key=lambda each: each[1].varies)] if new else operands


def _folded_or_fused(operation: Operation) -> list[Operand]:
    """For compilers that divide by a reciprocal, and fuse any product that reaches a sum."""
    name, operands = operation.name, operation.operands
    if len(operands) != 2 or not any(node.type.is_float for node, _ in operands):
        return []
    known = [each for each in operands if each[1].may_be_constant]
    if name == "/":
        return [each for each in known if each is operands[1]]
    if name == "*":
        # A factor of 1 vanishes, and lets a product before it fuse with a sum after it.
        new = [each for each in known if not each[1].may_be_old]
        is_assigned = operation.node.operator == "*="
        if is_assigned and new and new[0] is operands[0]:
            return [(operands[1][0], new[0][1])] if len(known) == 2 else []
        return new or (known if len(known) == 2 else [])
    if name not in ("+", "-"):
        return []
    # Past a merge of paths, the original cannot fuse it. Past a mere branch, it may.
    return [
        (node, value._replace(is_old=value.is_old or EARLIER_PRODUCT in value.made_by))
        for node, value in operands
        if PRODUCT in value.made_by and value.causes
    ]


def _evaluated(operation: Operation, is_strict: bool) -> list[Operand]:
    """A compiler may work out a built-in function of a constant by a library of its own."""
    name, node = operation.name, operation.node
    if node.kind != "CALL_EXPR" or not node.type.is_float or _EXACT.match(name):
        return []
    is_exact = is_strict and not name.startswith(("native_", "half_", "__builtin_"))
    return [
        (operand, value)
        for operand, value in operation.operands
        if value.may_be_constant
        and operand.type.kind != "pointer"
        and not (is_exact and value.may_be_old)
    ]


def _undefined(operation: Operation, is_strict: bool) -> Iterator[tuple[str, list[Operand]]]:
    """Results that the language leaves open, which a compiler may exploit once it knows more."""
    node, name, operands = operation[:3]
    values = [value for _, value in operands]
    if operation.converts:
        # What comes from arguments alone may be a loop's length, and so is best left known.
        is_plain = is_strict and operands[-1][0].type.kind == "float" and not values[-1].data
        yield "convertible" if is_plain else "hide", operands[-1:]
    if not node.type.is_integer or len(operands) < 2:
        return
    free = operands[node.kind == "COMPOUND_ASSIGNMENT_OPERATOR" :]
    if name in ("/", "%"):
        yield "divisor" if operands[1][0].type.kind != "vector" else "hide", operands[1:]
        yield "hide", free[:-1] if values[1].data == Data.PER_ITEM else []
    elif name in (*COMPARISONS, "min", "max", "clamp"):
        # A conversion that is then clamped to a type's range may become one that saturates.
        if any(CONVERSION in value.made_by for value in values):
            yield "hide", [each for each in operands if not each[1].varies]
    elif name in ("*", "mul24", "mad24", "+", "-") and node.type.scalar.kind == "signed":
        bound, data = result_bound(name, [v.bound for v in values]), max(v.data for v in values)
        if bound <= node.type.bound:
            return
        if name not in ("+", "-"):
            yield "hide", free if data or any(value.varies for value in values) else []
        elif data == Data.PER_ITEM or (not data and bound < inf):
            yield "hide", free
        elif data:  # Hidden ids would cost a contiguous load.
            yield "hide", [each for each in free if not each[1].varies]


def _convert_as_scalars(operation: Operation, device: DeviceDescription, found: Hazards) -> None:
    """Out of range, x86's scalar code wraps a narrow integer where its vector code saturates."""
    node, name, operands = operation[:3]
    if converts_by_shape(operation):
        found.may_vectorise = False
    if not operation.converts:
        return
    target, operand = node.type.scalar, operands[-1][0]
    is_narrow = target.size < 4
    if not is_narrow and (target.kind == "signed" or device.vector_bytes >= _AVX512_BYTES):
        return
    if "_sat" in name:
        found.conversions[operand] = "number"
    elif is_narrow and len(operands) == 1 and operand.type.kind == "float":
        found.conversions[operand] = "convert_int" + "".join(re.findall("_rt.", name))
    else:
        found.may_vectorise = False
