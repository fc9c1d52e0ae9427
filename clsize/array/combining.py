"""Values combined into an array at places that may repeat, with the same result at every run."""

from math import prod
from typing import Any

import numpy as np

from clsize import ops
from clsize.array.conversion import allocate_like, in_type, like
from clsize.array.indexing import along_axis, picked_by
from clsize.array.offsets import INDEX, counted, scaled
from clsize.array.shapes import broadcast_to, dense, permute_dims, ravel, reshape
from clsize.array.sort_plans import Sort
from clsize.array.sorting import add_sort
from clsize.array.walks import add_tasks, has_few_items
from clsize.compute.functions import traced
from clsize.compute.plans import Planner, Start
from clsize.compute.programs import KernelSource
from clsize.graph.nodes import Node
from clsize.graph.tracing import add_node, new, view_of
from clsize.graph.values import V, Value, byte_bounds, check_out, overlap
from clsize.graph.views import restrided
from clsize.model import ArgumentError, NoKernelError, power_of_two_below
from clsize.ops.dtypes import DType, c_kind, c_name
from clsize.ops.functions import group_of
from clsize.source.library import Library, ScalarType

COMBINING = (
    "add", "subtract", "multiply", "maximum", "minimum", "bitwise_and", "bitwise_or", "bitwise_xor",
    "logical_and", "logical_or", "logical_xor",
)  # fmt: skip

_FAN_IN = 16
_LOCAL_BINS = 4096
_COUNTED_BY_ITEM = 64
_SIGNATURES = {"fold_runs": "** qqq", "combine": "*q *q * *qqq qq"}


def combine_at(name: str, x: Any, key: Any, values: Any = None, /) -> None:
    """`ufunc.at` for one of COMBINING."""
    if values is None:
        raise ArgumentError(f"{name}.at needs values after the indices")
    if not isinstance(x, Value):
        raise NoKernelError(f"{name}.at has a kernel only for an array on a device")
    check_out(x, x.shape)
    values = like(x, values)
    if not _can_compute_in(x.dtype, name, values.dtype):
        raise NoKernelError(f"no kernel does {name}.at on {x.dtype} with values of {values.dtype}")
    places, offsets = picked_by(x, key)
    values = broadcast_to(in_type(values, x.dtype), places.shape)
    if not places.size:
        return
    # The axes that indices pick become the rows, and those that are taken whole the columns.
    picked = [k for k, stride in enumerate(places.strides) if not stride]
    whole = [k for k, stride in enumerate(places.strides) if stride]
    shape, strides = ([each[k] for k in picked] for each in (offsets.shape, offsets.strides))
    offsets = ravel(restrided(offsets, tuple(shape), tuple(strides)))
    values = reshape(permute_dims(values, (*picked, *whole)), (offsets.size, -1))
    columns = tuple(places.shape[k] for k in whole), tuple(places.strides[k] for k in whole)
    _combine(name, places._offset - x._offset, *columns, offsets, values, out=x)


def _can_compute_in(dtype: DType, name: str, values: DType) -> bool:
    """Whether values that are first converted to the array's `dtype` give NumPy's result."""
    common = getattr(np, name).resolve_dtypes((dtype, values, None))[-1]
    wraps = {common.kind, dtype.kind} <= {"i", "u"} and name not in ("maximum", "minimum")
    rounds = common.kind == dtype.kind in "fc"
    return (common == dtype or wraps or rounds) and bool(group_of(name, dtype))


def totals(bins: V, length: int, weights: V | None = None) -> V:
    """For each of `length` bins, how many of the vector `bins` name it, or their weights' sum."""
    bins = dense(in_type(bins, INDEX))
    result: V = allocate_like(bins, (length,), INDEX if weights is None else weights.dtype)
    ops.fill(result, 0)
    if bins.size and weights is None:
        _count(bins, out=result)
    elif bins.size and weights is not None:
        _combine("add", 0, (), (), bins, reshape(weights, (-1, 1)), out=result)
    return result


@traced("array.bincount")
def _count(bins: Value, out: Value) -> Value:
    add_node("scatter", "count", [bins], [out], _plan_count)
    return out


def _plan_count(node: Node, planner: Planner) -> None:
    """Atomic additions of integers have one result in any order, but are slow on a CPU."""
    (bins, counts), size = node.views, node.views[0].shape[0]
    if has_few_items(planner.target):
        ones = broadcast_to(ops.fill(new((1, 1), INDEX), 1), (size, 1))
        _combine("add", 0, (), (), planner.value(bins), ones, out=planner.value(counts))
        return
    defines = {"LOCAL_BINS": min(_LOCAL_BINS, power_of_two_below(planner.device.local_words(4)))}
    source = KernelSource("array/counting.cl", "count_bins", "*qq *", defines)
    add_tasks(planner, source, size // _COUNTED_BY_ITEM, size, (bins, Start(bins), size, counts))


@traced("array.at", options=4)
def _combine(
    name: str, first: int, shape: Any, strides: Any, offsets: Value, values: Value, out: Value
) -> Value:
    """Each row of `values` goes to a view of this shape and these strides, which starts `first`
    bytes and the row's offset after `out` does."""
    values = ops.copy(values) if overlap(values, out) else values
    columns = ops.fill(new((), INDEX), first // out.itemsize)
    for length, stride in zip(shape, strides, strict=True):
        steps = ops.multiply(counted(type(out), out._queue, length), stride // out.itemsize)
        columns = ops.add(reshape(columns, (-1, 1)), steps)
    add_node("scatter", name, [offsets, columns, values], [out], _plan_combine)
    return out


def _plan_combine(node: Node, planner: Planner) -> None:
    offsets, columns, values, x = node.views
    in_order, size = has_few_items(planner.target), prod(values.shape)
    if not in_order:
        keys, rows = planner.value(offsets), planner.value(values)
        low, high = byte_bounds(planner.value(x)._layout)
        is_narrow = high - low < 2**31 * x.dtype.itemsize  # such keys sort faster
        keys, order = add_sort(Sort(), 0, in_type(keys, np.int32 if is_narrow else INDEX))
        rows = along_axis(rows, scaled(reshape(order, (-1, 1)), rows, 0), 0)
        offsets, values = view_of(in_type(keys, INDEX)), view_of(rows)
        source, gap = _source("fold_runs", node, planner), 1
        while gap < values.shape[0]:
            add_tasks(planner, source, size, size, (values, offsets, *values.shape, gap))
            gap *= _FAN_IN
    args = x, Start(x), offsets, Start(offsets), columns, values, Start(values)
    source, tasks = _source("combine", node, planner), 1 if in_order else size
    add_tasks(planner, source, tasks, size, (*args, *values.strides, *values.shape))


def _source(kernel: str, node: Node, planner: Planner) -> KernelSource:
    name, dtype, library = node.operation, node.outputs[0].dtype, Library(planner.device)
    scalar = ScalarType(c_name(dtype), c_kind(dtype))
    defines = {
        "SCALAR": library.name("scalar", scalar),
        "FOLD": library.function("add" if name == "subtract" else name, scalar),
        "APPLY": library.function(name, scalar),
        "FAN_IN": _FAN_IN,
        "IN_ORDER": has_few_items(planner.target),
    }
    headers = {"array/functions.h": library.source()}
    return KernelSource("array/combining.cl", kernel, _SIGNATURES[kernel], defines, headers)
