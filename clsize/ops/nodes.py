"""From the checked arguments of a map, a reduction or a scan to its nodes."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np

from clsize.compute.foreign import is_on_device
from clsize.compute.functions import Traced, traced, warn
from clsize.compute.plans import Planner
from clsize.compute.targets import target_of
from clsize.graph.layouts import dense_strides
from clsize.graph.nodes import Node
from clsize.graph.tracing import Trace, add_node, current, new
from clsize.graph.values import NUMBERS, Access, Number, Overlap, Value, check_out, overlap
from clsize.graph.views import restrided, with_access
from clsize.ops import pieces
from clsize.ops.dtypes import supported
from clsize.ops.memory_order import result_order
from clsize.ops.operations import Job, copy_job
from clsize.ops.planning import plan_job
from clsize.ops.repacking import repack

Check = Callable[..., tuple[Job, Sequence[Any]]]
"""From options, operands and `out` to the job and its inputs. It reads only the arrays' layouts, so
it takes NumPy's as well as ours."""


def running(name: str, check: Check, options: int = 0) -> Traced:
    """The function that runs what `check` describes."""

    def body(*args: Any, out: Value | None = None) -> Value:
        return add_job(*check(*args, out=out), out)

    def on_host(args: Any, out: Any, queue: Any, strategy: Any) -> Any:
        """NumPy arrays may be too large for one buffer, or of a type that the device lacks."""
        target, operands = target_of(queue), args[options:]
        narrows = not target.device.has_float64 and any(map(_is_float64, operands))
        if not (narrows or pieces.may_be_needed(target, (*operands, out))):
            return NotImplemented
        with Trace(Value, queue, 0).as_current() as trace:
            job, inputs = check(*args[:options], *map(_model, operands), out=_model(out))
        value, how = job.operation.value, {"queue": queue, "strategy": strategy}
        if narrows and value.char not in "dD":
            operands = [x.astype(value) if _is_float64(x) else x for x in operands]
            return run(*args[:options], *operands, out=out, **how)
        if any(map(is_on_device, (*operands, out))) or not pieces.are_needed(
            target, job, inputs, out
        ):
            return NotImplemented
        if trace.warning:
            warn(trace.warning)
        return _in_pieces(job, inputs, out, target, partial(_piece_runner(name), **how))

    run: Traced = traced(name, options, on_host)(body)
    return run


def add_job(job: Job, inputs: Sequence[Any], out: Value | None = None) -> Value:
    """Returns the result, which is `out` if there is one."""
    value = job.operation.value
    inputs = [x.astype(value) if isinstance(x, Number) else plain(x) for x in inputs]
    if job.family != "map" and not job.operation.custom:  # their kernels take only arrays
        inputs = [add_job(copy_job(value, ()), [x]) if isinstance(x, Number) else x for x in inputs]
    if out is not None:
        check_out(out, job.result_shape)
    if job.family == "scan" and inputs[0].shape != job.shape:
        # The copy has the result's type, so it can be scanned where it lies.
        copy = with_access(add_job(copy_job(value, inputs[0].shape), inputs), Access.WRITABLE)
        inputs = [restrided(copy, job.shape, (value.itemsize,))]
        out = inputs[0] if out is None else out
    if out is None:
        order = result_order(job, inputs, current().kind._needs_plain_order)
        out = new(job.result_shape, job.operation.result, order)
    elif _needs_stand_in(job, inputs, out):
        fresh = add_job(job, inputs, new(job.result_shape, supported(out.dtype)))
        if not out._layout.is_plain:
            return repack(fresh, out)
        return add_job(copy_job(fresh.dtype, job.result_shape), [fresh], out)
    if prod(job.result_shape):
        rank, first = len(job.shape), job.shape[:1]
        batched = [rank > 0 and x.ndim == rank and x.shape[:1] == first for x in inputs]
        batched.append(rank > 0 and 0 not in job.axes)
        add_node(job.family, job, inputs, [out], plan_job, batched)
    elif any(isinstance(x, Number) for x in inputs):
        add_node(job.family, job, inputs, [out], _check_numbers)
    return out


def _check_numbers(node: Node, planner: Planner) -> None:
    """As in NumPy, a number must fit its type even if there are no elements."""
    for x in node.inputs:
        if isinstance(x, Number) and x.position is not None:
            planner.convert(x.position, x.dtype)


def plain(x: Value) -> Value:
    """`x`, or a copy if kernels cannot index it."""
    return x if x._layout.is_plain else repack(x, new(x.shape, supported(x.dtype)))


def _needs_stand_in(job: Job, inputs: Sequence[Any], out: Value) -> bool:
    """Whether kernels cannot write to `out`, or would spoil an input that is still to be read."""
    allowed = Overlap.NONE if job.family == "reduce" else Overlap.SAME
    arrays = (x for x in inputs if isinstance(x, Value))
    return not out._layout.is_plain or any(overlap(x, out) > allowed for x in arrays)


def _is_float64(x: Any) -> bool:
    return isinstance(x, np.ndarray) and x.dtype.char in "dD"


def _model(x: Any) -> Any:
    """What a check may read of an operand, without a trace."""
    if is_on_device(x):
        return np.broadcast_to(np.zeros((), x.dtype), x.shape)
    return Number.like(x) if type(x) in NUMBERS else x


@cache
def _piece_runner(name: str) -> Traced:
    return running(name, lambda job, *inputs, out: (job, inputs), options=1)


def _in_pieces(job: Job, inputs: Sequence[Any], out: Any, target: Any, run: Any) -> Any:
    dtype, shape = job.operation.result, job.result_shape
    if job.family == "scan" and inputs[0].shape != job.shape:
        inputs = [run(copy_job(job.operation.value, inputs[0].shape), *inputs).reshape(-1)]
    if out is None:
        strides = dense_strides(shape, result_order(job, inputs), dtype.itemsize)
        result = np.ndarray(shape, dtype, strides=strides)
    else:
        check_out(out, shape)
        others = (x for x in inputs if isinstance(x, np.ndarray))
        allows_same = job.family != "reduce"
        is_unsafe = any(
            np.may_share_memory(x, out) and not (allows_same and _is_same(x, out)) for x in others
        )
        result = np.empty_like(out, subok=False) if is_unsafe else np.asarray(out)
    pieces.run_in_pieces(target, job, inputs, result, run)
    if out is None:
        return result[()]
    if not np.may_share_memory(result, out):
        out[...] = result
    return out


def _is_same(a: Any, b: Any) -> bool:
    return bool(a.__array_interface__ == b.__array_interface__)
