"""Fit a mixture of Gaussians with full covariances by expectation and maximisation."""

import numpy as np
from comparison import compare

COUNT, FEATURES, COMPONENTS, STEPS = 100_000, 4, 8, 3


def job(xp, points, means):
    identity = xp.eye(FEATURES, dtype=points.dtype)
    covariances = xp.broadcast_to(identity, (COMPONENTS, FEATURES, FEATURES))
    shares = xp.ones(COMPONENTS, dtype=points.dtype) / COMPONENTS
    for _ in range(STEPS):
        factors = xp.linalg.cholesky(covariances)
        whitened = (points - means[:, None, :]) @ xp.linalg.inv(factors).mT
        bias = xp.log(shares) - xp.sum(xp.log(xp.linalg.diagonal(factors)), axis=-1)
        scores = bias[:, None] - 0.5 * xp.sum(whitened**2, axis=-1)
        weights = xp.exp(scores - xp.max(scores, axis=0))
        weights = weights / xp.sum(weights, axis=0)

        totals = xp.sum(weights, axis=1)
        shares, means = totals / points.shape[0], weights @ points / totals[:, None]
        offsets = points - means[:, None, :]
        covariances = (offsets * weights[..., None]).mT @ offsets / totals[:, None, None]
        covariances = covariances + 1e-4 * identity
    return means


def make_inputs(count, rng):
    centres = rng.normal(0, 2, (COMPONENTS, FEATURES))
    points = rng.normal(centres[rng.integers(COMPONENTS, size=count)])
    return np.float32(points), np.float32(rng.normal(centres, 0.5))


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
