"""Record every candidate's time on this device, for tests/pure/tuning to replay.

python tests/device/tuning/record_timings.py FILE.json ["transpose 2003x1999" ...]
"""

import dataclasses
import json
import math
import random
import sys
import warnings
from functools import partial
from pathlib import Path

import pyopencl as cl

import clsize
from clsize.launch.resolving.resolver import resolver_of
from clsize.planning.request import checked_request

sys.path.insert(0, str(Path(__file__).parents[3] / "bench"))
from launch_cases import HIDDEN_LAYOUTS, Bench, cases
from launch_search import seconds


def record(bench, case):
    queue = bench.queue
    kernel, args = bench.bind(bench.tileable, case)
    kernel.set_args(*args)
    planner, request = resolver_of(queue, kernel).planner, checked_request(case.shape)
    space = planner.space(kernel, request)
    routes = {c: planner.route_by(kernel, request, space.plan(c)) for c in space.choices()}
    runs = {c: partial(route.enqueue, queue, kernel, None) for c, route in routes.items()}
    # The first run compiles and fills the caches, so it only sizes the batches.
    best = min(seconds(queue, runs["auto"], 1) for _ in range(3))
    samples = {
        c: [space.group_overhead(c)] if space.group_overhead(c) > 10 * best else [] for c in runs
    }
    repeats = {
        choice: int(6e-4 / min(seconds(queue, run, 1) for _ in range(1 + (best < 0.003)))) + 1
        for choice, run in runs.items()
        if not samples[choice]
    }
    for reach in (math.inf, 3, 2, 1.3, 1.3, 1.15, 1.15):
        for choice in random.sample(list(repeats), len(repeats)):
            if choice == "auto" or min(samples[choice], default=0) < reach * best:
                samples[choice].append(seconds(queue, runs[choice], repeats[choice]))
                best = min(best, samples[choice][-1])
    return {
        "limits": dataclasses.asdict(space.limits),
        "traits": dataclasses.asdict(space.traits),
        "range": case.shape,
        "microseconds": [
            [space.shape_of(choice), choice if isinstance(choice, str) else ""]
            + [float(f"{sample * 1e6:.4g}") for sample in times]
            for choice, times in samples.items()
        ],
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore", cl.CompilerWarning)
    path, *names = Path(sys.argv[1]), *sys.argv[2:]
    recordings = json.loads(path.read_text()) if path.exists() else {}
    bench = Bench(cl.CommandQueue(clsize.create_queue().context))
    device = bench.queue.device
    for case in (*cases(device), *cases(device, among=HIDDEN_LAYOUTS)):
        if not names or str(case) in names:
            recordings[str(case)] = record(bench, case)
            lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in recordings.items())
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
