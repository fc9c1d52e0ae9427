"""Record every candidate's time on this device, for tests/pure/tuning to replay.

python tests/device/tuning/record_timings.py FILE.json ["transpose 2003x1999" ...]
"""

import dataclasses
import json
import random
import sys
import warnings
from pathlib import Path

import pyopencl as cl

import clsize
from clsize.planning.request import checked_request
from clsize.runtime.resolver import state_of

sys.path.insert(0, str(Path(__file__).parents[3] / "bench"))
from launch_cases import Bench, cases
from launch_search import seconds


def record(bench, case):
    queue = bench.queue
    kernel, args = bench.bind(bench.tileable, case)
    kernel.set_args(*args)
    state, request = state_of(queue, kernel), checked_request(case.shape)
    space = state.space(kernel, request)
    routes = {c: state.route_for(kernel, request, space.plan(c)) for c in space.choices()}
    samples = {choice: [] for choice in routes}
    best = float("inf")
    for round_number in range(5):
        for choice in random.sample(list(routes), len(routes)) if round_number else routes:
            if round_number and min(samples[choice]) > (3 if round_number < 2 else 1.25) * best:
                continue
            if space.floor(choice) > 10 * best:
                samples[choice].append(space.floor(choice))
                continue

            def run(route=routes[choice]):
                route.enqueue(queue, kernel, None)

            once = min(samples[choice]) if round_number else seconds(queue, run, 1)
            repeats = int(2.5e-4 / once) + 1
            samples[choice].append(seconds(queue, run, repeats))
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
    for case in cases(bench.queue.device):
        if not names or str(case) in names:
            recordings[str(case)] = record(bench, case)
            lines = (f"{json.dumps(name)}: {json.dumps(row)}" for name, row in recordings.items())
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
