"""The measured numbers behind `auto`, in one table.

GPU figures come from an NVIDIA H100 and CPU figures from PoCL 3.1 on two Zen 3 cores, both with
bench/launch.py and bench/launch_budgets.py, mostly on four million floats. Times are nanoseconds
on one compute unit unless named otherwise, so that they scale to other devices of the same class.
"""

from dataclasses import dataclass

from clsize.model import KernelType, Limits


@dataclass(frozen=True, kw_only=True)
class Figures:
    largest_group: int
    private_bytes: int
    """The most that the private arrays of one group may take."""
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

    host_launch_us: float
    device_launch_us: float

    stride_groups_per_unit: int
    most_strides: int


GPU = Figures(
    # A triad takes 41 us in groups of 256, 45 in 128 and 85 in 64; most kernels allow no more.
    largest_group=256,
    private_bytes=2**40,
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
    # A launch keeps the host busy for 9 us; an edge adds 2 to 4 us on the device.
    host_launch_us=9,
    device_launch_us=2.5,
    # On an H200, a copy takes 46 us with 7 to 120 groups a unit, 53 with 470 and 117 with 2.
    stride_groups_per_unit=32,
    most_strides=2**40,
)

CPU = Figures(
    # PoCL's limit. Whole rows do best: 1.2 ms in groups of 1 x 2048, 2.4 ms in 1 x 256.
    largest_group=4096,
    # PoCL keeps them on a thread's stack, usually of 8 MB: 4 MB ran, and 16 MB crashed.
    private_bytes=2**20,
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
    # A second part adds 10 to 15 us to a small launch.
    host_launch_us=3,
    device_launch_us=10,
    stride_groups_per_unit=8,
    # A work-item runs its whole loop before its neighbour starts, so long loops miss the cache:
    # a copy takes 8.2, 5.7, 7.5 and 73 ms with 1, 2, 4 and 8 strides.
    most_strides=2,
)

LEAST_OPERATIONS = {
    KernelType.COMPUTE_BOUND: 200,
    KernelType.GEMM: 200,
    KernelType.SMALL_MATRIX: 200,
    KernelType.TASK_BASED: 1000,
}
"""What a kernel type says about the work of one item, where the source shows less."""

# NVIDIA's driver takes 13 us over a null launch of 509 x 512, and 9 over an explicit one.
DRIVER_SEARCH_SECONDS = 4e-6

# What the costly steps take, in seconds. A launch pays for one only when it stands to repay it.
ANALYSIS_SECONDS = 0.1
PLANNING_SECONDS = 0.001
SPECIALISATION_SECONDS = 0.04
TWIN_SECONDS = 0.15


def figures_for(limits: Limits) -> Figures:
    return CPU if limits.device_type == "cpu" else GPU
