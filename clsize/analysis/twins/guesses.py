"""Which wrappers are likely to run a kernel fastest on a device."""

import re
from dataclasses import replace
from math import prod

from clsize.analysis.access import Walk, contiguous_axes
from clsize.analysis.builtins import APPROXIMATION
from clsize.analysis.flow import COMPARISONS, Flow
from clsize.analysis.stack import private_bytes
from clsize.analysis.syntax import Node
from clsize.analysis.twins.interior import CallCost, Interior, find_interior
from clsize.analysis.twins.outlines import Constants, Facts, ParsedKernel
from clsize.analysis.twins.wrappers import Blocks, Groups, Guarded, Lanes, Wrapper
from clsize.model import DeviceDescription, Quirk, Shape, power_of_two_below

LEAST_PROMISE = 1.1
"""Of a twin whose work-items still run one at a time."""

# A CPU's compiler writes the sampler out at each access.
_IMAGE_ACCESS = CallCost(160, stays_scalar=False)
# Built-ins by the size of their code.
_TINY_CALL = re.compile(
    r"get_image_.*|f?(min|max|abs)|clamp|(mad|mul)(24)?|fma|sqrt|copysign|dot|mix|step|any|all"
    r"|isnan|(bit)?select|v(load|store)\d+|convert_[a-z]+\d*"
)
_SMALL_CALL = re.compile(
    r"(native_|half_)?(exp|r?sqrt|recip|divide|tanh)|floor|ceil|trunc|rint|round|sign(bit)?|is.*"
    r"|smoothstep|fdim|cross|degrees|radians|abs_diff|\w{3}_(sat|hi)|r?hadd|rotate|upsample"
    r"|popcount|c[lt]z|shuffle2?"
)
# On PoCL these have neither calls nor loops within them, so a loop of them is vectorised.
_VECTORISED_CALL = re.compile(rf"{_SMALL_CALL.pattern}|convert_.*|v(load|store)a?_half.*")
_SHORT_AXIS = 8
_MOST_VECTOR_ITEMS = 32
_ITEMS_A_THREAD = 4
_LEAST_THREADS_A_UNIT = 1024
_SPACING = 128
_SMALL_KERNEL = 2000
_LARGEST_CODE = 6000
_CPU_GROUP, _GPU_GROUP = (256, 1024), (64, 256)
"""The longest row of a group, and its most items."""
# Row lengths for kernels that reuse or read memory across rows, and so want squarer tiles.
_CPU_TRANSPOSING, _GPU_TRANSPOSING, _GPU_LOOPING = 16, 8, 32


def general_wrappers(
    kernel: ParsedKernel, axes: int, device: DeviceDescription
) -> tuple[Wrapper, Wrapper]:
    """The fastest, and the driver's own kind of launch."""
    blocks, guarded = _plain_wrappers(kernel, (), (_SHORT_AXIS,) * axes, device)
    # With relaxed maths, a loop around the kernel could change how it rounds.
    is_exact = not kernel.reach.syntax.options.relaxes_maths
    return blocks if _runs_groups_as_loops(device) and is_exact else guarded, guarded


def specialised_wrappers(
    kernel: ParsedKernel, facts: Facts, device: DeviceDescription
) -> list[Wrapper]:
    """The best guess first."""
    blocks, guarded = _plain_wrappers(kernel, facts.constants, facts.extents, device)
    if Quirk.ENDS_LONG_LOOPS in device.quirks:  # Several items would share one item's turns.
        return [guarded]
    row = blocks.block(facts.extents)[0]
    vectorised = replace(blocks, vector_items=_vector_items(kernel, row, device))
    if _runs_groups_as_loops(device):
        return [vectorised, replace(blocks, unrolled_size=_SMALL_KERNEL)]
    interior = find_interior(kernel.reach.syntax, facts, _SMALL_KERNEL)
    if device.limits.device_type != "cpu":
        return _several_a_thread(guarded, facts.extents, device, interior)
    # Other runtimes vectorise across work-items, even where a loop's vectoriser gives up.
    if interior.has_long_loop:
        return [guarded]
    vectorised = replace(vectorised, unrolled_size=_SMALL_KERNEL)
    main = blocks.order[0]
    has_border = interior.bounds[main] != (0, facts.extents[main])
    return [vectorised, guarded] if has_border else [guarded, vectorised]


def call_costs(flow: Flow, wrapper: Wrapper) -> dict[Node, CallCost]:
    """A built-in counts as large unless it is known not to be: 121 of `fmod` take PoCL 30 s."""
    is_looped, costs = isinstance(wrapper, Blocks), {}
    for node, name, operands, _, depends_on_data in flow.operations:
        varies = any(value.varies for _, value in operands)
        if node.kind != "CALL_EXPR" or _TINY_CALL.fullmatch(name):
            continue
        if name.startswith(("read_image", "write_image")):
            if is_looped:
                costs[node] = _IMAGE_ACCESS
        # Any other is worked out once for all work-items.
        elif varies or depends_on_data or not APPROXIMATION.fullmatch(name):
            stays_scalar = is_looped and varies and not _VECTORISED_CALL.fullmatch(name)
            costs[node] = CallCost(40 if _SMALL_CALL.fullmatch(name) else 100, stays_scalar)
    return costs


def speed_up(flow: Flow, interior: Interior, device: DeviceDescription) -> float:
    """About what twins of this kind gain in bench/specialise.py."""
    names = {operation.name for operation in flow.operations}
    if not _runs_groups_as_loops(device) or any(name.startswith("read_image") for name in names):
        return 1.4
    if interior.has_long_loop:
        return LEAST_PROMISE
    return 10 if interior.short_loops else 3 if names & {*COMPARISONS, "min", "clamp"} else 2


def _runs_groups_as_loops(device: DeviceDescription) -> bool:
    """As PoCL does, which vectorises only innermost loops, and is slowed by a guard in them."""
    return device.limits.device_type == "cpu" and Quirk.COMPILES_EACH_LOCAL_SIZE in device.quirks


def _plain_wrappers(
    kernel: ParsedKernel, constants: Constants, extents: Shape, device: DeviceDescription
) -> tuple[Blocks, Guarded]:
    axes = range(len(extents))
    found = contiguous_axes(Walk(kernel.reach.syntax, kernel.kernel, constants))
    reads, writes = ([axis for axis in along if axis in axes] for along in found)
    main = (writes or reads or [0])[0]
    second = main if main in reads or not reads else reads[0]

    def rank(axis: int) -> tuple[int, ...]:
        return extents[axis] < _SHORT_AXIS, axis != main, axis != second, abs(axis - main)

    order = tuple(sorted(axes, key=rank))
    is_cpu = device.limits.device_type == "cpu"
    blocks = Blocks(order, device.limits.compute_units)
    groups = Groups(*(_CPU_GROUP if is_cpu else _GPU_GROUP), private_bytes(kernel.reach))
    if second != main:
        blocks = replace(blocks, width=_CPU_TRANSPOSING)
        groups = replace(groups, width=_CPU_TRANSPOSING if is_cpu else _GPU_TRANSPOSING)
    return blocks, Guarded(order, groups)


def _vector_items(kernel: ParsedKernel, row: int, device: DeviceDescription) -> int:
    """LLVM is slow to use the widest vectors, or to vectorise a long body, unless it is told to."""
    widest = max(each.type.pointee.size for each in kernel.kernel.parameters) or 4
    items = min(device.vector_bytes // widest, row // 2, _MOST_VECTOR_ITEMS)
    return power_of_two_below(items) if items >= 4 else 0


def _several_a_thread(
    plain: Guarded, extents: Shape, device: DeviceDescription, interior: Interior
) -> list[Wrapper]:
    """As many items a thread as leaves the GPU full, and then one other number."""
    room = prod(extents) // (device.limits.compute_units * _LEAST_THREADS_A_UNIT)
    # Each item is a copy of the kernel, and large ones take seconds to build.
    room = min(room, _LARGEST_CODE // max(interior.size, 1))
    first = power_of_two_below(min(room, _ITEMS_A_THREAD))
    second = 2 * first if room >= 2 * first and not interior.has_long_loop else 1
    has_rows = len(extents) > 1 and extents[plain.order[1]] >= _SHORT_AXIS
    groups = plain.groups
    if interior.has_long_loop:
        groups = replace(groups, width=min(groups.width, _GPU_LOOPING))
    return [
        Lanes(plain.order, groups, items, spacing=0 if has_rows or items == 1 else _SPACING)
        for items in (first, second)
    ]
