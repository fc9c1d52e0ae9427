"""Easy input, and a comparison with NumPy's result that covers its type and shape."""

import numpy as np
import pyopencl.array as cl_array
from numpy.testing import assert_allclose


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def dominant(*shape):
    return normal(*shape) + 6 * np.eye(shape[-1], dtype=np.float32)


def assert_like(actual, expected, tolerance=2e-5):
    if isinstance(expected, tuple):
        assert getattr(actual, "_fields", None) == getattr(expected, "_fields", None)
        for ours, theirs in zip(actual, expected, strict=True):
            assert_like(ours, theirs, tolerance)
        return
    if isinstance(actual, cl_array.Array):
        actual = actual.get()
    else:
        assert type(actual) is type(expected)
    assert_allclose(actual, expected, tolerance, tolerance, strict=True)
