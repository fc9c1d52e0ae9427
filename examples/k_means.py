"""Cluster points by Lloyd's method."""

import numpy as np
from comparison import compare

COUNT, FEATURES, CLUSTERS, STEPS = 200_000, 8, 16, 5


def job(xp, points, centres):
    for _ in range(STEPS):
        # A point's own squared length is the same for every centre.
        distances = xp.sum(centres**2, axis=1) - 2 * (points @ centres.mT)
        labels = xp.argmin(distances, axis=1)
        members = xp.astype(labels[:, None] == xp.arange(CLUSTERS), points.dtype)
        centres = members.mT @ points / xp.clip(xp.sum(members, axis=0), min=1)[:, None]
    return centres


def make_inputs(count, rng):
    centres = rng.normal(0, 3, (CLUSTERS, FEATURES))
    points = rng.normal(centres[rng.integers(CLUSTERS, size=count)])
    return np.float32(points), np.float32(rng.normal(centres))


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
