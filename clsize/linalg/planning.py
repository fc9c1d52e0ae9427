"""From the node of a routine to its launches, and to what follows if a matrix fails."""

import struct
from collections.abc import Iterator
from math import prod
from typing import Any, NamedTuple

import numpy as np

from clsize.compute.plans import Flag, Planner, Resize, Start
from clsize.compute.programs import KernelSource
from clsize.compute.tuned import TunedDevice
from clsize.graph.nodes import Node, View
from clsize.linalg.blueprints import (
    WORKSPACE_BUDGET,
    Blueprint,
    Options,
    Problem,
    Routine,
    grid,
)
from clsize.linalg.errors import first_failure
from clsize.linalg.layouts import lay_out, slice_columns, transposed, with_unit_axis
from clsize.model import DeviceError, Launch, Quirk, Shape, ceil_div
from clsize.ops.dtypes import c_kind, c_name

_LONG8 = struct.Struct("8q")
_LLVMPIPE_TURNS = 65_535
_MULTIPLICATIONS_PER_WORK = 16  # they are in registers, where an array's additions are not


class Slicing(NamedTuple):
    """Stacks with more than `widest` columns, or rows, become a batch of narrower ones."""

    names: tuple[str, ...]
    widest: int
    size_index: int
    """Which of the sizes counts those columns."""
    by_rows: bool = False


class RoutineCall(NamedTuple):
    """The operation of a node. Its views all end in two matrix axes."""

    routine: Routine
    names: tuple[str, ...]
    """Of the node's inputs and outputs, in the kernel's order. One called "doubts" comes last."""
    dtype: np.dtype[Any]
    sizes: Shape
    options: Options = ()
    slicing: Slicing | None = None
    waits: bool = False
    """The host learns whether a matrix has failed."""
    redoes: bool = False
    """Only the matrices that a first launch marked in "doubts" are computed."""


def plan_routine(node: Node, planner: Planner) -> None:
    call: RoutineCall = node.operation
    stacks = dict(zip(call.names, node.views, strict=True))
    if "doubts" not in stacks or call.redoes:
        return add_launches(call, stacks, planner)
    stacks["status"] = stacks.pop("doubts")
    if not call.waits:
        planner.fix_batch()
    add_launches(call._replace(options=(*call.options, ("DOUBTS", True))), stacks, planner)
    if not call.waits:
        plan_sequel(node, planner)


def plan_sequel(node: Node, planner: Planner) -> None:
    """Redo the doubtful matrices, or else name the first that failed."""
    call: RoutineCall = node.operation
    if "doubts" in call.names and not call.redoes:
        return planner.add(node._replace(operation=call._replace(redoes=True)))
    failure: Any = call.routine.failure
    planner.fail(
        lambda status: first_failure(status[..., 0, 0], lambda code: failure(code, call.sizes)),
        node.views[call.names.index("status")],
    )


def add_launches(call: RoutineCall, stacks: dict[str, View], planner: Planner) -> None:
    """The last stack is an output, and so has the whole batch."""
    planner.target.check_dtype(call.dtype)
    parts = [*_slices(call, stacks)]
    if len(parts) > 1:
        planner.fix_batch()
    for part in parts:
        _add_kernel(call, *part, planner, is_last=part is parts[-1])


def _slices(
    call: RoutineCall, stacks: dict[str, View]
) -> Iterator[tuple[Shape, dict[str, View], Shape]]:
    """Sizes, stacks and a batch."""
    batch, slicing = [*stacks.values()][-1].shape[:-2], call.slicing
    if slicing is None or call.sizes[slicing.size_index] <= slicing.widest:
        yield call.sizes, stacks, batch
        return
    names, widest, k, by_rows = slicing
    for slices in slice_columns(call.sizes[k], widest):
        parts = {name: with_unit_axis(view, 2) for name, view in stacks.items()}
        for name in names:
            view = stacks[name]
            parts[name] = transposed(slices.cut(transposed(view))) if by_rows else slices.cut(view)
        yield (*call.sizes[:k], slices.width, *call.sizes[k + 1 :]), parts, (*batch, slices.pieces)


def _add_kernel(
    call: RoutineCall,
    sizes: Shape,
    stacks: dict[str, View],
    batch: Shape,
    planner: Planner,
    is_last: bool,
) -> None:
    routine, dtype, options, target = call.routine, call.dtype, call.options, planner.target
    if call.redoes and planner.device.has_float64 and dtype.char in "fF":
        dtype, options = np.result_type(dtype, np.float64), (*options, ("IS_NARROW", True))
    extents, launches = lay_out(batch, [*stacks.values()], planner.capacity > 0)
    # What a plan concludes from alignment must hold for every launch.
    layouts = tuple(
        min(alike, key=lambda layout: layout.offset % 4 == 0)
        for alike in zip(*launches, strict=True)
    )
    count, budget = prod(extents), min(WORKSPACE_BUDGET, target.max_allocation // 2)
    problem = Problem(
        *(routine, sizes, dtype.itemsize, count, layouts, planner.strategy, dtype.kind),
        redoes=call.redoes,
        budget=budget,
    )
    name = routine.kernel

    def plan(device: TunedDevice) -> tuple[KernelSource, Launch, Blueprint]:
        blueprint = routine.plan(device, problem)
        if blueprint.sharing is None or len(launches) > 1:
            planner.fix_batch()
        defines = {
            f"KERNEL_{name}": 1,
            **_type_macros(problem),
            "GROUP": prod(blueprint.launch.local_size or ()),
            "LANES": 1,
            **{
                f"LAYOUT_{stack}": layout.kind.name if blueprint.knows_shape else "STRIDED"
                for stack, layout in zip(stacks, layouts, strict=True)
            },
            **blueprint.defines,
            "AXES": len(extents),
            "ROUGH": device.limits.device_type != "cpu",
            "NVIDIA": device.compute_capability,
            "POCL": Quirk.RELOADS_AFTER_BARRIER in device.quirks,
            "DOUBTS": False,
            "REDOES": problem.redoes,
            **dict(options),
        }
        file, signature = f"linalg/{blueprint.file}.cl", "V**" + "*V" * len(stacks)
        return KernelSource(file, name, signature, defines), blueprint.launch, blueprint

    kernel, blueprint = target.build_to_fit(plan)
    if Quirk.ENDS_LONG_LOOPS in planner.device.quirks:
        check_loops(name, blueprint)
    workspace = planner.temporary(blueprint.workspace_bytes) if blueprint.workspace_bytes else None
    entries = sum(prod(view.shape[-2:]) for view in stacks.values())
    # A few matrices cannot occupy all of the device.
    work = max(count, planner.device.limits.compute_units)
    work *= entries + routine.work(sizes) // _MULTIPLICATIONS_PER_WORK  # type: ignore[assignment]
    described = _long8(count, *(*extents, 1, 1)[:3], blueprint.rounds, *blueprint.arguments)
    for own in launches:
        flag = Flag(is_last and own is launches[-1]) if call.waits else None
        args: list[Any] = [described, workspace, flag]
        for view, x in zip(stacks.values(), own, strict=True):
            strides = _long8(0, x.row, x.column, *x.batch)[8:]
            args += view, Start(view._replace(offset=x.offset), strides)
        resize = _resizer(blueprint, extents, planner.capacity) if planner.capacity else None
        planner.launch(kernel, blueprint.launch, args, work, resize)


def _resizer(blueprint: Blueprint, extents: Shape, capacity: int) -> Resize:
    """Kernels never read the extent of the slowest axis, which is the one that changes."""
    team, together, jobs_each = blueprint.sharing or (1, 1, 1)
    (items,), (group,) = blueprint.launch.global_size, blueprint.launch.local_size or (1,)
    per_batch, inner, arguments = (
        prod(extents) // capacity,
        (*extents, 1, 1)[:3],
        blueprint.arguments,
    )

    def resize(batch: int) -> tuple[Launch, tuple[Any, ...]]:
        count = per_batch * batch
        jobs = ceil_div(count, together) * jobs_each
        rounds = ceil_div(jobs, items // team)
        return grid(ceil_div(jobs, rounds), group, team), (
            0,
            _long8(count, *inner, rounds, *arguments),
        )

    return resize


def _type_macros(problem: Problem) -> dict[str, object]:
    """Those of kernels/math/types.h. Unsigned integers wrap as NumPy's signed ones do."""
    dtype = np.dtype(f"{problem.kind.replace('i', 'u')}{problem.itemsize}")
    return {"VALUE": c_name(dtype), "VALUE_KIND": c_kind(dtype)}


def check_loops(name: str, blueprint: Blueprint) -> None:
    """Refuse a launch that llvmpipe could cut short."""
    if blueprint.loop_turns > _LLVMPIPE_TURNS:
        raise DeviceError(
            f"this {name} is too large for llvmpipe, which cuts loops short after "
            f"{_LLVMPIPE_TURNS:,} turns; use PoCL on this CPU"
        )


def _long8(*numbers: int) -> bytes:
    return _LONG8.pack(*numbers, *[0] * (8 - len(numbers)))
