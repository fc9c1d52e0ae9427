"""The exhaustive search that the launch benchmark compares `auto` with. It shares no code with it.

Every combination of a ladder of sizes is timed, each size as it is and as the largest divisor
below it. Shapes that do not divide the range are timed on their bulk; the best of them for each
set of split axes then get their edges, in every way that `edge_sizes` lists.
"""

import itertools
import time
from math import prod

import pyopencl as cl
from launch_cases import SEES_GROUPS

import clsize

GPU_LADDER = [2**k for k in range(11)]
CPU_LADDER = [1, 4, 8, 16, 64, 256, 1024, 4096]


def divisor_below(extent, size):
    return next(d for d in range(min(size, extent), 0, -1) if extent % d == 0)


def shapes(limits, extents, tiles):
    ladder = CPU_LADDER if limits.device_type == "cpu" else GPU_LADDER
    for fit in (divisor_below, min) if tiles else (divisor_below,):
        options = [
            sorted({fit(extent, size) for size in ladder if size <= limits.axis_limit(axis)})
            for axis, extent in enumerate(extents)
        ]
        legal = [s for s in itertools.product(*options) if prod(s) <= limits.max_work_group_size]
        least = min(16, max(map(prod, legal)))
        yield from (shape for shape in legal if prod(shape) >= least)


def edge_sizes(limits, bulk, extents):
    yield tuple(map(divisor_below, extents, bulk))
    for order in (range(len(bulk)), reversed(range(len(bulk)))):
        room, sizes = min(limits.max_work_group_size, 1024), [1] * len(bulk)
        for axis in order:
            sizes[axis] = divisor_below(extents[axis], min(room, limits.axis_limit(axis)))
            room //= sizes[axis]
        yield tuple(sizes)


def tilings(limits, extents, shape):
    spans = [
        [span for span in ((0, e - e % s), (e - e % s, e % s)) if span[1]]
        for e, s in zip(extents, shape, strict=True)
    ]
    (origin, bulk), *edges = [tuple(zip(*box, strict=True)) for box in itertools.product(*spans)]
    for choice in range(3):
        yield (
            (bulk, shape, origin),
            *((box, [*edge_sizes(limits, shape, box)][choice], start) for start, box in edges),
        )


def runner(queue, kernel, launches):
    def run():
        for global_size, local_size, offset in launches:
            cl.enqueue_nd_range_kernel(queue, kernel, global_size, local_size, offset)

    return run


def seconds(queue, run, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        run()
    queue.finish()
    return (time.perf_counter() - start) / repeats


def quick_time(queue, run):
    seconds(queue, run, 1)
    once = seconds(queue, run, 1)
    if once > 0.008:
        return once
    return min(seconds(queue, run, int(4e-4 / once) + 1) for _ in range(2))


def search(bench, case, measure=quick_time):
    """Every plan tried, as (seconds, launches), fastest first. Some cover only a bulk."""
    queue = bench.queue
    kernel, args = bench.bind(bench.tileable, case)
    kernel.set_args(*args)
    limits = clsize.limits_of(queue.device, kernel)
    timings, by_split = {}, {}
    for shape in dict.fromkeys(shapes(limits, case.shape, case.kernel not in SEES_GROUPS)):
        bulk = next(tilings(limits, case.shape, shape))[:1]
        timings[bulk] = measure(queue, runner(queue, kernel, bulk))
        split = tuple(e % s > 0 for e, s in zip(case.shape, shape, strict=True))
        by_split.setdefault(split, []).append((timings[bulk] / prod(bulk[0][0]), shape))
    fastest = min(min(rates) for rates in by_split.values())[0]
    for rates in by_split.values():
        for rate, shape in sorted(rates)[:2]:
            for launches in tilings(limits, case.shape, shape) if rate < 1.3 * fastest else ():
                if launches not in timings:
                    timings[launches] = measure(queue, runner(queue, kernel, launches))
    return sorted((elapsed, launches) for launches, elapsed in timings.items())
