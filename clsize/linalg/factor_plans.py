"""Plans for the factorisations: in a GPU team's registers where they fit, else in a workspace.

A problem's sizes are (m, n, k): the matrix is m x n, and k counts the right-hand sides or, for
qr, the columns of Q. Any further sizes reach the kernel as arguments.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt

from clsize.compute.tuned import TunedDevice
from clsize.linalg.blueprints import (
    Blueprint,
    Problem,
    Routine,
    Sharing,
    grid,
    planned_group,
    planned_teams,
    staged_words,
    worker_count,
)
from clsize.model import KernelType, Quirk, Shape, ceil_div, power_of_two_over
from clsize.tables.records import Figures

_WARP = 32
_REGISTER_BYTES = 4 * 144  # of a work-item's 255 registers, what a matrix may take
_ROW_BYTES = 4 * 80  # the same for its rows in a team, where shuffles need registers too
_LONGEST_SUBSTITUTION = 16**3  # n * n * k; unrolling more takes seconds to build
_LARGEST_PACK = 16 << 20  # bytes; larger matrices get fewer lanes
_LARGEST_SMALL = 16


def plan_factorisation(device: TunedDevice, problem: Problem) -> Blueprint:
    routine, sizes = problem.routine, problem.sizes[:3]
    height, width, spare = routine.workspace(*sizes)
    size = routine.order(*sizes)
    too_large = (height * width + spare) * problem.itemsize > _REGISTER_BYTES
    # A kernel that redoes a few matrices should above all be quick to build.
    needs_loops = problem.redoes or (too_large and not device.is_vector_cpu)
    while (figures := device.figures_for(routine.family, size)).unrolled and needs_loops:
        size += 1
    in_rows = None if figures.unrolled or problem.redoes else _plan_rows(device, problem)
    return in_rows or _plan_pack(device, problem, figures, _kernel_type(size))


def square_order(m: int, n: int, k: int = 0) -> int:
    """The order of a square matrix with at least the entries of an m x n one."""
    return isqrt(max(m * n - 1, 0)) + 1


def spare_matrix(rows: int, columns: int) -> int:
    """The words of a matrix_at in kernels/linalg/pack.h."""
    return rows * (columns | 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Factorisation(Routine):
    """A routine whose kernel is written on kernels/linalg/pack.h. Functions take (m, n, k)."""

    plan: Callable[[TunedDevice, Problem], Blueprint] = plan_factorisation
    file: str
    family: str
    workspace: Callable[[int, int, int], tuple[int, int, int]]
    """Its rows, columns and spare words."""
    order: Callable[[int, int, int], int] = square_order
    """The size that picks the family's band."""
    rows_family: str = ""
    """The family of a faster kernel in `file`_rows.cl, where the device has shuffles."""
    rows_take_right_sides: bool = False
    is_blocked: bool = True
    """It works in panels of `unroll` rows."""
    is_staged: bool = True
    """A matrix per work-item is copied through local memory, which needs the group in step."""
    idle_columns: int = 0
    """Of the workspace, which no update touches."""
    turns_per_product: float = 0.1
    sweeps: int = 0
    """This and the last estimate the loop turns, for each multiplication and for each entry."""

    def work(self, sizes: Shape) -> float:
        m, n, k = sizes[:3]
        return m * n * max(min(m, n), k) * (1 + 2 * self.sweeps)


def _kernel_type(order: int) -> KernelType:
    return KernelType.SMALL_MATRIX if order <= _LARGEST_SMALL else KernelType.COMPUTE_BOUND


def _plan_rows(device: TunedDevice, problem: Problem) -> Blueprint | None:
    """kernels/linalg/rows.h, or None where it does not apply."""
    routine, (_, n, k, *_), itemsize = problem.routine, problem.sizes, problem.itemsize
    family = routine.rows_family
    if Quirk.INLINE_PTX not in device.quirks or n > device.largest_size(family):
        return None
    figures = device.figures_for(family, n)
    right = k if routine.rows_take_right_sides else 0
    team = figures.team
    while team <= _WARP and ceil_div(n, team) * (n + right) * itemsize > _ROW_BYTES:
        team *= 2
    if team > _WARP or n * n * right > _LONGEST_SUBSTITUTION:
        return None
    words = staged_words(n, n, team) + (staged_words(n, right, team) if right else 0)
    fits = device.local_words(itemsize) // words * team
    kernel_type = _kernel_type(n)
    group = planned_group(device, problem, kernel_type, problem.count * team, figures.group, fits)
    group -= group % _WARP
    if not 0 < group <= fits:
        return None
    defines: dict[str, object] = {
        "N": n,
        "K": right,
        "TEAM": team,
        "STAGE": group // team * words,
        "UNROLLED": figures.unrolled,
    }
    launch = grid(problem.count, group, team)
    return Blueprint(f"{routine.file}_rows", family, defines, launch, sharing=Sharing(team))


def _plan_pack(
    device: TunedDevice, problem: Problem, figures: Figures, kernel_type: KernelType
) -> Blueprint:
    """kernels/linalg/pack.h."""
    (m, n, k), itemsize, routine = problem.sizes[:3], problem.itemsize, problem.routine
    height, width, spare = routine.workspace(m, n, k)
    pitch = width if figures.unrolled else width | 1
    words = height * pitch + spare
    lanes = problem.lanes(device, figures)
    while lanes > 1 and words * lanes * itemsize > min(_LARGEST_PACK, problem.budget):
        lanes //= 2
    packs = ceil_div(problem.count, lanes)
    words = (ceil_div(words, figures.team) | 1) * figures.team  # teams start on different banks
    is_staged = routine.is_staged and figures.unrolled and not device.is_vector_cpu
    stage = max(m, n) * width | 1 if is_staged else 0

    space, fits = _address_space(device, figures, words, stage, lanes * itemsize, problem.budget)
    bytes_each = words * lanes * itemsize if space == "GLOBAL" else 0
    workers = worker_count(device, packs, problem.budget // bytes_each if bytes_each else None)
    group, team = planned_teams(device, problem, kernel_type, workers, figures, fits)
    rounds = ceil_div(packs, workers)
    launch = grid(ceil_div(packs, rounds), group, team)
    defines: dict[str, object] = {
        "M": m,
        "N": n,
        "K": k,
        "LANES": lanes,
        "TEAM": team,
        "WORKSPACE_IN": space,
        "HEIGHT": height,
        "PITCH": pitch,
        "WORDS": words,
        "STAGE": group * stage,
        "UNROLLED": figures.unrolled,
        **_blocking(figures, n, width - routine.idle_columns, team),
    }
    workspace_bytes = launch.global_size[0] // team * bytes_each
    order = min(m, n)
    shared_turns = words * (routine.turns_per_product * order + 4) / team
    return Blueprint(
        *(routine.file, routine.family, defines, launch, rounds, workspace_bytes),
        arguments=problem.sizes[3:],
        loop_turns=rounds
        * (1 + problem.redoes)
        * (shared_turns + order * (routine.sweeps * order + 100)),
        reads_unroll=routine.is_blocked and not figures.unrolled,
        sharing=Sharing(team, lanes),
    )


def _blocking(figures: Figures, n: int, columns: int, team: int) -> dict[str, int]:
    """The macros of kernels/linalg/blocks.h and householder.h."""
    rows, strip = figures.tile
    return {
        "PANEL": max(1, n if figures.unrolled else min(n, figures.unroll)),
        "TILE_ROWS": rows,
        "TILE_COLUMNS": strip,
        "STRIP": strip,
        "ACROSS": min(team, power_of_two_over(ceil_div(columns, strip))),
    }


def _address_space(
    device: TunedDevice, figures: Figures, words: int, stage: int, lane_bytes: int, budget: int
) -> tuple[str, int]:
    """Where the workspace lives, and how many work-items of a group that leaves room for."""
    local_words = device.local_words(lane_bytes)
    if figures.unrolled:
        return "PRIVATE", local_words // (stage or words)
    teams = local_words // (words + 2 * figures.team)
    if teams and not device.is_vector_cpu:
        return "LOCAL", teams * figures.team
    teams = max(1, budget // (2 * words * lane_bytes))
    return "GLOBAL", min(teams * figures.team, device.local_words(8) // 2)
