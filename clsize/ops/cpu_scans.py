"""Plans for kernels/ops/scan_cpu_*.cl."""

from clsize.compute.tuned import TunedCpu
from clsize.graph.layouts import Axis
from clsize.model import Launch, ceil_div, round_up
from clsize.ops.cpu_tasks import (
    are_packed,
    cache_bytes,
    cached_length,
    column_tiles,
    grid_for,
    group_for,
    is_tidy,
    lanes_for,
    streams_output,
    unroll_for,
)
from clsize.ops.index_spaces import POSITION, IndexSpace, extent_of, first_of, without
from clsize.ops.stages import Cuts, Stage, Tiling, is_small, known_steps, tiling_defines, with_cuts

_SPAN_VECTORS = 64  # SPAN in scan_cpu_rows.cl
_FEW_TASKS = 8


def plan_scan(space: IndexSpace, device: TunedCpu) -> Stage:
    small = is_small(space, device)
    lanes = 1 if small else lanes_for(space, device.ops.scan)
    along = space.reduced[0] if space.reduced else space.unit_axis
    if columns := _narrow_columns(space, along, lanes):
        row = columns._replace(extent=along.extent * columns.extent)
        flat = space._replace(kept=without(space.kept, columns), reduced=(row,))
        return _scan_rows(flat, device, row, lanes, small, columns.extent)
    across = first_of(space.kept, max(lanes // 2, 2))
    if across and not small and space.gap(across) < space.gap(along):
        return _scan_columns(space, device, along, across, lanes)
    if lanes > 1 and len(space.kept) == 1 and along.extent <= _SPAN_VECTORS * lanes:
        whole_vectors = along.extent % lanes == 0 and along.extent > 4 * lanes
        if not whole_vectors and are_packed(along, space.kept[0], slice(POSITION)):
            return _scan_packed(space, device, along, lanes)
    return _scan_rows(space, device, along, lanes if along.extent >= lanes else 1, small)


def _narrow_columns(space: IndexSpace, along: Axis, lanes: int) -> Axis | None:
    """The axis of a dense array's columns, if they fit in one vector and are a vector long."""
    if space.kept and space.kept[0].extent <= lanes <= along.extent:
        columns = space.kept[0]
        return columns if are_packed(columns, along, slice(POSITION)) else None
    return None


def _scan_packed(space: IndexSpace, device: TunedCpu, row: Axis, lanes: int) -> Stage:
    along = Axis(space.elements, row.strides, space.kept[0].is_batch)
    tasks = ceil_div(space.outputs, lanes)
    tiling = Tiling(along, space.unit_axis, (), tile=row.extent, tasks_per_split=tasks, tasks=tasks)
    defines = {
        **tiling_defines(tiling, small=False),
        "LANES": lanes,
        "UNROLL": unroll_for(device.ops.scan),
        "STREAMING": streams_output(space, device, along, lanes, space.elements),
    }
    group = group_for(space, device, tasks)
    return _scan_stage(
        "packed", space, device, tiling, defines, known_steps(along, False), group, lanes
    )


def _scan_rows(
    space: IndexSpace, device: TunedCpu, along: Axis, lanes: int, small: bool, period: int = 1
) -> Stage:
    """`period` columns are interleaved in each row."""
    span = _SPAN_VECTORS // period * period * lanes
    cuts = _scan_cuts(space, device, along, along, space.outputs, span)
    tiling = with_cuts(Tiling(along, space.unit_axis, space.kept), cuts, space.outputs)
    defines = {
        **tiling_defines(tiling, small=small),
        "LANES": lanes,
        "UNROLL": unroll_for(device.ops.scan),
        "PERIOD": period,
        "COMPENSATED": small or along.extent > span,
        "STREAMING": streams_output(space, device, along, lanes, space.elements)
        and (not space.kept or is_tidy(space, along, lanes)),
    }
    group = group_for(space, device, tiling.tasks)
    return _scan_stage(
        "rows", space, device, tiling, defines, known_steps(along, small), group, lanes
    )


def _scan_columns(
    space: IndexSpace, device: TunedCpu, along: Axis, across: Axis, lanes: int
) -> Stage:
    kept = without(space.kept, across)
    group = group_for(space, device, space.outputs)
    # Tiles of a page or more are cheaper than splits, which read the data twice.
    least_tiles = ceil_div(device.limits.compute_units, extent_of(kept))
    least_tiles = min(least_tiles, across.extent * space.gap(across) // device.ops.scan_tile_bytes)
    capacity, tile, tiles = column_tiles(space, device, across, lanes, group, least_tiles)
    tasks = extent_of(kept) * tiles
    cuts = _scan_cuts(space, device, along, across, tasks, 16 * space.state_bytes)
    tiling = with_cuts(Tiling(along, across, kept, tile=tile, tiles=tiles), cuts, tasks)
    defines = {
        **tiling_defines(tiling, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "UNROLL": unroll_for(device.ops.scan),
        "ROWS": device.ops.scan_rows if space.gap(along) <= device.ops.scan_row_bytes else 1,
        "TILE_VECTORS": capacity,
        "COMPENSATED": 1,
        "STREAMING": streams_output(space, device, across, lanes, space.elements)
        and is_tidy(space, across, lanes),
    }
    return _scan_stage(
        "columns", space, device, tiling, defines, known_steps(across, False), group, tile
    )


def _scan_cuts(
    space: IndexSpace, device: TunedCpu, along: Axis, lane_axis: Axis, tasks: int, multiple: int
) -> Cuts:
    """Splits cost a second reading, so they are made only for cores that would stand idle."""
    cores = device.limits.compute_units
    step_bytes = space.input_bytes // along.extent // tasks
    chunk = round_up(ceil_div(device.ops.scan_chunk_bytes, step_bytes), multiple)
    idle = 4 * tasks < 3 * round_up(tasks, cores)
    if tasks < _FEW_TASKS and cached_length(space, device, lane_axis):
        idle = True  # tasks that share cache lines should pass over them together
    if not idle or along.extent < 2 * chunk:
        return Cuts(along.extent, 1, 1, 1)
    chunks = ceil_div(along.extent, chunk)
    return Cuts(chunk, chunks, 1, chunks)


def _scan_stage(
    form: str,
    space: IndexSpace,
    device: TunedCpu,
    tiling: Tiling,
    defines: dict[str, object],
    steps: tuple[int | None, ...],
    group: int,
    states_per_task: int,
) -> Stage:
    def launch(tasks: int) -> Launch:
        return grid_for(space, device, tasks, group)

    if tiling.chunks == 1:
        launches = [(launch(tiling.tasks), (0, 0, tiling.tasks))]
        return Stage(f"ops/scan_cpu_{form}.cl", defines, steps, tiling, tuple(launches))
    cores = device.limits.compute_units
    cached_tasks = round_up(max(1, cache_bytes(device) // 4 // device.ops.scan_chunk_bytes), cores)
    batch = round_up(cached_tasks, tiling.tasks_per_split)
    launches = []
    for first in range(0, tiling.tasks, batch):
        end = min(first + batch, tiling.tasks)
        phases = (0,) if first and form == "rows" else (1, 0)
        launches += [(launch(end - first), (totals_only, first, end)) for totals_only in phases]
    shared = 3 * tiling.tasks * states_per_task * space.state_bytes
    return Stage(
        f"ops/scan_cpu_{form}.cl", defines, steps, tiling, tuple(launches), tiling.chunks, shared
    )
