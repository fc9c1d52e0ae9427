"""Plans for a CPU's general kernels, each of which serves many functions, types and layouts.

A PoCL build takes as long as a thousand calls on a megabyte, so a kernel is specialised only for
an array that is large enough to repay it.
"""

import struct
from collections.abc import Sequence
from math import gcd

from clsize.compute.tuned import TunedCpu, TunedDevice
from clsize.graph.layouts import Axis
from clsize.model import ceil_div, power_of_two_below
from clsize.ops import functions
from clsize.ops.cpu_maps import is_closer
from clsize.ops.cpu_tasks import MOST_LANES, group_for, launch_for
from clsize.ops.dtypes import DType, c_kind, c_name, part_of, worst_value
from clsize.ops.index_spaces import OUTPUT, IndexSpace, extent_of, first_of, longest, without
from clsize.ops.operations import Operation
from clsize.ops.stages import GeneralStage, Tiling
from clsize.tables.records import CpuOps

_MAP_INPUTS, _REDUCE_INPUTS = 3, 2
_BLOCK = 1024
_STRETCH = 1024
_BLOCK_AXES, _OUTER_AXES = 6, 3
_DENSE, _REPEATED, _DENSE_RUNS, _REPEATED_RUNS, _SCATTERED = range(5)  # as in buffers.h

# The sizes from which a kernel is specialised, as multiples of the device's `small_elements`.
_AWKWARD_MAPS = 128
_MAPS = 1024
_REDUCTIONS = 64
_OUTPUTS = 8  # of a reduction, each of which costs the general kernel several elements' time

_REDUCERS = ("sum", "product", "least", "greatest", "least_position", "greatest_position")
_REAL_REDUCERS = (*_REDUCERS, "mean", "variance", "deviation")


def plan_general(
    operation: Operation, space: IndexSpace, dtypes: Sequence[DType], device: TunedDevice
) -> GeneralStage | None:
    """None if the space should have a kernel of its own. `dtypes` ends with the output's."""
    is_vector_cpu = isinstance(device.ops, CpuOps) and device.vector_bytes >= 16
    if not is_vector_cpu or operation.custom or group_for(space, device, space.elements) > 1:
        return None
    plan = {"map": _plan_map, "reduce": _plan_reduce}.get(space.family)
    return plan(operation, space, dtypes, device) if plan else None


def _plan_map(
    operation: Operation, space: IndexSpace, dtypes: Sequence[DType], device: TunedCpu
) -> GeneralStage | None:
    value, name, small = operation.value, operation.expression, device.ops.small_elements
    lanes = _lanes(value, device)
    padded = [_with_inputs(axis, _MAP_INPUTS) for axis in space.kept or (space.unit_axis,)]
    inner: list[Axis] = []
    while len(padded) > 1 and extent_of([*inner, padded[0]]) <= _BLOCK:
        inner.append(padded.pop(0))
    along, *outer = padded
    size = extent_of(inner)
    chunk, whole = _BLOCK // size, lanes // gcd(lanes, size)
    chunk = min(chunk - chunk % whole or chunk, along.extent)
    is_transposing = any(is_closer(axis, (inner or padded)[0]) for axis in outer)
    largest = small * (_AWKWARD_MAPS if is_transposing or value.itemsize < 4 else _MAPS)
    # A specialised kernel has no vectors for short rows or complex numbers, so it is the slower.
    has_short_rows = inner and inner[0].extent < 4 * lanes
    is_better = (has_short_rows or value.kind == "c") and not is_transposing
    if (
        (space.elements >= largest and not (is_better and small))
        or len(inner) > _BLOCK_AXES
        or len(outer) > _OUTER_AXES
        or dtypes[-1] != operation.result
    ):
        return None

    chunks = ceil_div(along.extent, chunk)
    tasks = extent_of(outer) * chunks
    tiling = Tiling(along, along, tuple(outer), tuple(inner), chunk, chunks, tasks=tasks)
    group = functions.group_of(name, value)
    block = [*inner, along._replace(extent=chunk)]
    types = [*dtypes[:-1], *[value] * (_MAP_INPUTS + 1 - len(dtypes)), dtypes[-1]]
    spacings = [_spacing(block, k, dtype.itemsize) for k, dtype in enumerate(types)]
    inputs = zip(space.item_sizes[:OUTPUT], types, spacings, strict=False)
    is_in_place = spacings[-1] == _DENSE and all(
        not is_array or (dtype, spacing) == (value, _DENSE) for is_array, dtype, spacing in inputs
    )
    stretch = _STRETCH if is_in_place and chunk == _BLOCK else 1
    numbers = group.index(name), block[0].extent, stretch, *map(_type_code, types), *spacings
    defines = {
        **_general_defines(value, lanes, _MAP_INPUTS, _OUTER_AXES, _BLOCK_AXES),
        "HAS_MATHS": any(functions.needs_maths(each, value) for each in group),
        "OWN_MATHS": 1,
        "INPUT_NUMBER": "OPERAND",
        "FUNCTIONS(F)": " ".join(
            f"F({code}, {functions.call_text(each)}, {functions.result_kind(each, value)})"
            for code, each in enumerate(group)
        ),
    }
    request = struct.pack(f"{len(numbers)}q", *numbers)
    launch = launch_for(space, device, tasks)
    return GeneralStage("ops/map_general.cl", defines, tiling, request, launch, _MAP_INPUTS)


def _plan_reduce(
    operation: Operation, space: IndexSpace, dtypes: Sequence[DType], device: TunedCpu
) -> GeneralStage | None:
    value, end = operation.value, "greatest" if operation.greatest else "least"
    name = {"extreme": end, "position": f"{end}_position"}.get(operation.reducer or "")
    name = name or operation.reducer
    reducers, lanes = _REAL_REDUCERS if value.kind == "f" else _REDUCERS, _lanes(value, device)
    along = first_of(space.reduced, 4 * lanes) or longest(space.reduced, space)
    across = first_of(space.kept, lanes) or longest(space.kept, space)
    is_across = across.extent >= min(lanes, along.extent) and (
        along.extent < 4 * lanes or space.gap(across) < space.gap(along)
    )
    kept, reduced = without(space.kept, across), without(space.reduced, along)
    if (
        space.elements >= device.ops.small_elements * _REDUCTIONS
        or space.outputs >= device.ops.small_elements * _OUTPUTS
        or max(len(kept), len(reduced)) > _OUTER_AXES
        or name not in reducers
        or (operation.reducer == "position" and operation.position.itemsize > 4)
        or any(dtype.kind in "cV" for dtype in (value, *dtypes))
        or dtypes[-1] != operation.result
    ):
        return None

    tile = lanes if is_across else 1
    tiles = ceil_div(across.extent, tile)
    tasks = extent_of(kept) * tiles
    along, across = (_with_inputs(axis, _REDUCE_INPUTS) for axis in (along, across))
    kept, reduced = (
        tuple(_with_inputs(axis, _REDUCE_INPUTS) for axis in axes) for axes in (kept, reduced)
    )
    chunk = _BLOCK // lanes if is_across else _BLOCK
    tiling = Tiling(along, across, kept, reduced, chunk, tile=tile, tiles=tiles, tasks=tasks)
    types = _type_code(dtypes[0]), _type_code(dtypes[-2])
    numbers = reducers.index(name), len(dtypes) - 1, is_across, *types
    defines = {
        **_general_defines(value, lanes, _REDUCE_INPUTS, _OUTER_AXES, _OUTER_AXES),
        "TERM": "VALUE",
        "TERM_KIND": "VALUE_KIND",
        "POSITION_TYPE": "int",
        "DIVISOR": c_name(operation.divisor),
        "COMPENSATED": 1,
        "LOWEST_VALUE": worst_value(value, greatest=True),
        "HIGHEST_VALUE": worst_value(value, greatest=False),
        "REDUCERS(F)": " ".join(f"F({code}, {each})" for code, each in enumerate(reducers)),
    }
    request = struct.pack("5q", *numbers)
    launch = launch_for(space, device, tasks)
    return GeneralStage("ops/reduce_general.cl", defines, tiling, request, launch, _REDUCE_INPUTS)


def _lanes(value: DType, device: TunedCpu) -> int:
    return min(MOST_LANES, power_of_two_below(device.vector_bytes // part_of(value).itemsize))


def _general_defines(
    value: DType, lanes: int, inputs: int, kept_axes: int, reduced_axes: int
) -> dict[str, object]:
    return {
        "VALUE": c_name(value),
        "VALUE_KIND": c_kind(value),
        "VALUE_CODE": _type_code(value),
        "BLOCK": _BLOCK,
        "LANES": lanes,
        "INPUT_COUNT": inputs,
        "KEPT_AXES": kept_axes,
        "REDUCED_AXES": reduced_axes,
        "HAS_PASSES": 1,
        "IS_SPLIT": 0,
        "INDEX_TYPE": "long",
        "UNSIGNED_INDEX_TYPE": "ulong",
    }


def _with_inputs(axis: Axis, count: int) -> Axis:
    inputs = axis.strides[:OUTPUT]
    return axis._replace(strides=(*inputs, *[0] * (count - len(inputs)), *axis.strides[OUTPUT:]))


def _type_code(dtype: DType) -> int:
    return dtype.itemsize + 32 * "biufc".index(dtype.kind)


def _spacing(block: Sequence[Axis], operand: int, itemsize: int) -> int:
    moving = [(k, axis.strides[operand]) for k, axis in enumerate(block) if axis.extent > 1]
    if all(stride == extent_of(block[:k]) for k, stride in moving):
        return _DENSE
    if not any(stride for _, stride in moving):
        return _REPEATED
    run, step = block[0].extent, block[0].strides[operand]
    if step == 1 and run > 2 and run * itemsize >= 8:
        return _DENSE_RUNS
    return _REPEATED_RUNS if step == 0 and run > 2 and itemsize in (4, 8) else _SCATTERED
