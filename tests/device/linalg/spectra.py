"""Checks of the eigenproblems, the singular value decomposition and what rests on them."""

import hard_matrices as hard
import numpy as np
from hard_matrices import adjoint
from rig import THRESHOLD, norm, spoil_upper, wide, with_failures, without_failures

from clsize import linalg


def check_eigh(rig, n):
    a = with_failures(hard.symmetric(rig.rng, rig.count, n, rig.dtype))
    result, status = rig(linalg.eigh, spoil_upper(a), return_status=True)
    (values, vectors), a = without_failures(status, *result), a[status == 0]
    assert (np.diff(values) >= 0).all()
    rig.assert_small(vectors * values[:, None] @ adjoint(vectors) - a, a, order=n)
    rig.assert_small(adjoint(vectors) @ vectors - np.eye(n), order=n)


def check_eigvalsh(rig, n):
    a = hard.symmetric(rig.rng, rig.count, n, rig.dtype)
    values = rig(linalg.eigvalsh, adjoint(spoil_upper(a)), "U")
    rig.assert_small((values - np.linalg.eigvalsh(wide(a)))[:, None], a, order=n)


def check_svdvals(rig, n, m=None):
    a = hard.for_svd(rig.rng, rig.count, m or n + 1, n, rig.dtype)
    values = rig(linalg.svdvals, a)
    assert (values >= 0).all() and (np.diff(values) <= 0).all()
    expected = np.linalg.svdvals(wide(a))
    rig.assert_small((values - expected)[:, None], a, order=max(a.shape[1:]))


def check_svd(rig, n, m=None, full=False):
    m = m or n
    a = with_failures(hard.for_svd(rig.rng, rig.count, m, n, rig.dtype))
    result, status = rig(linalg.svd, a, full, return_status=True)
    (u, s, vh), a, k = without_failures(status, *result), a[status == 0], min(m, n)
    assert (u.shape[1:], vh.shape[1:]) == (((m, m), (n, n)) if full else ((m, k), (k, n)))
    assert (s >= 0).all() and (np.diff(s) <= 0).all()
    rig.assert_small(u[..., :k] * s[:, None] @ vh[:, :k] - a, a, order=max(m, n))
    rig.assert_small(adjoint(u) @ u - np.eye(u.shape[-1]), order=m)
    rig.assert_small(vh @ adjoint(vh) - np.eye(vh.shape[-2]), order=n)


def of_clear_rank(rig, m, n):
    """Matrices, their ranks, and a cutoff that lies in a gap of all their singular values."""
    k, tall = min(m, n), max(m, n)
    a = hard.full_rank(rig.rng, rig.count, tall, k, rig.dtype)
    ranks = np.full(rig.count, k)
    for place, rank in zip(range(0, rig.count, 2), (k - 1, 0, 1, k // 2), strict=False):
        a[place] = hard.with_spectrum(rig.rng, tall, np.arange(1, k + 1) * (np.arange(k) < rank))
        ranks[place] = rank
    return (a if m >= n else a.mT.copy()), ranks, 0.1 / hard.hardness(rig.dtype)[0]


def check_lstsq(rig, n, m=None, columns=2):
    m = m or n + 3
    (a, ranks, rcond), b = of_clear_rank(rig, m, n), rig.normal(m, columns)
    (x, squares, rank, s), status = rig(linalg.lstsq, a, b, rcond, return_status=True)
    assert rank.tolist() == ranks.tolist() and (status == min(m, n) - ranks).all()
    order, (_, values, vh) = max(m, n), np.linalg.svd(wide(a), full_matrices=False)
    rig.assert_small((s - values)[..., None], a, order=order)
    residual, size = b - a @ x, (norm(a) * norm(x) + norm(b))[:, None, None]
    unit = a / np.where(ranks, norm(a), 1)[:, None, None]
    rig.assert_small(adjoint(unit) @ residual, size, order=order)
    # The least solution lies in the row space, which is known to within the condition number.
    rows = vh * (np.arange(min(m, n)) < ranks[:, None])[..., None]
    condition = values[:, 0] / np.where(ranks, values[range(len(a)), ranks - 1], 1)
    rig.assert_small(x - adjoint(rows) @ (rows @ x), x, condition[:, None, None], order=order)
    if m > n:
        lengths = np.hypot.reduce(np.abs(residual), 1)
        rig.assert_small((np.sqrt(squares) - lengths)[:, None], size, order=m)


def check_pinv(rig, n, m=None):
    m = m or n + 1
    a, _, rcond = of_clear_rank(rig, m, n)
    a = with_failures(a)
    x, status = rig(linalg.pinv, a, rcond, return_status=True)
    (x,), a = without_failures(status, x), a[status == 0]
    expected = np.linalg.pinv(wide(a), rcond)
    rig.assert_small(x - expected, expected, a, expected, order=max(m, n))


def check_eig(rig, n):
    a = with_failures(hard.general(rig.rng, rig.count, n, rig.dtype))
    result, status = rig(linalg.eig, a, return_status=True)
    (values, vectors), a = without_failures(status, *result), a[status == 0]
    rig.assert_small(a @ vectors - vectors * values[:, None], a, order=n)
    rig.assert_small(np.linalg.norm(vectors, axis=1, keepdims=True) - 1, order=n)
    assert_is_spectrum(rig, a, values)
    assert np.linalg.cond(vectors[0]) < 1e4, "a random matrix has independent vectors"
    if not np.iscomplexobj(a):
        matrix, k = np.nonzero(values.imag > 0)
        assert len(k) == np.count_nonzero(values.imag < 0)
        assert (values[matrix, k + 1] == values[matrix, k].conj()).all()
        assert (vectors[matrix, :, k + 1] == vectors[matrix, :, k].conj()).all()
        assert not vectors.mT[values.imag == 0].imag.any()


def check_eigvals(rig, n):
    a = hard.general(rig.rng, rig.count, n, rig.dtype)
    values = rig(linalg.eigvals, a)
    assert_is_spectrum(rig, a, values)
    for value in values.T[:: max(1, n // 8)]:
        distances = np.linalg.svdvals(a - value[:, None, None] * np.eye(n))[:, -1:, None]
        rig.assert_small(distances, a, order=n)


def assert_is_spectrum(rig, a, values):
    """Sums of powers are well conditioned, and notice a value that is missing or repeated."""
    scale = np.where(norm(a) == 0, 1, norm(a))[:, None]
    a, values = wide(a) / scale[..., None], values / scale
    for power in (1, 2, 3):
        traces = np.linalg.trace(np.linalg.matrix_power(a, power))
        rig.assert_small((traces - (values**power).sum(1))[:, None, None], order=a.shape[-1])


def extended_exponential(a):
    """SciPy's own results are up to a hundred roundings of float64 out."""
    squarings = max(0, int(np.log2(norm(a) + 1e-300)) + 5)
    a, one = a.astype(np.promote_types(a.dtype, np.longdouble)) / 2**squarings, np.eye(len(a))
    x = one
    for term in range(11, 0, -1):
        x = one + a @ x / term
    return np.linalg.matrix_power(x, 2**squarings)


def check_expm(rig, n):
    def random(size):
        return lambda: rig.rng.standard_normal((n, n)) * size / np.sqrt(n)

    def generator():  # of a Markov chain
        rates = rig.rng.random((n, n)) * 100 / n
        return rates - np.diag(rates.sum(1))

    kinds = [
        *map(random, (1, 0, 1e-20, 0.1, 8)),
        lambda: (a := random(20)()) - adjoint(a),
        lambda: random(1)() - 30 * np.eye(n),
        lambda: np.eye(n, k=1) - np.eye(n),
        generator,
    ]
    a = with_failures(hard.batch_of(kinds, rig.count, rig.dtype))
    x = rig(linalg.expm, a)
    assert np.isnan(x[1:3]).all()
    a, x = (np.delete(each, [1, 2], 0) for each in (a, x))
    expected = np.array([extended_exponential(each) for each in a])
    errors = norm(x - expected) / norm(expected) / (rig.epsilon * (n + norm(a)))
    assert (errors < THRESHOLD).all(), errors
