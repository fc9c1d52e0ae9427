"""What the CPU's plans share: few work-items, each running vectors over a block of tasks."""

from clsize.compute.tuned import TunedCpu
from clsize.graph.layouts import Axis
from clsize.model import Launch, ceil_div, power_of_two_below, round_up
from clsize.ops.index_spaces import OUTPUT, IndexSpace
from clsize.ops.stages import MOST_UNROLL, grid, is_aligned, planned_group
from clsize.tables.records import Tuning

MOST_LANES = 16


def lanes_for(space: IndexSpace, tuning: Tuning) -> int:
    if not space.lane_bytes:
        return 1
    return min(MOST_LANES, power_of_two_below(tuning.vector_bytes // space.lane_bytes))


def unroll_for(tuning: Tuning, times: int = 1) -> int:
    return min(times * tuning.unroll, MOST_UNROLL)


def are_packed(along: Axis, across: Axis, operands: slice) -> bool:
    """Whether the rows of these operands lie end to end."""
    pairs = zip(along.strides[operands], across.strides[operands], strict=True)
    return all(pair in ((1, along.extent), (0, 0)) for pair in pairs)


def cached_length(space: IndexSpace, device: TunedCpu, along: Axis) -> int | None:
    """The longest chunk, if other tasks or passes will come back to the same cache lines."""
    gap = space.gap(along)
    if any(0 < space.gap(axis) < gap for axis in space.kept + space.reduced):
        return max(1024, device.ops.chunk_bytes // gap)
    return None


def cache_bytes(device: TunedCpu) -> int:
    return min(device.cache_bytes or device.ops.cache_bytes, device.ops.cache_bytes)


def outgrows_cache(space: IndexSpace, device: TunedCpu) -> bool:
    return 2 * space.input_bytes >= cache_bytes(device)


def streams_output(
    space: IndexSpace, device: TunedCpu, lane_axis: Axis, lanes: int, elements: int
) -> bool:
    item_size = space.item_sizes[OUTPUT]
    return (
        space.may_stream
        and lane_axis.strides[OUTPUT] == 1
        and lanes * item_size >= 16
        and lanes > 1
        and 2 * elements * item_size >= cache_bytes(device)
    )


def is_tidy(space: IndexSpace, lane_axis: Axis, lanes: int) -> bool:
    """Whether the output is all whole, aligned vectors."""
    return lane_axis.extent % lanes == 0 and is_aligned(space, OUTPUT, lane_axis, lanes)


def column_tiles(
    space: IndexSpace, device: TunedCpu, across: Axis, lanes: int, group: int, least: int = 1
) -> tuple[int, int, int]:
    """The vectors that a work-item has room for, the columns of a tile, and the tiles."""
    # A runtime may give each work-item of a group its own copy of the totals, on one stack.
    vector_bytes = lanes * max(space.lane_bytes, space.state_bytes // 4, 4)
    capacity = max(1, device.ops.tile_bytes // (vector_bytes * group))
    tiles = max(least, ceil_div(across.extent, capacity * lanes))
    tile = min(round_up(ceil_div(across.extent, tiles), 2 * lanes), capacity * lanes)
    return capacity, tile, ceil_div(across.extent, tile)


def items_for(space: IndexSpace, device: TunedCpu, tasks: int) -> int:
    work = max(space.input_bytes, space.outputs * space.item_sizes[OUTPUT])
    most = device.limits.compute_units * device.ops.items_per_core
    return max(1, min(tasks, most, work // device.ops.item_bytes))


def group_for(space: IndexSpace, device: TunedCpu, tasks: int) -> int:
    return planned_group(space, device, items_for(space, device, tasks))


def launch_for(space: IndexSpace, device: TunedCpu, tasks: int) -> Launch:
    return grid_for(space, device, tasks, group_for(space, device, tasks))


def grid_for(space: IndexSpace, device: TunedCpu, tasks: int, group: int) -> Launch:
    return grid(device.limits, ceil_div(items_for(space, device, tasks), group), group)
