"""Batches that mix easy and hard matrices, so that one build of a kernel meets them all."""

from itertools import cycle, islice

import numpy as np


def orthogonal(rng, rows, columns):
    return np.linalg.qr(rng.standard_normal((rows, columns)))[0]


def with_spectrum(rng, m, values):
    n = len(values)
    return orthogonal(rng, m, n) * values @ orthogonal(rng, n, n).T


def symmetric_with(rng, values):
    q = orthogonal(rng, len(values), len(values))
    return q * values @ q.T


def hardness(dtype):
    """A condition number that the type can still solve with, and a scale whose square overflows."""
    return (1e4, 1e30) if dtype == np.float32 else (1e12, 1e280)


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
    return batch_of(kinds, count, dtype)


def symmetric(rng, count, n, dtype):
    condition, huge = hardness(dtype)
    grades = np.geomspace(1 / condition, condition, n)
    beside = np.eye(n, k=1) + np.eye(n, k=-1)

    def random():
        return symmetric_with(rng, rng.standard_normal(n))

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
    a = batch_of(kinds, count, dtype)
    return np.tril(a) + np.tril(a, -1).mT
