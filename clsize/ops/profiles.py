"""What a plan may assume about a device, and the tuned numbers that plans are made from."""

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
            reduce=Tuning(1, vector_bytes, 4),
            scan=Tuning(1, vector_bytes, 1),
        )
    return Profile(
        limits=limits,
        variant="gpu",
        map=Tuning(256, 16, 1),
        reduce=Tuning(256, 16, 4),
        scan=Tuning(256, 16, 8),
    )


# Below this many elements a launch costs more than the work, so one general kernel serves every
# layout and nothing more is compiled.
SMALL_ELEMENTS = {"cpu": 2048, "gpu": 32768}

CPU_STREAMS = 4  # Zen 3, GB/s read by 1, 2, 4, 8 and 16 streams a core: 27, 29, 37, 32, 23
CPU_ITEMS_PER_CORE = 4
CPU_ITEM_BYTES = 2**17  # the least work that repays waking another core
CPU_CHUNK_BYTES = 2**16  # read more than once by a task, so it should stay in a core's cache
CPU_TILE_BYTES = 2**15  # the running totals of one tile of columns
CPU_SHORT_LENGTH = 8  # rows up to this length are compiled in
CPU_BLOCK_VECTORS = 128
CPU_TRANSPOSE_TILE = 64
CPU_SCAN_CHUNK_BYTES = 2**20

GPU_GROUPS_PER_UNIT = 64
GPU_ITEMS_PER_UNIT = 2048
GPU_CHUNK_BLOCKS = 4
GPU_TEAM_BYTES = {"reduce": 64, "scan": 128}
GPU_SLOTS = {"reduce": 32, "scan": 16}
GPU_ROWS = {"reduce": 4, "scan": 8}
GPU_WARP_BLOCKS = 8
GPU_REDUCE_TEAM = 4
GPU_MOST_ELEMENTS = 32
GPU_BAND = 16
