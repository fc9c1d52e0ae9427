"""The way in for every operation, and a short cut for calls on device arrays that repeat.

A small call costs more on the host than on the device, and most of that is checks and planning
that depend only on the arrays' layouts. So a call that came to one launch is remembered by those
layouts, and the next one like it only changes the buffers.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.model import Launch
from clsize.ops.operations import Job
from clsize.ops.running import run
from clsize.ops.tuning import memory_of
from clsize.planning.strategies import Strategy, checked_strategy
from clsize.runtime import launching
from clsize.runtime.arrays import check_out, choose_queue, home_of, new_array, record_use
from clsize.runtime.programs import Kernel
from clsize.runtime.queues import check_not_forked
from clsize.runtime.targets import target_of

Queue = cl.CommandQueue | None
Check = Callable[..., tuple[Job, Sequence[Any]]]
"""From the values, `out` and the options to the job and its inputs: views of the values' memory,
or NumPy scalars."""

_NUMBERS = (float, int, complex, np.number, np.bool_)


class _Replay(NamedTuple):
    kernel: Kernel
    launch: Launch
    args: tuple[Any, ...]
    slots: tuple[int, ...]
    """The number of the argument that takes each input."""
    out_slot: int
    constant: type[np.generic]
    result: tuple[Any, ...]


def call(
    check: Check,
    options: tuple[Any, ...],
    values: Sequence[Any],
    out: Any,
    queue: Queue,
    strategy: Strategy | None,
) -> Any:
    """Check and run an operation; return its result, or `out`."""
    key = None
    own_queue: Any = queue
    layouts: tuple[Any, ...] = (check, options, strategy, launching.installed_strategy)
    for each in values:
        if type(each) is Array:
            if own_queue is None:
                own_queue = each.queue
            if each.queue is not own_queue:
                layouts += (each.context,)
            layouts += each.shape, each.strides, each.dtype, each.offset
        elif isinstance(each, _NUMBERS):
            layouts += (type(each),)
        else:
            break
    else:
        if out is None:
            key = layouts
        elif type(out) is Array and out.size:
            own_queue = out.queue if own_queue is None else own_queue
            key = layouts + _layout_of_out(out, values, own_queue)
    try:
        target = own_queue._clsize_target
        kernel, launch, args, slots, out_slot, constant, result = target.ops_memory.replays[key]
    except (AttributeError, KeyError, TypeError):  # TypeError: an option that cannot be hashed
        pass
    else:
        check_not_forked()
        written = new_array(own_queue, target, *result) if out is None else out
        buffers: tuple[Any, ...] = (out_slot, written.base_data)
        constants: tuple[Any, ...] = ()
        histories = [written.events]
        waits = written.events.copy()
        try:
            for slot, each in zip(slots, values):  # noqa: B905 (a keyword costs time)
                if type(each) is Array:
                    buffers += slot, each.base_data
                    histories.append(each.events)
                    waits += each.events
                else:
                    constants += slot, constant(each)
            event = kernel.enqueue_again(own_queue, launch, args, buffers, constants, waits)
        except (OverflowError, ValueError, cl.MemoryError):
            pass  # the long way names the cause, or makes room
        else:
            record_use(histories, waits, event)
            own_queue.flush()
            return written
    return _check_and_run(check, options, values, out, queue, strategy, key)


def strategy_for(queue: cl.CommandQueue, strategy: Strategy | None) -> Strategy:
    if strategy is None:
        strategy = getattr(queue, "_clsize_strategy", launching.installed_strategy)
    return checked_strategy(strategy)


def _layout_of_out(out: Array, values: Sequence[Any], queue: Queue) -> tuple[Any, ...]:
    """Its own layout, and where each input lies in the same allocation."""
    home, start = home_of(out.base_data)
    layout: tuple[Any, ...] = (out.shape, out.strides, out.dtype, out.offset)
    for each in values:
        if type(each) is Array and each.size:
            own_home, own_start = home_of(each.base_data)
            layout += (own_start - start if own_home == home else None,)
    return layout if out.queue is queue else (*layout, out.context)


def _check_and_run(
    check: Check,
    options: tuple[Any, ...],
    values: Sequence[Any],
    out: Any,
    queue: Queue,
    strategy: Strategy | None,
    key: tuple[Any, ...] | None,
) -> Any:
    job, inputs = check(values, out, *options)
    if out is not None:
        check_out(out, job.result_shape)
    queue = choose_queue(queue, (*inputs, out))
    result, launch = run(job, inputs, out, queue, strategy_for(queue, strategy))
    if isinstance(result, np.ndarray):
        return result[()] if out is None and not result.ndim else result
    if key is not None and launch is not None and job.count_ and job.divisor:
        kernel, grid, args = launch
        *slots, out_slot = accumulate((1 + isinstance(each, Array) for each in inputs), initial=0)
        buffers = {
            out_slot,
            *(s for s, x in zip(slots, inputs, strict=True) if isinstance(x, Array)),
        }
        replay = _Replay(
            kernel,
            grid,
            tuple(None if slot in buffers else arg for slot, arg in enumerate(args)),
            tuple(slots),
            out_slot,
            job.operation.value.type,
            (result.shape, result.dtype, result.strides, result.size, result.nbytes),
        )
        with suppress(TypeError):
            memory_of(target_of(queue)).replays.put(key, replay)
    return result
