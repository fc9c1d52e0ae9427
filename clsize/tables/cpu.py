"""Figures for CPUs, measured under PoCL 3.1 on two Zen 3 cores, beside their measurements."""

from math import inf

from clsize.model import KernelType
from clsize.tables.records import Bands, Beliefs, CpuOps, Figures, LaunchFigures, Table, Tuning

# Mostly on four million floats.
_LAUNCH = LaunchFigures(
    # PoCL's limit. Whole rows do best: 1.2 ms in groups of 1 x 2048, 2.4 ms in 1 x 256.
    largest_group=4096,
    # Uneven tasks and sparse rows take the same time from 32 to 4096, so small groups are free
    # and help the balance. 4 x 4 products take 13.6 ms in groups of 64 and 23.8 in 4096.
    budgets={KernelType.TASK_BASED: 32, KernelType.SPARSE: 256, KernelType.SMALL_MATRIX: 64},
    # 8,000,009 groups of one take 46 ms on two cores.
    group=12,
    # 4,096 light items take about 9 us in two groups, and 1 to 3 us more in eight.
    handout=200,
    # A triad takes 0.8 ns an item on one core, and 32 multiply-adds take 1.6.
    item=0.4,
    operation=0.04,
    lockstep=False,
    # A sum of two 101 x 103 arrays takes 11 us along their rows and 22 us across them.
    cached_items=16_000,
    cached_share=0.15,
    # A transpose of 2003 x 1999 takes 7 to 8 ms by rows or by columns, and 3.5 ms in 4 x 256.
    strided_read=3,
    # Writing part of a line is worse: with rows of 2048, runs of 4 take 10 ms and runs of 8, 2.2.
    strided_write=8,
    stride_falloff=2,
    # The cost of 1 x 256 against 1 x 2048, above.
    restart=60,
    # A transpose of 2048 x 2048 takes 3.8 ms in 4 x 256, 7.5 in 16 x 256 and 5.4 in 4 x 1024.
    interleaving=0.3,
    open_row=0.0004,
    compile_us=200,
    # A second part adds 10 to 15 us to a small launch.
    host_launch_us=3,
    device_launch_us=10,
    stride_groups_per_unit=8,
    # A work-item runs its whole loop before its neighbour starts, so long loops miss the cache:
    # a copy takes 8.2, 5.7, 7.5 and 73 ms with 1, 2, 4 and 8 strides.
    most_strides=2,
)

# Replaying recorded timings, a `smooth` of 0.25 takes a quarter longer than 0.15 to end 0.7%
# nearer the best.
_BELIEFS = Beliefs(
    model_trust=0.6,
    model_doubt=0.3,
    stride=0.4,
    narrow=0.32,
    split=0.04,
    smooth=0.15,
    reach=1.4,
    rough=0.06,
    noise=0.05,
)

# GB/s on float32.
_OPS = CpuOps(
    map=Tuning(1, 0, 2),
    reduce=Tuning(1, 0, 4),  # leading axis, unroll 1, 2, 4, 8: 18, 25, 30, 29
    scan=Tuning(1, 0, 1),  # unroll 2 and 4 change nothing
    small_elements=2048,
    cache_bytes=2**25,
    streams=4,  # 1, 2, 4, 8, 16: 27, 29, 37, 32, 23
    items_per_core=4,
    item_bytes=2**17,
    chunk_bytes=2**16,
    tile_bytes=2**15,  # 2**13, 2**15, 2**17: 22, 30, 28
    short_length=8,
    block_vectors=128,  # var of rows of 100, 0 and 128: 18, 22
    transpose_tile=64,
    scan_chunk_bytes=2**20,  # 2**22 changes nothing
    scan_tile_bytes=2**12,  # 1024 columns, 2**10 and 2**12: 15, 23
    scan_rows=4,  # 16 columns, 1 and 4: 14, 20
    scan_row_bytes=256,  # rows a page apart evict each other: 15 falls to 5
)

# Milliseconds for 4M floats.
_ELIMINATION: Bands = (
    (4, Figures(unrolled=True)),  # inv 7 would take 7.2 against 8.7, but 3 s to build
    (32, Figures(unroll=4, tile=(4, 2))),  # solve 16: 4.6; two registers wide 5.0
    (inf, Figures(unroll=8, tile=(4, 2))),  # inv 64: 22; a 4 x 3 tile 28
)
_REFLECTION: Bands = (
    (4, Figures(unrolled=True)),  # qr 4: 3.4; in loops 4.8
    (inf, Figures(unroll=4, tile=(4, 4))),  # eigh 32: 24; two registers wide 31
)
_LINALG: dict[str, Bands] = {
    "cholesky": _ELIMINATION,
    "elimination": _ELIMINATION,
    "reflection": _REFLECTION,
    "svd": (
        (3, Figures(unrolled=True)),  # 4 would take 2.7 s to build, and run no faster
        (inf, Figures(unroll=4, tile=(4, 4))),
    ),
    "eig": ((2, Figures(unrolled=True)), (inf, Figures(tile=(4, 2)))),
    "expm": ((3, Figures(unrolled=True)), (inf, Figures(unroll=1, tile=(4, 3)))),
    "matmul_small": ((16, Figures()),),
    "matmul_thin": ((128, Figures()),),  # 8 x 32 by 32 x 8: 1.4; as a large product 8.4
    "matmul_large": ((inf, Figures(tile=(6, 2), unroll=4)),),  # 128: 8.2; 4 x 2 14; 4 x 3 16
    "transpose": ((inf, Figures(tile=(16, 16))),),
    "tridiagonal": ((inf, Figures()),),
    "sparse": ((inf, Figures(registers=2, unroll=4)),),
}

TABLE = Table(_LAUNCH, _BELIEFS, _OPS, _LINALG)
