"""Batches that mix easy and hard matrices, so that one build of a kernel meets them all."""

from itertools import cycle, islice

import numpy as np


class ComplexGenerator:
    """A NumPy generator whose normal numbers are complex."""

    def __init__(self, rng):
        self._rng = rng

    def __getattr__(self, name):
        return getattr(self._rng, name)

    def standard_normal(self, shape):
        return self._rng.standard_normal(shape) + 1j * self._rng.standard_normal(shape)


def adjoint(a):
    return a.conj().mT


def orthogonal(rng, rows, columns):
    return np.linalg.qr(rng.standard_normal((rows, columns)))[0]


def with_spectrum(rng, m, values):
    n = len(values)
    return orthogonal(rng, m, n) * values @ orthogonal(rng, n, n).T


def symmetric_with(rng, values):
    q = orthogonal(rng, len(values), len(values))
    return q * values @ adjoint(q)


def hardness(dtype):
    """A condition number that the type can still solve with, and a scale whose square overflows."""
    return (1e4, 1e30) if np.finfo(dtype).bits == 32 else (1e12, 1e280)


def batch_of(kinds, count, dtype):
    return np.array([kind() for kind in islice(cycle(kinds), count)]).astype(dtype)


def full_rank_kinds(rng, m, n, dtype):
    condition, huge = hardness(dtype)

    def random():
        return with_spectrum(rng, m, rng.uniform(0.1, 2, n))

    return [
        lambda: rng.standard_normal((m, n)),
        lambda: with_spectrum(rng, m, np.geomspace(1, 1 / condition, n)),
        lambda: random() * huge,
        lambda: random() / huge,
        lambda: np.eye(m, n)[rng.permutation(m)],
        lambda: with_spectrum(rng, m, np.r_[np.ones(n - 1), 1 / condition]),
    ]


def graded_kinds(rng, m, n, dtype):
    spread = hardness(dtype)[0] ** 2
    return [
        lambda: rng.standard_normal((m, n)) * np.geomspace(1 / spread, spread, m)[:, None],
        lambda: rng.standard_normal((m, n)) * np.geomspace(spread, 1 / spread, n),
    ]


def deficient_kinds(rng, m, n):
    return [
        lambda: np.zeros((m, n)),
        lambda: np.ones((m, n)),
        lambda: rng.standard_normal((m, n // 2)) @ rng.standard_normal((n // 2, n)),
    ]


def full_rank(rng, count, m, n, dtype):
    return batch_of(full_rank_kinds(rng, m, n, dtype), count, dtype)


def invertible(rng, count, n, dtype):
    return batch_of(
        full_rank_kinds(rng, n, n, dtype) + graded_kinds(rng, n, n, dtype), count, dtype
    )


def any_rank(rng, count, m, n, dtype):
    if m < n:
        return any_rank(rng, count, n, m, dtype).mT.copy()
    kinds = [*deficient_kinds(rng, m, n), *graded_kinds(rng, m, n, dtype)]
    return batch_of(kinds + full_rank_kinds(rng, m, n, dtype), count, dtype)


def positive_definite(rng, count, n, dtype):
    condition, huge = hardness(dtype)
    grades = np.geomspace(1 / condition, condition, n)

    def random():
        return symmetric_with(rng, rng.uniform(0.1, 2, n))

    kinds = [
        random,
        lambda: symmetric_with(rng, np.geomspace(1, 1 / condition, n)),
        lambda: random() * huge,
        lambda: random() / huge,
        lambda: random() * grades * grades[:, None],
    ]
    return hermitian_from_lower(batch_of(kinds, count, dtype))


def symmetric(rng, count, n, dtype):
    condition, huge = hardness(dtype)
    grades = np.geomspace(1 / condition, condition, n)
    beside = np.eye(n, k=1) + np.eye(n, k=-1)

    def random():
        return symmetric_with(rng, rng.standard_normal(n).real)

    kinds = [
        random,
        lambda: symmetric_with(rng, rng.integers(-1, 2, n)),  # repeated, and zero
        lambda: random() * huge,
        lambda: random() / huge,
        lambda: random() * grades * grades[:, None],
        lambda: random() / grades / grades[:, None],
        lambda: np.diag(np.abs(np.arange(n) - n // 2)) + beside,  # Wilkinson's close pairs
        lambda: symmetric_with(rng, 1 + np.finfo(dtype).eps * np.arange(n)),
        lambda: np.diag(rng.permutation(n)),
        lambda: beside,
        *deficient_kinds(rng, n, n)[:2],
    ]
    return hermitian_from_lower(batch_of(kinds, count, dtype))


def hermitian_from_lower(a):
    below = np.tril(a, -1)
    return below + adjoint(below) + a.real * np.eye(a.shape[-1], dtype=a.dtype)


def clustered_kinds(rng, m, n, dtype):
    """Repeated and nearly repeated singular values, and bidiagonal forms that stop a shift."""
    epsilon = np.finfo(dtype).eps

    def bidiagonal(diagonal):
        return np.eye(m, n) * diagonal + np.eye(m, n, 1)

    return [
        lambda: with_spectrum(rng, m, 1 + epsilon * np.arange(n)),
        lambda: with_spectrum(rng, m, rng.integers(0, 3, n)),
        lambda: rng.standard_normal((m, 1)) @ rng.standard_normal((1, n)),
        lambda: bidiagonal(np.arange(n) % 2),
        lambda: bidiagonal(np.geomspace(epsilon, 1, n)),
        lambda: rng.standard_normal((m, n)) * (np.finfo(dtype).max / 8 / m),
    ]


def for_svd(rng, count, m, n, dtype):
    if m < n:
        return for_svd(rng, count, n, m, dtype).mT.copy()
    clustered = batch_of(clustered_kinds(rng, m, n, dtype), count // 3, dtype)
    return np.concatenate([clustered, any_rank(rng, count - count // 3, m, n, dtype)])


def general(rng, count, n, dtype):
    """For eigenproblems."""
    huge = hardness(dtype)[1]

    def random():
        return rng.standard_normal((n, n))

    def similar(a):
        q = orthogonal(rng, n, n)
        return q @ a @ adjoint(q)

    jordan, cycle = np.eye(n, k=1), np.roll(np.eye(n), 1, 0)
    kinds = [
        random,
        lambda: cycle,  # no usual shift makes any progress
        lambda: similar(jordan + np.eye(n)),
        lambda: jordan.T,
        lambda: random() * huge,
        lambda: random() / huge,
        lambda: np.tril(random()),
        lambda: orthogonal(rng, n, n),
        lambda: similar(np.diag(1 + np.finfo(dtype).eps * np.arange(n))),
        lambda: similar(np.kron(np.eye(n), [[0, 1], [-1, 0]])[:n, :n]),  # one pair, repeated
        lambda: np.r_[random()[:1], np.eye(n - 1, n)],  # a companion matrix
        lambda: random() * (grades := np.geomspace(1, 1e-3, n)) * grades[:, None],
        *graded_kinds(rng, n, n, dtype),  # balancing spoils their eigenvectors
        *deficient_kinds(rng, n, n),
    ]
    return batch_of(kinds, count, dtype)
