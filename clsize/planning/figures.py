"""The measured numbers behind `auto` that hold on any device. The others are in clsize.tables."""

from clsize.model import KernelType, Limits
from clsize.tables import table_for
from clsize.tables.records import LaunchFigures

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
COMPILE_SECONDS = 0.04  # for one local size, of a kernel with no loop
RECOMPILE_SECONDS = 0.12  # the same for the kernels of real libraries
TWIN_SECONDS = 0.25
LOAD_SECONDS = 0.04  # of a twin that the driver's cache has


def figures_for(limits: Limits) -> LaunchFigures:
    return table_for(limits).launch
