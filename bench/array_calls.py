"""Time single calls of clsize.array.

python bench/array_calls.py maths [--log2-size 20] [--types float32,float64] [FUNCTION ...]
python bench/array_calls.py overhead      # host time of a call, beside a bare launch
python bench/array_calls.py first-run [--rows 1000]     # with an empty cache, and again
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import pyopencl as cl
from array_jobs import host_route_note
from timing import interleaved, print_table

import clsize.array as xp


def function_names():
    """The namespace's ufuncs that have kernels, each under its shortest name."""
    names = sorted(xp.__all__, key=len, reverse=True)
    ufuncs = {getattr(np, x): x for x in names if isinstance(vars(np).get(x), np.ufunc)}
    return sorted(
        name
        for ufunc, name in ufuncs.items()
        if (ufunc.signature, ufunc.nout) == (None, 1) and hasattr(getattr(xp, name), "__wrapped__")
    )


def operand(name, dtype, size, rng):
    if dtype.kind in "biu":
        return rng.integers(dtype.kind != "b", 2 if dtype.kind == "b" else 30, size).astype(dtype)
    values = rng.uniform(0.05, 0.95, size) + (name == "acosh")
    return (values + 1j * rng.uniform(-1, 1, size) if dtype.kind == "c" else values).astype(dtype)


def maths(options):
    """Each is NumPy's time over ours. Both write to an array that exists."""
    np.seterr(all="ignore")
    rng, size, rows = np.random.default_rng(0), 2**options.log2_size, []
    for name in options.functions or function_names():
        ufunc, row = getattr(np, name), [name]
        for dtype in map(np.dtype, options.types):
            inputs = [operand(name, dtype, size, rng) for _ in range(ufunc.nin)]
            arrays = [xp.asarray(each) for each in inputs]
            try:
                expected, result = ufunc(*inputs), getattr(xp, name)(*arrays)
            except TypeError:
                expected = None
            if expected is None or (dtype.kind in "biu" and expected.dtype.kind == "f"):
                row.append(None)
                continue
            np.testing.assert_allclose(np.asarray(result), expected, 1e-4, 1e-5)
            ours = partial(getattr(xp, name), *arrays, result), result.device.finish
            theirs = partial(ufunc, *inputs, out=expected)
            seconds = interleaved({"clsize": ours, "numpy": theirs}, seconds=0.2)
            row.append(f"{seconds['numpy'] / seconds['clsize']:.2f}")
        rows.append(row)
    print_table(["times NumPy", *options.types], rows)


def overhead(options):
    """Every call launches a kernel. A new shape has a batch size that no call has had."""
    os.environ["CLSIZE_HOST"] = "never"
    calls = {
        "x + x": lambda x: x + x,
        "2 * x": lambda x: 2 * x,
        "exp(x)": xp.exp,
        "x.sum(1)": lambda x: x.sum(1),
        "x @ x": lambda x: x @ x,
        "x.cumsum(1)": lambda x: x.cumsum(1),
        "det(x)": xp.linalg.det,
    }
    stack, rows = xp.ones((2100, 2, 2), xp.float32), []
    for name, call in calls.items():
        repeated = itertools.repeat(stack[:1025])
        new = iter([stack[:count] for count in range(1026, len(stack))])
        contenders = [
            (lambda call=call, arrays=arrays: call(next(arrays)), stack.device.finish)
            for arrays in (repeated, new)
        ]
        rows.append([name, *host_times([empty_launch(), *contenders])])
    print_table(["host time, us", "an empty launch", "a repeat", "a new shape"], rows)


def empty_launch():
    queue = xp.__array_namespace_info__().default_device()
    kernel = cl.Program(queue.context, "kernel void empty(global int *x) {}").build().empty
    buffer = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4)
    return lambda: (kernel(queue, (1,), (1,), buffer), queue.flush()), queue.finish


def host_times(contenders):
    """The median microseconds until each call returns. The wait for the device is not timed."""
    samples = [[] for _ in contenders]
    for _ in range(41):
        for (call, wait), times in zip(contenders, samples, strict=True):
            start = time.perf_counter()
            for _ in range(25):
                call()
            times.append((time.perf_counter() - start) / 25)
            wait()
    return [f"{1e6 * statistics.median(times):.1f}" for times in samples]


def script(xp, x):
    """25 distinct operations."""
    centred = (x - x.mean(0)) / xp.sqrt(x.var(0) + 1e-6)
    gram = centred.mT @ centred + xp.eye(4, dtype=x.dtype)
    scores = xp.tanh(xp.linalg.solve(gram, centred)) * xp.abs(x) ** 1.5
    weights = xp.exp(scores - scores.max(-1, keepdims=True))
    kept = xp.where((weights > 0.5) & (x < 1), xp.log(weights), 0)
    return float(xp.concat([kept, xp.sin(x)]).sum() + x.argmin().astype(x.dtype))


def time_script(options):
    x = np.random.default_rng(0).random((options.rows, 4, 4), np.float32)
    on_device, times = xp.asarray(x), []
    for _ in range(2):
        start = time.perf_counter()
        result = script(xp, on_device)
        times.append(time.perf_counter() - start)
    np.testing.assert_allclose(result, script(np, x), 0.01)
    print(f"{times[0] - times[1]:.2f}")


def first_run(options):
    command = [sys.executable, __file__, "script", "--rows", str(options.rows)]
    with tempfile.TemporaryDirectory() as cache:
        names = "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME", "CLSIZE_CACHE_DIR"
        environment = os.environ | dict.fromkeys(names, cache)
        times = [subprocess.check_output(command, env=environment, text=True) for _ in range(2)]
    header = ["seconds of building", "empty cache", "later runs"]
    print_table(header, [[f"{options.rows} x 4 x 4", *map(str.strip, times)]])


def main():
    modes = {"maths": maths, "overhead": overhead, "first-run": first_run, "script": time_script}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mode", choices=modes)
    parser.add_argument("functions", nargs="*")
    parser.add_argument("--log2-size", type=int, default=20)
    parser.add_argument("--types", type=lambda text: text.split(","), default="float32,float64")
    parser.add_argument("--rows", type=int, default=1000)
    options = parser.parse_intermixed_args()
    modes[options.mode](options)
    print(host_route_note(), file=sys.stderr)


if __name__ == "__main__":
    main()
