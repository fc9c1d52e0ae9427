"""Plans for kernels/ops/scan_cpu_*.cl."""

from clsize.compute.tuned import TunedCpu
from clsize.compute.views import Axis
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
from clsize.ops.problems import POSITION, Problem, extent_of, first_of, without
from clsize.ops.stages import Cuts, Layout, Stage, is_small, known_steps, layout_defines, with_cuts

_SPAN_VECTORS = 64  # SPAN in scan_cpu_rows.cl
_FEW_TASKS = 8


def plan_scan(problem: Problem, device: TunedCpu) -> Stage:
    small = is_small(problem, device)
    lanes = 1 if small else lanes_for(problem, device.ops.scan)
    along = problem.reduced[0] if problem.reduced else problem.unit_axis
    if columns := _narrow_columns(problem, along, lanes):
        row = columns._replace(extent=along.extent * columns.extent)
        flat = problem._replace(kept=without(problem.kept, columns), reduced=(row,))
        return _scan_rows(flat, device, row, lanes, small, columns.extent)
    across = first_of(problem.kept, max(lanes // 2, 2))
    if across and not small and problem.gap(across) < problem.gap(along):
        return _scan_columns(problem, device, along, across, lanes)
    if lanes > 1 and len(problem.kept) == 1 and along.extent <= _SPAN_VECTORS * lanes:
        whole_vectors = along.extent % lanes == 0 and along.extent > 4 * lanes
        if not whole_vectors and are_packed(along, problem.kept[0], slice(POSITION)):
            return _scan_packed(problem, device, along, lanes)
    return _scan_rows(problem, device, along, lanes if along.extent >= lanes else 1, small)


def _narrow_columns(problem: Problem, along: Axis, lanes: int) -> Axis | None:
    """The axis of a dense array's columns, if they fit in one vector and are a vector long."""
    if problem.kept and problem.kept[0].extent <= lanes <= along.extent:
        columns = problem.kept[0]
        return columns if are_packed(columns, along, slice(POSITION)) else None
    return None


def _scan_packed(problem: Problem, device: TunedCpu, row: Axis, lanes: int) -> Stage:
    along, tasks = row._replace(extent=problem.elements), ceil_div(problem.outputs, lanes)
    layout = Layout(
        along, problem.unit_axis, (), tile=row.extent, tasks_per_split=tasks, tasks=tasks
    )
    defines = {
        **layout_defines(layout, small=False),
        "LANES": lanes,
        "UNROLL": unroll_for(device.ops.scan),
        "STREAMING": streams_output(problem, device, along, lanes, problem.elements),
    }
    group = group_for(problem, device, tasks)
    return _scan_stage(
        "packed", problem, device, layout, defines, known_steps(along, False), group, lanes
    )


def _scan_rows(
    problem: Problem, device: TunedCpu, along: Axis, lanes: int, small: bool, period: int = 1
) -> Stage:
    """`period` columns are interleaved in each row."""
    span = _SPAN_VECTORS // period * period * lanes
    cuts = _scan_cuts(problem, device, along, along, problem.outputs, span)
    layout = with_cuts(Layout(along, problem.unit_axis, problem.kept), cuts, problem.outputs)
    defines = {
        **layout_defines(layout, small=small),
        "LANES": lanes,
        "UNROLL": unroll_for(device.ops.scan),
        "PERIOD": period,
        "COMPENSATED": small or along.extent > span,
        "STREAMING": streams_output(problem, device, along, lanes, problem.elements)
        and (not problem.kept or is_tidy(problem, along, lanes)),
    }
    group = group_for(problem, device, layout.tasks)
    return _scan_stage(
        "rows", problem, device, layout, defines, known_steps(along, small), group, lanes
    )


def _scan_columns(
    problem: Problem, device: TunedCpu, along: Axis, across: Axis, lanes: int
) -> Stage:
    kept = without(problem.kept, across)
    group = group_for(problem, device, problem.outputs)
    # Tiles of a page or more are cheaper than splits, which read the data twice.
    least_tiles = ceil_div(device.limits.compute_units, extent_of(kept))
    least_tiles = min(
        least_tiles, across.extent * problem.gap(across) // device.ops.scan_tile_bytes
    )
    capacity, tile, tiles = column_tiles(problem, device, across, lanes, group, least_tiles)
    tasks = extent_of(kept) * tiles
    cuts = _scan_cuts(problem, device, along, across, tasks, 16 * problem.state_bytes)
    layout = with_cuts(Layout(along, across, kept, tile=tile, tiles=tiles), cuts, tasks)
    defines = {
        **layout_defines(layout, small=False),
        "LANES_ACROSS": 1,
        "LANES": lanes,
        "UNROLL": unroll_for(device.ops.scan),
        "ROWS": device.ops.scan_rows if problem.gap(along) <= device.ops.scan_row_bytes else 1,
        "TOTALLED_ROWS": device.ops.scan_rows,
        "TILE_VECTORS": capacity,
        "COMPENSATED": 1,
        "STREAMING": streams_output(problem, device, across, lanes, problem.elements)
        and is_tidy(problem, across, lanes),
    }
    return _scan_stage(
        "columns", problem, device, layout, defines, known_steps(across, False), group, tile
    )


def _scan_cuts(
    problem: Problem, device: TunedCpu, along: Axis, lane_axis: Axis, tasks: int, multiple: int
) -> Cuts:
    """Splits cost a second reading, so they are made only for cores that would stand idle."""
    cores = device.limits.compute_units
    step_bytes = problem.input_bytes // along.extent // tasks
    chunk = round_up(ceil_div(device.ops.scan_chunk_bytes, step_bytes), multiple)
    idle = 4 * tasks < 3 * round_up(tasks, cores)
    if tasks < _FEW_TASKS and cached_length(problem, device, lane_axis):
        idle = True  # tasks that share cache lines should pass over them together
    if not idle or along.extent < 2 * chunk:
        return Cuts(along.extent, 1, 1, 1)
    chunks = ceil_div(along.extent, chunk)
    return Cuts(chunk, chunks, 1, chunks)


def _scan_stage(
    form: str,
    problem: Problem,
    device: TunedCpu,
    layout: Layout,
    defines: dict[str, object],
    steps: tuple[int | None, ...],
    group: int,
    states_per_task: int,
) -> Stage:
    def launch(tasks: int) -> Launch:
        return grid_for(problem, device, tasks, group)

    if layout.chunks == 1:
        launches = [(launch(layout.tasks), (0, 0, layout.tasks))]
        return Stage(f"ops/scan_cpu_{form}.cl", defines, steps, layout, tuple(launches))
    cores = device.limits.compute_units
    cached_tasks = round_up(max(1, cache_bytes(device) // 4 // device.ops.scan_chunk_bytes), cores)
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
