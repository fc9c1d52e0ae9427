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
    """The group size for this kind of kernel; a `problem_size` of 0 sets no cap."""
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
    """A padded grid for `total_work` items; above 2**30 - 1 the kernel must stride."""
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
    """A padded grid for a batch of equal problems, and whether the kernel must stride."""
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
    """One group a matrix, or several when the batch alone cannot fill the device."""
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
