"""The values that every layer shares, the errors, and the one legality check."""

from __future__ import annotations

import operator
from dataclasses import dataclass
from enum import Enum, IntEnum
from math import isqrt, prod
from typing import Any, Literal, NamedTuple, NoReturn

Shape = tuple[int, ...]
Coverage = Literal["exact", "padded", "grid_stride"]

COVERAGES = ("exact", "padded", "grid_stride")
DEVICE_TYPES = ("gpu", "cpu", "accelerator", "other")


class Error(Exception):
    """The base of every error that clsize raises.

    Each is also the class that a PyOpenCL or NumPy user would catch, such as `ValueError`.
    """


class ArgumentError(Error, ValueError):
    """An argument has a value that cannot be used."""


class ArgumentTypeError(Error, TypeError):
    """An argument has a type that cannot be used."""


class LaunchError(ArgumentError):
    """A range, offset or local size that cannot be launched."""


class DeviceError(Error, RuntimeError):
    """There is no usable device, or the device cannot do what was asked."""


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


def ceil_div(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple


def divisors(extent: int, limit: int) -> list[int]:
    """The divisors of a positive `extent` that are at most `limit`, in rising order."""
    small = [d for d in range(1, min(limit, isqrt(extent)) + 1) if extent % d == 0]
    return small + [extent // d for d in reversed(small) if d < extent // d <= limit]


def power_of_two_below(value: int) -> int:
    """The largest power of two that is no larger than `value`, and at least 1."""
    return 1 << max(value.bit_length() - 1, 0)


def power_of_two_over(value: int) -> int:
    """The smallest power of two that is no smaller than `value`."""
    return 1 << (max(value, 1) - 1).bit_length()


def as_count(value: Any, what: str, minimum: int = 0) -> int:
    """`value` as a plain integer of at least `minimum`; errors call it `what`."""
    try:
        count = operator.index(value)
    except TypeError:
        raise ArgumentTypeError(f"{what} must be a whole number, not {value!r}") from None
    if count < minimum:
        bound = f"be at least {minimum}" if minimum else "not be negative"
        raise LaunchError(f"{what} must {bound}, but is {count}")
    return count


def as_shape(sizes: Any, what: str = "the range", minimum: int = 0) -> Shape:
    """One to three counts, from any iterable, as a tuple of plain integers."""
    try:
        entries = tuple(sizes)
    except TypeError:
        raise ArgumentTypeError(
            f"{what} must be a sequence of whole numbers such as (1024,), not {sizes!r}"
        ) from None
    if not 1 <= len(entries) <= 3:
        raise LaunchError(f"{what} has {len(entries)} axes; OpenCL allows 1 to 3")
    return tuple(
        as_count(entry, f"axis {axis} of {what}", minimum) for axis, entry in enumerate(entries)
    )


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


class Launch(NamedTuple):
    """One call of clEnqueueNDRangeKernel.

    A `local_size` of None is the driver's choice. `offset` is added to the caller's global offset.
    """

    global_size: Shape
    local_size: Shape | None
    offset: Shape

    def moved_by(self, offset: Shape) -> Launch:
        """A copy with `offset` added to its own, axis by axis."""
        return self._replace(offset=tuple(map(operator.add, self.offset, offset)))


@dataclass(frozen=True)
class Plan:
    """How one range is run, as `clsize.plan` returns it. Printing it gives a summary.

    Attributes:
        launches: The bulk, then any edges. Together they hold each work-item once. A twin runs
            them all in one real launch, in groups of its own.
        reason: Why they were chosen, for people to read.
        needs_twin: Whether they run on a twin, which is a rebuild of the kernel.
    """

    launches: tuple[Launch, ...]
    reason: str
    needs_twin: bool = False

    def __str__(self) -> str:
        lines = [self.reason]
        for global_size, local_size, offset in self.launches:
            groups = format_shape(local_size) if local_size else "the driver's choice"
            place = f" at offset {offset}" if any(offset) else ""
            lines.append(f"  {format_shape(global_size)} in groups of {groups}{place}")
        return "\n".join(lines)


def largest_group_on_stack(limits: Limits, private_bytes: int) -> int:
    """The most work-items whose private arrays a CPU thread's stack can hold, within the limits."""
    if limits.device_type != "cpu" or not private_bytes:
        return limits.max_work_group_size
    # The compiler's copies and the driver's frames need room too: of 8 MB, 4 ran and 16 crashed.
    most = power_of_two_below(limits.stack_size // 8 // private_bytes)
    return min(most, limits.max_work_group_size)


def format_shape(shape: Shape) -> str:
    return " x ".join(str(size) for size in shape)


def check_launch(limits: Limits, launch: Launch, required_size: Shape | None = None) -> None:
    """Raise LaunchError, naming the cause, unless the device can run `launch`."""
    global_size, local_size, offset = launch
    if len(offset) != len(global_size):
        raise LaunchError(f"the offset {offset} and the range {global_size} differ in axes")
    last_id = max(start + extent for start, extent in zip(offset, global_size, strict=True))
    if max(last_id, prod(global_size)) >> limits.address_bits:
        raise LaunchError(
            f"the range {global_size} at offset {offset} is too large for a device with "
            f"{limits.address_bits} address bits"
        )
    if max(offset) > limits.max_global_offset:
        raise LaunchError(
            f"the offset {offset} is above {limits.max_global_offset}, the largest for which "
            "this device gives right ids"
        )
    if local_size is not None:
        _check_local_size(limits, global_size, local_size, required_size)


def _check_local_size(
    limits: Limits, global_size: Shape, local_size: Shape, required_size: Shape | None
) -> None:
    if len(local_size) != len(global_size):
        raise LaunchError(f"the local size {local_size} and the range {global_size} differ in axes")
    if required_size and (*local_size, 1, 1)[:3] != required_size:
        raise LaunchError(
            f"the kernel requires the local size {required_size}, not {local_size} "
            f"(the range is {global_size})"
        )
    if max(global_size) > limits.max_global_size:
        raise LaunchError(
            f"the range {global_size} has over {limits.max_global_size} work-items on one axis, "
            "which this device refuses"
        )
    subject = "the required local size" if required_size else "the local size"
    for axis, (extent, size) in enumerate(zip(global_size, local_size, strict=True)):
        limit = limits.axis_limit(axis)
        if not 1 <= size <= limit:
            raise LaunchError(
                f"{subject} {required_size or local_size} is {size} on axis {axis}, "
                f"where the limit is {limit}"
            )
        if extent % size and not limits.non_uniform_groups:
            advice = "" if required_size else f"; {_nearest_divisors(extent, size, limit)}"
            raise LaunchError(
                f"{subject} {required_size or local_size} does not divide the range "
                f"{global_size} on axis {axis}{advice}"
            )
    if prod(local_size) > limits.max_work_group_size:
        raise LaunchError(
            f"{subject} {local_size} makes groups of {prod(local_size)}, "
            f"but the limit is {limits.max_work_group_size}"
        )


def _nearest_divisors(extent: int, size: int, limit: int) -> str:
    legal = divisors(extent, limit)
    below = max(d for d in legal if d < size)
    above = min((d for d in legal if d > size), default=None)
    if above is None:
        return f"the nearest legal size there is {below}"
    return f"the nearest legal sizes there are {below} and {above}"
