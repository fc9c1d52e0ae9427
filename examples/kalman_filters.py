"""Track 100,000 objects at once, each with its own Kalman filter, without leaving the device."""

import time

import numpy as np
import pyopencl.array as cl_array

import clsize
from clsize import linalg, ops

OBJECTS, STEPS, CHECKED = 100_000, 30, 500

# The state is (x, y, x's speed, y's speed), and only the position is measured.
MOTION = np.eye(4, dtype=np.float32) + np.eye(4, k=2, dtype=np.float32)
MOTION_NOISE = np.diag(np.float32([0, 0, 1e-3, 1e-3]))
SENSOR = np.eye(2, 4, dtype=np.float32)


def track(readings, sensor_noise, la, arithmetic, send):
    """The same code runs on clsize and on NumPy."""
    motion, motion_noise, sensor, sensor_noise = map(
        send, (MOTION, MOTION_NOISE, SENSOR, sensor_noise)
    )
    state = send(np.zeros((readings.shape[1], 4, 1), np.float32))
    covariance = send(100 * np.eye(4, dtype=np.float32))
    for reading in readings:
        state = la.matmul(motion, state)
        covariance = arithmetic.add(
            la.matmul(la.matmul(motion, covariance), motion.T), motion_noise
        )

        projected = la.matmul(sensor, covariance)
        innovation_covariance = arithmetic.add(la.matmul(projected, sensor.T), sensor_noise)
        gain = la.solve(innovation_covariance, projected).transpose((0, 2, 1))
        innovation = arithmetic.subtract(send(reading), la.matmul(sensor, state))
        state = arithmetic.add(state, la.matmul(gain, innovation))
        covariance = arithmetic.subtract(covariance, la.matmul(gain, projected))
    return state


def main():
    rng = np.random.default_rng(0)
    start, speed = rng.normal(size=(2, OBJECTS, 2, 1))
    positions = start + speed * np.arange(1, STEPS + 1).reshape(-1, 1, 1, 1)
    deviation = rng.uniform(0.5, 2, (OBJECTS, 1, 1))
    readings = (positions + deviation * rng.normal(size=positions.shape)).astype(np.float32)
    sensor_noise = (deviation**2 * np.eye(2)).astype(np.float32)

    queue = clsize.create_queue()
    began = time.perf_counter()
    state = track(readings, sensor_noise, linalg, ops, lambda x: cl_array.to_device(queue, x)).get()
    print(f"{OBJECTS:,} filters, {STEPS} steps: {time.perf_counter() - began:.1f} s, with builds")
    print(f"position error of the sensors: {np.std(readings[-1] - positions[-1]):.2f}")
    print(f"position error of the filters: {np.std(state[:, :2] - positions[-1]):.2f}")

    expected = track(readings[:, :CHECKED], sensor_noise[:CHECKED], np.linalg, np, np.float64)
    np.testing.assert_allclose(state[:CHECKED], expected, atol=2e-3)
    print("agrees with NumPy")


if __name__ == "__main__":
    main()
