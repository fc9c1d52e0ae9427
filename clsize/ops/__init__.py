"""Reductions, scans and maps with NumPy's meanings, on PyOpenCL or NumPy arrays."""

from clsize.ops.custom import elementwise, reduction
from clsize.ops.maps import add, axpy, copy, divide, fill, multiply, subtract
from clsize.ops.reductions import (
    all,
    any,
    argmax,
    argmin,
    max,
    mean,
    min,
    prod,
    std,
    sum,
    var,
    vecdot,
)
from clsize.ops.resources import header, include_dir, release_memory
from clsize.ops.scans import cumprod, cumsum

__all__ = [
    "add",
    "all",
    "any",
    "argmax",
    "argmin",
    "axpy",
    "copy",
    "cumprod",
    "cumsum",
    "divide",
    "elementwise",
    "fill",
    "header",
    "include_dir",
    "max",
    "mean",
    "min",
    "multiply",
    "prod",
    "reduction",
    "release_memory",
    "std",
    "subtract",
    "sum",
    "var",
    "vecdot",
]
