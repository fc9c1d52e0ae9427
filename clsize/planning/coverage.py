"""The grid for a local size, given the coverage that the caller guarantees."""

from math import prod

from clsize.model import Launch, Limits, Shape, ceil_div
from clsize.planning.figures import figures_for
from clsize.planning.request import Request
from clsize.planning.shapes import padded, whole


def covering(limits: Limits, request: Request, local_size: Shape) -> Launch:
    if request.coverage == "exact":
        return whole(request.extents, local_size)
    if request.coverage == "padded":
        return padded(request.extents, local_size)

    counts = list(map(ceil_div, request.extents, local_size))
    figures = figures_for(limits)
    wanted = max(
        limits.compute_units * figures.stride_groups_per_unit,
        prod(counts) // figures.most_strides,
    )
    # The last axes shrink first, so that neighbours along the first stay together.
    for axis in reversed(range(len(counts))):
        others = prod(counts) // counts[axis]
        counts[axis] = min(counts[axis], ceil_div(wanted, others), limits.max_group_counts[axis])
    return whole(tuple(c * s for c, s in zip(counts, local_size, strict=True)), local_size)
