"""`roll` as one node. A fused kernel reads through it, and otherwise it is copied in parts."""

from itertools import product
from typing import Any

from clsize import ops
from clsize.compute.functions import traced
from clsize.compute.plans import Planner
from clsize.graph.nodes import Node
from clsize.graph.tracing import add_node, new
from clsize.graph.values import V, Value
from clsize.graph.views import sliced
from clsize.ops.memory_order import order_of_copy

_MOST_AXES = 3  # of one node, since each doubles its parts


def rolled(x: V, steps: dict[int, int]) -> V:
    """A copy moved on by so many `steps` along each of some axes."""
    shifts = [(k, n) for k in sorted(steps) if x.size and (n := steps[k] % x.shape[k])]
    for first in range(0, len(shifts) or 1, _MOST_AXES):
        x = _roll(tuple(shifts[first : first + _MOST_AXES]), x)
    return x


@traced("array.roll", options=1)
def _roll(shifts: tuple[tuple[int, int], ...], x: Value) -> Any:
    if not shifts:
        return ops.copy(x)
    result = new(x.shape, x.dtype, order_of_copy(x))
    add_node("roll", shifts, [x], [result], _plan_roll)
    return result


def _plan_roll(node: Node, planner: Planner) -> None:
    halves = [
        ((axis, (None, steps), (-steps, None)), (axis, (steps, None), (None, -steps)))
        for axis, steps in node.operation
    ]
    for part in product(*halves):
        x, result = map(planner.value, node.views)
        for axis, to, source in part:
            result, x = sliced(result, axis, *to), sliced(x, axis, *source)
        ops.fill(result, x)
