"""Finds the plan for a call that has not been seen exactly, from one for a class of batch sizes."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from clsize.compute.plans import FixedBatchError, GraphPlan, Resize, Step, plan_graph
from clsize.compute.targets import Target
from clsize.graph.layouts import SMALLEST_BATCH, Layout, batch_capacity
from clsize.graph.nodes import Graph, Result, batched_slots, mapped
from clsize.model import Error
from clsize.planning.strategies import Strategy, checked_strategy

Key = tuple[Hashable, ...]
"""What a call's graph and plan depend on. Each array is there as its `Layout`."""


class _BatchClass(NamedTuple):
    """A plan of one step for the largest batch of a class, and what adapts it to the others."""

    plan: GraphPlan
    resize: Resize
    capacity: int
    slots: frozenset[int]
    batched: list[int]
    """The places in a key of the layouts whose first axis is the batch."""
    exact: list[tuple[int, tuple[int, ...]]]
    """Those of the other layouts, with their shapes."""

    def plan_for(self, key: Any) -> GraphPlan | None:
        plan, resize, capacity, slots, batched, exact = self
        batch = key[batched[0]].shape[0]
        for place in batched:
            if key[place].shape[0] != batch:
                return None
        for place, shape in exact:
            if key[place].shape != shape:
                return None
        name, (step,), conversions, sizes, blanks, results, strategy, _, _ = plan
        kernel, _, values, sources, seconds, node = step  # type: ignore[misc]
        launch, changes = resize(batch)
        steps = (Step(kernel, launch, values + changes, sources, seconds, node),)
        sizes = [(k, size // capacity * batch if k in slots else size) for k, size in sizes]

        def resized(x: Result | None) -> Result | None:
            is_batched = x is not None and x[0] in slots
            return Result(x[0], x[1].with_batch(batch), x[2], x[3]) if x and is_batched else x

        results = mapped(results, resized)
        return GraphPlan(name, steps, conversions, sizes, blanks, results, strategy, None, batch)


def find_plan(
    key: Key, graph_of: Callable[[Key], Graph], target: Target, queue: Any, strategy: Any
) -> GraphPlan:
    class_key = tuple([x.batch_class() if type(x) is Layout else x for x in key])
    known = target.batch_classes.get(class_key)
    plan = known and known.plan_for(key)
    if not plan:
        graph, strategy = graph_of(key), checked_strategy(strategy)
        if known is not False:
            known = _batch_class(key, graph, graph_of, target, queue, strategy)
            target.batch_classes.put(class_key, known or False)
        plan = (known and known.plan_for(key)) or plan_graph(graph, target, queue, strategy)[0]
    found: GraphPlan = target.plans.put(key, plan)
    return found


def _batch_class(
    key: Any,
    graph: Graph,
    graph_of: Callable[[Key], Graph],
    target: Target,
    queue: Any,
    strategy: Strategy,
) -> _BatchClass | None:
    """It is planned for the capacity, so that results do not depend on which size came first."""
    batch, slots = batched_slots(graph)
    if batch < SMALLEST_BATCH:
        return None
    capacity = batch_capacity(batch)
    places = [place for place, x in enumerate(key) if type(x) is Layout]
    batched = [k for k, slot in zip(places, graph.parameter_slots, strict=True) if slot in slots]
    largest = tuple(x.with_batch(capacity) if k in batched else x for k, x in enumerate(key))
    try:
        graph = graph_of(largest)
        if not batched or batched_slots(graph) != (capacity, slots):
            return None
        plan, resize = plan_graph(graph, target, queue, strategy, capacity)
    except (FixedBatchError, Error):  # the capacity may be past a limit that the batch is within
        return None
    exact = [(k, key[k].shape) for k in places if k not in batched]
    return resize and _BatchClass(plan, resize, capacity, slots, batched, exact)
