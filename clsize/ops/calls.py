"""The way in for every operation: by a replay where one is known, else by checks and a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Any

import numpy as np
import pyopencl as cl
from pyopencl.array import Array

from clsize.compute.operands import check_out, choose_queue
from clsize.compute.replay import Key, Launched, Replay, describe_call, listener
from clsize.compute.targets import target_of
from clsize.device import state
from clsize.ops.operations import Job
from clsize.ops.running import run
from clsize.ops.tuning import memory_of
from clsize.planning.strategies import Strategy

Queue = cl.CommandQueue | None
Check = Callable[..., tuple[Job, Sequence[Any]]]
"""From the values, `out` and the options to the job and its inputs: views of the values' memory,
or NumPy scalars."""


def call(
    check: Check,
    options: tuple[Any, ...],
    values: Sequence[Any],
    out: Any,
    queue: Queue,
    strategy: Strategy | None,
) -> Any:
    """Check and run an operation; return its result, or `out`."""
    key, own_queue = describe_call(
        (check, options, strategy, state.installed_strategy), values, out, queue
    )
    try:
        replay = own_queue._clsize_target.ops_memory.replays[key]
    except (AttributeError, KeyError, TypeError):  # TypeError: an option that cannot be hashed
        pass
    else:
        operands = [*values] if out is None else [*values, out]
        if listener.heard is None and replay.run(own_queue, operands) is not None:
            return operands[-1]
    return _check_and_run(check, options, values, out, queue, strategy, key)


def _check_and_run(
    check: Check,
    options: tuple[Any, ...],
    values: Sequence[Any],
    out: Any,
    queue: Queue,
    strategy: Strategy | None,
    key: Key | None,
) -> Any:
    job, inputs = check(values, out, *options)
    if out is not None:
        check_out(out, job.result_shape)
    queue = choose_queue(queue, (*inputs, out))
    result, launch = run(job, inputs, out, queue, state.strategy_for(queue, strategy))
    launched = Launched(*launch) if launch and job.term_count and job.divisor else None
    if listener.heard is not None:
        listener.heard.append(launched)
    if isinstance(result, np.ndarray):
        return result[()] if out is None and not result.ndim else result
    if key is not None and launched:
        # An array takes two arguments, a buffer and an offset. The result follows the inputs.
        slots = accumulate((1 + isinstance(each, Array) for each in inputs), initial=0)
        places = [(slot, place) for place, slot in enumerate(slots)]
        replay = Replay.record(launched, places, [result] if out is None else [])
        with suppress(TypeError):
            memory_of(target_of(queue)).replays.put(key, replay)
    return result
