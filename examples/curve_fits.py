"""Fit a Gaussian peak on a background to each of many spectra, by Levenberg and Marquardt."""

import numpy as np
from comparison import compare

COUNT, SAMPLES, STEPS = 20_000, 32, 5


def job(xp, x, spectra, guesses):
    def model(parameters):
        height, centre, width, background = (parameters[:, k : k + 1] for k in range(4))
        z = (x - centre) / width
        peak = xp.exp(-0.5 * z**2)
        return spectra - (height * peak + background), peak, z, height / width

    parameters, damping = guesses, xp.full_like(guesses[:, :1], 0.1)
    for _ in range(STEPS):
        residuals, peak, z, scale = model(parameters)
        slope = scale * peak * z
        jacobian = xp.stack([peak, slope, slope * z, xp.ones_like(peak)], axis=1)
        normal = jacobian @ jacobian.mT + damping[..., None] * xp.eye(4, dtype=x.dtype)
        trial = parameters + xp.linalg.solve(normal, jacobian @ residuals[..., None])[..., 0]
        cost, trial_cost = (xp.sum(r**2, axis=1) for r in (residuals, model(trial)[0]))
        is_better = (trial_cost < cost)[:, None]
        parameters = xp.where(is_better, trial, parameters)
        damping = xp.where(is_better, damping / 3, damping * 5)
    return parameters


def make_inputs(count, rng):
    x = np.linspace(-4, 4, SAMPLES)
    height, centre, width, background = rng.uniform(
        [[[2]], [[-0.5]], [[0.8]], [[0.5]]], [[[4]], [[0.5]], [[1.3]], [[1]]], (4, count, 1)
    )
    spectra = rng.normal(height * np.exp(-0.5 * ((x - centre) / width) ** 2) + background, 0.05)
    return np.float32(x), np.float32(spectra), np.tile(np.float32([3, 0, 1, 0.7]), (count, 1))


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
