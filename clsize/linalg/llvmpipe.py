"""Mesa's software device ends a work-item's loops, silently, after 65,535 turns in all."""

from __future__ import annotations

from typing import Any

from clsize.linalg.blueprints import Blueprint, Problem
from clsize.model import DeviceError, ceil_div

_MOST_TURNS = 65_535
_TURNS_A_PRODUCT = {"qr": 2.0, "eigh": 3.0}
_TURNS_A_TILED_PRODUCT = 0.1


def check_loops(problem: Problem, blueprint: Blueprint) -> None:
    """Refuse a launch that could be cut short."""
    if _turns(problem, blueprint) > _MOST_TURNS:
        raise DeviceError(
            f"this {problem.operation} is too large for llvmpipe, which cuts loops short after "
            f"{_MOST_TURNS:,} turns; use PoCL on this CPU"
        )


def _turns(problem: Problem, blueprint: Blueprint) -> float:
    """A bound, with room to spare, on the loop turns of one work-item."""
    macros: dict[str, Any] = blueprint.defines
    if blueprint.file == "tridiagonal":
        rounds = ceil_div(problem.count, blueprint.launch.global_size[0])
        return float(rounds * (2 * problem.sizes[0] / macros["STEP"] + 4))
    if blueprint.file == "sparse":
        return float(min(problem.sizes[1:3]) / macros["TEAM"] + 256)
    if blueprint.file == "matmul_tiles":
        return float(problem.sizes[2] / macros["DEPTH"] + 256)
    if "HOME" not in macros:
        return 0
    order = min(macros["M"], macros["N"])
    weight = _TURNS_A_PRODUCT.get(blueprint.file, _TURNS_A_TILED_PRODUCT)
    shared = macros["WORDS"] * (weight * order + 4) / macros["TEAM"]
    sweeps = {"eigh": 6, "eigvalsh": 6, "svdvals": 16, "lstsq": 16}.get(problem.operation, 0)
    return float(blueprint.rounds * (shared + order * (sweeps * order + 100)))
