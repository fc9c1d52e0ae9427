"""Which layouts are likely to run a kernel fastest on a device. Only speed depends on this."""

from dataclasses import replace
from math import prod

from clsize.analysis.access import Walk, contiguous_axes
from clsize.analysis.twin_interior import find_interior
from clsize.analysis.twin_layouts import Blocks, Lanes, Layout
from clsize.analysis.twin_outline import Constants, Facts, Outline
from clsize.model import DeviceDescription, Quirk, Shape, power_of_two_below

_SHORT_AXIS = 8
_MOST_VECTOR_ITEMS = 32
_LEAST_VECTORS_A_ROW = 4
_ITEMS_A_THREAD = 4
_LEAST_THREADS_A_UNIT = 1024
_SPACING = 128
_SMALL_KERNEL = 2000
_CPU_GROUP_ITEMS = 2048
# Row lengths for kernels that reuse or read memory across rows, and so want squarer tiles.
_TRANSPOSING_BLOCK, _TRANSPOSING_GROUP, _LOOPING_GROUP = 128, 8, 32


def general_layout(
    kernel: Outline, axes: int, constants: Constants, device: DeviceDescription
) -> Layout:
    """One that gives the compiler no more freedom than the driver's own launch does."""
    blocks, lanes = _plain_layouts(kernel, constants, (_SHORT_AXIS,) * axes, device)
    # With relaxed maths, a loop around the kernel could change how it rounds.
    is_exact = not kernel.reach.syntax.options.relaxes_maths
    return blocks if _runs_groups_as_loops(device) and is_exact else lanes


def specialised_layouts(kernel: Outline, facts: Facts, device: DeviceDescription) -> list[Layout]:
    """The best guess first."""
    blocks, lanes = _plain_layouts(kernel, facts.constants, facts.extents, device)
    interior = find_interior(
        kernel.kernel, facts.constants, facts.extents, facts.offset, _SMALL_KERNEL
    )
    if device.limits.device_type != "cpu":
        if interior.has_long_loop:
            lanes = replace(lanes, width=min(lanes.width, _LOOPING_GROUP))
        return _several_a_thread(lanes, facts.extents, device, interior.has_long_loop)

    row = blocks.block(facts.extents)[0]
    vectorised = replace(blocks, vector_items=_vector_items(kernel, row, device))
    if _runs_groups_as_loops(device):
        return [vectorised, replace(blocks, unrolled_size=_SMALL_KERNEL)]
    # Other runtimes vectorise across work-items, even where a loop's vectoriser gives up.
    has_images = any(each.type.kind.endswith("image") for each in kernel.kernel.parameters)
    vectorised = replace(vectorised, unrolled_size=_SMALL_KERNEL)
    return [lanes, vectorised] if interior.has_long_loop or has_images else [vectorised, lanes]


def _runs_groups_as_loops(device: DeviceDescription) -> bool:
    """As PoCL does, which vectorises only innermost loops, and is slowed by a guard in them."""
    return device.limits.device_type == "cpu" and Quirk.COMPILES_EACH_LOCAL_SIZE in device.quirks


def _plain_layouts(
    kernel: Outline, constants: Constants, extents: Shape, device: DeviceDescription
) -> tuple[Blocks, Lanes]:
    axes = range(len(extents))
    found = contiguous_axes(Walk(kernel.reach.syntax, kernel.kernel, constants))
    reads, writes = ([axis for axis in along if axis in axes] for along in found)
    main = (writes or reads or [0])[0]
    second = main if main in reads or not reads else reads[0]

    def rank(axis: int) -> tuple[int, ...]:
        return extents[axis] < _SHORT_AXIS, axis != main, axis != second, abs(axis - main)

    order = tuple(sorted(axes, key=rank))
    blocks, lanes = Blocks(order, device.limits.compute_units), Lanes(order, kernel.private_bytes)
    if device.limits.device_type == "cpu":
        width = _CPU_GROUP_ITEMS if second == main else _TRANSPOSING_BLOCK
        lanes = replace(lanes, width=width, group_items=_CPU_GROUP_ITEMS)
    elif second != main:
        lanes = replace(lanes, width=_TRANSPOSING_GROUP)
    return blocks if second == main else replace(blocks, width=_TRANSPOSING_BLOCK), lanes


def _vector_items(kernel: Outline, row: int, device: DeviceDescription) -> int:
    """LLVM is slow to use the widest vectors, or to vectorise a long body, unless it is told to."""
    widest = max(each.type.pointee.size for each in kernel.kernel.parameters) or 4
    items = min(device.vector_bytes // widest, row // _LEAST_VECTORS_A_ROW, _MOST_VECTOR_ITEMS)
    return power_of_two_below(items) if items >= 4 else 0


def _several_a_thread(
    lanes: Lanes, extents: Shape, device: DeviceDescription, has_long_loop: bool
) -> list[Layout]:
    """As many items a thread as leaves the GPU full, and then one other number."""
    room = prod(extents) // (device.limits.compute_units * _LEAST_THREADS_A_UNIT)
    first = power_of_two_below(min(room, _ITEMS_A_THREAD))
    second = 2 * first if first == 1 or (room > first and not has_long_loop) else 1
    has_rows = len(extents) > 1 and extents[lanes.order[1]] >= _SHORT_AXIS
    return [
        replace(lanes, items=items, spacing=0 if has_rows or items == 1 else _SPACING)
        for items in (first, second)
    ]
