"""Whether a CPU's driver may give a kernel other bits under another local size.

It runs some work-items in vectors and the rest alone, and the two codes can differ.
"""

import re
from collections.abc import Iterator

from clsize.analysis.builtins import APPROXIMATION
from clsize.analysis.flow import COMPARISONS, Flow, Operation, TooTangled
from clsize.analysis.knowledge import CONVERSION, NARROW_CONVERSION
from clsize.analysis.reach import Reach
from clsize.analysis.syntax import Node
from clsize.model import DeviceDescription, Quirk

_SIGNED_MINIMA = {-(2**bits) - less for bits in (7, 15, 31) for less in (0, 1)}
_SATURATING = re.compile(r"convert_(char|short|int)\d*_sat.*")


def why_bits_depend_on_shape(reach: Reach | None, device: DeviceDescription) -> str:
    """A clause; empty if they are not known to. `reach` is None if the kernel did not parse."""
    cause = ""
    if Quirk.CHOOSES_VECTOR_AXIS in device.quirks:
        cause = next(_causes_on_intel(reach), "")
    elif Quirk.ROUNDS_AS_WRITTEN in device.quirks and reach:
        may_convert = any(_may_convert(node) for nodes in reach.nodes.values() for node in nodes)
        if may_convert and any(map(converts_by_shape, _operations(reach) or ())):
            cause = "it widens or saturates an integer made from a floating-point number"
    return cause and f"{cause}, so this driver's results may depend on the local size"


def converts_by_shape(operation: Operation) -> bool:
    """Whether LLVM may take an earlier conversion to be in range, in only one of the two codes."""
    name, operands = operation.name, operation.operands
    made_by = {each for _, value in operands for each in value.made_by}
    if NARROW_CONVERSION in made_by:
        return name.startswith(("widening", "convert_"))
    is_clamp = name in (*COMPARISONS, "max", "clamp")
    is_saturated = is_clamp and any(node.value in _SIGNED_MINIMA for node, _ in operands)
    return CONVERSION in made_by and (is_saturated or bool(_SATURATING.fullmatch(name)))


def _may_convert(node: Node) -> bool:
    return node.type.is_integer and any(child.type.is_float for child in node.children)


def _operations(reach: Reach) -> list[Operation] | None:
    try:
        return None if reach.doubt else Flow(reach.syntax, {}).operations
    except TooTangled:
        return None


def _causes_on_intel(reach: Reach | None) -> Iterator[str]:
    operations = _operations(reach) if reach else None
    if operations is None:
        yield (reach and reach.doubt) or "it could not be followed"
    for operation in operations or ():
        node, name, operands = operation[:3]
        if APPROXIMATION.fullmatch(name):
            yield f"it calls {name}"
        if operation.converts:
            yield "it converts floating-point numbers to integers"
        # Alone, a work-item's loop is vectorised, which reorders a sum or a product.
        if operation.is_in_loop and node.type.is_float and name in ("+", "-", "*", "mad", "fma"):
            yield "it does floating-point arithmetic in a loop"
        if name in ("/", "%") and node.type.is_integer and not operands[1][1].is_old:
            yield "it divides by an integer that may be zero"
