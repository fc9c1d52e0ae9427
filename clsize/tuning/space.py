"""The plans that are safe to try for one launch, each named by the local size of its bulk."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clsize.heuristics import zyx
from clsize.model import (
    KernelTraits,
    Launch,
    LaunchError,
    Limits,
    Observes,
    Plan,
    Shape,
    power_of_two_below,
)
from clsize.planning import shapes
from clsize.planning.cost import CostModel
from clsize.planning.figures import COMPILE_SECONDS, figures_for
from clsize.planning.planner import check_plan, make_plan
from clsize.planning.request import Request
from clsize.tuning import figures

Choice = Shape | Literal["auto", "driver"]
"""A local size, with edge launches where it is no divisor; or who picks one."""

GENERATED = ("zyx", "divisor", "tiling")
"""The origins of the candidates that no strategy asks for."""

_RULES = ("rusticl", "batchlas", "vkml")


class Space:
    """`group_cap` bounds each axis of a group, where memory may have been sized for that group."""

    def __init__(
        self,
        limits: Limits,
        traits: KernelTraits,
        request: Request,
        auto: Plan,
        group_cap: Shape | None = None,
    ) -> None:
        if request.layout:
            traits = replace(traits, reads_along=request.layout[0], writes_along=request.layout[1])
        self.limits, self.traits, self.request, self.auto = limits, traits, request, auto
        self.extents = request.extents
        self._group_cap = group_cap
        self._costs = figures_for(limits)
        self.model = CostModel(limits, traits, request)
        self.may_tile = traits.observes < Observes.GROUPS
        self.tiles_on_twin = traits.observes == Observes.RANGE
        self._cooperates = traits.observes == Observes.COOPERATION

        self._max_items = self.model.largest_safe
        caps = [self.extents, limits.max_work_item_sizes, group_cap or self.extents]
        if self._cooperates and traits.local_array_items:
            self._max_items = min(self._max_items, traits.local_array_items)
            caps.append(traits.local_array_shape or self.extents)
        self._max_sizes = [min(self._max_items, *sizes) for sizes in zip(*caps, strict=False)]
        # A driver knows nothing of the kernel's arrays, and may pick any size that it allows.
        self._trusts_driver = (
            not self._cooperates
            and group_cap is None
            and self._max_items == limits.max_work_group_size
        )

    def allows(self, choice: Choice) -> bool:
        """Whether `choice` is safe for the kernel. `plan` checks that it is legal."""
        if choice == "auto":
            sizes = zip(self.shape_of("auto"), self._group_cap or self.extents, strict=True)
            return all(size <= most for size, most in sizes)
        if self.traits.required_size or self.traits.rounds_by_shape:
            return False
        if choice == "driver":
            return self._trusts_driver
        return (
            len(choice) == len(self.extents)
            and prod(choice) <= self._max_items
            and all(size <= most for size, most in zip(choice, self._max_sizes, strict=True))
            and (self.may_tile or self._divides(choice))
            # Tree reductions are often right for powers of two alone.
            and (not self._cooperates or prod(choice).bit_count() == 1)
        )

    def plan(self, choice: Choice, reason: str = "a candidate") -> Plan:
        """Raises LaunchError unless `choice` is both safe and legal."""
        if not self.allows(choice):
            raise LaunchError(f"the local size {choice} is not known to be safe for this kernel")
        plan = self.unchecked_plan(choice, reason)
        check_plan(self.limits, self.traits, plan, self.request.offset)
        return plan

    def unchecked_plan(self, choice: Choice, reason: str = "a candidate") -> Plan:
        """Like `plan`, without the checks of safety and legality."""
        if choice == "auto":
            return self.auto
        if choice == "driver":
            return Plan((shapes.whole(self.extents, None),), reason)
        (bulk, origin), *edges = shapes.split(self.extents, choice)
        parts = [Launch(box, self._edge_size(box, choice), offset) for box, offset in edges]
        return Plan((Launch(bulk, choice, origin), *parts), reason, self._needs_twin(choice))

    def choices(self) -> dict[Choice, str]:
        """Every candidate, with where it comes from."""
        origins: dict[Choice, list[str]] = {"auto": ["auto"]}
        alone = self.auto.launches[0].local_size or "driver"
        same_as_auto = alone if len(self.auto.launches) == 1 else None
        for choice, name in self._named():
            if choice == same_as_auto or self.allows(choice):
                origins.setdefault("auto" if choice == same_as_auto else choice, []).append(name)
        found = {choice: ", ".join(names) for choice, names in origins.items()}
        for shape, name in self._generated():
            if shape != alone:
                found.setdefault(shape, name)
        if not self.allows("auto"):
            del found["auto"]
        return found

    def shape_of(self, choice: Choice) -> Shape:
        """The local size of most work-items; for the driver, a guess."""
        size = self.auto.launches[0].local_size if choice == "auto" else choice
        return size if isinstance(size, tuple) else shapes.drivers_shape(self.limits, self.extents)

    def launches_of(self, choice: Choice) -> int:
        if isinstance(choice, str):
            return len(self.auto.launches) if choice == "auto" else 1
        return 1 << sum(e % size > 0 for e, size in zip(self.extents, choice, strict=True))

    def estimates(self, choices: Sequence[Choice]) -> NDArray[np.float64]:
        """The cost model's seconds: a row for each choice, and a column for each likely layout.

        Edges count as launches only.
        """
        models, mixtures = self._layouts
        sizes = list(map(self.shape_of, choices))
        by_model = [[m.device_seconds(self.extents, shape) for m in models] for shape in sizes]
        launches = np.array([self.launches_of(choice) for choice in choices])
        device = np.einsum("ij,kj", by_model, mixtures)
        device += launches[:, None] * self._costs.device_launch_us * 1e-6
        host = np.array([self.with_overheads(0, choice) for choice in choices])
        seconds: NDArray[np.float64] = np.maximum(device, host[:, None])
        return seconds

    @property
    def layout_odds(self) -> list[float]:
        """For each column of `estimates`, how common its layout is."""
        odds = []
        for shares in self._layouts[1]:
            is_transpose, is_along_middle = sum(map(bool, shares)) > 1, any(shares[1:-1])
            odds.append(figures.RARE_LAYOUT_ODDS ** (is_transpose + is_along_middle))
        return odds

    def group_overhead(self, choice: Choice) -> float:
        """What starting its groups costs, whatever the kernel does."""
        groups = prod(self.extents) / prod(self.shape_of(choice))
        return groups * self._costs.group * 1e-9 / self.limits.compute_units

    def with_overheads(self, device: float, choice: Choice) -> float:
        """The time of one launch among many, from its time on the device."""
        # A twin's arguments are set for each launch, which takes about as long as one.
        parts, costs = self.launches_of(choice), self._costs
        host = ((parts + 1) / 2 + self._needs_twin(choice)) * costs.host_launch_us
        return max(device + parts * costs.device_launch_us * 1e-6, host * 1e-6)

    def may_hide_compiling(self, excess: float) -> bool:
        """Whether a first timing, `excess` seconds over the usual, should be taken again."""
        return excess > COMPILE_SECONDS / 4 and self.limits.compiles_each_local_size

    def carried_over(self, size: Shape, measured: "Space") -> Shape | None:
        """What `size`, found best on a neighbouring range, becomes here; None if it fits badly."""
        if len(size) != len(self.extents) or not measured.allows(size):
            return None
        fitted = []
        for length, old, new, most in zip(
            size, measured.extents, self.extents, self._max_sizes, strict=True
        ):
            # A whole row stays a whole row, and a near divisor saves an edge.
            length = min(new if length == old else length, most)
            divisor = shapes.largest_divisor(new, length)
            is_aligned = length.bit_count() == 1 and self.limits.device_type != "cpu"
            fitted.append(divisor if divisor >= 0.75 * length and not is_aligned else length)
        shape = tuple(fitted)
        if not self.allows(shape):
            return None
        before, after = measured._estimate_over_auto(size), self._estimate_over_auto(shape)
        return shape if after <= max(before, 1) * figures.CARRY_OVER_SLACK else None

    @cached_property
    def _layouts(self) -> tuple[list[CostModel], list[list[float]]]:
        """Where the source hides the contiguous axis, a model for each; and how to mix them."""
        traits = self.traits
        axes = [(axis,) for axis, extent in enumerate(self.extents) if extent > 1]
        if traits.writes_along or len(axes) < 2:
            return [self.model], [[1.0]]
        guesses = [
            replace(traits, reads_along=traits.reads_along or a, writes_along=a) for a in axes
        ]
        # Reading along one axis and writing along another costs a part of each.
        share = self._costs.strided_read / (self._costs.strided_read + self._costs.strided_write)
        mixtures = [
            [share * (axis == reads) + (1 - share) * (axis == writes) for axis in axes]
            for writes in axes
            for reads in ([writes] if traits.reads_along else axes)
        ]
        return [CostModel(self.limits, guess, self.request) for guess in guesses], mixtures

    def _estimate_over_auto(self, size: Shape) -> float:
        """Its estimated time over `auto`'s, for the layout where that ratio is lowest."""
        its, autos = self.estimates([size, "auto"])
        return float(min(its / autos))

    def _needs_twin(self, choice: Choice) -> bool:
        return self.tiles_on_twin and self.launches_of(choice) > 1

    def _divides(self, shape: Shape) -> bool:
        return self.launches_of(shape) == 1

    def _named(self) -> Iterator[tuple[Choice, str]]:
        if self.traits.required_size:
            return
        yield "driver", "driver"
        if self.limits.device_type == "cpu":
            # A whole row is so often best on a CPU that it is always tried.
            axis = next((a for a in self.traits.writes_along if a < len(self.extents)), 0)
            row = shapes.largest_divisor(self.extents[axis], self._max_sizes[axis])
            yield tuple(row if other == axis else 1 for other in range(len(self.extents))), "row"
        for rule in _RULES:
            plan = make_plan(self.limits, self.traits, self.request._replace(strategy=rule))
            yield plan.launches[0].local_size or "driver", rule

    def _generated(self) -> Iterator[tuple[Shape, str]]:
        if self.traits.required_size:
            return
        splits = self._zyx_splits()
        by_axis = []
        for extent, most in zip(self.extents, self._max_sizes, strict=True):
            sizes = {
                size for size in shapes.powers_of_two(most) if self.may_tile or extent % size == 0
            }
            if not self._cooperates:
                sizes.update(shapes.useful_divisors(extent, most))
            by_axis.append(sorted(sizes))
        for shape in shapes.combinations(by_axis, self._max_items):
            # A twin has groups of its own, so one tiling on it is the same as another.
            if self._needs_twin(shape):
                continue
            kind = "divisor" if self._divides(shape) else "tiling"
            yield shape, "zyx" if shape in splits else kind

    def _zyx_splits(self) -> set[Shape]:
        limits = replace(self.limits, max_work_group_size=power_of_two_below(self._max_items))
        found = latest = {(1,) * len(self.extents)}
        for _ in self.extents:
            latest = {
                (*shape[:axis], factor, *shape[axis + 1 :])
                for shape in latest
                for axis, factor in zyx.local_splits(limits, self.extents, shape)
            }
            found = found | latest
        return found

    def _edge_size(self, box: Shape, bulk: Shape) -> Shape:
        """The bulk's local size, clipped to the edge and then grown back along other axes."""
        is_tiny = prod(box) < figures.TINY_EDGE_SHARE * prod(self.extents)
        if is_tiny and self.limits.compiles_each_local_size:
            return (1,) * len(box)
        size = list(map(min, box, bulk))
        for axis in sorted(range(len(box)), key=lambda axis: -bulk[axis]):
            room = min(prod(bulk) // prod(size), self._max_sizes[axis] // size[axis])
            size[axis] *= shapes.largest_divisor(box[axis] // size[axis], room)
        return tuple(size)
