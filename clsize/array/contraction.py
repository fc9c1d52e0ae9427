"""`dot`, `tensordot` and `einsum`, which come down to `matmul` on rearranged views."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np

from clsize import ops
from clsize.array.conversion import as_integers, copied, in_type
from clsize.array.devices import narrowed
from clsize.array.products import factors, matmul
from clsize.array.shapes import permute_dims, reshape
from clsize.array.ufuncs import multiply
from clsize.compute.functions import traced
from clsize.graph.values import Access, Value
from clsize.graph.views import restrided, with_access
from clsize.model import ArgumentError, ArgumentTypeError
from clsize.ops.arguments import one_axis

_TERM = re.compile(r"([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)")

_Label = str | int
"""A letter, or the number of an axis under an ellipsis, counted back from its end."""


class _Term(NamedTuple):
    x: Value
    labels: list[_Label]
    """One for each axis, and all different."""

    def lined_up(self, labels: Sequence[_Label]) -> Value:
        """A view with these axes, of which those that the term lacks have length 1."""
        own = dict(zip(self.labels, zip(self.x.shape, self.x.strides), strict=True))  # noqa: B905
        axes = [own.get(label, (1, 0)) for label in labels]
        return restrided(self.x, tuple(n for n, _ in axes), tuple(step for _, step in axes))


def dot(x1: Any, x2: Any, /) -> Any:
    """The sum of products over the last axis of `x1` and the last but one, or only, of `x2`."""
    x1, x2 = factors(x1, x2)  # Python's numbers do not give way here, as they do in `*`
    if not (x1.ndim and x2.ndim):
        return multiply(x1, x2)
    return (
        matmul(x1, x2)
        if max(x1.ndim, x2.ndim) <= 2
        else tensordot(x1, x2, axes=(-1, -min(x2.ndim, 2)))
    )


def tensordot(x1: Any, x2: Any, /, axes: Any = 2) -> Any:
    """The sum of products over pairs of axes; the other axes of `x1`, then of `x2`, remain.

    `axes` is two sequences of axes, or a number n for the last n of `x1` and the first n of `x2`.
    """
    x1, x2 = factors(x1, x2)
    if not (isinstance(axes, Sequence) or np.ndim(axes)):
        (count,) = as_integers(axes, "axes")
        if count < 0:
            raise ArgumentError(f"axes must not be negative, but is {count}")
        axes = range(-count, 0), range(count)
    own1, own2 = (
        tuple(one_axis(axis, x.ndim) for axis in as_integers(each, "axes"))
        for x, each in zip((x1, x2), axes, strict=True)
    )
    lengths = [x1.shape[k] for k in own1], [x2.shape[k] for k in own2]
    if lengths[0] != lengths[1] or len(set(own1)) + len(set(own2)) < 2 * len(own1):
        raise ArgumentError(f"the axes {own1} of {x1.shape} do not pair with {own2} of {x2.shape}")
    return with_access(_tensordot(own1, own2, x1, x2), Access.WRITABLE)


@traced("array.tensordot", options=2)
def _tensordot(own1: tuple[int, ...], own2: tuple[int, ...], x1: Value, x2: Value) -> Value:
    first: list[_Label] = list(range(x1.ndim))
    second: list[_Label] = [own1[own2.index(k)] if k in own2 else ~k for k in range(x2.ndim)]
    kept = [label for label in first + second if label not in own1]
    return _contracted(_Term(x1, first), _Term(x2, second), set(kept)).lined_up(kept)


@traced("array.einsum", options=2)
def contract(subscripts: str, dtype: Any, *operands: Value) -> Value:
    inputs, output = _parsed(subscripts, operands)
    extents: dict[_Label, int] = {}
    for x, labels in zip(operands, inputs, strict=True):
        own: dict[_Label, int] = {}
        for label, n in zip(labels, x.shape, strict=True):
            if own.setdefault(label, n) != n or (n != 1 and extents.setdefault(label, n) != n):
                shapes = [x.shape for x in operands]
                raise ArgumentError(f"the shapes {shapes} do not fit {subscripts!r}")
    if dtype is None:
        dtype = narrowed(np.result_type(*(x.dtype for x in operands)), operands[0]._queue)
    elif not all(np.can_cast(x.dtype, dtype) for x in operands):
        types = ", ".join(str(x.dtype) for x in operands)
        raise ArgumentTypeError(f"{np.dtype(dtype)} cannot hold every value of {types}")
    terms = [_term(in_type(x, dtype), own) for x, own in zip(operands, inputs, strict=True)]

    def needed(*joined: int) -> set[_Label]:
        return set(output).union(*(x.labels for k, x in enumerate(terms) if k not in joined))

    def size(pair: tuple[int, int]) -> int:
        labels = {*terms[pair[0]].labels, *terms[pair[1]].labels} & needed(*pair)
        return prod(extents[label] for label in labels)

    terms = [_summed(term, needed(k)) for k, term in enumerate(terms)]
    while len(terms) > 1:
        i, j = min(combinations(range(len(terms)), 2), key=size)
        terms[i] = _contracted(terms[i], terms[j], needed(i, j))
        del terms[j]
    (last,) = terms
    if last.x._memory is not operands[0]._memory:  # it may be a scalar, whose views are read-only
        return _Term(with_access(last.x, Access.WRITABLE), last.labels).lined_up(output)
    # As in NumPy, only axes that are merely rearranged give a view.
    result = last.lined_up(output)
    return result if output and {*inputs[0]} == {*output} else copied(result)


def _parsed(subscripts: str, operands: Sequence[Value]) -> tuple[list[list[_Label]], list[_Label]]:
    """The labels of each operand's axes, and of the result's."""
    left, arrow, right = subscripts.replace(" ", "").partition("->")
    texts = left.split(",")
    if len(texts) != len(operands):
        raise ArgumentError(f"{subscripts!r} has {len(texts)} terms for {len(operands)} operands")
    inputs = [_labels(text, x.ndim) for text, x in zip(texts, operands, strict=True)]
    counts = Counter(label for labels in inputs for label in labels)
    unnamed = sum(isinstance(label, int) for label in counts)
    if not arrow:
        right = "..." + "".join(sorted(x for x in counts if isinstance(x, str) and counts[x] == 1))
    output = _labels(right, len(right.replace("...", "")) + unnamed)
    if len(set(output)) < len(output) or not set(output) <= set(counts):
        raise ArgumentError(f"each letter of {right!r} must stand once there, and in an operand")
    return inputs, output


def _labels(text: str, rank: int) -> list[_Label]:
    if not (match := _TERM.fullmatch(text)):
        raise ArgumentError(f"{text!r} is not letters with at most one ellipsis")
    before, dots, after = match.groups()
    unnamed = rank - len(before + after)
    if unnamed < 0 or (unnamed and not dots):
        raise ArgumentError(f"{text!r} does not name {rank} axes")
    return [*before, *range(unnamed, 0, -1), *after]


def _term(x: Value, labels: list[_Label]) -> _Term:
    """A view without the axes of length 1, which broadcast. A repeated label takes a diagonal."""
    axes: dict[_Label, tuple[int, int]] = {}
    for label, extent, stride in zip(labels, x.shape, x.strides, strict=True):
        if extent != 1:
            axes[label] = extent, stride + axes.get(label, (0, 0))[1]
    shape, strides = (tuple(axis[k] for axis in axes.values()) for k in (0, 1))
    return _Term(restrided(x, shape, strides), list(axes))


def _summed(term: _Term, needed: set[_Label]) -> _Term:
    axes = tuple(k for k, label in enumerate(term.labels) if label not in needed)
    if not axes:
        return term
    return _Term(ops.sum(term.x, axes, term.x.dtype), [x for x in term.labels if x in needed])


def _contracted(a: _Term, b: _Term, needed: set[_Label]) -> _Term:
    """The product of two terms, summed over the labels that both have and nothing else needs."""
    shared = [label for label in a.labels if label in b.labels]
    batch, inner = ([x for x in shared if (x in needed) == kept] for kept in (True, False))
    rows, columns = ([x for x in term.labels if x not in shared] for term in (a, b))
    labels = batch + rows + columns
    if not inner:
        return _Term(multiply(a.lined_up(labels), b.lined_up(labels)), labels)
    extents = dict(zip(a.labels + b.labels, a.x.shape + b.x.shape, strict=True))

    def matrices(term: _Term, down: list[_Label], across: list[_Label]) -> Value:
        ordered = permute_dims(term.x, tuple(map(term.labels.index, batch + down + across)))
        sides = [prod(extents[label] for label in side) for side in (down, across)]
        return reshape(ordered, (*ordered.shape[: len(batch)], *sides))

    product = matmul(matrices(a, rows, inner), matrices(b, inner, columns))
    return _Term(reshape(product, [extents[label] for label in labels]), labels)
