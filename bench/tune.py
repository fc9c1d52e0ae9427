"""`tune` and `adaptive` against the launch benchmark's exhaustive search, and Kernel Tuner.

    python bench/tune.py RESULTS.json [--cases 0:12] [--parts tune,peer,adaptive]
    python bench/tune.py RESULTS.json --summary

The cases are those of bench/launch.py in a seeded random order, so any slice is a fair sample.
Each contender gets a program of its own, which neither the driver nor clsize has seen.
"""

import argparse
import json
import os
import random
import re
import tempfile
import time
import uuid
import warnings
from functools import partial
from math import prod
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pyopencl as cl
from launch import best_found
from launch_cases import SOURCE, Bench, cases
from launch_search import runner
from timing import interleaved, print_table

import clsize

PEER_LEAST_SECONDS = 0.8
CHECKPOINTS = (50, 500, 2000)
KERNEL_TEXT = re.compile(r"^(?:IMAGE_)?KERNEL\((\w+)\)\n\{.*?^\}", re.MULTILINE | re.DOTALL)


def source_of(case):
    """The case's kernel alone, with a function that makes the program new to every cache."""
    alone = KERNEL_TEXT.sub(lambda match: match[0] * (match[1] == case.kernel), SOURCE)
    return f"{alone}\nint unique_{uuid.uuid4().hex}(void) {{ return 0; }}\n"


def fresh(bench, case):
    """A kernel with no history, and arguments that are as large as the case needs."""
    kernel, args = bench.bind(cl.Program(bench.queue.context, source_of(case)).build(), case)
    size = 4 * prod(case.shape)
    return kernel, [a.get_sub_region(0, size) if isinstance(a, cl.Buffer) else a for a in args]


def in_use(bench, case):
    """A kernel that `auto` has planned and launched, as it has before anyone thinks of tuning."""
    kernel, args = fresh(bench, case)
    queue = clsize.wrap(bench.queue)
    clsize.plan(queue, kernel, case.shape)
    call = partial(kernel, queue, case.shape, None, *args)
    call().wait()
    return call, partial(clsize.tune, queue, kernel, case.shape, args, store=False, progress=False)


def kernel_tuner_best(bench, case, seconds):
    """Its best block within `seconds`. It rounds the grid up, so it is given divisors only."""
    import kernel_tuner

    device, items = bench.queue.device, prod(case.shape)
    limits = clsize.limits_of(device, bench.bind(bench.tileable, case)[0])
    sizes = {
        f"block_size_{name}": [d for d in range(1, limits.axis_limit(axis) + 1) if extent % d == 0]
        for axis, (name, extent) in enumerate(zip("xyz", case.shape, strict=False))
    }
    source, is_large = source_of(case), prod(map(len, sizes.values())) > 40
    arrays = [bench.host[:items].copy() for _ in range(3)] + [np.arange(items, dtype=np.int32)]
    # It refuses a limit that is shorter than its own start-up.
    seconds = max(seconds, PEER_LEAST_SECONDS)
    started = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        case.kernel,
        source,
        case.shape,
        [*arrays, *map(np.int32, (*case.shape, 1, 1)[:3])],
        sizes,
        restrictions=[f"{' * '.join(sizes)} <= {limits.max_work_group_size}"],
        lang="OpenCL",
        platform=cl.get_platforms().index(device.platform),
        strategy="genetic_algorithm" if is_large else "random_sample",
        strategy_options={"time_limit": seconds} | ({} if is_large else {"fraction": 1.0}),
        quiet=True,
    )
    elapsed = time.perf_counter() - started
    timed = [result for result in results if isinstance(result.get("time"), float)]
    best = min(timed, key=lambda result: result["time"], default=None)
    return best and tuple(best[name] for name in sizes), elapsed, len(timed)


def shares_of_best(bench, case, calls):
    """Each contender's speed as a share of that of calls["best"], once its output is checked."""
    expected = bench.result_of(case, calls["best"])
    for name, call in calls.items():
        assert np.array_equal(bench.result_of(case, call), expected), f"{case}: {name} differs"
    pairs = {name: (call, bench.queue.finish) for name, call in calls.items()}
    seconds = interleaved(pairs, rounds=31, seconds=0.3 * len(calls), batch_seconds=0.0005)
    return {name: round(seconds["best"] / each, 3) for name, each in seconds.items()}


def whole_run(bench, case, strategy, launches):
    """The time up to each checkpoint, and the plan there. The host waits every tenth launch."""
    kernel, args = fresh(bench, case)
    queue = clsize.wrap(bench.queue, strategy=strategy)
    elapsed, times, plans = 0.0, {}, {}
    for before, checkpoint in zip((0, *launches), launches, strict=False):
        started = time.perf_counter()
        for _ in range(before, checkpoint, 10):
            for _ in range(10):
                kernel(queue, case.shape, None, *args)
            queue.finish()
        elapsed += time.perf_counter() - started
        times[checkpoint], plans[checkpoint] = elapsed, clsize.plan(queue, kernel, case.shape)
    return times, plans


def measure(bench, case, parts, run_seconds):
    plain = bench.queue
    bench.tileable = cl.Program(plain.context, source_of(case)).build("-D SIZES_AS_ARGUMENTS")
    started = time.perf_counter()
    best = best_found(bench, case)
    row = {"exhaustive_s": round(time.perf_counter() - started, 4)}
    tileable, args = bench.bind(bench.tileable, case)

    def by_launches(launches):
        run = runner(plain, tileable, launches)
        return lambda: (tileable.set_args(*args), run())

    calls = {"best": by_launches(best)}
    if "tune" in parts:
        for name, budget in (("tune", 10), ("tenth", row["exhaustive_s"] / 10)):
            calls[name], tune = in_use(bench, case)
            if name == "tune":
                calls["auto"] = by_launches(clsize.plan(*tune.args[:3]).launches)
            result = tune(budget=budget)
            row[f"{name}_s"] = round(result.seconds, 4)
            row[f"{name}_plans"] = sum(bool(timing.samples) for timing in result.timings)
    if "peer" in parts and case.kernel != "image_read":
        size, seconds, row["peer_plans"] = kernel_tuner_best(bench, case, row["tune_s"])
        calls["peer"], row["peer_s"] = by_launches([(case.shape, size, None)]), round(seconds, 4)
    if "adaptive" in parts:
        once = interleaved({"best": (calls["best"], plain.finish)}, rounds=3)["best"]
        launches = [n for n in CHECKPOINTS if n == CHECKPOINTS[0] or n * once < run_seconds]
        order = random.sample(("auto", "adaptive"), 2)
        runs = {strategy: whole_run(bench, case, strategy, launches) for strategy in order}
        for count in launches:
            row[f"run_{count}"] = round(runs["adaptive"][0][count] / runs["auto"][0][count], 3)
            calls[f"after_{count}"] = by_launches(runs["adaptive"][1][count].launches)
    return row | shares_of_best(bench, case, calls)


def summarise(rows):
    def having(name):
        return [row for row in rows if name in row]

    def share(name, subset):
        values = [row[name] for row in subset]
        return f"{geometric_mean(values):.1%}", f"{min(values):.0%}"

    table = []
    for title, name, among in (
        ("auto", "auto", "auto"),
        ("tune", "tune", "tune"),
        ("tune, given a tenth", "tenth", "tenth"),
        ("tune, on Kernel Tuner's cases", "tune", "peer"),
        ("Kernel Tuner", "peer", "peer"),
    ):
        if subset := having(among):
            spent = [row.get(f"{name}_s", 0) for row in subset]
            of_exhaustive = sum(spent) / sum(row["exhaustive_s"] for row in subset)
            plans = median(row.get(f"{name}_plans", 0) for row in subset)
            cost = f"{median(spent) * 1e3:.0f}", f"{of_exhaustive:.0%}", f"{plans:g}"
            table.append((title, len(subset), *share(name, subset), *cost))
    speed = ("Speed, share of best", "Worst")
    print_table(("", "Cases", *speed, "Median, ms", "Time, share of exhaustive", "Plans"), table)

    table = []
    for count in CHECKPOINTS:
        if subset := having(f"run_{count}"):
            runs = [row[f"run_{count}"] for row in subset]
            within = sum(row[f"after_{count}"] >= 1 / 1.05 for row in subset)
            times = f"{geometric_mean(runs):.2f}", f"{max(runs):.2f}"
            table.append((count, len(subset), *share(f"after_{count}", subset), within, *times))
    print_table(("Launches", "Cases", *speed, "Within 5%", "Run over auto's", "Longest"), table)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cases", default=":")
    parser.add_argument("--parts", default="tune,peer,adaptive")
    parser.add_argument("--run-seconds", type=float, default=2, help="the longest adaptive run")
    parser.add_argument("--summary", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    if not options.summary:
        bench = Bench(cl.CommandQueue(clsize.create_queue().context))
        every = list(cases(bench.queue.device))
        random.Random(0).shuffle(every)
        for case in every[slice(*(int(n) if n else None for n in options.cases.split(":")))]:
            results[str(case)] = measure(bench, case, options.parts.split(","), options.run_seconds)
            lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in results.items())
            options.results.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    summarise(list(results.values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["CLSIZE_CACHE_DIR"] = empty
        main()
