"""What is known of a kernel, from its caller and from its source."""

from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import NoReturn

from clsize.model.errors import ArgumentError
from clsize.model.sizes import Shape


class KernelType(Enum):
    """What a kernel mostly does, as a hint for choosing its group size.

    A lower-case name, such as "reduction", is accepted wherever a member is. An unknown one raises
    `ValueError`.
    """

    ELEMENTWISE = "elementwise"
    REDUCTION = "reduction"
    SCAN = "scan"
    MEMORY_BOUND = "memory_bound"
    COMPUTE_BOUND = "compute_bound"
    SPARSE = "sparse"
    GEMM = "gemm"
    SMALL_MATRIX = "small_matrix"
    TASK_BASED = "task_based"

    @classmethod
    def _missing_(cls, value: object) -> NoReturn:
        known = ", ".join(member.value for member in cls)
        raise ArgumentError(f"unknown kernel type {value!r}; choose from {known}")


class Observes(IntEnum):
    """The most that a kernel, helpers included, can tell about how it was launched."""

    GLOBAL_IDS = 0
    RANGE = 1
    GROUPS = 2
    COOPERATION = 3


@dataclass(frozen=True, kw_only=True)
class KernelTraits:
    """What the planner knows about a kernel. The defaults are safe for any kernel."""

    observes: Observes = Observes.GROUPS
    evidence: str = "its source is not known"
    """Why `observes` is what it is, as a clause: "it calls get_group_id"."""
    reads_group_ids: bool = False
    """It is known to ask for a group or local id or size, and not merely assumed to."""
    may_assume_equal_groups: bool = True
    """It may take its own group's size for that of every group."""
    has_simple_cooperation: bool = False
    """Its cooperation is proven to be local arrays and at most one barrier, outside any loop."""
    rounds_by_shape: str = ""
    """Why this driver may give it other bits under another local size, as a clause; or empty."""
    required_size: Shape | None = None
    size_hint: Shape | None = None
    local_array_shape: Shape | None = None
    """The largest group that the kernel's own local arrays seem made for, one entry an axis."""
    local_array_items: int | None = None
    """The same as a count of work-items."""
    reads_along: tuple[int, ...] = ()
    """The axes along which neighbouring work-items read neighbouring memory."""
    writes_along: tuple[int, ...] = ()
    operations: int = 8
    """A rough count of what one work-item does."""
    has_unbounded_work: bool = False
    """It has a loop whose length the source does not show, so `operations` may be far too low."""
    private_bytes: int = 0
    """A bound on the stack that one work-item needs, helpers and arguments included."""
