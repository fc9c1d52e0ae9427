"""Runs a plan: passes the stacks to its kernel, and turns a failed status into an error."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize import ops
from clsize.compute.call import Call
from clsize.compute.operands import Operand
from clsize.compute.replay import Launched, listener
from clsize.compute.targets import Target, built_in_entries
from clsize.compute.views import View, c_strides, is_addressable
from clsize.device.state import strategy_for
from clsize.linalg import replay
from clsize.linalg.blueprints import Hardware, Planner, Problem
from clsize.linalg.building import ALARM_SLOT, Options, Prepared, prepare
from clsize.linalg.errors import Complaint, first_failure
from clsize.linalg.layouts import Slices, as_single, slice_columns
from clsize.linalg.operands import INT32
from clsize.model import Shape
from clsize.ops.tuning import memory_of
from clsize.planning.strategies import Strategy


def hardware_of(target: Target) -> Hardware:
    return Hardware(target.limits, target.vector_bytes, target.is_nvidia, built_in_entries(target))


class BatchCall(Call):
    """A call on a batch of matrices, all computed in one type."""

    __slots__ = ("_strategy", "_watched", "batch", "dtype", "status")

    def __init__(
        self,
        queue: cl.CommandQueue | None,
        strategy: Strategy | None,
        batch: Shape,
        dtype: np.dtype[Any],
        *operands: Any,
    ) -> None:
        super().__init__(queue, *operands)
        self._strategy = strategy_for(self.queue, strategy)
        self.target.check_dtype(dtype)
        self.batch = batch
        self.dtype = dtype
        self.status: Operand | None = None
        self._watched: tuple[cl.Buffer, Complaint] | None = None

    def __enter__(self) -> BatchCall:
        return self

    @property
    def hardware(self) -> Hardware:
        return hardware_of(self.target)

    def take(self, operand: Operand, dtype: np.dtype[Any] | None = None) -> View:
        """A view of an input, converted to the call's type if need be."""
        dtype = self.dtype if dtype is None else dtype
        if isinstance(operand, Array) and (operand.dtype != dtype or not is_addressable(operand)):
            operand = ops.copy(operand, dtype=dtype, queue=self.queue)
            self._held.append(operand)
        return self.read(operand, dtype)

    def make(self, *shape: int, dtype: np.dtype[Any] | None = None) -> tuple[Any, View]:
        """A result with these axes after the batch's."""
        return self.result((*self.batch, *shape), self.dtype if dtype is None else dtype)

    def watch(self, return_status: bool, complaint: Complaint) -> View:
        """The stack for a kernel's `status`. Unless that is to be returned, `run` checks it."""
        if return_status:
            self.status, view = self.make(dtype=INT32)
        else:
            buffer = self.temporary(prod(self.batch) * INT32.itemsize)
            view = View(buffer, 0, self.batch, c_strides(self.batch), INT32)
            self._watched = buffer, complaint
        return as_single(view)

    def run(
        self,
        planner: Planner,
        operation: str,
        sizes: tuple[int, ...],
        stacks: dict[str, View],
        options: Options = (),
        batch: Shape | None = None,
    ) -> None:
        """Launch the kernel `operation` on `stacks`, which are named and ordered as it has them."""
        batch = self.batch if batch is None else batch
        plans = memory_of(self.target).plans
        forms = [view[1:] for view in stacks.values()]
        key = (self._strategy, operation, sizes, options, batch, *forms)
        prepared = plans.get(key)
        if prepared is None:
            problem = Problem(operation, sizes, self.dtype.itemsize, 0, (), self._strategy)
            prepared = prepare(self.target, self.hardware, planner, problem, batch, stacks, options)
            plans.put(key, prepared)
        if self._watched is None:
            self._launch_all(prepared, stacks, None)
            return
        alarm = replay.take_alarm(prepared.silent_alarms, self.queue)
        self._launch_all(prepared, stacks, alarm)
        if self.fetch(alarm, 1, INT32)[0]:
            buffer, complaint = self._watched
            status = self.fetch(buffer, prod(self.batch), INT32)
            raise first_failure(status.reshape(self.batch), complaint)
        prepared.silent_alarms.append(alarm)

    def run_in_slices(
        self,
        run: Callable[[int, dict[str, View], Shape], None],
        stacks: dict[str, View],
        sliced: tuple[str, ...],
        widest: int,
    ) -> None:
        """Call run(width, stacks, batch) so that the stacks in `sliced` are never too wide."""
        columns = stacks[sliced[0]].shape[-1]
        if columns <= widest:
            run(columns, stacks, self.batch)
            return
        for slices in slice_columns(columns, widest):
            parts = {
                name: slices.cut(view) if name in sliced else Slices.share(view)
                for name, view in stacks.items()
            }
            run(slices.width, parts, (*self.batch, slices.pieces))

    def filled(self, value: float, *shape: int, dtype: np.dtype[Any] | None = None) -> Any:
        """A result that needs no kernel, because an input is empty."""
        if not self.on_device:
            return np.full((*self.batch, *shape), value, self.dtype if dtype is None else dtype)
        array = self.make(*shape, dtype=dtype)[0]
        ops.fill(array, value, queue=self.queue)
        return array

    def trivially(self, result: Any, return_status: bool) -> Any:
        """What to return when there was nothing that could fail."""
        return (result, unwrapped(self.filled(0, dtype=INT32))) if return_status else result

    def outcome(self, result: Any) -> Any:
        """What to return, once the call has been left."""
        return result if self.status is None else (result, unwrapped(self.status))

    def _launch_all(
        self, prepared: Prepared, stacks: dict[str, View], alarm: cl.Buffer | None
    ) -> None:
        kernel, launch, workspace_bytes, batch, launches, silent_alarms = prepared
        workspace = self.temporary(workspace_bytes) if workspace_bytes else None
        for layouts in launches:
            arguments = [batch, workspace, alarm]
            for view, layout in zip(stacks.values(), layouts, strict=True):
                arguments += (view.buffer, layout)
            self.launch(kernel, launch, *arguments)
            if listener.heard is not None:
                temporaries, alarms = [(workspace, workspace_bytes)], None
                if self._watched:
                    temporaries.append((self._watched[0], prod(self.batch) * INT32.itemsize))
                    alarms = ALARM_SLOT, silent_alarms
                listener.heard.append(Launched(kernel, launch, arguments, temporaries, alarms))


def unwrapped(result: Operand) -> Any:
    """A NumPy result with no axes as a scalar, as NumPy gives it."""
    return result[()] if isinstance(result, np.ndarray) and not result.shape else result
