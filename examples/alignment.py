"""Align pairs of point sets by Kabsch's method, and measure what is left between them."""

import numpy as np
from comparison import compare

COUNT, POINTS = 20_000, 24


def job(xp, moving, fixed):
    p = moving - xp.mean(moving, axis=1, keepdims=True)
    q = fixed - xp.mean(fixed, axis=1, keepdims=True)
    u, _, vh = xp.linalg.svd(p.mT @ q)
    # Where the best fit is a reflection, turn its weakest direction round.
    sign = xp.sign(xp.linalg.det(u @ vh))
    u = xp.concat([u[..., :2], u[..., 2:] * sign[:, None, None]], axis=-1)
    return xp.sqrt(xp.sum((p @ (u @ vh) - q) ** 2, axis=(1, 2)) / POINTS)


def make_inputs(count, rng):
    moving = rng.normal(size=(count, POINTS, 3))
    turns = np.linalg.qr(rng.normal(size=(count, 3, 3))).Q
    turns *= np.linalg.det(turns)[:, None, None]
    fixed = moving @ turns + rng.normal(size=(count, 1, 3)) + rng.normal(0, 0.05, moving.shape)
    return np.float32(moving), np.float32(fixed)


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
