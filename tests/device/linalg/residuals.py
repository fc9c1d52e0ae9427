"""A check of each operation by LAPACK's scaled residuals, with its test suite's threshold.

Each takes a `Rig` and an order. Batches are odd, and failures sit among matrices that must succeed.
"""

from dataclasses import dataclass, field

import hard_matrices as hard
import numpy as np
import pyopencl.array as cl_array
import scipy.linalg
import scipy.sparse

from clsize import linalg

THRESHOLD = 30


@dataclass
class Rig:
    queue: object
    dtype: type = np.float32
    count: int = 27
    strategy: object = None
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(5))

    def __call__(self, function, *args, **options):
        """Runs on device arrays, and gives the results in float64 on the host."""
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
        ratio /= max(order, 1) * np.finfo(self.dtype).eps
        assert (ratio < THRESHOLD).all(), f"scaled residuals: {ratio.round(1)}"


def _fetched(value):
    if isinstance(value, tuple):
        return tuple(map(_fetched, value))
    array = value.get()
    return array.astype(np.float64) if array.dtype.kind == "f" else array


def norm(a):
    return np.abs(a.astype(np.float64)).sum(-2).max(-1)


def scaled_like(rig, a, columns):
    """Right-hand sides that keep the solutions in range."""
    return (rig.normal(a.shape[-2], columns) * norm(a)[:, None, None]).astype(rig.dtype)


def spoil_upper(a):
    return np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan)


def with_singular(a):
    """Makes matrix 1 singular by a repeated row, and puts a NaN in matrix 2."""
    a[1, -1] = a[1, 0] if a.shape[-1] > 1 else 0
    a[2, -1, 0] = np.nan
    return np.r_[0, 3 : len(a)]


def check_cholesky(rig, n):
    a = hard.positive_definite(rig.rng, rig.count + 2, n, rig.dtype)
    a[1, n // 2, n // 2] *= -1
    a[2, -1, 0] = np.nan
    factor, status = rig(linalg.cholesky, spoil_upper(a), return_status=True)
    assert status.tolist() == [0, n // 2 + 1, n] + [0] * (len(a) - 3)
    assert np.isnan(factor[1:3]).all()
    a, factor = a[status == 0], factor[status == 0]
    assert not np.triu(factor, 1).any()
    rig.assert_small(factor @ factor.mT - a, a, order=n)


def check_lu_factor(rig, n):
    a = hard.any_rank(rig.rng, rig.count, n, n, rig.dtype)
    (lu, piv), status = rig(linalg.lu_factor, a, return_status=True)
    zeros = lu.diagonal(0, 1, 2) == 0
    assert status[0] == 1
    assert (status == np.where(zeros.any(1), zeros.argmax(1) + 1, 0)).all()
    assert np.abs(np.tril(lu, -1)).max() <= 1
    assert (piv[1] == np.arange(n)).all(), "a tie goes to the first row"
    each = np.arange(len(a))
    for k, row in enumerate(piv.T):
        a[each, k], a[each, row] = a[each, row], a[each, k]
    rig.assert_small((np.tril(lu, -1) + np.eye(n)) @ np.triu(lu) - a, a, order=n)


def check_solve(rig, n, columns=2):
    a = hard.invertible(rig.rng, rig.count, n, rig.dtype)
    b = scaled_like(rig, a, columns)
    good = with_singular(a)
    x, status = rig(linalg.solve, a, b, return_status=True)
    assert status[1] > 0 and not status[good].any()
    assert np.isnan(x[1]).all() and np.isnan(x[2]).any()
    rig.assert_small((a @ x - b)[good], a[good], x[good], order=n)


def check_inv(rig, n):
    a = hard.invertible(rig.rng, rig.count, n, rig.dtype)
    good = with_singular(a)
    x, status = rig(linalg.inv, a, return_status=True)
    assert status[1] > 0 and not status[good].any()
    assert np.isnan(x[1]).all() and np.isnan(x[2]).any()
    rig.assert_small((a @ x - np.eye(n))[good], a[good], x[good], order=n)


def check_slogdet(rig, n):
    a = hard.full_rank(rig.rng, rig.count, n, n, rig.dtype)
    conditions = np.linalg.cond(a.astype(np.float64))
    signs, logarithms = np.linalg.slogdet(a.astype(np.float64))
    good = with_singular(a)
    sign, logarithm = rig(linalg.slogdet, a)
    assert (sign[1], logarithm[1]) == (0, -np.inf) and np.isnan(logarithm[2])
    assert (sign == signs)[good].all()
    allowed = THRESHOLD * np.finfo(rig.dtype).eps * (n * conditions + np.abs(logarithms))
    assert (np.abs(logarithm - logarithms) < allowed)[good].all()


def check_det(rig, n):
    huge = hard.hardness(rig.dtype)[1]
    a = np.array([hard.orthogonal(rig.rng, n, n) for _ in range(rig.count)])
    expected = np.linalg.det(a)
    a[:, :, : n // 2] *= huge  # a running product would overflow, though the result does not
    a[:, :, n - n // 2 :] /= huge
    a[1], expected[1] = 0, 0
    values = rig(linalg.det, a.astype(rig.dtype))
    np.testing.assert_allclose(values, expected, THRESHOLD * n * np.finfo(rig.dtype).eps)


def check_solve_triangular(rig, n, lower=True, trans=0, unit=False):
    a = np.linalg.cholesky(hard.positive_definite(rig.rng, rig.count, n, rig.dtype))
    if unit:
        a = np.tril(rig.normal(n, n), -1) / n + np.eye(n, dtype=rig.dtype)
    given, b = spoil_upper(a), scaled_like(rig, a, 3)
    if unit:
        given[:, range(n), range(n)] = 0
    a, given = (a, given) if lower else (a.mT, given.mT)
    x = rig(linalg.solve_triangular, given, b, trans, lower, unit)
    rig.assert_small((a.mT if trans else a) @ x - b, a, x, order=n)


def check_cho_solve(rig, n):
    a = hard.positive_definite(rig.rng, rig.count, n, rig.dtype)
    b = scaled_like(rig, a, 1) / hard.hardness(rig.dtype)[0] ** 0.5
    x = rig(linalg.cho_solve, spoil_upper(np.linalg.cholesky(a)), b)
    rig.assert_small(a @ x - b, a, x, order=n)


def check_lu_solve(rig, n, trans=0):
    a = hard.full_rank(rig.rng, rig.count, n, n, rig.dtype)
    b = scaled_like(rig, a, 2)
    lu, piv = map(np.array, zip(*map(scipy.linalg.lu_factor, a), strict=True))
    piv[1, 0], lu[2, -1, -1] = n, 0
    x, status = rig(linalg.lu_solve, (lu, piv), b, trans, return_status=True)
    assert status.tolist() == [0, -1, n] + [0] * (len(a) - 3)
    good = status == 0
    rig.assert_small(((a.mT if trans else a) @ x - b)[good], a[good], x[good], order=n)


def check_qr(rig, n, m=None, mode="reduced"):
    m = m or n + 2
    a = hard.any_rank(rig.rng, rig.count, m, n, rig.dtype)
    q, r = rig(linalg.qr, a, mode)
    assert (q.shape, r.shape) == tuple(x.shape for x in np.linalg.qr(a, mode))
    assert not np.tril(r, -1).any()
    rig.assert_small(q @ r - a, a, order=max(m, n))
    rig.assert_small(q.mT @ q - np.eye(q.shape[-1]), order=max(m, n))


def check_lstsq(rig, n, m=None, columns=2):
    m = m or n + 3
    a = hard.full_rank(rig.rng, rig.count, m, n, rig.dtype)
    a[1] = rig.rng.standard_normal((m, n - 1)) @ rig.rng.standard_normal((n - 1, n))
    b = rig.normal(m, columns)
    (x, squares, rank, s), status = rig(linalg.lstsq, a, b, return_status=True)
    assert status[1] == 1 and np.count_nonzero(status) == 1 and (rank == n - status).all()
    assert np.isnan(x[1]).all()
    rig.assert_small((s - np.linalg.svdvals(a.astype(np.float64)))[..., None], a, order=m)
    a, b, x, squares = (each[status == 0] for each in (a, b, x, squares))
    residual, size = b - a @ x, (norm(a) * norm(x) + norm(b))[:, None, None]
    rig.assert_small((a / norm(a)[:, None, None]).mT @ residual, size, order=m)
    if m > n:
        rig.assert_small(
            np.sqrt(squares)[:, None] - np.hypot.reduce(residual, 1)[:, None], size, order=m
        )


def check_eigh(rig, n):
    a = hard.symmetric(rig.rng, rig.count + 2, n, rig.dtype)
    a[1:3], a[-2:] = a[-2:], a[1:3].copy()
    a[1, -1, 0], a[2, 0, 0] = np.nan, np.inf
    (values, vectors), status = rig(linalg.eigh, spoil_upper(a), return_status=True)
    assert status.tolist() == [0, 1, 1] + [0] * (len(a) - 3)
    assert np.isnan(values[1:3]).all() and np.isnan(vectors[1:3]).all()
    a, values, vectors = (each[status == 0] for each in (a, values, vectors))
    assert (np.diff(values) >= 0).all()
    rig.assert_small(vectors * values[:, None] @ vectors.mT - a, a, order=n)
    rig.assert_small(vectors.mT @ vectors - np.eye(n), order=n)


def check_eigvalsh(rig, n):
    a = hard.symmetric(rig.rng, rig.count, n, rig.dtype)
    values = rig(linalg.eigvalsh, spoil_upper(a).mT, "U")
    rig.assert_small((values - np.linalg.eigvalsh(a.astype(np.float64)))[:, None], a, order=n)


def check_svdvals(rig, n, m=None):
    a = hard.any_rank(rig.rng, rig.count, m or n + 1, n, rig.dtype)
    values = rig(linalg.svdvals, a)
    assert (values >= 0).all() and (np.diff(values) <= 0).all()
    expected = np.linalg.svdvals(a.astype(np.float64))
    rig.assert_small((values - expected)[:, None], a, order=max(a.shape[1:]))


def check_matmul(rig, n, m=None, k=None):
    a, b = rig.normal(m or n, k or n), rig.normal(k or n, n)
    a[1, 0, 0] = b[1, -1, -1] = np.nan
    c, exact = rig(linalg.matmul, a, b), a.astype(np.float64) @ b
    assert (np.isnan(c) == np.isnan(exact)).all()
    bound = (k or n) * np.finfo(rig.dtype).eps * (np.abs(a) @ np.abs(b))
    assert not (np.abs(c - exact) > bound).any()


def check_matrix_transpose(rig, n, m=None):
    a = rig.normal(m or n + 1, n)
    np.testing.assert_array_equal(rig(linalg.matrix_transpose, a), a.mT)


def check_solve_tridiagonal(rig, n):
    lower, diagonal, upper, b = rig.normal(n - 1), rig.normal(n), rig.normal(n - 1), rig.normal(n)
    diagonal[0, : n - 1 : 2] = 0  # only pivoting gets past these
    diagonal[1, -1] = lower[1, -1:] = 0
    x, status = rig(linalg.solve_tridiagonal, lower, diagonal, upper, b, return_status=True)
    assert status.tolist() == [0, n] + [0] * (rig.count - 2) and np.isnan(x[1]).all()
    bands = zip(lower, diagonal, upper, strict=True)
    a = np.array([np.diag(low, -1) + np.diag(mid) + np.diag(up, 1) for low, mid, up in bands])
    a, x, b = a[status == 0], x[status == 0, :, None], b[status == 0, :, None]
    rig.assert_small(a @ x - b, a, x, order=1)


def check_sparse_matvec(rig, n, density=0.3):
    dense = rig.normal(n + 4, n)[0] * (rig.rng.random((n + 4, n)) < density)
    dense[1], dense[2] = 0, 1  # an empty row, and a full one
    x = rig.normal(n)
    y = rig(linalg.sparse_matvec, scipy.sparse.csr_array(dense), x)
    bound = n * np.finfo(rig.dtype).eps * (np.abs(x) @ np.abs(dense).T)
    assert (np.abs(y - x.astype(np.float64) @ dense.T) <= bound).all()


CHECKS = {name[6:]: check for name, check in globals().items() if name.startswith("check_")}
