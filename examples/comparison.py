"""Runs an example's job on clsize.array and on NumPy, and checks that they agree."""

import time

import numpy as np

import clsize.array


def timed(xp, job, inputs):
    """The result on the host, and the seconds of the second run: the first builds kernels."""
    arrays = [xp.asarray(each) for each in inputs]
    for _ in range(2):
        began = time.perf_counter()
        result = np.asarray(job(xp, *arrays))
    return result, time.perf_counter() - began


def check(result, expected):
    """float32 loses several digits in these jobs, and differently in each library."""
    np.testing.assert_allclose(result, expected, rtol=0.01, atol=0.002 * np.abs(expected).mean())


def compare(job, inputs):
    ours, our_seconds = timed(clsize.array, job, inputs)
    expected, seconds = timed(np, job, inputs)
    check(ours, expected)
    print(
        f"{1000 * our_seconds:.1f} ms, and agrees with NumPy, which takes {1000 * seconds:.1f} ms"
    )
    return ours
