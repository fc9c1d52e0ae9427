"""Launches at everyday sizes: the plain queue against `clsize.wrap(queue)`. Bits must agree.

Nothing is fitted to the held-out half, which is the one to quote. Launches that came with a local
size run with `override_local=True`, and are quoted apart. `--cases FOLDER` keeps the recorded
launches for later runs. tests/device/time_twin_variants.py times each variant on the same cases.
"""

import argparse
import json
import logging
import pickle
import re
import time
from logging.handlers import BufferingHandler
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pyopencl as cl
import specialise_cases as cases
from timing import interleaved, print_table

import clsize

LONGEST_WARM_UP = 60


def outcome(queue, case, launch):
    """What one launch leaves in fresh copies of the case's memory."""
    arguments = cases.live_arguments(queue.context, case)
    launch(arguments)()
    memory = [each for each in arguments if isinstance(each, cl.MemoryObjectHolder)]
    return [cases.contents_of(queue, each) for each in memory]


def launcher(queue, kernel, size, local_size, extra=()):
    """From arguments to a function that launches with them."""

    def launch(arguments):
        # As bytes, since PyOpenCL takes 8 us over a NumPy scalar, which clsize would save.
        given = [each.tobytes() if isinstance(each, np.generic) else each for each in arguments]
        return lambda: kernel(queue, size, local_size, *given, *extra)

    return launch


def wrapped_launchers(queue, case, settings):
    """What users get, once the launch has been hot for a while."""
    wrapped = clsize.wrap(queue, override_local=case.local_size is not None)
    program = cl.Program(queue.context, case.source).build(case.options)
    launch = launcher(wrapped, cl.Kernel(program, case.kernel), case.size, case.local_size)
    arguments = cases.live_arguments(queue.context, case)  # A kernel does not keep them alive.
    call = launch(arguments)
    verdicts, log = BufferingHandler(capacity=1000), logging.getLogger("clsize")
    verdicts.addFilter(lambda record: "specialised" in record.getMessage())
    log.setLevel(logging.INFO)
    log.addHandler(verdicts)
    end = time.time() + LONGEST_WARM_UP
    while time.time() < end:
        call().wait()
        end = verdicts.buffer[-1].created + settings.warm_up if verdicts.buffer else end
    log.removeHandler(verdicts)
    return {"clsize": launch}


def measure(queue, case, launchers, settings):
    """Seconds a launch, by contender, and the names of those whose bits differ."""
    program = cl.Program(queue.context, case.source).build(case.options)
    plain = launcher(queue, cl.Kernel(program, case.kernel), case.size, case.local_size)
    arguments = cases.live_arguments(queue.context, case)
    expected = outcome(queue, case, plain)
    differing = [
        name
        for name, launch in launchers.items()
        if not all(map(np.array_equal, outcome(queue, case, launch), expected))
    ]
    contenders = {"driver": plain, **launchers}
    calls = {name: (launch(arguments), queue.finish) for name, launch in contenders.items()}
    return interleaved(calls, rounds=settings.rounds, seconds=settings.seconds), differing


def half_of(workload):
    return "held-out" if cases.is_held_out(workload) else "tuning"


def chosen_cases(context, settings):
    is_gpu = context.devices[0].type & cl.device_type.GPU
    sizes = cases.GPU_SIZES if is_gpu else cases.CPU_SIZES
    for name, workload in cases.workloads(sizes, context).items():
        if not re.search(settings.only, name) or settings.half not in (None, half_of(name)):
            continue
        path = settings.cases and settings.cases / f"{name}.pkl"
        found = pickle.loads(path.read_bytes()) if path and path.exists() else workload()
        if path and not path.exists():
            path.write_bytes(pickle.dumps(found))
        yield from ((name, case) for case in found)


def speed_ups(result):
    driver_seconds = result["seconds"]["driver"]
    return {name: driver_seconds / each for name, each in list(result["seconds"].items())[1:]}


def figures_of(result):
    """The speed-ups to summarise. A variant that is missing or differs leaves the driver's time."""
    ratios = speed_ups(result)
    if "clsize" in ratios:
        return ratios
    general = [ratios.pop(name) for name in list(ratios) if name.startswith("general")]
    variants = [1 if name in result["differing"] else ratios[name] for name in ratios]
    return {
        "first variant": [*variants, 1][0],
        "best variant, or the driver": max([*variants, 1]),
        "general twin": [*general, 1][0],
    }


def summarise(results):
    groups = {}
    for result in results:
        for name, ratio in figures_of(result).items():
            groups.setdefault((result["half"], result["local"], name), []).append(ratio)
    rows = [
        [*group, len(ratios), *(f"{each(ratios):.2f}" for each in (geometric_mean, min, max))]
        for group, ratios in sorted(groups.items())
    ]
    print_table(["Half", "Local size", "", "Launches", "Geometric mean", "Least", "Most"], rows)
    print("Launches whose bits differ:", sum(bool(each["differing"]) for each in results))


def main(launchers_for=wrapped_launchers):
    has_variants = launchers_for is not wrapped_launchers
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--half", choices=["held-out", "tuning"])
    parser.add_argument("--only", default="", help="a pattern for the workloads' names")
    parser.add_argument("--cases", type=Path, help="a folder for the recorded launches")
    parser.add_argument("--warm-up", type=float, default=2, help="seconds after a verdict")
    parser.add_argument("--seconds", type=float, default=0.5, help="for timing each launch")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--json", type=Path, help="a file for the results")
    settings = parser.parse_args()

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    print(queue.device.name, queue.device.driver_version)
    results = []
    for workload, case in chosen_cases(context, settings):
        seconds, differing = measure(queue, case, launchers_for(queue, case, settings), settings)
        result = {
            "case": f"{workload}:{case.kernel}",
            "half": half_of(workload),
            "local": "explicit" if case.local_size else "None",
            "seconds": seconds,
            "differing": differing,
        }
        results.append(result)
        # Whoever tunes the variants must not see the held-out launches one by one.
        if not has_variants or result["half"] == "tuning":
            pairs = speed_ups(result).items()
            ratios = [f"{name} {x:.2f}{' DIFFERS' * (name in differing)}" for name, x in pairs]
            print(f"{result['case']:48}{seconds['driver'] * 1e3:9.3f} ms ", *ratios, flush=True)
        if settings.json:
            settings.json.write_text("[" + ",\n".join(map(json.dumps, results)) + "]\n")
    summarise(results)


if __name__ == "__main__":
    main()
