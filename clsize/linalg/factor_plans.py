"""Plans for the factorisations: in a GPU team's registers where they fit, else in a workspace.

A problem's sizes are (m, n, k): the matrix is m x n, and k counts the right-hand sides or, for
qr, the columns of Q. Any further sizes reach the kernel as arguments.
"""

from __future__ import annotations

from math import isqrt
from typing import NamedTuple

from clsize.linalg import tuned
from clsize.linalg.blueprints import (
    WORKSPACE_BUDGET,
    Blueprint,
    Hardware,
    Problem,
    grid,
    planned_group,
    staged_words,
    whole_teams,
    worker_count,
)
from clsize.linalg.tuned import Figures
from clsize.model import KernelType, ceil_div, power_of_two_over

_WARP = 32
_REGISTER_BYTES = 4 * 144  # of a work-item's 255 registers, what a matrix may take
_LONGEST_SUBSTITUTION = 16**3  # n * n * k; unrolling more takes seconds to build
_LARGEST_PACK = 16 << 20  # bytes; larger matrices get fewer lanes
_LARGEST_SMALL = 16

_FILES = {
    "cholesky": "cholesky",
    **dict.fromkeys(("lu_factor", "solve", "inv", "det", "slogdet"), "lu"),
    **dict.fromkeys(("solve_triangular", "cho_solve", "lu_solve"), "triangular"),
    **dict.fromkeys(("qr", "qr_r", "qr_raw", "lstsq"), "qr"),
    **dict.fromkeys(("eigh", "eigvalsh", "svdvals"), "eigh"),
}
_FAMILIES = {"cholesky": "cholesky", "qr": "reflection", "eigh": "reflection"}


class _Workspace(NamedTuple):
    height: int
    width: int
    spare: int


def plan_factorisation(hardware: Hardware, problem: Problem) -> Blueprint:
    size, figures = _pack_figures(hardware, problem)
    in_rows = None if figures.unrolled else _plan_rows(hardware, problem)
    return in_rows or _plan_pack(hardware, problem, figures, _kernel_type(size))


def _pack_figures(hardware: Hardware, problem: Problem) -> tuple[int, Figures]:
    """The order of a square matrix that is as much work, and the figures for that."""
    m, n, _ = problem.sizes[:3]
    height, width, spare = _workspace(problem)
    size = isqrt(m * (width if problem.operation == "qr" else n) - 1) + 1
    if problem.operation in ("svdvals", "lstsq"):
        size = max(size, min(2 * n, _LARGEST_SMALL))  # their tridiagonal has twice the order
    family = _FAMILIES.get(_FILES[problem.operation], "elimination")
    spills = not hardware.is_cpu and (height * width + spare) * problem.itemsize > _REGISTER_BYTES
    while (figures := tuned.figures_for(hardware, family, size)).unrolled and spills:
        size += 1
    return size, figures


def _kernel_type(order: int) -> KernelType:
    return KernelType.SMALL_MATRIX if order <= _LARGEST_SMALL else KernelType.COMPUTE_BOUND


def _plan_rows(hardware: Hardware, problem: Problem) -> Blueprint | None:
    """kernels/linalg/rows.h, or None where it does not apply."""
    operation, (_, n, k, *_), itemsize = problem.operation, problem.sizes, problem.itemsize
    file = f"{_FILES[operation]}_rows"
    family = "solve_rows" if operation == "solve" else file
    if not hardware.is_nvidia or n > tuned.largest_size(hardware, family):
        return None
    figures = tuned.figures_for(hardware, family, n)
    right = k if operation == "solve" else 0
    team = figures.team
    while team <= _WARP and ceil_div(n, team) * (n + right) * itemsize > _REGISTER_BYTES // 2:
        team *= 2
    if team > _WARP or n * n * right > _LONGEST_SUBSTITUTION:
        return None
    words = staged_words(n, n, team) + (staged_words(n, right, team) if right else 0)
    fits = hardware.local_words(itemsize) // words * team
    kernel_type = _kernel_type(n)
    group = planned_group(hardware, problem, kernel_type, problem.count * team, figures.group, fits)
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
    return Blueprint(file, defines, kernel_type, grid(problem.count, group, team))


def _workspace(problem: Problem) -> _Workspace:
    m, n, k = problem.sizes[:3]
    if problem.operation in ("eigh", "eigvalsh"):
        return _Workspace(n + 1, n + 1, 3 * n)
    if problem.operation in ("svdvals", "lstsq"):
        return _Workspace(m, n + k, 4 * n)
    if _FILES[problem.operation] == "qr":
        return _Workspace(m, max(n, k), min(m, n))
    return _Workspace(n, n + k, n if _FILES[problem.operation] == "lu" else 0)


def _plan_pack(
    hardware: Hardware, problem: Problem, figures: Figures, kernel_type: KernelType
) -> Blueprint:
    """kernels/linalg/pack.h."""
    (m, n, k), itemsize, file = problem.sizes[:3], problem.itemsize, _FILES[problem.operation]
    height, width, spare = _workspace(problem)
    pitch = width if figures.unrolled else width | 1
    crowded = height * pitch + 4 * figures.team > hardware.local_words(itemsize)
    tapered = file == "cholesky" and crowded and not hardware.is_cpu
    words = height * pitch + spare - tapered * (n - 1) * (n - 2) // 2
    lanes = hardware.lanes(itemsize, figures.registers)
    while lanes > 1 and words * lanes * itemsize > _LARGEST_PACK:
        lanes //= 2
    packs = ceil_div(problem.count, lanes)
    words = (ceil_div(words, figures.team) | 1) * figures.team  # teams start on different banks
    stage = 0 if hardware.is_cpu or not figures.unrolled else (max(m, n) * width | 1)

    home, fits = _home(hardware, figures, words, stage, lanes * itemsize)
    bytes_each = words * lanes * itemsize if home == "GLOBAL" else 0
    workers = worker_count(hardware, packs, bytes_each)
    group, team = whole_teams(
        planned_group(hardware, problem, kernel_type, workers * figures.team, figures.group, fits),
        figures.team,
    )
    rounds = ceil_div(packs, workers)
    launch = grid(ceil_div(packs, rounds), group, team)
    defines: dict[str, object] = {
        "M": m,
        "N": n,
        "K": k,
        "LANES": lanes,
        "TEAM": team,
        "HOME": home,
        "HEIGHT": height,
        "PITCH": pitch,
        "WORDS": words,
        "TAPERED": tapered,
        "STAGE": group * stage,
        "UNROLLED": figures.unrolled,
        **_blocking(figures, n, width - (file == "eigh"), team),
    }
    workspace_bytes = launch.global_size[0] // team * bytes_each
    return Blueprint(file, defines, kernel_type, launch, rounds, workspace_bytes, problem.sizes[3:])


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


def _home(
    hardware: Hardware, figures: Figures, words: int, stage: int, lane_bytes: int
) -> tuple[str, int]:
    """Where the workspace lives, and how many work-items of a group that leaves room for."""
    local_words = hardware.local_words(lane_bytes)
    if figures.unrolled:
        return "PRIVATE", local_words // (stage or words)
    teams = local_words // (words + 2 * figures.team)
    if teams and not hardware.is_cpu:
        return "LOCAL", teams * figures.team
    teams = max(1, WORKSPACE_BUDGET // (2 * words * lane_bytes))
    return "GLOBAL", min(teams * figures.team, hardware.local_words(8) // 2)
