"""Whether Intel's CPU runtime may give a kernel other bits under another local size.

It runs some work-items in vectors and the rest alone, and the two codes differ.
"""

from clsize.analysis.builtins import APPROXIMATION
from clsize.analysis.flow import Flow, TooTangled
from clsize.analysis.reach import Reach


def why_bits_depend_on_shape(reach: Reach) -> str:
    """A clause; empty if they do not."""
    try:
        operations = [] if reach.doubt else Flow(reach.syntax, {}).operations
    except TooTangled:
        return "it is too intricate to follow"
    for operation in operations:
        node, name, operands = operation[:3]
        if APPROXIMATION.fullmatch(name):
            return f"it calls {name}"
        if operation.converts:
            return "it converts floating-point numbers to integers"
        # Alone, a work-item's loop is vectorised, which reorders a sum or a product.
        if operation.is_in_loop and node.type.is_float and name in ("+", "-", "*", "mad", "fma"):
            return "it does floating-point arithmetic in a loop"
        if name in ("/", "%") and node.type.is_integer and not operands[1][1].is_old:
            return "it divides by an integer that may be zero"
    return reach.doubt
