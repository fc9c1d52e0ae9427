"""The launches of a sort: a network in a CPU's vector lanes for short rows, else a merge sort."""

from math import prod
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from clsize import ops
from clsize.array.walks import add_tasks, has_few_items
from clsize.compute.plans import Planner, Start
from clsize.compute.programs import Kernel, KernelSource
from clsize.compute.targets import Target
from clsize.graph.nodes import Node, View
from clsize.graph.tracing import new, view_of
from clsize.graph.values import Value
from clsize.graph.views import is_dense, reshaped, with_layout
from clsize.model import Quirk, ceil_div, power_of_two_below
from clsize.ops.dtypes import DType, c_name, part_of
from clsize.ops.stages import grid

_BLOCK = 8  # two blocks fill half of AVX-512's registers
_LONGEST_IN_LANES = 4096
_GROUP = 256
_RUNS = {4: 15, 8: 11, 12: 7, 24: 5}
"""The elements that a work-item merges, by the most bytes of one with its position."""
_CPU_RUN = 3  # longer ones take PoCL seconds to build
_MERGE_KERNELS = {
    "sort_tiles": "*q *** qq",
    "find_splits": "** qqq",
    "merge_tiles": "** *** * qqq",
}


class Sort(NamedTuple):
    """The operation of a node that sorts along the last axis, and which outputs it has."""

    descending: bool = False
    gives_values: bool = True
    gives_indices: bool = True


def order_defines(dtype: DType, queue: Any, descending: bool = False) -> dict[str, object]:
    """Those of kernels/array/order.h."""
    part = c_name(np.dtype(f"u{part_of(dtype).itemsize}"))
    defines = {"PART": part, "KIND": f"'{dtype.kind}'", "DESCENDING": descending}
    keeps_subnormals = queue.device.single_fp_config & cl.device_fp_config.DENORM
    is_exact = dtype == np.float64 or (dtype == np.float32 and keeps_subnormals)
    return defines | ({"FLOAT": c_name(dtype)} if is_exact else {})


def lane_count(target: Target, dtype: DType) -> int:
    """The rows that a CPU sorts at once. Keys have 32 bits or more."""
    return max(target.device.lanes(max(dtype.itemsize, 4)), 2)


def longest_in_lanes(target: Target, dtype: DType) -> int:
    """0 where sort_lanes.cl does not serve. Its keys and positions lie on the stack."""
    if dtype.kind == "c" or not has_few_items(target):
        return 0
    entry_bytes = 2 * lane_count(target, dtype) * max(dtype.itemsize, 4)
    room = target.device.limits.stack_size // 8 // entry_bytes
    return min(power_of_two_below(room), _LONGEST_IN_LANES)


def plan_sort(node: Node, planner: Planner) -> None:
    """An operand that the kernels cannot address as a matrix is replaced by a dense one."""
    sort, (x, *results) = node.operation, map(planner.value, node.views)
    shape = prod(x.shape[:-1]), x.shape[-1]
    in_lanes = shape[1] <= longest_in_lanes(planner.target, x.dtype)

    def addressable(array: Value) -> Any:
        fits = reshaped(array._layout, shape) if in_lanes else is_dense(array._layout)
        return array if fits else new(array.shape, array.dtype)

    source, *sinks = map(addressable, (x, *results))
    if source is not x:
        ops.fill(source, x)
    lines, *outputs = (
        view_of(with_layout(each, reshaped(each._layout, shape) or each._layout))
        for each in (source, *sinks)
    )
    values = outputs[0] if sort.gives_values else None
    indices = outputs[-1] if sort.gives_indices else None
    defines = order_defines(x.dtype, planner.queue, sort.descending)
    defines["INDEXED"] = sort.gives_indices
    (_add_network if in_lanes else _add_merges)(planner, defines, lines, values, indices)
    for result, sink in zip(results, sinks, strict=True):
        if sink is not result:
            ops.fill(result, sink)


def _add_network(
    planner: Planner, defines: dict[str, object], x: View, values: View | None, indices: View | None
) -> None:
    (rows, length), lanes = x.shape, lane_count(planner.target, x.dtype)
    defines = defines | {
        "KEY": "ulong" if x.dtype.itemsize == 8 else "uint",
        "LANES": lanes,
        "BLOCK": _BLOCK,
        "POCL": Quirk.RELOADS_AFTER_BARRIER in planner.device.quirks,
        "CAPACITY": longest_in_lanes(planner.target, x.dtype),
    }
    source = KernelSource("array/sort_lanes.cl", "sort_lanes", "*qqq *qq *qq qi", defines)
    args: list[Any] = [x, Start(x), *x.strides]
    for output in (values, indices):
        args += output, *(output.strides if output else (0, 0))
    add_tasks(planner, source, ceil_div(rows, lanes), 4 * rows * length, (*args, rows, length))


def _add_merges(
    planner: Planner, defines: dict[str, object], x: View, values: View | None, indices: View | None
) -> None:
    """Passes write to and fro between two sets of buffers, and the last writes the results."""
    (rows, length), size = x.shape, prod(x.shape)
    position = np.dtype(np.uint32 if length <= 2**32 else np.uint64)
    defines = defines | {"POSITION": c_name(position)}
    entry_bytes = x.dtype.itemsize + (position.itemsize if indices else 0)
    group, run, kernels = _merge_kernels(planner.target, defines, entry_bytes)
    row_tiles = ceil_div(length, group * run)
    tiles, passes = rows * row_tiles, (row_tiles - 1).bit_length()

    def launch(name: str, groups: int, work: int, *args: Any) -> None:
        planner.launch(kernels[name], grid(kernels[name].limits, groups, group), args, work)

    def temporary(dtype: DType) -> View:
        return planner.temporary(size * dtype.itemsize)

    # outputs[k] is what is written when k passes remain.
    elements = values or temporary(x.dtype), temporary(x.dtype)
    positions = (temporary(position), temporary(position)) if indices and passes else (None, None)
    outputs: list[Any] = [(values, None, indices)]
    outputs += [(elements[k % 2], positions[k % 2], None) for k in range(1, passes + 1)]

    rows_per_group = max(group // ceil_div(length, run), 1)
    groups = ceil_div(tiles, rows_per_group)
    launch("sort_tiles", groups, 16 * size, x, Start(x), *outputs[passes], rows, length)
    splits = planner.temporary(8 * tiles) if passes else None
    for done in range(passes):
        before, after = outputs[passes - done], outputs[passes - done - 1]
        sizes = splits, tiles, length, 2**done
        launch("find_splits", ceil_div(tiles, group), tiles, before[0], *sizes)
        launch("merge_tiles", tiles, 4 * size, *before[:2], *after, *sizes)


def _merge_kernels(
    target: Target, defines: dict[str, object], entry_bytes: int
) -> tuple[int, int, dict[str, Kernel]]:
    """The group size, the run, and kernels built for them. Only a built kernel knows its limit."""
    run = next(run for most, run in _RUNS.items() if entry_bytes <= most)
    run = _CPU_RUN if target.shares_host_memory else run
    room = target.device.local_words(entry_bytes) // run - 2
    allowed = min(_GROUP, target.device.limits.axis_limit(0), room)
    while True:
        group = power_of_two_below(allowed)
        defines = defines | {"GROUP": group, "RUN": run}
        kernels = {
            name: target.programs.kernel(KernelSource("array/sort_merges.cl", name, types, defines))
            for name, types in _MERGE_KERNELS.items()
        }
        allowed = min(kernel.limits.max_work_group_size for kernel in kernels.values())
        if group <= allowed:
            return group, run, kernels
