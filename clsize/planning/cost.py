"""An estimate of how long launches take, good enough to rank the shapes of groups."""

from collections.abc import Sequence
from dataclasses import replace
from math import log2, prod

from clsize.model import (
    KernelTraits,
    Launch,
    Limits,
    Shape,
    largest_group_on_stack,
    round_up,
)
from clsize.planning.figures import LEAST_OPERATIONS, figures_for
from clsize.planning.request import Request

_CACHE_LINE_ITEMS = 16
_SHORTEST_STREAM = 64
_GROUPS_DISPATCHED_SINGLY = 16


def within_stack(limits: Limits, traits: KernelTraits) -> Limits:
    """The limits, narrowed to groups whose private arrays a CPU thread's stack can hold."""
    most = largest_group_on_stack(limits, traits.private_bytes)
    return (
        replace(limits, max_work_group_size=most) if most < limits.max_work_group_size else limits
    )


class CostModel:
    """Costs for one kernel on one device, over one range or parts of it."""

    def __init__(self, limits: Limits, traits: KernelTraits, request: Request) -> None:
        self.limits = limits
        self._extents = request.extents
        self._figures = figures = figures_for(limits)
        self._operations = traits.operations
        self.largest_safe = within_stack(limits, traits).max_work_group_size
        self.budget = min(self.largest_safe, figures.largest_group)
        if request.kernel_type is not None:
            self._operations = max(traits.operations, LEAST_OPERATIONS.get(request.kernel_type, 0))
            self.budget = min(self.budget, figures.budgets.get(request.kernel_type, self.budget))

        axes = len(request.extents)
        layout = request.layout or (traits.reads_along, traits.writes_along)
        reads, writes = ([axis for axis in along if axis < axes] for along in layout)
        is_cached = prod(request.extents) <= figures.cached_items
        self._stream_share = figures.cached_share if is_cached else 1
        self.main_axis = (writes or reads or [0])[0]
        """The axis along which memory is most likely contiguous."""
        strided: dict[int, list[float]] = {}
        for group, cost in ((reads, figures.strided_read), (writes, figures.strided_write)):
            for axis in group or [self.main_axis]:
                strided.setdefault(axis, []).append(cost)
        self._streams = [
            (self._memory_order(axis), len(costs), sum(costs) / len(costs))
            for axis, costs in strided.items()
        ]

    def seconds(self, launches: Sequence[Launch]) -> float:
        """The time that one launch takes among many: the longer of the host's and the device's."""
        figures = self._figures
        host = len(launches) * figures.host_launch_us * 1e-6
        device = sum(
            figures.device_launch_us * 1e-6 + self.device_seconds(extents, size or extents)
            for extents, size, _ in launches
        )
        # A fraction of the shorter time breaks ties between plans.
        return max(host, device) + min(host, device) / 8

    def device_seconds(self, extents: Shape, size: Shape) -> float:
        figures, units = self._figures, self.limits.compute_units
        items = prod(size)
        lanes = round_up(items, self.limits.subgroup_size) if figures.lockstep else items
        each = figures.group + lanes * self._operations * figures.operation + items * figures.item
        for order, count, strided in self._streams:
            each += items * count * self._stream(order, strided, size)
        groups = prod(extents) / items
        # On average, the last unit to finish is half a group behind the others.
        shared = each * (max(groups / units, 1) + (units - 1) / units / 2)
        shared += min(groups, _GROUPS_DISPATCHED_SINGLY) * figures.handout
        return (each if groups <= 1 else shared) * 1e-9

    def _memory_order(self, axis: int) -> list[int]:
        """The axes from the most to the least contiguous, given that `axis` is the most."""
        axes = range(len(self._extents))
        return sorted(axes, key=lambda other: (abs(other - axis), other))

    def _stream(self, order: list[int], strided: float, size: Shape) -> float:
        """One item's extra cost for a stream of accesses, over that of contiguous accesses."""
        figures = self._figures
        # A GPU coalesces within a sub-group only, which takes its items along axis 0 first.
        in_subgroup = list(size)
        if figures.lockstep:
            room = self.limits.subgroup_size
            for axis, length in enumerate(size):
                in_subgroup[axis] = min(length, room)
                room = max(round(room / in_subgroup[axis]), 1)

        run = coalesced = 1
        for place, axis in enumerate(order):  # noqa: B007
            run *= size[axis]
            coalesced *= in_subgroup[axis]
            if size[axis] < self._extents[axis]:
                break
        later_runs = prod(size[other] for other in order[place + 1 :])
        first_cut = next((a for a, length in enumerate(size) if length < self._extents[a]), axis)
        if later_runs == 1 and axis == first_cut and not figures.lockstep:
            # The next group carries on where this one ends.
            cost = 0.0
        else:
            cost = strided / coalesced**figures.stride_falloff
            cost += figures.restart / max(run, _SHORTEST_STREAM)
            if run < _CACHE_LINE_ITEMS:
                cost += figures.open_row * min(later_runs, 2048)
        if self._extents[order[0]] > _CACHE_LINE_ITEMS:
            cost += figures.interleaving * log2(prod(size[: order[0]]))
        return float(cost * self._stream_share)
