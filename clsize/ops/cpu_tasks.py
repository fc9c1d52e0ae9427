"""What the CPU's plans share: few work-items, each running vectors over a block of tasks."""

from __future__ import annotations

from clsize.model import KernelType, Launch, ceil_div, power_of_two_below, round_up
from clsize.ops import profiles as tuned
from clsize.ops.problems import OUTPUT, Axis, Problem
from clsize.ops.profiles import Profile, Tuning
from clsize.ops.stages import MOST_UNROLL, grid, is_aligned
from clsize.planning.strategies import Strategy, group_size

MOST_LANES = 16


def lanes_for(problem: Problem, tuning: Tuning) -> int:
    if not problem.lane_bytes:
        return 1
    return min(MOST_LANES, power_of_two_below(tuning.vector_bytes // problem.lane_bytes))


def unroll_for(tuning: Tuning, times: int = 1) -> int:
    return min(times * tuning.unroll, MOST_UNROLL)


def are_packed(along: Axis, across: Axis, operands: slice) -> bool:
    """Whether the rows of these operands lie end to end."""
    pairs = zip(along.strides[operands], across.strides[operands], strict=True)
    return all(pair in ((1, along.extent), (0, 0)) for pair in pairs)


def cached_length(problem: Problem, along: Axis) -> int | None:
    """The longest chunk, if other tasks or passes will come back to the same cache lines."""
    gap = problem.gap(along)
    if any(0 < problem.gap(axis) < gap for axis in problem.kept + problem.reduced):
        return max(1024, tuned.CPU_CHUNK_BYTES // gap)
    return None


def outgrows_cache(problem: Problem, profile: Profile) -> bool:
    return 2 * problem.input_bytes >= profile.cache_bytes


def streams_output(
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


def is_tidy(problem: Problem, lane_axis: Axis, lanes: int) -> bool:
    """Whether the output is all whole, aligned vectors."""
    return lane_axis.extent % lanes == 0 and is_aligned(problem, OUTPUT, lane_axis, lanes)


def column_tiles(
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


def items_for(problem: Problem, profile: Profile, tasks: int) -> int:
    work = max(problem.input_bytes, problem.outputs * problem.item_sizes[OUTPUT])
    most = profile.limits.compute_units * tuned.CPU_ITEMS_PER_CORE
    return max(1, min(tasks, most, work // tuned.CPU_ITEM_BYTES))


def group_for(
    problem: Problem,
    profile: Profile,
    tuning: Tuning,
    strategy: Strategy,
    kind: KernelType,
    tasks: int,
) -> int:
    items = items_for(problem, profile, tasks)
    return group_size(profile.limits, kind, items, strategy, tuning.group_size)


def launch_for(
    problem: Problem,
    profile: Profile,
    tuning: Tuning,
    strategy: Strategy,
    kind: KernelType,
    tasks: int,
) -> Launch:
    group = group_for(problem, profile, tuning, strategy, kind, tasks)
    return grid_for(problem, profile, tasks, group)


def grid_for(problem: Problem, profile: Profile, tasks: int, group: int) -> Launch:
    return grid(profile.limits, ceil_div(items_for(problem, profile, tasks), group), group)
