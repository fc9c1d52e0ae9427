"""Plans for the GPU kernels: teams of work-items that read neighbouring memory together."""

from collections.abc import Iterable
from typing import NamedTuple

from clsize.compute.tuned import TunedGpu
from clsize.graph.layouts import ALIGNMENT, Axis
from clsize.model import Quirk, ceil_div, power_of_two_below, round_up
from clsize.ops.index_spaces import OUTPUT, IndexSpace, extent_of, first_of, longest, without
from clsize.ops.stages import (
    MOST_UNROLL,
    PLAIN_BLOCKS,
    Cuts,
    Stage,
    Tiling,
    cut,
    grid,
    is_aligned,
    is_small,
    known_steps,
    planned_group,
    splits_to_fill,
    tiling_defines,
    with_cuts,
)
from clsize.tables.records import Tuning

NARROW_INDEX_LIMIT = 2**31 - 2**24  # 32-bit indices, with room to overshoot by a block

_MOST_SIBLINGS = 64  # in the tree of chain.h; each work-item adds them up one by one
_VOLTA = 7  # from this compute capability on, a group may wait for one that started earlier
_WARP = 32
_MOST_OUTPUT_LANES = 4
_RAGGED_VECTORS = 64  # a row this long repays code for a last, partial vector
_GENERAL_UNROLL = 4
_MOST_GROUPS = 2**22  # a map strides past this


class _Teams(NamedTuple):
    """How a group covers its part of a reduction or scan; see kernels/ops/teams.h."""

    along: Axis
    across: Axis | None
    """The axis of the lanes, unless they run along the rows."""
    group: int
    team: int
    lanes: int
    unroll: int
    rows: int

    @property
    def slots(self) -> int:
        return self.group // self.team

    @property
    def block(self) -> int:
        return self.team * self.unroll * (1 if self.across else self.lanes)


class _Budget(NamedTuple):
    """What the teams of a space have to work with."""

    tuning: Tuning
    streamed: list[int]
    """The operands that are read or written in vectors."""
    widest: int
    """The bytes of their widest element."""
    group: int
    elements: int
    """That a work-item holds in registers."""
    states: int
    """That a work-item has room for in local memory."""
    resident: int
    """The work-items that the device runs at once."""


def plan_map(space: IndexSpace, device: TunedGpu) -> Stage:
    tuning, small = device.ops.map, is_small(space, device)
    along, *others = space.kept or (space.unit_axis,)
    lanes = 1
    if not small:
        lanes = _lanes(space, tuning, along, range(len(space.item_sizes) - 1), not others)
    unroll = 1 if small else min(8, _elements(device, tuning, max(space.item_sizes)) // lanes or 1)
    kept = (along.in_steps_of(lanes), *others)
    vectors = extent_of(kept) + bool(along.extent % lanes)
    items = ceil_div(vectors, unroll)
    group = planned_group(space, device, items)
    blocks = ceil_div(items, group)
    tiling = Tiling(along, space.unit_axis, kept)
    tiling = tiling._replace(tasks=blocks, tasks_per_split=blocks)
    defines = {
        **tiling_defines(tiling, small=small, narrow=_is_narrow(space)),
        "ALIGNED": 1,
        "GROUP_SIZE": group,
        "LANES": lanes,
        "UNROLL": unroll,
    }
    launch = grid(device.limits, min(blocks, _MOST_GROUPS), group)
    steps = _steps(space, device, along, lanes)
    return Stage("ops/map_gpu.cl", defines, steps, tiling, ((launch, ()),))


def plan_reduce(space: IndexSpace, device: TunedGpu) -> Stage:
    teams = _teams(space, device)
    tiling = _unsplit_tiling(space, teams)
    outputs, passes = extent_of(tiling.kept), extent_of(tiling.reduced)
    # Side by side, the teams of a group must be in the same split to read neighbours.
    tasks = round_up(outputs, teams.slots) if teams.across else outputs
    limits = device.limits
    wanted = limits.compute_units * device.ops.groups_per_unit * teams.slots
    splits = splits_to_fill(limits, wanted, tasks, _most_splits(space, device, teams))
    if 4 * tasks >= wanted:  # nearly full already, and states cost memory traffic
        splits = 1
    cuts = cut(teams.along.extent, passes, splits if teams.rows == 1 else 1, teams.block)
    tiling = with_cuts(tiling, cuts, tasks, space.outputs)
    launch = grid(limits, ceil_div(tiling.tasks, teams.rows * teams.slots), teams.group)
    defines = _team_defines(space, device, teams, tiling)
    steps = _steps(space, device, teams.across or teams.along, teams.lanes)
    return Stage("ops/reduce_gpu.cl", defines, steps, tiling, ((launch, ()),), cuts.splits)


def plan_scan(space: IndexSpace, device: TunedGpu) -> Stage:
    teams = _teams(space, device)
    tiling = _unsplit_tiling(space, teams)
    length, limits = teams.along.extent, device.limits
    groups = ceil_div(extent_of(tiling.kept), teams.rows * teams.slots)
    wanted = limits.compute_units * device.ops.items_per_unit // teams.group
    splits = splits_to_fill(limits, 2 * wanted, groups, _most_splits(space, device, teams))
    chained = device.compute_capability >= _VOLTA and splits > 1
    chunk = teams.block if chained else round_up(ceil_div(length, splits), teams.block)
    splits = ceil_div(length, chunk)
    tiling = with_cuts(tiling, Cuts(chunk, splits, 1, splits), groups * teams.rows * teams.slots)
    defines = _team_defines(space, device, teams, tiling)
    launch = grid(limits, groups * splits, teams.group)
    phases: tuple[int, ...] = (0,)
    shared = 0
    if chained:
        radix = min(max(teams.team, 2), _MOST_SIBLINGS)
        defines |= {"CHAINED": 1, "RADIX": radix, "ONE_BLOCK": 1, "COMPENSATED": 0}
        words = ceil_div(space.state_bytes, 4)
        shared = 8 * (1 + _tree_nodes(splits, radix) * space.outputs * words)
    elif splits > 1:
        phases, shared = (1, 0), splits * space.outputs * space.state_bytes
    launches = tuple((launch, (totals_only, 0, tiling.tasks)) for totals_only in phases)
    steps = _steps(space, device, teams.across or teams.along, teams.lanes)
    return Stage("ops/scan_gpu.cl", defines, steps, tiling, launches, splits, shared)


def _teams(space: IndexSpace, device: TunedGpu) -> _Teams:
    # An axis of a few elements cannot occupy a team, so a longer one goes first.
    along = first_of(space.reduced, 8) or longest(space.reduced, space)
    budget = _budget(space, device)
    if is_small(space, device):
        team = _divisor(budget.group, along.extent // _WARP, among=(1, _WARP))
        return _Teams(along, None, budget.group, team, 1, min(budget.states, _GENERAL_UNROLL), 1)
    if space.kept and space.gap(space.kept[0]) < space.gap(along):
        return _column_teams(space, device, along, budget)
    return _row_teams(space, device, along, budget)


def _budget(space: IndexSpace, device: TunedGpu) -> _Budget:
    scans = space.family == "scan"
    tuning = device.ops.scan if scans else device.ops.reduce
    widest = max(*space.item_sizes[:OUTPUT], space.state_bytes if scans else 1)
    elements = _elements(device, tuning, widest)
    items = ceil_div(max(space.elements, space.outputs), elements)
    group = planned_group(space, device, items)
    # A team keeps one state a work-item in local memory for each output or run that it holds.
    room = device.limits.local_mem_size // 2 // space.state_bytes
    group = min(group, max(room, 1))
    streamed = [*range(len(space.item_sizes) - 2), *([OUTPUT] if scans else [])]
    resident = device.limits.compute_units * device.ops.items_per_unit
    states = power_of_two_below(room // group)
    return _Budget(tuning, streamed, widest, group, elements, states, resident)


def _column_teams(space: IndexSpace, device: TunedGpu, along: Axis, budget: _Budget) -> _Teams:
    tuning, streamed, _, group, elements, states, resident = budget
    across = space.kept[0]
    lanes = min(_lanes(space, tuning, across, streamed, False), _MOST_OUTPUT_LANES, states)
    unroll = max(1, min(elements // lanes, MOST_UNROLL, along.extent))
    slots = _divisor(group, min(across.extent // lanes, device.ops.slots[space.family]))
    team = min(group // slots, _divisor(group, ceil_div(along.extent, unroll)))
    if slots >= device.ops.slots[space.family] and space.outputs // lanes >= 4 * resident:
        team = 1
    return _Teams(along, across, group, team, lanes, unroll, 1)


def _row_teams(space: IndexSpace, device: TunedGpu, along: Axis, budget: _Budget) -> _Teams:
    tuning, streamed, widest, group, elements, states, resident = budget
    scans = space.family == "scan"
    lanes = _lanes(space, tuning, along, streamed, along.extent >= _RAGGED_VECTORS * ALIGNMENT)
    lanes = min(lanes, elements, _MOST_OUTPUT_LANES if scans else lanes)
    held = min(elements // lanes, MOST_UNROLL, states if scans else MOST_UNROLL)
    vectors = ceil_div(along.extent, lanes)
    side_by_side = min(vectors, device.ops.team_bytes[space.family] // (lanes * widest))
    if not scans:  # merging within a team costs more than narrow loads lose
        side_by_side = (
            1 if vectors <= 4 else min(side_by_side, vectors // 2, device.ops.reduce_team)
        )
        side_by_side = power_of_two_below(side_by_side)
    team = _divisor(group, max(ceil_div(vectors, held), side_by_side))
    if vectors <= device.ops.warp_blocks * _WARP * held and space.outputs * _WARP >= resident:
        team = min(team, _divisor(group, _WARP))  # a warp needs no barrier
    blocks = ceil_div(vectors, team * held)
    unroll, rows = ceil_div(vectors, team * blocks), 1
    if team * unroll >= vectors and len(space.reduced) <= 1:
        most = min(held // unroll, device.ops.rows[space.family], states)
        rows = min(most, space.outputs * team // resident)
    return _Teams(along, None, group, team, lanes, unroll, power_of_two_below(rows))


def _unsplit_tiling(space: IndexSpace, teams: _Teams) -> Tiling:
    kept = space.kept
    if teams.across:
        kept = (teams.across.in_steps_of(teams.lanes), *kept[1:])
    across = teams.across or space.unit_axis
    return Tiling(teams.along, across, kept, without(space.reduced, teams.along))


def _most_splits(space: IndexSpace, device: TunedGpu, teams: _Teams) -> int:
    least = max(device.ops.chunk_blocks * teams.block, 16 * space.state_bytes)
    too_few = space.elements < 2 * device.ops.small_elements  # to repay another launch
    return 1 if too_few else extent_of(space.reduced) // least


def _team_defines(
    space: IndexSpace, device: TunedGpu, teams: _Teams, tiling: Tiling
) -> dict[str, object]:
    small, length = is_small(space, device), teams.along.extent
    can_shuffle = Quirk.INLINE_PTX in device.quirks and device.compute_capability >= _VOLTA
    shuffles = can_shuffle and teams.group == power_of_two_below(teams.group) >= _WARP
    band = max(1, _WARP // teams.slots if teams.across else _WARP) if shuffles else device.ops.band
    blocks = ceil_div(tiling.chunk, teams.block) * tiling.pass_chunk
    return {
        **tiling_defines(tiling, small=small, narrow=_is_narrow(space)),
        "ALIGNED": 1,
        "SCALAR_STATES": 1,
        "GROUP_SIZE": teams.group,
        "TEAM": teams.team,
        "BAND": min(band, teams.team),
        "SHUFFLES": shuffles,
        "LANES_ACROSS": teams.across is not None,
        "LANES": teams.lanes,
        "UNROLL": teams.unroll,
        "ROWS": teams.rows,
        "RAGGED": not teams.across and length % teams.lanes > 0,
        "ONE_BLOCK": not small and not tiling.reduced and 0 < length <= teams.block,
        "PARTIAL_BLOCK": small or length % teams.block > 0,
        "COMPENSATED": small or blocks > PLAIN_BLOCKS,
        "CHAINED": 0,
    }


def _steps(space: IndexSpace, device: TunedGpu, axis: Axis, lanes: int) -> tuple[int | None, ...]:
    steps = known_steps(axis, is_small(space, device))
    if not is_aligned(space, OUTPUT, axis, lanes):
        return (*steps[:OUTPUT], None, None)
    return steps


def _lanes(
    space: IndexSpace, tuning: Tuning, axis: Axis, operands: Iterable[int], ragged: bool
) -> int:
    """The widest aligned vectors along `axis`. Unless `ragged`, they must divide it."""
    if not space.lane_bytes:
        return 1
    moving = [k for k in operands if space.item_sizes[k] and axis.strides[k]]
    widest = max((space.item_sizes[k] for k in moving), default=tuning.vector_bytes)
    lanes = min(ALIGNMENT, power_of_two_below(tuning.vector_bytes // widest))
    while lanes > 1 and not (
        (ragged or axis.extent % lanes == 0)
        and all(is_aligned(space, k, axis, lanes) for k in moving)
    ):
        lanes //= 2
    return lanes


def _elements(device: TunedGpu, tuning: Tuning, item_size: int) -> int:
    """How many a work-item loads at once."""
    wanted = min(tuning.unroll, MOST_UNROLL) * tuning.vector_bytes // item_size
    return max(1, min(wanted, device.ops.most_elements))


def _divisor(group: int, least: int, among: Iterable[int] | None = None) -> int:
    """The smallest divisor of `group` that reaches `least`, else `group`."""
    sizes = among or range(max(least, 1), group)
    return next((size for size in sizes if size >= least and group % size == 0), group)


def _is_narrow(space: IndexSpace) -> bool:
    return space.largest_index() < NARROW_INDEX_LIMIT


def _tree_nodes(leaves: int, radix: int) -> int:
    return 0 if leaves <= 1 else leaves + _tree_nodes(ceil_div(leaves, radix), radix)
