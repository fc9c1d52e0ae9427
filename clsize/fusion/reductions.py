"""The OpenCL C of sums, products of matrices, scans and their kin, in one lane."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import prod

import numpy as np

from clsize.fusion.limits import LONGEST_INNER_AXIS
from clsize.fusion.nests import Nest
from clsize.fusion.statements import StageText, affine
from clsize.graph.layouts import c_strides
from clsize.ops.dtypes import DType, part_of, worst_value

_MOST_SUMS = 16  # that a lane adds to side by side
_RUN = 32


def term_type(nest: Nest) -> DType:
    operation = nest.node.operation
    dtype: DType = operation if nest.node.kind == "contract" else operation.operation.term
    return dtype


def parts_name(text: StageText) -> str:
    """Of the array that holds a lane's parts of a split reduction."""
    return f"parts{[*text.frame.domain.axes].index(text.stage)}"


def identity(text: StageText) -> str:
    dtype, reducer = term_type(text.nest), _reducer(text.nest)
    if reducer in ("extreme", "position"):
        return text.constant(dtype, worst_value(dtype, text.nest.node.operation.operation.greatest))
    return text.constant(dtype, int(reducer == "product"))


def write_reduction(text: StageText) -> None:
    if text.nest.is_split:
        return _write_part(text)
    write = {"position": _write_position, "variance": _write_variance, "deviation": _write_variance}
    if _reducer(text.nest) not in write:
        return _write_totals(text)
    with text.loops(text.kept, unrolled=False):
        write[_reducer(text.nest)](text)


def write_scan(text: StageText) -> None:
    dtype = term_type(text.nest)
    with text.loops(text.kept, unrolled=False):
        text.declare("total", dtype, text.constant(dtype, "-0.0f"))
        with text.loops(text.reduced):
            text.frame.emit(f"total = {_merged(text, 'total')};")
            text.assign("total", dtype)


def write_norm(text: StageText) -> None:
    """If the squares overflow or vanish in any lane, they are added again, scaled."""
    frame, (operand,) = text.frame, text.stage.operands
    real = part_of(operand.dtype)
    least, factor = (2.0**-80, 2.0**80) if real.char == "f" else (2.0**-800, 2.0**600)
    small, up, down, one = (_real(text, real, x) for x in (least, factor, 1 / factor, 1))
    with text.loops(text.kept, unrolled=False):
        text.declare("scale", real, one)
        text.declare("squares", real, "0")
        with frame.block("NEVER_UNROLL for (int pass = 0; pass < 2; pass++)"):
            frame.emit("squares = 0;")
            with text.loops(text.reduced):
                x = text.value(operand)
                for part in (f"{x}.x", f"{x}.y") if operand.dtype.kind == "c" else (x,):
                    scaled = text.bind(real, f"{part} * scale")
                    frame.emit(f"squares += {scaled} * {scaled};")
            frame.emit("if (pass) break;")
            frame.emit(f"scale = squares < {small} ? {up} : squares == INFINITY ? {down} : {one};")
            frame.emit(f"if (!{frame.call('types', 'any_lane', real, f'scale != {one}')}) break;")
        text.assign(text.bind(real, "sqrt(squares) / scale"), real)


def _reducer(nest: Nest) -> str:
    reducer: str = "sum" if nest.node.kind == "contract" else nest.node.operation.operation.reducer
    return reducer


def _terms(text: StageText) -> list[str]:
    dtype = term_type(text.nest)
    return [text.bind(dtype, text.cast(text.value(x), x.dtype, dtype)) for x in text.stage.operands]


def _merged(text: StageText, total: str) -> str:
    """The total with the current term."""
    dtype, terms, node = term_type(text.nest), _terms(text), text.nest.node
    if len(terms) == 2:
        first = terms[0] if node.kind == "contract" else text.apply("conj", dtype, terms[0])
        return text.frame.call("scalar", "plus_times", dtype, total, first, terms[1])
    name = "multiply" if _reducer(text.nest) == "product" else "add"
    if _reducer(text.nest) == "extreme":
        name = "maximum" if node.operation.operation.greatest else "minimum"
    return text.apply(name, dtype, total, *terms)


def _write_totals(text: StageText) -> None:
    """Those along the last kept axis are added to in turn, so that no addition has to wait."""
    frame, dtype, shape, kept = text.frame, term_type(text.nest), text.nest.shape, text.kept
    is_blocked = kept and max(shape[kept[-1]], text.stage.cost) <= _MOST_SUMS and not _is_row(text)
    outer, block = (kept[:-1], kept[-1:]) if is_blocked else (kept, [])
    total = f"totals[j{block[0]}]" if block else "totals[0]"
    with text.loops(outer, unrolled=False):
        frame.emit(f"{frame.type_name(dtype)} totals[{prod(shape[axis] for axis in block)}];")
        with text.loops(block, unrolled=True):
            frame.emit(f"{total} = {identity(text)};")
        is_sum = _reducer(text.nest) in ("sum", "mean")
        with _terms_of(text, total, is_sum, False if block else None), text.loops(block, True):
            frame.emit(f"{total} = {_merged(text, total)};")
        with text.loops(block, unrolled=True):
            result = text.bind(dtype, total)
            if _reducer(text.nest) == "mean":
                result = _divided(text, result, text.nest.node.operation.term_count)
            text.assign(result, dtype)


def _is_row(text: StageText) -> bool:
    return any(text.nest.shape[axis] > LONGEST_INNER_AXIS for axis in text.reduced)


@contextmanager
def _terms_of(
    text: StageText, total: str, is_sum: bool = True, unrolled: bool | None = None
) -> Iterator[None]:
    """The loops over the reduced axes. A long row is added up in runs, which rounds less."""
    frame, dtype = text.frame, term_type(text.nest)
    earlier = text.bind(dtype, text.constant(dtype, 0)) if is_sum and _is_row(text) else None
    with text.loops(text.reduced, unrolled):
        yield
        if earlier:
            with frame.block(f"if (j{text.reduced[-1]} % {_RUN} == {_RUN - 1})"):
                frame.emit(f"{earlier} = {text.apply('add', dtype, earlier, total)};")
                frame.emit(f"{total} = {text.constant(dtype, 0)};")
    if earlier:
        frame.emit(f"{total} = {text.apply('add', dtype, earlier, total)};")


def _write_part(text: StageText) -> None:
    frame, dtype, shape = text.frame, term_type(text.nest), text.nest.shape
    steps = dict(zip(text.kept, c_strides([shape[axis] for axis in text.kept]), strict=True))
    total = f"{parts_name(text)}[{affine(0, [steps.get(k, 0) for k in range(len(shape))])}]"
    with text.loops([*text.reduced, *text.kept]):
        merged = _merged(text, total)
        if frame.geometry.lanes > 1 and not frame.geometry.serial:  # lanes past the end hold copies
            is_used = text.cast("is_used", np.dtype(np.int32), dtype)
            merged = text.apply("where", dtype, is_used, merged, total)
        frame.emit(f"{total} = {merged};")


def _write_position(text: StageText) -> None:
    """A NaN beats every number, and of equals the first wins."""
    frame, dtype, job = text.frame, term_type(text.nest), text.nest.node.operation
    whole, beats = np.dtype(f"i{dtype.itemsize}"), ">" if job.operation.greatest else "<"
    position = affine(
        0, [step * (k in text.reduced) for k, step in enumerate(job.position_strides)]
    )
    text.declare("best", dtype, identity(text))
    text.declare("at", whole, "0")
    with text.loops(text.reduced):
        (x,) = _terms(text)
        wins = text.bind(whole, f"({x} {beats} best) | (({x} != {x}) & (best == best))")
        frame.emit(f"best = {wins} ? {x} : best;")
        frame.emit(f"at = {wins} ? {text.constant(whole, position)} : at;")
    text.assign("at", whole)


def _write_variance(text: StageText) -> None:
    frame, dtype, job = text.frame, term_type(text.nest), text.nest.node.operation
    text.declare("total", dtype, "0")
    with _terms_of(text, "total"):
        frame.emit(f"total += {_terms(text)[0]};")
    mean = _divided(text, "total", job.term_count)
    text.declare("squares", dtype, "0")
    with _terms_of(text, "squares"):
        gap = text.bind(dtype, f"{_terms(text)[0]} - {mean}")
        frame.emit(f"squares += {gap} * {gap};")
    result = _divided(text, "squares", job.divisor(job.term_count))
    if _reducer(text.nest) == "deviation":
        result = text.bind(dtype, f"sqrt({result})")
    text.assign(result, dtype)


def _divided(text: StageText, total: str, count: float) -> str:
    dtype = term_type(text.nest)
    divisor = _real(text, part_of(dtype), count)
    if dtype.kind != "c":
        return text.bind(dtype, f"{total} / {divisor}")
    parts = f"{total}.x / {divisor}, {total}.y / {divisor}"
    return text.bind(dtype, f"({text.frame.type_name(dtype)}){{{parts}}}")


def _real(text: StageText, dtype: DType, number: float) -> str:
    return text.constant(dtype, float(dtype.type(number)).hex() + "f" * (dtype.char == "f"))
