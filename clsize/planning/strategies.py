"""The strategies by name, and the local size that each published rule asks for."""

from collections.abc import Callable, Hashable, Iterable
from math import prod

from clsize.heuristics import batchlas, rusticl, vkml
from clsize.model import (
    ArgumentError,
    KernelType,
    Launch,
    Limits,
    Shape,
    as_shape,
    check_launch,
)

Rule = Callable[[Limits, Shape], Iterable[int] | None]
"""A user's strategy: from limits and a range to a local size, or None for the driver's."""

Strategy = str | Rule

STRATEGIES = ("auto", "adaptive", "rusticl", "batchlas", "vkml", "driver")


def checked_strategy(strategy: Strategy | None) -> Strategy:
    if strategy is None:
        return "auto"
    if isinstance(strategy, str) and strategy in STRATEGIES:
        return strategy
    if callable(strategy):
        # Plans are cached by strategy.
        return strategy if isinstance(strategy, Hashable) else strategy.__call__
    raise ArgumentError(
        f"unknown strategy {strategy!r}; choose from {', '.join(STRATEGIES)}, "
        "or give a function of (limits, global_size)"
    )


def strategy_name(strategy: Strategy) -> str:
    return strategy if isinstance(strategy, str) else getattr(strategy, "__name__", repr(strategy))


def rule_size(
    strategy: Strategy, limits: Limits, extents: Shape, kernel_type: KernelType | None
) -> Shape | None:
    """A rule's size, which may not divide the range; or None for the driver's choice."""
    if strategy == "rusticl":
        return rusticl.local_size(limits, extents)
    if strategy == "vkml":
        return vkml.local_size(limits, extents)
    if strategy == "batchlas":
        kernel_type = kernel_type or KernelType.ELEMENTWISE
        return _fill_axes(
            limits, extents, batchlas.work_group_size(limits, kernel_type, prod(extents))
        )
    answer = strategy(limits, extents) if callable(strategy) else None
    if answer is None:
        return None
    size = as_shape(answer, f"the local size from {strategy_name(strategy)}", 1)
    one_group = size if len(size) == len(extents) else extents
    check_launch(limits, Launch(one_group, size, (0,) * len(extents)))
    return size


def group_size(
    limits: Limits,
    kernel_type: KernelType,
    work_items: int,
    strategy: Strategy = "auto",
    preferred: int | None = None,
) -> int:
    """A legal 1-D group size for one of clsize's own kernels, which check their bounds."""
    work_items = max(work_items, 1)
    by_rule = rule_size(strategy, limits, (work_items,), kernel_type)
    if by_rule is not None:
        return by_rule[0]
    if preferred is not None:
        return min(preferred, limits.axis_limit(0))
    return batchlas.work_group_size(limits, kernel_type, work_items)


def _fill_axes(limits: Limits, extents: Shape, budget: int) -> Shape:
    sizes = []
    for axis, extent in enumerate(extents):
        sizes.append(min(budget, extent, limits.axis_limit(axis)))
        budget //= sizes[-1]
    return tuple(sizes)
