"""Launches the kernels of kernels/array, which share out their tasks in blocks on any device."""

import struct
from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

from clsize.array.array_object import Array
from clsize.compute.arrays import as_pyopencl
from clsize.compute.call import Call
from clsize.compute.programs import KernelSource
from clsize.compute.views import Axis, View, merge_axes
from clsize.model import KernelType, Launch, Shape, ceil_div
from clsize.ops.stages import grid
from clsize.planning.strategies import group_size
from clsize.tables.records import CpuOps

_GENERAL_AXES = 4  # fewer are padded to this many, so that they share a program
_CPU_ITEM_STEPS = 8192  # the least work that is given to another core
_GPU_GROUP = 256
_MOST_ITEMS = 2**26


class Walk(NamedTuple):
    """The first argument of the kernels in indexing.cl."""

    elements: int
    packed: bytes
    axes: int


def walk_over(shape: Shape, *operands: View) -> Walk:
    """Up to three operands, which have this shape."""
    unused = 3 - len(operands)
    strides = [x.strides[::-1] for x in operands] + [(0,) * len(shape)] * unused
    axes = merge_axes(map(Axis, shape[::-1], zip(*strides, strict=True)))
    axes += [Axis(1, (0, 0, 0))] * (_GENERAL_AXES - len(axes))
    numbers = [prod(shape), *(x.offset for x in operands), *[0] * unused]
    numbers += [number for extent, steps in axes for number in (extent, *steps)]
    return Walk(prod(shape), struct.pack(f"{len(numbers)}q", *numbers), len(axes))


class ArrayCall(Call):
    """Launches on arrays of this namespace, on the queue of the first."""

    def __init__(self, *arrays: Array) -> None:
        plain = [as_pyopencl(x) for x in arrays]
        super().__init__(None, *plain)
        self.views = [self.read(x) for x in plain]
        self.has_few_items = isinstance(self.target.device.ops, CpuOps)

    def __enter__(self) -> "ArrayCall":
        return self

    def grid_for(
        self, source: KernelSource, tasks: int, steps: int, most: int = _MOST_ITEMS
    ) -> Launch:
        """`steps` is the work in all tasks together."""
        limits = self.target.programs.kernel(source).limits
        if self.has_few_items:
            items = min(tasks, most, 4 * limits.compute_units, steps // _CPU_ITEM_STEPS)
            return grid(limits, items, 1)
        group = group_size(limits, KernelType.MEMORY_BOUND, _MOST_ITEMS, preferred=_GPU_GROUP)
        return grid(limits, ceil_div(min(tasks, most), group), group)

    def run(self, source: KernelSource, launch: Launch, args: Sequence[Any]) -> None:
        self.launch(self.target.programs.kernel(source), launch, args)

    def run_walk(
        self, name: str, signature: str, walk: Walk, args: Sequence[Any], most: int = _MOST_ITEMS
    ) -> None:
        if walk.elements:
            source = walk_source(name, signature, walk)
            launch = self.grid_for(source, walk.elements, walk.elements, most)
            self.run(source, launch, (walk.packed, *args))


def walk_source(name: str, signature: str, walk: Walk) -> KernelSource:
    return KernelSource("array/indexing.cl", name, "V" + signature, {"AXES": walk.axes})
