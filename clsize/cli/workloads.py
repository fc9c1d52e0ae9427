"""What `clsize tune` tunes: each family of built-in kernels, its knobs and the calls to time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl
from pyopencl.array import to_device

from clsize import linalg, ops
from clsize.compute.tuned import TunedDevice, with_figures
from clsize.device.description import describe
from clsize.linalg.blueprints import Problem
from clsize.linalg.cholesky import CHOLESKY
from clsize.linalg.eig import EIG
from clsize.linalg.eigh import EIGH
from clsize.linalg.layouts import Kind, Stack
from clsize.linalg.lu import INV, SOLVE
from clsize.linalg.matmul import MATMUL
from clsize.linalg.powers import EXPM
from clsize.linalg.svd import SVD
from clsize.tuning.knobs import VALUES, order_class

Run = Callable[[], Any]

_ROW = 1000
_ORDERS = (8, 16, 32, 64)


class Subject(NamedTuple):
    kernel: str
    size_class: str
    extents: tuple[int, ...]
    operations: tuple[str, ...]
    options: dict[str, list[int]]
    make_calls: Callable[[], Sequence[Run]]


def subjects(queue: cl.CommandQueue, elements: int) -> Iterator[Subject]:
    """Each is timed on about `elements` floats."""
    device = with_figures(describe(queue.device))
    rows = max(elements // _ROW, 1)
    for family, operations in (
        ("map", ("add", "multiply", "copy")),
        ("reduce", ("sum", "max", "mean", "var")),
        ("scan", ("cumsum", "cumprod")),
    ):
        shipped = getattr(device.ops, family)._asdict()
        options = _options(device, shipped, least_vector=device.vector_bytes // 2)
        options = options if device.ops.is_tunable else {}
        calls = partial(_array_calls, queue, family, rows)
        yield Subject(f"ops.{family}", "any", (rows, _ROW), operations, options, calls)

    for order in _ORDERS:
        count = max(elements // order**2, 1)
        dense = (Stack(Kind.DENSE, 0, order, 1, (order**2,)),) * 3
        families: dict[tuple[str, bool], list[str]] = {}
        for routine, k in (
            *((CHOLESKY, 0), (SOLVE, 1), (INV, order), (MATMUL, order)),
            *((EIGH, 0), (SVD, order), (EIG, 0), (EXPM, 0)),
        ):
            plan = routine.plan(device, Problem(routine, (order, order, k), 4, count, dense))
            families.setdefault((plan.family, plan.reads_unroll), []).append(routine.kernel)
        for (family, reads_unroll), names in families.items():
            figures = device.figures_for(family, order)
            shipped = {"group_size": figures.group, "vector_registers": figures.registers}
            if reads_unroll:
                shipped["unroll"] = figures.unroll
            options = _options(device, shipped, least_group=figures.team)
            calls = partial(_matrix_calls, queue, names, count, order)
            place = (f"linalg.{family}", order_class(order), (count, order, order))
            yield Subject(*place, tuple(names), options, calls)


def _options(
    device: TunedDevice, shipped: dict[str, int], least_group: int = 1, least_vector: int = 1
) -> dict[str, list[int]]:
    """A CPU's kernels run few work-items, so their groups do not matter. A GPU has no registers."""
    idle = "group_size" if device.is_vector_cpu else "vector_registers"
    bounds = {
        "group_size": range(least_group, device.limits.axis_limit(0) + 1),
        "vector_bytes": range(least_vector, 65 if device.is_vector_cpu else 33),
    }
    return {
        name: [v for v in VALUES[name] if v != value and v in bounds.get(name, VALUES[name])]
        for name, value in shipped.items()
        if name != idle
    }


def _array_calls(queue: cl.CommandQueue, family: str, rows: int) -> list[Run]:
    host = np.random.default_rng(0).random((rows, _ROW), np.float32)
    x = to_device(queue, host)
    if family == "map":
        y = to_device(queue, host)
        return [partial(ops.add, x, y), partial(ops.multiply, x, y[0])]
    if family == "scan":
        return [partial(ops.cumsum, x, axis=axis) for axis in (None, 0, 1)]
    return [*(partial(ops.sum, x, axis=axis) for axis in (None, 0, 1)), partial(ops.var, x, axis=1)]


def _matrix_calls(queue: cl.CommandQueue, names: list[str], count: int, order: int) -> list[Run]:
    noise = np.random.default_rng(0).random((count, order, order), np.float32) / order
    # Positive definite, with eigenvalues well apart, so that rounding changes no result much.
    a = to_device(queue, noise + noise.mT + np.diag(4 + 4 * np.arange(order, dtype=np.float32)))
    b, small = to_device(queue, noise[:, :, :1].copy()), to_device(queue, noise)
    calls: dict[str, Run] = {
        "cholesky": lambda: linalg.cholesky(a, return_status=True)[0],
        "solve": lambda: linalg.solve(a, b, return_status=True)[0],
        "inv": lambda: linalg.inv(a, return_status=True)[0],
        "eigh": lambda: linalg.eigh(a)[0],
        "svd": lambda: linalg.svd(a)[1],
        "eig": lambda: linalg.eig(a)[0],
        "expm": lambda: linalg.expm(small),
        "matmul": lambda: linalg.matmul(a, a),
    }
    return [calls[name] for name in names]
