"""A whole process under `adaptive`, against the same under `auto`.

    python bench/tune_process.py "strided_transpose 1920x1080" ... [--launches 50 500]

Each process builds a program that no cache has seen, launches it, and waits after every tenth
launch. Its output must be the same under both strategies.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zlib

from timing import print_table

STRATEGIES = ("auto", "adaptive")


def script(strategy, name, launches):
    import pyopencl as cl
    from launch_cases import Bench, Case
    from tune import fresh

    import clsize

    kernel_name, shape = name.split()
    case = Case(kernel_name, tuple(map(int, shape.split("x"))))
    bench = Bench(cl.CommandQueue(clsize.create_queue().context))
    queue, (kernel, args) = clsize.wrap(bench.queue, strategy=strategy), fresh(bench, case)

    def run():
        for count in range(1, int(launches) + 1):
            kernel(queue, case.shape, None, *args)
            if count % 10 == 0:
                queue.finish()

    print(zlib.crc32(bench.result_of(case, run)))


def timed_pair(name, launches, first):
    seconds, outputs = {}, set()
    for strategy in (STRATEGIES[first], STRATEGIES[1 - first]):
        with tempfile.TemporaryDirectory() as empty:
            command = [sys.executable, "-W", "ignore", __file__, "script", strategy, name]
            environment = os.environ | {"CLSIZE_CACHE_DIR": empty}
            started = time.perf_counter()
            outputs.add(subprocess.check_output([*command, str(launches)], env=environment))
            seconds[strategy] = time.perf_counter() - started
    assert len(outputs) == 1, f"{name}: the outputs differ"
    return seconds["auto"], seconds["adaptive"] / seconds["auto"]


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("cases", nargs="+")
    parser.add_argument("--launches", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--pairs", type=int, default=8)
    options = parser.parse_args()
    rows = []
    for name in options.cases:
        for launches in options.launches:
            pairs = [timed_pair(name, launches, number % 2) for number in range(options.pairs)]
            seconds, ratios = zip(*pairs, strict=True)
            low, middle, high = statistics.quantiles(ratios, method="inclusive")
            figures = f"{statistics.median(seconds):.2f}", f"{middle:.2f} ({low:.2f} to {high:.2f})"
            rows.append((name, launches, *figures))
    print_table(("Case", "Launches", "`auto`, s", "`adaptive` over `auto`"), rows)


if __name__ == "__main__":
    if sys.argv[1:2] == ["script"]:
        script(*sys.argv[2:])
    else:
        main()
