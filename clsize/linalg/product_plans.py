"""Plans for matmul. A problem's sizes are (m, n, k), and its layouts those of a, b and c."""

from math import isqrt
from typing import NamedTuple

from clsize.compute.tuned import TunedDevice
from clsize.linalg.blueprints import (
    Blueprint,
    Problem,
    Sharing,
    grid,
    planned_group,
    staged_words,
    worker_count,
)
from clsize.linalg.layouts import Stack
from clsize.model import KernelType, Quirk, ceil_div, power_of_two_below, round_up
from clsize.tables.records import Figures

_THIN_BATCH = 1024  # the fewest thin products that repay a kernel built for their shape

_SHORT_PIECE, _LONG_PIECE = 16, 512
_FEW_OUTPUTS = 2**16
_STAGED_SHARE = 0.75  # of local memory that a thin product may fill, before padding
_FEW_ENTRIES, _LONG_SUM = 64, 4096  # a product beyond both that is not cut is a reduction

_BLOCK_ROW_BYTES = 1024  # by _BLOCK_DEPTH rows: half of a small second-level cache
_BLOCK_DEPTH = 256
_BLOCK_TILES = 48  # register tiles over which the copying of a block of b is spread

_THIN_ENTRIES = 256  # of a result; a larger one fills enough of a block of matmul_tiles
_GATHERED_COLUMNS = 8  # of a b that is not in rows; a CPU packs a wider one faster in panels
_THIN_SHARE = 64  # staged entries a work-item; with more, too few work-items fit in local memory

_SMALLEST_TILE = 4
_TILE_BYTES = 400  # of a work-item's registers, for its sums
_BALANCED_BLOCK = 48  # the side of a block whose loads take as long as its arithmetic
_FRAGMENTS_SIDE = 16  # two warps, and fragments of 8
_FOUR_WARPS = 128


class Split(NamedTuple):
    """How a product is shared out: the lengths of the pieces of its rows, columns and sums.

    The pieces become a batch for `plan_matmul`. Those of sums are then added.
    """

    rows: int
    columns: int
    terms: int


def plan_product(
    device: TunedDevice, problem: Problem, room: int, b_in_rows: bool = False
) -> Split | None:
    """None where a reduction of clsize.ops is best. `room` is the entries that the products of the
    pieces of the sums may take."""
    (m, n, k), small = problem.sizes, int(device.largest_size("matmul_small"))
    is_thin = k <= device.largest_size("matmul_thin") and problem.count >= _THIN_BATCH
    has_vectors = device.is_vector_cpu and is_thin and b_in_rows and 1 < n <= small
    if not k or (k > small and 1 in (m, n) and not has_vectors):
        return None
    if k <= small:  # a product that is long on one side only is cut into small ones
        return Split(m, n, k) if min(m, n) > small else Split(min(m, small), min(n, small), k)
    piece = _piece_length(device, problem)
    if piece < k and problem.kind != "b" and problem.count * m * n * (k // piece) <= room:
        return Split(m, n, piece)
    return None if m * n <= _FEW_ENTRIES and k >= _LONG_SUM else Split(m, n, k)


def _piece_length(device: TunedDevice, problem: Problem) -> int:
    """A long sum with a small result would leave most of a tile, or most cores, idle."""
    m, n, k = problem.sizes
    outputs = problem.count * m * n
    staged = int(_STAGED_SHARE * device.local_words(problem.itemsize)) // max(m + n, 1)
    thin = min(int(device.largest_size("matmul_thin")), staged)
    if (k <= thin and problem.count >= _THIN_BATCH) or outputs * k < device.ops.small_elements:
        return k
    if max(m, n) <= _SHORT_PIECE:
        longest = _SHORT_PIECE if device.is_vector_cpu else max(thin, _SHORT_PIECE)
        return next((each for each in range(longest, longest // 2, -1) if k % each == 0), longest)
    return _LONG_PIECE if k >= 8 * _LONG_PIECE and outputs <= _FEW_OUTPUTS else k


def plan_matmul(device: TunedDevice, problem: Problem) -> Blueprint:
    is_small = max(problem.sizes) <= device.largest_size("matmul_small")
    if is_small or _is_thin(device, problem):
        family = "matmul_small" if is_small else "matmul_thin"
        small = (_plan_vectors if device.is_vector_cpu else _plan_staged)(device, problem, family)
        if small:
            return small
    if device.is_vector_cpu:
        return _plan_panels(device, problem)
    return _plan_fragments(device, problem) or _plan_tiles(device, problem)


def _is_thin(device: TunedDevice, problem: Problem) -> bool:
    """Long sums with a small result, which the kernels for small products do best."""
    m, n, k = problem.sizes
    return (
        max(m, n) <= device.largest_size("matmul_small") < k <= device.largest_size("matmul_thin")
        and m * n <= _THIN_ENTRIES
        and problem.count >= _THIN_BATCH
        and not (device.is_vector_cpu and n > _GATHERED_COLUMNS and problem.layouts[1].column != 1)
    )


def _plan_vectors(device: TunedDevice, problem: Problem, family: str) -> Blueprint:
    (m, n, k), (b, c) = problem.sizes, problem.layouts[1:3]
    figures = device.figures_for(family, max(m, n, k))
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
    return Blueprint(
        "matmul_vectors", family, defines, grid(workers, group), rounds, sharing=Sharing()
    )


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
    workers = worker_count(device, jobs, problem.budget // block_bytes)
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
        sharing=Sharing(jobs_each=jobs // problem.count),
    )


def _plan_staged(device: TunedDevice, problem: Problem, family: str) -> Blueprint | None:
    m, n, k = problem.sizes
    figures = device.figures_for(family, max(m, n, k))
    least = k * (m + n) / _THIN_SHARE if family == "matmul_thin" else 1
    down, across = _team_shape(m, n, figures.tile, least)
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
    return Blueprint("matmul_staged", family, defines, launch, sharing=Sharing(team))


def _team_shape(m: int, n: int, tile: tuple[int, int], least: float) -> tuple[int, int]:
    """The members down and across an m x n result. The tile is halved until there are `least`."""
    rows, columns = min(m, tile[0]), min(n, tile[1])
    while ceil_div(m, rows) * ceil_div(n, columns) < least and rows * columns > 1:
        if rows >= columns:
            rows = ceil_div(rows, 2)
        else:
            columns = ceil_div(columns, 2)
    return ceil_div(m, rows), ceil_div(n, columns)


class _Blocks(NamedTuple):
    """A group of this size computes a square of side x tile entries each way."""

    side: int
    tile: int
    group: int


def _plan_tiles(device: TunedDevice, problem: Problem) -> Blueprint:
    """Rows of 4-byte entries that vectors cannot load are better shared by a larger group, where
    its blocks pad the product no more."""
    (m, n, _), family = problem.sizes, "matmul_large"
    figures, blocks = _tiling(device, problem, family)
    if problem.itemsize == 4 and n % 4 and min(m, n) <= device.largest_size("matmul_ragged"):
        wide_figures, wide = _tiling(device, problem, "matmul_ragged")
        block, wide_block = blocks.side * blocks.tile, wide.side * wide.tile
        if wide_block < min(m, n) and _padded(m, n, wide_block) <= _padded(m, n, block):
            family, figures, blocks = "matmul_ragged", wide_figures, wide
    return _in_slices(device, problem, "matmul_tiles", family, figures, blocks)


def _tiling(device: TunedDevice, problem: Problem, family: str) -> tuple[Figures, _Blocks]:
    m, n, _ = problem.sizes
    figures = device.figures_for(family, min(m, n))
    depth = figures.unroll
    most = max(_SMALLEST_TILE, min(figures.tile[0], isqrt(_TILE_BYTES // problem.itemsize)))
    work_items = problem.count * ceil_div(m, most) * ceil_div(n, most)
    group = planned_group(device, problem, KernelType.GEMM, work_items, figures.group)
    side = power_of_two_below(isqrt(group))
    while side > 1 and 2 * depth * (side * most + 7) > device.local_words(problem.itemsize):
        side //= 2
    tile = _cheapest_tile(m, n, side, range(_SMALLEST_TILE, most + 1))
    return figures, _Blocks(side, tile, side * side)


def _plan_fragments(device: TunedDevice, problem: Problem) -> Blueprint | None:
    """None without NVIDIA's float64 matrix units, or where their four warps do not fit."""
    (m, n, _), family = problem.sizes, "matmul_fragments"
    has_units = Quirk.INLINE_PTX in device.quirks and not 0 < device.compute_capability < 8
    is_float64 = (problem.kind, problem.itemsize) == ("f", 8)
    if not (has_units and is_float64 and min(m, n) <= device.largest_size(family)):
        return None
    figures = device.figures_for(family, min(m, n))
    tile = _cheapest_tile(m, n, _FRAGMENTS_SIDE, range(2, figures.tile[0] + 1))
    block, work_items = _FRAGMENTS_SIDE * tile, problem.count * m * n
    group = planned_group(device, problem, KernelType.GEMM, work_items, _FOUR_WARPS)
    if group < _FOUR_WARPS or 2 * (block + 4) * (figures.unroll + 4) > device.local_words(8):
        return None
    blocks = _Blocks(_FRAGMENTS_SIDE, tile, _FOUR_WARPS)
    return _in_slices(device, problem, family, family, figures, blocks)


def _padded(m: int, n: int, block: int) -> int:
    return round_up(m, block) * round_up(n, block)


def _cheapest_tile(m: int, n: int, side: int, tiles: range) -> int:
    """A small tile pads the product less, and a large one loads each operand less often."""

    def cost(tile: int) -> float:
        block = side * tile
        return _padded(m, n, block) * (1 + _BALANCED_BLOCK / block)

    return min(tiles, key=cost)


def _in_slices(
    device: TunedDevice,
    problem: Problem,
    file: str,
    family: str,
    figures: Figures,
    blocks: _Blocks,
) -> Blueprint:
    """kernels/linalg/slices.h."""
    (m, n, k), (a, b, c) = problem.sizes, problem.layouts[:3]
    side, tile, group = blocks
    block, run = side * tile, min(4, 16 // problem.itemsize)
    defines: dict[str, object] = {
        "SIDE": side,
        "TILE": tile,
        "DEPTH": figures.unroll,
        "UNROLLED": figures.unrolled,
        "A_IN_ROWS": _in_rows(a),
        "B_IN_ROWS": _in_rows(b),
        "RUN": run,
        "A_RUN": _run(device, a, m, k, run, block),
        "B_RUN": _run(device, b, k, n, run, block),
        "C_RUN": _run(device, c, m, n, run, block) if _in_rows(c) else 0,
    }
    blocks_each = ceil_div(m, block) * ceil_div(n, block)
    launch = grid(problem.count * blocks_each, group, group)
    return Blueprint(
        *(file, family, defines, launch),
        arguments=(m, n, k),
        loop_turns=k / figures.unroll + 256,
        reads_unroll=not figures.unrolled,
        sharing=Sharing(group, jobs_each=blocks_each),
    )


def _in_rows(layout: Stack) -> bool:
    return abs(layout.column) <= abs(layout.row)


def _run(device: TunedDevice, layout: Stack, rows: int, columns: int, run: int, block: int) -> int:
    """`run` if the faster axis can be moved in aligned vectors, else 1 if it is dense, else 0."""
    if _in_rows(layout):
        step, length, other = layout.column, columns, layout.row
    else:
        step, length, other = layout.row, rows, layout.column
    whole = not any(count % run for count in (length, block, other, *layout.batch))
    # A CPU's buffers may be any host memory.
    aligned = layout.offset % 4 == 0 and device.limits.device_type != "cpu"
    return 0 if step != 1 else run if whole and aligned else 1
