"""The `auto` strategy: the plan of least estimated time among those that are safe."""

from dataclasses import replace
from math import prod
from operator import mul

from clsize.heuristics import rusticl, vkml
from clsize.model import (
    KernelTraits,
    KernelType,
    Launch,
    LaunchError,
    Limits,
    Observes,
    Plan,
    Shape,
    check_launch,
    power_of_two_below,
)
from clsize.planning.cost import CostModel
from clsize.planning.coverage import covering
from clsize.planning.figures import DRIVER_SEARCH_SECONDS
from clsize.planning.request import Request
from clsize.planning.shapes import (
    combinations,
    divisor_shapes,
    largest_divisor,
    powers_of_two,
    split,
    useful_divisors,
    whole,
)

Launches = tuple[Launch, ...]

# The model is rough, so a plan with more parts must be estimated this much faster.
_MIN_TILING_SPEEDUP = 1.05


def auto_plan(limits: Limits, traits: KernelTraits, request: Request) -> Plan:
    extents = request.extents
    # A kernel that may not be valid under the driver's choice has no bits of the driver's to keep.
    relies_on_size = traits.observes == Observes.COOPERATION and (
        traits.local_array_shape or not traits.has_simple_cooperation
    )
    if traits.rounds_by_shape and request.coverage == "exact" and not relies_on_size:
        return Plan((whole(extents, None),), f"auto: {traits.rounds_by_shape}")
    model = CostModel(limits, traits, request)
    is_tree = request.kernel_type in (KernelType.REDUCTION, KernelType.SCAN)
    if traits.observes == Observes.COOPERATION or (is_tree and traits.observes == Observes.GROUPS):
        return _cooperative_plan(model, traits, request)
    if request.coverage != "exact":
        return _padded_plan(model, request)

    hint = _usable_hint(limits, traits, request)
    if hint and traits.observes == Observes.GROUPS:
        return Plan((whole(extents, hint),), f"auto: {traits.evidence}, and hints at this size")

    single = (whole(extents, _best_divisor(model, extents)),)
    seconds, choice = model.seconds(single), "this is the best divisor"
    by_driver = _oversized_driver_choice(limits, extents)
    if by_driver:
        its_seconds = model.seconds((whole(extents, by_driver),)) + DRIVER_SEARCH_SECONDS
        if its_seconds < seconds:
            single, seconds = (whole(extents, None),), its_seconds
            choice = "the driver's choice, which may exceed the kernel's stated maximum, is best"
    may_be_uneven = _may_be_uneven(limits, traits)
    if may_be_uneven:
        uneven = _best_shape(model, extents, _all_shapes(model, extents))
        if model.seconds((whole(extents, uneven),)) * _MIN_TILING_SPEEDUP < seconds:
            single, choice = (whole(extents, uneven),), "the last groups are smaller than the rest"
    if traits.observes == Observes.GROUPS or may_be_uneven:
        return Plan(single, f"auto: {traits.evidence}: one launch; {choice}")

    tiled = _best_tiling(model, request)
    if tiled is None or model.seconds(tiled) * _MIN_TILING_SPEEDUP > seconds:
        return Plan(
            single, f"auto: {traits.evidence}: one launch; {choice}, and tiling would gain nothing"
        )
    needs_twin = traits.observes == Observes.RANGE
    on_what = ", as one launch of a twin that is given the range" if needs_twin else ""
    reason = f"auto: {traits.evidence}: an aligned bulk plus edges{on_what}"
    return Plan(tiled, reason, needs_twin)


def frugal_plan(limits: Limits, traits: KernelTraits, request: Request) -> Plan:
    """For a range seen once where each new local size costs a compile: reuse a few sizes."""
    model = CostModel(limits, traits, request)
    extents = request.extents
    axis = model.main_axis

    def along(size: int) -> Shape:
        return tuple(size if index == axis else 1 for index in range(len(extents)))

    largest = min(limits.axis_limit(axis), extents[axis], model.budget)
    sizes = [along(size) for size in (1, 16, 256) if size <= largest]
    options: list[Launches] = [
        (whole(extents, size),) for size in sizes if extents[axis] % size[axis] == 0
    ]
    if traits.observes == Observes.GLOBAL_IDS:
        bulk, *edges = split(extents, sizes[-1])
        parts = [Launch(box, along(1), offset) for box, offset in edges]
        options.append((Launch(bulk[0], sizes[-1], bulk[1]), *parts))
    legal = [launches for launches in options if _is_legal(limits, launches, request)]
    return Plan(min(legal, key=model.seconds), "auto: a range seen once reuses compiled sizes")


def _may_be_uneven(limits: Limits, traits: KernelTraits) -> bool:
    return limits.non_uniform_groups and not traits.may_assume_equal_groups


def _cooperative_plan(model: CostModel, traits: KernelTraits, request: Request) -> Plan:
    suggested = limits = model.limits
    if traits.local_array_items:
        by_axis = traits.local_array_shape or (traits.local_array_items,) * 3
        suggested = replace(
            limits,
            max_work_group_size=min(
                limits.max_work_group_size, power_of_two_below(traits.local_array_items)
            ),
            max_work_item_sizes=tuple(
                map(min, limits.max_work_item_sizes, map(power_of_two_below, by_axis))
            ),
        )
    evidence = traits.evidence
    if traits.observes != Observes.COOPERATION:
        evidence = "it is a reduction or a scan"

    size = _usable_hint(suggested, traits, request)
    choice = "the size that it hints at"
    if size is None and request.coverage == "exact":
        size, choice = rusticl.local_size(suggested, request.extents), "the rusticl rule"
        if traits.has_simple_cooperation:
            size = _best_multiple(
                model, suggested, request.extents, size, _may_be_uneven(limits, traits)
            )
            choice = "the best multiple of the rusticl rule's size"
    elif size is None:
        rounded = tuple(power_of_two_below(2 * extent - 1) for extent in request.extents)
        budget = power_of_two_below(min(suggested.max_work_group_size, model.budget))
        sizes = [powers_of_two(min(e, suggested.axis_limit(a))) for a, e in enumerate(rounded)]
        size, choice = _best_padded(model, request, combinations(sizes, budget)), "a power of two"
    if suggested != limits:
        choice += f", within the {suggested.max_work_group_size} that its local arrays suggest"
    launch = covering(limits, request, size)
    return Plan((launch,), f"auto: {evidence}: one launch, by {choice}")


def _best_multiple(
    model: CostModel, limits: Limits, extents: Shape, unit: Shape, may_be_uneven: bool
) -> Shape:
    """A kernel that pairs up its work-items, as it may under `unit`, still finds whole pairs."""
    factors = []
    for axis, (extent, size) in enumerate(zip(extents, unit, strict=True)):
        most = max(min(extent, limits.axis_limit(axis)) // size, 1)
        uneven = powers_of_two(most) if may_be_uneven else []
        factors.append(sorted({*useful_divisors(extent // size, most), *uneven}))
    room = max(min(limits.max_work_group_size, model.budget) // prod(unit), 1)
    shapes = [tuple(map(mul, unit, each)) for each in combinations(factors, room)]
    return _best_shape(model, extents, [unit, *shapes])


def _padded_plan(model: CostModel, request: Request) -> Plan:
    limits, extents = model.limits, request.extents
    size = _best_padded(model, request, _all_shapes(model, extents))
    # vkml's rule keeps the count of groups and shares the range evenly among them.
    evened = vkml.local_size(replace(limits, max_work_item_sizes=size), extents)
    launch = covering(limits, request, _best_padded(model, request, [size, evened]))
    guarantee = "checks its bounds" if request.coverage == "padded" else "strides over the grid"
    return Plan((launch,), f"auto: the caller guarantees that the kernel {guarantee}")


def _best_padded(model: CostModel, request: Request, shapes: list[Shape]) -> Shape:
    as_padded = request._replace(coverage="padded")
    launches = [(covering(model.limits, as_padded, shape),) for shape in shapes]
    ranked = sorted(zip(map(model.seconds, launches), shapes, launches, strict=True))
    return next((s for _, s, one in ranked if _is_legal(model.limits, one, request)), shapes[0])


def _usable_hint(limits: Limits, traits: KernelTraits, request: Request) -> Shape | None:
    """The hinted size, unless it is illegal here or too small to fill a sub-group."""
    hint = traits.size_hint
    if hint is None or prod(hint) < min(limits.subgroup_size, limits.max_work_group_size):
        return None
    size = hint[: len(request.extents)]
    fits = prod(size) == prod(hint) and all(size)
    return size if fits and _is_legal(limits, (covering(limits, request, size),), request) else None


def _best_divisor(model: CostModel, extents: Shape) -> Shape:
    return _best_shape(model, extents, divisor_shapes(model.limits, extents, model.budget))


def _best_shape(model: CostModel, extents: Shape, shapes: list[Shape]) -> Shape:
    return min(shapes, key=lambda shape: model.device_seconds(extents, shape))


def _oversized_driver_choice(limits: Limits, extents: Shape) -> Shape | None:
    """NVIDIA's own choice, where that is a row longer than the kernel's stated maximum."""
    if limits.driver_row_limit <= limits.max_work_group_size:
        return None
    if largest_divisor(extents[0], limits.max_work_group_size) >= limits.subgroup_size:
        return None
    row = largest_divisor(extents[0], limits.driver_row_limit)
    return (row, 1, 1)[: len(extents)] if row > limits.max_work_group_size else None


def _all_shapes(model: CostModel, extents: Shape) -> list[Shape]:
    sizes = []
    for axis, extent in enumerate(extents):
        largest = min(extent, model.budget, model.limits.axis_limit(axis))
        sizes.append(sorted({*powers_of_two(largest), *useful_divisors(extent, largest)}))
    return combinations(sizes, model.budget)


def _best_tiling(model: CostModel, request: Request) -> Launches | None:
    """For each set of axes that could be split, the best bulk shape; then the best of those."""
    extents = request.extents
    by_split_axes: dict[tuple[bool, ...], tuple[float, Shape]] = {}
    for shape in _all_shapes(model, extents):
        remainders = [extent % size for extent, size in zip(extents, shape, strict=True)]
        if any(remainders):
            axes = tuple(map(bool, remainders))
            candidate = model.device_seconds(extents, shape), shape
            by_split_axes[axes] = min(candidate, by_split_axes.get(axes, candidate))

    best: Launches | None = None
    for bulk_seconds, shape in sorted(by_split_axes.values()):
        if best and bulk_seconds > model.seconds(best):
            break
        (bulk, origin), *edges = split(extents, shape)
        parts = [Launch(box, _edge_size(model, box, bulk_seconds), at) for box, at in edges]
        launches: Launches = (Launch(bulk, shape, origin), *parts)
        if not _is_legal(model.limits, launches, request):
            launches = _mirrored(launches, extents)
        is_better = best is None or model.seconds(launches) < model.seconds(best)
        if is_better and _is_legal(model.limits, launches, request):
            best = launches
    return best


def _edge_size(model: CostModel, box: Shape, bulk_seconds: float) -> Shape:
    ones = (1,) * len(box)
    # Groups of 1 fit every edge, so they are compiled only once, and on a small edge cost nothing.
    if (
        model.limits.compiles_each_local_size
        and model.device_seconds(box, ones) < bulk_seconds / 100
    ):
        return ones
    return _best_divisor(model, box)


def _mirrored(launches: Launches, extents: Shape) -> Launches:
    """The same launches with the edges at the start of the range, which keeps offsets small."""
    return tuple(
        launch._replace(
            offset=tuple(
                extent - start - length
                for extent, start, length in zip(
                    extents, launch.offset, launch.global_size, strict=True
                )
            )
        )
        for launch in launches
    )


def _is_legal(limits: Limits, launches: Launches, request: Request) -> bool:
    try:
        for launch in launches:
            check_launch(limits, launch.moved_by(request.offset))
    except LaunchError:
        return False
    return True
