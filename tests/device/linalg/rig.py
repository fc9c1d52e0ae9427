"""Runs a routine on a device, and judges it by LAPACK's scaled residuals and their threshold."""

from dataclasses import dataclass

import hard_matrices as hard
import numpy as np
import pyopencl.array as cl_array

THRESHOLD = 30


@dataclass
class Rig:
    queue: object
    dtype: type = np.float32
    count: int = 27
    strategy: object = None
    seed: int = 5

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        if np.dtype(self.dtype).kind == "c":
            self.rng = hard.ComplexGenerator(self.rng)
        self.epsilon = np.finfo(self.dtype).eps

    def __call__(self, function, *args, **options):
        """Runs on device arrays, and gives the results in double precision on the host."""
        return _fetched(function(*self._sent(args), strategy=self.strategy, **options))

    def _sent(self, value):
        if isinstance(value, tuple):
            return tuple(map(self._sent, value))
        if not isinstance(value, np.ndarray):
            return value
        return cl_array.to_device(self.queue, np.ascontiguousarray(value))

    def normal(self, *shape):
        return self.rng.standard_normal((self.count, *shape)).astype(self.dtype)

    def assert_small(self, residual, *scales, order):
        ratio = norm(residual)
        for scale in scales:
            ratio = ratio / np.where(norm(scale) == 0, 1, norm(scale))
        ratio /= max(order, 1) * self.epsilon
        assert (ratio < THRESHOLD).all(), f"scaled residuals: {ratio.round(1)}"


def _fetched(value):
    if isinstance(value, tuple):
        return tuple(map(_fetched, value))
    array = value.get()
    return wide(array) if array.dtype.kind in "fc" else array


def wide(a):
    return a.astype(np.promote_types(a.dtype, np.float64))


def norm(a):
    return np.abs(wide(a)).sum(-2).max(-1)


def scaled_like(rig, a, columns):
    """Right-hand sides that keep the solutions in range."""
    return (rig.normal(a.shape[-2], columns) * norm(a)[:, None, None]).astype(rig.dtype)


def spoil_upper(a):
    return np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan)


def with_failures(a):
    """Puts a matrix with a NaN and one with an infinity at places 1 and 2."""
    a = np.concatenate([a[:1], a[:1], a])
    a[1, -1, 0], a[2, 0, 0] = np.nan, np.inf
    return a


def without_failures(status, *results):
    """Checks that those two failed, and no others, and drops them."""
    assert status.tolist() == [0, 1, 1] + [0] * (len(status) - 3), status
    assert all(np.isnan(result[1:3]).all() for result in results)
    return [result[status == 0] for result in results]
