"""Makes the node of a routine: its stacks of matrices, its results and their status."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clsize import ops
from clsize.graph.nodes import Kind, View
from clsize.graph.tracing import add_node, new, view_of
from clsize.graph.values import Value
from clsize.graph.views import diagonals, restrided
from clsize.linalg.blueprints import Options, Routine
from clsize.linalg.layouts import as_row, as_single
from clsize.linalg.operands import INT32, working_type
from clsize.linalg.planning import RoutineCall, Slicing, plan_routine, plan_sequel
from clsize.model import Shape
from clsize.ops.dtypes import part_of

Form = Callable[[View], View] | None
"""How a kernel sees an array as a stack of matrices: transposed, as rows, or as it is."""


class Batch:
    """One routine on a batch. `take` and `make` its stacks in the kernel's order, then `run`."""

    def __init__(
        self,
        routine: Routine,
        return_status: bool = False,
        *,
        shape: Shape | None = None,
        dtype: np.dtype[Any] | None = None,
        **operands: Value,
    ) -> None:
        """By default, the batch is that of the first operand, and the type that of them all."""
        self.dtype = working_type(**operands) if dtype is None else dtype
        self.real = part_of(self.dtype)
        self.shape: Shape = next(iter(operands.values())).shape[:-2] if shape is None else shape
        self._routine, self._return_status = routine, return_status
        self._inputs: dict[str, View] = {}
        self._outputs: dict[str, View] = {}
        self._status: Value | None = None

    def conjugating(self, condition: bool) -> Options:
        """The option that has the kernel conjugate `a`, where that would change it."""
        return (("IS_CONJUGATED", True),) if condition and self.dtype.kind == "c" else ()

    def take(self, name: str, x: Value, form: Form = None, dtype: Any = None) -> None:
        """Add an input, converted to `dtype` or else to the batch's type."""
        view = view_of(in_type(x, self.dtype if dtype is None else dtype))
        self._inputs[name] = form(view) if form else view

    def make(
        self, name: str, *shape: int, form: Form = None, dtype: Any = None, out: Any = None
    ) -> Any:
        """Add a result with these axes after the batch's. By default a vector is a row."""
        out = new((*self.shape, *shape), dtype or self.dtype) if out is None else out
        form = form or (as_single, as_row, None)[len(shape)]
        self._outputs[name] = form(view_of(out)) if form else view_of(out)
        return out

    def filled(self, value: float, *shape: int, dtype: Any = None) -> Any:
        """A result that needs no kernel of linalg's, because an input is empty."""
        return ops.fill(new((*self.shape, *shape), dtype or self.dtype), value)

    def identities(self, order: int) -> Any:
        """As `filled`, with an identity matrix for each of the batch."""
        result = self.filled(0, order, order)
        ops.fill(diagonals(result), 1)
        return result

    def run(self, *sizes: int, options: Options = (), slicing: Slicing | None = None) -> None:
        """Add the node, unless every result is empty. The plan function defines the sizes."""
        routine = self._routine
        if all(0 in view.shape for view in self._outputs.values()):
            return
        waits = routine.failure is not None and not self._return_status
        if routine.failure or self._return_status:
            self._status = self.make("status", dtype=INT32)
        if self.dtype.char in routine.doubts and (waits or routine.redoes_without_waiting):
            self.make("doubts", dtype=INT32)
        names = (*self._inputs, *self._outputs)
        call = RoutineCall(routine, names, self.dtype, sizes, options, slicing, waits)
        inputs, outputs = [*self._inputs.values()], [*self._outputs.values()]
        add_batched_node("factorise", call, inputs, outputs, plan_routine, plan_sequel)

    def outcome(self, result: Any) -> Any:
        """What the public function returns."""
        if not self._return_status:
            return result
        return result, self.filled(0, dtype=INT32) if self._status is None else self._status


def add_batched_node(
    kind: Kind, operation: Any, inputs: list[View], outputs: list[View], *planners: Any
) -> None:
    """The views end in two matrix axes."""
    shape = outputs[-1].shape
    batched = [len(x.shape) == len(shape) > 2 and x.shape[0] == shape[0] for x in inputs + outputs]
    add_node(kind, operation, inputs, outputs, planners[0], batched, *planners[1:])


def in_type(x: Value, dtype: np.dtype[Any]) -> Value:
    """`x`, or a copy in which the axes that were broadcast still are, and so take no memory."""
    if x.dtype == dtype and x._layout.is_plain:
        return x
    distinct = tuple(n if step else min(n, 1) for n, step in zip(x.shape, x.strides, strict=True))
    copy: Value = ops.copy(restrided(x, distinct, x.strides), dtype=dtype)
    steps = (new if old else 0 for new, old in zip(copy.strides, x.strides, strict=True))
    return restrided(copy, x.shape, tuple(steps))
