"""Time the jobs of examples/ on clsize.array, NumPy, jax.jit and PyTorch, after checking each.

    python bench/array_jobs.py [JOB ...] [--scale 1] [--peers numpy,jax,torch]

The peers run on the GPU if clsize does, except for NumPy. PyTorch goes through scikit-learn's copy
of array-api-compat.
"""

import argparse
import importlib
import os
import statistics
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pyopencl as cl
from timing import interleaved, print_table

import clsize.array as xp

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.append(str(EXAMPLES))
JOBS = sorted(path.stem for path in EXAMPLES.glob("*.py") if path.stem != "comparison")


def on_gpu():
    return bool(xp.__array_namespace_info__().default_device().device.type & cl.device_type.GPU)


def host_route_note():
    if os.environ.get("CLSIZE_HOST") == "never":
        return "The host route was off: kernels ran every call."
    small = "" if on_gpu() else "small calls, and "
    return f"The host route was on: NumPy ran {small}names that have no kernel."


# Each of these returns a call of the job, a wait for it, and a copy of a result to the host.
def with_clsize(job, inputs):
    arrays = [xp.asarray(each) for each in inputs]
    return partial(job, xp, *arrays), arrays[0].device.finish, np.asarray


def with_numpy(job, inputs):
    return partial(job, np, *inputs), lambda: None, np.asarray


def with_jax(job, inputs):
    import jax

    jax.config.update("jax_default_matmul_precision", "highest")  # or a GPU rounds to 10 bits
    compiled = partial(jax.jit(partial(job, jax.numpy)), *map(jax.numpy.asarray, inputs))
    return lambda: jax.block_until_ready(compiled()), lambda: None, np.asarray


def with_torch(job, inputs):
    import torch
    from sklearn.externals.array_api_compat import torch as namespace

    if on_gpu():
        # set_default_device would add microseconds to each of its calls.
        torch.set_default_tensor_type(torch.cuda.FloatTensor)
    arrays = [torch.tensor(each) for each in inputs]
    wait = torch.cuda.synchronize if on_gpu() else lambda: None
    return partial(job, namespace, *arrays), wait, lambda x: x.cpu().numpy()


LIBRARIES = {"clsize": with_clsize, "numpy": with_numpy, "jax": with_jax, "torch": with_torch}


def measure(name, options):
    example = importlib.import_module(name)
    count = int(example.COUNT * options.scale)
    inputs = example.make_inputs(count, np.random.default_rng(options.seed))
    contenders, expected = {}, example.job(np, *inputs)
    for library in ("clsize", *options.peers):
        try:
            call, wait, to_host = LIBRARIES[library](example.job, inputs)
            importlib.import_module("comparison").check(to_host(call()), expected)
        except (AssertionError, RuntimeError) as error:
            if library == "clsize":
                raise
            print(f"{name} fails on {library}: {str(error).strip()[:200]}", file=sys.stderr)
        else:
            contenders[library] = call, wait
    return count, interleaved(contenders, seconds=options.seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*", default=JOBS)
    parser.add_argument("--scale", type=float, default=1, help="of each example's batch")
    parser.add_argument("--peers", type=lambda text: text.split(","), default="numpy,jax,torch")
    parser.add_argument("--seconds", type=float, default=3, help="of timing for each job")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rows, ratios = [], {peer: [] for peer in options.peers}
    for name in options.jobs:
        count, seconds = measure(name, options)
        row = [name, count, f"{1000 * seconds['clsize']:.2f}"]
        for peer, found in ratios.items():
            if peer in seconds:
                found.append(seconds[peer] / seconds["clsize"])
            row.append(f"{found[-1]:.2f}" if peer in seconds else None)
        print(*row, file=sys.stderr)
        rows.append(row)
    means = [f"{statistics.geometric_mean(each):.2f}" if each else None for each in ratios.values()]
    header = ["job", "batch", "clsize, ms", *(f"times {peer}" for peer in ratios)]
    print_table(header, [*rows, ["geometric mean", None, None, *means]])
    print(host_route_note())


if __name__ == "__main__":
    main()
