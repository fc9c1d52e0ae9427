"""Plans for kernels/ops/map_cpu.cl."""

from clsize.compute.tuned import TunedCpu
from clsize.graph.layouts import Axis
from clsize.model import ceil_div, round_up
from clsize.ops.cpu_tasks import (
    MOST_LANES,
    is_tidy,
    lanes_for,
    launch_for,
    streams_output,
    unroll_for,
)
from clsize.ops.index_spaces import IndexSpace, extent_of, first_of, longest, without
from clsize.ops.stages import Stage, Tiling, is_small, known_steps, tiling_defines

_STREAMED_ROW_VECTORS = 256  # shorter unaligned rows would mix streamed and plain stores in a line


def plan_map(space: IndexSpace, device: TunedCpu) -> Stage:
    tuning, small = device.ops.map, is_small(space, device)
    lanes = 1 if small else lanes_for(space, tuning)
    along = first_of(space.kept, max(lanes, 2)) or longest(space.kept, space)
    others = without(space.kept, along)
    # If some operand is contiguous on another axis, tiles keep its lines in the cache.
    crossing = next((axis for axis in others if is_closer(axis, along)), None)
    across = crossing or (others[0] if others else space.unit_axis)
    task_elements = device.ops.chunk_bytes // max(space.item_sizes)
    if crossing:
        tile = min(across.extent, device.ops.transpose_tile)
        chunk = round_up(device.ops.transpose_tile**2 // tile, MOST_LANES)
    else:
        chunk = 4 * task_elements
        tile = max(1, task_elements // along.extent)
    kept = without(others, across)
    chunks, tiles = ceil_div(along.extent, chunk), ceil_div(across.extent, tile)
    tasks = extent_of(kept) * chunks * tiles
    tiling = Tiling(along, across, kept, (), chunk, chunks, tile, tiles, 1, tasks, tasks)
    streaming = (
        not crossing
        and streams_output(space, device, along, lanes, space.elements)
        and (along.extent >= _STREAMED_ROW_VECTORS * lanes or is_tidy(space, along, lanes))
    )
    defines = {
        **tiling_defines(tiling, small=small),
        "LANES": lanes,
        "UNROLL": 1 if small else unroll_for(tuning),
        "STREAMING": streaming,
    }
    launch = launch_for(space, device, tasks)
    return Stage("ops/map_cpu.cl", defines, known_steps(along, small), tiling, ((launch, ()),))


def is_closer(axis: Axis, than: Axis) -> bool:
    pairs = zip(axis.strides[:-1], than.strides, strict=False)
    return any(0 < abs(own) < abs(other) for own, other in pairs)
