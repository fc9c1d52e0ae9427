"""Figures for GPUs, measured on an NVIDIA H100, beside their measurements."""

from math import inf

from clsize.model import KernelType
from clsize.tables.records import Bands, Beliefs, Figures, GpuOps, LaunchFigures, Table, Tuning

# Mostly on four million floats.
_LAUNCH = LaunchFigures(
    # A triad takes 41 us in groups of 256, 45 in 128 and 85 in 64; most kernels allow no more.
    largest_group=256,
    # On an H200, uneven tasks, sparse rows and 4 x 4 products take the same time from 64 to 256.
    budgets={KernelType.TASK_BASED: 64, KernelType.SPARSE: 128, KernelType.SMALL_MATRIX: 128},
    # 8,000,009 groups of one take 4.83 ms on 132 units.
    group=80,
    handout=0,
    # A copy reaches 2,950 GB/s.
    item=0.4,
    operation=0.01,
    lockstep=True,
    cached_items=0,
    cached_share=1,
    # 2048 x 2048 in groups of 256 x 1: 39 us if reads are strided, 75 us if writes are.
    strided_read=1.2,
    strided_write=2.3,
    # With strided writes, groups of 16 x 16, 8 x 32 and 4 x 64 take 34, 20 and 20 us.
    stride_falloff=1,
    # Row-major indexing takes 23.6 us in groups of 1 x 256 and 26.2 us in 8 x 32.
    restart=0.5,
    interleaving=0,
    open_row=0,
    compile_us=100,
    # A launch keeps the host busy for 9 us; an edge adds 2 to 4 us on the device.
    host_launch_us=9,
    device_launch_us=2.5,
    # On an H200, a copy takes 46 us with 7 to 120 groups a unit, 53 with 470 and 117 with 2.
    stride_groups_per_unit=32,
    most_strides=2**40,
)

# Replaying recorded timings, a `smooth` of 0.1 tries 3.8 plans where the layout is hidden and at
# worst ends at 77% of the best; 0.2 tries 4.3 and ends at 99%.
_BELIEFS = Beliefs(
    model_trust=0.8,
    model_doubt=0.3,
    stride=0.4,
    narrow=0.0,
    split=0.04,
    smooth=0.2,
    reach=2.0,
    rough=0.03,
    noise=0.01,
)

# GB/s on float32.
_OPS = GpuOps(
    map=Tuning(256, 16, 1),  # unroll 1, 2, 4: 3033, 3025, 2992
    reduce=Tuning(256, 16, 4),  # var of rows of 100, unroll 2, 4, 8: 2260, 2983, 2940
    scan=Tuning(256, 16, 12),  # one long row, unroll 6, 8, 12, 16: 2161, 2237, 2290, 2111
    small_elements=32768,
    groups_per_unit=64,  # sum of 3 columns, 16 and 64: 2549, 2658
    items_per_unit=2048,
    chunk_blocks=4,
    most_elements=48,
    # Sum of rows of 32, 32 and 64: 2713, 2954. Cumsum of rows of 100, 64 and 128: 2439, 2845.
    team_bytes={"reduce": 64, "scan": 128},
    reduce_team=4,  # sum of rows of 17, 4 and 16: 3015, 2380
    slots={"reduce": 32, "scan": 16},  # cumsum of the leading axis, 8, 16, 32: 2631, 2805, 2738
    rows={"reduce": 4, "scan": 8},  # sum of rows of 10, 2 and 4: 2442, 2954
    warp_blocks=8,
    band=16,
)

# Microseconds for 16M floats; those of svd, eig, expm and thin or large products are an H200's.
# The families that end in _rows need NVIDIA's shuffles, and matmul_fragments its matrix units.
_LINALG: dict[str, Bands] = {
    "cholesky_rows": (
        (9, Figures(group=64, team=2, unrolled=True)),  # 9: 58; team 4 62
        (12, Figures(group=64, team=4, unrolled=True)),  # 12: 57; team 2 63, team 8 60
        (16, Figures(group=32, team=8, unrolled=True)),  # 15: 59; team 4 63, team 16 62
        (32, Figures(group=64, team=16, unrolled=True)),  # 32: 61; team 32 68, no shuffles 115
    ),
    "solve_rows": (
        (16, Figures(group=64, team=4, unrolled=True)),  # 13: 50; team 8 54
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
        (inf, Figures(group=64, team=64, unroll=8, tile=(4, 4))),  # 99: 202
    ),
    # The tile is the columns fetched together, and those of a panel. 200: 222; a panel of 8 417.
    "cholesky_panels": ((inf, Figures(group=256, tile=(8, 16))),),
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
    "svd": (
        (6, Figures(group=64, unrolled=True)),
        (14, Figures(group=32, team=4, unroll=4, tile=(4, 1))),  # 12: 1261; team 2 1528
        (24, Figures(group=32, team=8, unroll=4, tile=(4, 1))),  # 16: 1664; team 4 1766
        (32, Figures(group=32, team=16, unroll=4, tile=(4, 1))),  # 32: 3436; team 32 4196
        (64, Figures(group=128, team=128, unroll=4, tile=(4, 1))),
        (inf, Figures(group=256, team=256, unroll=4, tile=(4, 1))),
    ),
    "eig": (
        (4, Figures(group=64, unrolled=True)),
        (8, Figures(group=32)),  # 5: 1033; team 4 2564
        (16, Figures(group=32, team=4)),  # 16: 3111; team 8 3637
        (32, Figures(group=32, team=32)),
        (64, Figures(group=64, team=64)),
        (inf, Figures(group=128, team=128)),
    ),
    "expm": (
        (5, Figures(group=64, unrolled=True)),
        (8, Figures(group=32, team=4, unroll=8, tile=(4, 4))),
        (10, Figures(group=32, team=4, unroll=2, tile=(6, 6))),  # 9: 287; team 8 345
        (16, Figures(group=32, team=8, unroll=2, tile=(8, 4))),  # 16: 294; team 16 345
        (32, Figures(group=64, team=64, unroll=4, tile=(4, 4))),
        (inf, Figures(group=256, team=256, unroll=4, tile=(4, 4))),
    ),
    "matmul_small": (
        (13, Figures(group=128, tile=(4, 4), unrolled=True)),  # 11: 78; 2 x 4 84
        (24, Figures(group=128, tile=(2, 4), unrolled=True)),  # 15: 80; 4 x 4 87
    ),
    # The size is the length of the sums. 4 x 32 by 32 x 4: 40; as a large product 326.
    "matmul_thin": ((128, Figures(group=128, tile=(2, 4), unrolled=True)),),
    # The next three families choose their tile by the order, up to the one given.
    "matmul_large": (
        (32, Figures(group=64, tile=(4, 4), unroll=16, unrolled=True)),  # 32: 75; 8 x 8 103
        (inf, Figures(group=64, tile=(9, 9), unroll=16, unrolled=True)),  # 72: 92; up to 8 x 8 117
    ),
    "matmul_ragged": (
        (inf, Figures(group=256, tile=(8, 8), unroll=16, unrolled=True)),  # 241: 235; group 64 304
    ),
    "matmul_fragments": ((inf, Figures(tile=(5, 5), unroll=16, unrolled=True)),),
    "transpose": ((inf, Figures(group=128, tile=(32, 32))),),  # 128: 57; group 256 62
    "tridiagonal": ((inf, Figures(group=64, unroll=8)),),
    "sparse": (
        (8, Figures(group=128, unroll=4)),
        (64, Figures(group=128, team=4, unroll=4)),
        (inf, Figures(group=128, team=32, unroll=4)),
    ),
}

TABLE = Table(_LAUNCH, _BELIEFS, _OPS, _LINALG)
