"""What a plan consists of, and the steps that the CPU's and the GPU's plans share."""

import struct
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from clsize.compute.tuned import TunedDevice
from clsize.graph.layouts import Axis
from clsize.heuristics import batchlas, cubek
from clsize.model import KernelType, Launch, Limits, ceil_div, round_up
from clsize.ops.index_spaces import IndexSpace, extent_of
from clsize.ops.operations import Family
from clsize.planning.strategies import group_size

MOST_UNROLL = 16  # merge_all in kernels/ops/states.h takes no more
PLAIN_BLOCKS = 8  # a sum of this many blocks is accurate without compensation

_KINDS = {"map": KernelType.ELEMENTWISE, "reduce": KernelType.REDUCTION, "scan": KernelType.SCAN}

_GENERAL_AXES = 3  # small problems are padded to this many, so that they share a kernel
_LONGEST_CHAIN = 2**22  # float32 counts of elements stay exact in a running total


class Tiling(NamedTuple):
    """The kernel argument that kernels/ops/layout.h describes."""

    along: Axis
    across: Axis
    kept: tuple[Axis, ...]
    reduced: tuple[Axis, ...] = ()
    chunk: int = 0
    chunks: int = 1
    tile: int = 1
    tiles: int = 1
    pass_chunk: int = 1
    tasks_per_split: int = 1
    tasks: int = 1
    split_stride: int = 0

    def packer(
        self, kept_axes: int, reduced_axes: int, family: Family, capacity: int = 1
    ) -> Callable[[int], bytes]:
        """From a batch size to the argument's bytes, for a kernel built for so many axes.

        `capacity` is the size that this tiling is for. It must not be split if any other is asked.
        """
        unit = Axis(1, (0,) * len(self.along.strides))
        kept = (*self.kept, *[unit] * kept_axes)[:kept_axes]
        reduced = (*self.reduced, *[unit] * reduced_axes)[:reduced_axes]
        axes, width = (self.along, self.across, *kept, *reduced), 1 + len(unit.strides)
        numbers = [number for axis in axes for number in (axis.extent, *axis.strides)]
        outputs, passes, chunk, _, tile, _, _, tasks_per_split, tasks = range(
            len(numbers), len(numbers) + 9
        )
        numbers += (extent_of(kept), extent_of(reduced), *self[4:])
        scaled = [k * width for k, axis in enumerate(axes) if axis.is_batch]
        cut = None  # the places of a batch axis's extent and of the length of its parts
        if any(axis.is_batch for axis in kept):
            scaled += outputs, tasks_per_split, tasks
        elif any(axis.is_batch for axis in reduced):
            scaled.append(passes)
        elif self.along.is_batch:
            cut = (0, chunk) if family == "map" else None
        elif self.across.is_batch:
            cut = width, tile
        pack = struct.Struct(f"{len(numbers)}q").pack

        def packed(batch: int) -> bytes:
            own = numbers[:]
            for k in scaled:
                own[k] = -(-own[k] * batch // capacity)
            if cut:  # the count of parts follows their length
                parts = -(-own[cut[0]] // own[cut[1]])
                own[tasks] = own[tasks_per_split] = own[tasks] // own[cut[1] + 1] * parts
                own[cut[1] + 1] = parts
            return pack(*own)

        return packed


class Cuts(NamedTuple):
    """How the elements of one output are shared out: chunks of `along`, by runs of passes."""

    chunk: int
    chunks: int
    pass_chunk: int
    splits: int


class Stage(NamedTuple):
    """One kernel and its launches."""

    file: str
    defines: dict[str, object]
    steps: tuple[int | None, ...]
    """Each operand's stride between lanes, where it is compiled in."""
    tiling: Tiling
    launches: tuple[tuple[Launch, tuple[int, ...]], ...]
    """Each with the arguments that differ between them."""
    splits: int = 1
    shared_bytes: int = 0
    """What a split scan needs for its carries."""


class GeneralStage(NamedTuple):
    """One launch of a general kernel, which `request` tells what to compute and where."""

    file: str
    defines: dict[str, object]
    tiling: Tiling
    request: bytes
    """What follows the tiling in its argument."""
    launch: Launch
    inputs: int
    """How many the kernel takes, each as both an array and a constant."""


def planned_group(space: IndexSpace, device: TunedDevice, work_items: int) -> int:
    preferred = getattr(device.ops, space.family).group_size
    return group_size(device.limits, _KINDS[space.family], work_items, space.strategy, preferred)


def is_small(space: IndexSpace, device: TunedDevice) -> bool:
    return max(space.elements, space.outputs) < int(device.ops.small_elements)


def tiling_defines(tiling: Tiling, *, small: bool, narrow: bool = False) -> dict[str, object]:
    least = _GENERAL_AXES if small else 1
    return {
        "KEPT_AXES": max(least, len(tiling.kept)),
        "REDUCED_AXES": max(least, len(tiling.reduced)),
        "HAS_PASSES": small or bool(tiling.reduced),
        "IS_SPLIT": tiling.tasks > tiling.tasks_per_split,
        "INDEX_TYPE": "int" if narrow else "long",
        "UNSIGNED_INDEX_TYPE": "uint" if narrow else "ulong",
    }


def known_steps(axis: Axis, small: bool, largest: int = 1) -> tuple[int | None, ...]:
    return tuple(s if not small and 0 <= s <= largest else None for s in axis.strides)


def is_aligned(space: IndexSpace, operand: int, lane_axis: Axis, lanes: int) -> bool:
    """Whether every vector of an operand is contiguous and starts at a multiple of `lanes`."""
    others = (axis for axis in space.kept + space.reduced if axis is not lane_axis)
    return (
        lane_axis.strides[operand] == 1
        and space.starts[operand] % lanes == 0
        and all(axis.strides[operand] % lanes == 0 for axis in others)
    )


def splits_to_fill(limits: Limits, wanted: int, batch: int, most: int) -> int:
    """BatchLAS's decomposition, on a device that takes `wanted` tasks to fill."""
    filled = replace(limits, compute_units=max(wanted, 1))
    parts = batchlas.matrix_decomposition(filled, KernelType.REDUCTION, batch, max(most, 1), 1)
    return parts.groups_per_matrix


def cut(length: int, passes: int, splits: int, multiple: int, longest: int | None = None) -> Cuts:
    """About `splits` parts, of whole passes if there are enough, in chunks of at most `longest`."""
    splits = max(splits, ceil_div(length * passes, _LONGEST_CHAIN))
    chunks = ceil_div(splits, passes)
    if longest is not None:
        chunks = max(chunks, ceil_div(length, longest))
    chunk = round_up(max(1, ceil_div(length, chunks)), multiple)
    chunks = max(1, ceil_div(length, chunk))
    pass_chunk = ceil_div(passes, min(passes, ceil_div(splits, chunks)))
    return Cuts(chunk, chunks, pass_chunk, chunks * ceil_div(passes, pass_chunk))


def with_cuts(tiling: Tiling, cuts: Cuts, tasks_per_split: int, split_stride: int = 0) -> Tiling:
    return tiling._replace(
        chunk=cuts.chunk,
        chunks=cuts.chunks,
        pass_chunk=cuts.pass_chunk,
        tasks_per_split=tasks_per_split,
        tasks=tasks_per_split * cuts.splits,
        split_stride=split_stride,
    )


def grid(limits: Limits, groups: int, group_size: int) -> Launch:
    """At least `groups` groups, spread over further axes by cubek's rule if one is too short."""
    first, *others = limits.max_group_counts
    first = min(first, limits.max_global_size // group_size)
    x, y, z = cubek.spread((first, *others), max(groups, 1))
    if y == z == 1:
        return Launch((x * group_size,), (group_size,), (0,))
    return Launch((x * group_size, y, z), (group_size, 1, 1), (0, 0, 0))
