"""Plans for kernels/ops/reduce_cpu_*.cl."""

from clsize.compute.tuned import TunedCpu
from clsize.compute.views import Axis
from clsize.model import ceil_div, power_of_two_below
from clsize.ops.cpu_tasks import (
    are_packed,
    cached_length,
    column_tiles,
    grid_for,
    group_for,
    is_tidy,
    items_for,
    lanes_for,
    launch_for,
    outgrows_cache,
    streams_output,
    unroll_for,
)
from clsize.ops.problems import OUTPUT, Problem, extent_of, first_of, longest, without
from clsize.ops.stages import (
    MOST_UNROLL,
    PLAIN_BLOCKS,
    Layout,
    Stage,
    cut,
    is_small,
    known_steps,
    layout_defines,
    splits_to_fill,
    with_cuts,
)


def plan_reduce(problem: Problem, device: TunedCpu) -> Stage:
    small = is_small(problem, device) or not problem.elements
    lanes = 1 if small else lanes_for(problem, device.ops.reduce)
    along, across = first_of(problem.reduced, lanes), first_of(problem.kept, lanes)
    if along and lanes > 1 and len(problem.kept) == len(problem.reduced) == 1:
        (columns,) = problem.kept
        narrow = columns.extent < lanes and not problem.terms_use_position
        if narrow and are_packed(columns, along, slice(OUTPUT)):
            return _reduce_narrow(problem, device, lanes)
    if across and not small:
        short = len(problem.reduced) <= 1 and extent_of(problem.reduced) <= device.ops.short_length
        if short and problem.lane_bytes:
            return _reduce_short(problem, device, across, lanes)
        if along is None or problem.gap(across) < problem.gap(along):
            return _reduce_columns(problem, device, across, lanes)
    if along is None:
        along, lanes = longest(problem.reduced, problem), 1
    return _reduce_rows(problem, device, along, lanes, small)


def _reduce_rows(problem: Problem, device: TunedCpu, along: Axis, lanes: int, small: bool) -> Stage:
    tuning = device.ops.reduce
    streams = min(lanes, device.ops.streams) if outgrows_cache(problem, device) else 1
    unroll = unroll_for(tuning)
    if not small:
        unroll = min(unroll, power_of_two_below(along.extent // lanes))
    reduced = without(problem.reduced, along)
    passes = extent_of(reduced)
    splits = _splits(problem, device, problem.outputs, 2 * streams * device.ops.items_per_core)
    cuts = cut(along.extent, passes, splits, unroll * lanes, cached_length(problem, device, along))
    layout = Layout(along, problem.unit_axis, problem.kept, reduced)
    layout = with_cuts(layout, cuts, problem.outputs, problem.outputs)
    most_vectors = min(MOST_UNROLL, device.ops.block_vectors // lanes)
    one_block = not (small or reduced or cuts.splits > 1) and along.extent // lanes <= most_vectors
    if one_block:
        unroll = along.extent // lanes
    defines = {
        **layout_defines(layout, small=small),
        "LANES": lanes,
        "UNROLL": unroll,
        "STREAMS": streams,
        "COMPENSATED": small or along.extent * passes > PLAIN_BLOCKS * unroll * lanes,
        "ONE_BLOCK": one_block,
        "RAGGED": one_block and along.extent % lanes > 0,
    }
    tasks = ceil_div(layout.tasks, streams)
    launch = launch_for(problem, device, tasks)
    steps = known_steps(along, small)
    return Stage("ops/reduce_cpu_rows.cl", defines, steps, layout, ((launch, ()),), cuts.splits)


def _reduce_narrow(problem: Problem, device: TunedCpu, lanes: int) -> Stage:
    (columns,), (rows,) = problem.kept, problem.reduced
    splits = _splits(problem, device, 1, 2 * device.ops.items_per_core)
    cuts = cut(rows.extent, 1, splits, device.ops.streams * lanes)
    layout = with_cuts(Layout(rows, columns, ()), cuts, 1, columns.extent)
    defines = {
        **layout_defines(layout, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "LENGTH": columns.extent,
        "STREAMS": device.ops.streams,
        "COMPENSATED": 1,
    }
    launch = launch_for(problem, device, cuts.splits)
    steps = known_steps(columns, False)
    return Stage("ops/reduce_cpu_narrow.cl", defines, steps, layout, ((launch, ()),), cuts.splits)


def _reduce_columns(problem: Problem, device: TunedCpu, across: Axis, lanes: int) -> Stage:
    tuning = device.ops.reduce
    # The totals are loaded and stored once for all these rows, so large ones need more.
    unroll = unroll_for(tuning, 2 if problem.state_bytes > problem.lane_bytes else 1)
    along = first_of(problem.reduced, 4 * unroll) or longest(problem.reduced, problem)
    kept, reduced = without(problem.kept, across), without(problem.reduced, along)
    group = group_for(problem, device, problem.outputs)
    # Wide tiles stream best, so splits come first, while their states stay small.
    tasks = extent_of(kept) * column_tiles(problem, device, across, lanes, group)[2]
    most = max(1, extent_of(problem.reduced) // (16 * problem.state_bytes))
    splits = min(_splits(problem, device, tasks, 2), most)
    busy = min(2 * device.limits.compute_units, items_for(problem, device, problem.elements))
    least_tiles = ceil_div(busy, splits * extent_of(kept))
    capacity, tile, tiles = column_tiles(problem, device, across, lanes, group, least_tiles)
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
    launch = grid_for(problem, device, layout.tasks, group)
    steps = known_steps(across, False)
    return Stage("ops/reduce_cpu_columns.cl", defines, steps, layout, ((launch, ()),), cuts.splits)


def _reduce_short(problem: Problem, device: TunedCpu, across: Axis, lanes: int) -> Stage:
    along = problem.reduced[0] if problem.reduced else problem.unit_axis
    kept, tiles = without(problem.kept, across), ceil_div(across.extent, lanes)
    tasks = extent_of(kept) * tiles
    in_rows = problem.gap(along) < problem.gap(across)
    streaming = streams_output(problem, device, across, lanes, problem.outputs) and (
        not kept or is_tidy(problem, across, lanes)
    )
    inputs = slice(OUTPUT)
    packed = not problem.terms_use_position and are_packed(along, across, inputs)
    if packed:
        across = across._replace(strides=along.strides[inputs] + across.strides[OUTPUT:])
    layout = Layout(along, across, kept, tiles=tiles, tasks_per_split=tasks, tasks=tasks)
    defines = {
        **layout_defines(layout, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "LENGTH": along.extent,
        "STREAMS": device.ops.streams if in_rows else 1,
        "PACKED_ROWS": packed,
        "STREAMING": streaming,
    }
    launch = launch_for(problem, device, tasks)
    steps = known_steps(across, False)
    return Stage("ops/reduce_cpu_short.cl", defines, steps, layout, ((launch, ()),))


def _splits(problem: Problem, device: TunedCpu, tasks: int, tasks_per_core: int) -> int:
    most = problem.input_bytes // device.ops.item_bytes // tasks
    if problem.input_bytes < 8 * device.ops.item_bytes:  # too little to repay a second launch
        return 1
    limits = device.limits
    return splits_to_fill(limits, limits.compute_units * tasks_per_core, tasks, most)
