"""What `clsize run --report` adds to a whole run, against `clsize run` on the same script.

Run as `python bench/report_overhead.py [ROUNDS [large] [medium] [waiting] [tiny]]`.
"""

import statistics
import subprocess
import sys
import time

from timing import print_table

SOURCE = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }"
JOBS = {
    "large": ("300 launches of 8,000,009 items", 300, 8_000_009, False),
    "medium": ("10,000 launches of 250,007 items", 10_000, 250_007, False),
    "waiting": ("30,000 launches of 1,024 items, waiting for each", 30_000, 1024, True),
    "tiny": ("100,000 launches of 1,024 items", 100_000, 1024, False),
}


def job(launches, items, waits):
    import numpy as np
    import pyopencl as cl
    import pyopencl.array as cla

    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    add = cl.Program(queue.context, SOURCE).build().add
    x = cla.to_device(queue, np.zeros(items, np.int32))
    buffer = x.data
    for number in range(launches):
        event = add(queue, (items,), None, buffer)
        if waits or number % 1000 == 0:
            event.wait()
    assert (x.get() == launches).all()


def whole_run(name, *options):
    command = [sys.executable, "-m", "clsize", "run", *options, __file__, "child", name]
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main(rounds=9, *names):
    rows = []
    for name in names or JOBS:
        whole_run(name, "--report")  # fills the driver's cache
        pairs = []
        for number in range(int(rounds)):
            order = [(), ("--report",)][:: 1 if number % 2 else -1]
            seconds = {options: whole_run(name, *options) for options in order}
            pairs.append((seconds[()], seconds["--report",]))
        plain, reported = map(statistics.median, zip(*pairs, strict=True))
        low, middle, high = statistics.quantiles([b / a - 1 for a, b in pairs], method="inclusive")
        spread = f"{low:+.1%} to {high:+.1%}"
        rows.append((JOBS[name][0], f"{plain:.2f}", f"{reported:.2f}", f"{middle:+.1%}", spread))
    print_table(("Script", "run, s", "run --report, s", "Added", "Quartiles"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["child"]:
        job(*JOBS[sys.argv[2]][1:])
    else:
        main(*sys.argv[1:])
