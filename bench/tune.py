"""`tune` and `adaptive` against the launch benchmark's exhaustive search, and Kernel Tuner.

    python bench/tune.py RESULTS.json [--cases 0:12] [--parts every,peer,adaptive] [--hidden]
    python bench/tune.py RESULTS.json --summary

The cases are those of bench/launch.py in a seeded random order, so any slice is a fair sample.
Each contender gets a program of its own, which neither the driver nor clsize has seen.
"""

import argparse
import gc
import json
import math
import os
import random
import re
import tempfile
import time
import uuid
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pyopencl as cl
from launch import best_found
from launch_cases import HIDDEN_LAYOUTS, KERNELS, SOURCE, Bench, Case, cases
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
    size = 4 * math.prod(case.shape)
    return kernel, [a.get_sub_region(0, size) if isinstance(a, cl.Buffer) else a for a in args]


def tuned(bench, case, budget, exhaustive=False):
    """`tune` on a kernel that `auto` has planned and launched, as it has before anyone tunes."""
    kernel, args = fresh(bench, case)
    queue = clsize.wrap(bench.queue)
    clsize.plan(queue, kernel, case.shape)
    kernel(queue, case.shape, None, *args).wait()
    options = {"budget": budget, "exhaustive": exhaustive, "store": False, "progress": False}
    return clsize.tune(queue, kernel, case.shape, args, **options)


def kernel_tuner_best(bench, case, seconds):
    """Its best block within `seconds`. It rounds the grid up, so it is given divisors only."""
    import kernel_tuner

    device, items = bench.queue.device, math.prod(case.shape)
    limits = clsize.limits_of(device, bench.bind(bench.tileable, case)[0])
    sizes = {
        f"block_size_{name}": [d for d in range(1, limits.axis_limit(axis) + 1) if extent % d == 0]
        for axis, (name, extent) in enumerate(zip("xyz", case.shape, strict=False))
    }
    source, is_large = source_of(case), math.prod(map(len, sizes.values())) > 40
    arrays = [bench.host[:items].copy() for _ in range(3)] + [np.arange(items, dtype=np.int32)]
    # It refuses a limit that is shorter than its own start-up.
    seconds = max(seconds, PEER_LEAST_SECONDS)
    started = time.perf_counter()
    search = partial(
        kernel_tuner.tune_kernel,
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
    try:
        results, _ = search()
    except RuntimeError as error:
        print(f"{case}: Kernel Tuner failed, so the driver chooses: {error}")
        results = []
    elapsed = time.perf_counter() - started
    timed = [result for result in results if isinstance(result.get("time"), float)]
    best = min(timed, key=lambda result: result["time"], default=None)
    return best and tuple(best[name] for name in sizes), elapsed, len(timed)


def shares_of_best(bench, case, plans):
    """The speed of each plan as a share of that of plans["best"]. Equal plans are timed as one."""
    kernel, args = bench.bind(bench.tileable, case)
    kernel.set_args(*args)
    origin = (0,) * len(case.shape)
    plans = {
        name: tuple((extents, size, offset or origin) for extents, size, offset in launches)
        for name, launches in plans.items()
    }
    calls = {plan: runner(bench.queue, kernel, plan) for plan in plans.values()}
    expected = bench.result_of(case, calls[plans["best"]])
    for plan, call in calls.items():
        assert np.array_equal(bench.result_of(case, call), expected), f"{case}: {plan} differs"
    pairs = {plan: (call, bench.queue.finish) for plan, call in calls.items()}
    seconds = interleaved(pairs, rounds=41, seconds=0.3 * len(calls), batch_seconds=0.0005)
    return {name: round(seconds[plans["best"]] / seconds[plan], 3) for name, plan in plans.items()}


def whole_runs(bench, case, run_seconds):
    """At each checkpoint: the time so far of `adaptive`, and of a second `auto`, over that of
    `auto`; and `adaptive`'s plan.

    They take turns, so that drift falls on all. The host waits after every tenth launch.
    """
    runs, start_ups = {}, []
    for name, strategy in (("auto", "auto"), ("again", "auto"), ("adaptive", "adaptive")):
        queue, started = clsize.wrap(bench.queue, strategy=strategy), time.perf_counter()
        kernel, args = fresh(bench, case)
        clsize.plan(queue, kernel, case.shape)
        kernel(queue, case.shape, None, *args).wait()
        start_ups.append(time.perf_counter() - started)
        runs[name] = queue, kernel, args
    # Building, planning and the first launch are the same work for all, but vary by far over 5%.
    spent = dict.fromkeys(runs, min(start_ups))
    # A full collection takes over 10 ms once Kernel Tuner is loaded, and would fall on one side.
    gc.collect()
    gc.freeze()
    for launches in range(10, CHECKPOINTS[-1] + 1, 10):
        for name in random.sample(list(runs), len(runs)):
            queue, kernel, args = runs[name]
            started = time.perf_counter()
            for _ in range(10):
                kernel(queue, case.shape, None, *args)
            queue.finish()
            spent[name] += time.perf_counter() - started
        if launches in CHECKPOINTS:
            ratios = [round(spent[name] / spent["auto"], 3) for name in ("adaptive", "again")]
            yield launches, ratios, clsize.plan(*runs["adaptive"][:2], case.shape).launches
        if launches >= CHECKPOINTS[0] and spent["auto"] > run_seconds:
            return


def measure(bench, case, parts, run_seconds):
    bench.tileable = cl.Program(bench.queue.context, source_of(case)).build("-D SIZES_AS_ARGUMENTS")
    started = time.perf_counter()
    plans = {"best": best_found(bench, case)}
    row = {"exhaustive_s": round(time.perf_counter() - started, 4)}

    def add(name, budget, exhaustive=False):
        result = tuned(bench, case, budget, exhaustive)
        plans["auto"], plans[name] = result.default.plan.launches, result.plan.launches
        row[f"{name}_s"] = round(result.seconds, 4)
        row[f"{name}_plans"] = sum(bool(timing.samples) for timing in result.timings)

    add("tune", 10)
    add("tenth", row["exhaustive_s"] / 10)
    if "every" in parts:
        add("every", math.inf, exhaustive=True)
        add("tenth_of_every", row["every_s"] / 10)
    if "peer" in parts and case.kernel != "image_read":
        size, seconds, row["peer_plans"] = kernel_tuner_best(bench, case, row["tune_s"])
        plans["peer"], row["peer_s"] = [(case.shape, size, None)], round(seconds, 4)
    if "adaptive" in parts:
        for count, ratios, plans[f"after_{count}"] in whole_runs(bench, case, run_seconds):
            row[f"run_{count}"], row[f"again_{count}"] = ratios
    return row | shares_of_best(bench, case, plans)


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
        ("tune, exhaustive=True", "every", "every"),
        ("tune, given a tenth of that", "tenth_of_every", "every"),
        ("tune, on Kernel Tuner's cases", "tune", "peer"),
        ("Kernel Tuner", "peer", "peer"),
    ):
        if subset := having(among):
            spent = [row.get(f"{name}_s", 0) for row in subset]
            wholes = [sum(row.get(f"{s}_s", 0) for row in subset) for s in ("exhaustive", "every")]
            shares = [f"{sum(spent) / whole:.0%}" if whole else None for whole in wholes]
            plans = median(row.get(f"{name}_plans", 0) for row in subset)
            cost = f"{median(spent) * 1e3:.0f}", *shares, f"{plans:g}"
            table.append((title, len(subset), *share(name, subset), *cost))
    speed = ("Speed, share of best", "Worst")
    cost = ("Median, ms", "Time, share of ladder's", "Of exhaustive=True", "Plans")
    print_table(("", "Cases", *speed, *cost), table)

    table = []
    for count in CHECKPOINTS:
        if subset := having(f"run_{count}"):
            runs, again = ([row[f"{name}_{count}"] for row in subset] for name in ("run", "again"))
            within = sum(row[f"after_{count}"] >= 1 / 1.05 for row in subset)
            times = f"{geometric_mean(runs):.2f}", f"{max(runs):.2f}", f"{max(again):.2f}"
            table.append((count, len(subset), *share(f"after_{count}", subset), within, *times))
    times = ("Run over auto's", "Longest", "Longest second auto")
    print_table(("Launches", "Cases", *speed, "Within 5%", *times), table)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--cases", default=":")
    parser.add_argument("--parts", default="every,peer,adaptive")
    parser.add_argument("--hidden", action="store_true", help="kernels that hide their strides")
    parser.add_argument("--run-seconds", type=float, default=2, help="the longest adaptive run")
    parser.add_argument("--summary", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    if not options.summary:
        bench = Bench(cl.CommandQueue(clsize.create_queue().context))
        every = list(cases(bench.queue.device, among=HIDDEN_LAYOUTS if options.hidden else KERNELS))
        random.Random(0).shuffle(every)
        # What a process loads once is charged to no contender.
        tuned(bench, Case("triad", (4096,)), 1e-6)
        for case in every[slice(*(int(n) if n else None for n in options.cases.split(":")))]:
            results[str(case)] = measure(bench, case, options.parts.split(","), options.run_seconds)
            lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in results.items())
            options.results.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    summarise(list(results.values()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        os.environ["CLSIZE_CACHE_DIR"] = empty
        main()
