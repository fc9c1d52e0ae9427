"""What a plan may assume about a device, and the tuned numbers that plans are made from.

Figures beside a number are GB/s on float32, from two cores of a Zen 3 or from an H100.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, NamedTuple

from clsize.model import Limits

Family = Literal["map", "reduce", "scan"]
Variant = Literal["cpu", "gpu"]


class Tuning(NamedTuple):
    """The three choices that a tuner may make for one family. Any positive values are right."""

    group_size: int
    vector_bytes: int
    """The width of one load. Plans narrow it to what the types and the alignment allow."""
    unroll: int
    """The vectors that a work-item loads before it uses any; at most 16 count."""


@dataclass(frozen=True, kw_only=True)
class Profile:
    """A device as the plans see it."""

    limits: Limits
    variant: Variant
    map: Tuning
    reduce: Tuning
    scan: Tuning
    cache_bytes: int = 2**25
    """Larger arrays come from memory, so CPUs read them in streams and write past the cache."""
    shuffles: bool = False
    """Kernels may use NVIDIA's warp shuffles."""
    chains: bool = False
    """Groups that have started keep running, so a scan may wait for an earlier group."""
    narrow_index_limit: int = 2**31 - 2**24
    """GPU kernels index with 32 bits below this, which leaves room to overshoot by a block."""


def default_profile(limits: Limits, vector_bytes: int = 16) -> Profile:
    """`vector_bytes` is a CPU's native vector width."""
    if limits.device_type == "cpu":
        return Profile(
            limits=limits,
            variant="cpu",
            map=Tuning(1, vector_bytes, 2),
            reduce=Tuning(1, vector_bytes, 4),  # leading axis, unroll 1, 2, 4, 8: 18, 25, 30, 29
            scan=Tuning(1, vector_bytes, 1),  # unroll 2 and 4 change nothing
        )
    return Profile(
        limits=limits,
        variant="gpu",
        map=Tuning(256, 16, 1),  # unroll 1, 2, 4: 3033, 3025, 2992
        reduce=Tuning(256, 16, 4),  # var of rows of 100, unroll 2, 4, 8: 2260, 2983, 2940
        scan=Tuning(256, 16, 12),  # one long row, unroll 6, 8, 12, 16: 2161, 2237, 2290, 2111
    )


# Below this many elements a launch costs more than the work, so one general kernel serves every
# layout and nothing more is compiled.
SMALL_ELEMENTS = {"cpu": 2048, "gpu": 32768}

CPU_STREAMS = 4  # that a core reads at once; 1, 2, 4, 8, 16: 27, 29, 37, 32, 23
CPU_ITEMS_PER_CORE = 4
CPU_ITEM_BYTES = 2**17  # the least work that is given to another core
CPU_CHUNK_BYTES = 2**16  # of data that a task comes back to, so it should stay in the core's cache
CPU_TILE_BYTES = 2**15  # of one row of a tile of columns; 2**13, 2**15, 2**17: 22, 30, 28
CPU_SHORT_LENGTH = 8  # rows up to this length are reduced a row to a lane
CPU_BLOCK_VECTORS = 128  # loaded by code without loops; var of rows of 100, 0 and 128: 18, 22
CPU_TRANSPOSE_TILE = 64
CPU_SCAN_CHUNK_BYTES = 2**20  # 2**22 changes nothing
CPU_SCAN_TILE_BYTES = 2**12  # the least of a row for one core; 1024 columns, 2**10, 2**12: 15, 23
CPU_SCAN_ROWS = 4  # scanned as one block if they are short; 16 columns, 1 and 4: 14, 20
CPU_SCAN_ROW_BYTES = 256  # the longest such row. Rows a page apart evict each other: 15 falls to 5

GPU_GROUPS_PER_UNIT = 64  # that splits aim for; sum of 3 columns, 16 and 64: 2549, 2658
GPU_ITEMS_PER_UNIT = 2048  # that are resident at once
GPU_CHUNK_BLOCKS = 4  # the least that a split reads
GPU_MOST_ELEMENTS = 48  # in the registers of a work-item
# The least that a team reads side by side. Sum of rows of 32, by 32 and 64: 2713, 2954.
# Cumsum of rows of 100, by 64 and 128: 2439, 2845.
GPU_TEAM_BYTES = {"reduce": 64, "scan": 128}
GPU_REDUCE_TEAM = 4  # the most members added for that; sum of rows of 17, 4 and 16: 3015, 2380
# Teams side by side on columns. Cumsum of the leading axis, 8, 16, 32: 2631, 2805, 2738.
GPU_SLOTS = {"reduce": 32, "scan": 16}
GPU_ROWS = {"reduce": 4, "scan": 8}  # short rows a team; sum of rows of 10, 2 and 4: 2442, 2954
GPU_WARP_BLOCKS = 8  # rows of up to this many blocks go to a single warp
GPU_BAND = 16  # members that are scanned one after another where there are no shuffles
