"""The way into ops, linalg and array: a call's key, then its plan, then the launcher."""

import os
import warnings
from collections.abc import Callable
from functools import partial
from inspect import signature as signature_of
from itertools import chain, repeat
from pathlib import Path
from sys import _getframe
from typing import Any, Protocol

import numpy as np
import pyopencl as cl

from clsize.compute import foreign
from clsize.compute.launcher import launch
from clsize.compute.plan_cache import Key, find_plan
from clsize.compute.plans import plan_graph
from clsize.compute.targets import Target, target_of
from clsize.device import state
from clsize.device.queues import check_not_forked
from clsize.graph.nodes import Graph, Result, mapped
from clsize.graph.tracing import Signature, active, trace_call
from clsize.graph.values import NUMBERS, Number, Overlap, Value, assemble, check_writable, overlap
from clsize.graph.views import with_layout
from clsize.planning.strategies import Strategy, checked_strategy

PACKAGE = f"{Path(__file__).parents[1]}{os.sep}"
_NONE, _SAME = Overlap.NONE, Overlap.SAME


class Traced(Protocol):
    def __call__(
        self,
        *args: Any,
        out: Any = None,
        queue: foreign.Queue = None,
        strategy: Strategy | None = None,
    ) -> Any: ...


def traced(
    name: str, options: int = 0, on_host: Callable[..., Any] | None = None
) -> Callable[[Callable[..., Any]], Traced]:
    """Decorate a function that adds nodes to a graph, so that a call of it runs that graph.

    The function takes this many hashable `options`, then its operands, then perhaps `out`, the only
    array that it may write to. It runs once for each signature, and sees each operand as a `Value`
    with no elements or as a `Number`. Called from another such function, it adds to that graph.

    `on_host` may take over a call that has NumPy arrays, or return NotImplemented. It is given the
    call's arguments, `out`, the queue and the strategy.
    """
    return lambda body: _callable(name, body, options, on_host)


def _callable(name: str, body: Any, options: int, on_host: Callable[..., Any] | None) -> Traced:
    names = [
        x.name for x in signature_of(body).parameters.values() if x.kind is x.POSITIONAL_OR_KEYWORD
    ]
    named = [each for each in names[options:] if each != "out"]

    def graph_of(queue: Any, key: Any) -> Graph:
        *operands, out, overlaps, kind, _, _ = key[options:]
        signature = Signature(key[:options], tuple(operands), out, overlaps)
        return trace_call(name, body, signature, kind, queue)

    def call(
        *args: Any, out: Any = None, queue: Any = None, strategy: Any = None, take: Any = None
    ) -> Any:
        operands = args[options:]
        if active.trace is not None:
            traced = [Number.like(x) if type(x) in NUMBERS else x for x in operands]
            return body(*args[:options], *traced, **({} if out is None else {"out": out}))
        # Much of a small call's cost is here, so the usual case makes no further calls.
        key, memories, offsets, numbers, kind = [*args[:options]], [], [], [], None
        for x in operands if out is None else (*operands, out):
            if isinstance(x, Value):
                layout, kind = x._layout, type(x)
                key.append(layout)
                memories.append(x._memory)
                offsets.append(x._offset - layout.phase)
                if queue is None:
                    queue = x._queue
                elif x._queue is not queue:
                    foreign.check_context(target_of(x._queue).context, foreign.choose_queue(queue))
            elif type(x) in NUMBERS and x is not out:
                key.append(type(x))
                numbers.append(x)
            else:
                return with_foreign(args, out, queue, strategy)
        if kind is None:
            if take is None:
                return with_foreign(args, out, queue, strategy)
            kind = Value
        check_not_forked()
        try:
            known = queue._clsize
            target = known.parts[Target]
        except (AttributeError, KeyError):
            target, known = target_of(queue), queue._clsize
        strategy = (known.strategy or state.installed_strategy) if strategy is None else strategy
        if out is None:
            key += None, (), kind, strategy, body
        else:
            key += _overlaps(operands, out), kind, strategy, body
        frozen: Key = tuple(key)
        if (tape := active.tape) is not None and take is None:
            result = tape.record(
                frozen, graph_of, target, queue, memories, offsets, numbers, kind, operands, out
            )
            if result is not NotImplemented:
                return result
        try:
            plan = target.plans.get(frozen)
        except TypeError:  # an option cannot be hashed, and most likely its check will say so
            plan = plan_graph(graph_of(queue, frozen), target, queue, checked_strategy(strategy))[0]
        if plan is None:
            plan = find_plan(frozen, partial(graph_of, queue), target, queue, strategy)
        if plan.warning:
            warn(plan.warning)
        launch(plan, target, queue, memories, offsets, numbers, take or target.take_result)
        result = plan.results
        if type(result) is Result and result[0] >= len(offsets):
            return assemble(kind, queue, memories[result[0]], result[1], result[2], result[3])
        return out if result is None else results_of(result, operands, kind, queue, memories)

    def with_foreign(args: Any, out: Any, queue: Any, strategy: Any) -> Any:
        if out is not None:
            foreign.check_out_type(out)
        labels = chain(named, repeat("an input"))
        operands = [
            foreign.as_operand(x, label) for x, label in zip(args[options:], labels, strict=False)
        ]
        queue = foreign.choose_queue(queue, (*operands, out))
        if on_host and any(isinstance(x, np.ndarray) for x in (*operands, out)):
            result = on_host((*args[:options], *operands), out, queue, strategy)
            if result is not NotImplemented:
                return result

        def staged(operands: Any, out: Any, take: Any) -> Any:
            how = {"out": out, "queue": queue, "strategy": strategy, "take": take}
            return call(*args[:options], *operands, **how)

        return foreign.call_with_foreign(staged, operands, out, queue)

    return call


def _overlaps(operands: Any, out: Value) -> tuple[Overlap, ...]:
    if out._access:
        check_writable(out)
    root = out._memory.location[0]
    return tuple(
        [
            _SAME if x is out else overlap(x, out) if x._memory.location[0] == root else _NONE
            for x in operands
            if isinstance(x, Value)
        ]
    )


def results_of(
    outline: Any, operands: Any, kind: type[Value], queue: cl.CommandQueue, memories: list[Any]
) -> Any:
    arrays = [x for x in operands if isinstance(x, Value)]

    def filled_in(result: Result) -> Value:
        slot, layout, offset, access = result
        if slot < len(arrays):  # a view of an operand
            given = arrays[slot]
            return with_layout(given, layout, offset - given._layout.phase, not access)
        return assemble(kind, queue, memories[slot], layout, offset, access)

    return mapped(outline, filled_in)


def warn(message: str) -> None:
    """At the first line outside this package."""
    level, frame = 1, _getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, RuntimeWarning, stacklevel=level)
