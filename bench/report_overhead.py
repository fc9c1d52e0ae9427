"""What `clsize run --report` adds, against `clsize run` on the same script.

`steady` keeps a process of each kind alive and has them take turns at short batches of launches.
`whole` times entire runs, start-up included, in alternating pairs.
"""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from typing import NamedTuple

from timing import print_table

SOURCE = "kernel void add(global int *x) { x[get_global_id(0)] += 1; }"
OPTIONS = ((), ("--report",))
BATCHES_A_SCRIPT = 100


class Job(NamedTuple):
    title: str
    items: int
    batch: int


JOBS = {
    "large": Job("8,000,009 items", 8_000_009, 3),
    "medium": Job("250,007 items", 250_007, 100),
    "waiting": Job("1,024 items, waiting for each", 1024, 300),
    "tiny": Job("1,024 items", 1024, 1000),
    "array": Job("`Array.__iadd__`, 1,024 items", 1024, 200),
    "ops": Job("`ops.add`, 1,024 items", 1024, 300),
}


def script(name, batches):
    """Runs a batch for each of `batches`, and prints its seconds."""
    import numpy as np
    import pyopencl as cl
    import pyopencl.array as cla

    import clsize

    _, items, batch = JOBS[name]
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))
    add = cl.Program(queue.context, SOURCE).build().add
    x = cla.to_device(queue, np.zeros(items, np.int32))
    buffer, launches = x.data, 0
    for _ in batches:
        start = time.perf_counter()
        if name == "array":
            for _ in range(batch):
                x += 1
        elif name == "ops":
            for _ in range(batch):
                clsize.ops.add(x, 1, out=x)
        elif name == "waiting":
            for _ in range(batch):
                add(queue, (items,), None, buffer).wait()
        else:
            for _ in range(batch):
                add(queue, (items,), None, buffer)
        queue.finish()
        launches += batch
        print(time.perf_counter() - start, flush=True)
    assert (x.get() == launches).all()


def command(options, *arguments):
    return [sys.executable, "-m", "clsize", "run", *options, __file__, *arguments]


def alternating(measure, pairs):
    """`measure(0)` without the report and `measure(1)` with it, each going first in turn."""
    for number in range(pairs):
        seconds = {index: measure(index) for index in (number % 2, 1 - number % 2)}
        yield seconds[0], seconds[1]


def steady(name):
    """Microseconds a launch, for each pair of batches."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        children = [
            stack.enter_context(subprocess.Popen(command(each, "serve", name), bufsize=0, **pipes))
            for each in OPTIONS
        ]

        def batch(index):
            children[index].stdin.write(b"\n")
            return 1e6 * float(children[index].stdout.readline()) / JOBS[name].batch

        pairs = list(alternating(batch, BATCHES_A_SCRIPT))
    assert not any(child.returncode for child in children)
    return pairs[BATCHES_A_SCRIPT // 5 :]


def whole(name):
    def run(index):
        start = time.perf_counter()
        subprocess.run(command(OPTIONS[index], "script", name), check=True, capture_output=True)
        return time.perf_counter() - start

    return list(alternating(run, 2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=("steady", "whole"))
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    parser.add_argument("--rounds", type=int, default=5, help="for each job; two pairs if whole")
    options = parser.parse_args()
    method, unit = (steady, "µs") if options.method == "steady" else (whole, "s")
    rows = []
    for name in options.jobs:
        pairs = [pair for _ in range(options.rounds) for pair in method(name)]
        plain, reported = map(statistics.median, zip(*pairs, strict=True))
        low, middle, high = statistics.quantiles([b / a - 1 for a, b in pairs], method="inclusive")
        launches = f"{JOBS[name].batch * BATCHES_A_SCRIPT:,} of " * (method is whole)
        figures = f"{plain:.2f}", f"{reported:.2f}", f"{middle:+.1%}", f"{low:+.1%} to {high:+.1%}"
        rows.append((launches + JOBS[name].title, *figures))
    print_table(("Launches", f"`run`, {unit}", f"`--report`, {unit}", "Added", "Quartiles"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        script(sys.argv[2], sys.stdin)
    elif sys.argv[1:2] == ["script"]:
        script(sys.argv[2], range(BATCHES_A_SCRIPT))
    else:
        main()
