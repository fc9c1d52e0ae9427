"""Time sorts, order statistics, counting and Fourier transforms beside NumPy's or CuPy's.

python bench/array_sorting.py [--peer numpy|cupy] [--log2-size 22] [WORD ...]

Only cases whose names hold one of the words run. Each result is checked against the peer's.
"""

import argparse
import importlib
import sys
from functools import partial

import numpy as np
from timing import interleaved, print_table

import clsize.array as xp


def cases(size, rng):
    """Each name, with a function of a namespace and arrays, and those arrays."""
    numbers = {
        "float32": rng.standard_normal(size, np.float32),
        "float64": rng.standard_normal(size),
    }
    for dtype, x in numbers.items():
        for length in (size, 30000, 1000, 100, 9):
            rows = x[: size // length * length].reshape(-1, length).squeeze()
            shape = "one row" if length == size else f"rows of {length}"
            yield f"sort, {dtype}, {shape}", lambda xp, x: xp.sort(x), [rows]
            yield f"argsort, {dtype}, {shape}", lambda xp, x: xp.argsort(x), [rows]
    x, bins = numbers["float32"], rng.integers(0, 1000, size)
    rows, stack = x[: size // 100 * 100].reshape(-1, 100), x[: size // 25 * 25].reshape(25, -1)
    holes, points = np.where(rows > 1.5, np.nan, rows), x.reshape(-1, 16)
    square = x.view(np.complex64).reshape(-1, 1024)
    yield "sort, columns of 25", lambda xp, x: xp.sort(x, 0), [stack]
    yield "argsort, int64, 1000 values", lambda xp, x: xp.argsort(x), [bins]
    yield "partition, rows of 100", lambda xp, x: xp.partition(x, 9)[:, 9], [rows]
    yield "median, one row", lambda xp, x: xp.median(x), [x]
    yield "median, columns of 25", lambda xp, x: xp.median(x, 0), [stack]
    yield "percentile, rows of 100", lambda xp, x: xp.percentile(x, [5, 95], 1), [rows]
    yield "nanmedian, rows of 100", lambda xp, x: xp.nanmedian(x, 1), [holes]
    yield "nanmean, rows of 100", lambda xp, x: xp.nanmean(x, 1), [holes]
    yield "nanmax, rows of 100", lambda xp, x: xp.nanmax(x, 1), [holes]
    yield "histogram, 100 bins", lambda xp, x: xp.histogram(x, 100)[0], [x]
    yield "bincount, 1000 bins", lambda xp, i: xp.bincount(i), [bins]
    yield "add.at, 1000 places", add_at, [x, bins]
    yield "add.at, 1000 rows of 16", add_at, [points, bins[: len(points)]]
    yield "fft, rows of 1024", lambda xp, z: xp.fft.fft(z), [square]
    yield "rfft, rows of 1024", lambda xp, x: xp.fft.rfft(x), [x.reshape(-1, 1024)]
    yield "fft2", lambda xp, z: xp.fft.fft2(z), [square]


def add_at(xp, values, places):
    sums = xp.zeros((1000, *values.shape[1:]), values.dtype)
    xp.add.at(sums, places, values)
    return sums


def check(name, found, expected, inputs):
    found, expected = np.asarray(found), expected.get() if hasattr(expected, "get") else expected
    if name.startswith("argsort"):  # the peer may order ties in another way
        found, expected = (np.take_along_axis(inputs[0], x, -1) for x in (found, expected))
    if "sort" in name:
        assert np.array_equal(found, expected), name
    else:
        np.testing.assert_allclose(
            found, expected, 1e-4, 1e-5 * np.abs(expected).max(), err_msg=name
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--peer", choices=["numpy", "cupy"], default="numpy")
    parser.add_argument("--log2-size", type=int, default=22)
    options = parser.parse_args()
    peer, rows = importlib.import_module(options.peer), []
    wait = peer.cuda.Device().synchronize if options.peer == "cupy" else lambda: None
    for name, function, inputs in cases(2**options.log2_size, np.random.default_rng(0)):
        if not any(word in name for word in options.words):
            continue
        arrays = [*map(xp.asarray, inputs)]
        ours, theirs = (
            partial(function, xp, *arrays),
            partial(function, peer, *map(peer.asarray, inputs)),
        )
        check(name, ours(), theirs(), inputs)
        contenders = {"ours": (ours, arrays[0].device.finish), "peer": (theirs, wait)}
        own, other = interleaved(contenders, rounds=5, seconds=0.3).values()
        rows.append([name, f"{own * 1e3:.2f}", f"{other * 1e3:.2f}", f"{other / own:.2f}"])
        print(*rows[-1], file=sys.stderr)
    print_table(["", "clsize, ms", f"{options.peer}, ms", "speed-up"], rows)


if __name__ == "__main__":
    main()
