"""Track many objects at once, each with its own Kalman filter."""

import numpy as np
from comparison import compare

COUNT, STEPS = 50_000, 5


def step(xp, state, covariance, reading, motion, motion_noise, sensor, sensor_noise):
    state = motion @ state
    covariance = motion @ covariance @ motion.mT + motion_noise
    projected = sensor @ covariance
    gain = xp.linalg.solve(projected @ sensor.mT + sensor_noise, projected).mT
    return state + gain @ (reading - sensor @ state), covariance - gain @ projected


def job(xp, readings, *model):
    count, dtype = readings.shape[1], readings.dtype
    state = xp.zeros((count, 4, 1), dtype=dtype)
    covariance = xp.broadcast_to(100 * xp.eye(4, dtype=dtype), (count, 4, 4))
    for k in range(STEPS):
        state, covariance = step(xp, state, covariance, readings[k, ...], *model)
    return state


def make_inputs(count, rng):
    """The state is (x, y, x's speed, y's speed), and only the position is measured."""
    start, speed = rng.normal(size=(2, count, 2, 1))
    positions = start + speed * np.arange(1, STEPS + 1).reshape(-1, 1, 1, 1)
    deviation = rng.uniform(0.5, 2, (count, 1, 1))
    motion, motion_noise = np.eye(4) + np.eye(4, k=2), np.diag([0, 0, 1e-3, 1e-3])
    model = motion, motion_noise, np.eye(2, 4), deviation**2 * np.eye(2)
    return tuple(map(np.float32, (rng.normal(positions, deviation), *model)))


if __name__ == "__main__":
    compare(job, make_inputs(COUNT, np.random.default_rng(0)))
