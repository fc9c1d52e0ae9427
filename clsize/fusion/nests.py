"""A node as a nest of loops, with a view of each operand over those loops; or why it is not one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from clsize.fusion.aliasing import anywhere
from clsize.fusion.limits import LONGEST_INNER_AXIS, FusionLimits
from clsize.graph.layouts import SMALLEST_BATCH
from clsize.graph.nodes import Node, View
from clsize.graph.values import Number
from clsize.linalg.planning import RoutineCall
from clsize.model import Shape
from clsize.ops import functions
from clsize.ops.operations import Job

_MOST_TERMS = 256  # of a sum that a lane adds up one by one
_MOST_PRODUCTS = 2048
_MOST_COLUMNS = 32
_DEAR = 30  # the instructions of a function such as exp
_SPLIT_REDUCERS = ("sum", "mean", "extreme", "product")

# The routines that kernels/math/matrix/small.h has.
SOLVERS = ("cholesky", "solve", "inv", "det", "slogdet")
SPECTRA = ("eigh", "eigvalsh", "svd", "svdvals", "qr")


@dataclass(eq=False)
class Nest:
    """The views of a factorisation have two matrix axes beyond `shape`."""

    node: Node
    time: int
    """Its place among the nodes."""
    shape: Shape
    reads: tuple[View | Number, ...]
    writes: tuple[View, ...]
    reduced: Shape = ()
    inner: Shape = ()
    """The axes that one lane must loop over itself."""
    long: Shape = ()
    """The axes that it must not."""
    cost: int = 1
    """The instructions of its innermost loop, or of one factorisation."""
    obstacle: str | None = None
    """Why it runs on its eager kernel."""

    @property
    def is_pointwise(self) -> bool:
        """Whether it can be computed wherever it is read."""
        return self.obstacle is None and self.node.kind in ("map", "gather", "roll", "count")

    @property
    def is_split(self) -> bool:
        """Whether it reduces a long axis, of which each lane then has a part."""
        return any(axis in self.long for axis in self.reduced)

    @property
    def may_fail(self) -> bool:
        return may_fail(self.node)


def may_fail(node: Node) -> bool:
    return node.kind == "locate" or (node.kind == "factorise" and node.operation.waits)


def nest_of(node: Node, time: int, limits: FusionLimits, obstacle: str | None = None) -> Nest:
    nest = Nest(node, time, node.outputs[0].shape, node.inputs, node.outputs)
    if node.kind in ("scatter", "opaque"):
        nest.reads = tuple(anywhere(view.slot) for view in node.views)
        nest.writes = tuple(anywhere(view.slot) for view in node.outputs)
        nest.obstacle = "it has a kernel of its own"
        return nest
    # No offset into an empty axis is safe to read, so its indices must fail before any gather.
    if any(0 in x.shape for x in node.views) or (
        node.kind == "locate" and not node.operation.extent
    ):
        obstacle = "an operand is empty"
    nest.obstacle = obstacle or _DESCRIBERS[node.kind](nest, limits)
    lengths = (nest.shape[axis] for axis in nest.reduced)
    if any(n in limits.changing and n <= max(limits.longest_row, _MOST_TERMS) for n in lengths):
        nest.obstacle = "it reduces a short axis whose length keeps changing"
    if node.kind == "gather":
        nest.reads = anywhere(node.views[0].slot), node.views[1]
    elif nest.obstacle:
        nest.reads, nest.writes = node.inputs, node.outputs
    elif node.kind == "roll":
        nest.reads = (anywhere(node.views[0].slot),)
    return nest


def _pointwise(nest: Nest, limits: FusionLimits) -> str | None:
    nest.cost = 1 if nest.node.kind == "count" else 4
    _spread_out(nest, nest.shape, limits)
    return None


def _roll(nest: Nest, limits: FusionLimits) -> str | None:
    is_narrow = limits.vector_bytes and nest.writes[0].dtype.itemsize < 4
    return "its elements are much smaller than offsets" if is_narrow else _pointwise(nest, limits)


def _map(nest: Nest, limits: FusionLimits) -> str | None:
    operation = nest.node.operation.operation
    if operation.custom:
        return "it is the user's own expression"
    name, value = operation.expression, operation.value
    nest.cost = _DEAR * (3 if name == "pow" else 1) if functions.needs_maths(name, value) else 1
    nest.cost *= 4 if value.kind == "c" and name != "identity" else 1
    _spread_out(nest, nest.shape, limits)
    return None


def _reduction(nest: Nest, limits: FusionLimits) -> str | None:
    job: Job = nest.node.operation
    operation = job.operation
    reducer, kind = operation.reducer, operation.value.kind
    if operation.custom:
        return "it is the user's own expression"
    is_simple = {
        "sum": True,
        "product": kind not in "fc",  # that of floats keeps an exponent of its own
        "mean": kind in "fc",
        "extreme": kind != "c",
        "position": kind != "c" and operation.value.itemsize > 1,
    }.get(reducer or "", kind == "f")
    if not is_simple or (job.family == "scan" and reducer != "sum"):
        return f"a fused kernel has no {reducer} of {operation.value}"
    nest.cost = 2
    obstacle = _reduce_over(nest, job.shape, job.axes, limits)
    if nest.is_split and (job.family == "scan" or reducer not in _SPLIT_REDUCERS):
        return "its axis is long"
    return obstacle


def _norm(nest: Nest, limits: FusionLimits) -> str | None:
    nest.cost = 8
    obstacle = _reduce_over(
        nest, nest.node.views[0].shape, tuple(sorted(nest.node.operation)), limits
    )
    return "its axis is long" if nest.is_split else obstacle


def _reduce_over(nest: Nest, shape: Shape, axes: Shape, limits: FusionLimits) -> str | None:
    (out,) = nest.writes
    if len(out.shape) < len(shape):
        strides = iter(out.strides)
        out = out._replace(
            shape=tuple(1 if k in axes else n for k, n in enumerate(shape)),
            strides=tuple(0 if k in axes else next(strides) for k in range(len(shape))),
        )
    nest.writes, nest.reduced = (out,), axes
    _spread_out(nest, shape, limits)
    is_row = axes == (len(shape) - 1,) and nest.long[:1] < axes
    if is_row and shape[-1] <= limits.longest_row and shape[-1] not in limits.changing:
        nest.long = tuple(axis for axis in nest.long if axis not in axes)
    nest.inner = tuple(axis for axis in axes if axis not in nest.long)
    terms = prod(shape[axis] for axis in nest.inner)
    return "it has many terms" if terms > max(_MOST_TERMS, limits.longest_row) else None


def _product(nest: Nest, limits: FusionLimits) -> str | None:
    """Its loops are the batch's, then rows, columns and terms."""
    a, b, c = nest.node.views
    rank = len(c.shape) + 1
    nest.reads = _with_unit_axis(a, -1), _with_unit_axis(_transposed(b), -2)
    nest.writes, nest.reduced = (_with_unit_axis(c, len(c.shape)),), (rank - 1,)
    nest.cost = 4 if nest.node.operation.kind == "c" else 1
    _spread_out(nest, (*c.shape, a.shape[-1]), limits)
    nest.inner = tuple(axis for axis in range(rank - 3, rank) if axis not in nest.long)
    is_small = len(nest.inner) > 1 and prod(nest.shape[k] for k in nest.inner) <= _MOST_PRODUCTS
    return None if is_small else "the matrices are large"


def _factorisation(nest: Nest, limits: FusionLimits) -> str | None:
    call: RoutineCall = nest.node.operation
    name = call.routine.kernel
    if name not in SOLVERS + SPECTRA or call.options or ("doubts" in call.names and not call.waits):
        return f"a fused kernel has no such {name}"
    m, n, k = call.sizes
    if max(m, n) > (limits.largest_solve if name in SOLVERS else limits.largest_spectrum):
        return "the matrices are large"
    if k > _MOST_COLUMNS:
        return "there are many right-hand sides"
    products = n * n * (n + 2 * k) * (4 if call.dtype.kind == "c" else 1)
    nest.cost = 40 + min(products, 200) if limits.vector_bytes else 40 + products
    nest.cost += 500 * (name in SPECTRA)
    # A status that only decides whether to raise is not needed: the failure flag says that much.
    results = [(x, view) for x, view in zip(call.names[::-1], nest.writes[::-1], strict=False)]
    nest.writes = tuple(
        view for x, view in results[::-1] if not (call.waits and x in ("status", "doubts"))
    )
    batch = nest.node.outputs[-1].shape[:-2]
    nest.reads = tuple(
        broadcast(x, (*batch, *x.shape[-2:])) for x in nest.node.views[: len(nest.reads)]
    )
    nest.shape, nest.long = batch, _long_axes(batch, nest.writes, limits)
    return None


_DESCRIBERS = {
    "map": _map,
    "reduce": _reduction,
    "scan": _reduction,
    "norm": _norm,
    "contract": _product,
    "factorise": _factorisation,
    "count": _pointwise,
    "locate": _pointwise,
    "gather": _pointwise,
    "roll": _roll,
}


def _spread_out(nest: Nest, shape: Shape, limits: FusionLimits) -> None:
    nest.shape = shape
    nest.reads = tuple(broadcast(x, shape) if isinstance(x, View) else x for x in nest.reads)
    nest.writes = tuple(broadcast(x, shape) for x in nest.writes)
    views = [x for x in (*nest.reads, *nest.writes) if isinstance(x, View)]
    nest.long = _long_axes(shape, views, limits)


def _long_axes(shape: Shape, views: Sequence[View], limits: FusionLimits) -> Shape:
    """If none is long, the outermost may still be a batch, whose size must not be in the text."""
    long = tuple(k for k, n in enumerate(shape) if n > LONGEST_INNER_AXIS or n in limits.changing)
    if long or not shape:
        return long
    largest = max(views, key=lambda x: prod(n for n, s in zip(shape, x.strides) if s))  # noqa: B905
    outermost = max(range(len(shape)), key=lambda axis: abs(largest.strides[axis]))
    return (outermost,) if shape[outermost] >= SMALLEST_BATCH else ()


def broadcast(view: View, shape: Shape) -> View:
    strides = [
        stride * (extent > 1) for extent, stride in zip(view.shape, view.strides, strict=True)
    ]
    return view._replace(shape=shape, strides=(*[0] * (len(shape) - len(strides)), *strides))


def _with_unit_axis(view: View, at: int) -> View:
    shape, strides = view.shape, view.strides
    return view._replace(
        shape=(*shape[:at], 1, *shape[at:]), strides=(*strides[:at], 0, *strides[at:])
    )


def _transposed(view: View) -> View:
    (*batch, rows, columns), (*steps, row, column) = view.shape, view.strides
    return view._replace(shape=(*batch, columns, rows), strides=(*steps, column, row))


def whole_numbers(view: View, complex_slots: Collection[int]) -> tuple[View, int | None]:
    """A view of real or imaginary parts as one of the complex numbers, and which part it was."""
    is_part = view.dtype.kind == "f" and view.slot in complex_slots
    if not is_part or any(stride % 2 for stride in view.strides):
        return view, None
    strides, dtype = tuple(s // 2 for s in view.strides), np.dtype(view.dtype.char.upper())
    return View(view.slot, view.offset // 2, view.shape, strides, dtype), view.offset % 2
