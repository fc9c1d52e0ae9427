"""Fit a diffusion tensor to each voxel of a scan, and give its fractional anisotropy."""

import numpy as np
from comparison import compare

COUNT, DIRECTIONS = 30_000, 32


def job(xp, signals, design):
    # Least squares on the logarithms, weighted by the squared signals.
    weighted = design.mT * (signals**2)[:, None, :]
    fit = xp.linalg.solve(weighted @ design, weighted @ xp.log(signals)[..., None])[..., 0]
    entries = [fit[:, k] for k in (0, 3, 4, 3, 1, 5, 4, 5, 2)]
    values = xp.linalg.eigvalsh(xp.reshape(xp.stack(entries, axis=-1), (-1, 3, 3)))
    spread = values - xp.mean(values, axis=-1, keepdims=True)
    return xp.sqrt(1.5 * xp.sum(spread**2, axis=-1) / xp.sum(values**2, axis=-1))


def make_inputs(count, rng):
    g = rng.normal(size=(DIRECTIONS, 3))
    g /= np.linalg.norm(g, axis=1, keepdims=True)
    g[:2] = 0  # two images have no gradient
    x, y, z = g.T
    products = [x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z]
    design = np.stack([*np.negative(products), np.ones(DIRECTIONS)], 1)
    roots = rng.normal(0, 0.4, (count, 3, 3))
    decays = np.einsum("di,nij,dj->nd", g, roots @ roots.mT + 0.2 * np.eye(3), g)
    return np.float32(np.exp(rng.normal(-decays, 0.02))), np.float32(design)


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
