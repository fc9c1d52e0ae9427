"""Device arrays that kernels cannot index: swapped bytes, or fields of packed records."""

import struct
from math import prod

import numpy as np

from clsize.compute.plans import Planner, Start
from clsize.compute.programs import KernelSource
from clsize.graph.layouts import Axis, merge_axes
from clsize.graph.nodes import Node, View
from clsize.graph.tracing import add_node
from clsize.graph.values import Value
from clsize.model import KernelType, ceil_div
from clsize.ops.dtypes import part_of
from clsize.ops.stages import grid
from clsize.planning.strategies import group_size


def repack(source: Value, target: Value) -> Value:
    """Copy `source` to `target`, whose type differs at most in its byte order."""
    if source.size:
        swaps = source.dtype.isnative != target.dtype.isnative
        how = source.itemsize, part_of(source.dtype).itemsize - 1 if swaps else 0
        add_node("opaque", how, [_first_bytes(source)], [_first_bytes(target)], _plan)
    return target


def _first_bytes(x: Value) -> View:
    return View(x._memory.number, x._offset, x.shape, x.strides, np.dtype(np.uint8))


def _plan(node: Node, planner: Planner) -> None:
    source, target = node.views
    strides = zip(source.strides[::-1], target.strides[::-1], strict=True)
    axes = merge_axes(map(Axis, source.shape[::-1], strides)) or [Axis(1, (0, 0))]
    table = struct.pack(f"{3 * len(axes)}q", *(n for x in axes for n in (x.extent, *x.strides)))
    text = KernelSource("ops/repack.cl", "repack", "*q *q V q i i", {"AXES": len(axes)})
    kernel, size = planner.target.programs.kernel(text), prod(source.shape)
    group = group_size(kernel.limits, KernelType.MEMORY_BOUND, size, preferred=128)
    args = source, Start(source), target, Start(target), table, size, *node.operation
    planner.launch(kernel, grid(kernel.limits, ceil_div(size, group), group), args, 8 * size)
