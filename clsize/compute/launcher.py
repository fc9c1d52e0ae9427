"""The one launcher: enqueues a plan's steps on a call's memory, in order with its other users."""

import struct
import threading
from collections.abc import Callable, Sequence
from typing import Any

import pyopencl as cl

from clsize.compute.memory import Memory, record_use
from clsize.compute.plans import Failure, GraphPlan, Planner, Step
from clsize.compute.targets import Target
from clsize.compute.transfers import fetch, wait_list
from clsize.device.observing import enqueue_built_in
from clsize.device.private import set_bytes, set_objects
from clsize.graph.layouts import layout_of
from clsize.graph.values import converted

_as_long = struct.Struct("q").pack
_lock = threading.Lock()  # a kernel's arguments are shared state until it is enqueued


def launch(
    plan: GraphPlan,
    target: Target,
    queue: Any,
    memories: list[Any],
    offsets: list[int],
    numbers: Sequence[Any],
    take_result: Callable[[int], Memory],
) -> None:
    """`memories` and `offsets` are those of the caller's slots. The results' memory is added.

    An offset is in bytes, and is what the plan does not know of one.
    """
    name, steps, conversions, result_sizes, blanks, _, _, _, _ = plan
    if conversions:
        numbers = [converted(numbers[position], kind) for position, kind in conversions]
    given, home, backlog = len(offsets), target.home, target.backlog
    flag: Any = None
    memories += blanks
    for slot, nbytes in result_sizes:
        memories[slot] = take_result(nbytes)
    for step in steps:
        if type(step) is Failure:
            raise _error_of(step, queue, memories, offsets)
        kernel, grid, values, sources, seconds, _ = step  # type: ignore[misc]
        buffers, starts, taken_numbers, objects, flag_use, allocations, releases = sources
        for slot, nbytes in allocations:
            memories[slot] = target.pool.take(nbytes)
        shared: Any = ()
        for index, slot in buffers:
            memory = memories[slot]
            if memory.home is not home and memory.settle("a call cannot be recorded") is not home:
                shared += (memory.shared_events(),)
            objects += index, memory.buffer
        for index, slot, itemsize, start, tail in starts:
            if slot < given:
                start += offsets[slot] // itemsize
            values += index, _as_long(start) + tail
        for index, place in taken_numbers:
            values += index, numbers[place]
        if flag_use:
            flag = flag or target.flags.take()
            objects += flag_use[0], flag
        waits = None
        if shared:
            kernel, waits = kernel.suited_to(objects), wait_list(shared, target, queue)
        with _lock:
            own = kernel.own
            set_objects(own, objects)
            set_bytes(own, values)
            try:
                event = enqueue_built_in(queue, own, grid, waits, name)
            except cl.MemoryError:  # most drivers allocate at first use
                target.pool.clear()
                event = enqueue_built_in(queue, own, grid, waits, name)
            for _, slot in buffers:
                memories[slot].event = event
            backlog.latest = event
        if waits is not None:
            record_use(shared, waits, event)
        queue.flush()  # or the device need not start, and another queue could wait for ever
        backlog.room -= seconds
        if backlog.room < 0:
            backlog.close_window()
        if flag_use and flag_use[1]:
            has_failed, flag = target.flags.is_set(queue, flag, event, backlog), None
            if has_failed:
                _follow_failure(step, plan, target, queue, memories, offsets)  # type: ignore[arg-type]
        for slot in releases:
            memories[slot] = None


def _follow_failure(
    step: Step, plan: GraphPlan, target: Target, queue: Any, memories: list[Any], offsets: list[int]
) -> None:
    """What follows is planned only now, since it is rare and may need kernels of its own."""
    node = step.node.with_batch(plan.batch) if plan.batch else step.node
    key = node, plan.name, plan.strategy, len(memories)
    sequel = target.plans.get(key)
    if sequel is None:
        planner = Planner(target, queue, plan.strategy, len(memories))
        planner.add(node, node.on_failure)
        sequel = target.plans.put(key, planner.finished(plan.name))
    launch(sequel, target, queue, memories[:], offsets, (), target.pool.take)


def _error_of(failure: Failure, queue: Any, memories: list[Any], offsets: list[int]) -> Exception:
    contents = []
    for slot, start, shape, strides, dtype in failure.views:
        offset = start * dtype.itemsize + (offsets[slot] if slot < len(offsets) else 0)
        layout = layout_of(shape, tuple(stride * dtype.itemsize for stride in strides), dtype)
        contents.append(fetch(queue, memories[slot], layout, offset))
    return failure.error(*contents)
