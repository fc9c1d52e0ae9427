"""Every tuned number of clsize.linalg, and the one function that looks them up."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import inf

from clsize.linalg.blueprints import Hardware
from clsize.model import power_of_two_over
from clsize.tuning.knobs import order_class, stored_knobs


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

# A band reaches up to its size. Beside it is the time of the choice, and of others that were tried.

# Milliseconds for 4M floats, on two Zen 3 cores under PoCL 3.1.
_CPU_ELIMINATION: _Bands = (
    (4, Figures(unrolled=True)),  # inv 7 would take 7.2 against 8.7, but 3 s to build
    (32, Figures(unroll=4, tile=(4, 2))),  # solve 16: 4.6; two registers wide 5.0
    (inf, Figures(unroll=8, tile=(4, 2))),  # inv 64: 22; a 4 x 3 tile 28
)
_CPU: dict[str, _Bands] = {
    "cholesky": _CPU_ELIMINATION,
    "elimination": _CPU_ELIMINATION,
    "reflection": (
        (4, Figures(unrolled=True)),  # qr 4: 3.4; in loops 4.8
        (inf, Figures(unroll=4, tile=(4, 4))),  # eigh 32: 24; two registers wide 31
    ),
    "matmul_small": ((16, Figures()),),
    "matmul_large": ((inf, Figures(tile=(6, 2), unroll=4)),),  # 128: 8.2; 4 x 2 14; 4 x 3 16
    "transpose": ((inf, Figures(tile=(16, 16))),),
    "tridiagonal": ((inf, Figures()),),
    "sparse": ((inf, Figures(registers=2, unroll=4)),),
}

# Microseconds for 16M floats, on an H100. The families that end in _rows need NVIDIA's shuffles.
_GPU: dict[str, _Bands] = {
    "cholesky_rows": (
        (9, Figures(group=64, team=2, unrolled=True)),  # 9: 58; team 4 62
        (12, Figures(group=64, team=4, unrolled=True)),  # 12: 57; team 2 63, team 8 60
        (16, Figures(group=32, team=8, unrolled=True)),  # 15: 59; team 4 63, team 16 62
        (32, Figures(group=64, team=16, unrolled=True)),  # 32: 61; team 32 68, no shuffles 115
    ),
    "solve_rows": (
        (16, Figures(group=128, team=4, unrolled=True)),  # 13: 50; team 8 54
        (32, Figures(group=128, team=32, unrolled=True)),  # 32: 74; team 16 94, no shuffles 232
    ),
    "lu_rows": (
        (12, Figures(group=64, team=4, unrolled=True)),  # inv 11: 69; teams 2 and 8 78
        (16, Figures(group=32, team=8, unrolled=True)),  # inv 16: 67; group 128 74
        (32, Figures(group=128, team=32, unrolled=True)),  # lu_factor 32: 82; team 16 107
    ),
    "cholesky": (
        (8, Figures(group=64, unrolled=True)),  # 8: 53
        (16, Figures(group=32, team=4, unroll=4, tile=(4, 2))),
        (64, Figures(group=32, team=32, unroll=8, tile=(4, 4))),  # 64: 127; team 64 137
        (inf, Figures(group=64, team=64, unroll=8, tile=(4, 4))),  # 128: 241; team 128 311
    ),
    "elimination": (
        (4, Figures(group=128, unrolled=True)),  # solve 2: 57; group 32 84
        (8, Figures(group=64, unrolled=True)),  # inv 8: 58; group 128 82
        (16, Figures(group=32, team=4, unroll=4, tile=(4, 2))),  # cho_solve 16: 51; team 8 56
        (32, Figures(group=32, team=32, unroll=8, tile=(4, 4))),
        (64, Figures(group=64, team=64, unroll=8, tile=(4, 4))),  # lu_factor 64: 262; 128 406
        (inf, Figures(group=256, team=256, unroll=8, tile=(4, 4))),  # inv 128: 2000; 128 2351
    ),
    # Two columns at once would save a tenth, but double the time to build.
    "reflection": (
        (9, Figures(group=64, unrolled=True)),  # eigh 8: 163; team 2 549
        (16, Figures(group=32, team=4, unroll=4, tile=(4, 1))),  # eigh 12: 732
        (32, Figures(group=32, team=8, unroll=4, tile=(4, 1))),  # eigh 32: 1897; team 32 2683
        (64, Figures(group=128, team=128, unroll=4, tile=(4, 1))),  # eigh 64: 4115; team 64 4802
        (inf, Figures(group=256, team=256, unroll=4, tile=(4, 1))),  # qr 128: 3527; team 128 9026
    ),
    "matmul_small": (
        (13, Figures(group=128, tile=(4, 4), unrolled=True)),  # 11: 78; 2 x 4 84
        (24, Figures(group=128, tile=(2, 4), unrolled=True)),  # 15: 80; 4 x 4 87
    ),
    "matmul_large": (
        (32, Figures(group=64, tile=(4, 4), unroll=16, unrolled=True)),  # 32: 75; 8 x 8 103
        (inf, Figures(group=64, tile=(8, 8), unroll=16, unrolled=True)),  # 128: 133; group 256 163
    ),
    "transpose": ((inf, Figures(group=128, tile=(32, 32))),),  # 128: 57; group 256 62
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
    """The table's figures, changed by what `clsize tune` found for this band and size."""
    largest, figures = next(band for band in _bands(hardware, family) if size <= band[0])
    if not hardware.tunings or power_of_two_over(size) > largest:
        return figures
    knobs = stored_knobs(hardware.tunings, f"linalg.{family}", order_class(size))
    return replace(
        figures,
        group=knobs.get("group_size", figures.group),
        registers=knobs.get("vector_registers", figures.registers),
        unroll=figures.unroll if figures.unrolled else knobs.get("unroll", figures.unroll),
    )
