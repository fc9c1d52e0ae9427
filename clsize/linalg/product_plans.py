"""Plans for matmul. A problem's sizes are (m, n, k), and its layouts those of a, b and c."""

from math import isqrt

from clsize.compute.tuned import TunedDevice
from clsize.linalg.blueprints import (
    Blueprint,
    Problem,
    grid,
    planned_group,
    staged_words,
    worker_count,
)
from clsize.linalg.layouts import Layout
from clsize.model import KernelType, ceil_div, power_of_two_below, round_up

_BLOCK_ROW_BYTES = 1024  # by _BLOCK_DEPTH rows: half of a small second-level cache
_BLOCK_DEPTH = 256
_BLOCK_TILES = 48  # register tiles over which the copying of a block of b is spread


def plan_matmul(device: TunedDevice, problem: Problem) -> Blueprint:
    if max(problem.sizes) <= device.largest_size("matmul_small"):
        small = (_plan_vectors if device.is_vector_cpu else _plan_staged)(device, problem)
        if small:
            return small
    return (_plan_panels if device.is_vector_cpu else _plan_tiles)(device, problem)


def _plan_vectors(device: TunedDevice, problem: Problem) -> Blueprint:
    (m, n, k), (b, c) = problem.sizes, problem.layouts[1:3]
    figures = device.figures_for("matmul_small", max(m, n, k))
    workers = worker_count(device, problem.count)
    group = planned_group(device, problem, KernelType.SMALL_MATRIX, workers, figures.group)
    defines: dict[str, object] = {
        "M": m,
        "N": n,
        "K": k,
        "LANES": min(problem.lanes(device, figures), power_of_two_below(n)),
        "B_IN_ROWS": b.column == 1,
        "C_IN_ROWS": c.column == 1,
    }
    rounds = ceil_div(problem.count, workers)
    return Blueprint("matmul_vectors", "matmul_small", defines, grid(workers, group), rounds)


def _plan_panels(device: TunedDevice, problem: Problem) -> Blueprint:
    m, n, k = problem.sizes
    figures = device.figures_for("matmul_large", max(m, n))
    most_rows, vectors = figures.tile[0], ceil_div(figures.tile[1], problem.parts)
    lanes = problem.lanes(device, figures)
    rows = min(range(most_rows, most_rows // 2, -1), key=lambda rows: round_up(m, rows))
    rows = most_rows if round_up(m, most_rows) < 1.1 * round_up(m, rows) else rows
    columns = round_up(_BLOCK_ROW_BYTES // problem.itemsize, vectors * lanes)
    block_bytes = (_BLOCK_DEPTH + 1) * columns * problem.itemsize
    jobs = problem.count * ceil_div(m, rows * _BLOCK_TILES) * ceil_div(n, columns)
    workers = worker_count(device, jobs, block_bytes)
    group = planned_group(device, problem, KernelType.GEMM, workers, figures.group, workers)
    launch = grid(workers, group)
    defines: dict[str, object] = {
        "LANES": lanes,
        "VECTORS": vectors,
        "TILE_ROWS": rows,
        "BLOCK_ROWS": rows * _BLOCK_TILES,
        "BLOCK_COLUMNS": columns,
        "DEPTH": _BLOCK_DEPTH,
        "STEP": figures.unroll,
        "A_IN_ROWS": problem.layouts[0].column == 1,
    }
    workspace_bytes = launch.global_size[0] * block_bytes
    rounds = ceil_div(jobs, workers)
    return Blueprint(
        *("matmul_panels", "matmul_large", defines, launch, rounds, workspace_bytes, (m, n, k)),
        reads_unroll=True,
    )


def _plan_staged(device: TunedDevice, problem: Problem) -> Blueprint | None:
    m, n, k = problem.sizes
    figures = device.figures_for("matmul_small", max(m, n, k))
    down, across = ceil_div(m, figures.tile[0]), ceil_div(n, figures.tile[1])
    team = down * across
    words = max(staged_words(m, k, team) + staged_words(k, n, team), staged_words(m, n, team))
    fits = device.local_words(problem.itemsize) // words * team
    group = planned_group(
        device, problem, KernelType.SMALL_MATRIX, problem.count * team, figures.group, fits
    )
    if not team <= group <= fits:
        return None
    group -= group % team
    defines: dict[str, object] = {
        "M": m,
        "N": n,
        "K": k,
        "TEAM": team,
        "ACROSS": across,
        "STAGE": group // team * words,
        "UNROLLED": figures.unrolled,
    }
    launch = grid(problem.count, group, team)
    return Blueprint("matmul_staged", "matmul_small", defines, launch)


def _plan_tiles(device: TunedDevice, problem: Problem) -> Blueprint:
    (m, n, k), (a, b, c) = problem.sizes, problem.layouts[:3]
    figures = device.figures_for("matmul_large", min(m, n))
    tile, depth = figures.tile[0], figures.unroll
    work_items = problem.count * ceil_div(m, tile) * ceil_div(n, tile)
    group = planned_group(device, problem, KernelType.GEMM, work_items, figures.group)
    side = power_of_two_below(isqrt(group))
    while side > 1 and (
        2 * depth * (side * tile + 4) > device.local_words(problem.itemsize)
        or 4 * side > tile * depth  # every work-item must have a run of four to move
    ):
        side //= 2
    defines: dict[str, object] = {
        "SIDE": side,
        "TILE": tile,
        "DEPTH": depth,
        "UNROLLED": figures.unrolled,
        "A_IN_ROWS": _in_rows(a),
        "B_IN_ROWS": _in_rows(b),
        "A_RUN": _run(device, a, m, k),
        "B_RUN": _run(device, b, k, n),
        "C_RUN": _run(device, c, m, n) if _in_rows(c) else 1,
    }
    blocks = problem.count * ceil_div(m, side * tile) * ceil_div(n, side * tile)
    launch = grid(blocks, side * side, side * side)
    return Blueprint(
        *("matmul_tiles", "matmul_large", defines, launch),
        arguments=(m, n, k),
        loop_turns=k / depth + 256,
        reads_unroll=not figures.unrolled,
    )


def _in_rows(layout: Layout) -> bool:
    return abs(layout.column) <= abs(layout.row)


def _run(device: TunedDevice, layout: Layout, rows: int, columns: int) -> int:
    """4 if the operand can be moved in aligned vectors of four along its faster axis, else 1."""
    if _in_rows(layout):
        step, length, other = layout.column, columns, layout.row
    else:
        step, length, other = layout.row, rows, layout.column
    whole = not any(count % 4 for count in (length, other, *layout.batch))
    # A CPU's buffers may be any host memory.
    aligned = layout.offset % 4 == 0 and device.limits.device_type != "cpu"
    return 4 if step == 1 and whole and aligned else 1
