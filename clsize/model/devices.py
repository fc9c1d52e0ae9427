"""What a device allows, and what its driver does."""

from dataclasses import dataclass
from enum import Enum

from clsize.model.errors import ArgumentError
from clsize.model.sizes import Shape, as_count, as_shape, power_of_two_below

DEVICE_TYPES = ("gpu", "cpu", "accelerator", "other")


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a device, or one compiled kernel on it, allows. `limits_of` reads a real device's.

    Args:
        max_work_group_size: The most work-items in a group.
        max_work_item_sizes: The most on each axis; by default, `max_work_group_size`. Axes left
            off a shorter tuple allow 1.
        subgroup_size: The preferred multiple of the group size, such as a warp's width.
        compute_units, local_mem_size, address_bits: As OpenCL reports them.
        device_type: "gpu", "cpu", "accelerator" or "other".
        max_global_offset: The largest offset that gives right ids. The default is NVIDIA's.
        max_global_size: The most work-items on one axis of a launch that has a local size.
        max_group_counts: The most groups on each axis of clsize's own grids. The default is CUDA's.
        compiles_each_local_size: Whether each new local size costs a compile, as on PoCL.
        driver_row_limit: The longest row that the driver itself makes into one group, if that can
            exceed the kernel's stated maximum.
        vendor: "nvidia", "amd" or "intel"; empty for any other.
        non_uniform_groups: A local size need not divide the range. That takes both a device and a
            program that allow it.
        stack_size: The bytes of a CPU thread's stack, which holds a whole group's private arrays.

    Raises:
        ValueError, TypeError: A size is not a positive integer, or the device type is unknown.
    """

    max_work_group_size: int = 256
    max_work_item_sizes: Shape = ()
    subgroup_size: int = 32
    compute_units: int = 1
    device_type: str = "gpu"
    local_mem_size: int = 32768
    address_bits: int = 64
    max_global_offset: int = 2**31 - 1
    max_global_size: int = 2**64 - 1
    max_group_counts: Shape = (2**31 - 1, 65535, 65535)
    compiles_each_local_size: bool = False
    driver_row_limit: int = 0
    vendor: str = ""
    non_uniform_groups: bool = False
    stack_size: int = 2**23

    def __post_init__(self) -> None:
        for name in ("max_work_group_size", "subgroup_size", "compute_units", "address_bits"):
            object.__setattr__(self, name, as_count(getattr(self, name), name, 1))
        given = tuple(self.max_work_item_sizes)[:3] or (self.max_work_group_size,) * 3
        for name, sizes in (
            ("max_work_item_sizes", given),
            ("max_group_counts", self.max_group_counts),
        ):
            object.__setattr__(self, name, (*as_shape(sizes, name, 1), 1, 1)[:3])
        object.__setattr__(self, "device_type", str(self.device_type).lower())
        if self.device_type not in DEVICE_TYPES:
            raise ArgumentError(
                f"unknown device type {self.device_type!r}; choose from {', '.join(DEVICE_TYPES)}"
            )

    def axis_limit(self, axis: int) -> int:
        """The largest local size on `axis` (0 to 2), which never exceeds the group limit."""
        return min(self.max_work_item_sizes[axis], self.max_work_group_size)


class Quirk(Enum):
    """What one driver does that the specification does not lead one to expect."""

    COMPILES_EACH_LOCAL_SIZE = "generates code again for every new local size"
    RELOADS_AFTER_BARRIER = "may repeat a load from local memory after a barrier"
    NEEDS_LINKER = "links each kernel by running ld, and aborts the process when it cannot"
    KEEPS_ARGUMENTS_ALIVE = "holds a buffer for as long as it is a kernel's argument"
    COUNTS_LOCAL_MEMORY_TWICE = "reports twice the local memory that a kernel uses"
    ENDS_LONG_LOOPS = "ends a work-item's loops, silently, after 65,535 turns in all"
    UNDERSTATES_GROUP_LIMIT = "runs a kernel's required size even above its stated maximum"
    SIGNED_OFFSETS = "gives wrong ids, silently, at a global offset of 2**31 or more"
    NARROW_GLOBAL_SIZES = "refuses 2**32 or more work-items on an axis, given a local size"
    WIDE_DEFAULT_GROUPS = "makes groups of its own that exceed the kernel's stated maximum"
    CHOOSES_VECTOR_AXIS = "vectorises across work-items on an axis of its own, and rounds by that"
    ROUNDS_AS_WRITTEN = "fuses only within an expression, and folds constants as it computes"
    SIMULATED = "interprets kernels, so that its timings mean nothing"
    INLINE_PTX = "accepts NVIDIA's assembly language in a kernel"


@dataclass(frozen=True, kw_only=True)
class DeviceDescription:
    """All that plans may depend on. The vendor and type in `limits` select the tuned figures."""

    limits: Limits
    name: str = ""
    quirks: frozenset[Quirk] = frozenset()
    vector_bytes: int = 4
    """The width of a native vector."""
    cache_bytes: int = 0
    has_float64: bool = True
    compute_capability: int = 0
    """NVIDIA's major number, where the driver takes inline PTX."""


def largest_group_on_stack(limits: Limits, private_bytes: int) -> int:
    """The most work-items whose private arrays a CPU thread's stack can hold, within the limits."""
    if limits.device_type != "cpu" or not private_bytes:
        return limits.max_work_group_size
    # The compiler's copies and the driver's frames need room too: of 8 MB, 4 ran and 16 crashed.
    most = power_of_two_below(limits.stack_size // 8 // private_bytes)
    return min(most, limits.max_work_group_size)
