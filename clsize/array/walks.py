"""Plans the kernels of kernels/array, which share out their tasks in blocks on any device."""

import struct
from collections.abc import Sequence
from math import prod
from typing import Any

from clsize.compute.plans import Planner, Start
from clsize.compute.programs import KernelSource
from clsize.compute.targets import Target
from clsize.graph.layouts import Axis, merge_axes
from clsize.graph.nodes import View
from clsize.model import KernelType, Launch, Shape, ceil_div
from clsize.ops.stages import grid
from clsize.planning.strategies import group_size
from clsize.tables.records import CpuOps

_GENERAL_AXES = 4  # fewer are padded to this many, so that they share a program
_CPU_ITEM_STEPS = 8192  # the least work that is given to another core
_GPU_GROUP = 256
_MOST_ITEMS = 2**26
_WORK_PER_STEP = 2


def has_few_items(target: Target) -> bool:
    return isinstance(target.device.ops, CpuOps)


def grid_for(
    target: Target, source: KernelSource, tasks: int, steps: int, most: int = _MOST_ITEMS
) -> Launch:
    """`steps` is the work in all tasks together."""
    limits = target.programs.kernel(source).limits
    if has_few_items(target):
        return grid(limits, min(tasks, most, 4 * limits.compute_units, steps // _CPU_ITEM_STEPS), 1)
    group = group_size(limits, KernelType.MEMORY_BOUND, _MOST_ITEMS, preferred=_GPU_GROUP)
    return grid(limits, ceil_div(min(tasks, most), group), group)


def add_tasks(
    planner: Planner, source: KernelSource, tasks: int, steps: int, args: Sequence[Any]
) -> None:
    kernel, launch = (
        planner.target.programs.kernel(source),
        grid_for(planner.target, source, tasks, steps),
    )
    planner.launch(kernel, launch, args, _WORK_PER_STEP * steps)


def walk_axes(shape: Shape, *strides: Shape) -> list[Axis]:
    """For up to three operands."""
    columns = [each[::-1] for each in strides] + [(0,) * len(shape)] * (3 - len(strides))
    axes = merge_axes(map(Axis, shape[::-1], zip(*columns, strict=True)))
    return axes + [Axis(1, (0, 0, 0))] * (_GENERAL_AXES - len(axes))


def walk_source(name: str, signature: str, axes: Sequence[Axis]) -> KernelSource:
    return KernelSource("array/indexing.cl", name, "Vqqq" + signature, {"AXES": len(axes)})


def add_walk(
    planner: Planner,
    name: str,
    signature: str,
    walked: Sequence[View],
    args: Sequence[Any],
    most: int = _MOST_ITEMS,
    launch: Launch | None = None,
) -> None:
    """A kernel of indexing.cl. The `walked` views have one shape; a slot of -1 has no memory."""
    shape = walked[0].shape
    axes, size = walk_axes(shape, *(x.strides for x in walked)), prod(shape)
    numbers = [size, *(number for axis in axes for number in (axis.extent, *axis.strides))]
    starts = [Start(x) if x.slot >= 0 else 0 for x in walked] + [0] * (3 - len(walked))
    source, target = walk_source(name, signature, axes), planner.target
    planner.launch(
        target.programs.kernel(source),
        launch or grid_for(target, source, size, size, most),
        (struct.pack(f"{len(numbers)}q", *numbers), *starts, *args),
        _WORK_PER_STEP * size,
    )
