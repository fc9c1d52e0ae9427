"""Capon's beamformer: the power that reaches a line of sensors, by frequency and direction."""

import numpy as np
from comparison import compare

COUNT, SENSORS, SNAPSHOTS, DIRECTIONS = 4_000, 8, 32, 32


def job(xp, snapshots, wavenumbers, delays):
    covariance = snapshots @ xp.conj(snapshots).mT / SNAPSHOTS
    covariance = covariance + 0.01 * xp.eye(SENSORS, dtype=covariance.dtype)
    steering = xp.exp(-1j * (wavenumbers[:, None, None] * delays))
    weights = xp.linalg.solve(covariance, steering)
    return 1 / xp.real(xp.sum(xp.conj(steering) * weights, axis=1))


def make_inputs(count, rng):
    def noise(*shape):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)

    wavenumbers = np.linspace(1, np.pi, count)
    delays = np.outer(np.arange(SENSORS), np.sin(np.linspace(-1.2, 1.2, DIRECTIONS)))
    sources = np.exp(-1j * wavenumbers[:, None, None] * delays[:, [7, 20]])
    snapshots = sources @ noise(count, 2, SNAPSHOTS) + 0.3 * noise(count, SENSORS, SNAPSHOTS)
    return np.complex64(snapshots), np.float32(wavenumbers), np.float32(delays)


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
