"""Every tuned number of clsize.linalg, and the one function that looks them up."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from clsize.linalg.blueprints import Hardware


@dataclass(frozen=True)
class Figures:
    """How one family of kernels treats one band of sizes. A family reads those it has a use for."""

    group: int = 1
    """The group size that the planner is asked for."""
    team: int = 1
    """Work-items that share a matrix."""
    registers: int = 1
    """The vector width, in native registers."""
    unroll: int = 1
    """Steps of the inner dimension that are taken together."""
    tile: tuple[int, int] = (1, 1)
    """The rows and columns that a work-item updates at once."""
    unrolled: bool = False
    """Whether loops are unrolled in full, which keeps a small matrix in registers."""


_Bands = tuple[tuple[float, Figures], ...]

_CPU: dict[str, _Bands] = {
    "elimination": (
        (7, Figures(unrolled=True)),
        (32, Figures(unroll=4, tile=(4, 2))),
        (inf, Figures(unroll=8, tile=(4, 2))),
    ),
    "reflection": (
        (5, Figures(unrolled=True)),
        (inf, Figures(unroll=4, tile=(4, 4))),
    ),
    "matmul_small": ((16, Figures()),),
    "matmul_large": ((inf, Figures(tile=(6, 2), unroll=4)),),
    "transpose": ((inf, Figures(tile=(16, 16))),),
    "tridiagonal": ((inf, Figures(unroll=1)),),
    "sparse": ((inf, Figures(unroll=4)),),
}

_GPU: dict[str, _Bands] = {
    "cholesky_rows": (
        (10, Figures(group=64, team=2, unrolled=True)),
        (12, Figures(group=64, team=4, unrolled=True)),
        (16, Figures(group=32, team=8, unrolled=True)),
        (32, Figures(group=64, team=16, unrolled=True)),
    ),
    "lu_rows": (
        (12, Figures(group=64, team=4, unrolled=True)),
        (16, Figures(group=32, team=8, unrolled=True)),
        (24, Figures(group=64, team=16, unrolled=True)),
        (32, Figures(group=64, team=32, unrolled=True)),
    ),
    "inv_rows": (
        (12, Figures(group=64, team=4, unrolled=True)),
        (16, Figures(group=32, team=8, unrolled=True)),
        (24, Figures(group=64, team=16, unrolled=True)),
        (32, Figures(group=64, team=32, unrolled=True)),
    ),
    "elimination": (
        (8, Figures(group=64, unrolled=True)),
        (16, Figures(group=64, team=8, unroll=4, tile=(4, 2))),
        (32, Figures(group=32, team=32, unroll=8, tile=(4, 4))),
        (64, Figures(group=64, team=64, unroll=8, tile=(4, 4))),
        (inf, Figures(group=256, team=256, unroll=8, tile=(4, 4))),
    ),
    "reflection": (
        (6, Figures(group=64, unrolled=True)),
        (16, Figures(group=32, team=4, unroll=4, tile=(4, 2))),
        (32, Figures(group=32, team=8, unroll=4, tile=(4, 2))),
        (64, Figures(group=128, team=128, unroll=4, tile=(4, 1))),
        (inf, Figures(group=256, team=256, unroll=4, tile=(4, 1))),
    ),
    "matmul_small": (
        (14, Figures(group=128, tile=(4, 4), unrolled=True)),
        (24, Figures(group=128, tile=(2, 4), unrolled=True)),
    ),
    "matmul_large": (
        (32, Figures(group=64, tile=(4, 4), unroll=16, unrolled=True)),
        (inf, Figures(group=64, tile=(8, 8), unroll=16, unrolled=True)),
    ),
    "transpose": ((inf, Figures(group=128, tile=(32, 32))),),
    "tridiagonal": ((inf, Figures(group=64, unroll=8)),),
    "sparse": (
        (8, Figures(group=128, unroll=4)),
        (64, Figures(group=128, team=4, unroll=4)),
        (inf, Figures(group=128, team=32, unroll=4)),
    ),
}


def _bands(hardware: Hardware, family: str) -> _Bands:
    return (_CPU if hardware.is_cpu else _GPU).get(family, ())


def largest_size(hardware: Hardware, family: str) -> float:
    """The size up to which a family is the one to use; 0 if it does not suit the device."""
    return max((largest for largest, _ in _bands(hardware, family)), default=0)


def figures_for(hardware: Hardware, family: str, size: int) -> Figures:
    return next(figures for largest, figures in _bands(hardware, family) if size <= largest)
