"""Time whole jobs on clsize.array, NumPy, jax.jit and PyTorch, after checking each.

    python bench/array_jobs.py [JOB ...] [--modes eager,jit,pure] [--peers numpy,jax,torch]

The jobs are those of examples/, or with --held-out those of held_out_jobs.py. The peers run on the
GPU if clsize does, except for NumPy. PyTorch goes through scikit-learn's copy of array-api-compat.
"""

import argparse
import importlib
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyopencl as cl
from held_out_jobs import HELD_OUT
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
def with_clsize(decorator, job, inputs):
    arrays = [xp.asarray(each) for each in inputs]
    return partial(decorator(partial(job, xp)), *arrays), arrays[0].device.finish, np.asarray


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


MODES = {"eager": lambda job: job, "jit": xp.jit, "pure": xp.jit(pure=True)}
LIBRARIES = {"numpy": with_numpy, "jax": with_jax, "torch": with_torch}
LIBRARIES |= {mode: partial(with_clsize, decorator) for mode, decorator in MODES.items()}


def example_named(name):
    return HELD_OUT.get(name) or importlib.import_module(name)


def inputs_of(example, scale=1):
    return example.make_inputs(int(example.COUNT * scale), np.random.default_rng(0))


def measure(name, options):
    example = example_named(name)
    inputs = inputs_of(example, options.scale)
    contenders, expected = {}, example.job(np, *inputs)
    for library in (*options.modes, *options.peers):
        try:
            call, wait, to_host = LIBRARIES[library](example.job, inputs)
            importlib.import_module("comparison").check(to_host(call()), expected)
        except (AssertionError, RuntimeError, TypeError) as error:
            if library in MODES:
                raise
            print(f"{name} fails on {library}: {str(error).strip()[:200]}", file=sys.stderr)
        else:
            contenders[library] = call, wait
    return interleaved(contenders, seconds=options.seconds)


def first_call_cost(name, mode):
    """The seconds by which a first call outlasts a second, if this process has built nothing."""
    example = example_named(name)
    call, wait, _ = LIBRARIES[mode](example.job, inputs_of(example))
    ends = [time.perf_counter()]
    for _ in range(2):
        call()
        wait()
        ends.append(time.perf_counter())
    return 2 * ends[1] - ends[0] - ends[2]


def first_call_row(name, options):
    """Each figure is from a new process with empty caches."""
    row = [name]
    for mode in options.modes:
        with tempfile.TemporaryDirectory() as cache:
            caches = dict.fromkeys(("XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"), cache)
            code = f"import array_jobs; print(array_jobs.first_call_cost({name!r}, {mode!r}))"
            command, here = [sys.executable, "-c", code], Path(__file__).parent
            seconds = subprocess.check_output(command, cwd=here, env=os.environ | caches)
        row.append(f"{float(seconds):.1f}")
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("jobs", nargs="*")
    parser.add_argument("--held-out", action="store_true")
    parser.add_argument("--first-call", action="store_true", help="time that, with empty caches")
    parser.add_argument("--scale", type=float, default=1, help="of each job's size")
    parser.add_argument("--modes", type=lambda text: text.split(","), default="eager,jit,pure")
    parser.add_argument("--peers", type=lambda text: text.split(","), default="numpy,jax,torch")
    parser.add_argument("--seconds", type=float, default=3, help="of timing for each job")
    options = parser.parse_args()
    names = options.jobs or (HELD_OUT if options.held_out else JOBS)
    if options.first_call:
        header = ["job", *(f"{mode}, s" for mode in options.modes)]
        return print_table(header, [first_call_row(name, options) for name in names])
    rows, ratios = [], {(mode, peer): [] for peer in options.peers for mode in options.modes}
    for name in names:
        seconds = measure(name, options)
        row = [name, *(f"{1000 * seconds[mode]:.3g}" for mode in options.modes)]
        for (mode, peer), found in ratios.items():
            if peer in seconds:
                found.append(seconds[peer] / seconds[mode])
            row.append(f"{found[-1]:.2f}" if peer in seconds else None)
        print(*row, file=sys.stderr)
        rows.append(row)
    means = [f"{statistics.geometric_mean(each):.2f}" if each else None for each in ratios.values()]
    header = ["job", *(f"{x}, ms" for x in options.modes), *(f"{x}, times {y}" for x, y in ratios)]
    print_table(header, [*rows, ["geometric mean", *[None] * len(options.modes), *means]])
    return print(host_route_note())


if __name__ == "__main__":
    main()
