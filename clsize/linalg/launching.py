"""Runs a routine: passes the stacks to its kernel, and turns a failed status into an error."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from pyopencl.array import Array

from clsize import ops
from clsize.compute.call import Call
from clsize.compute.operands import Operand, Queue, restrided
from clsize.compute.views import View, c_strides, is_addressable
from clsize.device.state import strategy_for
from clsize.linalg.blueprints import WORKSPACE_BUDGET, Problem, Routine
from clsize.linalg.building import Options, prepare
from clsize.linalg.errors import first_failure
from clsize.linalg.layouts import as_row, as_single, slice_columns, transposed, with_unit_axis
from clsize.linalg.operands import FLOAT64, INT32, diagonals, working_type
from clsize.model import Shape
from clsize.ops.dtypes import part_of
from clsize.planning.strategies import Strategy

Form = Callable[[View], View] | None
"""How a kernel sees an array as a stack of matrices: transposed, as rows, or as it is."""


class BatchCall(Call):
    """One routine on a batch. `take` and `make` its stacks in the kernel's order, then `run`."""

    def __init__(
        self,
        routine: Routine,
        queue: Queue,
        strategy: Strategy | None,
        return_status: bool = False,
        *,
        batch: Shape | None = None,
        dtype: np.dtype[Any] | None = None,
        **operands: Any,
    ) -> None:
        """By default, the batch is that of the operand `a`, and the type that of all operands."""
        self.dtype = working_type(**operands) if dtype is None else dtype
        super().__init__(queue, *operands.values())
        self._strategy = strategy_for(self.queue, strategy)
        self.target.check_dtype(self.dtype)
        self._routine, self._return_status = routine, return_status
        self._has_results = False
        self._status: Any = None
        self.batch: Shape = operands["a"].shape[:-2] if batch is None else batch
        self.stacks: dict[str, View] = {}

    def __enter__(self) -> BatchCall:
        return self

    @property
    def real(self) -> np.dtype[Any]:
        """The type of the call's real results, such as singular values."""
        return part_of(self.dtype)

    def conjugating(self, condition: bool) -> Options:
        """The option that has the kernel conjugate `a`, where that would change it."""
        return (("IS_CONJUGATED", True),) if condition and self.dtype.kind == "c" else ()

    def take(self, name: str, operand: Operand, form: Form = None, dtype: Any = None) -> None:
        """Add an input, converted to `dtype` or else to the call's type."""
        dtype = self.dtype if dtype is None else dtype
        if isinstance(operand, Array) and (operand.dtype != dtype or not is_addressable(operand)):
            operand = self._converted(operand, dtype)
        view = self.read(operand, dtype)
        self.stacks[name] = form(view) if form else view

    def make(
        self, name: str, *shape: int, form: Form = None, dtype: Any = None, out: Any = None
    ) -> Any:
        """Add a result with these axes after the batch's. By default a vector is a row."""
        if out is None:
            out, view = self.result((*self.batch, *shape), self.dtype if dtype is None else dtype)
        else:
            view = self.write(out)
        form = form or (as_single, as_row, None)[len(shape)]
        self.stacks[name] = form(view) if form else view
        self._has_results |= out.size > 0
        return out

    def filled(self, value: float, *shape: int, dtype: Any = None) -> Any:
        """A result that needs no kernel of linalg's, because an input is empty."""
        shape, dtype = (*self.batch, *shape), self.dtype if dtype is None else dtype
        if not self.on_device:
            return np.full(shape, value, dtype)
        return ops.fill(self.result(shape, dtype)[0], value, queue=self.queue)

    def identities(self, order: int) -> Any:
        """As `filled`, with an identity matrix for each of the batch."""
        result = self.filled(0, order, order)
        if self.on_device:
            ops.fill(diagonals(result), 1, queue=self.queue)
        else:
            result[..., range(order), range(order)] = 1
        return result

    def without_failure(self, result: Any) -> Any:
        """As `outcome`, for a result that needed no kernel."""
        self._has_results = False
        self._add_status()
        return self.outcome(result)

    def run(self, *sizes: int, options: Options = ()) -> None:
        """Launch, unless every result is empty. The sizes mean what the plan function says."""
        self._add_status()
        self._launch(sizes, self.stacks, self.batch, options)

    def run_in_slices(
        self,
        sizes: Callable[[int], Shape],
        sliced: tuple[str, ...],
        widest: int,
        options: Options = (),
        by_rows: bool = False,
    ) -> None:
        """As `run`, with the stacks in `sliced` cut into a batch of at most `widest` columns each.

        `sizes` is given the width of a slice.
        """
        columns = self.stacks[sliced[0]].shape[-2 if by_rows else -1]
        if columns <= widest:
            return self.run(*sizes(columns), options=options)
        self._add_status()
        for slices in slice_columns(columns, widest):
            parts = {name: with_unit_axis(view, 2) for name, view in self.stacks.items()}
            for name in sliced:
                view = self.stacks[name]
                parts[name] = (
                    transposed(slices.cut(transposed(view))) if by_rows else slices.cut(view)
                )
            self._launch(sizes(slices.width), parts, (*self.batch, slices.pieces), options)

    def outcome(self, result: Any) -> Any:
        """What to return, once the call has been left."""
        return (result, unwrapped(self._status)) if self._return_status else result

    def _converted(self, x: Array, dtype: np.dtype[Any]) -> Operand:
        """A copy in which the axes that were broadcast still are, and so take no memory."""
        distinct = tuple(
            n if step else min(n, 1) for n, step in zip(x.shape, x.strides, strict=True)
        )
        copy = ops.copy(restrided(x, distinct, x.strides), dtype=dtype, queue=self.queue)
        self._held.append(copy)
        steps = (new if old else 0 for new, old in zip(copy.strides, x.strides, strict=True))
        return restrided(copy, x.shape, tuple(steps))

    def _add_status(self) -> None:
        if not self._has_results:
            self._status = self.filled(0, dtype=INT32) if self._return_status else None
        elif self._return_status:
            self._status = self.make("status", dtype=INT32)
        elif self._routine.failure:
            status = View(self._status_buffer(), 0, self.batch, c_strides(self.batch), INT32)
            self.stacks["status"] = as_single(status)

    def _launch(
        self, sizes: Shape, stacks: dict[str, View], batch: Shape, options: Options
    ) -> None:
        if not self._has_results:
            return
        routine, waits = self._routine, not self._return_status
        if self.dtype.char in routine.doubts and (waits or routine.redoes_without_waiting):
            doubts = stacks["status"]._replace(buffer=self._status_buffer())
            first = stacks | {"status": doubts}
            if not self._enqueue(sizes, first, batch, (*options, ("DOUBTS", True))) and waits:
                return
            stacks = stacks | {"doubts": doubts}
        if self._enqueue(sizes, stacks, batch, options) and (failure := routine.failure):
            status = self.fetch(stacks["status"].buffer, prod(self.batch), INT32)
            raise first_failure(status.reshape(self.batch), lambda code: failure(code, sizes))

    def _enqueue(
        self, sizes: Shape, stacks: dict[str, View], batch: Shape, options: Options
    ) -> bool:
        """Returns whether a matrix has failed, if the call waits to learn that."""
        routine, target = self._routine, self.target
        key = (routine, self._strategy, sizes, options, batch, *[x[1:] for x in stacks.values()])
        prepared = target.plans.get(key)
        if prepared is None:
            dtype, redoes = self.dtype, "doubts" in stacks
            if redoes and target.device.has_float64 and self.real != FLOAT64:
                dtype, options = np.result_type(dtype, FLOAT64), (*options, ("IS_NARROW", True))
            budget = min(WORKSPACE_BUDGET, target.max_allocation // 2)
            problem = Problem(
                routine, sizes, dtype.itemsize, 0, (), self._strategy, dtype.kind, redoes, budget
            )
            prepared = target.plans.put(key, prepare(target, problem, batch, stacks, options))
        kernel, launch, workspace_bytes, packed_batch, launches = prepared
        workspace = self.temporary(workspace_bytes) if workspace_bytes else None
        flag = target.flags.take() if routine.failure and not self._return_status else None
        for layouts in launches:
            args = [packed_batch, workspace, flag]
            for view, layout in zip(stacks.values(), layouts, strict=True):
                args += (view.buffer, layout)
            self.launch(kernel, launch, args, flag)
        return flag is not None and self.has_failed(flag)

    def _status_buffer(self) -> Any:
        return self.temporary(prod(self.batch) * INT32.itemsize)


def unwrapped(result: Operand) -> Any:
    """A NumPy result with no axes as a scalar, as NumPy gives it."""
    return result[()] if isinstance(result, np.ndarray) and not result.shape else result
