"""The rules of BatchLAS: a group size for each kind of kernel, and 1-D grids for batches."""

from typing import NamedTuple

from clsize.model import KernelType, Limits, as_count, ceil_div, power_of_two_below, round_up

__all__ = [
    "BatchedNdRange",
    "MatrixDecomposition",
    "NdRange",
    "batched_nd_range",
    "matrix_decomposition",
    "nd_range",
    "work_group_size",
]

_INT_MAX = 2**31 - 1
_LARGEST_UNSTRIDED = _INT_MAX // 2

# On a GPU, and on anything else.
_CAPS = {
    KernelType.ELEMENTWISE: (512, 128),
    KernelType.REDUCTION: (512, 64),
    KernelType.SCAN: (256, 256),
    KernelType.MEMORY_BOUND: (128, 128),
    KernelType.COMPUTE_BOUND: (1024, _INT_MAX),
    KernelType.SPARSE: (128, 128),
    KernelType.GEMM: (256, 256),
    KernelType.SMALL_MATRIX: (64, 64),
    KernelType.TASK_BASED: (32, 32),
}


class NdRange(NamedTuple):
    global_size: int
    local_size: int


class BatchedNdRange(NamedTuple):
    global_size: int
    local_size: int
    use_grid_stride: bool


class MatrixDecomposition(NamedTuple):
    global_size: int
    local_size: int
    groups_per_matrix: int


def work_group_size(limits: Limits, kernel_type: KernelType | str, problem_size: int = 0) -> int:
    """The number of work-items in a group for this kind of kernel.

    Args:
        limits: The device's or kernel's `Limits`.
        kernel_type: A `KernelType` or its name.
        problem_size: An upper bound on the result; 0 for none.

    Raises:
        ValueError, TypeError: The kernel type is unknown, or a count is not an integer >= 0.
    """
    kernel_type = KernelType(kernel_type)
    problem_size = as_count(problem_size, "problem_size")
    bases = {"gpu": 256, "cpu": min(64, 2 * limits.compute_units), "accelerator": 128}
    on_gpu, elsewhere = _CAPS[kernel_type]
    size = min(
        bases.get(limits.device_type, 64), on_gpu if limits.device_type == "gpu" else elsewhere
    )
    if kernel_type in (KernelType.REDUCTION, KernelType.SCAN):
        size = power_of_two_below(size)
    return min(size, problem_size or size, limits.axis_limit(0))


def nd_range(
    limits: Limits, kernel_type: KernelType | str, total_work: int, preferred: int | None = None
) -> NdRange:
    """A 1-D grid for `total_work` items, rounded up to whole groups.

    Above 2**30 - 1 items the grid is smaller than the work, and the kernel must loop over it.
    `preferred` replaces the rule's group size. Other arguments and errors: see `work_group_size`.
    """
    total_work = as_count(total_work, "total_work")
    local = _local_size(limits, kernel_type, total_work, preferred)
    if total_work > _LARGEST_UNSTRIDED:
        return NdRange(min(16 * limits.compute_units, _LARGEST_UNSTRIDED // local) * local, local)
    return NdRange(round_up(total_work, local), local)


def batched_nd_range(
    limits: Limits,
    kernel_type: KernelType | str,
    batch_size: int,
    problem_size: int,
    preferred: int | None = None,
    total_work: int | None = None,
) -> BatchedNdRange:
    """A 1-D grid for `batch_size` problems of `problem_size` items each.

    `total_work` defaults to their product. If the result's `use_grid_stride` is set, the kernel
    must loop over the grid. Other arguments and errors: see `nd_range`.
    """
    batch_size = as_count(batch_size, "batch_size")
    problem_size = as_count(problem_size, "problem_size")
    total = batch_size * problem_size if total_work is None else as_count(total_work, "total_work")
    local = _local_size(limits, kernel_type, problem_size, preferred)
    if total > _LARGEST_UNSTRIDED:
        groups = min(4 * limits.compute_units, _LARGEST_UNSTRIDED // local)
        return BatchedNdRange(groups * local, local, True)
    groups_each = ceil_div(problem_size, local)
    if 0 < batch_size < limits.compute_units:
        groups_each = min(groups_each, ceil_div(limits.compute_units, batch_size))
    global_size = max(batch_size * groups_each * local, round_up(total, local))
    return BatchedNdRange(global_size, local, False)


def matrix_decomposition(
    limits: Limits,
    kernel_type: KernelType | str,
    batch_size: int,
    elements_per_matrix: int,
    preferred: int | None = None,
) -> MatrixDecomposition:
    """A 1-D grid for `batch_size` matrices of `elements_per_matrix` entries each.

    Each gets one group, or several when the batch alone cannot fill the device, as the result's
    `groups_per_matrix` says. Other arguments and errors: see `nd_range`.
    """
    batch_size = as_count(batch_size, "batch_size")
    elements = as_count(elements_per_matrix, "elements_per_matrix")
    local = _local_size(limits, kernel_type, elements, preferred)
    groups_each = 1
    if 0 < batch_size < limits.compute_units:
        to_fill_device = ceil_div(limits.compute_units, batch_size)
        within_int = (_INT_MAX - local) // local // batch_size
        groups_each = max(1, min(to_fill_device, ceil_div(elements, local), within_int))
    return MatrixDecomposition(batch_size * groups_each * local, local, groups_each)


def _local_size(
    limits: Limits, kernel_type: KernelType | str, problem_size: int, preferred: int | None
) -> int:
    by_rule = work_group_size(limits, kernel_type, problem_size)
    if preferred is None:
        return by_rule
    return min(as_count(preferred, "preferred", 1), limits.axis_limit(0))
