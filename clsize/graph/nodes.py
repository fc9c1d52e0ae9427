"""A call as a frozen value: nodes that read and write views of numbered slots of memory."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, Literal, NamedTuple

import numpy as np

from clsize.graph.layouts import Layout
from clsize.graph.values import Access, Number
from clsize.model import Shape

Kind = Literal[
    "map", "reduce", "scan", "contract", "factorise", "norm",
    "count", "locate", "gather", "roll", "scatter", "opaque",
]  # fmt: skip


class View(NamedTuple):
    """An array as a kernel sees it. `offset` and `strides` count elements; strides may be < 0.

    In a slot that the caller gives, the offset is right modulo ALIGNMENT. The rest is added when
    the kernel is launched.
    """

    slot: int
    offset: int
    shape: Shape
    strides: Shape
    dtype: np.dtype[Any]

    def with_batch(self, batch: int) -> View:
        return self._replace(shape=(batch, *self.shape[1:]))


class Node(NamedTuple):
    """One operation. It fills all of its outputs, unless it is a scatter."""

    kind: Kind
    operation: Any
    """A hashable record of what to compute, whose class goes with `kind`."""
    inputs: tuple[View | Number, ...]
    outputs: tuple[View, ...]
    planner: Callable[[Node, Any], None]
    """Adds the node's launches to a `compute.plans.Planner`."""
    batched: tuple[bool, ...] = ()
    """For each input and output, whether its first axis is one that could have any length."""
    on_failure: Callable[[Node, Any], None] | None = None
    """As `planner`, for what follows if its kernel sets the failure flag."""

    @property
    def views(self) -> list[View]:
        return [each for each in (*self.inputs, *self.outputs) if isinstance(each, View)]

    def with_batch(self, batch: int) -> Node:
        """With other views only. The operation may still name the old size."""
        pairs: Any = zip((*self.inputs, *self.outputs), self.batched, strict=True)
        operands = tuple(x.with_batch(batch) if is_batched else x for x, is_batched in pairs)
        count = len(self.inputs)
        return self._replace(inputs=operands[:count], outputs=operands[count:])


class Result(NamedTuple):
    """An array that a call returns. `offset` counts bytes, and is partial as a `View`'s is."""

    slot: int
    layout: Layout
    offset: int
    access: Access


class Graph(NamedTuple):
    """The nodes of a call, in order. The caller's arrays take the first slots, `out` last."""

    name: str
    """The function that the user called, such as "ops.sum"."""
    parameters: tuple[Layout, ...]
    parameter_slots: tuple[int, ...]
    """The one that nodes name for each. An input that is `out` itself has the slot of `out`."""
    sizes: tuple[int, ...]
    """The bytes of each further slot."""
    nodes: tuple[Node, ...]
    results: Hashable
    """A `Result`, a tuple of them of the class that the call returns, or None for `out`."""
    warning: str | None = None


def results_in(outline: Any) -> list[Result]:
    if isinstance(outline, Result):
        return [outline]
    return [each for part in outline or () for each in results_in(part)]


def mapped(outline: Any, function: Callable[[Any], Any]) -> Any:
    """The same nest of tuples, with `function` applied to all else in it."""
    if isinstance(outline, tuple) and not isinstance(outline, Result):
        return tuple.__new__(type(outline), [mapped(part, function) for part in outline])
    return function(outline)


def _is_outermost(layout: Layout) -> bool:
    """Whether the first axis takes the longest steps. Plans build inner extents into their runs."""
    axes = zip(layout.shape, layout.strides, strict=True)
    return all(abs(stride) <= layout.strides[0] for extent, stride in axes if extent > 1)


def batched_slots(graph: Graph) -> tuple[int, frozenset[int]]:
    """The batch size and the slots whose first axis it is, if nothing else depends on it.

    Otherwise the size is 0. Only the graphs of one node are examined.
    """
    if len(graph.nodes) != 1 or not any(graph.nodes[0].batched) or graph.warning:
        return 0, frozenset()
    (node,), given = graph.nodes, len(graph.parameters)
    pairs: Any = zip((*node.inputs, *node.outputs), node.batched, strict=True)
    views: dict[bool, list[View]] = {True: [], False: []}
    for operand, is_batched in pairs:
        if isinstance(operand, View):
            views[is_batched].append(operand)
    batch = views[True][0].shape[0]
    steps = {x.slot: x.strides[0] * x.dtype.itemsize for x in views[True]}
    results = results_in(graph.results)
    layouts = [*enumerate(graph.parameters), *(x[:2] for x in results)]
    is_batch = (
        all(x.slot not in steps for x in views[False])
        and all(x.layout.size for x in results)
        and all(
            x.shape[:1] == (batch,) and x.strides[0] == steps[k] and _is_outermost(x)
            for k, x in layouts
            if k in steps
        )
        and all(size == batch * steps[k] for k, size in enumerate(graph.sizes, given) if k in steps)
    )
    return (batch, frozenset(steps)) if is_batch else (0, frozenset())
