"""A check of each operation by its residuals. Those of the iterative ones are in spectra.py.

Each takes a `Rig` and an order. Batches are odd, and failures sit among matrices that must succeed.
"""

import hard_matrices as hard
import numpy as np
import scipy.linalg
import scipy.sparse
import spectra
from hard_matrices import adjoint
from rig import THRESHOLD, scaled_like, spoil_upper, wide

from clsize import linalg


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
    rig.assert_small(factor @ adjoint(factor) - a, a, order=n)


def check_lu_factor(rig, n):
    a = hard.any_rank(rig.rng, rig.count, n, n, rig.dtype)
    (lu, piv), status = rig(linalg.lu_factor, a, return_status=True)
    zeros = lu.diagonal(0, 1, 2) == 0
    assert status[0] == 1
    assert (status == np.where(zeros.any(1), zeros.argmax(1) + 1, 0)).all()
    assert np.abs(np.tril(lu, -1)).max() <= (1.415 if np.iscomplexobj(a) else 1)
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
    conditions = np.linalg.cond(wide(a))
    signs, logarithms = np.linalg.slogdet(wide(a))
    good = with_singular(a)
    sign, logarithm = rig(linalg.slogdet, a)
    assert (sign[1], logarithm[1]) == (0, -np.inf) and np.isnan(logarithm[2])
    turn = np.minimum(1, THRESHOLD * rig.epsilon * n * conditions)
    assert (np.abs(sign - signs) < turn)[good].all()
    allowed = THRESHOLD * rig.epsilon * (n * conditions + np.abs(logarithms))
    assert (np.abs(logarithm - logarithms) < allowed)[good].all()


def check_det(rig, n):
    huge = hard.hardness(rig.dtype)[1]
    a = np.array([hard.orthogonal(rig.rng, n, n) for _ in range(rig.count)])
    expected = np.linalg.det(a)
    a[:, :, : n // 2] *= huge  # a running product would overflow, though the result does not
    a[:, :, n - n // 2 :] /= huge
    a[1], expected[1] = 0, 0
    values = rig(linalg.det, a.astype(rig.dtype))
    np.testing.assert_allclose(values, expected, THRESHOLD * n * rig.epsilon)


def check_solve_triangular(rig, n, lower=True, trans=0, unit=False):
    a = np.linalg.cholesky(hard.positive_definite(rig.rng, rig.count, n, rig.dtype))
    if unit:
        a = np.tril(rig.normal(n, n), -1) / n + np.eye(n, dtype=rig.dtype)
    given, b = spoil_upper(a), scaled_like(rig, a, 3)
    if unit:
        given[:, range(n), range(n)] = 0
    a, given = (a, given) if lower else (a.mT, given.mT)
    x = rig(linalg.solve_triangular, given, b, trans, lower, unit)
    rig.assert_small((a, a.mT, adjoint(a))[trans] @ x - b, a, x, order=n)


def check_cho_solve(rig, n, upper=False):
    a = hard.positive_definite(rig.rng, rig.count, n, rig.dtype)
    b = scaled_like(rig, a, 1) / hard.hardness(rig.dtype)[0] ** 0.5
    factor = spoil_upper(np.linalg.cholesky(a))
    x = rig(linalg.cho_solve, adjoint(factor) if upper else factor, b, upper=upper)
    rig.assert_small(a @ x - b, a, x, order=n)


def check_lu_solve(rig, n, trans=0):
    a = hard.full_rank(rig.rng, rig.count, n, n, rig.dtype)
    b = scaled_like(rig, a, 2)
    lu, piv = map(np.array, zip(*map(scipy.linalg.lu_factor, a), strict=True))
    piv[1, 0], lu[2, -1, -1] = n, 0
    x, status = rig(linalg.lu_solve, (lu, piv), b, trans, return_status=True)
    assert status.tolist() == [0, -1, n] + [0] * (len(a) - 3)
    good = status == 0
    rig.assert_small(((a, a.mT, adjoint(a))[trans] @ x - b)[good], a[good], x[good], order=n)


def check_qr(rig, n, m=None, mode="reduced"):
    m = m or n + 2
    a = hard.any_rank(rig.rng, rig.count, m, n, rig.dtype)
    q, r = rig(linalg.qr, a, mode)
    assert (q.shape, r.shape) == tuple(x.shape for x in np.linalg.qr(a, mode))
    assert not np.tril(r, -1).any()
    rig.assert_small(q @ r - a, a, order=max(m, n))
    rig.assert_small(adjoint(q) @ q - np.eye(q.shape[-1]), order=max(m, n))


def check_matmul(rig, n, m=None, k=None):
    a, b = rig.normal(m or n, k or n), rig.normal(k or n, n)
    a[1, 0, 0] = b[1, -1, -1] = np.nan
    c, exact = rig(linalg.matmul, a, b), wide(a) @ b
    assert (np.isnan(c) == np.isnan(exact)).all()
    bound = (k or n) * 2 ** np.iscomplexobj(a) * rig.epsilon * (np.abs(a) @ np.abs(b))
    assert not (np.abs(c - exact) > bound).any()


def check_matrix_transpose(rig, n, m=None):
    a = rig.normal(m or n + 1, n)
    np.testing.assert_array_equal(rig(linalg.matrix_transpose, a), a.mT)


def check_norm(rig, n):
    a, limits = rig.normal(n, n), np.finfo(rig.dtype)
    scales = np.resize([1, limits.max**0.75, limits.tiny**0.75], rig.count).astype(limits.dtype)
    norms = rig(linalg.norm, a * scales[:, None, None], axis=(1, 2))
    expected = np.linalg.norm(wide(a), axis=(1, 2)) * scales
    np.testing.assert_allclose(norms, expected, 30 * rig.epsilon)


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
    bound = n * rig.epsilon * (np.abs(x) @ np.abs(dense).T)
    assert (np.abs(y - wide(x) @ dense.T) <= bound).all()


CHECKS = {
    name[6:]: check
    for name, check in (globals() | vars(spectra)).items()
    if name.startswith("check_")
}
