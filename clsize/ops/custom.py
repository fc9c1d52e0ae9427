"""Maps and reductions from the user's own OpenCL C expressions."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from clsize.compute.foreign import Output, Queue
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import Axes, as_axes, broadcast, check_same_kind, many_axes
from clsize.ops.dtypes import DType, supported
from clsize.ops.maps import common_type, kind_of, map_job
from clsize.ops.nodes import running
from clsize.ops.operations import Job, Operation
from clsize.ops.reduction_jobs import reduction_job
from clsize.ops.user_source import UserSource
from clsize.planning.strategies import Strategy

_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_POSITION = re.compile(r"\bi\b")
_UNUSED_POSITION = "clsize_position"


@dataclass(frozen=True)
class _Custom:
    source: UserSource
    dtype: DType | None

    def _check(
        self, axis: Axes, keepdims: Any, *inputs: Any, out: Any
    ) -> tuple[Job, Sequence[Any]]:
        *names, position = self.source.parameters
        if len(inputs) != len(names):
            raise ArgumentTypeError(
                f"expected inputs for {', '.join(names)}, but got {len(inputs)}"
            )
        value, positions = common_type(*map(kind_of, inputs)), position != _UNUSED_POSITION
        result = value if self.dtype is None else self.dtype
        reducer = "custom" if self.source.combine else None
        operation = Operation("custom", value, result, result, reducer, custom=self.source)
        if reducer is None:
            return map_job(operation, inputs, out, positions)
        if out is not None:
            check_same_kind(result, supported(out.dtype, "out's type"))
        shape = broadcast(*(x.shape for x in inputs))
        return reduction_job(
            operation, shape, many_axes(axis, len(shape)), keepdims, positions
        ), inputs


_map = running("ops.Elementwise", _Custom._check, options=3)
_reduce = running("ops.Reduction", _Custom._check, options=3)


class Elementwise(_Custom):
    """What `elementwise` returns. Call it with one array or number for each argument."""

    def __call__(
        self,
        *inputs: Any,
        out: Output | None = None,
        queue: Queue = None,
        strategy: Strategy | None = None,
    ) -> Any:
        """Compute the expression for each element."""
        return _map(self, None, False, *inputs, out=out, queue=queue, strategy=strategy)


class Reduction(_Custom):
    """What `reduction` returns. Call it with one array or number for each argument."""

    def __call__(
        self,
        *inputs: Any,
        axis: Axes = None,
        out: Output | None = None,
        keepdims: bool = False,
        queue: Queue = None,
        strategy: Strategy | None = None,
    ) -> Any:
        """Combine the elements' terms over `axis`."""
        return _reduce(
            self, as_axes(axis), keepdims, *inputs, out=out, queue=queue, strategy=strategy
        )


def elementwise(
    expression: str,
    arguments: str | Iterable[str] = "x",
    *,
    dtype: DTypeLike | None = None,
    preamble: str = "",
) -> Elementwise:
    """A broadcasting function from an OpenCL C expression.

    >>> hypotenuse = elementwise("sqrt(x * x + y * y)", "x, y")

    Args:
        expression: One element of the result. It may use the arguments, and `i`, the element's
            index in C order.
        arguments: Their names, as in "x, y". They have the inputs' common type, `T`.
        dtype: The result's type, `R`. The default is `T`.
        preamble: OpenCL C that defines functions or macros for the expression.

    Returns:
        A function of one array or number for each argument. It compiles when it is first called.

    Raises:
        ValueError: A text is empty, or a name cannot be used.
        TypeError: A text is not a string, or `dtype` is not supported.
    """
    _check_texts(expression=expression, preamble=preamble)
    source = UserSource(_parameters(arguments, f"{expression} {preamble}"), expression, preamble)
    return Elementwise(source, None if dtype is None else supported(dtype))


def reduction(
    combine: str,
    identity: Any,
    *,
    term: str | None = None,
    arguments: str | Iterable[str] = "x",
    finish: str = "a",
    dtype: DTypeLike | None = None,
    preamble: str = "",
) -> Reduction:
    """A batched reduction from OpenCL C expressions.

    >>> norm = reduction("a + b", "0", term="x * x", finish="sqrt(a)")

    Args:
        combine: Joins two values `a` and `b` of type `R`. It must be associative and commutative.
        identity: The value that `combine` leaves unchanged, as a number or as OpenCL C.
        term: One element's value, where `i` counts over the reduced axes. The default is the only
            argument.
        finish: The result, from the total `a` and the number of elements `n`.
        arguments, dtype, preamble: As in `elementwise`.

    Returns:
        A function of one array or number for each argument, with `axis` and `keepdims`.

    Raises:
        ValueError: As in `elementwise`, or there are several arguments and no `term`.
        TypeError: As in `elementwise`.
    """
    if isinstance(identity, int | float | complex | np.number | np.bool_):
        identity = _literal(np.asarray(identity).item())
    _check_texts(combine=combine, identity=identity, finish=finish, preamble=preamble)
    if term is not None:
        _check_texts(term=term)
    parameters = _parameters(arguments, (term or "") + " " + preamble)
    if term is None and len(parameters) != 2:
        raise ArgumentError("term must say how the arguments make one value, as in 'x * y'")
    source = UserSource(parameters, term or parameters[0], preamble, combine, identity, finish)
    return Reduction(source, None if dtype is None else supported(dtype))


def _literal(number: complex) -> str:
    if isinstance(number, complex):
        return f"(R)({_literal(number.real)}, {_literal(number.imag)})"
    text = str(int(number) if isinstance(number, bool) else number)
    return text.replace("inf", "INFINITY").replace("nan", "NAN")


def _check_texts(**texts: Any) -> None:
    for role, text in texts.items():
        if not isinstance(text, str):
            raise ArgumentTypeError(f"{role} must be OpenCL C in a string, not {text!r}")
        if role != "preamble" and not text.strip():
            raise ArgumentError(f"{role} is empty")


def _parameters(arguments: str | Iterable[str], text: str) -> tuple[str, ...]:
    if isinstance(arguments, str):
        arguments = arguments.replace(",", " ").split()
    names = tuple(arguments) if isinstance(arguments, Iterable) else (arguments,)
    for name in names:
        if not (isinstance(name, str) and _NAME.fullmatch(name)) or name in ("T", "R"):
            raise ArgumentError(f"{name!r} cannot name an argument; use C names other than T and R")
    if not names or len(set(names)) < len(names):
        raise ArgumentError(
            f"arguments must be one or more different names, without types, not {names}"
        )
    # Positions keep axes from merging, so they are tracked only if the text may use them.
    return (*names, "i" if "i" not in names and _POSITION.search(text) else _UNUSED_POSITION)
