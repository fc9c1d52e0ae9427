"""What would unlock a better plan for a launch."""

from dataclasses import replace
from math import prod

from clsize.model import KernelTraits, Launch, Limits, Observes, Shape, divisors
from clsize.planning.cost import CostModel
from clsize.planning.planner import make_plan
from clsize.planning.request import Request
from clsize.planning.shapes import largest_divisor_shape
from clsize.planning.strategies import strategy_name

# The cost model is rough, so it must promise this much before anyone is asked to change code.
_WORTH_SAYING = 2
TINY_GROUP = 8
"""Groups below this size suit no kernel that is free to have larger ones."""
_PADDING = "round the range up to a multiple of {} and check the bounds in the kernel"


def counted(shape: Shape) -> str:
    return " x ".join(f"{size:,}" for size in shape)


def for_given_size(
    limits: Limits, traits: KernelTraits, launch: Launch, may_have_twin: bool
) -> str | None:
    extents, size, _ = launch
    if size is None:
        return None
    is_poor = _tiling_pays(limits, traits, Request(extents, (0,) * len(extents)), size)
    asks = f"the call asks for groups of {counted(size)}"
    if traits.observes < Observes.GROUPS and (is_poor or may_have_twin):
        gain = "better groups" if is_poor else "a specialised twin"
        return f"{asks}, which the kernel cannot see; pass None or --override-local, for {gain}"
    if is_poor and prod(size) < TINY_GROUP:
        return f"{asks}; if the kernel is right at any size, pass None and clsize will choose"
    return None


def for_null_size(
    limits: Limits, traits: KernelTraits | None, request: Request, launches: tuple[Launch, ...]
) -> str | None:
    """`traits` is None when the strategy does not read the kernel."""
    if len(launches) != 1 or request.coverage != "exact":
        return None
    extents = request.extents
    chosen = launches[0].local_size
    size = chosen or largest_divisor_shape(limits, extents, limits.max_work_group_size)
    if not _tiling_pays(limits, traits or KernelTraits(), request, size):
        return None
    is_prime = len(extents) == 1 and len(divisors(extents[0], extents[0])) == 2
    # The driver does not tell what it chose, unless it had no choice.
    groups = f"of {counted(size)}" if chosen or prod(size) == 1 else "that divide it"
    effect = f"the {'prime ' * is_prime}range {counted(extents)} runs in groups {groups}"
    padding = _PADDING.format(min(256 if len(extents) == 1 else 16, limits.max_work_group_size))
    if traits is None:
        name = strategy_name(request.strategy)
        return f"under the strategy {name}, {effect}; auto would tile it if the kernel allows"
    if traits.observes == Observes.COOPERATION:
        return f"{traits.evidence}, so {effect}; {padding}" if prod(size) < TINY_GROUP else None
    if traits.observes == Observes.RANGE:
        return (
            f"{traits.evidence}, and no twin has been used, so {effect}; "
            "pass the range as an argument instead, or call clsize.plan first"
        )
    if traits.observes == Observes.GROUPS:
        if traits.reads_group_ids:
            padding = f"index by get_global_id alone, or {padding}"
        return f"{traits.evidence}, so {effect}; {padding}"
    return None


def _tiling_pays(limits: Limits, traits: KernelTraits, request: Request, size: Shape) -> bool:
    free = replace(traits, observes=Observes.GLOBAL_IDS)
    request = request._replace(strategy="auto")
    model = CostModel(limits, free, request)
    now = model.seconds([Launch(request.extents, size, request.offset)])
    return now > _WORTH_SAYING * model.seconds(make_plan(limits, free, request).launches)
