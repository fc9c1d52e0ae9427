"""The OpenCL C of a small factorisation in one lane: a call of kernels/math/matrix/small.h."""

from contextlib import AbstractContextManager
from math import prod
from typing import Any

from clsize.fusion.statements import StageText, affine
from clsize.graph.nodes import View
from clsize.linalg.planning import RoutineCall
from clsize.ops.dtypes import part_of
from clsize.source.library import MatrixSizes

_LARGEST_UNROLLED_ORDER = 4  # on a CPU, whose build would take seconds beyond it


def write_factorisation(text: StageText) -> None:
    """Each operand and result passes through a dense array, named after its stack."""
    frame, nest = text.frame, text.nest
    call: RoutineCall = nest.node.operation
    real = part_of(call.dtype)
    views: dict[str, Any] = dict(zip(call.names, (*nest.reads, *nest.writes), strict=False))
    status = views.pop("status", None)
    with text.loops(text.kept, unrolled=False):
        for name, view in views.items():
            frame.emit(f"{frame.type_name(view.dtype)} m_{name}[{prod(view.shape[-2:])}];")
        for (name, view), operand in zip(views.items(), text.stage.operands, strict=False):
            with _entries(text, view):
                frame.emit(f"m_{name}[{_place(view)}] = {text.value(operand)};")
        result = _call(text, call, [f"m_{name}" for name in views])
        if call.routine.failure is None:
            frame.emit(f"{result};")
        elif call.waits:
            text.fail_if(f"{text.bind(real, result)} != 0", real)
        else:
            text.assign(text.bind(real, result), real, status)
        for name, view in [*views.items()][len(nest.reads) :]:
            with _entries(text, view):
                text.assign(f"m_{name}[{_place(view)}]", view.dtype, view)


def _call(text: StageText, call: RoutineCall, arrays: list[str]) -> str:
    frame, name = text.frame, call.routine.kernel
    if name == "eigvalsh":
        name, arrays = "eigh", [*arrays, "0"]
    elif name == "svdvals":
        name, arrays = "svd", [arrays[0], "0", arrays[1], "0"]
    unrolled = not frame.limits.vector_bytes or max(call.sizes) <= _LARGEST_UNROLLED_ORDER
    m, n, k = call.sizes
    sizes = MatrixSizes(m, n, k, unrolled, "doubts" in call.names)
    function = frame.library.matrix_function(name, frame.scalar(call.dtype), sizes)
    return f"{function}({', '.join(arrays)})"


def _entries(text: StageText, view: View) -> AbstractContextManager[None]:
    rank = len(view.shape)
    return text.loops([k for k in (rank - 2, rank - 1) if view.shape[k] > 1], shape=view.shape)


def _place(view: View) -> str:
    *batch, rows, columns = view.shape
    return affine(0, [*[0] * len(batch), columns * (rows > 1), columns > 1])
