"""`auto` against the driver, the named rules and an exhaustive search, on ordinary kernels.

    python bench/launch.py RESULTS.json [KERNEL ...]   measure, add to the file and summarise
    python bench/launch.py RESULTS.json --summary      summarise only
    python bench/launch.py --triad                     a prime range against a round one

The search is slow, so its best plans are kept in the file and timed afresh on each run;
--search repeats it.
"""

import argparse
import json
import warnings
from functools import partial
from math import prod
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from launch_cases import ROUND, SOURCE, Bench, cases
from launch_search import runner, search
from timing import interleaved, print_table

import clsize

RULES = ("rusticl", "batchlas", "vkml")
GROUP_PROBE = """kernel void k(global int *size)
{
    if (get_global_id(0) + get_global_id(1) + get_global_id(2) == 0)
        *size = get_local_size(0) * get_local_size(1) * get_local_size(2);
}"""


def drivers_group(queue, shape):
    size = cla.zeros(queue, 1, np.int32)
    cl.Program(queue.context, GROUP_PROBE).build().k(queue, shape, None, size.data)
    return int(size.get()[0])


def best_found(bench, case):
    """The search's finalists race again, so that a lucky first timing does not win."""
    kernel, args = bench.bind(bench.tileable, case)
    kernel.set_args(*args)
    whole = [
        launches
        for _, launches in search(bench, case)
        if sum(prod(extents) for extents, _, _ in launches) == prod(case.shape)
    ]
    finalists = [*whole[:4], ((case.shape, None, None),)]
    race = {plan: (runner(bench.queue, kernel, plan), bench.queue.finish) for plan in finalists}
    seconds = interleaved(race, rounds=7, seconds=0.3, batch_seconds=0.001)
    return min(seconds, key=seconds.get)


def measure(bench, case, best):
    plain = bench.queue
    kernel, args = bench.bind(bench.program, case)
    tileable, _ = bench.bind(bench.tileable, case)
    run_best = runner(plain, tileable, best)
    queues = {"driver": plain} | {s: clsize.wrap(plain, strategy=s) for s in ("auto", *RULES)}
    calls = {name: partial(kernel, on, case.shape, None, *args) for name, on in queues.items()}
    calls["best"] = lambda: (tileable.set_args(*args), run_best())
    plan = clsize.plan(queues["auto"], kernel, case.shape)
    if plain.device.type & cl.device_type.GPU:
        # Host time matters there, so the plan is also launched bare, as the best found is.
        run_plan = runner(plain, tileable, plan.launches)
        calls["auto, bare"] = lambda: (tileable.set_args(*args), run_plan())
    main = [name for name in calls if name not in RULES]

    expected = bench.result_of(case, calls["driver"])
    for name, call in calls.items():
        assert np.array_equal(bench.result_of(case, call), expected), f"{case}: {name} differs"

    def timed(names, **effort):
        return interleaved({name: (calls[name], plain.finish) for name in names}, **effort)

    rules = timed(("driver", *RULES), rounds=5, seconds=0.1, batch_seconds=0.001)
    # Every case gets the long timing: giving it to losses alone would bias the means upward.
    seconds = timed(main, rounds=101, seconds=2, batch_seconds=0.001)
    speedups = {name: rules["driver"] / rules[name] for name in RULES}
    speedups |= {name: seconds["driver"] / seconds[name] for name in main[1:]}
    return {
        "driver_us": round(seconds["driver"] * 1e6, 1),
        "speedup": {name: round(value, 3) for name, value in speedups.items()},
        "auto": [size for _, size, _ in plan.launches],
        "best": best,
    }


def summarise(results):
    groups = {
        "round": [row for row in results.values() if row["round"]],
        "awkward": [row for row in results.values() if not row["round"]],
        "driver's groups are 1 or 2": [row for row in results.values() if row["driver_group"] <= 2],
        "all": list(results.values()),
    }
    names = list(groups["all"][0]["speedup"])
    table = []
    for title, rows in groups.items():
        if rows:
            means = {name: geometric_mean(row["speedup"][name] for row in rows) for name in names}
            share = f"{means['auto'] / means['best']:.0%}"
            middle = f"{median(row['speedup']['auto'] for row in rows):.2f}"
            table.append((title, len(rows), *(f"{v:.2f}" for v in means.values()), share, middle))
    header = ("Sizes", "Cases", *names, "auto / best", "auto, median")
    print_table(header, table)
    losses = [
        (case, row["driver_us"], row["speedup"]["auto"])
        for case, row in results.items()
        if row["speedup"]["auto"] < 0.95
    ]
    print_table(("Under 0.95 of the driver", "Driver, µs", "auto"), losses)


def triad(queue):
    plain = cl.CommandQueue(queue.context)
    kernel = cl.Program(queue.context, SOURCE).build().triad
    kernel.set_scalar_arg_dtypes([None] * 4 + [np.int32] * 3)
    host = np.random.default_rng(0).random(30_000_001, np.float32)
    out, a, b = (cla.to_device(plain, host) for _ in range(3))
    rows = []
    for prime, round_size in ((1_000_003, 10**6), (10_000_019, 10**7), (30_000_001, 3 * 10**7)):
        contenders = {
            (on is queue, size): (
                partial(kernel, on, (size,), None, out.data, a.data, b.data, None, 0, 0, 0),
                on.finish,
            )
            for on in (plain, queue)
            for size in (prime, round_size)
        }
        for size in (prime, round_size):
            clsize.plan(queue, kernel, (size,))
        contenders[True, prime][0]()
        queue.finish()
        assert np.allclose(out.get()[:prime], 4 * host[:prime])
        seconds = interleaved(contenders, rounds=41, seconds=2)
        reference = min(seconds[True, round_size], seconds[False, round_size])
        ratios = (f"{seconds[ours, prime] / reference:.2f}" for ours in (False, True))
        rows.append((f"{prime:,}", f"{reference * 1e6:.0f}", *ratios))
    print_table(("Prime range", "Round range, µs", "Driver, times as long", "auto"), rows)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("results", nargs="?", type=Path)
    parser.add_argument("kernels", nargs="*")
    for flag in ("--summary", "--search", "--triad"):
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore", cl.CompilerWarning)
    if options.triad:
        return triad(clsize.create_queue())
    if options.results is None:
        parser.error("name a file for the results")
    results = json.loads(options.results.read_text()) if options.results.exists() else {}
    if not options.summary:
        bench = Bench(cl.CommandQueue(clsize.create_queue().context))
        for case in cases(bench.queue.device, options.kernels):
            known = None if options.search else results.get(str(case))
            best = known["best"] if known else best_found(bench, case)
            group = known["driver_group"] if known else drivers_group(bench.queue, case.shape)
            results[str(case)] = {
                "round": case.shape in ROUND,
                "driver_group": group,
                **measure(bench, case, best),
            }
            lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in results.items())
            options.results.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return summarise(results)


if __name__ == "__main__":
    main()
