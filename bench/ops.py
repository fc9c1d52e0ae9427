"""clsize.ops beside NumPy and pyopencl.array on a CPU, or PyTorch and CuPy on a GPU.

    python bench/ops.py                    bandwidth of each operation on each shape
    python bench/ops.py host               NumPy arrays in and out, against NumPy
    python bench/ops.py overhead           host time of a small call
    python bench/ops.py first-call         compile time, with the driver's cache empty
    python bench/ops.py scaling            bandwidth by the number of PoCL's threads

PYOPENCL_CTX picks the device. GB/s counts each input read once and each result written once.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from math import isqrt

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from timing import interleaved, print_table

import clsize
from clsize import ops

OPERATIONS = ("sum", "max", "axpy", "argmax", "var", "cumsum")

COPY_KERNELS = """
kernel void copy_gpu(global const float4 *from, global float4 *to, long n) {
    to[get_global_id(0)] = from[get_global_id(0)];
}
#ifdef CPU
kernel void copy_cpu(global const float16 *from, global float16 *to, long n) {
    const long each = n / 16 / get_global_size(0);
    for (long i = get_global_id(0) * each; i < (get_global_id(0) + 1) * each; i++) to[i] = from[i];
}
kernel void stream_cpu(global const float16 *from, global float16 *to, long n) {
    const long each = n / 16 / get_global_size(0);
    for (long i = get_global_id(0) * each; i < (get_global_id(0) + 1) * each; i++)
        __builtin_nontemporal_store(from[i], to + i);
}
kernel void read_cpu(global const float16 *from, global float16 *to, long n) {
    const long gap = n / 64 / get_global_size(0);
    float16 sum = 0;
    from += get_global_id(0) * 4 * gap;
    for (long i = 0; i < gap; i++)
        sum += (from[i] + from[i + gap]) + (from[i + 2 * gap] + from[i + 3 * gap]);
    to[get_global_id(0)] = sum;
}
#endif
"""


def shapes(n):
    """{name: (shape, axis)} of at most n elements."""
    side = isqrt(n)
    return {
        "one long row": ((n,), 0),
        "8 long rows": ((8, n // 8), 1),
        "square": ((side, side), 1),
        **{f"rows of {k}": ((n // k, k), 1) for k in (1024, 100, 32, 4, 3)},
        "leading axis": ((side, side), 0),
        "middle axis": ((n // 512 // 512, 512, 512), 1),
    }


def odd_shapes(n):
    side = isqrt(n)
    return {
        "one odd row": ((n - 1,), 0),
        "odd square": ((side - 1, side - 3), 1),
        **{f"rows of {k}": ((n // k, k), 1) for k in (1001, 250, 50, 17, 10, 7, 2)},
        "odd leading axis": ((side - 1, side - 3), 0),
        **{f"{k} columns": ((n // k, k), 0) for k in (100, 3)},
        "leading axis of 3": ((3, n // 3), 0),
        "middle axis of 10": ((n // 10 // 24, 10, 24), 1),
    }


def is_cpu(queue):
    return bool(queue.device.type & cl.device_type.CPU)


def copies(queue, x, y):
    """The baselines: the driver's copy and a plain kernel. On a CPU, also a copy whose stores
    skip the cache, and a kernel that only reads."""
    source = ("#define CPU\n" if is_cpu(queue) else "") + COPY_KERNELS
    program = cl.Program(queue.context, source).build("-w")

    def kernel(name, items, group):
        built, n = cl.Kernel(program, name), np.int64(x.size)
        return lambda: built(queue, (items,), (group,), x.data, y.data, n), queue.finish

    found = {"driver copy": (lambda: cl.enqueue_copy(queue, y.data, x.data), queue.finish)}
    if not is_cpu(queue):
        return found | {"copy": kernel("copy_gpu", x.size // 4, 256)}
    items = 4 * queue.device.max_compute_units
    names = {"copy": "copy_cpu", "streamed": "stream_cpu", "read": "read_cpu"}
    return found | {baseline: kernel(name, items, 1) for baseline, name in names.items()}


def apply(library, name, x, y, axis):
    if name != "axpy":
        return getattr(library, name)(x, axis)
    return ops.axpy(2.5, x, y) if library is ops else 2.5 * x + y


def cpu_peers(queue, name, host, device, axis):
    peers = {"NumPy": lambda: apply(np, name, *host, axis)}
    x, y = device
    if name == "axpy":
        peers["pyopencl.array"] = (lambda: x.mul_add(np.float32(2.5), y, 1), queue.finish)
    elif x.ndim == 1 and name in ("sum", "max", "cumsum"):  # it has no axis argument
        peers["pyopencl.array"] = (lambda: getattr(cla, name)(x), queue.finish)
    return peers


def gpu_peers(name, tensors, axis):
    import cupy
    import torch

    x, y = tensors
    in_torch = {
        "max": lambda: torch.amax(x, axis),
        "var": lambda: torch.var(x, axis, correction=0),
        "axpy": lambda: torch.add(y, x, alpha=2.5),
    }.get(name, lambda: getattr(torch, name)(x, axis))
    arrays = [cupy.asarray(tensor) for tensor in tensors]
    return {
        "PyTorch": (in_torch, torch.cuda.synchronize),
        "CuPy": (lambda: apply(cupy, name, *arrays, axis), torch.cuda.synchronize),
    }


def check(name, result, host, axis):
    """Compare with NumPy in float64, on the end of the first kept axis to save time."""
    kept = next((k for k in range(host[0].ndim) if k != axis), None)
    if kept is not None:
        count = max(1, host[0].shape[kept] // 64)
        host = [each[(slice(None),) * kept + (slice(-count, None),)] for each in host]
        kept -= name not in ("axpy", "cumsum") and axis < kept
        result = result[(slice(None),) * kept + (slice(-count, None),)]
    wide = [
        each if name in ("max", "argmax", "axpy") else each.astype(float)
        for each in host[: 1 + (name == "axpy")]
    ]
    expected = apply(np, name, wide[0], wide[-1], axis)
    if name in ("sum", "cumsum", "var"):
        result, expected = np.atleast_1d(result)[::61], np.atleast_1d(expected)[::61]
        np.testing.assert_allclose(result, expected, rtol=1e-5)
    else:
        assert np.array_equal(result, expected), name


def random_pair(n):
    return [np.random.default_rng(seed).random(n, np.float32) for seed in (0, 1)]


def shaped(flats, shape):
    return [flat[: int(np.prod(shape))].reshape(shape) for flat in flats]


def measure(queue, options):
    """Yield (operation, shape's name, {contender: GB/s})."""
    n = 2**options.log2_size
    flat_host = random_pair(n)
    flat_device = [cla.to_device(queue, each) for each in flat_host]
    baselines = copies(queue, flat_device[0], cla.empty_like(flat_device[0]))
    if options.peers and not is_cpu(queue):
        import torch

        flat_tensors = [torch.from_numpy(each).cuda() for each in flat_host]
    for name in options.operations:
        for label, (shape, axis) in (odd_shapes if options.odd else shapes)(n).items():
            host, device = shaped(flat_host, shape), shaped(flat_device, shape)
            result = apply(ops, name, *device, axis)
            moved = host[0].nbytes * (2 if name == "axpy" else 1) + result.nbytes
            if options.check:
                check(name, result.get(), host, axis)
            del result
            ours = (partial(apply, ops, name, *device, axis), queue.finish)
            contenders = {"clsize": ours, **baselines}
            if options.peers and is_cpu(queue):
                contenders |= cpu_peers(queue, name, host, device, axis)
            elif options.peers:
                contenders |= gpu_peers(name, shaped(flat_tensors, shape), axis)
            times = interleaved(contenders, seconds=options.seconds)
            traffic = dict.fromkeys(baselines, 8 * n) | {"read": 4 * n}
            yield name, label, {k: traffic.get(k, moved) / t / 1e9 for k, t in times.items()}


def bandwidth(queue, options):
    peers = ("NumPy", "pyopencl.array") if is_cpu(queue) else ("PyTorch", "CuPy")
    peers = peers if options.peers else ()
    baselines = ("copy", "streamed") if is_cpu(queue) else ("copy",)
    rows, seen = [], {}
    for name, label, speeds in measure(queue, options):
        speeds["copy"] = max(speeds["copy"], speeds["driver copy"])
        shares = [f"{speeds['clsize'] / speeds[baseline]:.0%}" for baseline in baselines]
        others = [f"{speeds[peer]:.1f}" if peer in speeds else None for peer in peers]
        rows.append([f"{name}, {label}", f"{speeds['clsize']:.1f}", *shares, *others])
        print(*rows[-1], file=sys.stderr)
        for baseline in {"copy", "streamed", "read"} & set(speeds):
            seen.setdefault(baseline, []).append(speeds[baseline])
    print_table(["GB/s", "clsize", *(f"of {baseline}" for baseline in baselines), *peers], rows)
    for baseline, speeds in sorted(seen.items()):
        print(f"{baseline}: {statistics.median(speeds):.1f} GB/s (median)")


def host(queue, options):
    flats, rows = random_pair(2**options.log2_size), []
    for label, (shape, axis) in shapes(flats[0].size).items():
        x, y = shaped(flats, shape)
        rows.append([label])
        for name in options.operations:
            check(name, apply(ops, name, x, y, axis), (x, y), axis)
            calls = {library: partial(apply, library, name, x, y, axis) for library in (ops, np)}
            times = interleaved(calls, seconds=options.seconds)
            rows[-1].append(f"{times[np] / times[ops]:.1f}")
    print_table(["times NumPy", *options.operations], rows)


def overhead(queue, options):
    x, y = (cla.to_device(queue, each.reshape(32, 32)) for each in random_pair(1024))
    calls = {name: lambda name=name: apply(ops, name, x, y, 1) for name in options.operations}
    calls |= {"pyopencl.array.sum": lambda: cla.sum(x), "pyopencl.array +": lambda: x + y}
    samples = {name: [] for name in calls}
    for _ in range(31):
        for name, call in calls.items():
            start = time.perf_counter()
            for _ in range(50):
                call()
            samples[name].append((time.perf_counter() - start) / 50)
            queue.finish()
    rows = [[name, f"{statistics.median(times) * 1e6:.1f}"] for name, times in samples.items()]
    print_table(["32 x 32 floats", "host time, us"], rows)


def in_child(mode, options, *arguments, **environment):
    command = [sys.executable, __file__, mode, "--log2-size", str(options.log2_size), *arguments]
    done = subprocess.run(command, env=os.environ | environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def first_call(queue, options):
    labels, rows, start_ups = ("one long row", "rows of 100", "leading axis"), [], []
    for name in options.operations:
        rows.append([name])
        for label in labels:
            with tempfile.TemporaryDirectory() as empty:
                caches = ("POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME")
                arguments = ("--shape", label, "--operations", name)
                start_up, seconds = in_child(
                    "one-call", options, *arguments, **dict.fromkeys(caches, empty)
                )
            start_ups.append(start_up)
            rows[-1].append(f"{seconds:.2f}")
    print_table(["first call, s", *labels], rows)
    print(f"the process's first program, a trivial one: {statistics.median(start_ups):.2f} s")


def one_call(queue, options):
    shape, axis = shapes(2**options.log2_size)[options.shape]
    x = cla.to_device(queue, np.ones(shape, np.float32))

    def trivial():
        program = cl.Program(queue.context, "kernel void k(global float *x) { *x = 1; }")
        program.build().k(queue, (1,), (1,), x.data)

    def operation():
        apply(ops, options.operations[0], x, x, axis)

    times = []
    for call in (trivial, operation):
        start = time.perf_counter()
        call()
        queue.finish()
        times.append(time.perf_counter() - start)
    print(json.dumps(times))


def scaling(queue, options):
    counts = [n for n in (2, 4, 8, 16, 32, 64) if n <= queue.device.max_compute_units]
    runs = [
        in_child(
            "speeds", options, "--operations", *options.operations,
            POCL_MAX_PTHREAD_COUNT=str(n), POCL_CPU_MAX_CU_COUNT=str(n),
        )
        for n in counts
    ]  # fmt: skip
    rows = [[name, *(f"{run[name]:.0f}" for run in runs)] for name in runs[0]]
    print_table(["GB/s", *(f"{n} cores" for n in counts)], rows)


def speeds(queue, options):
    n = 2**options.log2_size
    scrambled = ops.elementwise("x * ((uint)i * 2654435761u >> 8)")
    flats = [scrambled(np.float32(2**-24), out=cla.empty(queue, n, np.float32)) for _ in "xy"]
    contenders = copies(queue, *flats)
    traffic = dict.fromkeys(contenders, 8 * n) | {"read": 4 * n}
    for name in options.operations:
        for label in ("one long row", "rows of 100", "leading axis")[: 1 if name == "axpy" else 3]:
            shape, axis = shapes(n)[label]
            call = partial(apply, ops, name, *shaped(flats, shape), axis)
            contenders[f"{name}, {label}"] = (call, queue.finish)
            traffic[f"{name}, {label}"] = 4 * n * (2 if name == "axpy" else 1) + call().nbytes
    times = interleaved(contenders, rounds=3)
    print(json.dumps({name: traffic[name] / seconds / 1e9 for name, seconds in times.items()}))


def main():
    modes = {
        mode.__name__.replace("_", "-"): mode
        for mode in (bandwidth, host, overhead, first_call, scaling, one_call, speeds)
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("mode", nargs="?", default="bandwidth", choices=modes)
    parser.add_argument("--operations", nargs="+", default=OPERATIONS, choices=OPERATIONS)
    parser.add_argument("--log2-size", type=int, help="of the floats; 26 on a CPU, 28 on a GPU")
    parser.add_argument("--seconds", type=float, default=1.0, help="to spend on each case")
    parser.add_argument("--odd", action="store_true", help="unaligned and narrow shapes instead")
    parser.add_argument("--no-peers", dest="peers", action="store_false")
    parser.add_argument("--no-check", dest="check", action="store_false")
    parser.add_argument("--shape", help=argparse.SUPPRESS)
    options = parser.parse_args()
    queue = clsize.create_queue()
    options.log2_size = options.log2_size or (26 if is_cpu(queue) else 28)
    device = queue.device
    print(f"{device.name}, {device.max_compute_units} units, {device.version}", file=sys.stderr)
    modes[options.mode](queue, options)


if __name__ == "__main__":
    main()
