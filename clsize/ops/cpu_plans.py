"""Plans for the CPU kernels: few work-items, each running vectors over a block of tasks."""

from __future__ import annotations

from collections.abc import Sequence

from clsize.model import KernelType, Launch, ceil_div, power_of_two_below, round_up
from clsize.ops import profiles as tuned
from clsize.ops.problems import OUTPUT, POSITION, Axis, Problem, extent_of, without
from clsize.ops.profiles import Profile, Tuning
from clsize.ops.stages import (
    Cuts,
    Layout,
    Stage,
    cut,
    grid,
    is_aligned,
    is_small,
    known_steps,
    layout_defines,
    splits_to_fill,
    with_cuts,
)
from clsize.planning.strategies import Strategy, group_size

_MOST_LANES = 16
_MOST_UNROLL = 16
_PLAIN_BLOCKS = 8  # a sum of this many blocks is accurate without compensation
_SPAN_VECTORS = 64  # SPAN in scan_cpu.cl
_STREAMED_ROW_VECTORS = 256  # shorter unaligned rows would mix streamed and plain stores in a line


def plan_map(problem: Problem, profile: Profile, strategy: Strategy) -> Stage:
    tuning, small = profile.map, is_small(problem, profile)
    lanes = 1 if small else _lanes(problem, tuning)
    along = _first_of(problem.kept, max(lanes, 2)) or _longest(problem.kept, problem)
    others = without(problem.kept, along)
    # If some operand is contiguous on another axis, tiles keep its lines in the cache.
    crossing = next((axis for axis in others if _is_closer(axis, along)), None)
    across = crossing or (others[0] if others else problem.unit_axis)
    task_elements = tuned.CPU_CHUNK_BYTES // max(problem.item_sizes)
    if crossing:
        tile = min(across.extent, tuned.CPU_TRANSPOSE_TILE)
        chunk = round_up(tuned.CPU_TRANSPOSE_TILE**2 // tile, _MOST_LANES)
    else:
        chunk = 4 * task_elements
        tile = max(1, task_elements // along.extent)
    kept = without(others, across)
    chunks, tiles = ceil_div(along.extent, chunk), ceil_div(across.extent, tile)
    tasks = extent_of(kept) * chunks * tiles
    layout = Layout(along, across, kept, (), chunk, chunks, tile, tiles, 1, tasks, tasks)
    streaming = (
        not crossing
        and _streams_output(problem, profile, along, lanes, problem.elements)
        and (along.extent >= _STREAMED_ROW_VECTORS * lanes or _is_tidy(problem, along, lanes))
    )
    defines = {
        **layout_defines(layout, small=small),
        "LANES": lanes,
        "UNROLL": 1 if small else _unroll(tuning),
        "STREAMING": streaming,
    }
    launch = _launch(problem, profile, tuning, strategy, KernelType.ELEMENTWISE, tasks)
    return Stage("ops/map_cpu.cl", defines, known_steps(along, small), layout, ((launch, ()),))


def plan_reduce(problem: Problem, profile: Profile, strategy: Strategy) -> Stage:
    small = is_small(problem, profile) or not problem.elements
    lanes = 1 if small else _lanes(problem, profile.reduce)
    along, across = _first_of(problem.reduced, lanes), _first_of(problem.kept, lanes)
    if along and lanes > 1 and len(problem.kept) == len(problem.reduced) == 1:
        (columns,) = problem.kept
        narrow = columns.extent < lanes and not problem.terms_use_position
        if narrow and _are_packed(columns, along, slice(OUTPUT)):
            return _reduce_narrow(problem, profile, strategy, lanes)
    if across and not small:
        short = len(problem.reduced) <= 1 and extent_of(problem.reduced) <= tuned.CPU_SHORT_LENGTH
        if short and problem.lane_bytes:
            return _reduce_short(problem, profile, strategy, across, lanes)
        if along is None or problem.gap(across) < problem.gap(along):
            return _reduce_columns(problem, profile, strategy, across, lanes)
    if along is None:
        along, lanes = _longest(problem.reduced, problem), 1
    return _reduce_rows(problem, profile, strategy, along, lanes, small)


def plan_scan(problem: Problem, profile: Profile, strategy: Strategy) -> Stage:
    small = is_small(problem, profile)
    lanes = 1 if small else _lanes(problem, profile.scan)
    along = problem.reduced[0] if problem.reduced else problem.unit_axis
    across = _first_of(problem.kept, max(lanes // 2, 2))
    if across and not small and problem.gap(across) < problem.gap(along):
        return _scan_columns(problem, profile, strategy, along, across, lanes)
    if lanes > 1 and len(problem.kept) == 1 and along.extent <= _SPAN_VECTORS * lanes:
        whole_vectors = along.extent % lanes == 0 and along.extent > 4 * lanes
        if not whole_vectors and _are_packed(along, problem.kept[0], slice(POSITION)):
            return _scan_packed(problem, profile, strategy, along, lanes)
    return _scan_rows(
        problem, profile, strategy, along, lanes if along.extent >= lanes else 1, small
    )


def _reduce_rows(
    problem: Problem, profile: Profile, strategy: Strategy, along: Axis, lanes: int, small: bool
) -> Stage:
    tuning = profile.reduce
    streams = min(lanes, tuned.CPU_STREAMS) if _outgrows_cache(problem, profile) else 1
    unroll = _unroll(tuning)
    if not small:
        unroll = min(unroll, power_of_two_below(along.extent // lanes))
    reduced = without(problem.reduced, along)
    passes = extent_of(reduced)
    splits = _splits(problem, profile, problem.outputs, 2 * streams * tuned.CPU_ITEMS_PER_CORE)
    cuts = cut(along.extent, passes, splits, unroll * lanes, _cached_length(problem, along))
    layout = Layout(along, problem.unit_axis, problem.kept, reduced)
    layout = with_cuts(layout, cuts, problem.outputs, problem.outputs)
    most_vectors = min(_MOST_UNROLL, tuned.CPU_BLOCK_VECTORS // lanes)
    one_block = not (small or reduced or cuts.splits > 1) and along.extent // lanes <= most_vectors
    if one_block:
        unroll = along.extent // lanes
    defines = {
        **layout_defines(layout, small=small),
        "LANES": lanes,
        "UNROLL": unroll,
        "STREAMS": streams,
        "COMPENSATED": small or along.extent * passes > _PLAIN_BLOCKS * unroll * lanes,
        "ONE_BLOCK": one_block,
        "RAGGED": one_block and along.extent % lanes > 0,
    }
    tasks = ceil_div(layout.tasks, streams)
    launch = _launch(problem, profile, tuning, strategy, KernelType.REDUCTION, tasks)
    steps = known_steps(along, small)
    return Stage("ops/reduce_cpu_rows.cl", defines, steps, layout, ((launch, ()),), cuts.splits)


def _reduce_narrow(problem: Problem, profile: Profile, strategy: Strategy, lanes: int) -> Stage:
    (columns,), (rows,) = problem.kept, problem.reduced
    splits = _splits(problem, profile, 1, 2 * tuned.CPU_ITEMS_PER_CORE)
    cuts = cut(rows.extent, 1, splits, tuned.CPU_STREAMS * lanes)
    layout = with_cuts(Layout(rows, columns, ()), cuts, 1, columns.extent)
    defines = {
        **layout_defines(layout, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "LENGTH": columns.extent,
        "STREAMS": tuned.CPU_STREAMS,
        "COMPENSATED": 1,
    }
    launch = _launch(problem, profile, profile.reduce, strategy, KernelType.REDUCTION, cuts.splits)
    steps = known_steps(columns, False)
    return Stage("ops/reduce_cpu_narrow.cl", defines, steps, layout, ((launch, ()),), cuts.splits)


def _reduce_columns(
    problem: Problem, profile: Profile, strategy: Strategy, across: Axis, lanes: int
) -> Stage:
    tuning, kind = profile.reduce, KernelType.REDUCTION
    # The totals are loaded and stored once for all these rows, so large ones need more.
    unroll = _unroll(tuning, 2 if problem.state_bytes > problem.lane_bytes else 1)
    along = _first_of(problem.reduced, 4 * unroll) or _longest(problem.reduced, problem)
    kept, reduced = without(problem.kept, across), without(problem.reduced, along)
    group = _group(problem, profile, tuning, strategy, kind, problem.outputs)
    # Wide tiles stream best, so splits come first, while their states stay small.
    tasks = extent_of(kept) * _tiles(problem, across, lanes, group)[2]
    most = max(1, extent_of(problem.reduced) // (16 * problem.state_bytes))
    splits = min(_splits(problem, profile, tasks, 2), most)
    busy = min(2 * profile.limits.compute_units, _items(problem, profile, problem.elements))
    least_tiles = ceil_div(busy, splits * extent_of(kept))
    capacity, tile, tiles = _tiles(problem, across, lanes, group, least_tiles)
    tasks = extent_of(kept) * tiles
    cuts = cut(along.extent, extent_of(reduced), splits, unroll)
    layout = Layout(along, across, kept, reduced, tile=tile, tiles=tiles)
    layout = with_cuts(layout, cuts, tasks, problem.outputs)
    defines = {
        **layout_defines(layout, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "UNROLL": unroll,
        "TILE_VECTORS": capacity,
        "COMPENSATED": 1,
    }
    launch = grid(profile.limits, ceil_div(_items(problem, profile, layout.tasks), group), group)
    steps = known_steps(across, False)
    return Stage("ops/reduce_cpu_columns.cl", defines, steps, layout, ((launch, ()),), cuts.splits)


def _reduce_short(
    problem: Problem, profile: Profile, strategy: Strategy, across: Axis, lanes: int
) -> Stage:
    along = problem.reduced[0] if problem.reduced else problem.unit_axis
    kept, tiles = without(problem.kept, across), ceil_div(across.extent, lanes)
    tasks = extent_of(kept) * tiles
    in_rows = problem.gap(along) < problem.gap(across)
    streaming = _streams_output(problem, profile, across, lanes, problem.outputs) and (
        not kept or _is_tidy(problem, across, lanes)
    )
    inputs = slice(OUTPUT)
    packed = not problem.terms_use_position and _are_packed(along, across, inputs)
    if packed:
        across = across._replace(strides=along.strides[inputs] + across.strides[OUTPUT:])
    layout = Layout(along, across, kept, tiles=tiles, tasks_per_split=tasks, tasks=tasks)
    defines = {
        **layout_defines(layout, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "LENGTH": along.extent,
        "STREAMS": tuned.CPU_STREAMS if in_rows else 1,
        "PACKED_ROWS": packed,
        "STREAMING": streaming,
    }
    launch = _launch(problem, profile, profile.reduce, strategy, KernelType.REDUCTION, tasks)
    steps = known_steps(across, False)
    return Stage("ops/reduce_cpu_short.cl", defines, steps, layout, ((launch, ()),))


def _scan_packed(
    problem: Problem, profile: Profile, strategy: Strategy, row: Axis, lanes: int
) -> Stage:
    along, tasks = row._replace(extent=problem.elements), ceil_div(problem.outputs, lanes)
    layout = Layout(
        along, problem.unit_axis, (), tile=row.extent, tasks_per_split=tasks, tasks=tasks
    )
    defines = {
        **layout_defines(layout, small=False),
        "LANES": lanes,
        "UNROLL": _unroll(profile.scan),
        "STREAMING": _streams_output(problem, profile, along, lanes, problem.elements),
    }
    group = _group(problem, profile, profile.scan, strategy, KernelType.SCAN, tasks)
    return _scan_stage(
        "packed", problem, profile, layout, defines, known_steps(along, False), group, lanes
    )


def _scan_rows(
    problem: Problem, profile: Profile, strategy: Strategy, along: Axis, lanes: int, small: bool
) -> Stage:
    span = _SPAN_VECTORS * lanes
    cuts = _scan_cuts(problem, profile, along, problem.outputs, span)
    layout = with_cuts(Layout(along, problem.unit_axis, problem.kept), cuts, problem.outputs)
    defines = {
        **layout_defines(layout, small=small),
        "LANES": lanes,
        "UNROLL": _unroll(profile.scan),
        "COMPENSATED": small or along.extent > span,
        "STREAMING": _streams_output(problem, profile, along, lanes, problem.elements)
        and (not problem.kept or _is_tidy(problem, along, lanes)),
    }
    group = _group(problem, profile, profile.scan, strategy, KernelType.SCAN, layout.tasks)
    return _scan_stage(
        "rows", problem, profile, layout, defines, known_steps(along, small), group, lanes
    )


def _scan_columns(
    problem: Problem, profile: Profile, strategy: Strategy, along: Axis, across: Axis, lanes: int
) -> Stage:
    kept = without(problem.kept, across)
    group = _group(problem, profile, profile.scan, strategy, KernelType.SCAN, problem.outputs)
    # Narrower tiles are cheaper than splits, which read the data twice.
    least_tiles = ceil_div(profile.limits.compute_units, extent_of(kept))
    least_tiles = min(least_tiles, across.extent * problem.gap(across) // 1024)
    capacity, tile, tiles = _tiles(problem, across, lanes, group, least_tiles)
    tasks = extent_of(kept) * tiles
    cuts = _scan_cuts(problem, profile, along, tasks, 16 * problem.state_bytes)
    layout = with_cuts(Layout(along, across, kept, tile=tile, tiles=tiles), cuts, tasks)
    defines = {
        **layout_defines(layout, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "UNROLL": _unroll(profile.scan),
        "TILE_VECTORS": capacity,
        "COMPENSATED": 1,
        "STREAMING": _streams_output(problem, profile, across, lanes, problem.elements)
        and _is_tidy(problem, across, lanes),
    }
    return _scan_stage(
        "columns", problem, profile, layout, defines, known_steps(across, False), group, tile
    )


def _scan_cuts(problem: Problem, profile: Profile, along: Axis, tasks: int, multiple: int) -> Cuts:
    """Splits cost a second reading, so they are made only for cores that would stand idle."""
    cores = profile.limits.compute_units
    step_bytes = problem.input_bytes // along.extent // tasks
    chunk = round_up(ceil_div(tuned.CPU_SCAN_CHUNK_BYTES, step_bytes), multiple)
    idle = 4 * tasks < 3 * round_up(tasks, cores)
    if tasks < tuned.CPU_SHORT_LENGTH and _cached_length(problem, along):
        idle = True  # tasks that share cache lines should pass over them together
    if not idle or along.extent < 2 * chunk:
        return Cuts(along.extent, 1, 1, 1)
    chunks = ceil_div(along.extent, chunk)
    return Cuts(chunk, chunks, 1, chunks)


def _scan_stage(
    form: str,
    problem: Problem,
    profile: Profile,
    layout: Layout,
    defines: dict[str, object],
    steps: tuple[int | None, ...],
    group: int,
    states_per_task: int,
) -> Stage:
    def launch(tasks: int) -> Launch:
        return grid(profile.limits, ceil_div(_items(problem, profile, tasks), group), group)

    if layout.chunks == 1:
        launches = [(launch(layout.tasks), (0, 0, layout.tasks))]
        return Stage(f"ops/scan_cpu_{form}.cl", defines, steps, layout, tuple(launches))
    cores = profile.limits.compute_units
    cached_tasks = round_up(max(1, profile.cache_bytes // 4 // tuned.CPU_SCAN_CHUNK_BYTES), cores)
    batch = round_up(cached_tasks, layout.tasks_per_split)
    launches = []
    for first in range(0, layout.tasks, batch):
        end = min(first + batch, layout.tasks)
        phases = (0,) if first and form == "rows" else (1, 0)
        launches += [(launch(end - first), (totals_only, first, end)) for totals_only in phases]
    shared = 2 * layout.tasks * states_per_task * problem.state_bytes
    return Stage(
        f"ops/scan_cpu_{form}.cl", defines, steps, layout, tuple(launches), layout.chunks, shared
    )


def _lanes(problem: Problem, tuning: Tuning) -> int:
    if not problem.lane_bytes:
        return 1
    return min(_MOST_LANES, power_of_two_below(tuning.vector_bytes // problem.lane_bytes))


def _unroll(tuning: Tuning, times: int = 1) -> int:
    return min(times * tuning.unroll, _MOST_UNROLL)


def _first_of(axes: Sequence[Axis], least_extent: int) -> Axis | None:
    return next((axis for axis in axes if axis.extent >= least_extent), None)


def _longest(axes: Sequence[Axis], problem: Problem) -> Axis:
    return max(axes, key=lambda axis: axis.extent, default=problem.unit_axis)


def _is_closer(axis: Axis, than: Axis) -> bool:
    pairs = zip(axis.strides[:-1], than.strides, strict=False)
    return any(0 < abs(own) < abs(other) for own, other in pairs)


def _are_packed(along: Axis, across: Axis, operands: slice) -> bool:
    """Whether the rows of these operands lie end to end."""
    pairs = zip(along.strides[operands], across.strides[operands], strict=True)
    return all(pair in ((1, along.extent), (0, 0)) for pair in pairs)


def _cached_length(problem: Problem, along: Axis) -> int | None:
    """The longest chunk, if other tasks or passes will come back to the same cache lines."""
    gap = problem.gap(along)
    if any(0 < problem.gap(axis) < gap for axis in problem.kept + problem.reduced):
        return max(1024, tuned.CPU_CHUNK_BYTES // gap)
    return None


def _outgrows_cache(problem: Problem, profile: Profile) -> bool:
    return 2 * problem.input_bytes >= profile.cache_bytes


def _streams_output(
    problem: Problem, profile: Profile, lane_axis: Axis, lanes: int, elements: int
) -> bool:
    item_size = problem.item_sizes[OUTPUT]
    return (
        problem.may_stream
        and lane_axis.strides[OUTPUT] == 1
        and lanes * item_size >= 16
        and lanes > 1
        and 2 * elements * item_size >= profile.cache_bytes
    )


def _is_tidy(problem: Problem, lane_axis: Axis, lanes: int) -> bool:
    """Whether the output is all whole, aligned vectors."""
    return lane_axis.extent % lanes == 0 and is_aligned(problem, OUTPUT, lane_axis, lanes)


def _tiles(
    problem: Problem, across: Axis, lanes: int, group: int, least: int = 1
) -> tuple[int, int, int]:
    """The vectors that a work-item has room for, the columns of a tile, and the tiles."""
    # A runtime may give each work-item of a group its own copy of the totals, on one stack.
    capacity = max(
        1,
        tuned.CPU_TILE_BYTES
        // (lanes * max(problem.lane_bytes, problem.state_bytes // 4, 4) * group),
    )
    tiles = max(least, ceil_div(across.extent, capacity * lanes))
    tile = min(round_up(ceil_div(across.extent, tiles), 2 * lanes), capacity * lanes)
    return capacity, tile, ceil_div(across.extent, tile)


def _splits(problem: Problem, profile: Profile, tasks: int, tasks_per_core: int) -> int:
    most = problem.input_bytes // tuned.CPU_ITEM_BYTES // tasks
    if problem.input_bytes < 8 * tuned.CPU_ITEM_BYTES:  # too little to repay a second launch
        return 1
    limits = profile.limits
    return splits_to_fill(limits, limits.compute_units * tasks_per_core, tasks, most)


def _items(problem: Problem, profile: Profile, tasks: int) -> int:
    work = max(problem.input_bytes, problem.outputs * problem.item_sizes[OUTPUT])
    most = profile.limits.compute_units * tuned.CPU_ITEMS_PER_CORE
    return max(1, min(tasks, most, work // tuned.CPU_ITEM_BYTES))


def _group(
    problem: Problem,
    profile: Profile,
    tuning: Tuning,
    strategy: Strategy,
    kind: KernelType,
    tasks: int,
) -> int:
    items = _items(problem, profile, tasks)
    return group_size(profile.limits, kind, items, strategy, tuning.group_size)


def _launch(
    problem: Problem,
    profile: Profile,
    tuning: Tuning,
    strategy: Strategy,
    kind: KernelType,
    tasks: int,
) -> Launch:
    group = _group(problem, profile, tuning, strategy, kind, tasks)
    return grid(profile.limits, ceil_div(_items(problem, profile, tasks), group), group)
