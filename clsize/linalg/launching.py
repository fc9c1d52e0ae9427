"""Runs a plan: builds its kernel, passes the stacks, and turns a failed status into an error."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import replace
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize import ops
from clsize.linalg.blueprints import Blueprint, Hardware, Planner, Problem
from clsize.linalg.errors import Complaint, first_failure
from clsize.linalg.layouts import Layout, Slices, as_single, lay_out, slice_columns
from clsize.linalg.llvmpipe import check_loops
from clsize.linalg.operands import INT32
from clsize.linalg.replay import Launched, listener, recipes
from clsize.model import Launch, Shape
from clsize.ops.calls import strategy_for
from clsize.planning.strategies import Strategy
from clsize.runtime.arrays import Call, Operand
from clsize.runtime.bounded import BoundedDict
from clsize.runtime.programs import Kernel, load_kernel
from clsize.runtime.stored import built_in_entries
from clsize.runtime.targets import Target
from clsize.runtime.views import View, c_strides, is_addressable

_LONG8 = struct.Struct("8q")

Options = tuple[tuple[str, object], ...]
"""Macros that choose what a kernel computes, as opposed to how."""


class _Prepared(NamedTuple):
    kernel: Kernel
    launch: Launch
    workspace_bytes: int
    batch: bytes
    layouts: list[list[bytes]]  # one list a launch
    silent_alarms: list[cl.Buffer]  # known to hold 0, which saves a fill on every call


_prepared: BoundedDict[tuple[Any, ...], _Prepared] = BoundedDict(512)


def forget_plans() -> None:
    """Call after a change to the tuned figures."""
    _prepared.clear()
    recipes.clear()


def hardware_of(target: Target) -> Hardware:
    return Hardware(target.limits, target.vector_bytes, target.is_nvidia, built_in_entries(target))


class BatchCall(Call):
    """A call on a batch of matrices, all computed in one type."""

    __slots__ = ("_complaint", "_status", "_strategy", "batch", "dtype", "status")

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
        self._status: View | None = None
        self._complaint: Complaint | None = None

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
            self._complaint = complaint
        self._status = view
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
        views = stacks.values()
        key = (self.target.key, self._strategy, operation, sizes, options, batch)
        forms = (*key, *[view[1:] for view in views])
        prepared = _prepared.get(forms)
        if prepared is None:
            problem = Problem(operation, sizes, self.dtype.itemsize, 0, (), self._strategy)
            prepared = _prepare(self.target, planner, problem, batch, stacks, options)
            _prepared.put(forms, prepared)
        workspace = self.temporary(prepared.workspace_bytes) if prepared.workspace_bytes else None
        alarm = self._silent_alarm(prepared) if self._complaint else None
        for layouts in prepared.layouts:
            arguments = [prepared.batch, workspace, alarm]
            for view, layout in zip(views, layouts, strict=True):
                arguments += (view.buffer, layout)
            self.launch(prepared.kernel, prepared.launch, *arguments)
            if listener.launches is not None:
                temporaries = [(workspace, prepared.workspace_bytes)]
                if self._status:
                    temporaries.append((self._status.buffer, prod(self.batch) * INT32.itemsize))
                listener.launches.append(
                    Launched(*prepared[:2], arguments, temporaries, prepared.silent_alarms)
                )
        if alarm is not None and self._complaint and self._status:
            if self.fetch(alarm, 1, INT32)[0]:
                status = self.fetch(self._status.buffer, prod(self.batch), INT32)
                raise first_failure(status.reshape(self.batch), self._complaint)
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
        return (result, self.filled(0, dtype=INT32)) if return_status else result

    def outcome(self, result: Any) -> Any:
        """What to return, once the call has been left."""
        return result if self.status is None else (result, unwrapped(self.status))

    def _silent_alarm(self, prepared: _Prepared) -> cl.Buffer:
        try:
            return prepared.silent_alarms.pop()
        except IndexError:
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            return cl.Buffer(self.target.context, flags, hostbuf=np.zeros(1, INT32))


def unwrapped(result: Operand) -> Any:
    """A NumPy result with no axes as a scalar, as NumPy gives it."""
    return result[()] if isinstance(result, np.ndarray) and not result.shape else result


def _prepare(
    target: Target,
    planner: Planner,
    problem: Problem,
    batch: Shape,
    stacks: dict[str, View],
    options: Options,
) -> _Prepared:
    extents, launches = lay_out(batch, list(stacks.values()))
    # What a plan concludes from alignment must hold for every launch.
    layouts = tuple(
        min(alike, key=lambda layout: layout.offset % 4 == 0)
        for alike in zip(*launches, strict=True)
    )
    problem = problem._replace(count=prod(extents), layouts=layouts)
    hardware = hardware_of(target)
    while True:
        blueprint = planner(hardware, problem)
        kernel = _build(target, blueprint, problem, list(stacks), len(extents), dict(options))
        allowed = kernel.limits.max_work_group_size
        if prod(blueprint.launch.local_size or ()) <= allowed:
            break
        # A kernel's own limit is only known once it is built.
        hardware = replace(hardware, limits=replace(hardware.limits, max_work_group_size=allowed))
    if "llvmpipe" in target.device.name:
        check_loops(problem, blueprint)
    return _Prepared(
        kernel,
        blueprint.launch,
        blueprint.workspace_bytes,
        _long8(problem.count, *(*extents, 1, 1)[:3], blueprint.rounds, *blueprint.arguments),
        [[_packed(layout) for layout in launch] for launch in launches],
        [],
    )


def _build(
    target: Target,
    blueprint: Blueprint,
    problem: Problem,
    names: list[str],
    axes: int,
    options: dict[str, object],
) -> Kernel:
    defines = {
        f"KERNEL_{problem.operation}": 1,
        "DOUBLE": problem.itemsize == 8,
        "ROUGH": hardware_of(target).limits.device_type != "cpu",
        "NVIDIA": target.device.compute_capability_major_nv if target.is_nvidia else 0,
        "GROUP": prod(blueprint.launch.local_size or ()),
        "AXES": axes,
        "LANES": 1,
        **{
            f"LAYOUT_{name}": layout.kind.name if blueprint.knows_shape else "STRIDED"
            for name, layout in zip(names, problem.layouts, strict=True)
        },
        **blueprint.defines,
        **options,
    }
    file = f"linalg/{blueprint.file}.cl"
    return load_kernel(target, file, problem.operation, "V**" + "*V" * len(names), defines)


def _packed(layout: Layout) -> bytes:
    return _long8(layout.offset, layout.row, layout.column, *layout.batch)


def _long8(*numbers: int) -> bytes:
    return _LONG8.pack(*numbers, *[0] * (8 - len(numbers)))
