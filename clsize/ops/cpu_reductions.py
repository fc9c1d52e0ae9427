"""Plans for kernels/ops/reduce_cpu_*.cl."""

from clsize.compute.tuned import TunedCpu
from clsize.graph.layouts import Axis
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
from clsize.ops.index_spaces import OUTPUT, IndexSpace, extent_of, first_of, longest, without
from clsize.ops.stages import (
    MOST_UNROLL,
    PLAIN_BLOCKS,
    Stage,
    Tiling,
    cut,
    is_small,
    known_steps,
    splits_to_fill,
    tiling_defines,
    with_cuts,
)


def plan_reduce(space: IndexSpace, device: TunedCpu) -> Stage:
    small = is_small(space, device) or not space.elements
    lanes = 1 if small else lanes_for(space, device.ops.reduce)
    along, across = first_of(space.reduced, lanes), first_of(space.kept, lanes)
    if along and lanes > 1 and len(space.kept) == len(space.reduced) == 1:
        (columns,) = space.kept
        narrow = columns.extent < lanes and not space.terms_use_position
        if narrow and are_packed(columns, along, slice(OUTPUT)):
            return _reduce_narrow(space, device, lanes)
    if across and not small:
        short = len(space.reduced) <= 1 and extent_of(space.reduced) <= device.ops.short_length
        if short and space.lane_bytes:
            return _reduce_short(space, device, across, lanes)
        if along is None or space.gap(across) < space.gap(along):
            return _reduce_columns(space, device, across, lanes)
    if along is None:
        along, lanes = longest(space.reduced, space), 1
    return _reduce_rows(space, device, along, lanes, small)


def _reduce_rows(
    space: IndexSpace, device: TunedCpu, along: Axis, lanes: int, small: bool
) -> Stage:
    tuning = device.ops.reduce
    streams = min(lanes, device.ops.streams) if outgrows_cache(space, device) else 1
    unroll = unroll_for(tuning)
    if not small:
        unroll = min(unroll, power_of_two_below(along.extent // lanes))
    reduced = without(space.reduced, along)
    passes = extent_of(reduced)
    splits = _splits(space, device, space.outputs, 2 * streams * device.ops.items_per_core)
    cuts = cut(along.extent, passes, splits, unroll * lanes, cached_length(space, device, along))
    tiling = Tiling(along, space.unit_axis, space.kept, reduced)
    tiling = with_cuts(tiling, cuts, space.outputs, space.outputs)
    most_vectors = min(MOST_UNROLL, device.ops.block_vectors // lanes)
    one_block = not (small or reduced or cuts.splits > 1) and along.extent // lanes <= most_vectors
    if one_block:
        unroll = along.extent // lanes
    defines = {
        **tiling_defines(tiling, small=small),
        "LANES": lanes,
        "UNROLL": unroll,
        "STREAMS": streams,
        "COMPENSATED": small or along.extent * passes > PLAIN_BLOCKS * unroll * lanes,
        "ONE_BLOCK": one_block,
        "RAGGED": one_block and along.extent % lanes > 0,
    }
    tasks = ceil_div(tiling.tasks, streams)
    launch = launch_for(space, device, tasks)
    steps = known_steps(along, small)
    return Stage("ops/reduce_cpu_rows.cl", defines, steps, tiling, ((launch, ()),), cuts.splits)


def _reduce_narrow(space: IndexSpace, device: TunedCpu, lanes: int) -> Stage:
    (columns,), (rows,) = space.kept, space.reduced
    splits = _splits(space, device, 1, 2 * device.ops.items_per_core)
    cuts = cut(rows.extent, 1, splits, device.ops.streams * lanes)
    tiling = with_cuts(Tiling(rows, columns, ()), cuts, 1, columns.extent)
    defines = {
        **tiling_defines(tiling, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "LENGTH": columns.extent,
        "STREAMS": device.ops.streams,
        "COMPENSATED": 1,
    }
    launch = launch_for(space, device, cuts.splits)
    steps = known_steps(columns, False)
    return Stage("ops/reduce_cpu_narrow.cl", defines, steps, tiling, ((launch, ()),), cuts.splits)


def _reduce_columns(space: IndexSpace, device: TunedCpu, across: Axis, lanes: int) -> Stage:
    tuning = device.ops.reduce
    # The totals are loaded and stored once for all these rows, so large ones need more.
    unroll = unroll_for(tuning, 2 if space.state_bytes > space.lane_bytes else 1)
    along = first_of(space.reduced, 4 * unroll) or longest(space.reduced, space)
    kept, reduced = without(space.kept, across), without(space.reduced, along)
    group = group_for(space, device, space.outputs)
    # Wide tiles stream best, so splits come first, while their states stay small.
    tasks = extent_of(kept) * column_tiles(space, device, across, lanes, group)[2]
    most = max(1, extent_of(space.reduced) // (16 * space.state_bytes))
    splits = min(_splits(space, device, tasks, 2), most)
    busy = min(2 * device.limits.compute_units, items_for(space, device, space.elements))
    least_tiles = ceil_div(busy, splits * extent_of(kept))
    capacity, tile, tiles = column_tiles(space, device, across, lanes, group, least_tiles)
    tasks = extent_of(kept) * tiles
    cuts = cut(along.extent, extent_of(reduced), splits, unroll)
    tiling = Tiling(along, across, kept, reduced, tile=tile, tiles=tiles)
    tiling = with_cuts(tiling, cuts, tasks, space.outputs)
    defines = {
        **tiling_defines(tiling, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "UNROLL": unroll,
        "TILE_VECTORS": capacity,
        "COMPENSATED": 1,
    }
    launch = grid_for(space, device, tiling.tasks, group)
    steps = known_steps(across, False)
    return Stage("ops/reduce_cpu_columns.cl", defines, steps, tiling, ((launch, ()),), cuts.splits)


def _reduce_short(space: IndexSpace, device: TunedCpu, across: Axis, lanes: int) -> Stage:
    along = space.reduced[0] if space.reduced else space.unit_axis
    kept, tiles = without(space.kept, across), ceil_div(across.extent, lanes)
    tasks = extent_of(kept) * tiles
    in_rows = space.gap(along) < space.gap(across)
    streaming = streams_output(space, device, across, lanes, space.outputs) and (
        not kept or is_tidy(space, across, lanes)
    )
    inputs = slice(OUTPUT)
    packed = not space.terms_use_position and are_packed(along, across, inputs)
    if packed:
        across = across._replace(strides=along.strides[inputs] + across.strides[OUTPUT:])
    tiling = Tiling(
        along, across, kept, tile=lanes, tiles=tiles, tasks_per_split=tasks, tasks=tasks
    )
    defines = {
        **tiling_defines(tiling, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "LENGTH": along.extent,
        "STREAMS": device.ops.streams if in_rows else 1,
        "PACKED_ROWS": packed,
        "STREAMING": streaming,
    }
    launch = launch_for(space, device, tasks)
    steps = known_steps(across, False)
    return Stage("ops/reduce_cpu_short.cl", defines, steps, tiling, ((launch, ()),))


def _splits(space: IndexSpace, device: TunedCpu, tasks: int, tasks_per_core: int) -> int:
    most = space.input_bytes // device.ops.item_bytes // tasks
    if space.input_bytes < 8 * device.ops.item_bytes:  # too little to repay a second launch
        return 1
    limits = device.limits
    return splits_to_fill(limits, limits.compute_units * tasks_per_core, tasks, most)
