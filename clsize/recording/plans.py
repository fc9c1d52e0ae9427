"""From a segment's calls to the launches of its fused kernels, and the way back if one fails."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

import numpy as np

from clsize.compute.launcher import launch
from clsize.compute.memory import Memory, memory_of
from clsize.compute.plans import GraphPlan, Planner, Start, plan_graph
from clsize.compute.programs import BuildError, KernelSource
from clsize.compute.targets import Target
from clsize.compute.transfers import upload
from clsize.device.state import strategy_for
from clsize.fusion.frames import Pointer
from clsize.fusion.kernels import FLAG_SLOT, FusedKernel
from clsize.fusion.limits import limits_for
from clsize.fusion.nests import may_fail
from clsize.fusion.programs import Call, Program
from clsize.fusion.schedule import Entry, NumberTable, Schedule, schedule_of
from clsize.fusion.sections import with_operands
from clsize.graph.nodes import Graph, Node, Result, View, results_in
from clsize.graph.values import Number, Value
from clsize.model import Error, KernelType, ceil_div
from clsize.ops.stages import grid
from clsize.planning.strategies import group_size
from clsize.recording.sites import Line, Site, line_of

logger = logging.getLogger("clsize")

_ITEMS_PER_CORE = 8
_WORK_PER_ITEM = 8192  # the least that is given to another core
_GROUP, _SMALL_GROUP = 128, 32
_BYTE = np.dtype(np.uint8)


@dataclass(eq=False)
class Prepared:
    """A call's graph, with what recording needs of it. It is hashed by identity, which is quick."""

    graph: Graph
    conversions: list[tuple[int, Any]]
    """The position of each of the caller's numbers that a node takes, and the type it takes."""
    result_slots: list[int]
    """Those of the graph's results that are new."""
    blanks: list[Any]
    """None for each of its new slots."""
    may_fail: bool
    eager_plan: GraphPlan | None = None


def prepared(graph: Graph, target: Target) -> Prepared:
    for nbytes in graph.sizes:
        target.check_size(nbytes)
    for node in graph.nodes:
        for operand in (*node.inputs, *node.outputs):
            target.check_dtype(operand.dtype)
    numbers = (x for node in graph.nodes for x in node.inputs if isinstance(x, Number))
    conversions = {(x.position, x.dtype.type): None for x in numbers if x.position is not None}
    slots = {x.slot: None for x in results_in(graph.results) if x.slot >= len(graph.parameters)}
    fails = any(map(may_fail, graph.nodes))
    return Prepared(graph, [*conversions], [*slots], [None] * len(graph.sizes), fails)


RecordedCall = tuple[Prepared, Site, tuple[int, ...], int, tuple[int, ...]]
"""The call; its site; a slot and an offset from that slot's start for each of its arrays, all in
one row; the first of its new slots; and the positions of its numbers among the segment's.

It is a plain tuple because one is made and hashed at every call."""


class Inputs(NamedTuple):
    """What may differ between the segments that have one plan."""

    given: list[Memory]
    starts: list[int]
    """For each given memory, the offset from which those of the calls count."""
    numbers: Sequence[Any]
    """As the fused kernels take them."""
    call_numbers: Sequence[Sequence[Any]]
    """Each call's, as it was given them."""


class SegmentPlan:
    """The arguments are as in `clsize.recording.segments`. Kernels are built at the first run."""

    def __init__(
        self,
        calls: Sequence[RecordedCall],
        sizes: Sequence[int | None],
        escaping: Sequence[int],
        codes: dict[int, CodeType],
    ) -> None:
        self._calls, self._sizes, self._escaping = calls, sizes, escaping
        self._codes = codes  # which also keeps the ids in the sites from being used again
        self._given = [slot for slot, nbytes in enumerate(sizes) if nbytes is None]
        self._may_fail = any(call[0].may_fail for call in calls)
        self._fuses_doubts = True
        self._fused: _Launches | None = None
        self.entries: list[Entry] = []

    def line_of(self, site: Any) -> Line:
        return line_of(self._codes[site[0]], site[1])

    def run(self, target: Target, queue: Any, inputs: Inputs, results: dict[int, Memory]) -> None:
        """`results` gains the memory of the escaping slots; after a failure, of those before it."""
        fused = self._fused = self._fused or self._plan(target, queue)
        memories, offsets, numbers = inputs.given[:], inputs.starts[:], inputs.numbers
        for positions in fused.tables:
            memories.append(fused.table(queue, positions, numbers))
            offsets.append(0)
        flag = target.flags.take() if fused.has_flag else None
        if flag is not None:
            memories.append(memory_of(flag, [], target.home))
            offsets.append(0)
        try:
            launch(fused.plan, target, queue, memories, offsets, numbers, target.take_result)
            latest: Any = target.backlog.latest
            if flag is None or not target.flags.is_set(queue, flag, latest, target.backlog):
                for slot, own in fused.results:
                    results[slot] = memories[own]
                return
        except Error:
            if not self._may_fail:
                raise
        del memories
        self._run_eagerly(target, queue, inputs, results)
        # Nothing was raised, so a matrix was only doubtful. That is likely to happen again.
        self._fuses_doubts, self._fused = False, None

    def _plan(self, target: Target, queue: Any) -> _Launches:
        calls = [Call(call[1], _nodes_of(call)) for call in self._calls]
        program = Program(calls, self._sizes, frozenset(self._escaping))
        limits = limits_for(target.device, target.max_argument_bytes)
        schedule = schedule_of(program, target.device, limits, self._fuses_doubts)
        try:
            launches = _Launches(schedule, self._escaping, target, queue)
        except BuildError as error:
            logger.warning("a function under jit runs unfused: %s", error)
            reason = "a fused kernel could not be built"
            entries = [Entry(node, (call.site,), reason) for call in calls for node in call.nodes]
            schedule = Schedule(entries, [*self._sizes])
            launches = _Launches(schedule, self._escaping, target, queue)
        self.entries = schedule.entries
        return launches

    def _run_eagerly(
        self, target: Target, queue: Any, inputs: Inputs, results: dict[int, Memory]
    ) -> None:
        """Call by call, to raise what the function would have without `jit`, and to say where."""
        start_of = dict(zip(self._given, inputs.starts, strict=True))
        memories = dict(zip(self._given, inputs.given, strict=True))
        last_uses = {slot: k for k, call in enumerate(self._calls) for slot in call[2][::2]}
        last_uses |= dict.fromkeys(self._escaping, len(self._calls))

        def memory_in(slot: int) -> Memory:
            if slot not in memories:  # it is from `empty`, and no call's result
                memories[slot] = target.take_result(self._sizes[slot] or 0)
            return memories[slot]

        for k, (call, site, arrays, first, _) in enumerate(self._calls):
            slots, shifts = arrays[::2], arrays[1::2]
            own = [*map(memory_in, slots)]
            offsets = [start_of.get(x, 0) + shift for x, shift in zip(slots, shifts, strict=True)]
            if call.eager_plan is None:
                call.eager_plan = plan_graph(call.graph, target, queue, strategy_for(queue))[0]
            numbers = inputs.call_numbers[k]
            try:
                launch(call.eager_plan, target, queue, own, offsets, numbers, target.take_result)
            except Error as error:
                error.args = (f"{error} (in {self.line_of(site)})",)
                results |= {slot: memory_in(slot) for slot in self._escaping if slot < first}
                raise
            made = {first + x - len(slots): own[x] for x in call.result_slots}
            memories |= made
            for slot in {*slots, *made}:
                if last_uses.get(slot, k) == k:
                    del memories[slot]
        results |= {slot: memory_in(slot) for slot in self._escaping}


def _nodes_of(recorded: RecordedCall) -> tuple[Node, ...]:
    call, _, arrays, first, positions = recorded
    slots, shifts = arrays[::2], arrays[1::2]

    def in_segment(x: View | Number) -> View | Number:
        if isinstance(x, Number):
            if x.position is None:
                return x
            return x._replace(
                position=positions[call.conversions.index((x.position, x.dtype.type))]
            )
        if x.slot >= len(slots):
            return View(first + x.slot - len(slots), *x[1:])
        return View(slots[x.slot], x.offset + shifts[x.slot] // x.dtype.itemsize, *x[2:])

    return tuple([with_operands(node, in_segment) for node in call.graph.nodes])


class _Launches:
    """A schedule's plan. Its caller gives the segment's memory, tables of numbers and a flag."""

    def __init__(
        self, schedule: Schedule, escaping: Sequence[int], target: Target, queue: Any
    ) -> None:
        kernels = [x.work for x in schedule.entries if isinstance(x.work, FusedKernel)]
        arguments = [each for kernel in kernels for each in kernel.arguments]
        self.tables: dict[tuple[int, ...], tuple[bytes, Memory] | None]
        self.tables = {x.positions: None for x in arguments if isinstance(x, NumberTable)}
        """With the latest contents of each, which are likely to serve again."""
        self.has_flag = any(isinstance(x, Pointer) and x.slot == FLAG_SLOT for x in arguments)
        given: list[Any] = [slot for slot, nbytes in enumerate(schedule.sizes) if nbytes is None]
        given += [*self.tables, *[FLAG_SLOT] * self.has_flag]
        planner = Planner(target, queue, strategy_for(queue), len(given))
        self._slots = {slot: k for k, slot in enumerate(given)}
        for slot, nbytes in enumerate(schedule.sizes):
            if nbytes is not None:
                self._slots[slot] = planner.new_slot(nbytes)
        for entry in schedule.entries:
            if isinstance(entry.work, FusedKernel):
                work = entry.work._replace(
                    arguments=tuple(map(self._argument, entry.work.arguments))
                )
                planner.add(Node("opaque", work, (), (), _plan_fused))
            else:
                planner.add(with_operands(entry.work, self._moved))
        self.results = [(slot, self._slots[slot]) for slot in escaping]
        nothing: Any = None
        self.plan = planner.finished(
            "array.jit", tuple(Result(x, *[nothing] * 3) for _, x in self.results)
        )

    def table(self, queue: Any, positions: tuple[int, ...], numbers: Sequence[Any]) -> Memory:
        values = np.array([numbers[k] for k in positions])
        latest = self.tables[positions]
        if latest is None or latest[0] != values.tobytes():
            latest = self.tables[positions] = values.tobytes(), upload(Value, queue, values)._memory
        return latest[1]

    def _moved(self, x: Any) -> Any:
        return x._replace(slot=self._slots[x.slot]) if isinstance(x, View) else x

    def _argument(self, x: Any) -> Any:
        if isinstance(x, (Pointer, NumberTable)):
            return View(self._slots[x[0]], 0, (), (), _BYTE)
        return Start(self._moved(x)) if isinstance(x, View) else x


def _plan_fused(node: Node, planner: Planner) -> None:
    text, arguments, tasks, work, _ = node.operation
    signature = "".join(
        "*" if isinstance(x, View) else "V" if isinstance(x, Number) else "q" for x in arguments
    )
    if 8 * len(arguments) > planner.target.max_argument_bytes:
        raise BuildError("a fused kernel has more arguments than the device takes")
    source = KernelSource(
        "fused.cl", "fused", signature, {}, {"fused.cl": text}, exact_division=True
    )
    kernel = planner.target.programs.kernel(source)
    units = kernel.limits.compute_units
    if planner.device.is_vector_cpu:
        groups, group = min(tasks, units * _ITEMS_PER_CORE, work // _WORK_PER_ITEM), 1
    else:  # few work-items in large groups would leave compute units idle
        preferred = _GROUP if tasks >= 4 * units * _GROUP else _SMALL_GROUP
        group = group_size(
            kernel.limits, KernelType.ELEMENTWISE, tasks, planner.strategy, preferred
        )
        groups = ceil_div(tasks, group)
    planner.launch(kernel, grid(kernel.limits, groups, group), arguments, work)
