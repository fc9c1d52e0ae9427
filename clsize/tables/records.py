"""The records of which an architecture's table is made."""

from dataclasses import dataclass
from typing import NamedTuple

from clsize.model import KernelType


@dataclass(frozen=True, kw_only=True)
class LaunchFigures:
    """The cost model behind `auto`, measured with bench/launch.py and bench/launch_budgets.py.

    Times are nanoseconds on one compute unit unless named otherwise, so that they scale to other
    devices of the same class.
    """

    largest_group: int
    budgets: dict[KernelType, int]
    """Smaller groups for the kernel types whose items take uneven times."""

    group: float
    handout: float
    """Handing out each of a launch's first few groups; later ones go out in batches."""
    item: float
    operation: float
    lockstep: bool
    """Whether a sub-group takes the same time however few of its lanes are used."""

    cached_items: int
    cached_share: float
    """Up to that many work-items, strides hit the cache, and cost this share of the below."""
    strided_read: float
    strided_write: float
    stride_falloff: float
    """A run of r neighbours costs strided / r ** stride_falloff an item."""
    restart: float
    """Starting a run at an address that does not follow the last."""
    interleaving: float
    """For each doubling of the runs that advance in turn."""
    open_row: float
    """For each partly used cache line that must wait for the next group."""

    compile_us: float
    """For each operation of a twin, with its loops unrolled. PoCL takes it twice."""
    host_launch_us: float
    device_launch_us: float

    stride_groups_per_unit: int
    most_strides: int


class Beliefs(NamedTuple):
    """How far the time is expected to stray from the cost model, as standard deviations."""

    model_trust: float
    """The share of the model's own differences that is believed."""
    model_doubt: float
    stride: float
    """For a group one item wide along an axis, which may be the contiguous one."""
    narrow: float
    """For a group whose first axis is one of the search's UNROLLED_ROWS."""
    split: float
    smooth: float
    reach: float
    """The doublings of a size over which `smooth` varies."""
    rough: float
    """What one shape has to itself."""
    noise: float


class Tuning(NamedTuple):
    """What `clsize tune` may change for one family of ops. Any positive values are right."""

    group_size: int
    vector_bytes: int
    """The width of one load, or 0 for the device's own. Plans narrow it to suit the operands."""
    unroll: int
    """The vectors that a work-item loads before it uses any; at most 16 count."""


@dataclass(frozen=True, kw_only=True)
class OpsFigures:
    map: Tuning
    reduce: Tuning
    scan: Tuning
    small_elements: int
    """Below this a launch costs more than the work, so one general kernel serves every layout."""
    is_tunable: bool = True


@dataclass(frozen=True, kw_only=True)
class CpuOps(OpsFigures):
    """Selects the kernels in which a few work-items run vector loops."""

    cache_bytes: int  # the most that is counted on; larger arrays are streamed past the cache
    streams: int  # places in memory that a core reads at once
    items_per_core: int
    item_bytes: int  # the least work that is given to another core
    chunk_bytes: int  # of data that a task returns to, which should stay in the core's cache
    tile_bytes: int  # of one row of a tile of columns
    short_length: int  # rows up to this length are reduced one to a lane
    block_vectors: int  # the most that are loaded by code without loops
    transpose_tile: int
    scan_chunk_bytes: int
    scan_tile_bytes: int  # the least of a row for one core
    scan_rows: int  # short rows that are scanned as one block
    scan_row_bytes: int  # the longest such row


@dataclass(frozen=True, kw_only=True)
class GpuOps(OpsFigures):
    """Selects the kernels in which teams of work-items read neighbouring memory together."""

    groups_per_unit: int  # that splitting a reduction aims for
    items_per_unit: int  # that are resident at once
    chunk_blocks: int  # the least that one part of a split row reads
    most_elements: int  # in the registers of a work-item
    team_bytes: dict[str, int]  # by family, the least that a team reads side by side
    reduce_team: int  # the most members that are added to reach that
    slots: dict[str, int]  # by family, teams side by side on columns
    rows: dict[str, int]  # by family, short rows that one team takes
    warp_blocks: int  # rows of up to this many blocks go to a single warp
    band: int  # members that are scanned one after another where there are no shuffles


@dataclass(frozen=True)
class Figures:
    """How one family of linalg's kernels treats a band of sizes. It ignores what it cannot use."""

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


Bands = tuple[tuple[float, Figures], ...]
"""A family's figures, each with the largest size that it serves, in rising order."""


class Table(NamedTuple):
    """Every tuned number of one architecture."""

    launch: LaunchFigures
    beliefs: Beliefs
    ops: CpuOps | GpuOps
    linalg: dict[str, Bands]
