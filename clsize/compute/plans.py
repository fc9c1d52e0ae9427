"""From a graph to its steps: built kernels, and where each of their arguments comes from."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clsize.compute.programs import Kernel
from clsize.compute.targets import Target
from clsize.graph.layouts import layout_of
from clsize.graph.nodes import Graph, Node, View, results_in
from clsize.graph.tracing import Trace
from clsize.graph.values import Number, Value
from clsize.model import Launch, check_launch
from clsize.planning.strategies import Strategy

_WORK_PER_SECOND = 2e8  # of one core or compute unit, on the slow side
_SECONDS_PER_LAUNCH = 50e-6
_BYTE = np.dtype(np.uint8)


class Flag(NamedTuple):
    """The argument for a word that a kernel sets if it fails."""

    is_read: bool = True
    """The host waits for it after this launch. If not, the next launch has the same word."""


Resize = Callable[[int], tuple[Launch, tuple[Any, ...]]]
"""From a batch size to the launch, and to argument numbers alternating with their new bytes."""


class Start(NamedTuple):
    """The argument for a view's offset, as a long, with any further bytes after it."""

    view: View
    tail: bytes = b""


class Sources(NamedTuple):
    """What a step takes from the call. Each entry starts with the number of an argument."""

    buffers: list[tuple[int, int]]
    """With a slot."""
    starts: list[tuple[int, int, int, int, bytes]]
    """With a slot, the bytes of an element, the offset that the plan knows, and the tail."""
    numbers: list[tuple[int, int]]
    """With a place in the plan's `conversions`."""
    nulls: tuple[Any, ...]
    flag: tuple[int, bool] | None
    """With whether it is read."""
    allocations: list[tuple[int, int]]
    """The slots that this step is the first to use, with their bytes."""
    releases: list[int]


class Step(NamedTuple):
    kernel: Kernel
    launch: Launch
    values: tuple[Any, ...]
    """The arguments that never change: numbers of arguments alternating with bytes."""
    sources: Sources
    seconds: float
    node: Node


class Failure(NamedTuple):
    """In place of a step: raise the error that is made of the contents of these views."""

    error: Callable[..., Exception]
    views: tuple[View, ...]


class GraphPlan(NamedTuple):
    name: str
    steps: Sequence[Step | Failure]
    conversions: Sequence[tuple[int, Any]]
    """The position of each of the caller's numbers that a step takes, and the type it takes."""
    result_sizes: Sequence[tuple[int, int]]
    """The slots of new results, with their bytes."""
    blanks: Sequence[None]
    """One for each slot that the caller does not give."""
    results: Any
    strategy: Strategy
    warning: str | None = None
    batch: int = 0
    """If not 0, the size that takes the place of the one in the steps' nodes."""


class FixedBatchError(Exception):
    """The plan that is being made would hold for one batch size only."""


class Planner(Trace):
    """What a node's planner is given. It may call traced functions, whose nodes are planned too."""

    def __init__(
        self, target: Target, queue: Any, strategy: Strategy, first_slot: int, capacity: int = 0
    ) -> None:
        super().__init__(Value, queue, first_slot)
        self.target, self.device, self.strategy = target, target.device, strategy
        self.capacity = capacity
        """If not 0, the nodes' batch size; and the plan is to serve smaller batches as well."""
        self.resize: Resize | None = None
        self._steps: list[Step | Failure] = []
        self._conversions: dict[tuple[int, Any], int] = {}
        self._planning: list[Node] = []

    def add(self, node: Node, planner: Callable[[Node, Planner], None] | None = None) -> None:
        if self._planning:
            self.fix_batch()
        self._planning.append(node)
        with self.as_current():
            (planner or node.planner)(node, self)
        self._planning.pop()

    def fix_batch(self) -> None:
        """Call before anything is built that suits this very batch size."""
        if self.capacity:
            raise FixedBatchError

    def temporary(self, nbytes: int) -> View:
        return View(self.new_slot(nbytes), 0, (nbytes,), (1,), _BYTE)

    def value(self, view: View) -> Value:
        """A node's operand, to pass to a traced function."""
        size = view.dtype.itemsize
        offset, strides = view.offset * size, tuple(stride * size for stride in view.strides)
        x: Value = self.array(view.slot, layout_of(view.shape, strides, view.dtype, offset), offset)
        return x

    def convert(self, position: int, dtype: np.dtype[Any]) -> int:
        """Have each call convert one of its numbers, which may fail. Returns the result's place."""
        return self._conversions.setdefault((position, dtype.type), len(self._conversions))

    def launch(
        self,
        kernel: Kernel,
        launch: Launch,
        args: Sequence[Any],
        work: float,
        resize: Resize | None = None,
    ) -> None:
        """A `View` among the arguments stands for its buffer, and None for a null pointer.

        `work` is roughly how many additions of two arrays' elements would take as long.
        """
        if resize is None or self._steps:
            self.fix_batch()
        check_launch(kernel.limits, launch)
        self.resize, flag = resize, None
        buffers, starts, numbers = [], [], []
        nulls: tuple[Any, ...] = ()
        values: tuple[Any, ...] = ()
        for index, arg in enumerate(args):
            if isinstance(arg, View):
                buffers.append((index, arg.slot))
            elif isinstance(arg, Start):
                view = arg.view
                starts.append((index, view.slot, view.dtype.itemsize, view.offset, arg.tail))
            elif isinstance(arg, Number) and arg.position is not None:
                numbers.append((index, self.convert(arg.position, arg.dtype)))
            elif arg is None:
                nulls += index, None
            elif isinstance(arg, Flag):
                flag = index, arg.is_read
            else:
                values += (
                    index,
                    kernel.packed(index, arg.constant if isinstance(arg, Number) else arg),
                )
        seconds = _SECONDS_PER_LAUNCH + work / _WORK_PER_SECOND / self.device.limits.compute_units
        sources = Sources(buffers, starts, numbers, nulls, flag, [], [])
        self._steps.append(Step(kernel, launch, values, sources, seconds, self._planning[-1]))

    def fail(self, error: Callable[..., Exception], *views: View) -> None:
        self._steps.append(Failure(error, views))

    def finished(self, name: str, results: Any = None, warning: str | None = None) -> GraphPlan:
        """Results are allocated at the start, and other memory only while steps use it."""
        sizes = dict(enumerate(self.sizes, self.first_slot))
        for nbytes in sizes.values():
            self.target.check_size(nbytes)
        result_sizes = [(x.slot, sizes.pop(x.slot)) for x in results_in(results) if x.slot in sizes]
        last_users: dict[int, Step] = {}
        for step in self._steps:
            if isinstance(step, Step):
                slots = [slot for _, slot in step.sources.buffers]
                if step.sources.flag is not None:  # what follows a failure may use any
                    slots += [view.slot for view in step.node.views]
                for slot in filter(sizes.__contains__, slots):
                    if slot not in last_users:
                        step.sources.allocations.append((slot, sizes[slot]))
                    last_users[slot] = step
        for slot, step in last_users.items():
            step.sources.releases.append(slot)
        blanks = [None] * len(self.sizes)
        conversions = [*self._conversions]
        return GraphPlan(
            name, self._steps, conversions, result_sizes, blanks, results, self.strategy, warning
        )


def plan_graph(
    graph: Graph, target: Target, queue: Any, strategy: Strategy, capacity: int = 0
) -> tuple[GraphPlan, Resize | None]:
    planner = Planner(target, queue, strategy, len(graph.parameters), capacity)
    for nbytes in graph.sizes:
        target.check_size(nbytes)
        planner.new_slot(nbytes)
    for node in graph.nodes:
        planner.add(node)
    return planner.finished(graph.name, graph.results, graph.warning), planner.resize
