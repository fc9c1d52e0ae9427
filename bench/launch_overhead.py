"""What clsize costs: host time for a repeat launch, and whole cold scripts that gain little.

Run as `python bench/launch_overhead.py [repeat] [sweep] [cold]`.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings

import numpy as np
import pyopencl as cl
from timing import print_table

SOURCE = """
kernel void scale(global float *x) { x[get_global_id(0)] *= 1.0f; }
kernel void stride(global float *x) { x[get_global_size(0) - 1 - get_global_id(0)] *= 1.0f; }
kernel void groups(global float *x) { x[get_global_id(0)] = get_local_id(0); }
kernel void blend(global float *out, global const float *a, global const float *b, int n, int step)
{
    int i = get_global_id(0);
    if (i < n) out[i] = a[i / step] + b[i];
}
"""
BURST = 50


def host_microseconds(queue, call):
    """The queue is held behind an event, so that the device's threads take no time from ours."""
    for _ in range(2 * BURST):
        call()
    queue.finish()
    gate = cl.UserEvent(queue.context)
    cl.enqueue_marker(queue, wait_for=[gate])
    start = time.perf_counter()
    for _ in range(BURST):
        call()
    elapsed = time.perf_counter() - start
    gate.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
    return elapsed / BURST * 1e6


def repeat():
    import clsize

    warnings.simplefilter("ignore")
    plain = cl.CommandQueue(clsize.create_queue().context)
    program = cl.Program(plain.context, SOURCE).build()
    buffer = cl.Buffer(plain.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(4096, "f"))
    scale, groups, preset = program.scale, program.groups, program.scale
    preset.set_args(buffer)

    others = [cl.Buffer(plain.context, cl.mem_flags.READ_WRITE, buffer.size) for _ in range(2)]
    typed, untyped = program.blend, program.blend
    typed.set_scalar_arg_dtypes([None, None, None, np.int32, np.int32])
    numbers = np.int32(1024), np.int32(3)

    def direct(ours):
        launch = clsize.enqueue_auto if ours else native
        launch(plain, preset, (1024,), None)

    calls = {
        "kernel(queue, (1024,), None, x)": lambda ours: scale(plain, (1024,), None, buffer),
        "the same, a kernel that reads local ids": lambda ours: groups(
            plain, (1024,), None, buffer
        ),
        "the same, with a list and an offset": lambda ours: scale(
            plain, [1024], None, buffer, global_offset=[8]
        ),
        "an explicit local size": lambda ours: scale(plain, (1024,), (64,), buffer),
        "enqueue_auto": direct,
        "a twin, 3 buffers and 2 declared integers": lambda ours: typed(
            plain, (1024,), None, *others, buffer, 1024, 3
        ),
        "a twin, 3 buffers and 2 NumPy integers": lambda ours: untyped(
            plain, (1024,), None, *others, buffer, *numbers
        ),
        "program.name(queue, ...)": lambda ours: program.scale(plain, (1024,), None, buffer),
    }
    clsize.uninstall()
    native = cl._cl.enqueue_nd_range_kernel
    rows = []
    for title, call in calls.items():
        rounds = []
        os.environ["CLSIZE_SPECIALISE"] = "always" if "twin" in title else "auto"
        for _ in range(30 if "name" in title else 300):
            without = host_microseconds(plain, lambda call=call: call(False))
            with clsize.install():
                rounds.append((without, host_microseconds(plain, lambda call=call: call(True))))
        without, ours = map(min, zip(*rounds[1:], strict=True))
        rows.append((title, f"{without:.2f}", f"{ours:.2f}", f"{ours - without:+.2f}"))
    print_table(("Repeat launch", "PyOpenCL, µs", "clsize, µs", "Difference"), rows)


def one_sweep(name, with_clsize):
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    kernel = cl.Kernel(cl.Program(queue.context, SOURCE).build(), name)
    buffer = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(10**6, "f"))
    start = time.perf_counter()
    if with_clsize:
        import clsize

        queue = clsize.wrap(queue)
    for size in np.random.default_rng(0).integers(1000, 10**6, 300):
        kernel(queue, (size,), None, buffer).wait()
    print(time.perf_counter() - start)


def sweep():
    def cold_seconds(name, who):
        with tempfile.TemporaryDirectory() as empty:
            environment = {**os.environ, "POCL_CACHE_DIR": empty, "CLSIZE_CACHE_DIR": empty}
            command = [sys.executable, __file__, "child", name, who]
            return float(subprocess.check_output(command, env=environment))

    rows = []
    for name, sees in (("scale", "global ids"), ("stride", "its range"), ("groups", "its groups")):
        runs = [cold_seconds(name, who) for who in ("driver", "clsize", "clsize", "driver")]
        by_driver, ours = min(runs[0], runs[3]), min(runs[1:3])
        rows.append((sees, f"{by_driver:.2f}", f"{ours:.2f}", f"{by_driver / ours:.2f}"))
    print_table(("Cold sweep, a kernel that sees", "Driver, s", "clsize, s", "Speed-up"), rows)


STREAMING = "x[get_global_size(0) - 1 - get_global_id(0)] += %d;"
PRIMES = [10**6 + n for n in (3, 33, 37, 39, 81, 99, 117, 121, 133, 151)]


def wait_for_each(queue, launch, sizes):
    for size in sizes:
        launch(size).wait()


def overlap_with_host(queue, launch, sizes):
    """Enqueues everything, then sleeps for about as long as the device needs."""
    for size in sizes:
        launch(size)
    queue.flush()
    time.sleep(2)
    queue.finish()


def hold_behind_events(queue, launch, sizes):
    for batch in np.split(sizes, 20):
        gate = cl.UserEvent(queue.context)
        cl.enqueue_marker(queue, wait_for=[gate])
        for size in batch:
            launch(size)
        gate.set_status(cl.command_execution_status.COMPLETE)
        queue.finish()


def cold_script(kernels, ranges, launches, body=STREAMING, loop=wait_for_each):
    def run():
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        source = "".join(
            f"kernel void k{n}(global uint *x) {{ {body % (n + 1)} }}" for n in range(kernels)
        )
        data = cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(2**22, "u4"))
        for kernel in cl.Program(queue.context, source).build().all_kernels():
            loop(queue, lambda n, k=kernel: k(queue, (n,), None, data), np.repeat(ranges, launches))

    return run


COLD_SCRIPTS = {
    "ten prime ranges, 12 launches each": cold_script(1, PRIMES, 12),
    "20 kernels, a prime range, 3 launches each": cold_script(20, PRIMES[:1], 3),
    "20 kernels that get hot and gain nothing": cold_script(20, [2**22], 150),
    "one kernel that stops as it gets hot": cold_script(1, [2**22], 600),
    "50 kernels that read group ids, once each": cold_script(
        50, [2**16], 1, body="x[get_global_id(0)] += get_group_id(0) * %d;"
    ),
    "host work that overlaps the device": cold_script(1, [2**22], 3000, loop=overlap_with_host),
    "a queue held by user events": cold_script(1, [2**22], 3000, loop=hold_behind_events),
}


def cold():
    def seconds(title, prefix):
        with tempfile.TemporaryDirectory() as empty:
            environment = {**os.environ, "POCL_CACHE_DIR": empty, "CLSIZE_CACHE_DIR": empty}
            start = time.perf_counter()
            subprocess.check_call(
                [sys.executable, *prefix, __file__, "script", title], env=environment
            )
            return time.perf_counter() - start

    rows = []
    for title in COLD_SCRIPTS:
        pairs = [(seconds(title, []), seconds(title, ["-m", "clsize", "run"])) for _ in range(3)]
        plain, ours = np.median(pairs, axis=0)
        rows.append((title, f"{plain:.2f}", f"{ours:.2f}", f"{ours - plain:+.2f}"))
    print_table(("Cold script", "PyOpenCL, s", "clsize run, s", "Difference"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["child"]:
        one_sweep(sys.argv[2], sys.argv[3] == "clsize")
    elif sys.argv[1:2] == ["script"]:
        COLD_SCRIPTS[sys.argv[2]]()
    else:
        for part in sys.argv[1:] or ("repeat", "sweep", "cold"):
            {"repeat": repeat, "sweep": sweep, "cold": cold}[part]()
