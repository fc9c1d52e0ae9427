"""Makes the graph of a call, by running its checks on arrays that have a layout and no elements.

Since there is nothing else to read, the graph holds for every call with the same layouts.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from clsize.graph.layouts import Layout, dense_strides, layout_of
from clsize.graph.nodes import Graph, Kind, Node, Result, View, mapped
from clsize.graph.values import Access, Number, Overlap, Value, assemble
from clsize.model import Shape


class Slot(NamedTuple):
    """What a traced array has in place of memory."""

    number: int
    location: tuple[int, int | None]


class Signature(NamedTuple):
    """All that a traced function is told of a call."""

    options: tuple[Any, ...]
    operands: tuple[Any, ...]
    """A `Layout` for an array, and the class of a number."""
    out: Layout | None
    overlaps: tuple[Overlap, ...]
    """Of each array among the operands with `out`, if there is one."""


class Trace:
    """Collects the nodes of the function that is running on this thread."""

    def __init__(self, kind: type[Value], queue: Any, first_slot: int) -> None:
        self.kind, self.queue, self.first_slot = kind, queue, first_slot
        self.sizes: list[int] = []
        self.nodes: list[Node] = []
        self.warning: str | None = None

    def new_slot(self, nbytes: int) -> int:
        self.sizes.append(nbytes)
        return self.first_slot + len(self.sizes) - 1

    def array(self, slot: int, layout: Layout, offset: int = 0) -> Any:
        return assemble(self.kind, self.queue, Slot(slot, (slot, 0)), layout, offset)

    def add(self, node: Node) -> None:
        self.nodes.append(node)

    @contextmanager
    def as_current(self) -> Iterator[Trace]:
        outer, active.trace = active.trace, self
        try:
            yield self
        finally:
            active.trace = outer


class _Active(threading.local):
    trace: Any = None
    tape: Any = None
    """Set inside a function under `jit`, whose calls are recorded to be run later."""
    allows_host = True
    """False while the tape must see even the calls that are small enough for NumPy."""


active = _Active()


def current() -> Trace:
    trace: Trace = active.trace
    return trace


def new(shape: Shape, dtype: np.dtype[Any], order: Sequence[int] | None = None) -> Any:
    """An array for a node to fill. `order` lists its axes in memory, outermost first."""
    trace, layout = current(), layout_of(shape, dense_strides(shape, order, dtype.itemsize), dtype)
    x = trace.array(trace.new_slot(layout.size * dtype.itemsize), layout)
    x._access = Access.WRITABLE if shape else Access.SCALAR
    return x


def view_of(x: Value) -> View:
    """`x` must be plain."""
    size = x.itemsize
    strides = tuple([stride // size for stride in x.strides])
    return View(x._memory.number, x._offset // size, x.shape, strides, x.dtype)


def add_node(
    kind: Kind,
    operation: Any,
    inputs: Sequence[Value | View | Number],
    outputs: Sequence[Value | View],
    planner: Callable[[Node, Any], None],
    batched: Sequence[bool] = (),
    on_failure: Callable[[Node, Any], None] | None = None,
) -> None:
    read, written = (
        tuple([view_of(x) if isinstance(x, Value) else x for x in each])
        for each in (inputs, outputs)
    )
    views: Any = written
    current().add(Node(kind, operation, read, views, planner, tuple(batched), on_failure))


def trace_call(
    name: str, body: Callable[..., Any], signature: Signature, kind: type[Value], queue: Any
) -> Graph:
    """`body` takes the options, the operands, and `out` by name if there is one."""
    layouts = [each for each in (*signature.operands, signature.out) if isinstance(each, Layout)]
    trace = Trace(kind, queue, len(layouts))
    arrays = [trace.array(slot, layout, layout.phase) for slot, layout in enumerate(layouts)]
    out = None if signature.out is None else arrays[-1]
    for slot, how in enumerate(signature.overlaps):
        if how is Overlap.SAME:
            arrays[slot] = out
        elif how is Overlap.OTHER:
            arrays[slot]._memory = Slot(slot, (len(layouts) - 1, None))
    given, positions = iter(arrays), iter(range(len(signature.operands)))
    operands = [
        next(given) if isinstance(each, Layout) else Number.like(each(), next(positions))
        for each in signature.operands
    ]
    with trace.as_current():
        result = body(*signature.options, *operands, **({} if out is None else {"out": out}))

    def described(x: Value) -> Result | None:
        return None if x is out else Result(x._memory.number, x._layout, x._offset, x._access)

    slots = tuple(x._memory.number for x in arrays)
    nodes, results = tuple(trace.nodes), mapped(result, described)
    return Graph(name, tuple(layouts), slots, tuple(trace.sizes), nodes, results, trace.warning)
