"""The order of a new result's axes in memory, which is NumPy's order "K".

It decides whether a later `reshape` or `ravel` of the result is a view or a copy.
"""

from collections.abc import Sequence
from typing import Any

from clsize.model import Shape
from clsize.ops.operations import Job


def result_order(
    job: Job, inputs: Sequence[Any], is_c_or_fortran: bool = False
) -> list[int] | None:
    """The axes, outermost first; or None for C order."""
    shape = job.result_shape
    if len(shape) < 2 or job.order == "C":
        return None
    fortran_order = [*reversed(range(len(shape)))]
    if job.order == "F":
        return fortran_order
    is_copy = job.family == "map" and job.operation.expression == "identity"
    order = order_of_copy(inputs[0]) if is_copy else order_of_ufunc(job.shape, inputs)
    if len(shape) < len(job.shape):
        kept = [axis for axis in range(len(job.shape)) if axis not in job.axes]
        order = [kept.index(axis) for axis in order if axis in kept]
    if is_c_or_fortran:
        long_axes = [axis for axis in order if shape[axis] > 1]
        is_fortran = len(long_axes) > 1 and long_axes == sorted(long_axes, reverse=True)
        return fortran_order if is_fortran else None
    return order


def order_of_copy(x: Any) -> list[int]:
    """Outermost first. A broadcast axis, whose stride is 0, comes last."""
    return sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis]))


def order_of_ufunc(shape: Shape, inputs: Sequence[Any]) -> list[int]:
    """Outermost first. An axis leaves C order only if all inputs that move along it agree."""
    steps = [
        [0] * (len(shape) - x.ndim)
        + [abs(stride) * (n > 1) for n, stride in zip(x.shape, x.strides, strict=True)]
        for x in inputs
    ]
    order: list[int] = []
    for axis in reversed(range(len(shape))):
        place = 0
        for passed, other in enumerate(order, 1):
            votes = {each[axis] < each[other] for each in steps if each[axis] and each[other]}
            if False in votes:
                break
            if votes:
                place = passed
        order.insert(place, axis)
    return order


def order_of_join(arrays: Sequence[Any]) -> list[int]:
    """As `order_of_ufunc`, for arrays that are concatenated.

    NumPy sorts these from the outermost axis, which puts an axis of length 1 elsewhere.
    """
    order: list[int] = []
    for axis in range(arrays[0].ndim):
        place = len(order)
        for k, other in reversed([*enumerate(order)]):
            moving = (x for x in arrays if x.shape[axis] != 1 != x.shape[other])
            votes = {abs(x.strides[axis]) > abs(x.strides[other]) for x in moving}
            if False in votes:
                break
            if votes:
                place = k
        order.insert(place, axis)
    return order
